/* Reads and checks everything, stores the keys, and only then replaces the configuration. */
#include "sm/daemon/reload.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/options.h"
#include "sm/config/qos_policy.h"
#include "sm/subnet/keys.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/state_dir.h"
#include "util/work.h"

#define PENDING_LISTED 100

#define SM_KEY_ADVICE \
	"managers with different sm_keys can both become master, so stop every standby, restart the master, then start the standbys"

static void append_name(struct line *list, const char *name)
{
	line_format(list, "%s%s%s", list->text, list->text[0] ? ", " : "", name);
}

static json_t *lines_of(const struct report *report, int level)
{
	json_t *lines = json_array();

	for (size_t i = 0; i < report->count; i++)
		if (report->lines[i].level == level)
			json_array_append_new(lines, json_line(report->lines[i].text));
	return lines;
}

static json_t *changed_keys(const struct sm_config *old, const struct sm_config *fresh,
			    bool needs_restart)
{
	json_t *keys = json_array();

	for_each_option(row)
		if (row->needs_restart == needs_restart && option_differs(old, fresh, row))
			json_array_append_new(keys, json_string(row->key));
	return keys;
}

static void describe_changes(const struct manager *sm, const struct sm_config *fresh, json_t *reply)
{
	const struct sm_config *old = sm->config;
	json_t *changed = changed_keys(old, fresh, false);

	if (old->partitions->digest != fresh->partitions->digest ||
	    partitions_group_digest(old->partitions) != partitions_group_digest(fresh->partitions))
		json_array_append_new(changed, json_string("partitions"));
	if (qos_policy_digest(old->qos_policy) != qos_policy_digest(fresh->qos_policy))
		json_array_append_new(changed, json_string("QoS policy"));
	if (name_map_digest(old->names) != name_map_digest(fresh->names))
		json_array_append_new(changed, json_string("node names"));
	json_object_set_new(reply, "changed", changed);
	json_object_set_new(reply, "needs_restart", changed_keys(old, fresh, true));
}

static struct line join_names(const json_t *names)
{
	struct line list = { "" };
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		append_name(&list, json_string_value(name));
	return list;
}

void reload_publish_names(const struct name_map *names, const char *state_dir)
{
	struct error err;

	if (name_map_publish(names, state_dir, &err))
		log_warning("commands will not show weftd's node names: %s", err.text);
}

/* A new policy costs a round of routing. What its files say cannot be compared. */
static bool routes_alike(const struct sm_config *old, const struct sm_config *fresh)
{
	static const char *const files[] = { "lfts_file", "root_guid_file", "cn_guid_file",
					     "guid_routing_order_file" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (*(char **)option_member(old, option_find(files[i])) ||
		    *(char **)option_member(fresh, option_find(files[i])))
			return false;
	return config_has_qos_classes(old) == config_has_qos_classes(fresh) &&
	       !option_differs(old, fresh, option_find("routing_engine"));
}

/* Leaves the old configuration in @fresh. */
static int commit(struct manager *sm, struct sm_config *fresh, struct error *err)
{
	struct sm_config old;

	if (keys_adopt(sm->subnet, fresh, err))
		return -1;
	for_each_option(row)
		if (row->needs_restart)
			option_swap(sm->config, fresh, row);
	old = *sm->config;
	*sm->config = *fresh;
	*fresh = old;
	if (routes_alike(&old, sm->config)) {
		fresh->route_policy = sm->config->route_policy;
		sm->config->route_policy = old.route_policy;
	}
	core_post(sm->core, CHANGE_CONFIG);
	return 0;
}

static void announce(struct manager *sm, const struct report *report, const json_t *reply)
{
	struct line changed = join_names(json_object_get(reply, "changed"));
	const json_t *first_error = json_array_get(json_object_get(reply, "errors"), 0);
	struct reload *reload = sm->reload;
	const json_t *key;
	size_t i;

	report_log(report);
	error_format(&reload->failure, "%s", first_error ? json_string_value(first_error) : "");
	if (first_error) {
		journal(sm->core, LOG_ERR, "reload_failed", NULL, NULL,
			"the configuration stays as it was: %s", reload->failure.text);
		return;
	}
	reload->postponed = join_names(json_object_get(reply, "needs_restart"));
	json_array_foreach(json_object_get(reply, "needs_restart"), i, key)
		if (!strcmp(json_string_value(key), "sm_key"))
			line_format(&reload->postponed, "%s; " SM_KEY_ADVICE,
				    reload->postponed.text);
	journal(sm->core, LOG_INFO, "reloaded", NULL, NULL, "reloaded the configuration; %s%s",
		changed.text[0] ? "changed: " : "no setting has changed", changed.text);
	if (reload->postponed.text[0])
		log_warning("only a restart of weftd changes %s", reload->postponed.text);
}

struct file_reading {
	struct task task;
	bool dry_run;
	char *state_dir;
	struct roster *roster;
	struct sm_config fresh;
	struct report report;
	struct line idle_patterns;
	json_t *reply;
};

static void prepare(struct task *task, struct manager *sm)
{
	struct file_reading *reading = container_of(task, struct file_reading, task);

	config_init_like(&reading->fresh, sm->config);
	reading->state_dir = xstrdup(state_dir_path(sm->config->state_dir));
	reading->roster = roster_take(sm, false);
	reading->reply = json_object();
}

static void read_files(void *arg)
{
	struct file_reading *reading = arg;

	if (config_load(&reading->fresh, &reading->report))
		return;
	reading->idle_patterns = roster_idle_patterns(reading->roster, &reading->fresh);
	if (reading->idle_patterns.text[0])
		report_warning(&reading->report, (struct place){ 0 }, "%s",
			       reading->idle_patterns.text);
	roster_compare(reading->roster, &reading->fresh, reading->reply);
	if (!reading->dry_run && !reading->task.is_abandoned)
		reload_publish_names(reading->fresh.names, reading->state_dir);
}

static json_t *conclude(struct manager *sm, const struct report *report, bool dry_run,
			json_t *reply)
{
	json_object_set_new(reply, "errors", lines_of(report, LOG_ERR));
	json_object_set_new(reply, "warnings", lines_of(report, LOG_WARNING));
	if (!dry_run)
		announce(sm, report, reply);
	return reply;
}

static json_t *finish(struct task *task, struct manager *sm)
{
	struct file_reading *reading = container_of(task, struct file_reading, task);
	struct report *report = &reading->report;
	json_t *reply = reading->reply;
	struct error err;

	reading->reply = NULL;
	if (report->errors)
		return conclude(sm, report, reading->dry_run, reply);
	describe_changes(sm, &reading->fresh, reply);
	if (sm->config->qos && !reading->fresh.qos)
		report_warning(
			report, (struct place){ 0 },
			"without qos, ports keep the VLs and arbitration that they have; for the defaults, reload with \"qos TRUE\" and no qos_ keys");
	if (!reading->dry_run && commit(sm, &reading->fresh, &err))
		report_add(report, LOG_ERR, (struct place){ 0 }, "the keys cannot be stored: %s",
			   err.text);
	if (!reading->dry_run && !report->errors)
		sm->reload->idle_patterns = reading->idle_patterns;
	return conclude(sm, report, reading->dry_run, reply);
}

static json_t *time_out(struct manager *sm, const struct task *task, unsigned seconds)
{
	struct report report = { 0 };
	json_t *reply;

	report_add(&report, LOG_ERR, (struct place){ 0 },
		   "the files were not read within %u s; check that their file systems respond",
		   seconds);
	reply = conclude(sm, &report, ((const struct file_reading *)task)->dry_run, json_object());
	report_clear(&report);
	return reply;
}

static void release(void *arg)
{
	struct file_reading *reading = arg;

	if (reading->roster)
		config_free(&reading->fresh);
	roster_free(reading->roster);
	report_clear(&reading->report);
	json_decref(reading->reply);
	free(reading->state_dir);
	free(reading);
}

struct deferred_reply *reload_begin(struct manager *sm, bool dry_run, struct error *err)
{
	static const struct task_kind kind = { prepare, read_files, finish, time_out, release };
	struct file_reading *reading = xcalloc(1, sizeof(*reading));

	reading->task.kind = &kind;
	reading->dry_run = dry_run;
	return task_queue_add(sm->reload->readings, &reading->task, err);
}

void manager_reload(struct manager *sm)
{
	struct error err;

	if (!reload_begin(sm, false, &err))
		log_warning("not reloading: %s", err.text);
}

/* While ports are far from done, the count may be short, since finding it takes too long. */
json_t *reload_progress(struct manager *sm)
{
	json_t *pending = json_array();
	bool is_managing = core_may_write(sm->core) && subnet_fabric(sm->subnet)->sm_port &&
			   managed(subnet_fabric(sm->subnet)->sm_port->node);
	uint64_t began = work_steps;
	size_t count = 0;

	for_each_node(node, subnet_fabric(sm->subnet)) {
		if (work_slice_is_over(began))
			break;
		for_each_port(port, node) {
			if (!port_lacks_settings(port) || count++ >= PENDING_LISTED)
				continue;
			json_array_append_new(pending,
					      json_pack("{s:o, s:o, s:i, s:b}", "name",
							json_line(node->name), "node_guid",
							json_guid(node->guid), "port", port->num,
							"answering", !discovery_is_failing(node)));
		}
	}
	return json_pack("{s:s, s:b, s:I, s:o}", "state", sm_state_name(core_self(sm->core)->state),
			 "applied",
			 is_managing && !count && !work_slice_is_over(began) &&
				 routes_are_idle(sm->routes),
			 "pending_count", (json_int_t)count, "pending", pending);
}
