#include "util/touch_log.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

/* The GUIDs as decimal digits, or -1 for all. */
static long read_digits(struct touch_log *log, uint64_t *cursor)
{
	size_t count;
	uint64_t *guids = touch_log_read(log, cursor, &count);
	long digits = guids ? 0 : -1;

	for (size_t i = 0; guids && i < count; i++)
		digits = 10 * digits + (long)guids[i];
	free(guids);
	return digits;
}

TEST(each_reader_gets_what_was_touched_since_it_last_read)
{
	struct touch_log log = { 0 };
	uint64_t quick = 0, slow = 0;

	ck_assert_int_eq(read_digits(&log, &quick), -1);
	ck_assert_int_eq(read_digits(&log, &slow), -1);
	touch_log_add(&log, 7);
	touch_log_add(&log, 3);
	touch_log_add(&log, 7);
	ck_assert_int_eq(read_digits(&log, &quick), 37);
	ck_assert_int_eq(read_digits(&log, &quick), 0);
	touch_log_add(&log, 3);
	ck_assert_int_eq(read_digits(&log, &quick), 3);
	ck_assert_int_eq(read_digits(&log, &slow), 37);

	touch_log_add_all(&log);
	touch_log_add(&log, 4);
	ck_assert_int_eq(read_digits(&log, &quick), -1);
	touch_log_add(&log, 5);
	ck_assert_int_eq(read_digits(&log, &quick), 5);
	ck_assert_int_eq(read_digits(&log, &slow), -1);
	touch_log_clear(&log);
}

TEST_LOOP(a_reader_that_falls_too_far_behind_gets_all, 2)
{
	struct touch_log log = { 0 };
	uint64_t cursor = 0;

	read_digits(&log, &cursor);
	touch_log_add(&log, 9);
	for (int i = 0; i < TOUCH_LOG_SIZE - 1 + _i; i++)
		touch_log_add(&log, 1 + i % 5);
	ck_assert_int_eq(read_digits(&log, &cursor), _i ? -1 : 123459);
	touch_log_clear(&log);
}
