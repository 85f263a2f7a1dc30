/*
 * Who is in which partition, for those who answer hosts. A port counts as a member if it is meant
 * to be and its table has the key, is being given it or is not known yet. So access ends with the
 * reload that takes it away. A switch's external port stands for its port 0. A port without a LID
 * is in nothing.
 */
#ifndef SM_PORTS_PKEYS_H
#define SM_PORTS_PKEYS_H

#include "sm/ports/pkey_layout.h"

struct ports;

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

/* What its table and its switch port's let pass, to be cleared. Empty if neither is known. */
struct key_list pkeys_passing(const struct port *port);

/* Whether ports are meant to hold what the policy says. */
bool pkeys_follow_file(const struct ports *ports);

/* What an end port is meant to hold, whatever it does hold; NULL if that is not known. */
const struct key_list *pkeys_wanted(const struct port *port);

/*
 * Entry @index of the port's own table, also of an external port, as it was last read or written;
 * 0 where that is not known.
 */
uint16_t pkeys_entry(const struct port *port, unsigned index);
unsigned pkeys_capacity(const struct port *port);

/* The blocks of that table that are known, from 0 on. */
unsigned pkeys_blocks_known(const struct port *port);

/* The modifier of one of those blocks. */
uint32_t pkeys_modifier(const struct port *port, unsigned block);

/* Someone else has written to this block. It gets back what it held, each key at its index. */
void pkeys_write_again(struct port *port, unsigned block);

/* Grows whenever a membership may have ended. A convergence check follows. */
uint64_t pkeys_changes(const struct ports *ports);

/*
 * Whether the ports keep the partitions that they were found with, or may yet, whatever
 * the policy says. Groups of partitions that it does not list must then be kept too.
 */
bool pkeys_are_kept(const struct ports *ports);

/* Why, for the operator; NULL unless they are kept. */
const char *pkeys_warning(const struct ports *ports);

/*
 * False while a new master reads the live tables to find out whether there are partitions to keep.
 * An answer to a host could be wrong until then. CHANGE_PKEYS_KNOWN says when that ends.
 */
bool pkeys_are_known(const struct ports *ports);

/*
 * Until the second call, the end ports of @fabric, which is not the subnet's model, count as
 * holding what the policy says. The policy must not change meanwhile, nor have partitions that were
 * found. With @was_right, a policy without partitions is believed further while the live tables are
 * read.
 */
void pkeys_presume(struct ports *ports, struct fabric *fabric);
void pkeys_stop_presuming(struct ports *ports, bool was_right);
/* Whether either is so now. */
bool pkeys_are_presumed(const struct ports *ports);

/* member_state.c, for the port with this GUID. A port that is absent has nothing under way. */
/* Whether its table, or its switch port's, is about to change. */
bool pkeys_are_under_way(const struct ports *ports, uint64_t guid);
/* Whether both have @key. */
bool pkeys_are_in_force(const struct ports *ports, uint64_t guid, uint16_t key);
/* The port whose table may let it do more in this partition than it should; NULL if there is none.
 */
const struct port *pkeys_find_holdout(const struct ports *ports, uint64_t guid, uint16_t pkey);
/* Whether any port that does not answer can use this partition, and should not. */
bool pkeys_are_blocked(const struct ports *ports, uint16_t pkey);

/* The keys that an end port was found with and keeps, if the policy has yet to list them. */
const struct key_list *pkeys_unlisted(const struct port *port);

#endif
