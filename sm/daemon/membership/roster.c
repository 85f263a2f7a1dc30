/* Takes the roster on the loop, and lists it off the loop. */
#include "sm/daemon/membership/entries.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

static bool is_present(const struct port *port)
{
	return is_end_port(port) && port->guid && (!port->num || port->peer);
}

static struct entry *add_entry(struct roster *roster, const struct entry *entry)
{
	roster->entries = xgrow(roster->entries, &roster->capacity, roster->count + 1,
				sizeof(*roster->entries));
	roster->entries[roster->count] = *entry;
	return &roster->entries[roster->count++];
}

static struct entry entry_for(const struct port *port, const struct key_list *wanted,
			      const struct name_map *names)
{
	const struct node *node = port->node;
	struct entry entry = {
		.port = { port->guid, node->type, xstrdup(node->name), false,
			  port_is_virtual(port) },
		.node_guid = node->guid,
		.num = port->num,
		.switch_guid = port->peer ? port->peer->node->guid : 0,
		.switch_port = port->peer ? port->peer->num : 0,
	};

	if (name_map_get(names, node->guid)) {
		entry.own_name = xstrdup(node->description);
		text_make_printable(entry.own_name);
	}
	if (wanted)
		entry.wanted = key_list_copy(wanted->keys, wanted->count);
	return entry;
}

static void add_vport(struct roster *roster, const struct port *vport, const struct ports *ports,
		      bool with_tables)
{
	struct entry entry =
		entry_for(vport, pkeys_follow_file(ports) ? NULL : pkeys_wanted(vport), NULL);

	if (with_tables)
		entry.passing = pkeys_passing(vport);
	add_entry(roster, &entry);
}

static void take_departed(struct roster *roster, const struct lid_table *lids)
{
	const struct lid_assignment *assignment;
	size_t capacity = 0;

	for (size_t cursor = 0; (assignment = lid_table_next(lids, &cursor));) {
		if (assignment->present)
			continue;
		roster->departed = xgrow(roster->departed, &capacity, roster->num_departed + 1,
					 sizeof(*roster->departed));
		roster->departed[roster->num_departed++] = assignment->record;
	}
}

struct roster *roster_take(const struct subnet *subnet, const struct ports *ports,
			   const struct core *core, const struct subnet_settings *settings,
			   bool with_tables)
{
	const struct fabric *fabric = subnet_fabric(subnet);
	struct node **sorted = with_tables ? fabric_sorted_nodes(fabric) : NULL;
	struct roster *roster = xmalloc(sizeof(*roster));
	bool is_master = core_may_write(core);

	*roster = (struct roster){ .partitions = partitions_hold(settings->partitions),
				   .state = sm_state_name(core_self(core)->state),
				   .warning = pkeys_warning(ports),
				   .is_whole = is_master && subnet_is_up(subnet) };
	for (size_t i = 0; i < fabric->num_nodes; i++) {
		for_each_port(port, (sorted ? sorted : fabric->nodes)[i]) {
			struct entry entry;

			if (!is_present(port))
				continue;
			entry = entry_for(port,
					  pkeys_follow_file(ports) ? NULL : pkeys_wanted(port),
					  core->policy->names);
			entry.port.is_self = is_master && port == fabric->sm_port;
			if (with_tables && is_master)
				entry.passing = pkeys_passing(port);
			add_entry(roster, &entry);
			for_each_vport(vport, port)
				if (port_assignment(vport))
					add_vport(roster, vport, ports, with_tables);
		}
	}
	free(sorted);
	take_departed(roster, subnet_lids(subnet));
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
	guid_map_clear(&roster->index);
	free(roster->departed);
	free(roster->entries);
	free(roster);
}

struct absence {
	struct roster *roster;
	struct guid_map records;
};

static void add_if_absent(const struct listed_member *member, void *arg)
{
	static const struct lid_record never_seen;
	uint64_t guid = member->guid;
	struct absence *absence = arg;
	const struct lid_record *record = guid_map_get(&absence->records, guid);

	if (guid_map_get(&absence->roster->index, guid))
		return;
	if (!record)
		record = &never_seen;
	guid_map_put(&absence->roster->index, guid, absence->roster);
	add_entry(absence->roster, &(struct entry){ .port = { guid, NODE_CA, xstrdup(record->name),
							      false, record->is_virtual },
						    .switch_guid = record->switch_guid,
						    .switch_port = record->switch_port,
						    .is_absent = true });
}

void roster_add_absent(struct roster *roster, const struct partitions *partitions)
{
	struct absence absence = { .roster = roster };

	for (size_t i = 0; i < roster->count; i++)
		guid_map_put(&roster->index, roster->entries[i].port.guid, roster);
	for (size_t i = 0; i < roster->num_departed; i++)
		guid_map_put(&absence.records, roster->departed[i].port_guid, &roster->departed[i]);
	partitions_visit_guids(partitions, add_if_absent, &absence);
	guid_map_clear(&absence.records);
}

struct partition_port entry_port_under(const struct entry *entry,
				       const struct subnet_settings *settings)
{
	const char *mapped =
		entry->node_guid ? name_map_get(settings->names, entry->node_guid) : NULL;
	struct partition_port port = entry->port;

	if (mapped || entry->own_name)
		port.name = mapped ? mapped : entry->own_name;
	return port;
}

struct key_list entry_keys(const struct roster *roster, const struct entry *entry)
{
	return entry->wanted.keys ? key_list_copy(entry->wanted.keys, entry->wanted.count) :
				    key_list_of(roster->partitions, &entry->port);
}

json_t *entry_json(const struct entry *entry)
{
	return json_pack("{s:o, s:i, s:o, s:o*, s:s, s:b, s:o*}", "name",
			 json_line(entry->port.name), "port", entry->num, "guid",
			 json_guid(entry->port.guid), "node_guid",
			 entry->node_guid ? json_guid(entry->node_guid) : NULL, "type",
			 node_type_name(entry->port.type), "absent", entry->is_absent, "virtual",
			 entry->port.is_virtual ? json_true() : NULL);
}

json_t *pkey_json(uint16_t pkey)
{
	return json_sprintf("0x%04x", pkey & PKEY_NUMBER_MASK);
}

json_t *partition_name_json(const struct partitions *partitions, uint16_t pkey)
{
	const struct partition *partition = partitions_find(partitions, pkey);

	return json_line(partition ? partition->name : NULL);
}

static json_t *open_partition(const struct partitions *partitions, json_t **by_pkey, uint16_t pkey)
{
	const struct partition *partition = partitions_find(partitions, pkey);
	json_t **entry = &by_pkey[(pkey + 1) & PKEY_NUMBER_MASK];

	if (!*entry)
		*entry = json_pack("{s:o, s:o, s:b, s:b, s:[], s:[], s:[], s:[]}", "pkey",
				   pkey_json(pkey), "name", partition_name_json(partitions, pkey),
				   "ipoib", partition && partition->ipoib, "tenant",
				   partition && partition->is_tenant, "full", "limited", "pending",
				   "absent");
	return *entry;
}

/* Partitions name their members by index in "ports", which keeps the reply small. */
static void list_port(const struct roster *roster, const struct entry *entry, json_t **by_pkey,
		      json_t *ports)
{
	json_t *index = json_integer((json_int_t)json_array_size(ports));
	struct key_list list = entry_keys(roster, entry);

	json_array_append_new(ports, entry_json(entry));
	for (size_t i = 0; i < list.count; i++) {
		uint16_t key = list.keys[i];
		enum membership wanted = key & PKEY_FULL_MEMBER ? MEMBER_FULL : MEMBER_LIMITED;
		bool pending = entry->passing.keys && !key_list_covers(&entry->passing, key);

		json_array_append(json_object_get(open_partition(roster->partitions, by_pkey, key),
						  entry->is_absent ? "absent" :
						  pending	   ? "pending" :
								     membership_name(wanted)),
				  index);
	}
	key_list_clear(&list);
	json_decref(index);
}

json_t *roster_list(struct roster *roster)
{
	const struct partitions *partitions = roster->partitions;
	json_t **by_pkey = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(json_t *));
	json_t *ports = json_array(), *list = json_array();

	roster_add_absent(roster, partitions);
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
