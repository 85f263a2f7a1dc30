/*
 * Lays the routes of jobs over sound tables. The entries that this changes count as displaced, like
 * those of a repair, so the history knows what to put back when a job has ended.
 */
#ifndef ROUTING_REPAIR_PLACEMENT_H
#define ROUTING_REPAIR_PLACEMENT_H

#include "routing/deadlock/cdg.h"
#include "routing/model/job.h"
#include "routing/repair/history.h"

struct placement {
	const struct switch_graph *switches;
	const struct route_jobs *jobs;
	struct memory *memory;
	struct route_tables *tables;
	const struct route_tables *previous; /* on which the jobs are running, or NULL */
	struct cdg
		*cdg; /* has the dependencies of the tables and of their tree, and gains the new */
};

void place_jobs(const struct placement *placement);

#endif
