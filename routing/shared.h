/*
 * A whole, verified routing, as the the daemon's subsystems see it. It never changes, so it may
 * be read during the next round, or by a worker. Hold and release it on the loop's thread only.
 *
 * It is replaced only when tables must change. So take from the model, and not from its graph,
 * whether an end port is present, its name and the rate of its own link.
 */
#ifndef ROUTING_SHARED_H
#define ROUTING_SHARED_H

#include "routing/model/vls.h"
#include "routing/routing.h"

struct routing {
	struct route_graph *graph; /* empty if the manager's port is cabled to no switch */
	struct route_result *result;
	unsigned holders;
};

/* Takes over @graph. The caller is the first holder, and sets the result before it shares it. */
struct routing *routing_create(struct route_graph *graph);

/* Each takes NULL too. */
const struct routing *routing_hold(const struct routing *routing);
void routing_release(const struct routing *routing);

/* The index in graph->end_ports of the end port that speaks for @port, or ROUTE_NONE. */
int routing_find_end_port(const struct routing *routing, const struct port *port);

/* The SL on which two end ports must talk. Returns false if any will do. @routing may be NULL. */
bool routing_sl(const struct routing *routing, const struct port *a, const struct port *b,
		unsigned *sl);

/*
 * The VL for each SL of the packets that leave by @port, whichever port they came in by. Returns
 * false, with @vls untouched, if any mapping will do. @routing may be NULL.
 */
bool routing_sl_to_vl(const struct routing *routing, const struct port *port,
		      uint8_t vls[ROUTE_NUM_SLS]);

#endif
