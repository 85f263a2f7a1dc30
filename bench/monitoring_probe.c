/* The parts of bench/monitoring that a shell cannot do. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "db/counters.h"
#include "mad/session.h"
#include "util/alloc.h"
#include "util/loop_virtual.h"
#include "util/text.h"

#define QUERIES	       3000
#define QUERY_PAUSE_NS NS_PER_MS

#define PORTS_A_NODE 36
#define STEP_MS	     (INT64_C(1000) * 3600 * 6)
#define DAYS	     35
#define RISES_A_STEP 5000
#define WORDS_A_MS   25000000 /* 800 Gb/s, so that the totals are as long as they get */

static int compare_times(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static double percentile_ms(const uint64_t sorted[QUERIES], size_t percent)
{
	size_t at = QUERIES * percent / 100;

	return (double)sorted[at] / NS_PER_MS;
}

/* One at a time, since a flood would make the performance manager stand back. */
static int time_queries(struct mad_session *session, uint16_t to_lid, struct error *err)
{
	static uint64_t times[QUERIES];
	uint8_t wire[SMP_DATA_SIZE];
	struct port_info local;

	if (mad_session_get(session, &(struct smp_route){ 0 }, UMAD_SM_ATTR_PORT_INFO, 1, wire,
			    err))
		return -1;
	port_info_decode(wire, &local);
	for (size_t i = 0; i < QUERIES; i++) {
		struct path_question question = { .to_lid = to_lid };
		uint64_t start = monotonic_ns();

		if (mad_session_ask_paths(session, &local, &question, 1, err))
			return -1;
		times[i] = monotonic_ns() - start;
		if (!question.found)
			return error_set(err, "the SA has no path to LID %u", to_lid);
		nanosleep(&(struct timespec){ .tv_nsec = QUERY_PAUSE_NS }, NULL);
	}
	qsort(times, QUERIES, sizeof(*times), compare_times);
	printf("%.3f %.3f\n", percentile_ms(times, 50), percentile_ms(times, 99));
	return 0;
}

static int run_paths(uint16_t to_lid, struct error *err)
{
	struct mad_session *session;
	struct port_choice choice;
	int result;

	if (local_port_find(&(struct port_wish){ 0 }, &choice, err))
		return -1;
	session = mad_session_open(&choice, SESSION_DEFAULT_TIMEOUT_MS, err);
	if (!session)
		return -1;
	result = time_queries(session, to_lid, err);
	mad_session_close(session);
	return result;
}

static struct counter_batch *busy_pass(uint64_t ports, int64_t time_ms)
{
	struct counter_batch *batch = counter_batch_create();
	struct counter_row row = { .time_ms = time_ms,
				   .reading = READING_OK,
				   .rates = { 1, 1, 1, true } };
	struct packed_tally *packed;
	struct tally tally = { 0 };

	for (int i = 0; i < NUM_COUNTERS; i++)
		tally_read(&tally, i, counter_is_error(i) ? 0 : time_ms * WORDS_A_MS, true);
	row.tally = packed = tally_pack(&tally, NULL);
	for (uint64_t i = 0; i < ports; i++) {
		row.node_guid = 1 + i / PORTS_A_NODE;
		row.port = 1 + i % PORTS_A_NODE;
		counter_batch_add_row(batch, &row);
	}
	for (int i = 0; i < RISES_A_STEP; i++)
		counter_batch_add_rise(batch,
				       &(struct error_rise){ 1, time_ms, UINT32_MAX, UINT32_MAX, 1,
							     COUNTER_XMIT_CONSTRAINT_ERRORS });
	counter_batch_add_sample(batch, time_ms, time_ms, time_ms);
	free(packed);
	return batch;
}

/* Size depends on the rows that are kept, not on how often they came, so the steps are long. */
static int run_month(const char *path, uint64_t ports, struct error *err)
{
	struct loop *loop = loop_virtual_create();
	struct store *store = store_open(loop, path, err);
	struct stat file = { 0 };
	int result = 0;

	for (int64_t now = STEP_MS; store && !result && now <= INT64_C(86400000) * DAYS;
	     now += STEP_MS) {
		counter_batch_put(busy_pass(ports, now + COUNTER_MS_KEPT), store);
		loop_virtual_advance(loop, NS_PER_SEC);
		if (store_trouble(store))
			result = error_set(err, "%s", store_trouble(store));
	}
	if (store)
		store_close(store);
	loop_destroy(loop);
	stat(path, &file);
	printf("%.0f\n", (double)file.st_size / (1 << 20));
	return store ? result : -1;
}

int main(int argc, char **argv)
{
	struct error err = { "usage: monitoring-probe paths LID | month DATABASE PORTS" };
	uint64_t number;
	int result = -1;

	if (argc == 3 && !strcmp(argv[1], "paths") &&
	    text_to_number(argv[2], LID_UNICAST_MAX, &number))
		result = run_paths(number, &err);
	else if (argc == 4 && !strcmp(argv[1], "month") &&
		 text_to_number(argv[3], INT32_MAX, &number))
		result = run_month(argv[2], number, &err);
	if (result)
		fprintf(stderr, "%s\n", err.text);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}
