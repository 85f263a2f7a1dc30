/* How good tables are for host traffic. Aliases do not count. */
#ifndef ROUTING_REPORT_METRICS_H
#define ROUTING_REPORT_METRICS_H

#include "routing/topology/bandwidth.h"

struct route_metrics {
	uint32_t hosts;
	uint64_t unrouted_pairs; /* ordered pairs of hosts */
	/* The most pairs one way on an inter-switch link; they count twice at half the top rate. */
	uint64_t busiest_link;
	double stretch; /* hops taken over fewest hops, summed over all pairs */
	/*
	 * The mean share of its hosts' rate that a flow gets when every host sends to one other: in
	 * seeded random permutations, and when host i sends to host i + k, in natural order of
	 * names.
	 */
	double random_bandwidth, shift_bandwidth;
};

void route_measure(const struct route_graph *graph, const struct route_tables *tables,
		   struct route_metrics *metrics);

#endif
