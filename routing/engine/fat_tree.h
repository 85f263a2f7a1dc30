/* Routes complete fat trees by formula, so that shifts in host order are free of contention. */
#ifndef ROUTING_ENGINE_FAT_TREE_H
#define ROUTING_ENGINE_FAT_TREE_H

#include "routing/topology/switch_graph.h"

/*
 * Fills in the LIDs of all hosts, with routes that obey the order of the switches. Returns false,
 * with @tables untouched, unless hosts are on leaves only, all switches of a level have the same
 * cables upwards, and each top switch has one way down to each leaf.
 */
bool fat_tree_route_hosts(const struct switch_graph *switches, struct route_tables *tables);

#endif
