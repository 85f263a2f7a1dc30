/*
 * How the manager's parts see each other.
 *
 *   observe.c -> election/ -> admit.c -> ports/     what each port is told
 *   (changes)    (who writes) (LIDs)  -> routes/    what each switch is told
 *                                     -> review.c   what is still wrong; the database
 *
 * traps.c listens to devices, and part.h is how the SA and the other services hear of all this.
 * Everything is level-triggered: a part compares what is with what should be, so it is always
 * safe to run it once more.
 */
#ifndef SM_PRIVATE_H
#define SM_PRIVATE_H

#include "fabric/names.h"
#include "mad/discovery.h"
#include "sm/election/election.h"
#include "sm/lids.h"
#include "sm/manager.h"
#include "sm/part.h"
#include "sm/ports/ports.h"
#include "sm/ports/resets.h"
#include "util/log.h"

/* Whether a switch takes one SL-to-VL table for all input ports, as it says that it does. */
enum wildcards {
	WILDCARDS_UNTRIED,
	WILDCARDS_ON_TRIAL,
	WILDCARDS_WORK,
	WILDCARDS_FAIL
};

/* A node that the master has taken charge of: its node->owner. */
struct managed {
	struct manager *sm;
	struct table *table; /* of a switch */
	struct mft *mft;     /* its multicast table, which multicast/ makes and frees */
	enum wildcards wildcards;
	uint64_t trial_began;
	unsigned busy_ports;
	bool deferred;	/* ports_step() waits for a look at it to end */
	bool unsealed;	/* a port was armed since it was last seen not to have rebooted */
	bool too_small; /* a switch whose table cannot hold the LIDs in use */
	bool adapts;	/* a switch with adaptive routing on */
	uint8_t ar_silences;
	struct managed_port ports[];
};

struct manager {
	struct loop *loop;
	struct sm_config *config; /* only a reload changes it */
	const struct route_policy *policy;
	struct store *store;
	struct mad_endpoint *endpoint;
	struct smp_client *smps;
	struct discovery *discovery;
	struct fabric *fabric; /* the discovery's */
	struct lid_table *lids;
	struct role *role;
	struct peers *peers;
	struct routes *routes;
	struct review *review;
	struct drains *drains;
	struct replica *replica;
	struct keys *keys;
	struct access *access;
	struct resets *resets;
	struct reload *reload;
	struct multicast *multicast;
	struct sa *sa;
	struct perf *perf;
	struct http *http;
	struct audit *audit;
	struct sm_info self;
	struct timer decide, tick;
	uint64_t next_sweep;
	unsigned port_work;	       /* busy ports and deferred nodes */
	unsigned lid_floor, lid_limit; /* see struct lid_rules */
	bool explored;		       /* this discovery has been idle once */
	bool writing;		       /* master, with no other in sight */
	bool news;		       /* the model has changed since the last decision */
	bool contested;		       /* master, but so is another */
	bool rediscover;	       /* at the next decision */
	bool owns_origin;	       /* the local port has been seen to name us as its master */
	bool up;	   /* has settled once as the writer, so changes are worth an event each */
	bool wrote_astray; /* maybe, since the manager last came to rest */
	bool had_uneven_link; /* before that, so such a link need not be the manager's doing */
	bool reassign_lids;   /* at the next admission */
	uint64_t traps, stray_traps;
	unsigned stray_lid; /* the last that was logged */
	struct log_limit trap_limit, stray_limit;
};

static inline struct managed *managed(const struct node *node)
{
	return node->owner;
}

/* @port's node must be managed. */
static inline struct managed_port *managed_port(const struct port *port)
{
	return &managed(port->node)->ports[port->num];
}

static inline struct lease *port_lease(const struct port *port)
{
	return managed(port->node) ? managed_port(port_end(port))->lease : NULL;
}

/* election/role.c */
void manager_decide_soon(struct manager *sm);
/* Another manager may have written since discovery began, so the model must not be acted on. */
void manager_note_overwritten(struct manager *sm);
/* Stops writing, and starts again from an empty model. */
void manager_rediscover(struct manager *sm, const char *why);
/* Alone on its port, a manager cannot know whether the subnet has a master. */
bool manager_is_alone(const struct manager *sm);

/* manager.c */
/* Frees the model and begins a new one at once. Not from a hook of the discovery. */
void manager_restart_discovery(struct manager *sm);
/* The route for a request whose arg is a port; fits smp_request.locate. */
bool manager_locate_port(const struct smp_request *request, struct smp_route *route);

/* observe.c */
extern const struct discovery_hooks manager_hooks;

/* admit.c */
/* Takes charge of the nodes that are new, and gives a LID to each end port that has none. */
void admit_nodes(struct manager *sm);
/* The port has lost its cable, or is going with its node. */
void admit_release_port(struct port *port);
void admit_release_node(struct node *node);

/* traps.c */
bool traps_handle(struct manager *sm, const struct mad_message *message);

/* journal.c */
/* Logs an event and stores it. @about and @peer may be NULL; port 0 stands for its node. */
void journal(struct manager *sm, int level, const char *kind, const struct port *about,
	     const struct port *peer, const char *format, ...) PRINTF_LIKE(6, 7);

#endif
