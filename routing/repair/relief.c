/* A way costs the load on its links, less that of the LID in hand: see balance.c. */
#include "routing/repair/relief.h"

#include <math.h>
#include <string.h>

#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

/* A way must be this much cheaper, or routes would move for nothing. */
#define CLEARLY 0.95

/* About half a second of searching for cycles. Past it, only what fits the ranking is admitted. */
#define EFFORT_LIMIT 100000000

struct relief {
	const struct switch_graph *switches;
	struct cdg *cdg;
	const struct relief_scope *scope;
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
	const struct route_graph *graph = r->switches->graph;
	struct way way = { 0 };

	if (!r->walk->works[route_next_switch(graph, start, port)])
		return (struct way){ INFINITY, INFINITY, UINT32_MAX };
	for (uint32_t sw = start; sw != r->home; port = r->ports[sw]) {
		uint32_t channel = channel_of(graph, sw, port);
		double cost = switch_graph_cost(r->switches,
						(float)(r->load[channel] + r->walk->flow[start]),
						r->switches->slowness[channel]);

		way.cost += cost;
		way.peak = MAX(way.peak, cost);
		way.hops++;
		sw = route_next_switch(graph, sw, port);
		if (sw == start)
			return (struct way){ INFINITY, INFINITY, UINT32_MAX };
	}
	return way;
}

static bool admit_dependencies(struct relief *r, uint32_t sw, const struct link *out)
{
	size_t mark = r->cdg->journal_size;
	bool safe = out->peer == r->home || cdg_admit(r->cdg, out->channel, r->ports[out->peer]);

	for_each_link(in, r->switches, sw)
		if (safe && in->peer != r->home && r->ports[in->peer] == in->peer_port)
			safe = cdg_admit(r->cdg, in->back, out->port);
	if (!safe)
		cdg_roll_back(r->cdg, mark);
	return safe;
}

static bool relieve_switch(struct relief *r, uint32_t sw, double limit)
{
	struct way present = follow(r, sw, r->ports[sw]);
	double least = CLEARLY * present.cost;
	const struct link *best = NULL;

	if (present.peak <= limit)
		return false;
	for_each_link(link, r->switches, sw) {
		struct way way = follow(r, sw, link->port);

		if (way.hops <= present.hops && way.peak <= present.peak && way.cost < least) {
			least = way.cost;
			best = link;
		}
	}
	if (!best || !admit_dependencies(r, sw, best))
		return false;
	r->ports[sw] = best->port;
	return true;
}

static uint64_t relieve_lid(struct relief *r, const struct lid_routes *routes, double limit)
{
	const struct route_end_port *host = routes->end;
	uint64_t changes = 0;

	r->home = host->sw;
	walk_lid(r->walk, host, r->ports);
	walk_add_load(r->walk, r->ports, -1, r->load);
	for (uint32_t i = 0; i < r->walk->count; i++) {
		uint32_t sw = r->walk->order[i];

		if (sw != r->home && r->walk->flow[sw] &&
		    !r->switches->graph->switches[sw].unwritable &&
		    !(r->scope->is_pinned && r->scope->is_pinned(r->scope->arg, sw, routes->lid)))
			changes += relieve_switch(r, sw, limit);
	}
	if (changes)
		walk_lid(r->walk, host, r->ports);
	walk_add_load(r->walk, r->ports, 1, r->load);
	return changes;
}

uint64_t relief_pass(const struct switch_graph *switches, struct cdg *cdg,
		     struct route_tables *tables, double limit, const struct relief_scope *scope)
{
	struct relief r = { .switches = switches,
			    .cdg = cdg,
			    .scope = scope,
			    .walk = walk_create(switches, switches->graph),
			    .load = xcalloc(switches->graph->num_ports, sizeof(*r.load)) };
	struct lid_set *set = lid_set_create(switches, scope->lids);
	struct lid_reader reader = lid_reader_open(tables);
	uint64_t changes = 0;

	if (scope->load)
		memcpy(r.load, scope->load, switches->graph->num_ports * sizeof(*r.load));
	for (uint32_t i = 0; i < set->count; i++)
		lid_routes_read(&reader, set->lids[i].lid, set->lids[i].ports);
	lid_set_add_load(switches, set, r.load);
	for (uint32_t i = 0; i < set->count; i++) {
		r.ports = set->lids[i].ports;
		cdg->frozen = cdg->effort > EFFORT_LIMIT;
		changes += relieve_lid(&r, &set->lids[i], limit);
	}
	lid_set_write(set, tables);
	lid_reader_close(&reader);
	lid_set_free(set);
	walk_free(r.walk);
	free(r.load);
	return changes;
}

/* A forwarding loop is a cycle of dependencies, so it needs no check of its own. */
bool relief_move_entry(const struct switch_graph *switches, struct cdg *cdg,
		       struct route_tables *tables, uint32_t sw, const struct route_end_port *end,
		       unsigned lid, unsigned port)
{
	const struct route_graph *graph = switches->graph;
	int32_t next = route_next_switch(graph, sw, port);
	size_t mark = cdg->journal_size;
	unsigned then;

	if (route_lft(tables, sw)[lid] == port || next == ROUTE_NONE ||
	    graph->switches[sw].unwritable || !route_arrives(graph, tables, next, end, lid))
		return false;
	then = route_lft(tables, next)[lid];
	if ((route_next_switch(graph, next, then) != ROUTE_NONE &&
	     !cdg_admit(cdg, channel_of(graph, sw, port), then)) ||
	    !cdg_admit_feeders(cdg, switches, tables, lid, sw, port)) {
		cdg_roll_back(cdg, mark);
		return false;
	}
	route_lft(tables, sw)[lid] = port;
	return true;
}
