/* Grows a spanning tree, cable by cable, out of turns that can be admitted. */
#include "routing/deadlock/spanning.h"

#include <string.h>

#include "util/alloc.h"
#include "util/rng.h"
#include "util/sets.h"

#define QUICK_EFFORT	1000000
#define THOROUGH_EFFORT 20000000
#define RANDOM_ATTEMPTS 1000

struct forest {
	const struct mesh *mesh;
	struct turns *turns;
	bool *tree;
	uint32_t *parts; /* sets of switches */
	uint32_t num_parts;
	uint64_t effort_limit;
	bool spares_fixed; /* they can be given no new branch */
};

static bool admit_turn(struct turns *turns, uint32_t channel, unsigned port, bool may_rerank)
{
	return (may_rerank || turns_fit(turns, channel, port)) && turns_admit(turns, channel, port);
}

/* The turns, both ways, between a new cable at @sw and the cables of the tree there. */
static bool admit_end(struct forest *forest, uint32_t sw, uint32_t arriving, unsigned leaving,
		      bool may_rerank)
{
	for_each_link(other, forest->mesh, sw)
		if (forest->tree[other->channel] &&
		    !(admit_turn(forest->turns, arriving, other->port, may_rerank) &&
		      admit_turn(forest->turns, other->back, leaving, may_rerank)))
			return false;
	return true;
}

static void try_link(struct forest *forest, const struct link *link, bool may_rerank)
{
	uint32_t sw = forest->mesh->graph->ports[link->back].peer;
	size_t mark = forest->turns->journal_size;

	if (sets_find(forest->parts, sw) == sets_find(forest->parts, link->peer))
		return;
	if (forest->spares_fixed && (forest->mesh->graph->switches[sw].fixed ||
				     forest->mesh->graph->switches[link->peer].fixed))
		return;
	may_rerank &= forest->turns->effort < forest->effort_limit;
	if (!admit_end(forest, link->peer, link->channel, link->peer_port, may_rerank) ||
	    !admit_end(forest, sw, link->back, link->port, may_rerank)) {
		turns_roll_back(forest->turns, mark);
		return;
	}
	forest->tree[link->channel] = forest->tree[link->back] = true;
	sets_join(forest->parts, sw, link->peer);
	forest->num_parts--;
}

static void start_forest(struct forest *forest, const bool *earlier)
{
	const struct mesh *mesh = forest->mesh;

	memset(forest->tree, false, mesh->graph->num_ports);
	forest->num_parts = mesh->num_switches;
	sets_reset(forest->parts, mesh->num_switches);
	for (uint32_t i = 0; mesh->graph->num_fixed && i < mesh->num_links; i++)
		if (mesh->graph->ports[mesh->links[i].channel].has_branch)
			try_link(forest, &mesh->links[i], true);
	for (uint32_t i = 0; earlier && i < mesh->num_links; i++)
		if (earlier[mesh->links[i].channel])
			try_link(forest, &mesh->links[i], true);
}

/* NULL for the first switch. */
static const struct link *earliest_neighbour(const struct mesh *mesh, uint32_t sw)
{
	const struct link *best = NULL;

	for_each_link(link, mesh, sw)
		if (mesh->place[link->peer] < mesh->place[best ? best->peer : sw])
			best = link;
	return best;
}

/* Prefers a shallow tree, and turns that leave the ranking as it is. */
static void grow_in_order(struct forest *forest)
{
	const struct mesh *mesh = forest->mesh;

	for (int may_rerank = 0; may_rerank < 2; may_rerank++) {
		for (uint32_t i = 1; i < mesh->num_switches; i++)
			try_link(forest, earliest_neighbour(mesh, mesh->order[i]), may_rerank);
		for (uint32_t i = 0; i < mesh->num_switches && forest->num_parts > 1; i++)
			for_each_link(link, mesh, mesh->order[i])
				try_link(forest, link, may_rerank);
	}
}

/* Grows outwards from a random switch, taking the cables at the edge in random order. */
static void grow_at_random(struct forest *forest, struct rng *rng)
{
	const struct mesh *mesh = forest->mesh;
	const struct link **edge = xcalloc(mesh->num_links, sizeof(*edge));
	bool *reached = xcalloc(mesh->num_switches, sizeof(*reached));
	uint32_t sw = rng_below(rng, mesh->num_switches), count = 0;

	do {
		const struct link *link;
		uint32_t pick;

		if (!reached[sw]) {
			reached[sw] = true;
			for_each_link(out, mesh, sw)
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

bool *spanning_tree_grow(const struct mesh *mesh, struct turns *turns, const bool *earlier,
			 bool quick)
{
	struct forest forest = { .mesh = mesh,
				 .turns = turns,
				 .tree = xcalloc(mesh->graph->num_ports, sizeof(*forest.tree)),
				 .parts = sets_create(mesh->num_switches) };
	uint32_t attempts = quick ? 1 + !earlier : 2 + RANDOM_ATTEMPTS;
	size_t mark = turns->journal_size;
	struct rng rng = { 1 };

	forest.effort_limit = turns->effort + (quick ? QUICK_EFFORT : THOROUGH_EFFORT);
	for (uint32_t attempt = !earlier; attempt < attempts; attempt++) {
		turns_roll_back(turns, mark);
		start_forest(&forest, attempt ? NULL : earlier);
		forest.spares_fixed = mesh->graph->num_fixed;
		if (attempt < 2 && forest.spares_fixed)
			grow_in_order(&forest);
		forest.spares_fixed = false;
		if (attempt < 2)
			grow_in_order(&forest);
		else
			grow_at_random(&forest, &rng);
		if (forest.num_parts == 1 || turns->effort >= forest.effort_limit)
			break;
	}
	free(forest.parts);
	if (forest.num_parts == 1)
		return forest.tree;
	turns_roll_back(turns, mark);
	free(forest.tree);
	return NULL;
}

bool *spanning_tree_of_order(const struct mesh *mesh)
{
	bool *tree = xcalloc(mesh->graph->num_ports, sizeof(*tree));

	for (uint32_t i = 1; i < mesh->num_switches; i++) {
		const struct link *link = earliest_neighbour(mesh, mesh->order[i]);

		tree[link->channel] = tree[link->back] = true;
	}
	return tree;
}

bool spanning_tree_admit(const struct mesh *mesh, struct turns *turns, const bool *tree,
			 const bool *other)
{
	bool all = true;

	other = other ? other : tree;
	for (const struct link *in = mesh->links; in < mesh->links + mesh->num_links; in++) {
		if (!tree[in->channel] || !other[in->channel])
			continue;
		for_each_link(out, mesh, in->peer)
			if (tree[out->channel] && other[out->channel] && out->channel != in->back)
				all &= turns_admit(turns, in->channel, out->port);
	}
	return all;
}
