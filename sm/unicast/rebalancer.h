/*
 * Restores balance by itself. After a round in which capacity has appeared, returned or changed
 * speed, a job compares the routes with fresh ones. If that finds something to gain, another round
 * moves routes once the fabric has been quiet for a few seconds. A loss alone starts nothing.
 * Jobs that start and end put no comparison off, and only the end of the last may cause one.
 * A new master makes that comparison once too, but says so only if there is something to gain.
 */
#ifndef SM_UNICAST_REBALANCER_H
#define SM_UNICAST_REBALANCER_H

#include "sm/unicast/routes.h"

struct rebalancer;

void rebalancer_create(struct routes *routes);
void rebalancer_destroy(struct rebalancer *self);

/* The model is gone. That a check is due outlasts this, and a restart or takeover too. */
void rebalancer_forget(struct rebalancer *self);

/* A round begins, which will move healthy routes if it @rebalances. */
void rebalancer_note_round(struct rebalancer *self, bool rebalances);

/* A routing has been published. */
void rebalancer_note_routing(struct rebalancer *self);

/* The round has ended. If it is @whole, every switch holds the routing. */
void rebalancer_note_end(struct rebalancer *self, bool whole);

/* From when a check is due until the routes have moved. */
bool rebalancer_is_busy(const struct rebalancer *self);

#endif
