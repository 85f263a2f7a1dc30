/*
 * Finds the path on which a flow displaces least: a shortest one, the route of the tables, or in a
 * tree any that goes up and then down.
 */
#ifndef ROUTING_ENGINE_JOBS_SEARCH_H
#define ROUTING_ENGINE_JOBS_SEARCH_H

#include "routing/engine/jobs/traffic.h"

enum chain_reach {
	CHAIN_NONE,  /* no other flow may move */
	CHAIN_LOOSE, /* only flows that are not at home may */
	CHAIN_ANY,
};

struct search;

struct search *search_create(struct traffic *traffic);
void search_free(struct search *search);

/* @flow is lifted. The path has been admitted, or has no hops if there is none within @reach. */
struct flow_path search_path(struct search *search, const struct flow *flow,
			     enum chain_reach reach);

/* Makes it dearer to displace a flow from @channel, until the conflicts are forgotten. */
void search_note_conflict(struct search *search, uint32_t channel);
void search_forget_conflicts(struct search *search);

/* The channels weighed so far. */
uint64_t search_effort(const struct search *search);

#endif
