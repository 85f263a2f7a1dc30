/* Follows end ports in and out of the subnet, and finds them by LID, GUID and GID. */
#include "sm/sa/private.h"

#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/aliases.h"
#include "sm/sa/groups.h"
#include "sm/sa/reports.h"
#include "sm/sa/reregistration.h"
#include "sm/sa/services.h"
#include "sm/sa/subscriptions.h"

/* What a port that is out of reach has registered is kept this long. */
#define ABSENCE_MAX_MS (INT64_C(24) * 3600 * 1000)

void directory_start(struct sa *sa)
{
	sa->by_lid = xcalloc(LID_UNICAST_MAX + 1, sizeof(*sa->by_lid));
}

struct sa_port *directory_entry(struct sa *sa, uint64_t guid)
{
	struct sa_port *entry = guid_map_get(&sa->ports, guid);

	if (entry)
		return entry;
	entry = aligned_alloc(CACHE_LINE, sizeof(*entry));
	if (!entry)
		abort();
	*entry = (struct sa_port){ .guid = guid };
	guid_map_put(&sa->ports, guid, entry);
	return entry;
}

struct sa_port *sa_find_guid(const struct sa *sa, uint64_t guid)
{
	struct sa_port *entry = guid_map_get(&sa->ports, guid);

	if (!entry || !entry->port)
		entry = guid_map_get(&sa->by_alias, guid);
	return entry && entry->port ? entry : NULL;
}

struct sa_port *sa_find_gid(const struct sa *sa, struct gid gid)
{
	return sa_is_local(sa, gid) ? sa_find_guid(sa, gid.guid) : NULL;
}

/* Only a yes is remembered, since only the end of a membership is announced. */
bool sa_is_full_member(const struct sa *sa, struct sa_port *port)
{
	uint64_t epoch = pkeys_changes(sa->port_setup) + 1;

	if (port->full_member_at != epoch &&
	    pkeys_membership(port->port, PKEY_DEFAULT) & MEMBER_FULL)
		port->full_member_at = epoch;
	return port->full_member_at == epoch;
}

static void unbind(struct sa *sa, struct sa_port *entry)
{
	for (unsigned i = 0; entry->port && i < 1U << entry->lmc; i++)
		if (sa->by_lid[entry->lid + i] == entry)
			sa->by_lid[entry->lid + i] = NULL;
	entry->port = NULL;
}

/* A host that comes back joins and subscribes again. It is not told to register its services. */
static void drop_registrations(struct sa *sa, struct sa_port *entry)
{
	subscriptions_drop(entry, 0);
	groups_drop_port(sa, entry);
	aliases_drop(sa, entry);
}

/*
 * A host that is cut off stays Active and believes that it is still in its groups, and not every
 * one can be told to join again. So they are kept, though no table leads to it and no query shows
 * it.
 */
static void set_aside(struct sa *sa, struct sa_port *entry)
{
	struct subscription *subscription;

	if (entry->port && entry->in_service)
		reports_announce_port(sa, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, entry, entry->guid);
	entry->in_service = false;
	LIST_FOREACH(subscription, &entry->subscriptions, of_port)
		reports_cancel(subscription);
	aliases_suspend(entry);
	groups_attach(sa, entry, (struct attachment){ 0 });
	unbind(sa, entry);
	if (entry->num_members || entry->num_services || entry->num_subscriptions || entry->aliases)
		return;
	guid_map_remove(&sa->ports, entry->guid);
	free(entry);
}

static void retire(struct sa *sa, struct sa_port *entry)
{
	drop_registrations(sa, entry);
	set_aside(sa, entry);
}

static void put_in_service(struct sa *sa, struct sa_port *entry)
{
	entry->map_serial = 0;
	if (!entry->in_service && sa->open)
		reports_announce_port(sa, UMAD_SM_GID_IN_SERVICE_TRAP, entry, entry->guid);
	entry->in_service = true;
}

void directory_bind(struct sa *sa, struct sa_port *entry, struct port *port,
		    const struct lid_record *record)
{
	unbind(sa, entry);
	entry->port = port;
	entry->lid = record->lid;
	entry->lmc = record->lmc;
	entry->map_serial = 0;
	entry->full_member_at = 0;
	entry->is_virtual = port_is_virtual(port);
	for (unsigned i = 0; i < 1U << entry->lmc; i++)
		if (!entry->is_virtual || vport_lid_holder(port) == port)
			sa->by_lid[entry->lid + i] = entry;
	sa->top_lid = MAX(sa->top_lid, entry->lid + (1U << entry->lmc) - 1);
	groups_attach(sa, entry, attachment_of(port));
}

static void bind_port(struct sa *sa, struct port *port)
{
	const struct lid_record *assignment = &port_assignment(port)->record;
	struct sa_port *entry = directory_entry(sa, port->guid);
	bool is_new = !entry->port, is_up = port_carries_traffic(port);

	entry->map_serial = 0;
	if (!is_new && entry->lid == assignment->lid && entry->lmc == assignment->lmc)
		return;
	/* It has been down since it registered, while no one was watching. */
	if (is_new && !is_up) {
		drop_registrations(sa, entry);
		entry->in_service = false;
	}
	/* The partitions may have changed while it was away. */
	if (is_new && entry->num_members)
		sa->pkeys_seen = UINT64_MAX;
	directory_bind(sa, entry, port, assignment);
	aliases_write(entry, true);
	if (is_up)
		put_in_service(sa, entry);
}

/* A new array, since retiring changes the map. */
static size_t list_entries(const struct sa *sa, bool only_absent, struct sa_port ***entries)
{
	struct sa_port *entry;
	size_t count = 0;

	*entries = xcalloc(sa->ports.count, sizeof(**entries));
	for (size_t cursor = 0; (entry = guid_map_next(&sa->ports, &cursor));)
		if (!only_absent || !entry->port)
			(*entries)[count++] = entry;
	return count;
}

static void expire(struct sa *sa, struct sa_port *entry)
{
	const struct lid_assignment *assignment =
		lid_table_find(subnet_lids(sa->subnet), entry->guid);
	int64_t too_old = loop_steady_ms(sa->core->loop) - ABSENCE_MAX_MS;

	if (!assignment || (assignment->record.left_ms && assignment->record.left_ms < too_old)) {
		reregistration_ask(sa->reregistration, entry->guid);
		retire(sa, entry);
	} else {
		set_aside(sa, entry);
	}
}

void directory_expire(struct sa *sa)
{
	struct sa_port **absent;
	size_t count = list_entries(sa, true, &absent);

	while (count--)
		expire(sa, absent[count]);
	free(absent);
}

/* The LID of a port that is away may have been given to another. */
static void follow_lids(struct sa *sa)
{
	size_t count;
	uint64_t *guids = lid_table_touched(subnet_lids(sa->subnet), &sa->lids_cursor, &count);

	if (!guids)
		directory_expire(sa);
	for (size_t i = 0; guids && i < count; i++) {
		struct sa_port *entry = guid_map_get(&sa->ports, guids[i]);

		if (entry && !entry->port)
			expire(sa, entry);
	}
	free(guids);
}

static void bind_node(struct sa *sa, struct node *node)
{
	for_each_port(port, node) {
		if (!is_end_port(port))
			break;
		if (!port_assignment(port))
			continue;
		bind_port(sa, port);
		for_each_vport(vport, port)
			if (port_assignment(vport))
				bind_port(sa, vport);
		if (node->type == NODE_ROUTER &&
		    (!sa->first_router || port->guid < sa->first_router))
			sa->first_router = port->guid;
	}
}

void directory_update(struct sa *sa)
{
	const struct sa_port *router = guid_map_get(&sa->ports, sa->first_router);
	struct node_set touched;

	if (!sa->open || (sa->first_router && !(router && router->port)))
		sa->nodes_cursor = sa->lids_cursor = 0;
	touched = subnet_touched(sa->subnet, &sa->nodes_cursor);
	if (touched.is_all)
		sa->first_router = 0;
	for_each_node(node, &touched)
		bind_node(sa, node);
	node_set_clear(&touched);
	follow_lids(sa);
	sa->open = true;
}

void directory_close(struct sa *sa)
{
	struct sa_port *entry;

	sa->open = false;
	for (size_t cursor = 0; (entry = guid_map_next(&sa->ports, &cursor));) {
		aliases_suspend(entry);
		unbind(sa, entry);
	}
	sa->top_lid = 0;
}

void directory_clear(struct sa *sa)
{
	struct sa_port **entries;
	size_t count;

	directory_close(sa);
	count = list_entries(sa, false, &entries);
	while (count--) {
		services_drop(sa, entries[count]);
		retire(sa, entries[count]);
	}
	free(entries);
}

void directory_stop(struct sa *sa)
{
	directory_clear(sa);
	guid_map_clear(&sa->ports);
	guid_map_clear(&sa->by_alias);
	free(sa->by_lid);
}

struct sa_port *sa_find_port(const struct sa *sa, const struct port *port)
{
	struct sa_port *entry = guid_map_get(&sa->ports, port->guid);

	return entry && entry->port == port ? entry : NULL;
}

void directory_note_active(struct sa *sa, const struct port *port)
{
	struct sa_port *entry = sa_find_port(sa, end_port_of(port));

	if (entry)
		put_in_service(sa, entry);
}

void directory_note_gone(struct sa *sa, const struct port *port, bool is_down)
{
	struct sa_port *entry = sa_find_port(sa, port);

	if (!entry)
		return;
	for_each_vport(vport, port)
		directory_note_gone(sa, vport, is_down);
	/* If it is our own cable, the others have not gone anywhere. */
	if (subnet_is_alone(sa->subnet))
		directory_close(sa);
	else if (is_down || !lid_table_find(subnet_lids(sa->subnet), entry->guid))
		retire(sa, entry);
	else
		set_aside(sa, entry);
}
