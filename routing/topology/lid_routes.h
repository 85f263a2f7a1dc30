/* The routes to one LID: its entry in the LFT of every switch. */
#ifndef ROUTING_TOPOLOGY_LID_ROUTES_H
#define ROUTING_TOPOLOGY_LID_ROUTES_H

#include "routing/topology/switch_graph.h"

/*
 * Reads the routes to one LID through a copy of one block of every LFT, because LFTs that lie far
 * apart evict each other from the cache. It does not see what is written to the block in hand.
 */
struct lid_reader {
	const struct route_tables *tables;
	uint8_t *tile;
	int32_t block;
};

struct lid_reader lid_reader_open(const struct route_tables *tables);
void lid_routes_read(struct lid_reader *reader, unsigned lid, uint8_t *ports);
void lid_reader_close(struct lid_reader *reader);

void lid_routes_write(struct route_tables *tables, unsigned lid, const uint8_t *ports);

/* Routes side by side in memory, for LIDs that are worked on again and again. */
struct lid_set {
	uint32_t count, num_switches;
	struct lid_routes {
		const struct route_end_port *end;
		uint16_t lid;
		uint8_t *ports;
	} * lids;
	uint8_t *storage;
};

/*
 * Empty routes for the LIDs of hosts: all of them, or those that are true in @wanted. First come
 * the base LIDs in the switch graph's order of hosts, then the first aliases, and so on.
 */
struct lid_set *lid_set_create(const struct switch_graph *switches, const bool *wanted);
void lid_set_write(const struct lid_set *set, struct route_tables *tables);
void lid_set_free(struct lid_set *set);

/* Adds the host pairs that the routes carry to @load, which goes by channel. */
void lid_set_add_load(const struct switch_graph *switches, const struct lid_set *set,
		      int64_t *load);

/* Where the entries for one LID lead. All arrays but order go by switch. */
struct walk {
	const struct route_graph *graph;
	const uint32_t *sources;
	int32_t *next;	 /* or ROUTE_NONE */
	uint32_t *order; /* each before its next; those in a forwarding loop are missing */
	uint32_t count;	 /* in order */
	bool *works;	 /* packets from here arrive */
	uint32_t *flow;	 /* hosts whose packets pass here and arrive, if the LID is a host's */
};

/* @wiring is the graph of @switches, or the same with more cables. */
struct walk *walk_create(const struct switch_graph *switches, const struct route_graph *wiring);
void walk_free(struct walk *walk);

/* @end is NULL for a LID that is not in use. */
void walk_lid(struct walk *walk, const struct route_end_port *end, const uint8_t *ports);

/* Adds @sign times the flow of the last LID walked to @load, which goes by channel. */
void walk_add_load(const struct walk *walk, const uint8_t *ports, int sign, int64_t *load);

#endif
