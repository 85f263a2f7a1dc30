/* weft takeover: what hosts would notice if this standby became master, and the order to do so. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "diag/daemon.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/loop.h"
#include "util/state_dir.h"

#define DEFAULT_WAIT 120

static void print_differences(const json_t *preview, bool noticed, const char *heading)
{
	const json_t *difference;
	size_t i, count = 0;

	json_array_foreach(json_object_get(preview, "differences"), i, difference)
		if (json_flag_of(difference, "noticed") == noticed)
			printf("%s  %s\n", count++ ? "" : heading,
			       json_text_of(difference, "text"));
}

static void print_preview(const json_t *preview)
{
	if (json_number_of(preview, "age_ms") >= 1000)
		printf("Compared with the fabric %lld s ago.\n",
		       json_number_of(preview, "age_ms") / 1000);
	if (!json_flag_of(preview, "noticed"))
		puts("Hosts would notice nothing.");
	print_differences(preview, true, "Hosts would notice:\n");
	print_differences(preview, false, "Also:\n");
}

static int preview(const struct invocation *call)
{
	char *control = xasprintf("%s/" STATE_CONTROL_SOCKET, state_dir_find(call->state_dir));
	struct error err;
	json_t *reply = access(control, W_OK) ?
				daemon_ask(call, STATE_STATUS_SOCKET, "preview", &err) :
				daemon_ask(call, STATE_CONTROL_SOCKET, "survey", &err);
	bool noticed = json_flag_of(reply, "noticed");

	free(control);
	if (!reply)
		return command_fail(&err);
	if (call->json)
		command_print_json(json_incref(reply));
	else
		print_preview(reply);
	json_decref(reply);
	return noticed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool is_done(const json_t *status)
{
	return !strcmp(json_text_of(status, "state"), "master") && json_flag_of(status, "settled");
}

static int take_over(const struct invocation *call, uint64_t seconds)
{
	uint64_t deadline = monotonic_ns() + seconds * NS_PER_SEC;
	struct error err;
	json_t *status = daemon_ask(call, STATE_CONTROL_SOCKET, "takeover", &err);
	bool done;

	for (bool is_first = true;
	     status && (is_first || (!is_done(status) && monotonic_ns() < deadline));
	     is_first = false) {
		json_decref(status);
		daemon_pause();
		status = daemon_ask(call, STATE_STATUS_SOCKET, "status", &err);
	}
	if (!status)
		return command_fail(&err);
	done = is_done(status);
	if (call->json)
		command_print_json(json_pack("{s:b, s:O, s:O}", "done", done, "state",
					     json_object_get(status, "state"), "priority",
					     json_object_get(status, "priority")));
	else if (done)
		printf("This weftd is master, with priority %lld.%s\n",
		       json_number_of(status, "priority"),
		       json_number_of(status, "priority") ?
			       " To keep that after a restart, set sm_priority." :
			       "");
	else
		printf("This weftd is %s, and is still taking over; see weft status.\n",
		       json_text_of(status, "state"));
	json_decref(status);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_takeover(struct invocation *call)
{
	static const struct option flags[] = { { "dry-run", no_argument, NULL, 'n' },
					       { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	uint64_t seconds = DEFAULT_WAIT;
	bool dry_run = false;

	for (int code; (code = command_next_flag(call, "nw:", flags)) != -1;)
		if (code == 'n')
			dry_run = true;
		else
			seconds = command_number(call, "--wait", optarg, 0, COMMAND_LONGEST_WAIT);
	command_no_more_arguments(call);
	return dry_run ? preview(call) : take_over(call, seconds);
}

const struct command takeover_command = {
	.name = "takeover",
	.summary = "Make this standby the master, or show what hosts would notice of that",
	.help = "Usage: weft takeover [--dry-run] [--wait SECONDS] [--json]\n"
		"  -n, --dry-run       change nothing; compare the live fabric with what this weftd\n"
		"                      would do, and exit with 1 if hosts would notice\n"
		"  -w, --wait SECONDS  how long to wait until it is master [120]\n\n"
		"A takeover raises this weftd's priority as far as it must to win the election.\n"
		"It needs write access to the control socket. Without that access, --dry-run\n"
		"shows the last comparison instead of making a new one.\n\n"
		"Example:\n  weft takeover --dry-run && weft takeover\n",
	.run = run_takeover,
};
