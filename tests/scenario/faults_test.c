/* Sick and changing fabrics: the manager serves the rest, and says what is wrong. */
#include "tests/scenario/failover_rig.h"

#include <endian.h>

#include "fabric/names.h"

static void clone_node(struct node *copy, const struct node *original)
{
	sim_set_guids(copy, original->guid, original->ports[!node_is_switch(original)].guid);
	sim_excuse(copy, true);
	sim_reboot(copy, NS_PER_SEC);
}

TEST(two_ports_share_a_guid)
{
	struct rig *rig = rig_create("ft2 3 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	struct port *established = rig_port(rig, "h2", 1), *newcomer = rig_port(rig, "h5", 1);

	rig_converge(rig);
	clone_node(newcomer->node, established->node);
	rig_run(rig, 5 * NS_PER_SEC);
	ck_assert_uint_eq(newcomer->info.state, PORT_INIT);
	ck_assert_uint_eq(sim_link_downs(established), 0);
	ck_assert(daemon_has_problem(daemon, port_label(established->peer).text));
	ck_assert(daemon_has_problem(daemon, port_label(newcomer->peer).text));

	sim_pull(rig_port(rig, "leaf0", 3));
	rig_run(rig, 200 * NS_PER_MS);
	rig_judge(rig, daemon->port);

	sim_set_guids(newcomer->node, newcomer->node->guid, newcomer->guid);
	sim_excuse(newcomer->node, false);
	rig_converge(rig);
	rig_destroy(rig);
}

/* Asking the silent one whether it is still there takes longer than the other's reboot. */
TEST_LOOP(a_host_that_had_the_guid_of_a_silent_one_stays_once_it_has_its_own, 12)
{
	struct rig *rig = rig_create("ft2 3 2 2", _i);
	struct daemon *daemon = rig_start(rig, "h0", "");
	struct node *silent = rig_node(rig, "h2"), *host = rig_node(rig, "h5");

	rig_converge(rig);
	sim_silence(silent, true);
	clone_node(host, silent);
	rig_run(rig, (_i + 1) * (200 * NS_PER_MS));
	sim_power(host, false);
	sim_set_guids(host, host->guid, host->ports[1].guid);
	sim_excuse(host, false);
	sim_power(host, true);
	rig_run(rig, 5 * NS_PER_SEC);
	ck_assert_int_eq(daemon_events(daemon, "node_removed"), 1);
	sim_silence(silent, false);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST(two_ports_share_a_guid_from_the_start)
{
	struct rig *rig = rig_create("ft2 3 2 2", 1);
	struct daemon *daemon;

	clone_node(rig_node(rig, "h5"), rig_node(rig, "h2"));
	rig_run(rig, 2 * NS_PER_SEC);
	daemon = rig_start(rig, "h0", "");
	rig_settle(rig);
	ck_assert_uint_eq(manager_status(daemon->sm).num_problems, 1);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts WHERE state = 'Active'"),
			 5);
	rig_destroy(rig);
}

TEST_LOOP(two_switches_share_a_guid, 2)
{
	struct rig *rig = rig_create("ft2 3 3 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	struct node *newcomer = rig_node(rig, _i ? "leaf2" : "spine2");

	rig_converge(rig);
	sim_watch_loops(rig->sim, true);
	clone_node(newcomer, rig_node(rig, _i ? "leaf1" : "spine1"));
	rig_run(rig, 10 * NS_PER_SEC);
	rig_judge(rig, daemon->port);
	ck_assert(!manager_status(daemon->sm).converged);
	ck_assert(daemon_has_problem(daemon, "has the GUID"));
	for_each_external_port(port, newcomer)
		ck_assert_uint_eq(port->info.state, PORT_INIT);
	rig_destroy(rig);
}

static uint64_t time_to_serve_the_rest(unsigned silent)
{
	static const char *const names[] = { "h3", "h6", "h7", "h12", "core1-1" };
	struct rig *rig = rig_create("ft3 4", 1);
	struct daemon *daemon;
	uint64_t time;

	for (unsigned i = 0; i < silent; i++)
		sim_silence(rig_node(rig, names[i]), true);
	daemon = rig_start(rig, "h0", "");
	rig_run_until(rig, manager_status(daemon->sm).settled);
	time = loop_now(rig->loop);
	rig_judge(rig, daemon->port);
	ck_assert(daemon_has_problem(daemon, "does not answer"));

	for (unsigned i = 0; i < silent; i++)
		sim_silence(rig_node(rig, names[i]), false);
	rig_converge(rig);
	rig_destroy(rig);
	return time;
}

/* The times are virtual, so this does not depend on the machine. */
TEST(five_silent_nodes_cost_about_one_timeout)
{
	ck_assert_uint_lt(time_to_serve_the_rest(5), time_to_serve_the_rest(1) * 5 / 4);
}

TEST_LOOP(a_switch_reboots_after_each_smp_of_bring_up, 2)
{
	bool rebooted = true;

	for (unsigned n = 1; rebooted; n++) {
		struct rig *rig = rig_create("ft2 2 2 1", n);
		struct node *victim = rig_node(rig, _i ? "leaf0" : "leaf1");

		sim_watch_loops(rig->sim, true);
		sim_reboot_after(victim, n, n % 2 ? NS_PER_MS : NS_PER_SEC);
		rig_start(rig, "h0", "");
		rig_run(rig, 2 * NS_PER_SEC);
		rig_converge(rig);
		rebooted = sim_link_downs(&victim->ports[1]);
		ck_assert(rebooted || n > 20);
		rig_destroy(rig);
	}
}

TEST(a_chain_of_three_switches_leaves_and_returns)
{
	struct rig *rig = rig_create("torus 6 1 1 1", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	struct port *near = rig_port(rig, "h2", 1)->peer->node->ports;
	struct port *far = rig_port(rig, "h4", 1)->peer->node->ports;
	struct port *cuts[2] = { 0 };

	for (unsigned port = 2; port <= 3; port++) {
		if (near[port].peer->node == rig_port(rig, "h1", 1)->peer->node)
			cuts[0] = &near[port];
		if (far[port].peer->node == rig_port(rig, "h5", 1)->peer->node)
			cuts[1] = &far[port];
	}
	rig_converge(rig);
	sim_watch_loops(rig->sim, true);
	sim_pull(cuts[0]);
	sim_pull(cuts[1]);
	rig_settle(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM switches"), 3);
	sim_mend(cuts[0]);
	sim_mend(cuts[1]);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM switches"), 6);
	ck_assert_int_eq(daemon_events(daemon, "lid_changed"), 0);
	rig_destroy(rig);
}

TEST(a_cable_costs_a_poll_of_its_two_switches_only)
{
	struct rig *rig = rig_create("ft3 6", 1);
	struct port *cable = rig_port(rig, "leaf3-1", 5);
	const struct node *a = cable->node, *b = cable->peer->node;
	uint64_t reads;

	rig_start(rig, "h0", flags_for("sweep_interval 0\naudit_period 0"));
	rig_converge(rig);
	rig_settle(rig);
#define READS_OF(node) sim_smps(rig->sim, node, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO)
#define OTHER_READS    (READS_OF(NULL) - READS_OF(a) - READS_OF(b) - READS_OF(rig_node(rig, "h0")))
	reads = OTHER_READS;
	sim_pull(cable);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_uint_eq(OTHER_READS, reads);
	rig_destroy(rig);
}

static bool drop_traps(struct port *from, void *mad, void *arg)
{
	return ((struct umad_smp *)mad)->method != UMAD_METHOD_TRAP;
}

TEST(the_light_sweep_finds_what_no_trap_told)
{
	struct rig *rig = rig_create("ft3 4", 1);

	rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_on_packet(rig->sim, drop_traps, NULL);
	sim_pull(rig_port(rig, "spine2-0", 3));
	sim_reboot(rig_node(rig, "h7"), NS_PER_SEC);
	rig_run(rig, 12 * NS_PER_SEC);
	rig_judge(rig, rig_port(rig, "h0", 1));
	rig_destroy(rig);
}

static bool hide_changes(struct port *from, void *mad, void *arg)
{
	struct umad_smp *smp = mad;
	struct switch_info info;

	if (be16toh(smp->attr_id) == UMAD_SM_ATTR_SWITCH_INFO &&
	    smp->method == UMAD_METHOD_GET_RESP) {
		switch_info_decode(smp->data, &info);
		info.port_state_change = 0;
		switch_info_encode(&info, smp->data);
	}
	return smp->method != UMAD_METHOD_TRAP;
}

TEST(a_change_whose_flag_another_manager_cleared_is_found_in_time)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);

	sim_pull(rig_port(rig, "h3", 1));
	rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_on_packet(rig->sim, hide_changes, NULL);
	sim_mend(rig_port(rig, "h3", 1));
	rig_run_until(rig, rig_port(rig, "h3", 1)->info.state == PORT_ACTIVE);
	rig_destroy(rig);
}

static bool claim_port_99(struct port *from, void *mad, void *liar)
{
	struct umad_smp *smp = mad;
	struct node_info info;

	if (from->node == liar && be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO) {
		node_info_decode(smp->data, &info);
		info.local_port = 99;
		node_info_encode(&info, smp->data);
	}
	return true;
}

TEST(a_node_claims_a_port_that_it_does_not_have)
{
	struct rig *rig = rig_create("star 3", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	sim_on_packet(rig->sim, claim_port_99, rig_node(rig, "h2"));
	sim_excuse(rig_node(rig, "h2"), true);
	rig_run(rig, 60 * NS_PER_SEC);
	rig_judge(rig, daemon->port);
	ck_assert_uint_eq(rig_logged(rig, "impossible type or port number"), 1);
	rig_destroy(rig);
}

TEST(a_trap_comes_from_an_unknown_port)
{
	struct rig *rig = rig_create("star 3", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	daemon_stop(daemon);
	sim_on_packet(rig->sim, claim_port_99, rig_node(rig, "h2"));
	sim_excuse(rig_node(rig, "h2"), true);
	daemon = rig_start(rig, "h0", "");
	rig_settle(rig);
	for (unsigned i = 0; i < 100; i++) {
		sim_raise_trap(rig_port(rig, "h2", 1), 144);
		rig_run(rig, 10 * NS_PER_MS);
	}
	ck_assert_uint_ge(manager_status(daemon->sm).stray_traps, 100);
	ck_assert_uint_eq(rig_logged(rig, "which no known port has"), 1);
	rig_judge(rig, daemon->port);
	rig_destroy(rig);
}

static uint64_t time_to_repair(uint64_t extra_service_ns)
{
	struct rig *rig = rig_create("ft3 4", 1);
	struct node *slow = rig_node(rig, "leaf3-1");
	struct sim_model model = sim_model(slow);
	struct port *host = rig_port(rig, "h2", 1);
	uint64_t start;

	model.extra_service_ns = extra_service_ns;
	sim_set_model(slow, &model);
	sim_conditions(rig->sim)->service_ns = 100 * NS_PER_US;
	rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_raise_trap(&slow->ports[1], 128); /* which has all its ports read */
	sim_pull(rig_port(rig, "leaf0-0", 3));
	start = loop_now(rig->loop);
	rig_run_until(rig, sim_reaches(rig_port(rig, "h0", 1), host, 0xffff, 0) &&
				   sim_reaches(rig_port(rig, "h0", 1), rig_port(rig, "h3", 1),
					       0xffff, 0));
	start = loop_now(rig->loop) - start;
	rig_converge(rig);
	rig_destroy(rig);
	return start;
}

/* A repair waits 50 ms at most for looks that are under way. */
TEST(a_slow_switch_does_not_hold_up_a_repair_elsewhere)
{
	uint64_t usual = time_to_repair(0);

	ck_assert_uint_gt(usual, 0);
	ck_assert_uint_le(time_to_repair(90 * NS_PER_MS), usual + 50 * NS_PER_MS);
}

TEST(the_local_port_is_silent_and_then_unplugged)
{
	struct rig *rig = rig_create("star 3", 1);
	struct daemon *daemon;

	sim_silence(rig_node(rig, "h0"), true);
	daemon = rig_start(rig, "h0", "");
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert_uint_eq(rig_logged(rig, "does not answer"), 1);
	sim_silence(daemon->port->node, false);
	rig_converge(rig);

	sim_pull(daemon->port);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert(daemon_has_problem(daemon, "has no link"));
	sim_mend(daemon->port);
	rig_run(rig, NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(sim_link_downs(rig_port(rig, "h1", 1)), 0);
	rig_destroy(rig);
}

TEST(a_storm_of_traps_is_repressed_and_barely_logged)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	size_t lines;

	rig_converge(rig);
	lines = rig->num_lines;
	for (unsigned i = 0; i < 2000; i++) {
		sim_raise_trap(rig_port(rig, "leaf1", 3), i % 2 ? 128 : 129);
		rig_run(rig, NS_PER_MS);
	}
	rig_converge(rig);
	ck_assert_uint_ge(manager_status(daemon->sm).traps, 2000);
	ck_assert_uint_le(rig->num_lines - lines, 10);
	ck_assert_uint_ge(rig_logged(rig, "too many link errors"), 1);
	rig_destroy(rig);
}

static bool lose_represses(struct port *from, void *mad, void *port_reads)
{
	const struct umad_smp *smp = mad;

	*(unsigned *)port_reads += smp->hop_cnt && smp->method == UMAD_METHOD_GET &&
				   be16toh(smp->attr_id) == UMAD_SM_ATTR_PORT_INFO;
	return smp->method != UMAD_METHOD_TRAP_REPRESS;
}

TEST(a_repeated_trap_does_not_have_all_ports_read_again)
{
	struct rig *rig = rig_create("ft2 2 2 30", 1);
	struct daemon *daemon =
		rig_start(rig, "h0", flags_for("perfmgr FALSE\naudit_period 0\nsweep_interval 0"));
	unsigned port_reads = 0;
	uint64_t traps;

	rig_converge(rig);
	sim_on_packet(rig->sim, lose_represses, &port_reads);
	sim_raise_trap(rig_port(rig, "leaf1", 3), UMAD_SM_LINK_STATE_CHANGED_TRAP);
	rig_settle(rig);
	ck_assert_uint_ge(port_reads, 32);
	port_reads = 0;
	traps = manager_status(daemon->sm).traps;
	rig_run_until(rig, manager_status(daemon->sm).traps >= traps + 5);
	ck_assert_uint_eq(port_reads, 0);
	rig_destroy(rig);
}

struct garbler {
	unsigned seen;
	const struct port *spared;
};

static bool garble_attribute(struct port *from, void *mad, void *arg)
{
	struct garbler *garbler = arg;
	struct umad_smp *smp = mad;

	/* A reply to a Set that goes astray without the simulator's knowledge makes the retry a
	 * violation. */
	if (from != garbler->spared && be16toh(smp->attr_id) == UMAD_SM_ATTR_NODE_INFO &&
	    ++garbler->seen % 5 == 0)
		smp->attr_id = htobe16(UMAD_SM_ATTR_NODE_DESC);
	return true;
}

TEST(replies_to_another_question_are_counted_and_dropped)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	sim_on_packet(rig->sim, garble_attribute, &(struct garbler){ .spared = daemon->port });
	rig_converge(rig);
	ck_assert_uint_gt(manager_status(daemon->sm).mads.malformed, 0);
	rig_destroy(rig);
}

TEST(what_another_master_wrote_unseen_is_put_right)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *first = rig_start(rig, "h0", "");

	rig_converge(rig);
	rig_port(rig, "spine1", 0)->info.sm_lid = 99;
	rig_port(rig, "h3", 1)->info.sm_lid = 99;
	rig_run(rig, 11 * NS_PER_SEC);
	rig_judge(rig, first->port);
	rig_destroy(rig);
}

static bool refuse_port_3(struct port *from, void *mad, void *arg)
{
	struct umad_smp *smp = mad;

	if (from->node == arg && be16toh(smp->attr_id) == UMAD_SM_ATTR_PORT_INFO &&
	    (be32toh(smp->attr_mod) & 0xff) == 3)
		smp->status |= htobe16(UMAD_STATUS_INVALID_ATTR_VALUE);
	return true;
}

TEST(a_port_that_cannot_be_read_does_not_cost_its_switch)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	sim_on_packet(rig->sim, refuse_port_3, rig_node(rig, "leaf1"));
	rig_run(rig, 60 * NS_PER_SEC);
	ck_assert(sim_reaches(daemon->port, rig_port(rig, "h3", 1), 0xffff, 0));
	ck_assert(sim_reaches(rig_port(rig, "h2", 1), daemon->port, 0xffff, 0));
	ck_assert(daemon_has_problem(daemon, "port 3 cannot be read"));
	ck_assert_uint_eq(rig_logged(rig, "cannot be read"), 1);
	sim_on_packet(rig->sim, NULL, NULL);
	rig_converge(rig);
	rig_destroy(rig);
}

static bool drop_vendor_smps(struct port *from, void *mad, void *arg)
{
	bool drop = be16toh(((struct umad_smp *)mad)->attr_id) == UMAD_SM_ATTR_MLNX_EXT_PORT_INFO;

	*(unsigned *)arg += drop;
	return !drop;
}

TEST(devices_that_drop_the_fdr10_question_are_asked_once)
{
	struct rig *rig = rig_create("ft3 4 --rate 4xQDR", 1);
	unsigned dropped = 0;

	for_each_node(node, sim_fabric(rig->sim)) {
		node->vendor_id = 0x2c9;
		node->device_id = node_is_switch(node) ? 0xc738 : 0x1003;
	}
	sim_on_packet(rig->sim, drop_vendor_smps, &dropped);
	rig_start(rig, "h0", "");
	rig_converge(rig);
	ck_assert_uint_gt(dropped, 0);
	dropped = 0;
	sim_pull(rig_port(rig, "leaf0-0", 3));
	rig_converge(rig);
	ck_assert_uint_eq(dropped, 0);
	ck_assert_int_eq(daemon_events(rig->daemons, "node_silent"), 0);
	rig_destroy(rig);
}

TEST_LOOP(switches_behind_silent_ones_are_not_blamed, 4)
{
	struct rig *rig = rig_create("ft3 6", _i);

	rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_silence(rig_node(rig, _i % 2 ? "spine0-1" : "spine0-0"), true);
	sim_silence(rig_node(rig, "core0-0"), true);
	sim_pull(rig_port(rig, "leaf4-0", 4));
	rig_run(rig, 25 * NS_PER_SEC);
	ck_assert_int_eq(daemon_sql(rig->daemons, "SELECT count(*) FROM events WHERE kind = "
						  "'node_silent' AND message LIKE '%asked again%'"),
			 2);
	rig_destroy(rig);
}

TEST(hundreds_of_silent_hosts_do_not_delay_a_healthy_one)
{
	struct rig *rig = rig_create("ft2 12 2 30", 1);
	struct port *healthy = rig_port(rig, "h1", 1);

	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && strtoul(node->name + 1, NULL, 10) >= 60)
			sim_silence(node, true);
	rig_start(rig, "h0", "");
	rig_run(rig, 6 * NS_PER_SEC);
	for (int i = 0; i < 10; i++) {
		ck_assert_int_eq(healthy->info.state, PORT_ACTIVE);
		sim_reboot(healthy->node, NS_PER_SEC);
		rig_run(rig, 1100 * NS_PER_MS);
	}
	rig_destroy(rig);
}
