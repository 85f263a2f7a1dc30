/*
 * Where old and new turns together have a cycle, entries can often move in stages: once some have
 * moved, their old turns are gone, and that makes room for the new turns of others.
 */
#ifndef ROUTING_UPDATE_STAGES_H
#define ROUTING_UPDATE_STAGES_H

#include "routing/topology/mesh.h"

#define MAX_STAGES 8
#define NO_STAGE   LFT_NO_PORT /* of an entry that stays as it is */

struct staging {
	const struct mesh *mesh;
	const struct route_graph *wiring;
	const struct route_tables *from, *to;
	const bool *tree,
		*earlier_tree; /* what they share is in use throughout; the last may be NULL */

	/* Results. */
	struct route_tables *stage_of; /* for each entry; to be freed */
	unsigned count;
};

/*
 * Finds stages such that the turns before and after each have no cycle together; but the first or
 * the last may hold the entries for which there is none. Hosts that are waiting for a route get it
 * in the first. Returns false, with no results, if stages are no help.
 */
bool stages_find(struct staging *job);

/* Gives the entries of @stage their new values. */
void stage_apply(const struct staging *job, unsigned stage, struct route_tables *tables);

#endif
