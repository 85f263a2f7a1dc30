/*
 * Dijkstra's algorithm, outwards from the switches whose routes are sound. A switch may join a
 * neighbour only if the turn into that neighbour's route is admitted. Since each switch has one
 * entry a LID, that can leave some with no way; they then get one by force, at worst along the
 * spanning tree.
 */
#include "routing/detour.h"

#include <math.h>
#include <string.h>

#include "util/alloc.h"

/* When mending, each of these outweighs any sum of those after it. */
#define DEPTH_COST  1e15
#define HOP_COST    1e13
#define CHANGE_COST 1e12

/* Paths forced by search, before the spanning tree is used. */
#define FORCED_PATHS 16

#define MANAGEMENT_EFFORT 5000000

enum style {
	SHORTEST,	/* by hops, then the entry that is there, then load */
	FEWEST_CHANGES, /* next to the fault, so that the entries upstream can stay */
};

enum reranking {
	RERANK_NEVER,
	RERANK_FOR_HOSTS,
	RERANK_ALWAYS, /* and ignore the guard */
};

struct offer {
	double key;
	uint32_t sw;
	uint8_t port;
};

struct detour {
	const struct mesh *mesh;
	struct turns *turns;
	const bool *tree;
	int64_t *load;
	bool load_is_partial;
	uint64_t effort_limit;
	struct walk *walk;
	detour_guard *guard;
	void *guard_arg;
	bool *vetoed; /* by channel, in this search */

	const struct route_end *end;
	uint8_t *ports;
	double hop_cost;
	enum style style;
	enum reranking reranking;

	/* By switch. */
	bool *settled, *was_sound;
	double *distance; /* of a settled one; for the others, the key of their best offer */
	uint32_t *depth;  /* of an unsettled one: hops to the fault on its route */
	uint8_t *before, *spare;
	uint32_t *unsettled, num_unsettled;

	struct offer *heap;
	size_t heap_size, heap_capacity;
};

struct detour *detour_create(const struct mesh *mesh, struct turns *turns, const bool *tree,
			     int64_t *load)
{
	struct detour *d = xmalloc(sizeof(*d));
	size_t count = mesh->num_switches;

	*d = (struct detour){ .mesh = mesh,
			      .turns = turns,
			      .tree = tree,
			      .load = load ? load : xcalloc(mesh->graph->num_ports, sizeof(*load)),
			      .load_is_partial = !load,
			      .effort_limit = turns ? turns->effort + MANAGEMENT_EFFORT : 0,
			      .walk = walk_create(mesh, mesh->graph),
			      .settled = xcalloc(count, sizeof(*d->settled)),
			      .was_sound = xcalloc(count, sizeof(*d->was_sound)),
			      .distance = xcalloc(count, sizeof(*d->distance)),
			      .depth = xcalloc(count, sizeof(*d->depth)),
			      .before = xmalloc(count),
			      .spare = xmalloc(count),
			      .unsettled = xcalloc(count, sizeof(*d->unsettled)) };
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
	d->vetoed = xcalloc(d->mesh->graph->num_ports, sizeof(*d->vetoed));
}

static void push(struct detour *d, struct offer offer)
{
	size_t at = d->heap_size++;

	if (d->heap_size > d->heap_capacity)
		d->heap = xgrow(d->heap, &d->heap_capacity, d->heap_size, sizeof(offer));
	for (; at && d->heap[(at - 1) / 2].key > offer.key; at = (at - 1) / 2)
		d->heap[at] = d->heap[(at - 1) / 2];
	d->heap[at] = offer;
}

static struct offer pop(struct detour *d)
{
	struct offer first = d->heap[0], last = d->heap[--d->heap_size];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < d->heap_size; at = child) {
		child += child + 1 < d->heap_size && d->heap[child + 1].key < d->heap[child].key;
		if (d->heap[child].key >= last.key)
			break;
		d->heap[at] = d->heap[child];
	}
	d->heap[at] = last;
	return first;
}

static double cost_of(const struct detour *d, uint32_t channel)
{
	return d->hop_cost + (double)(d->load[channel] + 1) * d->mesh->slowness[channel];
}

static bool admit_if_it_fits(struct turns *turns, uint32_t channel, unsigned port)
{
	return !turns || turns_has(turns, channel, port) ||
	       (turns_fit(turns, channel, port) && turns_admit(turns, channel, port));
}

/* Settles the switches whose routes arrive by turns that are admitted, and lists the others. */
static void survey(struct detour *d)
{
	const struct walk *walk = d->walk;
	uint32_t home = d->end->sw;

	d->ports[home] = d->end->port;
	walk_column(d->walk, NULL, d->ports);
	memset(d->settled, false, d->mesh->num_switches);
	memset(d->depth, 0, d->mesh->num_switches * sizeof(*d->depth));
	d->settled[home] = true;
	memset(d->distance, 0, d->mesh->num_switches * sizeof(*d->distance));
	for (uint32_t i = walk->count; i--;) {
		uint32_t sw = walk->order[i], channel = channel_of(walk->graph, sw, d->ports[sw]);
		int32_t next = walk->next[sw];

		if (next == ROUTE_NONE)
			continue;
		if (!d->settled[next]) {
			d->depth[sw] = d->depth[next] + 1;
		} else if ((uint32_t)next == home ||
			   admit_if_it_fits(d->turns, channel, d->ports[next])) {
			d->settled[sw] = true;
		}
	}
	d->num_unsettled = 0;
	for (uint32_t sw = 0; sw < d->mesh->num_switches; sw++)
		if (!d->settled[sw])
			d->unsettled[d->num_unsettled++] = sw;
}

/* The same where all turns are admitted, so that only routes into a dead end are at fault. */
static void survey_dead_ends(struct detour *d)
{
	const struct route_graph *graph = d->mesh->graph;
	uint32_t home = d->end->sw, total = graph->num_switches, count = 0;
	uint32_t *restrict broken = d->unsettled;
	const uint8_t *restrict ports = d->ports;

	memset(d->settled, true, total);
	memset(d->distance, 0, total * sizeof(*d->distance));
	for (uint32_t sw = 0; sw < total; sw++)
		if (route_next_switch(graph, sw, ports[sw]) == ROUTE_NONE && sw != home) {
			broken[count++] = sw;
			d->depth[sw] = 0;
		}
	for (uint32_t i = 0; i < count; i++) {
		d->settled[broken[i]] = false;
		for_each_link(link, d->mesh, broken[i])
			if (ports[link->peer] == link->peer_port) {
				broken[count++] = link->peer;
				d->depth[link->peer] = d->depth[broken[i]] + 1;
			}
	}
	d->num_unsettled = count;
}

/* Of a settled switch. It is worked out when first needed, and 0 until then. */
static double distance_of(struct detour *d, uint32_t start)
{
	const struct route_graph *graph = d->mesh->graph;
	uint32_t sw = start;
	double sum = 0;

	for (; !d->distance[sw] && sw != d->end->sw;
	     sw = route_next_switch(graph, sw, d->ports[sw]))
		sum += cost_of(d, channel_of(graph, sw, d->ports[sw]));
	return d->distance[start] = sum + d->distance[sw];
}

static bool worth_trying(const struct detour *d, uint32_t sw, uint32_t channel, uint32_t next)
{
	if (!d->turns)
		return !d->guard || !d->vetoed[channel];
	if (next == d->end->sw || turns_fit(d->turns, channel, d->ports[next]))
		return true;
	return !d->turns->frozen &&
	       (d->reranking == RERANK_ALWAYS ||
		(d->reranking == RERANK_FOR_HOSTS && d->mesh->sources[sw])) &&
	       !port_set_has(&d->turns->refused[channel], d->ports[next]);
}

/* Offers @sw the way by @port to the settled switch @next. */
static inline void offer(struct detour *d, uint32_t sw, unsigned port, uint32_t channel,
			 uint32_t next)
{
	double key = distance_of(d, next) + cost_of(d, channel);

	if (port == d->ports[sw])
		key = d->style == FEWEST_CHANGES ? 0 : key;
	else if (d->ports[sw] != LFT_NO_PORT)
		key += CHANGE_COST + (d->style == FEWEST_CHANGES ? DEPTH_COST * d->depth[sw] : 0);
	if (key < d->distance[sw] && worth_trying(d, sw, channel, next)) {
		d->distance[sw] = key;
		push(d, (struct offer){ key, sw, port });
	}
}

static void collect_offers(struct detour *d, uint32_t sw)
{
	d->distance[sw] = INFINITY;
	for_each_link(link, d->mesh, sw)
		if (d->settled[link->peer])
			offer(d, sw, link->port, link->channel, link->peer);
}

static bool take_offer(struct detour *d, const struct offer *way, uint32_t channel, uint32_t next)
{
	if (d->turns)
		return next == d->end->sw || turns_admit(d->turns, channel, d->ports[next]);
	if (!d->guard || d->reranking == RERANK_ALWAYS)
		return true;
	d->vetoed[channel] = !d->guard(d->guard_arg, d->end, d->ports, way->sw, way->port);
	return !d->vetoed[channel];
}

/* Returns whether all switches are now settled. */
static bool search(struct detour *d, enum reranking reranking)
{
	const struct route_graph *graph = d->mesh->graph;
	uint32_t left = 0;

	d->reranking = reranking;
	d->heap_size = 0;
	if (d->guard)
		memset(d->vetoed, false, graph->num_ports);
	for (uint32_t i = 0; i < d->num_unsettled; i++)
		if (!d->settled[d->unsettled[i]]) {
			collect_offers(d, d->unsettled[i]);
			left++;
		}
	while (left && d->heap_size) {
		struct offer best = pop(d);
		uint32_t channel = channel_of(graph, best.sw, best.port);
		uint32_t next = graph->ports[channel].peer;

		if (d->settled[best.sw] || best.key != d->distance[best.sw])
			continue;
		if (!take_offer(d, &best, channel, next)) {
			collect_offers(d, best.sw);
			continue;
		}
		d->settled[best.sw] = true;
		d->ports[best.sw] = best.port;
		d->distance[best.sw] = d->distance[next] + cost_of(d, channel);
		left--;
		for_each_link(link, d->mesh, best.sw)
			if (!d->settled[link->peer])
				offer(d, link->peer, link->peer_port, link->back, best.sw);
	}
	return !left;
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

/* Gives @stuck the shortest path of fitting turns into a settled route, whatever it overrides. */
static bool force_short_path(struct detour *d, uint32_t stuck)
{
	struct path_step *steps = xcalloc(d->mesh->num_links, sizeof(*steps));
	bool *taken = xcalloc(d->mesh->graph->num_ports, sizeof(*taken));
	int32_t count = 0, found = ROUTE_NONE;

	for_each_link(link, d->mesh, stuck)
		steps[count++] = (struct path_step){ link, stuck, ROUTE_NONE };
	for (int32_t i = 0; i < count && found == ROUTE_NONE; i++) {
		uint32_t channel = steps[i].link->channel, sw = steps[i].link->peer;

		if (sw == d->end->sw ||
		    (d->settled[sw] && turns_fit(d->turns, channel, d->ports[sw])))
			found = i;
		for_each_link(link, d->mesh, sw)
			if (!taken[link->channel] && turns_fit(d->turns, channel, link->port) &&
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
	uint8_t *homeward = memset(d->spare, LFT_NO_PORT, d->mesh->num_switches);

	queue[count++] = d->end->sw;
	homeward[d->end->sw] = d->end->port;
	for (uint32_t i = 0; i < count; i++)
		for_each_link(link, d->mesh, queue[i])
			if (d->tree[link->channel] && homeward[link->peer] == LFT_NO_PORT) {
				homeward[link->peer] = link->peer_port;
				queue[count++] = link->peer;
			}
	for (uint32_t sw = stuck; sw != d->end->sw;
	     sw = route_next_switch(d->mesh->graph, sw, homeward[sw]))
		d->ports[sw] = homeward[sw];
}

static uint32_t first_stuck(const struct detour *d)
{
	const uint32_t *sw = d->mesh->order;

	while (d->settled[*sw])
		sw++;
	return *sw;
}

/* Force is quicker than a search for cycles, and harmless where no host's traffic goes. */
static bool is_worth_effort(const struct detour *d)
{
	return !d->turns || d->end->kind == ROUTE_HOST || d->turns->effort < d->effort_limit;
}

/* Ends, because what is forced onto the tree stays there. Returns whether force was needed. */
static bool complete(struct detour *d, enum reranking reranking)
{
	unsigned round;

	for (round = 0; !search(d, reranking) && !(is_worth_effort(d) && search(d, RERANK_ALWAYS));
	     round++) {
		if (round >= FORCED_PATHS || !force_short_path(d, first_stuck(d)))
			force_tree_path(d, first_stuck(d));
		survey(d);
	}
	return round;
}

/* Takes back changes at switches that no host's packets pass, if fewer will do. */
static void spare_idle_switches(struct detour *d)
{
	uint32_t total = d->mesh->num_switches;
	bool any = false;

	for (uint32_t i = 0; i < d->num_unsettled && !any; i++) {
		uint32_t sw = d->unsettled[i];

		any = d->ports[sw] != d->before[sw] && !d->mesh->sources[sw] &&
		      route_next_switch(d->mesh->graph, sw, d->before[sw]) != ROUTE_NONE;
	}
	if (!any)
		return;
	memcpy(d->spare, d->ports, total);
	walk_column(d->walk, d->end, d->ports);
	for (uint32_t sw = 0; sw < total; sw++)
		if (!d->walk->flow[sw])
			d->ports[sw] = d->before[sw];
	d->style = FEWEST_CHANGES;
	survey(d);
	if (!search(d, RERANK_NEVER))
		memcpy(d->ports, d->spare, total);
}

static void add_new_routes(struct detour *d)
{
	const struct route_graph *graph = d->mesh->graph;

	for (uint32_t source = 0; source < d->mesh->num_switches; source++) {
		if (d->was_sound[source] || !d->mesh->sources[source])
			continue;
		for (uint32_t sw = source; sw != d->end->sw;
		     sw = route_next_switch(graph, sw, d->ports[sw]))
			d->load[channel_of(graph, sw, d->ports[sw])] += d->mesh->sources[source];
	}
}

static bool moved_host_route(struct detour *d)
{
	walk_column(d->walk, d->end, d->before);
	for (uint32_t sw = 0; sw < d->mesh->num_switches; sw++)
		if (d->walk->flow[sw] && d->ports[sw] != d->before[sw])
			return true;
	return false;
}

static void count_column(struct detour *d, const uint8_t *ports, int sign)
{
	walk_column(d->walk, d->end, ports);
	walk_add_load(d->walk, ports, sign, d->load);
}

static bool host_is_unsettled(const struct detour *d)
{
	for (uint32_t i = 0; i < d->num_unsettled; i++)
		if (d->mesh->sources[d->unsettled[i]])
			return true;
	return false;
}

/* A column's own load is taken out meanwhile: flows to one host do not compete before its link. */
static bool mend_host(struct detour *d)
{
	bool counted = !d->load_is_partial && host_is_unsettled(d), forced;

	memcpy(d->before, d->ports, d->mesh->num_switches);
	memcpy(d->was_sound, d->settled, d->mesh->num_switches);
	if (counted)
		count_column(d, d->before, -1);
	forced = complete(d, RERANK_FOR_HOSTS);
	if (d->turns)
		spare_idle_switches(d);
	if (d->load_is_partial) {
		add_new_routes(d);
	} else if (counted || forced) {
		if (!counted)
			count_column(d, d->before, -1);
		count_column(d, d->ports, 1);
	}
	return forced && moved_host_route(d);
}

bool detour_mend(struct detour *d, const struct route_end *end, uint8_t *ports, bool turns_admitted)
{
	d->end = end;
	d->ports = ports;
	d->hop_cost = HOP_COST;
	d->style = end->kind == ROUTE_HOST || !d->turns ? SHORTEST : FEWEST_CHANGES;
	if (turns_admitted && ports[end->sw] == end->port)
		survey_dead_ends(d);
	else
		survey(d);
	if (!d->num_unsettled)
		return false;
	if (end->kind == ROUTE_HOST)
		return mend_host(d);
	complete(d, RERANK_NEVER);
	return false;
}

void detour_improve(struct detour *d, const struct route_end *end, uint8_t *ports, double hop_cost)
{
	uint32_t total = d->mesh->num_switches;

	d->end = end;
	d->ports = ports;
	d->hop_cost = hop_cost;
	d->style = SHORTEST;
	count_column(d, ports, -1);
	memcpy(d->before, ports, total);
	memset(ports, LFT_NO_PORT, total);
	survey(d);
	if (!search(d, RERANK_FOR_HOSTS) && !search(d, RERANK_ALWAYS))
		memcpy(ports, d->before, total);
	count_column(d, ports, 1);
}

void detour_disarm(struct detour *d, uint8_t *ports)
{
	const struct route_graph *graph = d->mesh->graph;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		int32_t next = route_next_switch(graph, sw, ports[sw]);

		if (next == ROUTE_NONE || route_next_switch(graph, next, ports[next]) == ROUTE_NONE)
			continue;
		if (!d->turns ||
		    !admit_if_it_fits(d->turns, channel_of(graph, sw, ports[sw]), ports[next]))
			ports[sw] = LFT_NO_PORT;
	}
}
