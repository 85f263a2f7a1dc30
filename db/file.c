/* Opens, checks and sets aside database files. */
#include "db/file.h"

#include <errno.h>
#include <event2/http.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/schema.h"
#include "util/alloc.h"

#define BUSY_TIMEOUT_MS 1000

/* A log that outlives a big transaction or a long reader is cut back to 16 MiB. */
#define WRITER_PRAGMAS \
	"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216"

/* History can take seconds to check, and damage to it shows when it is written. */
#define CHECK_STATE_TABLES                                                     \
	"SELECT count(*) = 0 FROM sqlite_master m, pragma_quick_check(m.name)" \
	" WHERE m.name IN ('node', 'port', 'lid', 'blob') AND quick_check != 'ok'"

enum db_outcome db_judge(const char *path, int code, struct error *err)
{
	if (code == SQLITE_OK)
		return DB_OK;
	error_format(err, "%s: %s", path, sqlite3_errstr(code));
	/* Our statements never change, so an error in one means that a table was tampered with. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		return DB_CORRUPT;
	return code == SQLITE_READONLY ? DB_READ_ONLY : DB_UNAVAILABLE;
}

static int query_int(sqlite3 *db, const char *sql, int *value)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);

	if (code)
		return code;
	if (sqlite3_step(statement) == SQLITE_ROW)
		*value = sqlite3_column_int(statement, 0);
	return sqlite3_finalize(statement);
}

static enum db_outcome read_version(const char *path, sqlite3 *db, int *version, struct error *err)
{
	int application = 0, objects = 0, code = query_int(db, "PRAGMA user_version", version);

	if (!code)
		code = query_int(db, "PRAGMA application_id", &application);
	if (!code && *version > schema_version() && application == SCHEMA_APPLICATION_ID) {
		error_format(
			err,
			"%s has schema version %d, but this Weft knows only up to %d; run the newer Weft that wrote it, or use another --state-dir",
			path, *version, schema_version());
		return DB_TOO_NEW;
	}
	if (!code)
		code = query_int(db, "SELECT count(*) FROM sqlite_master", &objects);
	if (code)
		return db_judge(path, code, err);
	if (*version < 0 || ((objects || *version) && application != SCHEMA_APPLICATION_ID)) {
		error_format(err, "%s is not one of Weft's databases", path);
		return DB_CORRUPT;
	}
	return DB_OK;
}

/*
 * A file gets its log by one write to its header, which needs no rollback journal. If a kill left
 * such a journal behind, no reader could open the database until the next start.
 */
static int start_log(sqlite3 *db)
{
	int has_log = 0;
	int code = query_int(db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", &has_log);

	if (!code && !has_log)
		code = sqlite3_exec(db, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
	return code ? code : sqlite3_exec(db, WRITER_PRAGMAS, NULL, NULL, NULL);
}

static int prepare_for_writing(sqlite3 *db, int version)
{
	int sound = 0, keep_log = 1;
	int code = query_int(db, CHECK_STATE_TABLES, &sound);

	if (code || !sound)
		return code ? code : SQLITE_CORRUPT;
	code = start_log(db);
	/* A reader who cannot write to the folder needs the log's files to be there. */
	sqlite3_file_control(db, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_log);
	if (!code && version < schema_version())
		code = schema_migrate(db, version);
	return code;
}

/* Opening a pipe would wait for its other end. */
static enum db_outcome check_file_types(const char *path, struct error *err)
{
	static const char *const opened[] = { "", "-wal", "-shm", "-journal" };
	enum db_outcome outcome = DB_OK;

	for (size_t i = 0; i < ARRAY_SIZE(opened) && !outcome; i++) {
		char *name = xasprintf("%s%s", path, opened[i]);
		struct stat st;

		if (!stat(name, &st) && !S_ISREG(st.st_mode)) {
			error_format(err, "%s is not a regular file", name);
			outcome = DB_UNAVAILABLE;
		}
		free(name);
	}
	return outcome;
}

/* SQLite is given @name, and messages @path. */
static enum db_outcome open_file(const char *path, const char *name, int flags, sqlite3 **db,
				 struct error *err)
{
	enum db_outcome outcome = check_file_types(path, err);
	int version = 0;

	*db = NULL;
	if (!outcome)
		outcome = db_judge(path, sqlite3_open_v2(name, db, flags, NULL), err);
	if (!outcome) {
		sqlite3_busy_timeout(*db, BUSY_TIMEOUT_MS);
		/* Until it is known to be sound and ours, closing must not fold the log into it. */
		sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
		outcome = read_version(path, *db, &version, err);
	}
	if (!outcome && flags & SQLITE_OPEN_READWRITE)
		outcome = db_judge(path, prepare_for_writing(*db, version), err);
	if (outcome) {
		sqlite3_close(*db);
		*db = NULL;
	} else {
		sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	}
	return outcome;
}

enum db_outcome db_open_for_writing(const char *path, sqlite3 **db, struct error *err)
{
	return open_file(path, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, db, err);
}

/*
 * Reading needs the log's files, which the stock sqlite3 removes if it is the last to close the
 * database. No daemon is running then, so a reader who cannot make them takes the file as it is.
 */
static char *uri_for_reading(const char *path)
{
	char *log = xasprintf("%s-wal", path), *folder = xstrdup(path), *uri;
	bool is_at_rest =
		access(log, F_OK) && faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS);
	char *encoded = evhttp_uriencode(path, -1, false);

	uri = xasprintf("file:%s%s", encoded, is_at_rest ? "?immutable=1" : "");
	free(encoded);
	free(folder);
	free(log);
	return uri;
}

sqlite3 *db_open_for_reading(const char *path, struct error *err)
{
	char *uri = uri_for_reading(path);
	sqlite3 *db = NULL;

	if (access(path, R_OK))
		error_format(err, "cannot read %s: %s; name weftd's folder with --state-dir", path,
			     strerror(errno));
	else if (!open_file(path, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, &db, err))
		sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	free(uri);
	return db;
}

bool db_is_sound(sqlite3 *db)
{
	struct error unused;
	int sound = 1;
	int code = query_int(db, "SELECT quick_check = 'ok' FROM pragma_quick_check", &sound);

	return sound && db_judge("", code, &unused) != DB_CORRUPT;
}

/* The log is moved first: left behind, it would be applied to a new database. */
static const char *const suffixes[] = { "-wal", "-shm", "" };

struct db_sizes db_sizes_of(const char *path)
{
	struct db_sizes sizes = { 0 };
	struct stat st;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char *name = xasprintf("%s%s", path, suffixes[i]);

		if (!stat(name, &st))
			sizes.bytes[i] = st.st_size;
		free(name);
	}
	return sizes;
}

bool db_has_shrunk(const char *path, const struct db_sizes *before)
{
	struct db_sizes now = db_sizes_of(path);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (now.bytes[i] < before->bytes[i])
			return true;
	return false;
}

char *db_move_aside(const char *path, struct error *err)
{
	char *aside = NULL;

	for (unsigned n = 1; !aside || !access(aside, F_OK); n++) {
		free(aside);
		aside = xasprintf("%s.corrupt-%u", path, n);
	}
	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && aside; i++) {
		char *from = xasprintf("%s%s", path, suffixes[i]);
		char *to = xasprintf("%s%s", aside, suffixes[i]);

		if (rename(from, to) && errno != ENOENT) {
			error_format(err, "%s, and it cannot be moved aside: %s", err->text,
				     strerror(errno));
			free(aside);
			aside = NULL;
		}
		free(from);
		free(to);
	}
	return aside;
}
