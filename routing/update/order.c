/*
 * Orders the writes. First the channels are ranked so that old and new dependencies all go upwards.
 * If they cannot, entries move in stages, each with its own ranking; and failing that, an old entry
 * whose dependency goes downwards is dropped before anything else. Where that would pause hosts,
 * the entries that no host uses are dropped first, and stages are tried again.
 */
#include "routing/update/ordering.h"

#include <string.h>

#include "routing/deadlock/spanning.h"
#include "util/alloc.h"

/* If hosts must pause in any case, no further stage is begun after this many drains. */
#define PATIENCE 4

static bool has_cycle(const struct ordering *p, const struct port_set *sets)
{
	struct cdg *cdg = cdg_create(p->switches, &p->wiring);
	bool cycle = !cdg_admit_all(cdg, sets);

	cdg_free(cdg);
	return cycle;
}

/* The LFT of @sw in the tables to start from, as a copy that may be changed. */
static uint8_t *alter_lft(struct ordering *p, uint32_t sw)
{
	const struct route_tables *installed = p->transition->installed;
	size_t size = route_lft_size(installed);

	if (!p->altered) {
		p->reader.tables = p->from = p->altered =
			route_tables_reserve(installed->num_switches, size - 1);
		memcpy(p->altered->lfts, installed->lfts,
		       installed->num_switches * sizeof(*installed->lfts));
	}
	if (route_lft(p->altered, sw) == route_lft(installed, sw))
		p->altered->lfts[sw] =
			memcpy(p->altered->ports + sw * size, route_lft(installed, sw), size);
	return route_lft(p->altered, sw);
}

static void drop_early(struct ordering *p, uint32_t sw, unsigned lid)
{
	alter_lft(p, sw)[lid] = LFT_NO_PORT;
	waves_add_early_drop(p->waves, sw, lid);
}

/* The switch beyond @port of @sw, if it sends @lid back over that cable; or ROUTE_NONE. */
static int32_t feeder_at(const struct ordering *p, uint32_t sw, unsigned port, unsigned lid)
{
	const struct route_port *cable = &p->wiring.ports[channel_of(&p->wiring, sw, port)];

	return cable->peer != ROUTE_NONE &&
			       route_lft(p->from, cable->peer)[lid] == cable->peer_port ?
		       cable->peer :
		       ROUTE_NONE;
}

static void admit_old_host_routes(struct ordering *p)
{
	struct demand *demand = demand_create(p->switches, &p->wiring);

	for (unsigned lid = 1; lid <= p->wiring.top_lid; lid++)
		if (p->owners[lid] != ROUTE_NONE) {
			ordering_walk_old_lid(p, lid);
			demand_add(demand, p->walk, p->routes);
		}
	demand_admit(demand, p->cdg);
	demand_free(demand);
}

/* Ranks the channels for the dependencies @new and the tree. Returns whether @old fit in too. */
static bool rank_channels(struct ordering *p, const struct port_set *new,
			  const struct port_set *old, const bool *tree)
{
	const struct transition *t = p->transition;

	cdg_free(p->cdg);
	p->cdg = cdg_create(p->switches, &p->wiring);
	cdg_admit_all(p->cdg, new);
	if (t->earlier_tree)
		spanning_tree_admit(p->switches, p->cdg, tree, t->earlier_tree);
	return cdg_admit_all(p->cdg, old);
}

static void admit_what_fits(struct ordering *p, const struct port_set *old)
{
	admit_old_host_routes(p);
	cdg_admit_most(p->cdg, old);
}

/*
 * The unwritable switch @sw will go on sending @lid into an inactive cable. So it must get none;
 * or, if it gets it from another such switch, the far end must pass none on.
 */
static bool disarm_inactive_cable(struct ordering *p, uint32_t sw, unsigned lid)
{
	uint32_t far = route_next_switch(&p->wiring, sw, route_lft(p->from, sw)[lid]);
	bool any = false;

	for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++) {
		int32_t at = feeder_at(p, sw, port, lid);

		if (at != ROUTE_NONE && is_unwritable(p, at))
			at = (int32_t)far;
		if (at == ROUTE_NONE || is_unwritable(p, at))
			continue;
		drop_early(p, at, lid);
		any = true;
	}
	return any;
}

/*
 * Entries that lead into an inactive cable carry nothing yet, but may close a loop as soon as it is
 * Active. Returns whether there were any to drop first. With @or_blank, a cable to a blank switch
 * counts too: the switch may have been wiped since its cables were seen Active.
 */
static bool clear_inactive_cables(struct ordering *p, bool or_blank)
{
	bool any = false;

	for (uint32_t sw = 0; sw < p->wiring.num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(p->from); lid++) {
			unsigned port = route_lft(p->from, sw)[lid];
			int32_t next = route_next_switch(&p->wiring, sw, port);
			bool inactive;

			if (next == ROUTE_NONE)
				continue;
			inactive = p->wiring.ports[channel_of(&p->wiring, sw, port)].inactive;
			if (is_unwritable(p, sw)) {
				any |= inactive && disarm_inactive_cable(p, sw, lid);
			} else if (inactive || (or_blank && p->transition->blank[next])) {
				drop_early(p, sw, lid);
				any = true;
			}
		}
	return any;
}

/*
 * Drops first the entries of the LIDs that nothing has, if a credit loop depends on them. That
 * costs nobody a route, unless there is an unexplored port with those LIDs behind it. Returns
 * whether it did.
 */
static bool clear_unused_lids(struct ordering *p)
{
	struct route_tables *rest;
	struct survey *survey;
	bool helps;

	if (p->wiring.homes)
		return false;
	rest = route_tables_copy(p->from);
	for (uint32_t sw = 0; sw < rest->num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(rest) && !is_unwritable(p, sw); lid++)
			if (p->owners[lid] == ROUTE_NONE)
				route_lft(rest, sw)[lid] = LFT_NO_PORT;
	survey = survey_create(&p->wiring, rest);
	helps = !has_cycle(p, survey_dependencies(survey));
	for (uint32_t sw = 0; helps && sw < rest->num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(rest); lid++)
			if (route_lft(rest, sw)[lid] != route_lft(p->from, sw)[lid])
				drop_early(p, sw, lid);
	survey_free(survey);
	route_tables_free(rest);
	return helps;
}

/* Old entries that can keep a ranking from being found, and may be dropped before all else. */
enum obstacle {
	OBSTACLE_INACTIVE_CABLE,
	OBSTACLE_BLANK_SWITCH,
	OBSTACLE_UNUSED_LID,
	NUM_OBSTACLES,
};

/* @old are the dependencies of the tables to start from. Returns whether any entry was dropped. */
static bool clear_obstacles(struct ordering *p, enum obstacle kind, const struct port_set *old)
{
	if (kind == OBSTACLE_INACTIVE_CABLE)
		return clear_inactive_cables(p, false);
	if (!has_cycle(p, old))
		return false;
	if (kind == OBSTACLE_UNUSED_LID)
		return clear_unused_lids(p);
	if (!clear_inactive_cables(p, true))
		return false;
	p->interrupts = true;
	return true;
}

static void rank_between(struct ordering *p, const bool *tree)
{
	struct survey *before = survey_create(&p->wiring, p->from);
	struct survey *after = survey_create(&p->wiring, p->to);

	p->conflicts =
		!rank_channels(p, survey_dependencies(after), survey_dependencies(before), tree);
	if (p->conflicts)
		admit_what_fits(p, survey_dependencies(before));
	survey_free(before);
	survey_free(after);
}

/* It need not, if its writes were given up before all the routes had moved. */
static bool earlier_tree_fits(const struct ordering *p, const struct port_set *old,
			      const bool *tree)
{
	struct cdg *cdg = cdg_create(p->switches, &p->wiring);
	bool fits = p->transition->earlier_tree && cdg_admit_all(cdg, old) &&
		    spanning_tree_admit(p->switches, cdg, tree, p->transition->earlier_tree);

	cdg_free(cdg);
	return fits;
}

/* A copy of the tables to start from, without the conflicts that no host's packets take. */
static struct route_tables *without_idle_conflicts(struct ordering *p)
{
	struct route_tables *tables = route_tables_copy(p->from);

	for (p->lid = 0; p->lid < route_lft_size(tables); p->lid++) {
		ordering_walk_old_lid(p, p->lid);
		for (uint32_t sw = 0; sw < tables->num_switches; sw++) {
			int32_t at = ordering_conflict_at(p, sw);

			if (at != ROUTE_NONE && !p->walk->flow[at])
				route_lft(tables, at)[p->lid] = LFT_NO_PORT;
		}
	}
	return tables;
}

/* The next stage starts from @tables. Returns the drains that this one has cost. */
static uint64_t end_stage(struct ordering *p, const struct route_tables *tables)
{
	size_t size = route_lft_size(tables);

	for (uint32_t sw = 0; sw < tables->num_switches; sw++)
		if (memcmp(route_lft(p->from, sw), route_lft(tables, sw), size) != 0)
			memcpy(alter_lft(p, sw), route_lft(tables, sw), size);
	p->reader.block = ROUTE_NONE;
	return waves_next_stage(p->waves);
}

static void order_stage_of_drops(struct ordering *p, const struct route_tables *rest)
{
	for (uint32_t sw = 0; sw < rest->num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(rest); lid++)
			if (route_lft(rest, sw)[lid] != route_lft(p->from, sw)[lid])
				waves_add_drop(p->waves, sw, lid, true);
	end_stage(p, rest);
	/* Switches' own LIDs are out of reach from now on. */
	p->hurries = true;
}

/* Orders all stages but the last, and ranks the channels for that. */
static void order_stages(struct ordering *p, struct staging *staging)
{
	struct route_tables *next = route_tables_copy(p->from);
	uint64_t drains = 0;

	p->transition->earlier_tree = staging->earlier_tree;
	p->to = next;
	for (unsigned stage = 0;
	     stage + 1 < staging->count && (staging->spares_hosts || drains < PATIENCE); stage++) {
		stage_apply(staging, stage, next);
		rank_between(p, staging->tree);
		ordering_add_blocks(p);
		drains += end_stage(p, next);
	}
	p->to = staging->to;
	rank_between(p, staging->tree);
	route_tables_free(next);
	route_tables_free(staging->stage_of);
}

/* The dependencies @old do not fit the ranking. Does what stages can, and leaves the rest. */
static void resolve_conflicts(struct ordering *p, const struct port_set *old, const bool *tree)
{
	struct staging staging = { .switches = p->switches,
				   .wiring = &p->wiring,
				   .from = p->from,
				   .to = p->to,
				   .tree = tree,
				   .earlier_tree = earlier_tree_fits(p, old, tree) ?
							   p->transition->earlier_tree :
							   NULL };
	/* The next stage would start without what an unwritable switch holds back. */
	bool may_stage = !p->wiring.num_unwritable;
	struct route_tables *busy;

	if (may_stage && stages_find(&staging)) {
		order_stages(p, &staging);
		return;
	}
	p->conflicts = true;
	admit_what_fits(p, old);
	if (!may_stage)
		return;
	staging.from = busy = without_idle_conflicts(p);
	staging.may_pause_hosts = true;
	if (stages_find(&staging)) {
		order_stage_of_drops(p, busy);
		order_stages(p, &staging);
	}
	route_tables_free(busy);
}

/* @survey is of the tables to start from, or NULL. Returns whether all old dependencies fit. */
static bool rank_for_one_vl(struct ordering *p, const struct survey *survey, const bool *tree)
{
	struct survey *own = survey ? NULL : survey_create(&p->wiring, p->from);
	const struct port_set *old = survey_dependencies(own ? own : survey);
	struct survey *goal = survey_create(p->switches->graph, p->to);
	const struct port_set *new = survey_dependencies(goal);
	bool fits;

	survey_add_multicast(goal, tree);
	survey_add_unwritable_branches(goal);
	fits = rank_channels(p, new, old, tree);
	for (enum obstacle kind = 0; kind < NUM_OBSTACLES && !fits; kind++) {
		if (!clear_obstacles(p, kind, old))
			continue;
		survey_free(own);
		own = survey_create(&p->wiring, p->from);
		old = survey_dependencies(own);
		fits = rank_channels(p, new, old, tree);
	}
	if (!fits && has_cycle(p, old)) {
		/* Dropping entries would cut hosts off to avoid a risk that they already run. */
		cdg_free(p->cdg);
		p->cdg = NULL;
		p->hurries = true;
	} else if (!fits) {
		resolve_conflicts(p, old, tree);
	}
	survey_free(own);
	survey_free(goal);
	return fits;
}

/* Returns whether there are any. */
static bool add_avoided_cables(struct route_graph *wiring)
{
	bool any = false;

	wiring->ports = xmemdup(wiring->ports, wiring->num_ports * sizeof(*wiring->ports));
	for (uint32_t channel = 0; channel < wiring->num_ports; channel++)
		if (wiring->ports[channel].avoided_peer != ROUTE_NONE) {
			wiring->ports[channel].peer = wiring->ports[channel].avoided_peer;
			any = true;
		}
	return any;
}

/* The unwritable switch @sw will not drop @lid, so those that send it there must. */
static void starve(struct ordering *p, uint32_t sw, unsigned lid)
{
	for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++) {
		const struct route_port *cable = &p->wiring.ports[channel_of(&p->wiring, sw, port)];

		if (feeder_at(p, sw, port, lid) == ROUTE_NONE)
			continue;
		if (is_unwritable(p, cable->peer) ||
		    route_lft(p->to, cable->peer)[lid] == cable->peer_port)
			p->blocked = true;
		else
			drop_early(p, cable->peer, lid);
	}
}

static bool gets_multicast_from_unwritable(const struct ordering *p, uint32_t sw)
{
	for_each_link(link, p->switches, sw)
		if (p->wiring.ports[link->back].has_branch)
			return true;
	return false;
}

static void clear_port(struct ordering *p, uint32_t sw, unsigned port)
{
	p->blocked |= p->wiring.ports[channel_of(&p->wiring, sw, port)].has_branch &&
		      gets_multicast_from_unwritable(p, sw);
	for (unsigned lid = 0; lid < route_lft_size(p->from); lid++) {
		if (route_lft(p->from, sw)[lid] != port || route_lft(p->to, sw)[lid] == port)
			continue;
		if (is_unwritable(p, sw))
			starve(p, sw, lid);
		else
			drop_early(p, sw, lid);
	}
}

/* Nothing is known of the dependencies beyond such a port, so no packet may go there yet. */
static void clear_unexplored_ports(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->wiring.num_switches; sw++)
		for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++)
			if (p->wiring.ports[channel_of(&p->wiring, sw, port)].unexplored)
				clear_port(p, sw, port);
}

static void fill_blank_lfts(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->to->num_switches; sw++)
		if (p->transition->blank[sw])
			memcpy(alter_lft(p, sw), route_lft(p->to, sw), route_lft_size(p->to));
}

bool order_transition(struct transition *t, struct route_result *result)
{
	size_t count = t->switches->num_switches;
	struct ordering p = { .transition = t,
			      .switches = t->switches,
			      .wiring = *t->switches->graph,
			      .from = t->installed,
			      .to = result->tables,
			      .owners = route_graph_lid_owners(t->switches->graph,
							       route_lft_size(t->installed)),
			      .waves = waves_create(count),
			      .routes = xmalloc(count),
			      .dropped = xcalloc(count, sizeof(*p.dropped)),
			      .paused = xcalloc(count, sizeof(*p.paused)),
			      .changes = xcalloc(count, sizeof(*p.changes)),
			      .turn = xcalloc(count, sizeof(*p.turn)),
			      .changed = xcalloc(count, sizeof(*p.changed)) };
	bool differs = add_avoided_cables(&p.wiring) || !t->installed_survey;

	p.reader = lid_reader_open(p.from);
	p.walk = walk_create(t->switches, &p.wiring);
	fill_blank_lfts(&p);
	clear_unexplored_ports(&p);
	differs |= p.altered != NULL;
	if (t->ranking && !differs)
		p.cdg = t->ranking;
	if (p.cdg || (t->safety == ORDER_ONE_VL &&
		      rank_for_one_vl(&p, differs ? NULL : t->installed_survey, result->tree)))
		result->tree_fits_throughout =
			spanning_tree_admit(t->switches, p.cdg, result->tree, NULL);
	ordering_add_blocks(&p);
	waves_finish(p.waves, result);
	result->extent = p.blocked   ? ROUTE_NO_STEPS :
			 p.withholds ? ROUTE_SOME_STEPS :
				       ROUTE_ALL_STEPS;
	if (p.blocked)
		result->num_steps = result->num_waves = 0;
	if (p.cdg != t->ranking)
		cdg_free(p.cdg);
	walk_free(p.walk);
	route_tables_free(p.altered);
	free(p.wiring.ports);
	free(p.owners);
	lid_reader_close(&p.reader);
	free(p.routes);
	free(p.dropped);
	free(p.paused);
	free(p.changes);
	free(p.turn);
	free(p.changed);
	return p.interrupts && !p.blocked;
}
