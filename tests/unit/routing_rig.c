/* What the routing tests share. */
#include "tests/unit/routing_rig.h"

#include <stdarg.h>
#include <stdio.h>

#include "fabric/generate.h"
#include "routing/lid_order.h"

struct fabric *rig_fabric(const char *spec, ...)
{
	struct fabric *fabric;
	struct error err;
	char text[200];
	va_list args;

	va_start(args, spec);
	vsnprintf(text, sizeof(text), spec, args);
	va_end(args);
	fabric = fabric_generate(text, &err);
	if (!fabric || route_assign_lids(fabric, 0, &err))
		ck_abort_msg("%s: %s", text, err.text);
	return fabric;
}

struct node *rig_node(const struct fabric *fabric, const char *name)
{
	for_each_node(node, fabric)
		if (!strcmp(node->name, name))
			return node;
	ck_abort_msg("no node is named %s", name);
	abort();
}

struct port *rig_port(const struct fabric *fabric, const char *from, const char *to)
{
	struct node *node = rig_node(fabric, from);

	for_each_external_port(port, node)
		if (port->peer && !strcmp(port->peer->node->name, to))
			return port;
	ck_abort_msg("no cable joins %s and %s", from, to);
	abort();
}

struct route_result *rig_route(const struct route_graph *graph, const struct route_policy *policy)
{
	struct route_request request = { .graph = graph, .policy = policy };
	struct error err;
	struct route_result *result = route_compute(&request, &err);

	ck_assert_msg(result, "%s", err.text);
	return result;
}

bool rig_arrives(const struct route_graph *graph, const struct route_tables *tables, int32_t sw,
		 const struct route_end *end, unsigned lid)
{
	for (uint32_t hops = 0; hops < graph->num_switches && sw != ROUTE_NONE; hops++) {
		if ((uint32_t)sw == end->sw)
			return route_row(tables, sw)[lid] == end->port;
		sw = route_next_switch(graph, sw, route_row(tables, sw)[lid]);
	}
	return false;
}

struct route_policy *rig_policy(struct route_settings settings)
{
	struct error err;
	struct route_policy *policy = route_policy_create(&settings, &err);

	ck_assert_msg(policy, "%s", err.text);
	return policy;
}
