/* How the performance manager is joined to the manager, whose repairs it also times. */
#include "sm/perf/private.h"

#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

const double repair_bounds[REPAIR_BUCKETS - 1] = { 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30 };

const struct perf_stats *perf_stats(const struct perf *perf)
{
	return &perf->stats;
}

const struct perf_port *perf_port(const struct perf *perf, const struct port *port)
{
	static const struct perf_port unread;
	const struct perf_port *record =
		perf_is_running(perf) ? ledger_find(perf->ledger, port) : NULL;

	return record ? record : &unread;
}

enum reading perf_reading(const struct perf *perf, const struct port *port)
{
	return port->peer || node_is_switch(port->node) ? perf_port(perf, port)->reading :
							  READING_DOWN;
}

json_t *perf_summary_json(const struct perf *perf)
{
	const struct perf_stats *stats = perf_stats(perf);
	json_t *object = json_pack("{s:b, s:f}", "enabled", perf->core->config->perfmgr,
				   "pass_seconds", stats->pass_seconds);

	json_set_count(object, "interval_seconds", perf_interval_s(perf));
	json_set_count(object, "passes", stats->passes);
	json_set_count(object, "ports", stats->ports);
	json_set_count(object, "failed_ports", stats->failed_ports);
	return object;
}

static void describe(void *arg, json_t *status)
{
	struct perf *perf = arg;
	json_t *summary = perf_summary_json(perf), *warning = NULL;
	size_t failed = perf_stats(perf)->failed_ports;

	json_object_set_new(status, "perfmgr", summary);
	if (!perf->core->config->perfmgr)
		warning = json_string(
			"the performance manager is off (perfmgr FALSE), so there are no port counters; set perfmgr TRUE");
	else if (perf_lacks_membership(perf))
		warning = json_string(NO_MEMBERSHIP);
	else if (perf_is_running(perf) && failed)
		warning = json_sprintf(
			"%zu port%s gave no counters in the last pass; for the reasons, run: weft sql 'SELECT node, port, reading FROM port_counters'",
			failed, plural(failed));
	if (!warning)
		return;
	json_object_set(summary, "warning", warning);
	json_array_append_new(json_object_get(status, "warnings"), warning);
}

static void note_change(struct perf *perf)
{
	if (subnet_is_up(perf->subnet) && core_may_write(perf->core) && !perf->disturbed_at)
		perf->disturbed_at = loop_now(perf->core->loop);
}

static void note_repaired(struct perf *perf)
{
	double seconds = (double)(loop_now(perf->core->loop) - perf->disturbed_at) / NS_PER_SEC;
	size_t bucket = 0;

	while (bucket < REPAIR_BUCKETS - 1 && seconds > repair_bounds[bucket])
		bucket++;
	perf->stats.repairs[bucket]++;
	perf->stats.repair_seconds += seconds;
	perf->repaired_at = loop_now(perf->core->loop);
	perf->disturbed_at = 0;
}

static void on_change(void *self, const struct change *change)
{
	struct perf *perf = self;

	if (change->kind == CHANGE_LINK_DOWN || (change->kind == CHANGE_NODE_READ && change->flag))
		note_change(perf);
	if (change->kind == CHANGE_NODE_READ && change->flag)
		for_each_external_port(port, change->node)
			ledger_forget_silence(perf->ledger, port);
	if (change->kind == CHANGE_CHECKED && change->flag && perf->disturbed_at)
		note_repaired(perf);
	if (change->kind == CHANGE_CHECKED || change->kind == CHANGE_CONFIG)
		pass_note_check(perf->pass);
	if (change->kind == CHANGE_MODEL_DROPPED || change->kind == CHANGE_FOREIGN_WRITE)
		perf->new_master_at = loop_now(perf->core->loop);
	if (change->kind == CHANGE_MODEL_DROPPED) {
		pass_abandon(perf->pass);
		perf->disturbed_at = 0;
	}
}

struct perf *perf_create(struct core *core, struct subnet *subnet, struct routes *routes)
{
	static const struct control_command commands[] = { { .name = "top", .run = top_run },
							   { 0 } };
	static const struct subsystem subsystem = { .on_change = on_change,
						    .describe = describe,
						    .commands = commands };
	struct perf *perf = xmalloc(sizeof(*perf));

	*perf = (struct perf){ .core = core, .subnet = subnet, .routes = routes };
	perf->ledger = ledger_create(perf);
	perf->pass = pass_create(perf);
	perf->rises = rises_create(perf);
	core_register(core, &subsystem, perf);
	return perf;
}

void perf_destroy(struct perf *perf)
{
	pass_destroy(perf->pass);
	rises_destroy(perf->rises);
	ledger_destroy(perf->ledger);
	free(perf);
}
