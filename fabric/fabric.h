/*
 * The model: nodes, their ports and the cables between them. Discovery, a topology file or the
 * database fills it. Anyone may read the fields; the shape changes only through these functions.
 */
#ifndef FABRIC_FABRIC_H
#define FABRIC_FABRIC_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric/attributes.h"
#include "util/guid_map.h"

struct port {
	struct node *node;
	struct port *peer;   /* the other end of its cable; itself for a loopback plug */
	uint64_t guid;	     /* of an end port, once known; otherwise 0 */
	struct port *vports; /* the first; see vports.h */
	struct port_info info;
	uint8_t num;
	bool fdr10;			     /* which PortInfo reports as QDR */
	bool fdr10_supported, fdr10_enabled; /* false where that has not been read */
	bool is_listed;			     /* has a row of its own; see is_listing */
};

struct node {
	uint64_t guid;
	uint64_t system_guid;
	uint32_t vendor_id;
	uint32_t revision;
	uint16_t device_id;
	uint16_t partition_cap;
	enum node_type type;
	unsigned num_ports;
	size_t index; /* in fabric->nodes; changes when another node is removed */
	char description[NODE_DESCRIPTION_MAX + 1]; /* as the node gave it: show name instead */
	char *name;				    /* printable and never empty */
	struct switch_info switch_info;
	struct vport *vport; /* only of a VNode */
	struct scan *scan;   /* discovery's state for this node */
	void *owner;	     /* for the program that holds the model */
	struct port ports[]; /* 0 to num_ports; only a switch has a port 0 */
};

struct fabric {
	struct node **nodes;
	size_t num_nodes;
	size_t capacity;
	struct port *sm_port; /* the end port from which it was discovered, if known */
	bool is_listing;      /* read from a table of ports, which may leave some out */
	struct guid_map by_guid;
	struct guid_map by_port_guid, by_vport_guid;
};

/* The body must not add or remove nodes. */
#define for_each_node(n, fabric)                                                          \
	for (struct node * (n), **n##_at = (fabric)->nodes;                               \
	     n##_at && n##_at < (fabric)->nodes + (fabric)->num_nodes && ((n) = *n##_at); \
	     n##_at++)

/* The ports that take a cable. */
#define for_each_external_port(p, n)                            \
	for (struct port * (p) = (struct port *)&(n)->ports[1]; \
	     (p) <= &(n)->ports[(n)->num_ports]; (p)++)

/* The same, after port 0 of a switch. */
#define for_each_port(p, n)                                                      \
	for (struct port * (p) = (struct port *)&(n)->ports[!node_is_switch(n)]; \
	     (p) <= &(n)->ports[(n)->num_ports]; (p)++)

struct fabric *fabric_create(void);
void fabric_destroy(struct fabric *fabric);

/* Its nodes have the same indexes, and neither scan nor owner. */
struct fabric *fabric_copy(const struct fabric *fabric);
/* Adds to @copy these nodes of @fabric, which it must lack, and their cables. */
void fabric_copy_nodes(struct fabric *copy, const struct fabric *fabric, struct node *const *nodes,
		       size_t count);

/* A node that is in no fabric. The second frees the virtual ports of its ports too. */
struct node *node_create(uint64_t guid, enum node_type type, unsigned num_ports);
void node_free(struct node *node);

/* @guid must be non-zero and new. */
struct node *fabric_add_node(struct fabric *fabric, uint64_t guid, enum node_type type,
			     unsigned num_ports);

/* Unplugs and frees @node. The last node takes its index. */
void fabric_remove_node(struct fabric *fabric, struct node *node);

/* Gives an end port its GUID, which must be non-zero and held by no other port. */
void fabric_set_port_guid(struct fabric *fabric, struct port *port, uint64_t guid);

struct node *fabric_find_node(const struct fabric *fabric, uint64_t guid);
struct port *fabric_find_port(const struct fabric *fabric, uint64_t port_guid);

/* The end port that answers to @lid, by a walk over all nodes. */
struct port *fabric_find_lid(const struct fabric *fabric, unsigned lid);

/* A new array, to be freed, of all nodes in the order of their GUIDs. */
struct node **fabric_sorted_nodes(const struct fabric *fabric);

/* Takes up to NODE_DESCRIPTION_MAX bytes of @text, which need not be terminated, and sets name. */
void node_set_description(struct node *node, const char *text);

/* What the node would answer through this end port. */
struct node_info node_info_of(const struct port *end);

/* Joins two ports, first unplugging whatever either was joined to. */
void port_link(struct port *a, struct port *b);
void port_unlink(struct port *port);

static inline bool node_is_switch(const struct node *node)
{
	return node->type == NODE_SWITCH;
}

/* NULL if @node is NULL or has no such port. */
static inline struct port *node_port(const struct node *node, uint64_t num)
{
	return node && num <= node->num_ports ? (struct port *)&node->ports[num] : NULL;
}

/* The adapter built into a switch for in-network reductions. It carries no host traffic. */
bool node_is_aggregation(const struct node *node);

/* End ports have a GUID and a LID: the ports of adapters and routers, and port 0 of a switch. */
static inline bool is_end_port(const struct port *port)
{
	return !node_is_switch(port->node) || !port->num;
}

/* The end port whose LID, GUID, M_Key and capabilities speak for @port. */
static inline struct port *end_port_of(const struct port *port)
{
	return &port->node->ports[is_end_port(port) ? port->num : 0];
}

/* Whether @port's cable joins two switch ports. */
static inline bool port_is_isl(const struct port *port)
{
	return port->peer && node_is_switch(port->node) && node_is_switch(port->peer->node);
}

/* True of exactly one end of each cable, so that a walk over all ports meets each cable once. */
static inline bool port_stands_for_cable(const struct port *port)
{
	const struct port *peer = port->peer;

	return peer && (port->node == peer->node ? port->num <= peer->num :
						   port->node->index < peer->node->index);
}

/* For a guid_map: the same from either end, and in any model of the fabric. */
uint64_t link_key(const struct port *a, const struct port *b);

/* The last LID of the end port that speaks for @port. */
static inline unsigned port_last_lid(const struct port *port)
{
	return end_port_of(port)->info.lid + (1U << end_port_of(port)->info.lmc) - 1;
}

static inline bool port_holds_lid(const struct port *port, unsigned lid)
{
	unsigned base = end_port_of(port)->info.lid;

	return base && lid >= base && lid <= port_last_lid(port);
}

static inline bool port_has(const struct port *port, uint32_t capability)
{
	return end_port_of(port)->info.capabilities & capability;
}

static inline bool port_has2(const struct port *port, uint16_t capability2)
{
	return port_has(port, CAP_MASK2) && end_port_of(port)->info.capabilities2 & capability2;
}

static inline bool lid_is_unicast(unsigned lid)
{
	return lid && lid <= LID_UNICAST_MAX;
}

#endif
