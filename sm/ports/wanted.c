/* Which keys each port is to hold: those of the policy, or those that it was found with. */
#include "sm/ports/private.h"

#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/hash.h"

static uint16_t default_keys[] = { PKEY_DEFAULT, PKEY_DEFAULT_FULL };
static const struct key_list limited_default = { .keys = &default_keys[0], .count = 1 };
const struct key_list access_full_default = { .keys = &default_keys[1], .count = 1 };

bool port_serves_manager(const struct port *port)
{
	const struct port *sm_port = subnet_fabric(ports_of(port)->subnet)->sm_port;

	return port == sm_port || (port->peer == sm_port && !is_end_port(port));
}

/* A virtual port that is not in use may hold what another function has left there. */
bool port_shows_partitions(const struct port *port)
{
	return (!port_is_virtual(port) || port_is_live(port)) &&
	       pkey_table_shows_partitions(pkey_table_of(port)->held, pkey_table_size(port));
}

struct key_list access_keys_by_file(const struct port *port, bool is_self)
{
	struct partition_port end = { port->guid, port->node->type, port->node->name, is_self,
				      port_is_virtual(port) };

	return key_list_of(access_partitions(access_of(port)), &end);
}

static bool is_listed(const struct port *port)
{
	const struct partitions *partitions = access_partitions(access_of(port));

	return partitions->is_found && partitions_list_guid(partitions, port->guid);
}

static struct key_list keys_held(const struct port *port)
{
	const uint16_t *held = pkey_table_of(port)->held;
	/* A port that was away may have missed a withdrawal, just as this manager may have. */
	bool may_be_stale = ports_of(port)->core->policy->has_overrides;
	/* Full default membership is what a reboot leaves, so only a port in use is believed. */
	bool is_believed = port_is_live(port) || (port_shows_partitions(port) && !may_be_stale);
	struct key_list list = key_list_copy(held, is_believed ? pkey_table_size(port) : 0);

	if (list.count)
		list.first = held[0] & PKEY_NUMBER_MASK;
	if (!key_list_covers(&list, PKEY_DEFAULT))
		list.keys[list.count++] = PKEY_DEFAULT;
	key_list_sort(&list);
	return list;
}

static struct key_list keys_listed(const struct port *port)
{
	struct key_list list = access_keys_by_file(port, false);
	uint16_t first =
		pkey_table_size(port) ? pkey_table_of(port)->held[0] & PKEY_NUMBER_MASK : 0;

	if (port_is_live(port) && key_list_membership(&list, first))
		list.first = first;
	return list;
}

/* What the port had when it was first seen, so that a reboot changes nothing. NULL if not known. */
static const struct key_list *found_keys(const struct port *port)
{
	struct access *access = access_of(port);
	struct key_list *list = guid_map_get(&access->found, port->guid);

	if (list || !pkey_table_is_read(port))
		return list;
	list = xmalloc(sizeof(*list));
	*list = is_listed(port) ? keys_listed(port) : keys_held(port);
	guid_map_put(&access->found, port->guid, list);
	if (!is_listed(port) && !port_shows_partitions(port)) {
		guid_map_put(&access->unconfirmed, port->guid, list);
		access->swept = false;
	}
	return list;
}

const struct key_list *pkeys_unlisted(const struct port *port)
{
	const struct access *access = port_assignment(port) ? access_of(port) : NULL;
	const struct key_list *list = access ? guid_map_get(&access->found, port->guid) : NULL;

	if (!list || access->mode != ACCESS_KEPT || is_listed(port) ||
	    guid_map_get(&access->unconfirmed, port->guid))
		return NULL;
	return list->count > 1 || list->keys[0] != PKEY_DEFAULT ? list : NULL;
}

void access_forget_port(struct access *access, uint64_t guid)
{
	struct key_list *list = guid_map_get(&access->found, guid);

	if (!list)
		return;
	guid_map_remove(&access->unconfirmed, guid);
	guid_map_remove(&access->found, guid);
	key_list_clear(list);
	free(list);
}

/* The port only seemed to be in use: it may have rebooted before its table was read. */
void access_note_link_down(struct access *access, const struct port *port)
{
	if (is_end_port(port) && guid_map_get(&access->unconfirmed, port->guid))
		access_forget_port(access, port->guid);
}

void access_note_sweep(struct access *access)
{
	if (access->swept)
		guid_map_clear(&access->unconfirmed);
	access->swept = true;
}

void key_lists_clear(struct guid_map *lists)
{
	struct key_list *list;

	for (size_t cursor = 0; (list = guid_map_next(lists, &cursor)); free(list))
		key_list_clear(list);
	guid_map_clear(lists);
}

void access_forget_found(struct access *access)
{
	key_lists_clear(&access->found);
	guid_map_clear(&access->unconfirmed);
}

static const struct key_list *wanted_by_end(const struct port *port)
{
	const struct access *access = access_of(port);
	struct pkey_table *table = pkey_table_of(port);
	const struct key_list *found;

	if (table->wanted_epoch == access->epoch)
		return &table->wanted;
	key_list_clear(&table->wanted);
	if (access->mode == ACCESS_FILE) {
		table->wanted = access_keys_by_file(port, port_serves_manager(port));
		table->name_hash = hash_text(0, port->node->name);
	} else if ((found = found_keys(port))) {
		table->wanted = key_list_copy(found->keys, found->count);
		table->wanted.first = found->first;
		if (port_serves_manager(port))
			table->wanted.keys[0] = PKEY_DEFAULT_FULL;
	} else {
		return NULL;
	}
	table->wanted_epoch = access->epoch;
	return &table->wanted;
}

bool access_rules_port(const struct port *port)
{
	enum access_mode mode = access_of(port)->mode;

	return mode == ACCESS_FILE ||
	       (mode == ACCESS_KEPT && (is_end_port(port) || !port_is_live(port)));
}

static const struct key_list *wanted_by_all(const struct port *facing, const struct key_list *own)
{
	struct pkey_table *table = pkey_table_of(facing);

	if (table->wanted_epoch == access_of(facing)->epoch)
		return &table->wanted;
	key_list_clear(&table->wanted);
	table->wanted = key_list_copy(own->keys, own->count);
	table->wanted.first = own->first;
	if (vport_keys_add(facing, &table->wanted))
		table->wanted_epoch = access_of(facing)->epoch;
	return &table->wanted;
}

const struct key_list *access_wanted(const struct port *port)
{
	enum access_mode mode = access_of(port)->mode;
	const struct port *end = is_end_port(port) ? port : port->peer;

	if (access_rules_port(port)) {
		const struct key_list *own =
			end && port_assignment(end) ? wanted_by_end(end) : NULL;

		return own && end != port && end->vports ? wanted_by_all(port, own) : own;
	}
	if (mode == ACCESS_OPEN || port_serves_manager(port))
		return &access_full_default;
	return mode == ACCESS_KEPT ? &limited_default : NULL;
}

void access_forget_wanted(struct port *end)
{
	struct pkey_table *table = pkey_table_of(end);

	table->wanted_epoch = table->counted_epoch = table->right_epoch = 0;
	table->layout_epoch = table->clean_epoch = 0;
	if (end->peer && port_assignment(end->peer)) {
		table = pkey_table_of(end->peer);
		table->wanted_epoch = table->right_epoch = 0;
		table->layout_epoch = table->clean_epoch = 0;
	}
	access_of(end)->changes++;
}

void access_note_vports(struct port *physical)
{
	if (port_assignment(physical))
		access_forget_wanted(physical);
}
