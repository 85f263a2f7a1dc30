/* The loop on virtual time: no threads, no waiting, and the same run every time. */
#ifndef UTIL_LOOP_VIRTUAL_H
#define UTIL_LOOP_VIRTUAL_H

#include "util/loop.h"

struct loop *loop_virtual_create(void);

/* How long each job appears to take. The default is one millisecond. */
void loop_virtual_set_job_time(struct loop *loop, uint64_t ns);

/*
 * Jumps to the next timer and fires it. If none is due by @deadline, a loop_now() value, it jumps
 * there instead and returns false.
 */
bool loop_virtual_step(struct loop *loop, uint64_t deadline);

/* Fires everything that falls due in the next @ns. */
void loop_virtual_advance(struct loop *loop, uint64_t ns);

/* Makes loop_wall_ms() that much ahead of the true time. */
void loop_virtual_set_clock_error(struct loop *loop, int64_t ms);

/* The most steps, as work.h counts them, that one callback has taken. */
uint64_t loop_virtual_most_work(struct loop *loop);

#endif
