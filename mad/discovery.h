/*
 * Keeps a model equal to the fabric. It explores from the local port by directed route, and after
 * that reads only the nodes that it is asked to poll, following whatever it finds changed.
 * A node that fails is retried with back-off while the rest goes on.
 */
#ifndef MAD_DISCOVERY_H
#define MAD_DISCOVERY_H

#include "fabric/fabric.h"
#include "mad/smp.h"

struct discovery;

/* Why a port with link has no neighbour in the model. */
enum port_fault {
	FAULT_NONE,
	FAULT_SILENT,
	FAULT_DUPLICATE,  /* the neighbour has a GUID that is already in the fabric */
	FAULT_PLANES,	  /* it has the GUID of another port of its own adapter */
	FAULT_INVALID,	  /* the neighbour's NodeInfo is impossible */
	FAULT_TOO_FAR,	  /* beyond the reach of a directed route */
	FAULT_UNREADABLE, /* the switch refuses this port's PortInfo, so even its link is unknown */
};

/* Any of these may be NULL. They may ask for polls and send SMPs, but not destroy the discovery. */
struct discovery_hooks {
	/* A poll is over. After the first, the node's description and ports are known. */
	void (*node_read)(struct node *node, bool changed, void *arg);
	/* A reply has altered what the model has of @port, or as port 0 of its node. */
	void (*altered)(struct port *port, void *arg);
	/* It may have lost what was written to it: it rebooted, or someone else wrote. */
	void (*node_reset)(struct node *node, void *arg);
	/* Comes before that for a switch that has a lower LinearFDBTop, but has not rebooted. */
	void (*top_lowered)(struct node *node, void *arg);
	/* An end port names a master that it did not name when it was last read. */
	void (*master_changed)(struct port *port, void *arg);
	/* It has stopped answering. node_read follows when it is back. */
	void (*node_failed)(struct node *node, void *arg);
	void (*node_renamed)(struct node *node, const char *old_name, void *arg);
	/* No cable leads to it any more. It is freed, and its SMPs cancelled, on return. */
	void (*node_removed)(struct node *node, void *arg);
	void (*link_up)(struct port *port, void *arg);
	void (*link_down)(struct port *port, struct port *old_peer, void *arg);
	/*
	 * @port has a new neighbour though it was never seen Down, and a route that was relied on
	 * led through it. Not called if both neighbours are adapters, which are read again anyway.
	 */
	void (*recabled)(struct port *port, void *arg);
	/*
	 * A cable was exchanged while new switches were being explored through it, so what was read
	 * may be another node's. With this hook, each new switch is asked again who it is before
	 * discovery is idle.
	 */
	void (*misled)(void *arg);
	/* discovery_link_is_sure() may have become true. */
	void (*link_sure)(struct port *port, void *arg);
	/* discovery_port_fault() has a new answer. */
	void (*fault_changed)(struct port *port, void *arg);
	/* Nothing is left to explore, except where something has already failed. */
	void (*idle)(void *arg);
	/*
	 * The M_Key, in place of the one for all, for an SMP along @route: to @port's agent, or if
	 * @beyond to whatever is cabled to it. @port is NULL for the local port before it is known.
	 */
	uint64_t (*choose_key)(const struct port *port, bool beyond, const struct smp_route *route,
			       void *arg);
};

enum poll {
	POLL_CHECK,   /* one SMP asks a switch if anything changed; an adapter's PortInfo */
	POLL_SELF,    /* that, and the PortInfo of its end ports */
	POLL_ROUTINE, /* the PortInfo of all its ports, for one who cannot use PortStateChange */
	POLL_NAME,    /* as POLL_SELF, and its description; discovery is not idle meanwhile */
	POLL_PORTS,   /* all its ports, and whatever has appeared behind them */
};

/* Starts exploring. It sends only Gets until nodes are adopted. */
struct discovery *discovery_create(struct loop *loop, struct smp_client *client, uint64_t m_key,
				   const struct discovery_hooks *hooks, void *arg);
/* Frees the model too, calling no hook. */
void discovery_destroy(struct discovery *discovery);

/* Drops all polls and retries, so that the model and its routes stay as they are from now on. */
void discovery_halt(struct discovery *discovery);

struct fabric *discovery_fabric(const struct discovery *discovery);
bool discovery_is_idle(const struct discovery *discovery);

void discovery_poll(struct node *node, enum poll poll);

/*
 * A switch says that a link changed. It does not say which, and it may be the one we come by. A
 * trap with the TID of its last has its ports read only if PortStateChange is set.
 */
void discovery_link_changed(struct node *node, uint64_t trap_tid);

/* Asks who is at the end of @port's cable, if it has one, whatever its state says. */
void discovery_check_cable(struct port *port);

/* The light sweep: checks the local port, each switch with its port 0, and a few in full. */
void discovery_sweep(struct discovery *discovery);

/*
 * Whether discovery may clear this switch's PortStateChange, which only the master may. Without
 * that, every check of a switch that has once changed reads all its ports.
 */
void discovery_adopt(struct node *node, bool adopted);

/* Whether the node has been read in full at least once. */
bool discovery_knows(const struct node *node);

/* Whether it has failed to answer since it was last read. */
bool discovery_is_failing(const struct node *node);

/* Whether it is failing, but has yet to be asked by a route on which no switch is silent. */
bool discovery_failure_is_unproven(const struct node *node);

/* Whether that holds for any node. The hook idle() follows when that ends. */
bool discovery_has_unproven_failures(const struct discovery *discovery);

/* Whether the model of @node is current, with no poll due. Write to it only then. */
bool discovery_is_current(const struct node *node);

/* Whether @port has a neighbour that is not being asked who it is. */
bool discovery_link_is_sure(const struct port *port);

enum port_fault discovery_port_fault(const struct port *port);

/* One line on a port's fault, with what to do about it. */
void discovery_explain_fault(const struct port *port, struct line *line);

/* The node's queue. Writers use it too, so that polls and writes stay in order. */
struct smp_queue *discovery_queue(const struct node *node);

/* The route to the agent that answers for @port. Fits smp_request.locate. */
bool discovery_route(const struct port *port, struct smp_route *route);

/* The route to whatever is cabled to @port. */
bool discovery_route_beyond(const struct port *port, struct smp_route *route);

/* As discovery_route(), for an SMP that does harm if it reaches another device; see the hook
 * recabled. */
bool discovery_rely_on_route(const struct port *port, struct smp_route *route);

/* The modifier that selects @port, with extended speeds where its device has them. */
uint32_t discovery_port_modifier(const struct port *port);

/* For writers: an attribute that came in a reply, and an SMP that got none. */
void discovery_note_port_info(struct port *port, const void *wire);
void discovery_note_switch_info(struct node *node, const void *wire);
void discovery_note_silence(struct node *node);

#endif
