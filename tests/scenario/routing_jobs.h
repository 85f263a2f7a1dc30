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

/* Not so if a job began while one of its hosts was known by another's GUID. */
bool jobs_have_their_hosts_ports(struct daemon *master);

void end_job(struct daemon *master, const char *id);

#endif
