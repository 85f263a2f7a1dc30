/*
 * Routes from scratch. A complete fat tree has a formula. Anything else is first balanced as if
 * credit loops did not exist; the turns that this wants most are admitted, and the routes that
 * needed others are laid again within them.
 */
#include "routing/engine/fresh.h"

#include <string.h>

#include "routing/deadlock/demand.h"
#include "routing/deadlock/spanning.h"
#include "routing/deadlock/survey.h"
#include "routing/engine/balance.h"
#include "routing/engine/detour.h"
#include "routing/engine/fat_tree.h"
#include "routing/engine/updown.h"
#include "util/alloc.h"

/* Hosts times channels above which a tree with unequal leaves takes the formula all the same. */
#define BALANCE_LIMIT 1000000000

/* If more of the demand for turns is refused, all routes are laid again a few times. */
#define NEGLIGIBLE_SHARE 0.0005
#define IMPROVE_LIMIT	 100000000 /* hosts times channels times passes */
#define IMPROVE_PASSES	 8

static bool leaves_are_equal(const struct mesh *mesh)
{
	uint32_t hosts = 0;

	for (uint32_t sw = 0; sw < mesh->num_switches; sw++) {
		if (hosts && mesh->sources[sw] && mesh->sources[sw] != hosts)
			return false;
		hosts = MAX(hosts, mesh->sources[sw]);
	}
	return true;
}

static struct demand *demand_of(const struct mesh *mesh, const struct column_set *set)
{
	struct demand *demand = demand_create(mesh, mesh->graph);
	struct walk *walk = walk_create(mesh, mesh->graph);

	for (const struct column *column = set->columns; column < set->columns + set->count;
	     column++) {
		walk_column(walk, column->end, column->ports);
		demand_add(demand, walk, column->ports);
	}
	walk_free(walk);
	return demand;
}

static void improve(const struct mesh *mesh, struct detour *detour, struct column_set *set,
		    const int64_t *load)
{
	uint64_t passes = IMPROVE_LIMIT / ((uint64_t)set->count * mesh->num_links + 1);
	double mean = 0;

	for (uint32_t i = 0; i < mesh->num_links; i++)
		mean += (double)load[mesh->links[i].channel] / mesh->num_links;
	for (uint64_t pass = 0; pass < MIN(passes, IMPROVE_PASSES); pass++)
		for (uint32_t i = 0; i < set->count; i++)
			detour_improve(detour, set->columns[i].end, set->columns[i].ports, mean);
}

/* LIDs that carry no host traffic start from the routes of another LID on their switch. */
static void route_management(const struct mesh *mesh, struct detour *detour,
			     struct route_tables *tables)
{
	int32_t *owners = route_graph_lid_owners(mesh->graph, route_row_size(tables));
	uint16_t *routed = xcalloc(mesh->num_switches, sizeof(*routed));
	uint8_t *ports = xmalloc(mesh->num_switches);

	for (uint32_t i = 0; i < mesh->num_hosts; i++)
		routed[mesh->graph->ends[mesh->hosts[i]].sw] =
			mesh->graph->ends[mesh->hosts[i]].lid;
	for (unsigned lid = 1; lid <= mesh->graph->top_lid; lid++) {
		const struct route_end *end;
		unsigned model;

		if (owners[lid] == ROUTE_NONE || mesh->graph->ends[owners[lid]].kind == ROUTE_HOST)
			continue;
		end = &mesh->graph->ends[owners[lid]];
		model = routed[end->sw] ? routed[end->sw] : lid;
		for (uint32_t sw = 0; sw < mesh->num_switches; sw++)
			ports[sw] = route_row(tables, sw)[model];
		detour_mend(detour, end, ports, false);
		column_write(tables, lid, ports);
		routed[end->sw] = lid;
	}
	free(ports);
	free(routed);
	free(owners);
}

/* Host routes on their way into the tables. */
struct draft {
	const struct mesh *mesh;
	struct column_set *set;
	int64_t *load;
	struct turns *turns; /* NULL if any will do */
	bool *tree;
	bool all_admitted; /* the turns that the columns take */
	bool disturbed;	   /* so many were refused that the balance is lost */
};

static struct draft draft_create(const struct mesh *mesh)
{
	return (struct draft){ .mesh = mesh,
			       .set = column_set_create(mesh, NULL),
			       .load = xcalloc(mesh->graph->num_ports, sizeof(int64_t)) };
}

/* Completes the columns within the turns, routes all other LIDs, and returns the tree. */
static bool *draft_finish(struct draft *draft, struct route_tables *tables)
{
	const struct mesh *mesh = draft->mesh;
	struct detour *detour = detour_create(mesh, draft->turns, draft->tree, draft->load);
	struct column_set *set = draft->set;

	for (uint32_t i = 0; i < set->count; i++)
		detour_mend(detour, set->columns[i].end, set->columns[i].ports,
			    draft->all_admitted);
	if (draft->disturbed)
		improve(mesh, detour, set, draft->load);
	column_set_write(set, tables);
	/* Far quicker than a search, which is then left only the turns that hosts ruled out. */
	if (draft->turns && mesh->is_tree)
		updown_route_management(mesh, tables);
	route_management(mesh, detour, tables);
	detour_free(detour);
	turns_free(draft->turns);
	column_set_free(set);
	free(draft->load);
	return draft->tree;
}

/* In most trees, shortest paths form no credit loop as they are. @tables is scratch. */
static void admit_all(struct draft *draft, struct route_tables *tables)
{
	const struct mesh *mesh = draft->mesh;
	struct survey *survey;

	column_set_write(draft->set, tables);
	survey = survey_create(mesh->graph, tables);
	draft->turns = turns_create(mesh, mesh->graph);
	if (turns_admit_all(draft->turns, survey_turns(survey)))
		draft->tree = spanning_tree_grow(mesh, draft->turns, NULL, true);
	draft->all_admitted = draft->tree;
	survey_free(survey);
}

static void admit_by_demand(struct draft *draft)
{
	struct demand *demand = demand_of(draft->mesh, draft->set);
	double refused = 0;

	turns_free(draft->turns);
	draft->turns = draft->mesh->is_tree ? demand_keep_to_order(demand, &draft->tree) : NULL;
	if (!draft->turns)
		draft->turns = demand_admit_with_tree(demand, NULL, &draft->tree, &refused);
	draft->disturbed = refused > NEGLIGIBLE_SHARE;
	demand_free(demand);
}

static bool *route_any_shape(const struct mesh *mesh, struct route_tables *tables)
{
	struct draft draft = draft_create(mesh);

	balance_columns(mesh, draft.set, draft.load);
	if (mesh->is_tree)
		admit_all(&draft, tables);
	if (!draft.all_admitted)
		admit_by_demand(&draft);
	return draft_finish(&draft, tables);
}

void fresh_route_shortest(const struct mesh *mesh, struct route_tables *tables)
{
	struct draft draft = draft_create(mesh);

	balance_columns(mesh, draft.set, draft.load);
	draft_finish(&draft, tables);
}

bool *fresh_route(const struct mesh *mesh, struct route_tables *tables)
{
	bool huge = (uint64_t)mesh->num_hosts * mesh->num_links > BALANCE_LIMIT;

	if ((!huge && !leaves_are_equal(mesh)) || !fat_tree_route_hosts(mesh, tables))
		return route_any_shape(mesh, tables);
	updown_route_management(mesh, tables);
	return spanning_tree_of_order(mesh);
}

/* Empties the entries that do not lead nearer to the destination. @queue and @hops are scratch. */
static void clear_detours(const struct mesh *mesh, const struct route_end *end, uint8_t *ports,
			  uint32_t *queue, uint32_t *hops)
{
	queue[0] = end->sw;
	mesh_spread(mesh, queue, 1, hops);
	for (uint32_t sw = 0; sw < mesh->num_switches; sw++)
		if (hops[sw] && hops[route_next_switch(mesh->graph, sw, ports[sw])] >= hops[sw])
			ports[sw] = LFT_NO_PORT;
}

void fresh_route_nearly_safe(const struct mesh *mesh, struct route_tables *tables)
{
	uint32_t *scratch = xcalloc(2 * (size_t)mesh->num_switches, sizeof(*scratch));
	struct draft draft = draft_create(mesh);
	const struct column_set *set = draft.set;
	struct column_reader reader = column_reader_open(tables);

	free(fresh_route(mesh, tables));
	for (const struct column *column = set->columns; column < set->columns + set->count;
	     column++) {
		column_read(&reader, column->lid, column->ports);
		clear_detours(mesh, column->end, column->ports, scratch,
			      scratch + mesh->num_switches);
	}
	memset(tables->ports, LFT_NO_PORT, tables->num_switches * route_row_size(tables));
	column_set_add_load(mesh, set, draft.load);
	draft_finish(&draft, tables);
	column_reader_close(&reader);
	free(scratch);
}
