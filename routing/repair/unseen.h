/*
 * LIDs behind switches that forward but could never be read. The dependencies that packets take
 * there are unknown, so nothing may pass through such a switch; what ends at it can be part of no
 * loop.
 */
#ifndef ROUTING_REPAIR_UNSEEN_H
#define ROUTING_REPAIR_UNSEEN_H

#include "routing/model/tables.h"

/*
 * Drops the entries of LIDs that the graph lacks where they lead into an unexplored port, unless
 * they end at the node behind it. Returns whether there were any.
 */
bool unseen_drop_transit(const struct route_graph *graph, struct route_tables *tables);

#endif
