/*
 * The one way in which a subsystem tells those above it that something has happened. Every
 * subsystem hears of a change at once, lowest first, while its nodes and ports are still valid.
 */
#ifndef SM_CORE_CHANGES_H
#define SM_CORE_CHANGES_H

#include "fabric/fabric.h"

struct event_record;
struct policy;
struct routing;

enum change_kind {
	/* From core/. */
	CHANGE_EVENT, /* event: it has been logged */
	/* From subnet/. */
	CHANGE_MODEL,	       /* it has changed in a way that calls for a round */
	CHANGE_DISCOVERY_IDLE, /* nothing is left to explore */
	CHANGE_FOREIGN_WRITE,  /* another manager has written since this discovery began */
	CHANGE_STRAY_WRITES,   /* SMPs may have reached the wrong device, so it will be dropped */
	CHANGE_MODEL_DROPPED,  /* it is about to be freed, though its nodes are still there */
	CHANGE_NODE_MANAGED, /* node: the master has started managing it, and written nothing yet */
	CHANGE_NODE_READ, /* node, flag: a poll has ended, and with the flag found something new */
	CHANGE_NODE_WRITABLE, /* node, flag: follows that, for those who write to it */
	CHANGE_NODE_RESET,    /* node: it may have lost what was written to it */
	CHANGE_TOP_LOWERED,   /* node: a Set, not a reboot, has lowered its LinearFDBTop */
	CHANGE_NODE_SILENT,   /* node: it has stopped answering */
	CHANGE_NODE_DUE,      /* node: its ports may need other settings now */
	CHANGE_NODE_LEFT,     /* node: it has gone from the fabric */
	CHANGE_NODE_RELEASED, /* node: it is no longer managed, so free what you keep for it */
	CHANGE_LINK_UP,	      /* port: it is known who is at the far end */
	/* port, peer, flag: the cable is out of the model, with the flag by our own reset. Both
	 * ends still have LIDs. */
	CHANGE_LINK_DOWN,
	CHANGE_PORT_RELEASED,  /* port: follows that, for a port of a managed node */
	CHANGE_LIVE_LIDS,      /* hosts that are in use are about to get other LIDs */
	CHANGE_LIDS_ASSIGNED,  /* all new nodes are managed, and have their LIDs */
	CHANGE_VPORT_MANAGED,  /* port: it has a LID assignment, and nothing is written to it yet */
	CHANGE_VPORT_LEAVING,  /* port, flag: it is about to lose that; with the flag it has stopped
				*/
	CHANGE_VPORT_RELEASED, /* port: follows that, so free what you keep for it */
	CHANGE_VPORTS,	/* port: its virtual ports, or what may be done with them, have changed */
	CHANGE_TRAP,	/* port, notice: its sender, and the Notice as on the wire */
	CHANGE_SWEEP,	/* it is time to try again what devices have refused */
	CHANGE_CHECKED, /* flag: convergence was checked, with the flag at rest */
	/* From policy/. */
	/*
	 * policy, flag: it is about to be in force, and with the flag differs in its tenants at
	 * most. CHANGE_CONFIG follows if need be, and then the next.
	 */
	CHANGE_POLICY,
	CHANGE_TENANTS,	      /* policy: the one that was in force had other tenants */
	CHANGE_POLICY_STORED, /* there may be a new latest policy, or news of storing it */
	/* From ports/. */
	CHANGE_PORT_ACTIVE,   /* port: by our write */
	CHANGE_VPORT_ACTIVE,  /* port: the same for a virtual port */
	CHANGE_PORT_GIVEN_UP, /* port: it keeps refusing its settings */
	CHANGE_PKEYS_KNOWN,   /* pkeys_are_known() is true */
	/* From unicast/ and multicast/. */
	CHANGE_ROUTES_COMPUTED, /* routing: none of it is written. It lasts until the next, or the
				  model's end */
	CHANGE_ROUTES_WRITTEN,	/* routes_are_written() has become true */
	CHANGE_BRANCH_FOUND, /* port, mlid: a switch was found to send that group to this end port
			      */
	/* From perf/. */
	CHANGE_COUNTERS, /* a pass over the counters has ended */
	/* From any. */
	CHANGE_ROUND_DUE,  /* the election, or whether the model can be trusted, must be decided
			      again */
	CHANGE_CONFIG,	   /* the configuration has new values */
	CHANGE_STATUS,	   /* something else that bears on convergence or on the database */
	CHANGE_WORK_ENDED, /* a subsystem may have stopped being busy */
};

/* The comment on each kind lists the members that it sets. */
struct change {
	enum change_kind kind;
	struct node *node;
	struct port *port, *peer;
	const void *notice;
	const struct routing *routing;
	const struct policy *policy;
	const struct event_record *event;
	unsigned mlid;
	bool flag;
};

#endif
