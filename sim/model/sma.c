/* The subnet management agent: its queue, the M_Key, and the attributes of the node as a whole. */
#include "sim/model/sma.h"

#include <string.h>

#include "sim/model/external.h"
#include "sim/model/function.h"
#include "sim/model/replay.h"
#include "util/log.h"

#define MULTICAST_TOP_NONE 0xbfff

#define SLOW_WILDCARD_NS (450 * NS_PER_MS)

/* NVIDIA's ARInfo, and the byte whose lowest bit says that adaptive routing is on. */
#define ATTRIBUTE_AR_INFO 0xff20
#define AR_INFO_ENABLED	  3

static unsigned tally_of(uint16_t attribute)
{
	if (is_vport_attribute(attribute))
		return OTHER_SMPS_TALLY + 1 + attribute - ATTR_VIRTUALIZATION_INFO;
	return MIN((unsigned)attribute - UMAD_SM_ATTR_NODE_DESC, OTHER_SMPS_TALLY);
}

static uint64_t smps_of(const struct node *node, uint8_t method, uint16_t attribute)
{
	const struct device *device = device_of(node);
	const uint32_t *tallies = method == UMAD_METHOD_SET ? device->sets : device->gets;
	uint64_t sum = 0;

	for (unsigned i = 0; i < SMP_TALLIES; i++)
		if (!attribute || i == tally_of(attribute))
			sum += tallies[i];
	return sum;
}

uint64_t sim_smps(const struct sim *sim, const struct node *node, uint8_t method,
		  uint16_t attribute)
{
	uint64_t sum = 0;

	if (node)
		return smps_of(node, method, attribute);
	for_each_node(each, sim->fabric)
		sum += smps_of(each, method, attribute);
	return sum;
}

uint64_t sim_vport_smps(const struct sim *sim, const struct node *node, uint8_t method)
{
	uint64_t sum = 0;

	for (uint16_t id = ATTR_VIRTUALIZATION_INFO; is_vport_attribute(id); id++)
		sum += sim_smps(sim, node, method, id);
	return sum;
}

static bool has_key(const struct packet *packet)
{
	uint64_t key = end_port_of(packet->at)->info.m_key;

	return !key || key == be64toh(packet->smp.mkey);
}

bool sma_accepts_key(const struct packet *packet)
{
	struct port *end = end_port_of(packet->at);
	struct timer *lease = &endpoint_of(end)->lease;

	if (has_key(packet)) {
		timer_stop(lease);
		return true;
	}
	if (packet->header.method == UMAD_METHOD_GET && end->info.m_key_protection < 2)
		return true;
	refusal("m-key", packet->from, end, "dropped an SMP with the wrong M_Key");
	end->info.m_key_violations += end->info.m_key_violations < UINT16_MAX;
	if (end->info.m_key_lease && !timer_pending(lease))
		timer_start(lease, end->info.m_key_lease * NS_PER_SEC);
	trap_raise(end, UMAD_SM_BAD_MKEY_TRAP, packet);
	return false;
}

uint16_t smp_unsupported(const struct smp *smp)
{
	sim_record(smp->is_set, "unsupported", smp->packet->from, smp->end,
		   "cannot %s attribute 0x%04x", smp->is_set ? "Set" : "Get",
		   be16toh(smp->packet->header.attr_id));
	return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}

bool smp_show_captured(struct smp *smp)
{
	bool has_data = smp->captured && !smp->captured->status;
	uint8_t data[CAPTURE_DATA_SIZE] = { 0 };

	if (has_data)
		capture_get_data(smp->captured, data);
	memcpy(smp->data, data, SMP_DATA_SIZE);
	return has_data;
}

struct port *smp_port(const struct smp *smp, uint32_t number)
{
	if (number > smp->node->num_ports)
		(void)smp_reject(smp, "port-number", "there is no port %u", number);
	else if (node_is_switch(smp->node))
		return &smp->node->ports[number];
	else if (smp->is_set && number && number != smp->end->num)
		(void)smp_reject(smp, "port-number", "port %u is set only through itself", number);
	else
		return number ? &smp->node->ports[number] : smp->end;
	return NULL;
}

static uint16_t node_description(struct smp *smp)
{
	if (smp->is_set)
		return smp_unsupported(smp);
	memset(smp->data, 0, SMP_DATA_SIZE);
	memcpy(smp->data, smp->node->description, strlen(smp->node->description));
	return 0;
}

static uint16_t node_info(struct smp *smp)
{
	const struct node *node = smp->node;
	uint64_t guid = device_of(node)->guid;
	struct node_info info = {
		.base_version = UMAD_BASE_VERSION,
		.class_version = 1,
		.type = node->type,
		.num_ports = node->num_ports,
		.system_guid = node->system_guid ? node->system_guid : guid,
		.node_guid = guid,
		.port_guid = endpoint_of(smp->end)->guid,
		.partition_cap = node->partition_cap,
		.device_id = node->device_id,
		.revision = node->revision,
		.vendor_id = node->vendor_id,
		.local_port = smp->packet->at->num,
	};

	if (smp->is_set)
		return smp_unsupported(smp);
	node_info_encode(&info, smp->data);
	return 0;
}

static uint16_t check_multicast_top(struct smp *smp, unsigned top)
{
	const struct sim_model *model = &device_of(smp->node)->model;

	if (!top)
		return 0;
	if (!model->multicast_top)
		return smp_reject(smp, "multicast-top", "MulticastFDBTop is not supported");
	if (top < MULTICAST_TOP_NONE || top >= LID_MULTICAST_BASE + (unsigned)model->multicast_cap)
		return smp_reject(smp, "multicast-top", "MulticastFDBTop 0x%x is out of range",
				  top);
	if (!model->rejects_multicast_top)
		return 0;
	refusal("multicast-top", smp->packet->from, smp->end,
		"the firmware rejects MulticastFDBTop");
	return UMAD_STATUS_INVALID_ATTR_VALUE;
}

static uint16_t set_switch_info(struct smp *smp)
{
	struct switch_info *info = &smp->node->switch_info, wanted;
	uint16_t status;

	switch_info_decode(smp->data, &wanted);
	if (wanted.linear_top >= info->linear_cap)
		return smp_reject(smp, "linear-top", "LinearFDBTop %u is beyond a capacity of %u",
				  wanted.linear_top, info->linear_cap);
	status = check_multicast_top(smp, wanted.multicast_top);
	if (status)
		return status;
	info->linear_top = wanted.linear_top;
	info->multicast_top = wanted.multicast_top;
	info->life_time = wanted.life_time;
	info->default_port = wanted.default_port;
	info->default_mcast_primary = wanted.default_mcast_primary;
	info->default_mcast_not_primary = wanted.default_mcast_not_primary;
	if (wanted.port_state_change)
		info->port_state_change = 0;
	return 0;
}

static uint16_t switch_info(struct smp *smp)
{
	uint16_t status = smp->is_set ? set_switch_info(smp) : 0;

	switch_info_encode(&smp->node->switch_info, smp->data);
	return status;
}

/* Only its modifier for reading is openly defined, so no Set is taken. */
static uint16_t ar_info(struct smp *smp)
{
	const struct device *device = device_of(smp->node);

	if (!device->has_adaptive_routing || smp->is_set || smp->modifier)
		return smp_unsupported(smp);
	smp_show_captured(smp);
	smp->data[AR_INFO_ENABLED] =
		(smp->data[AR_INFO_ENABLED] & ~1) | (device->adaptive_blocks != NULL);
	return 0;
}

static uint16_t dispatch(struct smp *smp, uint16_t attribute)
{
	bool is_switch = node_is_switch(smp->node);

	if (smp->packet->header.class_version != 1) {
		violation("header", smp->packet->from, smp->end, "an SMP of class version %u",
			  smp->packet->header.class_version);
		return UMAD_STATUS_BAD_VERSION;
	}
	if (smp->captured && smp->captured->status == UMAD_STATUS_ATTR_NOT_SUPPORTED)
		return smp_unsupported(smp);
	if (smp->captured && smp->captured->status > 0 && !smp->is_set) {
		refusal("captured", smp->packet->from, smp->end,
			"the real device refused this Get of attribute 0x%04x", attribute);
		return smp->captured->status;
	}
	if (is_vport_attribute(attribute) && virtualization_of(smp->end))
		return sma_vports(smp, attribute);
	if (is_vport_attribute(attribute) && smp->is_set &&
	    port_has2(smp->end, CAP2_VIRTUALIZATION)) {
		refusal("captured", smp->packet->from, smp->end,
			"captured virtual ports take no Set");
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	}
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_DESC:
		return node_description(smp);
	case UMAD_SM_ATTR_NODE_INFO:
		return node_info(smp);
	case UMAD_SM_ATTR_PORT_INFO:
		return sma_port_info(smp);
	case UMAD_SM_ATTR_PORT_INFO_EXT:
		return sma_port_info_extended(smp);
	case UMAD_SM_ATTR_MLNX_EXT_PORT_INFO:
		return sma_mlnx_port_info(smp);
	case ATTRIBUTE_AR_INFO:
		return ar_info(smp);
	case UMAD_SM_ATTR_GUID_INFO:
		return sma_guids(smp);
	case UMAD_SM_ATTR_PKEY_TABLE:
		return sma_pkeys(smp);
	case UMAD_SM_ATTR_SLVL_TABLE:
		return sma_sl2vl(smp);
	case UMAD_SM_ATTR_VL_ARB_TABLE:
		return sma_vl_arbitration(smp);
	case UMAD_SM_ATTR_SWITCH_INFO:
		return is_switch ? switch_info(smp) : smp_unsupported(smp);
	case UMAD_SM_ATTR_LINEAR_FT:
		return is_switch ? sma_lft(smp) : smp_unsupported(smp);
	case UMAD_SM_ATTR_MCAST_FT:
		return is_switch ? sma_mft(smp) : smp_unsupported(smp);
	default:
		return smp->captured && !smp->is_set && smp_show_captured(smp) ?
			       0 :
			       smp_unsupported(smp);
	}
}

/* A link that comes up or a LID that appears can close a loop, as a table can. */
static bool could_close_loop(const struct smp *smp, uint16_t attribute)
{
	struct port_info info;

	if (attribute != UMAD_SM_ATTR_PORT_INFO)
		return attribute == UMAD_SM_ATTR_LINEAR_FT || attribute == UMAD_SM_ATTR_MCAST_FT ||
		       attribute == UMAD_SM_ATTR_SWITCH_INFO || attribute == ATTR_VPORT_INFO;
	port_info_decode(smp->data, &info);
	return info.state == PORT_ACTIVE || info.lid;
}

static void watch_loops(const struct smp *smp, const struct sim_write *write)
{
	struct sim *sim = sim_of(smp->end);
	struct error err;

	if (sim->watch_loops && could_close_loop(smp, write->attribute) &&
	    sim_check_loops(sim, &err))
		violation("loop", write->sender, smp->end, "after a Set of attribute 0x%04x: %s",
			  write->attribute, err.text);
}

static void answer(struct packet *packet)
{
	struct smp smp = {
		.packet = packet,
		.node = packet->at->node,
		.end = end_port_of(packet->at),
		.data = packet->smp.data,
		.modifier = be32toh(packet->header.attr_mod),
		.is_set = packet->header.method == UMAD_METHOD_SET,
		.has_key = has_key(packet),
	};
	struct sim_write write = { smp.node, packet->from, be16toh(packet->header.attr_id),
				   smp.modifier };
	struct device *device = device_of(smp.node);
	uint16_t status;

	(smp.is_set ? device->sets : device->gets)[tally_of(write.attribute)]++;
	smp.captured = replay_answer(smp.end, CAPTURE_SMA, write.attribute, smp.modifier);
	if (!sma_accepts_key(packet) || replay_drops(packet, smp.captured) ||
	    sma_drops_vport_attribute(&smp, write.attribute)) {
		packet_free(packet);
		return;
	}
	status = dispatch(&smp, write.attribute);
	if (smp.is_set)
		log_debug("%s sets attribute 0x%04x with modifier 0x%x on %s: status 0x%x",
			  packet->from->node->name, write.attribute, smp.modifier, smp.node->name,
			  status);
	if (smp.is_set && !status) {
		watch_loops(&smp, &write);
		external_notify(smp.end);
	}
	network_respond(packet, status);
	if (smp.phys_state)
		smp.resets_link->info.phys_state = smp.phys_state;
	if (smp.resets_link)
		link_reset(smp.resets_link);
	if (smp.is_set && !status && device->sim->on_write)
		device->sim->on_write(&write, device->sim->write_arg);
	if (device->smps_until_reboot && !--device->smps_until_reboot)
		sim_reboot(smp.node, device->reboot_ns);
}

static void leave_queue(void *arg)
{
	struct packet *packet = arg;

	device_of(packet->at->node)->queued--;
	if (device_is_mute(packet->at->node))
		packet_free(packet);
	else
		answer(packet);
}

void sma_receive(struct packet *packet)
{
	struct device *device = device_of(packet->at->node);
	struct sim *sim = device->sim;
	const struct sim_conditions *conditions = &sim->conditions;
	uint64_t service = conditions->service_ns + device->model.extra_service_ns, now;

	if (conditions->jitter_ns)
		service += rng_next(&sim->rng) % conditions->jitter_ns;
	if (device->model.slow_sl2vl_wildcards &&
	    be16toh(packet->header.attr_id) == UMAD_SM_ATTR_SLVL_TABLE &&
	    be32toh(packet->header.attr_mod) & (SL2VL_ALL_INPUTS | SL2VL_ALL_OUTPUTS))
		service += SLOW_WILDCARD_NS;
	if (!service && !conditions->vl15_queue && !device->queued) {
		answer(packet);
		return;
	}
	if (packet->hops && conditions->vl15_queue && device->queued >= conditions->vl15_queue) {
		refusal("vl15-overrun", packet->from, packet->at, "%u SMPs were waiting already",
			device->queued);
		sim_counter_add(packet->at, SIM_VL15_DROPPED, 1);
		packet_free(packet);
		return;
	}
	now = loop_now(sim->loop);
	device->queued++;
	device->busy_until = MAX(device->busy_until, now) + service;
	packet->timer.fire = leave_queue;
	timer_start(&packet->timer, device->busy_until - now);
}
