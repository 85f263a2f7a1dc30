/*
 * Keeps the list of jobs. Answers each start when its routes are written and the standbys have it,
 * or when that cannot be soon.
 */
#include "sm/unicast/jobs.h"

#include <string.h>
#include <sys/queue.h>

#include "routing/model/job_declare.h"
#include "routing/model/job_pack.h"
#include "routing/report/jobs.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/json.h"

#define BLOB "jobs"

#define MAX_JOBS  10000
#define MAX_FLOWS (4 * JOB_MAX_FLOWS)

/* A scheduler is kept waiting no longer than this. */
#define PATIENCE (3 * NS_PER_SEC)

/* For the standbys, which copy four times a second. It runs while the routes are computed. */
#define COPY_PATIENCE (400 * NS_PER_MS)
#define COPY_POLL     (2 * NS_PER_MS)

struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct deferred_reply reply;
	struct route_job *job;
	json_t *displaced; /* the IDs of the jobs that gave way to it */
	json_t *answer;	   /* once it is known, while it waits for the standbys */
	uint64_t began;
	uint64_t changes; /* of the list, with this job in it */
};

struct jobs {
	struct routes *routes;
	/* Here may_gain says that a whole round is due. It outlasts the last job. */
	struct route_jobs declared;
	bool wants_round;
	uint64_t changes, rounds;

	struct route_jobs taken; /* by the last round, whose computation reads them */
	json_t *paces;		 /* by ID, from the last round that ended */
	uint64_t moved;		 /* running flows, in that round */

	TAILQ_HEAD(, waiter) waiters;
	struct timer answer;
};

static void commit(struct jobs *self)
{
	struct packer out = { 0 };

	jobs_pack(&out, &self->declared);
	store_put_blob(self->routes->core->store, BLOB, out.data, out.size);
	free(out.data);
	self->changes++;
}

static uint64_t count_changes(void *arg)
{
	return ((struct jobs *)arg)->changes;
}

static void export(void *arg, struct packer *out)
{
	jobs_pack(out, &((struct jobs *)arg)->declared);
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct route_jobs jobs = { 0 };
	struct jobs *self = arg;

	if (!jobs_unpack(in, &jobs))
		return error_set(err, "the list of jobs is damaged");
	route_jobs_clear(&self->declared);
	self->declared = jobs;
	self->wants_round = jobs.count || jobs.may_gain;
	json_object_clear(self->paces);
	commit(self);
	return 0;
}

static const struct replicated_section jobs_section = {
	.name = BLOB,
	.changes = count_changes,
	.export = export,
	.import = import,
	.is_optional = true,
};

/* Its index among the declared jobs, or -1. */
static int find_job(const struct jobs *self, const char *id)
{
	for (size_t i = 0; i < self->declared.count; i++)
		if (!strcmp(self->declared.list[i]->id, id))
			return (int)i;
	return -1;
}

static int index_of(const struct jobs *self, const struct route_job *job)
{
	for (size_t i = 0; i < self->declared.count; i++)
		if (self->declared.list[i] == job)
			return (int)i;
	return -1;
}

static const char *state_of(const struct jobs *self, size_t index)
{
	const char *engine = routes_engine(self->routes);

	if (!core_may_write(self->routes->core))
		return "listed";
	if (self->declared.is_new[index] ||
	    !json_object_get(self->paces, self->declared.list[index]->id))
		return "waiting";
	return engine && !strcmp(engine, "auto") ? "placed" : "unplaced";
}

static json_t *describe(const struct jobs *self, size_t index)
{
	const struct route_job *job = self->declared.list[index];
	const json_t *pace = json_object_get(self->paces, job->id);
	json_t *json = job_to_json(job);

	json_object_set_new(json, "state", json_string(state_of(self, index)));
	/* A copy, since another thread may write the reply. */
	if (pace && core_may_write(self->routes->core))
		json_object_update_new(json, json_deep_copy(pace));
	return json;
}

/* Why a job cannot be placed right away, or NULL. */
static const char *hindrance(const struct routes *routes)
{
	if (!core_may_write(routes->core))
		return "this weftd is no longer the master";
	if (routes->phase != PHASE_IDLE && !routes->only_places)
		return "weftd is busy rerouting";
	if (routes->phase == PHASE_IDLE && routes_failure(routes))
		return "the fabric cannot be routed; see weft status";
	if (!routes_current(routes))
		return "weftd has not routed the fabric yet";
	return routes_current(routes)->graph->num_switches ? NULL : "weftd reaches no switch";
}

/* NULL if it is worth waiting for more. */
static json_t *answer_for(const struct jobs *self, const struct waiter *waiter)
{
	const char *reason = hindrance(self->routes);
	int index = index_of(self, waiter->job);
	json_t *reply;

	if (index < 0)
		return json_pack("{s:s}", "error", "the job has ended before it was placed");
	if (!strcmp(state_of(self, index), "placed"))
		reason = NULL;
	else if (!strcmp(state_of(self, index), "unplaced"))
		reason = "only the routing engine auto places jobs";
	else if (!reason && loop_now(self->routes->core->loop) - waiter->began < PATIENCE)
		return NULL;
	else if (!reason)
		reason = "its routes are taking longer than usual";
	reply = describe(self, index);
	json_object_update_new(reply, json_pack("{s:s?, s:o, s:I}", "reason", reason, "displaced",
						json_deep_copy(waiter->displaced), "flows_moved",
						(json_int_t)(reason ? 0 : self->moved)));
	return reply;
}

static void dismiss(struct jobs *self, struct waiter *waiter, json_t *reply)
{
	struct deferred_reply to = waiter->reply;

	TAILQ_REMOVE(&self->waiters, waiter, link);
	route_job_free(waiter->job);
	json_decref(waiter->displaced);
	json_decref(waiter->answer);
	free(waiter);
	if (to.deliver)
		to.deliver(reply, to.arg);
	else
		json_decref(reply);
}

static bool awaits_copy(const struct jobs *self, const struct waiter *waiter)
{
	const struct core *core = self->routes->core;

	return core_may_write(core) && loop_now(core->loop) - waiter->began < COPY_PATIENCE &&
	       core_standby_is_behind(core, &jobs_section, waiter->changes);
}

static void answer_waiters(void *arg)
{
	struct jobs *self = arg;
	uint64_t now = loop_now(self->routes->core->loop);

	for (struct waiter *waiter = TAILQ_FIRST(&self->waiters), *next; waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		if (!waiter->answer)
			waiter->answer = answer_for(self, waiter);
		if (!waiter->answer)
			timer_start_within(&self->answer, waiter->began + PATIENCE - now);
		else if (awaits_copy(self, waiter))
			timer_start_within(&self->answer, COPY_POLL);
		else
			dismiss(self, waiter, json_incref(waiter->answer));
	}
}

static void answer_soon(struct jobs *self)
{
	if (!TAILQ_EMPTY(&self->waiters))
		timer_start(&self->answer, 0);
}

static void note_change(struct jobs *self)
{
	self->declared.may_gain = self->wants_round = true;
	commit(self);
	routes_request_placement(self->routes);
	answer_soon(self);
}

static void remove_job(struct jobs *self, size_t index)
{
	json_object_del(self->paces, self->declared.list[index]->id);
	route_jobs_remove(&self->declared, index);
}

static int check_master(const struct routes *routes, struct error *err)
{
	if (core_may_write(routes->core))
		return 0;
	return error_set(err, "this weftd is %s, and only the one master takes jobs",
			 core_role_name(routes->core));
}

static int check_room(const struct route_jobs *jobs, const struct route_job *job, struct error *err)
{
	size_t count = 1, flows = job->num_flows;

	for (size_t i = 0; i < jobs->count; i++)
		if (!route_job_displaces(job, jobs->list[i])) {
			count++;
			flows += jobs->list[i]->num_flows;
		}
	if (count <= MAX_JOBS && flows <= (size_t)MAX_FLOWS)
		return 0;
	return error_set(err, "at most %d jobs with %d flows in all can run at once", MAX_JOBS,
			 MAX_FLOWS);
}

static void add_job(struct jobs *self, const struct route_job *job, json_t *displaced)
{
	const struct core *core = self->routes->core;

	for (size_t i = self->declared.count; i--;) {
		const struct route_job *old = self->declared.list[i];

		if (!route_job_displaces(job, old))
			continue;
		if (strcmp(old->id, job->id) != 0) {
			journal(core, LOG_INFO, "job_ended", NULL, NULL,
				"job %s gives way to job %s, which has some of its hosts", old->id,
				job->id);
			json_array_insert_new(displaced, 0, json_string(old->id));
		}
		remove_job(self, i);
	}
	journal(core, LOG_INFO, "job_started", NULL, NULL, "job %s starts on %u host%s: %.200s",
		job->id, job->num_hosts, plural(job->num_hosts), job->hosts);
	route_jobs_add(&self->declared, job, true);
	note_change(self);
}

struct deferred_reply *jobs_start(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	struct jobs *self = routes->jobs;
	struct waiter *waiter;
	struct route_job *job;
	int known;

	if (check_master(routes, err))
		return NULL;
	job = route_job_declare(subnet_fabric(routes->subnet), request, err);
	if (!job && !subnet_is_whole(routes->subnet))
		error_format(err, "%.400s (weftd is still discovering the fabric)", err->text);
	if (!job || check_room(&self->declared, job, err)) {
		route_job_free(job);
		return NULL;
	}
	waiter = xmalloc(sizeof(*waiter));
	*waiter = (struct waiter){ .job = job,
				   .displaced = json_array(),
				   .began = loop_now(routes->core->loop) };
	TAILQ_INSERT_TAIL(&self->waiters, waiter, link);
	/* Saying it again must not free the flows of a running job to move. */
	known = find_job(self, job->id);
	if (known >= 0 && route_job_equal(job, self->declared.list[known])) {
		waiter->job = route_job_hold(self->declared.list[known]);
		route_job_free(job);
	} else {
		add_job(self, job, waiter->displaced);
	}
	waiter->changes = self->changes;
	answer_soon(self);
	return &waiter->reply;
}

json_t *jobs_end(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	const char *id = json_text_of(request, "id");
	int index = find_job(routes->jobs, id);

	if (check_master(routes, err) || route_job_check_id(id, err))
		return NULL;
	if (index < 0) {
		error_format(err, "there is no job %s; it may have given way to another", id);
		return NULL;
	}
	journal(routes->core, LOG_INFO, "job_ended", NULL, NULL, "job %s has ended", id);
	remove_job(routes->jobs, index);
	note_change(routes->jobs);
	return json_pack("{s:s, s:s}", "id", id, "state", "ended");
}

json_t *jobs_list(void *arg, const json_t *request, struct error *err)
{
	const struct jobs *self = ((struct routes *)arg)->jobs;
	json_t *list = json_array();

	for (size_t i = 0; i < self->declared.count; i++)
		json_array_append_new(list, describe(self, i));
	return json_pack("{s:o}", "jobs", list);
}

void jobs_describe(const struct jobs *self, json_t *status)
{
	json_object_set_new(status, "jobs",
			    json_pack("{s:I, s:I}", "count", (json_int_t)self->declared.count,
				      "version",
				      (json_int_t)self->changes + (json_int_t)self->rounds));
}

bool jobs_want_round(const struct jobs *self)
{
	return self->wants_round;
}

const struct route_jobs *jobs_take(struct jobs *self, bool has_changed)
{
	if (has_changed && self->declared.count && !self->declared.may_gain) {
		self->declared.may_gain = true;
		commit(self);
	}
	route_jobs_clear(&self->taken);
	self->taken = route_jobs_copy(&self->declared);
	self->wants_round = false;
	answer_soon(self);
	return self->taken.count || self->taken.may_gain ? &self->taken : NULL;
}

static void take_paces(struct jobs *self, const struct routing *routing)
{
	bool differs = false;

	self->rounds++;
	self->moved = 0;
	for (size_t i = 0; i < self->taken.count; i++) {
		const struct job_pace *pace = &routing->result->paces[i];
		int index = index_of(self, self->taken.list[i]);

		if (index < 0)
			continue;
		json_object_set_new(self->paces, self->taken.list[i]->id,
				    job_pace_to_json(routing->graph, pace));
		self->moved += pace->moved;
		differs |= self->declared.is_new[index];
		self->declared.is_new[index] = false;
	}
	if (self->declared.may_gain && !self->wants_round && routes_are_whole(self->routes)) {
		self->declared.may_gain = false;
		differs = true;
	}
	if (differs)
		commit(self);
}

void jobs_note_end(struct jobs *self)
{
	const struct routing *round = self->routes->round;

	if (round->result && round->result->paces)
		take_paces(self, round);
	if (self->wants_round && round->graph->num_switches)
		routes_request_placement(self->routes);
	answer_soon(self);
}

void jobs_forget(struct jobs *self)
{
	json_object_clear(self->paces);
	answer_soon(self);
}

const struct route_jobs *jobs_declared(const struct jobs *self)
{
	return &self->declared;
}

struct jobs *jobs_create(struct routes *routes)
{
	struct jobs *self = xmalloc(sizeof(*self));

	*self = (struct jobs){ .routes = routes, .paces = json_object() };
	TAILQ_INIT(&self->waiters);
	timer_init(&self->answer, routes->core->loop, answer_waiters, self);
	core_restore_section(routes->core, &jobs_section, self);
	return self;
}

void jobs_destroy(struct jobs *self)
{
	for (struct waiter *waiter = TAILQ_FIRST(&self->waiters), *next; waiter; waiter = next) {
		next = TAILQ_NEXT(waiter, link);
		dismiss(self, waiter, json_pack("{s:s}", "error", "weftd is stopping"));
	}
	timer_stop(&self->answer);
	route_jobs_clear(&self->declared);
	route_jobs_clear(&self->taken);
	json_decref(self->paces);
	free(self);
}
