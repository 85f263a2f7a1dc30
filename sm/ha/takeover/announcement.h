/*
 * Tells the hosts of their new master, by the model that it had as a standby. The model may be old,
 * so each port first says who it is and whom it has for a master, and nothing else is changed.
 */
#ifndef SM_HA_TAKEOVER_ANNOUNCEMENT_H
#define SM_HA_TAKEOVER_ANNOUNCEMENT_H

#include "sm/ha/peers.h"

struct announcement;

struct announcement_terms {
	unsigned old_sm_lid;
	uint64_t must_be_vacant; /* the GUID of a port that must show no IsSM, or 0 */
	/*
	 * Every switch is where the model has it, behind Active links, so the last master cannot
	 * have been at work unseen. Writing begins on return.
	 */
	void (*confirmed)(void *arg);
	/* It has done what it could, perhaps nothing. */
	void (*ended)(void *arg);
	void *arg;
};

struct announcement *announcement_start(struct ha *ha, const struct announcement_terms *terms);

/* Cancels it. Call it before the model is dropped. It takes NULL. */
void announcement_free(struct announcement *announcement);

#endif
