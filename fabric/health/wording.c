/* Short labels, and the order in which nodes and cables are listed. */
#include "fabric/health/wording.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

int compare_nodes(const struct node *a, const struct node *b)
{
	int by_name = a == b ? 0 : strverscmp(a->name, b->name);

	return by_name ? by_name : (a->guid > b->guid) - (a->guid < b->guid);
}

int compare_ports(const struct port *a, const struct port *b)
{
	int by_node = compare_nodes(a->node, b->node);

	return by_node ? by_node : a->num - b->num;
}

static int order_nodes(const void *a, const void *b)
{
	return compare_nodes(*(struct node *const *)a, *(struct node *const *)b);
}

struct node **sorted_nodes(const struct fabric *fabric)
{
	struct node **nodes = xmemdup(fabric->nodes, fabric->num_nodes * sizeof(*nodes));

	qsort(nodes, fabric->num_nodes, sizeof(*nodes), order_nodes);
	return nodes;
}

void wording_prepare(struct fabric *fabric)
{
	wording_prepare_nodes(fabric->nodes, fabric->num_nodes);
}

void wording_prepare_nodes(struct node *const *some, size_t count)
{
	struct node **nodes = xmemdup(some, count * sizeof(*nodes));

	qsort(nodes, count, sizeof(*nodes), order_nodes);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (i + 1 < count && !strcmp(nodes[i]->name, nodes[i + 1]->name)) {
			nodes[i]->owner = nodes[i + 1];
			continue;
		}
		nodes[i]->owner = i > first ? nodes[first] : NULL;
		first = i + 1;
	}
	free(nodes);
}

bool name_is_makers(const char *name)
{
	static const char *const makers[] = {
		"Mellanox Technologies", "Voltaire", "QLogic", "ConnectX", "InfiniHost",
		"Infiniscale",
	};

	for (size_t i = 0; i < ARRAY_SIZE(makers) && strchr(name, ' '); i++)
		if (strstr(name, makers[i]))
			return true;
	return !strncmp(name, "localhost", 9) || !strncmp(name, "(none)", 6) ||
	       !strncmp(name, "MF0;switch:", 11);
}

/* By the node-name map. */
static bool is_renamed(const struct node *node)
{
	struct label own;

	snprintf(own.text, sizeof(own.text), "%s", node->description);
	text_make_printable(own.text);
	return *own.text ? strcmp(node->name, own.text) != 0 : strncmp(node->name, "0x", 2) != 0;
}

bool node_is_unnamed(const struct node *node)
{
	return (!node->description[0] || name_is_makers(node->name)) && !is_renamed(node);
}

struct label say_node(const struct node *node)
{
	struct label label;

	if (node_namesake(node))
		return node_label(node);
	snprintf(label.text, sizeof(label.text), "\"%.200s\"", node->name);
	return label;
}

struct label say_port(const struct port *port)
{
	struct label label = say_node(port->node);
	size_t used = strlen(label.text);

	if (port->num)
		snprintf(label.text + used, sizeof(label.text) - used, " port %u", port->num);
	return label;
}

struct port *cable_start(const struct port *port)
{
	const struct port *peer = port->peer;
	int order = peer ? node_is_switch(peer->node) - node_is_switch(port->node) : -1;

	if (!order)
		order = compare_ports(port, peer);
	return (struct port *)(order <= 0 ? port : peer);
}

struct words say_cable(const struct port *port)
{
	const struct port *start = cable_start(port);
	struct words words;

	snprintf(words.text, sizeof(words.text), "%s%s%s", say_port(start).text,
		 start->peer ? " to " : "", start->peer ? say_port(start->peer).text : "");
	return words;
}

struct port **sorted_cables(const struct fabric *fabric, size_t *count)
{
	struct node **nodes = sorted_nodes(fabric);
	struct port **cables = NULL;
	size_t capacity = 0;

	*count = 0;
	for (size_t i = 0; i < fabric->num_nodes; i++) {
		for_each_external_port(port, nodes[i]) {
			if (!port->peer || cable_start(port) != port)
				continue;
			cables = xgrow(cables, &capacity, *count + 1, sizeof(*cables));
			cables[(*count)++] = port;
		}
	}
	free(nodes);
	return cables;
}

static json_t *guid_or_null(const struct node *node)
{
	return node && !node_is_only_planned(node) ? json_guid(node->guid) : json_null();
}

json_t *node_to_json(const struct node *node)
{
	return json_pack("{s:s, s:o}", "name", node->name, "guid", guid_or_null(node));
}

json_t *cable_to_json(const struct port *port)
{
	const struct port *start = cable_start(port), *peer = start->peer;

	return json_pack("{s:s, s:o, s:i, s:s?, s:o, s:o}", "node", start->node->name, "node_guid",
			 guid_or_null(start->node), "port", start->num, "peer",
			 peer ? peer->node->name : NULL, "peer_guid",
			 guid_or_null(peer ? peer->node : NULL), "peer_port",
			 peer ? json_integer(peer->num) : json_null());
}

struct line member_text(const json_t *object, const char *name)
{
	struct line line;

	line_format(&line, "%s", json_text_of(object, name));
	text_make_printable(line.text);
	return line;
}

struct port *member_port(const struct fabric *fabric, const json_t *object)
{
	uint64_t guid;

	if (!text_to_number(member_text(object, "node_guid").text, UINT64_MAX, &guid))
		return NULL;
	return node_port(fabric_find_node(fabric, guid), json_number_of(object, "port"));
}
