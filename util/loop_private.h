/* What a loop implementation provides, and the timer heap that all of them share. */
#ifndef UTIL_LOOP_PRIVATE_H
#define UTIL_LOOP_PRIVATE_H

#include "util/loop.h"

struct job {
	struct loop *loop;
	void (*work)(void *arg);
	void (*done)(void *arg);
	void *arg;
};

struct loop_ops {
	uint64_t (*now)(struct loop *loop);
	int64_t (*wall_ms)(struct loop *loop);
	void (*run)(struct loop *loop);
	/* Optional: a timer has become the first one due. */
	void (*wake_at)(struct loop *loop, uint64_t due);
	struct job *(*job_start)(const struct job *job);
	void (*job_cancel)(struct job *job);
	/* Optional, for a loop whose jobs can block. */
	void (*job_abandon)(struct job *job, void (*release)(void *arg));
	void (*destroy)(struct loop *loop);
};

struct loop {
	const struct loop_ops *ops;
	bool stopped;
	struct heap_entry *heap;
	size_t timers, capacity;
	uint64_t sequence;
	uint64_t first_ns; /* when loop_steady_ms() was first called, or 0 */
	int64_t first_ms;
};

/* When the first timer is due; UINT64_MAX if there is none. */
uint64_t loop_next_due(const struct loop *loop);

/* Fires the first timer, which must exist. */
void loop_fire_next(struct loop *loop);

#endif
