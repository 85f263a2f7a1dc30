/* weft rebalance: has weftd route the fabric from scratch. */
#include <stdlib.h>

#include "diag/daemon.h"
#include "util/state_dir.h"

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
