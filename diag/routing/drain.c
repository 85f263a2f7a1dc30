/* weft drain and weft undrain: ask weftd, and wait until it is done and stored. */
#include "diag/routing/commands.h"

#include <stdlib.h>
#include <string.h>

#include "diag/daemon.h"
#include "diag/routing/shared.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop.h"
#include "util/state_dir.h"
#include "util/text.h"

#define DEFAULT_WAIT 300

struct order {
	const char *target;
	uint64_t seconds;
	bool force;
};

static struct order read_order(struct invocation *call, const char *letters,
			       const struct option *flags)
{
	struct order order = { .seconds = DEFAULT_WAIT };

	for (int code; (code = command_next_flag(call, letters, flags)) != -1;)
		if (code == 'f')
			order.force = true;
		else
			order.seconds =
				command_number(call, "--wait", optarg, 1, COMMAND_LONGEST_WAIT);
	order.target = routing_take_target(call);
	return order;
}

/* NULL if the list in @status does not have it. */
static json_t *find_drain(const json_t *status, const json_t *target)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(status, "drained"), i, item)
		if (!strcmp(json_text_of(item, "guid"), json_text_of(target, "guid")) &&
		    json_number_of(item, "port") == json_number_of(target, "port"))
			return item;
	return NULL;
}

static bool has_state(const json_t *drain, const char *state)
{
	return !strcmp(json_text_of(drain, "state"), state);
}

static bool is_under_way(const json_t *status, const json_t *target)
{
	const json_t *database = json_object_get(status, "database");
	const json_t *drain = find_drain(status, target);

	if (!json_flag_of(database, "current") && !*json_text_of(database, "trouble"))
		return true;
	return drain ? has_state(drain, "draining") : json_flag_of(status, "rerouting");
}

/* Returns the last status, to be freed, and sets *@target to what weftd took the order to mean. */
static json_t *carry_out(const struct invocation *call, const struct order *order, json_t **target,
			 struct error *err)
{
	uint64_t deadline = monotonic_ns() + order->seconds * NS_PER_SEC;

	*target =
		daemon_request(call, STATE_CONTROL_SOCKET,
			       json_pack("{s:s, s:o, s:b}", "command", call->command->name,
					 "target", json_line(order->target), "force", order->force),
			       err);
	while (*target) {
		json_t *status = daemon_ask(call, STATE_STATUS_SOCKET, "status", err);

		if (!status || !is_under_way(status, *target) || monotonic_ns() >= deadline)
			return status;
		json_decref(status);
		daemon_pause();
	}
	return NULL;
}

static void print_drain(const json_t *drain)
{
	long long hosts = json_number_of(drain, "dependent_hosts");
	struct line what = routing_say_target(drain);

	if (has_state(drain, "drained"))
		printf("Drained: no host route crosses %s.\n", what.text);
	else if (has_state(drain, "needed"))
		printf("Still in use: %s is the last path to %lld host%s.\n", what.text, hosts,
		       plural(hosts));
	else if (has_state(drain, "draining"))
		printf("Not drained yet: routes are still being moved off %s.\n", what.text);
	else if (has_state(drain, "stalled"))
		printf("Not drained: some routes cannot be moved off %s; weft status says why.\n",
		       what.text);
	else if (has_state(drain, "restoring"))
		printf("Undrained: routes are still being moved back to %s.\n", what.text);
	else if (has_state(drain, "undrained"))
		printf("Undrained: %s is back in service.\n", what.text);
	else
		printf("Listed: %s; only the master knows how far it is drained.\n", what.text);
}

static int report(const struct invocation *call, const json_t *status, json_t *target)
{
	json_t *drain = find_drain(status, target);
	bool done;

	if (drain)
		json_object_update(target, drain);
	else
		json_object_set_new(
			target, "state",
			json_string(json_flag_of(status, "rerouting") ? "restoring" : "undrained"));
	json_object_set_new(target, "stored", json_true());
	done = call->command == &undrain_command ?
		       has_state(target, "undrained") :
		       has_state(target, "drained") || has_state(target, "needed");
	if (call->json)
		command_print_json(json_incref(target));
	else
		print_drain(target);
	if (*json_text_of(json_object_get(status, "routing"), "warning"))
		log_warning("%s", json_text_of(json_object_get(status, "routing"), "warning"));
	daemon_warn_unreplicated(target);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_order(const struct invocation *call, const struct order *order)
{
	struct error err;
	json_t *target, *status = carry_out(call, order, &target, &err);
	int result = status ? report(call, status, target) : command_fail(&err);

	json_decref(status);
	json_decref(target);
	return result;
}

static int list_drains(const struct invocation *call)
{
	struct error err;
	json_t *status = daemon_ask(call, STATE_STATUS_SOCKET, "status", &err);
	json_t *drains = json_object_get(status, "drained");

	if (!status)
		return command_fail(&err);
	if (call->json)
		command_print_json(json_pack("{s:O?}", "drained", drains));
	else if (!json_array_size(drains))
		puts("Nothing is drained.");
	for (size_t i = 0; !call->json && i < json_array_size(drains); i++)
		print_drain(json_array_get(drains, i));
	json_decref(status);
	return EXIT_SUCCESS;
}

static int run_drain(struct invocation *call)
{
	static const struct option flags[] = { { "force", no_argument, NULL, 'f' },
					       { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	struct order order = read_order(call, "fw:", flags);

	return order.target ? run_order(call, &order) : list_drains(call);
}

static int run_undrain(struct invocation *call)
{
	static const struct option flags[] = { { "wait", required_argument, NULL, 'w' },
					       COMMON_FLAGS };
	struct order order = read_order(call, "w:", flags);

	if (!order.target)
		command_usage_error(
			call,
			"name a switch, or a cable as SWITCH:PORT; weft drain lists those that are drained");
	return run_order(call, &order);
}

const struct command drain_command = {
	.name = "drain",
	.summary = "Move traffic off a switch or a cable, without loss",
	.help = "Usage: weft drain [--force] [--wait SECONDS] [--json] [SWITCH[:PORT]]\n"
		"SWITCH is a name, a LID or a GUID; with a port it means the cable there. With\n"
		"neither, lists what is drained.\n"
		"  -f, --force         drain it even if some hosts have no other path; they go on\n"
		"                      using it\n"
		"  -w, --wait SECONDS  stop waiting after this (300); the drain goes on\n\n"
		"Returns when no host route crosses it and the drain is stored, and otherwise\n"
		"exits with 1. The drain outlasts recabling, restarts and failover, until weft\n"
		"undrain. It needs write access to weftd's control socket.\n\n"
		"Example:\n  weft drain spine3 && echo safe to power off\n",
	.run = run_drain,
};

const struct command undrain_command = {
	.name = "undrain",
	.summary = "Put a drained switch or cable back into service",
	.help = "Usage: weft undrain [--wait SECONDS] [--json] SWITCH[:PORT]\n"
		"  -w, --wait SECONDS  stop waiting after this (300)\n\n"
		"Returns when the original routes are back and the change is stored, and\n"
		"otherwise exits with 1. It needs write access to weftd's control socket.\n\n"
		"Example:\n  weft undrain spine3\n",
	.run = run_undrain,
};
