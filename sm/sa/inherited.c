/* Binds the directory to the last master's model, until this master has its own. */
#include "sm/sa/private.h"

#include <string.h>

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
	return !end->num || (end->peer && record->lmc == end->info.lmc &&
			     record->switch_guid == at.switch_guid &&
			     record->switch_port == at.port) ?
		       record :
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

void inherited_release(struct sa *sa, bool was_right)
{
	if (!sa->inherited)
		return;
	directory_close(sa);
	route_map_outdate(sa->map);
	pkeys_stop_presuming(sa->port_setup, was_right);
	fabric_destroy(sa->inherited);
	sa->inherited = NULL;
}

void sa_disinherit(struct sa *sa, bool was_wrong)
{
	if (sa->inherited && was_wrong)
		reregistration_ask_all(sa->reregistration);
	inherited_release(sa, false);
}

const struct fabric *sa_inherited(const struct sa *sa)
{
	return sa->inherited;
}
