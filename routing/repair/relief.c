/* A way costs the load on its links, less that of the column in hand: see balance.c. */
#include "routing/repair/relief.h"

#include <math.h>

#include "routing/topology/column.h"
#include "util/alloc.h"

/* A way must be this much cheaper, or routes would move for nothing. */
#define CLEARLY 0.95

struct relief {
	const struct mesh *mesh;
	struct turns *turns;
	struct walk *walk;
	int64_t *load;
	uint8_t *ports;
	uint32_t home;
};

struct way {
	double cost, peak;
	uint32_t hops;
};

/* The way from @start by @port, with its flow on it. It has no end if it circles or breaks off. */
static struct way follow(const struct relief *r, uint32_t start, unsigned port)
{
	const struct route_graph *graph = r->mesh->graph;
	struct way way = { 0 };

	if (!r->walk->works[route_next_switch(graph, start, port)])
		return (struct way){ INFINITY, INFINITY, UINT32_MAX };
	for (uint32_t sw = start; sw != r->home; port = r->ports[sw]) {
		uint32_t channel = channel_of(graph, sw, port);
		double cost = mesh_cost(r->mesh, (float)(r->load[channel] + r->walk->flow[start]),
					r->mesh->slowness[channel]);

		way.cost += cost;
		way.peak = MAX(way.peak, cost);
		way.hops++;
		sw = route_next_switch(graph, sw, port);
		if (sw == start)
			return (struct way){ INFINITY, INFINITY, UINT32_MAX };
	}
	return way;
}

static bool admit_turns(struct relief *r, uint32_t sw, const struct link *out)
{
	size_t mark = r->turns->journal_size;
	bool safe =
		out->peer == r->home || turns_admit(r->turns, out->channel, r->ports[out->peer]);

	for_each_link(in, r->mesh, sw)
		if (safe && in->peer != r->home && r->ports[in->peer] == in->peer_port)
			safe = turns_admit(r->turns, in->back, out->port);
	if (!safe)
		turns_roll_back(r->turns, mark);
	return safe;
}

static bool relieve_switch(struct relief *r, uint32_t sw, double limit)
{
	struct way present = follow(r, sw, r->ports[sw]);
	double least = CLEARLY * present.cost;
	const struct link *best = NULL;

	if (present.peak <= limit)
		return false;
	for_each_link(link, r->mesh, sw) {
		struct way way = follow(r, sw, link->port);

		if (way.hops <= present.hops && way.peak <= present.peak && way.cost < least) {
			least = way.cost;
			best = link;
		}
	}
	if (!best || !admit_turns(r, sw, best))
		return false;
	r->ports[sw] = best->port;
	return true;
}

static uint64_t relieve_column(struct relief *r, const struct route_end *host, double limit)
{
	uint64_t changes = 0;

	r->home = host->sw;
	walk_column(r->walk, host, r->ports);
	walk_add_load(r->walk, r->ports, -1, r->load);
	for (uint32_t i = 0; i < r->walk->count; i++) {
		uint32_t sw = r->walk->order[i];

		if (sw != r->home && r->walk->flow[sw] && !r->mesh->graph->switches[sw].fixed)
			changes += relieve_switch(r, sw, limit);
	}
	if (changes)
		walk_column(r->walk, host, r->ports);
	walk_add_load(r->walk, r->ports, 1, r->load);
	return changes;
}

uint64_t relief_pass(const struct mesh *mesh, struct turns *turns, struct route_tables *tables,
		     double limit)
{
	struct relief r = { .mesh = mesh,
			    .turns = turns,
			    .walk = walk_create(mesh, mesh->graph),
			    .load = xcalloc(mesh->graph->num_ports, sizeof(*r.load)) };
	struct column_set *set = column_set_create(mesh, NULL);
	struct column_reader reader = column_reader_open(tables);
	uint64_t changes = 0;

	for (uint32_t i = 0; i < set->count; i++)
		column_read(&reader, set->columns[i].lid, set->columns[i].ports);
	column_set_add_load(mesh, set, r.load);
	for (uint32_t i = 0; i < set->count; i++) {
		r.ports = set->columns[i].ports;
		changes += relieve_column(&r, set->columns[i].end, limit);
	}
	column_set_write(set, tables);
	column_reader_close(&reader);
	column_set_free(set);
	walk_free(r.walk);
	free(r.load);
	return changes;
}
