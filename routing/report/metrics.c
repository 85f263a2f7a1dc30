/* Measures the load and bandwidth that tables give to host traffic. */
#include "routing/report/metrics.h"

#include <string.h>

#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

#define PERMUTATIONS 200
#define SHIFTS	     256

static void measure_load(const struct route_graph *graph, const struct route_tables *tables,
			 struct route_metrics *metrics)
{
	struct switch_graph *switches =
		switch_graph_create(graph, &(struct route_policy){ 0 }, ROUTE_NONE);
	uint32_t *queue = xcalloc(graph->num_switches, sizeof(*queue));
	uint32_t *hops = xcalloc(graph->num_switches, sizeof(*hops));
	int64_t *load = xcalloc(graph->num_ports, sizeof(*load)), taken = 0, fewest = 0;
	uint8_t *ports = xmalloc(graph->num_switches);
	struct walk *walk = walk_create(switches, graph);
	struct lid_reader reader = lid_reader_open(tables);

	for (uint32_t i = 0; i < switches->num_hosts; i++) {
		const struct route_end_port *host = &graph->end_ports[switches->hosts[i]];

		if (!i || queue[0] != host->sw) {
			queue[0] = host->sw;
			switch_graph_spread(switches, queue, 1, hops);
		}
		lid_routes_read(&reader, host->lid, ports);
		walk_lid(walk, host, ports);
		walk_add_load(walk, ports, 1, load);
		for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
			if (walk->works[sw])
				fewest += (int64_t)switches->sources[sw] * hops[sw];
			else
				metrics->unrouted_pairs += switches->sources[sw] - (sw == host->sw);
		}
	}
	for (uint32_t channel = 0; channel < graph->num_ports; channel++) {
		taken += load[channel];
		metrics->busiest_link =
			MAX(metrics->busiest_link,
			    (uint64_t)((double)load[channel] * switches->slowness[channel] + 0.5));
	}
	metrics->stretch = fewest ? (double)taken / fewest : 1;
	lid_reader_close(&reader);
	walk_free(walk);
	free(ports);
	free(load);
	free(hops);
	free(queue);
	switch_graph_free(switches);
}

static void measure_bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			      const uint32_t *hosts, struct route_metrics *metrics)
{
	uint32_t count = metrics->hosts, shifts = MIN(count - 1, SHIFTS);
	uint32_t *to = xcalloc(count, sizeof(*to));
	double shifted = 0;

	for (uint64_t k = 0; k < shifts; k++) {
		for (uint32_t i = 0; i < count; i++)
			to[i] = hosts[(i + 1 + k * (count - 1) / shifts) % count];
		shifted += route_pattern_bandwidth(graph, tables, hosts, to, count);
	}
	metrics->shift_bandwidth = shifted / shifts;
	metrics->random_bandwidth =
		route_random_bandwidth(graph, tables, hosts, count, PERMUTATIONS);
	free(to);
}

void route_measure(const struct route_graph *graph, const struct route_tables *tables,
		   struct route_metrics *metrics)
{
	uint32_t *hosts = xcalloc(graph->num_end_ports, sizeof(*hosts));

	*metrics =
		(struct route_metrics){ .stretch = 1, .random_bandwidth = 1, .shift_bandwidth = 1 };
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (graph->end_ports[i].kind == ROUTE_HOST)
			hosts[metrics->hosts++] = i;
	if (metrics->hosts > 1) {
		route_sort_end_ports_by_name(graph, hosts, metrics->hosts);
		measure_load(graph, tables, metrics);
		measure_bandwidth(graph, tables, hosts, metrics);
	}
	free(hosts);
}
