/* Roots the spanning tree, and prunes it to the members of an MLID. */
#include "sm/multicast/tree.h"

#include <string.h>

#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/work.h"

/* A lost cable splits the tree until routing mends it, so there may be several roots. */
struct branch {
	struct node *node;
	struct mft *mft;
	uint32_t parent, root;
	uint8_t up_port, parent_port;
	/* While pruning. */
	uint32_t members_below;
	struct port_mask sends;
};

/* The cables of the routing's tree, or of its @lasting part, that are still where it saw them. */
static struct port_mask tree_ports(const struct routing *routing, const struct node *node,
				   bool lasting)
{
	int sw = routing ? route_graph_find_switch(routing->graph, node->guid) : ROUTE_NONE;
	struct port_mask ports = { 0 };

	if (sw == ROUTE_NONE || routing->graph->switches[sw].num_ports != node->num_ports)
		return ports;
	/* By number, so that only the few ports on the tree are fetched from memory. */
	for (unsigned num = 1; num <= node->num_ports; num++) {
		uint32_t at = routing->graph->switches[sw].first_port + num;
		const struct port *port = &node->ports[num];
		const struct route_port *cable = &routing->graph->ports[at];

		if ((lasting ? routing->result->lasting_tree : routing->result->tree)[at] &&
		    port->peer && mft_of(port->peer->node) && port->peer->num == cable->peer_port &&
		    port->peer->node->guid == routing->graph->switches[cable->peer].guid)
			port_mask_add(&ports, num);
	}
	return ports;
}

static void add_branch(struct tree *tree, struct branch branch)
{
	branch.mft = mft_of(branch.node);
	guid_map_put(&tree->by_guid, branch.node->guid, &tree->branches[tree->count]);
	tree->branches[tree->count++] = branch;
}

static bool lay_out_from(struct tree *tree, const struct mft_context *context, struct node *top)
{
	const struct routing *routing = routes_current(context->routes);
	uint32_t root = tree->count;
	bool differs = false;

	add_branch(tree, (struct branch){ .node = top, .parent = root, .root = root });
	for (uint32_t i = root; i < tree->count; i++) {
		const struct branch *branch = &tree->branches[i];
		struct port_mask ports = tree_ports(routing, branch->node, false);
		struct port_mask lasting = tree_ports(routing, branch->node, true);

		differs |= mft_set_tree(branch->mft, &ports,
					routes_are_written(context->routes) ? NULL : &lasting);
		for (unsigned num = 1; num <= branch->node->num_ports; num++) {
			const struct port *peer =
				port_mask_has(&ports, num) ? branch->node->ports[num].peer : NULL;

			if (peer && !guid_map_get(&tree->by_guid, peer->node->guid))
				add_branch(tree, (struct branch){ .node = peer->node,
								  .parent = i,
								  .root = root,
								  .up_port = peer->num,
								  .parent_port = num });
		}
	}
	return differs;
}

bool tree_lay_out(struct tree *tree, const struct mft_context *context)
{
	bool differs = false;

	tree_clear(tree);
	whole_passes++;
	tree->branches = xcalloc(context->num_tables, sizeof(*tree->branches));
	for_each_node(node, subnet_fabric(context->subnet)) {
		if (tree->count == context->num_tables)
			break;
		if (mft_of(node) && !guid_map_get(&tree->by_guid, node->guid))
			differs |= lay_out_from(tree, context, node);
	}
	return differs;
}

bool tree_stands_at(const struct mft_context *context, const struct node *node)
{
	struct port_mask ports = tree_ports(routes_current(context->routes), node, false);

	return mft_has_tree(mft_of(node), &ports);
}

void tree_clear(struct tree *tree)
{
	free(tree->branches);
	guid_map_clear(&tree->by_guid);
	*tree = (struct tree){ 0 };
}

struct mft *tree_table(const struct tree *tree, size_t index)
{
	return tree->branches[index].mft;
}

static void place_members(const struct tree *tree, const struct guid_map *leaves)
{
	const struct leaf *leaf;

	for (size_t cursor = 0; (leaf = guid_map_next(leaves, &cursor));) {
		struct branch *branch = guid_map_get(&tree->by_guid, leaf->switch_guid);

		if (!branch)
			continue;
		branch->members_below = leaf->members;
		for (unsigned port = 0; port < leaf->num_ports && port <= branch->node->num_ports;
		     port++)
			if (leaf->receivers[port])
				port_mask_add(&branch->sends, port);
	}
}

void tree_prune_to(const struct tree *tree, unsigned mlid, const struct guid_map *leaves)
{
	struct branch *branches = tree->branches;

	place_members(tree, leaves);
	for (size_t i = tree->count; i--;)
		if (branches[i].parent != i)
			branches[branches[i].parent].members_below += branches[i].members_below;
	/* A cable is needed if there are members on both sides of it. */
	for (size_t i = tree->count; i--;) {
		struct branch *branch = &branches[i];

		if (branch->members_below &&
		    branch->members_below < branches[branch->root].members_below) {
			port_mask_add(&branch->sends, branch->up_port);
			port_mask_add(&branches[branch->parent].sends, branch->parent_port);
		}
		mft_want(branch->mft, mlid, &branch->sends);
		branch->members_below = 0;
		branch->sends = (struct port_mask){ 0 };
	}
}
