/* Decides which of the model's cables and LIDs routing gets to see. */
#include "sm/unicast/private.h"

#include "fabric/rate.h"
#include "routing/report/forecast.h"
#include "sm/ports/intent.h"
#include "sm/unicast/drains.h"
#include "sm/unicast/quarantine.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/work.h"

static unsigned lid_of(const struct port *port, unsigned *lmc, void *arg)
{
	const struct lid_assignment *assignment = port_assignment(port);

	*lmc = assignment ? assignment->record.lmc : 0;
	return assignment ? assignment->record.lid : 0;
}

static unsigned vls_of(const struct port *port, void *arg)
{
	const struct routes *routes = arg;

	return port->peer ? vl_count(intent_vls(port, routes->core->config)) : 1;
}

bool routes_port_is_stuck(const struct port *port)
{
	if (port->info.state == PORT_ACTIVE)
		return false;
	if (!port_assignment(port) || discovery_is_failing(port->node) || port_is_given_up(port))
		return true;
	return managed(port->node)->table && table_has_refused(managed(port->node)->table);
}

/* Whether packets that come in at @port go on by a table that cannot be read. */
static bool is_opaque(const struct port *port)
{
	return port->info.state == PORT_ACTIVE && discovery_is_failing(port->node) &&
	       !table_is_known(managed(port->node)->table);
}

static enum route_cable_use cable_use(const struct port *port, void *arg)
{
	const struct routes *routes = arg;

	if (!port_assignment(port) || is_opaque(port))
		return ROUTE_CABLE_NEVER;
	if (routes_port_is_stuck(port))
		return ROUTE_CABLE_AVOID_INACTIVE;
	if (quarantine_holds(routes, port))
		return ROUTE_CABLE_AVOID_FAULTY;
	return drains_cover(routes->drains, port) ? ROUTE_CABLE_AVOID : ROUTE_CABLE_USE;
}

static bool is_unwritable(const struct node *node, void *arg)
{
	const struct table *table = managed(node) ? managed(node)->table : NULL;
	const struct routes *routes = arg;

	return table && table_is_in_use(table) &&
	       (discovery_is_failing(node) || (table_has_refused(table) && !routes->retrying));
}

static bool has_branch(const struct port *port, void *arg)
{
	return ((const struct routes *)arg)->multicast.has_branch(port);
}

static bool is_unasked(const struct port *port, void *arg)
{
	return !port->peer && discovery_port_fault(port) == FAULT_NONE;
}

/*
 * A switch may be routed while it is still being asked who its neighbours are. On one that was
 * routed before, an Active port that has lost its neighbour is the far end of a lost cable.
 */
static bool is_unexplored(const struct port *port, void *arg)
{
	const struct routing *routing = routes_current(arg);
	int sw = routing ? route_graph_find_switch(routing->graph, port->node->guid) : ROUTE_NONE;

	if (port->info.state != PORT_ACTIVE)
		return false;
	return !is_unasked(port, arg) || sw == ROUTE_NONE ||
	       port->num > routing->graph->switches[sw].num_ports ||
	       routing->graph->ports[routing->graph->switches[sw].first_port + port->num]
		       .unexplored;
}

static uint64_t home_of(unsigned lid, void *arg)
{
	const struct lid_assignment *assignment =
		lid_table_owner(subnet_lids(((const struct routes *)arg)->subnet), lid);

	if (!assignment)
		return 0;
	return assignment->record.switch_guid ? assignment->record.switch_guid :
						assignment->record.port_guid;
}

static int compare_latest_first(const void *a, const void *b, void *lids)
{
	const struct route_absentee *x = a, *y = b;
	int64_t lead = lid_table_owner(lids, y->lid)->record.left_ms -
		       lid_table_owner(lids, x->lid)->record.left_ms;

	return lead ? (lead > 0) - (lead < 0) : x->lid - y->lid;
}

/* Of those that have been on one switch port, the last to leave is the one to come back. */
static size_t list_absentees(const struct routes *routes, struct route_absentee **absentees)
{
	size_t count = 0, capacity = 0;
	const struct lid_assignment *assignment;

	*absentees = NULL;
	for (size_t cursor = 0;
	     (assignment = lid_table_next(subnet_lids(routes->subnet), &cursor));) {
		const struct lid_record *record = &assignment->record;

		if ((assignment->present && !record->is_virtual) || !record->switch_guid ||
		    assignment_last_lid(assignment) >= subnet_lid_limit(routes->subnet))
			continue;
		*absentees = xgrow(*absentees, &capacity, count + 1, sizeof(**absentees));
		(*absentees)[count++] = (struct route_absentee){
			.guid = record->port_guid,
			.switch_guid = record->switch_guid,
			.switch_port = record->switch_port,
			.rate_mbps = assignment->rate_mbps,
			.lid = record->lid,
			.lmc = record->lmc,
			.kind = record->is_virtual     ? ROUTE_VIRTUAL :
				record->is_aggregation ? ROUTE_AGGREGATION :
							 ROUTE_HOST,
			.is_present = assignment->present,
			.name = record->name,
		};
	}
	if (count)
		qsort_r(*absentees, count, sizeof(**absentees), compare_latest_first,
			subnet_lids(routes->subnet));
	return count;
}

/* Entries for a port that has left stay in the switches, and must be kept free of loops. */
unsigned routes_highest_lid_forwarded(const struct routes *routes)
{
	unsigned assigned = 0, top = 0;

	for (unsigned lid = subnet_lid_limit(routes->subnet); !assigned && lid-- > 1;) {
		const struct lid_assignment *owner =
			lid_table_owner(subnet_lids(routes->subnet), lid);

		if (owner && assignment_last_lid(owner) == lid)
			assigned = lid;
	}
	for_each_node(node, subnet_fabric(routes->subnet)) {
		if (top >= assigned)
			break;
		if (node_is_switch(node))
			top = MAX(top, node->switch_info.linear_top);
	}
	return MIN(assigned, top);
}

struct route_graph *routes_graph_build(const struct routes *routes, const struct port *without)
{
	struct route_graph_hints hints = {
		.lid_of = lid_of,
		.cable_use = cable_use,
		.vls_of = vls_of,
		.is_unwritable = is_unwritable,
		.has_branch = has_branch,
		.is_unexplored = is_unexplored,
		.is_unasked = is_unasked,
		.home_of = home_of,
		.arg = (void *)routes,
		.top_lid = routes_highest_lid_forwarded(routes),
		.without = without,
		.largest_part = without,
	};
	struct route_absentee *absentees;
	struct route_graph *graph;

	whole_passes++;
	hints.num_absentees = list_absentees(routes, &absentees);
	hints.absentees = absentees;
	graph = route_graph_build(subnet_fabric(routes->subnet), &hints);
	free(absentees);
	return graph;
}

bool routes_graph_has_end(const struct routes *routes, const struct port *port)
{
	const struct route_graph *graph = routes->graph;
	int index = graph ? route_graph_find_end_port(graph, port->guid) : ROUTE_NONE;
	const struct route_end_port *end = index == ROUTE_NONE ? NULL : &graph->end_ports[index];
	const struct lid_assignment *assignment = end ? routes_assignment_of(routes, end) : NULL;
	bool is_aggregation = end && end->kind == ROUTE_AGGREGATION;

	if (!assignment || assignment->record.lmc != end->lmc ||
	    assignment->record.is_aggregation != is_aggregation ||
	    assignment->rate_mbps != end->rate_mbps)
		return false;
	if (!port->peer)
		return true;
	if (port->peer->node->guid != graph->switches[end->sw].guid || port->peer->num != end->port)
		return false;
	return !assignment->present || (port_rate_mbps(port) == end->rate_mbps &&
					node_is_aggregation(port->node) == is_aggregation);
}

/* Whether a cable that is to be avoided is used all the same depends on all others. */
static bool has_cable(const struct routes *routes, const struct port *port,
		      const struct route_port *cable)
{
	const struct port *peer = port->peer;
	void *arg = (void *)routes;

	if (!port_is_isl(port) || peer->node == port->node)
		return cable->peer == ROUTE_NONE &&
		       (!peer || port_is_isl(port) || routes_graph_has_end(routes, peer));
	return cable->peer != ROUTE_NONE && cable->peer_port == peer->num &&
	       routes->graph->switches[cable->peer].guid == peer->node->guid &&
	       cable_use(port, arg) == ROUTE_CABLE_USE && cable_use(peer, arg) == ROUTE_CABLE_USE &&
	       cable->vls == MIN(vls_of(port, arg), vls_of(peer, arg)) &&
	       cable->rate_mbps == MIN(port_rate_mbps(port), port_rate_mbps(peer));
}

/* The index of the switch in the round's graph; ROUTE_NONE unless it is as that has it. */
static int find_unchanged(const struct routes *routes, const struct node *node)
{
	const struct route_graph *graph = routes->graph;
	int sw = graph ? route_graph_find_switch(graph, node->guid) : ROUTE_NONE;
	int own = graph ? route_graph_find_end_port(graph, node->ports[0].guid) : ROUTE_NONE;

	if (sw == ROUTE_NONE || graph->switches[sw].num_ports != node->num_ports ||
	    graph->switches[sw].unwritable != is_unwritable(node, (void *)routes) ||
	    own == ROUTE_NONE || !port_assignment(node->ports) ||
	    graph->end_ports[own].lid != port_assignment(node->ports)->record.lid)
		return ROUTE_NONE;
	return sw;
}

bool routes_graph_has_switch(const struct routes *routes, const struct node *node)
{
	const struct route_graph *graph = routes->graph;
	int sw = find_unchanged(routes, node);

	if (sw == ROUTE_NONE)
		return false;
	for_each_external_port(port, node)
		if (!has_cable(routes, port,
			       &graph->ports[graph->switches[sw].first_port + port->num]))
			return false;
	return true;
}

static bool is_in_service(const struct port *port)
{
	return port->info.state == PORT_ACTIVE && port->peer->info.state == PORT_ACTIVE;
}

bool routes_graph_follow_switch(const struct routes *routes, struct route_graph *graph,
				const struct node *node)
{
	int sw = find_unchanged(routes, node);

	if (sw == ROUTE_NONE || graph->switches[sw].unwritable)
		return false;
	for_each_external_port(port, node) {
		struct route_port *cable =
			&graph->ports[graph->switches[sw].first_port + port->num];

		if (cable->unexplored || cable->avoided ||
		    (!port->peer && (port->info.state == PORT_ACTIVE || cable->was_host)))
			return false;
		if (!port->peer)
			*cable = (struct route_port){ .peer = ROUTE_NONE,
						      .avoided_peer = ROUTE_NONE };
		else if (!has_cable(routes, port, cable) ||
			 (port_is_isl(port) && (cable->inactive || !is_in_service(port))))
			return false;
	}
	return true;
}

struct port *routes_find_target(const struct routes *routes, const json_t *request,
				struct error *err)
{
	if (core_may_write(routes->core))
		return route_find_target(subnet_fabric(routes->subnet),
					 json_text_of(request, "target"), err);
	error_format(err, "this weftd is %s, and only a weftd that is the sole master can do that",
		     core_role_name(routes->core));
	return NULL;
}
