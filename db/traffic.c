/*
 * Samples of each port's traffic totals. When there are too many, the one goes whose loss leaves
 * the shortest gap for its age, so the last hour stays detailed and the last month stays covered.
 */
#include "db/counters.h"

/* As in the view traffic_history. */
#define FIRST_ROW_OF(sample) "(" sample " << 24)"

static int add_sample(sqlite3 *db, int64_t since_ms, int64_t time_ms)
{
	int code = counter_sql(db, "INSERT INTO sample SELECT NULL, ?, max(id), 0 FROM sample",
			       time_ms, 0, NULL);
	int64_t id = sqlite3_last_insert_rowid(db);

	if (!code)
		code = counter_sql(
			db,
			"INSERT INTO traffic SELECT " FIRST_ROW_OF(
				"?") " | id, xmit_bytes, rcv_bytes, xmit_wait"
				     " FROM counter WHERE reading = 'ok' AND time_ms >= ? ORDER BY id",
			id, since_ms, NULL);
	if (!code)
		code = counter_sql(db, "UPDATE sample SET ports = ? WHERE id = ?",
				   sqlite3_changes(db), id, NULL);
	return code;
}

static int drop_sample(sqlite3 *db, int64_t id)
{
	static const char *const steps[] = {
		("DELETE FROM traffic WHERE id >= " FIRST_ROW_OF("?1") " AND id < " FIRST_ROW_OF(
			"(?1 + 1)")),
		"UPDATE sample SET previous = (SELECT previous FROM sample WHERE id = ?1) WHERE previous = ?1",
		"DELETE FROM sample WHERE id = ?1",
	};
	int code = SQLITE_OK;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !code; i++)
		code = counter_sql(db, steps[i], id, 0, NULL);
	return code;
}

/* *@id becomes 0 if every sample may stay. */
static int choose_sample(sqlite3 *db, int64_t time_ms, int64_t max_rows, int64_t *id)
{
	int64_t too_many = 0;
	int code = counter_sql(db, "SELECT id FROM sample WHERE time_ms < ?",
			       time_ms - COUNTER_MS_KEPT, 0, id);

	if (!code && !*id)
		code = counter_sql(db, "SELECT count(*) > ? OR sum(ports) > ? FROM sample",
				   TRAFFIC_SAMPLES_KEPT, max_rows, &too_many);
	if (code || !too_many)
		return code;
	return counter_sql(
		db,
		"SELECT s.id FROM sample next JOIN sample s ON s.id = next.previous"
		" JOIN sample last ON last.id = s.previous"
		" ORDER BY 1.0 * (next.time_ms - last.time_ms) / max(? - last.time_ms, 1) LIMIT 1",
		time_ms, 0, id);
}

int traffic_sample(sqlite3 *db, int64_t since_ms, int64_t time_ms, int64_t max_rows)
{
	int code = add_sample(db, since_ms, time_ms);
	int64_t id;

	while (!code && !(code = choose_sample(db, time_ms, max_rows, &id)) && id)
		code = drop_sample(db, id);
	return code;
}
