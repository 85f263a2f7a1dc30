/* Faults and their repair. The site checks the invariants after every write of every run. */
#include "routing/model/lid_order.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing_site.h"
#include "util/alloc.h"

static const char *const trees[] = { "ft2 6 3 3", "ft2 5 2 4 2", "ft3 6", "ft4 4" };

static const char *const shapes[] = {
	"ft2 6 3 3 --cut 0.1", "ft3 6",		  "ft3 6 --cut 0.1 --stray 4",
	"ft4 4 --cut 0.05",    "torus 3 3 3 2",	  "torus 7 1 1 1",
	"hyperx 4 4 2",	       "dragonfly 4 2 2", "random 24 4 2",
	"dfplus 4 3",
};

#define SITE_OF(list, seed) site_of((list)[(seed) % ARRAY_SIZE(list)], seed)

static struct site *site_of(const char *spec, int seed)
{
	struct site *site = site_create(rig_fabric("%s --shuffle --seed %d", spec, seed), seed);

	site_run(site);
	return site;
}

static void random_event(struct site *site)
{
	static const enum route_cable_use faults[] = { ROUTE_CABLE_NEVER, ROUTE_CABLE_NEVER,
						       ROUTE_CABLE_AVOID, ROUTE_CABLE_USE };
	enum route_cable_use use = faults[rng_below(&site->rng, ARRAY_SIZE(faults))];

	if (rng_below(&site->rng, 4))
		site_set_cable(site, site_random_cable(site), use);
	else
		site_set_switch(site, site_random_switch(site), use);
}

TEST_LOOP(lost_cable_moves_no_working_route_and_its_return_restores_the_tables, 80)
{
	struct site *site = SITE_OF(trees, _i);
	struct route_tables *original = site_tables(site);

	site_set_cable(site, site_random_cable(site), ROUTE_CABLE_NEVER);
	site_run(site);
	ck_assert_uint_eq(site->host_routes_moved, 0);
	ck_assert_str_eq(site->result->warning, "");
	ck_assert_uint_gt(site->result->num_steps, 0);
	ck_assert(!site->result->waves[0].paced && !site->result->waves[0].drain);

	site_mend_all(site);
	site_run(site);
	ck_assert(site_holds(site, original) && !site->host_route_paused);
	ck_assert(site->result->waves[site->result->num_waves - 1].paced);
	route_tables_free(original);
	site_free(site);
}

TEST_LOOP(lost_switch_moves_no_working_route_and_its_return_restores_the_tables, 40)
{
	struct site *site = SITE_OF(trees, _i);
	struct route_tables *original = site_tables(site);

	site_set_switch(site, site_random_switch(site), ROUTE_CABLE_NEVER);
	site_run(site);
	ck_assert_uint_eq(site->host_routes_moved, 0);
	site_mend_all(site);
	site_run(site);
	ck_assert(site_holds(site, original) && !site->host_route_paused);
	route_tables_free(original);
	site_free(site);
}

TEST_LOOP(drain_and_undrain_lose_nothing, 40)
{
	struct site *site = SITE_OF(trees, _i);
	struct route_tables *original = site_tables(site);

	site_set_cable(site, site_random_cable(site), ROUTE_CABLE_AVOID);
	site_run(site);
	ck_assert(!site->host_route_paused);
	site_mend_all(site);
	site_run(site);
	ck_assert(site_holds(site, original) && !site->host_route_paused);
	route_tables_free(original);
	site_free(site);
}

TEST_LOOP(any_faults_are_undone_once_all_are_mended, 120)
{
	struct site *site = SITE_OF(shapes, _i);
	struct route_tables *original = site_tables(site);

	for (int event = 0; event < 6; event++) {
		random_event(site);
		site->abandon = !rng_below(&site->rng, 4);
		site_run(site);
	}
	site_mend_all(site);
	site->abandon = _i / ARRAY_SIZE(shapes) % 2;
	site_run(site);
	site_run(site);
	ck_assert(site_holds(site, original));
	route_tables_free(original);
	site_free(site);
}

TEST_LOOP(restart_writes_nothing_with_history_or_without, 60)
{
	struct site *site = SITE_OF(shapes, _i);

	for (int event = 0; event < 3; event++) {
		site_run(site);
		ck_assert_uint_eq(site->result->num_steps, 0);
		site_forget_history(site);
		site_run(site);
		ck_assert_uint_eq(site->result->num_steps, 0);
		random_event(site);
		site_run(site);
	}
	site_free(site);
}

TEST_LOOP(garbage_in_the_switches_is_replaced, 40)
{
	struct site *site = SITE_OF(shapes, _i);
	uint32_t one_in = 1U << 2 * (_i / ARRAY_SIZE(shapes));
	struct route_verdict verdict;

	for (uint32_t sw = 0; sw < site->graph->num_switches; sw++)
		for (unsigned lid = 0; lid <= site->top_lid; lid++)
			if (!rng_below(&site->rng, one_in))
				site_row(site, site->graph->switches[sw].guid)[lid] =
					rng_below(&site->rng, 12);
	site_run(site);
	ck_assert(route_verify(site->graph, site->result->tables, &verdict));
	site_run(site);
	ck_assert_uint_eq(site->result->num_steps, 0);
	site_free(site);
}

TEST_LOOP(unsafe_tables_are_taken_over_without_cutting_hosts_off, 30)
{
	struct site *site =
		site_create(rig_fabric("%s --seed %d", shapes[_i % ARRAY_SIZE(shapes)], _i), _i);
	struct route_verdict verdict;
	bool was_sound;

	site->policy = rig_policy((struct route_settings){ .engines = "minhop" });
	site_run(site);
	was_sound = route_verify(site->graph, site->result->tables, &verdict);
	route_policy_free(site->policy);
	site->policy = NULL;
	site_forget_history(site);
	site_run(site);
	ck_assert(route_verify(site->graph, site->result->tables, &verdict));
	ck_assert(was_sound || !site->host_route_paused);
	if (!strcmp(shapes[_i % ARRAY_SIZE(shapes)], "ft3 6"))
		ck_assert_uint_eq(site->host_routes_moved, 0);
	site_free(site);
}

TEST_LOOP(new_equipment_moves_no_route_until_a_rebalance, 24)
{
	struct site *site = site_create(
		rig_fabric("%s --shuffle --seed %d", trees[_i % ARRAY_SIZE(trees)], _i), _i);
	struct route_result *fresh;

	site_set_switch(site, site_random_switch(site), ROUTE_CABLE_NEVER);
	site_set_cable(site, site_random_cable(site), ROUTE_CABLE_NEVER);
	site_run(site);
	site_mend_all(site);
	site_run(site);
	ck_assert_uint_eq(site->host_routes_moved, 0);

	site->rebalance = true;
	site_run(site);
	fresh = rig_route(site->graph, NULL);
	ck_assert(site_holds(site, fresh->tables));
	route_result_free(fresh);
	site_free(site);
}

/* In random order, so that many routes go down and up again for want of a spine. */
static struct site *site_grown_switch_by_switch(const char *spec, int seed)
{
	struct site *site = site_create(rig_fabric("%s --shuffle --seed %d", spec, seed), seed);
	const struct fabric *fabric = site->fabric;
	uint32_t *order = xcalloc(fabric->num_nodes, sizeof(*order));

	rng_permutation(&site->rng, order, fabric->num_nodes);
	for (size_t next = 0; next < fabric->num_nodes; next++) {
		if (!node_is_switch(fabric->nodes[order[next]]))
			continue;
		site_mend_all(site);
		for (size_t off = next + 1; off < fabric->num_nodes; off++)
			site_set_switch(site, fabric->nodes[order[off]], ROUTE_CABLE_NEVER);
		site_run(site);
	}
	free(order);
	return site;
}

TEST_LOOP(a_tree_that_grew_in_any_order_is_rebalanced_without_pausing_hosts, 20)
{
	struct site *site = site_grown_switch_by_switch(_i % 2 ? "ft3 6" : "ft4 4", _i);

	site->rebalance = true;
	site_run(site);
	ck_assert(!site->host_route_paused);
	site_free(site);
}

TEST(renamed_host_moves_no_route)
{
	struct site *site = site_of("ft3 4", 1);

	node_set_description(rig_node(site->fabric, "h3"), "a-login-node");
	site_run(site);
	ck_assert_uint_eq(site->result->num_steps, 0);
	site_free(site);
}

TEST(hosts_that_trade_places_are_followed)
{
	struct site *site = site_of("ft3 4", 1);
	struct port *a = &rig_node(site->fabric, "h3")->ports[1], *at_a = a->peer;
	struct port *b = &rig_node(site->fabric, "h12")->ports[1];

	port_link(a, b->peer);
	port_link(b, at_a);
	site_run(site);
	ck_assert_uint_gt(site->result->num_steps, 0);
	ck_assert_uint_eq(site->host_routes_moved, 0);
	site_free(site);
}

TEST_LOOP(damaged_history_is_ignored, 20)
{
	struct site *site = SITE_OF(trees, _i);

	site_set_cable(site, site_random_cable(site), ROUTE_CABLE_NEVER);
	site_run(site);
	if (_i % 2)
		site->history.size = rng_below(&site->rng, site->history.size);
	else
		((uint8_t *)site->history.data)[rng_below(&site->rng, site->history.size)] ^= 4;
	site_mend_all(site);
	site_run(site);
	ck_assert_uint_eq(site->result->num_steps, 0);
	site_free(site);
}
