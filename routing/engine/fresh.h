/* Routing for a fabric that has no routes to keep. */
#ifndef ROUTING_ENGINE_FRESH_H
#define ROUTING_ENGINE_FRESH_H

#include "routing/topology/switch_graph.h"

/*
 * Fills the empty @tables with balanced routes that are free of credit loops on one VL. Returns
 * a spanning tree that is safe with them, as spanning_tree_grow() does.
 */
bool *fresh_route(const struct switch_graph *switches, struct route_tables *tables);

/* The same by shortest paths, which may form credit loops. */
void fresh_route_shortest(const struct switch_graph *switches, struct route_tables *tables);

/*
 * Shortest paths too, as many as possible of them those of one VL. They are a little
 * less balanced, but far fewer of them form credit loops.
 */
void fresh_route_nearly_safe(const struct switch_graph *switches, struct route_tables *tables);

#endif
