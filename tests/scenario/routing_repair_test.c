/* Repair and quarantine by a whole daemon, judged by what the switches hold. */
#include "tests/scenario/routing_watch.h"

#include <endian.h>

#include "util/json.h"

static const char *const trees[] = { "ft2 6 3 3", "ft3 4", "ft3 6", "ft4 4" };

TEST_LOOP(one_cable_of_a_fat_tree_is_lost, 16)
{
	struct rig *rig = rig_in_service(trees[_i % ARRAY_SIZE(trees)], _i, "");
	struct port *cable = pick_cable(rig, _i);
	struct survey *before = survey_routes(rig);
	uint64_t original = tables_hash(rig), broken = routes_over(rig, cable), writes;

	sim_pull(cable);
	rig_run(rig, 100 * NS_PER_MS);
	rig_judge(rig, rig->daemons->port);
	ck_assert_uint_eq(routes_moved_since(rig, before), broken);
	if (_i / ARRAY_SIZE(trees) % 2) {
		rig_settle(rig);
		writes = table_writes(rig);
		daemon_stop(rig->daemons);
		daemon_start(rig->daemons, NULL);
		rig_converge(rig);
		ck_assert_uint_eq(table_writes(rig), writes);
	}
	sim_mend(cable);
	rig_run(rig, 2 * NS_PER_SEC);
	ck_assert_uint_gt(routes_over(rig, cable), 0);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	free(before);
	rig_destroy(rig);
}

TEST(a_host_that_reboots_costs_no_table_write)
{
	struct rig *rig = rig_in_service("ft3 4", 1, "");
	uint64_t writes = table_writes(rig);

	sim_reboot(rig_node(rig, "h9"), 60 * NS_PER_SEC);
	rig_run(rig, 61 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(table_writes(rig), writes);
	rig_destroy(rig);
}

/* The rig fails at the first write that closes a loop. */
TEST_LOOP(a_switch_falls_silent_during_a_repair, 40)
{
	static const char *const shapes[] = { "ft2 4 3 2", "ft3 4", "dfplus 3 2", "torus 3 3 1 1" };
	struct rig *rig = rig_in_service(shapes[_i % ARRAY_SIZE(shapes)], _i, "");
	struct port *first = pick_cable(rig, _i), *second = pick_cable(rig, _i + 100);
	struct node *silent = pick_switch(rig, _i + 200)->node;
	uint64_t original = tables_hash(rig);

	sim_pull(first);
	rig_settle(rig);
	sim_silence(silent, true);
	sim_pull(second);
	rig_run(rig, 3 * NS_PER_SEC);
	sim_mend(first);
	rig_run(rig, 3 * NS_PER_SEC);
	sim_silence(silent, false);
	sim_mend(second);
	rig_run(rig, 60 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	rig_destroy(rig);
}

/* The switch is asked to read the block instead, and its answer is marked as a refusal. */
static bool refuse_table_writes(struct port *from, void *mad, void *arg)
{
	const struct node *stubborn = arg;
	struct umad_smp *smp = mad;
	const struct node *at = from->node;

	if (be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT)
		return true;
	if (at == stubborn) {
		smp->status |= htobe16(UMAD_STATUS_INVALID_ATTR_VALUE);
		return true;
	}
	for (unsigned hop = 1; smp->method == UMAD_METHOD_SET && hop <= smp->hop_cnt; hop++)
		at = at->ports[smp->initial_path[hop]].peer->node;
	if (at == stubborn)
		smp->method = UMAD_METHOD_GET;
	return true;
}

TEST(a_switch_that_refuses_writes_holds_up_no_other_repair)
{
	struct rig *rig = rig_in_service("ft2 4 3 3", 1, "");
	struct node *stubborn = rig_node(rig, "leaf2");
	struct port *cable = rig_node(rig, "leaf1")->ports;

	while (!port_is_isl(cable) || !cable->num)
		cable++;
	sim_on_packet(rig->sim, refuse_table_writes, stubborn);
	sim_pull(cable);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert(daemon_has_problem(rig->daemons, "leaf2"));
	ck_assert_uint_le(rig_logged(rig, "rerouting"), 8);
	for_each_node(from, sim_fabric(rig->sim))
		for_each_node(to, sim_fabric(rig->sim))
			if (!node_is_switch(from) && !node_is_switch(to) && from != to &&
			    from->ports[1].peer->node != stubborn)
				ck_assert(sim_reaches(&from->ports[1], &to->ports[1], 0xffff, 0));

	sim_on_packet(rig->sim, NULL, NULL);
	rig_converge(rig);
	rig_destroy(rig);
}

static void flap(struct rig *rig, struct port *cable, unsigned times)
{
	while (times--) {
		sim_pull(cable);
		rig_run(rig, 200 * NS_PER_MS);
		sim_mend(cable);
		rig_run(rig, 500 * NS_PER_MS);
	}
}

static long long seconds_in_quarantine(struct daemon *daemon)
{
	json_t *cable = first_in_status(daemon, "quarantined");
	long long seconds = json_number_of(cable, "seconds_left");

	json_decref(cable);
	return seconds;
}

TEST(a_cable_flaps)
{
	struct rig *rig = rig_in_service("ft3 6", 1, "");
	struct port *bad = pick_cable(rig, 1), *other = pick_cable(rig, 2);
	uint64_t original = tables_hash(rig), writes;

	flap(rig, bad, 2);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	flap(rig, bad, 1);
	ck_assert_int_eq(seconds_in_quarantine(rig->daemons), 5);
	writes = table_writes(rig);
	flap(rig, bad, 3);
	ck_assert_int_eq(seconds_in_quarantine(rig->daemons), 40);
	ck_assert_uint_eq(table_writes(rig), writes);
	ck_assert_uint_eq(routes_over(rig, bad), 0);
	ck_assert_uint_eq(rig_logged(rig, "keeps failing"), 1);

	sim_pull(other);
	rig_run(rig, 100 * NS_PER_MS);
	rig_judge(rig, rig->daemons->port);
	sim_mend(other);
	rig_run(rig, 2 * NS_PER_SEC);
	ck_assert_uint_gt(routes_over(rig, other), 0);

	daemon_stop(rig->daemons);
	daemon_start(rig->daemons, NULL);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert_uint_eq(routes_over(rig, bad), 0);
	rig_run(rig, 10 * NS_PER_SEC);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	ck_assert_ptr_null(first_in_status(rig->daemons, "quarantined"));
	rig_destroy(rig);
}

TEST(quarantine_never_takes_the_last_path)
{
	struct rig *rig = rig_in_service("ft2 2 1 2", 1, "");
	struct port *only = pick_cable(rig, 1);
	json_t *entry;

	flap(rig, only, 5);
	rig_judge(rig, rig->daemons->port);
	entry = first_in_status(rig->daemons, "quarantined");
	ck_assert(json_flag_of(entry, "in_use"));
	json_decref(entry);
	rig_destroy(rig);
}

TEST(quarantine_can_be_switched_off)
{
	struct rig *rig = rig_in_service("ft3 4", 1, "quarantine FALSE");
	uint64_t original = tables_hash(rig);

	flap(rig, pick_cable(rig, 1), 5);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	rig_destroy(rig);
}

TEST_LOOP(a_noisy_cable_is_quarantined_on_request_until_it_is_quiet, 2)
{
	struct rig *rig = rig_in_service("ft3 4", 1, _i ? "quarantine_on_errors TRUE" : "");
	struct port *noisy = pick_cable(rig, 1);
	uint64_t original = tables_hash(rig);

	sim_counter_grow(noisy, SIM_SYMBOL_ERRORS, 50);
	rig_run(rig, 600 * NS_PER_SEC);
	ck_assert_uint_eq(routes_over(rig, noisy) == 0, _i);
	ck_assert_uint_eq(rig_logged(rig, "has too many errors"), _i);
	sim_counter_grow(noisy, SIM_SYMBOL_ERRORS, 0);
	rig_run(rig, 600 * NS_PER_SEC);
	ck_assert_uint_eq(tables_hash(rig), original);
	rig_destroy(rig);
}
