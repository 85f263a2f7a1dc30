/* Takes the roster on the loop, and turns it into JSON off it. */
#include "sm/daemon/membership.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/daemon/private.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#define CHANGES_LISTED 10000

struct entry {
	struct partition_port port;
	uint64_t node_guid;
	unsigned num;
	char *own_name;		 /* if the name is from the node name map */
	struct key_list wanted;	 /* without keys if they are those of the file */
	struct key_list passing; /* without keys if that is not known */
};

struct roster {
	struct entry *entries; /* in the order of their nodes' names, if it has tables */
	size_t count;
	struct partitions *partitions;
	const char *state, *warning; /* static */
	bool is_whole;		     /* no node is missing just because it has not been found yet */
};

static bool is_present(const struct port *port)
{
	return is_end_port(port) && port->guid && (!port->num || port->peer);
}

static struct entry entry_for(const struct manager *sm, const struct port *port, bool with_tables)
{
	const struct key_list *wanted = pkeys_follow_file(sm->ports) ? NULL : pkeys_wanted(port);
	const struct node *node = port->node;
	struct entry entry = {
		.port = { port->guid, node->type, xstrdup(node->name),
			  core_may_write(sm->core) && port == subnet_fabric(sm->subnet)->sm_port },
		.node_guid = node->guid,
		.num = port->num,
	};

	if (name_map_get(sm->config->names, node->guid)) {
		entry.own_name = xstrdup(node->description);
		text_make_printable(entry.own_name);
	}
	if (wanted)
		entry.wanted = key_list_copy(wanted->keys, wanted->count);
	if (with_tables && core_may_write(sm->core))
		entry.passing = pkeys_passing(port);
	return entry;
}

struct roster *roster_take(const struct manager *sm, bool with_tables)
{
	struct node **sorted = with_tables ? fabric_sorted_nodes(subnet_fabric(sm->subnet)) : NULL;
	struct roster *roster = xmalloc(sizeof(*roster));
	size_t capacity = 0;

	*roster =
		(struct roster){ .partitions = partitions_hold(sm->config->partitions),
				 .state = sm_state_name(core_self(sm->core)->state),
				 .warning = pkeys_warning(sm->ports),
				 .is_whole = core_may_write(sm->core) && subnet_is_up(sm->subnet) };
	for (size_t i = 0; i < subnet_fabric(sm->subnet)->num_nodes; i++) {
		for_each_port(port, (sorted ? sorted : subnet_fabric(sm->subnet)->nodes)[i]) {
			if (!is_present(port))
				continue;
			roster->entries = xgrow(roster->entries, &capacity, roster->count + 1,
						sizeof(*roster->entries));
			roster->entries[roster->count++] = entry_for(sm, port, with_tables);
		}
	}
	free(sorted);
	return roster;
}

void roster_free(struct roster *roster)
{
	if (!roster)
		return;
	for (size_t i = 0; i < roster->count; i++) {
		free((char *)roster->entries[i].port.name);
		free(roster->entries[i].own_name);
		key_list_clear(&roster->entries[i].wanted);
		key_list_clear(&roster->entries[i].passing);
	}
	partitions_free(roster->partitions);
	free(roster->entries);
	free(roster);
}

/* What its node would be called under @fresh, unless that is NULL. */
static const char *name_under(const struct sm_config *fresh, const struct entry *entry)
{
	const char *mapped = fresh ? name_map_get(fresh->names, entry->node_guid) : NULL;

	if (mapped)
		return mapped;
	return fresh && entry->own_name ? entry->own_name : entry->port.name;
}

struct line roster_idle_patterns(const struct roster *roster, const struct sm_config *fresh)
{
	const struct partitions *partitions = fresh ? fresh->partitions : roster->partitions;
	struct line words = { "" };
	const char **names;

	if (!partitions->uses_names || !roster->is_whole)
		return words;
	names = xcalloc(roster->count, sizeof(*names));
	for (size_t i = 0; i < roster->count; i++)
		names[i] = name_under(fresh, &roster->entries[i]);
	words = partitions_idle_patterns(partitions, names, roster->count);
	free(names);
	return words;
}

static struct key_list present_keys(const struct roster *roster, const struct entry *entry)
{
	return entry->wanted.keys ? key_list_copy(entry->wanted.keys, entry->wanted.count) :
				    key_list_of(roster->partitions, &entry->port);
}

static json_t *port_json(const struct entry *entry)
{
	return json_pack("{s:o, s:i, s:o, s:s}", "name", json_line(entry->port.name), "port",
			 entry->num, "guid", json_guid(entry->port.guid), "type",
			 node_type_name(entry->port.type));
}

static json_t *pkey_json(uint16_t pkey)
{
	return json_sprintf("0x%04x", pkey & PKEY_NUMBER_MASK);
}

static json_t *name_json(const struct partitions *partitions, uint16_t pkey)
{
	const struct partition *partition = partitions_find(partitions, pkey);

	return json_line(partition ? partition->name : NULL);
}

struct comparison {
	const struct roster *roster;
	const struct sm_config *fresh;
	json_t *changes;
	size_t count;
};

static void note_change(struct comparison *comparison, const struct entry *entry, uint16_t pkey,
			enum membership from, enum membership to)
{
	const struct partitions *naming =
		to ? comparison->fresh->partitions : comparison->roster->partitions;
	json_t *change;

	if (from == to || comparison->count++ >= CHANGES_LISTED)
		return;
	change = port_json(entry);
	json_object_set_new(change, "pkey", pkey_json(pkey));
	json_object_set_new(change, "partition", name_json(naming, pkey));
	json_object_set_new(change, "from", json_string(membership_name(from)));
	json_object_set_new(change, "to", json_string(membership_name(to)));
	json_array_append_new(comparison->changes, change);
}

/* A member both ways has two keys in a row. */
static bool begins_partition(const struct key_list *list, size_t index)
{
	return !index || (list->keys[index] ^ list->keys[index - 1]) & PKEY_NUMBER_MASK;
}

static void compare_port(struct comparison *comparison, const struct entry *entry)
{
	struct key_list old = present_keys(comparison->roster, entry), fresh;
	struct partition_port port = entry->port;

	port.name = name_under(comparison->fresh, entry);
	fresh = key_list_of(comparison->fresh->partitions, &port);
	for (size_t i = 0; i < old.count; i++)
		if (begins_partition(&old, i))
			note_change(comparison, entry, old.keys[i],
				    key_list_membership(&old, old.keys[i]),
				    key_list_membership(&fresh, old.keys[i]));
	for (size_t i = 0; i < fresh.count; i++)
		if (begins_partition(&fresh, i) && !key_list_membership(&old, fresh.keys[i]))
			note_change(comparison, entry, fresh.keys[i], MEMBER_NONE,
				    key_list_membership(&fresh, fresh.keys[i]));
	key_list_clear(&old);
	key_list_clear(&fresh);
}

void roster_compare(const struct roster *roster, const struct sm_config *fresh, json_t *reply)
{
	struct comparison comparison = { roster, fresh, json_array(), 0 };

	/* Without a file, nobody's keys change. */
	for (size_t i = 0; fresh->partitions->path && i < roster->count; i++)
		compare_port(&comparison, &roster->entries[i]);
	json_object_set_new(reply, "memberships", comparison.changes);
	json_set_count(reply, "membership_count", comparison.count);
}

static json_t *open_partition(const struct partitions *partitions, json_t **by_pkey, uint16_t pkey)
{
	const struct partition *partition = partitions_find(partitions, pkey);
	json_t **entry = &by_pkey[(pkey + 1) & PKEY_NUMBER_MASK];

	if (!*entry)
		*entry = json_pack("{s:o, s:o, s:b, s:[], s:[], s:[]}", "pkey", pkey_json(pkey),
				   "name", name_json(partitions, pkey), "ipoib",
				   partition && partition->ipoib, "full", "limited", "pending");
	return *entry;
}

/* Partitions name their members by index in "ports", which keeps the reply small. */
static void list_port(const struct roster *roster, const struct entry *entry, json_t **by_pkey,
		      json_t *ports)
{
	json_t *index = json_integer((json_int_t)json_array_size(ports));
	struct key_list list = present_keys(roster, entry);

	json_array_append_new(ports, port_json(entry));
	for (size_t i = 0; i < list.count; i++) {
		uint16_t key = list.keys[i];
		enum membership wanted = key & PKEY_FULL_MEMBER ? MEMBER_FULL : MEMBER_LIMITED;
		bool pending = entry->passing.keys && !key_list_covers(&entry->passing, key);

		json_array_append(json_object_get(open_partition(roster->partitions, by_pkey, key),
						  pending ? "pending" : membership_name(wanted)),
				  index);
	}
	key_list_clear(&list);
	json_decref(index);
}

json_t *roster_list(const struct roster *roster)
{
	const struct partitions *partitions = roster->partitions;
	json_t **by_pkey = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(json_t *));
	json_t *ports = json_array(), *list = json_array();

	for (size_t i = 0; i < partitions->count; i++)
		open_partition(partitions, by_pkey, partitions->list[i].pkey);
	for (size_t i = 0; i < roster->count; i++)
		list_port(roster, &roster->entries[i], by_pkey, ports);
	for (size_t i = 0; i <= PKEY_NUMBER_MASK; i++)
		if (by_pkey[i])
			json_array_append_new(list, by_pkey[i]);
	free(by_pkey);
	return json_pack("{s:s, s:o, s:s?, s:o, s:o}", "state", roster->state, "file",
			 json_line(partitions->path), "warning", roster->warning, "ports", ports,
			 "partitions", list);
}
