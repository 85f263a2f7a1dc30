/* Each port's totals and rates: from readings, to the database, and back after a restart. */
#include "sm/perf/private.h"

#include <string.h>

#include "db/file.h"
#include "db/guard.h"
#include "mad/fec.h"
#include "util/alloc.h"

/* A larger fabric stores mere traffic less often than every pass, to spare the disk. */
#define PORTS_STORED_EACH_PASS 10000
#define STORE_INTERVAL	       (300 * NS_PER_SEC)

#define KEYS_SETTLING (5 * NS_PER_SEC)

struct account {
	uint64_t guid;
	unsigned num_ports;
	struct perf_port *ports; /* from port 1 */
};

struct ledger {
	struct perf *perf;
	struct guid_map accounts;
	struct counter_batch *batch;
	uint64_t next_sample_at;
	bool loaded;
	/* The job has these to itself while it runs. */
	struct job *job;
	char *path;
	struct guid_map fetched;
	bool fetch_failed;
};

static struct perf_port *open_record(struct guid_map *accounts, uint64_t guid, unsigned number,
				     unsigned num_ports)
{
	struct account *account = guid_map_get(accounts, guid);

	if (!account) {
		account = xcalloc(1, sizeof(*account));
		account->guid = guid;
		guid_map_put(accounts, guid, account);
	}
	if (account->num_ports < num_ports) {
		account->ports = xreallocarray(account->ports, num_ports, sizeof(*account->ports));
		while (account->num_ports < num_ports)
			account->ports[account->num_ports++] = (struct perf_port){ 0 };
	}
	return &account->ports[number - 1];
}

static struct perf_port *record_of(struct ledger *ledger, const struct port *port)
{
	return open_record(&ledger->accounts, port->node->guid, port->num, port->node->num_ports);
}

/* What a link carried at another width or speed is no share of what it can carry now. */
static bool expire_rates(struct perf_port *record, const struct port *port)
{
	if (record->read_at_gbps == (float)perf_data_gbps(port))
		return false;
	record->rates = (struct port_rates){ 0 };
	record->corrected_share = 0;
	return true;
}

const struct perf_port *ledger_find(const struct ledger *ledger, const struct port *port)
{
	const struct account *account = guid_map_get(&ledger->accounts, port->node->guid);

	if (!account || !port->num || port->num > account->num_ports)
		return NULL;
	expire_rates(&account->ports[port->num - 1], port);
	return &account->ports[port->num - 1];
}

static void free_account(struct account *account)
{
	for (unsigned i = 0; i < account->num_ports; i++) {
		free(account->ports[i].tally);
		free(account->ports[i].recent);
	}
	free(account->ports);
	free(account);
}

static void free_accounts(struct guid_map *accounts)
{
	struct account *account;

	for (size_t cursor = 0; (account = guid_map_next(accounts, &cursor));)
		free_account(account);
	guid_map_clear(accounts);
}

static void take_stored(const struct counter_row *row, struct packed_tally *tally, void *accounts)
{
	struct perf_port *record = open_record(accounts, row->node_guid, row->port, row->port);

	free(record->tally);
	*record = (struct perf_port){ .tally = tally, .time_ms = row->time_ms };
}

static void fetch(void *arg)
{
	struct ledger *ledger = arg;
	struct error err;
	sqlite3 *db;

	db_guard_begin();
	db = db_open_for_reading(ledger->path, &err);
	ledger->fetch_failed = !db || counter_tallies_read(db, take_stored, &ledger->fetched);
	sqlite3_close(db);
	db_guard_end();
}

/* For a port that was read while the database could not be. */
static void join_records(struct perf_port *record, const struct perf_port *stored)
{
	struct tally tally, earlier;

	if (!stored->tally)
		return;
	tally_unpack(record->tally, &tally);
	tally_unpack(stored->tally, &earlier);
	tally_continue(&tally, &earlier);
	record->tally = tally_pack(&tally, record->tally);
	record->time_ms = MAX(record->time_ms, stored->time_ms);
}

static void on_fetched(void *arg)
{
	struct ledger *ledger = arg;
	struct account *stored;

	ledger->job = NULL;
	if (ledger->fetch_failed) {
		free_accounts(&ledger->fetched);
		return;
	}
	ledger->loaded = true;
	for (size_t cursor = 0; (stored = guid_map_next(&ledger->fetched, &cursor));) {
		if (!guid_map_get(&ledger->accounts, stored->guid)) {
			guid_map_put(&ledger->accounts, stored->guid, stored);
			continue;
		}
		for (unsigned i = 0; i < stored->num_ports; i++)
			join_records(open_record(&ledger->accounts, stored->guid, i + 1, i + 1),
				     &stored->ports[i]);
		free_account(stored);
	}
	guid_map_clear(&ledger->fetched);
}

void ledger_load(struct ledger *ledger)
{
	if (!ledger->loaded && !ledger->job)
		ledger->job = job_start(ledger->perf->core->loop, fetch, on_fetched, ledger);
}

bool ledger_is_loading(const struct ledger *ledger)
{
	return ledger->job;
}

static void set_reading(struct perf_port *record, enum reading reading)
{
	record->urgent |= record->reading != reading;
	record->unstored = true;
	record->is_mute = reading == READING_SILENT && record->reading == READING_SILENT;
	record->reading = reading;
}

void ledger_forget_silence(struct ledger *ledger, const struct port *port)
{
	const struct perf_port *record = ledger_find(ledger, port);

	if (record && record->reading == READING_SILENT)
		set_reading(record_of(ledger, port), READING_PENDING);
}

void ledger_note_failure(struct ledger *ledger, const struct port *port, enum reading reading,
			 bool is_calm)
{
	struct perf_port *record = record_of(ledger, port);

	set_reading(record, reading);
	record->is_mute |= reading == READING_SILENT && is_calm;
	record->has_fec_mode = false;
	record->corrected_share = 0;
	record->rates = (struct port_rates){ 0 };
}

bool ledger_needs_fec_mode(struct ledger *ledger, const struct port *port,
			   const struct pma_counters *counters)
{
	struct perf_port *record = record_of(ledger, port);
	struct tally tally;

	tally_unpack(record->tally, &tally);
	if (expire_rates(record, port) ||
	    counters->value[COUNTER_LINK_DOWNED] != tally.shown[COUNTER_LINK_DOWNED] ||
	    counters->value[COUNTER_RCV_PACKETS] < tally.shown[COUNTER_RCV_PACKETS])
		record->has_fec_mode = false;
	return !record->has_fec_mode;
}

void ledger_note_fec_mode(struct ledger *ledger, const struct port *port, unsigned mode)
{
	struct perf_port *record = record_of(ledger, port);

	record->urgent |= record->fec_mode != mode;
	record->fec_mode = mode;
	record->has_fec_mode = true;
}

unsigned perf_fec_mode(const struct perf *perf, const struct port *port)
{
	const struct perf_port *record = perf_port(perf, port);

	return record->has_fec_mode && fec_may_be_active(port) ? record->fec_mode : FEC_UNKNOWN;
}

bool ledger_needs_reasons(struct ledger *ledger, const struct port *port,
			  const struct pma_counters *counters, uint16_t attribute)
{
	const struct perf_port *record = record_of(ledger, port);
	struct tally tally;

	tally_unpack(record->tally, &tally);
	for (int i = 0; i < NUM_COUNTERS; i++) {
		enum counter sum = counter_explained_by(i);

		/* At the first reading of a run, an earlier release may have left them unread. */
		if (pma_attribute_of(i) == attribute &&
		    counters->value[sum] != (record->read_at ? tally.shown[sum] : 0))
			return true;
	}
	return false;
}

/* Returns the rise of one counter. Those before it in @rises are done. */
static uint64_t take_reading(struct tally *tally, enum counter counter,
			     const struct pma_counters *counters,
			     const uint64_t rises[NUM_COUNTERS])
{
	bool is_first = !(tally->known & COUNTER_BIT(counter));
	uint64_t value = counters->value[counter];
	uint64_t rise = tally_read(tally, counter, value,
				   counter_is_fec(counter) ? counters->fec_by_port :
							     counters->bits[counter] == 64);

	/* Reasons are first read when there is something to explain, so they may be news. */
	if (is_first && counter_info[counter].kind == COUNTS_REASONS)
		return MIN(value, rises[counter_explained_by(counter)]);
	return rise;
}

static uint64_t limit_of(unsigned bits)
{
	return UINT64_MAX >> (64 - bits);
}

/* Past three quarters, or so fast that it would be full by the next pass. */
static bool is_about_to_saturate(unsigned bits, uint64_t value, uint64_t rise)
{
	uint64_t limit = limit_of(bits);

	return bits < 64 && (value >= limit - limit / 4 || value + rise >= limit);
}

static struct port_rates rates_of(const uint64_t rises[NUM_COUNTERS], uint64_t ns)
{
	double gbps_per_word = 8.0 * COUNTER_WORD_BYTES / (double)ns;

	return (struct port_rates){
		.xmit_gbps = (float)((double)rises[COUNTER_XMIT_DATA] * gbps_per_word),
		.rcv_gbps = (float)((double)rises[COUNTER_RCV_DATA] * gbps_per_word),
		.wait_per_second =
			(float)((double)rises[COUNTER_XMIT_WAIT] * NS_PER_SEC / (double)ns),
		.known = true,
	};
}

/* A link that has just trained says nothing about its cable. */
static float corrected_share(const struct port *port, const uint64_t rises[NUM_COUNTERS],
			     uint64_t ns)
{
	double bits = perf_signal_gbps(port) * (double)ns;

	return bits > 0 && !rises[COUNTER_LINK_DOWNED] ?
		       (float)((double)rises[COUNTER_FEC_CORRECTED] / bits) :
		       0;
}

static void note_rises(struct ledger *ledger, const struct port *port, struct perf_port *record,
		       const struct tally *tally, const uint64_t rises[NUM_COUNTERS])
{
	for (int i = 0; i < NUM_COUNTERS; i++) {
		struct error_rise rise = { port->node->guid, record->time_ms, rises[i],
					   tally->total[i],  port->num,	      i };

		ledger->perf->stats.rises[i] += rises[i];
		if (!rises[i] || !counter_is_error(i))
			continue;
		counter_batch_add_rise(ledger->batch, &rise);
		rises_add(ledger->perf->rises, &rise, alarms_rise_is_telling(rises, i));
	}
	alarms_note(ledger->perf, port, record, rises);
}

uint64_t ledger_note_counters(struct ledger *ledger, const struct port *port,
			      const struct pma_counters *counters)
{
	struct perf *perf = ledger->perf;
	struct perf_port *record = record_of(ledger, port);
	uint64_t rises[NUM_COUNTERS] = { 0 }, now = loop_now(perf->core->loop);
	int64_t gap_ms = loop_wall_ms(perf->core->loop) - record->time_ms;
	uint64_t nearly_full = 0;
	struct tally tally;

	tally_unpack(record->tally, &tally);
	record->full = 0;
	for (int i = 0; i < NUM_COUNTERS; i++) {
		uint64_t value = counters->value[i];
		unsigned bits = counters->bits[i];

		if (!bits)
			continue;
		/* Unless a clearing is stored, a restart would lose what came before it. */
		record->urgent |= value < tally.shown[i];
		rises[i] = take_reading(&tally, i, counters, rises);
		record->urgent |= rises[i] && counter_is_error(i);
		nearly_full |= (uint64_t)is_about_to_saturate(bits, value, rises[i]) << i;
		ledger->perf->stats.saturated += value == limit_of(bits);
		/* A master is about to clear it. */
		if (value == limit_of(bits) && counter_info[i].kind == COUNTS_LINK_ERRORS &&
		    i != COUNTER_LINK_DOWNED && core_is_observer(perf->core))
			record->full |= 1U << i;
	}
	/* While the master changes, hosts and managers use keys that the other has just lost. */
	if (record->read_at <= perf->new_master_at + KEYS_SETTLING || !record->read_at)
		rises[COUNTER_XMIT_CONSTRAINT_ERRORS] = rises[COUNTER_RCV_CONSTRAINT_ERRORS] = 0;
	if (!expire_rates(record, port) && record->read_at && now > record->read_at) {
		record->rates = rates_of(rises, now - record->read_at);
		record->corrected_share = corrected_share(port, rises, now - record->read_at);
	}
	record->has_fec_mode &= fec_may_be_active(port);
	record->read_at_gbps = (float)perf_data_gbps(port);
	record->tally = tally_pack(&tally, record->tally);
	record->time_ms += gap_ms;
	record->read_at = now;
	set_reading(record, READING_OK);
	/* What rose while nobody looked for hours is not news, nor what another master has seen. */
	if (gap_ms <= MS_PER_HOUR + 2000 * (int64_t)perf_interval_s(perf) &&
	    record->time_ms - gap_ms >= record->told_ms)
		note_rises(ledger, port, record, &tally, rises);
	return nearly_full;
}

void ledger_note_earlier(struct ledger *ledger, const struct error_rise *rise, bool is_telling)
{
	struct perf_port *record =
		open_record(&ledger->accounts, rise->node_guid, rise->port, rise->port);

	record->told_ms = MAX(record->told_ms, rise->time_ms);
	if (is_telling)
		alarms_note_earlier(ledger->perf, record, rise);
}

void ledger_note_cleared(struct ledger *ledger, const struct port *port, uint64_t counters)
{
	struct perf_port *record = record_of(ledger, port);
	struct tally tally;

	tally_unpack(record->tally, &tally);
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (counters & COUNTER_BIT(i))
			tally.shown[i] = 0;
	record->tally = tally_pack(&tally, record->tally);
	record->urgent = record->unstored = true;
}

static void add_rows(struct ledger *ledger, bool all)
{
	struct account *account;

	for (size_t cursor = 0; (account = guid_map_next(&ledger->accounts, &cursor));) {
		for (unsigned i = 0; i < account->num_ports; i++) {
			struct perf_port *record = &account->ports[i];

			if (!record->urgent && !(all && record->unstored))
				continue;
			counter_batch_add_row(
				ledger->batch,
				&(struct counter_row){
					.node_guid = account->guid,
					.port = i + 1,
					.time_ms = record->time_ms,
					.tally = record->tally,
					.rates = record->rates,
					.fec = record->has_fec_mode ?
						       fec_mode_name(record->fec_mode) :
						       NULL,
					.reading = record->reading,
				});
			record->urgent = record->unstored = false;
		}
	}
}

static bool is_forgotten(const struct perf *perf, const struct account *account)
{
	for (unsigned i = 0; i < account->num_ports; i++)
		if (account->ports[i].time_ms >= loop_sure_ms(perf->core->loop) - COUNTER_MS_KEPT)
			return false;
	return !fabric_find_node(subnet_fabric(perf->subnet), account->guid);
}

static void forget_departed(struct ledger *ledger)
{
	struct guid_map kept = { 0 };
	struct account *account;

	for (size_t cursor = 0; (account = guid_map_next(&ledger->accounts, &cursor));) {
		if (is_forgotten(ledger->perf, account))
			free_account(account);
		else
			guid_map_put(&kept, account->guid, account);
	}
	guid_map_clear(&ledger->accounts);
	ledger->accounts = kept;
}

void ledger_end_pass(struct ledger *ledger, int64_t start_ms)
{
	struct perf *perf = ledger->perf;
	const struct perf_stats *stats = &ledger->perf->stats;
	/* The second pass is the first that has rates. */
	bool sample = stats->ports <= PORTS_STORED_EACH_PASS || stats->passes <= 2 ||
		      loop_now(perf->core->loop) >= ledger->next_sample_at;

	/* Rows wait here, not in the store, so that a database in trouble costs no memory. */
	if (!ledger->loaded || store_trouble(perf->core->store))
		return;
	add_rows(ledger, sample);
	if (sample) {
		counter_batch_add_sample(ledger->batch, start_ms, loop_wall_ms(perf->core->loop),
					 loop_sure_ms(perf->core->loop));
		ledger->next_sample_at = loop_now(perf->core->loop) + STORE_INTERVAL;
		forget_departed(ledger);
	}
	counter_batch_put(ledger->batch, perf->core->store);
	ledger->batch = counter_batch_create();
}

struct ledger *ledger_create(struct perf *perf)
{
	struct ledger *ledger = xcalloc(1, sizeof(*ledger));

	ledger->perf = perf;
	ledger->path = xstrdup(store_path(perf->core->store));
	ledger->batch = counter_batch_create();
	return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
	if (ledger->job)
		job_cancel(ledger->job);
	if (ledger->loaded)
		add_rows(ledger, true);
	counter_batch_put(ledger->batch, ledger->perf->core->store);
	free_accounts(&ledger->accounts);
	free_accounts(&ledger->fetched);
	free(ledger->path);
	free(ledger);
}
