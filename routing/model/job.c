/* The lifetime of jobs, and how two of them compare. */
#include "routing/model/job.h"

#include <string.h>

#include "util/alloc.h"

struct route_job *route_job_hold(const struct route_job *job)
{
	((struct route_job *)job)->further_holders++;
	return (struct route_job *)job;
}

void route_job_free(struct route_job *job)
{
	if (!job || job->further_holders--)
		return;
	free(job->hosts);
	free(job->ports);
	free(job->flows);
	free(job);
}

bool route_job_equal(const struct route_job *a, const struct route_job *b)
{
	return a->pattern == b->pattern && a->no_disturb == b->no_disturb &&
	       a->num_ports == b->num_ports && a->num_flows == b->num_flows &&
	       !memcmp(a->ports, b->ports, a->num_ports * sizeof(*a->ports)) &&
	       (!a->num_flows || !memcmp(a->flows, b->flows, a->num_flows * sizeof(*a->flows)));
}

/* Both lists of ports are sorted. */
static bool share_port(const struct route_job *a, const struct route_job *b)
{
	for (uint32_t i = 0, k = 0; i < a->num_ports && k < b->num_ports;) {
		if (a->ports[i] == b->ports[k])
			return true;
		if (a->ports[i] < b->ports[k])
			i++;
		else
			k++;
	}
	return false;
}

bool route_job_displaces(const struct route_job *new, const struct route_job *old)
{
	return !strcmp(new->id, old->id) || share_port(new, old);
}

void route_jobs_add(struct route_jobs *jobs, const struct route_job *job, bool is_new)
{
	jobs->list = xreallocarray(jobs->list, jobs->count + 1, sizeof(*jobs->list));
	jobs->is_new = xreallocarray(jobs->is_new, jobs->count + 1, sizeof(*jobs->is_new));
	jobs->list[jobs->count] = route_job_hold(job);
	jobs->is_new[jobs->count++] = is_new;
}

void route_jobs_remove(struct route_jobs *jobs, size_t index)
{
	route_job_free(jobs->list[index]);
	for (jobs->count--; index < jobs->count; index++) {
		jobs->list[index] = jobs->list[index + 1];
		jobs->is_new[index] = jobs->is_new[index + 1];
	}
}

struct route_jobs route_jobs_copy(const struct route_jobs *jobs)
{
	struct route_jobs copy = { .may_gain = jobs->may_gain };

	for (size_t i = 0; i < jobs->count; i++)
		route_jobs_add(&copy, jobs->list[i], jobs->is_new[i]);
	return copy;
}

void route_jobs_clear(struct route_jobs *jobs)
{
	while (jobs->count)
		route_job_free(jobs->list[--jobs->count]);
	free(jobs->list);
	free(jobs->is_new);
	*jobs = (struct route_jobs){ 0 };
}

bool route_jobs_may_disturb(const struct route_jobs *jobs, size_t index)
{
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->list[i]->no_disturb && (i == index || jobs->is_new[i]))
			return false;
	return !jobs->no_disturb;
}
