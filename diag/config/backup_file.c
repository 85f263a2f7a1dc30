/* Each direction builds whole files beside their places, and then renames them. */
#include "diag/config/backup_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/file.h"
#include "mad/keyring.h"
#include "util/alloc.h"
#include "util/replace_file.h"
#include "util/state_dir.h"

#define DATABASE_MODE 0644

static int select_state_file(const struct dirent *entry)
{
	return state_dir_is_own_file(entry->d_name);
}

/* The copy needs no log beside it. */
static int copy_database(sqlite3 *from, const char *path, sqlite3 **to)
{
	int code = sqlite3_open_v2(path, to, SQLITE_OPEN_READWRITE, NULL);
	sqlite3_backup *copy = code ? NULL : sqlite3_backup_init(*to, "main", from, "main");

	if (!copy)
		return code ? code : sqlite3_errcode(*to);
	code = sqlite3_backup_step(copy, -1);
	sqlite3_backup_finish(copy);
	return code != SQLITE_DONE ?
		       code :
		       sqlite3_exec(*to, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
}

/* Returns 0 or an errno. */
static int bind_file(sqlite3_stmt *insert, const char *path)
{
	FILE *file = fopen(path, "re");
	struct stat st;
	char *contents;
	int cause;

	if (!file || fstat(fileno(file), &st)) {
		cause = errno;
	} else {
		contents = xmalloc(st.st_size + 1);
		cause = fread(contents, 1, st.st_size, file) == (size_t)st.st_size ? 0 : EIO;
		sqlite3_bind_int(insert, 2, (int)(st.st_mode & DEFFILEMODE));
		sqlite3_bind_blob64(insert, 3, contents, st.st_size, free);
	}
	if (file)
		fclose(file);
	return cause;
}

static int add_file(sqlite3_stmt *insert, const char *dir, const char *name, struct error *err)
{
	char *path = xasprintf("%s/%s", dir, name);
	int cause = bind_file(insert, path), result = 0;

	sqlite3_bind_text(insert, 1, name, -1, SQLITE_TRANSIENT);
	/* The daemon removes old generations as it goes. */
	if (cause && cause != ENOENT)
		result = error_set(
			err, "cannot read %s: %s%s", path, strerror(cause),
			cause == EACCES ? "; run as the user that weftd runs as, or as root" : "");
	else if (!cause && sqlite3_step(insert) != SQLITE_DONE)
		result = error_set(err, "cannot write the backup: %s",
				   sqlite3_errmsg(sqlite3_db_handle(insert)));
	sqlite3_reset(insert);
	free(path);
	return result;
}

static int add_files(sqlite3 *db, const char *dir, struct error *err)
{
	sqlite3_stmt *insert = NULL;
	struct dirent **names = NULL;
	int result, count = 0;

	if (sqlite3_exec(
		    db,
		    "BEGIN; CREATE TABLE backup_file (name TEXT PRIMARY KEY, mode INTEGER, contents BLOB)",
		    NULL, NULL, NULL) ||
	    sqlite3_prepare_v2(db, "INSERT OR IGNORE INTO backup_file VALUES (?, ?, ?)", -1,
			       &insert, NULL))
		return error_set(err, "cannot write the backup: %s", sqlite3_errmsg(db));
	/* First, so that the generation that it names is there when the folder is listed. */
	result = add_file(insert, dir, STATE_POLICY, err);
	if (!result && (count = scandir(dir, &names, select_state_file, NULL)) < 0)
		result = error_set(err, "cannot read %s: %s", dir, strerror(errno));
	for (int i = 0; i < count; free(names[i++]))
		if (!result)
			result = add_file(insert, dir, names[i]->d_name, err);
	free(names);
	sqlite3_finalize(insert);
	if (!result && sqlite3_exec(db, "COMMIT", NULL, NULL, NULL))
		result = error_set(err, "cannot write the backup: %s", sqlite3_errmsg(db));
	return result;
}

static int put_in_place(const char *draft, const char *path, struct error *err)
{
	if (rename(draft, path))
		return error_set(err, "cannot write %s: %s", path, strerror(errno));
	sync_folder_of(path);
	return 0;
}

static int write_draft(sqlite3 *source, const char *dir, const char *path, struct error *err)
{
	char *draft = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC), result;
	sqlite3 *copy = NULL;

	if (fd < 0) {
		free(draft);
		return error_set(err, "cannot write %s: %s", path, strerror(errno));
	}
	close(fd);
	result = db_judge(path, copy_database(source, draft, &copy), err) ?
			 -1 :
			 add_files(copy, dir, err);
	sqlite3_close(copy);
	if (!result)
		result = put_in_place(draft, path, err);
	if (result)
		unlink(draft);
	free(draft);
	return result;
}

static bool is_backup(sqlite3 *db)
{
	return !sqlite3_table_column_metadata(db, NULL, "backup_file", "contents", NULL, NULL, NULL,
					      NULL, NULL);
}

static bool may_overwrite(const char *path)
{
	struct error unused;
	struct stat st;
	sqlite3 *db;
	bool may;

	if (stat(path, &st))
		return true;
	db = S_ISREG(st.st_mode) ? db_open_for_reading(path, &unused) : NULL;
	may = db && (!st.st_size || is_backup(db));
	sqlite3_close(db);
	return may;
}

int backup_write(const char *dir, const char *path, struct error *err)
{
	char *database;
	sqlite3 *source;
	int result;

	if (!may_overwrite(path))
		return error_set(err, "%s exists, and is not an earlier backup; name another file",
				 path);
	if (state_dir_refuse_pipes(dir, err))
		return -1;
	database = xasprintf("%s/" STATE_DATABASE, dir);
	source = db_open_for_reading(database, err);
	result = source ? write_draft(source, dir, path, err) : -1;
	sqlite3_close(source);
	free(database);
	return result;
}

static int select_any_state(const struct dirent *entry)
{
	return state_dir_is_own_file(entry->d_name) || !strcmp(entry->d_name, STATE_DATABASE) ||
	       !fnmatch(STATE_DATABASE "-*", entry->d_name, 0) ||
	       !strcmp(entry->d_name, STATE_DATABASE STATE_CURRENT_SUFFIX);
}

bool backup_would_replace(const char *dir)
{
	struct dirent **names = NULL;
	int count = scandir(dir, &names, select_any_state, NULL);

	for (int i = 0; i < count; i++)
		free(names[i]);
	free(names);
	return count > 0;
}

static void print_contents(FILE *out, const void *row)
{
	const void *contents = sqlite3_column_blob((sqlite3_stmt *)row, 2);

	if (contents)
		fwrite(contents, 1, sqlite3_column_bytes((sqlite3_stmt *)row, 2), out);
}

static void print_as_restored(FILE *out, const void *row)
{
	json_t *head = json_loadb(sqlite3_column_blob((sqlite3_stmt *)row, 2),
				  sqlite3_column_bytes((sqlite3_stmt *)row, 2), 0, NULL);

	json_object_set_new(json_object_get(head, "notes"), STATE_POLICY_RESTORED, json_true());
	json_dumpf(head, out, JSON_COMPACT);
	json_decref(head);
}

static void print_nothing(FILE *out, const void *unused)
{
}

static int unpack_files(sqlite3 *backup, const char *stage, struct error *err)
{
	sqlite3_stmt *row = NULL;
	int result = 0;

	sqlite3_prepare_v2(backup, "SELECT name, mode, contents FROM backup_file", -1, &row, NULL);
	while (!result && sqlite3_step(row) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(row, 0);
		char *path = name && state_dir_is_own_file(name) ? xasprintf("%s/%s", stage, name) :
								   NULL;

		if (path)
			result = replace_file(path, sqlite3_column_int(row, 1) & DATABASE_MODE,
					      strcmp(name, STATE_POLICY) ? print_contents :
									   print_as_restored,
					      row, err);
		free(path);
	}
	return (!row || sqlite3_finalize(row)) && !result ?
		       error_set(err, "the backup is damaged: %s", sqlite3_errmsg(backup)) :
		       result;
}

/* Anyone may read the database, so no trace of the keys may stay in its free pages. */
static int unpack_database(sqlite3 *backup, const char *stage, struct error *err)
{
	char *path = xasprintf("%s/" STATE_DATABASE, stage);
	int code, result = replace_file(path, DATABASE_MODE, print_nothing, NULL, err);
	sqlite3 *db = NULL;

	if (!result) {
		code = copy_database(backup, path, &db);
		if (!code)
			code = sqlite3_exec(db, "PRAGMA secure_delete = ON; DROP TABLE backup_file",
					    NULL, NULL, NULL);
		result = db_judge(path, code, err) ? -1 : 0;
	}
	sqlite3_close(db);
	free(path);
	return result;
}

/* Moves each state file of @from into @to and gives it to @owner; removes it if @to is NULL. */
static int move_state(const char *from, const char *to, const struct stat *owner, struct error *err)
{
	struct dirent **names = NULL;
	int count = scandir(from, &names, select_any_state, versionsort), result = 0;

	/* Backwards, so that the log goes before its database and "policy" after its generations.
	 */
	for (int i = count - 1; i >= 0; free(names[i--])) {
		char *old = xasprintf("%s/%s", from, names[i]->d_name),
		     *path = to ? xasprintf("%s/%s", to, names[i]->d_name) : NULL;

		if (!result && (to ? (!geteuid() && chown(old, owner->st_uid, owner->st_gid)) ||
						rename(old, path) :
				     unlink(old)))
			result = error_set(err, "cannot replace %s: %s", to ? path : old,
					   strerror(errno));
		free(old);
		free(path);
	}
	free(names);
	return result;
}

static int unpack(sqlite3 *backup, const char *dir, struct error *err)
{
	char *stage = xasprintf("%s/restoring-XXXXXX", dir);
	struct error unused;
	struct stat owner;
	int result;

	if (stat(dir, &owner) || !mkdtemp(stage)) {
		free(stage);
		return error_set(err, "cannot write to %s: %s", dir, strerror(errno));
	}
	result = unpack_files(backup, stage, err) || unpack_database(backup, stage, err) ||
				 move_state(dir, NULL, NULL, err) ||
				 move_state(stage, dir, &owner, err) ?
			 -1 :
			 0;
	move_state(stage, NULL, NULL, &unused);
	rmdir(stage);
	sync_folder_of(stage);
	free(stage);
	return result;
}

/* SQLite reads zeros for what the last page lacks, and may find nothing wrong with them. */
static bool has_whole_pages(sqlite3 *backup, const char *path)
{
	sqlite3_stmt *row = NULL;
	struct stat st;
	bool is_whole;

	sqlite3_prepare_v2(backup,
			   "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
			   -1, &row, NULL);
	is_whole = sqlite3_step(row) == SQLITE_ROW && !stat(path, &st) &&
		   st.st_size >= sqlite3_column_int64(row, 0);
	sqlite3_finalize(row);
	return is_whole;
}

int backup_restore(const char *path, const char *dir, struct error *err)
{
	sqlite3 *backup;
	int result;

	if (access(path, R_OK))
		return error_set(err, "cannot read %s: %s", path, strerror(errno));
	backup = db_open_for_reading(path, err);
	if (!backup)
		result = error_set(err, "this is not a usable backup: %s", err->text);
	else if (!is_backup(backup))
		result = error_set(err, "%s was not made by weft backup", path);
	else if (!db_is_sound(backup))
		result = error_set(err, "the backup %s is damaged", path);
	else if (!has_whole_pages(backup, path))
		result = error_set(err, "the backup %s is cut short; copy it again", path);
	else
		result = unpack(backup, dir, err);
	sqlite3_close(backup);
	return result;
}
