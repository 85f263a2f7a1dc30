/* Splits work between the calling thread and one more. */
#include "routing/model/workers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "util/macros.h"

#define THREAD_WORTH (1 << 20)
#define SLICES	     32

struct job {
	workers_fn *fn;
	void *arg;
	uint32_t count, slice;
	atomic_uint next;
};

static void *work(void *arg)
{
	struct job *job = arg;
	uint32_t first;

	while ((first = atomic_fetch_add(&job->next, job->slice)) < job->count)
		job->fn(job->arg, first, MIN(first + job->slice, job->count));
	return NULL;
}

void workers_run(uint32_t count, uint64_t item_cost, workers_fn *fn, void *arg)
{
	struct job job = { .fn = fn, .arg = arg, .count = count, .slice = howmany(count, SLICES) };
	pthread_t helper;

	if (count * item_cost < THREAD_WORTH || pthread_create(&helper, NULL, work, &job)) {
		fn(arg, 0, count);
		return;
	}
	work(&job);
	pthread_join(helper, NULL);
}
