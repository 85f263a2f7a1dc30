/*
 * Routes from scratch. A complete fat tree has a formula. Anything else is first balanced as if
 * credit loops did not exist; the dependencies that this wants most are admitted, and the routes
 * that needed others are laid again within them.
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
#include "routing/topology/bandwidth.h"
#include "routing/topology/dimensions.h"
#include "util/alloc.h"

/* Hosts times channels above which a tree with unequal leaves takes the formula all the same. */
#define BALANCE_LIMIT 1000000000

/* If more of the demand for dependencies is refused, all routes are laid again a few times. */
#define NEGLIGIBLE_SHARE 0.0005
#define IMPROVE_LIMIT	 100000000 /* hosts times channels times passes */
#define IMPROVE_PASSES	 8

/* With fewer switches, there are too few paths for the order of dimensions to matter. */
#define FEWEST_FOR_DIMENSIONS 16
#define FLOWS_SAMPLED	      50000

static bool leaves_are_equal(const struct switch_graph *switches)
{
	uint32_t hosts = 0;

	for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
		if (hosts && switches->sources[sw] && switches->sources[sw] != hosts)
			return false;
		hosts = MAX(hosts, switches->sources[sw]);
	}
	return true;
}

static struct demand *demand_of(const struct switch_graph *switches, const struct lid_set *set)
{
	struct demand *demand = demand_create(switches, switches->graph);
	struct walk *walk = walk_create(switches, switches->graph);

	for (const struct lid_routes *routes = set->lids; routes < set->lids + set->count;
	     routes++) {
		walk_lid(walk, routes->end, routes->ports);
		demand_add(demand, walk, routes->ports);
	}
	walk_free(walk);
	return demand;
}

static void improve(const struct switch_graph *switches, struct detour *detour, struct lid_set *set,
		    const int64_t *load)
{
	uint64_t passes = IMPROVE_LIMIT / ((uint64_t)set->count * switches->num_links + 1);
	double mean = 0;

	for (uint32_t i = 0; i < switches->num_links; i++)
		mean += (double)load[switches->links[i].channel] / switches->num_links;
	for (uint64_t pass = 0; pass < MIN(passes, IMPROVE_PASSES); pass++)
		for (uint32_t i = 0; i < set->count; i++)
			detour_improve(detour, set->lids[i].end, set->lids[i].ports, mean);
}

/* LIDs that carry no host traffic start from the routes of another LID on their switch. */
static void route_management(const struct switch_graph *switches, struct detour *detour,
			     struct route_tables *tables)
{
	int32_t *owners = route_graph_lid_owners(switches->graph, route_lft_size(tables));
	uint16_t *routed = xcalloc(switches->num_switches, sizeof(*routed));
	uint8_t *ports = xmalloc(switches->num_switches);

	for (uint32_t i = 0; i < switches->num_hosts; i++)
		routed[switches->graph->end_ports[switches->hosts[i]].sw] =
			switches->graph->end_ports[switches->hosts[i]].lid;
	for (unsigned lid = 1; lid <= switches->graph->top_lid; lid++) {
		const struct route_end_port *end;
		unsigned model;

		if (owners[lid] == ROUTE_NONE ||
		    switches->graph->end_ports[owners[lid]].kind == ROUTE_HOST)
			continue;
		end = &switches->graph->end_ports[owners[lid]];
		model = routed[end->sw] ? routed[end->sw] : lid;
		for (uint32_t sw = 0; sw < switches->num_switches; sw++)
			ports[sw] = route_lft(tables, sw)[model];
		detour_mend(detour, end, ports, false);
		lid_routes_write(tables, lid, ports);
		routed[end->sw] = lid;
	}
	free(ports);
	free(routed);
	free(owners);
}

/* Host routes on their way into the tables. */
struct draft {
	const struct switch_graph *switches;
	struct lid_set *set;
	int64_t *load;
	struct cdg *cdg; /* NULL if any will do */
	bool *tree;
	bool all_admitted; /* the dependencies that the routes take */
	bool disturbed;	   /* so many were refused that the balance is lost */
};

static struct draft draft_create(const struct switch_graph *switches)
{
	return (struct draft){ .switches = switches,
			       .set = lid_set_create(switches, NULL),
			       .load = xcalloc(switches->graph->num_ports, sizeof(int64_t)) };
}

/* Completes the routes within the dependencies, routes all other LIDs, and returns the tree. */
static bool *draft_finish(struct draft *draft, struct route_tables *tables)
{
	const struct switch_graph *switches = draft->switches;
	struct detour *detour = detour_create(switches, draft->cdg, draft->tree, draft->load);
	struct lid_set *set = draft->set;

	for (uint32_t i = 0; i < set->count; i++)
		detour_mend(detour, set->lids[i].end, set->lids[i].ports, draft->all_admitted);
	if (draft->disturbed)
		improve(switches, detour, set, draft->load);
	lid_set_write(set, tables);
	/* Far quicker than a search, which then gets only what the hosts' routes ruled out. */
	if (draft->cdg && switches->is_tree)
		updown_route_management(switches, tables);
	route_management(switches, detour, tables);
	detour_free(detour);
	cdg_free(draft->cdg);
	lid_set_free(set);
	free(draft->load);
	return draft->tree;
}

/* In most trees, shortest paths form no credit loop as they are. @tables is scratch. */
static void admit_all(struct draft *draft, struct route_tables *tables)
{
	const struct switch_graph *switches = draft->switches;
	struct survey *survey;

	lid_set_write(draft->set, tables);
	survey = survey_create(switches->graph, tables);
	draft->cdg = cdg_create(switches, switches->graph);
	if (cdg_admit_all(draft->cdg, survey_dependencies(survey)))
		draft->tree = spanning_tree_grow(switches, draft->cdg, NULL, true);
	draft->all_admitted = draft->tree;
	survey_free(survey);
}

static void admit_by_demand(struct draft *draft)
{
	struct demand *demand = demand_of(draft->switches, draft->set);
	double refused = 0;

	cdg_free(draft->cdg);
	draft->cdg = draft->switches->is_tree ? demand_keep_to_order(demand, &draft->tree) : NULL;
	if (!draft->cdg)
		draft->cdg = demand_admit_with_tree(demand, NULL, &draft->tree, &refused);
	draft->disturbed = refused > NEGLIGIBLE_SHARE;
	demand_free(demand);
}

static bool *route_balanced(const struct switch_graph *switches, const uint8_t *dimensions,
			    struct route_tables *tables)
{
	struct draft draft = draft_create(switches);

	balance_lids(switches, draft.set, draft.load, dimensions);
	if (switches->is_tree)
		admit_all(&draft, tables);
	if (!draft.all_admitted)
		admit_by_demand(&draft);
	return draft_finish(&draft, tables);
}

static double sample_bandwidth(const struct switch_graph *switches,
			       const struct route_tables *tables)
{
	return route_random_bandwidth(switches->graph, tables, switches->hosts, switches->num_hosts,
				      FLOWS_SAMPLED / MAX(switches->num_hosts, 64) + 1);
}

/* Routes in the order of dimensions have few dependencies, so few or none must be refused. */
static bool *route_any_shape(const struct switch_graph *switches, struct route_tables *tables)
{
	uint8_t *dimensions = switches->is_tree || switches->num_switches < FEWEST_FOR_DIMENSIONS ?
				      NULL :
				      dimensions_find(switches);
	struct route_tables *ordered = dimensions ? route_tables_copy(tables) : NULL;
	bool *tree = route_balanced(switches, NULL, tables), *other;

	if (!dimensions)
		return tree;
	other = route_balanced(switches, dimensions, ordered);
	if (sample_bandwidth(switches, ordered) > sample_bandwidth(switches, tables)) {
		route_tables_assign(tables, ordered);
		memcpy(tree, other, switches->graph->num_ports * sizeof(*tree));
	}
	route_tables_free(ordered);
	free(other);
	free(dimensions);
	return tree;
}

void fresh_route_shortest(const struct switch_graph *switches, struct route_tables *tables)
{
	struct draft draft = draft_create(switches);

	balance_lids(switches, draft.set, draft.load, NULL);
	draft_finish(&draft, tables);
}

bool *fresh_route(const struct switch_graph *switches, struct route_tables *tables)
{
	bool huge = (uint64_t)switches->num_hosts * switches->num_links > BALANCE_LIMIT;

	if ((!huge && !leaves_are_equal(switches)) || !fat_tree_route_hosts(switches, tables))
		return route_any_shape(switches, tables);
	updown_route_management(switches, tables);
	return spanning_tree_of_order(switches);
}

/* Empties the entries that do not lead nearer to the destination. @queue and @hops are scratch. */
static void clear_detours(const struct switch_graph *switches, const struct route_end_port *end,
			  uint8_t *ports, uint32_t *queue, uint32_t *hops)
{
	queue[0] = end->sw;
	switch_graph_spread(switches, queue, 1, hops);
	for (uint32_t sw = 0; sw < switches->num_switches; sw++)
		if (hops[sw] && hops[route_next_switch(switches->graph, sw, ports[sw])] >= hops[sw])
			ports[sw] = LFT_NO_PORT;
}

void fresh_route_nearly_safe(const struct switch_graph *switches, struct route_tables *tables)
{
	uint32_t *scratch = xcalloc(2 * (size_t)switches->num_switches, sizeof(*scratch));
	struct draft draft = draft_create(switches);
	const struct lid_set *set = draft.set;
	struct lid_reader reader = lid_reader_open(tables);

	free(route_balanced(switches, NULL, tables));
	for (const struct lid_routes *routes = set->lids; routes < set->lids + set->count;
	     routes++) {
		lid_routes_read(&reader, routes->lid, routes->ports);
		clear_detours(switches, routes->end, routes->ports, scratch,
			      scratch + switches->num_switches);
	}
	memset(tables->ports, LFT_NO_PORT, tables->num_switches * route_lft_size(tables));
	lid_set_add_load(switches, set, draft.load);
	draft_finish(&draft, tables);
	lid_reader_close(&reader);
	free(scratch);
}
