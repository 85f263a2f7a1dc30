/* How far a change of one port's membership has come, for whoever waits for it. */
#include "sm/ports/pkeys.h"

#include "sm/ports/private.h"

static struct port *find_member(const struct ports *ports, uint64_t guid)
{
	struct port *port = fabric_find_end(subnet_fabric(ports->subnet), guid);

	return port && port_assignment(port) ? port : NULL;
}

static bool is_being_set_up(const struct port *port)
{
	const struct access *access = access_of(port);

	if (!port_is_in_reach(port))
		return false;
	return port_is_busy(port) || (!pkey_table_is_right(port) &&
				      (access->gate_closed || timer_pending(&access->stepping) ||
				       !discovery_is_current(port->node)));
}

bool pkeys_are_under_way(const struct ports *ports, uint64_t guid)
{
	const struct port *end = find_member(ports, guid);

	return end && (is_being_set_up(end) || (facing_of(end) && is_being_set_up(end->peer)));
}

bool pkeys_are_in_force(const struct ports *ports, uint64_t guid, uint16_t key)
{
	const struct port *end = find_member(ports, guid);

	return end && pkey_table_holds(end, key) &&
	       (!port_is_filtered(end) || pkey_table_holds(end->peer, key));
}

/* Whether it may hold more of this partition than it should. */
static bool may_exceed(const struct port *port, uint16_t pkey)
{
	const struct key_list *wanted = access_wanted(port);

	if (!pkeys_capacity(port))
		return false;
	if (!wanted || !pkey_table_is_read(port))
		return true;
	return (pkey_table_holds(port, pkey) && !key_list_covers(wanted, pkey)) ||
	       (pkey_table_holds(port, pkey | PKEY_FULL_MEMBER) &&
		!key_list_covers(wanted, pkey | PKEY_FULL_MEMBER));
}

static bool leads_to_silence(const struct port *port)
{
	return !port->peer && port->info.state == PORT_ACTIVE;
}

/* NULL if that is not in the model. */
static struct port *last_switch_port(const struct ports *ports, const struct lid_assignment *host)
{
	struct node *sw = fabric_find_node(subnet_fabric(ports->subnet), host->record.switch_guid);

	return sw && host->record.switch_port <= sw->num_ports ?
		       &sw->ports[host->record.switch_port] :
		       NULL;
}

/* Any such link that had no host may lead to a switch that is missing. */
static const struct port *find_link_to_silent_switch(const struct ports *ports)
{
	struct guid_map had_host = { 0 }; /* by the address of the port */
	const struct lid_assignment *each;
	const struct port *found = NULL;

	for (size_t cursor = 0; (each = lid_table_next(subnet_lids(ports->subnet), &cursor));) {
		struct port *port = last_switch_port(ports, each);

		if (port && leads_to_silence(port))
			guid_map_put(&had_host, (uintptr_t)port, port);
	}
	for_each_node(node, subnet_fabric(ports->subnet))
		for_each_external_port(port, node)
			if (!found && leads_to_silence(port) &&
			    !guid_map_get(&had_host, (uintptr_t)port))
				found = port;
	guid_map_clear(&had_host);
	return found;
}

/* A port that has been silent since this master started is in no model, but may well be in use. */
static const struct port *find_silent_link(const struct ports *ports, uint64_t guid)
{
	const struct lid_assignment *last = lid_table_find(subnet_lids(ports->subnet), guid);
	const struct port *port;

	if (!last || !last->record.switch_guid)
		return NULL;
	if (!fabric_find_node(subnet_fabric(ports->subnet), last->record.switch_guid))
		return find_link_to_silent_switch(ports);
	port = last_switch_port(ports, last);
	return port && (leads_to_silence(port) || !discovery_knows(port->node)) ? port : NULL;
}

/* One that is in use and not managed keeps whatever keys it was once given. */
static const struct port *find_unmanaged_vport(const struct ports *ports, uint64_t guid)
{
	const struct port *port = fabric_find_end(subnet_fabric(ports->subnet), guid);

	return port && port_is_virtual(port) && port_is_live(port) ? port : NULL;
}

const struct port *pkeys_find_holdout(const struct ports *ports, uint64_t guid, uint16_t pkey)
{
	const struct port *vport;
	const struct port *end = find_member(ports, guid), *facing = end ? facing_of(end) : NULL;

	if (!end && (vport = find_unmanaged_vport(ports, guid)))
		return vport;
	if (!end)
		return find_silent_link(ports, guid);
	if (!port_is_live(end))
		return NULL;
	if (facing && may_exceed(facing, pkey))
		return facing;
	if (pkey_table_guards(end) && !(physical_of(end)->vports && pkey_table_holds(facing, pkey)))
		return NULL;
	return may_exceed(end, pkey) ? end : NULL;
}

bool pkeys_are_blocked(const struct ports *ports, uint16_t pkey)
{
	return access_is_blocked(ports->access, pkey);
}
