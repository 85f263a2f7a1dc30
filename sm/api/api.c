/* The commands, and the JSON of their replies. Members may be added, never changed or removed. */
#include "sm/api/api.h"

#include <inttypes.h>
#include <string.h>

#include "fabric/names.h"
#include "util/json.h"
#include "util/log_writer.h"

struct manager_status api_status(const struct api *api)
{
	struct convergence_status check = convergence_status(api->convergence);
	struct manager_status status = {
		.self = *core_self(api->core),
		.state = core_state_name(api->core),
		.settled = check.settled,
		.converged = check.converged,
		.census = check.census,
		.num_problems = check.num_problems,
		.problems = check.problems,
		.num_others = ha_count_others(api->ha),
		.port_name = mad_endpoint_transport(api->core->endpoint)->name,
		.lid = subnet_fabric(api->subnet)->sm_port ?
			       subnet_fabric(api->subnet)->sm_port->info.lid :
			       0,
		.subnet_prefix = api->core->policy->subnet_prefix,
		.engine = routes_engine(api->routes),
		.routing_warning = routes_warning(api->routes),
		.mads = *mad_endpoint_counters(api->core->endpoint),
		.smps = *smp_client_counters(api->core->smps),
	};

	status.self.sm_key = 0;
	subnet_count_traps(api->subnet, &status.traps, &status.stray_traps);
	return status;
}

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

/* Until the findings have caught up, a new problem of a subsystem's is listed as it is. */
static void add_problems(const struct api *api, const struct manager_status *status, json_t *reply)
{
	bool is_current = json_flag_of(json_object_get(reply, "health"), "current");
	json_t *problems = json_array();
	size_t count;
	const json_t *lines = health_problems(api->health, &count);

	if (is_current || count >= status->num_problems)
		json_array_extend(problems, (json_t *)lines);
	else
		for (count = 0; count < status->num_problems; count++)
			if (count < PROBLEMS_LISTED)
				json_array_append_new(problems,
						      json_line(status->problems[count].message));
	json_set_count(reply, "problem_count", count);
	json_object_set_new(reply, "problems", problems);
}

static json_t *status_json(struct api *api)
{
	const struct store *store = api->core->store;
	struct manager_status status = api_status(api);
	json_t *reply = json_object();

	json_object_set_new(reply, "state", json_string(status.state));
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
	json_object_set_new(reply, "database",
			    json_pack("{s:b, s:o}", "current", store_is_current(store), "trouble",
				      json_line(store_trouble(store))));
	json_object_set_new(reply, "counters", counters_json(&status));
	json_object_set_new(reply, "warnings", json_array());
	core_describe(api->core, reply);
	add_problems(api, &status, reply);
	return reply;
}

static json_t *refusal(const char *why)
{
	return json_pack("{s:o}", "error", json_line(why));
}

json_t *api_execute(struct api *api, const json_t *request, bool may_change,
		    struct deferred_reply **later)
{
	const char *name = json_string_value(json_object_get(request, "command"));
	const struct control_command *command;
	struct error err;
	json_t *reply;
	void *self;

	if (!name)
		return refusal("the request is not a JSON object with a command");
	if (!strcmp(name, "status"))
		return status_json(api);
	command = core_find_command(api->core, name, &self);
	if (!command)
		return refusal("this weftd does not know that command");
	if (command->changes && !may_change)
		return refusal(
			"that command changes the fabric, so it needs the control socket; run it as root, and check that weftd can write to its state folder");
	if (command->begin) {
		*later = command->begin(self, request, &err);
		return *later ? NULL : refusal(err.text);
	}
	reply = command->run(self, request, &err);
	return reply ? reply : refusal(err.text);
}
