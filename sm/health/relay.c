/* Makes findings of what the subsystems know to be wrong, and of the cables that routes avoid. */
#include "sm/health/checkup.h"

#include <ctype.h>
#include <string.h>

#include "util/hash.h"
#include "util/text.h"
#include "util/when.h"

/* Counts and times in it may change. */
static uint64_t subject_of_line(const char *line)
{
	uint64_t subject = 0;

	for (const char *word = line; *word; word += strspn(word, " ")) {
		size_t length = strcspn(word, " ");

		if (!isdigit((unsigned char)*word) || word[1] == 'x')
			subject = hash_bytes(subject, word, length);
		word += length;
	}
	return subject;
}

static struct finding *relay(struct exam *exam, enum severity severity, const char *kind,
			     const struct port *about, const char *line)
{
	struct finding *finding = findings_add(&exam->report, severity, kind, about, "%s", line);

	finding_split_advice(finding);
	if (!about)
		finding->subject = subject_of_line(line);
	return finding;
}

/* Maps the address of each port that has lost its cable to the end that it led to. */
static void index_former_ends(const struct checkup *checkup, struct guid_map *former)
{
	json_t *loss, *end;
	const char *key;
	size_t i;

	json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
		const json_t *ends = json_object_get(loss, "ends");

		json_array_foreach(ends, i, end)
			if (end_port(checkup->fabric, end))
				guid_map_put(former, (uintptr_t)end_port(checkup->fabric, end),
					     json_array_get(ends, !i));
	}
}

/* A node that has not answered since the start has no name in the model. */
static void name_silent_node(json_t *problem, const json_t *end)
{
	const char *message = json_text_of(problem, "message");
	int length = (int)(strstr(message, "; ") ? strstr(message, "; ") - message :
						   (ptrdiff_t)strlen(message));

	json_object_set_new(problem, "message",
			    json_sprintf("%.*s, and was \"%s\"%s", length, message,
					 json_text_of(end, "name"), message + length));
}

static void relay_problem(struct checkup *checkup, const struct listed_problem *listed,
			  const struct guid_map *former)
{
	struct exam *exam = &checkup->exam;
	const struct port *port = listed_problem_port(listed, exam->fabric);
	bool is_unread = !strcmp(listed->kind, "node_unreachable");
	const char *kind = is_unread ? "node_silent" : listed->kind;
	const json_t *end = is_unread && port ? guid_map_get(former, (uintptr_t)port) : NULL;
	struct finding *finding;
	json_t *problem;

	if (port)
		exam_explain(exam, port);
	if (!exam_has_room(exam, SEVERITY_ERROR, kind))
		return;
	problem = listed_problem_json(listed);
	if (end)
		name_silent_node(problem, end);
	finding = relay(exam, SEVERITY_ERROR, kind, port, json_text_of(problem, "message"));
	involve_host(finding, end);
	json_object_set_new(checkup->problem_lines, finding_id(finding).text, problem);
}

void relay_problems(struct checkup *checkup)
{
	struct guid_map former = { 0 };

	if (checkup->problems.count)
		index_former_ends(checkup, &former);
	for (size_t i = 0; i < checkup->problems.count; i++)
		relay_problem(checkup, &checkup->problems.items[i], &former);
	guid_map_clear(&former);
}

/* Begins a finding on a cable or switch that weftd remembers, and that may not be there now. */
static struct finding *report_held(struct exam *exam, enum severity severity, const char *kind,
				   const json_t *item)
{
	const struct port *port = end_port(exam->fabric, item);
	struct finding *finding;
	bool is_there = port && (port->peer || !port->num);

	if (is_there)
		finding = findings_add(&exam->report, severity, kind, port, "%s",
				       say_cable(port).text);
	else
		finding = findings_add(&exam->report, severity, kind, port, "\"%s\"",
				       json_text_of(item, "name"));
	finding->subject = hash_number(end_guid(item), json_number_of(item, "port"));
	if (!is_there && json_number_of(item, "port"))
		finding_append(finding, " port %lld to \"%s\" port %lld",
			       json_number_of(item, "port"), json_text_of(item, "peer_name"),
			       json_number_of(item, "peer_port"));
	return finding;
}

static void report_quarantined(struct exam *exam, const json_t *item)
{
	struct finding *finding = report_held(exam, SEVERITY_WARNING, "quarantined", item);
	const struct port *port = end_port(exam->fabric, item);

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
	const struct port *port = end_port(exam->fabric, item);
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

void relay_warnings(struct checkup *checkup)
{
	const json_t *status = checkup->status, *each;
	const char *trouble = json_text_of(status, "database_trouble");
	const char *routing = json_text_of(status, "routing_warning");
	struct exam *exam = &checkup->exam;
	size_t i;

	json_array_foreach(json_object_get(status, "quarantined"), i, each)
		report_quarantined(exam, each);
	json_array_foreach(json_object_get(status, "drained"), i, each)
		report_drained(exam, each);
	json_array_foreach(json_object_get(status, "warnings"), i, each)
		if (json_is_string(each) && !is_found_elsewhere(status, each))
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

void relay_managers(struct checkup *checkup)
{
	size_t masters = checkup->is_master, listed = masters, i;
	const json_t *others = json_object_get(checkup->status, "other_managers"), *each;
	struct exam *exam = &checkup->exam;
	struct finding *finding;
	const struct port *master = NULL;

	json_array_foreach(others, i, each) {
		const struct port *port = fabric_find_port(exam->fabric, end_guid(each));

		masters += is_live_master(each);
		master = is_live_master(each) ? port : master;
		if (json_flag_of(each, "answering"))
			continue;
		finding = findings_add(&exam->report, SEVERITY_WARNING, "manager_silent",
				       port ? port->node->ports : NULL,
				       "the subnet manager on \"%s\" does not answer",
				       json_text_of(each, "name"));
		finding->subject = end_guid(each);
		finding_advise(finding, "It may hang; restart it.");
	}
	exam->unmanaged = !masters;
	if (!masters && checkup->sees_fabric)
		finding_advise(
			findings_add(&exam->report, SEVERITY_ERROR, "no_master", NULL,
				     "no subnet manager is master"),
			"%s",
			checkup->is_observer ?
				"Start one. Until then no port is set up and no fault repaired." :
				"This weftd may be about to take over; see weft status and its log.");
	if (masters == 1 && master && checkup->is_observer && checkup->sees_fabric)
		check_followers(exam, master);
	if (masters < 2 || findings_have(&exam->report, "two_masters"))
		return;
	finding = findings_add(&exam->report, SEVERITY_ERROR, "two_masters", NULL,
			       "%zu subnet managers are master at once: %s", masters,
			       checkup->is_master ? "this weftd" : "");
	json_array_foreach(others, i, each)
		if (is_live_master(each) && finding_list_next(finding, listed++, masters))
			finding_append(finding, "\"%s\"", json_text_of(each, "name"));
	finding_advise(finding, TWO_MASTERS_ADVICE);
}

void relay_requests(struct checkup *checkup)
{
	struct exam *exam = &checkup->exam;
	struct finding *finding;
	const json_t *each;
	size_t i;

	json_array_foreach(
		json_object_get(json_object_get(checkup->status, "sa"), "lasting_refusals"), i,
		each) {
		const struct port *port = member_port(exam->fabric, each);

		if (!port)
			continue;
		finding = findings_add(&exam->report, SEVERITY_WARNING, "sa_refusal", port,
				       "the SA keeps refusing the %s of %s: %s",
				       json_text_of(each, "record"), say_port(port).text,
				       json_text_of(each, "why"));
		finding->subject = strtoull(json_text_of(each, "topic"), NULL, 16);
		finding_split_advice(finding);
		if (!finding->advice)
			finding_advise(
				finding,
				"Change the partition or the group, or what the host asks for.");
	}
	json_array_foreach(json_object_get(checkup->status, "idle_ports"), i, each) {
		finding = findings_add(&exam->report, SEVERITY_WARNING, "unmanaged_port", NULL,
				       "this host's %s has link, but no manager has set it up",
				       json_text_of(each, "name"));
		finding->subject = end_guid(each);
		finding_advise(finding,
			       "It leads to another subnet; start the service weftd@%s for it.",
			       json_text_of(each, "guid"));
	}
	json_array_foreach(json_object_get(checkup->status, "table_findings"), i, each)
		findings_add_json(&exam->report, each);
}
