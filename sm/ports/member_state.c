/* How far a change of one port's membership has come, for whoever waits for it. */
#include "sm/ports/pkeys.h"

#include "sm/ports/private.h"

static struct port *find_member(const struct ports *ports, uint64_t guid)
{
	struct port *port = fabric_find_end(subnet_fabric(ports->subnet), guid);

	return port && port_assignment(port) ? port : NULL;
}

/* NULL if the port is not cabled to a switch. */
static const struct port *facing_of(const struct port *end)
{
	return end->peer && !is_end_port(end->peer) && port_assignment(end->peer) ? end->peer :
										    NULL;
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

static bool holds(const struct port *port, uint16_t key)
{
	return pkey_table_covers(pkey_table_of(port)->held, pkey_table_size(port), key);
}

bool pkeys_are_in_force(const struct ports *ports, uint64_t guid, uint16_t key)
{
	const struct port *end = find_member(ports, guid), *facing = end ? facing_of(end) : NULL;

	return end && holds(end, key) &&
	       (!facing || !(facing->info.enforce_inbound || facing->info.enforce_outbound) ||
		holds(facing, key));
}

/* Whether it may hold more of this partition than it should. */
static bool may_exceed(const struct port *port, uint16_t pkey)
{
	const struct key_list *wanted = access_wanted(port);

	if (!pkeys_capacity(port))
		return false;
	if (!wanted || !pkey_table_is_read(port))
		return true;
	return (holds(port, pkey) && !key_list_covers(wanted, pkey)) ||
	       (holds(port, pkey | PKEY_FULL_MEMBER) &&
		!key_list_covers(wanted, pkey | PKEY_FULL_MEMBER));
}

static bool leads_to_silence(const struct port *port)
{
	return !port->peer && port->info.state == PORT_ACTIVE;
}

static bool had_host(const struct ports *ports, const struct port *port)
{
	const struct lid_assignment *each;

	for (size_t cursor = 0; (each = lid_table_next(subnet_lids(ports->subnet), &cursor));)
		if (each->record.switch_guid == port->node->guid &&
		    each->record.switch_port == port->num)
			return true;
	return false;
}

/* Any such link that had no host may lead to a switch that is missing. */
static const struct port *find_link_to_silent_switch(const struct ports *ports)
{
	for_each_node(node, subnet_fabric(ports->subnet))
		for_each_external_port(port, node)
			if (leads_to_silence(port) && !had_host(ports, port))
				return port;
	return NULL;
}

/* A port that has been silent since this master started is in no model, but may well be in use. */
static const struct port *find_silent_link(const struct ports *ports, uint64_t guid)
{
	const struct lid_assignment *last = lid_table_find(subnet_lids(ports->subnet), guid);
	const struct node *sw =
		last ? fabric_find_node(subnet_fabric(ports->subnet), last->record.switch_guid) :
		       NULL;
	const struct port *port = sw && last->record.switch_port <= sw->num_ports ?
					  &sw->ports[last->record.switch_port] :
					  NULL;

	if (last && last->record.switch_guid && !sw)
		return find_link_to_silent_switch(ports);
	return port && (leads_to_silence(port) || !discovery_knows(sw)) ? port : NULL;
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
	if (facing && pkeys_capacity(facing) && facing->info.enforce_inbound &&
	    facing->info.enforce_outbound && !(physical_of(end)->vports && holds(facing, pkey)))
		return NULL;
	return may_exceed(end, pkey) ? end : NULL;
}

bool pkeys_are_blocked(const struct ports *ports, uint16_t pkey)
{
	return access_is_blocked(ports->access, pkey);
}
