/* Virtual ports: each reading, each misfit, and what a function can send and receive. */
#include "mad/virtualization.h"
#include "sim/model/vports.h"
#include "tests/sim/fixture.h"

#define FULL_DEFAULT 0xffff
#define TENANT	     0x8012

/* Functions at these indexes of h3, whose GUIDs are GUID(index). */
#define NEAR	    1
#define FAR	    130
#define GUID(index) (0x2100 + (index))

static struct port *host, *near, *far;
static struct sim_reading reading;

static struct port *run(struct port *where, unsigned index)
{
	struct port *function = sim_add_function(
		sim, &(struct sim_function){ .guid = GUID(index), .description = "vm" });

	sim_start_function(function, where, index);
	return function;
}

static void start_with(struct sim_virtualization how)
{
	start_active(SMALL_TREE);
	host = port("h3", 1);
	reading = how.reading;
	sim_virtualize(host, &how);
	near = run(host, NEAR);
	far = run(host, FAR);
}

#define start_reading(...) start_with((struct sim_virtualization){ .reading = { __VA_ARGS__ } })
#define start_misfit(kind) start_with((struct sim_virtualization){ .misfit = (kind) })

static uint32_t at(unsigned index)
{
	return reading.index_is_low ? index : index << 16;
}

static struct virtualization_info overview(void)
{
	struct virtualization_info info;

	assert_ok(probe_get(probe, host, ATTR_VIRTUALIZATION_INFO, 0));
	virtualization_info_decode(probe->reply.smp.data, &info);
	return info;
}

static void set_overview(struct virtualization_info info)
{
	uint8_t data[SMP_DATA_SIZE];

	virtualization_info_encode(&info, data);
	assert_ok(probe_set(probe, host, ATTR_VIRTUALIZATION_INFO, 0, data));
}

static struct vport_info read_vport(uint32_t modifier)
{
	struct vport_info info;

	assert_ok(probe_get(probe, host, ATTR_VPORT_INFO, modifier));
	vport_info_decode(probe->reply.smp.data, &info);
	return info;
}

static int set_vport(unsigned index, unsigned lid, unsigned state)
{
	uint8_t data[SMP_DATA_SIZE];

	vport_info_encode(&(struct vport_info){ .lid = lid, .state = state }, data);
	return probe_set(probe, host, ATTR_VPORT_INFO, at(index), data);
}

static int set_keys(uint32_t modifier, uint16_t key)
{
	uint16_t block[PKEY_BLOCK_SIZE] = { htobe16(FULL_DEFAULT), htobe16(key) };

	return probe_set(probe, host, ATTR_VPORT_PKEY_TABLE, modifier, block);
}

static void route_like_host(unsigned lid)
{
	for_each_node(node, sim_fabric(sim)) {
		struct switch_info info = node->switch_info;

		if (!node_is_switch(node))
			continue;
		write_route(node->name, lid, sim_lft(node, host->info.lid));
		info.linear_top = MAX(info.linear_top, lid);
		assert_ok(probe_set_switch(probe, node, &info));
	}
}

static void bring_up(unsigned index, unsigned lid)
{
	route_like_host(lid);
	assert_ok(set_keys(index << 16, TENANT));
	assert_ok(set_vport(index, lid, PORT_ACTIVE));
}

TEST(every_reading_has_a_number_of_its_own)
{
	struct sim_reading last = sim_reading(SIM_READINGS - 1), one = sim_reading(256 + 2);

	ck_assert(last.index_is_low && last.needs_active_port && last.has_separate_table0);
	ck_assert(last.unknown_index == SIM_UNKNOWN_IS_VPORT0 &&
		  last.clearing == SIM_CLEARED_BY_READING);
	ck_assert(one.pkey_index_is_low && !one.index_is_low &&
		  one.activation == SIM_ARMING_REQUIRED);
}

TEST_LOOP(the_index_and_the_block_are_in_either_half, 16)
{
	struct vnode_info node;

	start_with((struct sim_virtualization){ .reading = sim_reading(_i) });
	ck_assert(port_has2(host, CAP2_VIRTUALIZATION));
	ck_assert_uint_eq(overview().index_top, FAR);
	ck_assert_uint_eq(read_vport(0).guid, host->guid);
	ck_assert_uint_eq(read_vport(0).lid, host->info.lid);
	ck_assert_uint_eq(read_vport(at(FAR)).guid, GUID(FAR));
	if (reading.checks_unused_bits)
		assert_refused(probe_get(probe, host, ATTR_VPORT_INFO, at(FAR) ^ FAR * 0x10001),
			       BAD_VALUE, "vport");
	else
		ck_assert_uint_eq(read_vport(at(FAR) ^ FAR * 0x10001).guid, host->guid);
	assert_ok(probe_get(probe, host, ATTR_VNODE_INFO, at(NEAR)));
	vnode_info_decode(probe->reply.smp.data, &node);
	ck_assert(node.guid == GUID(NEAR) && node.partition_cap == 128);
	assert_ok(probe_get(probe, host, ATTR_VNODE_DESCRIPTION, at(NEAR)));
	ck_assert_str_eq((char *)probe->reply.smp.data, "vm");
	assert_ok(probe_get(probe, host, ATTR_VPORT_STATE,
			    reading.state_block_is_high ? 1 << 16 : 1));
	ck_assert_mem_eq(probe->reply.smp.data, "\x11\x21\x11", 3);
	assert_ok(set_keys(reading.pkey_index_is_low ? 1 << 16 | FAR : FAR << 16 | 1, TENANT));
	ck_assert(sim_pkey(far, 33) == TENANT && !sim_pkey(near, 33) && !sim_pkey(host, 33));
	ck_assert_uint_eq(sim_vport_smps(sim, NULL, UMAD_METHOD_SET), 1);
}

TEST_LOOP(arming_is_optional_required_or_refused, 3)
{
	start_reading(.activation = _i);
	ck_assert_int_eq(set_vport(NEAR, 40, PORT_ACTIVE),
			 _i == SIM_ARMING_REQUIRED ? BAD_VALUE : 0);
	ck_assert_int_eq(set_vport(FAR, 41, PORT_ARMED), _i == SIM_ARMING_REFUSED ? BAD_VALUE : 0);
	assert_ok(set_vport(FAR, 41, PORT_ACTIVE));
	ck_assert(far->info.state == PORT_ACTIVE && far->info.lid == 41);
	assert_refused(set_vport(FAR, 0, 0), BAD_VALUE, "vport");
	assert_rejected(set_vport(FAR, 0xc000, 0), BAD_VALUE, "lid");
	assert_ok(set_vport(FAR, 41, PORT_DOWN));
	ck_assert_uint_eq(far->info.state, PORT_INIT);
}

TEST_LOOP(a_function_may_have_to_wait_for_its_port, 2)
{
	start_reading(.needs_active_port = _i);
	bring_up(NEAR, 40);
	sim_retrain(host, NS_PER_MS);
	ck_assert_uint_eq(near->info.state, PORT_DOWN);
	wait_ms(2);
	ck_assert(near->info.state == PORT_INIT && near->info.lid == 40 && sim_pkey(near, 1));
	ck_assert_int_eq(set_vport(NEAR, 40, PORT_ACTIVE), _i ? BAD_VALUE : 0);
}

TEST_LOOP(the_change_bit_is_cleared_in_one_of_three_ways, 6)
{
	unsigned clearing = _i / 2, written = _i % 2;

	start_reading(.clearing = clearing);
	ck_assert(overview().state_change);
	ck_assert_int_eq(overview().state_change, clearing != SIM_CLEARED_BY_READING);
	set_overview((struct virtualization_info){ .state_change = written });
	ck_assert_int_eq(overview().state_change,
			 clearing == (written ? SIM_CLEARED_BY_ZERO : SIM_CLEARED_BY_ONE));
	sim_stop_function(near);
	ck_assert(overview().state_change);
}

TEST(functions_may_be_hidden_until_virtualization_is_enabled)
{
	start_reading(.hidden_until_enabled = true, .starts_with_key = true);
	ck_assert(near->info.state == PORT_DOWN && !overview().index_top);
	assert_refused(probe_get(probe, host, ATTR_VPORT_INFO, at(NEAR)), BAD_VALUE, "vport");
	set_overview((struct virtualization_info){ .enabled = 1 });
	ck_assert(read_vport(at(NEAR)).state == PORT_INIT && sim_pkey(near, 0) == FULL_DEFAULT);
	sim_reboot(host->node, NS_PER_MS);
	wait_ms(20);
	ck_assert(!overview().enabled && near->info.state == PORT_DOWN);
}

TEST_LOOP(vport_0_has_the_ports_keys_or_its_own, 2)
{
	start_reading(.has_separate_table0 = _i);
	assert_ok(set_keys(0, TENANT));
	ck_assert_uint_eq(sim_pkey(host, 1), _i ? 0 : TENANT);
	assert_ok(probe_get(probe, host, ATTR_VPORT_PKEY_TABLE, 0));
	ck_assert_mem_eq(probe->reply.smp.data, "\xff\xff\x80\x12", 4);
}

TEST(an_unknown_index_gives_zeros_or_vport_0)
{
	start_reading(.unknown_index = SIM_UNKNOWN_IS_ZEROS);
	ck_assert_uint_eq(read_vport(at(5)).guid, 0);
	start_reading(.unknown_index = SIM_UNKNOWN_IS_VPORT0);
	ck_assert_uint_eq(read_vport(at(5)).guid, host->guid);
	assert_refused(set_vport(5, 40, 0), BAD_VALUE, "vport");
}

TEST_LOOP(misfits_put_keys_in_the_wrong_place, 7)
{
	static const struct {
		enum sim_misfit misfit;
		uint32_t modifier;
		bool host, near, far;
	} rows[] = {
		{ SIM_IGNORES_INDEX, NEAR << 16, .host = true },
		{ SIM_PKEY_INDEX_ABOVE, 0, .near = true },
		{ SIM_PKEY_INDEX_BELOW, NEAR << 16, .host = true },
		{ SIM_PKEY_INDEX_IN_BYTES, FAR << 8, .far = true },
		{ SIM_PKEYS_TO_ANOTHER, FAR << 16, .near = true },
		{ SIM_PKEYS_TO_ALL, FAR << 16, .near = true, .far = true },
		{ SIM_DROPS_SETS, FAR << 16, .far = false },
	};

	start_misfit(rows[_i].misfit);
	assert_ok(set_keys(rows[_i].modifier, TENANT));
	ck_assert_mem_eq(probe->reply.smp.data, "\xff\xff\x80\x12", 4);
	ck_assert_int_eq(sim_pkey(host, 1) == TENANT, rows[_i].host);
	ck_assert_int_eq(sim_pkey(near, 1) == TENANT, rows[_i].near);
	ck_assert_int_eq(sim_pkey(far, 1) == TENANT, rows[_i].far);
}

TEST(misfits_give_wrong_answers_or_none)
{
	start_misfit(SIM_NEVER_ANSWERS);
	assert_refused(probe_get(probe, host, ATTR_VIRTUALIZATION_INFO, 0), -ETIMEDOUT, "vport");
	start_misfit(SIM_REFUSES_ALL);
	assert_refused(probe_get(probe, host, ATTR_VPORT_STATE, 0), UNSUPPORTED, "unsupported");
	start_misfit(SIM_ZERO_GUIDS);
	ck_assert(!read_vport(at(FAR)).guid && read_vport(at(FAR)).state == PORT_INIT);
	start_misfit(SIM_EQUAL_GUIDS);
	ck_assert_uint_eq(read_vport(at(FAR)).guid, GUID(NEAR));
	start_misfit(SIM_HIGHER_REVISION);
	ck_assert_uint_eq(overview().revision, 1);
	start_misfit(SIM_TOP_BEYOND_CAP);
	ck_assert_uint_gt(overview().index_top, overview().vport_cap);
}

static struct vport_notice await_trap(void)
{
	struct vport_notice notice = { 0 };

	probe->received = 0;
	wait_ms(1);
	if (probe->received)
		vport_notice_decode(probe->reply.smp.data, &notice);
	return notice;
}

TEST_LOOP(changes_raise_vendor_traps_unless_those_are_lost, 2)
{
	struct vport_notice notice;

	start_with((struct sim_virtualization){ .loses_traps = _i });
	wait_ms(1);
	add_agent(probe, UMAD_CLASS_SUBN_LID_ROUTED, 0, METHOD(TRAP));
	sim_stop_function(near);
	notice = await_trap();
	ck_assert_uint_eq(notice.number, _i ? 0 : TRAP_VPORT_STATE_CHANGE);
	ck_assert(_i || (notice.lid == host->info.lid && !(probe->reply.smp.data[0] & 0x80)));
	sim_describe(far->node, "renamed");
	notice = await_trap();
	ck_assert_uint_eq(notice.number, _i ? 0 : TRAP_VPORT_LOCAL_CHANGE);
	ck_assert(_i || (notice.index == FAR && notice.changes == NOTICE_CHANGED_DESCRIPTION));
}

TEST_LOOP(a_restart_a_move_or_a_reboot_erases_a_function, 3)
{
	start_reading(0);
	bring_up(NEAR, 40);
	if (_i == 2)
		sim_reboot(host->node, NS_PER_MS);
	else
		sim_start_function(near, _i ? port("h1", 1) : host, NEAR);
	wait_ms(20);
	ck_assert(near->info.state == PORT_INIT && !near->info.lid && !sim_pkey(near, 0));
	ck_assert_ptr_eq(sim_function_at(host, NEAR), _i == 1 ? NULL : near);
	ck_assert(port_has2(host, CAP2_VIRTUALIZATION));
}

TEST(data_needs_the_functions_key_and_the_switchs)
{
	struct port *other;

	start_reading(0);
	other = port("h1", 1);
	write_pkeys(other, FULL_DEFAULT, TENANT);
	bring_up(NEAR, 40);
	ck_assert(sim_reaches(other, near, TENANT, 0) && sim_reaches(near, other, TENANT, 0));
	ck_assert(!sim_reaches(other, host, TENANT, 0) && !sim_reaches(near, far, TENANT, 0));
	bring_up(FAR, 41);
	assert_ok(set_field(host->peer, enforce_inbound, 1));
	ck_assert(!sim_reaches(near, other, TENANT, 0) && sim_reaches(near, far, TENANT, 0));
	write_pkeys(host->peer, FULL_DEFAULT, TENANT);
	ck_assert(sim_reaches(near, other, TENANT, 0));
	write_multicast("leaf1", 0xc000, 1 << 1 | 1 << 2);
	ck_assert_uint_eq(sim_multicast_copies(port("h2", 1), 0xc000, near), 1);
	ck_assert_uint_eq(sim_multicast_copies(far, 0xc000, near), 1);
	sim_stop_function(near);
	ck_assert_uint_eq(sim_multicast_copies(far, 0xc000, near), 0);
	ck_assert(!sim_reaches(near, other, TENANT, 0) && !sim_reaches(other, near, TENANT, 0));
}

TEST_LOOP(a_function_may_share_a_lid, 2)
{
	struct sim_function wanted = { .guid = 0x77, .shares_lid = true, .lid_index = _i * NEAR };
	struct port *guest;

	start_reading(.starts_with_key = true);
	guest = sim_add_function(sim, &wanted);
	sim_start_function(guest, host, 2);
	bring_up(NEAR, 40);
	ck_assert(!sim_reaches(probe->port, guest, FULL_DEFAULT, 0));
	assert_ok(set_vport(2, 0, PORT_ACTIVE));
	ck_assert(!read_vport(at(2)).lid_required && guest->info.lid == (_i ? 40 : host->info.lid));
	ck_assert(sim_reaches(probe->port, guest, FULL_DEFAULT, 0));
	assert_passes(sim_check, probe->port);
}

TEST(the_judge_knows_the_lids_of_functions)
{
	start_reading(0);
	assert_passes(sim_check, probe->port);
	assert_fails(sim_check_functions, probe->port, "is Init");
	bring_up(NEAR, 40);
	assert_ok(set_vport(FAR, 40, PORT_ACTIVE));
	assert_passes(sim_check_functions, probe->port);
	assert_fails(sim_check, probe->port, "share LID 40");
	assert_ok(set_vport(FAR, 41, 0));
	assert_fails(sim_check, probe->port, "LID 41");
	route_like_host(41);
	assert_passes(sim_check, probe->port);
	write_route("leaf1", 41, 3);
	assert_fails(sim_check_loops, sim, "LID 41");
}

static void answer_query(bool with_grh, unsigned hop_limit)
{
	wait_ms(1);
	probe_prepare_response(probe, UMAD_METHOD_GET_RESP);
	probe->out.address.has_grh &= with_grh;
	probe->request.bytes[offsetof(struct umad_sa_packet, data) + 47] = hop_limit;
	assert_ok(probe_send(probe));
	wait_ms(1);
}

TEST(a_host_on_a_function_needs_a_grh_and_a_hop_limit)
{
	const struct sim_host *guest;
	struct error err;

	start_reading(0);
	add_agent(probe, UMAD_CLASS_SUBN_ADM, 1, METHOD(GET) | METHOD(SET));
	assert_ok(probe->transport->ops->claim_sm(probe->transport, &err));
	guest = sim_start_host(near, false);
	bring_up(NEAR, 40);
	wait_ms(1);
	ck_assert(probe->in.address.has_grh && probe->in.address.lid == 40);
	ck_assert_mem_eq(probe->in.address.gid + 8, "\0\0\0\0\0\0\x21\x01", 8);
	answer_query(false, 0);
	assert_refusal("gid");
	for (int i = 0; i < SIM_HOST_GROUPS + 1; i++)
		answer_query(true, 0);
	ck_assert(guest->groups == SIM_HOST_GROUPS && guest->local_paths == 1 && !guest->settled);
	wait_ms(1000);
	answer_query(true, 2);
	ck_assert(guest->settled);
	set_overview((struct virtualization_info){ .client_reregister = 1 });
	ck_assert(!guest->settled && sim_reregistrations(far) == 1);
}
