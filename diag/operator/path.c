/* weft path and weft ibdiagpath: the route between two ports, from weftd or from the switches. */
#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/common/present.h"
#include "diag/operator/common/readback.h"
#include "diag/operator/path_pairs.h"
#include "fabric/health/wording.h"
#include "fabric/path.h"
#include "util/alloc.h"
#include "util/state_dir.h"
#include "util/when.h"

static const char *const directions[] = { "forward", "reverse" };

static json_t *hops_of(const json_t *path, int direction)
{
	return json_object_get(json_object_get(path, directions[direction]), "hops");
}

static json_t *ask_daemon(const struct invocation *call, const struct path_end ends[2],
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
			   const struct path_end ends[2])
{
	json_t *path = path_describe(ends[0].port, ends[0].lid, ends[1].port, ends[1].lid,
				     readback_entry, session);
	struct pkey_table tables[2] = { { .port = ends[0].port }, { .port = ends[1].port } };

	read_sl(session, fabric, path);
	readback_pkeys(session, tables, 2);
	if (tables[0].keys && tables[1].keys) {
		path_add_partitions(path, tables[0].keys, tables[0].count, tables[1].keys,
				    tables[1].count);
		path_add_index0(path, tables[0].index0, tables[1].index0);
	} else {
		json_object_set_new(path, "partitions", json_null());
	}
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

static void print_way(const struct fabric *fabric, const json_t *path,
		      const struct path_end ends[2], int direction)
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

/* "" for a port's path to itself. */
static struct words say_rate(const struct fabric *fabric, const json_t *path)
{
	struct words words = { "" };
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
		text_format(words.text, sizeof(words.text), "%g Gb/s%s%s", gbps_of(path),
			    uneven ? ", limited by " : " on every hop",
			    uneven ? say_hop(fabric, slowest).text : "");
	return words;
}

static const char *index0_warning(const json_t *path)
{
	return json_text_of(json_object_get(path, "index0"), "warning");
}

/* An observer follows the tables that it has last read, which the master may have changed since. */
static void print_reading_time(const json_t *paths)
{
	const json_t *path;
	int64_t time;
	size_t i;

	json_array_foreach(paths, i, path) {
		if (!when_parse(json_text_of(path, "tables_read"), when_now(), &time))
			continue;
		printf("weftd is an observer, and read these routes from the switches at %s; --live reads them now.\n\n",
		       when_label(time).text);
		return;
	}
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

static void print_path(const struct fabric *fabric, const json_t *path,
		       const struct path_end ends[2])
{
	print_way(fabric, path, ends, 0);
	print_way(fabric, path, ends, 1);
	if (*json_text_of(path, "problem")) {
		printf("No path: %s.\n", member_text(path, "problem").text);
		return;
	}
	if (*say_rate(fabric, path).text)
		printf("Rate        %s\nMTU         %lld\n", say_rate(fabric, path).text,
		       json_number_of(path, "mtu"));
	if (json_is_integer(json_object_get(path, "sl")))
		printf("SL          %lld\n", json_number_of(path, "sl"));
	else if (json_object_get(path, "tables_read"))
		puts("SL          unknown to an observer; --live asks the subnet manager");
	else
		puts("SL          unknown: the subnet manager gave no PathRecord");
	print_partitions(json_object_get(path, "partitions"));
	printf("Errors      of both ends of each cable, %s\n",
	       strcmp(json_text_of(path, "errors_since"), "hour") ? "since they were cleared" :
								    "in the last hour");
	if (*index0_warning(path))
		printf("\nWarning: %s.\n", index0_warning(path));
}

static struct words say_pair(const struct path_pair *pair)
{
	struct words words;

	text_format(words.text, sizeof(words.text), "%s to %s", say_port(pair->ends[0].port).text,
		    say_port(pair->ends[1].port).text);
	return words;
}

static void print_outcome(const struct fabric *fabric, const json_t *path)
{
	size_t hops = json_array_size(hops_of(path, 0)), i;
	bool has_errors = false;
	const json_t *hop;

	if (*json_text_of(path, "problem")) {
		printf("No path: %s\n", member_text(path, "problem").text);
		return;
	}
	for (int direction = 0; direction < 2; direction++)
		json_array_foreach(hops_of(path, direction), i, hop)
			has_errors |= json_object_size(json_object_get(hop, "errors")) > 0;
	printf("%zu hop%s%s%s%s\n", hops, plural(hops), hops ? ", " : "",
	       say_rate(fabric, path).text, has_errors ? "; a cable has counted errors" : "");
}

/* A warning that holds for several pairs is given once. */
static void print_warnings(const json_t *paths, const struct path_pair *pairs)
{
	size_t count = json_array_size(paths);

	for (size_t i = 0; i < count; i++) {
		const char *warning = index0_warning(json_array_get(paths, i));
		size_t first = count, alike = 0;

		for (size_t j = 0; j < count; j++)
			if (!strcmp(warning, index0_warning(json_array_get(paths, j))) && !alike++)
				first = j;
		if (*warning && first == i)
			printf("Warning: for %zu pair%s, such as %s, %s.\n", alike, plural(alike),
			       say_pair(&pairs[i]).text, warning);
	}
}

static void print_paths(const struct fabric *fabric, const json_t *paths,
			const struct path_pair *pairs, size_t failed)
{
	size_t count = json_array_size(paths), width = 0;

	for (size_t i = 0; i < count; i++)
		width = MAX(width, strlen(say_pair(&pairs[i]).text));
	for (size_t i = 0; i < count; i++) {
		printf("%-*s   ", (int)width, say_pair(&pairs[i]).text);
		print_outcome(fabric, json_array_get(paths, i));
	}
	printf("\n%zu of %zu pairs can talk. Name two ports to see the route between them.\n",
	       count - failed, count);
	print_warnings(paths, pairs);
}

/* Returns 0, or -1 if there is no route to ask for. */
static int check_ends(const struct path_end ends[2], struct error *err)
{
	for (int i = 0; i < 2; i++) {
		const struct port *port = ends[i].port;

		if (ends[i].is_absent)
			return error_set(err, "%s has left the fabric, or does not answer",
					 say_node(port->node).text);
		/* An adapter's port tells its GUID only to those who reach it by its own cable. */
		if (!port->guid)
			return error_set(
				err,
				"%s is not in this subnet: it has no link, or its cable leads to another subnet",
				say_port(port).text);
	}
	return 0;
}

static json_t *describe_failure(const struct path_end ends[2], const char *problem)
{
	json_t *path = path_describe_failure(ends[0].port, ends[1].port, problem);

	/* All that is on record of an absent adapter is its name, and its port's GUID. */
	for (int i = 0; i < 2; i++)
		if (ends[i].is_absent)
			json_object_update_new(json_object_get(path, i ? "to" : "from"),
					       json_pack("{s:n, s:n, s:o}", "node_guid", "port",
							 "port_guid",
							 json_guid(ends[i].port->node->guid)));
	return path;
}

/* A new array with the path of each pair, or NULL. */
static json_t *follow(const struct invocation *call, struct present *present,
		      const struct path_pair *pairs, size_t count, struct error *err)
{
	json_t *paths = json_array(), *path;

	for (const struct path_pair *pair = pairs; pair < pairs + count; pair++) {
		if (check_ends(pair->ends, err))
			path = count > 1 ? describe_failure(pair->ends, err->text) : NULL;
		else if (present->provenance == FROM_SCAN)
			path = ask_devices(source_session(call, &present->source, err),
					   present->fabric, pair->ends);
		else
			path = ask_daemon(call, pair->ends, err);
		if (!path) {
			json_decref(paths);
			return NULL;
		}
		json_array_append_new(paths, path);
	}
	return paths;
}

static int report(const struct invocation *call, const struct fabric *fabric, json_t *paths,
		  const struct path_pair *pairs)
{
	json_t *only = json_array_size(paths) == 1 ? json_array_get(paths, 0) : NULL, *path;
	size_t failed = 0, i;

	json_array_foreach(paths, i, path)
		failed += *json_text_of(path, "problem") != '\0';
	if (!call->json)
		print_reading_time(paths);
	if (call->json)
		command_print_json(only ? json_incref(only) :
					  json_pack("{s:I, s:O}", "failed", (json_int_t)failed,
						    "paths", paths));
	else if (only)
		print_path(fabric, only, pairs->ends);
	else
		print_paths(fabric, paths, pairs, failed);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int show(const struct invocation *call, struct present *present, const char *const words[2],
		struct error *err)
{
	struct path_pair *pairs = NULL;
	json_t *paths = NULL;
	size_t count;
	int status;

	if (!present_load(call, present, err))
		pairs = path_pairs_find(call, present, words, &count, err);
	if (pairs)
		paths = follow(call, present, pairs, count, err);
	status = paths ? report(call, present->fabric, paths, pairs) : command_fail(err);
	json_decref(paths);
	free(pairs);
	return status;
}

static int run_path(struct invocation *call)
{
	static const struct option flags[] = { { "lids", required_argument, NULL, 'l' },
					       PRESENT_FLAGS,
					       COMMON_FLAGS };
	struct present present = { .needs_truth = true };
	const char *words[2] = { 0 };
	char *pair = NULL;
	struct error err;
	int status;

	for (int code; (code = command_next_flag(call, "l:" PORT_LETTERS, flags)) != -1;)
		if (!present_take_flag(call, &present, code))
			pair = optarg;
	if (pair && strchr(pair, ','))
		words[0] = strsep(&pair, ",");
	else if (!pair && optind + 1 < call->argc)
		words[0] = call->argv[optind++];
	words[1] = pair ? pair : optind < call->argc ? call->argv[optind++] : "";
	if (!*words[1] || (words[0] && !*words[0]))
		command_usage_error(call, "name the two ends, by name, LID or GUID");
	command_no_more_arguments(call);

	status = show(call, &present, words, &err);
	present_close(&present);
	return status;
}

#define PATH_HELP                                                                               \
	PRESENT_HELP                                                                            \
	"\nEach end is a name, LID or GUID, and may end in :PORT. A host's name means all of\n" \
	"its adapters, paired rail by rail. FROM is the local port unless given.\n"             \
	"Exits with 1 if any pair cannot talk.\n\n"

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
