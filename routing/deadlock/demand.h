/* How many host pairs take each channel dependency, so that the busiest are admitted first. */
#ifndef ROUTING_DEADLOCK_DEMAND_H
#define ROUTING_DEADLOCK_DEMAND_H

#include "routing/deadlock/cdg.h"
#include "routing/topology/lid_routes.h"

struct demand;

/* @wiring is the graph of @switches, or the same with more cables. */
struct demand *demand_create(const struct switch_graph *switches, const struct route_graph *wiring);
void demand_free(struct demand *demand);

/* Adds the flow to the LID that @walk has just followed. */
void demand_add(struct demand *demand, const struct walk *walk, const uint8_t *ports);

/* Admits all it can. Returns the share of the demand that had to be refused. */
double demand_admit(const struct demand *demand, struct cdg *cdg);

/*
 * The same into a new set of dependencies, leaving room for a spanning tree like @earlier. Sets
 * *@tree as spanning_tree_grow() does, but never to NULL.
 */
struct cdg *demand_admit_with_tree(const struct demand *demand, const bool *earlier, bool **tree,
				   double *refused);

/*
 * If hardly any demand goes against the order of the switches: dependencies frozen in that order,
 * within which routes are found without any search for cycles, and the order's tree. Otherwise
 * NULL.
 */
struct cdg *demand_keep_to_order(const struct demand *demand, bool **tree);

#endif
