/* A subnet at its limits: of LIDs, of a switch's tables, and of directed routes. */
#include "tests/scenario/rig.h"

static void limit_lids(struct node *node, unsigned capacity)
{
	struct sim_model model = sim_model(node);

	model.linear_cap = capacity;
	sim_set_model(node, &model);
}

static unsigned lid_of(const struct rig *rig, const char *host)
{
	return rig_port(rig, host, 1)->info.lid;
}

static void set_power(struct rig *rig, const char *name, bool on)
{
	sim_power(rig_node(rig, name), on);
	rig_settle(rig);
}

/* With LMC 4, a table of 64 has room for three hosts. */
TEST_LOOP(the_last_lids_are_taken_from_the_host_that_has_been_away_longest, 2)
{
	const char *first = _i ? "h1" : "h2", *second = _i ? "h2" : "h1";
	struct rig *rig = rig_create("star 4", 1);
	unsigned first_lid, second_lid;

	limit_lids(rig_node(rig, "sw0"), 64);
	sim_power(rig_node(rig, "h3"), false);
	rig_start(rig, "h0", "--lmc 4");
	rig_converge(rig);
	first_lid = lid_of(rig, first);
	second_lid = lid_of(rig, second);
	set_power(rig, first, false);
	set_power(rig, second, false);

	set_power(rig, "h3", true);
	ck_assert_uint_eq(lid_of(rig, "h3"), first_lid);
	set_power(rig, second, true);
	rig_converge(rig);
	ck_assert_uint_eq(lid_of(rig, second), second_lid);
	rig_destroy(rig);
}

TEST(a_switch_too_small_for_the_live_lids_stays_out_and_renumbers_nobody)
{
	struct rig *rig = rig_create("ft2 2 2 3", 1);
	struct daemon *daemon;
	unsigned lid;

	limit_lids(rig_node(rig, "spine1"), 64);
	sim_power(rig_node(rig, "spine1"), false);
	daemon = rig_start(rig, "h0", "--lmc 4");
	rig_converge(rig);
	lid = lid_of(rig, "h5");
	ck_assert_uint_ge(lid, 64);

	set_power(rig, "spine1", true);
	rig_assert(rig, daemon_has_problem(daemon, "can forward only 64 LIDs"));
	ck_assert_uint_eq(rig_port(rig, "spine1", 1)->info.state, PORT_INIT);
	ck_assert_uint_eq(lid_of(rig, "h5"), lid);
	ck_assert(sim_reaches(rig_port(rig, "h0", 1), rig_port(rig, "h5", 1), 0xffff, 0));
	set_power(rig, "spine1", false);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST(a_switch_without_a_multicast_table_is_named_and_unicast_goes_on)
{
	struct rig *rig = rig_create("ft2 2 1 2", 1);
	struct node *spine = rig_node(rig, "spine0");
	struct sim_model model = sim_model(spine);
	const struct sim_host *near, *far;
	struct daemon *daemon;

	model.multicast_cap = 0;
	sim_set_model(spine, &model);
	near = sim_start_host(rig_port(rig, "h1", 1), false);
	far = sim_start_host(rig_port(rig, "h3", 1), false);
	daemon = rig_start(rig, "h0", "");
	rig_run_until(rig, near->settled && far->settled);
	rig_settle(rig);
	rig_assert(rig, daemon_has_problem(daemon, "has room for 0 multicast groups"));
	ck_assert(sim_reaches(rig_port(rig, "h1", 1), rig_port(rig, "h3", 1), 0xffff, 0));
	rig_destroy(rig);
}

/* A ring of 66 switches, opened beside the manager. Switch n is n + 1 hops away. */
TEST(what_directed_routes_cannot_reach_is_reported_and_the_rest_comes_up)
{
	struct rig *rig = rig_create("torus 66 1 1 1", 1);
	struct port *closing = rig_port(rig, "sw0-0-0", 3);
	struct daemon *daemon;

	ck_assert_str_eq(closing->peer->node->name, "sw65-0-0");
	sim_pull(closing);
	daemon = rig_start(rig, "h0", "");
	rig_settle(rig);
	rig_assert(rig, daemon_has_problem(daemon, "more than 63 hops away"));
	ck_assert_uint_eq(rig_port(rig, "h61", 1)->info.state, PORT_ACTIVE);
	ck_assert_uint_eq(rig_port(rig, "h62", 1)->info.state, PORT_INIT);
	sim_mend(closing);
	rig_converge(rig);
	rig_destroy(rig);
}
