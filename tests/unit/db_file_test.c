/* fabric.db can be read, without write access, whenever its writer is killed. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "db/file.h"
#include "tests/unit/unit.h"

static unsigned writes_left;

static ssize_t write_or_die(int fd, const void *data, size_t size, off_t offset)
{
	ssize_t written = pwrite(fd, data, size, offset);

	if (!--writes_left)
		raise(SIGKILL);
	return written;
}

/* Returns whether the database was opened with fewer than @writes. */
static bool open_within(const char *path, unsigned writes)
{
	sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
	pid_t child = fork();
	struct error err;
	sqlite3 *db;
	int status;

	if (!child) {
		writes_left = writes;
		vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_or_die);
		vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_or_die);
		_exit(db_open_for_writing(path, &db, &err));
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : !WEXITSTATUS(status));
	return WIFEXITED(status);
}

/* As "weft restore" leaves it. */
static void create_without_log(const char *path)
{
	struct error err;
	sqlite3 *db;

	ck_assert_int_eq(db_open_for_writing(path, &db, &err), DB_OK);
	ck_assert(!sqlite3_exec(db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL));
	sqlite3_close(db);
}

TEST_LOOP(a_kill_after_any_write_of_a_start_leaves_a_readable_database, 2)
{
	const char *dir = unit_scratch_dir();
	unsigned writes = 0;
	bool is_open;

	do {
		struct error path, err;
		sqlite3 *db;

		error_format(&path, "%s/%u.db", dir, ++writes);
		if (_i)
			create_without_log(path.text);
		is_open = open_within(path.text, writes);
		db = db_open_for_reading(path.text, &err);
		ck_assert_msg(db, "after %u writes: %s", writes, err.text);
		ck_assert(db_is_sound(db));
		sqlite3_close(db);
	} while (!is_open);
	ck_assert_uint_gt(writes, 1);
}
