/* Finds a set of turns that suits existing tables, and mends their columns within it. */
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

#define ATTEMPTS_AROUND_FIXED 7

struct mender {
	struct repair *repair;
	const struct route_graph *graph;
	int32_t *owners;
	struct column_reader reader;
	bool *is_new; /* by LID: a host that had no routes */
	bool all;     /* the tables may take turns that are not admitted */
	struct walk *walk;
	struct detour *detour;
	int64_t *load;
	uint8_t *ports, *before;
};

static void mender_init(struct mender *m, struct repair *repair)
{
	const struct mesh *mesh = repair->mesh;

	*m = (struct mender){ .repair = repair,
			      .graph = mesh->graph,
			      .owners = route_graph_lid_owners(mesh->graph,
							       route_row_size(repair->tables)),
			      .reader = column_reader_open(repair->tables),
			      .is_new = xcalloc(route_row_size(repair->tables), sizeof(*m->is_new)),
			      .walk = walk_create(mesh, mesh->graph),
			      .ports = xmalloc(mesh->num_switches),
			      .before = xmalloc(mesh->num_switches) };
}

static void mender_release(struct mender *m)
{
	free(m->owners);
	free(m->is_new);
	column_reader_close(&m->reader);
	walk_free(m->walk);
	free(m->ports);
	free(m->before);
}

/* The host that has @lid, or NULL. */
static const struct route_end *host_of(const struct mender *m, unsigned lid)
{
	const struct route_end *end =
		m->owners[lid] == ROUTE_NONE ? NULL : &m->graph->ends[m->owners[lid]];

	return end && end->kind == ROUTE_HOST ? end : NULL;
}

static bool walk_host(struct mender *m, unsigned lid)
{
	if (!host_of(m, lid))
		return false;
	column_read(&m->reader, lid, m->ports);
	walk_column(m->walk, host_of(m, lid), m->ports);
	return true;
}

static bool is_new_host(const struct mender *m, unsigned lid)
{
	if (!host_of(m, lid) || !survey_has_hole(m->repair->survey, lid))
		return false;
	for (uint32_t sw = 0; sw < m->graph->num_switches; sw++)
		if (route_row(m->repair->tables, sw)[lid] != LFT_NO_PORT)
			return false;
	return true;
}

/* Gives hosts that have no routes at all balanced ones. Returns the load of all routes, or NULL. */
static int64_t *add_new_hosts(struct mender *m)
{
	const struct mesh *mesh = m->repair->mesh;
	bool *is_new = m->is_new;
	struct column_set *set;
	int64_t *load = NULL;

	for (unsigned lid = 1; lid <= m->graph->top_lid; lid++)
		is_new[lid] = is_new_host(m, lid);
	set = column_set_create(mesh, is_new);
	m->repair->added_hosts = set->count;
	if (set->count || m->repair->switch_is_new ||
	    (uint64_t)mesh->num_hosts * mesh->num_switches <= COUNTING_LIMIT) {
		load = xcalloc(m->graph->num_ports, sizeof(*load));
		for (unsigned lid = 1; lid <= m->graph->top_lid; lid++)
			if (!is_new[lid] && walk_host(m, lid))
				walk_add_load(m->walk, m->ports, 1, load);
		balance_columns(mesh, set, load);
		column_set_write(set, m->repair->tables);
		m->reader.block = ROUTE_NONE;
	}
	column_set_free(set);
	return load;
}

static void mend_column(struct mender *m, unsigned lid)
{
	const uint8_t *ports = m->ports, *before = m->before;

	column_read(&m->reader, lid, m->ports);
	memcpy(m->before, m->ports, m->graph->num_switches);
	for (uint32_t sw = 0; m->is_new[lid] && sw < m->graph->num_switches; sw++)
		if (m->graph->switches[sw].fixed)
			m->ports[sw] = LFT_NO_PORT;
	if (m->owners[lid] == ROUTE_NONE)
		detour_disarm(m->detour, m->ports);
	else if (detour_mend(m->detour, &m->graph->ends[m->owners[lid]], m->ports,
			     !m->all && !m->is_new[lid]))
		m->repair->moved_host_routes = true;
	if (m->repair->was_broken && m->owners[lid] != ROUTE_NONE && detour_broken(m->detour) > 0) {
		m->repair->was_broken[lid] = true;
		m->repair->broken += detour_broken(m->detour);
	}
	for (size_t sw = 0, count = m->graph->num_switches; sw < count; sw++)
		if (ports[sw] != before[sw])
			route_row(m->repair->tables, sw)[lid] = ports[sw];
}

/* Entries for LIDs that are not in use may stay for their return, but not on an avoided cable. */
static void clear_avoided_cables(struct mender *m)
{
	for (uint32_t sw = 0; sw < m->graph->num_switches; sw++)
		for (unsigned port = 1; port <= m->graph->switches[sw].num_ports; port++) {
			uint8_t *row = route_row(m->repair->tables, sw);

			if (!m->graph->ports[channel_of(m->graph, sw, port)].avoided)
				continue;
			for (unsigned lid = 0; lid < route_row_size(m->repair->tables); lid++)
				if (row[lid] == port && m->owners[lid] == ROUTE_NONE)
					row[lid] = LFT_NO_PORT;
		}
}

static void start_mending(struct mender *m, struct repair *repair, struct turns *turns, bool all)
{
	mender_init(m, repair);
	m->all = all;
	clear_avoided_cables(m);
	m->load = add_new_hosts(m);
	m->detour = detour_create(repair->mesh, turns, repair->tree, m->load);
	if (repair->was_broken)
		detour_keep_fixed(m->detour);
}

/* Mends the columns with holes, or all of them. Hosts have the first choice of turns. */
static void finish_mending(struct mender *m)
{
	for (int hosts = 1; hosts >= 0; hosts--)
		for (unsigned lid = 0; lid < route_row_size(m->repair->tables); lid++)
			if ((host_of(m, lid) != NULL) == hosts &&
			    (m->all || survey_has_hole(m->repair->survey, lid)))
				mend_column(m, lid);
	detour_free(m->detour);
	free(m->load);
	mender_release(m);
}

static void mend_columns(struct repair *repair, struct turns *turns, bool all)
{
	struct mender m;

	start_mending(&m, repair, turns, all);
	finish_mending(&m);
}

bool repair_in_place(struct repair *repair)
{
	struct memory *memory = repair->memory;
	struct turns *turns = turns_create(repair->mesh, &memory->wiring);
	size_t mark = turns->journal_size;

	repair->tree = NULL;
	if (turns_admit_all(turns, survey_turns(repair->survey))) {
		if (memory->cable_missing || memory->num_displaced) {
			undo_reserve_turns(memory, repair->tables, turns);
			repair->tree = spanning_tree_grow(repair->mesh, turns, memory->tree, true);
		}
		if (!repair->tree) {
			turns_roll_back(turns, mark);
			repair->tree = spanning_tree_grow(repair->mesh, turns, memory->tree, false);
		}
	}
	if (!repair->tree) {
		turns_free(turns);
		return false;
	}
	mend_columns(repair, turns, false);
	repair->turns = turns;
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
			balance +=
				(m.walk->works[sw] ? 1 : -1) * (int64_t)repair->mesh->sources[sw];
	}
	mender_release(&m);
	return balance >= 0;
}

bool repair_by_demand(struct repair *repair)
{
	const struct port_set *taken = survey_turns(repair->survey);
	struct turns *turns = turns_create(repair->mesh, repair->mesh->graph);
	struct demand *demand = demand_create(repair->mesh, repair->mesh->graph);
	bool safe = turns_admit_all(turns, taken), worth_keeping;
	double refused;

	turns_free(turns);
	worth_keeping = measure_demand(repair, demand) || safe;
	if (worth_keeping) {
		turns = demand_admit_with_tree(demand, repair->memory->tree, &repair->tree,
					       &refused);
		repair->moved_host_routes = refused > 0;
		if (safe)
			turns_admit_most(turns, taken);
		mend_columns(repair, turns, true);
		turns_free(turns);
	}
	demand_free(demand);
	return worth_keeping;
}

/* Those from one fixed switch through another. Returns false if they have a credit loop. */
static bool admit_unavoidable_turns(const struct repair *repair, struct turns *turns)
{
	const struct port_set *taken = survey_turns(repair->survey);
	const struct route_graph *graph = repair->mesh->graph;
	bool all = true;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for_each_link(link, repair->mesh, sw)
			if (graph->switches[sw].fixed && graph->switches[link->peer].fixed)
				for_each_in_port_set(port, &taken[link->channel])
					all &= turns_admit(turns, link->channel, port);
	return all;
}

static void admit_host_routes(struct repair *repair, struct turns *turns)
{
	struct demand *demand = demand_create(repair->mesh, repair->mesh->graph);

	measure_demand(repair, demand);
	repair->moved_host_routes = demand_admit(demand, turns) > 0;
	demand_free(demand);
}

/*
 * Leaves room first for routes between hosts, then for those that were broken, then for a tree; or
 * for the tree before all those.
 */
static bool repair_broken_first(struct repair *repair, bool tree_first)
{
	struct turns *turns = turns_create(repair->mesh, repair->mesh->graph);
	struct mender m;

	if (admit_unavoidable_turns(repair, turns)) {
		if (tree_first)
			repair->tree = spanning_tree_grow(repair->mesh, turns, repair->memory->tree,
							  false);
		admit_host_routes(repair, turns);
		start_mending(&m, repair, turns, true);
		for (unsigned lid = 0; lid < route_row_size(repair->tables); lid++)
			if (repair->was_broken[lid])
				mend_column(&m, lid);
		if (!tree_first)
			repair->tree = spanning_tree_grow(repair->mesh, turns, repair->memory->tree,
							  false);
		repair->broken = 0;
		m.reader.block = ROUTE_NONE;
		finish_mending(&m);
	}
	turns_free(turns);
	return repair->tree;
}

static void release_results(struct repair *repair)
{
	route_tables_free(repair->tables);
	turns_free(repair->turns);
	free(repair->tree);
}

bool repair_around_fixed(struct repair *repair)
{
	struct repair best = { .broken = INFINITY };
	bool *was_broken = xcalloc(route_row_size(repair->tables), sizeof(*was_broken));

	for (int attempt = 0; attempt < ATTEMPTS_AROUND_FIXED && best.broken > 0; attempt++) {
		struct repair trial = *repair;

		trial.tables = route_tables_copy(repair->tables);
		trial.was_broken = was_broken;
		if ((attempt ? repair_broken_first(&trial, attempt % 2 == 0) :
			       repair_in_place(&trial)) &&
		    trial.broken < best.broken) {
			release_results(&best);
			best = trial;
		} else {
			release_results(&trial);
		}
	}
	free(was_broken);
	if (!best.tables)
		return false;
	for (uint32_t sw = 0; sw < best.tables->num_switches; sw++)
		memcpy(route_row(repair->tables, sw), route_row(best.tables, sw),
		       route_row_size(best.tables));
	route_tables_free(best.tables);
	best.tables = repair->tables;
	best.was_broken = NULL;
	*repair = best;
	return true;
}

void repair_shortest(struct repair *repair)
{
	struct layering layering = { .mesh = repair->mesh,
				     .wiring = &repair->memory->wiring,
				     .tables = repair->tables,
				     .earlier = repair->memory->lanes,
				     .earlier_tree = repair->memory->tree };
	struct sorter *lanes = layering.earlier ? layered_guard_create(&layering) : NULL;
	struct mender m;

	repair->tree = NULL;
	start_mending(&m, repair, NULL, true);
	if (lanes)
		detour_set_guard(m.detour, layered_guard_accepts, lanes);
	finish_mending(&m);
	if (lanes)
		layered_guard_free(lanes);
}
