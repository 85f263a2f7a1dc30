/* Routes follow capacity by themselves, and stay where they are when there is nothing to gain. */
#include "tests/scenario/routing_watch.h"

#include "fabric/generate.h"
#include "tests/scenario/failover_rig.h"
#include "util/line_reader.h"

static const char *const shapes[] = { "ft2 16 8 8", "ft3 6",	  "ft2 6 3 6 2",
				      "ft4 4",	    "dfplus 3 3", "torus 4 3 1 2" };

static void expect_balance(struct rig *rig)
{
	uint64_t began = loop_now(rig->loop);
	double balance = balance_against_fresh(rig_converge(rig));

	rig_assert(rig, loop_now(rig->loop) - began < 30 * NS_PER_SEC);
	if (balance < 0.98)
		rig_fail(rig, "the bandwidth is %.3f of a fresh start's", balance);
}

TEST_LOOP(balance_returns_after_a_staged_power_cut, ARRAY_SIZE(shapes) * POWER_ORDERS * 2)
{
	struct rig *rig = rig_in_service(shapes[_i / 2 / POWER_ORDERS], _i, "");

	if (_i % 2)
		sim_pull(pick_cable(rig, _i));
	cut_power(rig, _i / 2 % POWER_ORDERS, 80 * NS_PER_MS, _i);
	expect_balance(rig);
	rig_destroy(rig);
}

static struct rig *rig_from_setting(unsigned seed)
{
	const char *path = getenv("POWER_CUT_FABRIC");
	struct line_reader reader;
	struct error err;
	struct rig *rig;

	if (!path || fabric_is_spec(path))
		return rig_create(path ? path : "ft2 5 3 4 --stray 2", seed);
	ck_assert_msg(!line_reader_open_path(&reader, path, 128, &err), "%s", err.text);
	rig = rig_create(reader.text, seed);
	line_reader_close(&reader);
	return rig;
}

/* The same on a shape or file that POWER_CUT_FABRIC names, however large, and with its figures. */
TEST_LOOP(balance_returns_on_any_fabric, POWER_ORDERS * 2)
{
	struct rig *rig = rig_from_setting(_i);
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct port *own = fabric->sm_port;
	uint64_t began;

	for_each_node(node, fabric)
		if (!own && !node_is_switch(node) && node->ports[1].peer)
			own = &node->ports[1];
	rig_start_on(rig, own, flags_for("perfmgr FALSE"));
	rig_converge(rig);
	if (_i % 2)
		sim_pull(pick_cable(rig, _i));
	cut_power(rig, _i / 2, 80 * NS_PER_MS, _i);
	began = loop_now(rig->loop);
	expect_balance(rig);
	if (getenv("POWER_CUT_FABRIC"))
		fprintf(stderr, "order %d, %d cables dead: %.3f of a fresh start after %.1f s\n",
			_i / 2, _i % 2, balance_against_fresh(rig->daemons),
			(double)(loop_now(rig->loop) - began) / NS_PER_SEC);
	rig_destroy(rig);
}

TEST_LOOP(hosts_that_come_one_by_one_end_up_balanced, 2)
{
	struct rig *rig = rig_create(shapes[_i], _i);

	for_each_node(node, sim_fabric(rig->sim))
		sim_power(node, node_is_switch(node) || node == rig_node(rig, "h0"));
	rig_start(rig, "h0", "");
	for (size_t i = 0; i < sim_fabric(rig->sim)->num_nodes; i++) {
		sim_power(sim_fabric(rig->sim)->nodes[i * 1009 % sim_fabric(rig->sim)->num_nodes],
			  true);
		rig_run(rig, 30 * NS_PER_MS);
	}
	expect_balance(rig);
	rig_destroy(rig);
}

/* By a restart, a kill or a takeover. */
TEST_LOOP(rebalancing_is_announced_and_outlasts_the_master, 3)
{
	struct rig *rig = rig_create("ft2 8 4 4", _i);
	struct pair pair;

	sim_power(rig_node(rig, "spine1"), false);
	pair = pair_start(rig, "", "");
	sim_power(rig_node(rig, "spine1"), true);
	rig_run(rig, NS_PER_SEC);
	rig_assert(rig, status_says(pair.master, "\"rebalancing\": true"));
	rig_assert(rig, !manager_status(pair.master->sm).converged);
	if (_i < 2)
		daemon_stop(pair.standby);
	(_i ? daemon_kill : daemon_stop)(pair.master);
	if (_i < 2)
		daemon_start(pair.master, NULL);
	expect_balance(rig);
	rig_destroy(rig);
}

/* The lost cable alone would keep the next master from comparing. By a restart, or a takeover. */
TEST_LOOP(a_comparison_that_a_silent_switch_hampered_is_repeated_by_the_next_master, 2)
{
	struct rig *rig = rig_create("ft2 4 4 4", _i);
	struct node *leaf = rig_node(rig, "leaf3");
	struct pair pair = pair_start(rig, "", "");

	sim_silence(leaf, true);
	rig_run(rig, 15 * NS_PER_SEC);
	sim_degrade(rig_port(rig, "spine1", 3), 1, SPEED_SDR);
	rig_run(rig, 15 * NS_PER_SEC);
	sim_pull(rig_port(rig, "spine2", 1));
	rig_run(rig, 5 * NS_PER_SEC);
	rig_assert(rig, !status_says(pair.master, "\"rebalancing\": true"));
	if (!_i)
		daemon_stop(pair.standby);
	daemon_stop(pair.master);
	sim_silence(leaf, false);
	if (!_i)
		daemon_start(pair.master, NULL);
	rig_run(rig, 5 * NS_PER_SEC);
	expect_balance(rig);
	rig_destroy(rig);
}

/* Its cables come all at once, or one by one. */
TEST_LOOP(a_new_spine_takes_the_routes_of_the_one_that_it_replaces, 4)
{
	struct rig *rig = rig_in_service("ft2 16 8 8", _i, "");
	struct node *spine = rig_node(rig, "spine2");
	uint64_t share = routes_over(rig, spine->ports);
	struct survey *before = survey_routes(rig);

	if (_i < 2)
		json_decref(ask_about(rig->daemons, "drain", spine->ports, false));
	rig_converge(rig);
	sim_power(spine, false);
	rig_run(rig, 5 * NS_PER_SEC);
	sim_set_guids(spine, 0x0200000000ff0000, 0x0200000000ff0000);
	sim_power(spine, true);
	for_each_external_port(port, spine)
		if (_i % 2 && port->peer)
			sim_retrain(port, port->num * (100 * NS_PER_MS));
	rig_run(rig, 2 * NS_PER_SEC);
	expect_balance(rig);
	ck_assert_uint_ge(routes_over(rig, spine->ports), share * 9 / 10);
	ck_assert_uint_le(routes_moved_since(rig, before), share);
	free(before);
	rig_destroy(rig);
}

TEST_LOOP(a_slow_uplink_sheds_routes_and_gets_them_back, 3)
{
	struct rig *rig = rig_in_service(shapes[_i], _i, "");
	struct port *cable = pick_cable(rig, _i);
	uint64_t share = routes_over(rig, cable);
	struct survey *before = survey_routes(rig);

	sim_degrade(cable, 1, SPEED_EDR);
	expect_balance(rig);
	ck_assert_uint_le(routes_over(rig, cable), share / 2);
	if (!_i)
		ck_assert_uint_le(routes_moved_since(rig, before), 2 * share);
	sim_degrade(cable, 12, SPEED_XDR);
	expect_balance(rig);
	ck_assert_uint_ge(routes_over(rig, cable), share * 3 / 4);
	free(before);
	rig_destroy(rig);
}

TEST_LOOP(a_lost_or_flapping_cable_starts_no_rebalancing, ARRAY_SIZE(shapes))
{
	struct rig *rig = rig_in_service(shapes[_i], _i, "quarantine FALSE");
	struct port *cable = pick_cable(rig, _i);

	for (unsigned flap = 0; flap < 6; flap++) {
		sim_pull(cable);
		rig_run(rig, flap % 3 * 4 * NS_PER_SEC + NS_PER_SEC);
		sim_mend(cable);
		rig_run(rig, flap % 2 * 5 * NS_PER_SEC + NS_PER_SEC);
	}
	sim_pull(cable);
	rig_run(rig, 20 * NS_PER_SEC);
	daemon_stop(rig->daemons);
	daemon_start(rig->daemons, NULL);
	rig_converge(rig);
	ck_assert_int_eq(daemon_events(rig->daemons, "rebalanced"), 0);
	rig_destroy(rig);
}
