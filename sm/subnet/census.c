/* Hosts and their cables are counted at their switches, so that the sums stay small. */
#include "sm/subnet/census.h"

#include "fabric/health/exam.h"

static uintptr_t count_switch(const struct node *node)
{
	return node_is_switch(node);
}

static uintptr_t count_router(const struct node *node)
{
	return node->type == NODE_ROUTER;
}

static uintptr_t count_hosts(const struct node *node)
{
	uintptr_t count = 0;

	for_each_external_port(port, node)
		count += port->peer && port->peer->node->type == NODE_CA;
	return count;
}

static uintptr_t count_links(const struct node *node)
{
	uintptr_t count = 0;

	for_each_external_port(port, node)
		count += port->peer && is_listed_end(port);
	return count;
}

static uintptr_t count_active_links(const struct node *node)
{
	uintptr_t count = 0;

	for_each_external_port(port, node)
		count += port->peer && is_listed_end(port) && port->info.state == PORT_ACTIVE &&
			 port->peer->info.state == PORT_ACTIVE;
	return count;
}

struct fabric_census census_take(struct census_taker *taker, struct subnet *subnet)
{
	return (struct fabric_census){
		.switches = node_sum_update(&taker->switches, subnet, count_switch),
		.hosts = node_sum_update(&taker->hosts, subnet, count_hosts),
		.routers = node_sum_update(&taker->routers, subnet, count_router),
		.links = node_sum_update(&taker->links, subnet, count_links),
		.active_links = node_sum_update(&taker->active_links, subnet, count_active_links),
	};
}

void census_taker_clear(struct census_taker *taker)
{
	node_sum_clear(&taker->switches);
	node_sum_clear(&taker->hosts);
	node_sum_clear(&taker->routers);
	node_sum_clear(&taker->links);
	node_sum_clear(&taker->active_links);
}
