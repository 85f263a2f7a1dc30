/*
 * Asynchronous LID-routed transactions in one general-services class: performance, SA or a
 * vendor's. Requests go out in order within a window, with our own deadlines and retries.
 */
#ifndef MAD_GMP_H
#define MAD_GMP_H

#include "mad/endpoint.h"

#define GMP_QP 1

/* In flight at most, silent targets included. */
#define GMP_WINDOW_MAX	64
#define GMP_RETRIES_MAX 15

struct gmp_client;
struct gmp_transaction;

/* All classes share ibsim's buffers, so keep the sum of a program's windows below 100. */
struct gmp_settings {
	unsigned window;
	unsigned timeout_ms; /* of one attempt */
	unsigned retries;
};

struct gmp_reply {
	int error;			   /* 0 or ETIMEDOUT */
	const struct mad_message *message; /* NULL after an error; its header has the status */
	uint64_t elapsed_ns;		   /* from the first attempt to the reply */
};

struct gmp_request {
	struct mad_address to;
	/* What follows the common header. It is padded with zeros unless it is an active RMPP's. */
	const void *body;
	size_t length;
	uint32_t modifier;
	uint16_t attribute;
	uint16_t least_timeout_ms; /* for a response that is long in coming, such as a table */
	uint8_t method;
	/* Called once, from the loop, unless the request is cancelled. */
	void (*done)(const struct gmp_reply *reply, void *arg);
	void *arg;
};

/* For a client that takes no requests. */
extern const struct mad_agent_spec gmp_sa_class;

/*
 * Registers @class if @endpoint lacks it, and takes its responses: one client a class. Requests
 * still go to mad_endpoint_on_request()'s handler. NULL if the class cannot be registered.
 */
struct gmp_client *gmp_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct mad_agent_spec *class,
				     const struct gmp_settings *settings, struct error *err);
/* Cancels what is left. Not from within a request's done. */
void gmp_client_destroy(struct gmp_client *client);

/* QP1 of @lid, in the default partition. */
struct mad_address gmp_address(const struct gmp_client *client, uint16_t lid, uint8_t sl);

/* Copies @request and its body. The handle is valid until done is called. */
struct gmp_transaction *gmp_submit(struct gmp_client *client, const struct gmp_request *request);
void gmp_cancel(struct gmp_transaction *transaction);

#endif
