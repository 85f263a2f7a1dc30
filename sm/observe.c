/* What the manager does about each thing that discovery finds. */
#include "sm/private.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/keys/keys.h"
#include "sm/review.h"
#include "sm/routes/routes.h"
#include "sm/routes/table.h"

/* How long a repair waits for the rest of a fault to be seen, if discovery is not done sooner. */
#define REPAIR_DELAY (50 * NS_PER_MS)

static void note_news(struct manager *sm)
{
	sm->news = true;
	manager_decide_soon(sm);
}

static void resume_table(struct manager *sm, struct node *node, bool changed)
{
	struct table *table = managed(node) ? managed(node)->table : NULL;
	unsigned refusal;

	if (!table)
		return;
	table_resume(table);
	if (changed && table_is_behind(table, &refusal) && !refusal)
		routes_force(sm->routes, false);
	routes_poke(sm->routes);
}

static void on_node_read(struct node *node, bool changed, void *arg)
{
	struct manager *sm = arg;
	const struct port *origin = sm->fabric->origin;

	if (sm->owns_origin && node == origin->node && origin->info.sm_lid != origin->info.lid) {
		manager_rediscover(sm, "another manager has written to the local port");
		return;
	}
	if (changed)
		note_news(sm);
	parts_call(node_read, sm, node, changed);
	resume_table(sm, node, changed);
	ports_resume(node, changed);
}

static void on_node_reset(struct node *node, void *arg)
{
	struct managed *state = managed(node);

	if (!state)
		return;
	for_each_port(port, node)
		ports_doubt(port);
	if (state->table)
		table_doubt(state->table);
	parts_call(node_reset, state->sm, node);
	ports_step_node(node);
}

/* Another manager was master while we could not see it, so anything may have been rewritten. */
static void on_master_changed(struct port *port, void *arg)
{
	struct manager *sm = arg;
	const struct lease *own = port_lease(sm->fabric->origin);

	if (!sm->writing)
		manager_note_overwritten(sm);
	else if (own && port->info.sm_lid != own->record.lid)
		manager_rediscover(sm, "another manager has written to the subnet");
}

static void on_node_failed(struct node *node, void *arg)
{
	struct manager *sm = arg;

	ports_suspend(node);
	resume_table(sm, node, false);
	if (managed(node) && node_is_switch(node))
		routes_request(sm->routes, REPAIR_DELAY);
	note_news(sm);
}

static void on_node_renamed(struct node *node, const char *old_name, void *arg)
{
	struct manager *sm = arg;

	name_map_apply(sm->config->names, node);
	if (!strcmp(node->name, old_name))
		return;
	for_each_port(port, node)
		if (port_is_end(port) && port_lease(port))
			lease_describe(port_lease(port), port);
	if (sm->up)
		journal(sm, LOG_INFO, "node_renamed", &node->ports[0], NULL, "\"%s\" is now %s",
			old_name, node_label(node).text);
}

/* Whatever happens while a host is out of reach, it cannot be told. */
static void lose_touch(const struct port *port)
{
	if (port_is_end(port) && port_lease(port))
		port_lease(port)->registered = false;
}

static void on_node_removed(struct node *node, void *arg)
{
	struct manager *sm = arg;

	for_each_port(port, node)
		lose_touch(port);
	/* If it is our own cable, the others have not gone anywhere. */
	if (managed(node) && sm->up && !manager_is_alone(sm) && !resets_cover(sm->resets, node))
		journal(sm, LOG_INFO, "node_removed", &node->ports[0], NULL,
			"%s has left the subnet", node_label(node).text);
	parts_call(node_leaves, sm, node);
	admit_release_node(node);
	note_news(sm);
}

static void on_link_up(struct port *port, void *arg)
{
	ports_step(port);
	ports_step(port->peer);
	note_news(arg);
}

/* As far as the end that was read can tell. */
static const char *cause_of_loss(const struct port *port)
{
	if (port->info.phys_state == PHYS_DISABLED)
		return "the port was disabled";
	if (port->info.state == PORT_INIT)
		return "it was reset or recabled";
	return port->info.state == PORT_DOWN ? "no signal" : "the far end is out of reach";
}

static void on_link_down(struct port *port, struct port *peer, void *arg)
{
	bool trunk = node_is_switch(port->node) && node_is_switch(peer->node);
	struct manager *sm = arg;
	bool is_our_reset =
		resets_cover(sm->resets, port->node) || resets_cover(sm->resets, peer->node);

	note_news(sm);
	parts_call(link_down, sm, port, peer);
	lose_touch(port);
	lose_touch(peer);
	admit_release_port(port);
	admit_release_port(peer);
	if (!managed(port->node) || !managed(peer->node) || is_our_reset)
		return;
	/* With our own cable out, we cannot know about any other. */
	if (manager_is_alone(sm) && port != sm->fabric->origin && peer != sm->fabric->origin)
		return;
	journal(sm, trunk ? LOG_WARNING : LOG_INFO, "link_down", port, peer,
		"link down: %s to %s: %s", port_label(port).text, port_label(peer).text,
		cause_of_loss(port));
	if (trunk)
		routes_request(sm->routes, REPAIR_DELAY);
}

/* Any switch may have got what was meant for another, and what was read may be another's. */
static void on_recabled(struct port *port, void *arg)
{
	struct manager *sm = arg;

	if (!sm->rediscover)
		journal(sm, LOG_WARNING, "recabled", port, port->peer,
			"the cable of %s was exchanged while SMPs were using it, so some may have reached the wrong device",
			port_label(port).text);
	sm->wrote_astray = true;
	manager_rediscover(sm, "all tables are in doubt");
}

static void on_link_sure(struct port *port, void *arg)
{
	ports_step(port);
	ports_step(port->peer);
}

static void on_fault_changed(struct port *port, void *arg)
{
	note_news(arg);
}

static void on_idle(void *arg)
{
	struct manager *sm = arg;

	if (!sm->explored)
		sm->news = sm->explored = true;
	if (sm->news)
		manager_decide_soon(sm);
	else
		review_wake(sm->review);
}

const struct discovery_hooks manager_hooks = {
	.node_read = on_node_read,
	.node_reset = on_node_reset,
	.master_changed = on_master_changed,
	.node_failed = on_node_failed,
	.node_renamed = on_node_renamed,
	.node_removed = on_node_removed,
	.link_up = on_link_up,
	.link_down = on_link_down,
	.recabled = on_recabled,
	.link_sure = on_link_sure,
	.fault_changed = on_fault_changed,
	.idle = on_idle,
	.choose_key = keys_choose,
};
