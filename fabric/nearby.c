/* A breadth-first walk over the model. */
#include "fabric/nearby.h"

#include "util/alloc.h"

struct node **fabric_nearby(const struct fabric *fabric, const struct port *start, unsigned hops,
			    size_t *count)
{
	struct node **queue = xcalloc(fabric->num_nodes, sizeof(*queue));
	/* One more than the distance, so that 0 is "not reached". */
	unsigned *level = xcalloc(fabric->num_nodes, sizeof(*level));

	queue[0] = start->node;
	level[start->node->index] = *count = 1;
	for (size_t i = 0; i < *count && level[queue[i]->index] <= hops; i++) {
		for_each_external_port(port, queue[i]) {
			struct node *far = port->peer ? port->peer->node : NULL;
			bool leaves =
				node_is_switch(queue[i]) || port == start || (!i && !start->num);

			if (!leaves || !far || level[far->index])
				continue;
			level[far->index] = level[queue[i]->index] + 1;
			queue[(*count)++] = far;
		}
	}
	free(level);
	return queue;
}
