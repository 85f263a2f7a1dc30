/* Moves single entries of sound tables off the busiest links, within a set of dependencies. */
#ifndef ROUTING_REPAIR_RELIEF_H
#define ROUTING_REPAIR_RELIEF_H

#include "routing/deadlock/cdg.h"

typedef bool relief_pin_test(void *arg, uint32_t sw, unsigned lid);

/* Any member may be NULL. */
struct relief_scope {
	const bool *lids;	    /* by LID: only these count, and may move */
	const int64_t *load;	    /* by channel: other traffic, in host pairs */
	relief_pin_test *is_pinned; /* entries that must stay */
	void *arg;
};

/*
 * Goes once through the routes that cross a link with more than @limit host pairs, as metrics.h
 * counts them, and moves those that have a clearly better way that is no longer. @cdg must have
 * those of @tables, and gains the new ones. Returns how many entries have changed.
 */
uint64_t relief_pass(const struct switch_graph *switches, struct cdg *cdg,
		     struct route_tables *tables, double limit, const struct relief_scope *scope);

/*
 * Makes @sw send @lid, one of @end's, to the switch at @port; unless that is unsafe, or the next
 * switch has no route. Returns whether the entry has changed.
 */
bool relief_move_entry(const struct switch_graph *switches, struct cdg *cdg,
		       struct route_tables *tables, uint32_t sw, const struct route_end_port *end,
		       unsigned lid, unsigned port);

#endif
