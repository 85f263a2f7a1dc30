/* Spreads host traffic over the shortest paths, with no regard for credit loops. */
#ifndef ROUTING_ENGINE_BALANCE_H
#define ROUTING_ENGINE_BALANCE_H

#include "routing/topology/lid_routes.h"

/*
 * Fills the empty routes of @set, at the switches on shortest paths from hosts only. @load counts
 * the host pairs that each channel carries already, and gains those of @set. Unless it is NULL,
 * @dimensions goes by channel, and a route takes the lowest dimension that brings it nearer.
 */
void balance_lids(const struct switch_graph *switches, struct lid_set *set, int64_t *load,
		  const uint8_t *dimensions);

#endif
