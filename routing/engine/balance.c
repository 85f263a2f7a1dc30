/*
 * Each destination in turn gives up its routes and takes the shortest paths that the others load
 * least, over several passes. Flows to one destination share its last link anyway, so they do not
 * count against each other; that gathers them on few links and leaves the rest to others.
 */
#include "routing/engine/balance.h"

#include <math.h>
#include <string.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

/*
 * Passes are repeated while they change routes and the choices weighed stay below a limit. The
 * first few bring nearly all of the gain, so the others get only a part of it.
 */
#define WORK_LIMIT   300000000
#define MAIN_PASSES  3
#define LATE_DIVISOR 4
#define MAX_PASSES   24

/* In the end, traffic is moved off the links with more than this share of the highest load. */
#define SHAVE_TO 0.85F

/* An alias keeps away from this many before it, each as from this many destinations' traffic. */
#define SIBLINGS     15
#define SIBLING_COST 16

/* Choices are weighed this many at a time. The last bits of a sum give way to its index. */
#define WIDTH	   8
#define INDEX_MASK 0xff

typedef float floats __attribute__((vector_size(WIDTH * sizeof(float)), aligned(4)));
typedef int32_t keys __attribute__((vector_size(WIDTH * sizeof(int32_t))));

struct way {
	uint16_t peer;
	uint8_t port;
};

/* Small, so that those of a large fabric stay in the cache. There are under 2^32 pairs of LIDs. */
struct channel {
	uint32_t load;
	float slowness;
};

/* A switch on a shortest path from a host. Its choices each lead a hop nearer to home. */
struct stop {
	uint32_t sw, first_port;
	uint32_t first_choice, num_choices;
	uint32_t leader; /* the first choice of the first stop whose choices lead to the same
			    switches */
};

struct balancer {
	const struct switch_graph *switches;
	const uint8_t *dimensions; /* or NULL */
	struct way *ways;	   /* as the switch graph's links, but sorted by peer */
	struct channel *channels;
	uint8_t *choice_of;	/* by channel: its index among its stop's choices, if it is one */
	const uint8_t **routed; /* by LID: its routes, once it has them */
	uint64_t work;

	/* The shortest paths to one switch. */
	int32_t home;
	struct stop *stops; /* farthest first, without home */
	uint32_t num_stops;

	/* By choice, and WIDTH more. */
	struct way *choices;
	float *cost, *onward;

	/* By switch. */
	float *distance;
	uint32_t *flow, *queue, *hops;
	bool *is_stop;
	const struct stop **leader_via;
};

static int compare_ways(const void *a, const void *b)
{
	const struct way *x = a, *y = b;

	return x->peer != y->peer ? x->peer - y->peer : x->port - y->port;
}

static struct way *sorted_ways(const struct switch_graph *switches)
{
	struct way *ways = xcalloc(switches->num_links, sizeof(*ways));

	for (uint32_t i = 0; i < switches->num_links; i++)
		ways[i] = (struct way){ switches->links[i].peer, switches->links[i].port };
	for (uint32_t sw = 0; sw < switches->num_switches; sw++)
		qsort(&ways[switches->first_link[sw]], switch_graph_degree(switches, sw),
		      sizeof(*ways), compare_ways);
	return ways;
}

static inline float cost_of(const struct balancer *b, const struct channel *channel)
{
	return switch_graph_cost(b->switches, (float)(channel->load + 1), channel->slowness);
}

/* Returns how many of the @count choices are left. */
static uint32_t keep_lowest_dimension(const uint8_t *dimensions, struct way *choices,
				      uint32_t count)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (kept && dimensions[choices[i].port] < dimensions[choices->port])
			kept = 0;
		if (!kept || dimensions[choices[i].port] == dimensions[choices->port])
			choices[kept++] = choices[i];
	}
	return kept;
}

static uint32_t add_stop(struct balancer *b, uint32_t sw, uint32_t first)
{
	const struct way *end = &b->ways[b->switches->first_link[sw + 1]];
	uint32_t first_port = channel_of(b->switches->graph, sw, 0), count = 0, hops = b->hops[sw];
	struct way *choices = &b->choices[first];

	for (const struct way *way = &b->ways[b->switches->first_link[sw]]; way < end; way++) {
		choices[count] = *way;
		count += b->hops[way->peer] < hops;
	}
	if (b->dimensions)
		count = keep_lowest_dimension(b->dimensions + first_port, choices, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t channel = first_port + choices[i].port;

		b->is_stop[choices[i].peer] = true;
		b->cost[first + i] = cost_of(b, &b->channels[channel]);
		b->choice_of[channel] = i;
	}
	b->stops[b->num_stops++] = (struct stop){ sw, first_port, first, count, first };
	return count;
}

static bool lead_alike(const struct balancer *b, const struct stop *x, const struct stop *y)
{
	if (x->num_choices != y->num_choices)
		return false;
	for (uint32_t i = 0; i < x->num_choices; i++)
		if (b->choices[x->first_choice + i].peer != b->choices[y->first_choice + i].peer)
			return false;
	return true;
}

/* In a tree, most switches have the same parents as others, whose distances they can share. */
static void find_leaders(struct balancer *b)
{
	memset(b->leader_via, 0, b->switches->num_switches * sizeof(*b->leader_via));
	for (uint32_t i = b->num_stops; i--;) {
		struct stop *stop = &b->stops[i];
		const struct stop **leader = &b->leader_via[b->choices[stop->first_choice].peer];

		if (*leader && lead_alike(b, *leader, stop))
			stop->leader = (*leader)->first_choice;
		else if (!*leader || (*leader)->num_choices <= stop->num_choices)
			*leader = stop;
	}
}

/* As switch_graph_spread(), whose larger links would push the channels out of the cache. */
static void spread_from_home(struct balancer *b)
{
	uint32_t *restrict queue = b->queue, *restrict hops = b->hops;
	uint32_t total = b->switches->num_switches, count = 0;

	memset(hops, 0xff, total * sizeof(*hops));
	hops[b->home] = 0;
	queue[count++] = b->home;
	for (uint32_t i = 0; count < total; i++) {
		const struct way *way = &b->ways[b->switches->first_link[queue[i]]];

		for (const struct way *end = way + switch_graph_degree(b->switches, queue[i]);
		     way < end; way++)
			if (hops[way->peer] == SWITCH_FAR) {
				hops[way->peer] = hops[queue[i]] + 1;
				queue[count++] = way->peer;
			}
	}
}

static void map_paths(struct balancer *b, uint32_t home)
{
	const struct switch_graph *switches = b->switches;
	uint32_t num_choices = 0;

	b->home = home;
	spread_from_home(b);
	memset(b->is_stop, false, switches->num_switches);
	b->num_stops = 0;
	for (uint32_t i = switches->num_switches - 1; i > 0; i--)
		if (b->is_stop[b->queue[i]] || switches->sources[b->queue[i]])
			num_choices += add_stop(b, b->queue[i], num_choices);
	find_leaders(b);
	b->distance[home] = 0;
}

/* Adds @sign times the flows of the routes @ports to the load. */
static void carry(struct balancer *b, const uint8_t *ports, int sign)
{
	uint32_t *restrict flow = b->flow;

	memcpy(flow, b->switches->sources, b->switches->num_switches * sizeof(*flow));
	for (const struct stop *stop = b->stops; stop < b->stops + b->num_stops; stop++) {
		uint32_t hosts = flow[stop->sw], channel, choice;

		if (!hosts)
			continue;
		channel = stop->first_port + ports[stop->sw];
		choice = stop->first_choice + b->choice_of[channel];
		b->channels[channel].load += sign * hosts;
		b->cost[choice] = cost_of(b, &b->channels[channel]);
		flow[b->choices[choice].peer] += hosts;
	}
}

/* The index of the least of @count sums. Positive floats order as their bits do. */
static inline uint32_t cheapest(const float *cost, const float *onward, int32_t count)
{
	keys index = { 0, 1, 2, 3, 4, 5, 6, 7 }, best = (keys){ 0 } + INT32_MAX;
	int32_t least = INT32_MAX;

	for (int32_t i = 0; i < count; i += WIDTH, index += WIDTH) {
		keys key = (keys)(*(const floats *)&cost[i] + *(const floats *)&onward[i]);

		key = (key & ~INDEX_MASK) | index | ((index >= count) & INT32_MAX);
		for (int k = 0; k < WIDTH; k++)
			best[k] = MIN(best[k], key[k]);
	}
	for (int k = 0; k < WIDTH; k++)
		least = MIN(least, best[k]);
	return least & INDEX_MASK;
}

/* Returns how many entries that carried traffic have changed. */
VECTORIZED static uint32_t choose(struct balancer *b, uint8_t *restrict ports)
{
	float *restrict distance = b->distance, *restrict onward = b->onward;
	uint32_t changes = 0, work = 0;

	for (uint32_t n = b->num_stops; n--;) {
		const struct stop *stop = &b->stops[n];
		const struct way *choices = &b->choices[stop->first_choice];
		const float *cost = &b->cost[stop->first_choice];
		uint32_t best = 0;

		if (stop->num_choices > 1) {
			for (uint32_t i = 0;
			     stop->leader == stop->first_choice && i < stop->num_choices; i++)
				onward[stop->leader + i] = distance[choices[i].peer];
			best = cheapest(cost, &onward[stop->leader], stop->num_choices);
		}
		distance[stop->sw] = cost[best] + distance[choices[best].peer];
		changes += b->flow[stop->sw] && choices[best].port != ports[stop->sw];
		ports[stop->sw] = choices[best].port;
		work += stop->num_choices;
	}
	b->work += work;
	return changes;
}

/* Makes the links that earlier aliases of the port take dear, or, with @dear false, as before. */
static void price_siblings(struct balancer *b, const struct lid_routes *routes, bool dear)
{
	for (unsigned lid = MAX(routes->end->lid, routes->lid - SIBLINGS); lid < routes->lid; lid++)
		for (uint32_t i = 0; b->routed[lid] && i < b->num_stops; i++) {
			uint32_t channel = b->stops[i].first_port + b->routed[lid][b->stops[i].sw];
			float *cost = &b->cost[b->stops[i].first_choice + b->choice_of[channel]];

			*cost = dear ? *cost + SIBLING_COST * (float)b->switches->num_hosts :
				       cost_of(b, &b->channels[channel]);
		}
}

static uint32_t route_lid(struct balancer *b, const struct lid_routes *routes)
{
	uint32_t changes;

	if (b->home != (int32_t)routes->end->sw)
		map_paths(b, routes->end->sw);
	if (b->routed[routes->lid])
		carry(b, routes->ports, -1);
	routes->ports[routes->end->sw] = routes->end->port;
	price_siblings(b, routes, true);
	changes = choose(b, routes->ports);
	price_siblings(b, routes, false);
	carry(b, routes->ports, 1);
	b->routed[routes->lid] = routes->ports;
	return changes;
}

static struct channel *channel_at(const struct balancer *b, uint32_t sw, unsigned port)
{
	return &b->channels[channel_of(b->switches->graph, sw, port)];
}

/* The cost of the route that leaves @sw by @port, or INFINITY if @hosts more put it over @limit. */
static float cost_within(const struct balancer *b, const uint8_t *ports, uint32_t sw, unsigned port,
			 uint32_t hosts, float limit)
{
	float sum = 0;

	for (; sw != (uint32_t)b->home; port = ports[sw]) {
		const struct channel *channel = channel_at(b, sw, port);

		if (cost_of(b, channel) + (float)hosts * channel->slowness > limit)
			return INFINITY;
		sum += cost_of(b, channel);
		sw = route_next_switch(b->switches->graph, sw, port);
	}
	return sum;
}

static void add_route(struct balancer *b, const uint8_t *ports, uint32_t sw, int32_t hosts)
{
	while (sw != (uint32_t)b->home) {
		channel_at(b, sw, ports[sw])->load += hosts;
		sw = route_next_switch(b->switches->graph, sw, ports[sw]);
		b->flow[sw] += hosts;
	}
}

static void relieve_stop(struct balancer *b, uint8_t *ports, const struct stop *stop, float limit)
{
	int32_t hosts = b->flow[stop->sw];
	float least = INFINITY;

	if (!hosts || stop->num_choices == 1 ||
	    cost_within(b, ports, stop->sw, ports[stop->sw], 0, limit) < INFINITY)
		return;
	add_route(b, ports, stop->sw, -hosts);
	for (uint32_t i = 0; i < stop->num_choices; i++) {
		unsigned port = b->choices[stop->first_choice + i].port;
		float cost = cost_within(b, ports, stop->sw, port, hosts, limit);

		if (cost < least) {
			least = cost;
			ports[stop->sw] = port;
		}
	}
	add_route(b, ports, stop->sw, hosts);
}

/* Gathering leaves a few links with far more than the rest. This moves their excess elsewhere. */
static void shave_peaks(struct balancer *b, const struct lid_routes *lids, uint32_t count)
{
	/* The flows to one host never compete, and that many may all be for one. */
	float limit = b->switches->num_hosts;

	for (uint32_t channel = 0; channel < b->switches->graph->num_ports; channel++)
		if (b->channels[channel].load)
			limit = MAX(limit, SHAVE_TO * cost_of(b, &b->channels[channel]));
	for (const struct lid_routes *routes = lids; routes < lids + count; routes++) {
		if (b->home != (int32_t)routes->end->sw)
			map_paths(b, routes->end->sw);
		carry(b, routes->ports, 0);
		for (uint32_t i = 0; i < b->num_stops; i++)
			relieve_stop(b, routes->ports, &b->stops[i], limit);
	}
}

static unsigned alias_of(const struct lid_routes *routes)
{
	return routes->lid - routes->end->lid;
}

/* Each alias is balanced by itself, since an application may use any one of them alone. */
static void balance_alias(struct balancer *b, const struct lid_routes *lids, uint32_t count,
			  const int64_t *load, uint64_t work_limit)
{
	for (uint32_t channel = 0; channel < b->switches->graph->num_ports; channel++)
		b->channels[channel] =
			(struct channel){ load[channel], b->switches->slowness[channel] };
	b->home = ROUTE_NONE;
	b->work = 0;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		uint64_t changes = 0;

		for (uint32_t i = 0; i < count; i++)
			changes += route_lid(b, &lids[i]);
		if ((pass && !changes) ||
		    b->work >= work_limit / (pass + 1 < MAIN_PASSES ? 1 : LATE_DIVISOR))
			break;
	}
	/* Later aliases would be moved onto the paths of earlier ones. */
	if (b->work < work_limit && !alias_of(lids))
		shave_peaks(b, lids, count);
}

static struct balancer balancer_create(const struct switch_graph *switches)
{
	size_t count = switches->num_switches, choices = switches->num_links + WIDTH;

	return (struct balancer){
		.switches = switches,
		.ways = sorted_ways(switches),
		.channels = xcalloc(switches->graph->num_ports, sizeof(struct channel)),
		.choice_of = xcalloc(switches->graph->num_ports, 1),
		.routed = xcalloc(switches->graph->top_lid + 1, sizeof(uint8_t *)),
		.stops = xcalloc(count, sizeof(struct stop)),
		.choices = xcalloc(choices, sizeof(struct way)),
		.cost = xcalloc(choices, sizeof(float)),
		.onward = xcalloc(choices, sizeof(float)),
		.distance = xcalloc(count, sizeof(float)),
		.flow = xcalloc(count, sizeof(uint32_t)),
		.queue = xcalloc(count, sizeof(uint32_t)),
		.hops = xcalloc(count, sizeof(uint32_t)),
		.is_stop = xcalloc(count, sizeof(bool)),
		.leader_via = xcalloc(count, sizeof(struct stop *))
	};
}

static void balancer_release(struct balancer *b)
{
	free(b->ways);
	free(b->channels);
	free(b->choice_of);
	free(b->routed);
	free(b->stops);
	free(b->choices);
	free(b->cost);
	free(b->onward);
	free(b->distance);
	free(b->flow);
	free(b->queue);
	free(b->hops);
	free(b->is_stop);
	free(b->leader_via);
}

void balance_lids(const struct switch_graph *switches, struct lid_set *set, int64_t *load,
		  const uint8_t *dimensions)
{
	int64_t *before = xmemdup(load, switches->graph->num_ports * sizeof(*load));
	struct balancer b = balancer_create(switches);

	b.dimensions = dimensions;
	for (uint32_t first = 0, end = 0; first < set->count; first = end) {
		while (end < set->count && alias_of(&set->lids[end]) == alias_of(&set->lids[first]))
			end++;
		balance_alias(&b, &set->lids[first], end - first, before,
			      (uint64_t)WORK_LIMIT * (end - first) / set->count);
		for (uint32_t channel = 0; channel < switches->graph->num_ports; channel++)
			load[channel] += b.channels[channel].load - before[channel];
	}
	balancer_release(&b);
	free(before);
}
