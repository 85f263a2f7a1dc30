/*
 * Keeps the switches' tables in step with the fabric. Each round is:
 *
 *   read what is not known -> compute on a worker -> fill blank switches -> let new cables become
 *   Active -> write the waves in order -> write what the waves left out
 *
 * Before a new master reads all tables, it may write a few entries; see first_aid.h.
 * A change in the fabric ends the round, and the next starts from the tables as they then are.
 * A switch that fails is left behind, and gets a round when it is back.
 */
#ifndef SM_UNICAST_ROUTES_H
#define SM_UNICAST_ROUTES_H

#include "routing/shared.h"
#include "sm/ports/ports.h"

struct keeper;
struct routes;

/* What routing must know of multicast, which multicast/ fills in. */
struct multicast_view {
	/* Whether a switch is known to send any group out by @port. */
	bool (*has_branch)(const struct port *port);
	/* Whether a loop could form if this port became Active. */
	bool (*holds)(const struct port *port);
};

struct routes *routes_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
			     struct ports *ports);
void routes_destroy(struct routes *routes);
/* Before any node is managed. */
void routes_set_multicast(struct routes *routes, const struct multicast_view *view);

/* Another manager is master. After one that is not Weft, every block is written once. */
void routes_note_master(struct routes *routes, bool is_weft);

/* Starts a round, even if the fabric is what was last routed. */
void routes_force(struct routes *routes, bool rebalance);

/*
 * The latest routing, from the moment that it is verified; NULL before the first, and after a
 * reset. Hold it to keep it past the present turn of the loop.
 */
const struct routing *routes_current(const struct routes *routes);

/* Whether enough of routes_current() is in the switches for multicast to grow on its tree. */
bool routes_are_written(const struct routes *routes);

/*
 * While it is held, no more of routes_current() is written. That is for what must be done before
 * routes move, such as removing multicast branches. The next routing is computed all the same.
 */
void routes_hold(struct routes *routes, bool is_held);

bool routes_are_idle(const struct routes *routes);

/* Whether the operator has drained the cable of @port, or its switch. */
bool routes_is_drained(const struct routes *routes, const struct port *port);

/* A patch that gives the policy the drains that this manager goes by; a new object. */
json_t *routes_drains_patch(const struct routes *routes);

/* Each is NULL if there is nothing to say. */
const char *routes_engine(const struct routes *routes);
const char *routes_warning(const struct routes *routes);

#endif
