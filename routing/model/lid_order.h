/* The layout of new LIDs, which sets how many table blocks a repair has to write. */
#ifndef ROUTING_MODEL_LID_ORDER_H
#define ROUTING_MODEL_LID_ORDER_H

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Sorts end ports that need a LID into the order in which they should get ascending ones: the
 * first host of every switch, then the second, and so on; then aggregation nodes and switches.
 * In a tree, hosts that are reached over the same cables thus share table blocks.
 */
void route_order_for_lids(struct port **ports, size_t count);

/*
 * For a model that no manager looks after: numbers, in that order, the cabled end ports whose LIDs
 * are missing or clash. Adapters get 2^@lmc LIDs each. Returns 0, or -1 if the LIDs run out.
 */
int route_assign_lids(struct fabric *fabric, unsigned lmc, struct error *err);

#endif
