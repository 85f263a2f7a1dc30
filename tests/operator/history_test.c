/* The topology's past, and how long it is kept. */
#include <stdlib.h>

#include "db/history.h"
#include "db/schema.h"
#include "tests/unit/unit.h"
#include "util/when.h"

#define START INT64_C(1700000000000)

#define GUID(n) "'0x000000000000000" #n "'"

static void run(sqlite3 *db, const char *sql)
{
	ck_assert_msg(!sqlite3_exec(db, sql, NULL, NULL, NULL), "%s", sqlite3_errmsg(db));
}

/* Two switches and one cable, recorded at START. */
static sqlite3 *open_history(void)
{
	sqlite3 *db;

	ck_assert_int_eq(sqlite3_open(":memory:", &db), SQLITE_OK);
	ck_assert_int_eq(schema_migrate(db, 0), SQLITE_OK);
	run(db, "INSERT INTO node (guid, type, name, num_ports) VALUES"
		" (" GUID(1) ", 'switch', 'a', 4), (" GUID(
			2) ", 'switch', 'b', 4);"
			   "INSERT INTO port (node_guid, port, peer_guid, peer_port) VALUES"
			   " (" GUID(1) ", 1, " GUID(2) ", 1)");
	ck_assert_int_eq(history_record(db, START, START), SQLITE_OK);
	return db;
}

static void move_cable(sqlite3 *db, int64_t time)
{
	run(db, "UPDATE port SET peer_port = peer_port + 1");
	ck_assert_int_eq(history_record(db, time, time), SQLITE_OK);
}

static unsigned far_port_at(sqlite3 *db, int64_t time)
{
	struct fabric *fabric = fabric_create();
	const struct port *far;
	unsigned num;

	ck_assert_int_eq(history_read(db, time, fabric), SQLITE_OK);
	far = fabric_find_node(fabric, 1)->ports[1].peer;
	num = far ? far->num : 0;
	fabric_destroy(fabric);
	return num;
}

static int64_t start_of(sqlite3 *db)
{
	int64_t start;

	ck_assert_int_eq(history_start(db, &start), SQLITE_OK);
	return start;
}

static int64_t spans_in(sqlite3 *db)
{
	sqlite3_stmt *row;
	int64_t count;

	sqlite3_prepare_v2(db, "SELECT count(*) FROM cable_span", -1, &row, NULL);
	ck_assert_int_eq(sqlite3_step(row), SQLITE_ROW);
	count = sqlite3_column_int64(row, 0);
	sqlite3_finalize(row);
	return count;
}

TEST(each_time_has_the_cabling_of_its_own)
{
	sqlite3 *db = open_history();

	history_record(db, START + 500, START + 500);
	ck_assert_int_eq(spans_in(db), 1);
	move_cable(db, START + 1000);
	ck_assert_uint_eq(far_port_at(db, START + 999), 1);
	ck_assert_uint_eq(far_port_at(db, START + 1000), 2);
	ck_assert_int_eq(start_of(db), START);
	sqlite3_close(db);
}

TEST(a_clock_set_back_does_not_rewrite_the_past)
{
	sqlite3 *db = open_history();

	move_cable(db, START + 1000);
	move_cable(db, START - MS_PER_HOUR);
	ck_assert_uint_eq(far_port_at(db, START), 1);
	ck_assert_uint_eq(far_port_at(db, START + 1000), 2);
	ck_assert_uint_eq(far_port_at(db, START + 1001), 3);
	sqlite3_close(db);
}

TEST(only_what_ended_before_the_retention_is_forgotten)
{
	int64_t now = START + (HISTORY_DAYS + 2) * MS_PER_DAY;
	sqlite3 *db = open_history();

	move_cable(db, START + MS_PER_DAY);
	move_cable(db, now);
	ck_assert_int_eq(start_of(db), START + 2 * MS_PER_DAY);
	ck_assert_int_eq(spans_in(db), 2);
	ck_assert_uint_eq(far_port_at(db, start_of(db)), 2);
	sqlite3_close(db);
}

TEST(a_storm_of_changes_shortens_the_history_instead_of_filling_the_disk)
{
	sqlite3 *db = open_history();
	char *storm = sqlite3_mprintf(
		"WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
		" INSERT INTO cable_span (until_ms, node_guid, port) SELECT %lld + i, '', 0 FROM n",
		HISTORY_SPANS_KEPT + 10, (long long)START);

	run(db, storm);
	history_record(db, START + MS_PER_DAY, START + MS_PER_DAY);
	ck_assert_int_eq(start_of(db), START + 10);
	ck_assert_int_eq(spans_in(db), HISTORY_SPANS_KEPT + 1);
	sqlite3_free(storm);
	sqlite3_close(db);
}
