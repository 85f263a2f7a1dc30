/* A write that has arrived, though its reply has not, at a switch that then stays silent. */
#include "tests/scenario/routing_watch.h"

#include <endian.h>

static bool fall_silent_after_write(struct port *from, void *mad, void *leaf)
{
	const struct umad_smp *smp = mad;

	if (from->node != leaf || smp->method != UMAD_METHOD_GET_RESP ||
	    be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT)
		return true;
	sim_silence(leaf, true);
	return false;
}

/*
 * leaf1 takes its routes to leaf2 off one spine, unknown to weftd. When the other spine loses
 * leaf2, a detour through leaf1 looks right, but would come straight back. The rig fails at any
 * loop.
 */
TEST_LOOP(no_route_leads_back_to_an_entry_that_may_have_been_written, 2)
{
	struct rig *rig = rig_create("ft2 3 2 2", 1);
	struct node *leaf = rig_node(rig, "leaf1");
	unsigned first = 3 + _i, second = 4 - _i;

	sim_watch_loops(rig->sim, true);
	rig_start(rig, "h0", "");
	rig_converge(rig);
	sim_on_packet(rig->sim, fall_silent_after_write, leaf);
	sim_pull(rig_port(rig, "leaf2", first));
	rig_run_until(rig, daemon_has_problem(rig->daemons, "leaf1"));
	sim_mend(rig_port(rig, "leaf2", first));
	rig_run(rig, 3 * NS_PER_SEC);
	sim_pull(rig_port(rig, "leaf0", first));
	rig_run(rig, 3 * NS_PER_SEC);
	sim_pull(rig_port(rig, "leaf2", second));
	rig_run(rig, 3 * NS_PER_SEC);

	sim_on_packet(rig->sim, NULL, NULL);
	sim_silence(leaf, false);
	sim_mend(rig_port(rig, "leaf0", first));
	sim_mend(rig_port(rig, "leaf2", second));
	rig_run(rig, 15 * NS_PER_SEC);
	rig_converge(rig);
	rig_destroy(rig);
}

static bool silence_spine_after_write(struct port *from, void *mad, void *arg)
{
	const struct umad_smp *smp = mad;
	struct rig *rig = arg;

	if (from->node != rig_node(rig, "leaf1") || smp->method != UMAD_METHOD_GET_RESP ||
	    be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT)
		return true;
	sim_silence(rig_node(rig, "leaf0")->ports[smp->initial_path[2]].peer->node, true);
	sim_on_packet(rig->sim, NULL, NULL);
	return false;
}

TEST_LOOP(a_switch_whose_reply_was_lost_on_the_way_is_read_before_the_next_round, 3)
{
	struct rig *rig = rig_create("ft2 3 3 2", _i);
	struct node *leaf = rig_node(rig, "leaf1");
	uint64_t reads;
	size_t rounds;

	rig_start(rig, "h0", "");
	rig_converge(rig);
	reads = sim_smps(rig->sim, leaf, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT);
	rounds = rig_logged(rig, "rerouting");
	sim_on_packet(rig->sim, silence_spine_after_write, rig);
	sim_pull(rig_port(rig, "leaf2", 3 + _i));
	rig_run_until(rig,
		      sim_smps(rig->sim, leaf, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT) > reads);
	ck_assert_uint_eq(rig_logged(rig, "rerouting"), rounds + 1);
	rig_destroy(rig);
}
