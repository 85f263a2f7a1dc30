/* Recognises trees by their wiring, and orders the switches to suit the shape. */
#include "routing/topology/shape.h"

#include <string.h>

#include "util/alloc.h"

#define HUB_CANDIDATES 32

static int compare_fullest_first(const void *a, const void *b, void *arg)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	const uint32_t *hosts = arg;

	return hosts[x] != hosts[y] ? (hosts[x] < hosts[y]) - (hosts[x] > hosts[y]) :
				      (x > y) - (x < y);
}

static bool next_to_leaf(const struct switch_graph *switches, const bool *is_leaf, uint32_t sw)
{
	for_each_link(link, switches, sw)
		if (is_leaf[link->peer])
			return true;
	return false;
}

/* Whether most cables of @sw lead to the parents of one leaf. @shared is zeroed scratch. */
static bool wired_like_leaf(const struct switch_graph *switches, const bool *is_leaf, uint32_t sw,
			    uint32_t *shared, uint32_t *counted_for)
{
	uint32_t most = 0;

	for_each_link(up, switches, sw)
		for_each_link(down, switches, up->peer)
			if (is_leaf[down->peer] && counted_for[down->peer] != up->channel) {
				counted_for[down->peer] = up->channel;
				shared[down->peer]++;
				most = MAX(most, shared[down->peer]);
			}
	memset(shared, 0, switches->num_switches * sizeof(*shared));
	return 2 * most > switch_graph_degree(switches, sw);
}

/*
 * Leaves are the fullest switches that are not next to each other. A switch with few hosts or none
 * must also be wired like one of those, or a storage node would turn its spine into a leaf.
 */
static uint32_t find_leaves(const struct switch_graph *switches, const uint32_t *hosts,
			    uint32_t *leaves)
{
	uint32_t total = switches->num_switches, count = 0;
	uint32_t *sorted = xcalloc(total, sizeof(*sorted));
	uint32_t *scratch = xcalloc(2 * (size_t)total, sizeof(*scratch));
	bool *is_leaf = xcalloc(total, sizeof(*is_leaf));

	for (uint32_t sw = 0; sw < total; sw++)
		sorted[sw] = sw;
	qsort_r(sorted, total, sizeof(*sorted), compare_fullest_first, (void *)hosts);
	for (uint32_t i = 0; i < total; i++) {
		uint32_t sw = sorted[i];

		if (next_to_leaf(switches, is_leaf, sw))
			continue;
		if (!i || 3 * hosts[sw] > hosts[sorted[0]] ||
		    wired_like_leaf(switches, is_leaf, sw, scratch, scratch + total)) {
			is_leaf[sw] = true;
			leaves[count++] = sw;
		}
	}
	free(is_leaf);
	free(scratch);
	free(sorted);
	return count;
}

static uint32_t find_roots(const struct switch_graph *switches, const struct guid_list *list,
			   uint32_t *roots)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < switches->num_switches; sw++)
		for (size_t i = 0; i < list->count; i++) {
			int end = route_graph_find_end_port(switches->graph, list->guids[i]);

			/* An adapter in the list stands for its switch. */
			if (list->guids[i] == switches->graph->switches[sw].guid ||
			    (end != ROUTE_NONE && switches->graph->end_ports[end].sw == sw)) {
				roots[count++] = sw;
				break;
			}
		}
	return count;
}

/* Nearly all hosts are on leaves, and nearly all cables join different levels. */
static bool looks_like_tree(const struct switch_graph *switches, const uint32_t *hosts)
{
	uint64_t all = 0, on_leaves = 0, flat = 0;

	for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
		all += hosts[sw];
		on_leaves += switches->level[sw] ? 0 : hosts[sw];
		for_each_link(link, switches, sw)
			flat += switches->level[link->peer] == switches->level[sw];
	}
	return 4 * on_leaves >= 3 * all && 10 * flat <= switches->num_links;
}

void shape_find_levels(struct switch_graph *switches, const uint32_t *computes,
		       const struct guid_list *roots)
{
	uint32_t *queue = xcalloc(switches->num_switches, sizeof(*queue));
	uint32_t num_roots = find_roots(switches, roots, queue);

	switch_graph_spread(switches, queue,
			    num_roots ? num_roots : find_leaves(switches, computes, queue),
			    switches->level);
	switches->num_levels = switches->level[queue[switches->num_switches - 1]] + 1;
	for (uint32_t sw = 0; num_roots && sw < switches->num_switches; sw++)
		switches->level[sw] = switches->num_levels - 1 - switches->level[sw];
	switches->is_tree = num_roots || looks_like_tree(switches, computes);
	free(queue);
}

/* The leaf with the most cables within two hops, which has lost the fewest. */
static uint32_t best_connected_leaf(const struct switch_graph *switches)
{
	uint32_t best = 0, most = 0;

	for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
		uint32_t cables = 1;

		for_each_link(link, switches, sw)
			cables += switch_graph_degree(switches, link->peer);
		if (!switches->level[sw] && cables > most) {
			most = cables;
			best = sw;
		}
	}
	return best;
}

/* Uses order and place as scratch. */
static uint32_t central_switch(struct switch_graph *switches)
{
	uint32_t stride = howmany(switches->num_switches, HUB_CANDIDATES), best = 0;
	uint64_t least = UINT64_MAX;

	for (uint32_t hub = 0; hub < switches->num_switches; hub += stride) {
		uint64_t sum = 0;

		switches->order[0] = hub;
		switch_graph_spread(switches, switches->order, 1, switches->place);
		for (uint32_t sw = 0; sw < switches->num_switches; sw++)
			sum += switches->place[sw];
		if (sum < least) {
			least = sum;
			best = hub;
		}
	}
	return best;
}

/* Appends @first and its unplaced ancestors, lowest first, and marks their neighbours. */
static uint32_t place_with_ancestors(struct switch_graph *switches, uint32_t first, uint32_t count,
				     bool *adjacent)
{
	switches->place[first] = count;
	switches->order[count++] = first;
	for (uint32_t i = count - 1; i < count; i++)
		for_each_link(link, switches, switches->order[i]) {
			adjacent[link->peer] = true;
			if (switches->place[link->peer] == SWITCH_FAR &&
			    switches->level[link->peer] > switches->level[switches->order[i]]) {
				switches->place[link->peer] = count;
				switches->order[count++] = link->peer;
			}
		}
	return count;
}

/* The hub and its ancestors, then from the top down, each switch followed by its own ancestors. */
static void order_tree(struct switch_graph *switches, uint32_t hub)
{
	uint32_t total = switches->num_switches, count, first_unplaced = 0;
	uint32_t *by_level = xcalloc(total, sizeof(*by_level));
	bool *adjacent = xcalloc(total, sizeof(*adjacent));

	for (uint32_t sw = 0; sw < total; sw++)
		by_level[sw] = sw;
	qsort_r(by_level, total, sizeof(*by_level), compare_fullest_first, switches->level);
	memset(switches->place, 0xff, total * sizeof(*switches->place));
	count = place_with_ancestors(switches, hub, 0, adjacent);
	while (count < total) {
		uint32_t i;

		while (switches->place[by_level[first_unplaced]] != SWITCH_FAR)
			first_unplaced++;
		for (i = first_unplaced;
		     switches->place[by_level[i]] != SWITCH_FAR || !adjacent[by_level[i]];)
			i++;
		count = place_with_ancestors(switches, by_level[i], count, adjacent);
	}
	free(adjacent);
	free(by_level);
}

void shape_order_switches(struct switch_graph *switches, int32_t hub)
{
	if (hub == ROUTE_NONE)
		hub = switches->is_tree ? best_connected_leaf(switches) : central_switch(switches);
	if (switches->is_tree) {
		order_tree(switches, hub);
		return;
	}
	switches->order[0] = hub;
	switch_graph_spread(switches, switches->order, 1, switches->place);
	for (uint32_t i = 0; i < switches->num_switches; i++)
		switches->place[switches->order[i]] = i;
}
