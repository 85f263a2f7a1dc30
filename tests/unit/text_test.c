/* Text from the fabric and from users, and the bound on log messages. */
#include "util/text.h"

#include <stdio.h>

#include "tests/unit/unit.h"
#include "util/log.h"
#include "util/loop.h"

static const char *const printable[][2] = {
	{ "node01 \"HCA-1\"", "node01 \"HCA-1\"" },
	{ "n\xc5\x93ud \xe2\x82\xac", "n\xc5\x93ud \xe2\x82\xac" },
	{ "a\x1b[2Jb\r\n\x7f", "a?[2Jb???" },
	{ "csi\xc2\x9b", "csi??" },
	{ "cut\xe2\x82", "cut??" },
	{ "long\xc0\xaf", "long??" },
	{ "half\xed\xa0\x80", "half???" },
};

TEST_LOOP(only_printable_text_survives, ARRAY_SIZE(printable))
{
	char text[32];

	snprintf(text, sizeof(text), "%s", printable[_i][0]);
	text_make_printable(text);
	ck_assert_str_eq(text, printable[_i][1]);
}

TEST(numbers_are_read_whole)
{
	static const char *const bad[] = {
		"", "-1", " 1", "1x", "0x", "256", "99999999999999999999"
	};
	uint64_t value;

	ck_assert(text_to_number("010", 255, &value) && value == 10);
	ck_assert(text_to_number("0XfF", 255, &value) && value == 255);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!text_to_number(bad[i], 255, &value), "took \"%s\"", bad[i]);
}

TEST(distance_counts_edits)
{
	ck_assert_uint_eq(text_distance("Status", "status"), 0);
	ck_assert_uint_eq(text_distance("ftre", "ftree"), 1);
	ck_assert_uint_eq(text_distance("kitten", "sitting"), 3);
}

TEST(log_limit_gives_a_burst_then_one_a_minute)
{
	struct log_limit limit = { 0 };
	int allowed = 0;

	for (uint64_t second = 1; second <= 130; second++)
		allowed += log_limit_allows(&limit, second * NS_PER_SEC);
	ck_assert_int_eq(allowed, 7);
}
