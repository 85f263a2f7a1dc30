/* Writes the model as ibnetdiscover does, down to its spaces and tabs, which scripts rely on. */
#include "fabric/topology_write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "fabric/rate.h"
#include "util/macros.h"

static const struct spelling {
	const char *guid_key, *record;
	char letter;
} spellings[] = {
	[NODE_CA] = { "caguid", "Ca", 'H' },
	[NODE_SWITCH] = { "switchguid", "Switch", 'S' },
	[NODE_ROUTER] = { "rtguid", "Rt", 'R' },
};

/* A node with no description has a made-up name, which must not pass for one. */
static const char *description_of(const struct node *node)
{
	return node->description[0] ? node->name : "";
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

static void write_cable(FILE *out, const struct port *port)
{
	const struct port *peer = port->peer;

	fprintf(out, "[%u]", port->num);
	if (port_is_end(port))
		fprintf(out, "(%" PRIx64 ") ", port->guid);
	fputc('\t', out);
	write_id(out, peer->node);
	fprintf(out, "[%u]", peer->num);
	if (port_is_end(peer))
		fprintf(out, "%s(%" PRIx64 ") ", port_is_end(port) ? " " : "", peer->guid);
	fputs("\t\t# ", out);
	if (port_is_end(port))
		fprintf(out, "lid %u lmc %u ", port->info.lid, port->info.lmc);
	fprintf(out, "\"%s\" lid %u", description_of(peer->node), port_end(peer)->info.lid);
	if (port_rate_mbps(port))
		fprintf(out, " %ux%s", port_lanes(port), speed_name(port_speed(port)));
	fputc('\n', out);
}

static void write_node(FILE *out, const struct node *node)
{
	fprintf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (node->system_guid)
		fprintf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	fprintf(out, "%s=0x%" PRIx64, spellings[node->type].guid_key, node->guid);
	if (node_is_switch(node))
		fprintf(out, "(%" PRIx64 ")", node->ports[0].guid);
	fprintf(out, "\n%s\t%u ", spellings[node->type].record, node->num_ports);
	write_id(out, node);
	fprintf(out, "\t\t# \"%s\"", description_of(node));
	write_port0(out, node);
	for_each_external_port(port, node)
		if (port->peer)
			write_cable(out, port);
}

void topology_write(FILE *out, const struct fabric *fabric)
{
	static const enum node_type order[] = { NODE_SWITCH, NODE_CA, NODE_ROUTER };
	const struct node *first = fabric->origin ? fabric->origin->node : NULL;
	struct node **nodes = fabric_sorted_nodes(fabric);
	time_t now = time(NULL);
	char date[32];

	fprintf(out, "#\n# Topology file: generated on %s#\n", ctime_r(&now, date));
	if (first) {
		fprintf(out, "# Initiated from node %016" PRIx64 " port %016" PRIx64 "\n",
			first->guid, fabric->origin->guid);
		write_node(out, first);
	}
	for (size_t kind = 0; kind < ARRAY_SIZE(order); kind++)
		for (size_t i = 0; i < fabric->num_nodes; i++)
			if (nodes[i]->type == order[kind] && nodes[i] != first)
				write_node(out, nodes[i]);
	free(nodes);
}

void topology_write_summary(FILE *out, const struct node *node)
{
	fprintf(out, "%s\t: 0x%016" PRIx64 " ports %u \"%s\"", spellings[node->type].record,
		node->guid, node->num_ports, description_of(node));
	write_port0(out, node);
}
