/* weft priority, and what weft status prints about the managers. */
#include "diag/priority.h"

#include <stdlib.h>

#include "diag/daemon.h"
#include "util/json.h"
#include "util/state_dir.h"

#define PRIORITY_MAX 15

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

void print_managers(const json_t *status)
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

static void print_priority(const json_t *reply, bool changes)
{
	long long priority = json_number_of(reply, "priority");

	if (!changes)
		printf("%lld\n", priority);
	else
		printf("The priority is %lld; it was %lld. To keep it after a restart, set sm_priority too.\n",
		       priority, json_number_of(reply, "previous"));
}

static int run_priority(struct invocation *call)
{
	static const struct option flags[] = { COMMON_FLAGS };
	json_t *request = NULL, *reply;
	struct error err;
	bool changes;

	command_next_flag(call, "", flags);
	changes = optind < call->argc;
	if (changes)
		request = json_pack("{s:s, s:i}", "command", "priority", "priority",
				    (int)command_number(call, "the priority", call->argv[optind++],
							0, PRIORITY_MAX));
	command_no_more_arguments(call);
	reply = changes ? daemon_request(call, STATE_CONTROL_SOCKET, request, &err) :
			  daemon_ask(call, STATE_STATUS_SOCKET, "status", &err);
	if (!reply)
		return command_fail(&err);
	if (!call->json)
		print_priority(reply, changes);
	else if (changes)
		command_print_json(json_incref(reply));
	else
		command_print_json(
			json_pack("{s:I}", "priority", json_number_of(reply, "priority")));
	json_decref(reply);
	return EXIT_SUCCESS;
}

const struct command priority_command = {
	.name = "priority",
	.summary = "Show or change weftd's priority in the election",
	.help = "Usage: weft priority [N] [--json]\n\n"
		"N is from 0 to 15. The manager with the highest priority becomes master, and of\n"
		"equals the one with the lowest GUID. The change lasts until weftd restarts, and\n"
		"needs write access to its control socket.\n\n"
		"Example, on a standby that is to take over:\n"
		"  weft priority 14 && weft status --wait 60\n",
	.run = run_priority,
};
