/* One description of each table's columns serves SQL in both directions, and bytes in both. */
#include "db/sa_rows.h"

#include <arpa/inet.h>
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "db/difference.h"
#include "db/statement.h"
#include "util/alloc.h"

enum column_type {
	NUMBER,
	HEX, /* 64 bits, written as a GUID is */
	GID,
	BLOB,
	TEXT,
};

struct column {
	enum column_type type;
	size_t offset, size;
};

#define COLUMN(type, member)                                            \
	{                                                               \
		type, offsetof(ROW, member), sizeof(((ROW *)0)->member) \
	}

/* In the order of the schema. */
#define ROW struct group_row
static const struct column group_columns[] = {
	COLUMN(GID, mgid),	    COLUMN(NUMBER, mlid),      COLUMN(NUMBER, pkey),
	COLUMN(NUMBER, qkey),	    COLUMN(NUMBER, mtu),       COLUMN(NUMBER, mbps),
	COLUMN(NUMBER, lifetime),   COLUMN(NUMBER, sl),	       COLUMN(NUMBER, traffic_class),
	COLUMN(NUMBER, flow_label), COLUMN(NUMBER, hop_limit), COLUMN(NUMBER, permanent),
};
#undef ROW
#define ROW struct alias_row
static const struct column alias_columns[] = {
	COLUMN(HEX, port_guid),
	COLUMN(NUMBER, slot),
	COLUMN(HEX, guid),
};
#undef ROW
#define ROW struct member_row
static const struct column member_columns[] = {
	COLUMN(GID, mgid),	    COLUMN(HEX, guid),	      COLUMN(HEX, port_guid),
	COLUMN(NUMBER, join_state), COLUMN(NUMBER, by_proxy),
};
#undef ROW
#define ROW struct service_row
static const struct column service_columns[] = {
	COLUMN(HEX, id),	  COLUMN(GID, gid),	 COLUMN(NUMBER, pkey),
	COLUMN(HEX, port_guid),	  COLUMN(NUMBER, lease), COLUMN(NUMBER, expires_ms),
	COLUMN(BLOB, name),	  COLUMN(TEXT, label),	 COLUMN(BLOB, data),
	COLUMN(BLOB, key_digest),
};
#undef ROW
#define ROW struct subscription_row
static const struct column subscription_columns[] = {
	COLUMN(HEX, port_guid),	  COLUMN(NUMBER, index),      COLUMN(HEX, guid),
	COLUMN(NUMBER, qpn),	  COLUMN(GID, gid),	      COLUMN(NUMBER, lid_first),
	COLUMN(NUMBER, lid_last), COLUMN(NUMBER, is_generic), COLUMN(NUMBER, type),
	COLUMN(NUMBER, number),	  COLUMN(NUMBER, producer),   COLUMN(NUMBER, response_time),
	COLUMN(NUMBER, pkey),	  COLUMN(NUMBER, sl),	      COLUMN(NUMBER, has_grh),
	COLUMN(NUMBER, trusted),
};
#undef ROW

#define COLUMNS(columns) columns, ARRAY_SIZE(columns)

static const struct table {
	const char *name, *key;
	size_t num_keys, row_size;
	const struct column *columns;
	size_t num_columns;
} tables[SA_ROW_KINDS] = {
	{ "sa_group", "mgid", 1, sizeof(struct group_row), COLUMNS(group_columns) },
	{ "sa_alias", "port_guid, slot", 2, sizeof(struct alias_row), COLUMNS(alias_columns) },
	{ "sa_member", "mgid, guid", 2, sizeof(struct member_row), COLUMNS(member_columns) },
	{ "sa_service", "id, gid, pkey", 3, sizeof(struct service_row), COLUMNS(service_columns) },
	{ "sa_subscription", "port_guid, position", 2, sizeof(struct subscription_row),
	  COLUMNS(subscription_columns) },
};

#define for_each_column(column, table)                         \
	for (const struct column *(column) = (table)->columns; \
	     (column) < (table)->columns + (table)->num_columns; (column)++)

struct sa_rows *sa_rows_create(void)
{
	return xcalloc(1, sizeof(struct sa_rows));
}

void sa_rows_free(void *rows)
{
	for (int kind = 0; kind < SA_ROW_KINDS; kind++)
		free(((struct sa_rows *)rows)->of[kind].rows);
	free(rows);
}

static char *row_at(const struct table *table, const struct sa_row_list *list, size_t index)
{
	return (char *)list->rows + index * table->row_size;
}

static char *add_row(const struct table *table, struct sa_row_list *list)
{
	list->rows = xgrow(list->rows, &list->capacity, list->count + 1, table->row_size);
	return memset(row_at(table, list, list->count++), 0, table->row_size);
}

void *sa_rows_add(struct sa_rows *rows, enum sa_row_kind kind)
{
	return add_row(&tables[kind], &rows->of[kind]);
}

/* Where the low @size bytes of a 64-bit number lie. */
static size_t low_bytes(size_t size)
{
	return BYTE_ORDER == BIG_ENDIAN ? sizeof(uint64_t) - size : 0;
}

static uint64_t load(const char *at, size_t size)
{
	uint64_t value = 0;

	memcpy((char *)&value + low_bytes(size), at, size);
	return value;
}

static void store(char *at, size_t size, uint64_t value)
{
	memcpy(at, (char *)&value + low_bytes(size), size);
}

static void bind_column(sqlite3_stmt *statement, int index, const struct column *column,
			const char *row)
{
	const char *at = row + column->offset;
	char text[INET6_ADDRSTRLEN];
	uint64_t gid[2];

	switch (column->type) {
	case NUMBER:
		sqlite3_bind_int64(statement, index, (int64_t)load(at, column->size));
		return;
	case BLOB:
		sqlite3_bind_blob(statement, index, at, (int)column->size, SQLITE_STATIC);
		return;
	case TEXT:
		sqlite3_bind_text(statement, index, at, -1, SQLITE_STATIC);
		return;
	case HEX:
		snprintf(text, sizeof(text), "0x%016" PRIx64, load(at, 8));
		break;
	case GID:
		gid[0] = htobe64(load(at, 8));
		gid[1] = htobe64(load(at + 8, 8));
		inet_ntop(AF_INET6, gid, text, sizeof(text));
		break;
	}
	sqlite3_bind_text(statement, index, text, -1, SQLITE_TRANSIENT);
}

static void read_column(sqlite3_stmt *statement, int index, const struct column *column, char *row)
{
	char *at = row + column->offset;
	uint64_t gid[2] = { 0 };
	const void *blob;

	switch (column->type) {
	case NUMBER:
		store(at, column->size, sqlite3_column_int64(statement, index));
		break;
	case BLOB:
		blob = sqlite3_column_blob(statement, index);
		if (blob)
			memcpy(at, blob,
			       MIN(column->size, (size_t)sqlite3_column_bytes(statement, index)));
		break;
	case TEXT:
		snprintf(at, column->size, "%s", column_text(statement, index));
		break;
	case HEX:
		store(at, 8, column_guid(statement, index));
		break;
	case GID:
		inet_pton(AF_INET6, column_text(statement, index), gid);
		store(at, 8, be64toh(gid[0]));
		store(at + 8, 8, be64toh(gid[1]));
		break;
	}
}

/* Frees @sql. */
static int prepare(sqlite3 *db, char *sql, sqlite3_stmt **statement)
{
	int code = sqlite3_prepare_v2(db, sql, -1, statement, NULL);

	free(sql);
	return code;
}

static int read_table(sqlite3 *db, const struct table *table, struct sa_row_list *list)
{
	sqlite3_stmt *select;
	int code = prepare(db, xasprintf("SELECT * FROM %s", table->name), &select);

	if (code)
		return code;
	while (sqlite3_step(select) == SQLITE_ROW) {
		char *row = add_row(table, list);

		for_each_column(column, table)
			read_column(select, (int)(column - table->columns), column, row);
	}
	return sqlite3_finalize(select);
}

int sa_rows_read(sqlite3 *db, void *rows)
{
	int code = SQLITE_OK;

	for (int kind = 0; kind < SA_ROW_KINDS && !code; kind++)
		code = read_table(db, &tables[kind], &((struct sa_rows *)rows)->of[kind]);
	return code;
}

static int compare_keys(const void *a, const void *b, void *arg)
{
	const struct table *table = arg;
	const struct column *last = &table->columns[table->num_keys - 1];

	return memcmp(a, b, last->offset + last->size);
}

static void sort_rows(const struct table *table, struct sa_row_list *list)
{
	if (list->count)
		qsort_r(list->rows, list->count, table->row_size, compare_keys, (void *)table);
}

static int run_with(sqlite3_stmt *statement, const struct table *table, const char *row)
{
	for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
		bind_column(statement, i + 1, &table->columns[i], row);
	return statement_run(statement);
}

static int write_difference(const struct table *table, const struct sa_row_list *fresh,
			    const struct sa_row_list *stored, sqlite3_stmt *put, sqlite3_stmt *drop)
{
	struct difference rest = { fresh->rows,	    stored->rows, fresh->count, stored->count,
				   table->row_size, compare_keys, (void *)table };
	int code = SQLITE_OK;
	const void *row;
	bool is_gone;

	while (!code && (row = difference_next(&rest, &is_gone)))
		code = run_with(is_gone ? drop : put, table, row);
	return code;
}

static int write_table(sqlite3 *db, const struct table *table, struct sa_row_list *fresh)
{
	static const char marks[] = "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?";
	sqlite3_stmt *put = NULL, *drop = NULL;
	struct sa_row_list stored = { 0 };
	int code = read_table(db, table, &stored);

	if (!code)
		code = prepare(db,
			       xasprintf("REPLACE INTO %s VALUES (%.*s)", table->name,
					 (int)(2 * table->num_columns - 1), marks),
			       &put);
	if (!code)
		code = prepare(db,
			       xasprintf("DELETE FROM %s WHERE (%s) = (%.*s)", table->name,
					 table->key, (int)(2 * table->num_keys - 1), marks),
			       &drop);
	sort_rows(table, fresh);
	sort_rows(table, &stored);
	if (!code)
		code = write_difference(table, fresh, &stored, put, drop);
	sqlite3_finalize(put);
	sqlite3_finalize(drop);
	free(stored.rows);
	return code;
}

int sa_rows_write(sqlite3 *db, void *rows)
{
	int code = SQLITE_OK;

	for (int kind = 0; kind < SA_ROW_KINDS && !code; kind++)
		code = write_table(db, &tables[kind], &((struct sa_rows *)rows)->of[kind]);
	return code;
}

static void pack_column(const struct column *column, const char *row, struct packer *out)
{
	size_t width = MIN(column->size, 8);

	if (column->type == BLOB)
		pack_bytes(out, row + column->offset, column->size);
	else if (column->type != TEXT)
		for (size_t done = 0; done < column->size; done += width)
			pack_number(out, load(row + column->offset + done, width), width);
}

static void unpack_column(const struct column *column, char *row, struct unpacker *in)
{
	size_t width = column->type == BLOB ? 1 : MIN(column->size, 8);

	for (size_t done = 0; done < column->size && column->type != TEXT; done += width)
		store(row + column->offset + done, width, unpack_number(in, width));
}

void sa_rows_pack(const struct sa_rows *rows, struct packer *out)
{
	for (int kind = 0; kind < SA_ROW_KINDS; kind++) {
		pack_number(out, rows->of[kind].count, 4);
		for (size_t i = 0; i < rows->of[kind].count; i++)
			for_each_column(column, &tables[kind])
				pack_column(column, row_at(&tables[kind], &rows->of[kind], i), out);
	}
}

void sa_rows_unpack(struct sa_rows *rows, struct unpacker *in)
{
	for (int kind = 0; kind < SA_ROW_KINDS; kind++) {
		for (uint64_t left = unpack_number(in, 4); left && !in->failed; left--) {
			char *row = sa_rows_add(rows, kind);

			for_each_column(column, &tables[kind]) unpack_column(column, row, in);
		}
	}
}
