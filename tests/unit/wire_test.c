/* The simulator shares mad/wire.c with the daemon, so libibmad has to vouch for its offsets. */
#include "tests/unit/unit.h"

#include <infiniband/mad.h>

#include "mad/wire.h"
#include "util/rng.h"

static uint64_t wire[8];

static void scramble(uint64_t seed)
{
	struct rng rng = { seed };

	for (size_t i = 0; i < 8; i++)
		wire[i] = rng_next(&rng);
}

#define SAME(member, field) ck_assert_uint_eq(info.member, mad_get_field(wire, 0, IB_##field##_F))
#define SAME64(member, field) \
	ck_assert_uint_eq(info.member, mad_get_field64(wire, 0, IB_##field##_F))

TEST_LOOP(port_info_is_read_as_libibmad_reads_it, 16)
{
	struct port_info info = { 0 }, again = { 0 };

	scramble(_i);
	port_info_decode(wire, &info);
	SAME64(m_key, PORT_MKEY);
	SAME64(gid_prefix, PORT_GID_PREFIX);
	SAME(lid, PORT_LID);
	SAME(sm_lid, PORT_SMLID);
	SAME(capabilities, PORT_CAPMASK);
	SAME(capabilities2, PORT_CAPMASK2);
	SAME(diag_code, PORT_DIAG);
	SAME(m_key_lease, PORT_MKEY_LEASE);
	SAME(local_port, PORT_LOCAL_PORT);
	SAME(width_enabled, PORT_LINK_WIDTH_ENABLED);
	SAME(width_supported, PORT_LINK_WIDTH_SUPPORTED);
	SAME(width_active, PORT_LINK_WIDTH_ACTIVE);
	SAME(speed_supported, PORT_LINK_SPEED_SUPPORTED);
	SAME(speed_active, PORT_LINK_SPEED_ACTIVE);
	SAME(speed_enabled, PORT_LINK_SPEED_ENABLED);
	SAME(ext_speed_active, PORT_LINK_SPEED_EXT_ACTIVE);
	SAME(ext_speed_supported, PORT_LINK_SPEED_EXT_SUPPORTED);
	SAME(ext_speed_enabled, PORT_LINK_SPEED_EXT_ENABLED);
	SAME(state, PORT_STATE);
	SAME(phys_state, PORT_PHYS_STATE);
	SAME(link_down_default, PORT_LINK_DOWN_DEF);
	SAME(m_key_protection, PORT_MKEY_PROT_BITS);
	SAME(lmc, PORT_LMC);
	SAME(neighbor_mtu, PORT_NEIGHBOR_MTU);
	SAME(sm_sl, PORT_SMSL);
	SAME(vl_cap, PORT_VL_CAP);
	SAME(init_type, PORT_INIT_TYPE);
	SAME(vl_high_limit, PORT_VL_HIGH_LIMIT);
	SAME(vl_arb_high_cap, PORT_VL_ARBITRATION_HIGH_CAP);
	SAME(vl_arb_low_cap, PORT_VL_ARBITRATION_LOW_CAP);
	SAME(init_type_reply, PORT_INIT_TYPE_REPLY);
	SAME(mtu_cap, PORT_MTU_CAP);
	SAME(vl_stall_count, PORT_VL_STALL_COUNT);
	SAME(hoq_life, PORT_HOQ_LIFE);
	SAME(operational_vls, PORT_OPER_VLS);
	SAME(enforce_inbound, PORT_PART_EN_INB);
	SAME(enforce_outbound, PORT_PART_EN_OUTB);
	SAME(filter_raw_inbound, PORT_FILTER_RAW_INB);
	SAME(filter_raw_outbound, PORT_FILTER_RAW_OUTB);
	SAME(m_key_violations, PORT_MKEY_VIOL);
	SAME(p_key_violations, PORT_PKEY_VIOL);
	SAME(q_key_violations, PORT_QKEY_VIOL);
	SAME(guid_cap, PORT_GUID_CAP);
	SAME(client_reregister, PORT_CLIENT_REREG);
	SAME(subnet_timeout, PORT_SUBN_TIMEOUT);
	SAME(resp_time, PORT_RESP_TIME_VAL);
	SAME(phys_error_threshold, PORT_LOCAL_PHYS_ERR);
	SAME(overrun_threshold, PORT_OVERRUN_ERR);
	SAME(max_credit_hint, PORT_MAX_CREDIT_HINT);
	SAME(round_trip_latency, PORT_LINK_ROUND_TRIP);

	port_info_encode(&info, wire);
	port_info_decode(wire, &again);
	ck_assert_mem_eq(&info, &again, sizeof(info));
}

TEST_LOOP(node_info_is_read_as_libibmad_reads_it, 16)
{
	struct node_info info;

	scramble(_i);
	node_info_decode(wire, &info);
	SAME64(system_guid, NODE_SYSTEM_GUID);
	SAME64(node_guid, NODE_GUID);
	SAME64(port_guid, NODE_PORT_GUID);
	SAME(revision, NODE_REVISION);
	SAME(vendor_id, NODE_VENDORID);
	SAME(device_id, NODE_DEVID);
	SAME(partition_cap, NODE_PARTITION_CAP);
	SAME(type, NODE_TYPE);
	SAME(num_ports, NODE_NPORTS);
	SAME(local_port, NODE_LOCAL_PORT);
}

TEST_LOOP(switch_info_is_read_as_libibmad_reads_it, 16)
{
	struct switch_info info;

	scramble(_i);
	switch_info_decode(wire, &info);
	SAME(linear_cap, SW_LINEAR_FDB_CAP);
	SAME(linear_top, SW_LINEAR_FDB_TOP);
	SAME(random_cap, SW_RANDOM_FDB_CAP);
	SAME(multicast_cap, SW_MCAST_FDB_CAP);
	SAME(multicast_top, SW_MCAST_FDB_TOP);
	SAME(lids_per_port, SW_LIDS_PER_PORT);
	SAME(enforcement_cap, SW_PARTITION_ENFORCE_CAP);
	SAME(default_port, SW_DEF_PORT);
	SAME(life_time, SW_LIFE_TIME);
	SAME(port_state_change, SW_STATE_CHANGE);
	SAME(optimized_sl2vl, SW_OPT_SLTOVL_MAPPING);
	SAME(inbound_enforcement_cap, SW_PARTITION_ENF_INB);
	SAME(outbound_enforcement_cap, SW_PARTITION_ENF_OUTB);
	SAME(enhanced_port0, SW_ENHANCED_PORT0);
}

TEST_LOOP(sm_info_is_read_as_libibmad_reads_it, 16)
{
	struct sm_info info;

	scramble(_i);
	sm_info_decode(wire, &info);
	SAME64(guid, SMINFO_GUID);
	SAME64(sm_key, SMINFO_KEY);
	SAME(activity, SMINFO_ACT);
	SAME(priority, SMINFO_PRIO);
	SAME(state, SMINFO_STATE);
}
