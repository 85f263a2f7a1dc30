/* Finds a set of dependencies that suits existing tables, and mends their routes within it. */
#include "routing/repair/repair.h"

#include <math.h>
#include <string.h>

#include "routing/deadlock/demand.h"
#include "routing/deadlock/spanning.h"
#include "routing/engine/balance.h"
#include "routing/engine/detour.h"
#include "routing/engine/layered.h"
#include "routing/repair/undo.h"
#include "util/alloc.h"

/*
 * Hosts times switches up to which the load of all routes is counted for any repair. Above that it
 * would take longer than the repair itself, so detours only keep away from each other.
 */
#define COUNTING_LIMIT 4000000

/* The later attempts move working routes between hosts, which only broken ones are worth. */
#define ATTEMPTS_AROUND_UNWRITABLE 11
#define ATTEMPTS_THAT_SPARE_HOSTS  7

/*
 * About a second of searching for cycles, while newer faults wait. Past it an attempt admits only
 * what fits the ranking, and no other follows.
 */
#define EFFORT_AROUND_UNWRITABLE 200000000

struct mender {
	struct repair *repair;
	const struct route_graph *graph;
	int32_t *owners;
	struct lid_reader reader;
	bool *is_new; /* by LID: a host that had no routes */
	bool all;     /* the tables may take dependencies that are not admitted */
	struct walk *walk;
	struct cdg *cdg;
	struct detour *detour;
	int64_t *load;
	uint8_t *ports, *before;
};

static void mender_init(struct mender *m, struct repair *repair)
{
	const struct switch_graph *switches = repair->switches;

	*m = (struct mender){ .repair = repair,
			      .graph = switches->graph,
			      .owners = route_graph_lid_owners(switches->graph,
							       route_lft_size(repair->tables)),
			      .reader = lid_reader_open(repair->tables),
			      .is_new = xcalloc(route_lft_size(repair->tables), sizeof(*m->is_new)),
			      .walk = walk_create(switches, switches->graph),
			      .ports = xmalloc(switches->num_switches),
			      .before = xmalloc(switches->num_switches) };
}

static void mender_release(struct mender *m)
{
	free(m->owners);
	free(m->is_new);
	lid_reader_close(&m->reader);
	walk_free(m->walk);
	free(m->ports);
	free(m->before);
}

/* The host that has @lid, or NULL. */
static const struct route_end_port *host_of(const struct mender *m, unsigned lid)
{
	const struct route_end_port *end =
		m->owners[lid] == ROUTE_NONE ? NULL : &m->graph->end_ports[m->owners[lid]];

	return end && end->kind == ROUTE_HOST ? end : NULL;
}

static bool walk_host(struct mender *m, unsigned lid)
{
	if (!host_of(m, lid))
		return false;
	lid_routes_read(&m->reader, lid, m->ports);
	walk_lid(m->walk, host_of(m, lid), m->ports);
	return true;
}

static bool is_new_host(const struct mender *m, unsigned lid)
{
	if (!host_of(m, lid) || !survey_has_hole(m->repair->survey, lid))
		return false;
	for (uint32_t sw = 0; sw < m->graph->num_switches; sw++)
		if (route_lft(m->repair->tables, sw)[lid] != LFT_NO_PORT)
			return false;
	return true;
}

/* Gives hosts that have no routes at all balanced ones. Returns the load of all routes, or NULL. */
static int64_t *add_new_hosts(struct mender *m)
{
	const struct switch_graph *switches = m->repair->switches;
	bool *is_new = m->is_new;
	struct lid_set *set;
	int64_t *load = NULL;

	for (unsigned lid = 1; lid <= m->graph->top_lid; lid++)
		is_new[lid] = is_new_host(m, lid);
	set = lid_set_create(switches, is_new);
	m->repair->added_hosts = set->count;
	if (set->count || m->repair->switch_is_new ||
	    (uint64_t)switches->num_hosts * switches->num_switches <= COUNTING_LIMIT) {
		load = xcalloc(m->graph->num_ports, sizeof(*load));
		for (unsigned lid = 1; lid <= m->graph->top_lid; lid++)
			if (!is_new[lid] && walk_host(m, lid))
				walk_add_load(m->walk, m->ports, 1, load);
		balance_lids(switches, set, load, NULL);
		lid_set_write(set, m->repair->tables);
		m->reader.block = ROUTE_NONE;
	}
	lid_set_free(set);
	return load;
}

static void mend_lid(struct mender *m, unsigned lid)
{
	const uint8_t *ports = m->ports, *before = m->before;

	if (m->cdg && m->repair->was_broken)
		m->cdg->frozen = m->cdg->effort > EFFORT_AROUND_UNWRITABLE;
	lid_routes_read(&m->reader, lid, m->ports);
	memcpy(m->before, m->ports, m->graph->num_switches);
	for (uint32_t sw = 0; m->is_new[lid] && sw < m->graph->num_switches; sw++)
		if (m->graph->switches[sw].unwritable)
			m->ports[sw] = LFT_NO_PORT;
	if (m->owners[lid] == ROUTE_NONE)
		detour_disarm(m->detour, m->ports);
	else if (detour_mend(m->detour, &m->graph->end_ports[m->owners[lid]], m->ports,
			     !m->all && !m->is_new[lid]))
		m->repair->moved_host_routes = true;
	if (m->repair->was_broken && m->owners[lid] != ROUTE_NONE && detour_broken(m->detour) > 0) {
		m->repair->was_broken[lid] = true;
		m->repair->broken += detour_broken(m->detour);
	}
	for (size_t sw = 0, count = m->graph->num_switches; sw < count; sw++)
		if (ports[sw] != before[sw])
			route_lft(m->repair->tables, sw)[lid] = ports[sw];
}

/* Entries for LIDs that are not in use may stay for their return, but not on an avoided cable. */
static void clear_avoided_cables(struct mender *m)
{
	for (uint32_t sw = 0; sw < m->graph->num_switches; sw++)
		for (unsigned port = 1; port <= m->graph->switches[sw].num_ports; port++) {
			uint8_t *lft = route_lft(m->repair->tables, sw);

			if (!m->graph->ports[channel_of(m->graph, sw, port)].avoided)
				continue;
			for (unsigned lid = 0; lid < route_lft_size(m->repair->tables); lid++)
				if (lft[lid] == port && m->owners[lid] == ROUTE_NONE)
					lft[lid] = LFT_NO_PORT;
		}
}

static void start_mending(struct mender *m, struct repair *repair, struct cdg *cdg, bool all)
{
	mender_init(m, repair);
	m->all = all;
	m->cdg = cdg;
	clear_avoided_cables(m);
	m->load = add_new_hosts(m);
	m->detour = detour_create(repair->switches, cdg, repair->tree, m->load);
	if (repair->was_broken)
		detour_keep_unwritable(m->detour);
}

/* Mends the LIDs whose routes have holes, or all LIDs. Hosts choose their dependencies first. */
static void finish_mending(struct mender *m)
{
	for (int hosts = 1; hosts >= 0; hosts--)
		for (unsigned lid = 0; lid < route_lft_size(m->repair->tables); lid++)
			if ((host_of(m, lid) != NULL) == hosts &&
			    (m->all || survey_has_hole(m->repair->survey, lid)))
				mend_lid(m, lid);
	m->repair->effort = m->cdg ? m->cdg->effort : 0;
	detour_free(m->detour);
	free(m->load);
	mender_release(m);
}

static void mend_lids(struct repair *repair, struct cdg *cdg, bool all)
{
	struct mender m;

	start_mending(&m, repair, cdg, all);
	finish_mending(&m);
}

bool repair_in_place(struct repair *repair)
{
	struct memory *memory = repair->memory;
	struct cdg *cdg = cdg_create(repair->switches, &memory->wiring);
	size_t mark = cdg->journal_size;

	repair->tree = NULL;
	if (cdg_admit_all(cdg, survey_dependencies(repair->survey))) {
		if (memory->cable_missing || memory->num_displaced) {
			undo_reserve_dependencies(memory, repair->tables, cdg);
			repair->tree =
				spanning_tree_grow(repair->switches, cdg, memory->tree, true);
		}
		if (!repair->tree) {
			cdg_roll_back(cdg, mark);
			repair->tree =
				spanning_tree_grow(repair->switches, cdg, memory->tree, false);
		}
	}
	if (!repair->tree) {
		cdg_free(cdg);
		return false;
	}
	mend_lids(repair, cdg, false);
	repair->cdg = cdg;
	return true;
}

/* Returns whether most routes between hosts arrive. */
static bool measure_demand(struct repair *repair, struct demand *demand)
{
	int64_t balance = 0;
	struct mender m;

	mender_init(&m, repair);
	for (unsigned lid = 1; lid <= m.graph->top_lid; lid++) {
		if (!walk_host(&m, lid))
			continue;
		demand_add(demand, m.walk, m.ports);
		for (uint32_t sw = 0; sw < m.graph->num_switches; sw++)
			balance += (m.walk->works[sw] ? 1 : -1) *
				   (int64_t)repair->switches->sources[sw];
	}
	mender_release(&m);
	return balance >= 0;
}

bool repair_by_demand(struct repair *repair)
{
	const struct port_set *taken = survey_dependencies(repair->survey);
	struct cdg *cdg = cdg_create(repair->switches, repair->switches->graph);
	struct demand *demand = demand_create(repair->switches, repair->switches->graph);
	bool safe = cdg_admit_all(cdg, taken), worth_keeping;
	double refused;

	cdg_free(cdg);
	worth_keeping = measure_demand(repair, demand) || safe;
	if (worth_keeping) {
		cdg = demand_admit_with_tree(demand, repair->memory->tree, &repair->tree, &refused);
		repair->moved_host_routes = refused > 0;
		if (safe)
			cdg_admit_most(cdg, taken);
		mend_lids(repair, cdg, true);
		cdg_free(cdg);
	}
	demand_free(demand);
	return worth_keeping;
}

/* Those from one unwritable switch through another. Returns false if they have a credit loop. */
static bool admit_unavoidable_dependencies(const struct repair *repair, struct cdg *cdg)
{
	const struct port_set *taken = survey_dependencies(repair->survey);
	const struct route_graph *graph = repair->switches->graph;
	bool all = true;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for_each_link(link, repair->switches, sw)
			if (graph->switches[sw].unwritable &&
			    graph->switches[link->peer].unwritable)
				for_each_in_port_set(port, &taken[link->channel])
					all &= cdg_admit(cdg, link->channel, port);
	return all;
}

static void admit_host_routes(struct repair *repair, struct cdg *cdg)
{
	struct demand *demand = demand_create(repair->switches, repair->switches->graph);

	measure_demand(repair, demand);
	repair->moved_host_routes = demand_admit(demand, cdg) > 0;
	demand_free(demand);
}

/*
 * Leaves room first for routes between hosts, then for those that were broken, then for a tree; or
 * for the tree before all those. With @hosts_last, the broken routes go before those of hosts.
 */
static bool repair_broken_first(struct repair *repair, bool tree_first, bool hosts_last)
{
	struct cdg *cdg = cdg_create(repair->switches, repair->switches->graph);
	struct mender m;

	if (admit_unavoidable_dependencies(repair, cdg)) {
		if (tree_first)
			repair->tree = spanning_tree_grow(repair->switches, cdg,
							  repair->memory->tree, false);
		if (!hosts_last)
			admit_host_routes(repair, cdg);
		start_mending(&m, repair, cdg, true);
		for (unsigned lid = 0; lid < route_lft_size(repair->tables); lid++)
			if (repair->was_broken[lid])
				mend_lid(&m, lid);
		if (hosts_last)
			admit_host_routes(repair, cdg);
		if (!tree_first)
			repair->tree = spanning_tree_grow(repair->switches, cdg,
							  repair->memory->tree, false);
		repair->broken = 0;
		m.reader.block = ROUTE_NONE;
		finish_mending(&m);
	}
	cdg_free(cdg);
	return repair->tree;
}

static void release_results(struct repair *repair)
{
	route_tables_free(repair->tables);
	cdg_free(repair->cdg);
	free(repair->tree);
}

bool repair_around_unwritable(struct repair *repair)
{
	struct repair best = { .broken = INFINITY };
	bool *was_broken = xcalloc(route_lft_size(repair->tables), sizeof(*was_broken));
	uint64_t effort = 0;

	for (int attempt = 0; attempt < ATTEMPTS_AROUND_UNWRITABLE && best.broken > 0 &&
			      effort < EFFORT_AROUND_UNWRITABLE;
	     attempt++) {
		bool hosts_last = attempt >= ATTEMPTS_THAT_SPARE_HOSTS;
		struct repair trial = *repair;

		if (hosts_last && (!best.tables || best.broken < BROKEN_BETWEEN_HOSTS))
			break;
		trial.tables = route_tables_copy(repair->tables);
		trial.was_broken = was_broken;
		if ((attempt ? repair_broken_first(&trial, attempt % 2 == 0, hosts_last) :
			       repair_in_place(&trial)) &&
		    trial.broken < (hosts_last ? BROKEN_BETWEEN_HOSTS : best.broken)) {
			release_results(&best);
			best = trial;
		} else {
			release_results(&trial);
		}
		effort += best.tables ? trial.effort : 0;
	}
	free(was_broken);
	if (!best.tables)
		return false;
	for (uint32_t sw = 0; sw < best.tables->num_switches; sw++)
		memcpy(route_lft(repair->tables, sw), route_lft(best.tables, sw),
		       route_lft_size(best.tables));
	route_tables_free(best.tables);
	best.tables = repair->tables;
	best.was_broken = NULL;
	*repair = best;
	return true;
}

void repair_shortest(struct repair *repair)
{
	struct layering layering = { .switches = repair->switches,
				     .wiring = &repair->memory->wiring,
				     .tables = repair->tables,
				     .earlier = repair->memory->vls,
				     .earlier_tree = repair->memory->tree };
	struct sorter *vls = layering.earlier ? layered_guard_create(&layering) : NULL;
	struct mender m;

	repair->tree = NULL;
	start_mending(&m, repair, NULL, true);
	if (vls)
		detour_set_guard(m.detour, layered_guard_accepts, vls);
	finish_mending(&m);
	if (vls)
		layered_guard_free(vls);
}
