/* The loop on real time. */
#include "util/loop_event.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_private.h"

struct event_loop {
	struct loop loop;
	struct event_base *base;
	struct event *alarm;
	uint64_t alarm_due; /* UINT64_MAX when it is not set */
};

struct doorbell {
	int fd;
	struct event *event;
	void (*rung)(void *arg);
	void *arg;
};

struct thread_job {
	struct job job;
	pthread_t thread;
	struct doorbell *finished;
	atomic_bool is_settled; /* by the first of the work's end and job_abandon() */
	void (*release)(void *arg);
};

static void require(bool ok, const char *what, int error)
{
	if (ok)
		return;
	log_error("cannot create %s: %s", what, strerror(error));
	exit(EXIT_FAILURE);
}

static struct event_loop *event_loop_of(struct loop *loop)
{
	return container_of(loop, struct event_loop, loop);
}

struct event_base *loop_event_base(struct loop *loop)
{
	return event_loop_of(loop)->base;
}

pthread_t thread_start(void *(*run)(void *arg), void *arg)
{
	sigset_t all, old;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	require(!error, "a thread", error);
	return thread;
}

static void on_doorbell(evutil_socket_t fd, short what, void *arg)
{
	struct doorbell *bell = arg;
	eventfd_t rings;

	if (!eventfd_read(fd, &rings))
		bell->rung(bell->arg);
}

struct doorbell *doorbell_create(struct loop *loop, void (*rung)(void *arg), void *arg)
{
	struct doorbell *bell = xmalloc(sizeof(*bell));

	*bell = (struct doorbell){ .rung = rung, .arg = arg };
	bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	require(bell->fd >= 0, "an eventfd", errno);
	bell->event =
		event_new(loop_event_base(loop), bell->fd, EV_READ | EV_PERSIST, on_doorbell, bell);
	require(bell->event && !event_add(bell->event, NULL), "an event", ENOMEM);
	return bell;
}

void doorbell_ring(struct doorbell *bell)
{
	eventfd_write(bell->fd, 1);
}

void doorbell_destroy(struct doorbell *bell)
{
	event_free(bell->event);
	close(bell->fd);
	free(bell);
}

/*
 * Each job that nobody waits for counts here at its end, and so does each start. That shows the
 * thread sanitizer an order which otherwise only Jansson's reference counts give, out of its sight.
 */
static _Atomic unsigned job_events;

static void *run_job(void *arg)
{
	struct thread_job *job = arg;

	job->job.work(job->job.arg);
	if (!atomic_exchange(&job->is_settled, true)) {
		doorbell_ring(job->finished);
		return NULL;
	}
	job->release(job->job.arg);
	free(job);
	job_events++;
	return NULL;
}

static void reap_job(struct job *base)
{
	struct thread_job *job = container_of(base, struct thread_job, job);

	pthread_join(job->thread, NULL);
	doorbell_destroy(job->finished);
	free(job);
}

static void abandon_job(struct job *base, void (*release)(void *arg))
{
	struct thread_job *job = container_of(base, struct thread_job, job);
	struct doorbell *finished = job->finished;
	pthread_t thread = job->thread;
	void *arg = base->arg;

	job->release = release;
	if (atomic_exchange(&job->is_settled, true)) {
		reap_job(base);
		release(arg);
	} else {
		pthread_detach(thread);
		doorbell_destroy(finished);
	}
}

static void on_job_finished(void *arg)
{
	struct thread_job *job = arg;
	struct job finished = job->job;

	reap_job(&job->job);
	finished.done(finished.arg);
}

static struct job *start_job(const struct job *wanted)
{
	struct thread_job *job = xcalloc(1, sizeof(*job));

	job_events++;
	job->job = *wanted;
	job->finished = doorbell_create(wanted->loop, on_job_finished, job);
	job->thread = thread_start(run_job, job);
	return &job->job;
}

static uint64_t real_now(struct loop *loop)
{
	return monotonic_ns();
}

static int64_t real_wall_ms(struct loop *loop)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The alarm only ever moves forward by ringing, so restarting a timer costs no system call. */
static void wake_at(struct loop *base, uint64_t due)
{
	struct event_loop *loop = event_loop_of(base);
	uint64_t now, us;

	if (due >= loop->alarm_due)
		return;
	loop->alarm_due = due;
	now = monotonic_ns();
	us = due > now ? howmany(due - now, NS_PER_US) : 0;
	evtimer_add(loop->alarm, (&(struct timeval){ us / 1000000, us % 1000000 }));
}

static void on_alarm(evutil_socket_t fd, short what, void *arg)
{
	struct event_loop *loop = arg;
	uint64_t now = monotonic_ns();

	while (!loop->loop.stopped && loop_next_due(&loop->loop) <= now)
		loop_fire_next(&loop->loop);
	loop->alarm_due = UINT64_MAX;
	wake_at(&loop->loop, loop_next_due(&loop->loop));
}

static void run(struct loop *loop)
{
	while (!loop->stopped)
		if (event_base_loop(loop_event_base(loop), EVLOOP_ONCE))
			break;
}

static void destroy(struct loop *base)
{
	struct event_loop *loop = event_loop_of(base);

	event_free(loop->alarm);
	event_base_free(loop->base);
	free(loop);
}

static const struct loop_ops event_ops = {
	.now = real_now,
	.wall_ms = real_wall_ms,
	.run = run,
	.wake_at = wake_at,
	.job_start = start_job,
	.job_cancel = reap_job,
	.job_abandon = abandon_job,
	.destroy = destroy,
};

struct loop *loop_event_create(void)
{
	struct event_loop *loop = xcalloc(1, sizeof(*loop));
	struct event_config *config = event_config_new();

	require(config, "an event loop", ENOMEM);
	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
					      EVENT_BASE_FLAG_NO_CACHE_TIME |
					      EVENT_BASE_FLAG_IGNORE_ENV);
	loop->base = event_base_new_with_config(config);
	event_config_free(config);
	require(loop->base, "an event loop", errno);
	loop->alarm = evtimer_new(loop->base, on_alarm, loop);
	require(loop->alarm, "an event", ENOMEM);
	loop->alarm_due = UINT64_MAX;
	loop->loop.ops = &event_ops;
	return &loop->loop;
}
