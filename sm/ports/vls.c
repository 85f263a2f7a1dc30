/*
 * Gives a port its SL-to-VL and arbitration tables, and its FDR10 setting, one item at a time. An
 * Armed port is written to at once; of an Active one, only what turns out to differ.
 */
#include "sm/ports/vls.h"

#include "fabric/rate.h"
#include "mad/mellanox.h"
#include "sm/ports/intent.h"
#include "sm/ports/private.h"
#include "util/hash.h"

#define ARBITRATION_BLOCK_SIZE 32
#define SL2VL_ALL_INPUTS       0x20000

/* What OpenSM allows a switch for a Set with that wildcard. */
#define WILDCARD_TIMEOUT_MS 500

/* Items below these are the mappings from each input port. */
enum {
	ITEM_ARBITRATION = NODE_MAX_PORTS + 1,
	ITEM_FDR10 = ITEM_ARBITRATION + 4,
	VL_ITEMS
};

enum {
	FDR10_ENABLE = 1,
	FDR10_DISABLE = 2
};

bool vls_are_routed(const struct ports *ports)
{
	return ports->routing && ports->routing->result->vls;
}

bool vls_await_routing(const struct ports *ports)
{
	return route_policy_may_use_vls(core_route_policy(ports->core)) && !ports->routing;
}

static bool has_tables(const struct port *port)
{
	return managed(port->node) &&
	       (port->num ? port->peer != NULL : port->node->switch_info.enhanced_port0) &&
	       (ports_of(port)->core->policy->qos || vls_are_routed(ports_of(port)));
}

static struct qos_tables tables_of(const struct port *port)
{
	const struct subnet_settings *policy = ports_of(port)->core->policy;
	unsigned vls = port->num ? intent_vls(port, ports_of(port)->core->config) :
				   port->info.operational_vls;
	/* Routes that need VLs remain for a moment after a reload has brought QoS tables. */
	bool is_sites = policy->qos && !vls_are_routed(ports_of(port));

	return qos_tables_for_port(is_sites ? policy->qos_tables : NULL, port,
				   MAX(vl_count(vls), 1));
}

bool vls_mapping(const struct port *port, uint8_t vls[QOS_SLS])
{
	if (!has_tables(port) || !port_has(port, CAP_SL_MAPPING))
		return false;
	if (routing_sl_to_vl(ports_of(port)->routing, port, vls))
		return true;
	if (ports_of(port)->core->policy->qos)
		memcpy(vls, tables_of(port).sl2vl.vls, QOS_SLS);
	return ports_of(port)->core->policy->qos;
}

/* The entries of this block that the port has room for. */
static unsigned arbitration_entries(const struct port *port, unsigned block)
{
	unsigned capacity = block <= 2 ? port->info.vl_arb_low_cap : port->info.vl_arb_high_cap;
	unsigned first = block % 2 ? 0 : ARBITRATION_BLOCK_SIZE;

	return capacity > first && port->info.vl_cap > 1 ?
		       MIN(capacity - first, ARBITRATION_BLOCK_SIZE) :
		       0;
}

bool vls_arbitration(const struct port *port, unsigned block, uint8_t data[SMP_DATA_SIZE])
{
	size_t count = arbitration_entries(port, block);
	struct qos_tables tables;

	if (!count || !has_tables(port))
		return false;
	tables = tables_of(port);
	memset(data, 0, SMP_DATA_SIZE);
	memcpy(data,
	       (block <= 2 ? &tables.vlarb_low : &tables.vlarb_high)->entries +
		       (block % 2 ? 0 : ARBITRATION_BLOCK_SIZE),
	       count * sizeof(*tables.vlarb_low.entries));
	return true;
}

unsigned vls_high_limit(const struct port *port)
{
	return ports_of(port)->core->policy->qos && has_tables(port) ? tables_of(port).high_limit :
								       port->info.vl_high_limit;
}

/* 0 to leave it alone. Both ends must allow FDR10, so the switch decides. */
static unsigned fdr10_setting(const struct port *port)
{
	unsigned setting = ports_of(port)->core->config->fdr10;

	if (!setting || setting > FDR10_DISABLE || is_end_port(port) ||
	    !mellanox_is_switchx_or_later(port->node))
		return 0;
	return port_speed(port) == SPEED_QDR || port_speed(port) == SPEED_FDR10 ? setting : 0;
}

static uint64_t hash_words(uint64_t hash, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)bytes + at, sizeof(word));
		hash = hash_number(hash, word);
	}
	return hash;
}

/* Of all that the port is to get; 0 if that is nothing. */
static uint64_t digest_of_items(const struct port *port)
{
	uint64_t digest = fdr10_setting(port);
	uint8_t vls[QOS_SLS] = { 0 };
	struct qos_tables tables;

	if (!has_tables(port))
		return digest;
	tables = tables_of(port);
	vls_mapping(port, vls);
	digest = hash_words(digest, vls, sizeof(vls));
	digest = hash_words(digest, tables.vlarb_low.entries, sizeof(tables.vlarb_low.entries));
	return hash_words(digest, tables.vlarb_high.entries, sizeof(tables.vlarb_high.entries));
}

bool vls_are_right(const struct port *port)
{
	const struct vl_work *work = &managed_port(port)->vls;
	uint64_t digest = digest_of_items(port);

	return !vls_await_routing(ports_of(port)) &&
	       (!digest || (digest == work->digest && work->item == VL_ITEMS));
}

bool vls_are_in_place(const struct port *port)
{
	const struct vl_work *work = &managed_port(port)->vls;

	return work->item == VL_ITEMS && !work->refused && has_tables(port);
}

static bool takes_wildcards(const struct node *node)
{
	return node_is_switch(node) && node->switch_info.optimized_sl2vl & SL2VL_TAKES_WILDCARDS &&
	       node_ports(node)->wildcards != WILDCARDS_FAIL;
}

static bool has_wildcard(const struct smp_request *request)
{
	return request->attribute == UMAD_SM_ATTR_SLVL_TABLE &&
	       request->modifier & SL2VL_ALL_INPUTS;
}

static bool describe_mapping(const struct port *port, unsigned input, bool is_set,
			     struct smp_request *request)
{
	bool is_switch = node_is_switch(port->node), all_inputs = takes_wildcards(port->node);
	uint8_t vls[QOS_SLS];

	if (input > (is_switch && !all_inputs ? port->node->num_ports : 0) ||
	    !vls_mapping(port, vls))
		return false;
	request->attribute = UMAD_SM_ATTR_SLVL_TABLE;
	/* The last input speaks for all, since it is the last to be written one by one. */
	if (all_inputs)
		input = port->node->num_ports;
	if (is_switch)
		request->modifier =
			(all_inputs && is_set ? SL2VL_ALL_INPUTS : input << 8) | port->num;
	for (size_t i = 0; i < QOS_SLS / 2; i++)
		request->data[i] = vls[2 * i] << 4 | vls[2 * i + 1];
	return true;
}

/* Fills in what is to be written, also for a Get. Returns false if the port has no such item. */
static bool describe_item(const struct port *port, unsigned item, struct smp_request *request)
{
	unsigned block = item - ITEM_ARBITRATION + 1;

	if (item < ITEM_ARBITRATION)
		return describe_mapping(port, item, request->method == UMAD_METHOD_SET, request);
	if (item < ITEM_FDR10) {
		request->attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
		request->modifier = block << 16 | (node_is_switch(port->node) ? port->num : 0);
		return vls_arbitration(port, block, request->data);
	}
	request->attribute = UMAD_SM_ATTR_MLNX_EXT_PORT_INFO;
	request->modifier = port->num;
	request->data[MELLANOX_STATE_CHANGE_ENABLE] = MELLANOX_FDR10;
	request->data[MELLANOX_SPEED_ENABLED] = fdr10_setting(port) == FDR10_ENABLE;
	return fdr10_setting(port);
}

static bool differs(const struct port *port, const struct smp_request *request, const uint8_t *held)
{
	size_t size = QOS_SLS / 2;

	if (request->attribute == UMAD_SM_ATTR_MLNX_EXT_PORT_INFO)
		return held[MELLANOX_SPEED_SUPPORTED] & MELLANOX_FDR10 &&
		       (held[MELLANOX_SPEED_ENABLED] & MELLANOX_FDR10) !=
			       request->data[MELLANOX_SPEED_ENABLED];
	if (request->attribute == UMAD_SM_ATTR_VL_ARB_TABLE)
		size = 2 * (size_t)arbitration_entries(port, request->modifier >> 16);
	return memcmp(held, request->data, size) != 0;
}

static void on_item(const struct smp_request *request, const struct smp_reply *reply)
{
	bool is_fdr10 = request->attribute == UMAD_SM_ATTR_MLNX_EXT_PORT_INFO;
	struct port *port = request->arg;
	struct vl_work *work = &managed_port(port)->vls;
	/* A port is better up without its QoS than down, unless routes depend on its VLs. */
	bool excused = is_fdr10 || (reply->status && !vls_are_routed(ports_of(port)));

	port_take_reply(port, request, excused ? &(struct smp_reply){ 0 } : reply);
	if (work->digest && (reply->data || excused)) {
		work->refused |= reply->status && !is_fdr10;
		work->must_write = reply->data && request->method == UMAD_METHOD_GET &&
				   differs(port, request, reply->data);
		work->item += !work->must_write;
	}
	port_go_on(port);
}

/* A switch that refuses a wildcard, or takes longer than other SMPs may, is sent no more. */
static void on_wildcard(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;
	struct node_ports *state = node_ports(port->node);
	bool is_trial = state->wildcards == WILDCARDS_ON_TRIAL;
	bool is_slow =
		is_trial && loop_now(state->ports->core->loop) - state->trial_began >
				    state->ports->core->config->transaction_timeout * NS_PER_MS;

	if (is_trial || reply->status)
		state->wildcards = reply->data && !is_slow ? WILDCARDS_WORK : WILDCARDS_FAIL;
	if (state->wildcards == WILDCARDS_WORK) {
		on_item(request, reply);
	} else {
		port_take_reply(port, request, &(struct smp_reply){ .error = reply->error });
		port_go_on(port);
	}
	if (is_trial)
		ports_step_node(port->node);
}

/* The first goes alone, and the switch's other ports wait for its outcome. */
static void send_wildcard(struct port *port, struct smp_request *request)
{
	struct node_ports *state = node_ports(port->node);

	if (state->wildcards == WILDCARDS_ON_TRIAL)
		return;
	if (state->wildcards == WILDCARDS_UNTRIED) {
		state->wildcards = WILDCARDS_ON_TRIAL;
		state->trial_began = loop_now(state->ports->core->loop);
		request->alone = true;
	}
	request->done = on_wildcard;
	request->least_timeout_ms = WILDCARD_TIMEOUT_MS;
	port_send(port, request);
}

bool vls_step(struct port *port)
{
	struct vl_work *work = &managed_port(port)->vls;
	uint64_t digest = digest_of_items(port);

	if (vls_await_routing(ports_of(port)))
		return false;
	if (digest != work->digest)
		*work = (struct vl_work){ .digest = digest };
	for (; digest && work->item < VL_ITEMS; work->item++) {
		bool is_blind = port->info.state == PORT_ARMED && work->item != ITEM_FDR10;
		struct smp_request request = {
			.done = on_item,
			.method = is_blind || work->must_write ? UMAD_METHOD_SET : UMAD_METHOD_GET,
		};

		if (!describe_item(port, work->item, &request))
			continue;
		if (has_wildcard(&request))
			send_wildcard(port, &request);
		else
			port_send(port, &request);
		return true;
	}
	return false;
}
