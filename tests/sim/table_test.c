/* SwitchInfo and the tables: their capacities, and that packets really follow them. */
#include "tests/sim/fixture.h"

#define MLID LID_MULTICAST_BASE

static const uint8_t zeros[SMP_DATA_SIZE];

/* The last modifier that a device takes, and one that it rejects. */
static const struct limit {
	const char *node;
	uint16_t attribute;
	uint32_t good, bad;
	const char *rule;
} limits[] = {
	{ "leaf0", UMAD_SM_ATTR_LINEAR_FT, 767, 768, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_MCAST_FT, 127, 128, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_MCAST_FT, 0, 1U << 28, "port-number" },
	{ "h1", UMAD_SM_ATTR_PKEY_TABLE, 3, 4, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_PKEY_TABLE, 2 << 16, 2 << 16 | 1, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_PKEY_TABLE, 4 << 16, 5 << 16, "port-number" },
	{ "h1", UMAD_SM_ATTR_GUID_INFO, 3, 4, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_SLVL_TABLE, 0x404, 0x405, "port-number" },
	{ "leaf0", UMAD_SM_ATTR_SLVL_TABLE, 0x404, 0x504, "port-number" },
	{ "h1", UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16, 0, "capacity" },
	{ "h1", UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16, 2 << 16, "capacity" },
	{ "h1", UMAD_SM_ATTR_VL_ARB_TABLE, 3 << 16, 5 << 16, "capacity" },
	{ "leaf0", UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16 | 4, 1 << 16 | 5, "port-number" },
};

TEST_LOOP(tables_end, ARRAY_SIZE(limits))
{
	const struct limit *row = &limits[_i];
	const struct port *to;

	start(SMALL_TREE);
	to = port(row->node, 1);
	assert_ok(probe_set(probe, to, row->attribute, row->good, zeros));
	assert_rejected(probe_set(probe, to, row->attribute, row->bad, zeros), BAD_VALUE,
			row->rule);
	assert_rejected(probe_get(probe, to, row->attribute, row->bad), BAD_VALUE, row->rule);
}

TEST(entries_beyond_a_capacity_within_a_block_are_rejected)
{
	const uint8_t ninth[SMP_DATA_SIZE] = { [17] = 1 };

	start(SMALL_TREE);
	assert_rejected(probe_set(probe, port("leaf0", 0), UMAD_SM_ATTR_PKEY_TABLE, 0, ninth),
			BAD_VALUE, "capacity");
	assert_rejected(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_VL_ARB_TABLE, 1 << 16, ninth),
			BAD_VALUE, "capacity");
}

TEST(tables_read_back_what_was_written)
{
	static const struct limit tables[] = {
		{ "leaf0", UMAD_SM_ATTR_LINEAR_FT, .good = 5 },
		{ "leaf0", UMAD_SM_ATTR_MCAST_FT, .good = 3 },
		{ "leaf0", UMAD_SM_ATTR_PKEY_TABLE, .good = 2 << 16 },
		{ "leaf0", UMAD_SM_ATTR_SLVL_TABLE, .good = 0x102 },
		{ "h1", UMAD_SM_ATTR_VL_ARB_TABLE, .good = 3 << 16 },
		{ "h1", UMAD_SM_ATTR_GUID_INFO, .good = 1 },
	};
	const uint8_t data[SMP_DATA_SIZE] = { 1, 2, 3, 4, 0, 1, 2, 3 };

	start(SMALL_TREE);
	for (const struct limit *t = tables; t < tables + ARRAY_SIZE(tables); t++) {
		assert_ok(probe_set(probe, port(t->node, 1), t->attribute, t->good, data));
		assert_ok(probe_get(probe, port(t->node, 1), t->attribute, t->good));
		ck_assert_mem_eq(probe->reply.smp.data, data, sizeof(data));
	}
	assert_ok(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_GUID_INFO, 0, data));
	ck_assert_uint_eq(sim_guid(port("h1", 1), 0), port("h1", 1)->guid);
}

TEST(a_missing_attribute_may_be_probed_but_not_set)
{
	start(SMALL_TREE);
	set_model("h1", sl_mapping, false);
	assert_refused(probe_get(probe, port("h1", 1), UMAD_SM_ATTR_SWITCH_INFO, 0), UNSUPPORTED,
		       "unsupported");
	assert_rejected(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_LINEAR_FT, 0, zeros),
			UNSUPPORTED, "unsupported");
	assert_rejected(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_NODE_INFO, 0, zeros),
			UNSUPPORTED, "unsupported");
	assert_rejected(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_SLVL_TABLE, 0, zeros),
			UNSUPPORTED, "unsupported");
	assert_rejected(probe_set(probe, port("h1", 1), UMAD_SM_ATTR_NODE_DESC, 0, zeros),
			UNSUPPORTED, "unsupported");
	assert_refused(probe_get(probe, port("h1", 1), 0xffb0, 0), UNSUPPORTED, "unsupported");
}

#define set_switch_field(name, field, value)                                  \
	({                                                                    \
		struct switch_info wanted = sim_node(sim, name)->switch_info; \
		wanted.field = (value);                                       \
		probe_set_switch(probe, sim_node(sim, name), &wanted);        \
	})

TEST(the_tops_stay_within_the_tables)
{
	start(SMALL_TREE);
	set_model("leaf0", linear_cap, 1024);
	set_model("leaf1", wild_linear_top, true);
	assert_ok(set_switch_field("leaf0", linear_top, 1023));
	assert_rejected(set_switch_field("leaf0", linear_top, 1024), BAD_VALUE, "linear-top");
	assert_rejected(set_switch_field("leaf1", life_time, 18), BAD_VALUE, "linear-top");
	assert_ok(set_switch_field("leaf0", multicast_top, 0xcfff));
	assert_rejected(set_switch_field("leaf0", multicast_top, 0xd000), BAD_VALUE,
			"multicast-top");
	assert_rejected(set_switch_field("leaf0", multicast_top, 1), BAD_VALUE, "multicast-top");
	set_model("spine0", rejects_multicast_top, true);
	assert_refused(set_switch_field("spine0", multicast_top, MLID), BAD_VALUE, "multicast-top");
	set_model("leaf0", multicast_top, false);
	wait_ms(11);
	assert_rejected(set_switch_field("leaf0", multicast_top, MLID), BAD_VALUE, "multicast-top");
}

TEST(port_state_change_is_cleared_by_writing_one)
{
	const struct switch_info *info;

	start_active(SMALL_TREE);
	info = &sim_node(sim, "leaf0")->switch_info;
	ck_assert(!info->port_state_change);
	sim_pull(port("h1", 1));
	assert_ok(set_switch_field("leaf0", port_state_change, 0));
	ck_assert(info->port_state_change);
	assert_ok(set_switch_field("leaf0", port_state_change, 1));
	ck_assert(!info->port_state_change);
}

TEST(packets_follow_the_forwarding_tables)
{
	const struct port *to;

	start_active(SMALL_TREE);
	to = port("h3", 1);
	assert_ok(ping(probe, to));
	for (const char *exit = "\xff\4\1\3"; *exit; exit++) {
		write_route("leaf1", to->info.lid, (uint8_t)*exit);
		assert_refused(ping(probe, to), -ETIMEDOUT, "unroutable");
		assert_fails(sim_check_routes, probe->port, "is not reached");
	}
	write_route("leaf1", to->info.lid, 2);
	assert_ok(ping(probe, to));
	assert_ok(set_switch_field("spine0", linear_top, to->info.lid - 1));
	assert_refused(ping(probe, to), -ETIMEDOUT, "unroutable");
	ck_assert_uint_eq(sim_counter_total(port("spine0", 1), SIM_RCV_RELAY_ERRORS), 1);
}

TEST(only_smps_pass_a_link_in_init)
{
	start_active(SMALL_TREE);
	assert_ok(probe_set_state(probe, port("leaf0", 3), PORT_DOWN));
	wait_ms(11);
	assert_refused(ping(probe, port("h3", 1)), -ETIMEDOUT, "unroutable");
	probe_prepare(probe, port("h3", 1)->info.lid, UMAD_CLASS_SUBN_LID_ROUTED, UMAD_METHOD_GET,
		      UMAD_SM_ATTR_NODE_DESC);
	assert_ok(probe_call(probe));
	ck_assert_str_eq((char *)probe->reply.smp.data, "h3");
}

TEST(an_armed_port_sends_no_data)
{
	start_active(SMALL_TREE);
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_DOWN));
	wait_ms(11);
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_ARMED));
	assert_ok(probe_set_state(probe, port("h1", 1), PORT_ARMED));
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_ACTIVE));
	assert_refused(ping(probe_on("h1", 1), probe->port), -ETIMEDOUT, "unroutable");
	assert_ok(probe_set_state(probe, port("h1", 1), PORT_ACTIVE));
	assert_ok(ping(probe, port("h1", 1)));
}

TEST_LOOP(a_mad_goes_to_a_unicast_lid, 2)
{
	start_active(SMALL_TREE);
	probe_prepare(probe, _i ? LID_MULTICAST_BASE : 0, UMAD_CLASS_PERF_MGMT, UMAD_METHOD_GET,
		      UMAD_ATTR_CLASS_PORT_INFO);
	assert_refused(probe_call(probe), -ETIMEDOUT, "unroutable");
}

TEST(a_lifetime_of_zero_discards_traffic)
{
	start_active(SMALL_TREE);
	assert_ok(set_field(port("leaf0", 2), hoq_life, 0));
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "lifetime");
	assert_fails(sim_check_active, probe->port, "lifetime of zero");
	assert_ok(set_switch_field("spine0", life_time, 0));
	assert_refused(ping(probe, port("h2", 1)), -ETIMEDOUT, "lifetime");
}

TEST(an_sl_must_map_to_a_working_vl)
{
	const uint8_t map[SMP_DATA_SIZE] = { 0xf0, 0x90 };

	start_active(SMALL_TREE);
	assert_ok(probe_set(probe, port("leaf0", 0), UMAD_SM_ATTR_SLVL_TABLE, 0x102, map));
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "lane");
	ck_assert(sim_reaches(probe->port, port("h1", 1), 0xffff, 1));
	ck_assert(!sim_reaches(probe->port, port("h1", 1), 0xffff, 2));
	ck_assert(sim_reaches(port("h2", 1), port("h1", 1), 0xffff, 2));
	assert_fails(sim_check_active, probe->port, "maps SL 2 to VL 9");
}

TEST(optimized_sl2vl_needs_the_capability)
{
	const uint8_t map[SMP_DATA_SIZE] = { 0x12 };

	start(SMALL_TREE);
	set_model("leaf1", optimized_sl2vl, false);
	assert_ok(probe_set(probe, port("leaf0", 0), UMAD_SM_ATTR_SLVL_TABLE, 0x20002, map));
	ck_assert_uint_eq(sim_sl2vl(port("leaf0", 2), 4, 1), 2);
	ck_assert_uint_eq(sim_sl2vl(port("leaf0", 3), 4, 1), 0);
	assert_ok(probe_set(probe, port("leaf0", 0), UMAD_SM_ATTR_SLVL_TABLE, 0x30000, map));
	ck_assert_uint_eq(sim_sl2vl(port("leaf0", 3), 0, 0), 1);
	assert_rejected(probe_set(probe, port("leaf1", 0), UMAD_SM_ATTR_SLVL_TABLE, 0x30000, map),
			BAD_VALUE, "sl2vl");
}

TEST(two_limited_members_cannot_talk)
{
	start_active(SMALL_TREE);
	write_pkeys(port("h1", 1), 0x7fff, 0);
	assert_ok(ping(probe, port("h1", 1)));
	write_pkeys(probe->port, 0x7fff, 0);
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "p-key");
	ck_assert_uint_eq(port("h1", 1)->info.p_key_violations, 1);
}

TEST(the_p_key_index_picks_the_key)
{
	start_active(SMALL_TREE);
	write_pkeys(probe->port, 0x8005, 0xffff);
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "p-key");
	probe->out.address.pkey_index = 1;
	assert_ok(probe_call(probe));
	ck_assert_uint_eq(probe->in.address.pkey_index, 1);
}

TEST(empty_p_key_entries_do_not_match_each_other)
{
	start_active(SMALL_TREE);
	write_pkeys(probe->port, 0x8000, 0xffff);
	write_pkeys(port("h1", 1), 0x8000, 0xffff);
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "p-key");
}

TEST(switch_ports_enforce_partitions_when_told_to)
{
	start_active(SMALL_TREE);
	write_pkeys(port("leaf0", 2), 0x8005, 0);
	assert_ok(ping(probe, port("h1", 1)));
	assert_ok(set_field(port("leaf0", 2), enforce_outbound, 1));
	assert_refused(ping(probe, port("h1", 1)), -ETIMEDOUT, "p-key");
	ck_assert_uint_eq(sim_counter_total(port("leaf0", 2), SIM_XMIT_CONSTRAINT_ERRORS), 1);
	write_pkeys(port("leaf0", 1), 0x7fff, 0);
	assert_ok(set_field(port("leaf0", 1), enforce_inbound, 1));
	assert_refused(ping(probe, port("h2", 1)), -ETIMEDOUT, "p-key");
	ck_assert_uint_eq(sim_counter_total(port("leaf0", 1), SIM_RCV_CONSTRAINT_ERRORS), 1);
	write_pkeys(port("leaf0", 1), 0x7fff, 0xffff);
	assert_ok(ping(probe, port("h2", 1)));
}

TEST(multicast_follows_its_tables_up_to_the_top)
{
	start_active(SMALL_TREE);
	write_multicast("leaf0", MLID + 1, 1 << 1 | 1 << 3);
	write_multicast("spine0", MLID + 1, 1 << 1 | 1 << 2);
	write_multicast("leaf1", MLID + 1, 1 << 2 | 1 << 3);
	ck_assert_uint_eq(sim_multicast_copies(probe->port, MLID + 1, port("h3", 1)), 1);
	ck_assert_uint_eq(sim_multicast_copies(probe->port, MLID + 1, port("h2", 1)), 0);
	assert_ok(set_switch_field("spine0", multicast_top, MLID));
	ck_assert_uint_eq(sim_multicast_copies(probe->port, MLID + 1, port("h3", 1)), 0);
}

/* Each switch has its host on port 1. */
#define RING                                                        \
	"Ca 1 \"h0\"\n[1] \"a\"[1]\nCa 1 \"h1\"\n[1] \"b\"[1]\n"    \
	"Ca 1 \"h2\"\n[1] \"c\"[1]\nSwitch 3 \"a\"\n[2] \"b\"[3]\n" \
	"Switch 3 \"b\"\n[2] \"c\"[3]\nSwitch 3 \"c\"\n[2] \"a\"[3]\n"

TEST(the_write_that_closes_a_credit_loop_is_a_violation)
{
	start_active(RING);
	sim_watch_loops(sim, true);
	write_route("b", port("h2", 1)->info.lid, 2);
	write_route("a", port("h2", 1)->info.lid, 2);
	ck_assert_uint_eq(sim_violations(sim, NULL), 0);
	write_route("b", port("h0", 1)->info.lid, 2);
	assert_violation("loop");
	assert_passes(sim_check_routes, probe->port);
	assert_fails(sim_check_loops, sim, "a credit loop");
}

TEST(activating_a_link_can_close_a_loop)
{
	struct port *near, *far;

	start_active(RING);
	near = port("b", 2);
	far = near->peer;
	assert_ok(probe_set_state(probe, near, PORT_DOWN));
	wait_ms(11);
	sim_watch_loops(sim, true);
	write_route("b", port("h2", 1)->info.lid, 2);
	write_route("a", port("h2", 1)->info.lid, 2);
	write_route("c", port("h2", 1)->info.lid, 2);
	assert_ok(probe_set_state(probe, near, PORT_ARMED));
	assert_ok(probe_set_state(probe, far, PORT_ARMED));
	assert_ok(probe_set_state(probe, far, PORT_ACTIVE));
	ck_assert_uint_eq(sim_violations(sim, NULL), 0);
	assert_ok(probe_set_state(probe, near, PORT_ACTIVE));
	assert_violation("loop");
}

TEST(a_forwarding_loop_is_named_and_drops_packets)
{
	start_active(RING);
	write_route("a", port("h2", 1)->info.lid, 2);
	write_route("b", port("h2", 1)->info.lid, 2);
	write_route("c", port("h2", 1)->info.lid, 2);
	assert_fails(sim_check_loops, sim, "a forwarding loop for LID");
	assert_refused(ping(probe, port("h2", 1)), -ETIMEDOUT, "unroutable");
}

TEST(a_multicast_loop_is_found)
{
	start_active(RING);
	write_multicast("a", MLID, 0xe);
	write_multicast("b", MLID, 0xe);
	assert_passes(sim_check_loops, sim);
	write_multicast("c", MLID, 0xe);
	assert_fails(sim_check_loops, sim, "a forwarding loop for LID 49152");
	ck_assert_uint_gt(sim_multicast_copies(probe->port, MLID, port("h1", 1)), 1);
}

TEST(the_judge_sees_what_devices_accept_but_traffic_would_not)
{
	start(SMALL_TREE);
	assert_fails(sim_check_active, probe->port, "is Init");
	assert_fails(sim_check_lids, probe->port, "has no LID");
	start_active(SMALL_TREE);
	assert_ok(set_field(port("h1", 1), neighbor_mtu, 4));
	assert_fails(sim_check_active, probe->port, "but its peer");
	assert_ok(set_field(port("h1", 1), sm_lid, 2));
	assert_fails(sim_check_lids, probe->port, "which others do not");
	assert_ok(set_field(port("h1", 1), lid, 1));
	assert_fails(sim_check_lids, probe->port, "share LID 1");
	sim_excuse(sim_node(sim, "h1"), true);
	assert_passes(sim_check, probe->port);
}
