/* From cables to Active, on every shape and under the conditions of real fabrics. */
#include "tests/scenario/rig.h"

static const char *const shapes[] = {
	"pair",
	"star 5",
	"ft2 4 2 3 2",
	"ft3 4",
	"ft3 6 --cut 0.1 --stray 4 --shuffle",
	"rail 2 2 4 2",
	"dfplus 3 2",
	"dragonfly 3 1 1",
	"torus 3 3 2 1",
	"hyperx 3 3 1",
	"random 12 4 2",
};

TEST_LOOP(every_shape_comes_up_on_mixed_hardware, ARRAY_SIZE(shapes))
{
	struct rig *rig = rig_create(shapes[_i], _i);

	sim_mix_models(rig->sim);
	sim_watch_loops(rig->sim, true);
	rig_start_on(rig, sim_fabric(rig->sim)->sm_port, "");
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "subnet up"), 1);
	rig_destroy(rig);
}

TEST(a_cold_start_does_not_check_a_switch_again_for_each_of_its_cables)
{
	struct rig *rig = rig_create("ft3 16", 1);

	sim_conditions(rig->sim)->service_ns = 50 * NS_PER_US;
	rig_start(rig, "h0", "");
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim))
		ck_assert_uint_le(
			sim_smps(rig->sim, node, UMAD_METHOD_GET, UMAD_SM_ATTR_SWITCH_INFO), 8);
	rig_destroy(rig);
}

static bool hide_vl_stall_count(struct port *from, void *mad, void *arg)
{
	struct umad_smp *smp = mad;
	struct port_info info;

	if (smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	    smp->method == UMAD_METHOD_GET_RESP &&
	    be16toh(smp->attr_id) == UMAD_SM_ATTR_PORT_INFO) {
		port_info_decode(smp->data, &info);
		info.vl_stall_count = 0;
		port_info_encode(&info, smp->data);
	}
	return true;
}

static uint64_t port_sets_of_a_cold_start(bool (*alter)(struct port *, void *, void *))
{
	struct rig *rig = rig_create("ft3 8", 1);
	uint64_t sets;

	sim_conditions(rig->sim)->service_ns = 50 * NS_PER_US;
	sim_on_packet(rig->sim, alter, NULL);
	rig_start(rig, "h0", "");
	rig_converge(rig);
	sets = rig_sets(rig, UMAD_SM_ATTR_PORT_INFO);
	rig_destroy(rig);
	return sets;
}

TEST(a_field_that_switches_do_not_take_costs_no_second_write)
{
	ck_assert_uint_eq(port_sets_of_a_cold_start(hide_vl_stall_count),
			  port_sets_of_a_cold_start(NULL));
}

static void make_harsh(struct rig *rig, double loss)
{
	struct sim_conditions *conditions = sim_conditions(rig->sim);

	conditions->hop_ns = 200;
	conditions->service_ns = 50 * NS_PER_US;
	conditions->jitter_ns = 100 * NS_PER_US;
	conditions->vl15_queue = 4;
	conditions->loss = loss;
}

TEST(short_vl15_queues_never_overflow)
{
	struct rig *rig = rig_create("ft3 6", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	make_harsh(rig, 0);
	rig_converge(rig);
	ck_assert_uint_eq(manager_status(daemon->sm).smps.retries, 0);
	rig_destroy(rig);
}

TEST_LOOP(five_percent_of_mads_are_lost, 3 * ARRAY_SIZE(shapes))
{
	struct rig *rig = rig_create(shapes[_i % ARRAY_SIZE(shapes)], _i);

	sim_mix_models(rig->sim);
	sim_watch_loops(rig->sim, true);
	make_harsh(rig, 0.05);
	rig_start_on(rig, sim_fabric(rig->sim)->sm_port, "");
	rig_converge(rig);
	rig_run(rig, 60 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_int_eq(daemon_events(rig->daemons, "node_removed"), 0);
	ck_assert_int_eq(daemon_events(rig->daemons, "link_down"), 0);
	rig_destroy(rig);
}

static uint64_t trace_of(uint64_t seed)
{
	struct rig *rig = rig_create("ft3 4", seed);
	uint64_t hash;

	make_harsh(rig, 0.05);
	rig_start(rig, "h0", "");
	rig_start(rig, "h9", "");
	rig_converge(rig);
	sim_reboot(rig_node(rig, "leaf1-0"), NS_PER_SEC);
	rig_run(rig, 30 * NS_PER_SEC);
	hash = sim_trace_hash(rig->sim);
	rig_destroy(rig);
	return hash;
}

TEST(the_same_seed_gives_the_same_trace)
{
	ck_assert_uint_eq(trace_of(1), trace_of(1));
	ck_assert_uint_ne(trace_of(1), trace_of(2));
}
