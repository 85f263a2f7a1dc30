/* Reads a file of jobs, places them, and compares their paces with those on the plain tables. */
#include "diag/routing/job_trial.h"

#include "diag/routing/job_words.h"
#include "fabric/health/hostlist.h"
#include "routing/engine/jobs/pace.h"
#include "routing/model/job_declare.h"
#include "routing/report/jobs.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/line_reader.h"
#include "util/log.h"

#define MAX_MIB	 16
#define MAX_JOBS 10000

struct queue {
	struct route_job **jobs;
	size_t count, capacity;
};

/* The prolog declares no such job. It would end those that share its host, and lift the mean. */
static bool has_one_host(const struct job_words *words)
{
	struct error unused;
	json_t *hosts = hostlist_read(words->hosts, &unused);
	size_t count = json_object_size(hosts);

	json_decref(hosts);
	return count == 1;
}

static int read_job(struct queue *queue, const struct fabric *fabric, char *line, struct error *err)
{
	struct job_words words;
	struct route_job *job;
	json_t *request;

	if (job_words_read(&words, line, err))
		return -1;
	if (has_one_host(&words))
		return 0;
	request = job_request(&words, err);
	job = request ? route_job_declare(fabric, request, err) : NULL;
	json_decref(request);
	if (!job)
		return -1;
	queue->jobs = xgrow(queue->jobs, &queue->capacity, queue->count + 1, sizeof(job));
	queue->jobs[queue->count++] = job;
	return queue->count > MAX_JOBS ?
		       error_set(err, "a file may have at most %d jobs", MAX_JOBS) :
		       0;
}

static int read_jobs(struct queue *queue, const struct job_trial *trial, struct error *err)
{
	struct line_reader reader;
	int status = 0;

	if (line_reader_open_path(&reader, trial->path, MAX_MIB, err))
		return -1;
	for (char *line; !status && (line = line_reader_next_content(&reader));)
		if (read_job(queue, trial->fabric, line, err))
			status = error_set(err, "%s:%u: %s", reader.name, reader.number, err->text);
	line_reader_close(&reader);
	if (!status && !trial->graph->num_switches)
		return error_set(err, "this fabric has no switch, so there is no route to choose");
	return status || queue->count ?
		       status :
		       error_set(err, "%s has no job of several hosts", trial->path);
}

/* Returns how many running flows have moved for it, or -1. */
static long start(struct job_trial *trial, struct route_jobs *jobs, struct route_job *job,
		  struct error *err)
{
	struct route_result *result;
	long moved = 0;

	for (size_t i = jobs->count; i--;) {
		if (!route_job_displaces(job, jobs->list[i]))
			continue;
		log_warning(
			"job %s is left out, since the later job %s has its ID or some of its hosts",
			jobs->list[i]->id, job->id);
		route_jobs_remove(jobs, i);
	}
	route_jobs_add(jobs, job, true);
	result = route_compute(&(struct route_request){ .graph = trial->graph,
							.policy = trial->policy,
							.installed = trial->result->tables,
							.history = trial->result->history,
							.jobs = jobs },
			       err);
	if (!result)
		return -1;
	jobs->is_new[jobs->count - 1] = false;
	route_result_free(trial->result);
	trial->result = result;
	for (size_t i = 0; i < jobs->count; i++)
		moved += result->paces[i].moved;
	return moved;
}

static json_t *compare(const struct job_trial *trial, const struct route_jobs *jobs,
		       const struct route_tables *plain, long moved)
{
	struct switch_graph *switches =
		switch_graph_create(trial->graph, trial->policy, ROUTE_NONE);
	struct job_pace *before = jobs_measure(switches, plain, NULL, jobs);
	double hosts = 0, sum = 0, sum_before = 0;
	json_t *list = json_array();

	for (size_t i = 0; i < jobs->count; i++) {
		json_t *job = job_to_json(jobs->list[i]);
		json_t *old = job_pace_to_json(trial->graph, &before[i]);

		json_object_update_new(job,
				       job_pace_to_json(trial->graph, &trial->result->paces[i]));
		json_object_set(job, "pace_before", json_object_get(old, "pace"));
		json_array_append_new(list, job);
		json_decref(old);
		hosts += jobs->list[i]->num_hosts;
		sum += jobs->list[i]->num_hosts * trial->result->paces[i].pace;
		sum_before += jobs->list[i]->num_hosts * before[i].pace;
	}
	free(before);
	switch_graph_free(switches);
	return json_pack("{s:o, s:f, s:f, s:I}", "jobs", list, "pace", sum / hosts, "pace_before",
			 sum_before / hosts, "flows_moved", (json_int_t)moved);
}

static json_t *play(struct job_trial *trial, const struct queue *queue, struct error *err)
{
	struct route_tables *plain = route_tables_copy(trial->result->tables);
	struct route_jobs jobs = { .may_gain = true };
	json_t *report = NULL;
	long moved = 0, step = 0;

	for (size_t i = 0; step >= 0 && i < queue->count; i++)
		moved += step = start(trial, &jobs, queue->jobs[i], err);
	if (step >= 0)
		report = compare(trial, &jobs, plain, moved);
	route_jobs_clear(&jobs);
	route_tables_free(plain);
	return report;
}

json_t *job_trial_run(struct job_trial *trial, struct error *err)
{
	struct queue queue = { 0 };
	json_t *report = read_jobs(&queue, trial, err) ? NULL : play(trial, &queue, err);

	while (queue.count)
		route_job_free(queue.jobs[--queue.count]);
	free(queue.jobs);
	return report;
}

void job_trial_print(const json_t *report)
{
	printf("Jobs' pace:    %.3f of a link, and %.3f before they were placed\n"
	       "Flows moved:   %lld, of jobs that were running\n\n",
	       json_real_value(json_object_get(report, "pace")),
	       json_real_value(json_object_get(report, "pace_before")),
	       json_number_of(report, "flows_moved"));
	jobs_print(json_object_get(report, "jobs"), true);
}
