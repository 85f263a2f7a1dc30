/* weft ibnetdiscover, and the lists of nodes: ibhosts, ibswitches, ibrouters and ibnodes. */
#include <errno.h>
#include <string.h>

#include "diag/classic/describe.h"
#include "fabric/rate.h"
#include "fabric/topology_write.h"
#include "util/json.h"

#define ALL_TYPES (TYPE_BIT(NODE_CA) | TYPE_BIT(NODE_SWITCH) | TYPE_BIT(NODE_ROUTER))

typedef void node_printer(FILE *out, const struct node *node);

struct report_form {
	node_printer *print; /* NULL for a topology file */
	unsigned types;
	unsigned style; /* of topology_write_styled() */
	const char *path;
};

static void print_list_entry(FILE *out, const struct node *node)
{
	static const char *const words[] = { NULL, "Ca", "Switch", "Router" };

	fprintf(out, "%s\t : 0x%016" PRIx64 " ports %u devid 0x%x vendid 0x%x \"%s\"\n",
		words[node->type], node->guid, node->num_ports, node->device_id, node->vendor_id,
		topology_name(node));
}

static void print_port_end(FILE *out, const struct port *port)
{
	static const char *const words[] = { NULL, "CA", "SW", "RT" };
	const struct port *end = end_port_of(port);

	fprintf(out, "%s %5u %2u 0x%016" PRIx64, words[port->node->type], end->info.lid, port->num,
		end->guid);
}

static void print_ports(FILE *out, const struct node *node)
{
	for_each_external_port(port, node) {
		if (!scope_has_port(&(struct scope){ 0 }, port))
			continue;
		print_port_end(out, port);
		if (port_lanes(port))
			fprintf(out, " %ux %s", port_lanes(port), speed_name(port_speed(port)));
		else
			fprintf(out, " ?? %s", speed_name(port_speed(port)));
		if (!port->peer) {
			fprintf(out, "%36s'%s'\n", "", topology_name(node));
			continue;
		}
		fputs(" - ", out);
		print_port_end(out, port->peer);
		fprintf(out, " ( '%s' - '%s' )\n", topology_name(node),
			topology_name(port->peer->node));
	}
}

static void list_nodes(const struct fabric *fabric, const struct report_form *form, bool json)
{
	struct node **nodes = fabric_sorted_nodes(fabric);
	json_t *list = json ? json_array() : NULL;

	for (enum node_type type = NODE_CA; type <= NODE_ROUTER; type++) {
		for (size_t i = 0; i < fabric->num_nodes; i++) {
			if (nodes[i]->type != type || !(form->types & TYPE_BIT(type)))
				continue;
			if (json)
				json_array_append_new(list, node_json(nodes[i]));
			else
				form->print(stdout, nodes[i]);
		}
	}
	if (json)
		command_print_json(list);
	free(nodes);
}

static int report(struct tool *tool, const struct report_form *form)
{
	const struct fabric *fabric = tool_fabric(tool);

	if (!fabric)
		return tool_fail(tool, tool->source.from ? NULL : "discover failed\n");
	/* Only now, so that a scan that fails leaves an older file as it was. */
	if (form->path && !freopen(form->path, "w", stdout)) {
		error_format(&tool->err, "cannot write %s: %s", form->path, strerror(errno));
		command_fail(&tool->err);
		exit(EXIT_CLASSIC_FAILURE);
	}
	if (form->print || tool->call->json)
		list_nodes(fabric, form, tool->call->json);
	else
		topology_write_styled(stdout, fabric, form->style);
	return EXIT_SUCCESS;
}

static int run_ibnetdiscover(struct invocation *call)
{
	static const struct option flags[] = { { "full", no_argument, NULL, 'f' },
					       { "list", no_argument, NULL, 'l' },
					       { "grouping", no_argument, NULL, 'g' },
					       { "Hca_list", no_argument, NULL, 'H' },
					       { "Switch_list", no_argument, NULL, 'S' },
					       { "Router_list", no_argument, NULL, 'R' },
					       { "ports", no_argument, NULL, 'p' },
					       FROM_FLAG,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct report_form form = { .types = ALL_TYPES };
	struct tool tool = { .call = call };
	bool ports = false;

	for (int code; (code = tool_next_flag(&tool, "flgHSRp" TOOL_LETTERS, flags)) != -1;) {
		if (code == 'f' || code == 'g') {
			form.style |= code == 'f' ? TOPOLOGY_FULL : TOPOLOGY_GROUPED;
		} else if (code == 'p') {
			ports = true;
		} else {
			form.print = print_list_entry;
			form.types = code == 'l' ? ALL_TYPES :
						   TYPE_BIT(code == 'H' ? NODE_CA :
							    code == 'S' ? NODE_SWITCH :
									  NODE_ROUTER);
		}
	}
	if (form.style && call->json)
		command_usage_error(call,
				    "-f and -g shape the text, so they do not go with --json");
	if (ports)
		form = (struct report_form){ .print = print_ports, .types = ALL_TYPES };
	form.path = tool_next_argument(&tool);
	command_no_more_arguments(call);
	return tool_finish(&tool, report(&tool, &form));
}

static int run_list(struct invocation *call, unsigned types)
{
	static const struct option flags[] = { FROM_FLAG, NAME_MAP_FLAG, TOOL_FLAGS };
	struct report_form form = { .print = topology_write_summary, .types = types };
	struct tool tool = { .call = call };

	tool_next_flag(&tool, TOOL_LETTERS, flags);
	if (!tool.source.from)
		tool.source.from = tool_next_argument(&tool);
	command_no_more_arguments(call);
	return tool_finish(&tool, report(&tool, &form));
}

static int run_ibhosts(struct invocation *call)
{
	return run_list(call, TYPE_BIT(NODE_CA));
}

static int run_ibswitches(struct invocation *call)
{
	return run_list(call, TYPE_BIT(NODE_SWITCH));
}

static int run_ibrouters(struct invocation *call)
{
	return run_list(call, TYPE_BIT(NODE_ROUTER));
}

static int run_ibnodes(struct invocation *call)
{
	return run_list(call, TYPE_BIT(NODE_CA) | TYPE_BIT(NODE_SWITCH));
}

const struct command ibnetdiscover_command = {
	.name = "ibnetdiscover",
	.summary = "Scan the fabric and print its topology",
	.help = "Usage: weft ibnetdiscover [FLAG...] [--json] [OUTPUT-FILE]\n"
		"  -p, --ports             a line for each port\n"
		"  -l, --list              a line for each node\n"
		"  -H, --Hca_list          a line for each adapter\n"
		"  -S, --Switch_list       a line for each switch\n"
		"  -R, --Router_list       a line for each router\n"
		"  -g, --grouping          group the nodes that share a system image GUID\n"
		"  -f, --full              add each port's speed, width and VL codes\n" FROM_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft ibnetdiscover > fabric.topo\n",
	.run = run_ibnetdiscover,
};

#define LIST_COMMAND(tool_name, what, example)                                                    \
	const struct command tool_name##_command = {                                              \
		.name = #tool_name,                                                               \
		.summary = "List the fabric's " what,                                             \
		.help = "Usage: weft " #tool_name                                                 \
			" [FLAG...] [--json] [TOPOLOGY-FILE]\n" FROM_HELP NAME_MAP_HELP TOOL_HELP \
			"\nExample:\n  weft " #tool_name " " example "\n",                        \
		.run = run_##tool_name,                                                           \
	}

LIST_COMMAND(ibhosts, "adapters", "-C mlx5_0");
LIST_COMMAND(ibswitches, "switches", "--json");
LIST_COMMAND(ibrouters, "routers", "--from fabric.topo");
LIST_COMMAND(ibnodes, "adapters and switches", "--from fabric.db");
