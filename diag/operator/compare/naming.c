/* Looks a node up in the plan, by way of its twin if it is of the other side. */
#include "diag/operator/compare/naming.h"

#include <string.h>

static int side_of(const struct naming *naming, const struct node *node)
{
	const struct fabric *first = naming->match->fabrics[0];

	return node->index >= first->num_nodes || first->nodes[node->index] != node;
}

static const struct planned_node *planned_as(const struct naming *naming, const struct node *node)
{
	int side = side_of(naming, node);

	if (naming->plans[side])
		return plan_index_node(naming->plans[side], node);
	return plan_index_node(naming->plans[!side], match_node(naming->match, side, node));
}

struct label name_node(const struct naming *naming, const struct node *node)
{
	const struct planned_node *planned = planned_as(naming, node);
	struct label label;

	if (!planned)
		return say_node(node);
	if (planned->namesake && !node_is_only_planned(node))
		text_format(label.text, sizeof(label.text), "\"%.200s\" (0x%016" PRIx64 ")",
			    planned->name, node->guid);
	else
		text_format(label.text, sizeof(label.text), "\"%.200s\"", planned->name);
	return label;
}

struct label name_port(const struct naming *naming, const struct port *port)
{
	struct label label = name_node(naming, port->node);
	int side = side_of(naming, port->node);
	const char *written = naming->plans[side] ?
				      plan_index_label(naming->plans[side], port) :
				      plan_index_label(naming->plans[!side],
						       match_port(naming->match, side, port));

	if (port->num)
		text_format(label.text, sizeof(label.text), "%s port %u", label.text, port->num);
	if (written)
		text_format(label.text, sizeof(label.text), "%s (%s)", label.text, written);
	return label;
}

struct words name_cable(const struct naming *naming, const struct port *port)
{
	const struct port *start = cable_start(port);
	struct words words;

	text_format(words.text, sizeof(words.text), "%s to %s", name_port(naming, start).text,
		    name_port(naming, start->peer).text);
	return words;
}

struct label name_machine(const struct naming *naming, const struct node *node)
{
	const struct planned_node *planned = planned_as(naming, node);
	struct label label = { "" };

	if (planned)
		text_format(label.text, sizeof(label.text), "%s", planned->host);
	else if (!node_is_unnamed(node))
		text_format(label.text, sizeof(label.text), "%.*s",
			    (int)plan_host_length(node->name), node->name);
	return label;
}

static const struct plan_row *row_of(const struct naming *naming, const struct port *port)
{
	int plan_side = !naming->plans[0], side = side_of(naming, port->node);
	const struct plan_index *plan = naming->plans[plan_side];
	const struct port *near, *far;
	const struct planned_node *node;

	near = side == plan_side ? port : match_port(naming->match, side, port);
	far = side == plan_side ? port->peer : match_port(naming->match, side, port->peer);
	if (!port->num) {
		node = plan_index_node(plan, near ? near->node : NULL);
		return node ? node->row : NULL;
	}
	if (plan_index_row(plan, near) && (!near->peer || near->peer == far))
		return plan_index_row(plan, near);
	return far && !far->peer ? plan_index_row(plan, far) : NULL;
}

static struct work_end end_at(const struct naming *naming, const struct port *port)
{
	const struct planned_node *planned = planned_as(naming, port->node);

	return (struct work_end){ .name = planned ? planned->name : port->node->name,
				  .rack = planned ? planned->rack : NULL,
				  .port = port->num };
}

void name_place(const struct naming *naming, struct work_list *list, const struct finding *finding,
		const struct port *port)
{
	const struct port *start = cable_start(port);
	const struct plan_row *row = row_of(naming, start);
	struct work_end ends[2] = { end_at(naming, start) };
	struct plan_row first;

	if (start->peer)
		ends[1] = end_at(naming, start->peer);
	/* The row that first names a node is of one of its cables, and that one is not at fault. */
	if (row && !port->num) {
		first = (struct plan_row){ .number = row->number };
		row = &first;
	}
	work_list_add_place(list, finding, row, ends);
}
