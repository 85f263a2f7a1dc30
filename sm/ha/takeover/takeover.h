/*
 * What a new master keeps of the live fabric, and a standby's preview of that.
 *
 *   survey.c, sampler.c  read the fabric, and the master's SA
 *   compare*.c           find what is to be adopted, and what hosts would notice
 *   recorder.c           adds ports that are found later to the policy
 *   missed.c             tells what another manager has changed from what it has yet to get
 *   preview.c            when a standby compares; the commands
 *   takeover.c           when a master does
 *   inheritance.c        when the SA may answer before all that
 *   announcement.c       tells hosts of their new master for it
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

/* The GUID of the last master, if this manager is known to have had its policy; or 0. */
uint64_t takeover_followed(const struct takeover *takeover);

/* See ha_settle_policy(). */
bool takeover_settle(struct takeover *takeover);

#endif
