/* Routes for the LIDs that carry no host traffic, by the order of the switches alone. */
#ifndef ROUTING_ENGINE_UPDOWN_H
#define ROUTING_ENGINE_UPDOWN_H

#include "routing/topology/switch_graph.h"

/* Fills in the LIDs of switches and aggregation nodes. No route may need over 254 hops. */
void updown_route_management(const struct switch_graph *switches, struct route_tables *tables);

#endif
