/*
 * The verifier. It judges any tables from the graph alone, and shares no code with those
 * who made them.
 *
 * A channel is one direction of a cable, named by the index in graph->ports of the port that
 * sends. A channel dependency is a channel followed by a port of the switch it leads to. A credit
 * loop is a cycle of dependencies that packets take.
 */
#ifndef ROUTING_VERIFY_VERIFY_H
#define ROUTING_VERIFY_VERIFY_H

#include "routing/model/vls.h"

struct route_verdict {
	uint64_t unreachable;	   /* pairs of a switch and a LID in use that it cannot deliver */
	uint32_t forwarding_loops; /* LIDs, in use or not, whose packets can circle for ever */
	bool credit_loop;
	char problem[400]; /* an example of the worst of these in words, or "" if all is well */
};

/* Whether all is well with unicast alone. */
bool route_verify(const struct route_graph *graph, const struct route_tables *tables,
		  struct route_verdict *verdict);

/*
 * The same for routes that keep to the VLs of @vls, with the multicast ports @sends on VL 0.
 * Either may be NULL. The branches that unwritable switches hold count with @sends.
 */
bool route_verify_vls(const struct route_graph *graph, const struct route_tables *tables,
		      const struct route_vls *vls, const bool *sends,
		      struct route_verdict *verdict);

/* The pass over the tables, done ahead of a change. Both arguments must outlast it. */
struct route_check *route_check_create(const struct route_graph *graph,
				       const struct route_tables *tables);
void route_check_free(struct route_check *check);

/*
 * Follows only the entries that differ from those of @check, and the cables that @graph has lost.
 * True means that route_verify_vls() would find all well on one VL. False proves nothing, since
 * the old dependencies count too. Afterwards @check can only be freed.
 */
bool route_verify_change(struct route_check *check, const struct route_graph *graph,
			 const struct route_tables *tables, const bool *sends);

#endif
