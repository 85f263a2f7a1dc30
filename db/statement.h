/* Values into and out of SQLite statements, in the forms that the schema uses. */
#ifndef DB_STATEMENT_H
#define DB_STATEMENT_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* A statement whose parameters are being bound from left to right. */
struct binder {
	sqlite3_stmt *statement;
	int last;
};

void bind_int(struct binder *b, int64_t value);
void bind_int_if(struct binder *b, bool present, int64_t value);
/* @text may be NULL, and must last until the statement has run. */
void bind_text(struct binder *b, const char *text);
/* 0 becomes NULL. */
void bind_guid(struct binder *b, uint64_t guid);

/* Runs a statement that returns no rows, and resets it. Returns an SQLite code. */
int statement_run(sqlite3_stmt *statement);

/* "" and 0 for NULL. */
const char *column_text(sqlite3_stmt *statement, int column);
uint64_t column_guid(sqlite3_stmt *statement, int column);

#endif
