/*
 * Keeps the switches' tables in step with the fabric. Each round is:
 *
 *   read what is not known -> compute on a worker -> fill blank switches -> let new cables become
 *   Active -> write the waves in order -> write what the waves left out
 *
 * A change in the fabric ends the round, and the next starts from the tables as they then are.
 * A switch that fails is left behind, and gets a round when it is back.
 */
#ifndef SM_ROUTES_ROUTES_H
#define SM_ROUTES_ROUTES_H

#include "sm/election/copy/section.h"
#include "sm/private.h"
#include "sm/routes/plan.h"

struct routes;

struct routes *routes_create(struct manager *sm);
/* Release the nodes first. */
void routes_destroy(struct routes *routes);

/* Forgets the round and the tables but keeps the history, for a new discovery. */
void routes_reset(struct routes *routes);

/* Another manager is master. After one that is not Weft, every block is written once. */
void routes_note_master(struct routes *routes, bool is_weft);

/* Starts a round within @delay_ns, if the fabric is no longer what was last routed. */
void routes_request(struct routes *routes, uint64_t delay_ns);

/* Starts one in any case. */
void routes_force(struct routes *routes, bool rebalance);

/* Starts one if a switch refused its part of the last. */
void routes_retry(struct routes *routes);

/* Something that the round may be waiting for has happened. */
void routes_poke(struct routes *routes);

/*
 * The latest routing, from the moment that it is verified; NULL before the first, and after a
 * reset. Hold it to keep it past the present turn of the loop.
 */
const struct route_plan *routes_plan(const struct routes *routes);

/* A part that follows the plans. Either function may be NULL. */
struct routes_watcher {
	/*
	 * routes_plan() is new, and none of it is written. What must be done before routes move,
	 * such as removing multicast branches that are not on its tree, is awaited with
	 * routes_hold().
	 */
	void (*planned)(void *arg);
	/* routes_are_written() has become true. */
	void (*written)(void *arg);
	void *arg;
	struct routes_watcher *next;
};

/* @watcher must last until it is removed. */
void routes_watch(struct routes *routes, struct routes_watcher *watcher);
void routes_unwatch(struct routes *routes, struct routes_watcher *watcher);

/* Whether enough of routes_plan() is in the switches for multicast to grow on its tree. */
bool routes_are_written(const struct routes *routes);

/* Whether the last round left out no write that a switch was due. */
bool routes_are_whole(const struct routes *routes);

/* The round goes on when nothing is pending. Take back what you add, also if the work fails. */
void routes_add_pending(struct routes *routes, int change);

/* While it is held, no more of routes_plan() is written. The next plan is computed all the same. */
void routes_hold(struct routes *routes, bool is_held);

bool routes_are_idle(const struct routes *routes);

/* Whether balance is being checked or restored; see rebalancer.h. */
bool routes_are_rebalancing(const struct routes *routes);
extern const struct copy_section rebalancing_section;

/* Whether the switches forward to this lease's port. */
bool routes_reach(const struct routes *routes, const struct lease *lease);

/* Each is NULL if there is nothing to say. */
const char *routes_engine(const struct routes *routes);
const char *routes_warning(const struct routes *routes);
const char *routes_failure(const struct routes *routes);

extern const struct copy_section routes_history_section;

/* graph.c: the graph to route; or, unless @without is NULL, what that failure would leave. */
struct route_graph *routes_graph_build(const struct manager *sm, const struct port *without);

/* What the "target" of a request to the master means: a cabled port, or port 0 for a switch. */
struct port *routes_find_target(const struct manager *sm, const json_t *request, struct error *err);

/* Whether a port that is not Active is not about to be. */
bool routes_port_is_stuck(const struct port *port);

#endif
