/* What a running weftd knows to be wrong, and the cables that it keeps traffic off. */
#include <stdlib.h>
#include <string.h>

#include "diag/operator/doctor/exam.h"
#include "util/text.h"
#include "util/when.h"

/* A scan is fresher on these, and weftd's own words for the rest are kept. */
static bool scan_knows_better(const struct exam *exam, const char *kind)
{
	return exam->session && (!strcmp(kind, "node_silent") || !strcmp(kind, "two_masters") ||
				 !strcmp(kind, "node_unreachable") || !strcmp(kind, "planes"));
}

static void relay(struct exam *exam, enum severity severity, const char *kind,
		  const struct port *about, const char *line)
{
	finding_split_advice(findings_add(&exam->report, severity, kind, about, "%s", line));
}

static void relay_problems(struct exam *exam)
{
	const json_t *problem;
	size_t i;

	json_array_foreach(json_object_get(exam->inspection, "problems"), i, problem) {
		const struct port *port = member_port(exam->fabric, problem);
		const char *kind = json_text_of(problem, "kind");

		if (scan_knows_better(exam, kind))
			continue;
		if (!strcmp(kind, "node_unreachable"))
			kind = "node_silent";
		relay(exam, SEVERITY_ERROR, kind, port, json_text_of(problem, "message"));
		if (port)
			exam_explain(exam, port);
	}
	if (json_flag_of(exam->inspection, "truncated"))
		exam_skip(exam, "the rest", "weftd lists only so many findings; --live finds all");
}

static const struct port *held_port(const struct exam *exam, const json_t *item)
{
	const struct node *node =
		fabric_find_node(exam->fabric, strtoull(json_text_of(item, "guid"), NULL, 16));
	unsigned long long num = json_number_of(item, "port");

	return node && num <= node->num_ports ? &node->ports[num] : NULL;
}

/* Begins a finding on a cable or switch that weftd remembers, and that may not be there now. */
static struct finding *report_held(struct exam *exam, enum severity severity, const char *kind,
				   const json_t *item)
{
	const struct port *port = held_port(exam, item);
	struct finding *finding;

	if (port && (port->peer || !port->num))
		return findings_add(&exam->report, severity, kind, port, "%s",
				    say_cable(port).text);
	finding = findings_add(&exam->report, severity, kind, port, "\"%s\"",
			       json_text_of(item, "name"));
	if (json_number_of(item, "port"))
		finding_append(finding, " port %lld to \"%s\" port %lld",
			       json_number_of(item, "port"), json_text_of(item, "peer_name"),
			       json_number_of(item, "peer_port"));
	return finding;
}

static void report_quarantined(struct exam *exam, const json_t *item)
{
	struct finding *finding = report_held(exam, SEVERITY_WARNING, "quarantined", item);
	const struct port *port = held_port(exam, item);

	finding_append(finding, " is quarantined for %s, for %s more%s",
		       json_text_of(item, "reason"),
		       duration_label(1000 * json_number_of(item, "seconds_left")).text,
		       json_flag_of(item, "in_use") ? ", but is in use as the last path" : "");
	finding_advise(finding, "Replace the cable. It returns once it has been quiet.");
	if (port)
		exam_explain(exam, port);
}

static void report_drained(struct exam *exam, const json_t *item)
{
	const char *state = json_text_of(item, "state");
	const struct port *port = held_port(exam, item);
	long long hosts = json_number_of(item, "dependent_hosts");
	bool stalled = !strcmp(state, "stalled");
	struct finding *finding = report_held(
		exam, hosts || stalled ? SEVERITY_WARNING : SEVERITY_NOTE, "drained", item);

	if (hosts)
		finding_append(finding, " is drained, but in use as the last path to %lld host%s",
			       hosts, plural(hosts));
	else if (!*state)
		finding_append(finding,
			       " is listed as drained; only the master knows how far it is");
	else
		finding_append(finding, " is %s",
			       stalled ? "not drained: the drain has stalled" : state);
	finding_advise(finding, "%s",
		       hosts || stalled ?
			       "Do not unplug it yet; see weft status." :
			       "When the work is done, weft undrain puts it back to use.");
	if (port && !port->peer)
		exam_explain(exam, port);
}

static bool is_source(const json_t *item, const json_t *warning)
{
	return json_equal(json_object_get(item, "warning"), warning);
}

static bool has_source(const json_t *items, const json_t *warning)
{
	const json_t *item;
	size_t i;

	json_array_foreach(items, i, item)
		if (is_source(item, warning))
			return true;
	return false;
}

/* These members of the status have checks of their own, and each repeats the warning it gave. */
static bool is_found_elsewhere(const json_t *status, const json_t *warning)
{
	return is_source(json_object_get(status, "perfmgr"), warning) ||
	       has_source(json_object_get(status, "drained"), warning) ||
	       has_source(json_object_get(status, "quarantined"), warning);
}

static void relay_warnings(struct exam *exam)
{
	const char *trouble = json_text_of(json_object_get(exam->status, "database"), "trouble");
	const char *routing = json_text_of(json_object_get(exam->status, "routing"), "warning");
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(exam->status, "warnings"), i, each)
		if (json_is_string(each) && !is_found_elsewhere(exam->status, each))
			relay(exam, SEVERITY_WARNING, "manager", NULL, json_string_value(each));
	if (*trouble)
		finding_advise(
			findings_add(&exam->report, SEVERITY_WARNING, "database", NULL,
				     "weftd cannot store its history: %s", trouble),
			"Check that its state folder is writable and has space, and that no other program locks fabric.db.");
	if (*routing)
		relay(exam, SEVERITY_NOTE, "routing", NULL, routing);
}

static bool is_live_master(const json_t *manager)
{
	return json_flag_of(manager, "answering") &&
	       !strcmp(json_text_of(manager, "state"), "master");
}

/* What check_managers() finds by a scan. */
static void relay_managers(struct exam *exam)
{
	size_t masters = exam->asks_master, listed = masters, i;
	const json_t *others = json_object_get(exam->status, "other_managers"), *each;
	struct finding *finding;

	json_array_foreach(others, i, each) {
		masters += is_live_master(each);
		if (!json_flag_of(each, "answering"))
			finding_advise(findings_add(&exam->report, SEVERITY_WARNING,
						    "manager_silent", NULL,
						    "the subnet manager on \"%s\" does not answer",
						    json_text_of(each, "name")),
				       "It may hang; restart it.");
	}
	if (!masters && !findings_have(&exam->report, "local_port"))
		finding_advise(findings_add(&exam->report, SEVERITY_ERROR, "no_master", NULL,
					    "weftd is %s, and knows of no master",
					    json_text_of(exam->status, "state")),
			       "It may be about to take over; see weft status and its log.");
	if (masters < 2 || findings_have(&exam->report, "two_masters"))
		return;
	finding = findings_add(&exam->report, SEVERITY_ERROR, "two_masters", NULL,
			       "%zu subnet managers are master at once: %s", masters,
			       exam->asks_master ? "this weftd" : "");
	json_array_foreach(others, i, each)
		if (is_live_master(each) && finding_list_next(finding, listed++, masters))
			finding_append(finding, "\"%s\"", json_text_of(each, "name"));
	finding_advise(finding, TWO_MASTERS_ADVICE);
}

void check_daemon(struct exam *exam)
{
	const json_t *item;
	size_t i;

	relay_problems(exam);
	if (exam->status && !exam->session)
		relay_managers(exam);
	json_array_foreach(json_object_get(exam->status, "quarantined"), i, item)
		report_quarantined(exam, item);
	json_array_foreach(json_object_get(exam->status, "drained"), i, item)
		report_drained(exam, item);
	relay_warnings(exam);
}
