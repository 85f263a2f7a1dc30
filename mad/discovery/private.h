/*
 * Discovery has three parts: poll.c reads one node, probe.c finds who is behind one port, and
 * paths.c keeps a directed route to every node and removes those that have none.
 */
#ifndef MAD_DISCOVERY_PRIVATE_H
#define MAD_DISCOVERY_PRIVATE_H

#include "fabric/node_set.h"
#include "mad/discovery.h"

/* The steps of a poll, in the order in which they are taken. */
enum step {
	STEP_CHECK = 1 << 0,	/* SwitchInfo: has anything changed? */
	STEP_IDENTITY = 1 << 1, /* NodeInfo: does the route still lead to this switch? */
	STEP_DESCRIPTION = 1 << 2,
	STEP_SWITCH_INFO = 1 << 3,
	STEP_CLEAR = 1 << 4, /* PortStateChange, before the ports are read */
	STEP_END_PORTS = 1 << 5,
	STEP_PORTS = 1 << 6,
	STEP_SETTLED_PORTS = 1 << 7, /* all but those about to be armed */
	STEP_ROUTINE_PORTS = 1 << 8, /* all, though nothing says that one has changed */
	STEP_CONFIRM = 1 << 9,	/* NodeInfo, at the end of the exploration that found the switch */
	STEP_AWAITED = 1 << 10, /* nothing, but discovery is not idle until the poll gets here */
};

struct port_scan {
	struct smp_transaction *probe;
	/* A switch port whose probe arrived here, and which waits for ours to confirm it. */
	uint64_t claimant_guid;
	uint8_t claimant_port;
	/* What a duplicate said it was. */
	uint8_t twin_port;
	uint64_t twin_guid;
	/* Its neighbour when it lost a link that was relied on, until it is seen Down. */
	uint64_t former_guid;
	bool former_is_switch;
	bool former_was_written;
	bool relied_on;	      /* by a write, since it was last read with its link intact */
	unsigned explored_in; /* the last exploration that read a new node through it */
	uint8_t fault;
	uint8_t unconfirmed;  /* claims of this port that were not confirmed */
	bool is_unanswered;   /* its last probe */
	bool is_second_probe; /* the first named another neighbour than the model does */
	bool probe_counts;    /* towards discovery->busy */
};

struct scan {
	struct discovery *discovery;
	struct smp_queue *queue;
	struct timer begin, retry;
	struct port *upstream; /* of a switch: the port at which our SMPs arrive */
	uint64_t last_poll;
	uint64_t trap_tid; /* of its last trap 128 */
	unsigned depth;
	unsigned steps;	     /* of the poll under way */
	unsigned next_steps; /* asked for since it began */
	unsigned outstanding;
	unsigned retries;
	unsigned retried_after; /* discovery->switch_failures when this retry began, or UINT_MAX */
	bool polling;
	bool counts; /* towards discovery->busy */
	bool known;
	bool adopted;
	bool failing;
	bool is_unproven; /* it is failing, but a switch on its route may be why */
	bool drops_vendor_smps;
	bool step_failed;
	bool changed;
	bool cleared; /* this poll found PortStateChange set, so any link may have bounced */
	bool reached; /* paths.c's mark */
	struct port_scan ports[];
};

struct discovery {
	struct loop *loop;
	struct smp_client *client;
	struct fabric *fabric;
	struct discovery_hooks hooks;
	void *arg;
	uint64_t m_key;
	struct smp_queue *probes, *probes_of_the_silent;
	struct timer start, repath, idle;
	unsigned busy, sweeps, unproven, switch_failures;
	unsigned rotation; /* varies the choice among equal routes after a failure */
	bool sm_port_silent;
	/* What repath is to do: lay all routes anew, or else look at adapters that lost a cable. */
	bool are_paths_stale;
	struct node_guids unplugged;
	/* An exploration ends when discovery is idle, and its new switches have been confirmed. */
	unsigned exploration;
	struct node_guids unconfirmed;
};

#define CALL_HOOK(discovery, hook, ...)                                         \
	do {                                                                    \
		if ((discovery)->hooks.hook)                                    \
			(discovery)->hooks.hook(__VA_ARGS__, (discovery)->arg); \
	} while (0)

static inline struct port_scan *port_scan(const struct port *port)
{
	return &port->node->scan->ports[port->num];
}

static inline bool is_sm_port(const struct port *port)
{
	return port == port->node->scan->discovery->fabric->sm_port;
}

/* discovery.c */
struct node *discovery_add_node(struct discovery *discovery, const struct node_info *info);
void discovery_remove_node(struct node *node);
void discovery_note_misled(struct discovery *discovery);
/* Sets one of the flags whose sum is discovery->busy. */
void discovery_count(struct discovery *discovery, bool *flag, bool counts);
void discovery_set_unproven(struct scan *scan, bool is_unproven);

/* poll.c */
void poll_init(struct node *node);
void poll_request(struct node *node, unsigned steps);
/* As POLL_CHECK, but it waits a moment for another poll to go with. */
void poll_check_soon(struct node *node);
void poll_retry_later(struct node *node);

/* probe.c */
bool node_info_is_possible(const struct node_info *info, bool over_cable);
void probe_start(struct port *port);
void probe_cancel(struct port *port);
/* Cancels, and lets a port that was waiting for this one as its witness go on. */
void probe_abandon(struct port *port);
void probe_observe(struct port *port, unsigned old_state, bool may_have_bounced);
/* The switch answers, but not with this port's PortInfo. */
void probe_note_unreadable(struct port *port);
/* Probes again each port whose claim was to a node that has since been removed. */
void probe_renew_claims(struct node *node);
/* Returns whether there were any. */
bool probe_retry_faults(struct node *node);

/* paths.c */
void paths_choose_key(const struct discovery *discovery, const struct port *port, bool beyond,
		      struct smp_route *route);
/* As discovery_route(), for the first reading of a node. */
bool paths_explore(const struct port *port, struct smp_route *route);
void paths_invalidate(struct discovery *discovery);
/* The cable between these two has been taken out of the model. */
void paths_lose_cable(const struct port *port, const struct port *peer);
void paths_rebuild(void *arg);
/* Checks everything that a failure to reach @node could be due to. */
void paths_suspect(struct node *node);

#endif
