/* Carries totals and error rises from the loop to their tables, and reads the totals back. */
#include "db/counters.h"

#include <stdio.h>
#include <string.h>

#include "db/statement.h"
#include "util/alloc.h"

struct counter_batch {
	struct counter_row *rows;
	size_t num_rows, rows_capacity;
	char *tallies; /* those of the rows that have one, back to back */
	size_t tallies_size, tallies_capacity;
	struct error_rise *rises;
	size_t num_rises, rises_capacity;
	int64_t sample_since_ms, sample_ms, sure_ms;
};

struct counter_batch *counter_batch_create(void)
{
	return xcalloc(1, sizeof(struct counter_batch));
}

void counter_batch_add_row(struct counter_batch *batch, const struct counter_row *row)
{
	size_t size = tally_packed_size(row->tally);

	batch->rows = xgrow(batch->rows, &batch->rows_capacity, batch->num_rows + 1, sizeof(*row));
	batch->rows[batch->num_rows] = *row;
	batch->rows[batch->num_rows].tally = NULL;
	batch->rows[batch->num_rows++].time_ms = size ? MAX(row->time_ms, 1) : 0;
	if (!size)
		return;
	batch->tallies =
		xgrow(batch->tallies, &batch->tallies_capacity, batch->tallies_size + size, 1);
	memcpy(batch->tallies + batch->tallies_size, row->tally, size);
	batch->tallies_size += size;
}

void counter_batch_add_rise(struct counter_batch *batch, const struct error_rise *rise)
{
	if (batch->num_rises == ERROR_RISES_KEPT)
		return;
	batch->rises =
		xgrow(batch->rises, &batch->rises_capacity, batch->num_rises + 1, sizeof(*rise));
	batch->rises[batch->num_rises++] = *rise;
}

void counter_batch_add_sample(struct counter_batch *batch, int64_t since_ms, int64_t time_ms,
			      int64_t sure_ms)
{
	batch->sure_ms = sure_ms;
	batch->sample_since_ms = since_ms;
	batch->sample_ms = time_ms;
}

/* An upsert, because a row's id names its traffic and must stay. */
static int prepare_upsert(sqlite3 *db, sqlite3_stmt **statement)
{
	sqlite3_str *sql = sqlite3_str_new(db);
	char *text;
	int code;

	sqlite3_str_appendall(
		sql,
		"INSERT INTO counter (node_guid, port, reading, time_ms, tally, xmit_gbps, rcv_gbps, wait_per_second, fec");
	for (int i = 0; i < NUM_COUNTERS; i++)
		sqlite3_str_appendf(sql, ", %s", counter_info[i].name);
	sqlite3_str_appendall(sql, ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?");
	for (int i = 0; i < NUM_COUNTERS; i++)
		sqlite3_str_appendall(sql, ", ?");
	sqlite3_str_appendall(
		sql, ") ON CONFLICT (node_guid, port) DO UPDATE SET reading = ?3, time_ms = ?4,"
		     " tally = ?5, xmit_gbps = ?6, rcv_gbps = ?7, wait_per_second = ?8, fec = ?9");
	for (int i = 0; i < NUM_COUNTERS; i++)
		sqlite3_str_appendf(sql, ", %s = excluded.%s", counter_info[i].name,
				    counter_info[i].name);
	text = sqlite3_str_finish(sql);
	code = text ? sqlite3_prepare_v2(db, text, -1, statement, NULL) : SQLITE_NOMEM;
	sqlite3_free(text);
	return code;
}

static void bind_rate(struct binder *b, bool known, double rate)
{
	if (known)
		sqlite3_bind_double(b->statement, ++b->last, rate);
	else
		sqlite3_bind_null(b->statement, ++b->last);
}

static int write_row(sqlite3_stmt *statement, const struct counter_row *row,
		     const struct packed_tally *tally)
{
	struct binder b = { statement, 0 };

	bind_guid(&b, row->node_guid);
	bind_int(&b, row->port);
	bind_text(&b, reading_name(row->reading));
	bind_int_if(&b, tally, row->time_ms);
	sqlite3_bind_blob(statement, ++b.last, tally, tally_packed_size(tally), SQLITE_STATIC);
	bind_rate(&b, row->rates.known, row->rates.xmit_gbps);
	bind_rate(&b, row->rates.known, row->rates.rcv_gbps);
	bind_rate(&b, row->rates.known, row->rates.wait_per_second);
	bind_text(&b, row->fec);
	for (int i = 0; i < NUM_COUNTERS; i++) {
		uint64_t total = 0;
		bool known = tally_packed_total(tally, i, &total);

		bind_int_if(&b, known, counter_in_units(i, total));
	}
	return statement_run(statement);
}

static int write_rows(sqlite3 *db, const struct counter_batch *batch)
{
	sqlite3_stmt *statement = NULL;
	int code = prepare_upsert(db, &statement);
	size_t offset = 0;

	for (size_t i = 0; i < batch->num_rows && !code; i++) {
		const void *tally = batch->rows[i].time_ms ? batch->tallies + offset : NULL;

		code = write_row(statement, &batch->rows[i], tally);
		offset += tally_packed_size(tally);
	}
	sqlite3_finalize(statement);
	return code;
}

static int write_rises(sqlite3 *db, const struct counter_batch *batch)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, "INSERT INTO error_rise VALUES (NULL, ?, ?, ?, ?, ?, ?)",
				      -1, &statement, NULL);

	for (size_t i = 0; i < batch->num_rises && !code; i++) {
		const struct error_rise *rise = &batch->rises[i];
		struct binder b = { statement, 0 };

		bind_int(&b, rise->time_ms);
		bind_guid(&b, rise->node_guid);
		bind_int(&b, rise->port);
		bind_text(&b, counter_info[rise->counter].name);
		bind_int(&b, counter_in_units(rise->counter, rise->amount));
		bind_int(&b, counter_in_units(rise->counter, rise->total));
		code = statement_run(statement);
	}
	sqlite3_finalize(statement);
	if (code)
		return code;
	return counter_sql(
		db, "DELETE FROM error_rise WHERE id <= (SELECT max(id) FROM error_rise) - ?",
		ERROR_RISES_KEPT, 0, NULL);
}

static int drop_old(sqlite3 *db, int64_t before_ms)
{
	int code = counter_sql(db, "DELETE FROM error_rise WHERE time_ms < ?", before_ms, 0, NULL);

	if (code)
		return code;
	return counter_sql(db,
			   "DELETE FROM counter WHERE coalesce(time_ms, 0) < ?"
			   " AND node_guid NOT IN (SELECT guid FROM node)",
			   before_ms, 0, NULL);
}

static int write_batch(sqlite3 *db, void *arg)
{
	const struct counter_batch *batch = arg;
	int code = write_rows(db, batch);

	if (!code)
		code = write_rises(db, batch);
	if (!code && batch->sample_ms)
		code = traffic_sample(db, batch->sample_since_ms, batch->sample_ms,
				      TRAFFIC_ROWS_KEPT);
	if (!code && batch->sample_ms)
		code = drop_old(db, batch->sure_ms - COUNTER_MS_KEPT);
	return code;
}

static void free_batch(void *arg)
{
	struct counter_batch *batch = arg;

	free(batch->rows);
	free(batch->tallies);
	free(batch->rises);
	free(batch);
}

void counter_batch_put(struct counter_batch *batch, struct store *store)
{
	if (!batch->num_rows && !batch->num_rises && !batch->sample_ms) {
		free_batch(batch);
		return;
	}
	/* The rows are not counted: only one batch of them waits, and it must not be dropped. */
	store_put_task(store, &(struct store_task){
				      .name = "counters",
				      .write = write_batch,
				      .release = free_batch,
				      .data = batch,
				      .size = batch->rises_capacity * sizeof(*batch->rises),
			      });
}

int counter_tallies_read(sqlite3 *db,
			 void (*take)(const struct counter_row *row, struct packed_tally *tally,
				      void *arg),
			 void *arg)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, "SELECT node_guid, port, time_ms, tally FROM counter", -1,
				      &statement, NULL);

	if (code)
		return code;
	while (sqlite3_step(statement) == SQLITE_ROW) {
		const void *bytes = sqlite3_column_blob(statement, 3);
		struct packed_tally *tally =
			tally_from_bytes(bytes, sqlite3_column_bytes(statement, 3));
		struct counter_row row = {
			.node_guid = column_guid(statement, 0),
			.port = sqlite3_column_int(statement, 1),
			.time_ms = sqlite3_column_int64(statement, 2),
		};

		if (tally && row.node_guid && row.port)
			take(&row, tally, arg);
		else
			free(tally);
	}
	return sqlite3_finalize(statement);
}

int counter_sql(sqlite3 *db, const char *sql, int64_t first, int64_t second, int64_t *result)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
	bool has_row;

	if (code)
		return code;
	sqlite3_bind_int64(statement, 1, first);
	if (sqlite3_bind_parameter_count(statement) > 1)
		sqlite3_bind_int64(statement, 2, second);
	has_row = sqlite3_step(statement) == SQLITE_ROW;
	if (result)
		*result = has_row ? sqlite3_column_int64(statement, 0) : 0;
	return sqlite3_finalize(statement);
}
