/*
 * Judges rings by the tables that were read from the switches, for bench/jobs:
 *
 *	jobs_judge TOPOLOGY TABLES JOBS
 *
 * Each line of JOBS has an ID, a host list and a stride. It prints the pace; the bound that the
 *cuts put on it; that bound if no job may be slower than the slowest is now; and the bandwidth in
 *random permutations. All links count as equally fast.
 */
#include <stdio.h>
#include <string.h>

#include "bench/judge.h"
#include "routing/model/job_declare.h"
#include "routing/report/metrics.h"
#include "routing/topology/switch_graph.h"
#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/sets.h"

#define MAX_JOBS 64
#define SLOWEST	 64 /* flows on a link */

/* One direction of the cables between a subtree and the rest. */
struct cut {
	double cables;
	unsigned flows[MAX_JOBS];
};

static struct route_graph *graph;
static struct route_tables *tables;
static struct route_job *jobs[MAX_JOBS];
static struct cut *cuts;
static size_t num_jobs, num_cuts, cuts_capacity;

static int largest_first(const void *a, const void *b)
{
	return (int)(*(struct route_job *const *)b)->num_hosts -
	       (int)(*(struct route_job *const *)a)->num_hosts;
}

static void read_jobs(const struct fabric *fabric, const char *path)
{
	struct line_reader reader;
	struct error err;

	judge_check(!line_reader_open_path(&reader, path, 16, &err), &err);
	for (char *line; (line = line_reader_next_content(&reader));) {
		const char *id = strsep(&line, " "), *hosts = strsep(&line, " ");
		json_t *request = json_pack("{s:s, s:s, s:I}", "id", id, "hosts", hosts,
					    "ring_stride", line ? strtoll(line, NULL, 10) : 1);

		judge_check(num_jobs < MAX_JOBS, &(struct error){ "there are too many jobs" });
		jobs[num_jobs] = route_job_declare(fabric, request, &err);
		judge_check(jobs[num_jobs++], &err);
		json_decref(request);
	}
	line_reader_close(&reader);
	qsort(jobs, num_jobs, sizeof(*jobs), largest_first);
}

static const struct route_end_port *end_of(const struct route_job *job, unsigned port)
{
	int index = route_graph_find_end_port(graph, job->ports[port]);

	judge_check(index != ROUTE_NONE, &(struct error){ "a job has a port without a LID" });
	return &graph->end_ports[index];
}

/* Adds @more to the load of each link on the job's routes. Returns the highest, or 0 if one ends.
 */
static unsigned follow(const struct route_job *job, unsigned *load, unsigned more)
{
	unsigned most = 1;

	for (const struct job_flow *flow = job->flows; flow < job->flows + job->num_flows; flow++) {
		const struct route_end_port *to = end_of(job, flow->to);
		uint32_t sw = end_of(job, flow->from)->sw;

		if (!route_arrives(graph, tables, sw, to, to->lid))
			return 0;
		while (sw != to->sw) {
			uint32_t channel = channel_of(graph, sw, route_lft(tables, sw)[to->lid]);

			load[channel] += more;
			most = MAX(most, load[channel]);
			sw = graph->ports[channel].peer;
		}
	}
	return most;
}

/* Also finds the most flows that share a link. */
static double sum_of_paces(unsigned *most)
{
	unsigned *load = xcalloc(graph->num_ports, sizeof(*load));
	double sum = 0;

	for (size_t i = 0; i < num_jobs; i++)
		follow(jobs[i], load, 1);
	for (uint32_t channel = 0; channel < graph->num_ports; channel++)
		*most = MAX(*most, load[channel]);
	for (size_t i = 0; i < num_jobs; i++)
		if (follow(jobs[i], load, 0))
			sum += (double)jobs[i]->num_hosts / follow(jobs[i], load, 0);
	free(load);
	return sum;
}

/* Keeps those of the subtrees @sets that have more flows than cables. */
static void add_cuts(const struct switch_graph *switches, uint32_t *sets)
{
	struct cut(*all)[2] = xcalloc(graph->num_switches, sizeof(*all));

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for_each_link(link, switches, sw)
			if (sets_find(sets, sw) != sets_find(sets, link->peer)) {
				all[sets_find(sets, sw)][0].cables++;
				all[sets_find(sets, sw)][1].cables++;
			}
	for (size_t i = 0; i < num_jobs; i++)
		for (uint32_t k = 0; k < jobs[i]->num_flows; k++) {
			uint32_t from =
				sets_find(sets, end_of(jobs[i], jobs[i]->flows[k].from)->sw);
			uint32_t to = sets_find(sets, end_of(jobs[i], jobs[i]->flows[k].to)->sw);

			all[from][0].flows[i] += from != to;
			all[to][1].flows[i] += from != to;
		}
	for (size_t at = 0; at < 2 * (size_t)graph->num_switches; at++) {
		unsigned flows = 0;

		for (size_t i = 0; i < num_jobs; i++)
			flows += all[at / 2][at % 2].flows[i];
		if (flows <= all[at / 2][at % 2].cables)
			continue;
		cuts = xgrow(cuts, &cuts_capacity, num_cuts + 1, sizeof(*cuts));
		cuts[num_cuts++] = all[at / 2][at % 2];
	}
	free(all);
}

static void find_cuts(void)
{
	struct switch_graph *switches =
		switch_graph_create(graph, &(struct route_policy){ 0 }, ROUTE_NONE);
	uint32_t *sets = sets_create(graph->num_switches);

	add_cuts(switches, sets);
	for (uint32_t level = 1; switches->is_tree && level + 1 < switches->num_levels; level++) {
		for (uint32_t sw = 0; sw < graph->num_switches; sw++)
			for_each_link(link, switches, sw)
				if (MAX(switches->level[sw], switches->level[link->peer]) <= level)
					sets_join(sets, sw, link->peer);
		add_cuts(switches, sets);
	}
	free(sets);
	switch_graph_free(switches);
}

static void take_cables(size_t job, double share)
{
	for (struct cut *cut = cuts; cut < cuts + num_cuts; cut++)
		cut->cables -= cut->flows[job] * share;
}

/* The fewest flows that the job's busiest link can have, with the cables that are left. */
static unsigned fewest_sharing(size_t job)
{
	unsigned sharing = 1;

	for (const struct cut *cut = cuts; cut < cuts + num_cuts; cut++)
		while (sharing <= SLOWEST && cut->flows[job] > (cut->cables + 1e-9) * sharing)
			sharing++;
	return sharing;
}

/* What the jobs from @first on can add at most, if each could take any share of a link. */
static double hope(size_t first)
{
	double least = 0, own[MAX_JOBS];

	for (size_t i = first; i < num_jobs; i++)
		least += jobs[i]->num_hosts * (own[i] = 1.0 / fewest_sharing(i));
	for (const struct cut *cut = cuts; cut < cuts + num_cuts; cut++) {
		double sum = 0, left = cut->cables;
		bool is_served[MAX_JOBS] = { false };

		for (size_t n = first; n < num_jobs; n++) {
			size_t best = num_jobs;
			double share;

			for (size_t i = first; i < num_jobs; i++)
				if (!is_served[i] &&
				    (best == num_jobs ||
				     cut->flows[i] * jobs[best]->num_hosts <
					     cut->flows[best] * jobs[i]->num_hosts))
					best = i;
			share = cut->flows[best] ? MIN(own[best], left / cut->flows[best]) :
						   own[best];
			is_served[best] = true;
			left -= share * cut->flows[best];
			sum += share * jobs[best]->num_hosts;
		}
		least = MIN(least, sum);
	}
	return least;
}

/*
 * A job at a pace of 1/k has at most k flows on any of its links, so each of its flows takes 1/k of
 * a cable of every cut that it crosses. Tries every k for every job, and leaves the best in *@best.
 */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are jobs */
static void search(size_t job, double sum, unsigned most_sharing, double *best)
{
	if (job == num_jobs) {
		*best = MAX(*best, sum);
		return;
	}
	if (sum + hope(job) <= *best)
		return;
	for (unsigned sharing = fewest_sharing(job); sharing <= most_sharing; sharing++) {
		take_cables(job, 1.0 / sharing);
		search(job + 1, sum + (double)jobs[job]->num_hosts / sharing, most_sharing, best);
		take_cables(job, -1.0 / sharing);
	}
}

int main(int argc, char **argv)
{
	struct error err = { "usage: jobs_judge TOPOLOGY TABLES JOBS" };
	struct route_metrics metrics;
	double hosts = 0, pace, bound, fair_bound;
	unsigned most = 1;
	struct fabric *fabric;

	judge_check(argc == 4, &err);
	fabric = judge_load(argv[1], argv[2], &graph, &tables);
	read_jobs(fabric, argv[3]);
	for (size_t i = 0; i < num_jobs; i++)
		hosts += jobs[i]->num_hosts;
	fair_bound = pace = sum_of_paces(&most);
	find_cuts();
	search(0, 0, most, &fair_bound);
	bound = fair_bound;
	search(0, 0, SLOWEST, &bound);
	route_measure(graph, tables, &metrics);
	printf("%.3f %.3f %.3f %.4f\n", pace / hosts, bound / hosts, fair_bound / hosts,
	       metrics.random_bandwidth);
	return EXIT_SUCCESS;
}
