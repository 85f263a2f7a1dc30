/* Starts managing new nodes and gives them LIDs. */
#include "sm/subnet/private.h"

#include "sm/subnet/resets.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/work.h"

static void start_managing(struct subnet *subnet, struct node *node)
{
	struct managed *state =
		xcalloc(1, sizeof(*state) + (node_is_switch(node) ? 1 : node->num_ports + 1) *
						    sizeof(*state->ends));

	state->subnet = subnet;
	node->owner = state;
	core_post(subnet->core, CHANGE_NODE_MANAGED, .node = node);
	discovery_adopt(node, true);
	if (subnet->up && !resets_cover(subnet->resets, node))
		journal(subnet->core, LOG_INFO, "node_added", &node->ports[0], NULL,
			"%s has joined the subnet", node_label(node).text);
}

static struct managed_end *end_of(const struct port *port)
{
	return &managed(port->node)->ends[port->num];
}

void manage_release_port(struct subnet *subnet, struct port *port)
{
	vports_forget_port(subnet, port);
	if (!managed(port->node))
		return;
	if (is_end_port(port) && port_assignment(port))
		assignment_release(subnet->lids, port_assignment(port),
				   loop_wall_ms(subnet->core->loop));
	if (is_end_port(port))
		*end_of(port) = (struct managed_end){ 0 };
	core_post(subnet->core, CHANGE_PORT_RELEASED, .port = port);
}

void manage_release_node(struct subnet *subnet, struct node *node)
{
	struct managed *state = managed(node);

	for_each_port(port, node)
		manage_release_port(subnet, port);
	if (!state)
		return;
	core_post(subnet->core, CHANGE_NODE_RELEASED, .node = node);
	discovery_adopt(node, false);
	free(state);
	node->owner = NULL;
}

static bool wants_lid(const struct port *port)
{
	const struct port *peer = port->peer;

	if (!is_end_port(port) || !managed(port->node) || end_of(port)->assignment)
		return false;
	if (!port->num)
		return !managed(port->node)->too_small;
	return peer && port->info.state > PORT_DOWN &&
	       !(managed(peer->node) && managed(peer->node)->too_small);
}

static unsigned highest_lid_in_use(const struct subnet *subnet)
{
	unsigned highest = 0;

	for_each_node(node, subnet->fabric) {
		for_each_port(port, node) {
			if (!is_end_port(port) || !managed(node))
				break;
			if (port_assignment(port))
				highest = MAX(highest, assignment_last_lid(port_assignment(port)));
			else if (!subnet->reassign_lids && lid_is_unicast(port->info.lid) &&
				 port_carries_traffic(port))
				highest = MAX(highest, port->info.lid);
		}
	}
	return highest;
}

/* The smallest table sets the limit, but no port in use is renumbered to suit a new switch. */
static void find_lid_limit(struct subnet *subnet)
{
	unsigned highest = highest_lid_in_use(subnet), needed = 0, old_limit = subnet->lid_limit;
	bool has_changed = false;

	whole_passes++;
	/* A LID that not even the largest table holds does not work, so it is not kept. */
	for_each_node(node, subnet->fabric)
		if (managed(node) && node->switch_info.linear_cap > highest)
			needed = highest;
	subnet->lid_limit = LID_UNICAST_MAX + 1;
	subnet->is_limit_tight = false;
	for_each_node(node, subnet->fabric) {
		unsigned size = node->switch_info.linear_cap;
		bool too_small;

		if (!managed(node) || !node_is_switch(node))
			continue;
		too_small =
			size <= MAX(needed, 1) && (!port_carries_traffic(&node->ports[0]) || !size);
		has_changed |= too_small != managed(node)->too_small;
		managed(node)->too_small = too_small;
		subnet->is_limit_tight |= size <= MAX(highest, 1);
		if (!too_small)
			subnet->lid_limit = MIN(subnet->lid_limit, size);
	}
	if (has_changed || subnet->lid_limit != old_limit)
		subnet_touch_all(subnet);
}

static uintptr_t hash_table_size(const struct node *node)
{
	return managed(node) && node_is_switch(node) ?
		       hash_number(node->guid, node->switch_info.linear_cap) :
		       0;
}

/* It stands while the tables are the same, and each holds every LID that a port has. */
static bool lid_limit_stands(struct subnet *subnet, const struct node_set *touched)
{
	uintptr_t old_sizes = subnet->table_sizes.total;

	if (node_sum_update(&subnet->table_sizes, subnet, hash_table_size) != old_sizes ||
	    touched->is_all || subnet->is_limit_tight)
		return false;
	for_each_node(node, touched)
		for_each_port(port, node)
			if (is_end_port(port) && port->info.lid >= subnet->lid_limit)
				return false;
	return true;
}

/*
 * Ports that are silent or cut off may use LIDs that we have never seen. These are all below the
 * top of the running switches' tables, as they were before we wrote to them. Where no switch runs
 * yet, another master's LID may still show in the ports that it has written to.
 */
static void find_unseen_lids(struct subnet *subnet)
{
	unsigned own = subnet->fabric->sm_port->info.lid;

	subnet->lid_floor = 0;
	guid_map_clear(&subnet->master_lids);
	if (subnet->reassign_lids)
		return;
	for_each_node(node, subnet->fabric) {
		if (node_is_switch(node) && port_carries_traffic(&node->ports[0]))
			subnet->lid_floor =
				MAX(subnet->lid_floor, node->switch_info.linear_top + 1U);
		for_each_port(port, node)
			if (is_end_port(port) && port->info.sm_lid && port->info.sm_lid != own)
				guid_map_put(&subnet->master_lids, port->info.sm_lid, subnet);
	}
}

static void report_renumbering(struct subnet *subnet, const struct port *port, unsigned lid)
{
	const struct lid_assignment *holder = lid_table_owner(subnet->lids, port->info.lid);
	const struct port *other =
		holder ? fabric_find_end(subnet->fabric, holder->record.port_guid) : NULL;

	if (other && other != port && other->info.lid == port->info.lid)
		journal(subnet->core, LOG_WARNING, "lid_changed", port, other,
			"%s had LID %u, as does %s; it gets LID %u", port_label(port).text,
			port->info.lid, port_label(other).text, lid);
	else
		journal(subnet->core, LOG_WARNING, "lid_changed", port, NULL,
			"%s had LID %u, which does not fit this subnet's LMC or switch tables; it gets LID %u",
			port_label(port).text, port->info.lid, lid);
}

static void accept_assignment(struct subnet *subnet, struct port *port)
{
	struct lid_assignment *assignment = lid_table_find(subnet->lids, port->guid);

	end_of(port)->out_of_lids = !assignment || !assignment->present;
	subnet_touch_port(subnet, port); /* if it got none, that has the next round try again */
	if (end_of(port)->out_of_lids)
		return;
	end_of(port)->assignment = assignment;
	assignment->registered &= port_carries_traffic(port);
	if (lid_is_unicast(port->info.lid) && port->info.lid != assignment->record.lid &&
	    !subnet->reassign_lids)
		report_renumbering(subnet, port, assignment->record.lid);
}

struct port_list {
	struct port **ports;
	size_t count, capacity;
};

static void list_port(struct port_list *list, struct port *port)
{
	list->ports = xgrow(list->ports, &list->capacity, list->count + 1, sizeof(*list->ports));
	list->ports[list->count++] = port;
}

/* Returns the physical ports, to be freed, that needed a LID. */
static size_t assign_lids(struct subnet *subnet, const struct node_set *nodes,
			  struct port ***wanting)
{
	struct port_list list = { 0 };
	size_t count;

	list.ports = xgrow(NULL, &list.capacity, 1, sizeof(*list.ports));
	for_each_node(node, nodes) {
		for_each_port(port, node) {
			if (!wants_lid(port))
				continue;
			vports_yield_guid(subnet, port);
			list_port(&list, port);
		}
	}
	count = list.count;
	*wanting = xmemdup(list.ports, count * sizeof(*list.ports));
	for_each_node(node, nodes)
		for_each_port(port, node)
			for_each_vport(vport, port)
				if (vport_wants_lid(subnet, vport))
					list_port(&list, vport);
	lid_table_assign(subnet->lids, list.ports, list.count,
			 &(struct lid_rules){ .lmc = subnet->core->policy->lmc,
					      .now_ms = loop_wall_ms(subnet->core->loop),
					      .limit = subnet->lid_limit,
					      .floor = subnet->lid_floor,
					      .shunned = &subnet->master_lids,
					      .afresh = subnet->reassign_lids,
					      .first = subnet->fabric->sm_port });
	free(list.ports);
	for (size_t i = 0; i < count; i++)
		accept_assignment(subnet, (*wanting)[i]);
	for_each_node(node, nodes)
		for_each_port(port, node)
			if (port->vports)
				vports_manage(subnet, port);
	return count;
}

static bool loses_live_lids(const struct port *port)
{
	const struct lid_assignment *assignment = port_assignment(port);

	return assignment && !node_is_switch(port->node) && port_carries_traffic(port) &&
	       (port->info.lid != assignment->record.lid ||
		port->info.lmc > assignment->record.lmc);
}

struct node_set subnet_new_nodes(struct subnet *subnet)
{
	uint64_t cursor = MAX(subnet->manage_cursor, subnet->all_managed_cursor);
	struct node_set touched = subnet_touched(subnet, &cursor);

	for_each_node(node, &touched)
		if (!managed(node))
			return touched;
	subnet->all_managed_cursor = cursor;
	return touched;
}

uint32_t subnet_count_assignments(const struct subnet *subnet)
{
	return subnet->assignments;
}

void subnet_keep_lids(struct subnet *subnet)
{
	subnet->reassign_lids = false;
}

void subnet_manage_new_nodes(struct subnet *subnet)
{
	bool is_first = !managed(subnet->fabric->sm_port->node), renumbers = false;
	struct node_set touched = subnet_touched(subnet, &subnet->manage_cursor);
	struct port **ports;
	size_t count;

	for_each_node(node, &touched)
		if (!managed(node) && discovery_knows(node))
			start_managing(subnet, node);
	if (!lid_limit_stands(subnet, &touched)) {
		find_lid_limit(subnet);
		node_set_clear(&touched);
		touched = node_set_of_all(subnet->fabric);
	}
	if (is_first)
		find_unseen_lids(subnet);
	/* On a running fabric, traps raised during discovery went to the last master. */
	if (is_first && (subnet->lid_floor || subnet->master_lids.count))
		subnet_sweep_soon(subnet);
	count = assign_lids(subnet, &touched, &ports);
	if (is_first)
		lid_table_date_absences(subnet->lids, loop_wall_ms(subnet->core->loop));
	subnet->reassign_lids = false;
	subnet->assignments++;
	for (size_t i = 0; i < count; i++)
		renumbers |= loses_live_lids(ports[i]);
	if (renumbers)
		core_post(subnet->core, CHANGE_LIVE_LIDS);
	core_post(subnet->core, CHANGE_LIDS_ASSIGNED);
	for (size_t i = 0; i < count; i++)
		core_post(subnet->core, CHANGE_NODE_DUE, .node = ports[i]->node);
	for_each_node(node, &touched)
		for_each_port(port, node)
			if (port->vports)
				core_post(subnet->core, CHANGE_VPORTS, .port = port);
	node_set_clear(&touched);
	free(ports);
}
