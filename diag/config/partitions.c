/* weft partitions. */
#include <stdlib.h>
#include <string.h>

#include "diag/config/commands.h"
#include "diag/daemon.h"
#include "fabric/attributes.h"
#include "util/json.h"
#include "util/log.h"
#include "util/state_dir.h"
#include "util/text.h"

/* The overview names this many members of a partition. */
#define MEMBERS_NAMED 6

static const char *const kinds[] = { "full", "limited", "pending", "absent" };

static bool is_partition(const json_t *partition, const char *word)
{
	uint64_t number, pkey;

	return !strcmp(json_text_of(partition, "name"), word) ||
	       (text_to_number(word, UINT16_MAX, &number) &&
		text_to_number(json_text_of(partition, "pkey"), UINT16_MAX, &pkey) &&
		(number | PKEY_FULL_MEMBER) == (pkey | PKEY_FULL_MEMBER));
}

/* By its GUID, its name, or the first word of that. */
static bool is_port(const json_t *port, const char *word)
{
	const char *name = json_text_of(port, "name");
	size_t length = strlen(word);
	uint64_t number, guid;

	return (!strncmp(name, word, length) && (!name[length] || name[length] == ' ')) ||
	       (text_to_number(word, UINT64_MAX, &number) &&
		text_to_number(json_text_of(port, "guid"), UINT64_MAX, &guid) && number == guid);
}

/* Replaces indexes by the ports themselves, keeping those that @word names. Returns how many. */
static size_t fill_members(json_t *partition, const json_t *ports, const char *word)
{
	size_t count = 0;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		json_t *members = json_array();
		const json_t *index;
		size_t i;

		json_array_foreach(json_object_get(partition, kinds[kind]), i, index) {
			json_t *port = json_array_get(ports, json_integer_value(index));

			if (!word || is_port(port, word))
				json_array_append(members, port);
		}
		count += json_array_size(members);
		json_object_set_new(partition, kinds[kind], members);
	}
	return count;
}

static void select_partitions(json_t *reply, const char *word)
{
	json_t *chosen = json_array(), *partition;
	size_t i;

	json_array_foreach(json_object_get(reply, "partitions"), i, partition) {
		bool whole = !word || is_partition(partition, word);

		if (fill_members(partition, json_object_get(reply, "ports"), whole ? NULL : word) ||
		    whole)
			json_array_append(chosen, partition);
	}
	json_object_set_new(reply, "partitions", chosen);
	json_object_del(reply, "ports");
}

static void print_briefly(const char *kind, const json_t *members)
{
	size_t count = json_array_size(members);

	if (!count)
		return;
	printf("  %zu %s:", count, kind);
	for (size_t i = 0; i < MIN(count, MEMBERS_NAMED); i++) {
		const json_t *port = json_array_get(members, i);

		if (*json_text_of(port, "name"))
			printf("%s \"%s\"", i ? "," : "", json_text_of(port, "name"));
		else
			printf("%s %s", i ? "," : "", json_text_of(port, "guid"));
	}
	puts(count > MEMBERS_NAMED ? ", ..." : "");
}

static void print_in_full(const char *kind, const json_t *members)
{
	const json_t *port;
	size_t i;

	json_array_foreach(members, i, port) {
		printf("  %-7s  %s", kind, json_text_of(port, "guid"));
		if (json_flag_of(port, "virtual") && !json_flag_of(port, "absent"))
			printf("  a virtual function that calls itself \"%s\"",
			       json_text_of(port, "name"));
		else if (!json_flag_of(port, "absent"))
			printf("  \"%s\" port %lld", json_text_of(port, "name"),
			       json_number_of(port, "port"));
		else if (*json_text_of(port, "name"))
			printf("  last seen as \"%s\"", json_text_of(port, "name"));
		putchar('\n');
	}
}

static void print_partitions(const json_t *reply, bool in_full)
{
	const json_t *partition;
	size_t i;

	if (*json_text_of(reply, "warning"))
		log_warning("%s", json_text_of(reply, "warning"));
	if (strcmp(json_text_of(reply, "state"), "master") != 0)
		log_warning("this weftd is %s, so it has not checked these against the ports",
			    json_text_of(reply, "state"));
	json_array_foreach(json_object_get(reply, "partitions"), i, partition) {
		const char *name = json_text_of(partition, "name");

		printf("%s%s%s%s%s\n", json_text_of(partition, "pkey"), *name ? " " : "", name,
		       json_flag_of(partition, "tenant") ? ", a tenant" : "",
		       json_flag_of(partition, "ipoib") ? ", with IPoIB" : "");
		for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
			(in_full ? print_in_full : print_briefly)(
				kinds[kind], json_object_get(partition, kinds[kind]));
	}
}

static int run_partitions(struct invocation *call)
{
	static const struct option flags[] = { { "all", no_argument, NULL, 'a' },
					       { "limited", no_argument, NULL, 'l' },
					       { "index0", no_argument, NULL, '0' },
					       COMMON_FLAGS };
	const char *word = NULL;
	struct error err;
	bool all = false, is_limited = false, has_index0 = false;
	json_t *reply;

	for (int code; (code = command_next_flag(call, "a", flags)) != -1;) {
		all |= code == 'a';
		is_limited |= code == 'l';
		has_index0 |= code == '0';
	}
	if (optind < call->argc)
		word = call->argv[optind++];
	if (word && tenants_is_verb(word))
		return tenants_carry_out(call, word, is_limited, has_index0);
	if (is_limited || has_index0)
		command_usage_error(call, "--limited and --index0 are for weft partitions add");
	command_no_more_arguments(call);
	reply = daemon_ask(call, STATE_STATUS_SOCKET, "partitions", &err);
	if (!reply)
		return command_fail(&err);
	select_partitions(reply, word);
	if (word && !json_array_size(json_object_get(reply, "partitions"))) {
		json_decref(reply);
		error_format(&err,
			     "no partition or port is called \"%.80s\"; try weft partitions --all",
			     word);
		return command_fail(&err);
	}
	if (call->json) {
		command_print_json(reply);
	} else {
		print_partitions(reply, all || word);
		json_decref(reply);
	}
	return EXIT_SUCCESS;
}

const struct command partitions_command = {
	.name = "partitions",
	.summary = "Show who is in which partition, and make tenants",
	.help = "Usage: weft partitions [--all] [--json] [PARTITION | NODE]\n"
		"       weft partitions create [--index0] NAME PKEY\n"
		"       weft partitions add [--limited] [--index0] NAME MEMBER...\n"
		"       weft partitions remove NAME MEMBER...\n"
		"       weft partitions delete NAME\n"
		"  -a, --all           list every member\n"
		"  --limited           the members can talk to full members, but not to each other\n"
		"  --index0            put the key first in the members' tables, where most\n"
		"                      programs look for it\n\n"
		"PARTITION is a name or a P_Key; NODE is a name or a port GUID. A member is\n"
		"pending while its table, or its switch port's, lacks the key, and absent\n"
		"if it is listed by GUID but is not in the subnet.\n\n"
		"A tenant is a partition that needs no file. MEMBER is a port GUID, an adapter's\n"
		"name, or hosts such as gpu[01-04], which stand for all their ports. A change\n"
		"returns when it is in force. It needs write access to weftd's control socket.\n\n"
		"Example:\n  weft partitions create blue 0x10 && weft partitions add blue gpu17 gpu18\n",
	.run = run_partitions,
};
