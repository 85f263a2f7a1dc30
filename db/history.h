/*
 * The topology's past. Each node and cable has a row for every span of time in which it stayed
 * the same, so a fabric that does not change costs one copy however long it runs.
 * Functions that return int give an SQLite code.
 */
#ifndef DB_HISTORY_H
#define DB_HISTORY_H

#include <sqlite3.h>

#include "fabric/fabric.h"

/* A span that has ended is kept for this long, while it is among this many of its table. */
#define HISTORY_DAYS	   90
#define HISTORY_SPANS_KEPT 500000

/* The until_ms of what is still there, for SQL. */
#define HISTORY_OPEN "9223372036854775807"

/*
 * Takes the tables node and port as the state from @time_ms on, and drops what was too old at
 * @sure_ms; see loop_sure_ms(). Call it inside a transaction.
 */
int history_record(sqlite3 *db, int64_t time_ms, int64_t sure_ms);
/* The same if only the rows of these nodes have changed since the last time. */
int history_record_nodes(sqlite3 *db, const uint64_t *guids, size_t count, int64_t time_ms,
			 int64_t sure_ms);

/* The earliest time of which the whole topology is known; 0 if none has been recorded. */
int history_start(sqlite3 *db, int64_t *time_ms);

/* Adds to the empty @fabric the nodes, names, cables and rates that there were at @time_ms. */
int history_read(sqlite3 *db, int64_t time_ms, struct fabric *fabric);

/* Adds, without cables and under their last names, the nodes of any time that @fabric lacks. */
int history_read_departed(sqlite3 *db, struct fabric *fabric);

#endif
