/* Moves single entries of sound tables off the busiest links, within a set of dependencies. */
#ifndef ROUTING_REPAIR_RELIEF_H
#define ROUTING_REPAIR_RELIEF_H

#include "routing/deadlock/cdg.h"

/*
 * Goes once through the routes that cross a link with more than @limit host pairs, as metrics.h
 * counts them, and moves those that have a clearly better way that is no longer. @cdg must have
 * those of @tables, and gains the new ones. Returns how many entries have changed.
 */
uint64_t relief_pass(const struct switch_graph *switches, struct cdg *cdg,
		     struct route_tables *tables, double limit);

#endif
