/* What a reload says: its reply, and its events. */
#include "sm/daemon/reload.h"

#include <string.h>

#include "sm/config/options.h"
#include "sm/config/partitions.h"
#include "sm/config/qos_policy.h"
#include "util/json.h"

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

static void add_own_keys(json_t *keys, const struct sm_config *old, const struct sm_config *fresh,
			 bool needs_restart)
{
	for_each_option(row)
		if (old && !row->item && row->needs_restart == needs_restart &&
		    option_differs(old, fresh, row))
			json_array_append_new(keys, json_string(row->key));
}

static void add_item_keys(json_t *keys, const struct subnet_settings *before,
			  const struct subnet_settings *after, enum item item)
{
	json_t *values[] = { item_of(before, item, NULL), item_of(after, item, NULL) };

	for_each_option(row)
		if (row->item == item && (before->qos == after->qos || !strstr(row->key, "qos_")) &&
		    strcmp(json_text_of(json_object_get(values[0], "keys"), row->key),
			   json_text_of(json_object_get(values[1], "keys"), row->key)) != 0)
			json_array_append_new(keys, json_string(row->key));
	json_decref(values[0]);
	json_decref(values[1]);
}

void reload_describe_changes(const struct sm_config *old, const struct sm_config *fresh,
			     const struct subnet_settings *before,
			     const struct subnet_settings *after, json_t *reply)
{
	json_t *changed = json_array(), *needs_restart = json_array();

	add_own_keys(changed, old, fresh, false);
	add_own_keys(needs_restart, old, fresh, true);
	for_each_item(item)
		add_item_keys(changed, before, after, item);
	if (before->digests[ITEM_PARTITIONS] != after->digests[ITEM_PARTITIONS])
		json_array_append_new(changed, json_string("partitions"));
	if (qos_policy_digest(before->qos_policy) != qos_policy_digest(after->qos_policy))
		json_array_append_new(changed, json_string("QoS policy"));
	if (before->digests[ITEM_NAMES] != after->digests[ITEM_NAMES])
		json_array_append_new(changed, json_string("node names"));
	json_object_set_new(reply, "changed", changed);
	json_object_set_new(reply, "needs_restart", needs_restart);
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

static void announce_reload(struct manager *sm, const json_t *reply)
{
	struct line changed = join_names(json_object_get(reply, "changed"));
	struct reload *reload = sm->reload;
	const json_t *key;
	size_t i;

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

static void announce(struct manager *sm, enum reload_source source, const json_t *reply)
{
	const char *first_error =
		json_string_value(json_array_get(json_object_get(reply, "errors"), 0));

	if (source != FROM_HISTORY)
		error_format(&sm->reload->failure, "%s", first_error ? first_error : "");
	if (first_error)
		journal(sm->core, LOG_ERR, "reload_failed", NULL, NULL,
			"the configuration stays as it was: %s", first_error);
	else if (source == FROM_FILES)
		announce_reload(sm, reply);
}

json_t *reload_conclude(struct manager *sm, const struct reload_request *request,
			const struct report *report, json_t *reply)
{
	json_object_set_new(reply, "errors", lines_of(report, LOG_ERR));
	json_object_set_new(reply, "warnings", lines_of(report, LOG_WARNING));
	if (request->dry_run)
		return reply;
	report_log(report);
	announce(sm, request->source, reply);
	return reply;
}
