/* Drains and forecasts by a whole daemon, judged by what the switches hold. */
#include "tests/scenario/routing_watch.h"

#include "util/json.h"

static const char *const shapes[] = {
	"ft2 6 3 3",	 "ft3 4",	    "ft3 6 --cut 0.05", "ft4 4",
	"torus 3 3 2 1", "dragonfly 4 2 2", "dfplus 4 3",	"random 16 4 2",
};

#define NUM_TREES 4

static void order(struct daemon *daemon, const char *command, const struct port *target)
{
	json_t *reply = ask_about(daemon, command, target, false);

	ck_assert_str_eq(json_text_of(reply, "error"), "");
	json_decref(reply);
}

static bool drain_is(struct daemon *daemon, const char *state)
{
	json_t *drain = first_in_status(daemon, "drained");
	bool same = !strcmp(json_text_of(drain, "state"), state);

	json_decref(drain);
	return same;
}

static void expect_every_pair_reachable(const struct sim_write *write, void *arg)
{
	struct rig *rig = arg;
	struct error err;

	if (write->attribute == UMAD_SM_ATTR_LINEAR_FT &&
	    sim_check_routes(rig->daemons->port, &err))
		rig_fail(rig, "%s", err.text);
}

/* A switch's own LID may pause, if the routes between switches must turn at another leaf. */
static void expect_every_host_reachable(const struct sim_write *write, void *arg)
{
	struct rig *rig = arg;

	if (write->attribute == UMAD_SM_ATTR_LINEAR_FT)
		rig_assert(rig, !routes_broken(rig));
}

static void drain_and_undrain(struct rig *rig, const struct port *target)
{
	uint64_t original = tables_hash(rig);

	order(rig->daemons, "drain", target);
	rig_run_until(rig, !drain_is(rig->daemons, "draining"));
	ck_assert(drain_is(rig->daemons, "drained"));
	ck_assert_uint_eq(routes_over(rig, target), 0);
	rig_converge(rig);
	order(rig->daemons, "undrain", target);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	rig_destroy(rig);
}

TEST_LOOP(every_pair_is_reachable_after_every_write_of_a_cable_drain, 48)
{
	struct rig *rig = rig_in_service(shapes[_i % ARRAY_SIZE(shapes)], _i, "");

	sim_on_write(rig->sim, expect_every_pair_reachable, rig);
	drain_and_undrain(rig, pick_cable(rig, _i));
}

TEST_LOOP(every_host_is_reachable_after_every_write_of_a_switch_drain, 64)
{
	struct rig *rig = rig_in_service(shapes[_i % NUM_TREES], _i, "");
	unsigned seed = _i;

	while (!strncmp(pick_switch(rig, seed)->node->name, "leaf", 4))
		seed += 100;
	sim_on_write(rig->sim, expect_every_host_reachable, rig);
	drain_and_undrain(rig, pick_switch(rig, seed));
}

TEST_LOOP(multicast_does_not_wait_for_the_routes_of_a_drain, 3)
{
	static const char *const spines[] = { "spine0", "spine1", "spine2" };
	struct rig *rig = rig_in_service("ft2 6 3 3", 1, "");

	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node))
			sim_start_host(&node->ports[1], false);
	rig_settle(rig);
	order(rig->daemons, "drain", rig_port(rig, spines[_i], 0));
	rig_run(rig, 50 * NS_PER_MS);
	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && node != rig->daemons->port->node)
			ck_assert_uint_eq(sim_multicast_copies(rig->daemons->port,
							       LID_MULTICAST_BASE, &node->ports[1]),
					  1);
	rig_destroy(rig);
}

TEST(a_drain_outlasts_a_crash_and_the_power_of_its_switch)
{
	struct rig *rig = rig_in_service("ft3 4", 1, "");
	struct port *spine = rig_port(rig, "spine2-1", 0);
	uint64_t original = tables_hash(rig), writes;

	order(rig->daemons, "drain", spine);
	rig_run_until(rig,
		      drain_is(rig->daemons, "drained") && store_is_current(rig->daemons->store));
	writes = table_writes(rig);
	daemon_kill(rig->daemons);
	daemon_start(rig->daemons, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(table_writes(rig), writes);

	sim_reboot(spine->node, 5 * NS_PER_SEC);
	rig_run(rig, 10 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(routes_over(rig, spine), 0);

	sim_power(spine->node, false);
	rig_settle(rig);
	order(rig->daemons, "undrain", spine);
	sim_power(spine->node, true);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	rig_destroy(rig);
}

TEST(a_drain_that_would_cut_hosts_off_is_refused_unless_forced)
{
	struct rig *rig = rig_in_service("ft2 3 2 2", 1, "");
	struct port *spine = rig_port(rig, "spine1", 0);
	json_t *reply = ask_about(rig->daemons, "drain", rig_port(rig, "leaf1", 0), false);

	assert_contains(json_text_of(reply, "error"), "2 hosts (h2, h3)");
	json_decref(reply);
	order(rig->daemons, "drain", rig_port(rig, "spine0", 0));
	reply = ask_about(rig->daemons, "drain", spine, false);
	assert_contains(json_text_of(reply, "error"), "--force");
	json_decref(reply);

	sim_on_write(rig->sim, expect_every_pair_reachable, rig);
	reply = ask_about(rig->daemons, "drain", spine, true);
	ck_assert_str_eq(json_text_of(reply, "name"), "spine1");
	json_decref(reply);
	rig_settle(rig);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST(a_drained_switch_is_used_when_it_is_the_last_path)
{
	struct rig *rig = rig_in_service("ft2 3 2 2", 1, "");

	order(rig->daemons, "drain", rig_port(rig, "spine0", 0));
	rig_settle(rig);
	sim_power(rig_node(rig, "spine1"), false);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert(drain_is(rig->daemons, "needed"));
	rig_destroy(rig);
}

TEST(a_drain_that_a_silent_switch_holds_up_says_so)
{
	struct rig *rig = rig_in_service("ft2 3 2 2", 1, "");

	sim_silence(rig_node(rig, "leaf2"), true);
	order(rig->daemons, "drain", rig_port(rig, "spine0", 0));
	rig_run_until(rig, !drain_is(rig->daemons, "draining"));
	ck_assert(drain_is(rig->daemons, "stalled"));
	sim_silence(rig_node(rig, "leaf2"), false);
	rig_run_until(rig, drain_is(rig->daemons, "drained"));
	ck_assert_uint_eq(routes_over(rig, rig_port(rig, "spine0", 0)), 0);
	rig_destroy(rig);
}

static json_t *forecast_of(struct rig *rig, const struct port *target)
{
	for (;;) {
		json_t *reply = ask_about(rig->daemons, "whatif", target, false);

		ck_assert_str_eq(json_text_of(reply, "error"), "");
		if (json_flag_of(reply, "ready"))
			return reply;
		json_decref(reply);
		rig_run(rig, 20 * NS_PER_MS);
	}
}

static bool is_listed(const json_t *hosts, const char *name)
{
	for (size_t i = 0; i < json_array_size(hosts); i++)
		if (!strcmp(json_text_of(json_array_get(hosts, i), "name"), name))
			return true;
	return false;
}

TEST_LOOP(whatif_predicts_what_the_failure_then_does, 48)
{
	size_t shape = _i / 2 % ARRAY_SIZE(shapes);
	struct rig *rig = rig_in_service(shapes[shape], _i, "");
	struct port *target = _i % 2 ? pick_switch(rig, _i) : pick_cable(rig, _i);
	uint64_t writes = table_writes(rig);
	struct survey *before = survey_routes(rig);
	json_t *forecast = forecast_of(rig, target);
	bool at_once;

	ck_assert_uint_eq(table_writes(rig), writes);
	if (target->num)
		sim_pull(target);
	else
		sim_power(target->node, false);
	rig_settle(rig);
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && node != rig->daemons->port->node)
			ck_assert_int_eq(
				is_listed(json_object_get(forecast, "cut_off"), node->name),
				!sim_reaches(rig->daemons->port, &node->ports[1], 0xffff, 0));
	/* The loss of a switch may come to light in steps, each with a repair of its own. */
	at_once = target->num || rig_logged(rig, "rerouting") == 1;
	if (at_once || shape < NUM_TREES)
		ck_assert_uint_eq(json_number_of(forecast, "routes_moved"),
				  routes_moved_since(rig, before));
	if (at_once)
		ck_assert_uint_eq(json_number_of(forecast, "table_blocks"),
				  table_writes(rig) - writes);
	json_decref(forecast);
	free(before);
	rig_destroy(rig);
}
