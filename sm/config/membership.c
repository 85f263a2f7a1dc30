/* Who is in which partition, and what another configuration would change, as JSON. */
#include "sm/config/private.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#define CHANGES_LISTED 10000

static bool is_present(const struct port *port)
{
	return port_is_end(port) && port->guid && (!port->num || port->peer);
}

/* What @node would be called under @config. To be freed. */
static char *name_by_file(const struct manager *sm, const struct sm_config *config,
			  const struct node *node)
{
	const char *mapped = name_map_get(config->names, node->guid);
	char *description;

	if (mapped || !name_map_get(sm->config->names, node->guid))
		return xstrdup(mapped ? mapped : node->name);
	description = xstrdup(node->description);
	text_make_printable(description);
	return description;
}

static struct key_list keys_by_file(const struct manager *sm, const struct sm_config *config,
				    const struct port *port)
{
	char *name = name_by_file(sm, config, port->node);
	struct key_list keys = key_list_of(config->partitions, port, name,
					   sm->writing && port == sm->fabric->origin);

	free(name);
	return keys;
}

struct error membership_idle_patterns(const struct manager *sm, const struct sm_config *config)
{
	struct error words = { "" };
	size_t count = 0;
	char **names;

	/* Until then, the nodes may just not have been found. */
	if (!config->partitions->uses_names || !sm->writing || !sm->up)
		return words;
	names = xcalloc(sm->fabric->num_nodes, sizeof(*names));
	for_each_node(node, sm->fabric)
		names[count++] = name_by_file(sm, config, node);
	words = partitions_idle_patterns(config->partitions, names, count);
	while (count)
		free(names[--count]);
	free(names);
	return words;
}

/* A standby can only go by its file. */
static struct key_list present_keys(const struct manager *sm, const struct port *port)
{
	const struct key_list *wanted = pkeys_wanted(port);

	return wanted ? key_list_copy(wanted->keys, wanted->count) :
			keys_by_file(sm, sm->config, port);
}

static json_t *port_json(const struct port *port)
{
	return json_pack("{s:o, s:i, s:o, s:s}", "name", json_line(port->node->name), "port",
			 port->num, "guid", json_guid(port->guid), "type",
			 node_type_name(port->node->type));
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
	const struct manager *sm;
	const struct sm_config *fresh;
	json_t *changes;
	size_t count;
};

static void note_change(struct comparison *comparison, const struct port *port, uint16_t pkey,
			enum membership from, enum membership to)
{
	const struct sm_config *naming = to ? comparison->fresh : comparison->sm->config;
	json_t *change;

	if (from == to || comparison->count++ >= CHANGES_LISTED)
		return;
	change = port_json(port);
	json_object_set_new(change, "pkey", pkey_json(pkey));
	json_object_set_new(change, "partition", name_json(naming->partitions, pkey));
	json_object_set_new(change, "from", json_string(membership_name(from)));
	json_object_set_new(change, "to", json_string(membership_name(to)));
	json_array_append_new(comparison->changes, change);
}

/* A member both ways has two keys in a row. */
static bool begins_partition(const struct key_list *list, size_t index)
{
	return !index || (list->keys[index] ^ list->keys[index - 1]) & PKEY_NUMBER_MASK;
}

static void compare_port(struct comparison *comparison, const struct port *port)
{
	struct key_list old = present_keys(comparison->sm, port);
	struct key_list fresh = keys_by_file(comparison->sm, comparison->fresh, port);

	for (size_t i = 0; i < old.count; i++)
		if (begins_partition(&old, i))
			note_change(comparison, port, old.keys[i],
				    key_list_membership(&old, old.keys[i]),
				    key_list_membership(&fresh, old.keys[i]));
	for (size_t i = 0; i < fresh.count; i++)
		if (begins_partition(&fresh, i) && !key_list_membership(&old, fresh.keys[i]))
			note_change(comparison, port, fresh.keys[i], MEMBER_NONE,
				    key_list_membership(&fresh, fresh.keys[i]));
	key_list_clear(&old);
	key_list_clear(&fresh);
}

void membership_compare(const struct manager *sm, const struct sm_config *fresh, json_t *reply)
{
	struct comparison comparison = { sm, fresh, json_array(), 0 };

	/* Without a file, nobody's keys change. */
	if (fresh->partitions->path)
		for_each_node(node, sm->fabric)
			for_each_port(port, node)
				if (is_present(port))
					compare_port(&comparison, port);
	json_object_set_new(reply, "memberships", comparison.changes);
	json_set_count(reply, "membership_count", comparison.count);
}

static json_t *open_partition(const struct manager *sm, json_t **by_pkey, uint16_t pkey)
{
	const struct partition *partition = partitions_find(sm->config->partitions, pkey);
	json_t **entry = &by_pkey[(pkey + 1) & PKEY_NUMBER_MASK];

	if (!*entry)
		*entry = json_pack("{s:o, s:o, s:b, s:[], s:[], s:[]}", "pkey", pkey_json(pkey),
				   "name", name_json(sm->config->partitions, pkey), "ipoib",
				   partition && partition->ipoib, "full", "limited", "pending");
	return *entry;
}

/* Partitions name their members by index in "ports", which keeps the reply small. */
static void list_port(const struct manager *sm, const struct port *port, json_t **by_pkey,
		      json_t *ports)
{
	json_t *index = json_integer((json_int_t)json_array_size(ports));
	struct key_list list = present_keys(sm, port);

	json_array_append_new(ports, port_json(port));
	for (size_t i = 0; i < list.count; i++) {
		uint16_t key = list.keys[i];
		enum membership wanted = key & PKEY_FULL_MEMBER ? MEMBER_FULL : MEMBER_LIMITED;
		bool pending = sm->writing && !(pkeys_membership(port, key) & wanted);

		json_array_append(json_object_get(open_partition(sm, by_pkey, key),
						  pending ? "pending" : membership_name(wanted)),
				  index);
	}
	key_list_clear(&list);
	json_decref(index);
}

json_t *membership_list(const struct manager *sm)
{
	const struct partitions *partitions = sm->config->partitions;
	json_t **by_pkey = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(json_t *));
	json_t *ports = json_array(), *list = json_array();
	struct node **nodes = fabric_sorted_nodes(sm->fabric);

	for (size_t i = 0; i < partitions->count; i++)
		open_partition(sm, by_pkey, partitions->list[i].pkey);
	for (size_t i = 0; i < sm->fabric->num_nodes; i++)
		for_each_port(port, nodes[i])
			if (is_present(port))
				list_port(sm, port, by_pkey, ports);
	for (size_t i = 0; i <= PKEY_NUMBER_MASK; i++)
		if (by_pkey[i])
			json_array_append_new(list, by_pkey[i]);
	free(nodes);
	free(by_pkey);
	return json_pack("{s:s, s:o, s:s?, s:o, s:o}", "state", sm_state_name(sm->self.state),
			 "file", json_line(partitions->path), "warning", pkeys_warning(sm), "ports",
			 ports, "partitions", list);
}
