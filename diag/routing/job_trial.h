/* weft route --jobs: starts the jobs of a file one after another, as weftd would. */
#ifndef DIAG_ROUTING_JOB_TRIAL_H
#define DIAG_ROUTING_JOB_TRIAL_H

#include <jansson.h>

#include "routing/routing.h"

struct job_trial {
	const char *path;
	const struct fabric *fabric;
	const struct route_graph *graph;
	const struct route_policy *policy;
	struct route_result *result; /* without jobs; it is replaced by that with them */
};

/* A new object with jobs, pace, pace_before and flows_moved; or NULL. */
json_t *job_trial_run(struct job_trial *trial, struct error *err);

void job_trial_print(const json_t *report);

#endif
