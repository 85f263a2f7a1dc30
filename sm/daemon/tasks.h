/* Commands that read files or work through all memberships. Each is a job, and they take turns. */
#ifndef SM_DAEMON_TASKS_H
#define SM_DAEMON_TASKS_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "sm/core/subsystem.h"

struct manager;
struct task;
struct task_queue;

struct task_kind {
	/* On the loop, when its turn has come: takes all that work needs. May be NULL. */
	void (*prepare)(struct task *task, struct manager *sm);
	void (*work)(void *task);
	/* On the loop. Returns the reply, or NULL if task_queue_finish() will give it. */
	json_t *(*finish)(struct task *task, struct manager *sm);
	/* In its place, if work has taken too long. That may still be running. May be NULL. */
	json_t *(*time_out)(struct manager *sm, const struct task *task, unsigned seconds);
	/* On any thread, and perhaps without prepare. Frees the task too. */
	void (*release)(void *task);
};

/* The first member of its owner, which starts zeroed but for the kind. */
struct task {
	const struct task_kind *kind;
	struct deferred_reply reply;
	atomic_bool is_abandoned;
	STAILQ_ENTRY(task) link;
};

struct task_queue *task_queue_create(struct manager *sm);
void task_queue_destroy(struct task_queue *queue);

/* Takes @task over. Returns NULL, with the reason, if too many are waiting. */
struct deferred_reply *task_queue_add(struct task_queue *queue, struct task *task,
				      struct error *err);

/* Ends the task whose finish has returned NULL, and releases it. */
void task_queue_finish(struct task_queue *queue, json_t *reply);

bool task_queue_is_empty(const struct task_queue *queue);

#endif
