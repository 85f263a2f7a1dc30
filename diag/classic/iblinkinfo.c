/* weft iblinkinfo: the state and rate of every link, node by node. */
#include "diag/classic/changes.h"
#include "diag/classic/describe.h"
#include "fabric/topology_write.h"
#include "util/json.h"

enum {
	FLAG_SWITCHES_ONLY = FLAG_AFTER_DIFF,
	FLAG_FILTER_DOWN,
	FLAG_CAS_ONLY
};

struct listing {
	struct scope scope;
	struct link_style style;
	bool down_only, one_line;
	struct comparison comparison;
	const char *filter_path;
	struct fabric *filter; /* ports that are down in this too are left out */
};

static bool is_filtered(const struct listing *listing, const struct port *port)
{
	const struct node *then =
		listing->filter ? fabric_find_node(listing->filter, port->node->guid) : NULL;

	return then && port->num <= then->num_ports && link_state(port) == PORT_DOWN &&
	       then->ports[port->num].info.state == PORT_DOWN;
}

static bool is_listed(const struct listing *listing, const struct port *port)
{
	return scope_has_port(&listing->scope, port) &&
	       (!listing->down_only || link_state(port) == PORT_DOWN);
}

static void print_heading(const struct listing *listing, const struct node *node, const char *mark)
{
	if (listing->one_line)
		return;
	if (node_is_switch(node))
		printf("%sSwitch: 0x%016" PRIx64 " %s:\n", mark, node->ports[0].guid,
		       topology_name(node));
	else
		printf("%s%s: %s:\n", mark, node->type == NODE_CA ? "CA" : "Router",
		       topology_name(node));
}

static void print_port(const struct port *port, const char *mark, void *arg)
{
	const struct listing *listing = arg;

	if (is_filtered(listing, port))
		return;
	fputs(mark, stdout);
	if (listing->one_line)
		printf("0x%016" PRIx64 " \"%30s\" ", end_port_of(port)->guid,
		       topology_name(port->node));
	else if (node_is_switch(port->node))
		printf("%6s", "");
	else
		printf("%6s0x%016" PRIx64 " ", "", port->guid);
	printf("%6u %4u[  ] ", end_port_of(port)->info.lid, port->num);
	link_print(port, &listing->style);
}

static void print_node(const struct node *node, const char *mark, void *listing)
{
	bool headed = false;

	for_each_external_port(port, node) {
		if (!is_listed(listing, port))
			continue;
		if (!headed)
			print_heading(listing, node, mark);
		headed = true;
		print_port(port, mark, listing);
	}
}

static void print_headings(const struct node *then, const struct node *now, void *listing)
{
	print_heading(listing, then, now ? MARK_OLD : "");
	if (now)
		print_heading(listing, now, MARK_NEW);
}

static int print_changes(struct tool *tool, struct listing *listing)
{
	static const struct change_printer printer = { print_node, print_headings, print_port,
						       false };
	struct fabric *then = tool_read_cache(tool, listing->comparison.path);
	struct comparison *comparison = &listing->comparison;
	const struct scope *scope = &listing->scope;

	if (!then)
		return tool_fail(tool, "loading cached fabric for diff failed\n");
	comparison->printer = &printer;
	comparison->arg = listing;
	comparison->checks |= scope->types ? scope->types : ALL_TYPES;
	if (!scope->address && !scope->hops)
		comparison_print(comparison, then, tool_fabric(tool));
	else
		for (size_t i = 0; i < scope->count; i++)
			comparison_print_node(comparison,
					      fabric_find_node(then, scope->nodes[i]->guid),
					      scope->nodes[i]);
	fabric_destroy(then);
	return EXIT_SUCCESS;
}

static void add_node_json(const struct listing *listing, const struct node *node, json_t *links)
{
	for_each_external_port(port, node) {
		json_t *link;

		if (!is_listed(listing, port) || is_filtered(listing, port))
			continue;
		link = port_json(port);
		json_object_set_new(link, "node", node_ref_json(node));
		json_set_count(link, "lid", end_port_of(port)->info.lid);
		if (listing->style.lifetimes) {
			json_set_count(link, "hoq_life", port->info.hoq_life);
			json_set_count(link, "vl_stall_count", port->info.vl_stall_count);
		}
		json_array_append_new(links, link);
	}
}

static void take_flags(struct tool *tool, struct listing *listing)
{
	static const struct option flags[] = {
		{ "switch", required_argument, NULL, 'S' },
		{ "all", no_argument, NULL, 'a' },
		{ "hops", required_argument, NULL, 'n' },
		{ "down", no_argument, NULL, 'd' },
		{ "line", no_argument, NULL, 'l' },
		{ "additional", no_argument, NULL, 'p' },
		{ "switches-only", no_argument, NULL, FLAG_SWITCHES_ONLY },
		{ "cas-only", no_argument, NULL, FLAG_CAS_ONLY },
		{ "sm_port", required_argument, NULL, 's' },
		{ "filterdownports", required_argument, NULL, FLAG_FILTER_DOWN },
		DIFF_FLAGS,
		SCAN_FLAGS,
		SCOPE_FLAGS,
		FROM_FLAG,
		NAME_MAP_FLAG,
		TOOL_FLAGS
	};
	struct scope *scope = &listing->scope;
	bool all = false;

	for (int code;
	     (code = tool_next_flag(tool, "an:dlps:" SCOPE_LETTERS SCAN_LETTERS TOOL_LETTERS,
				    flags)) != -1;) {
		if (code == 'a')
			all = true;
		else if (code == 'n')
			scope->hops = command_number(tool->call, "-n", optarg, 0, DR_MAX_HOPS);
		else if (code == 'd')
			listing->down_only = true;
		else if (code == 'l')
			listing->one_line = listing->style.peer_guid = true;
		else if (code == 'p')
			listing->style.lifetimes = true;
		else if (code == 's')
			tool_take_address_flag(tool, code);
		else if (code == FLAG_FILTER_DOWN)
			listing->filter_path = optarg;
		else if (code == FLAG_DIFF || code == FLAG_DIFF_CHECK)
			comparison_take_flag(tool, &listing->comparison, code,
					     CHECK_PORT | CHECK_STATE | CHECK_LID |
						     CHECK_DESCRIPTION);
		else if (code == FLAG_SWITCHES_ONLY || code == FLAG_CAS_ONLY)
			scope->types = TYPE_BIT(code == FLAG_CAS_ONLY ? NODE_CA : NODE_SWITCH);
		else
			scope_take_flag(tool, scope, code);
	}
	command_no_more_arguments(tool->call);
	if (scope->address)
		scope->hops = all ? MAX(scope->hops, 1) : 0;
	if (tool->source.from && listing->style.lifetimes)
		command_usage_error(tool->call, "-p shows settings that --from does not hold");
	if (tool->call->json && listing->comparison.path)
		command_usage_error(tool->call, "--diff prints text; weft diff has --json");
}

static int run_iblinkinfo(struct invocation *call)
{
	struct tool tool = { .call = call };
	struct listing listing = { .comparison.checks = CHECK_PORT | CHECK_STATE };
	int status = EXIT_SUCCESS;

	take_flags(&tool, &listing);
	listing.style.hints = !tool.source.from;
	if (listing.filter_path &&
	    !(listing.filter = tool_read_cache(&tool, listing.filter_path))) {
		status = tool_fail(&tool, "loading cached fabric for filterdownports failed\n");
	} else if (scope_read(&tool, &listing.scope)) {
		status = command_fail(&tool.err);
	} else if (listing.comparison.path) {
		status = print_changes(&tool, &listing);
	} else if (call->json) {
		json_t *links = json_array();

		for (size_t i = 0; i < listing.scope.count; i++)
			add_node_json(&listing, listing.scope.nodes[i], links);
		command_print_json(links);
	} else {
		for (size_t i = 0; i < listing.scope.count; i++)
			print_node(listing.scope.nodes[i], "", &listing);
	}
	fabric_destroy(listing.filter);
	scope_free(&listing.scope);
	return tool_finish(&tool, status);
}

const struct command iblinkinfo_command = {
	.name = "iblinkinfo",
	.summary = "List every link with its state and rate",
	.help = "Usage: weft iblinkinfo [FLAG...] [--json]\n"
		"  -d, --down              only the links that are down\n"
		"  -l, --line              everything about a link on its line\n"
		"  -p, --additional        also HOQLife and VLStallCount\n"
		"  --switches-only         only the ports of switches\n"
		"  --cas-only              only the ports of adapters\n" SCOPE_HELP
		"  -S, --switch GUID       the same as -G\n"
		"  -a, --all               that node's neighbours too\n"
		"  -n, --hops N            neighbours this far; without a node, of the local port\n"
		"  --filterdownports FILE  leave out the ports that were down in this cache too\n" DIFF_HELP
		"  --diffcheck KEY,...     what to compare: port, state, lid, nodedesc; by default\n"
		"                          the first two\n" SCAN_HELP SM_PORT_HELP FROM_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft iblinkinfo --down -G leaf1\n",
	.run = run_iblinkinfo,
};
