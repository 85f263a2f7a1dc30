/* weft ibnetdiscover, ibhosts and ibswitches. They ask the fabric, so they work under any SM. */
#include <errno.h>
#include <string.h>

#include "diag/classic/classic.h"
#include "fabric/names.h"
#include "fabric/rate.h"
#include "fabric/topology_write.h"
#include "util/json.h"

static json_t *port_json(const struct port *port)
{
	json_t *object = json_pack("{s:i, s:s}", "port", port->num, "state",
				   port_state_name(port->info.state));
	const struct port *peer = port->peer;

	if (port_is_end(port)) {
		json_object_set_new(object, "guid", json_guid(port->guid));
		json_set_count(object, "lid", port->info.lid);
		json_set_count(object, "lmc", port->info.lmc);
	}
	if (peer) {
		json_set_count(object, "width", port_lanes(port));
		json_object_set_new(object, "speed", json_string(speed_name(port_speed(port))));
		json_object_set_new(object, "peer",
				    json_pack("{s:s, s:o, s:i}", "name", peer->node->name, "guid",
					      json_guid(peer->node->guid), "port", peer->num));
	}
	return object;
}

static json_t *node_json(const struct node *node)
{
	json_t *ports = json_array();

	for_each_port(port, node)
		if (port->peer || !port->num)
			json_array_append_new(ports, port_json(port));
	return json_pack("{s:s, s:s, s:o, s:o, s:i, s:i, s:i, s:o}", "type",
			 node_type_name(node->type), "name", node->name, "guid",
			 json_guid(node->guid), "system_guid", json_guid(node->system_guid),
			 "vendor_id", node->vendor_id, "device_id", node->device_id, "num_ports",
			 node->num_ports, "ports", ports);
}

/* @only is 0 for every type. */
static void list_nodes(const struct fabric *fabric, enum node_type only, bool json)
{
	struct node **nodes = fabric_sorted_nodes(fabric);
	json_t *list = json ? json_array() : NULL;

	for (size_t i = 0; i < fabric->num_nodes; i++) {
		if (only && nodes[i]->type != only)
			continue;
		if (json)
			json_array_append_new(list, node_json(nodes[i]));
		else
			topology_write_summary(stdout, nodes[i]);
	}
	if (json)
		command_print_json(list);
	free(nodes);
}

static int show(struct invocation *call, enum node_type only)
{
	static const struct option flags[] = { CLASSIC_FLAGS };
	const struct fabric *fabric = NULL;
	struct classic classic = { 0 };
	struct mad_session *session;
	const char *output = NULL;
	struct error err;

	for (int letter; (letter = command_next_flag(call, CLASSIC_LETTERS, flags)) != -1;)
		classic_take_flag(call, &classic, letter);
	if (!only && optind < call->argc)
		output = call->argv[optind++];
	command_no_more_arguments(call);

	session = classic_open(&classic, &err);
	if (session)
		fabric = mad_session_discover(session, classic.m_key, &err);
	/* Only now, so that a scan that fails leaves an older file as it was. */
	if (fabric && output && !freopen(output, "w", stdout)) {
		error_format(&err, "cannot write %s: %s", output, strerror(errno));
		fabric = NULL;
	}
	if (fabric && (only || call->json))
		list_nodes(fabric, only, call->json);
	else if (fabric)
		topology_write(stdout, fabric);
	if (session)
		mad_session_close(session);
	return fabric ? EXIT_SUCCESS : classic_fail(&err);
}

static int run_ibnetdiscover(struct invocation *call)
{
	return show(call, 0);
}

static int run_ibhosts(struct invocation *call)
{
	return show(call, NODE_CA);
}

static int run_ibswitches(struct invocation *call)
{
	return show(call, NODE_SWITCH);
}

const struct command ibnetdiscover_command = {
	.name = "ibnetdiscover",
	.summary = "Scan the fabric and print its topology",
	.help = "Usage: weft ibnetdiscover [FLAG...] [--json] [OUTPUT-FILE]\n" CLASSIC_HELP
		"\nExample:\n  weft ibnetdiscover > fabric.topo\n",
	.run = run_ibnetdiscover,
};

const struct command ibhosts_command = {
	.name = "ibhosts",
	.summary = "Scan the fabric and list its adapters",
	.help = "Usage: weft ibhosts [FLAG...] [--json]\n" CLASSIC_HELP
		"\nExample:\n  weft ibhosts -C mlx5_0\n",
	.run = run_ibhosts,
};

const struct command ibswitches_command = {
	.name = "ibswitches",
	.summary = "Scan the fabric and list its switches",
	.help = "Usage: weft ibswitches [FLAG...] [--json]\n" CLASSIC_HELP
		"\nExample:\n  weft ibswitches --json\n",
	.run = run_ibswitches,
};
