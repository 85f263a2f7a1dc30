/* weft partitions create, add, remove and delete. */
#include <stdlib.h>
#include <string.h>

#include "diag/config/commands.h"
#include "diag/daemon.h"
#include "fabric/health/hostlist.h"
#include "fabric/resolve.h"
#include "util/json.h"
#include "util/log.h"
#include "util/state_dir.h"

/* Smaller numbers are LIDs, or mistakes. */
#define LEAST_GUID 0x10000

/* The ports that weftd knows, by each word that can mean them. */
struct directory {
	json_t *by_word; /* arrays of ports */
	json_t *reply;
};

static void enter(json_t *by_word, const char *word, json_t *port)
{
	json_t *ports = json_object_get(by_word, word);

	if (!*word)
		return;
	if (!ports)
		json_object_set_new(by_word, word, ports = json_array());
	if (json_array_get(ports, json_array_size(ports) - 1) != port)
		json_array_append(ports, port);
}

static void enter_with_number(json_t *by_word, const char *word, json_t *port)
{
	struct line numbered = { "" };

	line_format(&numbered, "%s:%lld", word, json_number_of(port, "port"));
	enter(by_word, word, port);
	enter(by_word, numbered.text, port);
}

/* A virtual function often has its host's name, so only its GUID means it. */
static int open_directory(const struct invocation *call, struct directory *directory,
			  struct error *err)
{
	json_t *port;
	size_t i;

	directory->reply = daemon_ask(call, STATE_CONTROL_SOCKET, "partitions", err);
	directory->by_word = json_object();
	json_array_foreach(json_object_get(directory->reply, "ports"), i, port) {
		struct label host;

		enter(directory->by_word, json_text_of(port, "guid"), port);
		if (json_flag_of(port, "virtual"))
			continue;
		enter(directory->by_word, json_text_of(port, "node_guid"), port);
		enter_with_number(directory->by_word, json_text_of(port, "name"), port);
		if (host_name_in(json_text_of(port, "name"), &host))
			enter_with_number(directory->by_word, host.text, port);
	}
	return directory->reply ? 0 : -1;
}

/* A port's own GUID comes before a node's that is the same. */
static void add_guid(const struct directory *directory, uint64_t guid, json_t *members)
{
	json_t *text = json_guid(guid), *port;
	const json_t *ports = json_object_get(directory->by_word, json_string_value(text));
	bool is_a_port = !ports;
	size_t i;

	json_array_foreach(ports, i, port)
		is_a_port |= json_equal(json_object_get(port, "guid"), text);
	json_array_foreach(ports, i, port)
		if (!is_a_port || json_equal(json_object_get(port, "guid"), text))
			json_object_set(members, json_text_of(port, "guid"), port);
	if (!ports)
		json_object_set_new(members, json_string_value(text),
				    json_pack("{s:O}", "guid", text));
	json_decref(text);
}

/* Hosts choose their own names, so two adapters with one name may be one host and an impostor. */
static int add_named(const struct directory *directory, const char *name, json_t *members,
		     struct error *err)
{
	const json_t *ports = json_object_get(directory->by_word, name), *other;
	json_t *port;
	size_t i, k;

	if (!ports)
		return error_set(
			err,
			"no port is called \"%.80s\"; for a virtual function or a host that is off, give its port GUID",
			name);
	json_array_foreach(ports, i, port) {
		json_array_foreach(ports, k, other)
			if (k < i &&
			    json_equal(json_object_get(port, "name"),
				       json_object_get(other, "name")) &&
			    !json_equal(json_object_get(port, "node_guid"),
					json_object_get(other, "node_guid")))
				return error_set(
					err,
					"two adapters are called \"%s\"; give the port GUID, %s or %s",
					json_text_of(port, "name"), json_text_of(other, "guid"),
					json_text_of(port, "guid"));
		json_object_set(members, json_text_of(port, "guid"), port);
	}
	return 0;
}

static int add_word(const struct directory *directory, const char *word, json_t *members,
		    struct error *err)
{
	json_t *names, *unused;
	const char *name;
	uint64_t guid;
	int result = 0;

	if (guid_from_text(word, &guid) && guid >= LEAST_GUID) {
		add_guid(directory, guid, members);
		return 0;
	}
	if (json_object_get(directory->by_word, word) || !strpbrk(word, "[,"))
		return add_named(directory, word, members, err);
	names = hostlist_read(word, err);
	json_object_foreach(names, name, unused) {
		if (guid_from_text(name, &guid) && guid >= LEAST_GUID)
			add_guid(directory, guid, members);
		else if (!result)
			result = add_named(directory, name, members, err);
	}
	json_decref(names);
	return names ? result : -1;
}

/* A new object of ports by their GUIDs, for the rest of the arguments; or NULL. */
static json_t *find_members(const struct invocation *call, struct error *err)
{
	struct directory directory;
	json_t *members = json_object();
	int result = open_directory(call, &directory, err);

	while (!result && optind < call->argc)
		result = add_word(&directory, call->argv[optind++], members, err);
	json_decref(directory.by_word);
	json_decref(directory.reply);
	if (!result)
		return members;
	json_decref(members);
	return NULL;
}

static void print_members(const json_t *reply, json_t *members)
{
	const json_t *pending = json_object_get(reply, "pending"), *each;
	const char *guid;
	json_t *port;
	size_t i;

	json_array_foreach(pending, i, each)
		json_object_set_new(json_object_get(members, json_string_value(each)), "pending",
				    json_true());
	json_object_foreach(members, guid, port) {
		printf("  %s", guid);
		if (*json_text_of(port, "name"))
			printf("  \"%s\"", json_text_of(port, "name"));
		puts(json_flag_of(port, "pending") ? "  pending until the port has taken its key" :
						     "");
	}
}

static void print_reply(const char *verb, const json_t *reply, json_t *members)
{
	const char *name = json_text_of(reply, "name"), *pkey = json_text_of(reply, "pkey");

	if (members)
		printf("%s the tenant \"%s\" (%s):\n", strcmp(verb, "add") ? "Not in" : "In", name,
		       pkey);
	else
		printf("The tenant \"%s\" (%s) %s.\n", name, pkey,
		       strcmp(verb, "create") ? "is deleted" : "is ready for members");
	print_members(reply, members);
	daemon_warn_unreplicated(reply);
}

bool tenants_is_verb(const char *word)
{
	return !strcmp(word, "create") || !strcmp(word, "add") || !strcmp(word, "remove") ||
	       !strcmp(word, "delete");
}

static json_t *take_argument(const struct invocation *call, const char *verb, const char *what)
{
	if (optind == call->argc)
		command_usage_error(call, "%s needs %s", verb, what);
	return json_line(call->argv[optind++]);
}

int tenants_carry_out(const struct invocation *call, const char *verb, bool is_limited,
		      bool has_index0)
{
	bool is_creation = !strcmp(verb, "create"), is_addition = !strcmp(verb, "add");
	json_t *request, *guids, *members = NULL, *reply, *port;
	struct error err;
	const char *guid;

	if ((is_limited && !is_addition) || (has_index0 && !is_addition && !is_creation))
		command_usage_error(call, "%s takes no %s", verb,
				    is_limited ? "--limited" : "--index0");
	if (call->argc - optind < 2 && strcmp(verb, "delete") != 0)
		command_usage_error(call, "%s needs a tenant's name and %s", verb,
				    is_creation ? "its P_Key, such as 0x0010" : "members");
	request = json_pack("{s:s, s:s, s:o, s:b, s:b, s:[]}", "command", "tenant", "action", verb,
			    "name", take_argument(call, verb, "a tenant's name"), "limited",
			    is_limited, "index0", has_index0, "members");
	guids = json_object_get(request, "members");
	if (is_creation)
		json_object_set_new(request, "pkey", take_argument(call, verb, "a P_Key"));
	if (is_creation || !strcmp(verb, "delete")) {
		command_no_more_arguments(call);
	} else if (!(members = find_members(call, &err))) {
		json_decref(request);
		return command_fail(&err);
	}
	json_object_foreach(members, guid, port)
		json_array_append_new(guids, json_string(guid));
	reply = daemon_request(call, STATE_CONTROL_SOCKET, request, &err);
	if (reply && call->json)
		command_print_json(json_incref(reply));
	else if (reply)
		print_reply(verb, reply, members);
	json_decref(members);
	json_decref(reply);
	return reply ? EXIT_SUCCESS : command_fail(&err);
}
