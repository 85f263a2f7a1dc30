/*
 * Multicast within the guarantee. result->tree says, by index in graph->ports, which ports are on
 * one spanning tree of the switches. Any part of it is free of credit loops together with the
 * unicast tables, on SL 0 if the engine uses lanes. It stays the same from run to run where it can.
 *
 * result->lasting_tree is the part of it that the unicast waves make room for. First remove from
 * the switches the branches that are not on that part, then write the waves, and then add the new
 * branches. With tree_fits_throughout, the last two may come in any order.
 */
#ifndef ROUTING_MULTICAST_H
#define ROUTING_MULTICAST_H

#include "routing/routing.h"

/*
 * Prunes the tree to one group. @members are indices in graph->ends. Sets @sends, which goes by
 * index in graph->ports, to whether the group leaves by that port; members' own ports included.
 */
void route_multicast_ports(const struct route_graph *graph, const struct route_result *result,
			   const uint32_t *members, size_t count, bool *sends);

#endif
