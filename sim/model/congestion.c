/* Answers the Gets and Sets of congestion control (IBA volume 1, annex A10). */
#include "sim/model/congestion.h"

#include <string.h>

#include "sim/model/network.h"
#include "util/alloc.h"

#define RESPONSE_TIME 18
#define TICK_NS	      1024

/* Where CongestionLog has the current time. */
#define SWITCH_LOG_TIME 4
#define CA_LOG_TIME	8

struct request {
	struct port *end;
	struct sim_congestion *held;
	struct cc_body *body;
	uint32_t modifier;
	bool is_set, has_key;
};

struct sim_congestion *sim_congestion(const struct port *port)
{
	struct endpoint *end = endpoint_of(port);

	if (!end->congestion)
		end->congestion = xcalloc(1, sizeof(*end->congestion));
	return end->congestion;
}

static void class_port_info(const struct request *request)
{
	struct umad_class_port_info info = {
		.base_ver = UMAD_BASE_VERSION,
		.class_ver = CC_CLASS_VERSION,
		.cap_mask2_resp_time = htobe32(RESPONSE_TIME),
	};

	memset(request->body->data, 0, CC_DATA_SIZE);
	memcpy(request->body->data, &info, sizeof(info));
}

static void congestion_info(const struct request *request)
{
	struct cc_info info = { 0 };

	if (!node_is_switch(request->end->node))
		info.table_blocks = SIM_CC_TABLE_BLOCKS;
	cc_info_encode(&info, request->body->data);
}

static void key_info(const struct request *request)
{
	struct cc_key_info shown;

	if (request->is_set)
		cc_key_info_decode(request->body->data, &request->held->key_info);
	shown = request->held->key_info;
	if (!request->has_key)
		shown.key = 0;
	cc_key_info_encode(&shown, request->body->data);
}

static void put_time(const struct request *request, uint8_t *at)
{
	uint32_t ticks = htobe32(loop_now(sim_of(request->end)->loop) / TICK_NS);

	memcpy(at, &ticks, sizeof(ticks));
}

static void congestion_log(const struct request *request)
{
	bool is_switch = node_is_switch(request->end->node);
	uint8_t *log = request->body->log_data;

	memset(request->body->data, 0, CC_DATA_SIZE);
	log[0] = is_switch ? CC_LOG_OF_SWITCH : CC_LOG_OF_CA;
	put_time(request, log + (is_switch ? SWITCH_LOG_TIME : CA_LOG_TIME));
}

static void time_stamp(const struct request *request)
{
	memset(request->body->data, 0, CC_DATA_SIZE);
	put_time(request, request->body->data);
}

static void change_switch(struct cc_switch_setting *held, const struct cc_switch_setting *wanted)
{
	held->control_map = wanted->control_map;
	if (wanted->control_map & CC_SWITCH_VICTIM_MASK)
		memcpy(held->victim_mask, wanted->victim_mask, CC_PORT_MASK_SIZE);
	if (wanted->control_map & CC_SWITCH_CREDIT_MASK)
		memcpy(held->credit_mask, wanted->credit_mask, CC_PORT_MASK_SIZE);
	if (wanted->control_map & CC_SWITCH_THRESHOLD) {
		held->threshold = wanted->threshold;
		held->packet_size = wanted->packet_size;
	}
	if (wanted->control_map & CC_SWITCH_STARVATION) {
		held->starvation_threshold = wanted->starvation_threshold;
		held->starvation_delay = wanted->starvation_delay;
	}
	if (wanted->control_map & CC_SWITCH_MARKING_RATE)
		held->marking_rate = wanted->marking_rate;
}

static void switch_setting(const struct request *request)
{
	struct cc_switch_setting wanted;

	cc_switch_setting_decode(request->body->data, &wanted);
	if (request->is_set)
		change_switch(&request->held->of_switch, &wanted);
	cc_switch_setting_encode(&request->held->of_switch, request->body->data);
}

static void switch_port_setting(const struct request *request)
{
	struct cc_port_setting wanted[CC_PORT_BLOCK_SIZE], shown[CC_PORT_BLOCK_SIZE] = { 0 };
	unsigned first = request->modifier * CC_PORT_BLOCK_SIZE;

	cc_port_block_decode(request->body->data, wanted);
	for (unsigned i = 0; i < CC_PORT_BLOCK_SIZE && first + i <= request->end->node->num_ports;
	     i++) {
		if (request->is_set && wanted[i].valid)
			request->held->of_ports[first + i] = wanted[i];
		shown[i] = request->held->of_ports[first + i];
	}
	cc_port_block_encode(shown, request->body->data);
}

static void ca_setting(const struct request *request)
{
	struct cc_ca_setting wanted, *held = &request->held->of_ca;

	if (request->is_set) {
		cc_ca_setting_decode(request->body->data, &wanted);
		held->port_control = wanted.port_control;
		held->control_map = wanted.control_map;
		for (unsigned sl = 0; sl < CC_NUM_SLS; sl++)
			if (wanted.control_map >> sl & 1)
				held->entries[sl] = wanted.entries[sl];
	}
	cc_ca_setting_encode(held, request->body->data);
}

static void control_table(const struct request *request)
{
	uint16_t *entries = request->held->table[request->modifier];
	struct cc_table_block block;

	if (request->is_set) {
		cc_table_block_decode(request->body->data, &block);
		request->held->table_limit = block.limit;
		memcpy(entries, block.entries, sizeof(block.entries));
	}
	block.limit = request->held->table_limit;
	memcpy(block.entries, entries, sizeof(block.entries));
	cc_table_block_encode(&block, request->body->data);
}

static const struct attribute {
	uint16_t id;
	bool on_switch, on_ca, is_writable;
	void (*answer)(const struct request *request);
} attributes[] = {
	{ UMAD_ATTR_CLASS_PORT_INFO, true, true, false, class_port_info },
	{ CC_ATTR_INFO, true, true, false, congestion_info },
	{ CC_ATTR_KEY_INFO, true, true, true, key_info },
	{ CC_ATTR_LOG, true, true, false, congestion_log },
	{ CC_ATTR_SWITCH_SETTING, true, false, true, switch_setting },
	{ CC_ATTR_SWITCH_PORT_SETTING, true, false, true, switch_port_setting },
	{ CC_ATTR_CA_SETTING, false, true, true, ca_setting },
	{ CC_ATTR_TABLE, false, true, true, control_table },
	{ CC_ATTR_TIME_STAMP, true, true, false, time_stamp },
};

/* NULL unless the device has it, and takes the request's method for it. */
static const struct attribute *find_attribute(const struct request *request, uint16_t id)
{
	const struct node *node = request->end->node;

	if (device_of(node)->model.lacks_congestion_control)
		return NULL;
	for (const struct attribute *row = attributes; row < attributes + ARRAY_SIZE(attributes);
	     row++)
		if (row->id == id && (node_is_switch(node) ? row->on_switch : row->on_ca) &&
		    (row->is_writable || !request->is_set))
			return row;
	return NULL;
}

static bool is_in_range(const struct request *request, uint16_t id)
{
	struct cc_table_block block;

	if (id == CC_ATTR_SWITCH_PORT_SETTING)
		return request->modifier <= request->end->node->num_ports / CC_PORT_BLOCK_SIZE;
	if (id != CC_ATTR_TABLE)
		return !request->modifier;
	cc_table_block_decode(request->body->data, &block);
	return request->modifier < SIM_CC_TABLE_BLOCKS &&
	       (!request->is_set || block.limit < SIM_CC_TABLE_BLOCKS * CC_TABLE_BLOCK_SIZE);
}

/* As with an M_Key, a wrong key starts the lease, and the right one stops it. */
static bool passes_key_check(struct request *request)
{
	struct sim_congestion *held = request->held;
	uint64_t now = loop_now(sim_of(request->end)->loop);

	if (held->lease_ends && now >= held->lease_ends)
		held->key_info.protect = 0;
	request->has_key = !held->key_info.key || be64toh(request->body->key) == held->key_info.key;
	if (request->has_key)
		held->lease_ends = 0;
	if (request->has_key || (!request->is_set && !held->key_info.protect))
		return true;
	if (held->key_info.violations < UINT16_MAX)
		held->key_info.violations++;
	if (!held->lease_ends && held->key_info.lease_period)
		held->lease_ends = now + held->key_info.lease_period * NS_PER_SEC;
	return false;
}

static uint16_t dispatch(const struct packet *packet, const struct request *request)
{
	uint16_t id = be16toh(packet->header.attr_id);
	const struct attribute *attribute = find_attribute(request, id);

	if (packet->header.class_version != CC_CLASS_VERSION) {
		violation("header", packet->from, request->end,
			  "a congestion control MAD of class version %u",
			  packet->header.class_version);
		return UMAD_STATUS_BAD_VERSION;
	}
	if (!attribute) {
		refusal("unsupported", packet->from, request->end,
			"no %s of congestion control attribute 0x%04x",
			request->is_set ? "Set" : "Get", id);
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	}
	if (!is_in_range(request, id)) {
		violation("congestion", packet->from, request->end,
			  "attribute 0x%04x with modifier %u is beyond the device's capacity", id,
			  request->modifier);
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	memset(request->body->log_data, 0, CC_LOG_DATA_SIZE);
	attribute->answer(request);
	request->held->sets += request->is_set;
	request->held->gets += !request->is_set;
	return 0;
}

void congestion_receive(struct packet *packet)
{
	struct request request = {
		.end = end_port_of(packet->at),
		.held = sim_congestion(packet->at),
		.body = (void *)((uint8_t *)packet->words + MAD_HEADER_SIZE),
		.modifier = be32toh(packet->header.attr_mod),
		.is_set = packet->header.method == UMAD_METHOD_SET,
	};

	if (packet->envelope.dest_qp != QP_GSI) {
		violation("address", packet->from, packet->at,
			  "no congestion control agent is on QP %u", packet->envelope.dest_qp);
		packet_free(packet);
	} else if (!passes_key_check(&request)) {
		refusal("cc-key", packet->from, request.end, "a MAD had the wrong CC_Key");
		packet_free(packet);
	} else {
		network_respond(packet, dispatch(packet, &request));
	}
}
