/*
 * Switches that forward but answer nothing. Their tables cannot be changed, and after a restart not
 * even be known. The rig fails at the first write that closes a loop.
 */
#include "tests/scenario/routing_watch.h"

#include "tests/scenario/failover_rig.h"
#include "util/rng.h"

#define CUT_OFF "ports behind switches that do not answer are cut off"

static const char *const shapes[] = { "ft3 4", "dfplus 3 2", "dragonfly 2 1 1", "torus 3 3 1 1" };

static void restart(struct rig *rig)
{
	daemon_stop(rig->daemons);
	daemon_start(rig->daemons, NULL);
}

static void start_hosts(struct rig *rig)
{
	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && node != rig->daemons->port->node)
			sim_start_host(&node->ports[1], false);
	rig_settle(rig);
}

static void recover(struct rig *rig)
{
	for_each_node(node, sim_fabric(rig->sim)) {
		sim_silence(node, false);
		for_each_external_port(port, node)
			if (!port->peer)
				sim_mend(port);
	}
	rig_run(rig, 15 * NS_PER_SEC);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST(hosts_on_silent_leaves_keep_their_routes_through_a_restart_and_a_repair)
{
	struct rig *rig = rig_in_service("ft3 4", 1, "");
	const struct node *own = rig->daemons->port->peer->node;
	struct port *uplink = &rig->daemons->port->peer->node->ports[1];
	unsigned silenced = 0;

	for_each_node(node, sim_fabric(rig->sim))
		if (!strncmp(node->name, "leaf", 4) && node != own && silenced++ < 2)
			sim_silence(node, true);
	restart(rig);
	rig_run(rig, 5 * NS_PER_SEC);
	ck_assert_uint_eq(routes_broken(rig), 0);
	while (!port_is_isl(uplink))
		uplink++;
	sim_pull(uplink);
	rig_run(rig, 5 * NS_PER_SEC);
	ck_assert_uint_eq(routes_over(rig, uplink), 0);
	ck_assert_uint_eq(rig_logged(rig, CUT_OFF), 0);
	recover(rig);
}

TEST(nothing_is_left_to_pass_through_a_switch_that_was_never_read)
{
	struct rig *rig = rig_in_service("ft3 4", 1, "");
	struct node *leaf = rig_node(rig, "leaf2-0"), *spine = rig_node(rig, "spine2-0");

	sim_silence(leaf, true);
	sim_silence(spine, true);
	ck_assert_uint_gt(routes_over(rig, spine->ports), 0);
	restart(rig);
	rig_run(rig, 5 * NS_PER_SEC);
	ck_assert_uint_gt(rig_logged(rig, CUT_OFF), 0);
	for_each_external_port(port, leaf)
		if (!port_is_isl(port))
			ck_assert(!sim_reaches(rig->daemons->port, port->peer, 0xffff, 0));
	recover(rig);
}

/* A cable on the multicast tree that has no end at @a or @b, nor next to them. */
static struct port *pick_far_branch(struct rig *rig, struct rng *rng, const struct node *a,
				    const struct node *b)
{
	for (unsigned tries = 0; tries < 1000; tries++) {
		struct port *cable = pick_cable(rig, rng_next(rng));
		bool is_near = false;

		for (int end = 0; end < 2; end++)
			is_near |= (end ? cable->peer : cable)->node == a ||
				   (end ? cable->peer : cable)->node == b;
		if (!is_near && sim_mft(cable->node, LID_MULTICAST_BASE, cable->num))
			return cable;
	}
	rig_fail(rig, "the tree has no such cable");
}

static bool arrives(const struct node *sw, const struct port *to)
{
	for (unsigned hops = 0; hops < 64 && sw && node_is_switch(sw); hops++) {
		unsigned out = sim_lft(sw, to->info.lid);

		if (out > sw->num_ports || !out)
			return !out && sw == to->node;
		if (sw->ports[out].peer == to)
			return true;
		sw = sw->ports[out].peer ? sw->ports[out].peer->node : NULL;
	}
	return false;
}

/* From every host on a switch that answers, to every LID but those of the silent switches. */
static void check_routes(struct rig *rig, const struct port *silent)
{
	for_each_node(from, sim_fabric(rig->sim)) {
		const struct node *sw = node_is_switch(from) ? NULL : from->ports[1].peer->node;

		if (!sw || sw == silent->node || sw == silent->peer->node)
			continue;
		for_each_node(to, sim_fabric(rig->sim))
			if (to != silent->node && to != silent->peer->node &&
			    !arrives(sw, end_port_of(&to->ports[1])))
				rig_fail(rig, "%s does not reach %s", from->name, to->name);
	}
}

static void lose_cable_far_from_silent_pair(unsigned seed)
{
	struct rig *rig = rig_in_service(seed % 5 == 4 ? "ft3 6" : shapes[seed % 5], seed, "");
	const struct node *own = rig->daemons->port->peer->node;
	struct rng rng = { seed + 1 };
	struct port *between, *cable;

	start_hosts(rig);
	do
		between = pick_cable(rig, rng_next(&rng));
	while (between->node == own || between->peer->node == own);
	cable = pick_far_branch(rig, &rng, between->node, between->peer->node);
	sim_silence(between->node, true);
	sim_silence(between->peer->node, true);
	rig_run(rig, seed % 2 * 15 * NS_PER_SEC);
	sim_pull(cable);
	rig_run(rig, 30 * NS_PER_SEC);
	if (manager_status(rig->daemons->sm).num_problems <= 2) /* or they hide a third */
		check_routes(rig, between);
	rig_assert(rig, !status_says(rig->daemons, "\"rerouting\": true"));
	recover(rig);
}

TEST_LOOP(routes_are_repaired_while_two_adjacent_switches_are_silent,
	  unit_setting("SILENCE_SEEDS", 40))
{
	lose_cable_far_from_silent_pair(_i);
}

TEST(working_routes_make_way_for_a_host_that_silent_switches_would_cut_off)
{
	lose_cable_far_from_silent_pair(308);
}

TEST(routes_between_hosts_on_a_torus_are_repaired_around_silent_switches)
{
	struct rig *rig = rig_create("torus 4 4 1 1", 1);
	const struct node *silent[] = { rig_node(rig, "sw2-1-0"), rig_node(rig, "sw2-0-0") };

	sim_watch_loops(rig->sim, true);
	rig_start(rig, "h0", "");
	start_hosts(rig);
	sim_silence(rig_node(rig, "sw2-1-0"), true);
	sim_silence(rig_node(rig, "sw2-0-0"), true);
	sim_pull(rig_port(rig, "sw1-2-0", 4));
	sim_pull(rig_port(rig, "sw1-1-0", 4));
	sim_pull(rig_port(rig, "sw1-3-0", 3));
	rig_run(rig, 30 * NS_PER_SEC);
	for_each_node(sw, sim_fabric(rig->sim))
		for_each_node(host, sim_fabric(rig->sim))
			if (node_is_switch(sw) && sw != silent[0] && sw != silent[1] &&
			    !node_is_switch(host) && !arrives(sw, &host->ports[1]))
				rig_fail(rig, "%s does not reach %s", sw->name, host->name);
	recover(rig);
}

TEST(routes_leave_a_slow_link_while_another_switch_is_silent)
{
	struct rig *rig = rig_in_service("ft2 4 4 4", 1, "");
	struct port *slow = rig_node(rig, "leaf1")->ports + 1;
	uint64_t share;

	while (!port_is_isl(slow))
		slow++;
	share = routes_over(rig, slow);
	sim_silence(rig_node(rig, "leaf3"), true);
	rig_run(rig, 15 * NS_PER_SEC);
	sim_degrade(slow, 1, SPEED_SDR);
	rig_run(rig, 15 * NS_PER_SEC);
	ck_assert_uint_le(routes_over(rig, slow), share / 4);
	recover(rig);
}

/* Multicast trees move while some switches cannot follow. */
TEST_LOOP(no_loop_forms_around_silent_switches, unit_setting("SILENCE_SEEDS", 40))
{
	struct rig *rig = rig_in_service(shapes[_i % ARRAY_SIZE(shapes)], _i, "");
	struct rng rng = { _i + 1 };
	struct port *cables[3];

	start_hosts(rig);
	for (size_t i = 0; i < ARRAY_SIZE(cables); i++)
		cables[i] = pick_cable(rig, rng_next(&rng));
	for (unsigned step = 0; step < 8; step++) {
		struct port *cable = cables[rng_below(&rng, ARRAY_SIZE(cables))];
		unsigned what = rng_below(&rng, 6);
		struct node *node = pick_switch(rig, rng_next(&rng))->node;

		if (what < 2)
			sim_silence(node, true);
		else if (what == 2)
			restart(rig);
		else if (cable->peer)
			sim_pull(cable);
		else
			sim_mend(cable);
		rig_run(rig, NS_PER_MS << rng_below(&rng, 13));
	}
	recover(rig);
}
