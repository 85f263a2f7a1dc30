/* The commands that replace settings, and what they leave to report. */
#include "sm/daemon/reload.h"

#include "sm/daemon/members.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/state_dir.h"
#include "util/work.h"

#define PENDING_LISTED 100

static void warn_of_other_files(const struct manager *sm, json_t *status)
{
	const struct subnet_settings *settings = members_settings(sm);
	struct line list = { "" };

	for_each_item(item)
		if (items_get(sm->reload->named, item) &&
		    sm->config->own.digests[item] != settings->digests[item])
			line_format(&list, "%s%s%s", list.text, list.text[0] ? ", " : "",
				    item_title(item));
	if (list.text[0] && !settings->has_overrides && sm->reload->start == START_CHECKED &&
	    task_queue_is_empty(sm->reload->queue))
		status_warn(
			status,
			"this host's files differ from the subnet in: %s. The subnet keeps what it has; see weft reload --dry-run --force",
			list.text);
}

static void describe(void *arg, json_t *status)
{
	struct manager *sm = arg;

	json_object_set_new(status, "reloading",
			    json_boolean(!task_queue_is_empty(sm->reload->queue)));
	if (sm->reload->failure.text[0])
		status_warn(status,
			    "the last reload failed, so the files are not what is in force: %s",
			    sm->reload->failure.text);
	else
		warn_of_other_files(sm, status);
	if (sm->reload->postponed.text[0])
		status_warn(status, "only a restart of weftd changes %s",
			    sm->reload->postponed.text);
}

static struct reload_request request_from(enum reload_source source, const json_t *request)
{
	return (struct reload_request){ source, json_number_of(request, "generation"),
					json_flag_of(request, "dry_run"),
					json_flag_of(request, "force"), request_author(request) };
}

static struct deferred_reply *begin_reload(void *arg, const json_t *request, struct error *err)
{
	struct reload_request wanted = request_from(FROM_FILES, request);

	return reload_begin(arg, &wanted, err);
}

static struct deferred_reply *begin_revert(void *arg, const json_t *request, struct error *err)
{
	struct reload_request wanted = request_from(FROM_HISTORY, request);

	return reload_begin(arg, &wanted, err);
}

/* While ports are far from done, the count may be short, since finding it takes too long. */
static json_t *run_pending(void *arg, const json_t *request, struct error *err)
{
	struct manager *sm = arg;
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
	return json_pack("{s:s, s:b, s:I, s:o}", "state", core_state_name(sm->core), "applied",
			 is_managing && !count && !work_slice_is_over(began) &&
				 routes_are_idle(sm->routes) &&
				 sm->reload->start == START_CHECKED &&
				 members_are_announced(sm->members),
			 "pending_count", (json_int_t)count, "pending", pending);
}

static const struct control_command commands[] = {
	{ .name = "reload", .changes = true, .begin = begin_reload },
	{ .name = "revert", .changes = true, .begin = begin_revert },
	{ .name = "pending", .run = run_pending },
	{ 0 },
};

void reload_start(struct manager *sm)
{
	static const struct subsystem subsystem = { .describe = describe, .commands = commands };

	sm->reload = xcalloc(1, sizeof(*sm->reload));
	core_register(sm->core, &subsystem, sm);
	sm->reload->queue = task_queue_create(sm);
	sm->reload->named = items_named_by(sm->config);
	reload_note_first_files(sm);
	reload_publish_names(sm->core->policy->names, state_dir_path(sm->config->state_dir));
}

void reload_stop(struct manager *sm)
{
	task_queue_destroy(sm->reload->queue);
	json_decref(sm->reload->named);
	free(sm->reload);
}
