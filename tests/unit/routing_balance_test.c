/* Tables from scratch: sound on every shape, and as balanced as promised. */
#include <stdio.h>

#include "fabric/rate.h"
#include "routing/model/lid_order.h"
#include "routing/report/metrics.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing_rig.h"
#include "util/alloc.h"
#include "util/rng.h"

static struct routed by_default(struct fabric *fabric)
{
	return rig_routed(fabric, (struct route_settings){ 0 });
}

static struct route_metrics measure(const struct routed *routed)
{
	struct route_metrics metrics;

	route_measure(routed->graph, routed->result->tables, &metrics);
	return metrics;
}

/* Copies of a packet that the end port @to gets if switch @sw sends it on by all but port @in. */
static unsigned copies_for(const struct route_graph *graph, const bool *sends, uint32_t sw,
			   unsigned in, const struct route_end_port *to)
{
	unsigned copies = 0;

	for (unsigned port = 0; port <= graph->switches[sw].num_ports; port++) {
		uint32_t at = graph->switches[sw].first_port + port;

		if (port == in || !sends[at])
			continue;
		if (graph->ports[at].peer != ROUTE_NONE)
			copies += copies_for(graph, sends, graph->ports[at].peer,
					     graph->ports[at].peer_port, to);
		else
			copies += to->sw == sw && to->port == port;
	}
	return copies;
}

TEST_LOOP(every_shape_is_sound_together_with_multicast_groups, 66)
{
	static const char *const shapes[] = {
		"ft2 1 1 4",	   "ft2 9 4 5 2",   "ft3 8",	     "ft3 8 3 --stray 9",
		"ft4 4 --stray 5", "torus 5 4 1 2", "torus 2 2 2 1", "hyperx 5 4 2",
		"dragonfly 4 2 2", "random 40 4 1", "dfplus 5 3",
	};
	struct routed r = by_default(rig_fabric("%s --shuffle --seed %d --cut 0.%02d",
						shapes[_i % ARRAY_SIZE(shapes)], _i, _i / 22 * 8));
	const struct route_end_port *ends = r.graph->end_ports,
				    *sender = &ends[_i % r.graph->num_end_ports];
	bool *sends = xmemdup(r.result->tree, r.graph->num_ports * sizeof(*sends));
	struct route_verdict verdict;

	for (uint32_t i = 0; i < r.graph->num_end_ports; i++)
		sends[r.graph->switches[ends[i].sw].first_port + ends[i].port] = true;
	for (uint32_t i = 0; i < r.graph->num_end_ports; i++)
		ck_assert_uint_eq(copies_for(r.graph, sends, sender->sw, sender->port, &ends[i]),
				  &ends[i] != sender);
	ck_assert_msg(route_verify_vls(r.graph, r.result->tables, NULL, sends, &verdict), "%s",
		      verdict.problem);
	ck_assert_str_eq(r.result->warning, "");
	free(sends);
	rig_release(&r);
}

TEST_LOOP(shifts_on_complete_trees_meet_no_contention, 12)
{
	static const char *const trees[] = { "ft2 8 4 4", "ft2 6 3 6 2", "ft3 8",
					     "ft3 8 5",	  "ft4 4",	 "ft4 6" };
	struct routed r =
		by_default(rig_fabric("%s --shuffle --seed %d", trees[_i % ARRAY_SIZE(trees)], _i));

	ck_assert_double_eq(measure(&r).shift_bandwidth, 1);
	ck_assert_double_eq(measure(&r).stretch, 1);
	rig_release(&r);
}

/* Leaf n is in unit n / 4 and on rail n % 4; a unit is four servers with four adapters each. */
TEST(shifts_on_each_rail_meet_no_contention)
{
	enum {
		RAILS = 4,
		SERVERS = 32
	};
	struct fabric *fabric = rig_fabric("ft3 8 --shuffle");
	uint32_t from[SERVERS], to[SERVERS];
	char old[16], name[32];
	struct routed r;

	for (int host = 0; host < RAILS * SERVERS; host++) {
		snprintf(old, sizeof(old), "h%d", host);
		snprintf(name, sizeof(name), "gpu%d mlx5_%d", host / 16 * 4 + host % 4,
			 host / 4 % RAILS);
		node_set_description(rig_node(fabric, old), name);
	}
	r = by_default(fabric);
	for (int rail = 0; rail < RAILS; rail++) {
		for (int server = 0; server < SERVERS; server++) {
			snprintf(name, sizeof(name), "gpu%d mlx5_%d", server, rail);
			from[server] = rig_host(&r, name);
		}
		for (int shift = 1; shift < SERVERS; shift++) {
			for (int server = 0; server < SERVERS; server++)
				to[server] = from[(server + shift) % SERVERS];
			ck_assert_double_eq(route_pattern_bandwidth(r.graph, r.result->tables, from,
								    to, SERVERS),
					    1);
		}
	}
	rig_release(&r);
}

TEST(aggregation_nodes_are_no_load)
{
	struct fabric *fabric = rig_fabric("ft3 6 --stray 30");
	struct routed r;
	char name[16];

	for (int host = 54; host < 84; host++) {
		snprintf(name, sizeof(name), "h%d", host);
		node_set_description(rig_node(fabric, name),
				     "Mellanox Technologies Aggregation Node");
	}
	r = by_default(fabric);
	ck_assert_uint_eq(measure(&r).hosts, 54);
	ck_assert_double_eq(measure(&r).shift_bandwidth, 1);
	rig_release(&r);
}

TEST(slow_cable_carries_its_share)
{
	struct fabric *fabric = rig_fabric("ft2 2 2 40");
	struct port *slow = rig_port(fabric, "leaf0", "spine0");
	unsigned on_slow = 0;
	struct routed r;

	for (int leaf = 0; leaf < 2; leaf++) {
		struct port *port = rig_port(fabric, leaf ? "leaf1" : "leaf0", "spine0");

		port_set_rate(port, 1, SPEED_EDR);
		port_set_rate(port->peer, 1, SPEED_EDR);
	}
	r = by_default(fabric);
	for (uint32_t i = 0; i < r.graph->num_end_ports; i++)
		on_slow += r.graph->end_ports[i].kind == ROUTE_HOST &&
			   rig_lft(&r, "leaf0")[r.graph->end_ports[i].lid] == slow->num;
	ck_assert_uint_eq(on_slow, 40 / 5);
	rig_release(&r);
}

TEST_LOOP(aliases_take_different_paths, 2)
{
	struct fabric *fabric = rig_fabric("ft2 6 5 5");
	struct error err;
	struct routed r;

	if (_i)
		port_unlink(rig_port(fabric, "leaf3", "spine1"));
	for_each_node(node, fabric)
		for_each_port(port, node)
			port->info.lid = 0;
	ck_assert_int_eq(route_assign_lids(fabric, 2, &err), 0);
	r = by_default(fabric);
	for (const struct route_end_port *end = r.graph->end_ports;
	     end < r.graph->end_ports + r.graph->num_end_ports; end++) {
		const uint8_t *ports = rig_lft(&r, "leaf0") + end->lid;

		if (end->kind != ROUTE_HOST ||
		    rig_lft(&r, "leaf0") == route_lft(r.result->tables, end->sw))
			continue;
		for (int alias = 1; alias < 4; alias++)
			ck_assert_ptr_null(memchr(ports, ports[alias], alias));
	}
	rig_release(&r);
}

TEST_LOOP(order_of_discovery_does_not_matter, 3)
{
	static const char *const shapes[] = { "ft3 6", "ft3 6 --cut 0.1", "random 20 4 2" };
	struct routed first = by_default(rig_fabric("%s", shapes[_i])), second;
	struct fabric *fabric = rig_fabric("%s", shapes[_i]);

	for (size_t i = 0, j = fabric->num_nodes - 1; i < j; i++, j--) {
		struct node *node = fabric->nodes[i];

		(fabric->nodes[i] = fabric->nodes[j])->index = i;
		(fabric->nodes[j] = node)->index = j;
	}
	fabric->sm_port = &rig_node(fabric, "h17")->ports[1];
	second = by_default(fabric);
	ck_assert_mem_eq(first.result->tables->ports, second.result->tables->ports,
			 first.graph->num_switches * route_lft_size(first.result->tables));
	rig_release(&first);
	rig_release(&second);
}

TEST(damaged_tree_keeps_most_of_its_bandwidth_on_shortest_paths)
{
	struct routed whole = by_default(rig_fabric("ft3 8"));
	struct routed damaged = by_default(rig_fabric("ft3 8 --shuffle --cut 0.02"));

	ck_assert_double_eq(measure(&damaged).stretch, 1);
	ck_assert_double_gt(measure(&damaged).random_bandwidth,
			    0.93 * measure(&whole).random_bandwidth);
	rig_release(&whole);
	rig_release(&damaged);
}

TEST(metrics_of_a_single_uplink_are_exact)
{
	struct routed r = by_default(rig_fabric("ft2 2 1 2"));

	/* Shifts by 1 and 3 put one flow on each uplink; the shift by 2 puts two. */
	ck_assert_double_eq_tol(measure(&r).shift_bandwidth, (1 + 0.5 + 1) / 3, 1e-9);
	ck_assert_uint_eq(measure(&r).busiest_link, 4);
	rig_lft(&r, "leaf0")[rig_lid(&r, "h3")] = LFT_NO_PORT;
	ck_assert_uint_eq(measure(&r).unrouted_pairs, 2);
	rig_release(&r);
}

TEST(switch_cabled_to_itself_and_empty_leaf_leave_a_tree_a_tree)
{
	struct fabric *fabric = rig_fabric("ft3 4");
	struct port *a = rig_node(fabric, "h14")->ports[1].peer,
		    *b = rig_node(fabric, "h15")->ports[1].peer;
	uint32_t hosts[14];
	struct routed r;

	port_link(a, b);
	r = rig_routed(fabric, (struct route_settings){ .engines = "layered" });
	ck_assert_str_eq(r.result->engine, "auto");
	ck_assert_double_eq(measure(&r).stretch, 1);
	/* 14 hosts fill no whole number of pods, so only flows that wrap around may collide. */
	for (int i = 0; i < 14; i++) {
		char name[16];

		snprintf(name, sizeof(name), "h%d", i);
		hosts[i] = rig_host(&r, name);
	}
	for (int shift = 1; shift < 14; shift++)
		ck_assert_double_eq(route_pattern_bandwidth(r.graph, r.result->tables, hosts,
							    hosts + shift, 14 - shift),
				    1);
	rig_release(&r);
}

/* In the order of dimensions, a cable carries the hosts of one switch to those of one row. */
TEST_LOOP(a_hyperx_loads_all_its_cables_alike, 4)
{
	struct routed s = rig_routed(rig_fabric("hyperx 6 6 3 --shuffle --seed %d", _i + 1),
				     (struct route_settings){ 0 });
	struct route_metrics metrics;

	route_measure(s.graph, s.result->tables, &metrics);
	ck_assert_uint_eq(metrics.busiest_link, 54);
	ck_assert_double_eq(metrics.stretch, 1);
	rig_release(&s);
}
