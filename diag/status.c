/* weft status and weft rebalance. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "diag/daemon.h"
#include "diag/priority.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop.h"
#include "util/state_dir.h"
#include "util/text.h"

#define POLL_INTERVAL_NS (20 * NS_PER_MS)
#define LONGEST_WAIT	 86400

static void print_state(const json_t *status)
{
	long long problems = json_number_of(status, "problem_count");

	printf("State:     %s", json_text_of(status, "state"));
	if (json_flag_of(status, "converged"))
		printf(", converged");
	if (!json_flag_of(status, "settled"))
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

static void print_line_if(const char *heading, const char *text)
{
	if (*text)
		printf("%-10s %s\n", heading, text);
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
	print_line_if("Warning:", json_text_of(routing, "warning"));
	json_array_foreach(json_object_get(status, "warnings"), i, item)
		print_line_if("Warning:", json_string_value(item));
	print_line_if("Database:", json_text_of(json_object_get(status, "database"), "trouble"));
	json_array_foreach(problems, i, item)
		print_line_if("Problem:", json_string_value(item));
	if (unlisted > 0)
		printf("           and %lld more\n", unlisted);
}

static bool is_worth_waiting(const json_t *status)
{
	const json_t *database = json_object_get(status, "database");

	return !json_flag_of(status, "converged") ||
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
			   command_number(call, "--wait", optarg, 0, LONGEST_WAIT) * NS_PER_SEC;
	command_no_more_arguments(call);
	for (;;) {
		status = daemon_ask(call, STATE_STATUS_SOCKET, "status", &err);
		if (!is_worth_waiting(status) || monotonic_ns() >= deadline)
			break;
		json_decref(status);
		nanosleep(&(struct timespec){ .tv_nsec = POLL_INTERVAL_NS }, NULL);
	}
	if (!status)
		return command_fail(&err);
	fine = deadline ? json_flag_of(status, "converged") :
			  !json_number_of(status, "problem_count");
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

static int run_rebalance(struct invocation *call)
{
	static const struct option flags[] = { COMMON_FLAGS };
	struct error err;
	json_t *reply;

	command_next_flag(call, "", flags);
	command_no_more_arguments(call);
	reply = daemon_ask(call, STATE_CONTROL_SOCKET, "rebalance", &err);
	if (!reply)
		return command_fail(&err);
	json_decref(reply);
	if (call->json)
		command_print_json(json_pack("{s:b}", "started", true));
	else
		puts("Rebalancing has begun; weft status --wait 600 returns when it is done.");
	return EXIT_SUCCESS;
}

const struct command rebalance_command = {
	.name = "rebalance",
	.summary = "Have weftd route the fabric from scratch",
	.help = "Usage: weft rebalance [--json]\n\n"
		"This moves working routes, which can reorder packets. Use it after adding\n"
		"equipment, at a quiet time. It needs write access to weftd's control socket.\n\n"
		"Example:\n  weft rebalance && weft status --wait 600\n",
	.run = run_rebalance,
};
