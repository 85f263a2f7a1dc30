/* Conditions, faults and the traps that they raise; and that a seed repeats a run. */
#include "tests/sim/fixture.h"

#define KEY 0x1234

/* The probe is the master, and takes traps. */
static void start_master(void)
{
	start_active(SMALL_TREE);
	add_agent(probe, UMAD_CLASS_SUBN_LID_ROUTED, 0, METHOD(TRAP));
	probe->received = 0;
}

static struct notice await_trap(void)
{
	struct notice notice;

	wait_ms(1);
	ck_assert_uint_eq(probe->reply.header.method, UMAD_METHOD_TRAP);
	notice_decode(probe->reply.smp.data, &notice);
	return notice;
}

/* Sends the prepared TrapRepress, and returns whether the trap comes again. */
static bool repeats_after_repress(void)
{
	unsigned before = probe->received;

	assert_ok(probe_send(probe));
	wait_ms(3000);
	return probe->received > before;
}

TEST(a_trap_repeats_until_it_is_repressed_with_its_whole_tid)
{
	start_master();
	sim_pull(port("h3", 1));
	ck_assert_uint_eq(await_trap().number, 128);
	ck_assert_uint_eq(await_trap().lid, port("leaf1", 0)->info.lid);
	probe_prepare_response(probe, UMAD_METHOD_TRAP_REPRESS);
	probe->request.header.tid &= htobe64(UINT32_MAX);
	assert_rejected(repeats_after_repress(), true, "trap-repress");
	probe_prepare_response(probe, UMAD_METHOD_TRAP_REPRESS);
	probe->request.header.tid ^= htobe64(0x100);
	assert_refused(repeats_after_repress(), true, "trap-repress");
	probe_prepare_response(probe, UMAD_METHOD_TRAP_REPRESS);
	ck_assert(!repeats_after_repress());
}

TEST(a_trap_repress_needs_the_m_key)
{
	start_master();
	assert_ok(set_field(port("h1", 1), m_key, KEY));
	sim_raise_trap(port("h1", 1), 129);
	await_trap();
	probe_prepare_response(probe, UMAD_METHOD_TRAP_REPRESS);
	assert_refused(repeats_after_repress(), true, "m-key");
}

TEST(some_devices_send_a_trap_once)
{
	start(SMALL_TREE);
	set_model("leaf1", repeats_traps, false);
	assert_ok(probe_bring_up(probe));
	add_agent(probe, UMAD_CLASS_SUBN_LID_ROUTED, 0, METHOD(TRAP));
	probe->received = 0;
	sim_pull(port("h3", 1));
	wait_ms(10000);
	ck_assert_uint_eq(probe->received, 1);
}

TEST(local_changes_raise_trap_144)
{
	struct transport *standby;
	struct error err;

	start_master();
	sim_describe(sim_node(sim, "h1"), "renamed");
	ck_assert_uint_eq(await_trap().changes, NOTICE_CHANGED_DESCRIPTION);
	standby = probe_on("h2", 1)->transport;
	assert_ok(standby->ops->claim_sm(standby, &err));
	ck_assert_uint_eq(await_trap().number, 144);
	ck_assert(await_trap().capabilities & CAP_IS_SM);
}

TEST(bad_keys_raise_traps_256_and_257)
{
	struct probe *stranger;

	start_master();
	stranger = probe_on("h2", 1);
	write_pkeys(stranger->port, 0x8005, 0);
	ck_assert_int_eq(ping(stranger, port("h1", 1)), -ETIMEDOUT);
	ck_assert_uint_eq(await_trap().number, 257);
	assert_ok(set_field(port("h1", 1), m_key, KEY));
	ck_assert_int_eq(probe_set_state(stranger, port("h1", 1), PORT_DOWN), -ETIMEDOUT);
	ck_assert_uint_eq(await_trap().number, 256);
}

static int get_node_info(const char *name, struct node_info *info)
{
	int status = probe_get(probe, port(name, 1), UMAD_SM_ATTR_NODE_INFO, 0);

	node_info_decode(probe->reply.smp.data, info);
	return status;
}

TEST(an_answer_takes_its_hops_and_the_service_time)
{
	struct node_info info;
	uint64_t sent;

	start(SMALL_TREE);
	sim_conditions(sim)->hop_ns = 100;
	sim_conditions(sim)->service_ns = 5000;
	sent = loop_now(loop);
	assert_ok(get_node_info("h3", &info));
	ck_assert_uint_eq(loop_now(loop) - sent, 2 * 4 * 100 + 5000);
}

TEST(a_burst_overruns_the_vl15_queue)
{
	start(SMALL_TREE);
	sim_conditions(sim)->service_ns = 1000;
	sim_conditions(sim)->vl15_queue = 4;
	for (int i = 0; i < 10; i++) {
		probe_prepare_directed(probe, port("leaf0", 0), UMAD_METHOD_GET,
				       UMAD_SM_ATTR_NODE_INFO, 0);
		assert_ok(probe_send(probe));
	}
	wait_ms(1);
	assert_refused(probe->received, 4, "vl15-overrun");
	ck_assert_uint_eq(sim_counter_total(port("leaf0", 1), SIM_VL15_DROPPED), 6);
}

TEST(loss_strikes_in_each_direction)
{
	struct node_info info;
	unsigned answered = 0;

	start(SMALL_TREE);
	sim_conditions(sim)->loss = 0.2;
	for (int i = 0; i < 2000; i++)
		answered += !get_node_info("h3", &info);
	ck_assert_uint_gt(answered, 1200);
	ck_assert_uint_lt(answered, 1360);
	assert_refusal("lost");
}

TEST(a_silent_switch_forwards_by_lid_and_nothing_else)
{
	struct node_info info;

	start_active(SMALL_TREE);
	sim_silence(sim_node(sim, "spine0"), true);
	assert_refused(get_node_info("spine0", &info), -ETIMEDOUT, "silent");
	assert_refused(get_node_info("h3", &info), -ETIMEDOUT, "silent");
	assert_ok(ping(probe, port("h3", 1)));
	sim_silence(sim_node(sim, "spine0"), false);
	assert_ok(get_node_info("h3", &info));
}

TEST(cables_are_pulled_mended_and_moved)
{
	start_active(SMALL_TREE);
	ck_assert(!sim_mend(port("h1", 1)));
	sim_pull(port("h1", 1));
	ck_assert_uint_eq(port("leaf0", 2)->info.state, PORT_DOWN);
	ck_assert_uint_eq(sim_counter_total(port("leaf0", 2), SIM_LINK_DOWNED), 1);
	ck_assert(sim_mend(port("leaf0", 2)));
	wait_ms(11);
	ck_assert_uint_eq(port("h1", 1)->info.state, PORT_INIT);
	sim_plug(port("h1", 1), port("leaf1", 4));
	wait_ms(11);
	ck_assert_uint_eq(port("leaf0", 2)->info.state, PORT_DOWN);
	ck_assert_uint_eq(port("leaf1", 4)->info.state, PORT_INIT);
}

TEST(a_reboot_erases_what_a_manager_wrote)
{
	struct node_info info;

	start_active(SMALL_TREE);
	write_pkeys(port("leaf1", 1), 0x8005, 0);
	sim_reboot_after(sim_node(sim, "leaf1"), 2, NS_PER_SEC);
	assert_ok(get_node_info("leaf1", &info));
	ck_assert_uint_eq(port("h3", 1)->info.state, PORT_ACTIVE);
	get_node_info("leaf1", &info);
	ck_assert_uint_eq(port("h3", 1)->info.state, PORT_DOWN);
	wait_ms(1100);
	ck_assert_uint_eq(port("h3", 1)->info.state, PORT_INIT);
	ck_assert_uint_eq(port("leaf1", 0)->info.lid, 0);
	ck_assert_uint_eq(sim_lft(sim_node(sim, "leaf1"), 1), LFT_NO_PORT);
	ck_assert_uint_eq(sim_pkey(port("leaf1", 1), 0), 0xffff);
}

TEST(a_node_can_report_the_guids_of_another)
{
	struct node_info original, copy;

	start(SMALL_TREE);
	assert_ok(get_node_info("h1", &original));
	sim_set_guids(sim_node(sim, "h2"), original.node_guid, original.port_guid);
	assert_ok(get_node_info("h2", &copy));
	ck_assert_uint_eq(copy.node_guid, original.node_guid);
	ck_assert_uint_eq(copy.port_guid, original.port_guid);
}

static void count_write(const struct sim_write *write, void *count)
{
	++*(uint64_t *)count;
}

TEST(the_hook_sees_every_write_that_was_applied)
{
	uint64_t writes = 0;

	start(SMALL_TREE);
	sim_on_write(sim, count_write, &writes);
	assert_ok(probe_bring_up(probe));
	ck_assert_int_eq(set_field(port("h1", 1), lid, 0), BAD_VALUE);
	ck_assert_uint_eq(writes + 1, sim_smps(sim, NULL, UMAD_METHOD_SET, 0));
}

static uint64_t trace_of(uint64_t seed)
{
	struct node_info info;

	start_seeded("ft3 4", seed);
	sim_mix_models(sim);
	assert_ok(probe_bring_up(probe));
	*sim_conditions(sim) = (struct sim_conditions){
		.hop_ns = 200, .service_ns = 1000, .jitter_ns = 5000, .vl15_queue = 4, .loss = 0.05
	};
	for_each_node(node, sim_fabric(sim))
		if (!node_is_switch(node))
			sim_start_host(&node->ports[1], false);
	sim_reboot(sim_node(sim, "spine1-0"), NS_PER_SEC);
	for (int i = 0; i < 200; i++)
		get_node_info("h15", &info);
	wait_ms(5000);
	ck_assert_uint_gt(sim_packets(sim), 500);
	return sim_trace_hash(sim);
}

TEST_LOOP(a_seed_gives_the_same_trace_twice_and_another_seed_another, 5)
{
	uint64_t first = trace_of(_i);

	ck_assert_uint_ne(trace_of(_i + 100), first);
	ck_assert_uint_eq(trace_of(_i), first);
}
