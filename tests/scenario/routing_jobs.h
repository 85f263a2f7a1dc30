/* Jobs on a whole daemon, judged by what the simulated switches really hold. */
#ifndef TESTS_SCENARIO_ROUTING_JOBS_H
#define TESTS_SCENARIO_ROUTING_JOBS_H

#include "tests/scenario/routing_watch.h"

/* A ring of hosts that have one adapter each. */
struct ring {
	char id[16];
	const struct node **hosts;
	size_t count;
};

/* A new request that starts @ring. */
json_t *ring_request(const struct ring *ring);

/* Of the slowest flow of rings[@index] while all @count run, in the true tables; 0 if one is lost.
 */
double ring_pace(const struct rig *rig, const struct ring *rings, size_t count, size_t index);

/* The list of jobs that @daemon has, to be freed. */
json_t *list_jobs(struct daemon *daemon);

/* Fails unless every job of @master is placed, and has in the true tables the pace that it lists.
 */
void check_paces(struct daemon *master);

/* The same for the ports that each job began with: a host may then have had another's GUID. */
void check_paces_by_guid(struct daemon *master);

void end_job(struct daemon *master, const char *id);

#endif
