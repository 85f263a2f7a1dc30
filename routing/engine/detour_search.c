/*
 * Dijkstra's algorithm, outwards from the switches whose routes are sound. A switch may join a
 * neighbour only if the dependency into that neighbour's route is admitted.
 */
#include "routing/engine/detour_search.h"

#include <math.h>
#include <string.h>

#include "util/alloc.h"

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

/* A route through an unwritable switch cannot be repaired later, so new routes keep away. */
static double cost_of(const struct detour *d, uint32_t channel)
{
	const struct route_graph *graph = d->switches->graph;
	bool is_shunned = d->always_keeps_unwritable &&
			  graph->switches[graph->ports[channel].peer].unwritable;

	return (is_shunned ? 3 : 1) * d->hop_cost +
	       switch_graph_cost(d->switches, (float)(d->load[channel] + 1),
				 d->switches->slowness[channel]);
}

/* What an unwritable neighbour sends to @sw will leave by @port too, so that must be safe. */
static bool suits_unwritable_neighbours(struct detour *d, uint32_t sw, unsigned port)
{
	for_each_link(link, d->switches, sw)
		if (d->switches->graph->switches[link->peer].unwritable &&
		    d->ports[link->peer] == link->peer_port && !cdg_admit(d->cdg, link->back, port))
			return false;
	return true;
}

void detour_survey(struct detour *d)
{
	const struct walk *walk = d->walk;
	uint32_t home = d->end->sw;

	d->ports[home] = d->end->port;
	walk_lid(d->walk, NULL, d->ports);
	memset(d->settled, false, d->switches->num_switches);
	memset(d->depth, 0, d->switches->num_switches * sizeof(*d->depth));
	d->settled[home] = true;
	memset(d->distance, 0, d->switches->num_switches * sizeof(*d->distance));
	for (uint32_t i = walk->count; i--;) {
		uint32_t sw = walk->order[i], channel = channel_of(walk->graph, sw, d->ports[sw]);
		int32_t next = walk->next[sw];

		if (next == ROUTE_NONE)
			continue;
		if (!d->settled[next]) {
			d->depth[sw] = d->depth[next] + 1;
		} else if ((uint32_t)next == home ||
			   admit_if_it_fits(d->cdg, channel, d->ports[next])) {
			d->settled[sw] = !d->always_keeps_unwritable ||
					 suits_unwritable_neighbours(d, sw, d->ports[sw]);
		}
	}
	d->num_unsettled = 0;
	for (uint32_t sw = 0; sw < d->switches->num_switches; sw++)
		if (!d->settled[sw])
			d->unsettled[d->num_unsettled++] = sw;
}

void detour_survey_dead_ends(struct detour *d)
{
	const struct route_graph *graph = d->switches->graph;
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
		for_each_link(link, d->switches, broken[i])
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
	const struct route_graph *graph = d->switches->graph;
	uint32_t sw = start;
	double sum = 0;

	for (; !d->distance[sw] && sw != d->end->sw;
	     sw = route_next_switch(graph, sw, d->ports[sw]))
		sum += cost_of(d, channel_of(graph, sw, d->ports[sw]));
	return d->distance[start] = sum + d->distance[sw];
}

static bool worth_trying(const struct detour *d, uint32_t sw, uint32_t channel, uint32_t next)
{
	if (d->vetoed && d->vetoed[channel])
		return false;
	if (d->keeps_unwritable && d->switches->graph->switches[sw].unwritable &&
	    channel != channel_of(d->switches->graph, sw, d->ports[sw]))
		return false;
	if (!d->cdg || next == d->end->sw || cdg_fits(d->cdg, channel, d->ports[next]))
		return true;
	return !d->cdg->frozen &&
	       (d->reranking == RERANK_ALWAYS ||
		(d->reranking == RERANK_FOR_HOSTS && d->switches->sources[sw])) &&
	       !port_set_has(&d->cdg->refused[channel], d->ports[next]);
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
	for_each_link(link, d->switches, sw)
		if (d->settled[link->peer])
			offer(d, sw, link->port, link->channel, link->peer);
}

static bool take_offer(struct detour *d, const struct offer *way, uint32_t channel, uint32_t next)
{
	if (d->cdg && d->keeps_unwritable && !suits_unwritable_neighbours(d, way->sw, way->port)) {
		d->vetoed[channel] = true;
		return false;
	}
	if (d->cdg)
		return next == d->end->sw || cdg_admit(d->cdg, channel, d->ports[next]);
	if (!d->guard || d->reranking == RERANK_ALWAYS)
		return true;
	d->vetoed[channel] = !d->guard(d->guard_arg, d->end, d->ports, way->sw, way->port);
	return !d->vetoed[channel];
}

bool detour_search(struct detour *d, enum reranking reranking)
{
	const struct route_graph *graph = d->switches->graph;
	uint32_t left = 0;

	d->reranking = reranking;
	d->heap_size = 0;
	if (d->vetoed)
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
		for_each_link(link, d->switches, best.sw)
			if (!d->settled[link->peer])
				offer(d, link->peer, link->peer_port, link->back, best.sw);
	}
	return !left;
}

void detour_search_around_unwritable(struct detour *d, enum reranking reranking)
{
	if (!d->switches->graph->num_unwritable)
		return;
	d->keeps_unwritable = true;
	if (!detour_search(d, reranking))
		detour_search(d, RERANK_ALWAYS);
	d->keeps_unwritable = false;
}
