/*
 * A whole, verified routing, as the other parts of the daemon see it. It never changes, so it may
 * be read during the next round, or by a worker. Hold and release it on the loop's thread only.
 *
 * It is replaced only when tables must change. So take from the model, and not from its graph,
 * whether an end port is present, its name and the rate of its own link.
 */
#ifndef ROUTING_PLAN_H
#define ROUTING_PLAN_H

#include "routing/model/lanes.h"
#include "routing/routing.h"

struct route_plan {
	struct route_graph *graph; /* empty if the manager's port is cabled to no switch */
	struct route_result *result;
	unsigned holders;
};

/* Takes over @graph. The caller is the first holder, and sets the result before it shares it. */
struct route_plan *route_plan_create(struct route_graph *graph);

/* Each takes NULL too. */
const struct route_plan *route_plan_hold(const struct route_plan *plan);
void route_plan_release(const struct route_plan *plan);

/* The index in graph->ends of the end port that speaks for @port, or ROUTE_NONE. */
int route_plan_find_end(const struct route_plan *plan, const struct port *port);

/* The SL on which two end ports must talk. Returns false if any will do. @plan may be NULL. */
bool route_plan_sl(const struct route_plan *plan, const struct port *a, const struct port *b,
		   unsigned *sl);

/*
 * The lane for each SL of the packets that leave by @port, whichever port they came in by. Returns
 * false, with @lanes untouched, if any mapping will do. @plan may be NULL.
 */
bool route_plan_sl_to_vl(const struct route_plan *plan, const struct port *port,
			 uint8_t lanes[ROUTE_NUM_SLS]);

#endif
