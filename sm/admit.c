/* Takes charge of new nodes and gives them LIDs. Nothing is written to a node before this. */
#include "sm/private.h"

#include "sm/routes/routes.h"
#include "sm/routes/table.h"
#include "sm/sa/sa.h"
#include "util/alloc.h"

static void take_charge(struct manager *sm, struct node *node)
{
	struct managed *state =
		xcalloc(1, sizeof(*state) + (node->num_ports + 1) * sizeof(*state->ports));

	state->sm = sm;
	node->owner = state;
	if (node_is_switch(node)) {
		state->table = table_create(node);
		/* It may have left and returned so quickly that the wiring looks as it did. */
		routes_force(sm->routes, false);
	}
	parts_call(node_admitted, sm, node);
	discovery_adopt(node, true);
	if (sm->up && !resets_cover(sm->resets, node))
		journal(sm, LOG_INFO, "node_added", &node->ports[0], NULL,
			"%s has joined the subnet", node_label(node).text);
}

void admit_release_port(struct port *port)
{
	struct managed_port *state = managed(port->node) ? managed_port(port) : NULL;

	if (!state)
		return;
	if (state->lease)
		lease_release(state->lease, loop_wall_ms(managed(port->node)->sm->loop));
	ports_release(port);
}

void admit_release_node(struct node *node)
{
	struct managed *state = managed(node);

	if (!state)
		return;
	ports_suspend(node);
	for_each_port(port, node)
		admit_release_port(port);
	state->sm->port_work -= state->busy_ports;
	if (state->table)
		table_destroy(state->table);
	discovery_adopt(node, false);
	free(state);
	node->owner = NULL;
}

static bool wants_lid(const struct port *port)
{
	const struct port *peer = port->peer;

	if (!port_is_end(port) || !managed(port->node) || managed_port(port)->lease)
		return false;
	if (!port->num)
		return !managed(port->node)->too_small;
	return peer && port->info.state > PORT_DOWN &&
	       !(managed(peer->node) && managed(peer->node)->too_small);
}

static unsigned highest_lid_in_use(const struct manager *sm)
{
	unsigned highest = 0;

	for_each_node(node, sm->fabric) {
		for_each_port(port, node) {
			if (!port_is_end(port) || !managed(node))
				break;
			if (port_lease(port))
				highest = MAX(highest, lease_last_lid(port_lease(port)));
			else if (!sm->reassign_lids && lid_is_unicast(port->info.lid) &&
				 port_carries_traffic(port))
				highest = MAX(highest, port->info.lid);
		}
	}
	return highest;
}

/* The smallest table sets the limit, but no port in use is renumbered to suit a new switch. */
static void find_lid_limit(struct manager *sm)
{
	unsigned highest = highest_lid_in_use(sm), needed = 0;

	/* If not even the largest table holds it, that LID does not work and is not worth keeping.
	 */
	for_each_node(node, sm->fabric)
		if (managed(node) && node->switch_info.linear_cap > highest)
			needed = highest;
	sm->lid_limit = LID_UNICAST_MAX + 1;
	for_each_node(node, sm->fabric) {
		if (!managed(node) || !node_is_switch(node))
			continue;
		managed(node)->too_small =
			node->switch_info.linear_cap <= MAX(needed, 1) &&
			(!port_carries_traffic(&node->ports[0]) || !node->switch_info.linear_cap);
		if (!managed(node)->too_small)
			sm->lid_limit = MIN(sm->lid_limit, node->switch_info.linear_cap);
	}
}

/*
 * Ports that are silent or cut off may use LIDs that we have never seen. These are all below the
 * top of the running switches' tables, as they were before we wrote to them.
 */
static void find_lid_floor(struct manager *sm)
{
	sm->lid_floor = 0;
	for_each_node(node, sm->fabric)
		if (node_is_switch(node) && port_carries_traffic(&node->ports[0]) &&
		    !sm->reassign_lids)
			sm->lid_floor = MAX(sm->lid_floor, node->switch_info.linear_top + 1U);
}

static void report_renumbering(struct manager *sm, const struct port *port, unsigned lid)
{
	const struct lease *holder = lid_table_owner(sm->lids, port->info.lid);
	const struct port *other =
		holder ? fabric_find_port(sm->fabric, holder->record.port_guid) : NULL;

	if (other && other != port && other->info.lid == port->info.lid)
		journal(sm, LOG_WARNING, "lid_changed", port, other,
			"%s had LID %u, as does %s; it gets LID %u", port_label(port).text,
			port->info.lid, port_label(other).text, lid);
	else
		journal(sm, LOG_WARNING, "lid_changed", port, NULL,
			"%s had LID %u, which does not fit this subnet's LMC or switch tables; it gets LID %u",
			port_label(port).text, port->info.lid, lid);
}

static void accept_lease(struct manager *sm, struct port *port)
{
	struct lease *lease = lid_table_find(sm->lids, port->guid);

	managed_port(port)->out_of_lids = !lease || !lease->present;
	if (managed_port(port)->out_of_lids)
		return;
	managed_port(port)->lease = lease;
	lease->registered &= port_carries_traffic(port);
	if (lid_is_unicast(port->info.lid) && port->info.lid != lease->record.lid &&
	    !sm->reassign_lids)
		report_renumbering(sm, port, lease->record.lid);
}

/* Returns the ports, to be freed, that needed a LID. */
static size_t assign_lids(struct manager *sm, struct port ***wanting)
{
	size_t count = 0, capacity = 0;
	struct port **ports = xgrow(NULL, &capacity, 1, sizeof(*ports)), **scratch;

	for_each_node(node, sm->fabric) {
		for_each_port(port, node) {
			if (!wants_lid(port))
				continue;
			ports = xgrow(ports, &capacity, count + 1, sizeof(*ports));
			ports[count++] = port;
		}
	}
	scratch = xmemdup(ports, count * sizeof(*ports));
	lid_table_assign(sm->lids, scratch, count,
			 &(struct lid_rules){ .lmc = sm->config->lmc,
					      .limit = sm->lid_limit,
					      .floor = sm->lid_floor,
					      .afresh = sm->reassign_lids,
					      .first = sm->fabric->origin });
	free(scratch);
	for (size_t i = 0; i < count; i++)
		accept_lease(sm, ports[i]);
	*wanting = ports;
	return count;
}

static bool loses_live_lids(const struct port *port)
{
	const struct lease *lease = port_lease(port);

	return lease && !node_is_switch(port->node) && port_carries_traffic(port) &&
	       (port->info.lid != lease->record.lid || port->info.lmc > lease->record.lmc);
}

void admit_nodes(struct manager *sm)
{
	bool first_admission = !managed(sm->fabric->origin->node), renumbers = false;
	struct port **ports;
	size_t count;

	for_each_node(node, sm->fabric)
		if (!managed(node) && discovery_knows(node))
			take_charge(sm, node);
	find_lid_limit(sm);
	if (first_admission)
		find_lid_floor(sm);
	/* On a running fabric, traps about what changed during discovery went to the last master.
	 */
	if (first_admission && sm->lid_floor)
		sm->next_sweep = 0;
	count = assign_lids(sm, &ports);
	sm->reassign_lids = false;
	routes_request(sm->routes, 0);
	for (size_t i = 0; i < count; i++)
		renumbers |= loses_live_lids(ports[i]);
	if (renumbers)
		sa_outdate_paths(sm, "hosts are getting new LIDs");
	parts_call(admitted, sm);
	for (size_t i = 0; i < count; i++)
		ports_step_node(ports[i]->node);
	free(ports);
}
