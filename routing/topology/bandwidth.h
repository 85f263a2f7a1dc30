/* The bandwidth that tables give to patterns of host traffic. */
#ifndef ROUTING_TOPOLOGY_BANDWIDTH_H
#define ROUTING_TOPOLOGY_BANDWIDTH_H

#include "routing/model/tables.h"

/* The slower of the two, in Mb/s; or 0, since the rate of one that is absent may not be known. */
double route_rate_between(const struct route_end_port *a, const struct route_end_port *b);

/* The mean share of its hosts' rate that a flow gets when end port from[i] sends to to[i], for all
 * i at once. */
double route_pattern_bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			       const uint32_t *from, const uint32_t *to, uint32_t count);

/* The mean of that over seeded random permutations of @hosts. */
double route_random_bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			      const uint32_t *hosts, uint32_t count, unsigned permutations);

#endif
