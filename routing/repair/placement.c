/* Running flows keep their routes, new ones get theirs, and all other entries go back as they were.
 */
#include "routing/repair/placement.h"

#include <string.h>

#include "routing/engine/jobs/pace.h"
#include "routing/engine/jobs/share.h"
#include "routing/repair/bystanders.h"
#include "routing/repair/relief.h"
#include "routing/repair/undo.h"
#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

/* An entry may have to wait for the one beyond it. */
#define TIDYING_PASSES 4

#define BALANCING_PASSES 4
#define BALANCING_TRIES	 3
#define WORTHWHILE	 1.02

struct placer {
	const struct placement *p;
	struct traffic *traffic;
	struct route_tables *plain; /* without jobs; NULL if other traffic will not notice them */
	int32_t *owners;
	bool *is_all_to_all; /* by LID: the base LID of a port in such a job */
	bool *may_return;    /* by displaced entry */
};

static bool is_pinned(void *arg, uint32_t sw, unsigned lid)
{
	const struct placer *placer = arg;

	return placer->is_all_to_all[lid] ||
	       traffic_port_at(placer->traffic, sw, lid) != LFT_NO_PORT;
}

static void tidy(struct placer *placer)
{
	const struct placement *p = placer->p;
	bool any = true;

	for (int pass = 0; any && pass < TIDYING_PASSES; pass++) {
		any = false;
		for (size_t i = 0; i < p->memory->num_displaced; i++) {
			const struct displaced *entry = &p->memory->displaced[i];

			if (placer->may_return[i] && !is_pinned(placer, entry->sw, entry->lid))
				any |= relief_move_entry(
					p->switches, p->cdg, p->tables, entry->sw,
					&p->switches->graph->end_ports[placer->owners[entry->lid]],
					entry->lid, entry->port);
		}
	}
}

/* From the destination outwards, so that an entry that is taken back always leads there. */
static void keep_pairs(const struct placement *p, const struct switch_graph *own)
{
	struct lid_reader reader = lid_reader_open(p->previous);
	struct walk *walk = walk_create(own, own->graph);
	uint8_t *ports = xmalloc(own->num_switches);

	for (uint32_t i = 0; i < own->num_hosts; i++) {
		const struct route_end_port *to = &own->graph->end_ports[own->hosts[i]];

		lid_routes_read(&reader, to->lid, ports);
		walk_lid(walk, to, ports);
		for (uint32_t k = walk->count; k--;)
			if (walk->flow[walk->order[k]])
				relief_move_entry(p->switches, p->cdg, p->tables, walk->order[k],
						  to, to->lid, ports[walk->order[k]]);
	}
	free(ports);
	walk_free(walk);
	lid_reader_close(&reader);
}

static void note_all_to_all(struct placer *placer, size_t index)
{
	const struct placement *p = placer->p;
	struct job_pairs pairs = job_pairs_open(p->switches, p->jobs->list[index]);

	for (uint32_t i = 0; i < pairs.switches.num_hosts; i++)
		placer->is_all_to_all[p->switches->graph->end_ports[pairs.switches.hosts[i]].lid] =
			true;
	if (p->previous && !p->jobs->is_new[index])
		keep_pairs(p, &pairs.switches);
	job_pairs_close(&pairs);
}

/* Moves the job's pairs off the links that carry more than @slack times what a port sends. */
static bool relieve_pairs(const struct placer *placer, size_t index, float slack,
			  struct route_tables *tables)
{
	const struct placement *p = placer->p;
	uint32_t num_channels = p->switches->graph->num_ports;
	struct job_pairs pairs = job_pairs_open(p->switches, p->jobs->list[index]);
	float *flows = xcalloc(num_channels, sizeof(*flows));
	int64_t *load = xcalloc(num_channels, sizeof(*load));
	struct relief_scope scope = { .lids = placer->is_all_to_all, .load = load };
	float full = (float)pairs.switches.num_hosts - 1;
	int pass = 0;

	for (size_t i = 0; i < p->jobs->count; i++)
		if (i != index)
			job_add_load(p->switches, tables, p->jobs->list[i], flows);
	for (uint32_t channel = 0; channel < num_channels; channel++)
		load[channel] = (int64_t)(flows[channel] * full);
	while (pass < BALANCING_PASSES &&
	       relief_pass(&pairs.switches, p->cdg, tables,
			   slack * full * p->switches->host_slowness, &scope))
		pass++;
	free(load);
	free(flows);
	job_pairs_close(&pairs);
	return pass;
}

static bool is_better(const struct job_pace *now, const struct job_pace *before, size_t count)
{
	bool gains = false;

	for (size_t i = 0; i < count; i++) {
		if (now[i].pace * RATE_SLACK < before[i].pace)
			return false;
		gains |= now[i].pace > before[i].pace * WORTHWHILE;
	}
	return gains;
}

/* Returns whether they lose no more than they may. */
static bool spare_bystanders(struct placer *placer, struct route_tables *tables)
{
	const struct placement *p = placer->p;

	return !placer->plain ||
	       bystanders_compensate(&(struct bystanders){ p->switches, p->cdg, tables,
							   placer->plain, is_pinned, placer });
}

/* Each try moves fewer entries than the last, since they carry much other traffic too. */
static void balance_pairs(struct placer *placer, size_t index)
{
	const struct placement *p = placer->p;
	struct route_tables *trial = route_tables_copy(p->tables);
	struct job_pace *before = jobs_measure(p->switches, p->tables, NULL, p->jobs);
	bool is_done = false;

	for (int try = 0; !is_done && try < BALANCING_TRIES &&
			  relieve_pairs(placer, index, 1 + (float)try / 4, trial);
	     try++) {
		struct job_pace *after = jobs_measure(p->switches, trial, NULL, p->jobs);

		is_done =
			is_better(after, before, p->jobs->count) && spare_bystanders(placer, trial);
		if (is_done)
			route_tables_assign(p->tables, trial);
		else
			route_tables_assign(trial, p->tables);
		free(after);
	}
	free(before);
	route_tables_free(trial);
}

/* The tables as they would be without jobs. */
static struct route_tables *without_jobs(const struct placer *placer)
{
	const struct memory *memory = placer->p->memory;
	struct route_tables *tables = route_tables_copy(placer->p->tables);

	for (size_t i = 0; i < memory->num_displaced; i++)
		if (placer->may_return[i])
			route_lft(tables, memory->displaced[i].sw)[memory->displaced[i].lid] =
				memory->displaced[i].port;
	return tables;
}

static void arrange(struct placer *placer, const struct route_jobs *jobs)
{
	const struct placement *p = placer->p;

	placer->traffic = traffic_create(p->switches, p->cdg, p->tables, p->previous, jobs);
	traffic_write(placer->traffic, p->tables);
	tidy(placer);
	share_links(placer->traffic, jobs);
	traffic_write(placer->traffic, p->tables);
	tidy(placer);
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->list[i]->pattern == JOB_ALL_TO_ALL &&
		    (jobs->is_new[i] || (jobs->may_gain && route_jobs_may_disturb(jobs, i))))
			balance_pairs(placer, i);
}

/* Floors protect no all-to-all job, and do not foresee what balancing one will give a new job. */
static bool may_be_unfair(const struct placement *p)
{
	const struct route_jobs *jobs = p->jobs;
	bool has_pairs = false;

	for (size_t i = 0; i < jobs->count; i++)
		has_pairs |= jobs->list[i]->pattern == JOB_ALL_TO_ALL;
	return has_pairs && p->previous && !jobs->is_new[0] && jobs->is_new[jobs->count - 1];
}

/* Whether each running job that has lost pace is no slower than some new one. */
static bool is_fair(const struct placement *p)
{
	struct job_pace *now = jobs_measure(p->switches, p->tables, NULL, p->jobs), *before;
	struct route_jobs running = *p->jobs;
	double slowest_new = 1;
	bool fair = true;

	while (running.is_new[running.count - 1]) {
		running.count--;
		slowest_new = MIN(slowest_new, now[running.count].pace);
	}
	before = jobs_measure(p->switches, p->previous, NULL, &running);
	for (size_t i = 0; i < running.count; i++)
		fair &= now[i].pace * RATE_SLACK >= MIN(before[i].pace, slowest_new);
	free(before);
	free(now);
	return fair;
}

/* If no running flow moves, a job loses pace only on links that hold the new job back as much. */
static void arrange_fairly(struct placer *placer)
{
	const struct placement *p = placer->p;
	struct route_tables *start = route_tables_copy(p->tables);
	size_t dependencies = p->cdg->journal_size;
	struct route_jobs jobs = *p->jobs;

	arrange(placer, &jobs);
	if (!is_fair(p)) {
		traffic_free(placer->traffic);
		route_tables_assign(p->tables, start);
		cdg_roll_back(p->cdg, dependencies);
		jobs.no_disturb = true;
		arrange(placer, &jobs);
	}
	route_tables_free(start);
}

void place_jobs(const struct placement *p)
{
	const struct route_jobs *jobs = p->jobs;
	struct placer placer = {
		.p = p,
		.owners = route_graph_lid_owners(p->switches->graph, route_lft_size(p->tables)),
		.is_all_to_all = xcalloc(route_lft_size(p->tables), sizeof(bool)),
		.may_return = undo_find_working(p->memory, p->switches->graph, NULL, p->tables)
	};

	if (jobs->count && bystanders_may_notice(p->switches))
		placer.plain = without_jobs(&placer);
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->list[i]->pattern == JOB_ALL_TO_ALL)
			note_all_to_all(&placer, i);
	if (may_be_unfair(p))
		arrange_fairly(&placer);
	else
		arrange(&placer, jobs);
	spare_bystanders(&placer, p->tables);
	route_tables_free(placer.plain);
	traffic_free(placer.traffic);
	free(placer.owners);
	free(placer.is_all_to_all);
	free(placer.may_return);
}
