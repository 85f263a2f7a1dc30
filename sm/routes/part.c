/* How routing is joined to the manager. */
#include "sm/routes/private.h"

#include "sm/routes/adaptive.h"
#include "sm/routes/drains.h"
#include "sm/routes/forecasts.h"
#include "sm/routes/quarantine.h"

static void start(struct manager *sm)
{
	sm->routes = routes_create(sm);
	sm->routes->quarantine = quarantine_create(sm);
	sm->routes->forecasts = forecasts_create(sm);
	sm->drains = drains_create(sm);
}

static void stop(struct manager *sm)
{
	drains_destroy(sm->drains);
	forecasts_destroy(sm->routes->forecasts);
	quarantine_destroy(sm->routes->quarantine);
	routes_destroy(sm->routes);
}

static void node_admitted(struct manager *sm, struct node *node)
{
	if (node_is_switch(node) && sm->routes->follows_another)
		table_disown(managed(node)->table);
	adaptive_check(sm, node);
}

static void reviewed(struct manager *sm, bool settled)
{
	sm->routes->follows_another &= !(settled && sm->writing);
}

/* A switch that was taken as fixed may be written to again. */
static void node_read(struct manager *sm, struct node *node, bool changed)
{
	const struct route_graph *graph = sm->routes->graph;
	int sw =
		graph && graph->num_fixed ? route_graph_find_switch(graph, node->guid) : ROUTE_NONE;

	if (sw != ROUTE_NONE && graph->switches[sw].fixed)
		routes_request(sm->routes, 0);
}

/*
 * If the far switch has failed, the traps of its other neighbours were routed through it and are
 * lost. Asking them saves a timeout, and makes one repair of what would be two.
 */
static void check_neighbours(struct node *node)
{
	for_each_external_port(port, node)
		if (port_is_trunk(port) && discovery_is_current(port->peer->node))
			discovery_look(port->peer->node, LOOK_CHECK);
}

static void link_down(struct manager *sm, struct port *port, struct port *peer)
{
	if (sm->writing && node_is_switch(port->node) && node_is_switch(peer->node))
		check_neighbours(peer->node);
	quarantine_note_failure(sm, port, peer);
}

static void sweep(struct manager *sm)
{
	routes_retry(sm->routes);
	adaptive_sweep(sm);
}

static void reconfigured(struct manager *sm)
{
	if (sm->routes->packet_life_time != sm->config->packet_life_time ||
	    sm->routes->policy != sm->policy)
		routes_force(sm->routes, false);
	else
		routes_request(sm->routes, 0);
}

static bool holds_port(const struct manager *sm, const struct port *port)
{
	return rollout_holds_cable(sm->routes, port);
}

static bool is_busy(const struct manager *sm)
{
	return !routes_are_idle(sm->routes);
}

static void describe(struct manager *sm, json_t *status)
{
	json_object_set_new(status, "rerouting", json_boolean(!routes_are_idle(sm->routes)));
	json_object_set_new(status, "rebalancing",
			    json_boolean(routes_are_rebalancing(sm->routes)));
	if (routes_plan(sm->routes) && routes_plan(sm->routes)->result->extent != ROUTE_ALL_STEPS)
		json_array_append_new(
			json_object_get(status, "warnings"),
			json_string(
				"some routes cannot be changed safely until every switch takes writes again"));
	if (route_policy_warning(sm->policy))
		json_array_append_new(json_object_get(status, "warnings"),
				      json_string(route_policy_warning(sm->policy)));
	adaptive_describe(sm, status);
	drains_describe(sm, status);
	quarantine_describe(sm, status);
}

static json_t *rebalance(struct manager *sm, const json_t *request, struct error *err)
{
	return manager_rebalance(sm, err) ? NULL : json_object();
}

static const struct control_command commands[] = {
	{ .name = "rebalance", .changes = true, .run = rebalance },
	{ .name = "drain", .changes = true, .run = drains_add },
	{ .name = "undrain", .changes = true, .run = drains_remove },
	{ .name = "whatif", .run = forecasts_ask },
	{ 0 },
};

const struct part routes_part = {
	.start = start,
	.stop = stop,
	.node_admitted = node_admitted,
	.node_reset = adaptive_check,
	.node_read = node_read,
	.reviewed = reviewed,
	.link_down = link_down,
	.sweep = sweep,
	.reconfigured = reconfigured,
	.holds_port = holds_port,
	.is_busy = is_busy,
	.describe = describe,
	.commands = commands,
};
