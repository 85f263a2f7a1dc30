/* The map's routes that answer from the database, off the loop. Each has a bound on its rows. */
#include "sm/api/http/map.h"

#include "db/file.h"
#include "db/guard.h"
#include "db/history.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

struct inquiry {
	const char *path;
	json_t *(*query)(sqlite3 *db, const json_t *arguments); /* NULL if SQLite has failed */
	json_t *arguments;
};

static json_t *run_inquiry(void *arg, struct error *err)
{
	const struct inquiry *inquiry = arg;
	json_t *result = NULL;
	sqlite3 *db;

	db_guard_begin();
	db = db_open_for_reading(inquiry->path, err);
	if (db) {
		result = inquiry->query(db, inquiry->arguments);
		error_format(err, "cannot read the database: %s", sqlite3_errmsg(db));
	}
	sqlite3_close(db);
	db_guard_end();
	return result;
}

static void free_inquiry(void *inquiry)
{
	json_decref(((struct inquiry *)inquiry)->arguments);
	free(inquiry);
}

/* Takes over @arguments. */
static void reply_from_database(const struct api *api, struct exchange *exchange,
				json_t *(*query)(sqlite3 *db, const json_t *arguments),
				json_t *arguments)
{
	struct inquiry inquiry = { store_path(api->core->store), query, arguments };

	http_reply_from_job(exchange, &(struct http_work){ run_inquiry, free_inquiry,
							   xmemdup(&inquiry, sizeof(inquiry)) });
}

#define LOST_FOR_MS (INT64_C(1000) * 86400)

static const char events_sql[] =
	"SELECT id, time_ms, severity, kind, message, node, node_guid, port, peer, peer_guid, peer_port"
	" FROM event WHERE id > ?1 ORDER BY id DESC LIMIT 200";

/*
 * History calls an aggregation node an adapter. Its LID's record knows better, even if a name map
 * has renamed it; its name serves where no LID was given. @place is the far end of its cable.
 */
#define TYPE_OF(type, name, place)                                                                \
	"iif(" type " = 'ca' AND (instr(" name ", 'Aggregation Node') OR (" place ") IN"          \
	" (SELECT switch_guid, switch_port FROM lid WHERE is_aggregation)), 'aggregation', " type \
	")"

#define NEAR_TYPE \
	TYPE_OF("coalesce(n.type, m.type)", "coalesce(n.name, m.name)", "c.peer_guid, c.peer_port")
#define FAR_TYPE \
	TYPE_OF("coalesce(f.type, g.type)", "coalesce(f.name, g.name)", "c.node_guid, c.port")

/* A cable with an end that has another cable now was moved, not lost. */
static const char lost_sql[] =
	"WITH departed AS (SELECT guid, name, type, max(until_ms) FROM node_span"
	" WHERE until_ms > ?1 AND until_ms < " HISTORY_OPEN " GROUP BY guid),"
	" cable AS (SELECT node_guid, port, peer_guid, peer_port, max(until_ms) AS time_ms"
	"  FROM cable_span WHERE until_ms > ?1 AND until_ms < " HISTORY_OPEN
	"  GROUP BY node_guid, port)"
	" SELECT c.*, coalesce(n.name, m.name) AS node, " NEAR_TYPE " AS type,"
	" coalesce(f.name, g.name) AS peer, " FAR_TYPE " AS peer_type FROM cable c"
	" LEFT JOIN node n ON n.guid = c.node_guid LEFT JOIN departed m ON m.guid = c.node_guid"
	" LEFT JOIN node f ON f.guid = c.peer_guid LEFT JOIN departed g ON g.guid = c.peer_guid"
	" LEFT JOIN port p ON p.node_guid = c.node_guid AND p.port = c.port"
	" LEFT JOIN port q ON q.node_guid = c.peer_guid AND q.port = c.peer_port"
	" WHERE p.peer_guid IS NULL AND q.peer_guid IS NULL ORDER BY time_ms DESC LIMIT 5000";

/*
 * A row for each port whose LID is still reserved, or one for a node with none. A reservation names
 * no node, so it is matched by the switch port that the cable was in when it left. SQLite
 * indexes the result of a UNION by itself, but not lid, so lid must be the outer loop.
 */
static const char departed_sql[] =
	"WITH gone AS (SELECT guid, name, type, max(until_ms) AS time_ms FROM node_span"
	"  WHERE until_ms < " HISTORY_OPEN " AND guid NOT IN (SELECT guid FROM node)"
	"  GROUP BY guid ORDER BY time_ms DESC LIMIT 5000),"
	" past AS (SELECT * FROM cable_span WHERE until_ms < " HISTORY_OPEN "),"
	" plug AS (SELECT node_guid, port, peer_guid, peer_port, from_ms, until_ms FROM past UNION"
	"  SELECT peer_guid, peer_port, node_guid, port, from_ms, until_ms FROM past),"
	" held AS (SELECT node_guid, port, port_guid, lid, lmc, is_aggregation"
	"  FROM lid CROSS JOIN plug ON switch_guid = peer_guid AND switch_port = peer_port"
	"  AND left_ms BETWEEN from_ms AND until_ms + 60000"
	"  UNION SELECT guid, 0, port_guid, lid, lmc, 0 FROM gone JOIN lid ON port_guid = guid"
	"  WHERE type = 'switch')"
	" SELECT time_ms, guid, name, iif(is_aggregation, 'aggregation', type) AS type, port,"
	" port_guid, lid, lmc FROM gone"
	" LEFT JOIN held ON node_guid = guid AND (port = 0) = (type = 'switch')"
	" ORDER BY time_ms DESC, guid, port";

static const char traffic_sql[] =
	"SELECT time_ms, seconds, xmit_gbps, rcv_gbps, wait_per_second FROM traffic_history"
	" WHERE node_guid = ?1 AND port = ?2 ORDER BY time_ms";

static const char errors_sql[] = "SELECT time_ms, counter, amount, total FROM error_rise"
				 " WHERE node_guid = ?1 AND port = ?2 ORDER BY id DESC LIMIT 1000";

static json_t *column_json(sqlite3_stmt *row, int column)
{
	switch (sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		return json_integer(sqlite3_column_int64(row, column));
	case SQLITE_FLOAT:
		return json_real(sqlite3_column_double(row, column));
	default:
		return json_line((const char *)sqlite3_column_text(row, column));
	}
}

/* An array with an object for each row, or NULL. @arguments holds strings and integers. */
static json_t *rows_json(sqlite3 *db, const char *sql, const json_t *arguments)
{
	const json_t *argument;
	sqlite3_stmt *row;
	json_t *rows;
	size_t i;

	if (sqlite3_prepare_v2(db, sql, -1, &row, NULL))
		return NULL;
	json_array_foreach(arguments, i, argument) {
		if (json_is_string(argument))
			sqlite3_bind_text(row, (int)i + 1, json_string_value(argument), -1, NULL);
		else
			sqlite3_bind_int64(row, (int)i + 1, json_integer_value(argument));
	}
	rows = json_array();
	while (sqlite3_step(row) == SQLITE_ROW) {
		json_t *object = json_object();

		for (int column = 0; column < sqlite3_column_count(row); column++)
			json_object_set_new(object, sqlite3_column_name(row, column),
					    column_json(row, column));
		json_array_append_new(rows, object);
	}
	if (!sqlite3_finalize(row))
		return rows;
	json_decref(rows);
	return NULL;
}

/* json_pack() gives NULL if a member is NULL, and frees the others. */
static json_t *query_events(sqlite3 *db, const json_t *arguments)
{
	return json_pack("{s:o}", "events", rows_json(db, events_sql, arguments));
}

static json_t *query_lost(sqlite3 *db, const json_t *arguments)
{
	json_t *cables = rows_json(db, lost_sql, arguments);

	if (!cables)
		return NULL;
	return json_pack("{s:o, s:o}", "cables", cables, "nodes",
			 rows_json(db, departed_sql, NULL));
}

static json_t *query_history(sqlite3 *db, const json_t *arguments)
{
	json_t *traffic = rows_json(db, traffic_sql, arguments);

	if (!traffic)
		return NULL;
	return json_pack("{s:o, s:o}", "traffic", traffic, "errors",
			 rows_json(db, errors_sql, arguments));
}

void map_serve_events(struct api *api, struct exchange *exchange)
{
	const char *text = http_parameter(exchange, "after");
	uint64_t after = 0;

	if (text && !text_to_number(text, INT64_MAX, &after))
		http_refuse(exchange, MHD_HTTP_BAD_REQUEST, "after= takes the id of an event");
	else
		reply_from_database(api, exchange, query_events,
				    json_pack("[I]", (json_int_t)after));
}

void map_serve_lost(struct api *api, struct exchange *exchange)
{
	json_int_t since_ms = loop_wall_ms(api->core->loop) - LOST_FOR_MS;

	reply_from_database(api, exchange, query_lost, json_pack("[I]", since_ms));
}

void map_serve_history(struct api *api, struct exchange *exchange)
{
	const char *name = http_parameter(exchange, "port");
	const struct port *port;
	struct error err;

	if (!name) {
		http_refuse(exchange, MHD_HTTP_BAD_REQUEST, "give port=, such as port=leaf1:7");
		return;
	}
	port = fabric_resolve_port(subnet_fabric(api->subnet), name, &err);
	if (port)
		reply_from_database(api, exchange, query_history,
				    json_pack("[o, i]", json_guid(port->node->guid), port->num));
	else
		http_refuse(exchange, MHD_HTTP_NOT_FOUND, "%s", err.text);
}
