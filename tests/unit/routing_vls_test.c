/* The layered engine, and what it tells a manager about SLs and VLs. */
#include "routing/report/metrics.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing_site.h"

static const char *const shapes[] = { "torus 4 4 4 2", "hyperx 4 4 2", "dragonfly 4 2 2",
				      "random 24 4 2", "torus 7 1 1 1" };

static const struct route_settings layered = { .engines = "layered" };

TEST_LOOP(shortest_paths_are_safe_on_their_vls_and_not_on_one, 5)
{
	struct routed r = rig_routed(rig_fabric("%s", shapes[_i]), layered);
	struct route_verdict verdict;
	struct route_metrics metrics;

	ck_assert_str_eq(r.result->engine, "layered");
	route_measure(r.graph, r.result->tables, &metrics);
	ck_assert_double_eq(metrics.stretch, 1);
	ck_assert(route_verify_vls(r.graph, r.result->tables, r.result->vls, r.result->tree,
				   &verdict));
	memset(r.result->vls->of_pair, 3, route_pair_index(r.graph->num_switches, 0));
	ck_assert(!route_verify_vls(r.graph, r.result->tables, r.result->vls, NULL, &verdict));
	ck_assert(verdict.credit_loop);
	rig_release(&r);
}

TEST(sl_works_both_ways_and_keeps_its_vl_between_switches)
{
	struct routed r = rig_routed(rig_fabric("torus 7 1 1 1"), layered);
	const struct route_end_port *host = &r.graph->end_ports[rig_host(&r, "h0")];
	uint8_t isl[ROUTE_NUM_SLS], to_host[ROUTE_NUM_SLS], from_host[ROUTE_NUM_SLS];
	unsigned used = 0;

	ck_assert(route_switch_sl_to_vl(r.graph, r.result, host->sw,
					rig_lft(&r, "sw0-0-0")[rig_lid(&r, "h1")], isl));
	ck_assert(route_switch_sl_to_vl(r.graph, r.result, host->sw, host->port, to_host));
	ck_assert(route_adapter_sl_to_vl(r.result, from_host));
	for (uint32_t a = 0; a < r.graph->num_end_ports; a++)
		for (uint32_t b = 0; b < r.graph->num_end_ports; b++) {
			unsigned sl = route_path_sl(r.graph, r.result, a, b);

			ck_assert_uint_eq(sl, route_path_sl(r.graph, r.result, b, a));
			ck_assert(isl[sl] == sl && !to_host[sl] && !from_host[sl]);
			used |= 1U << sl;
		}
	ck_assert_int_gt(__builtin_popcount(used), 1);
	rig_release(&r);
}

TEST(tree_needs_no_vls)
{
	struct routed r =
		rig_routed(rig_fabric("ft3 4"), (struct route_settings){ .engines = "layered" });
	uint8_t vls[ROUTE_NUM_SLS];

	ck_assert_str_eq(r.result->engine, "auto");
	ck_assert_uint_eq(route_path_sl(r.graph, r.result, 0, r.graph->num_end_ports - 1), 0);
	ck_assert(!route_adapter_sl_to_vl(r.result, vls));
	ck_assert(!route_switch_sl_to_vl(r.graph, r.result, 0, 1, vls));
	rig_release(&r);
}

static unsigned one_vl(const struct port *port, void *arg)
{
	return 1;
}

TEST(too_few_vls_mean_auto_and_a_warning)
{
	struct fabric *fabric = rig_fabric("torus 7 1 1 1");
	struct route_graph *graph =
		route_graph_build(fabric, &(struct route_graph_hints){ .vls_of = one_vl });
	struct route_policy *policy = rig_policy(layered);
	struct routed r = { fabric, graph, rig_route(graph, policy) };

	ck_assert_str_eq(r.result->engine, "auto");
	ck_assert_ptr_null(r.result->vls);
	assert_contains(r.result->warning, "the 1 data VL that");
	route_policy_free(policy);
	rig_release(&r);
}

static unsigned count_changed_sls(const struct route_vls *before, const struct route_vls *after)
{
	unsigned count = 0;

	for (size_t i = 0; i < route_pair_index(before->num_switches, 0); i++)
		count += before->of_pair[i] != after->of_pair[i];
	return count;
}

TEST_LOOP(vls_outlast_restarts_and_nearly_all_outlast_a_fault, 20)
{
	const char *shape = shapes[_i % ARRAY_SIZE(shapes)];
	struct routed first = rig_routed(rig_fabric("%s --shuffle --seed %d", shape, _i), layered);
	struct site *site = site_create(rig_fabric("%s --shuffle --seed %d", shape, _i), _i);
	unsigned changed;

	site->policy = rig_policy(layered);
	for (int run = 0; run < 3; run++) {
		if (run == 2)
			site_forget_history(site);
		site_run(site);
		ck_assert_uint_eq(site->result->num_steps, 0);
		ck_assert_uint_eq(count_changed_sls(first.result->vls, site->result->vls), 0);
	}
	site_set_cable(site, site_random_cable(site), ROUTE_CABLE_NEVER);
	site_run(site);
	changed = count_changed_sls(first.result->vls, site->result->vls);
	ck_assert_uint_eq(site->host_routes_moved, 0);
	ck_assert_uint_le(changed, route_pair_index(site->graph->num_switches, 0) / 20);
	for (uint32_t a = 0; a < site->graph->num_switches; a++)
		for (uint32_t b = 0; b < a; b++)
			if (route_vl_between(first.result->vls, a, b) !=
			    route_vl_between(site->result->vls, a, b))
				ck_assert(site->result->sl_changed[a] &&
					  site->result->sl_changed[b]);
	ck_assert(changed || !memchr(site->result->sl_changed, true, site->graph->num_switches));
	site_mend_all(site);
	site_run(site);
	ck_assert(site_holds(site, first.result->tables));
	site_free(site);
	rig_release(&first);
}
