/* A job and its pace, as commands and the API show them. */
#ifndef ROUTING_REPORT_JOBS_H
#define ROUTING_REPORT_JOBS_H

#include <jansson.h>

#include "routing/model/job.h"

/*
 * A new object with id, hosts, num_hosts, num_ports, traffic, ring_stride, flows and no_disturb;
 * and with pace and worst_link, which are null.
 */
json_t *job_to_json(const struct route_job *job);

/* A new object with pace, and worst_link or null if no link holds the job back. */
json_t *job_pace_to_json(const struct route_graph *graph, const struct job_pace *pace);

#endif
