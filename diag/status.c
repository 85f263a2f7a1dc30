/* weft status: what weftd is doing, and what is wrong. */
#include <stdlib.h>
#include <string.h>

#include "diag/daemon.h"
#include "util/json.h"
#include "util/loop.h"
#include "util/state_dir.h"
#include "util/text.h"

static void print_state(const json_t *status)
{
	long long problems = json_number_of(status, "problem_count");

	printf("State:     %s", json_text_of(status, "state"));
	if (json_flag_of(status, "converged"))
		printf(", converged");
	if (json_flag_of(status, "rebalancing"))
		printf(", rebalancing");
	else if (!json_flag_of(status, "settled"))
		printf(", at work");
	if (problems)
		printf(", %lld problem%s", problems, plural(problems));
	printf("\nPort:      %s, GUID %s, LID %lld, priority %lld\n", json_text_of(status, "port"),
	       json_text_of(status, "guid"), json_number_of(status, "lid"),
	       json_number_of(status, "priority"));
}

static void print_fabric(const json_t *fabric)
{
	long long switches = json_number_of(fabric, "switches"),
		  hosts = json_number_of(fabric, "hosts");
	long long routers = json_number_of(fabric, "routers"),
		  links = json_number_of(fabric, "links");

	printf("Fabric:    %lld switch%s, %lld host port%s", switches, switches == 1 ? "" : "es",
	       hosts, plural(hosts));
	if (routers)
		printf(", %lld router%s", routers, plural(routers));
	printf(", %lld of %lld link%s Active\n", json_number_of(fabric, "active_links"), links,
	       plural(links));
}

static void print_copy(const char *heading, const json_t *copy)
{
	const char *differences = json_text_of(copy, "configuration_differs");

	if (!json_is_object(copy))
		return;
	if (json_is_integer(json_object_get(copy, "age_ms")))
		printf("%-10s copy of the master's state %.1f s old", heading,
		       (double)json_number_of(copy, "age_ms") / 1000);
	else
		printf("%-10s no copy of the master's state yet", heading);
	printf("%s%s\n", *differences ? "; configuration differs: " : "", differences);
}

static void print_managers(const json_t *status)
{
	const json_t *master = json_object_get(status, "master"), *other;
	const json_t *others = json_object_get(status, "other_managers");
	size_t i;

	if (json_is_object(master) && json_array_size(others))
		printf("Master:    \"%s\": %s\n", json_text_of(master, "name"),
		       json_text_of(master, "reason"));
	print_copy("Standby:", json_object_get(status, "copy"));
	json_array_foreach(others, i, other) {
		printf("Other SM:  \"%s\", GUID %s, LID %lld, priority %lld, %s%s%s%s\n",
		       json_text_of(other, "name"), json_text_of(other, "guid"),
		       json_number_of(other, "lid"), json_number_of(other, "priority"),
		       json_text_of(other, "state"), json_flag_of(other, "weft") ? ", Weft" : "",
		       json_flag_of(other, "answering") ? "" : ", not answering",
		       *json_text_of(other, "ignored") ? ", ignored" : "");
		print_copy("", json_object_get(other, "copy"));
	}
}

static void print_line_if(const char *heading, const char *text)
{
	if (*text)
		printf("%-10s %s\n", heading, text);
}

static void print_policy(const json_t *status)
{
	const json_t *policy = json_object_get(status, "policy"),
		     *takeover = json_object_get(status, "takeover");

	if (json_number_of(policy, "generation"))
		printf("Policy:    generation %lld\n", json_number_of(policy, "generation"));
	if (json_is_object(takeover))
		printf("Takeover:  hosts would notice %s\n",
		       json_flag_of(takeover, "noticed") ? "it; see weft takeover --dry-run" :
							   "nothing");
}

static void print_status(const json_t *status)
{
	const json_t *routing = json_object_get(status, "routing"), *item;
	const json_t *problems = json_object_get(status, "problems");
	long long unlisted = json_number_of(status, "problem_count") - json_array_size(problems);
	size_t i;

	print_state(status);
	print_fabric(json_object_get(status, "fabric"));
	print_line_if("Routing:", json_text_of(routing, "engine"));
	print_line_if("Map:", json_text_of(status, "http_url"));
	print_managers(status);
	print_policy(status);
	print_line_if("Warning:", json_text_of(routing, "warning"));
	json_array_foreach(json_object_get(status, "warnings"), i, item)
		print_line_if("Warning:", json_string_value(item));
	print_line_if("Database:", json_text_of(json_object_get(status, "database"), "trouble"));
	json_array_foreach(problems, i, item)
		print_line_if("Problem:", json_string_value(item));
	if (unlisted > 0)
		printf("           and %lld more; see weft doctor\n", unlisted);
	if (json_number_of(json_object_get(status, "health"), "accepted"))
		printf("Accepted:  %lld; see weft ack\n",
		       json_number_of(json_object_get(status, "health"), "accepted"));
}

/* An observer never converges, so what counts is whether the master has brought all links up. */
static bool is_up(const json_t *status)
{
	const json_t *fabric = json_object_get(status, "fabric");

	if (strcmp(json_text_of(status, "state"), "observer") != 0)
		return json_flag_of(status, "converged");
	return json_flag_of(status, "settled") && json_number_of(fabric, "links") &&
	       json_number_of(fabric, "links") == json_number_of(fabric, "active_links");
}

static bool is_worth_waiting(const json_t *status)
{
	const json_t *database = json_object_get(status, "database");

	return !is_up(status) || !json_flag_of(json_object_get(status, "health"), "current") ||
	       !(json_flag_of(database, "current") || *json_text_of(database, "trouble"));
}

static int run_status(struct invocation *call)
{
	static const struct option flags[] = { { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	uint64_t deadline = 0;
	struct error err;
	json_t *status;
	bool fine;

	while (command_next_flag(call, "w:", flags) != -1)
		deadline = monotonic_ns() +
			   command_number(call, "--wait", optarg, 0, COMMAND_LONGEST_WAIT) *
				   NS_PER_SEC;
	command_no_more_arguments(call);
	for (;;) {
		status = daemon_ask(call, STATE_STATUS_SOCKET, "status", &err);
		if (!is_worth_waiting(status) || monotonic_ns() >= deadline)
			break;
		json_decref(status);
		daemon_pause();
	}
	if (!status)
		return command_fail(&err);
	fine = deadline ? is_up(status) : !json_number_of(status, "problem_count");
	if (call->json) {
		command_print_json(status);
	} else {
		print_status(status);
		json_decref(status);
	}
	return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.summary = "Show what weftd is doing, and what is wrong",
	.help = "Usage: weft status [--wait SECONDS] [--json]\n"
		"  -w, --wait SECONDS  first wait until weftd runs and the subnet has converged\n\n"
		"Exits with 1 if there is a problem, or if the wait ran out.\n\n"
		"Example:\n  weft status --wait 60\n",
	.run = run_status,
};
