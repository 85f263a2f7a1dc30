/*
 * What routing sees of a fabric: an immutable snapshot in flat arrays, which a worker thread may
 * read while the model changes. Its order depends on GUIDs alone, never on discovery.
 */
#ifndef ROUTING_MODEL_GRAPH_H
#define ROUTING_MODEL_GRAPH_H

#include "fabric/fabric.h"

#define ROUTE_NONE (-1)

struct route_port {
	int32_t peer;	   /* the switch at the other end of a usable cable, or ROUTE_NONE */
	uint8_t peer_port; /* a cable from a switch to itself is never usable */
	uint8_t vls;	   /* data VLs that both ends of a usable cable run */
	bool inactive;	   /* a usable cable that is yet to be made Active */
	bool avoided;	   /* it has a cable that is to carry nothing, Active or not */
	bool unexplored; /* it is Active, and may lead to a switch that forwards but does not answer
			  */
	bool has_branch; /* its switch is unwritable, and sends some multicast group out by it */
	bool unasked;  /* unexplored and not known to fail, so it may as well lead into the graph */
	bool was_host; /* it leads to a switch, but is where some absentee was last cabled */
	uint32_t rate_mbps; /* never 0 on a usable cable */
	/* The same as peer, for a cable that is avoided but carries what is still sent to it. */
	int32_t avoided_peer;
};

struct route_switch {
	uint64_t guid;
	uint32_t first_port; /* its port n is graph->ports[first_port + n], from 0 */
	uint8_t num_ports;
	bool unwritable; /* it forwards by the table that it has, and that cannot be written */
	const char *name;
};

enum route_end_port_kind {
	ROUTE_HOST, /* an adapter or a router */
	ROUTE_AGGREGATION,
	ROUTE_SWITCH,
	ROUTE_VIRTUAL, /* it shares the switch port, and the routes, of its physical port */
};

/* An end port with the LIDs lid to lid + 2^lmc - 1, delivered by one port of one switch. */
struct route_end_port {
	uint64_t guid; /* of the port */
	uint32_t sw;
	uint32_t rate_mbps;
	uint16_t lid;
	uint8_t lmc;
	uint8_t port; /* 0 for the switch itself */
	enum route_end_port_kind kind;
	bool absent; /* not there now, but routed so that its return costs no write */
	const char *name;
};

struct route_graph {
	struct route_switch *switches; /* by GUID; all connected to each other */
	struct route_port *ports;
	struct route_end_port *end_ports; /* by GUID; their LIDs do not overlap */
	uint64_t *homes; /* by LID, as home_of() says; NULL unless some port is unexplored */
	uint32_t num_switches, num_ports, num_end_ports, num_unwritable;
	uint16_t top_lid;
};

/* An end port that is gone or virtual, and where it was last cabled. */
struct route_absentee {
	uint64_t guid, switch_guid;
	uint32_t rate_mbps; /* 0 if it is not known */
	uint16_t lid;
	uint8_t lmc, switch_port;
	enum route_end_port_kind kind;
	bool is_present; /* a virtual port */
	const char *name;
};

enum route_cable_use {
	ROUTE_CABLE_USE,
	/* These are taken, in this order, only where the switches would otherwise fall apart. */
	ROUTE_CABLE_AVOID,
	ROUTE_CABLE_AVOID_FAULTY,
	ROUTE_CABLE_AVOID_INACTIVE,
	ROUTE_CABLE_NEVER,
};

/* What a manager knows beyond the model. Any member may be NULL. */
struct route_graph_hints {
	/* The LID to route to an end port, or 0 to leave it out. The default is its PortInfo's. */
	unsigned (*lid_of)(const struct port *port, unsigned *lmc, void *arg);
	/* Asked for both ends of each cable between switches; the stricter answer holds. */
	enum route_cable_use (*cable_use)(const struct port *port, void *arg);
	/* The data VLs that a switch port will run. The default is what its VLCap allows. */
	unsigned (*vls_of)(const struct port *port, void *arg);
	bool (*is_unwritable)(const struct node *node, void *arg);
	bool (*has_branch)(const struct port *port, void *arg);
	bool (*is_unexplored)(const struct port *port, void *arg);
	bool (*is_unasked)(const struct port *port, void *arg);
	/* The GUID of the switch that had @lid or delivered it when it was last seen, or 0. */
	uint64_t (*home_of)(unsigned lid, void *arg);
	void *arg;
	/* Taken for failed: a cable, or by its port 0 a switch. */
	const struct port *without;
	unsigned top_lid;  /* at least, since switches may still forward LIDs up to it */
	bool largest_part; /* whether or not it has the fabric's SM port */
	/* Left out if their switch is gone or, unless they are virtual, their port has another
	 * cable. */
	const struct route_absentee *absentees;
	size_t num_absentees;
};

/*
 * Takes the switches that usable cables connect to fabric->sm_port (without one, the set with
 * the most hosts) and the end ports on them. With no switch the graph is empty. @hints may be NULL.
 */
struct route_graph *route_graph_build(const struct fabric *fabric,
				      const struct route_graph_hints *hints);
void route_graph_free(struct route_graph *graph);

/* The index of the switch with @guid, or ROUTE_NONE. */
int route_graph_find_switch(const struct route_graph *graph, uint64_t guid);

/* The index of the end port with @guid, or ROUTE_NONE. */
int route_graph_find_end_port(const struct route_graph *graph, uint64_t guid);

/* A new array, to be freed, of the index of each LID's end port or ROUTE_NONE; @size > top_lid. */
int32_t *route_graph_lid_owners(const struct route_graph *graph, size_t size);

/* Sorts indices of end ports into the natural order of their names. */
void route_sort_end_ports_by_name(const struct route_graph *graph, uint32_t *end_ports,
				  uint32_t count);

/* Whether its usable cables join all switches, as they must. */
bool route_graph_is_connected(const struct route_graph *graph);

/* Whether the two call for the same tables: names and presence of end ports do not count. */
bool route_graph_equal(const struct route_graph *a, const struct route_graph *b);

/* The same, but @graph may lack cables between switches that @old has. */
bool route_graph_only_lacks_cables(const struct route_graph *graph, const struct route_graph *old);

/* Whether users' traffic depends on the routes to it. */
static inline bool route_end_port_is_used(const struct route_end_port *end)
{
	return end->kind == ROUTE_HOST || end->kind == ROUTE_VIRTUAL;
}

static inline unsigned route_end_port_lids(const struct route_end_port *end)
{
	return 1U << end->lmc;
}

/* The switch that @port of @sw leads to, or ROUTE_NONE. @port may be any table entry. */
static inline int32_t route_next_switch(const struct route_graph *graph, uint32_t sw, unsigned port)
{
	const struct route_switch *from = &graph->switches[sw];

	return port <= from->num_ports ? graph->ports[from->first_port + port].peer : ROUTE_NONE;
}

/* The index in graph->ports of the other end of the usable cable at index @port. */
static inline uint32_t route_far_port(const struct route_graph *graph, uint32_t port)
{
	return graph->switches[graph->ports[port].peer].first_port + graph->ports[port].peer_port;
}

#endif
