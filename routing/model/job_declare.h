/* Turns what a user says of a job into flows between ports. */
#ifndef ROUTING_MODEL_JOB_DECLARE_H
#define ROUTING_MODEL_JOB_DECLARE_H

#include <jansson.h>

#include "routing/model/job.h"
#include "util/error.h"

/*
 * @request has "id" and "hosts", a host list in rank order. It may have "no_disturb", and one of
 * "ring_stride", "all_to_all" and "flows". A flow is an array of two hosts, each by name or rank.
 * Every flow runs on each rail that its hosts share. NULL with the reason.
 */
struct route_job *route_job_declare(const struct fabric *fabric, const json_t *request,
				    struct error *err);

/*
 * For a request that another program wrote. Returns 0, or -1 for a member of an unknown name or the
 * wrong type: to pass over it would place other traffic, or move flows that are to stay.
 */
int route_job_check_request(const json_t *request, struct error *err);

/* Returns 0, or -1 if no job can have this ID. */
int route_job_check_id(const char *id, struct error *err);

#endif
