/*
 * What a new master keeps of the live fabric, and a standby's preview of that.
 *
 *   survey.c, sampler.c  read the fabric, and the master's SA
 *   compare*.c           find what is to be adopted, and what hosts would notice
 *   recorder.c           adds ports that are found later to the policy
 *   takeover.c           when to do so; the commands
 */
#ifndef SM_HA_TAKEOVER_TAKEOVER_H
#define SM_HA_TAKEOVER_TAKEOVER_H

#include "sm/ha/peers.h"

struct takeover *takeover_create(struct ha *ha);
void takeover_destroy(struct takeover *takeover);

/* Call it every ROLE_TICK. */
void takeover_tick(struct takeover *takeover);

/* Another manager is master, or has just handed over. NULL if it is not known which. */
void takeover_note_master(struct takeover *takeover, const struct peer *master);
/* This manager has been frozen or cut off, so it may not know what the master has done. */
void takeover_note_absence(struct takeover *takeover);

/* Whether the first preview under @master, which may be NULL, is yet to come and worth the wait. */
bool takeover_is_warming(const struct takeover *takeover, const struct peer *master);

/* Whether @master must be left in charge, though this manager outranks it. */
bool takeover_holds_back(const struct takeover *takeover, const struct peer *master);
/*
 * Whether to tell other kinds of manager that this one is not active. OpenSM hands over to any
 * better one that it sees, even while that is discovering, and so before it has had a preview.
 */
bool takeover_must_hide(const struct takeover *takeover);
/* The operator has spoken, so it no longer does. */
void takeover_consent(struct takeover *takeover);

/* See ha_settle_policy() and ha_live_settings(). */
bool takeover_settle(struct takeover *takeover);
const struct subnet_settings *takeover_live_settings(const struct takeover *takeover);

#endif
