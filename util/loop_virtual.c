/* The loop on virtual time. */
#include "util/loop_virtual.h"

#include "util/alloc.h"
#include "util/loop_private.h"
#include "util/work.h"

/* Any date would do; this is 2030-01-01. */
#define EPOCH_MS INT64_C(1893456000000)

struct virtual_loop {
	struct loop loop;
	uint64_t now, job_time;
	uint64_t most_work;
	int64_t clock_error_ms;
};

struct virtual_job {
	struct job job;
	struct timer finish;
};

static struct virtual_loop *virtual_of(struct loop *loop)
{
	return container_of(loop, struct virtual_loop, loop);
}

static uint64_t virtual_now(struct loop *loop)
{
	return virtual_of(loop)->now;
}

static int64_t virtual_wall_ms(struct loop *loop)
{
	return EPOCH_MS + (int64_t)(virtual_now(loop) / NS_PER_MS) +
	       virtual_of(loop)->clock_error_ms;
}

void loop_virtual_set_clock_error(struct loop *loop, int64_t ms)
{
	virtual_of(loop)->clock_error_ms = ms;
}

bool loop_virtual_step(struct loop *loop, uint64_t deadline)
{
	uint64_t due = loop_next_due(loop), began = work_steps;
	bool fires = loop->timers && due <= deadline;

	virtual_of(loop)->now = MAX(virtual_now(loop), fires ? due : deadline);
	if (fires)
		loop_fire_next(loop);
	virtual_of(loop)->most_work = MAX(virtual_of(loop)->most_work, work_steps - began);
	return fires;
}

uint64_t loop_virtual_most_work(struct loop *loop)
{
	return virtual_of(loop)->most_work;
}

void loop_virtual_advance(struct loop *loop, uint64_t ns)
{
	uint64_t deadline = virtual_now(loop) + ns;

	while (loop_virtual_step(loop, deadline))
		;
}

static void run(struct loop *loop)
{
	while (!loop->stopped && loop->timers)
		loop_virtual_step(loop, UINT64_MAX);
}

static void cancel_job(struct job *base)
{
	struct virtual_job *job = container_of(base, struct virtual_job, job);

	timer_stop(&job->finish);
	free(job);
}

/* The work runs last, which exposes a job that reads state the loop has changed meanwhile. */
static void finish_job(void *arg)
{
	struct job job = ((struct virtual_job *)arg)->job;
	uint64_t steps = work_steps;

	free(arg);
	job.work(job.arg);
	work_steps = steps; /* it stands for another thread */
	job.done(job.arg);
}

static struct job *start_job(const struct job *wanted)
{
	struct virtual_job *job = xmalloc(sizeof(*job));

	job->job = *wanted;
	timer_init(&job->finish, wanted->loop, finish_job, job);
	timer_start(&job->finish, virtual_of(wanted->loop)->job_time);
	return &job->job;
}

static void destroy(struct loop *loop)
{
	free(virtual_of(loop));
}

static const struct loop_ops virtual_ops = {
	.now = virtual_now,
	.wall_ms = virtual_wall_ms,
	.run = run,
	.job_start = start_job,
	.job_cancel = cancel_job,
	.destroy = destroy,
};

struct loop *loop_virtual_create(void)
{
	struct virtual_loop *loop = xcalloc(1, sizeof(*loop));

	loop->loop.ops = &virtual_ops;
	loop->now = NS_PER_SEC; /* so that 0 can mean "never" */
	loop->job_time = NS_PER_MS;
	return &loop->loop;
}

void loop_virtual_set_job_time(struct loop *loop, uint64_t ns)
{
	virtual_of(loop)->job_time = ns;
}
