/*
 * Queues requests by port and serves the ports in turn. Each port's requests keep their order,
 * except that a Get may overtake a request that is postponed. A large table is built over many
 * turns, between which the loop does its other work.
 */
#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/paths.h"
#include "sm/sa/reregistration.h"

/* In MADs. When all queues together are full, only a port that asks for little gets in. */
#define QUEUE_MAX	 1024
#define QUEUES_MAX	 65536
#define QUEUE_GUARANTEED 4

/* The largest MultiPathRecord. */
#define REQUEST_MAX (SA_HEADER_SIZE + MULTIPATH_HEADER_SIZE + 2 * UINT8_MAX * GID_SIZE)

/* A requester that has not asked again by then has given up. */
#define PATIENCE (5 * NS_PER_SEC)

/* In steps: what one port gets at a time, what a request costs at least, and when the loop runs. */
#define TURN_STEPS    512
#define REQUEST_STEPS 32
#define ROUND_STEPS   4096

struct request {
	STAILQ_ENTRY(request) link;
	uint64_t arrived, last_asked;
	unsigned num_mads;
	bool begun;
	struct query query;
	uint64_t bytes[];
};

struct queue {
	STAILQ_ENTRY(queue) link;
	STAILQ_HEAD(, request) requests, postponed;
	bool has_postponed_change; /* so later ones must not overtake it */
	uint64_t top_tid;
	unsigned lid, num_mads;
};

struct server {
	struct sa *sa;
	struct timer timer, retry;
	STAILQ_HEAD(, queue) turns; /* those with requests that are not postponed */
	struct guid_map by_lid;	    /* a queue exists only while it has requests */
	size_t table_bytes;
	struct log_limit complaints;
};

static bool is_provisional(const struct sa *sa)
{
	return pkeys_are_presumed(sa->port_setup);
}

/* With VLs, an SL that is guessed before the routes are known could close a credit loop. */
static bool can_answer(const struct sa *sa)
{
	if (is_provisional(sa))
		return (sa->inherited || (sa->open && core_may_write(sa->core))) &&
		       !route_policy_may_use_vls(core_route_policy(sa->core));
	return sa->open && core_may_write(sa->core) && pkeys_are_known(sa->port_setup) &&
	       (routes_current(sa->routes) || routes_are_idle(sa->routes) ||
		!route_policy_may_use_vls(core_route_policy(sa->core)));
}

/* Until the election is over, there is hope. */
static bool may_answer_soon(const struct sa *sa)
{
	return core_self(sa->core)->state == SM_MASTER ||
	       core_self(sa->core)->state == SM_DISCOVERING;
}

static void pop_request(struct server *server, struct queue *queue)
{
	struct request *request = STAILQ_FIRST(&queue->requests);

	STAILQ_REMOVE_HEAD(&queue->requests, link);
	queue->num_mads -= request->num_mads;
	server->sa->counters.queued -= request->num_mads;
	free(request);
}

static void drop_request(struct server *server, struct queue *queue)
{
	query_abandon(&STAILQ_FIRST(&queue->requests)->query);
	pop_request(server, queue);
	server->sa->counters.dropped++;
}

/* Sends the first queue to the back of the line. */
static void end_turn(struct server *server)
{
	struct queue *queue = STAILQ_FIRST(&server->turns);

	STAILQ_REMOVE_HEAD(&server->turns, link);
	if (!STAILQ_EMPTY(&queue->requests)) {
		STAILQ_INSERT_TAIL(&server->turns, queue, link);
		return;
	}
	if (!STAILQ_EMPTY(&queue->postponed))
		return;
	guid_map_remove(&server->by_lid, queue->lid);
	free(queue);
}

static void postpone_request(struct server *server, struct queue *queue)
{
	struct request *request = STAILQ_FIRST(&queue->requests);

	STAILQ_REMOVE_HEAD(&queue->requests, link);
	STAILQ_INSERT_TAIL(&queue->postponed, request, link);
	queue->has_postponed_change |= query_changes_state(&request->query);
	timer_start_within(&server->retry, NS_PER_SEC);
}

static void resume_postponed(struct server *server)
{
	struct queue *queue;

	timer_stop(&server->retry);
	for (size_t cursor = 0; (queue = guid_map_next(&server->by_lid, &cursor));) {
		if (STAILQ_EMPTY(&queue->requests))
			STAILQ_INSERT_TAIL(&server->turns, queue, link);
		STAILQ_CONCAT(&queue->postponed, &queue->requests);
		STAILQ_CONCAT(&queue->requests, &queue->postponed);
		queue->has_postponed_change = false;
	}
}

static void drop_older(struct server *server, uint64_t now, uint64_t age)
{
	resume_postponed(server);
	for (size_t left = server->by_lid.count; left; left--) {
		struct queue *queue = STAILQ_FIRST(&server->turns);

		while (!STAILQ_EMPTY(&queue->requests) &&
		       now - STAILQ_FIRST(&queue->requests)->last_asked >= age)
			drop_request(server, queue);
		end_turn(server);
	}
}

static void note_latency(struct sa_counters *counters, uint64_t ns)
{
	unsigned bucket = 0;

	for (uint64_t bound = 10 * NS_PER_US; ns > bound && bucket < SA_LATENCY_BUCKETS - 1;
	     bound *= 10)
		bucket++;
	counters->latency[bucket]++;
	counters->latency_sum_ns += ns;
	counters->slowest_ns = MAX(counters->slowest_ns, ns);
}

/* Of the first queue. Returns the steps that it took. */
static size_t take_turn(struct server *server, uint64_t now)
{
	struct queue *queue = STAILQ_FIRST(&server->turns);
	struct request *request = STAILQ_FIRST(&queue->requests);
	struct sa_counters *counters = &server->sa->counters;
	size_t before = request->query.steps, steps;
	uint64_t dropped = counters->dropped;
	enum query_outcome outcome;

	if (!request->begun && request->last_asked + PATIENCE < now) {
		drop_request(server, queue);
		end_turn(server);
		return 1;
	}
	request->query.is_provisional = is_provisional(server->sa);
	outcome = queue->has_postponed_change && query_changes_state(&request->query) ?
			  QUERY_POSTPONED :
			  query_run(&request->query, TURN_STEPS);
	request->begun = outcome != QUERY_POSTPONED;
	if (outcome == QUERY_POSTPONED) {
		postpone_request(server, queue);
		end_turn(server);
		return REQUEST_STEPS;
	}
	steps = request->query.steps - before;
	if (outcome == QUERY_DONE) {
		if (counters->dropped == dropped)
			note_latency(counters, loop_now(server->sa->core->loop) - request->arrived);
		pop_request(server, queue);
		steps += REQUEST_STEPS;
	}
	end_turn(server);
	return steps;
}

static bool must_wait(struct sa *sa, const struct queue *queue)
{
	return query_changes_state(&STAILQ_FIRST(&queue->requests)->query) &&
	       !reregistration_may_change(sa->reregistration);
}

static void serve(void *arg)
{
	struct server *server = arg;
	uint64_t now = loop_now(server->sa->core->loop);
	bool ready = can_answer(server->sa);

	if (!ready)
		drop_older(server, now, may_answer_soon(server->sa) ? PATIENCE : 0);
	for (size_t steps = 0; ready && steps < ROUND_STEPS && !STAILQ_EMPTY(&server->turns);) {
		if (must_wait(server->sa, STAILQ_FIRST(&server->turns)))
			return;
		steps += take_turn(server, now);
	}
	if (!STAILQ_EMPTY(&server->turns))
		timer_start(&server->timer, ready ? 0 : NS_PER_SEC);
}

void server_wake(struct server *server)
{
	if (timer_pending(&server->retry))
		resume_postponed(server);
	if (!STAILQ_EMPTY(&server->turns))
		timer_start_within(&server->timer, 0);
}

static void retry(void *server)
{
	resume_postponed(server);
	server_wake(server);
}

/* Why there is no place for @message in @queue, which may be NULL; or NULL. */
static const char *find_obstacle(const struct server *server, const struct queue *queue,
				 const struct mad_message *message)
{
	if (!lid_is_unicast(message->address.lid))
		return "that is not the LID of a port";
	if (message->length > REQUEST_MAX)
		return "it is longer than any request";
	if (queue &&
	    queue->num_mads >=
		    (server->sa->counters.queued < QUEUES_MAX ? QUEUE_MAX : QUEUE_GUARANTEED))
		return "it asks faster than it is answered";
	return NULL;
}

static void complain(struct server *server, unsigned lid, const char *why)
{
	const struct sa_port *port = sa_find_lid(server->sa, lid);

	if (log_limit_allows(&server->complaints, loop_now(server->sa->core->loop)))
		log_warning("the SA dropped a request from LID %u%s%s: %s", lid, port ? ", " : "",
			    port ? port_label(port->port).text : "", why);
}

/* The record of a request that is being served may have been rewritten. */
static bool is_copy(const struct request *request, const struct mad_message *message)
{
	const struct query *query = &request->query;
	const struct mad_address *from = &message->address;

	return query->header.tid == message->header.tid && query->address.lid == from->lid &&
	       query->address.qpn == from->qpn && query->address.has_grh == from->has_grh &&
	       (!from->has_grh || !memcmp(query->address.gid, from->gid, GID_SIZE)) &&
	       query->length == message->length &&
	       !memcmp(query->bytes, message->bytes,
		       request->begun ? SA_HEADER_SIZE : message->length);
}

static struct request *find_original(struct request *request, const struct mad_message *message)
{
	while (request && !is_copy(request, message))
		request = STAILQ_NEXT(request, link);
	return request;
}

/*
 * Linux repeats a query after each tenth of its timeout, so an SA that is behind would get up to
 * eleven times the work. Returns whether @message is such a copy of a request that waits.
 */
static bool take_retry(struct server *server, struct queue *queue,
		       const struct mad_message *message)
{
	struct request *request;

	if (message->header.tid > queue->top_tid)
		return false;
	request = find_original(STAILQ_FIRST(&queue->requests), message);
	if (!request)
		request = find_original(STAILQ_FIRST(&queue->postponed), message);
	if (request)
		request->last_asked = loop_now(server->sa->core->loop);
	return request;
}

static struct queue *open_queue(struct server *server, unsigned lid)
{
	struct queue *queue = xmalloc(sizeof(*queue));

	*queue = (struct queue){ .lid = lid };
	STAILQ_INIT(&queue->requests);
	STAILQ_INIT(&queue->postponed);
	guid_map_put(&server->by_lid, lid, queue);
	return queue;
}

static void push_request(struct server *server, struct queue *queue,
			 const struct mad_message *message)
{
	size_t size = MAX(message->length, MAD_SIZE);
	struct request *request = xmalloc(sizeof(*request) + size);
	uint64_t now = loop_now(server->sa->core->loop);

	*request = (struct request){
		.arrived = now,
		.last_asked = now,
		.num_mads = howmany(size, MAD_SIZE),
		.query = { .sa = server->sa,
			   .table_bytes = &server->table_bytes,
			   .header = message->header,
			   .address = message->address,
			   .bytes = (uint8_t *)request->bytes,
			   .length = message->length },
	};
	memcpy(request->bytes, message->bytes, message->length);
	memset(request->query.bytes + message->length, 0, size - message->length);
	if (message->header.attribute == UMAD_SA_ATTR_PATH_REC) {
		path_prefetch(server->sa, request->query.bytes + SA_HEADER_SIZE);
		askers_note(server->sa->askers, queue->lid);
	}
	if (STAILQ_EMPTY(&queue->requests))
		STAILQ_INSERT_TAIL(&server->turns, queue, link);
	STAILQ_INSERT_TAIL(&queue->requests, request, link);
	queue->top_tid = MAX(queue->top_tid, message->header.tid);
	queue->num_mads += request->num_mads;
	server->sa->counters.queued += request->num_mads;
}

/* Without looking at the port, which is seldom in the cache yet. */
static unsigned base_lid(const struct sa *sa, unsigned lid)
{
	const struct sa_port *port = sa_find_lid(sa, lid);

	__builtin_prefetch(port);
	while (port && sa_find_lid(sa, lid - 1) == port)
		lid--;
	return lid;
}

static bool on_request(const struct mad_message *message, void *arg)
{
	struct server *server = arg;
	unsigned lid = base_lid(server->sa, message->address.lid);
	struct queue *queue = guid_map_get(&server->by_lid, lid);
	const char *obstacle = find_obstacle(server, queue, message);

	server->sa->counters.requests++;
	if (obstacle)
		complain(server, lid, obstacle);
	if (obstacle || !may_answer_soon(server->sa) ||
	    (queue && take_retry(server, queue, message))) {
		server->sa->counters.dropped++;
		return true;
	}
	push_request(server, queue ? queue : open_queue(server, lid), message);
	if (!timer_pending(&server->timer))
		timer_start(&server->timer, 0);
	return true;
}

struct server *server_create(struct sa *sa)
{
	struct server *server = xcalloc(1, sizeof(*server));

	server->sa = sa;
	STAILQ_INIT(&server->turns);
	timer_init(&server->timer, sa->core->loop, serve, server);
	timer_init(&server->retry, sa->core->loop, retry, server);
	mad_endpoint_on_request(sa->core->endpoint, UMAD_CLASS_SUBN_ADM, on_request, server);
	return server;
}

void server_destroy(struct server *server)
{
	struct sa *sa = server->sa;

	mad_endpoint_on_request(sa->core->endpoint, UMAD_CLASS_SUBN_ADM, NULL, NULL);
	timer_stop(&server->timer);
	drop_older(server, loop_now(sa->core->loop), 0);
	guid_map_clear(&server->by_lid);
	free(server);
}
