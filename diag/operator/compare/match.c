/* Pairs the nodes of two fabrics, by the surest evidence first. */
#include "diag/operator/compare/match.h"

#include <string.h>

#include "fabric/health/wording.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"

bool node_guid_is_real(const struct node *node)
{
	return !node_is_only_planned(node) && !topology_guid_is_made_up(node->guid);
}

struct port *match_port(const struct match *match, int side, const struct port *port)
{
	return port ? node_port(match_node(match, side, port->node), port->num) : NULL;
}

/* A plan does not say what a node is. */
static bool types_agree(const struct node *a, const struct node *b)
{
	return node_is_switch(a) == node_is_switch(b) || node_is_only_planned(a) ||
	       node_is_only_planned(b);
}

static bool pair(struct match *match, struct node *a, struct node *b)
{
	if (!b || match_node(match, 0, a) || match_node(match, 1, b) ||
	    (!types_agree(a, b) && !topology_only_mentions(match->fabrics[0], a) &&
	     !topology_only_mentions(match->fabrics[1], b)))
		return false;
	match->twins[0][a->index] = b;
	match->twins[1][b->index] = a;
	return true;
}

static void pair_by_guid(struct match *match)
{
	for_each_node(node, match->fabrics[0]) {
		struct node *twin = fabric_find_node(match->fabrics[1], node->guid);

		if (twin && (node_guid_is_real(node) || !strcmp(node->name, twin->name)))
			pair(match, node, twin);
	}
}

bool node_has_guid(const struct node *node, uint64_t guid)
{
	for_each_port(port, node) {
		/* A file without node GUIDs gives the node a port's, which counts up from the true
		 * one. */
		if (port->guid && (port->guid == guid ||
				   (port->guid == node->guid && port->guid - port->num == guid)))
			return true;
	}
	return node->guid == guid;
}

bool nodes_are_one_device(const struct node *a, const struct node *b)
{
	for_each_port(port, a)
		if (port->guid && port->num <= b->num_ports &&
		    b->ports[port->num].guid == port->guid)
			return true;
	return a->guid == b->guid;
}

/* Some formats give only the GUIDs of ports. */
static void pair_by_port_guid(struct match *match)
{
	for_each_node(node, match->fabrics[0]) {
		for_each_port(port, node) {
			const struct port *same = fabric_find_port(match->fabrics[1], port->guid);

			if (same && same->num == port->num && node_guid_is_real(node) &&
			    node_guid_is_real(same->node))
				pair(match, node, same->node);
		}
	}
}

static void pair_by_name(struct match *match)
{
	json_t *indices = json_object();

	for_each_node(node, match->fabrics[1])
		if (!match_node(match, 1, node) && !node_namesake(node) && !node_is_unnamed(node))
			json_object_set_new(indices, node->name,
					    json_integer((json_int_t)node->index));
	for_each_node(node, match->fabrics[0])
		if (!node_namesake(node) && json_object_get(indices, node->name))
			pair(match, node,
			     match->fabrics[1]->nodes[json_number_of(indices, node->name)]);
	json_decref(indices);
}

/* The node on the other side that has the place of @port's node on this cable, or NULL. */
static struct node *stand_in(const struct match *match, const struct port *port)
{
	const struct port *far = match_port(match, 0, port->peer);

	return far && far->peer ? far->peer->node : NULL;
}

struct node *match_successor(const struct match *match, const struct node *node)
{
	struct node *leader = NULL;
	unsigned lead = 0, votes = 0, voters = 0;

	for_each_external_port(port, node) {
		struct node *candidate = stand_in(match, port);

		if (candidate && !lead)
			leader = candidate;
		if (candidate)
			lead += candidate == leader ? 1 : -1;
	}
	for_each_external_port(port, node) {
		voters += match_port(match, 0, port->peer) != NULL;
		votes += leader && stand_in(match, port) == leader;
	}
	return 2 * votes > voters ? leader : NULL;
}

/* Each pair that is found may give the place of its neighbours away. */
static void pair_by_place(struct match *match)
{
	const struct fabric *fabric = match->fabrics[0];
	struct node **queue = xcalloc(fabric->num_nodes, sizeof(*queue));
	size_t length = 0;

	for_each_node(node, fabric)
		if (match_node(match, 0, node))
			queue[length++] = node;
	for (size_t i = 0; i < length; i++) {
		for_each_external_port(port, queue[i]) {
			struct node *next = port->peer ? port->peer->node : NULL;
			struct node *heir;

			if (!next || match_node(match, 0, next))
				continue;
			/* A place alone is too little to overrule a listing's guess at a type. */
			heir = match_successor(match, next);
			if (heir && types_agree(next, heir) && pair(match, next, heir))
				queue[length++] = next;
		}
	}
	free(queue);
}

void match_fabrics(struct match *match, const struct fabric *a, const struct fabric *b)
{
	*match = (struct match){
		.fabrics = { a, b },
		.twins = { xcalloc(a->num_nodes, sizeof(struct node *)),
			   xcalloc(b->num_nodes, sizeof(struct node *)) },
	};
	pair_by_guid(match);
	pair_by_port_guid(match);
	pair_by_name(match);
	pair_by_place(match);
}

void match_clear(struct match *match)
{
	free(match->twins[0]);
	free(match->twins[1]);
}
