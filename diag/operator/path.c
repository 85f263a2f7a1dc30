/* weft path and weft ibdiagpath: the route between two ports, from weftd or from the switches. */
#include <string.h>

#include "db/history.h"
#include "diag/daemon.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/common/present.h"
#include "diag/operator/common/readback.h"
#include "fabric/health/wording.h"
#include "fabric/path.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/state_dir.h"

struct end {
	const char *word; /* NULL for the local port */
	const struct port *port;
	unsigned lid; /* or 0 for its first */
};

static const char *const directions[] = { "forward", "reverse" };

static json_t *hops_of(const json_t *path, int direction)
{
	return json_object_get(json_object_get(path, directions[direction]), "hops");
}

static void explain_absence(const struct invocation *call, const struct present *present,
			    const char *word, struct error *err)
{
	struct fabric *ever = fabric_create();
	struct referent found;
	struct error unused;
	sqlite3 *db = present->status ? present_open_database(call, &unused) : NULL;

	if (db && !history_read_departed(db, ever) &&
	    !fabric_resolve(ever, word, &found, &unused) &&
	    !fabric_find_node(present->fabric, found.node->guid))
		error_format(err,
			     "%s has left the fabric, or does not answer; see weft events --node "
			     "0x%016" PRIx64,
			     node_label(found.node).text, found.node->guid);
	sqlite3_close(db);
	fabric_destroy(ever);
}

static int resolve(const struct invocation *call, const struct present *present, struct end *end,
		   struct error *err)
{
	struct referent found;

	if (!end->word) {
		end->port = present->fabric->sm_port;
		return end->port ? 0 : error_set(err, "the local port is unknown; name both ends");
	}
	if (fabric_resolve(present->fabric, end->word, &found, err)) {
		explain_absence(call, present, end->word, err);
		return -1;
	}
	end->lid = found.lid;
	end->port = fabric_resolve_end_port(present->fabric, end->word, err);
	return end->port ? 0 : -1;
}

static json_t *ask_daemon(const struct invocation *call, const struct end ends[2],
			  struct error *err)
{
	return daemon_request(call, STATE_STATUS_SOCKET,
			      json_pack("{s:s, s:o, s:i, s:o, s:i}", "command", "path", "from",
					json_guid(ends[0].port->guid), "from_lid", ends[0].lid,
					"to", json_guid(ends[1].port->guid), "to_lid", ends[1].lid),
			      err);
}

static void read_errors(struct mad_session *session, const struct fabric *fabric, json_t *hops)
{
	size_t count = json_array_size(hops), i;
	const struct port **ports = xcalloc(2 * count, sizeof(*ports));
	struct pma_counters *counters;
	struct error unused;
	json_t *hop;

	json_array_foreach(hops, i, hop) {
		ports[2 * i] = member_port(fabric, hop);
		ports[2 * i + 1] = ports[2 * i]->peer;
	}
	counters = readback_counters(session, fabric, ports, 2 * count, &unused);
	json_array_foreach(hops, i, hop) {
		const struct pma_counters *pair = counters ? &counters[2 * i] : NULL;
		bool known = pair && pair[0].bits[COUNTER_SYMBOL_ERRORS] &&
			     pair[1].bits[COUNTER_SYMBOL_ERRORS];

		path_add_errors(hop, known ? pair[0].value : NULL, known ? pair[1].value : NULL);
	}
	free(counters);
	free(ports);
}

static void read_sl(struct mad_session *session, const struct fabric *fabric, json_t *path)
{
	struct path_question question = {
		.from_lid = json_number_of(json_object_get(path, "from"), "lid"),
		.to_lid = json_number_of(json_object_get(path, "to"), "lid"),
	};
	struct error unused;

	if (question.from_lid && question.to_lid)
		mad_session_ask_paths(session, &fabric->sm_port->info, &question, 1, &unused);
	json_object_set_new(path, "sl", question.found ? json_integer(question.sl) : json_null());
}

static json_t *ask_devices(struct mad_session *session, const struct fabric *fabric,
			   const struct end ends[2])
{
	json_t *path = path_describe(ends[0].port, ends[0].lid, ends[1].port, ends[1].lid,
				     readback_entry, session);
	struct pkey_table tables[2] = { { .port = ends[0].port }, { .port = ends[1].port } };

	read_sl(session, fabric, path);
	readback_pkeys(session, tables, 2);
	if (tables[0].keys && tables[1].keys)
		path_add_partitions(path, tables[0].keys, tables[0].count, tables[1].keys,
				    tables[1].count);
	else
		json_object_set_new(path, "partitions", json_null());
	for (int i = 0; i < 2; i++) {
		read_errors(session, fabric, hops_of(path, i));
		free(tables[i].keys);
	}
	json_object_set_new(path, "errors_since", json_string("cleared"));
	return path;
}

static double gbps_of(const json_t *object)
{
	return json_number_value(json_object_get(object, "gbps"));
}

/* The model may have moved on since weftd stored it, so the names in the hop are the fallback. */
static struct words say_hop(const struct fabric *fabric, const json_t *hop)
{
	const struct port *port = member_port(fabric, hop);
	struct words words;

	if (port && port->peer && port->peer->num == json_number_of(hop, "peer_port"))
		snprintf(words.text, sizeof(words.text), "%s -> %s", say_port(port).text,
			 say_port(port->peer).text);
	else
		snprintf(words.text, sizeof(words.text),
			 "\"%.200s\" port %lld -> \"%.200s\" port %lld",
			 member_text(hop, "node").text, json_number_of(hop, "port"),
			 member_text(hop, "peer").text, json_number_of(hop, "peer_port"));
	return words;
}

static void print_hop(const struct fabric *fabric, const json_t *hop, int width)
{
	json_t *errors = json_object_get(hop, "errors"), *count;
	const char *name, *separator = "  ";

	printf("  %-*s  %2lldx %-5s", width, say_hop(fabric, hop).text,
	       json_number_of(hop, "width"), json_text_of(hop, "speed"));
	if (!json_object_size(errors))
		printf("  %s", json_is_object(errors) ? "no errors" : "counters not read");
	json_object_foreach(errors, name, count) {
		printf("%s%s %lld", separator, name, json_integer_value(count));
		separator = ", ";
	}
	putchar('\n');
}

static void print_way(const struct fabric *fabric, const json_t *path, const struct end ends[2],
		      int direction)
{
	const json_t *way = json_object_get(path, directions[direction]), *hop;
	const char *const names[] = { "from", "to" };
	size_t width = 0, i;

	for (int side = 0; side < 2; side++)
		printf("%s %s, LID %lld%s", side ? "to" : "From",
		       say_port(ends[side ^ direction].port).text,
		       json_number_of(json_object_get(path, names[side ^ direction]), "lid"),
		       side ? ":\n" : ", ");
	json_array_foreach(hops_of(path, direction), i, hop)
		width = MAX(width, strlen(say_hop(fabric, hop).text));
	json_array_foreach(hops_of(path, direction), i, hop)
		print_hop(fabric, hop, (int)width);
	if (*json_text_of(way, "fault"))
		printf("  stops: %s\n", member_text(way, "fault").text);
	putchar('\n');
}

static void print_bottleneck(const struct fabric *fabric, const json_t *path)
{
	const json_t *slowest = NULL, *hop;
	bool uneven = false;
	size_t i;

	for (int direction = 0; direction < 2; direction++) {
		json_array_foreach(hops_of(path, direction), i, hop) {
			uneven |= gbps_of(hop) > gbps_of(path);
			if (!slowest || gbps_of(hop) < gbps_of(slowest))
				slowest = hop;
		}
	}
	if (slowest)
		printf("Rate        %g Gb/s%s%s\nMTU         %lld\n", gbps_of(path),
		       uneven ? ", limited by " : " on every hop",
		       uneven ? say_hop(fabric, slowest).text : "", json_number_of(path, "mtu"));
}

static void print_partitions(const json_t *partitions)
{
	const json_t *each;
	size_t i;

	printf("Partitions  %s", !json_is_array(partitions)  ? "not read" :
				 json_array_size(partitions) ? "" :
							       "none in common");
	json_array_foreach(partitions, i, each)
		printf("%s%s (%s and %s)", i ? ", " : "", json_text_of(each, "pkey"),
		       json_text_of(each, "from"), json_text_of(each, "to"));
	putchar('\n');
}

static void print_path(const struct fabric *fabric, const json_t *path, const struct end ends[2])
{
	print_way(fabric, path, ends, 0);
	print_way(fabric, path, ends, 1);
	if (*json_text_of(path, "problem")) {
		printf("No path: %s.\n", member_text(path, "problem").text);
		return;
	}
	print_bottleneck(fabric, path);
	if (json_is_integer(json_object_get(path, "sl")))
		printf("SL          %lld\n", json_number_of(path, "sl"));
	else
		puts("SL          unknown: the subnet manager gave no PathRecord");
	print_partitions(json_object_get(path, "partitions"));
	printf("Errors      of both ends of each cable, %s\n",
	       strcmp(json_text_of(path, "errors_since"), "hour") ? "since they were cleared" :
								    "in the last hour");
}

static int show(const struct invocation *call, struct present *present, struct end ends[2],
		struct error *err)
{
	json_t *path;
	int status;

	if (present_load(call, present, err) || resolve(call, present, &ends[0], err) ||
	    resolve(call, present, &ends[1], err))
		return command_fail(err);
	if (present->provenance == FROM_SCAN)
		path = ask_devices(source_session(call, &present->source, err), present->fabric,
				   ends);
	else
		path = ask_daemon(call, ends, err);
	if (!path)
		return command_fail(err);
	status = *json_text_of(path, "problem") ? EXIT_FAILURE : EXIT_SUCCESS;
	if (call->json)
		command_print_json(json_incref(path));
	else
		print_path(present->fabric, path, ends);
	json_decref(path);
	return status;
}

static int run_path(struct invocation *call)
{
	static const struct option flags[] = { { "lids", required_argument, NULL, 'l' },
					       PRESENT_FLAGS,
					       COMMON_FLAGS };
	struct present present = { .needs_truth = true };
	struct end ends[2] = { 0 };
	char *pair = NULL;
	struct error err;
	int status;

	for (int code; (code = command_next_flag(call, "l:" PORT_LETTERS, flags)) != -1;)
		if (!present_take_flag(call, &present, code))
			pair = optarg;
	if (pair && strchr(pair, ','))
		ends[0].word = strsep(&pair, ",");
	else if (!pair && optind + 1 < call->argc)
		ends[0].word = call->argv[optind++];
	ends[1].word = pair ? pair : optind < call->argc ? call->argv[optind++] : "";
	if (!*ends[1].word || (ends[0].word && !*ends[0].word))
		command_usage_error(call, "name the two ends, by name, LID or GUID");
	command_no_more_arguments(call);

	status = show(call, &present, ends, &err);
	present_close(&present);
	return status;
}

#define PATH_HELP                                                                             \
	PRESENT_HELP                                                                          \
	"\nEach end is a name, LID or GUID, with :PORT for an adapter that has two cables.\n" \
	"FROM is the local port unless given. Exits with 1 if they cannot talk to each other.\n\n"

const struct command path_command = {
	.name = "path",
	.summary = "Show the route between two ports both ways, or why there is none",
	.help = "Usage: weft path [FLAG...] [--json] [FROM] TO\n" PATH_HELP
		"Example:\n  weft path node7 node12\n",
	.run = run_path,
};

const struct command ibdiagpath_command = {
	.name = "ibdiagpath",
	.summary = "weft path, with the ends as -l FROM,TO",
	.help = "Usage: weft ibdiagpath [FLAG...] [--json] -l [FROM,]TO\n"
		"  -l, --lids [FROM,]TO    the two ends\n" PATH_HELP
		"Example:\n  weft ibdiagpath -l 7,12\n",
	.run = run_path,
};
