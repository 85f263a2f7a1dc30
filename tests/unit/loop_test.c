/* Timers and jobs, on virtual and on real time. */
#include "tests/unit/unit.h"
#include "util/loop_event.h"
#include "util/loop_virtual.h"
#include "util/rng.h"

#define TIMERS 200

struct probe {
	struct timer timer;
	uint64_t due;
	int fired;
};

static void on_probe(void *arg)
{
	struct probe *probe = arg;

	ck_assert_uint_eq(loop_now(probe->timer.loop), probe->due);
	probe->fired++;
}

TEST_LOOP(timers_fire_once_when_due, 5)
{
	struct loop *loop = loop_virtual_create();
	struct probe probes[TIMERS] = { 0 };
	struct rng rng = { _i };

	for (int i = 0; i < TIMERS; i++)
		timer_init(&probes[i].timer, loop, on_probe, &probes[i]);
	for (int step = 0; step < 1000; step++) {
		struct probe *probe = &probes[rng_below(&rng, TIMERS)];
		uint64_t delay = rng_below(&rng, 1000), due = loop_now(loop) + delay;

		if (step % 3 == 0) {
			timer_stop(&probe->timer);
			probe->due = 0;
		} else if (step % 3 == 1) {
			timer_start(&probe->timer, delay);
			probe->due = due;
		} else {
			timer_start_within(&probe->timer, delay);
			probe->due = probe->due && probe->due < due ? probe->due : due;
		}
	}
	loop_run(loop);
	for (int i = 0; i < TIMERS; i++)
		ck_assert_int_eq(probes[i].fired, probes[i].due != 0);
	loop_destroy(loop);
}

struct errand {
	struct loop *loop;
	struct timer timer;
	char trail[8];
	int steps;
};

static void work(void *arg)
{
	struct errand *errand = arg;

	errand->trail[errand->steps++] = 'w';
}

static void done(void *arg)
{
	struct errand *errand = arg;

	errand->trail[errand->steps++] = 'd';
	timer_start(&errand->timer, NS_PER_MS);
}

static void finish(void *arg)
{
	struct errand *errand = arg;

	errand->trail[errand->steps++] = 't';
	loop_stop(errand->loop);
}

TEST_LOOP(job_reports_back_unless_cancelled, 2)
{
	struct loop *loop = _i ? loop_event_create() : loop_virtual_create();
	struct errand kept = { .loop = loop }, cancelled = { .loop = loop };

	timer_init(&kept.timer, loop, finish, &kept);
	job_cancel(job_start(loop, work, done, &cancelled));
	job_start(loop, work, done, &kept);
	loop_run(loop);
	ck_assert_str_eq(kept.trail, "wdt");
	ck_assert_ptr_null(strchr(cancelled.trail, 'd'));
	loop_destroy(loop);
}
