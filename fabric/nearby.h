/* Nodes in the order of their distance. */
#ifndef FABRIC_NEARBY_H
#define FABRIC_NEARBY_H

#include "fabric/fabric.h"

/*
 * The nodes that at most @hops cables and only switches separate from @start's node, which comes
 * first, in an array to be freed. An adapter is left by @start, or by all its ports for its port 0.
 */
struct node **fabric_nearby(const struct fabric *fabric, const struct port *start, unsigned hops,
			    size_t *count);

#endif
