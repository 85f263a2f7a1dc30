/*
 * Directed routes. The switches form a tree of "upstream" ports rooted at the local port, and a
 * route is read off that tree at the moment an SMP is sent.
 */
#include "mad/discovery/private.h"

#include "util/alloc.h"
#include "util/work.h"

static bool append_hop(struct smp_route *route, unsigned port)
{
	if (route->path.hops == DR_MAX_HOPS)
		return false;
	route->path.ports[++route->path.hops] = port;
	return true;
}

/* The port by which SMPs for @port's agent leave the node before it; NULL if there is none. */
static const struct port *last_hop(const struct port *port)
{
	const struct port *arrival = node_is_switch(port->node) ? port->node->scan->upstream : port;
	const struct port *from = arrival ? arrival->peer : NULL;

	return from && (node_is_switch(from->node) || is_sm_port(from)) ? from : NULL;
}

void paths_choose_key(const struct discovery *discovery, const struct port *port, bool beyond,
		      struct smp_route *route)
{
	route->m_key = discovery->hooks.choose_key ?
			       discovery->hooks.choose_key(port, beyond, route, discovery->arg) :
			       discovery->m_key;
}

static bool find_path(const struct port *port, struct smp_route *route)
{
	uint8_t backwards[DR_MAX_HOPS];
	unsigned hops = 0;

	while (!is_sm_port(end_port_of(port))) {
		port = last_hop(port);
		if (!port || hops == DR_MAX_HOPS)
			return false;
		backwards[hops++] = port->num;
	}
	while (hops)
		append_hop(route, backwards[--hops]);
	return true;
}

bool discovery_route(const struct port *port, struct smp_route *route)
{
	if (!find_path(port, route))
		return false;
	paths_choose_key(port->node->scan->discovery, port, false, route);
	return true;
}

bool discovery_rely_on_route(const struct port *port, struct smp_route *route)
{
	if (!discovery_route(port, route))
		return false;
	while (!is_sm_port(end_port_of(port))) {
		port = last_hop(port);
		port_scan(port)->relied_on = true;
	}
	return true;
}

bool paths_explore(const struct port *port, struct smp_route *route)
{
	if (!discovery_route(port, route))
		return false;
	while (!is_sm_port(end_port_of(port))) {
		port = last_hop(port);
		port_scan(port)->explored_in = port->node->scan->discovery->exploration;
	}
	return true;
}

bool discovery_route_beyond(const struct port *port, struct smp_route *route)
{
	if (!find_path(port, route) || !append_hop(route, port->num))
		return false;
	paths_choose_key(port->node->scan->discovery, port, true, route);
	return true;
}

void paths_invalidate(struct discovery *discovery)
{
	discovery->are_paths_stale = true;
	timer_start_within(&discovery->repath, 0);
}

static bool is_reached_by_sound_route(const struct port *port)
{
	for (unsigned hops = 0; port && !port->node->scan->failing && hops < DR_MAX_HOPS; hops++) {
		if (is_sm_port(end_port_of(port)))
			return true;
		port = last_hop(port);
	}
	return false;
}

/* Returns whether the switch has a route without @lost, and no longer one than it had. */
static bool do_without(const struct port *lost)
{
	struct node *node = lost->node;

	if (node->scan->upstream != lost)
		return true;
	for_each_external_port(port, node) {
		if (port_is_isl(port) && port->peer->node->scan->depth < node->scan->depth &&
		    is_reached_by_sound_route(port->peer)) {
			node->scan->upstream = port;
			return true;
		}
	}
	return false;
}

/* No route leads through an adapter, but for the local one. */
void paths_lose_cable(const struct port *port, const struct port *peer)
{
	struct discovery *discovery = port->node->scan->discovery;
	const struct node *far = node_is_switch(port->node) ? peer->node : port->node;

	if (node_is_switch(port->node) && node_is_switch(peer->node) && do_without(port) &&
	    do_without(peer))
		return;
	if (node_is_switch(port->node) == node_is_switch(peer->node) ||
	    far == discovery->fabric->sm_port->node) {
		paths_invalidate(discovery);
		return;
	}
	node_guids_add(&discovery->unplugged, far);
	timer_start_within(&discovery->repath, 0);
}

struct search {
	struct node **queue;
	size_t length;
	unsigned rotation;
};

static void cross(struct search *search, const struct port *port)
{
	struct node *far = port->peer ? port->peer->node : NULL;

	if (!far || far->scan->reached)
		return;
	far->scan->reached = true;
	far->scan->depth = port->node->scan->depth + 1;
	if (node_is_switch(far)) {
		far->scan->upstream = port->peer;
		search->queue[search->length++] = far;
	}
}

static void spread(struct search *search, bool through_failing)
{
	for (size_t i = 0; i < search->length; i++) {
		const struct node *node = search->queue[i];

		if (node->scan->failing && !through_failing)
			continue;
		for (unsigned n = 0; n < node->num_ports; n++)
			cross(search, &node->ports[1 + (n + search->rotation) % node->num_ports]);
	}
}

/* Breadth first, and through a switch that does not answer only where there is no other way. */
static void mark_reachable(struct discovery *discovery)
{
	struct fabric *fabric = discovery->fabric;
	struct search search = { .queue = xcalloc(fabric->num_nodes, sizeof(*search.queue)),
				 .rotation = discovery->rotation };

	for_each_node(node, fabric)
		node->scan->reached = node == fabric->sm_port->node;
	if (node_is_switch(fabric->sm_port->node))
		search.queue[search.length++] = fabric->sm_port->node;
	else
		cross(&search, fabric->sm_port);
	spread(&search, false);
	spread(&search, true);
	free(search.queue);
}

/* An adapter may stay while one of its ports goes with the switch that it is cabled to. */
static void cut_off(struct node *node)
{
	for_each_external_port(port, node) {
		struct port *peer = port->peer;

		probe_abandon(port);
		if (!peer || !peer->node->scan->reached)
			continue;
		port_unlink(port);
		peer->info.state = PORT_NO_CHANGE;
		CALL_HOOK(node->scan->discovery, link_down, peer, port);
	}
}

static void remove_unreachable(struct discovery *discovery)
{
	struct fabric *fabric = discovery->fabric;
	size_t before = fabric->num_nodes;

	whole_passes++;
	discovery->are_paths_stale = false;
	discovery->unplugged.count = 0;
	mark_reachable(discovery);
	for_each_node(node, fabric)
		if (!node->scan->reached)
			cut_off(node);
	for (size_t i = fabric->num_nodes; i--;)
		if (!fabric->nodes[i]->scan->reached)
			discovery_remove_node(fabric->nodes[i]);
	if (fabric->num_nodes == before)
		return;
	for_each_node(node, fabric)
		probe_renew_claims(node);
}

static bool has_cable(const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer)
			return true;
	return false;
}

static void remove_unplugged(struct discovery *discovery)
{
	struct node_set adapters = { 0 };

	node_set_recall(&adapters, discovery->fabric, &discovery->unplugged);
	node_set_sort(&adapters);
	while (adapters.num_nodes) {
		struct node *node = adapters.nodes[--adapters.num_nodes];

		if (has_cable(node))
			continue;
		cut_off(node);
		discovery_remove_node(node);
	}
	node_set_clear(&adapters);
}

void paths_rebuild(void *arg)
{
	struct discovery *discovery = arg;

	if (discovery->are_paths_stale)
		remove_unreachable(discovery);
	else
		remove_unplugged(discovery);
	timer_start(&discovery->idle, 0);
}

void paths_suspect(struct node *node)
{
	struct discovery *discovery = node->scan->discovery;

	for_each_external_port(port, node) {
		const struct port *hop = port->peer;

		/* Its neighbours know whether it has lost power. */
		if (hop && (node_is_switch(hop->node) || is_sm_port(hop)))
			discovery_poll(hop->node, POLL_CHECK);
		if (node_is_switch(node) && port != node->scan->upstream)
			continue;
		for (unsigned n = 0; hop && n < DR_MAX_HOPS && !is_sm_port(end_port_of(hop)); n++) {
			hop = last_hop(hop);
			if (hop)
				discovery_poll(hop->node, POLL_CHECK);
		}
	}
	discovery->rotation++;
	paths_invalidate(discovery);
}
