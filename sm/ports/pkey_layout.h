/* Where in a P_Key table each key goes. Pure. */
#ifndef SM_PORTS_PKEY_LAYOUT_H
#define SM_PORTS_PKEY_LAYOUT_H

#include "sm/config/partitions.h"

#define PKEY_DEFAULT_FULL (PKEY_DEFAULT | PKEY_FULL_MEMBER)

/* Once sorted: the default partition first, then by number, and full before limited. */
struct key_list {
	uint16_t *keys;
	size_t count;
	uint16_t first; /* the partition that belongs at index 0, or 0 */
};

/* Also drops empty entries and repeats. */
void key_list_sort(struct key_list *list);

/* A sorted copy, to be cleared. */
struct key_list key_list_copy(const uint16_t *keys, size_t count);
void key_list_clear(struct key_list *list);

/* The sorted keys that @partitions give @port. */
struct key_list key_list_of(const struct partitions *partitions, const struct partition_port *port);

enum membership key_list_membership(const struct key_list *list, uint16_t pkey);

/* Whether the list has @key, or the full membership that includes it. */
bool key_list_covers(const struct key_list *list, uint16_t key);

/* The same for a table as a port holds it. */
bool pkey_table_covers(const uint16_t *table, unsigned size, uint16_t key);

/* Whether a table is other than a fabric without partitions has it. */
bool pkey_table_shows_partitions(const uint16_t *table, unsigned size);

struct layout_rules {
	unsigned size;
	unsigned unused_from; /* entries before it have been in use, and are filled last */
	bool additive;	      /* nothing is taken away */
	bool partial;	      /* more keys will follow, so an empty index 0 stays empty */
};

/*
 * Changes @table so that it holds @wanted. Queue pairs name their key by index, so a key moves only
 * to or from index 0. Returns how many keys found no room; the default one always does, unless
 * nothing may be taken away.
 */
size_t pkey_layout(uint16_t *table, const struct key_list *wanted,
		   const struct layout_rules *rules);

#endif
