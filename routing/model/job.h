/* The traffic that jobs have declared, and what routing makes of it. */
#ifndef ROUTING_MODEL_JOB_H
#define ROUTING_MODEL_JOB_H

#include "routing/model/graph.h"

#define JOB_ID_MAX    64
#define JOB_MAX_FLOWS 65536

enum job_pattern {
	JOB_RING,
	JOB_FLOWS,
	JOB_ALL_TO_ALL, /* it lists no flows: each port sends to all the others alike */
};

struct job_flow {
	uint16_t from, to; /* indices in the job's ports */
};

/* It does not change once it is made. Hold and free it on one thread. */
struct route_job {
	char id[JOB_ID_MAX + 1];
	char *hosts; /* a host list, in rank order */
	enum job_pattern pattern;
	uint32_t stride; /* of a ring */
	bool no_disturb; /* no running flow may move for its sake */
	uint64_t *ports; /* their GUIDs, in rising order */
	struct job_flow *flows;
	uint32_t num_hosts, num_ports, num_flows;
	unsigned further_holders;
};

/* Keeps @job for one more route_job_free(). */
struct route_job *route_job_hold(const struct route_job *job);
void route_job_free(struct route_job *job);

/* Whether the two declare the same traffic. */
bool route_job_equal(const struct route_job *a, const struct route_job *b);

/* Whether @old must end when @new starts: it has the same ID, or one of the same ports. */
bool route_job_displaces(const struct route_job *new, const struct route_job *old);

/* Jobs in the order of their starts. No two of them share a port. Start it zeroed. */
struct route_jobs {
	struct route_job **list;
	bool *is_new; /* by job: it carries no traffic yet, so its routes are free to move */
	size_t count;
	bool may_gain;	 /* jobs or links have changed, so a slow job may now have a better way */
	bool no_disturb; /* as if each job had that flag */
};

/* The list holds its jobs. */
void route_jobs_add(struct route_jobs *jobs, const struct route_job *job, bool is_new);
void route_jobs_remove(struct route_jobs *jobs, size_t index);
struct route_jobs route_jobs_copy(const struct route_jobs *jobs);
void route_jobs_clear(struct route_jobs *jobs);

/* Whether running flows may move to speed up the running job @index. */
bool route_jobs_may_disturb(const struct route_jobs *jobs, size_t index);

/* What tables give one job while all jobs run. */
struct job_pace {
	/* Of its slowest flow, as a share of the hosts' rate. It is 0 if a flow does not arrive. */
	double pace;
	/* The link that holds that flow back: a port that sends, on a switch or ROUTE_NONE. */
	int32_t sw;
	uint8_t port;
	double flows;	/* on that link; the pairs of an all-to-all count as fractions */
	uint32_t moved; /* flows that were running, and have left a route that still works */
};

#endif
