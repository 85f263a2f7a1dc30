/* weft priority: shows or changes weftd's rank in the election. */
#include <stdlib.h>

#include "diag/daemon.h"
#include "fabric/attributes.h"
#include "util/json.h"
#include "util/state_dir.h"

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
							0, SM_PRIORITY_MAX));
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
