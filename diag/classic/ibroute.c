/* weft ibroute and weft dump_fts: the forwarding tables of one switch, or of all. */
#include <string.h>

#include "diag/classic/describe.h"
#include "diag/classic/mft.h"
#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"

struct dump {
	struct tool tool;
	bool all, brief, multicast;
	unsigned first, last; /* last is 0 for the top of the table */
	bool of_all;	      /* it is dump_fts */
	struct target_text address;
	struct sighting at;
	const struct node *node;
	json_t *list; /* NULL to print text */
};

struct entry {
	unsigned lid, port;
	bool valid;
	const struct port *owner; /* of the LID; NULL if unknown */
};

static unsigned count_of(const struct dump *dump)
{
	return dump->last < dump->first ? 0 : dump->last - dump->first + 1;
}

static void print_heading(const struct dump *dump, const char *what)
{
	printf("%s [0x%x-0x%x] of switch %s guid 0x%016" PRIx64 " (%s):\n", what, dump->first,
	       dump->last, dump->address.text, dump->node->guid, topology_name(dump->node));
}

/* An entry for each LID of the range, in an array to be freed; or NULL. */
static struct entry *read_entries(struct dump *dump)
{
	unsigned count = count_of(dump), first_block = dump->first / LFT_BLOCK_SIZE;
	size_t blocks = count ? dump->last / LFT_BLOCK_SIZE + 1 - first_block : 0;
	struct smp_question *asked = xcalloc(blocks, sizeof(*asked));
	struct entry *entries = NULL;

	for (size_t i = 0; i < blocks; i++)
		asked[i] = (struct smp_question){ .route = dump->at.route,
						  .attribute = UMAD_SM_ATTR_LINEAR_FT,
						  .modifier = first_block + i };
	if (!tool_ask(&dump->tool, asked, blocks))
		entries = xcalloc(count, sizeof(*entries));
	for (unsigned i = 0; entries && i < count; i++) {
		unsigned lid = dump->first + i;
		unsigned port =
			asked[lid / LFT_BLOCK_SIZE - first_block].data[lid % LFT_BLOCK_SIZE];

		entries[i] = (struct entry){ lid, port, port <= dump->node->num_ports, NULL };
	}
	free(asked);
	return entries;
}

static void take_owners_from(const struct dump *dump, const struct fabric *fabric,
			     struct entry *entries)
{
	for_each_node(node, fabric) {
		for_each_port(port, node) {
			unsigned base = is_end_port(port) ? port->info.lid : 0;

			for (unsigned lid = base; base && lid <= port_last_lid(port); lid++)
				if (lid >= dump->first && lid <= dump->last)
					entries[lid - dump->first].owner = port;
		}
	}
}

/* Asks each LID who it is, unless a scan has told already. */
static void find_owners(struct dump *dump, struct entry *entries)
{
	struct tool *tool = &dump->tool;
	struct sighting *sightings;
	size_t count = 0;

	if (tool->source.fabric) {
		take_owners_from(dump, tool->source.fabric, entries);
		return;
	}
	sightings = xcalloc(count_of(dump), sizeof(*sightings));
	for (unsigned i = 0; i < count_of(dump); i++)
		if (entries[i].valid && entries[i].lid)
			sightings[count++].route.lid = entries[i].lid;
	survey(tool, sightings, count);
	for (const struct sighting *s = sightings; s < sightings + count; s++) {
		struct entry *entry = &entries[s->route.lid - dump->first];

		if (s->arrival)
			entry->owner = end_port_of(s->arrival);
		else
			log_warning("LID %u, which is routed through %s, does not answer",
				    entry->lid, port_label(&dump->node->ports[entry->port]).text);
	}
	free(sightings);
}

/* *@named is the last port whose name was printed; its further LIDs are told as its paths. */
static void print_destination(const struct dump *dump, const struct entry *entry,
			      const struct port **named)
{
	static const char *const types[] = { NULL, "Channel Adapter", "Switch", "Router" };
	unsigned base = *named ? (*named)->info.lid : 0,
		 paths = *named ? 1U << (*named)->info.lmc : 1;
	bool further = entry->lid >= base && entry->lid < base + paths;

	if (further && !entry->valid)
		printf(": (path #%u - illegal port)", entry->lid - base);
	else if (further && *named)
		printf(": (path #%u out of %u: portguid 0x%016" PRIx64 ")", entry->lid - base + 1,
		       paths, (*named)->guid);
	else if (!entry->valid)
		fputs(": (illegal port)", stdout);
	else if (!entry->owner)
		printf(": (%s)", dump->of_all ? "node info not available fabric scan" :
						"unknown node and type");
	else
		printf(": (%s portguid 0x%016" PRIx64 ": '%s')", types[entry->owner->node->type],
		       entry->owner->guid, topology_name(entry->owner->node));
	if (!further && entry->valid && entry->owner)
		*named = entry->owner;
}

static json_t *entry_json(const struct dump *dump, const struct entry *entry)
{
	json_t *object = json_pack("{s:i, s:o}", "lid", entry->lid, "port",
				   entry->valid ? json_integer(entry->port) : json_null());
	json_t *owner = entry->owner ? node_ref_json(entry->owner->node) : json_null();

	if (entry->owner) {
		json_set_count(owner, "port", entry->owner->num);
		json_object_set_new(owner, "port_guid", json_guid(entry->owner->guid));
	}
	if (!dump->brief)
		json_object_set_new(object, "destination", owner);
	return object;
}

static void print_unicast(const struct dump *dump, const struct entry *entries)
{
	const struct port *named = NULL;
	unsigned shown = 0;

	print_heading(dump, "Unicast lids");
	puts("  Lid  Out   Destination\n       Port     Info ");
	for (const struct entry *entry = entries; entry < entries + count_of(dump); entry++) {
		if (!entry->valid && !dump->all)
			continue;
		printf("0x%04x %03u ", entry->lid, entry->port);
		if (!dump->brief)
			print_destination(dump, entry, &named);
		putchar('\n');
		shown++;
	}
	printf("%u %slids dumped \n", shown, dump->all ? "" : "valid ");
}

static int dump_unicast(struct dump *dump, const struct switch_info *info)
{
	unsigned top = MIN(info->linear_top, MIN(MAX(info->linear_cap, 1) - 1, LID_UNICAST_MAX));
	struct entry *entries;

	if (!dump->last || dump->last > top)
		dump->last = top;
	entries = read_entries(dump);
	if (!entries)
		return -1;
	if (!dump->brief)
		find_owners(dump, entries);
	if (!dump->list)
		print_unicast(dump, entries);
	for (unsigned i = 0; dump->list && i < count_of(dump); i++)
		if (entries[i].valid || dump->all)
			json_array_append_new(dump->list, entry_json(dump, &entries[i]));
	free(entries);
	return 0;
}

static void print_port_ruler(unsigned num_ports)
{
	if (num_ports > 9) {
		printf("%12s", "");
		for (unsigned port = 0; port <= num_ports; port++)
			printf("%c ", port % 10 ? ' ' : '0' + port / 10 % 10);
		putchar('\n');
	}
	fputs("     Ports: ", stdout);
	for (unsigned port = 0; port <= num_ports; port++)
		printf("%u ", port % 10);
	puts("\n MLid");
}

static void show_mlid(const struct dump *dump, unsigned mlid, const struct port_masks *masks)
{
	if (dump->list) {
		json_t *ports = json_array();

		for_each_port(port, dump->node)
			if (masks_have(masks, port->num))
				json_array_append_new(ports, json_integer(port->num));
		json_array_append_new(dump->list,
				      json_pack("{s:i, s:o}", "lid", mlid, "ports", ports));
		return;
	}
	printf("0x%04x      ", mlid);
	for (unsigned i = 0; dump->brief && i < mft_positions(dump->node); i++)
		printf("%04x", masks->mask[i]);
	for (unsigned port = 0; !dump->brief && port <= dump->node->num_ports; port++)
		fputs(masks_have(masks, port) ? "x " : "  ", stdout);
	putchar('\n');
}

static int dump_multicast(struct dump *dump, const struct switch_info *info)
{
	static const struct port_masks none;
	unsigned top = MIN(LID_MULTICAST_BASE + info->multicast_cap, LID_PERMISSIVE) - 1, shown = 0;
	struct port_masks *masks;

	if (!dump->all && info->multicast_top >= LID_UNICAST_MAX)
		top = MIN(top, info->multicast_top);
	if (!dump->last || dump->last > top)
		dump->last = top;
	dump->first = MAX(dump->first, LID_MULTICAST_BASE);
	masks = mft_read(&dump->tool, &dump->at, dump->first, count_of(dump));
	if (!masks)
		return -1;
	if (!dump->list)
		print_heading(dump, "Multicast mlids");
	if (!dump->list && dump->brief)
		puts(" MLid       Port Mask");
	else if (!dump->list)
		print_port_ruler(dump->node->num_ports);
	for (unsigned i = 0; i < count_of(dump); i++) {
		if (!dump->all && !memcmp(&masks[i], &none, sizeof(none)))
			continue;
		show_mlid(dump, dump->first + i, &masks[i]);
		shown++;
	}
	if (!dump->list)
		printf("%u %smlids dumped \n", shown, dump->all ? "" : "valid ");
	free(masks);
	return 0;
}

/* Prints the table of dump->node, and leaves its JSON in *@object. Returns 0 or -1. */
static int dump_table(struct dump *dump, const struct switch_info *info, json_t **object)
{
	unsigned first = dump->first, last = dump->last;
	int result;

	dump->list = dump->tool.call->json ? json_array() : NULL;
	result = dump->multicast ? dump_multicast(dump, info) : dump_unicast(dump, info);
	*object = dump->list && !result ?
			  json_pack("{s:o, s:O}", "switch", node_ref_json(dump->node), "entries",
				    dump->list) :
			  NULL;
	json_decref(dump->list);
	dump->first = first;
	dump->last = last;
	return result;
}

static int dump_switch(struct dump *dump, const char *address)
{
	struct tool *tool = &dump->tool;
	uint8_t data[SMP_DATA_SIZE];
	struct switch_info info;
	struct target target;
	json_t *object;

	if (target_find(tool, address, NO_PORT, &target))
		return tool_fail(tool, NULL);
	dump->at.route = target.route;
	dump->address = target_text(&target);
	if (survey(tool, &dump->at, 1))
		return tool_fail(tool, "dump tables: node info failed: valid addr?");
	dump->node = dump->at.arrival->node;
	if (!node_is_switch(dump->node)) {
		error_format(&tool->err, "%s is not a switch, so it has no tables",
			     node_label(dump->node).text);
		return tool_fail(tool, "dump tables: not a switch");
	}
	if (tool_get(tool, &dump->at.route, UMAD_SM_ATTR_SWITCH_INFO, 0, data))
		return tool_fail(tool, "dump tables: switch info failed: is a switch node?");
	switch_info_decode(data, &info);
	if (dump_table(dump, &info, &object))
		return tool_fail(tool, NULL);
	if (object)
		command_print_json(object);
	return EXIT_SUCCESS;
}

static int dump_switches(struct dump *dump)
{
	const struct fabric *fabric = tool_fabric(&dump->tool);
	struct node **nodes;
	json_t *all, *object;

	if (!fabric)
		return tool_fail(&dump->tool, NULL);
	nodes = fabric_sorted_nodes(fabric);
	all = json_array();
	for (size_t i = 0; i < fabric->num_nodes; i++) {
		dump->node = nodes[i];
		dump->at = (struct sighting){ .arrival = nodes[i]->ports };
		if (!node_is_switch(dump->node) ||
		    !discovery_route(dump->at.arrival, &dump->at.route))
			continue;
		text_format(dump->address.text, sizeof(dump->address.text),
			    "DR path slid 0; dlid 0; %s", dr_path_text(&dump->at.route.path).text);
		if (dump_table(dump, &dump->node->switch_info, &object))
			log_warning("cannot read the table of %s: %s", node_label(dump->node).text,
				    dump->tool.err.text);
		else if (object)
			json_array_append_new(all, object);
	}
	if (dump->tool.call->json)
		command_print_json(json_incref(all));
	json_decref(all);
	free(nodes);
	return EXIT_SUCCESS;
}

#define TABLE_FLAGS                                                                \
	{ "all", no_argument, NULL, 'a' }, { "no_dests", no_argument, NULL, 'n' }, \
		{ "Multicast", no_argument, NULL, 'M' }, NAME_MAP_FLAG, TOOL_FLAGS
#define TABLE_HELP                                                     \
	"  -a, --all               also the LIDs that have no route\n" \
	"  -n, --no_dests          do not say who has each LID\n"      \
	"  -M, --Multicast         the multicast table\n"

static void take_flags(struct dump *dump, const char *letters, const struct option *flags)
{
	for (int code; (code = tool_next_flag(&dump->tool, letters, flags)) != -1;) {
		if (code == 'a')
			dump->all = true;
		else if (code == 'n')
			dump->brief = true;
		else if (code == 'M')
			dump->multicast = true;
		else
			tool_take_address_flag(&dump->tool, code);
	}
}

static void take_range(struct dump *dump)
{
	const struct invocation *call = dump->tool.call;
	const char *first = tool_next_argument(&dump->tool),
		   *last = tool_next_argument(&dump->tool);

	command_no_more_arguments(call);
	dump->first = first ? command_number(call, "the first LID", first, 0, LID_PERMISSIVE) : 0;
	dump->last = last ? command_number(call, "the last LID", last, 0, LID_PERMISSIVE) : 0;
}

static int run_ibroute(struct invocation *call)
{
	static const struct option flags[] = { DIRECT_FLAG, ADDRESS_FLAGS, TABLE_FLAGS };
	struct dump dump = { .tool.call = call };
	const char *address;

	take_flags(&dump, "anMDs:" ADDRESS_LETTERS TOOL_LETTERS, flags);
	address = tool_need_argument(&dump.tool, "a switch");
	take_range(&dump);
	return tool_finish(&dump.tool, dump_switch(&dump, address));
}

static int run_dump_fts(struct invocation *call)
{
	static const struct option flags[] = { TABLE_FLAGS };
	struct dump dump = { .tool.call = call, .of_all = true };

	take_flags(&dump, "anM" TOOL_LETTERS, flags);
	take_range(&dump);
	return tool_finish(&dump.tool, dump_switches(&dump));
}

const struct command dump_fts_command = {
	.name = "dump_fts",
	.summary = "Print the forwarding table of every switch",
	.help = "Usage: weft dump_fts [FLAG...] [--json] [FIRST-LID [LAST-LID]]\n" TABLE_HELP
		NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft dump_fts -n > tables\n",
	.run = run_dump_fts,
};

const struct command ibroute_command = {
	.name = "ibroute",
	.summary = "Print a switch's forwarding table",
	.help = "Usage: weft ibroute [FLAG...] [--json] ADDRESS [FIRST-LID [LAST-LID]]\n" TABLE_HELP
		ADDRESS_HELP DIRECT_HELP SM_PORT_HELP NAME_MAP_HELP TOOL_HELP
		"\nExample:\n  weft ibroute leaf1\n",
	.run = run_ibroute,
};
