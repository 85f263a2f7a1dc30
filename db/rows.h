/* Between the daemon's structures and SQL rows. Functions that return int give an SQLite code. */
#ifndef DB_ROWS_H
#define DB_ROWS_H

#include <sqlite3.h>

#include "db/records.h"

/* The newest this many events are kept. */
#define EVENTS_KEPT 200000

/* A compact copy of the model and the LID records, or of a change, which another thread may have.
 */
struct state_rows;

struct state_rows *state_rows_take(const struct state_change *change);
void state_rows_free(struct state_rows *snapshot);

/* Takes over both, and returns @newer laid over @older, which may be NULL. */
struct state_rows *state_rows_merge(struct state_rows *older, struct state_rows *newer);

/*
 * Writes the rows in which @fresh differs from @stored, and records them in the history as of
 * @time_ms; see history_record(). Without @stored everything is replaced, but with @keep_lids the
 * LID records that @fresh does not have are left as they are.
 */
int state_rows_write(sqlite3 *db, const struct state_rows *fresh, const struct state_rows *stored,
		     bool keep_lids, int64_t time_ms, int64_t sure_ms);

int events_write(sqlite3 *db, const struct event_record *events, size_t count);
int blob_write(sqlite3 *db, const struct blob_record *blob);

/* Those that left last come last. The caller frees *@lids. */
int lids_read(sqlite3 *db, struct lid_record **lids, size_t *count);

/* Fills the data, to be freed, of the blob with blob->name; it stays NULL if there is none. */
int blob_read(sqlite3 *db, struct blob_record *blob);

#endif
