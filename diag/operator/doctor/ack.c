/* weft ack: accepts findings, or lists those that weftd has. */
#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/commands.h"
#include "fabric/health/wording.h"
#include "util/state_dir.h"
#include "util/when.h"

enum {
	FLAG_FOR = FLAG_OWN,
	FLAG_UNDO,
};

struct request {
	const char *reason;
	int64_t length_ms;
	bool undoes;
};

static bool is_accepted(const json_t *finding)
{
	return json_is_object(json_object_get(finding, "accepted"));
}

/* NODE or NODE:PORT, against the members of an object that have these names. */
static bool names_end(const char *word, const json_t *object, const char *name, const char *guid,
		      const char *port)
{
	const char *const labels[] = { json_text_of(object, name), json_text_of(object, guid) };
	struct line with_port;

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		line_format(&with_port, "%s:%lld", labels[i], json_number_of(object, port));
		if (*labels[i] && (!strcmp(word, labels[i]) || !strcmp(word, with_port.text)))
			return true;
	}
	return false;
}

static bool describes(const char *word, const json_t *finding)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(finding, "cables"), i, each)
		if (names_end(word, each, "node", "node_guid", "port") ||
		    names_end(word, each, "peer", "peer_guid", "peer_port"))
			return true;
	json_array_foreach(json_object_get(finding, "nodes"), i, each)
		if (names_end(word, each, "name", "guid", "port"))
			return true;
	json_array_foreach(json_object_get(finding, "hosts"), i, each)
		if (json_is_string(each) && !strcmp(word, json_string_value(each)))
			return true;
	return !strcmp(word, json_text_of(finding, "id")) ||
	       !strcmp(word, json_text_of(finding, "kind"));
}

/* The ids of those that fit all the arguments, and that the request would change. */
static json_t *choose(const struct invocation *call, const json_t *findings, bool undoes)
{
	json_t *ids = json_array(), *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		bool fits = !undoes || is_accepted(finding);

		for (int word = optind; word < call->argc; word++)
			fits &= describes(call->argv[word], finding);
		if (fits)
			json_array_append(ids, json_object_get(finding, "id"));
	}
	return ids;
}

static void print_finding(const json_t *finding)
{
	const json_t *accepted = json_object_get(finding, "accepted");
	int64_t until;

	printf("%s  %-8s  %s: %s\n", member_text(finding, "id").text,
	       is_accepted(finding) ? "accepted" : member_text(finding, "severity").text,
	       member_text(finding, "kind").text, member_text(finding, "message").text);
	if (!is_accepted(finding))
		return;
	printf("%22sby %s", "", member_text(accepted, "by").text);
	if (when_parse(json_text_of(accepted, "until"), when_now(), &until))
		printf(", until %s", when_label(until).text);
	printf(": %s\n", member_text(accepted, "reason").text);
}

/* Takes over @reply. */
static int show(const struct invocation *call, json_t *reply)
{
	json_t *findings = json_object_get(reply, "findings"), *finding;
	size_t i;

	if (call->json)
		command_print_json(json_pack("{s:O}", "findings", findings));
	else if (!json_array_size(findings))
		puts("There are no findings.");
	else
		json_array_foreach(findings, i, finding)
			print_finding(finding);
	json_decref(reply);
	return EXIT_SUCCESS;
}

static int64_t take_length(const struct invocation *call)
{
	int64_t now = when_now(), then;
	struct line ago;

	line_format(&ago, "%s ago", optarg);
	if (!when_parse(ago.text, now, &then) || then >= now)
		command_usage_error(call,
				    "--for takes a length of time, such as 2h or 7d, not \"%.40s\"",
				    optarg);
	return now - then;
}

static void take_flags(struct invocation *call, struct request *request)
{
	static const struct option flags[] = { { "reason", required_argument, NULL, 'r' },
					       { "for", required_argument, NULL, FLAG_FOR },
					       { "undo", no_argument, NULL, FLAG_UNDO },
					       COMMON_FLAGS };

	for (int code; (code = command_next_flag(call, "r:", flags)) != -1;) {
		if (code == 'r')
			request->reason = optarg;
		else if (code == FLAG_FOR)
			request->length_ms = take_length(call);
		else
			request->undoes = true;
	}
	if (optind == call->argc && (request->reason || request->length_ms || request->undoes))
		command_usage_error(call, "name a finding by its id, its kind or a node");
	if (optind < call->argc && !request->undoes && !(request->reason && *request->reason))
		command_usage_error(call, "say why it is accepted, with --reason");
}

static int run_ack(struct invocation *call)
{
	struct request request = { 0 };
	json_t *reply, *ids;
	struct error err;

	take_flags(call, &request);
	reply = daemon_ask(call, STATE_STATUS_SOCKET, "findings", &err);
	if (!reply || optind == call->argc)
		return reply ? show(call, reply) : command_fail(&err);
	ids = choose(call, json_object_get(reply, "findings"), request.undoes);
	json_decref(reply);
	if (!json_array_size(ids)) {
		json_decref(ids);
		error_format(&err, "no %sfinding fits that; weft ack lists them all",
			     request.undoes ? "accepted " : "");
		return command_fail(&err);
	}
	reply = daemon_request(call, STATE_CONTROL_SOCKET,
			       json_pack("{s:s, s:o, s:o, s:I, s:b}", "command", "ack", "ids", ids,
					 "reason", json_line(request.reason), "for_ms",
					 (json_int_t)request.length_ms, "undo", request.undoes),
			       &err);
	return reply ? show(call, reply) : command_fail(&err);
}

const struct command ack_command = {
	.name = "ack",
	.summary = "Accept a finding or a change as the new normal",
	.help = "Usage: weft ack [WORD... --reason TEXT [--for TIME] | WORD... --undo] [--json]\n"
		"  -r, --reason TEXT  why it is accepted\n"
		"  --for TIME         only for so long, such as 2h or 7d\n"
		"  --undo             count it again\n\n"
		"A WORD is a finding's id or kind, a host, a node or NODE:PORT. The findings that fit\n"
		"all the words are accepted for as long as they last, unless they get worse. That needs\n"
		"write access to the control socket. Without a WORD, it lists all findings.\n\n"
		"Example:\n  weft ack switch_lost spine3 --reason 'sent for repair' --for 14d\n",
	.run = run_ack,
};
