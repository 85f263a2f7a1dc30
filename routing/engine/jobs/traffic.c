/* Keeps the flows, their paths and the use of each channel in step, and can undo any change. */
#include "routing/engine/jobs/traffic.h"

#include <math.h>
#include <string.h>

#include "routing/engine/jobs/pace.h"
#include "util/alloc.h"

/* What a flow's path, or else a job's floor, was before. */
struct traffic_change {
	struct flow *flow;
	struct flow_path path;
	struct traffic_job *job;
	float floor;
};

bool flow_is_at_home(const struct flow *flow)
{
	return flow->home.hops && flow->path.hops == flow->home.hops &&
	       !memcmp(flow->path.channels, flow->home.channels,
		       flow->home.hops * sizeof(*flow->home.channels));
}

static void sum_up(struct traffic *t, uint32_t channel)
{
	struct channel_use *use = &t->channels[channel];

	use->load = use->fixed;
	use->need = 0;
	use->has_loose = false;
	for (uint32_t rider = t->channels[channel].first_rider; rider;
	     rider = *rider_next(t, rider)) {
		const struct flow *flow = rider_flow(t, rider);

		use->load += flow->weight;
		use->need = MAX(use->need, flow_need(flow));
		use->has_loose |= !flow_is_at_home(flow);
	}
}

static void put_path(struct traffic *t, struct flow *flow, const struct flow_path *path)
{
	uint32_t first = (flow - t->flows) * MAX_FLOW_HOPS + 1;

	for (uint32_t hop = 0; hop < flow->path.hops; hop++) {
		uint32_t *link = &t->channels[flow->path.channels[hop]].first_rider;

		while (*link != first + hop)
			link = rider_next(t, *link);
		*link = flow->next_rider[hop];
		sum_up(t, flow->path.channels[hop]);
	}
	flow->path = *path;
	for (uint32_t hop = 0; hop < path->hops; hop++) {
		flow->next_rider[hop] = t->channels[path->channels[hop]].first_rider;
		t->channels[path->channels[hop]].first_rider = first + hop;
		sum_up(t, path->channels[hop]);
	}
}

static void put_floor(struct traffic *t, struct traffic_job *job, float floor)
{
	job->floor = floor;
	for (struct flow *flow = job->flows; flow < job->end; flow++)
		for (uint32_t hop = 0; hop < flow->path.hops; hop++)
			sum_up(t, flow->path.channels[hop]);
}

static void record(struct traffic *t, struct traffic_change change)
{
	t->journal = xgrow(t->journal, &t->journal_capacity, t->journal_size + 1, sizeof(change));
	t->journal[t->journal_size++] = change;
}

void traffic_set_path(struct traffic *t, struct flow *flow, const struct flow_path *path)
{
	record(t, (struct traffic_change){ .flow = flow, .path = flow->path });
	put_path(t, flow, path ? path : &(struct flow_path){ 0 });
	flow->placed_at = ++t->clock;
}

void traffic_set_floor(struct traffic *t, struct traffic_job *job, float floor)
{
	record(t, (struct traffic_change){ .job = job, .floor = job->floor });
	put_floor(t, job, floor);
}

struct traffic_mark traffic_mark(const struct traffic *t)
{
	return (struct traffic_mark){ t->journal_size, t->cdg->journal_size };
}

void traffic_roll_back(struct traffic *t, struct traffic_mark mark)
{
	while (t->journal_size > mark.changes) {
		const struct traffic_change *change = &t->journal[--t->journal_size];

		if (change->flow)
			put_path(t, change->flow, &change->path);
		else
			put_floor(t, change->job, change->floor);
	}
	cdg_roll_back(t->cdg, mark.dependencies);
}

float traffic_pace(const struct traffic *t, const struct traffic_job *job)
{
	float pace = job->ceiling;

	for (struct flow *flow = job->flows; flow < job->end; flow++)
		for (uint32_t hop = 0; hop < flow->path.hops; hop++) {
			const struct channel_use *use = &t->channels[flow->path.channels[hop]];

			pace = MIN(pace, use->rate / use->load / flow->own_rate);
		}
	return pace;
}

float traffic_rate_of_pairs(const struct traffic *t, const struct traffic_job *job)
{
	float rate = INFINITY;

	for (uint32_t channel = 0; channel < t->switches->graph->num_ports; channel++)
		if (job->pairs[channel] > 0)
			rate = MIN(rate, t->channels[channel].rate / t->channels[channel].load);
	return rate;
}

unsigned traffic_port_at(const struct traffic *t, uint32_t sw, unsigned lid)
{
	const struct route_switch *at = &t->switches->graph->switches[sw];
	const struct flow *flow = t->flow_to[lid];

	while (flow) {
		for (uint32_t hop = 0; hop < flow->path.hops; hop++)
			if (flow->path.channels[hop] - at->first_port <= at->num_ports)
				return flow->path.channels[hop] - at->first_port;
		flow = flow->sibling == t->flow_to[lid] ? NULL : flow->sibling;
	}
	return LFT_NO_PORT;
}

struct flow_path traffic_trace(const struct traffic *t, const struct route_tables *tables,
			       const struct flow *flow)
{
	const struct route_graph *graph = t->switches->graph;
	struct flow_path path = { 0 };

	for (int32_t sw = (int32_t)flow->from; (uint32_t)sw != flow->to->sw;) {
		unsigned port = traffic_port_at(t, sw, flow->to->lid);

		if (port == LFT_NO_PORT)
			port = route_lft(tables, sw)[flow->to->lid];
		if (path.hops == MAX_FLOW_HOPS || route_next_switch(graph, sw, port) == ROUTE_NONE)
			return (struct flow_path){ 0 };
		path.channels[path.hops++] = channel_of(graph, sw, port);
		sw = route_next_switch(graph, sw, port);
	}
	return path;
}

uint32_t traffic_admit(struct traffic *t, const struct flow *flow, const struct flow_path *path)
{
	const struct route_graph *graph = t->switches->graph;
	unsigned lid = flow->to->lid;
	uint32_t sw = flow->from;

	for (uint32_t hop = 0; hop < path->hops; hop++) {
		unsigned port = path->channels[hop] - graph->switches[sw].first_port;
		unsigned taken = flow->sibling == flow ? LFT_NO_PORT : traffic_port_at(t, sw, lid);
		uint32_t next = graph->ports[path->channels[hop]].peer;

		if ((taken != LFT_NO_PORT && taken != port) ||
		    (hop && !cdg_admit(t->cdg, path->channels[hop - 1], port)))
			return hop;
		if (port != route_lft(t->tables, sw)[lid] &&
		    (graph->switches[sw].unwritable ||
		     !cdg_admit_feeders(t->cdg, t->switches, t->tables, lid, sw, port)))
			return hop;
		sw = next;
	}
	return path->hops;
}

void traffic_write(const struct traffic *t, struct route_tables *tables)
{
	const struct route_graph *graph = t->switches->graph;

	for (const struct flow *flow = t->flows; flow < t->flows + t->num_flows; flow++)
		for (uint32_t hop = 0, sw = flow->from; hop < flow->path.hops; hop++) {
			route_lft(tables, sw)[flow->to->lid] =
				flow->path.channels[hop] - graph->switches[sw].first_port;
			sw = graph->ports[flow->path.channels[hop]].peer;
		}
}

static void add_flow(struct traffic *t, struct traffic_job *job, const struct route_end_port *from,
		     const struct route_end_port *to)
{
	struct flow *first = t->flow_to[to->lid], *flow = first;

	while (flow && flow->from != from->sw)
		flow = flow->sibling == first ? NULL : flow->sibling;
	if (!flow) {
		flow = &t->flows[t->num_flows++];
		*flow = (struct flow){ .job = job, .to = to, .from = from->sw, .sibling = flow };
		if (first) {
			flow->sibling = first->sibling;
			first->sibling = flow;
		}
		t->flow_to[to->lid] = flow;
	}
	flow->weight++;
	flow->own_rate = MAX(flow->own_rate, job_flow_rate(from, to));
}

static void add_flows(struct traffic *t, struct traffic_job *job)
{
	const struct route_graph *graph = t->switches->graph;
	const struct route_job *declared = job->declared;
	int32_t *ends = job_find_ports(graph, declared);

	job->flows = &t->flows[t->num_flows];
	job->ceiling = (float)job_own_pace(graph, declared, ends).pace;
	for (uint32_t i = 0; i < declared->num_flows; i++) {
		int32_t from = ends[declared->flows[i].from], to = ends[declared->flows[i].to];

		if (from != ROUTE_NONE && to != ROUTE_NONE &&
		    graph->end_ports[from].sw != graph->end_ports[to].sw)
			add_flow(t, job, &graph->end_ports[from], &graph->end_ports[to]);
	}
	job->end = &t->flows[t->num_flows];
	free(ends);
}

static void find_home(struct traffic *t, struct flow *flow, const struct route_tables *previous)
{
	struct flow_path path = traffic_trace(t, previous, flow);

	if (path.hops && traffic_admit(t, flow, &path) == path.hops) {
		flow->home = path;
		put_path(t, flow, &path);
	}
}

static void add_channels(struct traffic *t)
{
	const struct route_graph *graph = t->switches->graph;

	for (uint32_t channel = 0; channel < graph->num_ports; channel++)
		t->channels[channel].rate = (float)graph->ports[channel].rate_mbps;
	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		if (job->declared->pattern != JOB_ALL_TO_ALL)
			continue;
		job->pairs = xcalloc(graph->num_ports, sizeof(*job->pairs));
		job_add_load(t->switches, t->tables, job->declared, job->pairs);
		for (uint32_t channel = 0; channel < graph->num_ports; channel++)
			t->channels[channel].load = t->channels[channel].fixed +=
				job->pairs[channel];
	}
}

struct traffic *traffic_create(const struct switch_graph *switches, struct cdg *cdg,
			       const struct route_tables *tables,
			       const struct route_tables *previous, const struct route_jobs *jobs)
{
	struct traffic *t = xmalloc(sizeof(*t));
	size_t most = 0;

	for (size_t i = 0; i < jobs->count; i++)
		most += jobs->list[i]->num_flows;
	*t = (struct traffic){
		.switches = switches,
		.tables = tables,
		.cdg = cdg,
		.jobs = xcalloc(jobs->count, sizeof(*t->jobs)),
		.num_jobs = jobs->count,
		.flows = xcalloc(most, sizeof(*t->flows)),
		.channels = xcalloc(switches->graph->num_ports, sizeof(*t->channels)),
		.flow_to = xcalloc(route_lft_size(tables), sizeof(*t->flow_to)),
	};
	for (size_t i = 0; i < jobs->count; i++)
		t->jobs[i] = (struct traffic_job){ .declared = jobs->list[i],
						   .is_new = jobs->is_new[i] };
	add_channels(t);
	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++) {
		add_flows(t, job);
		if (previous && !job->is_new)
			for (struct flow *flow = job->flows; flow < job->end; flow++)
				find_home(t, flow, previous);
	}
	for (struct traffic_job *job = t->jobs; job < t->jobs + t->num_jobs; job++)
		if (!job->is_new)
			put_floor(t, job, traffic_pace(t, job));
	return t;
}

void traffic_free(struct traffic *t)
{
	for (size_t i = 0; i < t->num_jobs; i++)
		free(t->jobs[i].pairs);
	free(t->jobs);
	free(t->flows);
	free(t->channels);
	free(t->flow_to);
	free(t->journal);
	free(t);
}
