/* Windowed SMP transactions with deadlines and retries. */
#include "mad/smp.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "mad/tid.h"
#include "util/alloc.h"

/*
 * After this part of its timeout an SMP has left every buffer that the overall window protects,
 * so it stops counting, and silent nodes do not hold up the rest.
 */
#define OVERDUE_DIVISOR 8

/* Several requests in a shared queue may be for one device, so its window is small too. */
#define SHARED_WINDOW 4

/* The slots that a background queue may hold while it waits for silent devices. */
#define BACKGROUND_SLOTS 24

#define HOLD_NS	 NS_PER_MS
#define FIRST_NS (10 * NS_PER_MS)

/* With a limit on the rate, requests go out so far ahead of their turns. */
#define BURST_NS (5 * NS_PER_MS)

#define FIRST_VENDOR_ATTRIBUTE 0xff00

struct smp_transaction {
	TAILQ_ENTRY(smp_transaction) link; /* while it waits */
	struct smp_queue *queue;
	struct slot *slot; /* while it is in flight */
	bool doomed;
	struct smp_request request;
};

struct smp_queue {
	struct smp_client *client;
	TAILQ_HEAD(, smp_transaction) waiting;
	TAILQ_ENTRY(smp_queue) link;
	bool listed;	  /* among the client's ready queues */
	bool is_reserved; /* by a request that goes alone */
	enum smp_queue_kind kind;
	unsigned in_flight, overdue;
	uint64_t first_until; /* it has just answered, among many that do not */
};

struct slot {
	struct smp_client *client;
	struct smp_transaction *transaction;
	struct timer timer;
	uint64_t m_key;	  /* of the last attempt */
	uint64_t late_at; /* a timeout after this means that the process did not run */
	uint64_t launched_at;
	uint32_t tid;
	unsigned attempt;
	bool overdue;
	bool held; /* by the guard: the attempt is not sent yet */
};

struct smp_client {
	struct mad_endpoint *endpoint;
	struct smp_settings settings;
	struct smp_counters counters;
	enum smp_permission (*guard)(void *arg);
	void *guard_arg;
	TAILQ_HEAD(, smp_queue) ready;
	struct timer pump;
	bool pumping;	    /* or about to be, so the timer is not needed */
	uint64_t next_turn; /* at the rate of the settings */
	uint32_t serial;
	unsigned in_flight, overdue, held;
	struct slot slots[SMP_WINDOW_MAX];
};

static bool queue_can_send(const struct smp_queue *queue)
{
	const struct smp_transaction *next = TAILQ_FIRST(&queue->waiting);

	if (!next || next->doomed)
		return next;
	if (queue->is_reserved ||
	    ((next->request.fence || next->request.alone) && queue->in_flight))
		return false;
	if (queue->kind == SMP_QUEUE_DEVICE)
		return queue->in_flight < queue->client->settings.device_window;
	if (queue->kind == SMP_QUEUE_BACKGROUND && queue->in_flight >= BACKGROUND_SLOTS)
		return false;
	return queue->in_flight - queue->overdue < SHARED_WINDOW;
}

static void list_behind_urgent(struct smp_queue *queue)
{
	struct smp_queue *next = TAILQ_FIRST(&queue->client->ready);

	while (next && next->kind == SMP_QUEUE_URGENT)
		next = TAILQ_NEXT(next, link);
	if (next)
		TAILQ_INSERT_BEFORE(next, queue, link);
	else
		TAILQ_INSERT_TAIL(&queue->client->ready, queue, link);
}

/* Keeps @queue on the ready list exactly while it has something to send. */
static void requeue(struct smp_queue *queue)
{
	struct smp_client *client = queue->client;
	bool ready = queue_can_send(queue);
	bool goes_first = queue->kind == SMP_QUEUE_URGENT ||
			  (queue->first_until && loop_now(client->pump.loop) < queue->first_until);

	if (queue->listed && (!ready || goes_first))
		TAILQ_REMOVE(&client->ready, queue, link);
	if (ready && goes_first)
		list_behind_urgent(queue);
	else if (!queue->listed && ready)
		TAILQ_INSERT_TAIL(&client->ready, queue, link);
	queue->listed = ready;
	if (!client->pumping && !TAILQ_EMPTY(&client->ready))
		timer_start_within(&client->pump, 0);
}

static void set_overdue(struct slot *slot, bool overdue)
{
	int change = overdue - slot->overdue;

	slot->overdue = overdue;
	slot->client->overdue += change;
	slot->transaction->queue->overdue += change;
}

static void set_held(struct slot *slot, bool held)
{
	slot->client->held += held - slot->held;
	slot->held = held;
}

static void detach(struct smp_transaction *transaction)
{
	struct smp_queue *queue = transaction->queue;
	struct slot *slot = transaction->slot;

	if (slot) {
		set_overdue(slot, false);
		set_held(slot, false);
		timer_stop(&slot->timer);
		slot->transaction = NULL;
		queue->is_reserved = false;
		queue->in_flight--;
		queue->client->in_flight--;
	} else {
		TAILQ_REMOVE(&queue->waiting, transaction, link);
	}
	requeue(queue);
}

/* The callback may destroy the queue. */
static void finish(struct smp_transaction *transaction, struct smp_reply reply)
{
	struct smp_queue *queue = transaction->queue;

	/* Taking turns with hundreds of dead nodes, it would get to send once in many seconds. */
	if (!reply.error && queue->kind == SMP_QUEUE_DEVICE &&
	    queue->client->overdue >= SMP_MANY_OVERDUE)
		queue->first_until = loop_now(queue->client->pump.loop) + FIRST_NS;
	detach(transaction);
	transaction->request.done(&transaction->request, &reply);
	free(transaction);
}

static void build_smp(const struct smp_request *request, const struct smp_route *route,
		      uint32_t tid, struct umad_smp *smp)
{
	*smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = request->method,
		.tid = htobe64(tid),
		.attr_id = htobe16(request->attribute),
		.attr_mod = htobe32(request->modifier),
		.mkey = htobe64(route->m_key),
	};
	memcpy(smp->data, request->data, SMP_DATA_SIZE);
	if (route->lid)
		return;
	smp->mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
	smp->dr_slid = smp->dr_dlid = htobe16(LID_PERMISSIVE);
	smp->hop_cnt = route->path.hops;
	memcpy(smp->initial_path + 1, route->path.ports + 1, route->path.hops);
}

static unsigned timeout_ms(const struct slot *slot)
{
	return MAX(slot->client->settings.timeout_ms, slot->transaction->request.least_timeout_ms);
}

static uint64_t overdue_ns(const struct slot *slot)
{
	return timeout_ms(slot) * NS_PER_MS / OVERDUE_DIVISOR;
}

static enum smp_permission ask_guard(const struct smp_client *client,
				     const struct smp_request *request)
{
	if (request->method != UMAD_METHOD_SET || request->attribute == UMAD_SM_ATTR_SM_INFO ||
	    !client->guard)
		return SMP_WRITE_NOW;
	return client->guard(client->guard_arg);
}

static void send_attempt(struct slot *slot)
{
	const struct smp_request *request = &slot->transaction->request;
	struct smp_client *client = slot->client;
	/*
	 * The kernel keeps the first attempt open to the end, so that a slow device's reply counts.
	 * Not the others: it holds back whatever an agent sends beyond 128 open requests.
	 */
	unsigned open_ms = (slot->attempt ? 1 : client->settings.retries + 1) * timeout_ms(slot);
	struct smp_route route = { .retry = slot->attempt,
				   .m_key = slot->attempt ? slot->m_key : 0 };
	enum smp_permission permission = ask_guard(client, request);
	struct umad_smp smp;

	set_held(slot, permission == SMP_WRITE_LATER);
	if (slot->held) {
		requeue(slot->transaction->queue);
		timer_start(&slot->timer, HOLD_NS);
		return;
	}
	if (permission == SMP_WRITE_REFUSED || !request->locate(request, &route)) {
		finish(slot->transaction, (struct smp_reply){ .error = EHOSTUNREACH });
		return;
	}
	slot->m_key = route.m_key;
	build_smp(request, &route, tid_of_attempt(slot->tid, slot->attempt), &smp);
	if (request->method == UMAD_METHOD_SET)
		client->counters.sets++;
	else
		client->counters.gets++;
	/* Retries come no faster than the first attempts did, so they need no room in a window. */
	set_overdue(slot, slot->attempt);
	requeue(slot->transaction->queue);
	timer_start(&slot->timer, overdue_ns(slot) * (slot->attempt ? OVERDUE_DIVISOR : 1));
	slot->late_at = loop_now(slot->timer.loop) + overdue_ns(slot) * (OVERDUE_DIVISOR + 1);
	/* A send that fails is an attempt that is lost. */
	mad_endpoint_send(client->endpoint,
			  &(struct mad_address){ .lid = route.lid ? route.lid : LID_PERMISSIVE },
			  &smp, sizeof(smp), open_ms);
}

static bool is_optional(const struct smp_transaction *transaction)
{
	return transaction->request.attribute >= FIRST_VENDOR_ATTRIBUTE;
}

static void retry_or_give_up(struct slot *slot)
{
	struct smp_client *client = slot->client;
	struct smp_queue *queue = slot->transaction->queue;
	struct smp_transaction *behind;

	if (slot->attempt < client->settings.retries) {
		slot->attempt++;
		client->counters.retries++;
		send_attempt(slot);
		return;
	}
	client->counters.timeouts++;
	if (queue->kind == SMP_QUEUE_DEVICE)
		TAILQ_FOREACH(behind, &queue->waiting, link)
			behind->doomed |= !is_optional(slot->transaction) || is_optional(behind);
	finish(slot->transaction, (struct smp_reply){ .error = ETIMEDOUT });
}

static void launch(struct smp_client *client, struct smp_transaction *transaction)
{
	struct smp_queue *queue = transaction->queue;
	struct slot *slot = client->slots;

	while (slot->transaction)
		slot++;
	slot->transaction = transaction;
	slot->attempt = 0;
	slot->launched_at = loop_now(slot->timer.loop);
	slot->tid = tid_create(++client->serial, (uint32_t)(slot - client->slots));
	transaction->slot = slot;
	TAILQ_REMOVE(&queue->waiting, transaction, link);
	queue->is_reserved = transaction->request.alone;
	queue->in_flight++;
	client->in_flight++;
	/* It rejoins at the back, so that devices take turns. */
	TAILQ_REMOVE(&client->ready, queue, link);
	queue->listed = false;
	send_attempt(slot);
}

/* Writes that the guard holds wait for an urgent Get, so they must not keep that out. */
static bool has_room(const struct smp_client *client, const struct smp_queue *queue)
{
	unsigned on_the_wire = client->in_flight - client->overdue;
	bool may_be_held =
		client->guard && TAILQ_FIRST(&queue->waiting)->request.method == UMAD_METHOD_SET;

	if (queue->kind == SMP_QUEUE_URGENT)
		return client->in_flight < SMP_WINDOW_MAX &&
		       on_the_wire < client->settings.window + client->held;
	return client->in_flight + may_be_held < SMP_WINDOW_MAX &&
	       on_the_wire < client->settings.window;
}

unsigned smp_client_overdue(const struct smp_client *client)
{
	return client->overdue;
}

static bool take_turn(struct smp_client *client)
{
	uint64_t now = loop_now(client->pump.loop);

	if (!client->settings.per_second)
		return true;
	if (client->next_turn > now + BURST_NS) {
		timer_start_within(&client->pump, client->next_turn - now);
		return false;
	}
	client->next_turn = MAX(client->next_turn, now) + NS_PER_SEC / client->settings.per_second;
	return true;
}

static void pump(void *arg)
{
	struct smp_client *client = arg;

	client->pumping = true;
	while (!TAILQ_EMPTY(&client->ready) && has_room(client, TAILQ_FIRST(&client->ready))) {
		struct smp_transaction *next = TAILQ_FIRST(&TAILQ_FIRST(&client->ready)->waiting);

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): finish() unlinks what it frees */
		if (next->doomed)
			finish(next, (struct smp_reply){ .error = ETIMEDOUT });
		else if (take_turn(client))
			launch(client, next);
		else
			break;
	}
	client->pumping = false;
}

static void on_slot_timer(void *arg)
{
	struct slot *slot = arg;
	struct smp_client *client = slot->client;

	client->pumping = true;
	if (slot->held) {
		send_attempt(slot);
	} else if (slot->overdue && loop_now(slot->timer.loop) > slot->late_at) {
		slot->late_at = UINT64_MAX;
		timer_start(&slot->timer, HOLD_NS); /* the reply may be waiting to be read */
	} else if (slot->overdue) {
		retry_or_give_up(slot);
	} else {
		set_overdue(slot, true);
		requeue(slot->transaction->queue);
		timer_start(&slot->timer, overdue_ns(slot) * (OVERDUE_DIVISOR - 1));
	}
	pump(client);
}

static void take_response(struct slot *slot, const struct mad_message *message)
{
	const struct mad_header *header = &message->header;
	unsigned attempt = tid_attempt(header->tid);
	uint16_t status = header->status & ~UMAD_SMP_DIRECTION;

	if (message->returned) {
		if (attempt == slot->attempt)
			retry_or_give_up(slot);
	} else if (header->method != UMAD_METHOD_GET_RESP ||
		   header->attribute != slot->transaction->request.attribute) {
		mad_endpoint_reject(slot->client->endpoint, message, "it answers another question");
	} else if (!(status & UMAD_STATUS_BUSY)) { /* a busy device is asked again in time */
		finish(slot->transaction,
		       (struct smp_reply){
			       .status = status,
			       .was_repeated = slot->attempt,
			       .elapsed_ns = loop_now(slot->timer.loop) - slot->launched_at,
			       .data = status ? NULL : smp_payload(message),
		       });
	}
}

static bool on_response(const struct mad_message *message, void *arg)
{
	struct smp_client *client = arg;
	uint32_t tid = tid_transaction(message->header.tid);
	struct slot *slot = &client->slots[tid_slot(tid)];

	if (!slot->transaction || slot->tid != tid)
		return true; /* late, or cancelled */
	client->pumping = true;
	take_response(slot, message);
	pump(client);
	return true;
}

struct smp_client *smp_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct smp_settings *settings)
{
	struct smp_client *client = xcalloc(1, sizeof(*client));

	client->endpoint = endpoint;
	client->settings = *settings;
	TAILQ_INIT(&client->ready);
	timer_init(&client->pump, loop, pump, client);
	for (struct slot *slot = client->slots; slot < client->slots + SMP_WINDOW_MAX; slot++) {
		slot->client = client;
		timer_init(&slot->timer, loop, on_slot_timer, slot);
	}
	mad_endpoint_on_response(endpoint, UMAD_CLASS_SUBN_DIRECTED_ROUTE, on_response, client);
	mad_endpoint_on_response(endpoint, UMAD_CLASS_SUBN_LID_ROUTED, on_response, client);
	return client;
}

void smp_client_destroy(struct smp_client *client)
{
	mad_endpoint_on_response(client->endpoint, UMAD_CLASS_SUBN_DIRECTED_ROUTE, NULL, NULL);
	mad_endpoint_on_response(client->endpoint, UMAD_CLASS_SUBN_LID_ROUTED, NULL, NULL);
	timer_stop(&client->pump);
	free(client);
}

void smp_client_set_window(struct smp_client *client, unsigned window)
{
	client->settings.window = MIN(MAX(window, 1), SMP_WINDOW_MAX);
}

const struct smp_counters *smp_client_counters(const struct smp_client *client)
{
	return &client->counters;
}

void smp_client_guard_writes(struct smp_client *client, enum smp_permission (*guard)(void *arg),
			     void *arg)
{
	client->guard = guard;
	client->guard_arg = arg;
}

struct smp_queue *smp_queue_create(struct smp_client *client, enum smp_queue_kind kind)
{
	struct smp_queue *queue = xcalloc(1, sizeof(*queue));

	queue->client = client;
	queue->kind = kind;
	TAILQ_INIT(&queue->waiting);
	return queue;
}

void smp_queue_destroy(struct smp_queue *queue)
{
	struct smp_transaction *next;

	for (struct smp_transaction *t = TAILQ_FIRST(&queue->waiting); t; t = next) {
		next = TAILQ_NEXT(t, link);
		smp_cancel(t);
	}
	for (struct slot *slot = queue->client->slots; queue->in_flight; slot++)
		if (slot->transaction && slot->transaction->queue == queue)
			smp_cancel(slot->transaction);
	free(queue);
}

struct smp_transaction *smp_submit(struct smp_queue *queue, const struct smp_request *request)
{
	struct smp_transaction *transaction = xmalloc(sizeof(*transaction));

	*transaction = (struct smp_transaction){ .queue = queue, .request = *request };
	TAILQ_INSERT_TAIL(&queue->waiting, transaction, link);
	requeue(queue);
	return transaction;
}

void smp_cancel(struct smp_transaction *transaction)
{
	detach(transaction);
	free(transaction);
}

struct dr_text dr_path_text(const struct dr_path *path)
{
	struct dr_text out = { "0" };
	size_t length = 1;

	for (unsigned hop = 1; hop <= path->hops; hop++)
		length += snprintf(out.text + length, sizeof(out.text) - length, ",%u",
				   path->ports[hop]);
	return out;
}

bool dr_path_parse(const char *text, struct dr_path *path)
{
	*path = (struct dr_path){ 0 };
	if (*text++ != '0')
		return false;
	while (*text == ',' && isdigit((unsigned char)text[1]) && path->hops < DR_MAX_HOPS) {
		char *end;
		unsigned long port = strtoul(text + 1, &end, 10);

		if (!port || port > NODE_MAX_PORTS)
			return false;
		path->ports[++path->hops] = port;
		text = end;
	}
	return !*text;
}
