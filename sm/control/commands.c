/* The commands, and the JSON of their replies. Members may be added, never changed or removed. */
#include "sm/control/commands.h"

#include <inttypes.h>
#include <string.h>

#include "fabric/names.h"
#include "sm/part.h"
#include "util/json.h"
#include "util/log_writer.h"
#include "util/text.h"

static json_t *census_json(const struct fabric_census *census)
{
	json_t *object = json_object();

	json_set_count(object, "switches", census->switches);
	json_set_count(object, "hosts", census->hosts);
	json_set_count(object, "routers", census->routers);
	json_set_count(object, "links", census->links);
	json_set_count(object, "active_links", census->active_links);
	return object;
}

static json_t *counters_json(const struct manager_status *status)
{
	json_t *object = json_object();

	json_set_count(object, "smp_gets", status->smps.gets);
	json_set_count(object, "smp_sets", status->smps.sets);
	json_set_count(object, "smp_retries", status->smps.retries);
	json_set_count(object, "smp_timeouts", status->smps.timeouts);
	json_set_count(object, "send_errors", status->mads.send_errors);
	json_set_count(object, "malformed_mads", status->mads.malformed);
	json_set_count(object, "traps", status->traps);
	json_set_count(object, "stray_traps", status->stray_traps);
	json_set_count(object, "lost_log_lines", log_writer_lost_lines());
	return object;
}

static json_t *status_json(struct manager *sm, const struct store *store)
{
	struct manager_status status = manager_status(sm);
	json_t *reply = json_object(), *problems = json_array();

	for (size_t i = 0; i < MIN(status.num_problems, PROBLEMS_LISTED); i++)
		json_array_append_new(problems, json_string(status.problems[i]));
	json_object_set_new(reply, "state", json_string(sm_state_name(status.self.state)));
	json_object_set_new(reply, "converged", json_boolean(status.converged));
	json_object_set_new(reply, "settled", json_boolean(status.settled));
	json_object_set_new(reply, "version", json_string(PACKAGE_VERSION));
	json_object_set_new(reply, "port", json_line(status.port_name));
	json_object_set_new(reply, "guid", json_guid(status.self.guid));
	json_set_count(reply, "lid", status.lid);
	json_set_count(reply, "priority", status.self.priority);
	json_object_set_new(reply, "fabric", census_json(&status.census));
	json_object_set_new(reply, "routing",
			    json_pack("{s:s?, s:o}", "engine", status.engine, "warning",
				      json_line(status.routing_warning)));
	json_set_count(reply, "problem_count", status.num_problems);
	json_object_set_new(reply, "problems", problems);
	json_object_set_new(reply, "database",
			    json_pack("{s:b, s:o}", "current", store_is_current(store), "trouble",
				      json_line(store_trouble(store))));
	json_object_set_new(reply, "counters", counters_json(&status));
	json_object_set_new(reply, "warnings", json_array());
	if (log_writer_lost_lines())
		json_array_append_new(
			json_object_get(reply, "warnings"),
			json_sprintf(
				"%" PRIu64
				" log lines could not be written since weftd started; weft events still has the events",
				log_writer_lost_lines()));
	parts_call(describe, sm, reply);
	return reply;
}

static json_t *refusal(const char *why)
{
	return json_pack("{s:o}", "error", json_line(why));
}

json_t *control_execute(struct manager *sm, struct store *store, const json_t *request,
			bool may_change, struct deferred_reply **later)
{
	const char *name = json_string_value(json_object_get(request, "command"));
	const struct control_command *command;
	struct error err;
	json_t *reply;

	if (!name)
		return refusal("the request is not a JSON object with a command");
	if (!strcmp(name, "status"))
		return status_json(sm, store);
	command = parts_find_command(name);
	if (!command)
		return refusal("this weftd does not know that command");
	if (command->changes && !may_change)
		return refusal(
			"that command changes the fabric, so it needs the control socket; run it as root, and check that weftd can write to its state folder");
	if (command->begin) {
		*later = command->begin(sm, request, &err);
		return *later ? NULL : refusal(err.text);
	}
	reply = command->run(sm, request, &err);
	return reply ? reply : refusal(err.text);
}
