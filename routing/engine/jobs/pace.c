/* Follows the declared flows through the tables. It knows nothing of how they were placed. */
#include "routing/engine/jobs/pace.h"

#include <string.h>

#include "routing/topology/bandwidth.h"
#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

int32_t *job_find_ports(const struct route_graph *graph, const struct route_job *job)
{
	int32_t *ends = xcalloc(job->num_ports, sizeof(*ends));

	for (uint32_t i = 0; i < job->num_ports; i++)
		ends[i] = route_graph_find_end_port(graph, job->ports[i]);
	return ends;
}

float job_flow_rate(const struct route_end_port *from, const struct route_end_port *to)
{
	return (float)MAX(route_rate_between(from, to), 1);
}

static int compare_lids(const void *a, const void *b, void *arg)
{
	const struct route_end_port *ends = arg;

	return ends[*(const uint32_t *)a].lid - ends[*(const uint32_t *)b].lid;
}

struct job_pairs job_pairs_open(const struct switch_graph *switches, const struct route_job *job)
{
	const struct route_graph *graph = switches->graph;
	struct job_pairs pairs = { .switches = *switches };
	struct switch_graph *own = &pairs.switches;
	int32_t *ends = job_find_ports(graph, job);

	own->sources = xcalloc(graph->num_switches, sizeof(*own->sources));
	own->hosts = xcalloc(job->num_ports, sizeof(*own->hosts));
	own->num_hosts = 0;
	for (uint32_t i = 0; i < job->num_ports; i++) {
		if (ends[i] == ROUTE_NONE)
			continue;
		own->sources[graph->end_ports[ends[i]].sw]++;
		own->hosts[own->num_hosts++] = ends[i];
	}
	pairs.missing = job->num_ports - own->num_hosts;
	qsort_r(own->hosts, own->num_hosts, sizeof(*own->hosts), compare_lids, graph->end_ports);
	free(ends);
	return pairs;
}

void job_pairs_close(struct job_pairs *pairs)
{
	free(pairs->switches.sources);
	free(pairs->switches.hosts);
}

/* Gets each channel between switches that some of a job's traffic takes. */
struct visitor {
	void (*visit)(const struct visitor *visitor, uint32_t sw, unsigned port, float flows,
		      float own_rate);
	const struct route_graph *graph;
	float *load;
	struct job_pace *pace;
};

static bool visit_pairs(const struct switch_graph *switches, const struct route_tables *tables,
			const struct route_job *job, const struct visitor *visitor)
{
	struct job_pairs pairs = job_pairs_open(switches, job);
	const struct switch_graph *own = &pairs.switches;
	struct walk *walk = walk_create(own, own->graph);
	struct lid_reader reader = lid_reader_open(tables);
	uint8_t *ports = xmalloc(own->num_switches);
	bool all_arrive = !pairs.missing;

	for (uint32_t i = 0; i < own->num_hosts; i++) {
		const struct route_end_port *to = &own->graph->end_ports[own->hosts[i]];

		lid_routes_read(&reader, to->lid, ports);
		walk_lid(walk, to, ports);
		for (uint32_t sw = 0; sw < own->num_switches; sw++) {
			all_arrive &= walk->works[sw] || !own->sources[sw];
			if (walk->flow[sw])
				visitor->visit(visitor, sw, ports[sw],
					       (float)walk->flow[sw] / (float)(own->num_hosts - 1),
					       job_flow_rate(to, to));
		}
	}
	free(ports);
	lid_reader_close(&reader);
	walk_free(walk);
	job_pairs_close(&pairs);
	return all_arrive;
}

static bool visit_job(const struct switch_graph *switches, const struct route_tables *tables,
		      const struct route_job *job, const struct visitor *visitor)
{
	const struct route_graph *graph = switches->graph;
	bool all_arrive = true;
	int32_t *ends;

	if (job->pattern == JOB_ALL_TO_ALL)
		return visit_pairs(switches, tables, job, visitor);
	ends = job_find_ports(graph, job);
	for (uint32_t i = 0; i < job->num_flows; i++) {
		int32_t from = ends[job->flows[i].from], to = ends[job->flows[i].to];
		const struct route_end_port *all = graph->end_ports;

		if (from == ROUTE_NONE || to == ROUTE_NONE ||
		    !route_arrives(graph, tables, all[from].sw, &all[to], all[to].lid)) {
			all_arrive = false;
			continue;
		}
		for (uint32_t sw = all[from].sw; sw != all[to].sw;) {
			unsigned port = route_lft(tables, sw)[all[to].lid];

			visitor->visit(visitor, sw, port, 1, job_flow_rate(&all[from], &all[to]));
			sw = route_next_switch(graph, sw, port);
		}
	}
	free(ends);
	return all_arrive;
}

static void add_load(const struct visitor *visitor, uint32_t sw, unsigned port, float flows,
		     float own_rate)
{
	visitor->load[channel_of(visitor->graph, sw, port)] += flows;
}

bool job_add_load(const struct switch_graph *switches, const struct route_tables *tables,
		  const struct route_job *job, float *load)
{
	return visit_job(switches, tables, job,
			 &(struct visitor){ add_load, switches->graph, load, NULL });
}

/* Sums of fractions are not exact, so a link must be clearly slower to count. */
static void note_link(struct job_pace *pace, uint32_t sw, unsigned port, float flows, double share)
{
	if (share < pace->pace * 0.9999)
		*pace = (struct job_pace){ share, (int32_t)sw, port, flows, 0 };
}

static void note_share(const struct visitor *visitor, uint32_t sw, unsigned port, float flows,
		       float own_rate)
{
	uint32_t channel = channel_of(visitor->graph, sw, port);
	float load = visitor->load[channel];

	note_link(visitor->pace, sw, port, load,
		  (double)visitor->graph->ports[channel].rate_mbps / own_rate / load);
}

/* The switch's end of a host's cable stands for both directions. */
struct job_pace job_own_pace(const struct route_graph *graph, const struct route_job *job,
			     const int32_t *ends)
{
	struct job_pace pace = { .pace = 1, .sw = ROUTE_NONE };
	uint32_t(*degree)[2] = xcalloc(job->num_ports, sizeof(*degree));

	for (uint32_t i = 0; i < job->num_flows; i++) {
		degree[job->flows[i].from][0]++;
		degree[job->flows[i].to][1]++;
	}
	for (uint32_t i = 0; i < job->num_flows; i++) {
		uint32_t sides[] = { job->flows[i].from, job->flows[i].to };

		if (ends[sides[0]] == ROUTE_NONE || ends[sides[1]] == ROUTE_NONE)
			continue;
		for (int side = 0; side < 2; side++) {
			const struct route_end_port *end = &graph->end_ports[ends[sides[side]]],
						    *other = &graph->end_ports[ends[sides[!side]]];
			float flows = (float)degree[sides[side]][side];

			note_link(&pace, end->sw, end->port, flows,
				  job_flow_rate(end, end) / job_flow_rate(end, other) / flows);
		}
	}
	free(degree);
	return pace;
}

static uint32_t count_moved(const struct route_graph *graph, const struct route_tables *tables,
			    const struct route_tables *previous, const struct route_job *job,
			    const int32_t *ends)
{
	uint32_t moved = 0;

	for (uint32_t i = 0; i < job->num_flows; i++) {
		const struct route_end_port *to = &graph->end_ports[ends[job->flows[i].to]];
		uint32_t start = graph->end_ports[ends[job->flows[i].from]].sw, sw = start;

		while (sw != to->sw &&
		       route_lft(tables, sw)[to->lid] == route_lft(previous, sw)[to->lid])
			sw = route_next_switch(graph, sw, route_lft(tables, sw)[to->lid]);
		moved += sw != to->sw && route_arrives(graph, previous, start, to, to->lid);
	}
	return moved;
}

struct job_pace *jobs_measure(const struct switch_graph *switches,
			      const struct route_tables *tables,
			      const struct route_tables *previous, const struct route_jobs *jobs)
{
	const struct route_graph *graph = switches->graph;
	struct job_pace *paces = xcalloc(jobs->count, sizeof(*paces));
	float *load = xcalloc(graph->num_ports, sizeof(*load));

	for (size_t i = 0; i < jobs->count; i++)
		paces[i] = (struct job_pace){ .pace = job_add_load(switches, tables, jobs->list[i],
								   load),
					      .sw = ROUTE_NONE };
	for (size_t i = 0; i < jobs->count; i++) {
		const struct route_job *job = jobs->list[i];
		int32_t *ends;

		if (!paces[i].pace)
			continue;
		ends = job_find_ports(graph, job);
		paces[i] = job_own_pace(graph, job, ends);
		visit_job(switches, tables, job,
			  &(struct visitor){ note_share, graph, load, &paces[i] });
		if (previous && !jobs->is_new[i])
			paces[i].moved = count_moved(graph, tables, previous, job, ends);
		free(ends);
	}
	free(load);
	return paces;
}
