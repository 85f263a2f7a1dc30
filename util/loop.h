/*
 * Time, timers and background jobs. Everything that owns state takes a loop and nothing else from
 * the system, so it runs the same on libevent (loop_event.h) and on virtual time (loop_virtual.h).
 * All callbacks run on the loop's thread.
 */
#ifndef UTIL_LOOP_H
#define UTIL_LOOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_US  UINT64_C(1000)
#define NS_PER_MS  UINT64_C(1000000)
#define NS_PER_SEC UINT64_C(1000000000)

struct loop;
struct job;

/* The machine's monotonic clock, for benchmarks and code that has no loop. */
uint64_t monotonic_ns(void);

/* Monotonic nanoseconds. */
uint64_t loop_now(struct loop *loop);

/* Milliseconds since 1970, for records. */
int64_t loop_wall_ms(struct loop *loop);

/* The same as it would be if nobody had set the clock since the first call. For leases. */
int64_t loop_steady_ms(struct loop *loop);

/*
 * A time that has surely come, for dropping old records: the earlier of those two, once there has
 * been a day in which to put a wrong clock right. Until then it is 0.
 */
int64_t loop_sure_ms(struct loop *loop);

/* Runs callbacks until one calls loop_stop(), or a virtual loop has no timer left. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Every timer must be stopped, and every job done or cancelled. */
void loop_destroy(struct loop *loop);

/* A one-shot timer, embedded in its owner. Its fields are private. */
struct timer {
	struct loop *loop;
	void (*fire)(void *arg);
	void *arg;
	size_t position; /* in the heap, from 1; 0 when stopped */
};

void timer_init(struct timer *timer, struct loop *loop, void (*fire)(void *arg), void *arg);

/* Starts or restarts. Timers that are due at the same time fire in the order they were started. */
void timer_start(struct timer *timer, uint64_t delay_ns);

/* Like timer_start(), but leaves alone a timer that would fire sooner. */
void timer_start_within(struct timer *timer, uint64_t delay_ns);

void timer_stop(struct timer *timer);

static inline bool timer_pending(const struct timer *timer)
{
	return timer->position;
}

/*
 * Runs @work off the loop, then @done on it. @work may touch only what @arg gives it alone.
 * The handle is valid until @done is called.
 */
struct job *job_start(struct loop *loop, void (*work)(void *arg), void (*done)(void *arg),
		      void *arg);

/* Afterwards @work is not running and will not run, and @done is never called. */
void job_cancel(struct job *job);

/*
 * Like job_cancel(), but does not wait for work that may be blocked. @release gets the job's
 * argument once the work has ended, on any thread.
 */
void job_abandon(struct job *job, void (*release)(void *arg));

#endif
