/* The tables and views of fabric.db, and the way from any earlier version to today's. */
#ifndef DB_SCHEMA_H
#define DB_SCHEMA_H

#include <sqlite3.h>

/* PRAGMA application_id: "Weft". */
#define SCHEMA_APPLICATION_ID 0x57656674

/* PRAGMA user_version of a database that is up to date. */
int schema_version(void);

/* Migrates from version @from (0 if empty) to today's, all or nothing. Returns an SQLite code. */
int schema_migrate(sqlite3 *db, int from);

#endif
