/* The command that shows the policy, or an earlier generation of it. */
#include "sm/daemon/private.h"

#include "sm/daemon/tasks.h"
#include "sm/policy/archive.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/state_dir.h"

struct history {
	struct manager *sm;
	struct task_queue *queue;
};

struct inquiry {
	struct task task;
	uint64_t generation; /* 0 for what is in force */
	bool wants_files;
	char *state_dir;
	struct policy *latest, *in_force;
	json_t *reply;
};

static json_t *list_items(const struct policy *policy, bool with_files)
{
	json_t *items = json_object();

	for_each_item(item) {
		const json_t *stored = items_get(policy->items, item);
		json_t *value = item_of(policy->settings, item, NULL);

		json_object_set_new(value, "source",
				    json_string(!stored			       ? "default" :
						policy_has_found(policy, item) ? "fabric" :
										 "settings"));
		json_object_set_new(value, "has_file",
				    json_boolean(json_object_get(stored, "file")));
		if (with_files)
			json_object_set(value, "file", json_object_get(stored, "file"));
		json_object_set_new(items, item_name(item), value);
	}
	return items;
}

static json_t *list_drains(const struct policy *policy)
{
	json_t *drains = json_array(), *drain;
	const char *key;

	json_object_foreach(json_object_get(policy->items, POLICY_DRAINS), key, drain)
		json_array_append(drains, drain);
	return drains;
}

/* Where two histories were merged, each has used the same numbers, and the disk has one of them. */
static bool is_kept(const char *state_dir, const json_t *log, const json_t *entry)
{
	uint64_t generation = json_number_of(entry, "generation");
	size_t i, uses = 0;
	struct policy *stored;
	struct error unused;
	const json_t *other;
	bool is_same;

	json_array_foreach(log, i, other)
		uses += (uint64_t)json_number_of(other, "generation") == generation;
	if (uses == 1)
		return archive_has(state_dir, generation);
	stored = archive_read(state_dir, generation, &unused);
	is_same = stored && json_equal(policy_last_change(stored), entry);
	policy_release(stored);
	return is_same;
}

static json_t *list_history(const struct policy *policy, const char *state_dir)
{
	json_t *log = policy_history(policy), *history = json_array(), *entry;
	size_t i;

	json_array_foreach(log, i, entry)
		json_array_append_new(history,
				      json_pack("{s:I, s:I, s:o, s:O?, s:b}", "generation",
						json_number_of(entry, "generation"), "time_ms",
						json_number_of(entry, "time_ms"), "change",
						json_line(policy_describe_change(entry).text),
						"set_aside", json_object_get(entry, "set_aside"),
						"kept", is_kept(state_dir, log, entry)));
	json_decref(log);
	return history;
}

static void work(void *arg)
{
	struct inquiry *inquiry = arg;
	struct error err;
	struct policy *shown = inquiry->generation ?
				       archive_read(inquiry->state_dir, inquiry->generation, &err) :
				       policy_hold(inquiry->in_force);
	const struct policy *numbered = inquiry->generation ? shown : inquiry->latest;

	if (shown)
		inquiry->reply = json_pack(
			"{s:I, s:o, s:o, s:o}", "generation", (json_int_t)numbered->generation,
			"items", list_items(shown, inquiry->wants_files), "drains",
			list_drains(shown), "history", list_history(numbered, inquiry->state_dir));
	else
		inquiry->reply = json_pack("{s:o}", "error", json_line(err.text));
	policy_release(shown);
}

static json_t *finish(struct task *task, struct manager *sm)
{
	return json_take(&container_of(task, struct inquiry, task)->reply);
}

static void release(void *arg)
{
	struct inquiry *inquiry = arg;

	policy_release(inquiry->latest);
	policy_release(inquiry->in_force);
	json_decref(inquiry->reply);
	free(inquiry->state_dir);
	free(inquiry);
}

static struct deferred_reply *begin_inquiry(void *arg, const json_t *request, struct error *err)
{
	static const struct task_kind kind = { .work = work, .finish = finish, .release = release };
	const struct history *history = arg;
	const struct manager *sm = history->sm;
	struct inquiry *inquiry;

	if (!keeper_in_force(sm->keeper)) {
		error_format(
			err, "%s",
			core_is_observer(sm->core) ?
				"this weftd is an observer, which has no policy" :
				"this weftd has no policy yet; it gets one from a Weft master, or makes one when it becomes master");
		return NULL;
	}
	inquiry = xmalloc(sizeof(*inquiry));
	*inquiry = (struct inquiry){ .task.kind = &kind,
				     .generation = json_number_of(request, "generation"),
				     .wants_files = json_flag_of(request, "files"),
				     .state_dir = xstrdup(state_dir_path(sm->config->state_dir)),
				     .latest = policy_hold(keeper_latest(sm->keeper)),
				     .in_force = policy_hold(keeper_in_force(sm->keeper)) };
	return task_queue_add(history->queue, &inquiry->task, err);
}

struct history *history_create(struct manager *sm)
{
	static const struct control_command commands[] = {
		{ .name = "policy", .begin = begin_inquiry }, { 0 }
	};
	static const struct subsystem subsystem = { .commands = commands };
	struct history *history =
		xmemdup(&(struct history){ sm, task_queue_create(sm) }, sizeof(*history));

	core_register(sm->core, &subsystem, history);
	return history;
}

void history_destroy(struct history *history)
{
	task_queue_destroy(history->queue);
	free(history);
}
