/* A ring of events, oldest first. One is told from another by all that it says. */
#include "sm/ha/replication/event_log.h"

#include <string.h>

#include "db/statement.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/when.h"

#define MOST_EVENTS 2000
/* A standby that runs has long had older ones, and they would swell every copy. */
#define OLDEST_MS (6 * MS_PER_HOUR)

struct event_log {
	struct core *core;
	struct event_record ring[MOST_EVENTS];
	uint64_t added, dropped;
	struct guid_map digests; /* of those in the ring */
	int64_t dropped_ms;	 /* the time of the last that has left it */
};

/* Each manager has these of its own. */
static bool is_about_fabric(const struct event_record *event)
{
	return event->node.guid && strcmp(event->kind, "state") != 0 &&
	       strcmp(event->kind, "master_lost") != 0 && strcmp(event->kind, "membership") != 0;
}

static uint64_t digest_of_event(const struct event_record *event)
{
	return hash_text(hash_text(event->time_ms, event->kind), event->message) | 1;
}

static void drop_old(struct event_log *log, int64_t newest_ms)
{
	while (log->dropped < log->added) {
		struct event_record *slot = &log->ring[log->dropped % MOST_EVENTS];

		if (log->added - log->dropped < MOST_EVENTS &&
		    slot->time_ms >= newest_ms - OLDEST_MS)
			return;
		guid_map_remove(&log->digests, digest_of_event(slot));
		log->dropped_ms = MAX(log->dropped_ms, slot->time_ms);
		free(slot->message);
		slot->message = NULL;
		log->dropped++;
	}
}

static void keep(struct event_log *log, const struct event_record *event)
{
	struct event_record *slot;

	drop_old(log, event->time_ms);
	slot = &log->ring[log->added++ % MOST_EVENTS];
	*slot = *event;
	slot->kind = journal_lasting_kind(event->kind);
	slot->message = xstrdup(event->message);
	guid_map_put(&log->digests, digest_of_event(slot), log);
}

static void on_change(void *self, const struct change *change)
{
	struct event_log *log = self;

	if (change->kind == CHANGE_EVENT && core_may_write(log->core) &&
	    is_about_fabric(change->event))
		keep(log, change->event);
}

static struct event_subject subject_in(sqlite3_stmt *row, int first)
{
	struct event_subject subject = { .guid = column_guid(row, first),
					 .port = sqlite3_column_type(row, first + 2) ==
								 SQLITE_NULL ?
							 -1 :
							 sqlite3_column_int(row, first + 2) };

	snprintf(subject.name, sizeof(subject.name), "%s", column_text(row, first + 1));
	return subject;
}

static int read_stored(sqlite3 *db, void *log)
{
	static const char sql[] =
		"SELECT time_ms, severity, kind, message, node_guid, node, port, peer_guid, peer,"
		" peer_port FROM (SELECT * FROM event WHERE node_guid IS NOT NULL"
		" ORDER BY id DESC LIMIT ?) ORDER BY id";
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(db, sql, -1, &row, NULL);

	if (code)
		return code;
	sqlite3_bind_int(row, 1, 2 * MOST_EVENTS);
	while (sqlite3_step(row) == SQLITE_ROW) {
		const char *severity = column_text(row, 1);
		struct event_record event = { sqlite3_column_int64(row, 0),
					      !strcmp(severity, "error")   ? LOG_ERR :
					      !strcmp(severity, "warning") ? LOG_WARNING :
									     LOG_INFO,
					      column_text(row, 2),
					      subject_in(row, 4),
					      subject_in(row, 7),
					      (char *)column_text(row, 3) };

		if (is_about_fabric(&event))
			keep(log, &event);
	}
	return sqlite3_finalize(row);
}

static uint64_t count_changes(void *log)
{
	return ((const struct event_log *)log)->added;
}

static void pack_subject(struct packer *out, const struct event_subject *subject)
{
	pack_number(out, subject->guid, 8);
	pack_number(out, subject->port + 1, 2);
	pack_text(out, subject->name);
}

static void unpack_subject(struct unpacker *in, struct event_subject *subject)
{
	subject->guid = unpack_number(in, 8);
	subject->port = (int)unpack_number(in, 2) - 1;
	unpack_text(in, subject->name, sizeof(subject->name));
	text_make_printable(subject->name);
}

static void export_events(void *arg, struct packer *out)
{
	const struct event_log *log = arg;

	pack_number(out, log->added - log->dropped, 4);
	for (uint64_t i = log->dropped; i < log->added; i++) {
		const struct event_record *event = &log->ring[i % MOST_EVENTS];

		pack_number(out, event->time_ms, 6);
		pack_number(out, event->level, 1);
		pack_text(out, event->kind);
		pack_subject(out, &event->node);
		pack_subject(out, &event->peer);
		pack_number(out, strlen(event->message), 2);
		pack_bytes(out, event->message, strlen(event->message));
	}
}

static void import_event(struct event_log *log, struct unpacker *in)
{
	struct event_record event = { .time_ms = (int64_t)unpack_number(in, 6) };
	char kind[32];
	const char *message;
	int length;

	event.level = (int)unpack_number(in, 1);
	unpack_text(in, kind, sizeof(kind));
	text_make_printable(kind);
	unpack_subject(in, &event.node);
	unpack_subject(in, &event.peer);
	length = (int)unpack_number(in, 2);
	message = unpack_bytes(in, length);
	if (in->failed)
		return;
	event.kind = journal_lasting_kind(kind);
	event.message = xasprintf("%.*s", length, message);
	text_make_printable(event.message);
	if (event.time_ms <= log->dropped_ms ||
	    guid_map_get(&log->digests, digest_of_event(&event))) {
		free(event.message);
		return;
	}
	keep(log, &event);
	store_put_event(log->core->store, &event);
}

static int import_events(void *log, struct unpacker *in, struct error *err)
{
	for (uint64_t left = unpack_number(in, 4); left && !in->failed; left--)
		import_event(log, in);
	return in->failed ? error_set(err, "it is cut short") : 0;
}

struct event_log *event_log_create(struct core *core)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	static const struct replicated_section section = { "events", count_changes, export_events,
							   import_events, true };
	struct event_log *log = xcalloc(1, sizeof(*log));

	log->core = core;
	store_read(core->store, "the events", read_stored, log);
	core_register(core, &subsystem, log);
	core_register_section(core, &section, log);
	return log;
}

void event_log_destroy(struct event_log *log)
{
	for (size_t i = 0; i < MOST_EVENTS; i++)
		free(log->ring[i].message);
	guid_map_clear(&log->digests);
	free(log);
}
