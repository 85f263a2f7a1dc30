/*
 * The declared flows that cross cables between switches, with the paths that they have been given.
 * The tables are not written until the end: the paths lie on top of them. Each path leads all the
 * way, so whichever of them are written, no route can circle.
 */
#ifndef ROUTING_ENGINE_JOBS_TRAFFIC_H
#define ROUTING_ENGINE_JOBS_TRAFFIC_H

#include "routing/deadlock/cdg.h"
#include "routing/model/job.h"

/* A flow with a longer route stays on it. */
#define MAX_FLOW_HOPS 15

/* Allows for rounding when rates are compared. */
#define RATE_SLACK 1.001F

struct flow_path {
	uint32_t hops; /* 0 for none */
	uint32_t channels[MAX_FLOW_HOPS];
};

/* All that a job sends from the hosts of one switch to one port, which tables cannot part. */
struct flow {
	struct traffic_job *job;
	const struct route_end_port *to;
	uint32_t from;
	float weight, own_rate;
	struct flow *sibling; /* the next in the circle of flows to the same port */
	struct flow_path path;
	struct flow_path home; /* on which it is running */
	uint32_t next_rider[MAX_FLOW_HOPS];
	uint64_t placed_at; /* by traffic->clock */
};

struct traffic_job {
	const struct route_job *declared;
	struct flow *flows, *end;
	float *pairs;	/* of an all-to-all job, which has no flows: its load by channel; or NULL */
	float ceiling;	/* the pace that its hosts' own cables allow */
	float floor;	/* the pace that it is to keep */
	float entitled; /* the pace that it had before new jobs came */
	bool is_new;
};

struct channel_use {
	float rate;
	float load, fixed;    /* in flows: all of them, and those that are no struct flow */
	float need;	      /* the highest rate that a flow on it is to keep */
	uint32_t first_rider; /* of a list; see rider_flow() */
	bool has_loose;	      /* some flow on it is not at home, so moving it disturbs no more */
};

struct traffic {
	const struct switch_graph *switches;
	const struct route_tables *tables;
	struct cdg *cdg; /* has the dependencies of the tables and of all paths */
	struct traffic_job *jobs;
	struct flow *flows;
	size_t num_jobs, num_flows;
	struct channel_use *channels;
	struct flow **flow_to; /* by LID: one of those to it, or NULL */
	struct traffic_change *journal;
	size_t journal_size, journal_capacity;
	uint64_t clock;
};

/* Running flows get their paths in @previous, which may be NULL, if those still work. */
struct traffic *traffic_create(const struct switch_graph *switches, struct cdg *cdg,
			       const struct route_tables *tables,
			       const struct route_tables *previous, const struct route_jobs *jobs);
void traffic_free(struct traffic *traffic);

/* The route in @tables, up to where it meets the path of a sibling. It may have no hops. */
struct flow_path traffic_trace(const struct traffic *traffic, const struct route_tables *tables,
			       const struct flow *flow);

/* Admits what @path needs. Returns its hops, or else the hop that cannot be had. */
uint32_t traffic_admit(struct traffic *traffic, const struct flow *flow,
		       const struct flow_path *path);

/* @path has been admitted, or is NULL to lift the flow. */
void traffic_set_path(struct traffic *traffic, struct flow *flow, const struct flow_path *path);
void traffic_set_floor(struct traffic *traffic, struct traffic_job *job, float floor);

/* The pace of those of its flows that have a path. */
float traffic_pace(const struct traffic *traffic, const struct traffic_job *job);

/* The same for an all-to-all job, but in Mb/s. */
float traffic_rate_of_pairs(const struct traffic *traffic, const struct traffic_job *job);

struct traffic_mark {
	size_t changes, dependencies;
};

struct traffic_mark traffic_mark(const struct traffic *traffic);
void traffic_roll_back(struct traffic *traffic, struct traffic_mark mark);

/* The port by which the path of some flow to @lid leaves @sw, or LFT_NO_PORT. */
unsigned traffic_port_at(const struct traffic *traffic, uint32_t sw, unsigned lid);

void traffic_write(const struct traffic *traffic, struct route_tables *tables);

bool flow_is_at_home(const struct flow *flow);

static inline float flow_need(const struct flow *flow)
{
	return flow->job->floor * flow->own_rate;
}

/* Whether every flow on the channel keeps its floor, with one more of this @weight and @need. */
static inline bool channel_has_room(const struct channel_use *use, float weight, float need)
{
	return (use->load + weight) * MAX(use->need, need) <= use->rate * RATE_SLACK;
}

/* A rider is a flow's index times MAX_FLOW_HOPS, plus its hop, plus 1. */
static inline struct flow *rider_flow(const struct traffic *traffic, uint32_t rider)
{
	return &traffic->flows[(rider - 1) / MAX_FLOW_HOPS];
}

static inline uint32_t *rider_next(const struct traffic *traffic, uint32_t rider)
{
	return &rider_flow(traffic, rider)->next_rider[(rider - 1) % MAX_FLOW_HOPS];
}

#endif
