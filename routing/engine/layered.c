/*
 * Each VL has its own set of dependencies. A pair of switches goes to a VL that admits all routes
 * between their end ports, in both directions, because a connection uses one SL for both.
 */
#include "routing/engine/layered.h"

#include <string.h>

#include "routing/deadlock/spanning.h"
#include "util/alloc.h"
#include "util/rng.h"

/* Past this, in all VLs together, the fabric counts as too tangled for them. */
#define EFFORT_LIMIT 1000000000

struct sorter {
	struct layering *job;
	const struct route_graph *graph;
	unsigned num_vls;
	struct cdg *cdg[ROUTE_MAX_VLS];
	uint32_t *first_lid; /* by switch, and one more: where its LIDs start in lids */
	uint16_t *lids;
	bool *behind; /* by switch */
};

struct pair {
	uint32_t a, b;
	uint32_t hops;
	bool changes, known;
};

unsigned layered_vls_available(const struct switch_graph *switches)
{
	unsigned vls = ROUTE_MAX_VLS;

	for (uint32_t i = 0; i < switches->num_links; i++)
		vls = MIN(vls, switches->graph->ports[switches->links[i].channel].vls);
	return vls;
}

static void group_lids(struct sorter *s)
{
	const struct route_graph *graph = s->graph;
	uint32_t *first = xcalloc(graph->num_switches + 2, sizeof(*first));

	s->first_lid = first;
	s->lids = xcalloc(graph->top_lid, sizeof(*s->lids));
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		first[graph->end_ports[i].sw + 2] += route_end_port_lids(&graph->end_ports[i]);
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		first[sw + 2] += first[sw + 1];
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		for (unsigned alias = 0; alias < route_end_port_lids(&graph->end_ports[i]); alias++)
			s->lids[first[graph->end_ports[i].sw + 1]++] =
				graph->end_ports[i].lid + alias;
}

/* The route in @tables from @sw on, for packets that come by @channel; 0 if they start there. */
static bool admit_route(const struct route_tables *tables, struct cdg *cdg, uint32_t channel,
			int32_t sw, unsigned lid)
{
	for (;;) {
		unsigned port = route_lft(tables, sw)[lid];
		int32_t next = route_next_switch(cdg->wiring, sw, port);

		if (next == ROUTE_NONE)
			return true;
		if (channel && !cdg_admit(cdg, channel, port))
			return false;
		channel = channel_of(cdg->wiring, sw, port);
		sw = next;
	}
}

/* Whether the installed route still reaches @to, if only over avoided cables. */
static bool old_route_works(const struct sorter *s, int32_t sw, uint32_t to, unsigned lid)
{
	for (uint32_t hops = 0; hops < s->graph->num_switches && sw != ROUTE_NONE; hops++) {
		unsigned port = route_lft(s->job->installed, sw)[lid];
		const struct route_port *cable;

		if ((uint32_t)sw == to || port > s->graph->switches[sw].num_ports)
			break;
		cable = &s->graph->ports[channel_of(s->graph, sw, port)];
		sw = MAX(cable->peer, cable->avoided_peer);
	}
	return (uint32_t)sw == to;
}

/* Whether the new route from @sw passes a switch that is true in behind. */
static bool turns_back(const struct sorter *s, int32_t sw, unsigned lid)
{
	while (sw != ROUTE_NONE && !s->behind[sw])
		sw = route_next_switch(s->graph, sw, route_lft(s->job->tables, sw)[lid]);
	return sw != ROUTE_NONE;
}

/*
 * While tables are rewritten from the destination outwards, a packet follows the installed route
 * up to some switch, and the new one from there; but not back, for those switches come first.
 * Broken routes do not mix, as their entries are dropped beforehand.
 */
static bool admit_mixed_routes(const struct sorter *s, struct cdg *cdg, int32_t sw, unsigned lid)
{
	memset(s->behind, false, s->graph->num_switches);
	for (uint32_t channel = 0; !s->behind[sw];) {
		unsigned port = route_lft(s->job->installed, sw)[lid];
		int32_t next = route_next_switch(cdg->wiring, sw, port);

		if (!turns_back(s, sw, lid) && !admit_route(s->job->tables, cdg, channel, sw, lid))
			return false;
		if (next == ROUTE_NONE)
			break;
		if (channel && !cdg_admit(cdg, channel, port))
			return false;
		s->behind[sw] = true;
		channel = channel_of(s->graph, sw, port);
		sw = next;
	}
	return true;
}

static bool admit_one_way(const struct sorter *s, struct cdg *cdg, uint32_t from, uint32_t to,
			  bool mixed)
{
	for (uint32_t i = s->first_lid[to]; i < s->first_lid[to + 1]; i++)
		if (!(mixed && old_route_works(s, from, to, s->lids[i]) ?
			      admit_mixed_routes(s, cdg, from, s->lids[i]) :
			      admit_route(s->job->tables, cdg, 0, from, s->lids[i])))
			return false;
	return true;
}

static bool try_vl(struct sorter *s, const struct pair *pair, unsigned vl, bool mixed)
{
	struct cdg *cdg = s->cdg[vl];
	size_t mark = cdg->journal_size;

	if (!admit_one_way(s, cdg, pair->a, pair->b, mixed) ||
	    !admit_one_way(s, cdg, pair->b, pair->a, mixed)) {
		cdg_roll_back(cdg, mark);
		return false;
	}
	s->job->vls->of_pair[route_pair_index(pair->a, pair->b)] = vl;
	return true;
}

static bool try_any_vl(struct sorter *s, const struct pair *pair, bool mixed)
{
	for (unsigned vl = 0; vl < s->num_vls; vl++)
		if (try_vl(s, pair, vl, mixed))
			return true;
	return false;
}

static bool keep_vl(struct sorter *s, const struct pair *pair)
{
	return pair->known &&
	       try_vl(s, pair, route_vl_between(s->job->earlier, pair->a, pair->b), pair->changes);
}

static bool find_vl(struct sorter *s, const struct pair *pair)
{
	if (!try_any_vl(s, pair, pair->changes)) {
		s->job->covers_transition = false;
		if (!keep_vl(s, &(struct pair){ pair->a, pair->b, .known = pair->known }) &&
		    !try_any_vl(s, pair, false))
			return false;
	}
	return true;
}

static void describe_one_way(const struct sorter *s, struct pair *pair, uint32_t from, uint32_t to)
{
	for (uint32_t i = s->first_lid[to]; i < s->first_lid[to + 1]; i++)
		for (uint32_t sw = from; sw != to; pair->hops++) {
			unsigned port = route_lft(s->job->tables, sw)[s->lids[i]];

			pair->changes |= s->job->installed &&
					 port != route_lft(s->job->installed, sw)[s->lids[i]];
			sw = route_next_switch(s->graph, sw, port);
		}
}

/* Pairs that stay as they are come first, so that they keep their VLs; then the hardest. */
static int compare_pairs(const void *a, const void *b)
{
	const struct pair *x = a, *y = b;

	if (x->changes != y->changes)
		return x->changes - y->changes;
	if (x->hops != y->hops)
		return x->hops > y->hops ? -1 : 1;
	return route_pair_index(x->a, x->b) < route_pair_index(y->a, y->b) ? -1 : 1;
}

static size_t list_pairs(const struct sorter *s, struct pair *pairs)
{
	size_t count = 0;

	for (uint32_t a = 0; a < s->graph->num_switches; a++)
		for (uint32_t b = 0; b < a; b++) {
			struct pair *pair = &pairs[count++];

			*pair = (struct pair){ a, b,
					       .known = s->job->earlier &&
							route_vl_between(s->job->earlier, a, b) <
								s->num_vls };
			describe_one_way(s, pair, a, b);
			describe_one_way(s, pair, b, a);
		}
	qsort(pairs, count, sizeof(*pairs), compare_pairs);
	return count;
}

static bool effort_is_spent(const struct sorter *s)
{
	uint64_t effort = 0;

	for (unsigned vl = 0; vl < s->num_vls; vl++)
		effort += s->cdg[vl]->effort;
	return effort > EFFORT_LIMIT;
}

static bool sort_pairs(struct sorter *s)
{
	struct pair *pairs = xcalloc(route_pair_index(s->graph->num_switches, 0), sizeof(*pairs));
	size_t count = list_pairs(s, pairs), homeless = 0;
	bool enough = true;

	for (size_t i = 0; i < count; i++)
		if (!keep_vl(s, &pairs[i]))
			pairs[homeless++] = pairs[i];
	for (size_t i = 0; i < homeless && enough; i++)
		enough = find_vl(s, &pairs[i]) && !effort_is_spent(s);
	free(pairs);
	return enough;
}

static struct sorter *sorter_create(struct layering *job)
{
	struct sorter *s = xmalloc(sizeof(*s));

	*s = (struct sorter){ .job = job,
			      .graph = job->switches->graph,
			      .num_vls = layered_vls_available(job->switches),
			      .behind = xcalloc(job->switches->num_switches, sizeof(*s->behind)) };
	for (unsigned vl = 0; vl < s->num_vls; vl++)
		s->cdg[vl] = cdg_create(job->switches, job->wiring);
	group_lids(s);
	return s;
}

void layered_guard_free(struct sorter *s)
{
	for (unsigned vl = 0; vl < s->num_vls; vl++)
		cdg_free(s->cdg[vl]);
	free(s->first_lid);
	free(s->lids);
	free(s->behind);
	free(s);
}

/* Admits the routes of pairs that have a VL, as far as they lead. */
static void admit_known_routes(struct sorter *s)
{
	for (uint32_t to = 0; to < s->graph->num_switches; to++)
		for (uint32_t from = 0; from < s->graph->num_switches; from++) {
			unsigned vl = route_vl_between(s->job->earlier, from, to);

			for (uint32_t i = s->first_lid[to];
			     vl < s->num_vls && i < s->first_lid[to + 1]; i++)
				admit_route(s->job->tables, s->cdg[vl], 0, from, s->lids[i]);
		}
}

struct sorter *layered_guard_create(struct layering *job)
{
	struct sorter *s = sorter_create(job);

	spanning_tree_admit(job->switches, s->cdg[0], job->earlier_tree, NULL);
	admit_known_routes(s);
	return s;
}

bool layered_guard_accepts(void *sorter, const struct route_end_port *end, const uint8_t *ports,
			   uint32_t sw, unsigned port)
{
	const struct sorter *s = sorter;
	unsigned vl = route_vl_between(s->job->earlier, sw, end->sw);
	size_t mark;

	if (vl >= s->num_vls)
		return true;
	mark = s->cdg[vl]->journal_size;
	for (uint32_t next; (next = route_next_switch(s->graph, sw, port)) != end->sw;) {
		if (!cdg_admit(s->cdg[vl], channel_of(s->graph, sw, port), ports[next])) {
			cdg_roll_back(s->cdg[vl], mark);
			return false;
		}
		sw = next;
		port = ports[next];
	}
	return true;
}

/* The tree gives way to the pairs that are on VL 0 already, if it can. */
static bool *grow_tree(struct sorter *s)
{
	const struct layering *job = s->job;
	bool *tree = NULL;

	if (job->earlier) {
		admit_known_routes(s);
		tree = spanning_tree_grow(job->switches, s->cdg[0], job->earlier_tree, false);
		for (unsigned vl = 0; vl < s->num_vls; vl++)
			cdg_roll_back(s->cdg[vl], 0);
	}
	if (!tree)
		tree = spanning_tree_of_order(job->switches);
	spanning_tree_admit(job->switches, s->cdg[0], tree, NULL);
	return tree;
}

/* Splits the VLs in use over the idle ones: the emptier a VL, the more detours fit it later. */
static void spread_out(struct route_vls *vls)
{
	size_t count = route_pair_index(vls->num_switches, 0);
	unsigned used = 1;

	for (size_t i = 0; i < count; i++)
		used = MAX(used, vls->of_pair[i] + 1U);
	for (uint32_t a = 0; a < vls->num_switches; a++)
		for (uint32_t b = 0; b < a; b++) {
			uint8_t *vl = &vls->of_pair[route_pair_index(a, b)];

			*vl += used *
			       (mix64(route_pair_index(a, b)) % howmany(vls->num_vls - *vl, used));
		}
}

bool layered_assign(struct layering *job)
{
	struct sorter *s = sorter_create(job);
	bool enough;

	job->vls = route_vls_create(job->switches->num_switches, s->num_vls);
	job->tree = grow_tree(s);
	job->covers_transition = true;
	enough = sort_pairs(s);
	if (enough && !job->earlier)
		spread_out(job->vls);
	if (!enough) {
		free(job->vls);
		free(job->tree);
	}
	layered_guard_free(s);
	return enough;
}
