/*
 * Records and replays the topology's past. Recording compares the tables of the present with the
 * open spans, so it needs no memory of its own and also catches what changed while no daemon ran.
 */
#include "db/history.h"

#include <string.h>

#include "db/statement.h"
#include "fabric/rate.h"
#include "util/macros.h"

#define QUOTE(text)   #text
#define NUMBER(macro) QUOTE(macro)

#define NOW "(SELECT latest_ms FROM history)"

/* Spans that ended at or before the start say nothing about any time that can be asked for. */
#define END_OF_SURPLUS(table)                                                     \
	"coalesce((SELECT until_ms FROM " table " WHERE until_ms < " HISTORY_OPEN \
	" ORDER BY until_ms DESC LIMIT 1 OFFSET " NUMBER(HISTORY_SPANS_KEPT) "), 0)"

/* In this order. ?1 is the clock, which may have been set back: time here only goes forward. */
static const char *const dating[] = {
	"INSERT INTO history SELECT ?1, 0 WHERE NOT EXISTS (SELECT 1 FROM history)",
	"UPDATE history SET latest_ms = max(?1, latest_ms + 1)",
};

/* In this order, for the nodes whose GUIDs are from ?1 to ?2. */
static const char *const recording[] = {
	"UPDATE node_span AS s SET until_ms = " NOW " WHERE until_ms = " HISTORY_OPEN
	" AND guid BETWEEN ?1 AND ?2"
	" AND NOT EXISTS (SELECT 1 FROM node n WHERE n.guid = s.guid AND n.name = s.name"
	"  AND n.type = s.type AND n.num_ports = s.num_ports)",

	"INSERT OR IGNORE INTO node_span SELECT " HISTORY_OPEN ", guid, " NOW
	", type, name, num_ports FROM node WHERE guid BETWEEN ?1 AND ?2",

	"UPDATE cable_span AS s SET until_ms = " NOW " WHERE until_ms = " HISTORY_OPEN
	" AND node_guid BETWEEN ?1 AND ?2"
	" AND NOT EXISTS (SELECT 1 FROM port p WHERE p.node_guid = s.node_guid AND p.port = s.port"
	"  AND p.peer_guid = s.peer_guid AND p.peer_port = s.peer_port"
	"  AND p.width IS s.width AND p.speed IS s.speed)",

	"INSERT OR IGNORE INTO cable_span SELECT " HISTORY_OPEN ", node_guid, port, " NOW
	", peer_guid, peer_port, width, speed FROM port"
	" WHERE node_guid BETWEEN ?1 AND ?2 AND (node_guid, port) <= (peer_guid, peer_port)",
};

static const char *const pruning[] = {
	"UPDATE history SET start_ms = max(start_ms, ?1 - " NUMBER(HISTORY_DAYS) " * 86400000, " END_OF_SURPLUS(
		"node_span") ", " END_OF_SURPLUS("cable_span") ")",

	"DELETE FROM node_span WHERE until_ms <= (SELECT start_ms FROM history)",
	"DELETE FROM cable_span WHERE until_ms <= (SELECT start_ms FROM history)",
};

/* Runs @sql with @time_ms for ?1, and passes each row to @take. */
static int run(sqlite3 *db, const char *sql, int64_t time_ms,
	       void (*take)(sqlite3_stmt *row, void *arg), void *arg)
{
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(db, sql, -1, &row, NULL);

	if (code)
		return code;
	if (sqlite3_bind_parameter_count(row))
		sqlite3_bind_int64(row, 1, time_ms);
	while (sqlite3_step(row) == SQLITE_ROW && take)
		take(row, arg);
	return sqlite3_finalize(row);
}

/* Each range is from @firsts[i] to @lasts[i]. */
static int run_on_ranges(sqlite3 *db, const char *sql, const uint64_t *firsts,
			 const uint64_t *lasts, size_t count)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);

	for (size_t i = 0; i < count && !code; i++) {
		struct binder b = { .statement = statement };

		bind_guid(&b, firsts[i]);
		bind_guid(&b, lasts[i]);
		code = statement_run(statement);
	}
	sqlite3_finalize(statement);
	return code;
}

static int record(sqlite3 *db, const uint64_t *firsts, const uint64_t *lasts, size_t count,
		  int64_t time_ms, int64_t sure_ms)
{
	int code = SQLITE_OK;

	for (size_t i = 0; i < ARRAY_SIZE(dating) && !code; i++)
		code = run(db, dating[i], time_ms, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(recording) && count && !code; i++)
		code = run_on_ranges(db, recording[i], firsts, lasts, count);
	for (size_t i = 0; i < ARRAY_SIZE(pruning) && !code; i++)
		code = run(db, pruning[i], sure_ms, NULL, NULL);
	return code;
}

int history_record(sqlite3 *db, int64_t time_ms, int64_t sure_ms)
{
	return record(db, &(uint64_t){ 1 }, &(uint64_t){ UINT64_MAX }, 1, time_ms, sure_ms);
}

int history_record_nodes(sqlite3 *db, const uint64_t *guids, size_t count, int64_t time_ms,
			 int64_t sure_ms)
{
	return record(db, guids, guids, count, time_ms, sure_ms);
}

static void take_time(sqlite3_stmt *row, void *time_ms)
{
	*(int64_t *)time_ms = sqlite3_column_int64(row, 0);
}

int history_start(sqlite3 *db, int64_t *time_ms)
{
	*time_ms = 0;
	return run(db, "SELECT start_ms FROM history", 0, take_time, time_ms);
}

static void take_node(sqlite3_stmt *row, void *fabric)
{
	uint64_t guid = column_guid(row, 0);
	const char *type = column_text(row, 1);
	int num_ports = sqlite3_column_int(row, 3);
	struct node *node;

	if (!guid || fabric_find_node(fabric, guid) || num_ports < 0 || num_ports > NODE_MAX_PORTS)
		return;
	node = fabric_add_node(fabric, guid,
			       !strcmp(type, "switch") ? NODE_SWITCH :
			       !strcmp(type, "router") ? NODE_ROUTER :
							 NODE_CA,
			       num_ports);
	node_set_description(node, column_text(row, 2));
}

/* The port named by the GUID in @column and the number after it, or NULL. */
static struct port *port_at(sqlite3_stmt *row, int column, const struct fabric *fabric)
{
	int num = sqlite3_column_int(row, column + 1);

	return num > 0 ? node_port(fabric_find_node(fabric, column_guid(row, column)), num) : NULL;
}

static void take_cable(sqlite3_stmt *row, void *fabric)
{
	struct port *a = port_at(row, 0, fabric), *b = port_at(row, 2, fabric);
	enum link_speed speed = speed_from_name(column_text(row, 5));
	int lanes = sqlite3_column_int(row, 4);

	if (!a || !b)
		return;
	port_link(a, b);
	if (lanes && speed) {
		port_set_rate(a, lanes, speed);
		port_set_rate(b, lanes, speed);
	}
}

int history_read(sqlite3 *db, int64_t time_ms, struct fabric *fabric)
{
	static const char nodes[] = "SELECT guid, type, name, num_ports FROM node_span"
				    " WHERE until_ms > ?1 AND from_ms <= ?1";
	static const char cables[] = "SELECT node_guid, port, peer_guid, peer_port, width, speed"
				     " FROM cable_span WHERE until_ms > ?1 AND from_ms <= ?1";
	int code = run(db, nodes, time_ms, take_node, fabric);

	return code ? code : run(db, cables, time_ms, take_cable, fabric);
}

int history_read_departed(sqlite3 *db, struct fabric *fabric)
{
	return run(db, "SELECT guid, type, name, num_ports FROM node_span ORDER BY until_ms DESC",
		   0, take_node, fabric);
}
