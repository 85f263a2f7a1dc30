/* Runs one checkup at a time, and keeps the last. */
#include "sm/health/health.h"

#include <string.h>

#include "sm/health/checkup.h"
#include "sm/health/readback.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/log_writer.h"
#include "util/when.h"

#define BLOB "findings"

#define TICK NS_PER_SEC
/* After a checkup there is none for this many times as long as it took. Less if somebody waits. */
#define REST_FACTOR	  20
#define SHORT_REST_FACTOR 4
#define LONGEST_REST	  (10 * NS_PER_SEC)
/* By then the counters have been read, and hosts have asked the SA again. */
#define WARMING_MS (5 * MS_PER_MINUTE)

/* The first checkup reads the stored cables: after a restarted SA has loaded, before discovery
 * ends. */
#define FIRST_DELAY (250 * NS_PER_MS)

#define MOST_NEWS    100000
#define MOST_WAITING 64
#define MOST_REASON  500

struct waiter {
	struct deferred_reply reply;
	json_t *request; /* as the checkup takes it; NULL for "findings" */
	bool is_served;	 /* by the checkup that is running */
};

struct health {
	struct core *core;
	struct subnet *subnet;
	struct convergence *convergence;
	struct routes *routes;
	struct perf *perf;
	struct readback *readback;
	struct recollection recollection;
	struct timer tick, due;
	struct job *job;
	struct checkup *running, *last;
	json_t *news, *idle_ports, *nothing;
	char *state; /* as text: the last checkup's, or a later one from elsewhere */
	uint64_t changes, version, status_digest;
	uint64_t began, ended, took;
	int64_t started_ms, monitors_since_ms;
	uint64_t nodes_cursor, counters_cursor; /* see subnet_touched() */
	struct node_guids counted;		/* those that had counters of note */
	void (*witness)(const struct checkup *checkup, void *arg);
	void *witness_arg;
	bool is_outdated;
	bool is_own_reset; /* of the link that went down last; its event follows the change */
	struct waiter *waiters[MOST_WAITING];
	size_t num_waiters;
};

static void schedule(struct health *health)
{
	unsigned factor = health->num_waiters ? SHORT_REST_FACTOR : REST_FACTOR;
	uint64_t rest = MIN(factor * health->took, LONGEST_REST),
		 rested = loop_now(health->core->loop) - health->ended;

	health->is_outdated = true;
	if (!health->job)
		timer_start_within(&health->due, rest - MIN(rest, rested));
}

static json_t *take_status(const struct health *health)
{
	json_t *status =
		json_pack("{s:[], s:o, s:o, s:o, s:o}", "warnings", "database_trouble",
			  json_line(store_trouble(health->core->store)), "routing_warning",
			  json_line(routes_warning(health->routes)), "idle_ports",
			  json_deep_copy(health->idle_ports), "table_findings",
			  health->readback ? readback_findings(health->readback) : json_array());

	core_describe(health->core, status);
	return status;
}

/* Of what can change without a word from its subsystem. */
static uint64_t digest_of_status(const json_t *status)
{
	json_t *parts = json_pack(
		"[O?, O?, O?, O?, O?, O?]", json_object_get(status, "warnings"),
		json_object_get(status, "database_trouble"),
		json_object_get(status, "routing_warning"), json_object_get(status, "idle_ports"),
		json_object_get(status, "table_findings"),
		json_object_get(json_object_get(status, "sa"), "lasting_refusals"));
	char *text = json_dumps(parts, JSON_COMPACT);
	uint64_t digest = hash_text(0, text);

	free(text);
	json_decref(parts);
	return digest;
}

static void take_model(struct health *health, struct checkup *checkup)
{
	const struct recollection *recollection = &health->recollection;
	/* The cables from before the start are read by the job, so it must compare them too. */
	bool is_brief = !checkup->is_master && !checkup->is_observer &&
			(!checkup->sees_fabric || recollection->saw_fabric || recollection->wiring);
	struct node_set touched;

	if (!checkup->sees_fabric || !recollection->saw_fabric ||
	    is_brief != mirror_is_excerpt(recollection->mirror))
		health->nodes_cursor = 0;
	touched = subnet_touched(health->subnet, &health->nodes_cursor);
	if (is_brief)
		mirror_follow_briefly(checkup, subnet_fabric(health->subnet), &touched);
	else
		mirror_follow(checkup, subnet_fabric(health->subnet), &touched);
	node_set_clear(&touched);
}

static void take_counters(struct health *health, struct checkup *checkup)
{
	struct node_set nodes = subnet_touched(health->subnet, &health->counters_cursor);
	size_t capacity = 0;

	node_set_recall(&nodes, subnet_fabric(health->subnet), &health->counted);
	node_set_sort(&nodes);
	for_each_node(node, &nodes) {
		const struct node *twin = fabric_find_node(checkup->fabric, node->guid);

		for_each_external_port(port, node) {
			const struct perf_port *record = perf_port(health->perf, port);
			bool is_silent = port->peer && record->is_mute;
			struct hourly_errors errors;
			struct counted_port *counted;

			if (!twin || (!record->recent && !is_silent && !record->full &&
				      record->corrected_share < FEC_STRAIN))
				continue;
			node_guids_add(&health->counted, node);
			perf_hourly_errors(health->perf, record, &errors);
			checkup->counted = xgrow(checkup->counted, &capacity,
						 checkup->num_counted + 1, sizeof(*counted));
			counted = &checkup->counted[checkup->num_counted++];
			*counted = (struct counted_port){ { .port = &twin->ports[port->num] },
							  errors.alarming,
							  is_silent,
							  record->full,
							  record->corrected_share };
			memcpy(counted->rise.count, errors.count, sizeof(errors.count));
		}
	}
	node_set_clear(&nodes);
}

static struct checkup *prepare(struct health *health)
{
	struct core *core = health->core;
	struct checkup *checkup = xmalloc(sizeof(*checkup));
	int64_t now_ms = loop_wall_ms(core->loop);
	bool sees_fabric = subnet_is_explored(health->subnet) && !subnet_is_alone(health->subnet);

	health->monitors_since_ms = core_may_monitor(core) && sees_fabric ?
					    MIN(health->monitors_since_ms, now_ms) :
					    INT64_MAX;
	*checkup = (struct checkup){
		.recollection = &health->recollection,
		.status = take_status(health),
		.problems = convergence_problems(health->convergence),
		.news = health->news,
		.requests = json_array(),
		.database = xstrdup(store_path(core->store)),
		.now_ms = now_ms,
		.model_age_ms = (int64_t)(subnet_model_age(health->subnet) / NS_PER_MS),
		.sure_ms = loop_sure_ms(core->loop),
		.started_ms = health->started_ms,
		.monitors_since_ms = health->monitors_since_ms,
		.sees_fabric = sees_fabric,
		.is_master = core_self(core)->state == SM_MASTER,
		.is_observer = core_is_observer(core),
		.is_warm = now_ms - WARMING_MS > health->monitors_since_ms,
	};
	health->news = json_array();
	health->status_digest = digest_of_status(checkup->status);
	take_model(health, checkup);
	take_counters(health, checkup);
	for (size_t i = 0; i < health->num_waiters; i++) {
		health->waiters[i]->is_served = true;
		if (health->waiters[i]->request)
			json_array_append_new(checkup->requests,
					      json_deep_copy(health->waiters[i]->request));
	}
	return checkup;
}

/* It takes two readings to see a rise. */
static json_t *reply_to(const struct health *health, const json_t *request)
{
	json_t *reply, *finding;
	size_t i;

	if (!request) {
		reply = json_copy(health->last->reply);
		json_object_set_new(reply, "counting",
				    json_boolean(perf_is_running(health->perf) &&
						 perf_stats(health->perf)->passes >= 2));
		return reply;
	}
	reply = json_pack("{s:[]}", "findings");
	json_array_foreach(health_findings(health), i, finding)
		if (json_object_get(json_object_get(request, "ids"), json_text_of(finding, "id")))
			json_array_append(json_object_get(reply, "findings"), finding);
	return reply;
}

static void answer_waiters(struct health *health, bool is_stopping)
{
	size_t left = 0;

	for (size_t i = 0; i < health->num_waiters; i++) {
		struct waiter *waiter = health->waiters[i];

		if (!waiter->is_served && !is_stopping) {
			health->waiters[left++] = waiter;
			continue;
		}
		if (waiter->reply.deliver)
			waiter->reply.deliver(
				is_stopping ? json_pack("{s:s}", "error", "weftd is stopping") :
					      reply_to(health, waiter->request),
				waiter->reply.arg);
		json_decref(waiter->request);
		free(waiter);
	}
	health->num_waiters = left;
}

/* Takes over @text. */
static void remember(struct health *health, char *text)
{
	if (strcmp(text, health->state) != 0) {
		store_put_blob(health->core->store, BLOB, text, strlen(text));
		health->changes++;
	}
	free(health->state);
	health->state = text;
}

static void run(void *health)
{
	checkup_run(((struct health *)health)->running);
}

static void on_done(void *arg)
{
	struct health *health = arg;
	struct checkup *checkup = health->running;
	uint64_t now = loop_now(health->core->loop);

	if (health->witness)
		health->witness(checkup, health->witness_arg);
	health->job = NULL;
	health->running = NULL;
	health->ended = now;
	health->took = now - health->began;
	health->version += !health->last || !json_equal(health->last->reply, checkup->reply);
	checkup_free(health->last);
	health->last = checkup;
	for (struct event_record *event = checkup->events;
	     event && event < checkup->events + checkup->num_events; event++) {
		event->kind = journal_lasting_kind(event->kind);
		journal_record(health->core, event);
	}
	checkup->num_events = 0;
	remember(health, checkup->state);
	checkup->state = NULL;
	answer_waiters(health, false);
	if (health->is_outdated)
		schedule(health);
}

static void begin(void *arg)
{
	struct health *health = arg;

	health->is_outdated = false;
	health->began = loop_now(health->core->loop);
	health->running = prepare(health);
	if (health->witness)
		health->witness(health->running, health->witness_arg);
	health->job = job_start(health->core->loop, run, on_done, health);
}

static void tick(void *arg)
{
	struct health *health = arg;
	const struct checkup *last = health->last;
	json_t *status;

	timer_start(&health->tick, TICK);
	if (!last || health->job || core_is_busy(health->core))
		return;
	status = take_status(health);
	if (digest_of_status(status) != health->status_digest ||
	    (last->due_ms && last->due_ms <= loop_wall_ms(health->core->loop)))
		schedule(health);
	json_decref(status);
}

static void note_event(struct health *health, const struct event_record *event)
{
	bool is_cable = !strcmp(event->kind, "link_down") && !health->is_own_reset;
	const struct node *node =
		strcmp(event->kind, "node_removed") != 0 ?
			NULL :
			fabric_find_node(subnet_fabric(health->subnet), event->node.guid);
	json_t *ends;

	if ((!is_cable && !(node && node_is_switch(node))) ||
	    json_array_size(health->news) >= MOST_NEWS)
		return;
	ends = json_pack("[o]",
			 wiring_end(event->node.guid, event->node.port, event->node.name, ""));
	if (is_cable)
		json_array_append_new(
			ends, wiring_end(event->peer.guid, event->peer.port, event->peer.name, ""));
	json_array_append_new(health->news, json_pack("{s:o, s:I}", "down", ends, "time_ms",
						      (json_int_t)event->time_ms));
}

static void on_change(void *self, const struct change *change)
{
	struct health *health = self;

	/* Reading counters touches no node. */
	if (change->kind == CHANGE_COUNTERS)
		health->counters_cursor = 0;
	if (change->kind == CHANGE_LINK_DOWN)
		health->is_own_reset = change->flag;
	else if (change->kind == CHANGE_EVENT)
		note_event(health, change->event);
	else if (change->kind == CHANGE_CHECKED || change->kind == CHANGE_COUNTERS)
		schedule(health);
}

static bool is_current(const struct health *health)
{
	return health->last && !health->job && !health->is_outdated;
}

const json_t *health_findings(const struct health *health)
{
	return health->last ? json_object_get(health->last->reply, "findings") : health->nothing;
}

const json_t *health_counts(const struct health *health)
{
	return health->last ? health->last->counts : NULL;
}

const json_t *health_problems(const struct health *health, size_t *count)
{
	*count = health->last ? health->last->num_lines : 0;
	return health->last ? health->last->lines : NULL;
}

struct readback *health_readback(const struct health *health)
{
	return health->readback;
}

void health_note_idle_ports(struct health *health, json_t *ports)
{
	json_decref(health->idle_ports);
	health->idle_ports = ports;
}

void health_set_witness(struct health *health,
			void (*witness)(const struct checkup *checkup, void *arg), void *arg)
{
	health->witness = witness;
	health->witness_arg = arg;
}

static void describe(void *arg, json_t *status)
{
	static const struct checkup none;
	const struct health *health = arg;
	const struct checkup *last = health->last ? health->last : &none;
	json_t *summary = json_pack("{s:b}", "current", is_current(health));

	json_set_count(summary, "errors", last->num_of[SEVERITY_ERROR]);
	json_set_count(summary, "warnings", last->num_of[SEVERITY_WARNING]);
	json_set_count(summary, "notes", last->num_of[SEVERITY_NOTE]);
	json_set_count(summary, "accepted", last->num_accepted);
	json_set_count(summary, "version", health->started_ms + health->version);
	json_object_set_new(summary, "kinds",
			    last->counts ? json_deep_copy(last->counts) : json_object());
	json_object_set_new(status, "health", summary);
	if (log_writer_is_stuck())
		status_warn(
			status,
			"the log cannot be written just now; check the program that reads it, or the file system that it is on");
	if (log_writer_lost_lines())
		status_warn(
			status,
			"%" PRIu64
			" log lines could not be written since weftd started; weft events still has the events",
			log_writer_lost_lines());
}

/* Takes over @request. */
static struct deferred_reply *add_waiter(struct health *health, json_t *request, struct error *err)
{
	/* Anyone may ask for the list, which must not keep out those who may change it. */
	if (health->num_waiters >= (request ? MOST_WAITING : MOST_WAITING / 2)) {
		json_decref(request);
		error_format(err, "too many such requests are waiting already; try again later");
		return NULL;
	}
	health->waiters[health->num_waiters] =
		xmemdup(&(struct waiter){ .request = request }, sizeof(struct waiter));
	health->num_waiters++;
	health->counters_cursor = 0; /* a pass may be under way */
	schedule(health);
	return &health->waiters[health->num_waiters - 1]->reply;
}

static struct deferred_reply *begin_listing(void *health, const json_t *request, struct error *err)
{
	return add_waiter(health, NULL, err);
}

static struct deferred_reply *begin_ack(void *arg, const json_t *request, struct error *err)
{
	struct health *health = arg;
	json_int_t now_ms = loop_wall_ms(health->core->loop),
		   length_ms = MIN(json_number_of(request, "for_ms"), INT64_MAX / 2);
	struct line by = request_author(request);
	json_t *ids, *id;
	size_t i;

	if (!core_may_monitor(health->core)) {
		error_format(err, "this weftd is %s; run the command on the master",
			     core_role_name(health->core));
		return NULL;
	}
	if (strlen(json_text_of(request, "reason")) > MOST_REASON) {
		error_format(err, "the reason may have %d bytes at most", MOST_REASON);
		return NULL;
	}
	ids = json_object();
	json_array_foreach(json_object_get(request, "ids"), i, id)
		json_object_set_new(ids, json_string_value(id), json_true());
	return add_waiter(health,
			  json_pack("{s:o, s:o, s:b, s:{s:o, s:o, s:I, s:I}}", "ids", ids, "by",
				    json_line(by.text), "undo", json_flag_of(request, "undo"),
				    "ack", "reason", json_line(json_text_of(request, "reason")),
				    "by", json_line(by.text), "time_ms", now_ms, "until_ms",
				    length_ms > 0 ? now_ms + length_ms : 0),
			  err);
}

static uint64_t count_changes(void *health)
{
	return ((const struct health *)health)->changes;
}

static void export_state(void *arg, struct packer *out)
{
	const struct health *health = arg;

	pack_bytes(out, health->state, strlen(health->state));
}

/* Only the newest that is waiting counts, and it is the first of the news. */
static int import_state(void *arg, struct unpacker *in, struct error *err)
{
	struct health *health = arg;
	json_t *text = json_stringn((const char *)in->at, in->left);

	if (!text)
		return error_set(err, "the findings are not text");
	if (json_object_get(json_array_get(health->news, 0), "state"))
		json_array_remove(health->news, 0);
	json_array_insert_new(health->news, 0, json_pack("{s:o}", "state", text));
	remember(health, xstrdup(json_string_value(text)));
	if (health->last)
		schedule(health);
	return 0;
}

struct health *health_create(struct core *core, struct subnet *subnet,
			     struct convergence *convergence, struct routes *routes,
			     struct perf *perf, struct ha *ha)
{
	static const struct control_command commands[] = {
		{ .name = "findings", .begin = begin_listing },
		{ .name = "ack", .changes = true, .begin = begin_ack },
		{ 0 },
	};
	static const struct subsystem subsystem = { .on_change = on_change,
						    .describe = describe,
						    .commands = commands };
	static const struct replicated_section section = { BLOB, count_changes, export_state,
							   import_state, true };
	struct health *health = xmalloc(sizeof(*health));

	*health = (struct health){ .core = core,
				   .subnet = subnet,
				   .convergence = convergence,
				   .routes = routes,
				   .perf = perf,
				   .recollection.state = json_object(),
				   .news = json_array(),
				   .idle_ports = json_array(),
				   .nothing = json_array(),
				   .state = xstrdup("{}"),
				   .started_ms = loop_wall_ms(core->loop),
				   .monitors_since_ms = INT64_MAX };
	timer_init(&health->tick, core->loop, tick, health);
	timer_init(&health->due, core->loop, begin, health);
	timer_start(&health->tick, TICK);
	timer_start(&health->due, FIRST_DELAY);
	core_register(core, &subsystem, health);
	core_restore_section(core, &section, health);
	if (core_is_observer(core))
		health->readback = readback_create(ha, core, subnet);
	return health;
}

void health_destroy(struct health *health)
{
	if (health->job)
		job_cancel(health->job);
	timer_stop(&health->tick);
	timer_stop(&health->due);
	answer_waiters(health, true);
	if (health->readback)
		readback_destroy(health->readback);
	checkup_free(health->running);
	checkup_free(health->last);
	recollection_clear(&health->recollection);
	json_decref(health->news);
	json_decref(health->idle_ports);
	json_decref(health->nothing);
	free(health->counted.guids);
	free(health->state);
	free(health);
}
