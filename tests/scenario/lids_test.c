/* Who keeps which LID. */
#include "tests/scenario/rig.h"

#include "util/rng.h"

static uint64_t digest_of_lids(const struct rig *rig)
{
	uint64_t digest = 0;

	for_each_node(node, sim_fabric(rig->sim))
		digest = mix64(digest + node->ports[!node_is_switch(node)].info.lid);
	return digest;
}

TEST_LOOP(a_restart_writes_nothing, 4)
{
	struct rig *rig = rig_create("ft3 4 --shuffle", _i);
	struct daemon *daemon;
	uint64_t lids, writes, downs = 0;

	sim_mix_models(rig->sim);
	daemon = rig_start(rig, "h0", _i % 2 ? "--lmc 2" : "");
	rig_converge(rig);
	rig_run(rig, NS_PER_SEC);
	lids = digest_of_lids(rig);
	writes = rig_sets(rig, 0);
	for_each_node(node, sim_fabric(rig->sim))
		downs += sim_link_downs(&node->ports[1]);
	daemon_kill(daemon);
	daemon_start(daemon, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(digest_of_lids(rig), lids);
	ck_assert_uint_eq(rig_sets(rig, 0), writes);
	for_each_node(node, sim_fabric(rig->sim))
		downs -= sim_link_downs(&node->ports[1]);
	ck_assert_uint_eq(downs, 0);
	rig_destroy(rig);
}

TEST(hosts_that_reboot_get_their_lids_back_across_a_restart)
{
	struct rig *rig = rig_create("ft2 2 1 3", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	uint64_t lids;

	rig_converge(rig);
	lids = digest_of_lids(rig);
	sim_power(rig_node(rig, "h1"), false);
	sim_power(rig_node(rig, "h4"), false);
	rig_settle(rig);
	daemon_stop(daemon);
	daemon_start(daemon, NULL);
	rig_converge(rig);
	sim_power(rig_node(rig, "h4"), true);
	rig_settle(rig);
	sim_power(rig_node(rig, "h1"), true);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_uint_eq(digest_of_lids(rig), lids);
	rig_destroy(rig);
}

TEST(stale_stored_lids_yield_to_live_ones)
{
	struct rig *rig = rig_create("ft2 3 2 3", 1);
	struct daemon *first = rig_start(rig, "h0", ""), *second;
	uint64_t stale, live;

	rig_converge(rig);
	stale = digest_of_lids(rig);
	daemon_stop(first);
	second = rig_start(rig, "h0", "--reassign_lids --lmc 1");
	rig_converge(rig);
	daemon_stop(second);
	live = digest_of_lids(rig);
	ck_assert_uint_ne(live, stale);
	daemon_start(first, "--lmc 1");
	rig_converge(rig);
	ck_assert_uint_eq(digest_of_lids(rig), live);
	rig_destroy(rig);
}

static const char two_with_lid_7[] =
	"Ca 1 \"h0\"\n[1] \"s\"[1] # lid 30 lmc 0\n\n"
	"Ca 1 \"h1\"\n[1] \"s\"[2] # lid 7 lmc 0\n\n"
	"Ca 1 \"h2\"\n[1] \"s\"[3] # lid 7 lmc 0\n\n"
	"Switch 3 \"s\"\n[1] \"h0\"[1]\n[2] \"h1\"[1]\n[3] \"h2\"[1]\n";

TEST(two_ports_share_a_lid)
{
	struct rig *rig = rig_create(two_with_lid_7, 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	ck_assert_uint_eq(rig_port(rig, "h0", 1)->info.lid, 30);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts WHERE lid = 7"), 1);
	ck_assert_int_eq(daemon_sql(daemon,
				    "SELECT count(*) FROM events WHERE kind = 'lid_changed'"
				    " AND min(node, peer) = 'h1' AND max(node, peer) = 'h2'"),
			 1);
	rig_destroy(rig);
}

TEST(the_ports_that_fit_the_smallest_table_are_served)
{
	struct rig *rig = rig_create("ft2 2 1 10", 1);
	struct node *spine = rig_node(rig, "spine0");
	struct sim_model model = sim_model(spine);
	struct daemon *daemon;

	model.linear_cap = 64;
	sim_set_model(spine, &model);
	daemon = rig_start(rig, "h19", "--lmc 2");
	rig_settle(rig);
	ck_assert(!manager_status(daemon->sm).converged);
	ck_assert(daemon_has_problem(daemon, "no LID is left"));
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts WHERE state = 'Active'"),
			 15);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT max(lid) FROM ports"), 60);
	ck_assert_uint_eq(daemon->port->info.state, PORT_ACTIVE);
	rig_destroy(rig);
}

TEST(a_live_lid_is_in_the_last_block_of_the_table)
{
	struct rig *rig = rig_create("Switch 2 \"S-1\" # \"sw\" base port 0 lid 2 lmc 0\n"
				     "[1] \"H-2\"[1]\n[2] \"H-4\"[1]\n\n"
				     "Ca 1 \"H-2\" # \"h0\"\n[1](3) \"S-1\"[1] # lid 1 lmc 0\n\n"
				     "Ca 1 \"H-4\" # \"h1\"\n[1](5) \"S-1\"[2] # lid 49151 lmc 0\n",
				     1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	uint64_t writes;

	rig_converge(rig);
	ck_assert_uint_eq(rig_port(rig, "h1", 1)->info.lid, LID_UNICAST_MAX);
	writes = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT);
	daemon_stop(daemon);
	daemon_start(daemon, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT), writes);
	rig_destroy(rig);
}

/* It is silent in the first run, and its switch is cut off in the second. */
TEST_LOOP(a_new_port_does_not_get_the_lid_of_one_never_seen, 2)
{
	struct rig *rig = rig_create("ft2 2 1 3", 1);
	struct port *silent = rig_port(rig, "h1", 1);
	struct daemon *first = rig_start(rig, "h0", "");
	unsigned lid;

	rig_converge(rig);
	lid = silent->info.lid;
	daemon_stop(first);
	sim_silence(silent->node, !_i);
	if (_i)
		sim_pull(rig_port(rig, "leaf0", 4));
	sim_reboot(rig_node(rig, "h4"), NS_PER_MS);
	rig_run(rig, NS_PER_SEC);
	rig_start(rig, "h5", "");
	rig_run_until(rig, rig_port(rig, "h4", 1)->info.state == PORT_ACTIVE);
	sim_silence(silent->node, false);
	sim_mend(rig_port(rig, "leaf0", 4));
	rig_converge(rig);
	ck_assert_uint_eq(silent->info.lid, lid);
	ck_assert_int_eq(daemon_events(&rig->daemons[rig->num_daemons - 1], "lid_changed"), 0);
	rig_destroy(rig);
}

static bool hide_h5_from_h1(struct port *from, void *mad, void *arg)
{
	const struct umad_smp *smp = mad;
	const struct node *at = from->node;

	if (from->node != rig_node(arg, "h1") || smp->method != UMAD_METHOD_GET ||
	    smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	for (unsigned hop = 1; hop <= smp->hop_cnt; hop++)
		at = at->ports[smp->initial_path[hop]].peer->node;
	return at != rig_node(arg, "h5");
}

TEST(a_master_comes_and_goes_while_another_manager_explores)
{
	struct rig *rig = rig_create("ft2 2 1 3", 1);
	struct daemon *slow, *brief;
	uint64_t lids;

	sim_on_packet(rig->sim, hide_h5_from_h1, rig);
	slow = rig_start(rig, "h1", "");
	rig_run(rig, 50 * NS_PER_MS);
	brief = rig_start(rig, "h0", "-p 9");
	rig_run(rig, 300 * NS_PER_MS);
	rig_judge(rig, brief->port);
	ck_assert_uint_eq(manager_status(slow->sm).self.state, SM_DISCOVERING);
	lids = digest_of_lids(rig);
	daemon_kill(brief);
	rig_run(rig, 2 * NS_PER_SEC);
	sim_on_packet(rig->sim, NULL, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(digest_of_lids(rig), lids);
	rig_destroy(rig);
}

/* That master would otherwise return, find its own LID in the port, and not have it register again.
 */
TEST_LOOP(the_lid_of_a_master_that_is_out_of_sight_is_not_given_out, 8)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	unsigned unseen = _i + 1;

	rig_port(rig, "h2", 1)->info.sm_lid = unseen;
	rig_start(rig, "h0", "");
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim))
		ck_assert_uint_ne(node->ports[!node_is_switch(node)].info.lid, unseen);
	rig_destroy(rig);
}

/* As in a host that was moved here from a larger subnet. */
TEST_LOOP(a_high_master_lid_in_one_port_does_not_raise_the_others, 2)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);

	rig_port(rig, "h2", 1)->info.sm_lid = 40000;
	rig_start(rig, "h0", _i ? "--lmc 2" : "");
	rig_converge(rig);
	ck_assert_uint_lt(rig_node(rig, "leaf0")->switch_info.linear_top, LFT_BLOCK_SIZE);
	rig_destroy(rig);
}
