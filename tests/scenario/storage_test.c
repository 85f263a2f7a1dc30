/* Whatever happens to the database, the fabric is managed and nothing is deleted. */
#include "tests/scenario/rig.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/guard.h"
#include "sm/perf/private.h"
#include "util/error.h"
#include "util/loop_virtual.h"

static struct error path_in(const struct daemon *daemon, const char *name)
{
	struct error path;

	error_format(&path, "%s/%s", daemon->state_dir, name);
	return path;
}

static sqlite3 *open_and_run(const struct daemon *daemon, const char *sql)
{
	sqlite3 *db;

	ck_assert(!sqlite3_open(path_in(daemon, "fabric.db").text, &db));
	ck_assert(!sqlite3_exec(db, sql, NULL, NULL, NULL));
	return db;
}

TEST_LOOP(a_corrupt_database_is_moved_aside, 3)
{
	static const long offsets[] = { 0, 100, 4096 };
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	FILE *file;

	rig_converge(rig);
	daemon_stop(daemon);
	file = fopen(path_in(daemon, "fabric.db").text, "r+");
	fseek(file, offsets[_i], SEEK_SET);
	for (int i = 0; i < 8192; i++)
		fputc(0xa5, file);
	fclose(file);

	daemon_start(daemon, NULL);
	rig_converge(rig);
	ck_assert(!access(path_in(daemon, "fabric.db.corrupt-1").text, F_OK));
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts"), 4);
	ck_assert_int_eq(daemon_events(daemon, "lid_changed"), 0);
	rig_destroy(rig);
}

TEST(a_database_that_was_emptied_is_not_replaced_in_silence)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	daemon_stop(daemon);
	ck_assert_uint_eq(rig_logged(rig, "fabric.db is empty"), 0);
	ck_assert(!truncate(path_in(daemon, "fabric.db").text, 0));
	daemon_start(daemon, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "fabric.db is empty"), 1);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts"), 4);
	rig_destroy(rig);
}

TEST_LOOP(a_pipe_in_place_of_the_database_holds_nothing_up, 4)
{
	static const char *const names[] = { "fabric.db", "fabric.db-wal", "fabric.db-shm",
					     "fabric.db-journal" };
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	daemon_stop(daemon);
	unlink(path_in(daemon, names[_i]).text);
	ck_assert(!mkfifo(path_in(daemon, names[_i]).text, 0600));
	daemon_start(daemon, NULL);
	sim_pull(rig_port(rig, "leaf1", 3));
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "is not a regular file; the fabric is still managed"), 1);
	ck_assert(!unlink(path_in(daemon, names[_i]).text));
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM hosts"), 4);
	rig_destroy(rig);
}

TEST(a_newer_schema_is_refused_and_left_alone)
{
	struct rig *rig = rig_create("pair", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");
	struct stat before, after;
	struct error err;

	rig_converge(rig);
	daemon_stop(daemon);
	sqlite3_close(open_and_run(daemon, "PRAGMA user_version = 1000"));
	stat(path_in(daemon, "fabric.db").text, &before);
	ck_assert_ptr_null(store_open(rig->loop, path_in(daemon, "fabric.db").text, &err));
	assert_contains(err.text, "schema version 1000");
	stat(path_in(daemon, "fabric.db").text, &after);
	ck_assert_mem_eq(&before.st_mtim, &after.st_mtim, sizeof(before.st_mtim));
	rig_destroy(rig);
}

static void repair_without_storing(struct daemon *daemon)
{
	struct rig *rig = daemon->rig;

	sim_pull(rig_port(rig, "leaf1", 3));
	rig_run_until(rig, store_trouble(daemon->store));
	rig_converge(rig);
}

static void expect_catching_up(struct daemon *daemon)
{
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM links"), 7);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM events WHERE kind = 'link_down'"),
			 1);
	ck_assert_int_eq(
		daemon_sql(daemon, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
	ck_assert_ptr_null(store_trouble(daemon->store));
}

static struct daemon *bring_up(void)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "");

	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM links"), 8);
	return daemon;
}

TEST(a_locked_database_catches_up)
{
	struct daemon *daemon = bring_up();
	sqlite3 *db = open_and_run(daemon, "BEGIN IMMEDIATE");

	repair_without_storing(daemon);
	sqlite3_close(db);
	expect_catching_up(daemon);
	rig_destroy(daemon->rig);
}

/* Returns the limit that makes room again. */
static struct rlimit fill_disk(void)
{
	struct rlimit usual;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 32768, usual.rlim_max });
	return usual;
}

TEST(a_full_disk_catches_up)
{
	struct daemon *daemon = bring_up();
	struct rlimit usual = fill_disk();

	repair_without_storing(daemon);
	setrlimit(RLIMIT_FSIZE, &usual);
	expect_catching_up(daemon);
	rig_destroy(daemon->rig);
}

static void read_counters(struct daemon *daemon)
{
	uint64_t goal = perf_stats(daemon->sm->perf)->passes + 2;

	rig_run_until(daemon->rig, perf_stats(daemon->sm->perf)->passes >= goal);
}

/* The first write to fail is one of counters. */
TEST(a_full_disk_loses_no_counter_history)
{
	struct daemon *daemon = bring_up();
	struct port *port = rig_port(daemon->rig, "leaf0", 1);
	struct rlimit usual;
	int64_t samples;

	read_counters(daemon);
	samples = daemon_sql(daemon, "SELECT count(DISTINCT time_ms) FROM traffic_history");
	usual = fill_disk();
	for (unsigned amount = 1; amount <= 4; amount *= 2) {
		sim_counter_add(port, SIM_SYMBOL_ERRORS, amount);
		read_counters(daemon);
		ck_assert_ptr_nonnull(store_trouble(daemon->store));
	}
	repair_without_storing(daemon);
	setrlimit(RLIMIT_FSIZE, &usual);
	expect_catching_up(daemon);
	read_counters(daemon);
	ck_assert_int_eq(
		daemon_sql(daemon,
			   "SELECT group_concat(amount || '/' || total, ' ') = '1/1 2/3 4/7'"
			   " FROM (SELECT * FROM error_history"
			   " WHERE node = 'leaf0' AND port = 1 ORDER BY time_ms)"),
		1);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT symbol_errors FROM port_counters"
					    " WHERE node = 'leaf0' AND port = 1"),
			 7);
	ck_assert_int_gt(daemon_sql(daemon, "SELECT count(DISTINCT time_ms) FROM traffic_history"),
			 samples);
	rig_destroy(daemon->rig);
}

TEST(a_database_that_is_removed_comes_back)
{
	struct daemon *daemon = bring_up();

	ck_assert(!unlink(path_in(daemon, "fabric.db").text));
	sim_pull(rig_port(daemon->rig, "leaf1", 3));
	rig_converge(daemon->rig);
	expect_catching_up(daemon);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM lid"), 8);
	rig_destroy(daemon->rig);
}

/* Each of the three files, to nothing or to half, with the log folded into the file or not. */
TEST_LOOP(a_file_that_is_cut_short_is_noticed_and_filled_again, 12)
{
	static const char *const names[] = { "fabric.db", "fabric.db-wal", "fabric.db-shm" };
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", "--perfmgr");
	struct error path = path_in(daemon, names[_i % 3]);
	int64_t events;
	struct stat st;

	rig_converge(rig);
	if (_i / 6) {
		daemon_stop(daemon);
		daemon_start(daemon, NULL);
		rig_converge(rig);
	}
	rig_settle(rig);
	events = daemon_sql(daemon, "SELECT count(*) FROM event");
	ck_assert(!stat(path.text, &st) && !truncate(path.text, _i / 3 % 2 * st.st_size / 2));
	rig_run(rig, 4 * NS_PER_SEC);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM lid"), 8);
	ck_assert(daemon_sql(daemon, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
	ck_assert(daemon_sql(daemon, "SELECT count(*) FROM event") >= events ||
		  rig_logged(rig, "fabric.db"));
	sim_pull(rig_port(rig, "leaf1", 3));
	rig_converge(rig);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM links"), 7);
	rig_destroy(rig);
}

TEST(the_index_of_the_log_may_be_cut_short_in_the_middle_of_a_read)
{
	struct daemon *daemon = bring_up();
	sqlite3 *db = open_and_run(daemon, "SELECT count(*) FROM links");

	ck_assert(!truncate(path_in(daemon, "fabric.db-shm").text, 0));
	db_guard_begin();
	sqlite3_exec(db, "SELECT count(*) FROM links", NULL, NULL, NULL);
	sqlite3_close(db);
	db_guard_end();
	ck_assert_uint_gt(db_guard_faults(), 0);
	sim_pull(rig_port(daemon->rig, "leaf1", 3));
	rig_converge(daemon->rig);
	expect_catching_up(daemon);
	rig_destroy(daemon->rig);
}

#define DAY_MS INT64_C(86400000)

static int64_t cables_at(struct daemon *daemon, int64_t time_ms)
{
	struct error sql;

	error_format(&sql,
		     "SELECT count(*) FROM cable_span, history WHERE start_ms <= %" PRId64
		     " AND from_ms <= %" PRId64 " AND until_ms > %" PRId64,
		     time_ms, time_ms, time_ms);
	return daemon_sql(daemon, sql.text);
}

/* Ahead or back; for seconds or minutes; and with a restart while it is wrong. */
TEST_LOOP(a_jump_of_the_clock_loses_no_history, 8)
{
	struct daemon *daemon = bring_up();
	struct rig *rig = daemon->rig;
	int64_t before, after;

	rig_settle(rig);
	before = loop_wall_ms(rig->loop);
	rig_run(rig, NS_PER_SEC);
	loop_virtual_set_clock_error(rig->loop, (_i & 1 ? -400 : 400) * DAY_MS);
	if (_i & 4) {
		daemon_stop(daemon);
		daemon_start(daemon, NULL);
	}
	sim_pull(rig_port(rig, "leaf1", 3));
	rig_run(rig, (_i & 2 ? 600 : 3) * NS_PER_SEC);
	loop_virtual_set_clock_error(rig->loop, 0);
	rig_run(rig, 5 * NS_PER_SEC);
	after = loop_wall_ms(rig->loop);
	rig_run(rig, NS_PER_SEC);
	sim_mend(rig_port(rig, "leaf1", 3));
	rig_settle(rig);
	ck_assert_int_eq(cables_at(daemon, after), 7);
	ck_assert_int_eq(cables_at(daemon, loop_wall_ms(rig->loop)), 8);
	if (!(_i & 1))
		ck_assert_int_eq(cables_at(daemon, before), 8);
	ck_assert_int_eq(daemon_sql(daemon, "SELECT count(*) FROM cable_span"), 9);
	ck_assert_int_le(daemon_sql(daemon, "SELECT max(time_ms) FROM event"),
			 loop_wall_ms(rig->loop));
	rig_destroy(rig);
}

TEST(a_reader_that_stays_for_minutes_holds_nothing_up)
{
	struct daemon *daemon = bring_up();
	sqlite3 *db = open_and_run(daemon, "BEGIN; SELECT count(*) FROM links");

	sim_pull(rig_port(daemon->rig, "leaf1", 3));
	for (int second = 0; second < 300; second++) {
		rig_run(daemon->rig, NS_PER_SEC);
		ck_assert_ptr_null(store_trouble(daemon->store));
	}
	expect_catching_up(daemon);
	sqlite3_close(db);
	rig_destroy(daemon->rig);
}
