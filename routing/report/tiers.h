/* A fabric as routing sees it: the level of each switch, and the order of the hosts. */
#ifndef ROUTING_REPORT_TIERS_H
#define ROUTING_REPORT_TIERS_H

#include "fabric/fabric.h"

#define NO_TIER (-1)

struct tiers {
	bool is_tree;
	unsigned num_levels;
	int *levels; /* by node index. Leaves are 0; NO_TIER for adapters, and switches cut off */
	const struct port **hosts; /* those of a switch, and of a subtree, are together */
	size_t num_hosts;
};

void tiers_find(struct tiers *tiers, const struct fabric *fabric);
void tiers_clear(struct tiers *tiers);

static inline int tier_of(const struct tiers *tiers, const struct node *node)
{
	return tiers->levels[node->index];
}

/* Whether @port's cable leads to a switch on a higher level. */
static inline bool port_is_uplink(const struct tiers *tiers, const struct port *port)
{
	return port_is_isl(port) && tier_of(tiers, port->peer->node) > tier_of(tiers, port->node);
}

#endif
