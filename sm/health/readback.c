/* Surveys the fabric again and again, and sooner when cables or the master have changed. */
#include "sm/health/readback.h"

#include "fabric/health/between.h"
#include "fabric/health/exam.h"
#include "sm/ha/takeover/survey.h"
#include "util/alloc.h"
#include "util/json.h"

/* The master is given this long to route anew. */
#define QUIET_TIME (3 * NS_PER_SEC)
/* Between two readings: at least this, and this many times as long as the last one took. */
#define PAUSE	     (60 * NS_PER_SEC)
#define PAUSE_FACTOR 4

#define MOST_FINDINGS 100

struct readback {
	struct ha *ha;
	struct core *core;
	struct subnet *subnet;
	struct timer due;
	struct surveyor *surveyor;
	struct survey *last;
	uint64_t began;
	int64_t began_ms, read_ms;
	bool is_disturbed;	     /* since the reading began */
	json_t *findings, *suspects; /* by id: those seen twice, and once */
	/* The job's. */
	struct job *job;
	struct survey *fresh;
	json_t *fresh_findings;
};

static int survey_entry(const struct node *node, unsigned lid, void *arg)
{
	const struct survey *survey = arg;
	int sw = survey ? route_graph_find_switch(survey->graph, node->guid) : ROUTE_NONE;
	const struct node *copy =
		sw == ROUTE_NONE ? NULL : fabric_find_node(survey->fabric, node->guid);

	if (!copy || ((const struct surveyed_node *)copy->owner)->is_silent ||
	    lid > survey->graph->top_lid)
		return PATH_ENTRY_UNKNOWN;
	return route_lft(survey->lfts, sw)[lid];
}

int readback_route(const struct node *node, unsigned lid, void *readback)
{
	return survey_entry(node, lid, ((struct readback *)readback)->last);
}

const uint16_t *readback_keys(const struct readback *readback, const struct port *port,
			      size_t *count)
{
	static const uint16_t open[] = { PKEY_DEFAULT | PKEY_FULL_MEMBER };
	const struct port *copy =
		readback->last ? fabric_find_port(readback->last->fabric, port->guid) : NULL;

	*count = !copy ? 0 : port->node->partition_cap ? surveyed(copy)->num_pkeys : 1;
	return !copy ? NULL : port->node->partition_cap ? surveyed(copy)->pkeys : open;
}

int64_t readback_time_ms(const struct readback *readback)
{
	return readback->read_ms;
}

json_t *readback_findings(const struct readback *readback)
{
	json_t *list = json_array(), *finding;
	const char *id;

	json_object_foreach(readback->findings, id, finding)
		json_array_append_new(list, json_deep_copy(finding));
	return list;
}

static void follow_routes(struct exam *exam, struct survey *survey, const struct port **hosts,
			  size_t count)
{
	struct between between;

	between_walk(&between, exam->fabric, hosts, count, survey_entry, survey);
	if (between.lost) {
		struct finding *finding =
			findings_add(&exam->report, SEVERITY_ERROR, "unreachable", between.to, "%s",
				     between_explain(&between, survey_entry, survey).text);

		finding->subject = 0; /* that port is only an example */
		finding_advise(finding, UNROUTED_ADVICE);
	}
	between_clear(&between);
}

static void compare_keys(struct exam *exam, const struct port **hosts, size_t count)
{
	struct pkey_table *tables = xcalloc(count + 1, sizeof(*tables));

	for (size_t i = 0; i < count; i++) {
		const struct surveyed_end *end = surveyed(hosts[i]);

		tables[i].port = hosts[i];
		if (!end->pkeys || ((const struct surveyed_node *)hosts[i]->node->owner)->is_silent)
			continue;
		tables[i].keys = xcalloc(end->num_pkeys, sizeof(*end->pkeys));
		for (unsigned index = 0; index < end->num_pkeys; index++)
			if (end->pkeys[index])
				tables[i].keys[tables[i].count++] = end->pkeys[index];
	}
	check_pkeys(exam, tables, count);
	while (count)
		free(tables[--count].keys);
	free(tables);
}

static void examine(void *arg)
{
	struct readback *readback = arg;
	struct exam exam = { .fabric = readback->fresh->fabric };
	const struct port **hosts = NULL;
	size_t count = 0, capacity = 0;

	for_each_node(node, exam.fabric) {
		for_each_external_port(port, node) {
			if (!node_is_host(node) || !lid_is_unicast(port->info.lid))
				continue;
			hosts = xgrow(hosts, &capacity, count + 1, sizeof(*hosts));
			hosts[count++] = port;
		}
	}
	follow_routes(&exam, readback->fresh, hosts, count);
	compare_keys(&exam, hosts, count);
	readback->fresh_findings = findings_to_json(&exam.report);
	exam_clear(&exam);
	free(hosts);
}

static void sort_findings(struct readback *readback)
{
	json_t *findings = json_object(), *suspects = json_object(), *each;
	size_t i;

	json_array_foreach(readback->fresh_findings, i, each) {
		const char *id = json_text_of(each, "id");

		if (i < MOST_FINDINGS && (json_object_get(readback->findings, id) ||
					  json_object_get(readback->suspects, id)))
			json_object_set(findings, id, each);
		else if (i < MOST_FINDINGS && !readback->is_disturbed)
			json_object_set(suspects, id, each);
	}
	json_decref(readback->findings);
	json_decref(readback->suspects);
	json_decref(readback->fresh_findings);
	readback->findings = findings;
	readback->suspects = suspects;
	readback->fresh_findings = NULL;
}

static void on_examined(void *arg)
{
	struct readback *readback = arg;
	uint64_t took = loop_now(readback->core->loop) - readback->began;

	readback->job = NULL;
	survey_release(readback->last);
	readback->last = readback->fresh;
	readback->fresh = NULL;
	readback->read_ms = readback->began_ms;
	sort_findings(readback);
	timer_start(&readback->due, readback->is_disturbed || json_object_size(readback->suspects) ?
					    MAX(QUIET_TIME, took) :
					    MAX(PAUSE, PAUSE_FACTOR * took));
}

static void on_surveyed(struct survey *survey, void *arg)
{
	struct readback *readback = arg;

	readback->surveyor = NULL;
	readback->fresh = survey;
	readback->job = job_start(readback->core->loop, examine, on_examined, readback);
}

static void begin(void *arg)
{
	struct readback *readback = arg;

	/* Routes may seem lost only because the model lags, so a sweep must come in between. */
	bool is_early = json_object_size(readback->suspects) &&
			loop_now(readback->core->loop) - readback->began <
				subnet_model_age(readback->subnet);

	if (is_early || !subnet_is_whole(readback->subnet) || subnet_is_alone(readback->subnet)) {
		timer_start(&readback->due, NS_PER_SEC / 4);
		return;
	}
	readback->is_disturbed = false;
	readback->began = loop_now(readback->core->loop);
	readback->began_ms = loop_wall_ms(readback->core->loop);
	readback->surveyor =
		survey_start(readback->ha, SURVEY_ROUTES | SURVEY_PKEYS, on_surveyed, readback);
}

static void on_change(void *self, const struct change *change)
{
	struct readback *readback = self;

	if (change->kind != CHANGE_MODEL || !readback->began)
		return;
	readback->is_disturbed = true;
	json_object_clear(readback->suspects);
	if (timer_pending(&readback->due))
		timer_start_within(&readback->due, QUIET_TIME);
}

struct readback *readback_create(struct ha *ha, struct core *core, struct subnet *subnet)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct readback *readback = xmalloc(sizeof(*readback));

	*readback = (struct readback){ .ha = ha,
				       .core = core,
				       .subnet = subnet,
				       .findings = json_object(),
				       .suspects = json_object() };
	timer_init(&readback->due, core->loop, begin, readback);
	timer_start(&readback->due, 0);
	core_register(core, &subsystem, readback);
	return readback;
}

void readback_destroy(struct readback *readback)
{
	timer_stop(&readback->due);
	if (readback->surveyor)
		survey_cancel(readback->surveyor);
	if (readback->job)
		job_cancel(readback->job);
	survey_release(readback->fresh);
	survey_release(readback->last);
	json_decref(readback->findings);
	json_decref(readback->suspects);
	json_decref(readback->fresh_findings);
	free(readback);
}
