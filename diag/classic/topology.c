/* weft ibnetdiscover, and the lists of nodes: ibhosts, ibswitches, ibrouters and ibnodes. */
#include <errno.h>
#include <string.h>

#include "diag/classic/cache.h"
#include "diag/classic/describe.h"
#include "diag/classic/topology_text.h"
#include "fabric/rate.h"
#include "fabric/topology_write.h"
#include "util/json.h"

enum {
	FLAG_CACHE = FLAG_AFTER_DIFF
};

typedef void node_printer(FILE *out, const struct node *node);

struct report_form {
	node_printer *print; /* NULL for a topology file */
	unsigned types;
	unsigned style; /* of topology_write_styled() */
	bool with_effort;
	struct comparison comparison;
	const char *path, *cache_path;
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

static void print_report(struct tool *tool, const struct report_form *form,
			 const struct fabric *fabric, const struct fabric *earlier)
{
	if (form->print || tool->call->json)
		list_nodes(fabric, form, tool->call->json);
	else if (earlier)
		topology_print_changes(earlier, fabric, form->style, form->comparison.checks);
	else if (form->with_effort)
		topology_print_with_effort(fabric, form->style,
					   tool->session ? mad_session_smps_sent(tool->session) :
							   0);
	else
		topology_write_styled(stdout, fabric, form->style);
}

static int report(struct tool *tool, const struct report_form *form)
{
	const struct fabric *fabric = tool_fabric(tool);
	struct fabric *earlier = NULL;

	if (!fabric && tool->source.from)
		return tool_fail(tool, NULL);
	if (!fabric)
		return tool_fail(tool, tool_reads_file(tool) ? "loading cached fabric failed\n" :
							       "discover failed\n");
	if (form->comparison.path && !(earlier = tool_read_cache(tool, form->comparison.path)))
		return tool_fail(tool, "loading cached fabric for diff failed\n");
	/* Only now, so that a scan that fails leaves an older file as it was. */
	if (form->path && !freopen(form->path, "w", stdout)) {
		error_format(&tool->err, "cannot write %s: %s", form->path, strerror(errno));
		command_fail(&tool->err);
		exit(EXIT_CLASSIC_FAILURE);
	}
	print_report(tool, form, fabric, earlier);
	fabric_destroy(earlier);
	if (form->cache_path && cache_write(form->cache_path, fabric, &tool->err))
		return tool_fail(tool, form->path ? NULL : "caching ibnetdiscover data failed\n");
	return EXIT_SUCCESS;
}

static void take_flag(const struct tool *tool, struct report_form *form, int code)
{
	if (code == 'f' || code == 'g') {
		form->style |= code == 'f' ? TOPOLOGY_FULL : TOPOLOGY_GROUPED;
	} else if (code == 'm') {
		form->with_effort = true;
	} else if (code == FLAG_CACHE) {
		form->cache_path = optarg;
	} else if (code == FLAG_DIFF || code == FLAG_DIFF_CHECK) {
		comparison_take_flag(tool, &form->comparison, code,
				     ALL_TYPES | CHECK_PORT | CHECK_LID | CHECK_DESCRIPTION);
	} else if (code == 'p') {
		form->print = print_ports;
		form->types = ALL_TYPES;
	} else if (code != 's' && form->print != print_ports) {
		form->print = print_list_entry;
		form->types = code == 'l' ? ALL_TYPES :
					    TYPE_BIT(code == 'H' ? NODE_CA :
						     code == 'S' ? NODE_SWITCH :
								   NODE_ROUTER);
	}
}

static int run_ibnetdiscover(struct invocation *call)
{
	static const struct option flags[] = { { "full", no_argument, NULL, 'f' },
					       { "show", no_argument, NULL, 's' },
					       { "list", no_argument, NULL, 'l' },
					       { "grouping", no_argument, NULL, 'g' },
					       { "Hca_list", no_argument, NULL, 'H' },
					       { "Switch_list", no_argument, NULL, 'S' },
					       { "Router_list", no_argument, NULL, 'R' },
					       { "ports", no_argument, NULL, 'p' },
					       { "max_hops", no_argument, NULL, 'm' },
					       { "cache", required_argument, NULL, FLAG_CACHE },
					       DIFF_FLAGS,
					       SCAN_FLAGS,
					       FROM_FLAG,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct report_form form = { .types = ALL_TYPES,
				    .comparison.checks = ALL_TYPES | CHECK_PORT };
	struct tool tool = { .call = call };

	for (int code;
	     (code = tool_next_flag(&tool, "fslgHSRpm" SCAN_LETTERS TOOL_LETTERS, flags)) != -1;)
		take_flag(&tool, &form, code);
	if ((form.style || form.with_effort || form.comparison.path) && call->json)
		command_usage_error(
			call,
			"-f, -g, -m and --diff shape the text, so they do not go with --json");
	if (form.cache_path && tool.source.from)
		command_usage_error(call, "--cache needs the ports' states, which --from may lack");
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
		"  -f, --full              add each port's speed, width and VL codes\n"
		"  -m, --max_hops          add the longest route and the number of SMPs sent\n"
		"  -s, --show              no effect: a long scan shows its progress on a terminal\n"
		"  --cache FILE            also store the fabric, for --load-cache and --diff\n" DIFF_HELP
		"  --diffcheck KEY,...     what to compare: sw, ca, router, port, lid, nodedesc;\n"
		"                          by default the first four\n" SCAN_HELP FROM_HELP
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
