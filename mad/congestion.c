/* The field tables of congestion control. Offsets come from iba/ib_types.h. */
#include "mad/congestion.h"

#include <endian.h>
#include <iba/ib_types.h>
#include <string.h>

#include "mad/field.h"
#include "util/macros.h"

const struct mad_agent_spec cc_class = {
	.mgmt_class = UMAD_CLASS_CONG_MGMT,
	.class_version = CC_CLASS_VERSION,
};

#define HOST struct cc_info
#define WIRE ib_cong_info_t
static const struct field info_fields[] = {
	/* That header splits the 16 bits of CongestionInfo into two members. */
	{ 0, offsetof(HOST, capabilities), 2, 2, 0, 16 },
	WORD(table_blocks, ctrl_table_cap),
};
#undef HOST
#undef WIRE

void cc_info_decode(const void *wire, struct cc_info *info)
{
	DECODE(info_fields, wire, info);
}

void cc_info_encode(const struct cc_info *info, void *wire)
{
	memset(wire, 0, CC_DATA_SIZE);
	ENCODE(info_fields, info, wire);
}

#define HOST struct cc_key_info
#define WIRE ib_cong_key_info_t
static const struct field key_fields[] = {
	WORD(key, cc_key),
	BITS(protect, protect_bit, 15, 1),
	WORD(lease_period, lease_period),
	WORD(violations, violations),
};
#undef HOST
#undef WIRE

void cc_key_info_decode(const void *wire, struct cc_key_info *info)
{
	DECODE(key_fields, wire, info);
}

void cc_key_info_encode(const struct cc_key_info *info, void *wire)
{
	memset(wire, 0, CC_DATA_SIZE);
	ENCODE(key_fields, info, wire);
}

#define HOST struct cc_switch_setting
#define WIRE ib_sw_cong_setting_t
static const struct field switch_fields[] = {
	WORD(control_map, control_map),
	BITS(threshold, threshold_resv, 4, 4),
	WORD(packet_size, packet_size),
	BITS(starvation_threshold, cs_threshold_resv, 12, 4),
	WORD(starvation_delay, cs_return_delay),
	WORD(marking_rate, marking_rate),
};
#undef HOST
#undef WIRE

void cc_switch_setting_decode(const void *wire, struct cc_switch_setting *setting)
{
	const ib_sw_cong_setting_t *raw = wire;

	DECODE(switch_fields, wire, setting);
	memcpy(setting->victim_mask, raw->victim_mask, CC_PORT_MASK_SIZE);
	memcpy(setting->credit_mask, raw->credit_mask, CC_PORT_MASK_SIZE);
}

void cc_switch_setting_encode(const struct cc_switch_setting *setting, void *wire)
{
	ib_sw_cong_setting_t *raw = wire;

	memset(wire, 0, CC_DATA_SIZE);
	ENCODE(switch_fields, setting, wire);
	memcpy(raw->victim_mask, setting->victim_mask, CC_PORT_MASK_SIZE);
	memcpy(raw->credit_mask, setting->credit_mask, CC_PORT_MASK_SIZE);
}

#define HOST struct cc_port_setting
#define WIRE ib_sw_port_cong_setting_element_t
static const struct field port_fields[] = {
	BITS(valid, valid_ctrl_type_res_threshold, 7, 1),
	BITS(is_starvation, valid_ctrl_type_res_threshold, 6, 1),
	BITS(threshold, valid_ctrl_type_res_threshold, 0, 4),
	WORD(packet_size, packet_size),
	WORD(parameter, cong_param),
};
#undef HOST
#undef WIRE

void cc_port_block_decode(const void *wire, struct cc_port_setting block[CC_PORT_BLOCK_SIZE])
{
	for (size_t i = 0; i < CC_PORT_BLOCK_SIZE; i++)
		DECODE(port_fields, (const uint8_t *)wire + i * CC_PORT_ELEMENT_SIZE, &block[i]);
}

void cc_port_block_encode(const struct cc_port_setting block[CC_PORT_BLOCK_SIZE], void *wire)
{
	memset(wire, 0, CC_DATA_SIZE);
	for (size_t i = 0; i < CC_PORT_BLOCK_SIZE; i++)
		ENCODE(port_fields, &block[i], (uint8_t *)wire + i * CC_PORT_ELEMENT_SIZE);
}

#define HOST struct cc_ca_entry
#define WIRE ib_ca_cong_entry_t
static const struct field ca_entry_fields[] = {
	WORD(timer, ccti_timer),
	WORD(increase, ccti_increase),
	WORD(trigger_threshold, trigger_threshold),
	WORD(least_index, ccti_min),
};
#undef HOST
#undef WIRE

void cc_ca_setting_decode(const void *wire, struct cc_ca_setting *setting)
{
	const ib_ca_cong_setting_t *raw = wire;

	setting->port_control = be16toh(raw->port_control);
	setting->control_map = be16toh(raw->control_map);
	for (size_t sl = 0; sl < CC_NUM_SLS; sl++)
		DECODE(ca_entry_fields, &raw->entry_list[sl], &setting->entries[sl]);
}

void cc_ca_setting_encode(const struct cc_ca_setting *setting, void *wire)
{
	ib_ca_cong_setting_t *raw = wire;

	memset(wire, 0, CC_DATA_SIZE);
	raw->port_control = htobe16(setting->port_control);
	raw->control_map = htobe16(setting->control_map);
	for (size_t sl = 0; sl < CC_NUM_SLS; sl++)
		ENCODE(ca_entry_fields, &setting->entries[sl], &raw->entry_list[sl]);
}

void cc_table_block_decode(const void *wire, struct cc_table_block *block)
{
	const ib_cc_tbl_t *raw = wire;

	block->limit = be16toh(raw->ccti_limit);
	for (size_t i = 0; i < CC_TABLE_BLOCK_SIZE; i++)
		block->entries[i] = be16toh(raw->entry_list[i].shift_multiplier);
}

void cc_table_block_encode(const struct cc_table_block *block, void *wire)
{
	ib_cc_tbl_t *raw = wire;

	memset(wire, 0, CC_DATA_SIZE);
	raw->ccti_limit = htobe16(block->limit);
	for (size_t i = 0; i < CC_TABLE_BLOCK_SIZE; i++)
		raw->entry_list[i].shift_multiplier = htobe16(block->entries[i]);
}
