/* The nodes and cables of a capture. */
#include "sim/model/replay.h"

#include "mad/wire.h"

/* Locally administered, for what the capture could not see. */
#define FIRST_MADE_UP_GUID UINT64_C(0x02b0000000000001)

static bool get(const struct capture_node *captured, const struct port *port, uint16_t attribute,
		uint32_t modifier, uint8_t *data)
{
	return capture_get(
		captured,
		(struct capture_key){ modifier, attribute, CAPTURE_SMA, end_port_of(port)->num },
		data);
}

bool replay_port_info(const struct capture_node *captured, const struct port *port,
		      struct port_info *info)
{
	uint8_t data[CAPTURE_DATA_SIZE];

	if (!get(captured, port, UMAD_SM_ATTR_PORT_INFO, port->num | PORT_INFO_EXTENDED_SPEEDS,
		 data) &&
	    !get(captured, port, UMAD_SM_ATTR_PORT_INFO, port->num, data))
		return false;
	port_info_decode(data, info);
	return true;
}

static void describe_end_port(struct fabric *fabric, struct port *end,
			      const struct capture_node *captured)
{
	uint8_t data[CAPTURE_DATA_SIZE];
	struct node *node = end->node;
	struct node_info info;

	if (get(captured, end, UMAD_SM_ATTR_NODE_DESC, 0, data))
		node_set_description(node, (const char *)data);
	if (!end->num && get(captured, end, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		switch_info_decode(data, &node->switch_info);
	if (!get(captured, end, UMAD_SM_ATTR_NODE_INFO, 0, data))
		return;
	node_info_decode(data, &info);
	node->system_guid = info.system_guid;
	node->vendor_id = info.vendor_id;
	node->device_id = info.device_id;
	node->revision = info.revision;
	node->partition_cap = info.partition_cap;
	if (info.port_guid && !fabric_find_port(fabric, info.port_guid))
		fabric_set_port_guid(fabric, end, info.port_guid);
}

static void add_node(struct fabric *fabric, const struct capture_node *captured)
{
	struct node *node =
		fabric_add_node(fabric, captured->guid, captured->type, captured->num_ports);
	uint8_t data[CAPTURE_DATA_SIZE];

	node_set_description(node, captured->description);
	for_each_port(port, node) {
		if (is_end_port(port))
			describe_end_port(fabric, port, captured);
		replay_port_info(captured, port, &port->info);
		port->fdr10 =
			get(captured, port, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO, port->num, data) &&
			mlnx_port_info_is_fdr10(data);
	}
	for (size_t i = 0; i < captured->num_cables; i++) {
		const struct capture_cable *cable = &captured->cables[i];

		port_link(&node->ports[cable->port],
			  &fabric->nodes[cable->peer]->ports[cable->peer_port]);
	}
}

static uint64_t make_up_guid(const struct fabric *fabric, uint64_t *next)
{
	while (fabric_find_node(fabric, *next) || fabric_find_port(fabric, *next))
		++*next;
	return (*next)++;
}

/* A port can have a link only if something is at the other end. */
static void add_unseen_neighbour(struct fabric *fabric, struct port *port, uint64_t *next_guid)
{
	struct node *node = fabric_add_node(fabric, make_up_guid(fabric, next_guid), NODE_CA, 1);
	struct line name;

	line_format(&name, "unseen%zu", node->index);
	node_set_description(node, name.text);
	if (port_rate_mbps(port))
		port_set_rate(&node->ports[1], port_lanes(port), port_speed(port));
	port_link(port, &node->ports[1]);
}

struct fabric *replay_fabric(const struct capture *capture)
{
	struct fabric *fabric = fabric_create();
	uint64_t next_guid = FIRST_MADE_UP_GUID;
	struct port_info info;

	for (size_t i = 0; i < capture->num_nodes; i++)
		add_node(fabric, &capture->nodes[i]);
	for (size_t i = 0; i < capture->num_nodes; i++)
		for_each_external_port(port, fabric->nodes[i])
			if (!port->peer && replay_port_info(&capture->nodes[i], port, &info) &&
			    info.state != PORT_DOWN)
				add_unseen_neighbour(fabric, port, &next_guid);
	for_each_node(node, fabric)
		for_each_port(port, node)
			if (is_end_port(port) && !port->guid)
				fabric_set_port_guid(fabric, port,
						     make_up_guid(fabric, &next_guid));
	fabric->sm_port = &fabric->nodes[capture->origin]->ports[capture->origin_port];
	return fabric;
}
