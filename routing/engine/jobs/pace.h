/* The pace that tables give to jobs. The flows on a link share its rate equally. */
#ifndef ROUTING_ENGINE_JOBS_PACE_H
#define ROUTING_ENGINE_JOBS_PACE_H

#include "routing/model/job.h"
#include "routing/topology/switch_graph.h"

/* A new array of the index of each of @job's ports among the end ports, or ROUTE_NONE. */
int32_t *job_find_ports(const struct route_graph *graph, const struct route_job *job);

/* What a flow between the two can carry at most, in Mb/s. */
float job_flow_rate(const struct route_end_port *from, const struct route_end_port *to);

/* The pace that the hosts' own cables allow. @ends is from job_find_ports(). */
struct job_pace job_own_pace(const struct route_graph *graph, const struct route_job *job,
			     const int32_t *ends);

/* An all-to-all job as the engines see traffic: its ports are the only hosts. */
struct job_pairs {
	struct switch_graph switches; /* borrows all but its sources and hosts, which go by LID */
	uint32_t missing;	      /* ports that the graph lacks */
};

struct job_pairs job_pairs_open(const struct switch_graph *switches, const struct route_job *job);
void job_pairs_close(struct job_pairs *pairs);

/* Adds the job's flows to @load, which goes by channel. Returns whether all of them arrive. */
bool job_add_load(const struct switch_graph *switches, const struct route_tables *tables,
		  const struct route_job *job, float *load);

/* A new array that goes by job. Flows count as moved if @previous, unless NULL, differs. */
struct job_pace *jobs_measure(const struct switch_graph *switches,
			      const struct route_tables *tables,
			      const struct route_tables *previous, const struct route_jobs *jobs);

#endif
