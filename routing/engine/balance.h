/* Spreads host traffic over the shortest paths, with no regard for credit loops. */
#ifndef ROUTING_ENGINE_BALANCE_H
#define ROUTING_ENGINE_BALANCE_H

#include "routing/topology/column.h"

/*
 * Fills the empty columns of @set, at the switches on shortest paths from hosts only. @load counts
 * the host pairs that each channel carries already, and gains those of @set.
 */
void balance_columns(const struct mesh *mesh, struct column_set *set, int64_t *load);

#endif
