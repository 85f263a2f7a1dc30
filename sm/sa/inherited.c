/* Binds the directory to the last master's model, until this master has its own. */
#include "sm/sa/private.h"

#include <string.h>

#include "fabric/rate.h"
#include "sm/ports/pkeys.h"
#include "sm/sa/groups.h"
#include "sm/sa/reregistration.h"
#include "sm/sa/route_map.h"

const struct lid_record *sa_confirm_inherited(const struct subnet *subnet, const struct port *end)
{
	const struct lid_assignment *assignment = lid_table_find(subnet_lids(subnet), end->guid);
	const struct lid_record *record = assignment ? &assignment->record : NULL;
	struct attachment at = attachment_of(end);

	if (!record || !port_carries_traffic(end) || record->lid != end->info.lid ||
	    strncmp(record->name, end->node->name, sizeof(record->name) - 1) != 0)
		return NULL;
	/* The database lacks the rate and the MTU of a switch's own port. */
	if (!end->num)
		return port_rate_mbps(end) && end->info.mtu_cap ? record : NULL;
	if (!end->peer || record->lmc != end->info.lmc)
		return NULL;
	return record->switch_guid == at.switch_guid && record->switch_port == at.port ? record :
											 NULL;
}

void sa_inherit(struct sa *sa, struct fabric *fabric)
{
	sa->inherited = fabric;
	pkeys_presume(sa->port_setup, fabric);
	for_each_node(node, fabric) {
		for_each_port(port, node) {
			const struct lid_record *record =
				is_end_port(port) ? sa_confirm_inherited(sa->subnet, port) : NULL;

			if (record)
				directory_bind(sa, directory_entry(sa, port->guid), port, record);
		}
	}
	route_map_outdate(sa->map);
	server_wake(sa->server);
}

static bool holds_all_keys(const struct port *port, size_t count)
{
	return count <= pkeys_capacity(port) ||
	       (!is_end_port(port) && !port->info.enforce_inbound && !port->info.enforce_outbound);
}

/* Nothing is wrong with a path to a port that has left since. */
static bool was_right_about(const struct sa *sa, const struct sa_port *entry)
{
	const struct port *port = fabric_find_port(subnet_fabric(sa->subnet), entry->guid);
	struct capacity old = capacity_of(entry->port), now;
	size_t keys;

	if (!port || !port_assignment(port))
		return true;
	now = capacity_of(port);
	pkeys_of(entry->port, &keys);
	return port_assignment(port)->record.lid == entry->lid && old.mtu == now.mtu &&
	       old.mbps == now.mbps && !strcmp(port->node->name, entry->port->node->name) &&
	       holds_all_keys(port, keys) && (!port->peer || holds_all_keys(port->peer, keys));
}

void inherited_release(struct sa *sa, bool is_managed)
{
	bool was_right = is_managed;
	struct sa_port *entry;

	if (!sa->inherited)
		return;
	for (size_t cursor = 0; was_right && (entry = guid_map_next(&sa->ports, &cursor));)
		was_right = !entry->is_inherited_end || was_right_about(sa, entry);
	for (size_t cursor = 0; (entry = guid_map_next(&sa->ports, &cursor));) {
		if (entry->has_inherited_path && !was_right)
			reregistration_ask(sa->reregistration, entry->guid);
		entry->is_inherited_end = entry->has_inherited_path = false;
	}
	directory_close(sa);
	route_map_outdate(sa->map);
	pkeys_stop_presuming(sa->port_setup, is_managed);
	fabric_destroy(sa->inherited);
	sa->inherited = NULL;
}

void sa_disinherit(struct sa *sa)
{
	inherited_release(sa, false);
}

const struct fabric *sa_inherited(const struct sa *sa)
{
	return sa->inherited;
}
