/*
 * Counts the steps of work whose amount the user's files decide, for each thread. A callback can
 * then stop in time without reading a clock, so it does the same on virtual time, and tests can
 * bound the work of any one callback. A step is a few nanoseconds.
 */
#ifndef UTIL_WORK_H
#define UTIL_WORK_H

#include <stdbool.h>
#include <stdint.h>

/* After this many steps, a callback leaves the rest to the next. */
#define WORK_SLICE UINT64_C(500000)

/* For what may block, which no callback may do. */
#define WORK_UNBOUNDED (1000 * WORK_SLICE)

extern _Thread_local uint64_t work_steps;

/* How often work that can follow a change has gone over everything instead. Tests read it. */
extern _Thread_local uint64_t whole_passes;

/* @began is work_steps at the start of the slice. */
static inline bool work_slice_is_over(uint64_t began)
{
	return work_steps - began >= WORK_SLICE;
}

#endif
