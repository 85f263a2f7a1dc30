/* The loop on real time: libevent, with a thread for each job. */
#ifndef UTIL_LOOP_EVENT_H
#define UTIL_LOOP_EVENT_H

#include <pthread.h>

#include "util/loop.h"

struct event_base;

struct loop *loop_event_create(void);

/* For sockets and signals. @loop must come from loop_event_create(). */
struct event_base *loop_event_base(struct loop *loop);

/* Lets any thread have @rung called on the loop. Rings that come close together are merged. */
struct doorbell *doorbell_create(struct loop *loop, void (*rung)(void *arg), void *arg);
void doorbell_ring(struct doorbell *bell);
void doorbell_destroy(struct doorbell *bell);

/* Starts a thread that takes no signals. Like allocation, it does not return on failure. */
pthread_t thread_start(void *(*run)(void *arg), void *arg);

#endif
