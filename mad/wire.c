/* The field tables of subnet management attributes. Offsets come from iba/ib_types.h. */
#include "mad/wire.h"

#include <endian.h>
#include <iba/ib_types.h>
#include <string.h>

#include "mad/field.h"
#include "util/macros.h"

#define HOST struct mad_header
#define WIRE struct umad_hdr
static const struct field header_fields[] = {
	WORD(base_version, base_version),
	WORD(mgmt_class, mgmt_class),
	WORD(class_version, class_version),
	WORD(method, method),
	WORD(status, status),
	WORD(class_specific, class_specific),
	WORD(tid, tid),
	WORD(attribute, attr_id),
	WORD(modifier, attr_mod),
};
#undef HOST
#undef WIRE

void mad_header_decode(const void *wire, struct mad_header *header)
{
	DECODE(header_fields, wire, header);
}

void mad_header_encode(const struct mad_header *header, void *wire)
{
	ENCODE(header_fields, header, memset(wire, 0, MAD_HEADER_SIZE));
}

#define HOST struct node_info
#define WIRE ib_node_info_t
static const struct field node_fields[] = {
	WORD(base_version, base_version),
	WORD(class_version, class_version),
	WORD(type, node_type),
	WORD(num_ports, num_ports),
	WORD(system_guid, sys_guid),
	WORD(node_guid, node_guid),
	WORD(port_guid, port_guid),
	WORD(partition_cap, partition_cap),
	WORD(device_id, device_id),
	WORD(revision, revision),
	BITS(local_port, port_num_vendor_id, 24, 8),
	BITS(vendor_id, port_num_vendor_id, 0, 24),
};
#undef HOST
#undef WIRE

void node_info_decode(const void *wire, struct node_info *info)
{
	DECODE(node_fields, wire, info);
}

void node_info_encode(const struct node_info *info, void *wire)
{
	ENCODE(node_fields, info, memset(wire, 0, SMP_DATA_SIZE));
}

#define HOST struct port_info
#define WIRE ib_port_info_t
static const struct field port_fields[] = {
	WORD(m_key, m_key),
	WORD(gid_prefix, subnet_prefix),
	WORD(lid, base_lid),
	WORD(sm_lid, master_sm_base_lid),
	WORD(capabilities, capability_mask),
	WORD(diag_code, diag_code),
	WORD(m_key_lease, m_key_lease_period),
	WORD(local_port, local_port_num),
	WORD(width_enabled, link_width_enabled),
	WORD(width_supported, link_width_supported),
	WORD(width_active, link_width_active),
	BITS(speed_supported, state_info1, 4, 4),
	BITS(state, state_info1, 0, 4),
	BITS(phys_state, state_info2, 4, 4),
	BITS(link_down_default, state_info2, 0, 4),
	BITS(m_key_protection, mkey_lmc, 6, 2),
	BITS(lmc, mkey_lmc, 0, 3),
	BITS(speed_active, link_speed, 4, 4),
	BITS(speed_enabled, link_speed, 0, 4),
	BITS(neighbor_mtu, mtu_smsl, 4, 4),
	BITS(sm_sl, mtu_smsl, 0, 4),
	BITS(vl_cap, vl_cap, 4, 4),
	BITS(init_type, vl_cap, 0, 4),
	WORD(vl_high_limit, vl_high_limit),
	WORD(vl_arb_high_cap, vl_arb_high_cap),
	WORD(vl_arb_low_cap, vl_arb_low_cap),
	BITS(init_type_reply, mtu_cap, 4, 4),
	BITS(mtu_cap, mtu_cap, 0, 4),
	BITS(vl_stall_count, vl_stall_life, 5, 3),
	BITS(hoq_life, vl_stall_life, 0, 5),
	BITS(operational_vls, vl_enforce, 4, 4),
	BITS(enforce_inbound, vl_enforce, 3, 1),
	BITS(enforce_outbound, vl_enforce, 2, 1),
	BITS(filter_raw_inbound, vl_enforce, 1, 1),
	BITS(filter_raw_outbound, vl_enforce, 0, 1),
	WORD(m_key_violations, m_key_violations),
	WORD(p_key_violations, p_key_violations),
	WORD(q_key_violations, q_key_violations),
	WORD(guid_cap, guid_cap),
	BITS(client_reregister, subnet_timeout, 7, 1),
	BITS(mcast_pkey_trap_suppression, subnet_timeout, 5, 2),
	BITS(subnet_timeout, subnet_timeout, 0, 5),
	BITS(resp_time, resp_time_value, 0, 5),
	BITS(phys_error_threshold, error_threshold, 4, 4),
	BITS(overrun_threshold, error_threshold, 0, 4),
	WORD(max_credit_hint, max_credit_hint),
	/* XDR's fields are in a byte that the header still calls reserved. */
	BITS(ext2_speed_active, link_rt_latency, 29, 2),
	BITS(ext2_speed_supported, link_rt_latency, 27, 2),
	BITS(ext2_speed_enabled, link_rt_latency, 24, 3),
	BITS(round_trip_latency, link_rt_latency, 0, 24),
	WORD(capabilities2, capability_mask2),
	BITS(ext_speed_active, link_speed_ext, 4, 4),
	BITS(ext_speed_supported, link_speed_ext, 0, 4),
	BITS(ext_speed_enabled, link_speed_ext_enabled, 0, 5),
};
#undef HOST
#undef WIRE

void port_info_decode(const void *wire, struct port_info *info)
{
	DECODE(port_fields, wire, info);
}

void port_info_encode(const struct port_info *info, void *wire)
{
	ENCODE(port_fields, info, memset(wire, 0, SMP_DATA_SIZE));
}

#define HOST struct switch_info
#define WIRE ib_switch_info_t
static const struct field switch_fields[] = {
	WORD(linear_cap, lin_cap),
	WORD(random_cap, rand_cap),
	WORD(multicast_cap, mcast_cap),
	WORD(linear_top, lin_top),
	WORD(default_port, def_port),
	WORD(default_mcast_primary, def_mcast_pri_port),
	WORD(default_mcast_not_primary, def_mcast_not_port),
	BITS(life_time, life_state, 3, 5),
	BITS(port_state_change, life_state, 2, 1),
	BITS(optimized_sl2vl, life_state, 0, 2),
	WORD(lids_per_port, lids_per_port),
	WORD(enforcement_cap, enforce_cap),
	BITS(inbound_enforcement_cap, flags, 7, 1),
	BITS(outbound_enforcement_cap, flags, 6, 1),
	BITS(filter_raw_inbound_cap, flags, 5, 1),
	BITS(filter_raw_outbound_cap, flags, 4, 1),
	BITS(enhanced_port0, flags, 3, 1),
	WORD(multicast_top, mcast_top),
};
#undef HOST
#undef WIRE

void switch_info_decode(const void *wire, struct switch_info *info)
{
	DECODE(switch_fields, wire, info);
}

void switch_info_encode(const struct switch_info *info, void *wire)
{
	ENCODE(switch_fields, info, memset(wire, 0, SMP_DATA_SIZE));
}

#define HOST struct sm_info
#define WIRE ib_sm_info_t
static const struct field sm_fields[] = {
	WORD(guid, guid),
	WORD(sm_key, sm_key),
	WORD(activity, act_count),
	BITS(priority, pri_state, 4, 4),
	BITS(state, pri_state, 0, 4),
};
#undef HOST
#undef WIRE

void sm_info_decode(const void *wire, struct sm_info *info)
{
	DECODE(sm_fields, wire, info);
}

void sm_info_encode(const struct sm_info *info, void *wire)
{
	ENCODE(sm_fields, info, memset(wire, 0, SMP_DATA_SIZE));
}

#define HOST struct notice
#define WIRE ib_mad_notice_attr_t
static const struct field notice_fields[] = {
	BITS(is_generic, generic_type, 7, 1),
	BITS(type, generic_type, 0, 7),
	WORD(producer, g_or_v.generic.prod_type_lsb),
	WORD(number, g_or_v.generic.trap_num),
	WORD(issuer_lid, issuer_lid),
};
static const struct field link_state_fields[] = {
	WORD(lid, data_details.ntc_128.sw_lid),
};
static const struct field link_error_fields[] = {
	WORD(lid, data_details.ntc_129_131.lid),
	WORD(port, data_details.ntc_129_131.port_num),
};
static const struct field local_change_fields[] = {
	WORD(lid, data_details.ntc_144.lid),
	BITS(other_changes, data_details.ntc_144.local_changes, 0, 1),
	WORD(capabilities, data_details.ntc_144.new_cap_mask),
	WORD(changes, data_details.ntc_144.change_flgs),
};
static const struct field source_lid_fields[] = {
	WORD(lid, data_details.ntc_145.lid),
};
#undef HOST
#undef WIRE

static const struct trap_layout {
	uint16_t first, last;
	const struct field *fields;
	size_t count;
} trap_layouts[] = {
	{ 128, 128, link_state_fields, ARRAY_SIZE(link_state_fields) },
	{ 129, 131, link_error_fields, ARRAY_SIZE(link_error_fields) },
	{ 144, 144, local_change_fields, ARRAY_SIZE(local_change_fields) },
	{ 145, 145, source_lid_fields, ARRAY_SIZE(source_lid_fields) },
	{ 256, 259, source_lid_fields, ARRAY_SIZE(source_lid_fields) },
};

static struct trap_layout details_of(const struct notice *notice)
{
	for (size_t i = 0; i < ARRAY_SIZE(trap_layouts) && notice->is_generic; i++)
		if (notice->number >= trap_layouts[i].first &&
		    notice->number <= trap_layouts[i].last)
			return trap_layouts[i];
	return (struct trap_layout){ .fields = notice_fields, .count = 0 };
}

void notice_decode(const void *wire, struct notice *notice)
{
	struct trap_layout details;

	DECODE(notice_fields, wire, memset(notice, 0, sizeof(*notice)));
	details = details_of(notice);
	fields_decode(details.fields, details.count, wire, notice);
}

void notice_encode(const struct notice *notice, void *wire)
{
	struct trap_layout details = details_of(notice);

	ENCODE(notice_fields, notice, memset(wire, 0, SMP_DATA_SIZE));
	fields_encode(details.fields, details.count, notice, wire);
}

void pkey_block_decode(const void *wire, uint16_t keys[PKEY_BLOCK_SIZE])
{
	memcpy(keys, wire, SMP_DATA_SIZE);
	for (int i = 0; i < PKEY_BLOCK_SIZE; i++)
		keys[i] = be16toh(keys[i]);
}

void pkey_block_encode(const uint16_t keys[PKEY_BLOCK_SIZE], void *wire)
{
	uint16_t block[PKEY_BLOCK_SIZE];

	for (int i = 0; i < PKEY_BLOCK_SIZE; i++)
		block[i] = htobe16(keys[i]);
	memcpy(wire, block, SMP_DATA_SIZE);
}

bool mlnx_port_info_is_fdr10(const void *wire)
{
	return ((const uint8_t *)wire)[offsetof(ib_mlnx_ext_port_info_t, link_speed_active)] & 1;
}
