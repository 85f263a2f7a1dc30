/* Puts records right that were dated by a clock that had jumped ahead. */
#ifndef DB_CLOCK_H
#define DB_CLOCK_H

#include <sqlite3.h>
#include <stdint.h>

/* A smaller error is waited out. */
#define CLOCK_SLACK_MS 60000

/*
 * Moves what is dated after @now_ms back, in its order, to end at @now_ms. The clock may be wrong
 * now rather than then, so it does that only if those records stand well apart from the present,
 * and the history began before it. Returns an SQLite code. Call it inside a transaction.
 */
int clock_undo_jump(sqlite3 *db, int64_t now_ms);

#endif
