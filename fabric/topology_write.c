/* Writes the model as ibnetdiscover does, down to its spaces and tabs, which scripts rely on. */
#include "fabric/topology_write.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#include "fabric/nearby.h"
#include "fabric/rate.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/text.h"

static const struct spelling {
	const char *guid_key, *record;
	char letter;
} spellings[] = {
	[NODE_CA] = { "caguid", "Ca", 'H' },
	[NODE_SWITCH] = { "switchguid", "Switch", 'S' },
	[NODE_ROUTER] = { "rtguid", "Rt", 'R' },
};

/* One file being written. */
struct writer {
	FILE *out;
	unsigned style;
	struct node **nodes; /* in the order of their GUIDs */
	size_t count;
	unsigned *chassis; /* by node index; 0 for a node that is in none */
};

const char *topology_name(const struct node *node)
{
	uint64_t guid;

	/* A node with no description has a made-up name, which must not pass for one. */
	if (!node->description[0] && text_to_number(node->name, UINT64_MAX, &guid) &&
	    guid == node->guid)
		return "";
	return node->name;
}

static void write_id(FILE *out, const struct node *node)
{
	fprintf(out, "\"%c-%016" PRIx64 "\"", spellings[node->type].letter, node->guid);
}

static void write_port0(FILE *out, const struct node *node)
{
	const struct port_info *info = &node->ports[0].info;

	if (node_is_switch(node))
		fprintf(out, " %s port 0 lid %u lmc %u",
			node->switch_info.enhanced_port0 ? "enhanced" : "base", info->lid,
			info->lmc);
	fputc('\n', out);
}

/* A host chooses its own name, which must not read as the start of another cable on the line. */
static void write_name(FILE *out, const char *name)
{
	char *quoted = xasprintf("\"%s\"", name);

	if (topology_hides_cable(quoted))
		for (char *at = quoted + 1; (at = strstr(at, "\"["));)
			*at = '\'';
	fputs(quoted, out);
	free(quoted);
}

static void write_cable(FILE *out, const struct port *port, unsigned style)
{
	const struct port *peer = port->peer;

	fprintf(out, "[%u]", port->num);
	if (is_end_port(port))
		fprintf(out, "(%" PRIx64 ") ", port->guid);
	fputc('\t', out);
	write_id(out, peer->node);
	fprintf(out, "[%u]", peer->num);
	if (is_end_port(peer))
		fprintf(out, "%s(%" PRIx64 ") ", is_end_port(port) ? " " : "", peer->guid);
	fputs("\t\t# ", out);
	if (is_end_port(port))
		fprintf(out, "lid %u lmc %u ", port->info.lid, port->info.lmc);
	write_name(out, topology_name(peer->node));
	fprintf(out, " lid %u", end_port_of(peer)->info.lid);
	if (port_rate_mbps(port))
		fprintf(out, " %ux%s", port_lanes(port), speed_name(port_speed(port)));
	if (style & TOPOLOGY_FULL)
		fprintf(out, " s=%u w=%u v=%u", port->info.speed_active, port->info.width_active,
			port->info.vl_cap);
	fputc('\n', out);
}

static void write_node(const struct writer *writer, const struct node *node)
{
	unsigned chassis = writer->chassis[node->index];
	char description[sizeof(node->description)];
	FILE *out = writer->out;

	fprintf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (chassis)
		fprintf(out, "sysimgguid=0x%" PRIx64 "\t\t# Chassis %u\n", node->system_guid,
			chassis);
	else if (node->system_guid)
		fprintf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	fprintf(out, "%s=0x%" PRIx64, spellings[node->type].guid_key, node->guid);
	if (node_is_switch(node))
		fprintf(out, "(%" PRIx64 ")%s", node->ports[0].guid,
			writer->style & TOPOLOGY_GROUPED ? "\t# " : "");
	fprintf(out, "\n%s\t%u ", spellings[node->type].record, node->num_ports);
	write_id(out, node);
	/* Here ibnetdiscover applies a node-name map to switches only. */
	text_make_printable(memcpy(description, node->description, sizeof(description)));
	fputs("\t\t# ", out);
	write_name(out, node_is_switch(node) ? topology_name(node) : description);
	write_port0(out, node);
	for_each_external_port(port, node)
		if (port->peer)
			write_cable(out, port, writer->style);
}

static void write_nodes(const struct writer *writer, enum node_type type, const struct node *skip)
{
	for (size_t i = 0; i < writer->count; i++)
		if (writer->nodes[i]->type == type && writer->nodes[i] != skip)
			write_node(writer, writer->nodes[i]);
}

/* Numbers each system image GUID that nodes share. As in ibnetdiscover, the farthest is 1. */
static void number_chassis(const struct fabric *fabric, unsigned *chassis)
{
	struct guid_map first_of = { 0 }, shared = { 0 };
	struct node **near = NULL;
	size_t num_near = 0;
	unsigned last = 0;

	for_each_node(node, fabric)
		if (node->system_guid)
			guid_map_put(guid_map_get(&first_of, node->system_guid) ? &shared :
										  &first_of,
				     node->system_guid, node);
	if (fabric->sm_port)
		near = fabric_nearby(fabric, fabric->sm_port, UINT_MAX, &num_near);
	/* Then all nodes, for those that the SM port does not lead to. */
	for (size_t i = 0; i < num_near + fabric->num_nodes; i++) {
		const struct node *node =
			i < num_near ? near[num_near - 1 - i] : fabric->nodes[i - num_near];
		const struct node *keeper = guid_map_get(&shared, node->system_guid);

		if (keeper && !chassis[keeper->index])
			chassis[keeper->index] = ++last;
		if (keeper)
			chassis[node->index] = chassis[keeper->index];
	}
	free(near);
	guid_map_clear(&first_of);
	guid_map_clear(&shared);
}

static int compare_chassis(const void *a, const void *b, void *numbers)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
	const unsigned *chassis = numbers;

	/* Less one, so that 0 comes last. */
	if (chassis[x->index] != chassis[y->index])
		return chassis[x->index] - 1 < chassis[y->index] - 1 ? -1 : 1;
	return (x->guid > y->guid) - (x->guid < y->guid);
}

/* Writes the nodes that are in a chassis, and leaves the rest in @writer. */
static void write_chassis(struct writer *writer)
{
	qsort_r(writer->nodes, writer->count, sizeof(*writer->nodes), compare_chassis,
		writer->chassis);
	while (writer->count && writer->chassis[writer->nodes[0]->index]) {
		unsigned number = writer->chassis[writer->nodes[0]->index];
		struct writer box = *writer;

		for (box.count = 1; box.count < writer->count; box.count++)
			if (writer->chassis[box.nodes[box.count]->index] != number)
				break;
		fprintf(box.out, "\nChassis %u (guid 0x%" PRIx64 ")\n", number,
			box.nodes[0]->system_guid);
		fputs("\n# Spine Nodes\n# Line Nodes\n# Chassis Switches", box.out);
		write_nodes(&box, NODE_SWITCH, NULL);
		fputs("\n# Chassis CAs", box.out);
		write_nodes(&box, NODE_CA, NULL);
		write_nodes(&box, NODE_ROUTER, NULL);
		writer->nodes += box.count;
		writer->count -= box.count;
	}
	fputs("\nNon-Chassis Nodes\n", writer->out);
}

void topology_write_styled(FILE *out, const struct fabric *fabric, unsigned style)
{
	const struct node *first = fabric->sm_port ? fabric->sm_port->node : NULL;
	struct node **nodes = fabric_sorted_nodes(fabric);
	struct writer writer = { out, style, nodes, fabric->num_nodes,
				 xcalloc(fabric->num_nodes, sizeof(*writer.chassis)) };
	time_t now = time(NULL);
	char date[32];

	fprintf(out, "#\n# Topology file: generated on %s#\n", ctime_r(&now, date));
	if (first)
		fprintf(out, "# Initiated from node %016" PRIx64 " port %016" PRIx64 "\n",
			first->guid, fabric->sm_port->guid);
	if (style & TOPOLOGY_GROUPED) {
		number_chassis(fabric, writer.chassis);
		write_chassis(&writer);
		first = NULL;
	}
	if (first)
		write_node(&writer, first);
	write_nodes(&writer, NODE_SWITCH, first);
	write_nodes(&writer, NODE_CA, first);
	write_nodes(&writer, NODE_ROUTER, first);
	free(writer.chassis);
	free(nodes);
}

void topology_write(FILE *out, const struct fabric *fabric)
{
	topology_write_styled(out, fabric, 0);
}

void topology_write_summary(FILE *out, const struct node *node)
{
	fprintf(out, "%s\t: 0x%016" PRIx64 " ports %u \"%s\"", spellings[node->type].record,
		node->guid, node->num_ports, topology_name(node));
	write_port0(out, node);
}
