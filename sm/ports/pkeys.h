/*
 * Who is in which partition, for those who answer hosts. A port counts as a member if it is meant
 * to be and its table is not known to lack the key, so access ends with the reload that takes it
 * away. A switch's external port stands for its port 0. A port without a LID is in nothing.
 */
#ifndef SM_PORTS_PKEYS_H
#define SM_PORTS_PKEYS_H

#include "sm/config/partitions.h"

struct manager;

/* By the lower 15 bits of @pkey. */
enum membership pkeys_membership(const struct port *port, uint16_t pkey);

/* Whether both are in that partition, and at least one is a full member. */
bool pkeys_connect(const struct port *a, const struct port *b, uint16_t pkey);

/*
 * The keys of @a, as it holds them, by which it can talk to @b: the default partition's first, then
 * by number. Stores at most @room, and returns how many it stored.
 */
size_t pkeys_shared(const struct port *a, const struct port *b, uint16_t *keys, size_t room);

/* The keys that count for @port, in the same order. They last until the loop runs again. */
const uint16_t *pkeys_of(const struct port *port, size_t *count);

/*
 * Entry @index of the port's own table, also of an external port, as it was last read or written;
 * 0 where that is not known.
 */
uint16_t pkeys_entry(const struct port *port, unsigned index);
unsigned pkeys_capacity(const struct port *port);

/* Grows whenever a membership may have ended. The parts are reviewed after that. */
uint64_t pkeys_changes(const struct manager *sm);

/*
 * Whether the ports keep the partitions that they were found with, or may yet, whatever
 * config->partitions says. Groups of partitions that it does not list must then be kept too.
 */
bool pkeys_are_kept(const struct manager *sm);

#endif
