/*
 * Asynchronous SMP transactions. VL15 has no flow control, so requests wait in a queue for each
 * device and go out within two windows: an overall one and a small one a queue. Deadlines and
 * retries are our own, since the kernel does not report every failure.
 */
#ifndef MAD_SMP_H
#define MAD_SMP_H

#include "mad/endpoint.h"

/* The most in flight. The kernel (128) and ibsim's buffers stall at a few times as many. */
#define SMP_WINDOW_MAX	64
#define SMP_RETRIES_MAX 15

struct smp_client;
struct smp_queue;
struct smp_transaction;

struct smp_settings {
	unsigned window;
	unsigned device_window;
	unsigned timeout_ms; /* of one attempt */
	unsigned retries;
	unsigned per_second; /* the most requests, not counting retries; 0 for no limit */
};

#define SMP_DEFAULT_WINDOW	  16
#define SMP_DEFAULT_DEVICE_WINDOW 2
#define SMP_DEFAULT_TIMEOUT_MS	  200
#define SMP_DEFAULT_RETRIES	  3

struct dr_path {
	uint8_t hops;
	uint8_t ports[DR_MAX_HOPS + 1]; /* 1 to hops */
};

struct smp_route {
	uint64_t m_key;
	bool retry;   /* on entry to locate: m_key is that of an attempt that got no reply */
	uint16_t lid; /* 0 to follow the path */
	struct dr_path path;
};

struct smp_reply {
	int error;	     /* 0; ETIMEDOUT; or EHOSTUNREACH if it had no route */
	uint16_t status;     /* the device's, if there was no error */
	const uint8_t *data; /* SMP_DATA_SIZE bytes; NULL unless error and status are both 0 */
	bool was_repeated;   /* the request was sent more than once */
	uint64_t elapsed_ns; /* from the first attempt to the reply */
};

struct smp_request {
	/*
	 * Fills @route, or returns false if there is none. Asked before every attempt, so a
	 * retry goes round a cable that has failed meanwhile.
	 */
	bool (*locate)(const struct smp_request *request, struct smp_route *route);
	/* Called once, from the loop, unless the request is cancelled. */
	void (*done)(const struct smp_request *request, const struct smp_reply *reply);
	void *arg;
	uint32_t modifier;
	uint16_t attribute;
	uint16_t least_timeout_ms; /* for what devices are known to be slow at */
	uint8_t method;
	bool fence; /* wait until everything before it in the queue is done */
	bool alone; /* the same, and nothing follows until it is answered */
	uint8_t data[SMP_DATA_SIZE];
};

struct smp_counters {
	uint64_t gets, sets; /* attempts */
	uint64_t retries;
	uint64_t timeouts; /* transactions given up */
};

enum smp_queue_kind {
	/*
	 * For one device. When a request times out, those waiting behind it fail with it. A healthy
	 * device may drop vendor attributes, so these take only their own kind with them.
	 */
	SMP_QUEUE_DEVICE,
	/* For many devices, whose silence does not hold up each other. */
	SMP_QUEUE_SHARED,
	/* The same, and served before the others. */
	SMP_QUEUE_URGENT,
	/* The same, for devices that are expected to be silent: it leaves most slots to others. */
	SMP_QUEUE_BACKGROUND,
};

struct smp_client *smp_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct smp_settings *settings);
/* Destroy its queues first. */
void smp_client_destroy(struct smp_client *client);
/* Replaces the settings' overall window. */
void smp_client_set_window(struct smp_client *client, unsigned window);
const struct smp_counters *smp_client_counters(const struct smp_client *client);

/* How many SMPs are being retried now. With many, those to silent nodes hold up the rest. */
#define SMP_MANY_OVERDUE (SMP_WINDOW_MAX / 2)
unsigned smp_client_overdue(const struct smp_client *client);

enum smp_permission {
	SMP_WRITE_NOW,
	SMP_WRITE_LATER, /* it keeps its slot and its retries, and the guard is asked again soon */
	SMP_WRITE_REFUSED, /* it fails with EHOSTUNREACH */
};

/* Has @guard asked before each attempt at a Set, except of SMInfo. */
void smp_client_guard_writes(struct smp_client *client, enum smp_permission (*guard)(void *arg),
			     void *arg);

struct smp_queue *smp_queue_create(struct smp_client *client, enum smp_queue_kind kind);
/* Cancels what is in it. */
void smp_queue_destroy(struct smp_queue *queue);

/* Copies @request. The handle is valid until done is called. */
struct smp_transaction *smp_submit(struct smp_queue *queue, const struct smp_request *request);
void smp_cancel(struct smp_transaction *transaction);

/* "0,1,17", as the classic tools write a directed route. */
struct dr_text {
	char text[4 * (DR_MAX_HOPS + 1)];
};

struct dr_text dr_path_text(const struct dr_path *path);

/* The reverse. */
bool dr_path_parse(const char *text, struct dr_path *path);

#endif
