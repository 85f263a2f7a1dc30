/* PortInfo: what a device rejects, port states, link training, speeds and the M_Key. */
#include "tests/sim/fixture.h"

#define KEY 0x1234

#define FIELD(name) offsetof(struct port_info, name), sizeof(((struct port_info *)0)->name)

static const struct bad_field {
	const char *node;
	unsigned port;
	size_t offset, size;
	unsigned value;
	const char *rule;
} bad_fields[] = {
	{ "h1", 1, FIELD(lid), 0, "lid" },
	{ "h1", 1, FIELD(lid), 0xc000, "lid" },
	{ "leaf0", 0, FIELD(lid), 0, "lid" },
	{ "h1", 1, FIELD(sm_lid), 0, "sm-lid" },
	{ "h1", 1, FIELD(sm_lid), 0xffff, "sm-lid" },
	{ "h1", 1, FIELD(neighbor_mtu), 0, "mtu" },
	{ "leaf0", 2, FIELD(neighbor_mtu), 6, "mtu" },
	{ "h1", 1, FIELD(operational_vls), 5, "lanes" },
	{ "h1", 1, FIELD(width_enabled), 8, "link-rate" },
	{ "h1", 1, FIELD(speed_enabled), 8, "link-rate" },
	{ "h1", 1, FIELD(ext_speed_enabled), 4, "link-rate" },
	{ "h1", 1, FIELD(ext2_speed_enabled), 1, "link-rate" },
	{ "h1", 1, FIELD(phys_state), PHYS_LINK_UP, "physical-state" },
	{ "h1", 1, FIELD(link_down_default), 3, "physical-state" },
	{ "h1", 1, FIELD(state), PORT_INIT, "port-state" },
	{ "h1", 1, FIELD(state), PORT_ACTIVE, "port-state" },
	{ "h1", 1, FIELD(state), 5, "port-state" },
	{ "leaf0", 4, FIELD(state), PORT_ARMED, "port-state" },
	{ "leaf0", 0, FIELD(state), PORT_ARMED, "base-port-0" },
	{ "leaf0", 0, FIELD(lmc), 1, "base-port-0" },
	{ "leaf0", 0, FIELD(neighbor_mtu), 3, "base-port-0" },
	{ "leaf0", 0, FIELD(client_reregister), 1, "reregister" },
};

TEST_LOOP(one_bad_field_spoils_a_port_info, ARRAY_SIZE(bad_fields))
{
	const struct bad_field *row = &bad_fields[_i];
	struct port_info good, bad;
	struct port *target;
	char *field = (char *)&bad + row->offset;

	start(SMALL_TREE);
	target = port(row->node, row->port);
	good = probe_writable_info(target);
	good.vl_high_limit = 9;
	bad = good;
	if (row->size == 1)
		*field = row->value;
	else
		memcpy(field, &(uint16_t){ row->value }, row->size);
	assert_rejected(probe_set_port(probe, target, &bad), BAD_VALUE, row->rule);
	ck_assert_uint_eq(target->info.vl_high_limit, 0);
	assert_ok(probe_set_port(probe, target, &good));
	ck_assert_uint_eq(target->info.vl_high_limit, 9);
}

TEST(a_lid_is_aligned_to_its_lmc)
{
	start(SMALL_TREE);
	assert_ok(set_field(port("h1", 1), lid, 6));
	assert_rejected(set_field(port("h1", 1), lmc, 2), BAD_VALUE, "lid");
	assert_ok(set_field(port("h1", 1), lmc, 1));
}

TEST(capabilities_limit_what_may_be_set)
{
	start(SMALL_TREE);
	set_model("leaf0", enforcement_cap, 0);
	set_model("h1", client_reregister, false);
	set_model("h2", mtu_cap, 4);
	assert_rejected(set_field(port("leaf0", 2), enforce_inbound, 1), BAD_VALUE, "enforcement");
	assert_rejected(set_field(port("h1", 1), client_reregister, 1), BAD_VALUE, "reregister");
	assert_rejected(set_field(port("h2", 1), neighbor_mtu, 5), BAD_VALUE, "mtu");
}

TEST(zero_means_no_change_only_for_some_fields)
{
	struct port_info info;
	const struct port *target;

	start(SMALL_TREE);
	target = port("leaf0", 2);
	info = (struct port_info){ .neighbor_mtu = 4 };
	assert_ok(probe_set_port(probe, target, &info));
	ck_assert_uint_eq(target->info.operational_vls, 4);
	ck_assert_uint_eq(target->info.width_enabled, target->info.width_supported);
	ck_assert_uint_eq(target->info.link_down_default, PHYS_POLLING);
	ck_assert_uint_eq(target->info.neighbor_mtu, 4);
	ck_assert_uint_eq(target->info.hoq_life, 0);
}

TEST(both_ends_are_armed_before_either_is_active)
{
	struct port_info info;

	start(SMALL_TREE);
	assert_ok(probe_set_state(probe, port("h1", 1), PORT_ARMED));
	assert_rejected(probe_set_state(probe, port("h1", 1), PORT_ACTIVE), BAD_VALUE,
			"port-state");
	assert_rejected(probe_set_state(probe, port("h1", 1), PORT_ARMED), BAD_VALUE, "port-state");
	info = probe_writable_info(port("leaf0", 2));
	info.state = PORT_ARMED;
	info.phys_state = PHYS_POLLING;
	assert_rejected(probe_set_port(probe, port("leaf0", 2), &info), BAD_VALUE,
			"physical-state");
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_ARMED));
	assert_ok(probe_set_state(probe, port("h1", 1), PORT_ACTIVE));
	ck_assert_uint_eq(port("h1", 1)->info.state, PORT_ACTIVE);
}

static bool lose_one_response(struct port *from, void *mad, void *arg)
{
	if (!mad_method_is_response(((struct umad_hdr *)mad)->method))
		return true;
	sim_on_packet(sim, NULL, NULL);
	return false;
}

TEST(a_state_retried_after_a_lost_reply_is_refused_without_blame)
{
	start(SMALL_TREE);
	assert_ok(probe_get(probe, port("h1", 1), UMAD_SM_ATTR_PORT_INFO, 1));
	sim_on_packet(sim, lose_one_response, NULL);
	ck_assert_int_eq(probe_set_state(probe, port("h1", 1), PORT_ARMED), -ETIMEDOUT);
	assert_refused(probe_set_state(probe, port("h1", 1), PORT_ARMED), BAD_VALUE, "port-state");
	assert_ok(probe_get(probe, port("h1", 1), UMAD_SM_ATTR_PORT_INFO, 1));
	assert_rejected(probe_set_state(probe, port("h1", 1), PORT_ARMED), BAD_VALUE, "port-state");
}

TEST(a_state_for_a_link_that_just_fell_is_refused_without_blame)
{
	start(SMALL_TREE);
	wait_ms(1);
	sim_pull(port("leaf0", 2));
	assert_refused(probe_set_state(probe, port("leaf0", 2), PORT_ARMED), BAD_VALUE,
		       "port-state");
}

TEST(an_enhanced_port_0_must_be_activated)
{
	start(SMALL_TREE);
	set_model("leaf1", enhanced_port0, true);
	assert_ok(probe_bring_up(probe));
	assert_ok(ping(probe, port("leaf1", 0)));
	assert_ok(probe_set_state(probe, port("leaf1", 0), PORT_DOWN));
	assert_refused(ping(probe, port("leaf1", 0)), -ETIMEDOUT, "unroutable");
	assert_fails(sim_check_active, probe->port, "port 0 is Init");
}

TEST(down_loses_the_reply_and_the_link_trains_again)
{
	start_active(SMALL_TREE);
	ck_assert_int_eq(probe_set_state(probe, port("leaf0", 1), PORT_DOWN), -ETIMEDOUT);
	ck_assert_uint_eq(port("h0", 1)->info.state, PORT_INIT);
	ck_assert_uint_eq(sim_link_downs(port("h0", 1)), 1);
}

TEST(a_disabled_port_stays_down)
{
	start(SMALL_TREE);
	assert_ok(set_field(port("leaf0", 2), phys_state, PHYS_DISABLED));
	wait_ms(1000);
	ck_assert_uint_eq(port("h1", 1)->info.state, PORT_DOWN);
	assert_ok(set_field(port("leaf0", 2), phys_state, PHYS_POLLING));
	ck_assert_uint_eq(port("h1", 1)->info.state, PORT_DOWN);
	wait_ms(11);
	ck_assert_uint_eq(port("h1", 1)->info.state, PORT_INIT);
}

TEST(a_speed_takes_effect_at_the_next_training)
{
	start(SMALL_TREE);
	assert_ok(set_field(port("leaf0", 2), ext_speed_enabled, 30));
	ck_assert_int_eq(port_speed(port("h1", 1)), SPEED_EDR);
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_DOWN));
	wait_ms(11);
	ck_assert_int_eq(port_speed(port("h1", 1)), SPEED_QDR);
}

TEST_LOOP(links_train_at_every_speed, SPEED_XDR)
{
	enum link_speed speed = SPEED_SDR + _i;

	start(speed == SPEED_FDR10 ? "star 2 --rate 4xFDR10" : "star 2 --rate 4xXDR");
	sim_degrade(port("h1", 1), 1, speed);
	wait_ms(11);
	ck_assert_int_eq(port_speed(port("sw0", 2)), speed);
	ck_assert_uint_eq(port_lanes(port("sw0", 2)), 1);
}

TEST(fdr10_shows_only_in_the_vendor_attribute)
{
	start("star 2 --rate 4xFDR10");
	assert_ok(probe_get(probe, port("sw0", 0), UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, 2));
	ck_assert(mlnx_port_info_is_fdr10(probe->reply.smp.data));
	ck_assert_uint_eq(port("sw0", 2)->info.speed_active, 4);
	start("star 2");
	assert_refused(probe_get(probe, port("sw0", 0), UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, 2),
		       UNSUPPORTED, "unsupported");
}

TEST_LOOP(fdr10_is_turned_off_only_with_state_change_enable, 2)
{
	const uint8_t disabled[SMP_DATA_SIZE] = { [3] = _i };

	start("star 2 --rate 4xFDR10");
	assert_ok(probe_set(probe, port("sw0", 0), UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, 2, disabled));
	assert_ok(probe_set_state(probe, port("sw0", 2), PORT_DOWN));
	wait_ms(11);
	ck_assert_int_eq(port_speed(port("h1", 1)), _i ? SPEED_QDR : SPEED_FDR10);
}

TEST(ends_without_a_common_width_do_not_train)
{
	start(SMALL_TREE);
	assert_ok(set_field(port("h1", 1), width_enabled, 1));
	assert_ok(set_field(port("leaf0", 2), width_enabled, 2));
	assert_ok(probe_set_state(probe, port("leaf0", 2), PORT_DOWN));
	wait_ms(1000);
	ck_assert_int_eq(port("h1", 1)->info.state, PORT_DOWN);
}

static struct port_info read_port(const struct port *target, uint32_t modifier)
{
	struct port_info info;

	assert_ok(probe_get(probe, target, UMAD_SM_ATTR_PORT_INFO, modifier));
	port_info_decode(probe->reply.smp.data, &info);
	return info;
}

TEST(modifier_bit_31_is_needed_by_some_and_rejected_by_others)
{
	start(SMALL_TREE " --rate 4xNDR");
	set_model("h1", hides_extended_speeds, true);
	set_model("h2", old, true);
	ck_assert_uint_eq(read_port(port("h1", 1), 1).ext_speed_active, 0);
	ck_assert_uint_eq(read_port(port("h1", 1), 1 | PORT_INFO_EXTENDED_SPEEDS).ext_speed_active,
			  8);
	assert_rejected(probe_get(probe, port("h2", 1), UMAD_SM_ATTR_PORT_INFO,
				  1 | PORT_INFO_EXTENDED_SPEEDS),
			BAD_VALUE, "modifier-bit-31");
}

TEST(a_switch_has_capabilities_and_a_lid_on_port_0_only)
{
	start_active(SMALL_TREE);
	ck_assert_uint_ne(read_port(port("leaf0", 0), 0).capabilities, 0);
	ck_assert_uint_eq(read_port(port("leaf0", 0), 2).capabilities, 0);
	ck_assert_uint_eq(read_port(port("leaf0", 0), 2).lid, 0);
	assert_rejected(probe_get(probe, port("leaf0", 0), UMAD_SM_ATTR_PORT_INFO, 5), BAD_VALUE,
			"port-number");
}

TEST_LOOP(an_end_port_is_set_only_through_itself, 2)
{
	struct port_info info;
	uint8_t data[SMP_DATA_SIZE];

	start(_i ? "Switch 2 \"s\"\n[1] \"n\"[1]\n[2] \"n\"[2]\nRt 2 \"n\"\n" :
		   "Switch 2 \"s\"\n[1] \"n\"[1]\n[2] \"n\"[2]\nCa 2 \"n\"\n");
	info = probe_writable_info(port("n", 2));
	port_info_encode(&info, data);
	assert_rejected(probe_set(probe, port("n", 1), UMAD_SM_ATTR_PORT_INFO, 2, data), BAD_VALUE,
			"port-number");
	assert_ok(probe_set(probe, port("n", 2), UMAD_SM_ATTR_PORT_INFO, 2, data));
	assert_ok(probe_bring_up(probe));
	assert_passes(sim_check, probe->port);
}

TEST(client_reregister_is_echoed_but_not_kept)
{
	struct port_info info;

	start(SMALL_TREE);
	assert_ok(set_field(port("h1", 1), client_reregister, 1));
	port_info_decode(probe->reply.smp.data, &info);
	ck_assert(info.client_reregister);
	ck_assert(!read_port(port("h1", 1), 1).client_reregister);
	ck_assert_uint_eq(sim_reregistrations(port("h1", 1)), 1);
}

static struct port *protect(unsigned level, unsigned lease)
{
	struct port_info info = probe_writable_info(port("h1", 1));

	info.m_key = KEY;
	info.m_key_protection = level;
	info.m_key_lease = lease;
	assert_ok(probe_set_port(probe, port("h1", 1), &info));
	return port("h1", 1);
}

TEST_LOOP(a_wrong_m_key_at_each_protection_level, 4)
{
	struct port *target;

	start(SMALL_TREE);
	target = protect(_i, 0);
	if (_i < 2)
		ck_assert_uint_eq(read_port(target, 1).m_key, _i ? 0 : KEY);
	else
		assert_refused(probe_get(probe, target, UMAD_SM_ATTR_NODE_INFO, 0), -ETIMEDOUT,
			       "m-key");
	assert_refused(set_field(target, lid, 7), -ETIMEDOUT, "m-key");
	ck_assert_uint_eq(target->info.m_key_violations, _i < 2 ? 1 : 2);
	probe->m_key = KEY;
	ck_assert_uint_eq(read_port(target, 1).m_key, KEY);
	assert_ok(set_field(target, m_key_violations, 0));
	ck_assert_uint_eq(target->info.m_key_violations, 0);
}

TEST_LOOP(the_m_key_lease_lapses_unless_the_manager_calls, 3)
{
	bool manager_calls = _i == 1, endless = _i == 2;
	struct port *target;

	start(SMALL_TREE);
	target = protect(2, endless ? 0 : 5);
	wait_ms(10000);
	ck_assert_int_eq(probe_get(probe, target, UMAD_SM_ATTR_NODE_INFO, 0), -ETIMEDOUT);
	wait_ms(4000);
	ck_assert_uint_eq(target->info.m_key_protection, 2);
	probe->m_key = KEY;
	if (manager_calls)
		assert_ok(probe_get(probe, target, UMAD_SM_ATTR_NODE_INFO, 0));
	wait_ms(1000);
	ck_assert_uint_eq(target->info.m_key_protection, manager_calls || endless ? 2 : 0);
	ck_assert_uint_eq(target->info.m_key, KEY);
}
