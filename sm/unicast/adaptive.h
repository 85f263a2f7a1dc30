/*
 * Finds switches on which another manager has left adaptive routing on. Weft cannot turn it off,
 * since only reading ARInfo is openly defined. So it writes their tables anew, and says so.
 */
#ifndef SM_UNICAST_ADAPTIVE_H
#define SM_UNICAST_ADAPTIVE_H

#include "sm/unicast/routes.h"

/* Asks a managed node, if it is a switch that may have ARInfo. Nothing waits for the answer. */
void adaptive_check(struct routes *routes, struct node *node);

/* Asks again those that have it on, and those whose answer may have been lost. */
void adaptive_sweep(struct routes *routes);

void adaptive_describe(struct routes *routes, json_t *status);

#endif
