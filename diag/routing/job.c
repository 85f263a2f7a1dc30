/* weft job: tells weftd which hosts talk to each other, and shows how fast they can. */
#include "diag/routing/commands.h"

#include <stdlib.h>
#include <string.h>

#include "diag/daemon.h"
#include "diag/routing/job_suggest.h"
#include "diag/routing/job_words.h"
#include "util/json.h"
#include "util/loop.h"
#include "util/state_dir.h"

enum {
	FLAG_STRIDE = FLAG_OWN,
	FLAG_FLOWS,
	FLAG_ALL_TO_ALL,
	FLAG_NO_DISTURB,
	FLAG_WAIT,
	FLAG_AMONG,
	FLAG_TOPOLOGY
};

struct order {
	struct job_words words;
	uint64_t seconds;
	const char *among, *from;
	bool has_start_flag;
};

static struct order read_flags(struct invocation *call)
{
	static const struct option flags[] = { { "ring-stride", required_argument, NULL,
						 FLAG_STRIDE },
					       { "flows", required_argument, NULL, FLAG_FLOWS },
					       { "all-to-all", no_argument, NULL, FLAG_ALL_TO_ALL },
					       { "no-disturb", no_argument, NULL, FLAG_NO_DISTURB },
					       { "wait", required_argument, NULL, FLAG_WAIT },
					       { "among", required_argument, NULL, FLAG_AMONG },
					       { "from", required_argument, NULL, FLAG_TOPOLOGY },
					       COMMON_FLAGS };
	struct order order = { 0 };

	for (int code; (code = command_next_flag(call, "", flags)) != -1;) {
		order.has_start_flag |= code <= FLAG_WAIT;
		if (code == FLAG_STRIDE)
			order.words.stride =
				command_number(call, "--ring-stride", optarg, 1, UINT16_MAX);
		else if (code == FLAG_FLOWS)
			order.words.flows_file = optarg;
		else if (code == FLAG_ALL_TO_ALL)
			order.words.all_to_all = true;
		else if (code == FLAG_NO_DISTURB)
			order.words.no_disturb = true;
		else if (code == FLAG_WAIT)
			order.seconds =
				command_number(call, "--wait", optarg, 1, COMMAND_LONGEST_WAIT);
		else if (code == FLAG_AMONG)
			order.among = optarg;
		else
			order.from = optarg;
	}
	if (!!order.words.stride + !!order.words.flows_file + order.words.all_to_all > 1)
		command_usage_error(call,
				    "give only one of --ring-stride, --flows and --all-to-all");
	return order;
}

static const char *take_word(const struct invocation *call, const char *what)
{
	if (optind == call->argc)
		command_usage_error(call, "name %s", what);
	return call->argv[optind++];
}

static bool has_state(const json_t *job, const char *state)
{
	return !strcmp(json_text_of(job, "state"), state);
}

/* Brings @job up to date from the list. */
static int look_again(const struct invocation *call, json_t *job, struct error *err)
{
	json_t *reply = daemon_ask(call, STATE_STATUS_SOCKET, "job_list", err), *listed;
	bool found = false;
	size_t i;

	if (!reply)
		return -1;
	json_array_foreach(json_object_get(reply, "jobs"), i, listed)
		if (!strcmp(json_text_of(listed, "id"), json_text_of(job, "id")))
			found = !json_object_update(job, listed);
	json_decref(reply);
	if (has_state(job, "placed"))
		json_object_set_new(job, "reason", json_null());
	return found ? 0 : error_set(err, "the job has ended before it was placed");
}

static void print_start(const json_t *job)
{
	long long moved = json_number_of(job, "flows_moved");
	const char *id = json_text_of(job, "id");
	const json_t *other;
	size_t i;

	json_array_foreach(json_object_get(job, "displaced"), i, other)
		printf("Job %s had some of these hosts, and is ended.\n", json_string_value(other));
	if (has_state(job, "placed"))
		printf("Job %s is placed, with %s.\n", id, job_say_pace(job).text);
	else if (has_state(job, "unplaced"))
		printf("Job %s keeps its routes, with %s: %s.\n", id, job_say_pace(job).text,
		       json_text_of(job, "reason"));
	else
		printf("Job %s is declared, but not placed yet: %s. It can run meanwhile.\n", id,
		       json_text_of(job, "reason"));
	if (moved)
		printf("%lld flow%s of running jobs moved.\n", moved, plural(moved));
}

static int start(const struct invocation *call, struct order *order)
{
	uint64_t deadline = monotonic_ns() + order->seconds * NS_PER_SEC;
	json_t *request, *job = NULL;
	struct error err;
	bool is_late;

	order->words.id = take_word(call, "the job's ID and its hosts");
	order->words.hosts = take_word(call, "the job's hosts, such as gpu[01-16]");
	command_no_more_arguments(call);
	request = job_request(&order->words, &err);
	if (request) {
		json_object_set_new(request, "command", json_string("job_start"));
		job = daemon_request(call, STATE_CONTROL_SOCKET, request, &err);
	}
	if (!job)
		return command_fail(&err);
	while (has_state(job, "waiting") && monotonic_ns() < deadline) {
		daemon_pause();
		if (look_again(call, job, &err)) {
			json_decref(job);
			return command_fail(&err);
		}
	}
	is_late = order->seconds && !has_state(job, "placed");
	if (call->json)
		command_print_json(json_incref(job));
	else
		print_start(job);
	json_decref(job);
	return is_late ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int end(const struct invocation *call)
{
	const char *id = take_word(call, "the job's ID");
	struct error err;
	json_t *reply;

	command_no_more_arguments(call);
	reply = daemon_request(call, STATE_CONTROL_SOCKET,
			       json_pack("{s:s, s:o}", "command", "job_end", "id", json_line(id)),
			       &err);
	if (!reply)
		return command_fail(&err);
	if (call->json)
		command_print_json(json_incref(reply));
	else
		printf("Job %s is ended.\n", json_text_of(reply, "id"));
	json_decref(reply);
	return EXIT_SUCCESS;
}

static int list(const struct invocation *call)
{
	struct error err;
	json_t *reply;

	command_no_more_arguments(call);
	reply = daemon_ask(call, STATE_STATUS_SOCKET, "job_list", &err);
	if (!reply)
		return command_fail(&err);
	if (call->json)
		command_print_json(json_incref(reply));
	else if (json_array_size(json_object_get(reply, "jobs")))
		jobs_print(json_object_get(reply, "jobs"), false);
	else
		puts("No job is declared.");
	json_decref(reply);
	return EXIT_SUCCESS;
}

static int run_job(struct invocation *call)
{
	struct order order = read_flags(call);
	const char *verb = optind < call->argc ? call->argv[optind++] : "list";
	uint64_t count;

	if (order.has_start_flag && strcmp(verb, "start") != 0)
		command_usage_error(call, "those flags go with weft job start");
	if ((order.among || order.from) && strcmp(verb, "suggest") != 0)
		command_usage_error(call, "--among and --from go with weft job suggest");
	if (!strcmp(verb, "start"))
		return start(call, &order);
	if (!strcmp(verb, "end"))
		return end(call);
	if (!strcmp(verb, "list"))
		return list(call);
	if (strcmp(verb, "suggest") != 0)
		command_usage_error(call, "\"%.40s\" is none of start, end, list and suggest",
				    verb);
	count = command_number(call, "suggest", take_word(call, "the number of hosts"), 1,
			       UINT16_MAX);
	command_no_more_arguments(call);
	return job_suggest(call, count, order.among, order.from);
}

const struct command job_command = {
	.name = "job",
	.summary = "Route for the traffic of running jobs",
	.help = "Usage: weft job start [FLAG...] ID HOSTLIST\n"
		"       weft job end ID\n"
		"       weft job list\n"
		"       weft job suggest [--among HOSTLIST] [--from FILE] N\n"
		"HOSTLIST has the hosts in rank order, such as gpu[17-20,03]. By default each\n"
		"sends to the next, in a ring on each rail.\n"
		"      --ring-stride N   rank i sends to rank i + N\n"
		"      --flows FILE      each line has a host that sends and its target\n"
		"      --all-to-all      every port sends to every other\n"
		"      --no-disturb      move no flow of a running job for this one\n"
		"      --wait SECONDS    wait for a busy weftd; exit with 1 unless it is placed\n"
		"      --among HOSTLIST  suggest only these, such as the scheduler's idle hosts\n"
		"      --from FILE       suggest from a topology file, in which all hosts are free\n\n"
		"start returns when the routes are in place, or at once if weftd is busy. A job\n"
		"that has any of its hosts is ended. start and end need write access to the\n"
		"master's control socket. Paces are computed from the forwarding tables.\n\n"
		"Example:\n  weft job start 4711 \"$(weft job suggest 16)\"\n",
	.run = run_job,
};
