/*
 * The performance manager's rows: each port's totals, each rise of an error counter, and samples of
 * traffic. Functions that return int give an SQLite code.
 */
#ifndef DB_COUNTERS_H
#define DB_COUNTERS_H

#include "db/store.h"
#include "fabric/tally.h"

/* History, and the totals of nodes that have left, are kept this long at most. */
#define COUNTER_DAYS_KEPT 31
#define COUNTER_MS_KEPT	  (INT64_C(1000) * 86400 * COUNTER_DAYS_KEPT)

/* A traffic row takes 40 bytes at most and a rise 100, so history stays within 256 MiB. */
#define TRAFFIC_ROWS_KEPT    5500000
#define TRAFFIC_SAMPLES_KEPT 240
#define ERROR_RISES_KEPT     300000

/* Between a port's last two readings. */
struct port_rates {
	float xmit_gbps, rcv_gbps, wait_per_second;
	bool known;
};

struct counter_row {
	uint64_t node_guid;
	int64_t time_ms; /* of the tally; 0 if there is none */
	const struct packed_tally *tally;
	struct port_rates rates;
	const char *fec; /* a fec_mode_name(), or NULL */
	uint8_t port;
	uint8_t reading;
};

struct error_rise {
	uint64_t node_guid;
	int64_t time_ms;
	uint64_t amount, total;
	uint8_t port, counter;
};

struct counter_batch;

struct counter_batch *counter_batch_create(void);
/* Copies the row with its tally. */
void counter_batch_add_row(struct counter_batch *batch, const struct counter_row *row);
void counter_batch_add_rise(struct counter_batch *batch, const struct error_rise *rise);

/*
 * Has the batch end with a sample, dated @time_ms, of the ports read since @since_ms, and with
 * dropping what is too much, or was too old at @sure_ms.
 */
void counter_batch_add_sample(struct counter_batch *batch, int64_t since_ms, int64_t time_ms,
			      int64_t sure_ms);

/* Takes over @batch. */
void counter_batch_put(struct counter_batch *batch, struct store *store);

/* Calls @take with each stored tally, which it must free. */
int counter_tallies_read(sqlite3 *db,
			 void (*take)(const struct counter_row *row, struct packed_tally *tally,
				      void *arg),
			 void *arg);

/* Runs @sql with one or two parameters. *@result, unless NULL, gets its first value or 0. */
int counter_sql(sqlite3 *db, const char *sql, int64_t first, int64_t second, int64_t *result);

/* traffic.c. Keeps at most @max_rows. Samples are totals, so old ones are thinned, not merged. */
int traffic_sample(sqlite3 *db, int64_t since_ms, int64_t time_ms, int64_t max_rows);

#endif
