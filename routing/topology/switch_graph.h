/* A graph arranged for the engines: who is next to whom, where hosts sit, and in what shape. */
#ifndef ROUTING_TOPOLOGY_SWITCH_GRAPH_H
#define ROUTING_TOPOLOGY_SWITCH_GRAPH_H

#include "routing/model/policy.h"
#include "routing/model/result.h"
#include "util/macros.h"

/* A usable cable as seen from one of its switches. Channels are as in verify.h. */
struct link {
	uint32_t peer;
	uint32_t channel, back; /* to the peer, and from it */
	uint8_t port, peer_port;
};

struct switch_graph {
	const struct route_graph *graph;
	uint32_t num_switches, num_links, num_hosts;
	struct link *links;
	uint32_t *first_link; /* by switch, and one more */
	float *slowness;      /* by channel: the highest rate of all over its own */
	float host_slowness;  /* the same for the fastest host, but at least 1 */
	uint32_t *sources;    /* by switch: the hosts on it */
	uint32_t *hosts;      /* indices of end ports, in the order in which they are routed */

	bool is_tree;
	uint32_t *level; /* by switch; leaves are 0 */
	uint32_t num_levels;
	/*
	 * All switches, each but the first after one of its neighbours. Routes that never go back
	 * to an earlier switch once they have gone to a later one cannot form a credit loop. In a
	 * complete tree, every route that goes up and then down is of that kind.
	 */
	uint32_t *order;
	uint32_t *place; /* by switch: its index in order */
};

#define for_each_link(l, switches, sw)                                                          \
	for (const struct link *(l) = &(switches)->links[(switches)->first_link[sw]],           \
			       *l##_end = &(switches)->links[(switches)->first_link[(sw) + 1]]; \
	     (l) < l##_end; (l)++)

#define SWITCH_FAR UINT32_MAX

/* @graph must have a switch, and outlast the result. @hub, unless ROUTE_NONE, comes first. */
struct switch_graph *switch_graph_create(const struct route_graph *graph,
					 const struct route_policy *policy, int32_t hub);
void switch_graph_free(struct switch_graph *switches);

/*
 * Breadth-first search from the @count switches in @queue. Leaves all switches in @queue, nearest
 * first, and their distances in @hops.
 */
void switch_graph_spread(const struct switch_graph *switches, uint32_t *queue, uint32_t count,
			 uint32_t *hops);

/*
 * What it costs to be among @pairs of hosts on a channel of this @slowness. Flows to one host are
 * not counted against each other, but they do compete on a cable that is slower than hosts are. So
 * such a cable is dear even while it is idle.
 */
static inline float switch_graph_cost(const struct switch_graph *switches, float pairs,
				      float slowness)
{
	return MAX(pairs * slowness,
		   (float)switches->num_hosts * (slowness - switches->host_slowness));
}

static inline uint32_t switch_graph_degree(const struct switch_graph *switches, uint32_t sw)
{
	return switches->first_link[sw + 1] - switches->first_link[sw];
}

static inline uint32_t channel_of(const struct route_graph *graph, uint32_t sw, unsigned port)
{
	return graph->switches[sw].first_port + port;
}

#endif
