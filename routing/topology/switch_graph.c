/* Arranges a graph for the engines, and puts its hosts in order. */
#include "routing/topology/switch_graph.h"

#include <string.h>

#include "routing/topology/shape.h"
#include "util/alloc.h"

/* Levels above these have no say in the order of hosts. */
#define ORDERED_LEVELS 6

/* Hosts are routed in the order of their keys, most significant first. */
struct ranked_host {
	const struct route_end_port *end;
	uint32_t listed; /* place in the routing order file */
	uint32_t is_io;
	uint32_t subtree[ORDERED_LEVELS]; /* the first name in each subtree that holds it */
	uint32_t name;
};

static void add_links(struct switch_graph *switches)
{
	const struct route_graph *graph = switches->graph;
	uint32_t fastest = 0, fastest_host = 1;

	for (uint32_t channel = 0; channel < graph->num_ports; channel++)
		if (graph->ports[channel].peer != ROUTE_NONE) {
			fastest = MAX(fastest, graph->ports[channel].rate_mbps);
			switches->num_links++;
		}
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (graph->end_ports[i].kind == ROUTE_HOST)
			fastest_host = MAX(fastest_host, graph->end_ports[i].rate_mbps);
	switches->host_slowness = MAX((float)fastest / fastest_host, 1);
	switches->links = xcalloc(switches->num_links, sizeof(*switches->links));
	for (uint32_t sw = 0, count = 0; sw < graph->num_switches; sw++) {
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			uint32_t channel = channel_of(graph, sw, port);
			const struct route_port *cable = &graph->ports[channel];

			if (cable->peer == ROUTE_NONE)
				continue;
			switches->slowness[channel] = (float)fastest / cable->rate_mbps;
			switches->links[count++] = (struct link){
				.peer = cable->peer,
				.channel = channel,
				.back = route_far_port(graph, channel),
				.port = port,
				.peer_port = cable->peer_port,
			};
		}
		switches->first_link[sw + 1] = count;
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct ranked_host *x = a, *y = b;
	int order = strverscmp(x->end->name, y->end->name);

	return order ? order : (x->end > y->end) - (x->end < y->end);
}

static int compare_keys(const void *a, const void *b)
{
	const struct ranked_host *x = a, *y = b;

	if (x->listed != y->listed)
		return x->listed < y->listed ? -1 : 1;
	if (x->is_io != y->is_io)
		return x->is_io < y->is_io ? -1 : 1;
	for (int level = ORDERED_LEVELS - 1; level >= 0; level--)
		if (x->subtree[level] != y->subtree[level])
			return x->subtree[level] < y->subtree[level] ? -1 : 1;
	return (x->name > y->name) - (x->name < y->name);
}

/* By end port: its first place in @list, or UINT32_MAX. */
static uint32_t *places_in(const struct route_graph *graph, const struct guid_list *list)
{
	uint32_t *places = xcalloc(graph->num_end_ports, sizeof(*places));

	memset(places, 0xff, graph->num_end_ports * sizeof(*places));
	for (size_t i = list->count; i--;) {
		int end = route_graph_find_end_port(graph, list->guids[i]);

		if (end != ROUTE_NONE)
			places[end] = i;
	}
	return places;
}

static struct ranked_host *list_hosts(struct switch_graph *switches,
				      const struct route_policy *policy)
{
	const struct route_graph *graph = switches->graph;
	struct ranked_host *hosts = xcalloc(graph->num_end_ports, sizeof(*hosts));
	uint32_t *listed = places_in(graph, &policy->routing_order);
	uint32_t *computes = places_in(graph, &policy->compute_nodes);

	for (uint32_t i = 0; i < graph->num_end_ports; i++) {
		if (graph->end_ports[i].kind != ROUTE_HOST)
			continue;
		switches->sources[graph->end_ports[i].sw]++;
		hosts[switches->num_hosts++] = (struct ranked_host){
			.end = &graph->end_ports[i],
			.listed = listed[i],
			.is_io = policy->compute_nodes.count && computes[i] == UINT32_MAX,
		};
	}
	free(listed);
	free(computes);
	return hosts;
}

/* Gives each switch on level @to the lowest value among its neighbours on level @from. */
static void pass_lowest(const struct switch_graph *switches, uint32_t *values, uint32_t from,
			uint32_t to)
{
	for (uint32_t sw = 0; sw < switches->num_switches; sw++)
		if (switches->level[sw] == to)
			for_each_link(link, switches, sw)
				if (switches->level[link->peer] == from)
					values[sw] = MIN(values[sw], values[link->peer]);
}

/* The order of names, except that the hosts of one switch, and of one subtree, stay together. */
static void order_hosts(struct switch_graph *switches, struct ranked_host *hosts)
{
	uint32_t levels = switches->is_tree ? MIN(switches->num_levels, ORDERED_LEVELS) : 1;
	uint32_t *first = xcalloc(switches->num_switches, sizeof(*first));

	qsort(hosts, switches->num_hosts, sizeof(*hosts), compare_names);
	for (uint32_t top = 0; top < levels; top++) {
		memset(first, 0xff, switches->num_switches * sizeof(*first));
		for (uint32_t i = switches->num_hosts; i--;)
			first[hosts[i].end->sw] = hosts[i].name = i;
		for (uint32_t level = 0; level < top; level++)
			pass_lowest(switches, first, level, level + 1);
		for (uint32_t level = top; level > 0; level--)
			pass_lowest(switches, first, level, level - 1);
		for (uint32_t i = 0; i < switches->num_hosts; i++)
			hosts[i].subtree[top] = first[hosts[i].end->sw];
	}
	qsort(hosts, switches->num_hosts, sizeof(*hosts), compare_keys);
	for (uint32_t i = 0; i < switches->num_hosts; i++)
		switches->hosts[i] = hosts[i].end - switches->graph->end_ports;
	free(first);
}

struct switch_graph *switch_graph_create(const struct route_graph *graph,
					 const struct route_policy *policy, int32_t hub)
{
	uint32_t count = graph->num_switches, *computes = xcalloc(count, sizeof(*computes));
	struct switch_graph *switches = xmalloc(sizeof(*switches));
	struct ranked_host *hosts;

	*switches = (struct switch_graph){
		.graph = graph,
		.num_switches = count,
		.first_link = xcalloc(count + 1, sizeof(*switches->first_link)),
		.slowness = xcalloc(graph->num_ports, sizeof(*switches->slowness)),
		.sources = xcalloc(count, sizeof(*switches->sources)),
		.hosts = xcalloc(graph->num_end_ports, sizeof(*switches->hosts)),
		.level = xcalloc(count, sizeof(*switches->level)),
		.order = xcalloc(count, sizeof(*switches->order)),
		.place = xcalloc(count, sizeof(*switches->place))
	};
	add_links(switches);
	hosts = list_hosts(switches, policy);
	for (uint32_t i = 0; i < switches->num_hosts; i++)
		computes[hosts[i].end->sw] += !hosts[i].is_io;
	shape_find_levels(switches, computes, &policy->roots);
	shape_order_switches(switches, hub);
	order_hosts(switches, hosts);
	free(hosts);
	free(computes);
	return switches;
}

void switch_graph_free(struct switch_graph *switches)
{
	if (!switches)
		return;
	free(switches->links);
	free(switches->first_link);
	free(switches->slowness);
	free(switches->sources);
	free(switches->hosts);
	free(switches->level);
	free(switches->order);
	free(switches->place);
	free(switches);
}

void switch_graph_spread(const struct switch_graph *switches, uint32_t *queue, uint32_t count,
			 uint32_t *hops)
{
	memset(hops, 0xff, switches->num_switches * sizeof(*hops));
	for (uint32_t i = 0; i < count; i++)
		hops[queue[i]] = 0;
	for (uint32_t i = 0; i < count && count < switches->num_switches; i++)
		for_each_link(link, switches, queue[i])
			if (hops[link->peer] == SWITCH_FAR) {
				hops[link->peer] = hops[queue[i]] + 1;
				queue[count++] = link->peer;
			}
}
