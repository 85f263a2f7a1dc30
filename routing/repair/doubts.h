/*
 * A switch that has left a write unanswered is routed by its old entries, as a rule rightly. But
 * the write may have arrived and only the reply been lost, so no new entry may lead back to it.
 */
#ifndef ROUTING_REPAIR_DOUBTS_H
#define ROUTING_REPAIR_DOUBTS_H

#include "routing/model/result.h"

/*
 * Drops the entries of @tables that would close a forwarding loop with one of @doubts, at any point
 * of the change from @installed. Returns whether there were any.
 */
bool doubts_drop_loops(const struct route_graph *graph, const struct route_doubts *doubts,
		       const struct route_tables *installed, struct route_tables *tables);

#endif
