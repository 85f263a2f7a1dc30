/*
 * Where old and new dependencies together have a cycle, entries can often move in stages: once some
 * have moved, their old dependencies are gone, and that makes room for the new dependencies of
 * others.
 */
#ifndef ROUTING_UPDATE_STAGES_H
#define ROUTING_UPDATE_STAGES_H

#include "routing/topology/switch_graph.h"

#define MAX_STAGES 8
#define NO_STAGE   LFT_NO_PORT /* of an entry that stays as it is */

struct staging {
	const struct switch_graph *switches;
	const struct route_graph *wiring;
	const struct route_tables *from, *to;
	bool may_pause_hosts; /* then they are sought forwards only, so any first few will do */
	const bool *tree,
		*earlier_tree; /* what they share is in use throughout; the last may be NULL */

	/* Results. */
	struct route_tables *stage_of; /* for each entry; to be freed */
	unsigned count;
	bool spares_hosts; /* the entries that fit in no stage carry no host traffic */
};

/*
 * Finds stages such that the dependencies before and after each have no cycle together; but the
 * first or the last may hold the entries for which there is none. Hosts that are waiting for a
 * route get it in the first. Returns false, with no results, if stages are no help, or
 * would not spare the routes between hosts as they must.
 */
bool stages_find(struct staging *job);

/* Gives the entries of @stage their new values. */
void stage_apply(const struct staging *job, unsigned stage, struct route_tables *tables);

#endif
