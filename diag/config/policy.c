/* weft policy. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "diag/config/commands.h"
#include "diag/daemon.h"
#include "diag/routing/shared.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/state_dir.h"
#include "util/text.h"

static void print_item(const char *name, const json_t *item)
{
	const char *source = json_text_of(item, "source"),
		   *value = json_text_of(json_object_get(item, "keys"), name);
	bool has_file = json_flag_of(item, "has_file");

	printf("  %-14s %s", name, *value ? value : has_file ? "set" : "none");
	if (strcmp(source, "settings") != 0)
		printf(" (%s)",
		       strcmp(source, "fabric") ? "the default" : "as found on the fabric");
	if (has_file)
		printf("; see weft policy show %s", name);
	putchar('\n');
}

static void print_change(const json_t *entry)
{
	time_t seconds = (time_t)(json_number_of(entry, "time_ms") / 1000);
	const json_t *what;
	char when[32] = "";
	struct tm local;
	size_t i;

	if (localtime_r(&seconds, &local))
		strftime(when, sizeof(when), "%F %T", &local);
	printf("  %4lld%s %s  %s\n", json_number_of(entry, "generation"),
	       json_flag_of(entry, "kept") ? " " : "*", when, json_text_of(entry, "change"));
	json_array_foreach(json_object_get(entry, "set_aside"), i, what)
		printf("          set aside: %s\n", json_string_value(what));
}

static void print_policy(const json_t *reply)
{
	bool has_lost_one = false;
	const char *name;
	json_t *each;
	size_t i;

	printf("Generation %lld:\n", json_number_of(reply, "generation"));
	json_object_foreach(json_object_get(reply, "items"), name, each)
		print_item(name, each);
	json_array_foreach(json_object_get(reply, "drains"), i, each)
		printf("  %-14s %s\n", "drained", routing_say_target(each).text);
	puts("History:");
	json_array_foreach(json_object_get(reply, "history"), i, each) {
		print_change(each);
		has_lost_one |= !json_flag_of(each, "kept");
	}
	if (has_lost_one)
		puts("* This manager does not have that generation, so it cannot return to it.");
}

/* With its lines and tabs, but nothing else that a terminal would act on. */
static void print_file(const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\t\r\n");
		char *piece = xasprintf("%.*s", (int)length, text);

		text_make_printable(piece);
		fputs(piece, stdout);
		free(piece);
		text += length;
		if (*text && *text++ != '\r')
			putchar(text[-1]);
	}
}

/* Beside a file the keys are comments, so that what is printed can take that file's place. */
static void print_contents(const json_t *item)
{
	const char *key, *file = json_text_of(item, "file");
	json_t *value;

	json_object_foreach(json_object_get(item, "keys"), key, value)
		printf("%s%s %s\n", *file ? "# In weft.conf: " : "", key, json_string_value(value));
	print_file(file);
}

static int show(const struct invocation *call, uint64_t generation, const char *name)
{
	struct error err;
	json_t *reply =
		daemon_request(call, STATE_STATUS_SOCKET,
			       json_pack("{s:s, s:I, s:b}", "command", "policy", "generation",
					 (json_int_t)generation, "files", name != NULL),
			       &err);
	json_t *shown = name ? json_object_get(json_object_get(reply, "items"), name) : reply;

	if (!reply)
		return command_fail(&err);
	if (shown && call->json)
		command_print_json(json_incref(shown));
	else if (shown)
		(name ? print_contents : print_policy)(shown);
	json_decref(reply);
	if (!shown)
		command_usage_error(
			call,
			"the policy has no item \"%.60s\"; there are subnet_prefix, lmc, sm_sl, partitions, qos and node_names",
			name);
	return EXIT_SUCCESS;
}

static const char *take_argument(const struct invocation *call, const char *complaint)
{
	if (optind == call->argc)
		command_usage_error(call, "%s", complaint);
	return call->argv[optind++];
}

static int run_policy(struct invocation *call)
{
	static const struct option flags[] = { { "generation", required_argument, NULL, 'g' },
					       { "dry-run", no_argument, NULL, 'n' },
					       { "force", no_argument, NULL, 'f' },
					       { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	struct reload_order order = { .seconds = RELOAD_DEFAULT_WAIT };
	const char *verb = "", *item = NULL;
	uint64_t generation = 0;

	for (int code; (code = command_next_flag(call, "g:nfw:", flags)) != -1;)
		if (code == 'g')
			generation = command_number(call, "--generation", optarg, 1, INT64_MAX);
		else
			reload_take_flag(call, code, &order);
	if (optind < call->argc)
		verb = call->argv[optind++];
	if (strcmp(verb, "revert") ? order.dry_run || order.force : generation)
		command_usage_error(
			call,
			"--dry-run and --force go only with revert, and --generation only without");
	if (!strcmp(verb, "revert"))
		generation = command_number(
			call, "the generation",
			take_argument(call,
				      "name the generation to return to; weft policy lists them"),
			1, INT64_MAX);
	else if (!strcmp(verb, "show"))
		item = take_argument(call, "name an item to show, such as partitions");
	else if (*verb)
		command_usage_error(call, "\"%.60s\" is neither show nor revert", verb);
	command_no_more_arguments(call);
	if (strcmp(verb, "revert") != 0)
		return show(call, generation, item);
	return reload_carry_out(
		call,
		json_pack("{s:s, s:I}", "command", "revert", "generation", (json_int_t)generation),
		&order);
}

const struct command policy_command = {
	.name = "policy",
	.summary = "Show the subnet's policy and its history, or return to an earlier one",
	.help = "Usage: weft policy [--generation N] [--json] [show ITEM]\n"
		"       weft policy revert N [--dry-run] [--force] [--wait SECONDS] [--json]\n"
		"  -g, --generation N  show that generation instead of the present one\n"
		"  -n, --dry-run       apply nothing; show which ports would gain or lose what\n"
		"  -f, --force         return even if that withdraws many memberships\n"
		"  -w, --wait SECONDS  how long to wait for the ports [60]\n\n"
		"The policy is the subnet prefix, LMC, partitions, QoS, node names and drains.\n"
		"All managers share it. \"revert\" makes a new generation with the contents of\n"
		"generation N, and needs write access to weftd's control socket.\n\n"
		"Example:\n  weft policy show partitions >partitions.conf\n",
	.run = run_policy,
};
