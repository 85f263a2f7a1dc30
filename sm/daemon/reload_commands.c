/* The commands that read the configuration, and what they leave to report. */
#include "sm/daemon/reload.h"

#include <string.h>

#include "sm/config/partitions.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/state_dir.h"

/* Lists the partitions, or only finds the patterns that match nothing. */
struct survey {
	struct task task;
	bool lists;
	struct roster *roster;
	json_t *list;
	struct line idle_patterns;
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

static void check_patterns(struct manager *sm)
{
	uint64_t digest = sm->config->partitions->digest;
	struct error unused;

	if (!sm->config->partitions->uses_names || !core_may_write(sm->core) ||
	    !subnet_is_up(sm->subnet))
		return;
	for_each_node(node, subnet_fabric(sm->subnet))
		digest += hash_text(0, node->name);
	if (digest != sm->reload->surveyed && begin_survey(sm, false, &unused))
		sm->reload->surveyed = digest;
}

static void on_change(void *self, const struct change *change)
{
	if (change->kind == CHANGE_CHECKED)
		check_patterns(self);
}

static void describe(void *arg, json_t *status)
{
	struct manager *sm = arg;
	json_t *warnings = json_object_get(status, "warnings");
	struct line line = sm->reload->idle_patterns;

	json_object_set_new(status, "reloading",
			    json_boolean(!task_queue_is_empty(sm->reload->readings)));
	if (line.text[0] && core_may_write(sm->core) && sm->config->partitions->uses_names)
		json_array_append_new(warnings, json_line(line.text));
	if (sm->reload->failure.text[0]) {
		line_format(&line,
			    "the last reload failed, so the files are not what is in force: %s",
			    sm->reload->failure.text);
		json_array_append_new(warnings, json_line(line.text));
	}
	if (sm->reload->postponed.text[0])
		status_warn(status, "only a restart of weftd changes %s",
			    sm->reload->postponed.text);
}

static struct deferred_reply *begin_reload(void *arg, const json_t *request, struct error *err)
{
	struct manager *sm = arg;

	return reload_begin(sm, json_flag_of(request, "dry_run"), err);
}

static json_t *run_pending(void *arg, const json_t *request, struct error *err)
{
	struct manager *sm = arg;

	return reload_progress(sm);
}

static struct deferred_reply *begin_listing(void *arg, const json_t *request, struct error *err)
{
	struct manager *sm = arg;

	return begin_survey(sm, true, err);
}

static const struct control_command commands[] = {
	{ .name = "reload", .changes = true, .begin = begin_reload },
	{ .name = "pending", .run = run_pending },
	{ .name = "partitions", .begin = begin_listing },
	{ 0 },
};

void reload_start(struct manager *sm)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .describe = describe,
						    .commands = commands };

	sm->reload = xcalloc(1, sizeof(*sm->reload));
	core_register(sm->core, &subsystem, sm);
	sm->reload->readings = task_queue_create(sm);
	sm->reload->surveys = task_queue_create(sm);
	reload_publish_names(sm->config->names, state_dir_path(sm->config->state_dir));
}

void reload_stop(struct manager *sm)
{
	task_queue_destroy(sm->reload->readings);
	task_queue_destroy(sm->reload->surveys);
	free(sm->reload);
}
