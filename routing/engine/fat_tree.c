/*
 * D-mod-k routing. Host number t leaves a switch upwards by its cable (t / P) mod U, where U counts
 * the switch's upward cables and P is the product of the numbers of parents on the levels below.
 * Parents are sorted by the top switches that they reach, so that all subtrees agree on the
 * numbering of cables whichever ports they are plugged into.
 */
#include "routing/engine/fat_tree.h"

#include <string.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

#define MAX_LEVELS 16
#define NO_WAY	   255

struct tier {
	uint32_t size;
	uint32_t parents, parallel; /* of each switch; cables to each parent */
	float slowness;
	uint8_t *cable; /* by LID: which upward cable it takes, or NO_WAY */
};

struct fat_tree {
	const struct switch_graph *switches;
	struct route_tables *tables;
	struct tier tiers[MAX_LEVELS];
	uint32_t *top;	    /* by switch: the first top switch above it */
	struct link *links; /* the switch graph's, sorted: upward ones first, and by neighbour */
	uint32_t *leaves, num_leaves;
	uint8_t *way_down;   /* by switch and leaf: the first of its links towards it, or NO_WAY */
	uint32_t *first_lid; /* by leaf, and one more: where its hosts start in lids */
	uint16_t *lids;
};

static const struct link *links_of(const struct fat_tree *tree, uint32_t sw)
{
	return &tree->links[tree->switches->first_link[sw]];
}

static uint32_t upward_cables(const struct tier *tier)
{
	return tier->parents * tier->parallel;
}

static void find_tops(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;

	for (uint32_t level = switches->num_levels; level--;)
		for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
			if (switches->level[sw] != level)
				continue;
			tree->top[sw] = level + 1 == switches->num_levels ? sw : SWITCH_FAR;
			for_each_link(link, switches, sw)
				if (switches->level[link->peer] > level)
					tree->top[sw] = MIN(tree->top[sw], tree->top[link->peer]);
		}
}

static int compare_links(const void *a, const void *b, void *arg)
{
	const struct fat_tree *tree = arg;
	const struct link *x = a, *y = b;
	const uint32_t *level = tree->switches->level;

	if (level[x->peer] != level[y->peer])
		return level[x->peer] > level[y->peer] ? -1 : 1;
	if (tree->top[x->peer] != tree->top[y->peer])
		return tree->top[x->peer] < tree->top[y->peer] ? -1 : 1;
	if (x->peer != y->peer)
		return x->peer < y->peer ? -1 : 1;
	return x->port - y->port;
}

/* Whether the upward cables of @sw are like those of the others on its level. */
static bool joins_tier(struct fat_tree *tree, uint32_t sw)
{
	const struct switch_graph *switches = tree->switches;
	const struct link *links = links_of(tree, sw);
	struct tier *tier = &tree->tiers[switches->level[sw]];
	uint32_t up = 0, parallel = 0;

	for (; up < switch_graph_degree(switches, sw) &&
	       switches->level[links[up].peer] > switches->level[sw];
	     up++)
		parallel += links[up].peer == links[0].peer;
	if (!tier->size++ && up) {
		tier->parallel = parallel;
		tier->parents = up / parallel;
		tier->slowness = switches->slowness[links[0].channel];
	}
	if (up != upward_cables(tier))
		return false;
	for (uint32_t i = 0; i < up; i++)
		if (switches->slowness[links[i].channel] != tier->slowness ||
		    (i && (links[i].peer == links[i - 1].peer) != (i % tier->parallel != 0)))
			return false;
	return true;
}

/* Up-then-down routes obey the order if earlier neighbours are one child, or else all parents. */
static bool obeys_order(const struct switch_graph *switches, uint32_t sw)
{
	uint32_t child = SWITCH_FAR;
	bool parent = false;

	for_each_link(link, switches, sw) {
		if (switches->place[link->peer] > switches->place[sw])
			continue;
		if (switches->level[link->peer] > switches->level[sw])
			parent = true;
		else if (switches->level[link->peer] == switches->level[sw] ||
			 (child != SWITCH_FAR && child != link->peer))
			return false;
		else
			child = link->peer;
	}
	return !parent || child == SWITCH_FAR;
}

static bool tiers_are_regular(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;

	find_tops(tree);
	for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
		qsort_r(&tree->links[switches->first_link[sw]], switch_graph_degree(switches, sw),
			sizeof(*tree->links), compare_links, tree);
		if (!joins_tier(tree, sw) || !obeys_order(switches, sw) ||
		    (switches->level[sw] && switches->sources[sw]))
			return false;
		if (!switches->level[sw])
			tree->leaves[tree->num_leaves++] = sw;
	}
	return true;
}

/* Fills the ways down from @sw out of its children's. False if a leaf has two, or a top none. */
static bool find_ways_down(struct fat_tree *tree, uint32_t sw)
{
	const struct switch_graph *switches = tree->switches;
	const struct tier *tier = &tree->tiers[switches->level[sw]];
	uint8_t *ways = &tree->way_down[(size_t)sw * tree->num_leaves];

	for (uint32_t i = upward_cables(tier); i < switch_graph_degree(switches, sw);
	     i += tier[-1].parallel) {
		size_t child = links_of(tree, sw)[i].peer;
		const uint8_t *below = &tree->way_down[child * tree->num_leaves];

		for (uint32_t leaf = 0; leaf < tree->num_leaves; leaf++) {
			if (below[leaf] == NO_WAY)
				continue;
			if (ways[leaf] != NO_WAY)
				return false;
			ways[leaf] = i;
		}
	}
	return tier->parents || !memchr(ways, NO_WAY, tree->num_leaves);
}

static bool ways_down_are_unique(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;
	size_t size = (size_t)switches->num_switches * tree->num_leaves;

	tree->way_down = memset(xmalloc(size), NO_WAY, size);
	for (size_t leaf = 0; leaf < tree->num_leaves; leaf++)
		tree->way_down[tree->leaves[leaf] * (size_t)tree->num_leaves + leaf] = 0;
	for (uint32_t level = 1; level < switches->num_levels; level++)
		for (uint32_t sw = 0; sw < switches->num_switches; sw++)
			if (switches->level[sw] == level && !find_ways_down(tree, sw))
				return false;
	return true;
}

/* An alias counts as the next host, which starts by another cable. */
static void choose_cables(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;
	size_t size = route_lft_size(tree->tables);
	uint64_t below = 1;

	for (struct tier *tier = tree->tiers; tier->parents; below *= tier++->parents) {
		tier->cable = memset(xmalloc(size), NO_WAY, size);
		for (uint32_t i = 0; i < switches->num_hosts; i++) {
			const struct route_end_port *host =
				&switches->graph->end_ports[switches->hosts[i]];

			for (unsigned alias = 0; alias < route_end_port_lids(host); alias++)
				tier->cable[host->lid + alias] =
					(i + alias) / below % upward_cables(tier);
		}
	}
}

static void group_lids_by_leaf(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;
	const struct route_end_port *ends = switches->graph->end_ports;
	uint32_t *next = xcalloc(switches->num_switches, sizeof(*next));

	tree->first_lid = xcalloc(tree->num_leaves + 1, sizeof(*tree->first_lid));
	tree->lids = xcalloc(route_lft_size(tree->tables), sizeof(*tree->lids));
	for (uint32_t i = 0; i < switches->num_hosts; i++)
		next[ends[switches->hosts[i]].sw] += route_end_port_lids(&ends[switches->hosts[i]]);
	for (uint32_t leaf = 0; leaf < tree->num_leaves; leaf++) {
		tree->first_lid[leaf + 1] = tree->first_lid[leaf] + next[tree->leaves[leaf]];
		next[tree->leaves[leaf]] = tree->first_lid[leaf];
	}
	for (uint32_t i = 0; i < switches->num_hosts; i++) {
		const struct route_end_port *host = &ends[switches->hosts[i]];

		for (unsigned alias = 0; alias < route_end_port_lids(host); alias++)
			tree->lids[next[host->sw]++] = host->lid + alias;
	}
	free(next);
}

static void fill_upward(const struct fat_tree *tree, uint32_t sw, const struct tier *tier)
{
	uint8_t *lft = route_lft(tree->tables, sw), ports[NO_WAY + 1];
	size_t size = route_lft_size(tree->tables);
	const uint8_t *cable = tier->cable;

	ports[NO_WAY] = LFT_NO_PORT;
	for (uint32_t i = 0; i < upward_cables(tier); i++)
		ports[i] =
			links_of(tree, sw)[i % tier->parents * tier->parallel + i / tier->parents]
				.port;
#pragma GCC unroll 8
	for (size_t lid = 0; lid < size; lid++)
		lft[lid] = ports[cable[lid]];
}

/* Among parallel cables, a LID comes down by the one that it would take upwards. */
static void fill_downward(const struct fat_tree *tree, uint32_t sw, const struct tier *children)
{
	const uint8_t *ways = &tree->way_down[(size_t)sw * tree->num_leaves];
	uint8_t *lft = route_lft(tree->tables, sw), parallel[NO_WAY];
	const uint8_t *cable = children->cable;
	const uint16_t *lids = tree->lids;

	for (uint32_t i = 0; i < upward_cables(children); i++)
		parallel[i] = i / children->parents;
	for (uint32_t leaf = 0; leaf < tree->num_leaves; leaf++) {
		const struct link *links = links_of(tree, sw);
		uint32_t way = ways[leaf], end = tree->first_lid[leaf + 1];

		for (uint32_t i = tree->first_lid[leaf]; way != NO_WAY && i < end; i++)
			lft[lids[i]] = links[way + parallel[cable[lids[i]]]].port;
	}
}

static void fill_lfts(void *arg, uint32_t first, uint32_t end)
{
	const struct fat_tree *tree = arg;

	for (uint32_t sw = first; sw < end; sw++) {
		const struct tier *tier = &tree->tiers[tree->switches->level[sw]];

		if (tier->parents)
			fill_upward(tree, sw, tier);
		if (tier > tree->tiers)
			fill_downward(tree, sw, tier - 1);
	}
}

static void fill_tables(struct fat_tree *tree)
{
	const struct switch_graph *switches = tree->switches;

	choose_cables(tree);
	group_lids_by_leaf(tree);
	workers_run(switches->num_switches, route_lft_size(tree->tables), fill_lfts, tree);
	for (uint32_t i = 0; i < switches->num_hosts; i++) {
		const struct route_end_port *host = &switches->graph->end_ports[switches->hosts[i]];

		memset(&route_lft(tree->tables, host->sw)[host->lid], host->port,
		       route_end_port_lids(host));
	}
}

bool fat_tree_route_hosts(const struct switch_graph *switches, struct route_tables *tables)
{
	struct fat_tree tree = { .switches = switches, .tables = tables };
	bool regular;

	if (!switches->is_tree || switches->num_levels > MAX_LEVELS)
		return false;
	tree.top = xcalloc(switches->num_switches, sizeof(*tree.top));
	tree.leaves = xcalloc(switches->num_switches, sizeof(*tree.leaves));
	tree.links = xmemdup(switches->links, switches->num_links * sizeof(*switches->links));
	regular = tiers_are_regular(&tree) && ways_down_are_unique(&tree);
	if (regular)
		fill_tables(&tree);
	for (int level = 0; level < MAX_LEVELS; level++)
		free(tree.tiers[level].cable);
	free(tree.top);
	free(tree.leaves);
	free(tree.links);
	free(tree.way_down);
	free(tree.first_lid);
	free(tree.lids);
	return regular;
}
