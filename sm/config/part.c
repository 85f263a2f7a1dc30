/* How the configuration is joined to the manager. */
#include "sm/config/private.h"

#include <string.h>

#include "fabric/name_map.h"
#include "util/alloc.h"
#include "util/json.h"

/* Where records clash the later one wins, and a live LID wins over both. */
static void add_old_lids(struct manager *sm)
{
	const struct sm_config *config = sm->config;
	struct lid_record *stored, *all, *old;
	size_t count = lid_table_export(sm->lids, &stored), total = count + config->num_old_lids;

	all = xcalloc(total, sizeof(*all));
	old = all + (config->honor_guid2lid_file ? count : 0);
	if (count)
		memcpy(all + (config->honor_guid2lid_file ? 0 : config->num_old_lids), stored,
		       count * sizeof(*all));
	for (size_t i = 0; i < config->num_old_lids; i++) {
		old[i].port_guid = config->old_lids[i].guid;
		old[i].lid = config->old_lids[i].value;
	}
	lid_table_destroy(sm->lids);
	sm->lids = lid_table_create(all, total, loop_wall_ms(sm->loop));
	free(stored);
	free(all);
}

static void start(struct manager *sm)
{
	sm->reload = xcalloc(1, sizeof(*sm->reload));
	if (sm->config->num_old_lids)
		add_old_lids(sm);
	reload_names(sm);
}

static void stop(struct manager *sm)
{
	free(sm->reload);
}

static void node_read(struct manager *sm, struct node *node, bool changed)
{
	if (changed && sm->config->names)
		name_map_apply(sm->config->names, node);
}

static void describe(struct manager *sm, json_t *status)
{
	json_t *warnings = json_object_get(status, "warnings");
	struct error line = membership_idle_patterns(sm, sm->config);

	if (line.text[0])
		json_array_append_new(warnings, json_line(line.text));
	if (sm->reload->failure.text[0]) {
		error_format(&line,
			     "the last reload failed, so the files are not what is in force: %s",
			     sm->reload->failure.text);
		json_array_append_new(warnings, json_line(line.text));
	}
	if (sm->self.state == SM_STANDBY && config_differences(sm)[0])
		json_array_append_new(warnings,
				      json_sprintf("the master is configured differently: %s",
						   config_differences(sm)));
	if (sm->reload->postponed.text[0])
		json_array_append_new(warnings, json_sprintf("only a restart of weftd changes %s",
							     sm->reload->postponed.text));
}

static json_t *run_reload(struct manager *sm, const json_t *request, struct error *err)
{
	return reload_run(sm, json_flag_of(request, "dry_run"));
}

static json_t *run_pending(struct manager *sm, const json_t *request, struct error *err)
{
	return reload_progress(sm);
}

static json_t *run_partitions(struct manager *sm, const json_t *request, struct error *err)
{
	return membership_list(sm);
}

static const struct control_command commands[] = {
	{ .name = "reload", .changes = true, .run = run_reload },
	{ .name = "pending", .run = run_pending },
	{ .name = "partitions", .run = run_partitions },
	{ 0 },
};

const struct part config_part = {
	.start = start,
	.stop = stop,
	.node_read = node_read,
	.reconfigured = shared_compare,
	.describe = describe,
	.commands = commands,
};
