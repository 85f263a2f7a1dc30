/* Unusual cabling and hardware that real sites have. */
#include "tests/scenario/rig.h"

TEST(the_manager_runs_on_a_switch)
{
	struct rig *rig = rig_create("ft3 4", 1);
	struct daemon *daemon = rig_start(rig, "spine1-0", "");

	rig_converge(rig);
	sim_pull(rig_port(rig, "spine1-0", 1));
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM links"), 47);
	rig_destroy(rig);
}

TEST(cables_that_loop_back_come_up)
{
	struct rig *rig = rig_create("ft2 2 2 2 --spare 3", 1);
	struct daemon *daemon;

	sim_plug(rig_port(rig, "leaf0", 5), rig_port(rig, "leaf0", 6));
	sim_plug(rig_port(rig, "leaf1", 7), rig_port(rig, "leaf1", 7));
	sim_watch_loops(rig->sim, true);
	daemon = rig_start(rig, "h0", "");
	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM links WHERE node = peer"), 2);
	rig_destroy(rig);
}

static const char two_ports_and_a_router[] = "Ca 2 \"h0\"\n[1] \"a\"[1]\n[2] \"b\"[1]\n\n"
					     "Ca 2 \"h1\"\n[1] \"a\"[2]\n[2] \"a\"[3]\n\n"
					     "Rt 2 \"gateway\"\n[2] \"b\"[2]\n\n"
					     "Switch 4 \"a\"\n[1] \"h0\"[1]\n[2] \"h1\"[1]\n"
					     "[3] \"h1\"[2]\n[4] \"b\"[4]\n\n"
					     "Switch 4 \"b\"\n[1] \"h0\"[2]\n[2] \"gateway\"[2]\n"
					     "[4] \"a\"[4]\n";

TEST(each_port_of_an_adapter_or_router_is_set_up_through_itself)
{
	struct rig *rig = rig_create(two_ports_and_a_router, 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(DISTINCT lid) FROM hosts"), 5);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT port FROM hosts WHERE type = 'router'"), 2);
	sim_pull(rig_port(rig, "h1", 1));
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT sum(port) FROM hosts WHERE name = 'h1'"), 2);
	rig_destroy(rig);
}

TEST(two_adapters_find_each_other_again_without_a_trap)
{
	struct rig *rig = rig_create("pair", 1);
	unsigned lid;

	rig_start(rig, "h0", "");
	rig_converge(rig);
	lid = rig_port(rig, "h1", 1)->info.lid;
	sim_reboot(rig_node(rig, "h1"), 3 * NS_PER_SEC);
	rig_run(rig, 4 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(rig_port(rig, "h1", 1)->info.lid, lid);
	rig_destroy(rig);
}

static const struct {
	const char *name;
	int mbps;
} rates[] = {
	{ "1xSDR", 2500 },    { "4xDDR", 20000 },  { "8xQDR", 80000 },	{ "4xFDR", 56000 },
	{ "12xEDR", 300000 }, { "2xHDR", 100000 }, { "4xNDR", 400000 }, { "4xXDR", 800000 },
};

/* A switch has its capabilities on port 0 only, and newer devices wait to be asked with bit 31. */
TEST_LOOP(every_speed_and_width_is_read_at_both_ends, ARRAY_SIZE(rates))
{
	struct daemon *daemon;
	enum link_speed speed;
	struct rig *rig;
	unsigned vls;
	char text[128];

	snprintf(text, sizeof(text), "star 2 --rate %s", rates[_i].name);
	rig = rig_create(text, 1);
	for_each_node(node, sim_fabric(rig->sim)) {
		struct sim_model model = sim_model(node);

		model.hides_extended_speeds = true;
		sim_set_model(node, &model);
	}
	ck_assert(rate_from_name(rates[_i].name, &vls, &speed));
	sim_degrade(rig_port(rig, "h0", 1), vls, speed);
	sim_degrade(rig_port(rig, "h1", 1), vls, speed);
	daemon = rig_start(rig, "h0", "");
	rig_converge(rig);
	snprintf(
		text, sizeof(text),
		"SELECT count(*) FROM ports WHERE width || 'x' || speed = '%s' AND gbps * 1000 = %d",
		rates[_i].name, rates[_i].mbps);
	ck_assert_int_eq(daemon_sql(daemon, text), 4);
	rig_destroy(rig);
}

TEST(a_link_gets_the_smaller_mtu_and_vl_count)
{
	struct rig *rig = rig_create("star 2", 1);
	struct port *small = rig_port(rig, "h1", 1);
	struct sim_model model = sim_model(small->node);

	model.mtu_cap = 3;
	model.vl_cap = 2;
	sim_set_model(small->node, &model);
	rig_start(rig, "h0", "--subnet_prefix 0xfec0000000000007");
	rig_converge(rig);
	ck_assert_uint_eq(small->peer->info.neighbor_mtu, 3);
	ck_assert_uint_eq(small->peer->info.operational_vls, 2);
	ck_assert_uint_eq(rig_port(rig, "h0", 1)->info.neighbor_mtu, 5);
	ck_assert_uint_eq(small->info.gid_prefix, 0xfec0000000000007);
	ck_assert_uint_eq(sim_pkey(small, 0), 0xffff);
	ck_assert_uint_eq(sim_reregistrations(small), 1);
	rig_destroy(rig);
}

TEST(descriptions_are_kept_whole_and_followed)
{
	static const char full[] =
		"0123456789012345678901234567890123456789012345678901234567890123";
	struct rig *rig = rig_create("star 4", 1);
	struct node *late = rig_node(rig, "h3");
	struct daemon *daemon;

	sim_describe(rig_node(rig, "h1"), full);
	sim_describe(rig_node(rig, "h2"), "it's \"x\"\033[2J");
	daemon = rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_describe(late, full);
	rig_settle(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts WHERE length(name) = 64"),
			 2);
	ck_assert_int_eq(
		daemon_sql(daemon, "SELECT count(*) FROM hosts WHERE name = 'it''s \"x\"?[2J'"), 1);
	ck_assert_uint_eq(rig_logged(rig, "\"h3\" is now"), 1);
	rig_destroy(rig);
}

/* A switch that was found by that cable may be confirming another when its route fails. */
TEST_LOOP(a_discovery_ends_with_all_nodes_though_a_cable_of_a_ring_is_pulled, 24)
{
	struct rig *rig = rig_create("dragonfly 2 1 1", 1);
	struct port *cable = rig_node(rig, "sw0-1")->ports + 1;
	struct daemon *daemon;

	while (!cable->peer || cable->peer->node != rig_node(rig, "sw0-0"))
		cable++;
	sim_conditions(rig->sim)->service_ns = 200 * NS_PER_US;
	daemon = rig_start(rig, "h0", "");
	rig_run(rig, _i * (500 * NS_PER_US));
	sim_pull(cable);
	rig_run_until(rig, subnet_is_explored(daemon->sm->subnet));
	ck_assert_uint_eq(subnet_fabric(daemon->sm->subnet)->num_nodes,
			  sim_fabric(rig->sim)->num_nodes);
	rig_converge(rig);
	rig_destroy(rig);
}
