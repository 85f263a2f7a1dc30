/* Gathers what is to be stored on the loop, and writes it from a job. */
#include "db/store.h"

#include <string.h>

#include "db/file.h"
#include "db/rows.h"
#include "util/alloc.h"
#include "util/log.h"

#define GATHER_TIME (20 * NS_PER_MS)
#define RETRY_TIME  (2 * NS_PER_SEC)

/* Events that may wait in memory. Later ones are in the log only. */
#define EVENT_BACKLOG 50000

#define MAX_BLOBS 4

struct batch {
	struct snapshot *snapshot;
	struct blob_record blobs[MAX_BLOBS];
	struct event_record *events;
	size_t num_events, events_capacity;
	bool used;
};

/* The job has all of this to itself while it runs. */
struct writer {
	char *path;
	sqlite3 *db;
	struct batch batch;
	struct batch stored; /* the last snapshot and blobs that were committed */
	bool lids_loaded;    /* so a snapshot that lacks one has dropped it on purpose */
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
};

static void add_blob(struct batch *batch, struct blob_record blob)
{
	struct blob_record *slot = batch->blobs;

	while (slot->name && strcmp(slot->name, blob.name) != 0)
		if (++slot == batch->blobs + MAX_BLOBS)
			abort();
	free(slot->data);
	*slot = blob;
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
		snapshot_free(batch->snapshot);
		batch->snapshot = newer->snapshot;
	}
	for (int i = 0; i < MAX_BLOBS && newer->blobs[i].name; i++)
		add_blob(batch, newer->blobs[i]);
	for (size_t i = 0; i < newer->num_events; i++)
		add_event(batch, &newer->events[i]);
	batch->used |= newer->used;
	free(newer->events);
	*newer = (struct batch){ 0 };
}

static void forget_events(struct batch *batch)
{
	while (batch->num_events)
		free(batch->events[--batch->num_events].message);
}

static void empty(struct batch *batch)
{
	snapshot_free(batch->snapshot);
	for (int i = 0; i < MAX_BLOBS; i++)
		free(batch->blobs[i].data);
	forget_events(batch);
	free(batch->events);
	*batch = (struct batch){ 0 };
}

static void start_afresh(struct writer *writer)
{
	char *aside;

	if (writer->db)
		sqlite3_db_config(writer->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_close(writer->db);
	writer->db = NULL;
	aside = db_move_aside(writer->path, &writer->error);
	if (!aside)
		return;
	log_warning(
		"%s; it is now %s, and a new database takes its place. The fabric is not affected",
		writer->error.text, aside);
	free(aside);
	/* What the old one held goes into the new one too. */
	merge(&writer->stored, &writer->batch);
	merge(&writer->batch, &writer->stored);
	writer->outcome = db_open_for_writing(writer->path, &writer->db, &writer->error);
}

static void open_database(struct writer *writer)
{
	writer->outcome = db_open_for_writing(writer->path, &writer->db, &writer->error);
	if (writer->outcome == DB_CORRUPT)
		start_afresh(writer);
}

static void commit(struct writer *writer)
{
	struct batch *batch = &writer->batch;
	int code = sqlite3_exec(writer->db, "BEGIN IMMEDIATE", NULL, NULL, NULL);

	if (!code && batch->snapshot)
		code = snapshot_write(writer->db, batch->snapshot, writer->stored.snapshot,
				      !writer->lids_loaded);
	for (int i = 0; i < MAX_BLOBS && batch->blobs[i].name && !code; i++)
		code = blob_write(writer->db, &batch->blobs[i]);
	if (!code && batch->num_events)
		code = events_write(writer->db, batch->events, batch->num_events);
	if (!code)
		code = sqlite3_exec(writer->db, "COMMIT", NULL, NULL, NULL);
	writer->outcome = db_judge(writer->path, code, &writer->error);
	if (code) {
		sqlite3_exec(writer->db, "ROLLBACK", NULL, NULL, NULL);
		return;
	}
	forget_events(batch);
	merge(&writer->stored, batch);
}

static void write_batch(void *arg)
{
	struct writer *writer = &((struct store *)arg)->writer;

	if (!writer->db)
		open_database(writer);
	if (!writer->db)
		return;
	commit(writer);
	if (writer->outcome == DB_CORRUPT)
		start_afresh(writer);
	if (writer->db && !writer->outcome && writer->batch.used)
		commit(writer);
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
	store->job = job_start(store->loop, write_batch, on_written, store);
}

static void schedule(struct store *store)
{
	store->waiting.used = true;
	if (!store->job && !timer_pending(&store->timer))
		timer_start(&store->timer, GATHER_TIME);
}

struct store *store_open(struct loop *loop, const char *path, struct error *err)
{
	struct store *store = xcalloc(1, sizeof(*store));

	store->loop = loop;
	store->writer.path = xstrdup(path);
	timer_init(&store->timer, loop, start_writing, store);
	open_database(&store->writer);
	if (store->writer.outcome == DB_TOO_NEW) {
		*err = store->writer.error;
		store_close(store);
		return NULL;
	}
	note_outcome(store);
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
	sqlite3_close(writer->db);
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

struct blob_record store_load_blob(struct store *store, const char *name)
{
	struct blob_record blob = { .name = name };

	if (store->writer.db && blob_read(store->writer.db, &blob))
		log_warning("%s: cannot read the stored %s: %s", store->writer.path, name,
			    sqlite3_errmsg(store->writer.db));
	return blob;
}

void store_put_state(struct store *store, const struct fabric *fabric, struct lid_record *lids,
		     size_t num_lids)
{
	snapshot_free(store->waiting.snapshot);
	store->waiting.snapshot = snapshot_take(fabric, lids, num_lids);
	schedule(store);
}

void store_put_blob(struct store *store, const char *name, const void *data, size_t size)
{
	add_blob(&store->waiting, (struct blob_record){ name, xmemdup(data, size), size });
	schedule(store);
}

void store_put_event(struct store *store, const struct event_record *event)
{
	add_event(&store->waiting, event);
	schedule(store);
}

bool store_is_current(const struct store *store)
{
	return !store->job && !store->waiting.used && !store->writer.batch.used;
}

const char *store_trouble(const struct store *store)
{
	return store->trouble.text[0] ? store->trouble.text : NULL;
}
