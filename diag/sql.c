/* weft sql: one read-only query of fabric.db, as a table or as JSON. */
#include <string.h>

#include "db/file.h"
#include "diag/command.h"
#include "util/alloc.h"
#include "util/state_dir.h"
#include "util/text.h"

/* All cells row by row, the headings first. */
struct grid {
	char **cells;
	size_t count, capacity;
	int columns;
};

static char *printable_copy(const void *text)
{
	char *copy = xstrdup(text ? text : "");

	text_make_printable(copy);
	return copy;
}

static char *cell_text(sqlite3_stmt *row, int column)
{
	if (sqlite3_column_type(row, column) == SQLITE_BLOB)
		return xasprintf("(%d bytes)", sqlite3_column_bytes(row, column));
	return printable_copy(sqlite3_column_text(row, column));
}

static json_t *cell_json(sqlite3_stmt *row, int column)
{
	int type = sqlite3_column_type(row, column);
	json_t *value = NULL;
	char *text;

	if (type == SQLITE_NULL)
		return json_null();
	if (type == SQLITE_INTEGER)
		return json_integer(sqlite3_column_int64(row, column));
	if (type == SQLITE_FLOAT)
		value = json_real(sqlite3_column_double(row, column));
	else if (type == SQLITE_TEXT)
		value = json_string((const char *)sqlite3_column_text(row, column));
	if (value)
		return value;
	text = cell_text(row, column);
	value = json_string(text);
	free(text);
	return value;
}

static void add_cell(struct grid *grid, char *text)
{
	grid->cells = xgrow(grid->cells, &grid->capacity, grid->count + 1, sizeof(*grid->cells));
	grid->cells[grid->count++] = text;
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void print_grid(const struct grid *grid, size_t first)
{
	size_t *widths = xcalloc(grid->columns, sizeof(*widths));

	for (size_t i = first; i < grid->count; i++)
		widths[i % grid->columns] =
			MAX(widths[i % grid->columns], width_of(grid->cells[i]));
	for (size_t i = first; i < grid->count; i++) {
		if ((i + 1) % grid->columns)
			printf("%s%*s", grid->cells[i],
			       (int)(widths[i % grid->columns] - width_of(grid->cells[i]) + 2), "");
		else
			puts(grid->cells[i]);
	}
	free(widths);
}

static int show_table(sqlite3_stmt *row, bool headings)
{
	struct grid grid = { .columns = sqlite3_column_count(row) };
	int code;

	for (int column = 0; column < grid.columns; column++)
		add_cell(&grid, printable_copy(sqlite3_column_name(row, column)));
	while ((code = sqlite3_step(row)) == SQLITE_ROW)
		for (int column = 0; column < grid.columns; column++)
			add_cell(&grid, cell_text(row, column));
	if (code == SQLITE_DONE && grid.count)
		print_grid(&grid, headings ? 0 : grid.columns);
	while (grid.count)
		free(grid.cells[--grid.count]);
	free(grid.cells);
	return code;
}

static int show_json(sqlite3_stmt *row)
{
	json_t *rows = json_array();
	int code;

	while ((code = sqlite3_step(row)) == SQLITE_ROW) {
		json_t *object = json_object();

		for (int column = 0; column < sqlite3_column_count(row); column++) {
			char *name = printable_copy(sqlite3_column_name(row, column));

			/* A join can give two columns one name; neither may be lost. */
			while (json_object_get(object, name)) {
				char *longer = xasprintf("%s_", name);

				free(name);
				name = longer;
			}
			json_object_set_new(object, name, cell_json(row, column));
			free(name);
		}
		json_array_append_new(rows, object);
	}
	if (code == SQLITE_DONE)
		command_print_json(rows);
	else
		json_decref(rows);
	return code;
}

static int prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, struct error *err)
{
	sqlite3_stmt *second = NULL;
	const char *rest;

	if (sqlite3_prepare_v2(db, sql, -1, statement, &rest))
		return error_set(err, "%s; weft sql --help lists the views", sqlite3_errmsg(db));
	if (!*statement)
		return error_set(err, "the query is empty");
	if (sqlite3_prepare_v2(db, rest, -1, &second, NULL) || second) {
		sqlite3_finalize(second);
		return error_set(err, "give one statement at a time");
	}
	if (!sqlite3_stmt_readonly(*statement))
		return error_set(err, "weft sql only reads; the database belongs to weftd");
	return 0;
}

static int show(const struct invocation *call, const char *sql, bool headings)
{
	sqlite3_stmt *statement = NULL;
	struct error err;
	sqlite3 *db;
	char *path;
	int result;

	path = xasprintf("%s/" STATE_DATABASE, state_dir_find(call->state_dir));
	db = db_open_for_reading(path, &err);
	free(path);
	if (!db)
		return command_fail(&err);
	result = prepare(db, sql, &statement, &err);
	if (!result &&
	    (call->json ? show_json(statement) : show_table(statement, headings)) != SQLITE_DONE)
		result = error_set(&err, "%s", sqlite3_errmsg(db));
	sqlite3_finalize(statement);
	sqlite3_close(db);
	return result ? command_fail(&err) : EXIT_SUCCESS;
}

static int run_sql(struct invocation *call)
{
	static const struct option flags[] = { { "no-header", no_argument, NULL, 'H' },
					       COMMON_FLAGS };
	bool headings = true;

	while (command_next_flag(call, "H", flags) != -1)
		headings = false;
	if (optind + 1 != call->argc)
		command_usage_error(call, "give the query as one argument, in quotes");
	return show(call, call->argv[optind], headings);
}

static int run_vports(struct invocation *call)
{
	static const struct option flags[] = { COMMON_FLAGS };

	command_next_flag(call, "", flags);
	if (optind != call->argc)
		command_usage_error(call, "it takes no argument");
	return show(call,
		    "SELECT node, port, vport, port_guid, lid, state, name FROM virtual_ports"
		    " ORDER BY node, node_guid, port, vport",
		    true);
}

const struct command vports_command = {
	.name = "vports",
	.summary = "List the virtual ports of SR-IOV functions",
	.help = "Usage: weft vports [--json]\n\n"
		"Lists the functions that weftd has found running. One that is in Init waits for\n"
		"a master with virt_enabled 2.\n\n"
		"Example:\n  weft vports\n",
	.run = run_vports,
};

const struct command sql_command = {
	.name = "sql",
	.summary = "Query the topology and the event log",
	.help = "Usage: weft sql [--no-header] [--json] QUERY\n"
		"  -H, --no-header  leave out the names of the columns\n\n"
		"The views, which weft-database(5) describes, are hosts, switches, ports, links,\n"
		"events, counters, port_counters, error_history, traffic_history, multicast_groups,\n"
		"multicast_members, services, subscriptions, alias_guids and virtual_ports.\n"
		"The query can only read, and works whether or not weftd is running.\n\n"
		"Example:\n  weft sql \"select node, port, peer, width, speed from links where width < 4\"\n",
	.run = run_sql,
};
