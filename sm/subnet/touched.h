/*
 * How a subsystem finds what has changed since it last looked, without walking the model. Each
 * change that names a node or a port touches it, and so do discovery's readings and all writes.
 * A new model, role, policy or configuration touches everything.
 */
#ifndef SM_SUBNET_TOUCHED_H
#define SM_SUBNET_TOUCHED_H

#include "fabric/node_set.h"

struct subnet;

/* Of a switch, only itself. Of any other node, also those at the ends of its cables. */
void subnet_touch(struct subnet *subnet, const struct node *node);
/* The nodes at both ends of its cable. Port 0 stands for all cables of its node. */
void subnet_touch_port(struct subnet *subnet, const struct port *port);
void subnet_touch_all(struct subnet *subnet);

/*
 * The nodes that have been touched since the last call with @cursor, in the model's order. A cursor
 * of 0 gives all. The set is valid until the model changes; free it with node_set_clear().
 */
struct node_set subnet_touched(struct subnet *subnet, uint64_t *cursor);

/* A sum over all nodes. It takes memory for those whose part is not 0. Start it zeroed. */
struct node_sum {
	uintptr_t total;
	uint64_t cursor;
	struct guid_map parts;
};

/*
 * Asks @part_of for the touched nodes, and returns the total. A part may depend only on what
 * touches its node. With hashes as parts, the total tells whether any of them has changed.
 */
uintptr_t node_sum_update(struct node_sum *sum, struct subnet *subnet,
			  uintptr_t (*part_of)(const struct node *node));
void node_sum_clear(struct node_sum *sum);

#endif
