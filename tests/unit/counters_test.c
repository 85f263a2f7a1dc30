/* Totals, their history, and the decoding of counters. */
#include "tests/unit/unit.h"

#include "db/counters.h"
#include "db/schema.h"
#include "mad/pma.h"
#include "util/rng.h"

static void expect_round_trip(const struct tally *tally)
{
	struct packed_tally *packed = tally_pack(tally, NULL);
	size_t size = tally_packed_size(packed);
	struct packed_tally *copy = tally_from_bytes(packed, size);
	struct tally back;

	tally_unpack(copy, &back);
	ck_assert_mem_eq(tally, &back, sizeof(back));
	ck_assert_ptr_null(tally_from_bytes(packed, size - 1));
	free(packed);
	free(copy);
}

TEST_LOOP(no_reading_makes_a_total_go_back, 10)
{
	struct tally tally = { 0 };

	for (uint64_t step = 0; step < 500; step++) {
		uint64_t dice = mix64(step * 100 + _i + 1), value = mix64(dice) >> dice % 64;
		enum counter counter = (dice >> 8) % NUM_COUNTERS;
		bool known = tally.known >> counter & 1;
		uint64_t before = tally.total[counter];
		uint64_t rise = tally_read(&tally, counter, value, (dice >> 16) % 8);

		ck_assert_uint_ge(tally.total[counter], before);
		ck_assert_uint_eq(rise, known ? tally.total[counter] - before : 0);
		expect_round_trip(&tally);
	}
}

TEST(a_change_of_width_is_not_counted_as_a_rise)
{
	struct tally tally = { 0 };

	tally_read(&tally, COUNTER_XMIT_DATA, 1000, false);
	ck_assert_uint_eq(tally_read(&tally, COUNTER_XMIT_DATA, 1ULL << 40, true), 0);
	ck_assert_uint_eq(tally_read(&tally, COUNTER_XMIT_DATA, (1ULL << 40) + 5, true), 5);
	ck_assert_uint_eq(tally.total[COUNTER_XMIT_DATA], 1005);
}

TEST(stored_totals_that_come_late_are_continued)
{
	struct tally stored = { 0 }, fresh = { 0 };

	tally_read(&stored, COUNTER_RCV_ERRORS, 100, false);
	tally_read(&stored, COUNTER_RCV_ERRORS, 20, false);
	tally_read(&fresh, COUNTER_RCV_ERRORS, 25, false);
	tally_read(&fresh, COUNTER_RCV_ERRORS, 2, false);
	tally_continue(&fresh, &stored);
	ck_assert_uint_eq(tally_read(&fresh, COUNTER_RCV_ERRORS, 3, false), 1);
	ck_assert_uint_eq(fresh.total[COUNTER_RCV_ERRORS], 128);
}

TEST(only_what_an_agent_offers_is_decoded)
{
	struct pma_agent agent = { .capabilities = PMA_CAP_EXTENDED_NO_CAST | PMA_CAP_QP1_DROPPED };
	uint8_t narrow[PMA_DATA_SIZE] = {
		[4] = 1, [5] = 2, [19] = 0x9a, [21] = 7, [27] = 9, [43] = 1
	};
	uint8_t wide[PMA_DATA_SIZE] = { [8] = 1, [47] = 1, [79] = 1 };
	struct pma_counters counters = { 0 };

	pma_decode(&agent, PMA_PORT_COUNTERS, narrow, &counters);
	pma_decode(&agent, PMA_PORT_COUNTERS_EXTENDED, wide, &counters);
	ck_assert_uint_eq(counters.value[COUNTER_SYMBOL_ERRORS], 0x102);
	ck_assert_uint_eq(counters.value[COUNTER_LINK_INTEGRITY_ERRORS], 9);
	ck_assert_uint_eq(counters.value[COUNTER_BUFFER_OVERRUNS], 10);
	ck_assert_uint_eq(counters.value[COUNTER_QP1_DROPPED], 7);
	ck_assert_uint_eq(counters.value[COUNTER_XMIT_DATA], 1ULL << 56);
	ck_assert_uint_eq(counters.bits[COUNTER_XMIT_WAIT], 0);
	ck_assert_uint_eq(counters.bits[COUNTER_UNICAST_XMIT_PACKETS], 0);
}

static int64_t number(sqlite3 *db, const char *sql, int64_t parameter)
{
	int64_t result;

	ck_assert(!counter_sql(db, sql, parameter, 0, &result));
	return result;
}

TEST(history_thins_with_age_and_keeps_its_averages)
{
	const int64_t step_ms = 3600000, end_ms = 40 * 24 * step_ms, max_rows = 120;
	sqlite3 *db;

	ck_assert(!sqlite3_open(":memory:", &db) && !schema_migrate(db, 0));
	number(db,
	       "INSERT INTO counter (node_guid, port, reading) VALUES ('a', ?, 'ok'), ('a', 2, 'ok')",
	       1);
	for (int64_t now = step_ms; now <= end_ms; now += step_ms) {
		/* 8 Gb/s */
		number(db, "UPDATE counter SET time_ms = ?1, xmit_bytes = ?1 * 1000000", now);
		ck_assert(!traffic_sample(db, now, now, max_rows));
	}
	ck_assert_int_eq(number(db, "SELECT count(*) = ? FROM traffic", max_rows), 1);
	ck_assert_int_eq(
		number(db, "SELECT count(*) FROM traffic_history WHERE round(xmit_gbps, 6) = ?", 8),
		max_rows - 2);
	ck_assert_int_le(number(db, "SELECT ? - min(time_ms) FROM sample", end_ms),
			 COUNTER_MS_KEPT);
	ck_assert_int_ge(number(db, "SELECT ? - min(time_ms) FROM sample", end_ms),
			 COUNTER_MS_KEPT * 8 / 10);
	ck_assert_int_eq(number(db, "SELECT max(seconds) FROM traffic_history WHERE time_ms > ?",
				end_ms - 5 * step_ms),
			 3600);
	sqlite3_close(db);
}
