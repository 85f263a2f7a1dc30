/* Each flow gets an equal share of the busiest link on its route. */
#include "routing/topology/bandwidth.h"

#include "routing/topology/switch_graph.h"
#include "util/alloc.h"
#include "util/rng.h"

/* Appends the channels of a route, the one to the host included, or none if it does not arrive. */
static size_t trace(const struct route_graph *graph, const struct route_tables *tables, int32_t sw,
		    const struct route_end_port *to, uint32_t *channels)
{
	for (size_t count = 0; count < graph->num_switches && sw != ROUTE_NONE;) {
		unsigned port = route_lft(tables, sw)[to->lid];

		channels[count++] = channel_of(graph, sw, port);
		if ((uint32_t)sw == to->sw && port == to->port)
			return count;
		sw = route_next_switch(graph, sw, port);
	}
	return 0;
}

double route_rate_between(const struct route_end_port *a, const struct route_end_port *b)
{
	return a->rate_mbps && b->rate_mbps ? MIN(a->rate_mbps, b->rate_mbps) :
					      a->rate_mbps | b->rate_mbps;
}

double route_pattern_bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			       const uint32_t *from, const uint32_t *to, uint32_t count)
{
	uint32_t *flows = xcalloc(graph->num_ports, sizeof(*flows)), *channels = NULL;
	size_t *first = xcalloc(count + 1, sizeof(*first)), capacity = 0;
	double sum = 0;

	for (uint32_t i = 0; i < count; i++) {
		channels = xgrow(channels, &capacity, first[i] + graph->num_switches,
				 sizeof(*channels));
		first[i + 1] = first[i] + trace(graph, tables, graph->end_ports[from[i]].sw,
						&graph->end_ports[to[i]], channels + first[i]);
		for (size_t hop = first[i]; hop < first[i + 1]; hop++)
			flows[channels[hop]]++;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct route_end_port *target = &graph->end_ports[to[i]];
		double own = route_rate_between(&graph->end_ports[from[i]], target),
		       share = first[i + 1] > first[i];

		for (size_t hop = first[i]; hop < first[i + 1]; hop++) {
			double rate = hop + 1 < first[i + 1] ?
					      graph->ports[channels[hop]].rate_mbps :
					      target->rate_mbps;

			share = MIN(share, (own && rate ? rate / own : 1) / flows[channels[hop]]);
		}
		sum += share;
	}
	free(channels);
	free(first);
	free(flows);
	return count ? sum / count : 1;
}

double route_random_bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			      const uint32_t *hosts, uint32_t count, unsigned permutations)
{
	uint32_t *to = xcalloc(count, sizeof(*to));
	struct rng rng = { 1 };
	double sum = 0;

	for (unsigned k = 0; k < permutations; k++) {
		rng_permutation(&rng, to, count);
		for (uint32_t i = 0; i < count; i++)
			to[i] = hosts[to[i]];
		sum += route_pattern_bandwidth(graph, tables, hosts, to, count);
	}
	free(to);
	return sum / permutations;
}
