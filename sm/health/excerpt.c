/*
 * A manager that is neither master nor observer examines no node. It only follows the cables and
 * passes findings on, so its mirror needs few nodes. That saves a fifth of a standby's memory.
 */
#include "sm/health/checkup.h"

#include <string.h>

static void add_with_neighbours(struct node_set *set, struct node *node)
{
	node_set_add(set, node);
	for_each_external_port(port, node)
		if (port->peer)
			node_set_add(set, port->peer->node);
}

static void add_guid(struct node_set *set, const struct fabric *model, uint64_t guid)
{
	const struct port *port = fabric_find_port(model, guid);
	struct node *node = fabric_find_node(model, guid);

	if (node)
		node_set_add(set, node);
	if (port)
		node_set_add(set, port->node);
}

/* The master's state may be too large to be parsed on the loop, so this goes by the text. */
static void add_mentioned(struct node_set *set, const struct fabric *model, const char *json)
{
	for (const char *at = json; at && (at = strstr(at, "\"0x")); at++)
		add_guid(set, model, strtoull(at + 1, NULL, 16));
}

struct node_set excerpt_choose(const struct checkup *checkup, const struct fabric *model,
			       struct node_set *changed)
{
	json_t *each, *end;
	char *text = json_dumps(checkup->status, JSON_COMPACT);
	struct node_set excerpt = { 0 };
	const char *key;
	size_t i;

	add_mentioned(changed, model, text);
	for (i = 0; i < checkup->problems.count; i++)
		add_guid(changed, model, checkup->problems.items[i].node_guid);
	json_array_foreach(checkup->news, i, each)
		add_mentioned(changed, model, json_string_value(json_object_get(each, "state")));
	json_object_foreach(checkup_recall(checkup, "lost"), key, each)
		json_array_foreach(json_object_get(each, "ends"), i, end)
			add_guid(changed, model, end_guid(end));
	node_set_sort(changed);
	for_each_node(node, changed)
		add_with_neighbours(&excerpt, node);
	node_set_sort(&excerpt);
	free(text);
	return excerpt;
}
