/* How the configuration is joined to the manager. */
#include "sm/config/private.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/partitions.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/state_dir.h"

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
	sm->reload->readings = task_queue_create(sm);
	sm->reload->surveys = task_queue_create(sm);
	reload_publish_names(sm->config->names, state_dir_path(sm->config->state_dir));
}

static void stop(struct manager *sm)
{
	task_queue_destroy(sm->reload->readings);
	task_queue_destroy(sm->reload->surveys);
	free(sm->reload);
}

/* Lists the partitions, or only finds the patterns that match nothing. */
struct survey {
	struct task task;
	bool lists;
	struct roster *roster;
	json_t *list;
	struct error idle_patterns;
};

static void prepare_survey(struct task *task, struct manager *sm)
{
	struct survey *survey = container_of(task, struct survey, task);

	survey->roster = roster_take(sm, survey->lists);
}

static void run_survey(void *arg)
{
	struct survey *survey = arg;

	if (survey->lists)
		survey->list = roster_list(survey->roster);
	else
		survey->idle_patterns = roster_idle_patterns(survey->roster, NULL);
}

static json_t *finish_survey(struct task *task, struct manager *sm)
{
	struct survey *survey = container_of(task, struct survey, task);
	json_t *list = survey->list;

	survey->list = NULL;
	if (!survey->lists)
		sm->reload->idle_patterns = survey->idle_patterns;
	return list;
}

static void release_survey(void *arg)
{
	struct survey *survey = arg;

	roster_free(survey->roster);
	json_decref(survey->list);
	free(survey);
}

static struct deferred_reply *begin_survey(struct manager *sm, bool lists, struct error *err)
{
	static const struct task_kind kind = { .prepare = prepare_survey,
					       .work = run_survey,
					       .finish = finish_survey,
					       .release = release_survey };
	struct survey *survey = xcalloc(1, sizeof(*survey));

	survey->task.kind = &kind;
	survey->lists = lists;
	return task_queue_add(sm->reload->surveys, &survey->task, err);
}

static void reviewed(struct manager *sm, bool settled)
{
	uint64_t digest = sm->config->partitions->digest;
	struct error unused;

	if (!sm->config->partitions->uses_names || !sm->writing || !sm->up)
		return;
	for_each_node(node, sm->fabric)
		digest += hash_text(0, node->name);
	if (digest != sm->reload->surveyed && begin_survey(sm, false, &unused))
		sm->reload->surveyed = digest;
}

static void node_read(struct manager *sm, struct node *node, bool changed)
{
	if (changed && sm->config->names)
		name_map_apply(sm->config->names, node);
}

static void describe(struct manager *sm, json_t *status)
{
	json_t *warnings = json_object_get(status, "warnings");
	struct error line = sm->reload->idle_patterns;

	json_object_set_new(status, "reloading",
			    json_boolean(!task_queue_is_empty(sm->reload->readings)));
	if (line.text[0] && sm->writing && sm->config->partitions->uses_names)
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

static struct deferred_reply *begin_reload(struct manager *sm, const json_t *request,
					   struct error *err)
{
	return reload_begin(sm, json_flag_of(request, "dry_run"), err);
}

static json_t *run_pending(struct manager *sm, const json_t *request, struct error *err)
{
	return reload_progress(sm);
}

static struct deferred_reply *begin_listing(struct manager *sm, const json_t *request,
					    struct error *err)
{
	return begin_survey(sm, true, err);
}

static const struct control_command commands[] = {
	{ .name = "reload", .changes = true, .begin = begin_reload },
	{ .name = "pending", .run = run_pending },
	{ .name = "partitions", .begin = begin_listing },
	{ 0 },
};

const struct part config_part = {
	.start = start,
	.stop = stop,
	.node_read = node_read,
	.reviewed = reviewed,
	.reconfigured = shared_compare,
	.describe = describe,
	.commands = commands,
};
