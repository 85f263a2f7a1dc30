/* The first task of the queue is the one that runs. */
#include "sm/daemon/tasks.h"

#include "sm/daemon/private.h"
#include "util/alloc.h"

#define MOST_TASKS 32

/* A file system that hangs must not keep out for long the reload that does without it. */
#define PATIENCE	 (30 * NS_PER_SEC)
#define AWAITED_PATIENCE (5 * NS_PER_SEC)

struct task_queue {
	struct manager *sm;
	STAILQ_HEAD(, task) tasks;
	unsigned count;
	bool is_running; /* from the first task's prepare to its reply */
	struct job *job;
	struct timer deadline;
	uint64_t began;
};

static struct task *answer_first(struct task_queue *queue, json_t *reply)
{
	struct task *task = STAILQ_FIRST(&queue->tasks);

	STAILQ_REMOVE_HEAD(&queue->tasks, link);
	queue->count--;
	if (task->reply.deliver)
		task->reply.deliver(reply, task->reply.arg);
	else
		json_decref(reply);
	return task;
}

/* A job has one argument, so the task finds its way back by this. */
struct turn {
	struct task_queue *queue;
	struct task *task;
};

static void work(void *arg)
{
	struct task *task = ((struct turn *)arg)->task;

	task->kind->work(task);
}

static void release_task(void *arg)
{
	struct turn *turn = arg;

	if (turn->task)
		turn->task->kind->release(turn->task);
	turn->task = NULL;
}

static void release_turn(void *turn)
{
	release_task(turn);
	free(turn);
}

static void run_next(struct task_queue *queue);

/* Freeing a large result would hold the loop, so a job does that, and nobody waits for it. */
void task_queue_finish(struct task_queue *queue, json_t *reply)
{
	struct turn turn = { queue, answer_first(queue, reply) };

	job_abandon(
		job_start(queue->sm->core->loop, release_task, NULL, xmemdup(&turn, sizeof(turn))),
		release_turn);
	run_next(queue);
}

static void on_done(void *arg)
{
	struct turn turn = *(struct turn *)arg;
	json_t *reply;

	free(arg);
	turn.queue->job = NULL;
	timer_stop(&turn.queue->deadline);
	reply = turn.task->kind->finish(turn.task, turn.queue->sm);
	if (reply)
		task_queue_finish(turn.queue, reply);
}

static void run_next(struct task_queue *queue)
{
	struct task *task = STAILQ_FIRST(&queue->tasks);

	timer_stop(&queue->deadline);
	queue->is_running = task;
	if (!task)
		return;
	if (task->kind->prepare)
		task->kind->prepare(task, queue->sm);
	queue->began = loop_now(queue->sm->core->loop);
	queue->job = job_start(queue->sm->core->loop, work, on_done,
			       xmemdup(&(struct turn){ queue, task }, sizeof(struct turn)));
	if (task->kind->time_out)
		timer_start(&queue->deadline, PATIENCE);
}

static void abandon_first(struct task_queue *queue, json_t *reply)
{
	answer_first(queue, reply)->is_abandoned = true;
	job_abandon(queue->job, release_turn);
	queue->job = NULL;
}

static void on_deadline(void *arg)
{
	struct task_queue *queue = arg;
	const struct task *task = STAILQ_FIRST(&queue->tasks);
	unsigned seconds = (loop_now(queue->sm->core->loop) - queue->began) / NS_PER_SEC;

	abandon_first(queue, task->kind->time_out(queue->sm, task, seconds));
	run_next(queue);
}

struct task_queue *task_queue_create(struct manager *sm)
{
	struct task_queue *queue = xcalloc(1, sizeof(*queue));

	queue->sm = sm;
	STAILQ_INIT(&queue->tasks);
	timer_init(&queue->deadline, sm->core->loop, on_deadline, queue);
	return queue;
}

static json_t *farewell(void)
{
	return json_pack("{s:s}", "error", "weftd is stopping");
}

void task_queue_destroy(struct task_queue *queue)
{
	timer_stop(&queue->deadline);
	if (queue->job)
		abandon_first(queue, farewell());
	while (queue->count) {
		struct task *task = answer_first(queue, farewell());

		task->kind->release(task);
	}
	free(queue);
}

struct deferred_reply *task_queue_add(struct task_queue *queue, struct task *task,
				      struct error *err)
{
	if (queue->count == MOST_TASKS) {
		task->kind->release(task);
		error_format(err, "%d such requests are waiting already; try again later",
			     MOST_TASKS);
		return NULL;
	}
	STAILQ_INSERT_TAIL(&queue->tasks, task, link);
	queue->count++;
	if (!queue->is_running)
		run_next(queue);
	else if (timer_pending(&queue->deadline))
		timer_start_within(&queue->deadline, AWAITED_PATIENCE);
	return &task->reply;
}

bool task_queue_is_empty(const struct task_queue *queue)
{
	return !queue->count;
}
