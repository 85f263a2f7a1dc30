/*
 * The jobs that schedulers have declared. A change of them gets a round of its own, once no other
 * is under way; and every round places them all. They are stored and replicated, but are no part of
 * the policy: a job lasts for hours, and losing one costs only its speed.
 */
#ifndef SM_UNICAST_JOBS_H
#define SM_UNICAST_JOBS_H

#include <jansson.h>

#include "sm/unicast/routes.h"

struct jobs;

struct jobs *jobs_create(struct routes *routes);
void jobs_destroy(struct jobs *self);

/* Whether they have changed since a round last took them. */
bool jobs_want_round(const struct jobs *self);

/*
 * The jobs for the round that is about to be computed, which last until the next call; or NULL if
 * routing need not think of jobs. The graph @has_changed since the last routing, or has not.
 */
const struct route_jobs *jobs_take(struct jobs *self, bool has_changed);

/* The round has ended, with or without a result. */
void jobs_note_end(struct jobs *self);

/* The model is gone, and with it what was known of the paces. */
void jobs_forget(struct jobs *self);

const struct route_jobs *jobs_declared(const struct jobs *self);

/* Adds "jobs" to the reply to "status": their count, and a version that changes with the list. */
void jobs_describe(const struct jobs *self, json_t *status);

/* The control commands. A start takes what route_job_declare() does, and an end takes "id". */
struct deferred_reply *jobs_start(void *arg, const json_t *request, struct error *err);
json_t *jobs_end(void *arg, const json_t *request, struct error *err);
json_t *jobs_list(void *arg, const json_t *request, struct error *err);

#endif
