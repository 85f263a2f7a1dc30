/* weft events: the daemon's record of what happened, from its database. */
#include <string.h>
#include <time.h>

#include "db/file.h"
#include "db/history.h"
#include "db/load.h"
#include "db/statement.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/common/present.h"
#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"
#include "util/when.h"

#define DEFAULT_LINES 50
#define POLL_INTERVAL (100 * NS_PER_MS)

#define CONCERNS(guid, port) \
	"(" guid " IN (SELECT value FROM json_each(?4)) AND (?5 = 0 OR " port " = ?5))"

#define MATCHING                                                              \
	" FROM event WHERE id > ?1 AND time_ms BETWEEN ?2 AND ?3"             \
	" AND (?4 IS NULL OR " CONCERNS("node_guid", "port") " OR " CONCERNS( \
		"peer_guid",                                                  \
		"peer_port") ")"                                              \
			     " AND (?6 IS NULL OR instr(kind, ?6)) AND (NOT ?7 OR severity != 'info')"

enum column {
	ID,
	TIME,
	SEVERITY,
	KIND,
	MESSAGE,
	NODE,
	PEER = NODE + 3
};

struct query {
	const char *node_word, *kind;
	int64_t since, until, lines; /* 0 lines for all */
	bool follow, problems, json;

	sqlite3 *db;
	char *guids; /* a JSON array, or NULL for any node */
	unsigned port;
	int64_t after_id;
	size_t shown;
};

static int prepare(const struct query *query, const char *sql, sqlite3_stmt **row)
{
	int code = sqlite3_prepare_v2(query->db, sql, -1, row, NULL);
	struct binder b = { .statement = *row };

	if (code)
		return code;
	bind_int(&b, query->after_id);
	bind_int(&b, query->since);
	bind_int(&b, query->until);
	bind_text(&b, query->guids);
	bind_int(&b, query->port);
	bind_text(&b, query->kind);
	bind_int(&b, query->problems);
	return SQLITE_OK;
}

static json_t *cell_json(sqlite3_stmt *row, int column)
{
	if (sqlite3_column_type(row, column) == SQLITE_INTEGER)
		return json_integer(sqlite3_column_int64(row, column));
	return json_line((const char *)sqlite3_column_text(row, column));
}

static void print_json(const struct query *query, sqlite3_stmt *row)
{
	json_t *event = json_object();
	char *text;

	for (int column = 0; column < sqlite3_column_count(row); column++)
		json_object_set_new(event, sqlite3_column_name(row, column),
				    column == TIME ? when_to_json(sqlite3_column_int64(row, TIME)) :
						     cell_json(row, column));
	text = json_dumps(event, JSON_ENSURE_ASCII);
	if (query->follow)
		puts(text);
	else
		printf("%s\n  %s", query->shown ? "," : "[", text);
	free(text);
	json_decref(event);
}

/* The names are in the message already; their GUIDs make the line hard to read. */
static void drop_guid(char *message, const char *guid)
{
	char tail[32];
	int length = snprintf(tail, sizeof(tail), "\" (%.18s)", guid);

	for (char *at; (at = strstr(message, tail));)
		memmove(at + 1, at + length, strlen(at + length) + 1);
}

static bool is_known_by_name(const json_t *shared, sqlite3_stmt *row, int end)
{
	return !json_object_get(shared, column_text(row, end));
}

static void print_text(sqlite3_stmt *row, const json_t *shared_names)
{
	char *line = xasprintf(
		"%s  %-7s  %-13s  %s", when_label(sqlite3_column_int64(row, TIME)).text,
		column_text(row, SEVERITY), column_text(row, KIND), column_text(row, MESSAGE));

	if (is_known_by_name(shared_names, row, NODE))
		drop_guid(line, column_text(row, NODE + 1));
	if (is_known_by_name(shared_names, row, PEER))
		drop_guid(line, column_text(row, PEER + 1));
	text_make_printable(line);
	puts(line);
	free(line);
}

/* The names that several nodes have or had, as the members of a new object. */
static json_t *find_shared_names(sqlite3 *db)
{
	json_t *names = json_object();
	sqlite3_stmt *row;

	if (sqlite3_prepare_v2(
		    db, "SELECT name FROM node_span GROUP BY name HAVING min(guid) != max(guid)",
		    -1, &row, NULL))
		return names;
	while (sqlite3_step(row) == SQLITE_ROW)
		json_object_set_new(names, column_text(row, 0), json_true());
	sqlite3_finalize(row);
	return names;
}

static int print_events(struct query *query)
{
	json_t *shared_names = NULL;
	sqlite3_stmt *row;
	int code = prepare(
		query,
		"SELECT id, time_ms AS time, severity, kind, message, node, node_guid, port,"
		" peer, peer_guid, peer_port" MATCHING " ORDER BY id",
		&row);

	for (; !code && sqlite3_step(row) == SQLITE_ROW; query->shown++) {
		if (!query->json && !shared_names)
			shared_names = find_shared_names(query->db);
		if (query->json)
			print_json(query, row);
		else
			print_text(row, shared_names);
		query->after_id = sqlite3_column_int64(row, ID);
	}
	json_decref(shared_names);
	return code ? code : sqlite3_finalize(row);
}

/* Moves after_id on so that only the last lines are left; *@skipped says whether it did. */
static int skip_to_last(struct query *query, bool *skipped)
{
	sqlite3_stmt *row;
	int code = prepare(query, "SELECT id" MATCHING " ORDER BY id DESC LIMIT 1 OFFSET ?8", &row);

	if (code)
		return code;
	sqlite3_bind_int64(row, 8, query->lines);
	*skipped = sqlite3_step(row) == SQLITE_ROW;
	if (*skipped)
		query->after_id = sqlite3_column_int64(row, 0);
	return sqlite3_finalize(row);
}

static int64_t newest_id(sqlite3 *db)
{
	sqlite3_stmt *row = NULL;
	int64_t id = -1;

	if (!sqlite3_prepare_v2(db, "SELECT max(id) FROM event", -1, &row, NULL) &&
	    sqlite3_step(row) == SQLITE_ROW)
		id = sqlite3_column_int64(row, 0);
	sqlite3_finalize(row);
	return id;
}

/* The daemon begins a new database if it finds the old one corrupt. */
static void reopen_if_replaced(const struct invocation *call, struct query *query)
{
	struct error unused;
	int moved = 0;
	sqlite3 *fresh;

	sqlite3_file_control(query->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	fresh = moved ? present_open_database(call, &unused) : NULL;
	if (!fresh)
		return;
	sqlite3_close(query->db);
	query->db = fresh;
	query->after_id = 0;
}

/* Returns when the output is closed. A database that is locked or being replaced is waited for. */
static void follow(const struct invocation *call, struct query *query)
{
	while (!fflush(stdout)) {
		int64_t newest;

		nanosleep(&(struct timespec){ .tv_nsec = POLL_INTERVAL }, NULL);
		reopen_if_replaced(call, query);
		newest = newest_id(query->db);
		if (newest > query->after_id && !print_events(query))
			query->after_id = MAX(query->after_id, newest);
	}
}

/* Nodes that have left are the ones that people ask about most. */
static struct fabric *load_all_nodes(sqlite3 *db)
{
	struct error unused;
	struct fabric *fabric = db_read_fabric(db, "", &unused);

	if (!fabric)
		fabric = fabric_create();
	history_read_departed(db, fabric);
	return fabric;
}

static int resolve_node(struct query *query, struct error *err)
{
	struct fabric *fabric = load_all_nodes(query->db);
	json_t *guids = json_array();
	size_t count;
	struct referent *found = fabric_resolve_all(fabric, query->node_word, &count, err);

	for (size_t i = 0; i < count; i++) {
		json_array_append_new(guids, json_guid(found[i].node->guid));
		if (found[i].port && found[i].node->num_ports > 1)
			query->port = found[i].port->num;
	}
	if (json_array_size(guids))
		query->guids = json_dumps(guids, JSON_COMPACT);
	json_decref(guids);
	free(found);
	fabric_destroy(fabric);
	return query->guids ? 0 : -1;
}

/* A mistyped kind would look like a quiet fabric. */
static void suggest_kind(const struct query *query)
{
	char *nearest = NULL;
	bool known = false;
	sqlite3_stmt *row;

	if (sqlite3_prepare_v2(query->db, "SELECT DISTINCT kind FROM event", -1, &row, NULL))
		return;
	while (!known && sqlite3_step(row) == SQLITE_ROW) {
		const char *kind = column_text(row, 0);

		known = strstr(kind, query->kind);
		if (text_is_nearer(query->kind, kind, nearest)) {
			free(nearest);
			nearest = xstrdup(kind);
		}
	}
	if (!known && nearest)
		log_warning("no event is of the kind \"%.40s\"; did you mean %s?", query->kind,
			    nearest);
	free(nearest);
	sqlite3_finalize(row);
}

static int show(const struct invocation *call, struct query *query, struct error *err)
{
	bool skipped = false;
	int code = SQLITE_OK;

	if (query->node_word && resolve_node(query, err))
		return -1;
	if (query->lines)
		code = skip_to_last(query, &skipped);
	if (skipped && !query->json)
		puts("(earlier events are left out; see --since and --lines)");
	if (!code)
		code = print_events(query);
	if (db_judge(sqlite3_db_filename(query->db, "main"), code, err) != DB_OK)
		return -1;
	if (query->kind && !query->shown)
		suggest_kind(query);
	if (query->follow)
		follow(call, query);
	else if (query->json)
		puts(query->shown ? "\n]" : "[]");
	else if (!query->shown)
		puts("No events.");
	return 0;
}

static int64_t take_time(const struct invocation *call, const char *flag)
{
	int64_t time;

	if (!when_parse(optarg, when_now(), &time))
		command_usage_error(call, "%s takes a time such as " WHEN_FORMS ", not \"%.40s\"",
				    flag, optarg);
	return time;
}

static void take_flags(struct invocation *call, struct query *query)
{
	static const struct option flags[] = { { "since", required_argument, NULL, 's' },
					       { "until", required_argument, NULL, 'u' },
					       { "node", required_argument, NULL, 'N' },
					       { "kind", required_argument, NULL, 'k' },
					       { "problems", no_argument, NULL, 'p' },
					       { "lines", required_argument, NULL, 'n' },
					       { "follow", no_argument, NULL, 'f' },
					       COMMON_FLAGS };

	for (int code; (code = command_next_flag(call, "n:f", flags)) != -1;) {
		if (code == 's')
			query->since = take_time(call, "--since");
		else if (code == 'u')
			query->until = take_time(call, "--until");
		else if (code == 'N')
			query->node_word = optarg;
		else if (code == 'k')
			query->kind = optarg;
		else if (code == 'n')
			query->lines =
				(int64_t)command_number(call, "--lines", optarg, 0, INT32_MAX);
		query->problems |= code == 'p';
		query->follow |= code == 'f';
	}
	command_no_more_arguments(call);
	if (query->since > query->until)
		command_usage_error(call, "--since is later than --until");
	if (query->follow && query->until != INT64_MAX)
		command_usage_error(call, "--follow and --until exclude each other");
	if (query->lines < 0)
		query->lines = query->since ? 0 : DEFAULT_LINES;
	query->json = call->json;
}

static void wait_for_daemon(const struct invocation *call)
{
	json_t *status = present_ask_status(call);

	if (!strcmp(json_text_of(status, "state"), "standby"))
		log_warning(
			"this weftd is a standby, and only the master, on \"%s\", records what links and nodes do",
			member_text(json_object_get(status, "master"), "name").text);
	json_decref(status);
}

static int run_events(struct invocation *call)
{
	struct query query = { .until = INT64_MAX, .lines = -1 };
	struct error err;
	bool failed;

	take_flags(call, &query);
	wait_for_daemon(call);
	query.db = present_open_database(call, &err);
	failed = !query.db || show(call, &query, &err);
	sqlite3_close(query.db);
	free(query.guids);
	return failed ? command_fail(&err) : EXIT_SUCCESS;
}

const struct command events_command = {
	.name = "events",
	.summary = "List what has happened to links, nodes and managers",
	.help = "Usage: weft events [FLAG...] [--json]\n"
		"  --since TIME            such as " WHEN_FORMS "\n"
		"  --until TIME\n"
		"  --node NODE[:PORT]      by name, LID or GUID; also one that has left.\n"
		"                          A host's name means all of its adapters\n"
		"  --kind WORD             kinds that contain it, such as link or link_down\n"
		"  --problems              warnings and errors only\n"
		"  -n, --lines N           the last N; 0 for all. Without --since, 50\n"
		"  -f, --follow            go on as more happens; JSON is then an object a line\n\n"
		"weftd keeps the newest 200,000 events.\n\n"
		"Example:\n  weft events --since yesterday --node leaf7\n",
	.run = run_events,
};
