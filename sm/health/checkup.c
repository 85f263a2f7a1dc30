/* Takes in the news, runs the checks, and tells what is new or over from what was there before. */
#include "sm/health/checkup.h"

#include <string.h>

#include "routing/report/uplinks.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/log.h"
#include "util/when.h"

/* Anyone may ask for the list, so it is bounded. So is what a fault of a whole hall may log. */
#define MOST_LISTED 5000
#define MOST_LINES  100
#define MOST_EVENTS 100
#define MOST_TIMES  100
#define MOST_DOWNS  10000

/* A change of master, or another manager at work, looks like these for a while. */
#define PATIENCE_MS 15000
static const char *const passing_kinds[] = { "no_master", "manager_silent", "unmanaged_port" };
/* So it does like these, and an observer sees them end only with its next sweep. */
static const char *const swept_kinds[] = { "not_active", "port_training", "duplicate_lid",
					   "wrong_master" };

/* The adapters of one host come up within this time of each other. */
#define BOOT_MS (2 * MS_PER_MINUTE)

/* The model alone shows these, so after a start they are found at once or are over. */
static const char *const plain_kinds[] = { "switch_lost", "link_lost",	  "hosts_down",
					   "flapping",	  "link_narrow",  "link_slow",
					   "few_uplinks", "rail_crossed", "duplicate_name",
					   "rail_lost" };

/* The status has these as warnings, and the subsystems log them. */
static const char *const logged_kinds[] = { "manager", "database", "drained", "quarantined" };

static bool is_among(const char *kind, const char *const *kinds, size_t count)
{
	while (count--)
		if (!strcmp(kind, kinds[count]))
			return true;
	return false;
}

void checkup_expire(struct checkup *checkup, int64_t time_ms)
{
	checkup->due_ms = checkup->due_ms ? MIN(checkup->due_ms, time_ms) : time_ms;
}

static struct event_subject subject_of(const json_t *end)
{
	int port = (int)json_number_of(end, "port");
	struct event_subject subject = { .guid = end_guid(end), .port = port ? port : -1 };

	snprintf(subject.name, sizeof(subject.name), "%s", json_text_of(end, "name"));
	return subject;
}

void checkup_log(struct checkup *checkup, int level, const char *kind, const json_t *about,
		 const json_t *peer, char *message)
{
	bool is_too_many = checkup->num_events >= MOST_EVENTS && about;

	checkup->num_unlogged += is_too_many;
	if (is_too_many || !(checkup->is_master || checkup->is_observer)) {
		free(message);
		return;
	}
	checkup->events = xgrow(checkup->events, &checkup->event_capacity, checkup->num_events + 1,
				sizeof(*checkup->events));
	checkup->events[checkup->num_events++] =
		(struct event_record){ checkup->now_ms,	 level,	 kind, subject_of(about),
				       subject_of(peer), message };
}

/* The master's state replaces ours, but for the cables that we have seen go. */
static void take_state(struct recollection *recollection, const json_t *text)
{
	json_t *state = json_loads(json_string_value(text), 0, NULL);

	if (json_is_object(json_object_get(state, "lost")))
		json_object_update_missing(json_object_get(state, "lost"),
					   json_object_get(recollection->state, "lost"));
	json_object_update(recollection->state, state);
	json_decref(state);
}

static void take_down(struct checkup *checkup, const json_t *news)
{
	json_t *all = checkup_recall(checkup, "downs"), *ends = json_object_get(news, "down"),
	       *times;
	struct line key = wiring_key(ends);

	if (!json_object_get(all, key.text) && json_object_size(all) < MOST_DOWNS)
		json_object_set_new(all, key.text, json_pack("{s:O, s:[]}", "ends", ends, "times"));
	times = json_object_get(json_object_get(all, key.text), "times");
	if (json_array_size(times) == MOST_TIMES)
		json_array_remove(times, 0);
	json_array_append(times, json_object_get(news, "time_ms"));
}

static void take_news(struct checkup *checkup)
{
	static const char *const members[] = { "lost", "downs", "open", "accepted" };
	json_t *state = checkup->recollection->state, *news;
	size_t i;

	json_array_foreach(checkup->news, i, news)
		if (json_is_string(json_object_get(news, "state")))
			take_state(checkup->recollection, json_object_get(news, "state"));
	for (i = 0; i < ARRAY_SIZE(members); i++)
		if (!json_is_object(json_object_get(state, members[i])))
			json_object_set_new(state, members[i], json_object());
	json_array_foreach(checkup->news, i, news)
		if (json_object_get(news, "down"))
			take_down(checkup, news);
}

static void check_counted(struct checkup *checkup)
{
	for (const struct counted_port *each = checkup->counted;
	     each && each < checkup->counted + checkup->num_counted; each++) {
		const struct port *end = end_port_of(each->rise.port);

		/* Nothing is sent to a host that is set up, but for the queries of its counters. */
		if (each->is_silent && !exam_has_explained(&checkup->exam, end))
			finding_advise(
				report_silent(&checkup->exam, end,
					      "does not answer when asked for its counters"),
				"Run weft doctor --live, since a broken route looks like this too. If the routes are whole, check the node's driver and firmware, or reboot it.");
		if (each->rise.port->peer)
			report_corrections(&checkup->exam, each->rise.port, each->corrected_share);
		if (each->full && each->rise.port->peer)
			report_full(&checkup->exam, each->rise.port, each->full);
		else
			report_rise(&checkup->exam, &each->rise, each->is_alarming,
				    "in the last hour");
	}
}

/* Only the master and an observer have a model that is current. */
static void run_checks(struct checkup *checkup)
{
	struct exam *exam = &checkup->exam;

	relay_warnings(checkup);
	relay_problems(checkup);
	relay_managers(checkup);
	if (!checkup->sees_fabric || !(checkup->is_master || checkup->is_observer))
		return;
	check_lids(exam);
	check_losses(checkup);
	check_empty_ports(exam);
	if (checkup->is_observer)
		check_states(exam);
	relay_requests(checkup);
	check_counted(checkup);
	check_rates_again(exam, &checkup->recollection->rate_counts, &checkup->touched);
	check_uplinks_again(exam, &checkup->recollection->uplinks, &checkup->touched);
	check_rails(exam);
	mirror_turn_to_names(checkup);
	check_names(exam);
}

/* The first end of the first cable or else the first node, and its far end. New objects. */
static json_t *ends_of(const struct finding *finding)
{
	const json_t *cable = json_array_get(finding->cables, 0),
		     *node = json_array_get(finding->nodes, 0);
	bool by_peer = !strcmp(json_text_of(cable, "counted_by"), "peer");
	json_t *ends = json_array();

	if (node)
		json_array_append(ends, (json_t *)node);
	for (int i = 0; i < 2 && !node && cable; i++) {
		bool is_peer = i != by_peer;

		json_array_append_new(
			ends,
			json_pack(
				"{s:s, s:s, s:I}", "name",
				json_text_of(cable, is_peer ? "peer" : "node"), "guid",
				json_text_of(cable, is_peer ? "peer_guid" : "node_guid"), "port",
				(json_int_t)json_number_of(cable, is_peer ? "peer_port" : "port")));
	}
	return ends;
}

static void log_about(struct checkup *checkup, int level, const char *kind, const json_t *ends,
		      char *message)
{
	checkup_log(checkup, level, kind, json_array_get(ends, 0), json_array_get(ends, 1),
		    message);
}

static void announce(struct checkup *checkup, const struct finding *finding, json_t *open)
{
	const json_t *problem = json_object_get(checkup->problem_lines, finding_id(finding).text);
	json_t *ends = ends_of(finding);

	json_object_set_new(open, "severity", json_integer(finding->severity));
	if (is_among(finding->kind, logged_kinds, ARRAY_SIZE(logged_kinds))) {
		json_decref(ends);
		return;
	}
	json_object_set_new(open, "message", json_string(finding->message));
	json_object_set_new(open, "ends", ends);
	if (!strcmp(finding->kind, "hosts_down"))
		json_object_set_new(open, "is_of_many", json_true());
	json_object_set_new(
		open, "is_plain",
		json_boolean(is_among(finding->kind, plain_kinds, ARRAY_SIZE(plain_kinds))));
	/* A problem has its event from its subsystem. */
	if (!problem)
		log_about(checkup, finding->severity == SEVERITY_ERROR ? LOG_ERR : LOG_WARNING,
			  finding->kind, ends, xstrdup(finding->message));
}

bool checkup_has_counted(const struct checkup *checkup, const struct finding *finding)
{
	return json_object_get(
		json_object_get(checkup_recall(checkup, "open"), finding_id(finding).text),
		"severity");
}

static int64_t patience_with(const struct checkup *checkup, const struct finding *finding)
{
	if (!strcmp(finding->kind, "rail_lost"))
		return BOOT_MS + checkup->model_age_ms;
	if (is_among(finding->kind, swept_kinds, ARRAY_SIZE(swept_kinds)))
		return MAX(PATIENCE_MS, checkup->model_age_ms);
	return is_among(finding->kind, passing_kinds, ARRAY_SIZE(passing_kinds)) ? PATIENCE_MS : 0;
}

/* Returns whether it is too young to count. */
static bool follow_up(const struct finding *found, void *arg)
{
	struct finding *finding = (struct finding *)found;
	struct checkup *checkup = arg;
	struct finding_id id = finding_id(finding);
	json_t *all = checkup_recall(checkup, "open"), *open = json_object_get(all, id.text);

	json_object_set_new(checkup->found, id.text, json_true());
	if (finding->severity == SEVERITY_NOTE)
		return false;
	if (!json_is_object(open) ||
	    (finding->since_ms &&
	     finding->since_ms > json_number_of(open, "since_ms") + PATIENCE_MS)) {
		open = json_pack(
			"{s:I}", "since_ms",
			(json_int_t)(finding->since_ms ? finding->since_ms : checkup->now_ms));
		json_object_set_new(all, id.text, open);
	}
	finding->since_ms = json_number_of(open, "since_ms");
	if (!json_object_get(open, "severity") &&
	    !json_object_get(checkup->problem_lines, id.text) &&
	    llabs(checkup->now_ms - finding->since_ms) < patience_with(checkup, finding)) {
		checkup_expire(checkup, MAX(finding->since_ms + PATIENCE_MS,
					    checkup->now_ms + PATIENCE_MS / 3));
		checkup->num_young += finding->severity == SEVERITY_ERROR;
		return true;
	}
	if (!json_object_get(open, "severity") ||
	    finding->severity < json_number_of(open, "severity"))
		announce(checkup, finding, open);
	return false;
}

/* After a start some take a while to be found again. Those that never counted need not wait. */
static bool may_be_found_yet(const struct checkup *checkup, const json_t *open)
{
	if (json_flag_of(open, "is_plain"))
		return checkup->monitors_since_ms == INT64_MAX;
	return !checkup->is_warm && json_object_get(open, "severity") &&
	       json_number_of(open, "since_ms") < checkup->monitors_since_ms;
}

static uint64_t key_of_end(const json_t *end, bool with_port)
{
	return hash_number(end_guid(end), with_port ? json_number_of(end, "port") : 0);
}

/* Fills @hidden with the ports whose cables are lost, and the nodes that have gone with those. */
static void find_hidden(const struct checkup *checkup, struct guid_map *hidden)
{
	json_t *loss, *end;
	const char *key;
	size_t i;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		json_array_foreach(json_object_get(loss, "ends"), i, end) {
			guid_map_put(hidden, key_of_end(end, true), hidden);
			if (!end_port(checkup->fabric, end))
				guid_map_put(hidden, key_of_end(end, false), hidden);
		}
	}
}

/* A fault is not over because its switch is off for now, or its host is being rebooted. */
static bool is_hidden(const json_t *open, const struct guid_map *hidden)
{
	return !json_flag_of(open, "is_of_many") &&
	       guid_map_get(hidden,
			    key_of_end(json_array_get(json_object_get(open, "ends"), 0), true));
}

static void close_past(struct checkup *checkup)
{
	struct guid_map hidden = { 0 };
	json_t *all = checkup_recall(checkup, "open"),
	       *accepted = checkup_recall(checkup, "accepted"), *each;
	const char *id;
	void *next;

	find_hidden(checkup, &hidden);
	json_object_foreach_safe(all, next, id, each) {
		if (json_object_get(checkup->found, id) || may_be_found_yet(checkup, each) ||
		    is_hidden(each, &hidden))
			continue;
		if (json_object_get(each, "message"))
			log_about(checkup, LOG_INFO, "resolved", json_object_get(each, "ends"),
				  xasprintf("no longer true: %s", json_text_of(each, "message")));
		json_object_del(accepted, id);
		json_object_del(all, id);
	}
	json_object_foreach_safe(accepted, next, id, each)
		if (checkup->is_warm && !json_object_get(checkup->found, id) &&
		    !json_object_get(all, id))
			json_object_del(accepted, id);
	guid_map_clear(&hidden);
}

static void take_request(struct checkup *checkup, const struct finding *finding, const json_t *news)
{
	json_t *all = checkup_recall(checkup, "accepted"), *ends = ends_of(finding), *accepted;
	struct finding_id id = finding_id(finding);

	if (json_flag_of(news, "undo")) {
		json_object_del(all, id.text);
		log_about(checkup, LOG_INFO, "ack", ends,
			  xasprintf("%s no longer accepts that %s", json_text_of(news, "by"),
				    finding->message));
	} else {
		accepted = json_deep_copy(json_object_get(news, "ack"));
		json_object_set_new(accepted, "severity", json_integer(finding->severity));
		json_set_count(accepted, "nodes", json_array_size(finding->nodes));
		json_object_set_new(all, id.text, accepted);
		log_about(checkup, LOG_INFO, "ack", ends,
			  xasprintf("%s has accepted that %s: %s", json_text_of(news, "by"),
				    finding->message, json_text_of(accepted, "reason")));
	}
	json_decref(ends);
}

/* It does not hold for a fault that has come again since, or has got worse. */
static void mark_if_accepted(struct checkup *checkup, struct finding *finding)
{
	json_t *all = checkup_recall(checkup, "accepted"), *news, *accepted;
	struct finding_id id = finding_id(finding);
	int64_t until_ms;
	size_t i;

	json_array_foreach(checkup->requests, i, news)
		if (json_object_get(json_object_get(news, "ids"), id.text))
			take_request(checkup, finding, news);
	accepted = json_object_get(all, id.text);
	until_ms = json_number_of(accepted, "until_ms");
	if (!accepted)
		return;
	if ((until_ms && until_ms <= checkup->now_ms) ||
	    finding->since_ms > json_number_of(accepted, "time_ms") ||
	    finding->severity < json_number_of(accepted, "severity") ||
	    4 * (long long)json_array_size(finding->nodes) >
		    5 * json_number_of(accepted, "nodes")) {
		json_object_del(all, id.text);
		return;
	}
	if (until_ms)
		checkup_expire(checkup, until_ms);
	finding->accepted = json_pack("{s:s, s:s, s:o}", "reason", json_text_of(accepted, "reason"),
				      "by", json_text_of(accepted, "by"), "until",
				      until_ms ? when_to_json(until_ms) : json_null());
}

static void count(struct checkup *checkup, const struct finding *finding)
{
	const char *severity = severity_name(finding->severity);
	const json_t *problem = json_object_get(checkup->problem_lines, finding_id(finding).text);
	json_t *of_kind;

	if (finding->accepted) {
		checkup->num_accepted++;
		return;
	}
	checkup->num_of[finding->severity]++;
	if (!json_object_get(checkup->counts, finding->kind))
		json_object_set_new(checkup->counts, finding->kind, json_object());
	of_kind = json_object_get(checkup->counts, finding->kind);
	json_set_count(of_kind, severity, json_number_of(of_kind, severity) + 1);
	if (finding->severity == SEVERITY_NOTE ||
	    is_among(finding->kind, logged_kinds, ARRAY_SIZE(logged_kinds)) ||
	    checkup->num_lines++ >= MOST_LINES)
		return;
	json_array_append_new(
		checkup->lines,
		json_string(problem ? json_text_of(problem, "message") : finding->message));
}

static int compare_places(const void *a, const void *b)
{
	const struct port *x = *(struct port *const *)a, *y = *(struct port *const *)b;

	return x->node != y->node ? (x->node->guid > y->node->guid ? 1 : -1) : x->num - y->num;
}

static json_t *list_explained(const struct checkup *checkup)
{
	const struct guid_map *explained = &checkup->exam.explained;
	const struct port **ports = xcalloc(explained->count, sizeof(*ports)), *port;
	json_t *list = json_array();
	size_t count = 0;

	for (size_t cursor = 0; (port = guid_map_next(explained, &cursor));)
		if (port->num || node_is_switch(port->node))
			ports[count++] = port;
	qsort(ports, count, sizeof(*ports), compare_places);
	for (size_t i = 0; i < MIN(count, MOST_LISTED); i++)
		json_array_append_new(list, json_pack("{s:o, s:i}", "node_guid",
						      json_guid(ports[i]->node->guid), "port",
						      ports[i]->num));
	free(ports);
	return list;
}

static void sum_up(struct checkup *checkup)
{
	struct findings *report = &checkup->exam.report;
	json_t *findings;

	for (size_t i = 0; i < report->count; i++)
		mark_if_accepted(checkup, report->items[i]);
	findings = findings_to_json(report);
	for (size_t i = 0; i < report->count; i++)
		count(checkup, report->items[i]);
	while (json_array_size(findings) > MOST_LISTED)
		json_array_remove(findings, json_array_size(findings) - 1);
	checkup->reply =
		json_pack("{s:o, s:b, s:o}", "findings", findings, "truncated",
			  report->count > MOST_LISTED, "explained", list_explained(checkup));
	json_set_count(checkup->reply, "young", checkup->num_young);
}

void checkup_run(struct checkup *checkup)
{
	checkup->exam.fabric = checkup->fabric;
	checkup->exam.tally = json_object();
	checkup->problem_lines = json_object();
	checkup->found = json_object();
	checkup->counts = json_object();
	checkup->lines = json_array();
	mirror_index(checkup);
	take_news(checkup);
	wiring_follow(checkup);
	mirror_choose_scope(checkup);
	run_checks(checkup);
	exam_report_rest(&checkup->exam);
	findings_drop(&checkup->exam.report, follow_up, checkup);
	close_past(checkup);
	sum_up(checkup);
	if (checkup->num_unlogged)
		checkup_log(checkup, LOG_WARNING, "degraded", NULL, NULL,
			    xasprintf("%zu more findings have begun or ended; see weft doctor",
				      checkup->num_unlogged));
	checkup->state = json_dumps(checkup->recollection->state, JSON_COMPACT | JSON_SORT_KEYS);
	/* Events may have their kinds from its keys. */
	checkup->tally = json_incref(checkup->exam.tally);
	exam_clear(&checkup->exam);
	node_set_clear(&checkup->scope);
	node_set_clear(&checkup->names_scope);
	node_set_clear(&checkup->touched);
	checkup->fabric = NULL;
}

void checkup_free(struct checkup *checkup)
{
	if (!checkup)
		return;
	while (checkup->num_events)
		free(checkup->events[--checkup->num_events].message);
	node_set_clear(&checkup->touched);
	json_decref(checkup->status);
	problem_list_clear(&checkup->problems);
	json_decref(checkup->news);
	json_decref(checkup->requests);
	json_decref(checkup->reply);
	json_decref(checkup->counts);
	json_decref(checkup->lines);
	json_decref(checkup->problem_lines);
	json_decref(checkup->found);
	json_decref(checkup->tally);
	free(checkup->counted);
	free(checkup->database);
	free(checkup->events);
	free(checkup->state);
	free(checkup);
}

void recollection_clear(struct recollection *recollection)
{
	rate_counts_clear(&recollection->rate_counts);
	json_decref(recollection->state);
	wiring_free(recollection->wiring);
	uplink_survey_free(recollection->uplinks);
	mirror_free(recollection->mirror);
}
