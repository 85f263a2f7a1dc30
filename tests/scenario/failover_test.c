/* When a standby takes over, when it must not, and what a takeover leaves untouched. */
#include "tests/scenario/failover_rig.h"

#include <endian.h>
#include <unistd.h>

#include "mad/keyring.h"
#include "sm/ha/role.h"
#include "util/alloc.h"
#include "util/loop_virtual.h"

static struct pair start_pair(int seed)
{
	return pair_start(rig_create(SMALL_TREE, seed), "-p 5", "-p 1");
}

static void takes_over_untouched(struct pair pair, void (*end)(struct daemon *), uint64_t within)
{
	struct rig *rig = pair.rig;
	uint64_t fingerprint = fabric_fingerprint(rig), start = loop_now(rig->loop);
	uint64_t sets = rig_sets(rig, 0);
	const struct port *host = rig_port(rig, "h9", 1);
	unsigned reregistrations = sim_reregistrations(host), downs = sim_link_downs(host);

	end(pair.master);
	await_master(pair.standby);
	rig_assert(rig, loop_now(rig->loop) - start < within);
	rig_assert(rig, fabric_fingerprint(rig) == fingerprint);
	/* Each end port is told of its new master, and nothing else is written. */
	ck_assert_uint_eq(rig_sets(rig, 0) - sets, sim_fabric(rig->sim)->num_nodes);
	rig_assert(rig, host->info.sm_lid == pair.standby->port->info.lid);
	rig_assert(rig, sim_reregistrations(host) == reregistrations + 1);
	rig_assert(rig, sim_link_downs(host) == downs);
}

TEST_LOOP(the_master_is_killed, 3)
{
	static const char *const flags[] = { "-p 1", "-p 1 -r", "-p 1 -s 0" };
	struct pair pair = pair_start(rig_create(SMALL_TREE, _i), "-p 5", flags[_i]);

	takes_over_untouched(pair, daemon_kill, 400 * NS_PER_MS);
	rig_assert(pair.rig, rig_logged(pair.rig, "is no longer running") == 1);
	rig_destroy(pair.rig);
}

TEST(the_master_stops_cleanly)
{
	struct pair pair = start_pair(0);

	takes_over_untouched(pair, daemon_leave, 50 * NS_PER_MS);
	rig_assert(pair.rig, rig_logged(pair.rig, "has handed over") == 1);
	rig_destroy(pair.rig);
}

TEST(a_lone_master_stops_at_once_and_writes_nothing)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(rig, "h0", "");
	uint64_t sets, start;

	await_master(master);
	sets = rig_sets(rig, 0);
	start = loop_now(rig->loop);
	daemon_leave(master);
	rig_assert(rig, loop_now(rig->loop) == start && rig_sets(rig, 0) == sets);
	rig_judge(rig, master->port);
	rig_destroy(rig);
}

TEST(a_clean_stop_does_not_hang_on_a_frozen_standby)
{
	struct pair pair = start_pair(0);
	uint64_t start = loop_now(pair.rig->loop);

	sim_freeze(pair.standby->transport, true);
	daemon_leave(pair.master);
	rig_assert(pair.rig, loop_now(pair.rig->loop) - start < NS_PER_SEC);
	rig_run(pair.rig, 3 * NS_PER_SEC);
	sim_freeze(pair.standby->transport, false);
	await_master(pair.standby);
	rig_destroy(pair.rig);
}

TEST_LOOP(the_masters_link_or_switch_fails, 2)
{
	struct pair pair = start_pair(_i);

	if (_i)
		sim_power(rig_node(pair.rig, "leaf0"), false);
	else
		sim_pull(pair.master->port);
	rig_assert(pair.rig, await_master(pair.standby) < (_i ? 2000 : 700) * NS_PER_MS);
	rig_assert(pair.rig, rig_logged(pair.rig, "is no longer connected") == 1);

	if (_i)
		sim_power(rig_node(pair.rig, "leaf0"), true);
	else
		sim_mend(pair.master->port);
	await_master(pair.master);
	rig_assert(pair.rig, is_standby(pair.standby));
	rig_destroy(pair.rig);
}

TEST(a_stall_of_a_second_causes_no_takeover)
{
	struct pair pair = start_pair(0);
	uint64_t sets = rig_sets(pair.rig, 0);

	for (int i = 0; i < 10; i++) {
		sim_freeze(pair.master->transport, true);
		stays_standby(pair.standby, NS_PER_SEC + i * 30 * NS_PER_MS);
		sim_freeze(pair.master->transport, false);
		stays_standby(pair.standby, 300 * NS_PER_MS);
	}
	rig_assert(pair.rig, rig_sets(pair.rig, 0) == sets);
	rig_destroy(pair.rig);
}

TEST_LOOP(lost_mads_cause_no_takeover, 3)
{
	struct pair pair = start_pair(_i);

	sim_conditions(pair.rig->sim)->loss = 0.05;
	stays_standby(pair.standby, 600 * NS_PER_SEC);
	rig_destroy(pair.rig);
}

/* Either spine may be on the polling path. It loses a cable, its power or its wits. */
TEST_LOOP(a_fault_on_the_polling_path_causes_no_takeover, 8)
{
	struct pair pair = start_pair(_i);
	struct node *spine = rig_node(pair.rig, _i % 2 ? "spine0" : "spine1");

	if (_i / 2 < 2)
		sim_pull(&spine->ports[1 + _i / 2]);
	else if (_i / 2 == 2)
		sim_power(spine, false);
	else
		sim_silence(spine, true);
	stays_standby(pair.standby, 60 * NS_PER_SEC);
	rig_assert(pair.rig, is_warm(pair.standby));
	rig_destroy(pair.rig);
}

TEST(a_master_that_routes_for_long_keeps_its_place)
{
	struct pair pair = start_pair(0);

	loop_virtual_set_job_time(pair.rig->loop, 70 * NS_PER_SEC);
	sim_pull(rig_port(pair.rig, "leaf3", 5));
	stays_standby(pair.standby, 65 * NS_PER_SEC);
	rig_assert(pair.rig, !manager_status(pair.master->sm).settled && is_warm(pair.standby));
	loop_virtual_set_job_time(pair.rig->loop, 0);
	await_master(pair.master);
	rig_destroy(pair.rig);
}

static void fail_if_the_target_is_overwritten(const struct sim_write *write, void *arg)
{
	const struct pair *pair = arg;

	rig_assert(pair->rig, !is_master(pair->standby) || write->sender == pair->standby->port);
}

/* With Sets queued and timers due. */
static struct pair freeze_master_in_a_repair(int sets_done)
{
	struct pair pair = start_pair(sets_done);
	uint64_t sets = rig_sets(pair.rig, 0);

	sim_pull(rig_port(pair.rig, "leaf3", 5));
	rig_run_until(pair.rig, rig_sets(pair.rig, 0) > sets + sets_done);
	sim_freeze(pair.master->transport, true);
	return pair;
}

TEST_LOOP(a_short_stall_only_delays_a_repair, 4)
{
	struct pair pair = freeze_master_in_a_repair(_i);

	stays_standby(pair.standby, NS_PER_SEC);
	sim_freeze(pair.master->transport, false);
	rig_assert(pair.rig, await_master(pair.master) < ROLE_TICK);
	rig_assert(pair.rig, !daemon_events(pair.master, "stalled"));
	rig_destroy(pair.rig);
}

TEST_LOOP(a_master_whose_cable_was_out_during_a_short_stall_writes_nothing, 4)
{
	struct pair pair = freeze_master_in_a_repair(_i);
	struct rig *rig = pair.rig;

	/* So that it wakes with Sets to send again. */
	sim_pull(pair.master->port);
	sim_freeze(pair.master->transport, false);
	rig_run(rig, 50 * NS_PER_MS);
	sim_freeze(pair.master->transport, true);
	await_master(pair.standby);
	sim_mend(pair.master->port);
	rig_run_until(rig, pair.master->port->info.state == PORT_INIT);
	sim_on_write(rig->sim, fail_if_the_target_is_overwritten, &pair);
	sim_freeze(pair.master->transport, false);
	await_master(pair.master);
	rig_assert(rig, !daemon_events(pair.master, "stalled"));
	rig_destroy(rig);
}

TEST_LOOP(a_frozen_master_wakes_and_looks_before_it_writes, 4)
{
	struct pair pair = freeze_master_in_a_repair(_i);
	struct rig *rig = pair.rig;

	stays_standby(pair.standby, WEFT_PATIENCE - ROLE_TICK);
	rig_assert(rig, await_master(pair.standby) < 2 * NS_PER_SEC);
	sim_on_write(rig->sim, fail_if_the_target_is_overwritten, &pair);
	sim_freeze(pair.master->transport, false);
	await_master(pair.master);
	rig_assert(rig, daemon_events(pair.master, "stalled") == 1);
	rig_assert(rig, rig_logged(rig, "has handed over") == 1 && is_standby(pair.standby));
	rig_destroy(rig);
}

static bool is_repaired(const struct rig *rig)
{
	struct error err;

	return !sim_check_routes(rig_port(rig, "h15", 1), &err);
}

/* In ms. Each is tried with each, and with a standby that runs, none, and one that stalls too. */
static const unsigned stall_times[] = { 200, 600, 1500, 1990, 2300, 3000, 4700, 5300, 8000, 25000 };
static const unsigned run_times[] = { 5, 100, 300, 1500, 9000 };

TEST_LOOP(some_manager_manages_however_the_master_stalls,
	  ARRAY_SIZE(stall_times) * ARRAY_SIZE(run_times) * 3)
{
	uint64_t stall = stall_times[_i % ARRAY_SIZE(stall_times)] * NS_PER_MS;
	uint64_t run = run_times[_i / ARRAY_SIZE(stall_times) % ARRAY_SIZE(run_times)] * NS_PER_MS;
	unsigned company = _i / (ARRAY_SIZE(stall_times) * ARRAY_SIZE(run_times));
	struct pair pair = start_pair(_i);
	struct rig *rig = pair.rig;
	uint64_t pulled_at = 0, began = loop_now(rig->loop);
	/* With nobody to take its place, it can work only while it runs. */
	uint64_t patience = company ? 60 * NS_PER_SEC + 40 * (stall + run) :
				      10 * NS_PER_SEC + 2 * MIN(stall, WEFT_PATIENCE);

	sim_conditions(rig->sim)->service_ns = company ? 20 * NS_PER_US : 3 * NS_PER_MS;
	if (company == 1)
		daemon_stop(pair.standby);
	for (unsigned cycle = 0; !pulled_at || !is_repaired(rig); cycle++) {
		sim_freeze(pair.master->transport, true);
		if (company == 2)
			sim_freeze(pair.standby->transport, true);
		if (!pulled_at && cycle >= 2 && loop_now(rig->loop) - began > 6 * NS_PER_SEC) {
			sim_pull(rig_port(rig, "leaf2", 5));
			pulled_at = loop_now(rig->loop);
			rig_assert(rig, !is_repaired(rig));
		}
		rig_run(rig, stall);
		if (pulled_at && is_repaired(rig))
			break;
		sim_freeze(pair.master->transport, false);
		if (company == 2)
			sim_freeze(pair.standby->transport, false);
		rig_assert(rig, !pulled_at || loop_now(rig->loop) - pulled_at < patience);
		rig_run(rig, run);
	}
	/* The standby has the subnet unless the master is there most of the time, or at short
	 * intervals. */
	rig_assert(rig, company ||
				is_master(pair.standby) ==
					(stall >= 2 * NS_PER_SEC || run < ROLE_TICK) ||
				(stall < 2 * NS_PER_SEC && stall + ROLE_TICK >= 2 * NS_PER_SEC));
	sim_freeze(pair.master->transport, false);
	if (company == 2)
		sim_freeze(pair.standby->transport, false);
	await_master(pair.master);
	rig_destroy(rig);
}

TEST(a_standby_that_was_frozen_does_not_blame_the_master)
{
	struct pair pair = start_pair(0);

	sim_freeze(pair.standby->transport, true);
	rig_run(pair.rig, 100 * NS_PER_SEC);
	sim_freeze(pair.standby->transport, false);
	stays_standby(pair.standby, 20 * NS_PER_SEC);
	rig_assert(pair.rig, is_warm(pair.standby));
	rig_destroy(pair.rig);
}

/* A master that has never answered is not known to be Weft. */
TEST_LOOP(an_unknown_master_gets_opensms_patience, 2)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(rig, "h0", ""), *standby;

	await_master(master);
	sim_freeze(master->transport, true);
	standby = rig_start(
		rig, "h5",
		_i ? flags_for("sminfo_polling_timeout 5000\npolling_retry_number 1\n") : "");
	stays_standby(standby, (_i ? 9 : 49) * NS_PER_SEC);
	rig_assert(rig, await_master(standby) < 3 * NS_PER_SEC);
	rig_destroy(rig);
}

TEST(a_successor_that_ends_at_once_is_logged_as_a_lost_master)
{
	struct pair pair = start_pair(0);

	set_priority(pair.standby, 9);
	rig_run_until(pair.rig, is_master(pair.standby));
	daemon_kill(pair.standby);
	await_master(pair.master);
	rig_assert(pair.rig, daemon_events(pair.master, "master_lost") == 1);
	rig_destroy(pair.rig);
}

static bool hold_activity_still(struct port *from, void *mad, void *master)
{
	struct umad_smp *smp = mad;
	struct sm_info info;

	if (from == master && mad_class_is_smp(smp->mgmt_class) &&
	    smp->attr_id == htobe16(UMAD_SM_ATTR_SM_INFO)) {
		sm_info_decode(smp->data, &info);
		info.activity = UINT16_MAX;
		sm_info_encode(&info, smp->data);
	}
	return true;
}

TEST(a_master_whose_actcount_stands_still_is_replaced)
{
	struct pair pair = start_pair(0);

	sim_on_packet(pair.rig->sim, hold_activity_still, pair.master->port);
	stays_standby(pair.standby, WEFT_PATIENCE - ROLE_TICK);
	rig_run_until(pair.rig, is_master(pair.standby));
	rig_assert(pair.rig, rig_logged(pair.rig, "has shown no activity for 5 s"));
	rig_destroy(pair.rig);
}

TEST(two_hosts_that_reboot_during_a_failover_get_their_own_lids)
{
	struct pair pair = start_pair(0);
	struct rig *rig = pair.rig;
	struct port *hosts[] = { rig_port(rig, "h9", 1), rig_port(rig, "h14", 1) };
	unsigned lids[] = { hosts[0]->info.lid, hosts[1]->info.lid };

	sim_power(hosts[0]->node, false);
	sim_power(hosts[1]->node, false);
	daemon_kill(pair.master);
	await_master(pair.standby);
	/* The one with the higher LID comes back first, when the lower is free. */
	for (int i = 0; i < 2; i++) {
		int next = (lids[0] < lids[1]) ^ i;

		rig_assert(rig, !hosts[next]->info.lid);
		sim_power(hosts[next]->node, true);
		rig_run_until(rig, hosts[next]->info.state == PORT_ACTIVE);
		rig_assert(rig, hosts[next]->info.lid == lids[next]);
	}
	rig_destroy(rig);
}

TEST(only_the_best_of_two_standbys_takes_over)
{
	struct pair pair = start_pair(0);
	struct rig *rig = pair.rig;
	struct daemon *better = rig_start(rig, "h10", "-p 2");

	rig_run_until(rig, is_warm(better) && status_says(pair.standby, "\"h10\""));
	daemon_kill(pair.master);
	rig_assert(rig, await_master(better) < 400 * NS_PER_MS);
	rig_run_until(rig, is_warm(pair.standby));
	rig_assert(rig, rig_logged(rig, "now master") == 2);
	rig_destroy(rig);
}

TEST(a_standby_follows_changes_of_the_fabric)
{
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0),
				      flags_for("sm_priority 5\naudit_period 0"), "-p 1");
	uint64_t gets;

	sim_pull(rig_port(pair.rig, "h15", 1));
	rig_run_until(pair.rig, status_says(pair.standby, "\"hosts\": 15,"));
	rig_settle(pair.rig);
	rig_run(pair.rig, 10 * NS_PER_SEC);
	gets = sim_smps(pair.rig->sim, NULL, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO);
	stays_standby(pair.standby, 100 * NS_PER_SEC);
	rig_assert(pair.rig,
		   sim_smps(pair.rig->sim, NULL, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO) == gets);
	rig_destroy(pair.rig);
}

TEST_LOOP(a_standby_without_partitions_widens_nothing, 2)
{
	const char *file = rig_file("partitions.conf", "Default=0x7fff: ALL=limited, SELF=full;\n");
	struct rig *rig = rig_create(SMALL_TREE, _i);
	const struct port *one = rig_port(rig, "h9", 1), *other = rig_port(rig, "h14", 1);
	char flags[300];
	struct pair pair;

	snprintf(flags, sizeof(flags), "-p 5 -P %s", file);
	pair = pair_start(rig, flags, "-p 1");
	rig_assert(rig, !status_says(pair.master, "is configured differently"));
	(_i ? daemon_leave : daemon_kill)(pair.master);
	await_master(pair.standby);
	rig_assert(rig, sim_pkey(one, 0) == 0x7fff && !sim_reaches(one, other, 0x7fff, 0));
	rig_assert(rig, sim_reaches(one, pair.standby->port, 0x7fff, 0));
	rig_destroy(rig);
}

TEST_LOOP(m_keys_do_not_slow_a_takeover, 4)
{
	bool per_port = _i / 2;
	const char *flags = flags_for(per_port ? "m_key 0x51\nm_key_per_port TRUE\n" :
						 "m_key 0x51\nm_key_protection_level 2\n");
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct pair pair = { .rig = rig, .master = rig_start(rig, "h0", flags) };

	await_master(pair.master);
	pair.standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(pair.standby));
	rig_settle(rig);
	takes_over_untouched(pair, _i % 2 ? daemon_leave : daemon_kill, 400 * NS_PER_MS);
	rig_destroy(rig);
}

/* The standby is still exploring, held up by a silent host, and has read the master's port. */
TEST(a_master_that_restarts_at_once_is_not_given_up_on_an_old_reading)
{
	struct pair pair = start_pair(1);
	struct rig *rig = pair.rig;

	sim_silence(rig_node(rig, "h9"), true);
	daemon_kill(pair.master);
	subnet_invalidate(pair.standby->sm->subnet, "the test says so");
	rig_run_until(rig, rig_logged(rig, "is no longer running"));
	rig_run(rig, 50 * NS_PER_MS);
	daemon_start(pair.master, NULL);
	rig_run(rig, 3 * NS_PER_SEC);
	ck_assert_uint_eq(rig_logged(rig, "now master"), 2); /* the same daemon both times */
	ck_assert_uint_eq(manager_status(pair.standby->sm).self.state, SM_STANDBY);
	sim_silence(rig_node(rig, "h9"), false);
	rig_converge(rig);
	rig_destroy(rig);
}
