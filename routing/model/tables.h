/* Linear forwarding tables for every switch of a graph. */
#ifndef ROUTING_MODEL_TABLES_H
#define ROUTING_MODEL_TABLES_H

#include "routing/model/graph.h"

struct route_tables {
	uint32_t num_switches;
	uint32_t num_blocks; /* an LFT holds LIDs 0 to 64 * num_blocks - 1 */
	uint8_t *ports;	     /* the LFTs one after another, unless some are borrowed */
	uint8_t **lfts;
};

/* LFTs that reach at least @top_lid, filled with LFT_NO_PORT. */
struct route_tables *route_tables_create(uint32_t num_switches, unsigned top_lid);
struct route_tables *route_tables_copy(const struct route_tables *tables);
/* The caller fills each LFT, or saves memory by pointing it at one that it only reads. */
struct route_tables *route_tables_reserve(uint32_t num_switches, unsigned top_lid);
/* Copies the entries of @from, which has the same size. */
void route_tables_assign(struct route_tables *to, const struct route_tables *from);
void route_tables_free(struct route_tables *tables);

/* Whether the LFT of @sw is LFT_NO_PORT throughout. */
bool route_lft_is_empty(const struct route_tables *tables, uint32_t sw);

/* Whether packets for @lid, which is one of @end's, get there from switch @sw. */
bool route_arrives(const struct route_graph *graph, const struct route_tables *tables, uint32_t sw,
		   const struct route_end_port *end, unsigned lid);

static inline size_t route_lft_size(const struct route_tables *tables)
{
	return (size_t)tables->num_blocks * LFT_BLOCK_SIZE;
}

static inline uint8_t *route_lft(const struct route_tables *tables, uint32_t sw)
{
	return tables->lfts[sw];
}

#endif
