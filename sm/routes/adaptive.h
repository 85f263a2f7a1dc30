/*
 * Finds switches on which another manager has left adaptive routing on. Weft cannot turn it off,
 * since only reading ARInfo is openly defined. So it writes their tables anew, and says so.
 */
#ifndef SM_ROUTES_ADAPTIVE_H
#define SM_ROUTES_ADAPTIVE_H

#include "sm/private.h"

/* Asks a managed node, if it is a switch that may have ARInfo. Nothing waits for the answer. */
void adaptive_check(struct manager *sm, struct node *node);

/* Asks again those that have it on, and those whose answer may have been lost. */
void adaptive_sweep(struct manager *sm);

void adaptive_describe(struct manager *sm, json_t *status);

#endif
