/*
 * Mends the routes to one LID by search. Since each switch has one entry a LID, that can leave some
 * with no way; they then get one by force, at worst along the spanning tree.
 */
#include "routing/engine/detour.h"

#include <string.h>

#include "routing/engine/detour_search.h"
#include "util/alloc.h"

/* Paths forced by search, before the spanning tree is used. */
#define FORCED_PATHS 16

#define MANAGEMENT_EFFORT 5000000

struct detour *detour_create(const struct switch_graph *switches, struct cdg *cdg, const bool *tree,
			     int64_t *load)
{
	struct detour *d = xmalloc(sizeof(*d));
	size_t count = switches->num_switches;

	*d = (struct detour){ .switches = switches,
			      .cdg = cdg,
			      .tree = tree,
			      .load = load ? load :
					     xcalloc(switches->graph->num_ports, sizeof(*load)),
			      .load_is_partial = !load,
			      .effort_limit = cdg ? cdg->effort + MANAGEMENT_EFFORT : 0,
			      .walk = walk_create(switches, switches->graph),
			      .settled = xcalloc(count, sizeof(*d->settled)),
			      .was_sound = xcalloc(count, sizeof(*d->was_sound)),
			      .distance = xcalloc(count, sizeof(*d->distance)),
			      .depth = xcalloc(count, sizeof(*d->depth)),
			      .before = xmalloc(count),
			      .spare = xmalloc(count),
			      .unsettled = xcalloc(count, sizeof(*d->unsettled)) };
	if (switches->graph->num_unwritable)
		d->vetoed = xcalloc(switches->graph->num_ports, sizeof(*d->vetoed));
	return d;
}

void detour_free(struct detour *d)
{
	if (d->load_is_partial)
		free(d->load);
	walk_free(d->walk);
	free(d->settled);
	free(d->was_sound);
	free(d->distance);
	free(d->depth);
	free(d->before);
	free(d->spare);
	free(d->unsettled);
	free(d->heap);
	free(d->vetoed);
	free(d);
}

void detour_set_guard(struct detour *d, detour_guard *guard, void *arg)
{
	d->guard = guard;
	d->guard_arg = arg;
	if (!d->vetoed)
		d->vetoed = xcalloc(d->switches->graph->num_ports, sizeof(*d->vetoed));
}

void detour_keep_unwritable(struct detour *d)
{
	d->always_keeps_unwritable = true;
}

double detour_broken(const struct detour *d)
{
	return d->broken;
}

/* A breadth-first search over channels: the link taken, and the index of the step before. */
struct path_step {
	const struct link *link;
	uint32_t sw;
	int32_t before;
};

static bool path_visits(const struct path_step *steps, int32_t last, uint32_t sw)
{
	for (; last != ROUTE_NONE; last = steps[last].before)
		if (steps[last].sw == sw)
			return true;
	return false;
}

/* Gives @stuck the shortest path that fits the ranking into a settled route, overriding others. */
static bool force_short_path(struct detour *d, uint32_t stuck)
{
	struct path_step *steps = xcalloc(d->switches->num_links, sizeof(*steps));
	bool *taken = xcalloc(d->switches->graph->num_ports, sizeof(*taken));
	int32_t count = 0, found = ROUTE_NONE;

	for_each_link(link, d->switches, stuck)
		steps[count++] = (struct path_step){ link, stuck, ROUTE_NONE };
	for (int32_t i = 0; i < count && found == ROUTE_NONE; i++) {
		uint32_t channel = steps[i].link->channel, sw = steps[i].link->peer;

		if (sw == d->end->sw || (d->settled[sw] && cdg_fits(d->cdg, channel, d->ports[sw])))
			found = i;
		for_each_link(link, d->switches, sw)
			if (!taken[link->channel] && cdg_fits(d->cdg, channel, link->port) &&
			    !path_visits(steps, i, link->peer)) {
				taken[link->channel] = true;
				steps[count++] = (struct path_step){ link, sw, i };
			}
	}
	for (int32_t i = found; i != ROUTE_NONE; i = steps[i].before)
		d->ports[steps[i].sw] = steps[i].link->port;
	free(taken);
	free(steps);
	return found != ROUTE_NONE;
}

static void force_tree_path(struct detour *d, uint32_t stuck)
{
	uint32_t *queue = d->unsettled, count = 0;
	uint8_t *homeward = memset(d->spare, LFT_NO_PORT, d->switches->num_switches);

	queue[count++] = d->end->sw;
	homeward[d->end->sw] = d->end->port;
	for (uint32_t i = 0; i < count; i++)
		for_each_link(link, d->switches, queue[i])
			if (d->tree[link->channel] && homeward[link->peer] == LFT_NO_PORT) {
				homeward[link->peer] = link->peer_port;
				queue[count++] = link->peer;
			}
	for (uint32_t sw = stuck; sw != d->end->sw;
	     sw = route_next_switch(d->switches->graph, sw, homeward[sw]))
		d->ports[sw] = homeward[sw];
}

static uint32_t first_stuck(const struct detour *d)
{
	const uint32_t *sw = d->switches->order;

	while (d->settled[*sw])
		sw++;
	return *sw;
}

/* Force is quicker than a search for cycles, and harmless where no host's traffic goes. */
static bool is_worth_effort(const struct detour *d)
{
	return !d->cdg || d->end->kind == ROUTE_HOST || d->cdg->effort < d->effort_limit;
}

/* Routes between hosts count most, and those from a switch without hosts least. */
static double weigh_unsettled(const struct detour *d)
{
	double each_host = d->end->kind == ROUTE_HOST ? BROKEN_BETWEEN_HOSTS : 1e6, weight = 0;

	for (uint32_t sw = 0; sw < d->switches->num_switches; sw++)
		if (!d->settled[sw] && !d->switches->graph->switches[sw].unwritable)
			weight += 1 + d->switches->sources[sw] * each_host;
	return weight;
}

/* Lays the routes of all writable switches anew, since sound ones may be in the way. */
static void search_afresh(struct detour *d)
{
	for (uint32_t sw = 0; sw < d->switches->num_switches; sw++)
		if (!d->switches->graph->switches[sw].unwritable)
			d->ports[sw] = LFT_NO_PORT;
	detour_survey(d);
	detour_search_around_unwritable(d, RERANK_ALWAYS);
}

/* Whether @sw sends the LID out of the graph, but not into the void. */
static bool escapes(const struct detour *d, uint32_t sw)
{
	const struct route_graph *graph = d->switches->graph;
	const struct route_port *cable;

	if (d->ports[sw] > graph->switches[sw].num_ports)
		return false;
	cable = &graph->ports[channel_of(graph, sw, d->ports[sw])];
	return cable->unexplored || cable->avoided_peer != ROUTE_NONE;
}

/* Returns whether routes that worked may have moved. */
static bool complete_around_unwritable(struct detour *d, enum reranking reranking)
{
	const struct route_graph *graph = d->switches->graph;
	double weight;

	detour_search_around_unwritable(d, reranking);
	weight = weigh_unsettled(d);
	if (weight > 0) {
		size_t mark = d->cdg->journal_size;

		memcpy(d->spare, d->ports, graph->num_switches);
		search_afresh(d);
		if (weigh_unsettled(d) >= weight) {
			cdg_roll_back(d->cdg, mark);
			memcpy(d->ports, d->spare, graph->num_switches);
			detour_survey(d);
		}
	}
	d->broken = weigh_unsettled(d);
	/* An unwritable switch cannot stop, but the write order must know that it should. */
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (!d->settled[sw] && (!graph->switches[sw].unwritable || escapes(d, sw)))
			d->ports[sw] = LFT_NO_PORT;
	return weight > 0;
}

/* Ends, because what is forced onto the tree stays there. Returns whether force was needed. */
static bool complete(struct detour *d, enum reranking reranking)
{
	unsigned round;

	if (d->always_keeps_unwritable)
		return complete_around_unwritable(d, reranking);
	detour_search_around_unwritable(d, reranking);
	for (round = 0; !detour_search(d, reranking) &&
			!(is_worth_effort(d) && detour_search(d, RERANK_ALWAYS));
	     round++) {
		if (round >= FORCED_PATHS || !force_short_path(d, first_stuck(d)))
			force_tree_path(d, first_stuck(d));
		detour_survey(d);
	}
	return round;
}

/* Takes back changes at switches that no host's packets pass, if fewer will do. */
static void spare_idle_switches(struct detour *d)
{
	uint32_t total = d->switches->num_switches;
	bool any = false;

	for (uint32_t i = 0; i < d->num_unsettled && !any; i++) {
		uint32_t sw = d->unsettled[i];

		any = d->ports[sw] != d->before[sw] && !d->switches->sources[sw] &&
		      route_next_switch(d->switches->graph, sw, d->before[sw]) != ROUTE_NONE;
	}
	if (!any)
		return;
	memcpy(d->spare, d->ports, total);
	walk_lid(d->walk, d->end, d->ports);
	for (uint32_t sw = 0; sw < total; sw++)
		if (!d->walk->flow[sw])
			d->ports[sw] = d->before[sw];
	d->style = FEWEST_CHANGES;
	detour_survey(d);
	detour_search_around_unwritable(d, RERANK_NEVER);
	if (!detour_search(d, RERANK_NEVER))
		memcpy(d->ports, d->spare, total);
}

static void add_new_routes(struct detour *d)
{
	const struct route_graph *graph = d->switches->graph;

	for (uint32_t source = 0; source < d->switches->num_switches; source++) {
		if (d->was_sound[source] || !d->settled[source] || !d->switches->sources[source])
			continue;
		for (uint32_t sw = source; sw != d->end->sw;
		     sw = route_next_switch(graph, sw, d->ports[sw]))
			d->load[channel_of(graph, sw, d->ports[sw])] +=
				d->switches->sources[source];
	}
}

static bool moved_host_route(struct detour *d)
{
	walk_lid(d->walk, d->end, d->before);
	for (uint32_t sw = 0; sw < d->switches->num_switches; sw++)
		if (d->walk->flow[sw] && d->ports[sw] != d->before[sw])
			return true;
	return false;
}

static void count_lid(struct detour *d, const uint8_t *ports, int sign)
{
	walk_lid(d->walk, d->end, ports);
	walk_add_load(d->walk, ports, sign, d->load);
}

static bool host_is_unsettled(const struct detour *d)
{
	for (uint32_t i = 0; i < d->num_unsettled; i++)
		if (d->switches->sources[d->unsettled[i]])
			return true;
	return false;
}

/* The LID's own load is taken out meanwhile: flows to one host do not compete before its link. */
static bool mend_host(struct detour *d)
{
	bool counted = !d->load_is_partial && host_is_unsettled(d), forced;

	memcpy(d->before, d->ports, d->switches->num_switches);
	memcpy(d->was_sound, d->settled, d->switches->num_switches);
	if (counted)
		count_lid(d, d->before, -1);
	forced = complete(d, RERANK_FOR_HOSTS);
	if (d->cdg && !d->always_keeps_unwritable)
		spare_idle_switches(d);
	if (d->load_is_partial) {
		add_new_routes(d);
	} else if (counted || forced) {
		if (!counted)
			count_lid(d, d->before, -1);
		count_lid(d, d->ports, 1);
	}
	return forced && moved_host_route(d);
}

bool detour_mend(struct detour *d, const struct route_end_port *end, uint8_t *ports,
		 bool dependencies_admitted)
{
	d->end = end;
	d->ports = ports;
	d->hop_cost = HOP_COST;
	d->broken = 0;
	d->style = end->kind == ROUTE_HOST || !d->cdg ? SHORTEST : FEWEST_CHANGES;
	if (dependencies_admitted && ports[end->sw] == end->port)
		detour_survey_dead_ends(d);
	else
		detour_survey(d);
	if (!d->num_unsettled)
		return false;
	if (end->kind == ROUTE_HOST)
		return mend_host(d);
	complete(d, RERANK_NEVER);
	return false;
}

void detour_improve(struct detour *d, const struct route_end_port *end, uint8_t *ports,
		    double hop_cost)
{
	uint32_t total = d->switches->num_switches;

	d->end = end;
	d->ports = ports;
	d->hop_cost = hop_cost;
	d->style = SHORTEST;
	count_lid(d, ports, -1);
	memcpy(d->before, ports, total);
	memset(ports, LFT_NO_PORT, total);
	detour_survey(d);
	if (!detour_search(d, RERANK_FOR_HOSTS) && !detour_search(d, RERANK_ALWAYS))
		memcpy(ports, d->before, total);
	count_lid(d, ports, 1);
}

void detour_disarm(struct detour *d, uint8_t *ports)
{
	const struct route_graph *graph = d->switches->graph;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		int32_t next = route_next_switch(graph, sw, ports[sw]);

		if (next == ROUTE_NONE || route_next_switch(graph, next, ports[next]) == ROUTE_NONE)
			continue;
		if (!d->cdg ||
		    !admit_if_it_fits(d->cdg, channel_of(graph, sw, ports[sw]), ports[next]))
			ports[graph->switches[sw].unwritable ? (uint32_t)next : sw] = LFT_NO_PORT;
	}
}
