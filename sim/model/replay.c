/* Gives each device the capabilities, state, tables and counters that its original had. */
#include "sim/model/replay.h"

#include <string.h>

#include "mad/mellanox.h"
#include "mad/pma.h"
#include "sim/model/sma.h"
#include "sim/model/stand_in.h"

#define VL_ARB_BLOCK_SIZE 32

/* A capture names what an adapter's modifiers leave to the port by which the Get arrives. */
static struct capture_key key_for(const struct port *end, enum capture_agent agent,
				  uint16_t attribute, uint32_t modifier)
{
	struct capture_key key = { modifier, attribute, agent, end->num };

	if (agent != CAPTURE_SMA || node_is_switch(end->node))
		return key;
	if (attribute == UMAD_SM_ATTR_PORT_INFO || attribute == UMAD_SM_ATTR_MLNX_EXT_PORT_INFO) {
		key.modifier |= (uint8_t)modifier ? 0 : end->num;
		key.port = (uint8_t)key.modifier;
	} else if (attribute == UMAD_SM_ATTR_PKEY_TABLE) {
		key.modifier &= 0xffff;
	} else if (attribute == UMAD_SM_ATTR_VL_ARB_TABLE) {
		key.modifier &= 0xffff0000;
	} else if (attribute == UMAD_SM_ATTR_SLVL_TABLE) {
		key.modifier = 0;
	}
	return key;
}

const struct capture_answer *replay_answer(const struct port *end, enum capture_agent agent,
					   uint16_t attribute, uint32_t modifier)
{
	const struct capture_node *captured = device_of(end->node)->captured;

	return captured ? capture_find(captured, key_for(end, agent, attribute, modifier)) : NULL;
}

bool replay_drops(const struct packet *request, const struct capture_answer *captured)
{
	if (!captured || captured->status != CAPTURE_NO_ANSWER ||
	    request->header.method != UMAD_METHOD_GET)
		return false;
	refusal("captured", request->from, request->at,
		"the real device did not answer this Get of attribute 0x%04x",
		captured->key.attribute);
	return true;
}

static bool get(const struct port *port, enum capture_agent agent, uint16_t attribute,
		uint32_t modifier, uint8_t *data)
{
	return capture_get(device_of(port->node)->captured,
			   key_for(end_port_of(port), agent, attribute, modifier), data);
}

static bool hides_extended_speeds(const struct port *port)
{
	uint8_t data[CAPTURE_DATA_SIZE];
	struct port_info plain, whole;

	if (!get(port, CAPTURE_SMA, UMAD_SM_ATTR_PORT_INFO, port->num, data) ||
	    !replay_port_info(device_of(port->node)->captured, port, &whole))
		return false;
	port_info_decode(data, &plain);
	return whole.ext_speed_supported && !plain.ext_speed_supported;
}

static void learn_from_port(struct sim_model *model, const struct port *port)
{
	const struct capture_answer *wide = replay_answer(end_port_of(port), CAPTURE_PMA,
							  PMA_PORT_COUNTERS_EXTENDED, port->num);
	uint8_t data[CAPTURE_DATA_SIZE];
	struct node_info node;
	struct port_info info;

	model->hides_extended_speeds |= hides_extended_speeds(port);
	if (wide && wide->status == UMAD_STATUS_ATTR_NOT_SUPPORTED)
		model->extended_counters = false;
	if (get(port, CAPTURE_SMA, UMAD_SM_ATTR_NODE_INFO, 0, data)) {
		node_info_decode(data, &node);
		model->partition_cap = node.partition_cap;
	}
	if (!is_end_port(port) || !replay_port_info(device_of(port->node)->captured, port, &info))
		return;
	model->mtu_cap = info.mtu_cap;
	model->vl_cap = info.vl_cap;
	model->guid_cap = info.guid_cap;
	model->client_reregister = info.capabilities & CAP_CLIENT_REREGISTER;
	model->sl_mapping = info.capabilities & CAP_SL_MAPPING;
	model->multicast_top = info.capabilities & CAP_MULTICAST_FDB_TOP;
}

static bool get_switch_info(const struct node *node, struct switch_info *info)
{
	uint8_t data[CAPTURE_DATA_SIZE];

	if (!node_is_switch(node) ||
	    !get(node->ports, CAPTURE_SMA, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return false;
	switch_info_decode(data, info);
	return true;
}

/* Quirks that show only in answer to a Set stay as they are. */
static void learn_model(struct node *node)
{
	struct device *device = device_of(node);
	struct sim_model *model = &device->model;
	struct switch_info info;

	for_each_port(port, node)
		learn_from_port(model, port);
	node->partition_cap = model->partition_cap;
	model->extra_service_ns = capture_median_us(device->captured, CAPTURE_SMA) * NS_PER_US;
	model->counters_ns = capture_median_us(device->captured, CAPTURE_PMA) * NS_PER_US;
	if (!get_switch_info(node, &info))
		return;
	node->switch_info = info;
	model->linear_cap = MIN(info.linear_cap, LID_UNICAST_MAX + 1);
	model->multicast_cap = MIN(info.multicast_cap, LID_PERMISSIVE + 1 - LID_MULTICAST_BASE);
	model->enforcement_cap = info.enforcement_cap;
	model->optimized_sl2vl = info.optimized_sl2vl & SL2VL_TAKES_WILDCARDS;
	model->wild_linear_top = info.linear_top > LID_UNICAST_MAX;
}

static void copy_port_capabilities(struct port *port, const struct port_info *real)
{
	struct port_info *info = &port->info;

	info->capabilities = (real->capabilities & ~CAP_IS_SM) | (info->capabilities & CAP_IS_SM);
	info->capabilities2 = real->capabilities2;
	info->width_enabled = info->width_supported = real->width_supported;
	info->speed_enabled = info->speed_supported = real->speed_supported;
	info->ext_speed_enabled = info->ext_speed_supported = real->ext_speed_supported;
	info->ext2_speed_enabled = info->ext2_speed_supported = real->ext2_speed_supported;
	info->neighbor_mtu = info->mtu_cap = real->mtu_cap;
	info->operational_vls = info->vl_cap = real->vl_cap;
	info->vl_arb_high_cap = real->vl_arb_high_cap;
	info->vl_arb_low_cap = real->vl_arb_low_cap;
	info->guid_cap = real->guid_cap;
	info->resp_time = real->resp_time;
}

void replay_capabilities(struct node *node)
{
	const struct capture_node *captured = device_of(node)->captured;
	struct switch_info *info = &node->switch_info, real_switch;
	struct port_info real;

	if (!captured)
		return;
	for_each_port(port, node)
		if (replay_port_info(captured, port, &real))
			copy_port_capabilities(port, &real);
	if (!get_switch_info(node, &real_switch))
		return;
	info->random_cap = real_switch.random_cap;
	info->lids_per_port = real_switch.lids_per_port;
	info->optimized_sl2vl = real_switch.optimized_sl2vl;
	info->inbound_enforcement_cap = real_switch.inbound_enforcement_cap;
	info->outbound_enforcement_cap = real_switch.outbound_enforcement_cap;
	info->filter_raw_inbound_cap = real_switch.filter_raw_inbound_cap;
	info->filter_raw_outbound_cap = real_switch.filter_raw_outbound_cap;
}

static void restore_port(struct port *port)
{
	uint8_t data[CAPTURE_DATA_SIZE], wide[CAPTURE_DATA_SIZE] = { 0 };
	struct device_port *hw = hardware(port);

	if (get(port, CAPTURE_PMA, PMA_PORT_COUNTERS, port->num, data)) {
		get(port, CAPTURE_PMA, PMA_PORT_COUNTERS_EXTENDED, port->num, wide);
		counters_restore(port, data, wide);
	}
	if (get(port, CAPTURE_SMA, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, port->num, data)) {
		port->fdr10 = mlnx_port_info_is_fdr10(data);
		hw->fdr10_enabled = data[MELLANOX_SPEED_ENABLED] & MELLANOX_FDR10;
	}
	if (!replay_port_info(device_of(port->node)->captured, port, &port->info))
		return;
	/* A link that ran below what its ports can do trains to no more again. */
	if (port->peer && port->info.state != PORT_DOWN && port_rate_mbps(port)) {
		hw->cable_lanes = port_lanes(port);
		hw->cable_speed = port_speed(port);
	}
}

/* Firmware may show anything beyond the end of a table, but takes no Set that has it. */
static void clear_beyond_table(const struct smp *smp, uint16_t attribute)
{
	const struct node *node = smp->node;
	unsigned high = smp->modifier >> 16, low = smp->modifier & 0xffff, first, capacity;
	unsigned number = attribute == UMAD_SM_ATTR_PKEY_TABLE ? high : low;
	const struct port *port =
		node_is_switch(node) ? &node->ports[MIN(number, node->num_ports)] : smp->end;

	if (attribute == UMAD_SM_ATTR_PKEY_TABLE) {
		first = low * PKEY_BLOCK_SIZE;
		capacity = pkey_capacity(port);
	} else if (attribute == UMAD_SM_ATTR_VL_ARB_TABLE) {
		first = high % 2 ? 0 : VL_ARB_BLOCK_SIZE;
		capacity = high <= 2 ? port->info.vl_arb_low_cap : port->info.vl_arb_high_cap;
	} else {
		return;
	}
	for (size_t at = 0; at < SMP_DATA_SIZE; at++)
		if (first + at / 2 >= capacity)
			smp->data[at] = 0;
}

/* By the agent's own handlers, which know each table's layout and bounds. */
static void restore_table(struct node *node, const struct capture_answer *answer)
{
	static const struct {
		uint16_t attribute;
		uint16_t (*set)(struct smp *smp);
	} tables[] = {
		{ UMAD_SM_ATTR_GUID_INFO, sma_guids },
		{ UMAD_SM_ATTR_PKEY_TABLE, sma_pkeys },
		{ UMAD_SM_ATTR_SLVL_TABLE, sma_sl2vl },
		{ UMAD_SM_ATTR_VL_ARB_TABLE, sma_vl_arbitration },
		{ UMAD_SM_ATTR_LINEAR_FT, sma_lft },
		{ UMAD_SM_ATTR_MCAST_FT, sma_mft },
	};
	struct port *end = &node->ports[answer->key.port];
	struct packet packet = { .from = end, .at = end };
	uint8_t data[CAPTURE_DATA_SIZE];
	struct smp smp = {
		.packet = &packet, .node = node, .end = end, .data = data, .is_set = true
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (unsigned n = 0;
		     tables[i].attribute == answer->key.attribute && n < answer->count; n++) {
			smp.modifier = answer->key.modifier + n;
			capture_get_data(answer, data);
			clear_beyond_table(&smp, answer->key.attribute);
			if (tables[i].set(&smp))
				return;
		}
	}
}

static void restore_adaptive_routing(struct node *node)
{
	uint8_t data[CAPTURE_DATA_SIZE];

	if (node_is_switch(node) && get(node->ports, CAPTURE_SMA, MELLANOX_ATTR_AR_INFO, 0, data))
		device_set_adaptive_routing(node, data[MELLANOX_AR_FLAGS] & MELLANOX_AR_ENABLED);
}

static void restore_node(struct node *node, const struct capture_node *captured)
{
	struct device *device = device_of(node);

	device->captured = captured;
	device->silent = true;
	learn_model(node);
	for_each_port(port, node)
		restore_port(port);
	for_each_answer(answer, captured) {
		device->silent &= answer->status == CAPTURE_NO_ANSWER;
		if (answer->key.agent == CAPTURE_SMA && !answer->status)
			restore_table(node, answer);
	}
	restore_adaptive_routing(node);
}

static void restore_unseen(struct node *node)
{
	struct port *port = &node->ports[1];

	sim_silence(node, true);
	port->info.state = port->peer->info.state;
	port->info.phys_state = port->peer->info.phys_state;
}

static void start_stand_ins(const struct capture *capture, struct node *node)
{
	uint8_t data[CAPTURE_DATA_SIZE];
	struct sm_info info;

	for_each_port(port, node) {
		if (!is_end_port(port) || !get(port, CAPTURE_SMA, UMAD_SM_ATTR_SM_INFO, 0, data))
			continue;
		sm_info_decode(data, &info);
		stand_in_start(port, &info, capture);
	}
}

void sim_replay(struct sim *sim, const struct capture *capture)
{
	for_each_node(node, sim->fabric) {
		if (node->index < capture->num_nodes)
			restore_node(node, &capture->nodes[node->index]);
		else
			restore_unseen(node);
	}
	/* A block that does not fit its own device is nothing that a manager sent. */
	sim_clear_findings(sim);
	for (size_t i = 0; i < capture->num_nodes; i++)
		start_stand_ins(capture, sim->fabric->nodes[i]);
}

bool sim_dismiss(struct node *node)
{
	bool had_any = false;

	for_each_port(port, node) {
		if (!is_end_port(port) || !endpoint_of(port)->stand_in)
			continue;
		stand_in_stop(port);
		had_any = true;
	}
	return had_any;
}
