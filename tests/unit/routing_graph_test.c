/* The snapshot that routing takes of a fabric, and the layout of LIDs. */
#include "routing/model/lid_order.h"
#include "tests/unit/routing_rig.h"

static enum route_cable_use avoid_node(const struct port *port, void *node)
{
	return port->node == node ? ROUTE_CABLE_AVOID : ROUTE_CABLE_USE;
}

static enum route_cable_use forbid_node(const struct port *port, void *node)
{
	return port->node == node ? ROUTE_CABLE_NEVER : ROUTE_CABLE_USE;
}

TEST(two_adapters_make_an_empty_graph)
{
	struct fabric *fabric = rig_fabric("pair");
	struct route_graph *graph = route_graph_build(fabric, NULL);
	struct route_result *result = rig_route(graph, NULL);

	ck_assert_uint_eq(graph->num_switches + graph->num_end_ports, 0);
	ck_assert_uint_eq(result->num_steps, 0);
	route_result_free(result);
	route_graph_free(graph);
	fabric_destroy(fabric);
}

TEST(avoided_switch_keeps_one_cable)
{
	struct fabric *fabric = rig_fabric("ft2 4 2 2");
	struct node *spine = rig_node(fabric, "spine0");
	struct route_graph_hints hints = { .cable_use = avoid_node, .arg = spine };
	struct route_graph *graph = route_graph_build(fabric, &hints);
	int sw = route_graph_find_switch(graph, spine->guid), usable = 0, avoided = 0;

	ck_assert_int_ne(sw, ROUTE_NONE);
	for (unsigned port = 1; port <= spine->num_ports; port++) {
		const struct route_port *cable =
			&graph->ports[graph->switches[sw].first_port + port];

		usable += cable->peer != ROUTE_NONE;
		avoided += cable->avoided_peer != ROUTE_NONE;
	}
	ck_assert_int_eq(usable, 1);
	ck_assert_int_eq(avoided, 3);
	route_graph_free(graph);
	fabric_destroy(fabric);
}

static enum route_cable_use avoid_port(const struct port *port, void *avoided)
{
	return port == avoided ? ROUTE_CABLE_AVOID : ROUTE_CABLE_USE;
}

TEST_LOOP(avoided_cable_carries_old_routes_once_either_end_is_active, 4)
{
	struct fabric *fabric = rig_fabric("ft2 4 2 2");
	struct port *port = &rig_node(fabric, "spine0")->ports[1];
	struct route_graph_hints hints = { .cable_use = avoid_port, .arg = port };
	struct route_graph *graph;
	int sw;

	port->info.state = _i & 1 ? PORT_ACTIVE : PORT_ARMED;
	port->peer->info.state = _i & 2 ? PORT_ACTIVE : PORT_ARMED;
	graph = route_graph_build(fabric, &hints);
	sw = route_graph_find_switch(graph, port->node->guid);
	ck_assert_int_eq(graph->ports[graph->switches[sw].first_port + 1].avoided_peer,
			 _i ? route_graph_find_switch(graph, port->peer->node->guid) : ROUTE_NONE);
	route_graph_free(graph);
	fabric_destroy(fabric);
}

TEST(switch_behind_forbidden_cables_is_left_out_with_its_hosts)
{
	struct fabric *fabric = rig_fabric("ft2 4 2 2");
	struct node *leaf = rig_node(fabric, "leaf3");
	struct route_graph_hints hints = { .cable_use = forbid_node, .arg = leaf };
	struct route_graph *graph = route_graph_build(fabric, &hints);

	ck_assert_int_eq(route_graph_find_switch(graph, leaf->guid), ROUTE_NONE);
	ck_assert_uint_eq(graph->num_switches, 5);
	ck_assert_uint_eq(graph->num_end_ports, 5 + 6);
	route_graph_free(graph);
	fabric_destroy(fabric);
}

TEST(absent_or_renamed_host_leaves_the_graph_equal)
{
	struct fabric *fabric = rig_fabric("ft2 4 2 2");
	struct port *host = &rig_node(fabric, "h5")->ports[1];
	struct route_absentee gone = { .guid = host->guid,
				       .switch_guid = host->peer->node->guid,
				       .lid = host->info.lid,
				       .switch_port = host->peer->num };
	struct route_graph_hints hints = { .absentees = &gone, .num_absentees = 1 };
	struct route_graph *before = route_graph_build(fabric, NULL), *absent, *forgotten;

	gone.rate_mbps = before->end_ports[route_graph_find_end_port(before, gone.guid)].rate_mbps;
	node_set_description(rig_node(fabric, "h1"), "login");
	fabric_remove_node(fabric, host->node);
	absent = route_graph_build(fabric, &hints);
	forgotten = route_graph_build(fabric, NULL);
	ck_assert(route_graph_equal(before, absent));
	ck_assert(absent->end_ports[route_graph_find_end_port(absent, gone.guid)].absent);
	ck_assert(!route_graph_equal(before, forgotten));
	route_graph_free(before);
	route_graph_free(absent);
	route_graph_free(forgotten);
	fabric_destroy(fabric);
}

TEST(lids_go_across_leaves_and_then_to_switches)
{
	static const char *const names[] = { "h0", "h2", "h4", "h1", "h3", "h5", "leaf0" };
	struct fabric *fabric = rig_fabric("ft2 3 2 2 --shuffle");

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++)
		ck_assert_str_eq(fabric_find_lid(fabric, i + 1)->node->name, names[i]);
	fabric_destroy(fabric);
}

TEST(running_out_of_lids_is_an_error)
{
	struct fabric *fabric = rig_fabric("ft2 20 2 20");
	struct error err;

	for_each_node(node, fabric)
		for_each_port(port, node)
			port->info.lid = 0;
	ck_assert_int_eq(route_assign_lids(fabric, 7, &err), -1);
	assert_contains(err.text, "LIDs are not enough");
	fabric_destroy(fabric);
}
