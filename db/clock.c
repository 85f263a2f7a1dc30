/* Finds the span of the dates that lie ahead, and shifts every column that has dates. */
#include "db/clock.h"

#include "db/counters.h"
#include "db/history.h"
#include "util/alloc.h"

static const struct dated {
	const char *table, *column;
	bool is_history; /* whose order must stay */
} dated[] = {
	{ "history", "latest_ms", true },   { "node_span", "from_ms", true },
	{ "node_span", "until_ms", true },  { "cable_span", "from_ms", true },
	{ "cable_span", "until_ms", true }, { "event", "time_ms", false },
	{ "error_rise", "time_ms", false }, { "sample", "time_ms", false },
	{ "counter", "time_ms", false },
};

/* The greatest or least date after @after_ms and up to @until_ms, or 0. */
static int find_date(sqlite3 *db, const struct dated *where, const char *extreme, int64_t after_ms,
		     int64_t until_ms, int64_t *time_ms)
{
	char *sql = xasprintf("SELECT %s(%s) FROM %s WHERE %s > ?1 AND %s <= ?2", extreme,
			      where->column, where->table, where->column, where->column);
	int code = counter_sql(db, sql, after_ms, until_ms, time_ms);

	free(sql);
	return code;
}

struct dates {
	int64_t first_ahead, last_ahead;
	int64_t last_behind; /* in the history */
};

static int survey(sqlite3 *db, int64_t now_ms, struct dates *dates)
{
	int code = SQLITE_OK;

	*dates = (struct dates){ .first_ahead = INT64_MAX };
	for (const struct dated *each = dated; each < dated + ARRAY_SIZE(dated) && !code; each++) {
		int64_t first = 0, last = 0, behind = 0;

		code = find_date(db, each, "min", now_ms, INT64_MAX - 1, &first);
		if (!code && first)
			code = find_date(db, each, "max", now_ms, INT64_MAX - 1, &last);
		if (!code && each->is_history)
			code = find_date(db, each, "max", 0, now_ms, &behind);
		dates->first_ahead = MIN(dates->first_ahead, first ? first : INT64_MAX);
		dates->last_ahead = MAX(dates->last_ahead, last);
		dates->last_behind = MAX(dates->last_behind, behind);
	}
	return code;
}

int clock_undo_jump(sqlite3 *db, int64_t now_ms)
{
	struct dates dates;
	int code = survey(db, now_ms, &dates);
	int64_t extent = dates.last_ahead - dates.first_ahead;

	if (code || !dates.last_ahead || !dates.last_behind ||
	    dates.first_ahead - now_ms < MAX(extent, CLOCK_SLACK_MS) ||
	    now_ms - extent <= dates.last_behind)
		return code;
	for (const struct dated *each = dated; each < dated + ARRAY_SIZE(dated) && !code; each++) {
		char *sql = xasprintf(
			"UPDATE %s SET %s = %s - ?2 WHERE %s > ?1 AND %s < " HISTORY_OPEN,
			each->table, each->column, each->column, each->column, each->column);

		code = counter_sql(db, sql, now_ms, dates.last_ahead - now_ms, NULL);
		free(sql);
	}
	return code;
}
