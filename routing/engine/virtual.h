/* The routes to virtual ports, which are those to their physical ports, and so just as balanced. */
#ifndef ROUTING_ENGINE_VIRTUAL_H
#define ROUTING_ENGINE_VIRTUAL_H

#include "routing/model/tables.h"

/*
 * This adds no channel dependency. A LID keeps the routes that it has if its physical port is not
 * in
 * @graph, or if a switch that cannot be written would have to change.
 */
void virtual_follow_physical(const struct route_graph *graph, struct route_tables *tables);

#endif
