/* Values into and out of SQLite statements. */
#include "db/statement.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void bind_int(struct binder *b, int64_t value)
{
	sqlite3_bind_int64(b->statement, ++b->last, value);
}

void bind_int_if(struct binder *b, bool present, int64_t value)
{
	if (present)
		bind_int(b, value);
	else
		sqlite3_bind_null(b->statement, ++b->last);
}

void bind_text(struct binder *b, const char *text)
{
	sqlite3_bind_text(b->statement, ++b->last, text, -1, SQLITE_STATIC);
}

void bind_guid(struct binder *b, uint64_t guid)
{
	char text[sizeof("0x0123456789abcdef")];

	snprintf(text, sizeof(text), "0x%016" PRIx64, guid);
	sqlite3_bind_text(b->statement, ++b->last, guid ? text : NULL, -1, SQLITE_TRANSIENT);
}

int statement_run(sqlite3_stmt *statement)
{
	sqlite3_step(statement);
	return sqlite3_reset(statement);
}

const char *column_text(sqlite3_stmt *statement, int column)
{
	const unsigned char *text = sqlite3_column_text(statement, column);

	return text ? (const char *)text : "";
}

uint64_t column_guid(sqlite3_stmt *statement, int column)
{
	return strtoull(column_text(statement, column), NULL, 16);
}
