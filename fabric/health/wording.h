/*
 * Nodes, ports and cables as an operator knows them: by name, with the GUID only where the name
 * does not tell two nodes apart.
 */
#ifndef FABRIC_HEALTH_WORDING_H
#define FABRIC_HEALTH_WORDING_H

#include "fabric/names.h"
#include "util/error.h"
#include "util/json.h"

/* Call it once the names are final. It uses node->owner. */
void wording_prepare(struct fabric *fabric);
/* The same for some nodes, among which are all their namesakes. */
void wording_prepare_nodes(struct node *const *some, size_t count);

/* The nodes of one name form a ring. Returns the next, or NULL if the name is unique. */
static inline struct node *node_namesake(const struct node *node)
{
	return node->owner;
}

/* Whether the name is a maker's or missing, as it is until somebody sets one. */
bool node_is_unnamed(const struct node *node);
bool name_is_makers(const char *name);

/* An adapter that is not built into a switch. */
static inline bool node_is_host(const struct node *node)
{
	return node->type == NODE_CA && !node_is_aggregation(node);
}

/* The model needs a GUID for each node, also for a name in a plan that no real node has. */
#define PLANNED_GUIDS UINT64_C(0xffffffff00000000)

static inline bool node_is_only_planned(const struct node *node)
{
	return node->guid >= PLANNED_GUIDS;
}

struct words {
	char text[2 * sizeof(struct label) + 8];
};

/* "leaf1" */
struct label say_node(const struct node *node);

/* "leaf1" port 7; for port 0, just the node. */
struct label say_port(const struct port *port);

/* "leaf1" port 7 to "spine2" port 3, with the ends as cable_start() orders them. */
struct words say_cable(const struct port *port);

/* The end that stands for its cable: the switch's, or else that of the first name. */
struct port *cable_start(const struct port *port);

/* By name, with numbers in numerical order; then by GUID, and by port number. */
int compare_nodes(const struct node *a, const struct node *b);
int compare_ports(const struct port *a, const struct port *b);

/* New arrays, to be freed, in that order: all nodes, and the start of every cable. */
struct node **sorted_nodes(const struct fabric *fabric);
struct port **sorted_cables(const struct fabric *fabric, size_t *count);

/* {name, guid} */
json_t *node_to_json(const struct node *node);

/* {node, node_guid, port, peer, peer_guid, peer_port}; the last three are null without a cable. */
json_t *cable_to_json(const struct port *port);

/* A string member, made safe for a terminal; "" if there is none. */
struct line member_text(const json_t *object, const char *name);

/* The port that the members node_guid and port name, or NULL. */
struct port *member_port(const struct fabric *fabric, const json_t *object);

#endif
