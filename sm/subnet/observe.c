/* What the manager does about each thing that discovery finds. */
#include "sm/subnet/private.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/subnet/keys.h"
#include "sm/subnet/resets.h"

static void on_node_read(struct node *node, bool changed, void *arg)
{
	struct subnet *subnet = arg;
	const struct port *sm_port = subnet->fabric->sm_port;

	if (subnet->owns_sm_port && node == sm_port->node &&
	    sm_port->info.sm_lid != sm_port->info.lid) {
		subnet_invalidate(subnet, "another manager has written to the local port");
		return;
	}
	if (changed)
		core_post(subnet->core, CHANGE_MODEL);
	if (changed && subnet->core->policy->names)
		name_map_apply(subnet->core->policy->names, node);
	core_post(subnet->core, CHANGE_NODE_READ, .node = node, .flag = changed);
	core_post(subnet->core, CHANGE_NODE_WRITABLE, .node = node, .flag = changed);
}

static void on_altered(struct port *port, void *subnet)
{
	subnet_touch_port(subnet, port);
}

static void on_node_reset(struct node *node, void *arg)
{
	struct subnet *subnet = arg;

	if (!managed(node))
		return;
	core_post(subnet->core, CHANGE_NODE_RESET, .node = node);
	core_post(subnet->core, CHANGE_NODE_DUE, .node = node);
}

static void on_top_lowered(struct node *node, void *arg)
{
	struct subnet *subnet = arg;

	if (managed(node))
		core_post(subnet->core, CHANGE_TOP_LOWERED, .node = node);
}

/* Another manager was master while we could not see it, so anything may have been rewritten. */
static void on_master_changed(struct port *port, void *arg)
{
	struct subnet *subnet = arg;
	const struct port *sm_port = subnet->fabric->sm_port;
	const struct lid_assignment *own = port_assignment(sm_port);

	if (!core_may_write(subnet->core))
		core_post(subnet->core, CHANGE_FOREIGN_WRITE);
	else if (port->info.sm_lid != (own ? own->record.lid : sm_port->info.lid))
		subnet_invalidate(subnet, "another manager has written to the subnet");
}

static void on_node_failed(struct node *node, void *arg)
{
	struct subnet *subnet = arg;

	core_post(subnet->core, CHANGE_NODE_SILENT, .node = node);
	core_post(subnet->core, CHANGE_MODEL);
}

void observe_name(const struct node *node)
{
	for_each_port(port, node)
		if (is_end_port(port) && port_assignment(port))
			assignment_describe(managed(node)->subnet->lids, port_assignment(port),
					    port);
}

static void on_node_renamed(struct node *node, const char *old_name, void *arg)
{
	struct subnet *subnet = arg;

	name_map_apply(subnet->core->policy->names, node);
	if (!strcmp(node->name, old_name))
		return;
	observe_name(node);
	if (subnet->up)
		journal(subnet->core, LOG_INFO, "node_renamed", &node->ports[0], NULL,
			"\"%s\" is now %s", old_name, node_label(node).text);
}

/* Whatever happens while a host is out of reach, it cannot be told. */
static void lose_touch(const struct port *port)
{
	if (is_end_port(port) && port_assignment(port))
		port_assignment(port)->registered = false;
}

static bool has_events(const struct subnet *subnet, const struct node *node)
{
	return managed(node) || (subnet->watch && subnet->up && discovery_knows(node));
}

static void on_node_removed(struct node *node, void *arg)
{
	struct subnet *subnet = arg;

	for_each_port(port, node)
		lose_touch(port);
	/* If it is our own cable, the others have not gone anywhere. */
	if (has_events(subnet, node) && subnet->up && !subnet_is_alone(subnet) &&
	    !resets_cover(subnet->resets, node))
		journal(subnet->core, LOG_INFO, "node_removed", &node->ports[0], NULL,
			"%s has left the subnet", node_label(node).text);
	core_post(subnet->core, CHANGE_NODE_LEFT, .node = node);
	manage_release_node(subnet, node);
	core_post(subnet->core, CHANGE_MODEL);
}

static void on_link_up(struct port *port, void *arg)
{
	struct subnet *subnet = arg;

	core_post(subnet->core, CHANGE_LINK_UP, .port = port);
	core_post(subnet->core, CHANGE_MODEL);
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
	bool isl = node_is_switch(port->node) && node_is_switch(peer->node);
	struct subnet *subnet = arg;
	bool is_our_reset = resets_note_down(subnet->resets, port, peer);
	bool is_awaited = resets_cover(subnet->resets, port->node) ||
			  resets_cover(subnet->resets, peer->node);

	core_post(subnet->core, CHANGE_MODEL);
	core_post(subnet->core, CHANGE_LINK_DOWN, .port = port, .peer = peer, .flag = is_our_reset);
	lose_touch(port);
	lose_touch(peer);
	manage_release_port(subnet, port);
	manage_release_port(subnet, peer);
	if (!has_events(subnet, port->node) || !has_events(subnet, peer->node) || is_awaited)
		return;
	/* With our own cable out, we cannot know about any other. */
	if (subnet_is_alone(subnet) && port != subnet->fabric->sm_port &&
	    peer != subnet->fabric->sm_port)
		return;
	journal(subnet->core, isl ? LOG_WARNING : LOG_INFO, "link_down", port, peer,
		"link down: %s to %s: %s", port_label(port).text, port_label(peer).text,
		is_our_reset ? "weftd reset it" : cause_of_loss(port));
}

/* Any switch may have got what was meant for another, and what was read may be another's. */
static void on_recabled(struct port *port, void *arg)
{
	struct subnet *subnet = arg;

	if (!subnet->invalid)
		journal(subnet->core, LOG_WARNING, "recabled", port, port->peer,
			"the cable of %s was exchanged while SMPs were using it, so some may have reached the wrong device",
			port_label(port).text);
	subnet_note_stray_writes(subnet, "all tables are in doubt");
}

static void on_misled(void *subnet)
{
	subnet_invalidate(subnet, "a cable was exchanged during discovery");
}

static void on_link_sure(struct port *port, void *arg)
{
	core_post(((struct subnet *)arg)->core, CHANGE_LINK_UP, .port = port);
}

static void on_fault_changed(struct port *port, void *arg)
{
	subnet_touch_port(arg, port);
	core_post(((struct subnet *)arg)->core, CHANGE_MODEL);
}

void observe_idle(void *arg)
{
	struct subnet *subnet = arg;

	if (!subnet->explored && vports_are_awaited(subnet))
		return;
	if (!subnet->explored) {
		subnet->explored = true;
		core_post(subnet->core, CHANGE_MODEL);
	}
	core_post(subnet->core, CHANGE_DISCOVERY_IDLE);
}

const struct discovery_hooks observe_hooks = {
	.node_read = on_node_read,
	.altered = on_altered,
	.node_reset = on_node_reset,
	.top_lowered = on_top_lowered,
	.master_changed = on_master_changed,
	.node_failed = on_node_failed,
	.node_renamed = on_node_renamed,
	.node_removed = on_node_removed,
	.link_up = on_link_up,
	.link_down = on_link_down,
	.recabled = on_recabled,
	.misled = on_misled,
	.link_sure = on_link_sure,
	.fault_changed = on_fault_changed,
	.idle = observe_idle,
	.choose_key = keys_choose,
};
