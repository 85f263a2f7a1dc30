/* Decides which node of one fabric is which node of another. */
#ifndef DIAG_OPERATOR_COMPARE_MATCH_H
#define DIAG_OPERATOR_COMPARE_MATCH_H

#include "fabric/fabric.h"

struct match {
	const struct fabric *fabrics[2];
	struct node **twins[2]; /* by side and node index: the node on the other side, or NULL */
};

/*
 * Pairs nodes by GUID; what is left by name, as after a repair; and what is then left by the ports
 * that it is cabled to. The wording of both fabrics must have been prepared.
 */
void match_fabrics(struct match *match, const struct fabric *a, const struct fabric *b);
void match_clear(struct match *match);

/* Whether the node's GUID is its own, and not one that a file or plan lacked. */
bool node_guid_is_real(const struct node *node);

/* Whether a plan that gives @guid means @node. */
bool node_has_guid(const struct node *node, uint64_t guid);

/* Whether two nodes, of different fabrics, have the same GUID or that of a port in common. */
bool nodes_are_one_device(const struct node *a, const struct node *b);

static inline struct node *match_node(const struct match *match, int side, const struct node *node)
{
	return match->twins[side][node->index];
}

/* What has the place of @node, of side 0, on most of its cables to paired nodes; or NULL. */
struct node *match_successor(const struct match *match, const struct node *node);

/* The same port on the other side, or NULL. @port may be NULL. */
struct port *match_port(const struct match *match, int side, const struct port *port);

#endif
