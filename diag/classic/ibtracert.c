/* weft ibtracert: the way of a packet from one port to another, by the switches' own tables. */
#include <string.h>

#include "diag/classic/describe.h"
#include "diag/classic/mft.h"
#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "util/json.h"
#include "util/line_reader.h"

#define PAIRS_MAX_MIB 16
#define BLANKS	      " \t"

enum {
	FLAG_PORTS_FILE = FLAG_TOOL
};

struct tracer {
	struct tool tool;
	bool force, brief;
	unsigned mlid; /* 0 for unicast */
	json_t *list;  /* NULL to print text */
};

static void print_terminus(const struct tracer *tracer, const char *word,
			   const struct port *arrival)
{
	const struct port *end = end_port_of(arrival);
	const struct node *node = end->node;

	if (tracer->mlid)
		printf("%s %s 0x%" PRIx64 " port %u", word, node_type_name(node->type), node->guid,
		       arrival->num);
	else if (tracer->brief)
		printf("%s {0x%016" PRIx64 "}[%u]\n", word, node->guid, end->num);
	else
		printf("%s %s {0x%016" PRIx64 "} portnum %u", word, node_type_name(node->type),
		       node->guid, end->num);
	if (tracer->mlid || !tracer->brief)
		printf(" lid %u-%u \"%s\"\n", end->info.lid, port_last_lid(end),
		       topology_name(node));
}

static void print_hop(const struct tracer *tracer, const struct hop *hop)
{
	const struct port *arrival = hop->at.arrival, *end = end_port_of(arrival);
	const struct node *node = end->node;
	const char *type = node_type_name(node->type);

	printf("[%u] -> ", hop->exit);
	if (tracer->mlid && tracer->brief)
		printf("%s {0x%016" PRIx64 "}[%u]\n", type, node->guid, arrival->num);
	else if (tracer->mlid)
		printf("%s 0x%" PRIx64 "[%u] lid %u \"%s\"\n", type, node->guid, arrival->num,
		       end->info.lid, topology_name(node));
	else if (tracer->brief)
		printf("{0x%016" PRIx64 "}[%u]\n", end->guid, arrival->num);
	else
		printf("%s port {0x%016" PRIx64 "}[%u] lid %u-%u \"%s\"\n", type, end->guid,
		       arrival->num, end->info.lid, port_last_lid(end), topology_name(node));
}

static json_t *trace_json(const struct trace *trace, const char *fault)
{
	json_t *hops = json_array();

	for (size_t i = 0; i < trace->count; i++) {
		const struct port *arrival = trace->hops[i].at.arrival;
		json_t *hop = node_ref_json(arrival->node);

		json_set_count(hop, "lid", end_port_of(arrival)->info.lid);
		json_object_set_new(hop, "in_port", i ? json_integer(arrival->num) : json_null());
		json_object_set_new(hop, "out_port",
				    i + 1 < trace->count ? json_integer(trace->hops[i + 1].exit) :
							   json_null());
		json_array_append_new(hops, hop);
	}
	return json_pack("{s:o, s:b, s:o}", "hops", hops, "reachable", !fault, "fault",
			 json_line(fault));
}

static void print_trace(const struct tracer *tracer, const struct trace *trace, bool arrived)
{
	print_terminus(tracer, "From", trace->hops[0].at.arrival);
	for (size_t i = 1; i < trace->count; i++)
		print_hop(tracer, &trace->hops[i]);
	if (arrived)
		print_terminus(tracer, "To", trace->hops[trace->count - 1].at.arrival);
}

/* The ports by which a multicast packet leaves the last stop of @trace. */
static int read_branches(struct tracer *tracer, const struct trace *trace,
			 struct port_masks *branches)
{
	const struct sighting *at = &trace->hops[trace->count - 1].at;
	unsigned num = at->arrival->num;
	struct port_masks *masks;

	*branches = (struct port_masks){ 0 };
	if (!node_is_switch(at->arrival->node)) {
		branches->mask[num / MFT_MASK_PORTS] = (trace->count == 1) << num % MFT_MASK_PORTS;
		return 0;
	}
	masks = mft_read(&tracer->tool, at, tracer->mlid, 1);
	if (!masks)
		return -1;
	*branches = *masks;
	free(masks);
	if (trace->count > 1)
		branches->mask[num / MFT_MASK_PORTS] &= ~(1U << num % MFT_MASK_PORTS);
	return 0;
}

/* Depth first through the group's tree. If it returns true, @trace ends at @lid. */
static bool search_tree(struct tracer *tracer, struct trace *trace, unsigned lid,
			struct guid_map *visited)
{
	struct sighting at = trace->hops[trace->count - 1].at, beyond;
	struct node *node = at.arrival->node;
	struct port_masks branches;

	if (port_holds_lid(at.arrival, lid))
		return true;
	if (guid_map_get(visited, node->guid) || read_branches(tracer, trace, &branches))
		return false;
	guid_map_put(visited, node->guid, node);
	for_each_external_port(port, node) {
		if (!masks_have(&branches, port->num) || survey_port(&tracer->tool, &at, port) ||
		    port->info.state <= PORT_DOWN ||
		    survey_beyond(&tracer->tool, &at, port->num, &beyond))
			continue;
		trace_add(trace, port->num, &beyond);
		if (search_tree(tracer, trace, lid, visited))
			return true;
		trace->count--;
	}
	return false;
}

static int follow(struct tracer *tracer, const struct sighting *from, unsigned lid,
		  struct trace *trace)
{
	struct guid_map visited = { 0 };
	bool found;

	if (!tracer->mlid)
		return survey_trace(&tracer->tool, from, lid, trace);
	trace_add(trace, 0, from);
	found = search_tree(tracer, trace, lid, &visited);
	guid_map_clear(&visited);
	return found ? 0 :
		       error_set(&tracer->tool.err,
				 "the tree of MLID 0x%x does not lead from %s to LID %u",
				 tracer->mlid, port_label(end_port_of(from->arrival)).text, lid);
}

static int find_destination(struct tool *tool, const char *word, unsigned *lid)
{
	struct target target;
	struct sighting at;

	if (target_find(tool, word, NO_PORT, &target))
		return -1;
	*lid = target.lid;
	if (*lid)
		return 0;
	at.route = target.route;
	if (survey(tool, &at, 1))
		return -1;
	*lid = end_port_of(at.arrival)->info.lid;
	return *lid ? 0 :
		      error_set(&tool->err, "%s has no LID; start a subnet manager, such as weftd",
				port_label(end_port_of(at.arrival)).text);
}

/*
 * The stock tool shows the first part of a broken route only if the destination answers. After one
 * silent node, finding that out is not worth a second timeout.
 */
static bool shows_broken_route(struct tracer *tracer, const struct trace *trace, unsigned lid)
{
	struct smp_question probe = { .route.lid = lid, .attribute = UMAD_SM_ATTR_NODE_INFO };

	if (tracer->mlid)
		return false;
	return tracer->force ||
	       (!trace->met_silence && !mad_session_ask(tracer->tool.session, &probe, 1));
}

static int trace_pair(struct tracer *tracer, const char *from_word, const char *to_word)
{
	struct trace trace = { .force = tracer->force };
	struct tool *tool = &tracer->tool;
	struct sighting from;
	struct target source;
	unsigned lid;
	int result;

	if (target_find(tool, from_word, NO_PORT, &source) || survey_target(tool, &source, &from) ||
	    find_destination(tool, to_word, &lid))
		return -1;
	result = follow(tracer, &from, lid, &trace);
	if (tracer->list)
		json_array_append_new(tracer->list,
				      trace_json(&trace, result ? tool->err.text : NULL));
	else if (!result || shows_broken_route(tracer, &trace, lid))
		print_trace(tracer, &trace, !result);
	free(trace.hops);
	return result;
}

static int trace_file(struct tracer *tracer, const char *path)
{
	struct tool *tool = &tracer->tool;
	struct line_reader reader;
	unsigned pairs = 0;
	int result = 0;

	if (line_reader_open_path(&reader, path, PAIRS_MAX_MIB, &tool->err))
		return -1;
	for (char *line, *rest; !result && (line = line_reader_next(&reader));) {
		const char *from = strtok_r(line, BLANKS, &rest),
			   *to = strtok_r(NULL, BLANKS, &rest);

		if (!from || *from == '#')
			continue;
		result = to ? trace_pair(tracer, from, to) :
			      error_set(&tool->err, "expected two addresses");
		pairs++;
	}
	if (result)
		error_format(&tool->err, "%s:%u: %s", path, reader.number, tool->err.text);
	else if (!tracer->list)
		printf("%u lid/guid pairs processed from %s\n", pairs, path);
	line_reader_close(&reader);
	return result;
}

static int run_ibtracert(struct invocation *call)
{
	static const struct option flags[] = { { "force", no_argument, NULL, 'f' },
					       { "no_info", no_argument, NULL, 'n' },
					       { "mlid", required_argument, NULL, 'm' },
					       { "ports-file", required_argument, NULL,
						 FLAG_PORTS_FILE },
					       DIRECT_FLAG,
					       ADDRESS_FLAGS,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct tracer tracer = { .tool.call = call };
	const char *file = NULL, *from, *to;
	struct tool *tool = &tracer.tool;
	int result;

	for (int code;
	     (code = tool_next_flag(tool, "fnm:Ds:" ADDRESS_LETTERS TOOL_LETTERS, flags)) != -1;) {
		if (code == 'f')
			tracer.force = true;
		else if (code == 'n')
			tracer.brief = true;
		else if (code == 'm')
			tracer.mlid = command_number(call, "-m", optarg, LID_MULTICAST_BASE,
						     LID_PERMISSIVE - 1);
		else if (code == FLAG_PORTS_FILE)
			file = optarg;
		else
			tool_take_address_flag(tool, code);
	}
	from = file ? NULL : tool_need_argument(tool, "a source and a destination");
	to = file ? NULL : tool_need_argument(tool, "a destination too");
	command_no_more_arguments(call);
	tracer.list = call->json ? json_array() : NULL;
	result = file ? trace_file(&tracer, file) : trace_pair(&tracer, from, to);
	if (json_array_size(tracer.list) || (tracer.list && !result))
		command_print_json(
			json_incref(file ? tracer.list : json_array_get(tracer.list, 0)));
	json_decref(tracer.list);
	return tool_finish(tool, result ? tool_fail(tool, "Failed to get route information") :
					  EXIT_SUCCESS);
}

const struct command ibtracert_command = {
	.name = "ibtracert",
	.summary = "Trace the route from one port to another",
	.help = "Usage: weft ibtracert [FLAG...] [--json] SOURCE DESTINATION\n"
		"  -n, --no_info           only GUIDs and ports\n"
		"  -f, --force             go as far as the tables lead, whatever is in the way\n"
		"  -m, --mlid MLID         follow this multicast group's tree\n"
		"  --ports-file FILE       trace the pair of addresses on each line\n" ADDRESS_HELP
			DIRECT_HELP SM_PORT_HELP NAME_MAP_HELP TOOL_HELP
		"\nExample:\n  weft ibtracert node7 storage2:1\n",
	.run = run_ibtracert,
};
