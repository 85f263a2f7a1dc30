/* weft reload. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "diag/config/commands.h"
#include "diag/daemon.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop.h"
#include "util/state_dir.h"
#include "util/text.h"

#define FIRST_PAUSE   (2 * NS_PER_MS)
#define LONGEST_PAUSE (250 * NS_PER_MS)

static void print_names(const char *heading, const json_t *names)
{
	const json_t *name;
	size_t i;

	json_array_foreach(names, i, name)
		printf("%s%s", i ? ", " : heading, json_string_value(name));
	if (json_array_size(names))
		putchar('\n');
}

static void print_membership(const json_t *change)
{
	const char *from = json_text_of(change, "from"), *to = json_text_of(change, "to");
	const char *name = json_text_of(change, "partition");

	if (json_flag_of(change, "absent"))
		printf("  \"%s\" (%s), which is absent, ", json_text_of(change, "name"),
		       json_text_of(change, "guid"));
	else
		printf("  \"%s\" port %lld (%s) ", json_text_of(change, "name"),
		       json_number_of(change, "port"), json_text_of(change, "guid"));
	if (!strcmp(to, "none"))
		printf("loses");
	else if (!strcmp(from, "none"))
		printf("gains %s membership of", to);
	else
		printf("goes from %s to %s in", from, to);
	printf(" %s%s%s\n", name, *name ? " " : "", json_text_of(change, "pkey"));
}

static void print_changes(const json_t *reply, bool in_full)
{
	const json_t *memberships = json_object_get(reply, "memberships"), *change;
	long long count = json_number_of(reply, "membership_count");
	size_t i;

	print_names("Changed: ", json_object_get(reply, "changed"));
	print_names("Changed only by a restart of weftd: ",
		    json_object_get(reply, "needs_restart"));
	if (count)
		printf("%lld membership%s change%s%s\n", count, plural(count),
		       count == 1 ? "s" : "", in_full ? ":" : ".");
	if (!in_full)
		return;
	json_array_foreach(memberships, i, change)
		print_membership(change);
	if (count > (long long)json_array_size(memberships))
		printf("  and %lld more\n", count - (long long)json_array_size(memberships));
	if (json_array_size(json_object_get(reply, "errors")))
		return;
	puts(count || json_array_size(json_object_get(reply, "changed")) ?
		     "The configuration is valid. Nothing was applied." :
		     "The configuration is valid, and would change nothing.");
}

static bool is_bystander(const json_t *progress)
{
	return !strcmp(json_text_of(progress, "state"), "standby") ||
	       !strcmp(json_text_of(progress, "state"), "inactive") ||
	       !strcmp(json_text_of(progress, "state"), "observer");
}

static void print_progress(const json_t *progress)
{
	const json_t *pending = json_object_get(progress, "pending"), *port;
	long long count = json_number_of(progress, "pending_count");
	size_t i;

	if (json_flag_of(progress, "applied"))
		puts("Applied.");
	else if (is_bystander(progress))
		printf("Loaded. This weftd is %s%s, so it writes nothing%s.\n",
		       strcmp(json_text_of(progress, "state"), "observer") ? "" : "an ",
		       json_text_of(progress, "state"),
		       json_object_get(progress, "generation") ? "; the master applies the policy" :
								 "");
	else if (count)
		printf("Loaded, but pending on %lld port%s; weftd keeps trying:\n", count,
		       plural(count));
	else
		puts("Loaded, but weftd is still at work; see weft status.");
	json_array_foreach(pending, i, port)
		printf("  \"%s\" (%s) port %lld%s\n", json_text_of(port, "name"),
		       json_text_of(port, "node_guid"), json_number_of(port, "port"),
		       json_flag_of(port, "answering") ? "" : ", which does not answer");
	if (count > (long long)json_array_size(pending))
		printf("  and %lld more\n", count - (long long)json_array_size(pending));
}

static json_t *await_ports(const struct invocation *call, uint64_t seconds, struct error *err)
{
	uint64_t deadline = monotonic_ns() + seconds * NS_PER_SEC;

	for (uint64_t pause = FIRST_PAUSE;; pause = MIN(2 * pause, LONGEST_PAUSE)) {
		json_t *progress = daemon_ask(call, STATE_CONTROL_SOCKET, "pending", err);

		if (!progress || json_flag_of(progress, "applied") || is_bystander(progress) ||
		    monotonic_ns() >= deadline)
			return progress;
		json_decref(progress);
		nanosleep(&(struct timespec){ .tv_nsec = (long)pause }, NULL);
	}
}

static void log_lines(const json_t *reply, const char *member, int level)
{
	const json_t *line;
	size_t i;

	json_array_foreach(json_object_get(reply, member), i, line)
		log_message(level, "%s", json_string_value(line));
}

static void print_reply(const json_t *reply, bool dry_run)
{
	log_lines(reply, "warnings", LOG_WARNING);
	log_lines(reply, "errors", LOG_ERR);
	if (json_array_size(json_object_get(reply, "errors"))) {
		if (dry_run)
			print_changes(reply, true);
		log_error("weftd keeps the configuration that it has, and wrote nothing");
		return;
	}
	print_changes(reply, dry_run);
	if (json_object_get(reply, "generation"))
		printf("The policy is now generation %lld.\n", json_number_of(reply, "generation"));
	daemon_warn_unreplicated(reply);
	if (!dry_run)
		print_progress(reply);
}

void reload_take_flag(const struct invocation *call, int code, struct reload_order *order)
{
	order->dry_run |= code == 'n';
	order->force |= code == 'f';
	if (code == 'w')
		order->seconds = command_number(call, "--wait", optarg, 0, COMMAND_LONGEST_WAIT);
}

int reload_carry_out(const struct invocation *call, json_t *request,
		     const struct reload_order *order)
{
	bool dry_run = order->dry_run, fine;
	json_t *reply, *progress;
	struct error err;

	json_object_set_new(request, "dry_run", json_boolean(dry_run));
	json_object_set_new(request, "force", json_boolean(order->force));
	reply = daemon_request(call, STATE_CONTROL_SOCKET, request, &err);
	if (!reply)
		return command_fail(&err);
	fine = !json_array_size(json_object_get(reply, "errors"));
	json_object_set_new(reply, "applied", json_false());
	if (fine && !dry_run) {
		progress = await_ports(call, order->seconds, &err);
		if (!progress) {
			json_decref(reply);
			return command_fail(&err);
		}
		fine = json_flag_of(progress, "applied") || is_bystander(progress);
		json_object_update_new(reply, progress);
	}
	if (call->json) {
		command_print_json(reply);
	} else {
		print_reply(reply, dry_run);
		json_decref(reply);
	}
	return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_reload(struct invocation *call)
{
	static const struct option flags[] = { { "dry-run", no_argument, NULL, 'n' },
					       { "force", no_argument, NULL, 'f' },
					       { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	struct reload_order order = { .seconds = RELOAD_DEFAULT_WAIT };

	for (int code; (code = command_next_flag(call, "nfw:", flags)) != -1;)
		reload_take_flag(call, code, &order);
	command_no_more_arguments(call);
	return reload_carry_out(call, json_pack("{s:s}", "command", "reload"), &order);
}

const struct command reload_command = {
	.name = "reload",
	.summary = "Have weftd read its files again, and apply what has changed",
	.help = "Usage: weft reload [--dry-run] [--force] [--wait SECONDS] [--json]\n"
		"  -n, --dry-run       apply nothing; show which ports would gain or lose what\n"
		"  -f, --force         apply the files even if they are older than the policy, or\n"
		"                      withdraw many memberships\n"
		"  -w, --wait SECONDS  how long to wait for the ports [60]\n\n"
		"If any file has an error, nothing changes. Exits with 1 then, and if ports are\n"
		"still pending. It needs write access to weftd's control socket.\n\n"
		"Example:\n  weft reload --dry-run && weft reload\n",
	.run = run_reload,
};
