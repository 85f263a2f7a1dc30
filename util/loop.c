/* Timers on a binary heap. It is ours rather than libevent's so that virtual time can share it. */
#include "util/loop_private.h"

#include <time.h>

#include "util/alloc.h"

_Thread_local uint64_t work_steps, whole_passes;

#define MS_TO_TRUST_THE_CLOCK 86400000

struct heap_entry {
	uint64_t due, sequence;
	struct timer *timer;
};

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

uint64_t loop_now(struct loop *loop)
{
	return loop->ops->now(loop);
}

int64_t loop_wall_ms(struct loop *loop)
{
	return loop->ops->wall_ms(loop);
}

int64_t loop_steady_ms(struct loop *loop)
{
	if (!loop->first_ns) {
		loop->first_ms = loop_wall_ms(loop);
		loop->first_ns = loop_now(loop);
	}
	return loop->first_ms + (int64_t)((loop_now(loop) - loop->first_ns) / NS_PER_MS);
}

int64_t loop_sure_ms(struct loop *loop)
{
	int64_t steady = loop_steady_ms(loop), wall = loop_wall_ms(loop);

	return steady - loop->first_ms < MS_TO_TRUST_THE_CLOCK ? 0 : MIN(steady, wall);
}

void loop_run(struct loop *loop)
{
	loop->stopped = false;
	loop->ops->run(loop);
}

void loop_stop(struct loop *loop)
{
	loop->stopped = true;
}

void loop_destroy(struct loop *loop)
{
	free(loop->heap);
	loop->ops->destroy(loop);
}

static bool earlier(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->due != b->due ? a->due < b->due : a->sequence < b->sequence;
}

static void put(struct loop *loop, size_t position, struct heap_entry entry)
{
	loop->heap[position] = entry;
	entry.timer->position = position;
}

/* Moves @entry from the hole at @position up or down to where it belongs. */
static void settle(struct loop *loop, size_t position, struct heap_entry entry)
{
	const struct heap_entry *heap = loop->heap;

	for (; position > 1 && earlier(&entry, &heap[position / 2]); position /= 2)
		put(loop, position, heap[position / 2]);
	for (size_t child; (child = position * 2) <= loop->timers; position = child) {
		child += child < loop->timers && earlier(&heap[child + 1], &heap[child]);
		if (!earlier(&heap[child], &entry))
			break;
		put(loop, position, heap[child]);
	}
	put(loop, position, entry);
}

void timer_init(struct timer *timer, struct loop *loop, void (*fire)(void *arg), void *arg)
{
	*timer = (struct timer){ .loop = loop, .fire = fire, .arg = arg };
}

static void start_at(struct timer *timer, uint64_t due)
{
	struct loop *loop = timer->loop;

	if (!timer->position) {
		timer->position = ++loop->timers;
		loop->heap =
			xgrow(loop->heap, &loop->capacity, loop->timers + 1, sizeof(*loop->heap));
	}
	settle(loop, timer->position, (struct heap_entry){ due, loop->sequence++, timer });
	if (timer->position == 1 && loop->ops->wake_at)
		loop->ops->wake_at(loop, due);
}

void timer_start(struct timer *timer, uint64_t delay_ns)
{
	start_at(timer, loop_now(timer->loop) + delay_ns);
}

void timer_start_within(struct timer *timer, uint64_t delay_ns)
{
	uint64_t due = loop_now(timer->loop) + delay_ns;

	if (!timer->position || due < timer->loop->heap[timer->position].due)
		start_at(timer, due);
}

void timer_stop(struct timer *timer)
{
	struct loop *loop = timer->loop;
	size_t hole = timer->position;

	if (!hole)
		return;
	timer->position = 0;
	if (hole != loop->timers--)
		settle(loop, hole, loop->heap[loop->timers + 1]);
}

uint64_t loop_next_due(const struct loop *loop)
{
	return loop->timers ? loop->heap[1].due : UINT64_MAX;
}

void loop_fire_next(struct loop *loop)
{
	struct timer *timer = loop->heap[1].timer;

	timer_stop(timer);
	timer->fire(timer->arg);
}

struct job *job_start(struct loop *loop, void (*work)(void *arg), void (*done)(void *arg),
		      void *arg)
{
	return loop->ops->job_start(&(struct job){ loop, work, done, arg });
}

void job_abandon(struct job *job, void (*release)(void *arg))
{
	void *arg = job->arg;

	if (job->loop->ops->job_abandon) {
		job->loop->ops->job_abandon(job, release);
		return;
	}
	job_cancel(job);
	release(arg);
}

void job_cancel(struct job *job)
{
	job->loop->ops->job_cancel(job);
}
