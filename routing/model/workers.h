/* Splits work that needs no locks between threads. */
#ifndef ROUTING_MODEL_WORKERS_H
#define ROUTING_MODEL_WORKERS_H

#include <stdint.h>

/* Does items @first to @end - 1. Calls for different items may run at the same time. */
typedef void workers_fn(void *arg, uint32_t first, uint32_t end);

/*
 * Returns when all @count items are done. @item_cost is roughly the table entries that one item
 * touches; a job too small to repay a thread stays on the caller's.
 */
void workers_run(uint32_t count, uint64_t item_cost, workers_fn *fn, void *arg);

/* Compiles a function also for wider vectors; the loader picks what the processor has. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

#endif
