/*
 * High availability: the election, this manager's role, and the replication of the master's state
 * to its standbys.
 */
#ifndef SM_HA_HA_H
#define SM_HA_HA_H

#include "sm/policy/keeper.h"
#include "sm/sa/sa.h"

struct ha *ha_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
		     struct routes *routes, struct sa *sa);
void ha_destroy(struct ha *ha);

/* Call it before acting on anything: if the process has been frozen, it stops being master. */
void stall_check(struct ha *ha);

/*
 * Holds the election, if enough is known, and enters the role that it gives. That may replace the
 * model. Returns whether the role is settled, so that a master may act on this model.
 */
bool ha_hold_election(struct ha *ha);

/*
 * Call it once the role is settled and the model whole. Returns whether this manager has the newest
 * policy in reach, and as master has kept what it should of the live fabric. If not, that is under
 * way, and its end leads to a round.
 */
bool ha_settle_policy(struct ha *ha);

/* What a takeover would put in force, if that is known and not the policy; or else NULL. */
const struct subnet_settings *ha_live_settings(const struct ha *ha);

/* Answers a Get or Set of SMInfo. */
void ha_answer(struct ha *ha, const struct mad_message *request);

/* The name of the node on which another manager is master; or NULL. */
const char *ha_master_name(struct ha *ha);

size_t ha_count_others(const struct ha *ha);

/*
 * For a clean stop, once: hands over if another manager can take over, and then calls @done from
 * the loop. That takes milliseconds, and ten seconds at worst.
 */
void ha_leave(struct ha *ha, void (*done)(void *arg), void *arg);

#endif
