/*
 * Each destination in turn gives up its routes and takes the shortest paths that the others load
 * least, over several passes. Flows to one destination share its last link anyway, so they do not
 * count against each other; that gathers them on few links and leaves the rest to others.
 */
#include "routing/balance.h"

#include <string.h>

#include "util/alloc.h"

/* Passes are repeated while they change routes and the choices weighed stay below this. */
#define WORK_LIMIT 300000000
#define MAX_PASSES 24

/* An alias keeps away from this many before it, each as from this many destinations' traffic. */
#define SIBLINGS     15
#define SIBLING_COST 16

/* One way on from a switch, a hop nearer to the destination. */
struct choice {
	uint32_t channel;
	uint32_t next; /* a stop */
};

/* A switch on a shortest path from a host. */
struct stop {
	uint32_t sw, first_port, sources;
	uint32_t first_choice;
	uint32_t flow;
};

struct balancer {
	const struct mesh *mesh;
	int64_t *load;
	float *cost;		/* by channel */
	float *distance;	/* by stop */
	const uint8_t **routed; /* by LID: its column, once it has routes */
	uint64_t work;

	/* The shortest paths to one switch: nearest stops first, and one more to end the choices.
	 */
	int32_t home;
	struct stop *stops;
	uint32_t num_stops;
	struct choice *choices;
	uint32_t *queue, *hops, *stop_of;
};

static void map_paths(struct balancer *b, uint32_t home)
{
	const struct mesh *mesh = b->mesh;
	uint32_t num_choices = 0;

	b->home = b->queue[0] = home;
	mesh_spread(mesh, b->queue, 1, b->hops);
	memcpy(b->stop_of, mesh->sources, mesh->num_switches * sizeof(*b->stop_of));
	for (uint32_t i = mesh->num_switches; i--;)
		if (b->stop_of[b->queue[i]])
			for_each_link(link, mesh, b->queue[i])
				b->stop_of[link->peer] |=
					b->hops[link->peer] < b->hops[b->queue[i]];
	b->num_stops = 0;
	for (uint32_t i = 0; i < mesh->num_switches; i++) {
		uint32_t sw = b->queue[i];

		if (!b->stop_of[sw])
			continue;
		b->stop_of[sw] = b->num_stops;
		b->stops[b->num_stops++] =
			(struct stop){ .sw = sw,
				       .first_port = channel_of(mesh->graph, sw, 0),
				       .sources = mesh->sources[sw],
				       .first_choice = num_choices };
		for_each_link(link, mesh, sw)
			if (b->hops[link->peer] < b->hops[sw])
				b->choices[num_choices++] =
					(struct choice){ link->channel, b->stop_of[link->peer] };
	}
	b->stops[b->num_stops].first_choice = num_choices;
}

static inline void add_load(struct balancer *b, uint32_t channel, int64_t pairs)
{
	b->load[channel] += pairs;
	b->cost[channel] = (float)(b->load[channel] + 1) * b->mesh->slowness[channel];
}

/* Adds @sign times the flows of the column @ports to the load. */
static void carry(struct balancer *b, const uint8_t *ports, int sign)
{
	for (uint32_t i = 0; i < b->num_stops; i++)
		b->stops[i].flow = b->stops[i].sources;
	for (struct stop *stop = &b->stops[b->num_stops - 1]; stop > b->stops; stop--) {
		uint32_t channel = stop->first_port + ports[stop->sw];

		if (!stop->flow)
			continue;
		b->stops[b->stop_of[b->mesh->graph->ports[channel].peer]].flow += stop->flow;
		add_load(b, channel, sign * (int64_t)stop->flow);
	}
}

/* Returns how many entries that carried traffic have changed. */
static uint32_t choose(struct balancer *b, uint8_t *ports)
{
	const struct choice *restrict choices = b->choices;
	const float *restrict cost = b->cost;
	float *restrict distance = b->distance;
	uint32_t changes = 0;

	for (uint32_t i = 1; i < b->num_stops; i++) {
		struct stop *stop = &b->stops[i];
		uint64_t best = UINT64_MAX;
		uint32_t bits;
		uint8_t port;

		/* Positive floats order as their bits do, which makes this a loop without branches.
		 */
		for (uint32_t c = stop->first_choice; c < stop[1].first_choice; c++) {
			float sum = cost[choices[c].channel] + distance[choices[c].next];

			memcpy(&bits, &sum, sizeof(bits));
			best = MIN(best, (uint64_t)bits << 32 | c);
		}
		bits = best >> 32;
		memcpy(&distance[i], &bits, sizeof(bits));
		port = choices[(uint32_t)best].channel - stop->first_port;
		changes += stop->flow && port != ports[stop->sw];
		ports[stop->sw] = port;
	}
	b->work += b->stops[b->num_stops].first_choice;
	return changes;
}

/* Makes the links that earlier aliases of the same port take dear, or, with @dear false, as before.
 */
static void price_siblings(struct balancer *b, const struct column *column, bool dear)
{
	for (unsigned lid = MAX(column->end->lid, column->lid - SIBLINGS); lid < column->lid; lid++)
		for (uint32_t i = 1; b->routed[lid] && i < b->num_stops; i++) {
			uint32_t channel = b->stops[i].first_port + b->routed[lid][b->stops[i].sw];

			if (dear)
				b->cost[channel] += SIBLING_COST * (float)b->mesh->num_hosts;
			else
				add_load(b, channel, 0);
		}
}

static uint32_t route_column(struct balancer *b, const struct column *column)
{
	uint32_t changes;

	if (b->home != (int32_t)column->end->sw)
		map_paths(b, column->end->sw);
	if (b->routed[column->lid])
		carry(b, column->ports, -1);
	column->ports[column->end->sw] = column->end->port;
	price_siblings(b, column, true);
	changes = choose(b, column->ports);
	price_siblings(b, column, false);
	carry(b, column->ports, 1);
	b->routed[column->lid] = column->ports;
	return changes;
}

/* Each alias is balanced by itself, since an application may use any one of them alone. */
static void balance_alias(struct balancer *b, const struct column *columns, uint32_t count,
			  const int64_t *load, uint64_t work_limit)
{
	for (uint32_t channel = 0; channel < b->mesh->graph->num_ports; channel++) {
		b->load[channel] = 0;
		add_load(b, channel, load ? load[channel] : 0);
	}
	b->work = 0;
	for (int pass = 0; pass < MAX_PASSES && b->work < work_limit; pass++) {
		uint64_t changes = 0;

		for (uint32_t i = 0; i < count; i++)
			changes += route_column(b, &columns[i]);
		if (pass && !changes)
			break;
	}
}

static unsigned alias_of(const struct column *column)
{
	return column->lid - column->end->lid;
}

void balance_columns(const struct mesh *mesh, struct column_set *set, const int64_t *load)
{
	uint32_t channels = mesh->graph->num_ports, count = mesh->num_switches;
	struct balancer b = { .mesh = mesh,
			      .load = xcalloc(channels, sizeof(*b.load)),
			      .cost = xcalloc(channels, sizeof(*b.cost)),
			      .distance = xcalloc(count, sizeof(*b.distance)),
			      .routed = xcalloc(mesh->graph->top_lid + 1, sizeof(*b.routed)),
			      .home = ROUTE_NONE,
			      .stops = xcalloc(count + 1, sizeof(*b.stops)),
			      .choices = xcalloc(mesh->num_links, sizeof(*b.choices)),
			      .queue = xcalloc(count, sizeof(*b.queue)),
			      .hops = xcalloc(count, sizeof(*b.hops)),
			      .stop_of = xcalloc(count, sizeof(*b.stop_of)) };

	for (uint32_t first = 0, end = 0; first < set->count; first = end) {
		while (end < set->count &&
		       alias_of(&set->columns[end]) == alias_of(&set->columns[first]))
			end++;
		balance_alias(&b, &set->columns[first], end - first, load,
			      (uint64_t)WORK_LIMIT * (end - first) / set->count);
	}
	free(b.load);
	free(b.cost);
	free(b.distance);
	free(b.routed);
	free(b.stops);
	free(b.choices);
	free(b.queue);
	free(b.hops);
	free(b.stop_of);
}
