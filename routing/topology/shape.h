/* Recognises trees by their wiring, and orders the switches to suit the shape. */
#ifndef ROUTING_TOPOLOGY_SHAPE_H
#define ROUTING_TOPOLOGY_SHAPE_H

#include "routing/topology/switch_graph.h"

/* Sets level, num_levels and is_tree. @computes counts the compute nodes on each switch. */
void shape_find_levels(struct switch_graph *switches, const uint32_t *computes,
		       const struct guid_list *roots);

/* Then sets order and place, starting from @hub or, for ROUTE_NONE, a well-placed switch. */
void shape_order_switches(struct switch_graph *switches, int32_t hub);

#endif
