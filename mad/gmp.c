/* Windowed general-services transactions with deadlines and retries. */
#include "mad/gmp.h"

#include <errno.h>
#include <infiniband/umad_sa.h>
#include <string.h>
#include <sys/queue.h>

#include "mad/tid.h"
#include "util/alloc.h"

/* After this part of its timeout a request leaves the window, so that silence holds up nobody. */
#define OVERDUE_DIVISOR 8

const struct mad_agent_spec gmp_sa_class = {
	.mgmt_class = UMAD_CLASS_SUBN_ADM,
	.class_version = UMAD_SA_CLASS_VERSION,
	.rmpp_version = UMAD_RMPP_VERSION,
};

struct gmp_transaction {
	TAILQ_ENTRY(gmp_transaction) link; /* while it waits */
	struct gmp_client *client;
	struct gmp_request request;
	struct timer timer;
	uint64_t launched_at;
	uint32_t tid;
	unsigned attempt;
	bool in_flight, overdue;
	size_t length;
	uint64_t mad[];
};

struct gmp_client {
	struct loop *loop;
	struct mad_endpoint *endpoint;
	struct mad_agent_spec class;
	struct gmp_settings settings;
	TAILQ_HEAD(, gmp_transaction) waiting;
	struct timer pump;
	uint32_t serial;
	unsigned in_flight, overdue;
	struct gmp_transaction *slots[GMP_WINDOW_MAX];
};

static void set_overdue(struct gmp_transaction *transaction, bool overdue)
{
	transaction->client->overdue += overdue - transaction->overdue;
	transaction->overdue = overdue;
}

static void detach(struct gmp_transaction *transaction)
{
	struct gmp_client *client = transaction->client;

	if (!transaction->in_flight) {
		TAILQ_REMOVE(&client->waiting, transaction, link);
		return;
	}
	set_overdue(transaction, false);
	timer_stop(&transaction->timer);
	client->slots[tid_slot(transaction->tid)] = NULL;
	client->in_flight--;
}

static void finish(struct gmp_transaction *transaction, struct gmp_reply reply)
{
	detach(transaction);
	transaction->request.done(&reply, transaction->request.arg);
	free(transaction);
}

static unsigned timeout_ms(const struct gmp_transaction *transaction)
{
	return MAX(transaction->client->settings.timeout_ms, transaction->request.least_timeout_ms);
}

static uint64_t overdue_ns(const struct gmp_transaction *transaction)
{
	return timeout_ms(transaction) * NS_PER_MS / OVERDUE_DIVISOR;
}

static void send_attempt(struct gmp_transaction *transaction)
{
	const struct gmp_request *request = &transaction->request;
	struct gmp_client *client = transaction->client;
	/* The kernel keeps each attempt open to the end, so that a slow agent's reply counts. */
	unsigned open_ms =
		(client->settings.retries + 1 - transaction->attempt) * timeout_ms(transaction);
	struct mad_header header = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = client->class.mgmt_class,
		.class_version = client->class.class_version,
		.method = request->method,
		.tid = tid_of_attempt(transaction->tid, transaction->attempt),
		.attribute = request->attribute,
		.modifier = request->modifier,
	};

	mad_header_encode(&header, transaction->mad);
	set_overdue(transaction, false);
	timer_start(&transaction->timer, overdue_ns(transaction));
	/* A send that fails is an attempt that is lost. */
	mad_endpoint_send(client->endpoint, &request->to, transaction->mad, transaction->length,
			  open_ms);
}

static void retry_or_give_up(struct gmp_transaction *transaction)
{
	if (transaction->attempt++ < transaction->client->settings.retries)
		send_attempt(transaction);
	else
		finish(transaction, (struct gmp_reply){ .error = ETIMEDOUT });
}

static void pump(void *arg)
{
	struct gmp_client *client = arg;

	timer_stop(&client->pump);
	while (!TAILQ_EMPTY(&client->waiting) && client->in_flight < GMP_WINDOW_MAX &&
	       client->in_flight - client->overdue < client->settings.window) {
		struct gmp_transaction *next = TAILQ_FIRST(&client->waiting);
		uint32_t slot = 0;

		while (client->slots[slot])
			slot++;
		TAILQ_REMOVE(&client->waiting, next, link);
		client->slots[slot] = next;
		client->in_flight++;
		next->in_flight = true;
		next->launched_at = loop_now(client->loop);
		next->tid = tid_create(++client->serial, slot);
		send_attempt(next);
	}
}

static void on_timer(void *arg)
{
	struct gmp_transaction *transaction = arg;
	struct gmp_client *client = transaction->client;

	if (transaction->overdue) {
		retry_or_give_up(transaction);
	} else {
		set_overdue(transaction, true);
		timer_start(&transaction->timer, overdue_ns(transaction) * (OVERDUE_DIVISOR - 1));
	}
	pump(client);
}

static void take_response(struct gmp_transaction *transaction, const struct mad_message *message)
{
	const struct mad_header *header = &message->header;
	unsigned attempt = tid_attempt(header->tid);

	if (message->returned) {
		if (attempt == transaction->attempt)
			retry_or_give_up(transaction);
	} else if (!header->status && header->attribute != transaction->request.attribute) {
		mad_endpoint_reject(transaction->client->endpoint, message,
				    "it answers another question");
	} else if (!(header->status & UMAD_STATUS_BUSY)) { /* a busy agent is asked again in time */
		finish(transaction,
		       (struct gmp_reply){ .message = message,
					   .elapsed_ns = loop_now(transaction->client->loop) -
							 transaction->launched_at });
	}
}

static bool on_response(const struct mad_message *message, void *arg)
{
	struct gmp_client *client = arg;
	uint32_t tid = tid_transaction(message->header.tid);
	struct gmp_transaction *transaction = client->slots[tid_slot(tid)];

	if (!transaction || transaction->tid != tid)
		return true; /* late, or cancelled */
	take_response(transaction, message);
	pump(client);
	return true;
}

struct gmp_client *gmp_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct mad_agent_spec *class,
				     const struct gmp_settings *settings, struct error *err)
{
	struct gmp_client *client;

	if (mad_endpoint_add_class(endpoint, class, err))
		return NULL;
	client = xcalloc(1, sizeof(*client));
	client->loop = loop;
	client->endpoint = endpoint;
	client->class = *class;
	client->settings = *settings;
	client->settings.retries = MIN(settings->retries, GMP_RETRIES_MAX);
	TAILQ_INIT(&client->waiting);
	timer_init(&client->pump, loop, pump, client);
	mad_endpoint_on_response(endpoint, class->mgmt_class, on_response, client);
	return client;
}

void gmp_client_destroy(struct gmp_client *client)
{
	struct gmp_transaction *next;

	for (struct gmp_transaction *t = TAILQ_FIRST(&client->waiting); t; t = next) {
		next = TAILQ_NEXT(t, link);
		gmp_cancel(t);
	}
	for (size_t slot = 0; slot < GMP_WINDOW_MAX; slot++)
		if (client->slots[slot])
			gmp_cancel(client->slots[slot]);
	mad_endpoint_on_response(client->endpoint, client->class.mgmt_class, NULL, NULL);
	timer_stop(&client->pump);
	free(client);
}

struct mad_address gmp_address(const struct gmp_client *client, uint16_t lid, uint8_t sl)
{
	return (struct mad_address){
		.qpn = GMP_QP,
		.lid = lid,
		.sl = sl,
		.pkey_index = mad_endpoint_pkey_index(client->endpoint, PKEY_DEFAULT),
	};
}

static bool is_segmented(const struct gmp_client *client, const struct gmp_request *request)
{
	const uint8_t *body = request->body;

	return client->class.rmpp_version && request->length >= sizeof(struct umad_rmpp_hdr) &&
	       body[offsetof(struct umad_rmpp_hdr, rmpp_rtime_flags)] & UMAD_RMPP_FLAG_ACTIVE;
}

struct gmp_transaction *gmp_submit(struct gmp_client *client, const struct gmp_request *request)
{
	size_t length = MAD_HEADER_SIZE + request->length;
	size_t room = MAX(length, MAD_SIZE);
	struct gmp_transaction *transaction = xcalloc(1, sizeof(*transaction) + room);

	transaction->client = client;
	transaction->request = *request;
	transaction->length = is_segmented(client, request) ? length : room;
	if (request->length)
		memcpy((uint8_t *)transaction->mad + MAD_HEADER_SIZE, request->body,
		       request->length);
	timer_init(&transaction->timer, client->loop, on_timer, transaction);
	TAILQ_INSERT_TAIL(&client->waiting, transaction, link);
	timer_start_within(&client->pump, 0);
	return transaction;
}

void gmp_cancel(struct gmp_transaction *transaction)
{
	timer_start_within(&transaction->client->pump, 0);
	detach(transaction);
	free(transaction);
}
