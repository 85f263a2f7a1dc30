/*
 * An entry that moves a job's flow also moves all other traffic from that switch to that port. In a
 * large fabric that is a tiny share. In a small one it costs bandwidth, which this wins back.
 */
#ifndef ROUTING_REPAIR_BYSTANDERS_H
#define ROUTING_REPAIR_BYSTANDERS_H

#include "routing/repair/relief.h"

struct bystanders {
	const struct switch_graph *switches;
	struct cdg *cdg;
	struct route_tables *tables;
	const struct route_tables *plain; /* as they would be without jobs */
	relief_pin_test *is_pinned;
	void *arg;
};

/* Whether the fabric is small enough for that. */
bool bystanders_may_notice(const struct switch_graph *switches);

/* Moves entries that are not pinned, if random permutations have lost too much. Returns false
 * if they still have. */
bool bystanders_compensate(const struct bystanders *bystanders);

#endif
