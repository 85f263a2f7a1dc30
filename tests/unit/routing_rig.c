/* What the routing tests share. */
#include "tests/unit/routing_rig.h"

#include <stdarg.h>
#include <stdio.h>

#include "fabric/generate.h"
#include "routing/model/lid_order.h"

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
		 const struct route_end_port *end, unsigned lid)
{
	for (uint32_t hops = 0; hops < graph->num_switches && sw != ROUTE_NONE; hops++) {
		if ((uint32_t)sw == end->sw)
			return route_lft(tables, sw)[lid] == end->port;
		sw = route_next_switch(graph, sw, route_lft(tables, sw)[lid]);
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

unsigned rig_eight_vls(const struct port *port, void *arg)
{
	return 8;
}

struct routed rig_routed(struct fabric *fabric, struct route_settings settings)
{
	struct route_graph_hints hints = { .vls_of = rig_eight_vls };
	struct routed routed = { fabric, route_graph_build(fabric, &hints), NULL };
	struct route_policy *policy = rig_policy(settings);

	routed.result = rig_route(routed.graph, policy);
	route_policy_free(policy);
	return routed;
}

void rig_release(struct routed *routed)
{
	route_result_free(routed->result);
	route_graph_free(routed->graph);
	fabric_destroy(routed->fabric);
}

uint8_t *rig_lft(const struct routed *routed, const char *name)
{
	return route_lft(
		routed->result->tables,
		route_graph_find_switch(routed->graph, rig_node(routed->fabric, name)->guid));
}

unsigned rig_lid(const struct routed *routed, const char *name)
{
	return rig_node(routed->fabric, name)->ports[1].info.lid;
}

uint32_t rig_host(const struct routed *routed, const char *name)
{
	return route_graph_find_end_port(routed->graph,
					 rig_node(routed->fabric, name)->ports[1].guid);
}
