/* Speaks of the nodes and cables of two matched fabrics as the plan does, if either is a plan. */
#ifndef DIAG_OPERATOR_COMPARE_NAMING_H
#define DIAG_OPERATOR_COMPARE_NAMING_H

#include "diag/operator/compare/cabling_index.h"
#include "diag/operator/compare/match.h"
#include "diag/operator/compare/work_list.h"
#include "fabric/health/wording.h"

struct naming {
	const struct match *match;
	const struct plan_index *plans[2]; /* NULL for a side that is no plan */
};

/* As say_node(), say_port() and say_cable(). The node may be of either side. */
struct label name_node(const struct naming *naming, const struct node *node);
struct label name_port(const struct naming *naming, const struct port *port);
struct words name_cable(const struct naming *naming, const struct port *port);

/* The machine that the adapter @node is in; "" if its name does not say. */
struct label name_machine(const struct naming *naming, const struct node *node);

/*
 * Adds the cable in @port, or as port 0 the node, to the places of @finding. It has a row if the
 * plan lists that cable or node, or wants one of its ports empty. Of two plans, the first gives the
 * rows.
 */
void name_place(const struct naming *naming, struct work_list *list, const struct finding *finding,
		const struct port *port);

#endif
