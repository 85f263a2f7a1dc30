/* What routing does about each change, and what it has to report. */
#include "sm/unicast/private.h"

#include "sm/unicast/adaptive.h"
#include "sm/unicast/drains.h"
#include "sm/unicast/forecasts.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/preparer.h"
#include "sm/unicast/quarantine.h"
#include "sm/unicast/rebalancer.h"
#include "util/alloc.h"

static void add_switch(struct routes *routes, struct node *node)
{
	managed(node)->table = table_create(routes, node);
	/* It may have left and returned so quickly that the wiring looks as it did. */
	routes_force(routes, false);
	if (routes->follows_another)
		table_disown(managed(node)->table);
	adaptive_check(routes, node);
}

static void resume_table(struct routes *routes, struct table *table, bool changed)
{
	unsigned refusal;

	table_resume(table);
	if (changed && table_is_behind(table, &refusal) && !refusal)
		routes_force(routes, false);
	routes_poke(routes);
}

/* A switch that was taken as unwritable may be written to again. */
static void check_unwritable(struct routes *routes, const struct node *node)
{
	const struct route_graph *graph = routes->graph;
	int sw = graph && graph->num_unwritable ? route_graph_find_switch(graph, node->guid) :
						  ROUTE_NONE;

	if (sw != ROUTE_NONE && graph->switches[sw].unwritable)
		routes_request(routes, 0);
}

/*
 * If the far switch has failed, the traps of its other neighbours were routed through it and are
 * lost. Asking them saves a timeout, and makes one repair of what would be two.
 */
static void check_neighbours(struct node *node)
{
	for_each_external_port(port, node)
		if (port_is_isl(port) && discovery_is_current(port->peer->node))
			discovery_poll(port->peer->node, POLL_CHECK);
}

static void link_down(struct routes *routes, struct port *port, struct port *peer)
{
	bool is_isl = node_is_switch(port->node) && node_is_switch(peer->node);
	bool loses_end =
		subnet_is_alone(routes->subnet) ||
		(!is_isl &&
		 (node_is_switch(port->node) == node_is_switch(peer->node) ||
		  !routes_graph_has_end(routes, node_is_switch(port->node) ? peer : port)));

	if (core_may_write(routes->core) && is_isl)
		check_neighbours(peer->node);
	if (managed(port->node) && managed(peer->node) && managed(port->node)->table &&
	    managed(peer->node)->table)
		routes_request_repair(routes);
	if (is_isl || loses_end)
		routes->is_graph_doubted = true;
	if (loses_end)
		preparer_drop_graph(routes->preparer);
}

/* A host that leaves stays in the graph, so neither that nor its return calls for a new one. */
static void follow_model(struct routes *routes)
{
	struct node_set touched = subnet_touched(routes->subnet, &routes->cursor);
	bool stands =
		!touched.is_all && routes->graph && !routes->forced && !routes->is_graph_doubted;

	for_each_node(node, &touched)
		stands = stands && (!node_is_switch(node) || routes_graph_has_switch(routes, node));
	node_set_clear(&touched);
	routes->is_graph_doubted = false;
	preparer_follow_model(routes->preparer);
	if (stands)
		routes_poke(routes);
	else
		routes_request_for_touched(routes, 0);
}

/* One that returns to its place is in the graph still. */
static void add_vport(struct routes *routes, const struct port *vport)
{
	const struct route_graph *graph = routes->graph;
	int index = graph ? route_graph_find_end_port(graph, vport->guid) : ROUTE_NONE;

	if (vport_lid_holder(vport) == vport &&
	    (index == ROUTE_NONE || !routes_assignment_of(routes, &graph->end_ports[index])))
		routes_request(routes, 0);
}

static void reconfigured(struct routes *routes)
{
	if (routes->packet_life_time != routes->core->config->packet_life_time ||
	    routes->job_policy != core_route_policy(routes->core))
		routes_force(routes, false);
	else
		routes_request(routes, 0);
}

static void route_around(struct routes *routes)
{
	preparer_drop_graph(routes->preparer);
	routes_request_repair(routes);
}

static void on_switch_change(struct routes *routes, struct node *node, const struct change *change)
{
	struct table *table = managed(node)->table;

	switch (change->kind) {
	case CHANGE_NODE_MANAGED:
		add_switch(routes, node);
		break;
	case CHANGE_NODE_READ:
		resume_table(routes, table, change->flag);
		check_unwritable(routes, node);
		break;
	case CHANGE_NODE_RESET:
		table_invalidate(table);
		adaptive_check(routes, node);
		/* The poll that has found this out may never end, and so bring no round. */
		if (discovery_is_failing(node))
			route_around(routes);
		break;
	case CHANGE_NODE_SILENT:
		resume_table(routes, table, false);
		route_around(routes);
		break;
	case CHANGE_NODE_RELEASED:
		table_destroy(table);
		break;
	default:
		break;
	}
}

static void on_change(void *self, const struct change *change)
{
	struct routes *routes = self;

	if (change->node && node_is_switch(change->node) && managed(change->node))
		on_switch_change(routes, change->node, change);
	switch (change->kind) {
	case CHANGE_MODEL_DROPPED:
		routes_reset(routes);
		break;
	case CHANGE_LINK_DOWN:
		if (!change->flag)
			quarantine_note_failure(routes, change->port, change->peer);
		link_down(routes, change->port, change->peer);
		break;
	case CHANGE_LIDS_ASSIGNED:
		follow_model(routes);
		break;
	case CHANGE_VPORT_MANAGED:
		add_vport(routes, change->port);
		break;
	case CHANGE_PORT_GIVEN_UP:
		routes_request(routes, 0);
		break;
	case CHANGE_PORT_ACTIVE:
		if (change->port->peer && change->port->peer->info.state == PORT_ACTIVE)
			routes_poke(routes);
		break;
	case CHANGE_SWEEP:
		routes_retry(routes);
		adaptive_sweep(routes);
		break;
	case CHANGE_CHECKED:
		routes->follows_another &= !(change->flag && core_may_write(routes->core));
		break;
	case CHANGE_POLICY:
		drains_follow(routes, change->policy);
		break;
	case CHANGE_CONFIG:
		reconfigured(routes);
		break;
	default:
		break;
	}
}

static bool forwards(const struct node *sw)
{
	return table_is_usable(managed(sw)->table);
}

static bool holds_port(void *self, const struct port *port)
{
	const struct routes *routes = self;

	return rollout_holds_cable(routes, port) || routes->multicast.holds(port);
}

static bool is_busy(void *arg)
{
	const struct routes *routes = arg;

	return !routes_are_idle(routes);
}

static bool has_work_ahead(void *arg)
{
	const struct routes *routes = arg;

	return rebalancer_is_busy(routes->rebalancer);
}

static void find_problems(void *arg, struct problem_search *search)
{
	struct routes *routes = arg;
	unsigned refusal;

	if (routes_failure(routes))
		problem_report(search, "routing_failed", NULL,
			       "the switches keep the tables they have: %s",
			       routes_failure(routes));
	for_each_node(node, search->nodes) {
		bool is_behind;

		if (!managed(node) || !managed(node)->table)
			continue;
		is_behind = table_is_behind(managed(node)->table, &refusal);
		if (!refusal)
			continue;
		problem_keep(search, node);
		if (is_behind && !discovery_is_failing(node) && !managed(node)->too_small)
			problem_report(
				search, "refused", node->ports,
				"%s refuses its forwarding table (status 0x%04x); restart it, or check its firmware",
				node_label(node).text, refusal);
	}
}

static void describe(void *arg, json_t *status)
{
	struct routes *routes = arg;

	json_object_set_new(status, "rerouting", json_boolean(!routes_are_idle(routes)));
	json_object_set_new(status, "rebalancing", json_boolean(has_work_ahead(routes)));
	if (routes_current(routes) && routes_current(routes)->result->extent != ROUTE_ALL_STEPS)
		status_warn(
			status,
			"some routes cannot be changed safely until every switch takes writes again");
	if (route_policy_warning(core_route_policy(routes->core)))
		json_array_append_new(
			json_object_get(status, "warnings"),
			json_string(route_policy_warning(core_route_policy(routes->core))));
	adaptive_describe(routes, status);
	drains_describe(routes, status);
	quarantine_describe(routes, status);
	jobs_describe(routes->jobs, status);
}

static json_t *rebalance(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;

	if (!core_may_write(routes->core)) {
		error_format(err, "this weftd is %s, and only the one master may change routes",
			     core_role_name(routes->core));
		return NULL;
	}
	routes_force(routes, true);
	core_post(routes->core, CHANGE_STATUS);
	return json_object();
}

static const struct control_command commands[] = {
	{ .name = "rebalance", .changes = true, .run = rebalance },
	{ .name = "drain", .changes = true, .begin = drains_add },
	{ .name = "undrain", .changes = true, .begin = drains_remove },
	{ .name = "whatif", .run = forecasts_ask },
	{ .name = "job_start", .changes = true, .begin = jobs_start },
	{ .name = "job_end", .changes = true, .run = jobs_end },
	{ .name = "job_list", .run = jobs_list },
	{ 0 },
};

struct routes *routes_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
			     struct ports *ports)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .has_work_ahead = has_work_ahead,
						    .find_problems = find_problems,
						    .describe = describe,
						    .commands = commands };
	struct routes *routes = xmalloc(sizeof(*routes));

	*routes = (struct routes){ .core = core, .subnet = subnet, .keeper = keeper };
	routes_init(routes);
	quarantine_create(routes);
	routes->forecasts = forecasts_create(routes);
	drains_create(routes);
	ports_set_routing(ports,
			  &(struct port_routing){ forwards, routes_reach, holds_port, routes });
	core_register(core, &subsystem, routes);
	return routes;
}

void routes_set_multicast(struct routes *routes, const struct multicast_view *view)
{
	routes->multicast = *view;
}

bool routes_is_drained(const struct routes *routes, const struct port *port)
{
	return drains_cover(routes->drains, port);
}

void routes_destroy(struct routes *routes)
{
	drains_destroy(routes->drains);
	forecasts_destroy(routes->forecasts);
	quarantine_destroy(routes->quarantine);
	routes_release(routes);
	free(routes);
}
