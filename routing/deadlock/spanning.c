/* Grows a spanning tree, cable by cable, out of dependencies that can be admitted. */
#include "routing/deadlock/spanning.h"

#include <string.h>

#include "util/alloc.h"
#include "util/rng.h"
#include "util/sets.h"

#define QUICK_EFFORT	1000000
#define THOROUGH_EFFORT 20000000
#define RANDOM_ATTEMPTS 1000

struct forest {
	const struct switch_graph *switches;
	struct cdg *cdg;
	bool *tree;
	uint32_t *parts; /* sets of switches */
	uint32_t num_parts;
	uint64_t effort_limit;
	bool spares_unwritable; /* they can be given no new branch */
};

static bool admit_dependency(struct cdg *cdg, uint32_t channel, unsigned port, bool may_rerank)
{
	return (may_rerank || cdg_fits(cdg, channel, port)) && cdg_admit(cdg, channel, port);
}

/* The dependencies, both ways, between a new cable at @sw and the cables of the tree there. */
static bool admit_end(struct forest *forest, uint32_t sw, uint32_t arriving, unsigned leaving,
		      bool may_rerank)
{
	for_each_link(other, forest->switches, sw)
		if (forest->tree[other->channel] &&
		    !(admit_dependency(forest->cdg, arriving, other->port, may_rerank) &&
		      admit_dependency(forest->cdg, other->back, leaving, may_rerank)))
			return false;
	return true;
}

static void try_link(struct forest *forest, const struct link *link, bool may_rerank)
{
	uint32_t sw = forest->switches->graph->ports[link->back].peer;
	size_t mark = forest->cdg->journal_size;

	if (sets_find(forest->parts, sw) == sets_find(forest->parts, link->peer))
		return;
	if (forest->spares_unwritable && (forest->switches->graph->switches[sw].unwritable ||
					  forest->switches->graph->switches[link->peer].unwritable))
		return;
	may_rerank &= forest->cdg->effort < forest->effort_limit;
	if (!admit_end(forest, link->peer, link->channel, link->peer_port, may_rerank) ||
	    !admit_end(forest, sw, link->back, link->port, may_rerank)) {
		cdg_roll_back(forest->cdg, mark);
		return;
	}
	forest->tree[link->channel] = forest->tree[link->back] = true;
	sets_join(forest->parts, sw, link->peer);
	forest->num_parts--;
}

static void start_forest(struct forest *forest, const bool *earlier)
{
	const struct switch_graph *switches = forest->switches;

	memset(forest->tree, false, switches->graph->num_ports);
	forest->num_parts = switches->num_switches;
	sets_reset(forest->parts, switches->num_switches);
	for (uint32_t i = 0; switches->graph->num_unwritable && i < switches->num_links; i++)
		if (switches->graph->ports[switches->links[i].channel].has_branch)
			try_link(forest, &switches->links[i], true);
	for (uint32_t i = 0; earlier && i < switches->num_links; i++)
		if (earlier[switches->links[i].channel])
			try_link(forest, &switches->links[i], true);
}

/* NULL for the first switch. */
static const struct link *earliest_neighbour(const struct switch_graph *switches, uint32_t sw)
{
	const struct link *best = NULL;

	for_each_link(link, switches, sw)
		if (switches->place[link->peer] < switches->place[best ? best->peer : sw])
			best = link;
	return best;
}

/* Prefers a shallow tree, and dependencies that leave the ranking as it is. */
static void grow_in_order(struct forest *forest)
{
	const struct switch_graph *switches = forest->switches;

	for (int may_rerank = 0; may_rerank < 2; may_rerank++) {
		for (uint32_t i = 1; i < switches->num_switches; i++)
			try_link(forest, earliest_neighbour(switches, switches->order[i]),
				 may_rerank);
		for (uint32_t i = 0; i < switches->num_switches && forest->num_parts > 1; i++)
			for_each_link(link, switches, switches->order[i])
				try_link(forest, link, may_rerank);
	}
}

/* Grows outwards from a random switch, taking the cables at the edge in random order. */
static void grow_at_random(struct forest *forest, struct rng *rng)
{
	const struct switch_graph *switches = forest->switches;
	const struct link **edge = xcalloc(switches->num_links, sizeof(*edge));
	bool *reached = xcalloc(switches->num_switches, sizeof(*reached));
	uint32_t sw = rng_below(rng, switches->num_switches), count = 0;

	do {
		const struct link *link;
		uint32_t pick;

		if (!reached[sw]) {
			reached[sw] = true;
			for_each_link(out, switches, sw)
				edge[count++] = out;
		}
		pick = rng_below(rng, count);
		link = edge[pick];
		edge[pick] = edge[--count];
		try_link(forest, link, true);
		if (forest->tree[link->channel])
			sw = link->peer;
	} while (count || !reached[sw]);
	free(reached);
	free(edge);
}

bool *spanning_tree_grow(const struct switch_graph *switches, struct cdg *cdg, const bool *earlier,
			 bool quick)
{
	struct forest forest = { .switches = switches,
				 .cdg = cdg,
				 .tree = xcalloc(switches->graph->num_ports, sizeof(*forest.tree)),
				 .parts = sets_create(switches->num_switches) };
	uint32_t attempts = quick ? 1 + !earlier : 2 + RANDOM_ATTEMPTS;
	size_t mark = cdg->journal_size;
	struct rng rng = { 1 };

	forest.effort_limit = cdg->effort + (quick ? QUICK_EFFORT : THOROUGH_EFFORT);
	for (uint32_t attempt = !earlier; attempt < attempts; attempt++) {
		cdg_roll_back(cdg, mark);
		start_forest(&forest, attempt ? NULL : earlier);
		forest.spares_unwritable = switches->graph->num_unwritable;
		if (attempt < 2 && forest.spares_unwritable)
			grow_in_order(&forest);
		forest.spares_unwritable = false;
		if (attempt < 2)
			grow_in_order(&forest);
		else
			grow_at_random(&forest, &rng);
		if (forest.num_parts == 1 || cdg->effort >= forest.effort_limit)
			break;
	}
	free(forest.parts);
	if (forest.num_parts == 1)
		return forest.tree;
	cdg_roll_back(cdg, mark);
	free(forest.tree);
	return NULL;
}

bool *spanning_tree_of_order(const struct switch_graph *switches)
{
	bool *tree = xcalloc(switches->graph->num_ports, sizeof(*tree));

	for (uint32_t i = 1; i < switches->num_switches; i++) {
		const struct link *link = earliest_neighbour(switches, switches->order[i]);

		tree[link->channel] = tree[link->back] = true;
	}
	return tree;
}

bool spanning_tree_admit(const struct switch_graph *switches, struct cdg *cdg, const bool *tree,
			 const bool *other)
{
	bool all = true;

	other = other ? other : tree;
	for (const struct link *in = switches->links; in < switches->links + switches->num_links;
	     in++) {
		if (!tree[in->channel] || !other[in->channel])
			continue;
		for_each_link(out, switches, in->peer)
			if (tree[out->channel] && other[out->channel] && out->channel != in->back)
				all &= cdg_admit(cdg, in->channel, out->port);
	}
	return all;
}
