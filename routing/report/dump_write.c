/* Writes tables and cables in OpenSM's dump formats. */
#include "routing/report/dump_write.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "fabric/rate.h"
#include "util/alloc.h"

struct subject {
	const struct fabric *fabric;
	const struct route_graph *graph;
	const struct route_result *result;
};

void route_dump_lfts(FILE *out, const struct route_graph *graph, const struct route_tables *tables)
{
	int32_t *owners = route_graph_lid_owners(graph, graph->top_lid + 1);
	uint16_t *own_lid = xcalloc(graph->num_switches, sizeof(*own_lid));

	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		if (end->kind == ROUTE_SWITCH)
			own_lid[end->sw] = end->lid;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		fprintf(out, "Unicast lids [0-%u] of switch Lid %u guid 0x%016" PRIx64 " ('%s'):\n",
			graph->top_lid, own_lid[sw], graph->switches[sw].guid,
			graph->switches[sw].name);
		for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
			const struct route_end_port *end;

			if (owners[lid] == ROUTE_NONE || route_lft(tables, sw)[lid] == LFT_NO_PORT)
				continue;
			end = &graph->end_ports[owners[lid]];
			fprintf(out, "0x%04x %03u # %s portguid 0x%016" PRIx64 ": '%s'\n", lid,
				route_lft(tables, sw)[lid],
				end->kind == ROUTE_SWITCH ? "Switch" : "Channel Adapter", end->guid,
				end->name);
		}
		fprintf(out, "%u lids dumped\n", graph->top_lid);
	}
	free(own_lid);
	free(owners);
}

static void write_lfts(FILE *out, const struct subject *s)
{
	route_dump_lfts(out, s->graph, s->result->tables);
}

/* Cables crossed on the way to @lid, whose route arrives. */
static unsigned count_hops(const struct subject *s, int32_t sw, unsigned lid)
{
	unsigned hops = 0;

	while (sw != ROUTE_NONE && hops <= s->graph->num_switches) {
		unsigned port = route_lft(s->result->tables, sw)[lid];

		hops += port != 0;
		sw = route_next_switch(s->graph, sw, port);
	}
	return hops;
}

/* Readers need the last column to be there, and take no notice of what it says. */
static void write_fdbs(FILE *out, const struct subject *s)
{
	for (uint32_t sw = 0; sw < s->graph->num_switches; sw++) {
		const uint8_t *lft = route_lft(s->result->tables, sw);

		fprintf(out,
			"dump_ucast_routes: Switch 0x%016" PRIx64
			"\nLID    : Port : Hops : Optimal\n",
			s->graph->switches[sw].guid);
		for (unsigned lid = 1; lid <= s->graph->top_lid; lid++)
			if (lft[lid] == LFT_NO_PORT)
				fprintf(out, "0x%04X : UNREACHABLE\n", lid);
			else
				fprintf(out, "0x%04X : %03u  : %02u   : unknown\n", lid, lft[lid],
					count_hops(s, sw, lid));
	}
}

static void write_mcfdbs(FILE *out, const struct subject *s)
{
	const struct route_graph *graph = s->graph;
	bool *sends = xmemdup(s->result->tree, graph->num_ports * sizeof(*sends));

	/* One group on the whole tree, which no real group exceeds. */
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		sends[graph->switches[end->sw].first_port + end->port] = end->kind == ROUTE_HOST;
	for (const struct route_switch *sw = graph->switches;
	     sw < graph->switches + graph->num_switches; sw++) {
		if (!memchr(sends + sw->first_port, true, sw->num_ports + 1))
			continue;
		fprintf(out, "\nSwitch 0x%016" PRIx64 "\nLID    : Out Port(s)\n0x%04X :", sw->guid,
			LID_MULTICAST_BASE);
		for (unsigned port = 0; port <= sw->num_ports; port++)
			if (sends[sw->first_port + port])
				fprintf(out, " 0x%03X ", port);
		fputc('\n', out);
	}
	free(sends);
}

/* The format has no quoting, so a brace in a name becomes a question mark. */
static void write_cable_end(FILE *out, const struct subject *s, const struct port *port)
{
	const struct node *node = port->node;

	fprintf(out,
		"{ %s%s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64
		" PortGUID:%016" PRIx64 " VenID:%06X DevID:%04X Rev:%08X {",
		node_is_switch(node)	  ? "SW" :
		node->type == NODE_ROUTER ? "Rt" :
					    "CA",
		end_port_of(port) == s->fabric->sm_port ? "-SM" : "", node->num_ports,
		node->system_guid ? node->system_guid : node->guid, node->guid,
		end_port_of(port)->guid, node->vendor_id, node->device_id, node->revision);
	for (const char *c = node->name; *c; c++)
		fputc(*c == '{' || *c == '}' ? '?' : *c, out);
	fprintf(out, "} LID:%04X PN:%02X } ", end_port_of(port)->info.lid, port->num);
}

static const char *lane_gbps(const struct port *port)
{
	static const char *const rates[] = { "2.5", "2.5", "5",	 "10",	"FDR10",
					     "14",  "25",  "50", "100", "200" };

	return rates[port_speed(port)];
}

static void write_subnet(FILE *out, const struct subject *s)
{
	struct node **nodes = fabric_sorted_nodes(s->fabric);

	for (size_t i = 0; i < s->fabric->num_nodes; i++)
		for_each_external_port(port, nodes[i]) {
			if (!port->peer)
				continue;
			write_cable_end(out, s, port);
			write_cable_end(out, s, port->peer);
			fprintf(out, "PHY=%ux LOG=ACT SPD=%s\n",
				port_lanes(port) ? port_lanes(port) : 4, lane_gbps(port));
		}
	free(nodes);
}

static int write_file(const char *dir, const char *name,
		      void (*write)(FILE *, const struct subject *), const struct subject *subject,
		      struct error *err)
{
	char *path = xasprintf("%s/%s", dir, name);
	FILE *out = fopen(path, "we");
	int status = out ? 0 : -1;

	if (out) {
		write(out, subject);
		status = ferror(out) ? -1 : 0;
		status |= fclose(out);
	}
	if (status)
		error_format(err, "cannot write %s: %s", path, strerror(errno));
	free(path);
	return status ? -1 : 0;
}

int route_dump_all(const char *dir, const struct fabric *fabric, const struct route_graph *graph,
		   const struct route_result *result, struct error *err)
{
	const struct subject subject = { fabric, graph, result };

	if (mkdir(dir, 0777) && errno != EEXIST)
		return error_set(err, "cannot make %s: %s", dir, strerror(errno));
	if (write_file(dir, "opensm-lfts.dump", write_lfts, &subject, err) ||
	    write_file(dir, "opensm.fdbs", write_fdbs, &subject, err) ||
	    write_file(dir, "opensm.mcfdbs", write_mcfdbs, &subject, err))
		return -1;
	return write_file(dir, "opensm-subnet.lst", write_subnet, &subject, err);
}
