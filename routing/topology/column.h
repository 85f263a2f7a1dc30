/* A column is one LID's entry in every table: its routes from all switches. */
#ifndef ROUTING_TOPOLOGY_COLUMN_H
#define ROUTING_TOPOLOGY_COLUMN_H

#include "routing/topology/mesh.h"

/*
 * Reads columns through a copy of one block of every row, because rows that lie far apart evict
 * each other from the cache. It does not see what is written to the block in hand.
 */
struct column_reader {
	const struct route_tables *tables;
	uint8_t *tile;
	int32_t block;
};

struct column_reader column_reader_open(const struct route_tables *tables);
void column_read(struct column_reader *reader, unsigned lid, uint8_t *ports);
void column_reader_close(struct column_reader *reader);

void column_write(struct route_tables *tables, unsigned lid, const uint8_t *ports);

/* Columns side by side in memory, for LIDs that are worked on again and again. */
struct column_set {
	uint32_t count, num_switches;
	struct column {
		const struct route_end *end;
		uint16_t lid;
		uint8_t *ports;
	} * columns;
	uint8_t *storage;
};

/*
 * Empty columns for the LIDs of hosts: all of them, or those that are true in @wanted. First come
 * the base LIDs in the mesh's order of hosts, then the first aliases, and so on.
 */
struct column_set *column_set_create(const struct mesh *mesh, const bool *wanted);
void column_set_write(const struct column_set *set, struct route_tables *tables);
void column_set_free(struct column_set *set);

/* Adds the host pairs that the columns carry to @load, which goes by channel. */
void column_set_add_load(const struct mesh *mesh, const struct column_set *set, int64_t *load);

/* Where the entries of a column lead. All arrays but order go by switch. */
struct walk {
	const struct route_graph *graph;
	const uint32_t *sources;
	int32_t *next;	 /* or ROUTE_NONE */
	uint32_t *order; /* each before its next; those in a forwarding loop are missing */
	uint32_t count;	 /* in order */
	bool *works;	 /* packets from here arrive */
	uint32_t *flow;	 /* hosts whose packets pass here and arrive, if the LID is a host's */
};

/* @wiring is the mesh's graph, or the same with more cables. */
struct walk *walk_create(const struct mesh *mesh, const struct route_graph *wiring);
void walk_free(struct walk *walk);

/* @end is NULL for a LID that is not in use. */
void walk_column(struct walk *walk, const struct route_end *end, const uint8_t *ports);

/* Adds @sign times the flow of the last column walked to @load, which goes by channel. */
void walk_add_load(const struct walk *walk, const uint8_t *ports, int sign, int64_t *load);

#endif
