/*
 * Finds room for one flow. If all its paths are full, it takes the one that displaces least, and
 * the flows that were there look for room in turn. In a fat tree such a chain is the alternating
 * path by which a Clos network is rearranged.
 */
#ifndef ROUTING_ENGINE_JOBS_CHAIN_H
#define ROUTING_ENGINE_JOBS_CHAIN_H

#include "routing/engine/jobs/search.h"

struct chain;

struct chain *chain_create(struct traffic *traffic);
void chain_free(struct chain *chain);

/*
 * Gives @flow, which is lifted, a path on which every job keeps its floor, with as few flows taken
 * from home as it can find. If it returns false, nothing has changed.
 */
bool chain_settle(struct chain *chain, struct flow *flow, enum chain_reach reach);

/* Gives @flow, which is lifted, its route in the tables if nothing else is on that. */
void chain_take_idle_route(struct chain *chain, struct flow *flow);

/* By job: how often it was in the way of the last flow. */
const uint32_t *chain_obstacles(const struct chain *chain);

/* The channels weighed so far. The more they are, the sooner a search gives up. */
uint64_t chain_effort(const struct chain *chain);

#endif
