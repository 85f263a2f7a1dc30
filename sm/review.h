/*
 * After the fabric or the manager has done anything: finds what is still wrong, says so once, and
 * hands the state to the store. It waits until the manager is at rest, or a few seconds at most.
 */
#ifndef SM_REVIEW_H
#define SM_REVIEW_H

#include "sm/private.h"

struct review;

struct review *review_create(struct manager *sm);
void review_destroy(struct review *review);

/* Something has changed, or some work has ended. Cheap. */
void review_touch(struct review *review);

/* Some work has ended without changing anything. */
void review_wake(struct review *review);

/* Puts the present state into the store at once, if it has changed. */
void review_flush(struct review *review);

/* Fills in settled, converged, the census and the problems. */
void review_report(const struct review *review, struct manager_status *status);

void review_on_settled(struct review *review, void (*settled)(void *arg), void *arg);

/* problems.c: calls @found for each thing that keeps the subnet from being as intended. */
struct problem {
	const char *kind;
	const struct port *port; /* may be NULL */
	struct error line;
};

void problems_find(struct manager *sm, bool settled,
		   void (*found)(const struct problem *problem, void *arg), void *arg);

#endif
