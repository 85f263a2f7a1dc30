/*
 * Routes from scratch. A complete fat tree has a formula. Anything else is first balanced as if
 * credit loops did not exist; the turns that this wants most are admitted, and the routes that
 * needed others are laid again within them.
 */
#include "routing/fresh.h"

#include <string.h>

#include "routing/balance.h"
#include "routing/demand.h"
#include "routing/detour.h"
#include "routing/fat_tree.h"
#include "routing/spanning.h"
#include "routing/updown.h"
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

/* LIDs that carry no host traffic take the routes of another LID on their switch. */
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

		if (owners[lid] == ROUTE_NONE || mesh->graph->ends[owners[lid]].kind == ROUTE_HOST)
			continue;
		end = &mesh->graph->ends[owners[lid]];
		for (uint32_t sw = 0; sw < mesh->num_switches; sw++)
			ports[sw] = route_row(tables, sw)[routed[end->sw]];
		detour_mend(detour, end, ports, false);
		column_write(tables, lid, ports);
		routed[end->sw] = lid;
	}
	free(ports);
	free(routed);
	free(owners);
}

/* Completes the balanced columns of @set within @turns, and routes all other LIDs. */
static void finish(const struct mesh *mesh, struct column_set *set, struct turns *turns,
		   const bool *tree, bool disturbed, struct route_tables *tables)
{
	int64_t *load = xcalloc(mesh->graph->num_ports, sizeof(*load));
	struct detour *detour = detour_create(mesh, turns, tree, load);

	column_set_add_load(mesh, set, load);
	for (uint32_t i = 0; i < set->count; i++)
		detour_mend(detour, set->columns[i].end, set->columns[i].ports, false);
	if (disturbed)
		improve(mesh, detour, set, load);
	column_set_write(set, tables);
	route_management(mesh, detour, tables);
	detour_free(detour);
	free(load);
}

static bool *route_any_shape(const struct mesh *mesh, struct route_tables *tables)
{
	struct column_set *set = column_set_create(mesh, NULL);
	struct turns *turns;
	struct demand *demand;
	double refused;
	bool *tree;

	balance_columns(mesh, set, NULL);
	demand = demand_of(mesh, set);
	turns = demand_admit_with_tree(demand, NULL, &tree, &refused);
	demand_free(demand);
	finish(mesh, set, turns, tree, refused > NEGLIGIBLE_SHARE, tables);
	turns_free(turns);
	column_set_free(set);
	return tree;
}

void fresh_route_shortest(const struct mesh *mesh, struct route_tables *tables)
{
	struct column_set *set = column_set_create(mesh, NULL);

	balance_columns(mesh, set, NULL);
	finish(mesh, set, NULL, NULL, false, tables);
	column_set_free(set);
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
	struct column_set *set = column_set_create(mesh, NULL);
	struct column_reader reader = column_reader_open(tables);

	free(fresh_route(mesh, tables));
	for (const struct column *column = set->columns; column < set->columns + set->count;
	     column++) {
		column_read(&reader, column->lid, column->ports);
		clear_detours(mesh, column->end, column->ports, scratch,
			      scratch + mesh->num_switches);
	}
	memset(tables->ports, LFT_NO_PORT, tables->num_switches * route_row_size(tables));
	finish(mesh, set, NULL, NULL, false, tables);
	column_reader_close(&reader);
	column_set_free(set);
	free(scratch);
}
