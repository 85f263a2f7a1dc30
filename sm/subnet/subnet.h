/*
 * The model of the subnet, and its lifetime: discovery, traps, sweeps, LIDs and M_Keys. A master
 * manages a node from when it has been read in full, and writes nothing to it before that.
 */
#ifndef SM_SUBNET_SUBNET_H
#define SM_SUBNET_SUBNET_H

#include "fabric/names.h"
#include "fabric/vports.h"
#include "mad/discovery.h"
#include "sm/config/config.h"
#include "sm/core/core.h"
#include "sm/subnet/lids.h"
#include "sm/subnet/touched.h"

struct subnet;

/* The node->owner of a managed node. Each higher subsystem makes and frees its own member. */
struct managed {
	struct subnet *subnet;
	struct node_ports *ports;
	struct table *table; /* of a switch */
	struct mft *mft;     /* of a switch */
	bool too_small;	     /* a switch whose table cannot hold the LIDs in use */
	struct managed_end {
		struct lid_assignment
			*assignment; /* of an end port that is present and has a LID */
		bool out_of_lids;
	} ends[];
};

/* Its model is empty until subnet_start(). */
struct subnet *subnet_create(struct core *core);
void subnet_start(struct subnet *subnet);
/* Releases all nodes. Call it before the higher subsystems are destroyed, and the next after. */
void subnet_stop(struct subnet *subnet);
void subnet_destroy(struct subnet *subnet);

/* The model lasts until CHANGE_MODEL_DROPPED. */
struct fabric *subnet_fabric(const struct subnet *subnet);
struct lid_table *subnet_lids(const struct subnet *subnet);
struct resets *subnet_resets(const struct subnet *subnet);
/* Every LID is below it. */
unsigned subnet_lid_limit(const struct subnet *subnet);

/* Whether some node may seem silent only because a switch on its route is. */
bool subnet_has_unproven_failures(const struct subnet *subnet);

/* Whether nothing is being explored now; whether that has been so once; and both. */
bool subnet_is_idle(const struct subnet *subnet);
bool subnet_is_explored(const struct subnet *subnet);
bool subnet_is_whole(const struct subnet *subnet);

/* Every port has been read within this many ns. A manager gets traps, so for it this is 0. */
uint64_t subnet_model_age(const struct subnet *subnet);
/* Whether this master has come to rest with this model, so that each change is worth an event. */
bool subnet_is_up(const struct subnet *subnet);
/* Alone on its port, a manager cannot know whether the subnet has a master. */
bool subnet_is_alone(const struct subnet *subnet);

/* Nothing is written until the next round has replaced the model. @why may be NULL. */
void subnet_invalidate(struct subnet *subnet, const char *why);
bool subnet_is_invalid(const struct subnet *subnet);
/* The same if SMPs may have reached the wrong device. */
void subnet_note_stray_writes(struct subnet *subnet, const char *why);
/* Frees the model and begins a new one at once. Not while a change is being posted. */
void subnet_rediscover(struct subnet *subnet);

void subnet_sweep_soon(struct subnet *subnet);

/* Starts managing the nodes that are new, and gives a LID to each end port that has none. */
void subnet_manage_new_nodes(struct subnet *subnet);
/* A set, to be cleared, that has all nodes that are read and not managed, and some others. */
struct node_set subnet_new_nodes(struct subnet *subnet);
/* How often they have been given LIDs. */
uint32_t subnet_count_assignments(const struct subnet *subnet);
/* Overrides reassign_lids, since a takeover changes no LID. */
void subnet_keep_lids(struct subnet *subnet);
/* For a standby: reserves the LIDs that the ports in its model have. */
void subnet_reserve_live_lids(struct subnet *subnet);

/* Represses a trap and acts on it. Returns whether the message was taken. */
bool subnet_handle_trap(struct subnet *subnet, const struct mad_message *message);

/* Counts of all traps, and of those from LIDs that no known port has. */
void subnet_count_traps(const struct subnet *subnet, uint64_t *all, uint64_t *stray);

/* The route for a request whose arg is a port of a managed node; fits smp_request.locate. */
bool subnet_locate_port(const struct smp_request *request, struct smp_route *route);

/* The routing settings that go with the policy in force. */
static inline struct route_policy *core_route_policy(const struct core *core)
{
	return core->config->route_policies[core->policy->has_qos_classes];
}

static inline struct managed *managed(const struct node *node)
{
	return node->owner;
}

static inline struct lid_assignment *port_assignment(const struct port *port)
{
	return managed(port->node) ? managed(port->node)->ends[end_port_of(port)->num].assignment :
				     NULL;
}

#endif
