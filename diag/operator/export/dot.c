/* A drawing for Graphviz. Parallel cables are one line, so that a real fabric can be laid out. */

#include "diag/operator/export/export.h"
#include "fabric/health/wording.h"
#include "fabric/link_rate.h"
#include "routing/report/tiers.h"
#include "util/text.h"

/* Beyond this many cables between switches, layered drawing takes minutes. */
#define MOST_LAYERED 1500

#define ID "\"0x%016" PRIx64 "\""

/* In a quoted label, Graphviz acts on backslashes and on HTML entities. */
static void write_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fputc(*text, out);
	}
}

static void write_node(FILE *out, const struct node *node)
{
	fprintf(out, "\t" ID " [label=\"", node->guid);
	write_text(out, node->name);
	fputs(node_is_switch(node) ? "\"];\n" : "\", shape=ellipse, fillcolor=white];\n", out);
}

static bool is_up(const struct port *port)
{
	return port->info.state == PORT_ACTIVE || !port->info.state;
}

static bool runs_beside(const struct port *a, const struct port *b)
{
	return b->peer && a->peer->node == b->peer->node && is_up(a) == is_up(b) &&
	       port_rate_mbps(a) == port_rate_mbps(b);
}

/* The cables of @first's bundle, or 0 if it is not the first of them. */
static unsigned bundle_size(const struct port *first)
{
	unsigned count = 0;

	for_each_external_port(port, first->node) {
		if (!runs_beside(first, port) || cable_start(port) != port)
			continue;
		if (port < first)
			return 0;
		count++;
	}
	return count;
}

static void write_bundle(FILE *out, const struct tiers *tiers, const struct port *port,
			 unsigned count)
{
	const struct port *upper = port_is_uplink(tiers, port) ? port->peer : port;
	struct link_rate rate = link_rate_active(port);

	fprintf(out, "\t" ID " -- " ID " [tooltip=\"", upper->node->guid, upper->peer->node->guid);
	if (count > 1)
		fprintf(out, "%u cables", count);
	else
		fprintf(out, "port %u to port %u", upper->num, upper->peer->num);
	if (rate.speed)
		fprintf(out, ", %s", link_rate_label(rate).text);
	fprintf(out, "\", penwidth=%u%s];\n", MIN(count, 6),
		is_up(port) ? "" : ", color=red, style=dashed");
}

static void write_host_box(FILE *out, const struct node *node)
{
	const struct node *first = NULL, *last = NULL;
	unsigned count = 0;

	for_each_external_port(port, node) {
		const struct node *host = port->peer ? port->peer->node : NULL;

		if (!host || !node_is_host(host))
			continue;
		first = first && compare_nodes(first, host) < 0 ? first : host;
		last = last && compare_nodes(last, host) > 0 ? last : host;
		count++;
	}
	if (!first)
		return;
	fprintf(out,
		"\t\"hosts-%016" PRIx64
		"\" [shape=note, fillcolor=white, label=\"%u host port%s\\n",
		node->guid, count, plural(count));
	write_text(out, first->name);
	if (last != first) {
		fputs("\\nto ", out);
		write_text(out, last->name);
	}
	fprintf(out, "\"];\n\t" ID " -- \"hosts-%016" PRIx64 "\";\n", node->guid, node->guid);
}

static bool is_drawn(const struct node *node, bool each_host)
{
	return !node_is_aggregation(node) && (each_host || !node_is_host(node));
}

static void write_head(FILE *out, const struct fabric *fabric, const struct tiers *tiers,
		       bool each_host)
{
	size_t ends = 0;

	for_each_node(node, fabric)
		for_each_external_port(port, node)
			ends += port->peer && is_drawn(node, each_host) &&
				is_drawn(port->peer->node, each_host);
	fputs("graph fabric {\n", out);
	if (tiers->is_tree && ends / 2 <= MOST_LAYERED)
		fputs("\tgraph [ranksep=1.5, splines=false, outputorder=edgesfirst];\n", out);
	else
		fputs("\tgraph [layout=sfdp, overlap=scale, outputorder=edgesfirst];\n", out);
	fputs("\tnode [shape=box, style=filled, fillcolor=lightblue, fontname=Helvetica];\n"
	      "\tedge [color=gray50];\n",
	      out);
}

void export_dot(FILE *out, const struct fabric *fabric, bool each_host)
{
	struct node **nodes = sorted_nodes(fabric);
	struct tiers tiers;

	tiers_find(&tiers, fabric);
	write_head(out, fabric, &tiers, each_host);
	for (size_t i = 0; i < fabric->num_nodes; i++) {
		if (is_drawn(nodes[i], each_host))
			write_node(out, nodes[i]);
		if (!each_host && node_is_switch(nodes[i]))
			write_host_box(out, nodes[i]);
	}
	for (size_t i = 0; i < fabric->num_nodes; i++)
		for_each_external_port(port, nodes[i])
			if (port->peer && cable_start(port) == port &&
			    is_drawn(nodes[i], each_host) &&
			    is_drawn(port->peer->node, each_host) && bundle_size(port))
				write_bundle(out, &tiers, port, bundle_size(port));
	fputs("}\n", out);
	tiers_clear(&tiers);
	free(nodes);
}
