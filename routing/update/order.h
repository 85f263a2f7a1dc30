/* Finds an order in which to write new tables over installed ones. */
#ifndef ROUTING_UPDATE_ORDER_H
#define ROUTING_UPDATE_ORDER_H

#include "routing/deadlock/cdg.h"
#include "routing/deadlock/survey.h"

enum order_safety {
	/* No credit loop after any write, unless the installed tables have one. */
	ORDER_ONE_VL,
	/* A packet follows an installed route that works up to some switch, and then a new one. */
	ORDER_OUTWARDS,
	/* A packet follows only an installed route, or only a new one. */
	ORDER_DROP_FIRST,
};

struct transition {
	const struct switch_graph *switches;
	enum order_safety safety;
	const struct route_tables *installed;
	const bool *blank; /* by switch: it will hold its new LFT before any step is written */

	/* For ORDER_ONE_VL. */
	const struct survey *installed_survey; /* NULL if none is at hand */
	struct cdg *ranking;	  /* with the dependencies of both and of the tree, or NULL */
	const bool *earlier_tree; /* or NULL, as it becomes if the waves cannot make room for it */
};

/*
 * Sets the steps and waves that lead to result->tables. No write makes a forwarding loop, or breaks
 * a route that works unless safety requires it. Returns whether it does so for one between hosts.
 */
bool order_transition(struct transition *transition, struct route_result *result);

#endif
