/* Opening fabric.db, and what to do when it is not what it should be. */
#ifndef DB_FILE_H
#define DB_FILE_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

enum db_outcome {
	DB_OK,
	DB_UNAVAILABLE, /* locked, full or unreadable: try again later */
	DB_READ_ONLY,
	DB_CORRUPT, /* or not Weft's at all */
	DB_TOO_NEW,
};

/* Creates, checks and migrates as needed. *@db is NULL unless the outcome is DB_OK. */
enum db_outcome db_open_for_writing(const char *path, sqlite3 **db, struct error *err);

/* Changes nothing, whatever is run on it. */
sqlite3 *db_open_for_reading(const char *path, struct error *err);

/* Sorts an SQLite result code, and describes it in @err unless it is success. */
enum db_outcome db_judge(const char *path, int code, struct error *err);

/* Reads every page. */
bool db_is_sound(sqlite3 *db);

/* Of the database and the two files of its log; 0 for one that is missing. */
struct db_sizes {
	int64_t bytes[3];
};

struct db_sizes db_sizes_of(const char *path);
bool db_has_shrunk(const char *path, const struct db_sizes *before);

/* Renames a closed database, with its log, to a name that is free. Returns that, to be freed. */
char *db_move_aside(const char *path, struct error *err);

#endif
