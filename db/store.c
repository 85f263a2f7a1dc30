/* Gathers what is to be stored on the loop, and writes it from a job. */
#include "db/store.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "db/clock.h"
#include "db/counters.h"
#include "db/file.h"
#include "db/guard.h"
#include "db/rows.h"
#include "util/alloc.h"
#include "util/log.h"

#define GATHER_TIME (20 * NS_PER_MS)
#define RETRY_TIME  (2 * NS_PER_SEC)
#define CHECK_TIME  (2 * NS_PER_SEC)

/* A clock that was set back is believed after this long. */
#define CLOCK_TRIAL (3600 * NS_PER_SEC)

/* Events that may wait in memory. Later ones are in the log only. */
#define EVENT_BACKLOG 50000

#define TASK_BACKLOG_BYTES ((size_t)32 << 20)

struct batch {
	struct state_rows *snapshot;
	int64_t snapshot_ms, sure_ms;
	struct store_task *tasks;
	size_t num_tasks, tasks_capacity, queued_bytes;
	struct event_record *events;
	size_t num_events, events_capacity;
	bool used;
};

/* The job has all of this to itself while it runs. */
struct writer {
	char *path;
	sqlite3 *db;
	struct batch batch;
	struct batch stored;   /* the last snapshot and states that were committed */
	bool lids_loaded;      /* so a snapshot that lacks one has dropped it on purpose */
	struct db_sizes sizes; /* after the last commit */
	int64_t last_event;
	unsigned faults; /* db_guard_faults() when the file was opened */
	enum db_outcome outcome;
	struct error error;
};

struct store {
	struct loop *loop;
	struct timer timer;
	struct job *job;
	struct batch waiting;
	struct writer writer;
	struct error trouble;
	bool only_checks; /* the job has nothing new to write */
	uint64_t next_check;
	int64_t clock_ms;		/* as last seen */
	int64_t last_run_ms, opened_ms; /* the history's last date at the start, and the clock's */
	uint64_t next_undoing, undoing_pause; /* of a jump of the clock; 0 if none is suspected */
};

static size_t queued_size(const struct store_task *task)
{
	return task->is_state ? 0 : sizeof(*task) + task->size;
}

static void drop_task(struct batch *batch, size_t index)
{
	struct store_task *task = &batch->tasks[index];

	batch->queued_bytes -= queued_size(task);
	task->release(task->data);
	memmove(task, task + 1, (--batch->num_tasks - index) * sizeof(*task));
}

static void add_task(struct batch *batch, const struct store_task *task)
{
	for (size_t i = 0; i < batch->num_tasks;) {
		const struct store_task *old = &batch->tasks[i];

		if (old->is_state ? task->is_state && !strcmp(old->name, task->name) :
				    batch->queued_bytes + queued_size(task) > TASK_BACKLOG_BYTES)
			drop_task(batch, i);
		else
			i++;
	}
	batch->tasks =
		xgrow(batch->tasks, &batch->tasks_capacity, batch->num_tasks + 1, sizeof(*task));
	batch->tasks[batch->num_tasks++] = *task;
	batch->queued_bytes += queued_size(task);
}

static void add_event(struct batch *batch, const struct event_record *event)
{
	if (batch->num_events == EVENT_BACKLOG) {
		free(event->message);
		return;
	}
	batch->events = xgrow(batch->events, &batch->events_capacity, batch->num_events + 1,
			      sizeof(*event));
	batch->events[batch->num_events++] = *event;
}

/* Moves everything from @newer into @batch. */
static void merge(struct batch *batch, struct batch *newer)
{
	if (newer->snapshot) {
		batch->snapshot = state_rows_merge(batch->snapshot, newer->snapshot);
		batch->snapshot_ms = newer->snapshot_ms;
		batch->sure_ms = newer->sure_ms;
	}
	for (size_t i = 0; i < newer->num_tasks; i++)
		add_task(batch, &newer->tasks[i]);
	for (size_t i = 0; i < newer->num_events; i++)
		add_event(batch, &newer->events[i]);
	batch->used |= newer->used;
	free(newer->tasks);
	free(newer->events);
	*newer = (struct batch){ 0 };
}

/* Leaves what a new database would need. */
static void keep_only_state(struct batch *batch)
{
	for (size_t i = batch->num_tasks; i--;)
		if (!batch->tasks[i].is_state)
			drop_task(batch, i);
	while (batch->num_events)
		free(batch->events[--batch->num_events].message);
}

static void empty(struct batch *batch)
{
	state_rows_free(batch->snapshot);
	keep_only_state(batch);
	while (batch->num_tasks)
		drop_task(batch, batch->num_tasks - 1);
	free(batch->tasks);
	free(batch->events);
	*batch = (struct batch){ 0 };
}

/* Has what the old file held go into the next one too. */
static void store_all_again(struct writer *writer)
{
	merge(&writer->stored, &writer->batch);
	merge(&writer->batch, &writer->stored);
}

/* Without folding a log that may be damaged into the file. */
static void abandon_database(struct writer *writer)
{
	if (writer->db)
		sqlite3_db_config(writer->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(writer->db);
	writer->db = NULL;
}

static int64_t last_event_in(sqlite3 *db)
{
	int64_t id = 0;

	counter_sql(db, "SELECT max(id) + ? FROM event", 0, 0, &id);
	return id;
}

static void start_afresh(struct writer *writer)
{
	char *aside;

	abandon_database(writer);
	writer->sizes = (struct db_sizes){ 0 };
	writer->last_event = 0;
	aside = db_move_aside(writer->path, &writer->error);
	if (!aside)
		return;
	log_warning(
		"%s; it is now %s, and a new database takes its place. The fabric is not affected",
		writer->error.text, aside);
	free(aside);
	store_all_again(writer);
	writer->outcome = db_open_for_writing(writer->path, &writer->db, &writer->error);
}

static void open_database(struct writer *writer)
{
	writer->faults = db_guard_faults();
	writer->sizes = (struct db_sizes){ 0 };
	writer->outcome = db_open_for_writing(writer->path, &writer->db, &writer->error);
	if (writer->outcome == DB_CORRUPT)
		start_afresh(writer);
}

static void commit(struct writer *writer)
{
	struct batch *batch = &writer->batch;
	int code = sqlite3_exec(writer->db, "BEGIN IMMEDIATE", NULL, NULL, NULL);

	if (!code && batch->snapshot)
		code = state_rows_write(writer->db, batch->snapshot, writer->stored.snapshot,
					!writer->lids_loaded, batch->snapshot_ms, batch->sure_ms);
	for (size_t i = 0; i < batch->num_tasks && !code; i++)
		code = batch->tasks[i].write(writer->db, batch->tasks[i].data);
	if (!code && batch->num_events)
		code = events_write(writer->db, batch->events, batch->num_events);
	if (!code && db_guard_faults() != writer->faults)
		code = SQLITE_IOERR;
	if (!code)
		code = sqlite3_exec(writer->db, "COMMIT", NULL, NULL, NULL);
	writer->outcome = db_judge(writer->path, code, &writer->error);
	if (code) {
		sqlite3_exec(writer->db, "ROLLBACK", NULL, NULL, NULL);
		return;
	}
	keep_only_state(batch);
	merge(&writer->stored, batch);
	writer->last_event = last_event_in(writer->db);
	writer->sizes = db_sizes_of(writer->path);
}

/* Another program's checkpoint or VACUUM shortens the files too, and loses nothing. */
static void reopen_if_cut(struct writer *writer)
{
	if (db_guard_faults() == writer->faults && !db_has_shrunk(writer->path, &writer->sizes))
		return;
	abandon_database(writer);
	open_database(writer);
	if (writer->db && !db_is_sound(writer->db)) {
		error_format(&writer->error, "%s was cut short", writer->path);
		start_afresh(writer);
	} else if (writer->db && last_event_in(writer->db) < writer->last_event) {
		log_warning(
			"%s or its -wal file was cut short, so events and history are missing from it; writing the present state to it again",
			writer->path);
	}
	store_all_again(writer);
}

/* A connection outlives a file that was removed, and one that began read-only stays so. */
static void close_if_stale(struct writer *writer)
{
	int moved = 0;

	sqlite3_file_control(writer->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (moved) {
		log_warning("%s was removed or replaced; writing the present state to it again",
			    writer->path);
		/* The log stays under the old name, and must not be applied to another file. */
		sqlite3_wal_checkpoint_v2(writer->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
		store_all_again(writer);
	}
	if (moved || writer->outcome == DB_READ_ONLY) {
		sqlite3_close(writer->db);
		writer->db = NULL;
	}
}

static void write_guarded(struct writer *writer)
{
	if (writer->db)
		close_if_stale(writer);
	if (writer->db)
		reopen_if_cut(writer);
	if (!writer->db)
		open_database(writer);
	if (!writer->db || !writer->batch.used)
		return;
	commit(writer);
	if (writer->outcome == DB_CORRUPT)
		start_afresh(writer);
	if (writer->db && !writer->outcome && writer->batch.used)
		commit(writer);
}

static void write_batch(void *arg)
{
	db_guard_begin();
	write_guarded(&((struct store *)arg)->writer);
	db_guard_end();
}

static void note_outcome(struct store *store)
{
	const struct writer *writer = &store->writer;

	if (writer->outcome && !store_trouble(store))
		log_warning(
			"%s; the fabric is still managed, and the database will catch up when this is put right",
			writer->error.text);
	if (!writer->outcome && store_trouble(store))
		log_info("%s is up to date again", writer->path);
	store->trouble = writer->outcome ? writer->error : (struct error){ "" };
}

static void on_written(void *arg)
{
	struct store *store = arg;

	store->job = NULL;
	note_outcome(store);
	if (!store_is_current(store))
		timer_start(&store->timer, store_trouble(store) ? RETRY_TIME : GATHER_TIME);
}

static void start_writing(void *arg)
{
	struct store *store = arg;

	merge(&store->writer.batch, &store->waiting);
	store->only_checks = !store->writer.batch.used;
	store->job = job_start(store->loop, write_batch, on_written, store);
}

static void watch_clock(struct store *store)
{
	int64_t now_ms = loop_wall_ms(store->loop);

	if (now_ms < store->clock_ms - CLOCK_SLACK_MS) {
		store->next_undoing = loop_now(store->loop);
		store->undoing_pause = NS_PER_SEC;
	}
	store->clock_ms = now_ms;
}

static void schedule(struct store *store)
{
	watch_clock(store);
	store->waiting.used = true;
	if (!store->job && !timer_pending(&store->timer))
		timer_start(&store->timer, GATHER_TIME);
}

/* SQLite would take it for a new database, without a word. */
static void warn_if_empty(const char *path)
{
	struct stat st;

	if (!stat(path, &st) && S_ISREG(st.st_mode) && !st.st_size)
		log_warning(
			"%s is empty, so any LIDs, events and history that it had are lost; a new database takes its place",
			path);
}

struct store *store_open(struct loop *loop, const char *path, struct error *err)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->loop = loop;
	store->writer.path = xstrdup(path);
	timer_init(&store->timer, loop, start_writing, store);
	warn_if_empty(path);
	open_database(&store->writer);
	if (store->writer.outcome == DB_TOO_NEW) {
		*err = store->writer.error;
		store_close(store);
		return NULL;
	}
	note_outcome(store);
	/* What cannot be written can often still be read. The first write opens it anew. */
	if (!store->writer.db) {
		store->writer.db = db_open_for_reading(path, &(struct error){ "" });
		store->writer.outcome = DB_READ_ONLY;
	}
	if (store->writer.db)
		counter_sql(store->writer.db, "SELECT latest_ms + ? FROM history", 0, 0,
			    &store->last_run_ms);
	store->clock_ms = store->last_run_ms;
	store->opened_ms = loop_steady_ms(loop);
	return store;
}

void store_close(struct store *store)
{
	struct writer *writer = &store->writer;

	timer_stop(&store->timer);
	if (store->job)
		job_cancel(store->job);
	merge(&writer->batch, &store->waiting);
	if (writer->batch.used)
		write_batch(store);
	if (writer->batch.used)
		log_warning("%s; the latest changes are not stored", writer->error.text);
	db_guard_begin();
	if (db_guard_faults() != writer->faults || db_has_shrunk(writer->path, &writer->sizes))
		abandon_database(writer);
	sqlite3_close(writer->db);
	db_guard_end();
	empty(&writer->batch);
	empty(&writer->stored);
	free(writer->path);
	free(store);
}

size_t store_load_lids(struct store *store, struct lid_record **lids)
{
	size_t count = 0;

	*lids = NULL;
	store->writer.lids_loaded = store->writer.db && !lids_read(store->writer.db, lids, &count);
	if (store->writer.db && !store->writer.lids_loaded)
		log_warning("%s: cannot read the stored LIDs: %s", store->writer.path,
			    sqlite3_errmsg(store->writer.db));
	return count;
}

bool store_read(struct store *store, const char *what, int (*read)(sqlite3 *db, void *arg),
		void *arg)
{
	int code;

	if (!store->writer.db)
		return false;
	code = read(store->writer.db, arg);
	if (code)
		log_warning("%s: cannot read the stored %s: %s", store->writer.path, what,
			    sqlite3_errstr(code));
	return !code;
}

static int read_blob(sqlite3 *db, void *blob)
{
	return blob_read(db, blob);
}

struct blob_record store_load_blob(struct store *store, const char *name)
{
	struct blob_record blob = { .name = name };

	store_read(store, name, read_blob, &blob);
	return blob;
}

struct guid_query {
	const char *sql;
	uint64_t guid; /* of the last row, or 0 */
};

static int take_guid(void *query, int columns, char **values, char **names)
{
	((struct guid_query *)query)->guid = values[0] ? strtoull(values[0], NULL, 16) : 0;
	return 0;
}

static int read_guid(sqlite3 *db, void *query)
{
	return sqlite3_exec(db, ((struct guid_query *)query)->sql, take_guid, query, NULL);
}

uint64_t store_load_local_port(struct store *store)
{
	struct guid_query query = {
		.sql = "SELECT guid FROM port WHERE is_origin AND"
		       " (peer_guid IS NOT NULL OR EXISTS (SELECT 1 FROM lid))"
	};

	store_read(store, "local port", read_guid, &query);
	return query.guid;
}

/*
 * Ports that left long ago may be those of another subnet. If the local port had no link at the
 * end, the subnet is those that left last, all within a second.
 */
bool store_has_port(struct store *store, uint64_t guid)
{
	char *sql = xasprintf(
		"SELECT port_guid FROM lid WHERE port_guid = '0x%016" PRIx64 "' AND"
		" (coalesce(left_ms, 0) = 0 OR left_ms + 1000 > (SELECT max(left_ms) FROM lid)"
		"  AND NOT EXISTS (SELECT 1 FROM port WHERE peer_guid IS NOT NULL))",
		guid);
	struct guid_query query = { .sql = sql };

	store_read(store, "ports", read_guid, &query);
	free(sql);
	return query.guid;
}

const char *store_path(const struct store *store)
{
	return store->writer.path;
}

void store_put_state(struct store *store, const struct state_change *change)
{
	store->waiting.snapshot =
		state_rows_merge(store->waiting.snapshot, state_rows_take(change));
	store->waiting.snapshot_ms = loop_wall_ms(store->loop);
	store->waiting.sure_ms = loop_sure_ms(store->loop);
	schedule(store);
}

void store_put_task(struct store *store, const struct store_task *task)
{
	add_task(&store->waiting, task);
	schedule(store);
}

static int write_blob(sqlite3 *db, void *blob)
{
	return blob_write(db, blob);
}

static void release_blob(void *arg)
{
	struct blob_record *blob = arg;

	free(blob->data);
	free(blob);
}

void store_put_blob(struct store *store, const char *name, const void *data, size_t size)
{
	struct blob_record blob = { name, xmemdup(data, size), size };

	store_put_task(store, &(struct store_task){
				      .name = name,
				      .write = write_blob,
				      .release = release_blob,
				      .data = xmemdup(&blob, sizeof(blob)),
				      .is_state = true,
			      });
}

void store_put_event(struct store *store, const struct event_record *event)
{
	add_event(&store->waiting, event);
	schedule(store);
}

bool store_is_current(const struct store *store)
{
	return !store->waiting.used &&
	       (store->job ? store->only_checks : !store->writer.batch.used);
}

static int write_undoing(sqlite3 *db, void *now_ms)
{
	return clock_undo_jump(db, *(int64_t *)now_ms);
}

/* A clock that has only just been set back may be the wrong one, unless that undoes a leap. */
static bool clock_is_credible(const struct store *store)
{
	int64_t now_ms = store->clock_ms;

	return now_ms > loop_steady_ms(store->loop) - CLOCK_SLACK_MS ||
	       (store->last_run_ms <= now_ms && now_ms < store->opened_ms) ||
	       store->undoing_pause > CLOCK_TRIAL;
}

/* There may be no room yet to move the records back, so it is tried at ever longer intervals. */
static void undo_clock_jump(struct store *store)
{
	store->next_undoing = loop_now(store->loop) + store->undoing_pause;
	store->undoing_pause *= 2;
	if (clock_is_credible(store))
		store_put_task(store, &(struct store_task){
					      .name = "clock",
					      .write = write_undoing,
					      .release = free,
					      .data = xmemdup(&store->clock_ms, sizeof(int64_t)),
					      .size = sizeof(int64_t) });
}

void store_tick(struct store *store)
{
	uint64_t now = loop_now(store->loop);

	watch_clock(store);
	if (store->next_undoing && now >= store->next_undoing)
		undo_clock_jump(store);
	if (now < store->next_check || store->job || timer_pending(&store->timer))
		return;
	store->next_check = now + CHECK_TIME;
	start_writing(store);
}

const char *store_trouble(const struct store *store)
{
	return store->trouble.text[0] ? store->trouble.text : NULL;
}
