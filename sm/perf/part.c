/* How the performance manager is joined to the manager, whose repairs it also times. */
#include "sm/perf/private.h"

#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

const double repair_bounds[REPAIR_BUCKETS - 1] = { 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30 };

const struct perf_stats *perf_stats(const struct manager *sm)
{
	return &sm->perf->stats;
}

const struct perf_port *perf_port(const struct manager *sm, const struct port *port)
{
	static const struct perf_port unread;
	const struct perf_port *record =
		perf_is_running(sm) ? ledger_find(sm->perf->ledger, port) : NULL;

	return record ? record : &unread;
}

enum reading perf_reading(const struct manager *sm, const struct port *port)
{
	return port->peer || node_is_switch(port->node) ? perf_port(sm, port)->reading :
							  READING_DOWN;
}

json_t *perf_summary_json(const struct manager *sm)
{
	const struct perf_stats *stats = perf_stats(sm);
	json_t *object = json_pack("{s:b, s:f}", "enabled", sm->config->perfmgr, "pass_seconds",
				   stats->pass_seconds);

	json_set_count(object, "interval_seconds", perf_interval_s(sm));
	json_set_count(object, "passes", stats->passes);
	json_set_count(object, "ports", stats->ports);
	json_set_count(object, "failed_ports", stats->failed_ports);
	return object;
}

static void describe(struct manager *sm, json_t *status)
{
	json_t *summary = perf_summary_json(sm), *warning = NULL;
	size_t failed = perf_stats(sm)->failed_ports;

	json_object_set_new(status, "perfmgr", summary);
	if (!sm->config->perfmgr)
		warning = json_string(
			"the performance manager is off (perfmgr FALSE), so there are no port counters; set perfmgr TRUE");
	else if (perf_is_running(sm) && failed)
		warning = json_sprintf(
			"%zu port%s gave no counters in the last pass; see the column reading of the view port_counters",
			failed, plural(failed));
	if (!warning)
		return;
	json_object_set(summary, "warning", warning);
	json_array_append_new(json_object_get(status, "warnings"), warning);
}

static void note_change(struct manager *sm)
{
	if (sm->up && sm->writing && !sm->perf->disturbed_at)
		sm->perf->disturbed_at = loop_now(sm->loop);
}

static void on_link_down(struct manager *sm, struct port *port, struct port *peer)
{
	note_change(sm);
}

static void on_node_read(struct manager *sm, struct node *node, bool changed)
{
	if (changed)
		note_change(sm);
}

static void note_repaired(struct perf *perf)
{
	double seconds = (double)(loop_now(perf->sm->loop) - perf->disturbed_at) / NS_PER_SEC;
	size_t bucket = 0;

	while (bucket < REPAIR_BUCKETS - 1 && seconds > repair_bounds[bucket])
		bucket++;
	perf->stats.repairs[bucket]++;
	perf->stats.repair_seconds += seconds;
	perf->disturbed_at = 0;
}

static void review(struct manager *sm)
{
	pass_review(sm->perf->pass);
}

static void on_reviewed(struct manager *sm, bool settled)
{
	if (settled && sm->perf->disturbed_at)
		note_repaired(sm->perf);
	review(sm);
}

static void forget(struct manager *sm)
{
	pass_abandon(sm->perf->pass);
	sm->perf->disturbed_at = 0;
}

static void start(struct manager *sm)
{
	sm->perf = xcalloc(1, sizeof(*sm->perf));
	sm->perf->sm = sm;
	sm->perf->ledger = ledger_create(sm->perf);
	sm->perf->pass = pass_create(sm->perf);
}

static void stop(struct manager *sm)
{
	pass_destroy(sm->perf->pass);
	ledger_destroy(sm->perf->ledger);
	free(sm->perf);
}

static const struct control_command commands[] = { { .name = "top", .run = top_run }, { 0 } };

const struct part perf_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.node_read = on_node_read,
	.link_down = on_link_down,
	.reviewed = on_reviewed,
	.reconfigured = review,
	.describe = describe,
	.commands = commands,
};
