/* A ring of rises, oldest first. It is filled from the database, and from the master's. */
#include "sm/perf/private.h"

#include <string.h>

#include "db/statement.h"
#include "util/alloc.h"
#include "util/when.h"

#define MOST_RISES 10000
/* A standby that runs has long had older ones, and they would swell every copy. */
#define OLDEST_SENT_MS (6 * MS_PER_HOUR)

struct kept_rise {
	struct error_rise rise;
	bool is_telling;
};

struct rises {
	struct perf *perf;
	struct kept_rise *ring; /* NULL until there is one */
	uint64_t added;
};

static size_t count_of(const struct rises *rises)
{
	return MIN(rises->added, MOST_RISES);
}

static const struct kept_rise *rise_at(const struct rises *rises, size_t index)
{
	return &rises->ring[(rises->added - count_of(rises) + index) % MOST_RISES];
}

void rises_add(struct rises *rises, const struct error_rise *rise, bool is_telling)
{
	if (!rises->ring)
		rises->ring = xcalloc(MOST_RISES, sizeof(*rises->ring));
	rises->ring[rises->added++ % MOST_RISES] = (struct kept_rise){ *rise, is_telling };
}

static void take_earlier(struct rises *rises, const struct error_rise *rise, bool is_telling)
{
	rises_add(rises, rise, is_telling);
	ledger_note_earlier(rises->perf->ledger, rise, is_telling);
}

static int read_stored(sqlite3 *db, void *rises)
{
	static const char sql[] =
		"SELECT node_guid, port, counter, time_ms, amount, total, counter = 'link_downed' OR"
		" NOT max(counter = 'link_downed') OVER (PARTITION BY node_guid, port, time_ms)"
		" FROM (SELECT * FROM error_rise ORDER BY id DESC LIMIT ?) ORDER BY id";
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(db, sql, -1, &row, NULL);

	if (code)
		return code;
	sqlite3_bind_int(row, 1, MOST_RISES);
	while (sqlite3_step(row) == SQLITE_ROW) {
		struct error_rise rise = {
			column_guid(row, 0),	      sqlite3_column_int64(row, 3),
			sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
			sqlite3_column_int(row, 1),   0
		};

		while (rise.counter < NUM_COUNTERS &&
		       strcmp(counter_info[rise.counter].name, column_text(row, 2)) != 0)
			rise.counter++;
		if (rise.node_guid && rise.port && rise.counter < NUM_COUNTERS)
			take_earlier(rises, &rise, sqlite3_column_int(row, 6));
	}
	return sqlite3_finalize(row);
}

static uint64_t count_changes(void *rises)
{
	return ((const struct rises *)rises)->added;
}

static void export_rises(void *rises, struct packer *out)
{
	size_t count = count_of(rises), first = 0;

	while (first < count && rise_at(rises, first)->rise.time_ms <
					rise_at(rises, count - 1)->rise.time_ms - OLDEST_SENT_MS)
		first++;
	pack_number(out, count - first, 4);
	for (size_t i = first; i < count; i++) {
		const struct kept_rise *kept = rise_at(rises, i);

		pack_number(out, kept->rise.node_guid, 8);
		pack_number(out, kept->rise.time_ms, 6);
		pack_number(out, kept->rise.amount, 8);
		pack_number(out, kept->rise.total, 8);
		pack_number(out, kept->rise.port, 1);
		pack_number(out, kept->rise.counter, 1);
		pack_number(out, kept->is_telling, 1);
	}
}

/* A pass has one time for each port, so what is not newer than our last is known. */
static int import_rises(void *arg, struct unpacker *in, struct error *err)
{
	struct rises *rises = arg;
	int64_t known_ms = rises->added ? rise_at(rises, count_of(rises) - 1)->rise.time_ms : 0;
	struct counter_batch *batch = counter_batch_create();

	for (uint64_t left = unpack_number(in, 4); left && !in->failed; left--) {
		struct error_rise rise = { .node_guid = unpack_number(in, 8) };
		bool is_telling;

		rise.time_ms = (int64_t)unpack_number(in, 6);
		rise.amount = unpack_number(in, 8);
		rise.total = unpack_number(in, 8);
		rise.port = unpack_number(in, 1);
		rise.counter = unpack_number(in, 1);
		is_telling = unpack_number(in, 1);
		if (in->failed || rise.time_ms <= known_ms || !rise.node_guid || !rise.port ||
		    rise.counter >= NUM_COUNTERS)
			continue;
		take_earlier(rises, &rise, is_telling);
		counter_batch_add_rise(batch, &rise);
	}
	counter_batch_put(batch, rises->perf->core->store);
	return in->failed ? error_set(err, "it is cut short") : 0;
}

struct rises *rises_create(struct perf *perf)
{
	static const struct replicated_section section = { "error rises", count_changes,
							   export_rises, import_rises, true };
	struct rises *rises = xcalloc(1, sizeof(*rises));

	rises->perf = perf;
	store_read(perf->core->store, "the history of errors", read_stored, rises);
	core_register_section(perf->core, &section, rises);
	return rises;
}

void rises_destroy(struct rises *rises)
{
	free(rises->ring);
	free(rises);
}
