/*
 * Keeps the switches' tables in step with the fabric. Each round is:
 *
 *   read what is not known -> compute on a worker -> fill blank switches -> wait for new cables to
 *   be Active -> write the waves in order -> write what the waves left out
 *
 * A change in the fabric ends the round, and the next starts from the tables as they then are.
 * A switch that fails is left behind, and gets a round when it is back.
 */
#ifndef SM_ROUTES_ROUTES_H
#define SM_ROUTES_ROUTES_H

#include "sm/private.h"

struct routes;

struct routes *routes_create(struct manager *sm);
/* Release the nodes first. */
void routes_destroy(struct routes *routes);

/* Forgets the round and the tables but keeps the history, for a new discovery. */
void routes_reset(struct routes *routes);

/* Starts a round within @delay_ns, if the fabric is no longer what was last routed. */
void routes_request(struct routes *routes, uint64_t delay_ns);

/* Starts one in any case. */
void routes_force(struct routes *routes, bool rebalance);

/* Starts one if a switch refused its part of the last. */
void routes_retry(struct routes *routes);

/* Something that the round may be waiting for has happened. */
void routes_poke(struct routes *routes);

/* For table.c: the round goes on when nothing is pending. */
void routes_add_pending(struct routes *routes, int change);

bool routes_are_idle(const struct routes *routes);

/* Whether the switches forward to this lease's port. */
bool routes_reach(const struct routes *routes, const struct lease *lease);

/* Each is NULL if there is nothing to say. */
const char *routes_engine(const struct routes *routes);
const char *routes_warning(const struct routes *routes);
const char *routes_failure(const struct routes *routes);

/* graph.c: the graph to route. *@recheck_ns is when a hold-down ends, or 0. */
struct route_graph *routes_graph_build(struct manager *sm, uint64_t *recheck_ns);

/* Whether a port that is not Active is not about to be. */
bool routes_port_is_stuck(const struct port *port);

#endif
