/* MTUs and rates, as codes or as people know them. */
#include "sm/config/words.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "fabric/rate.h"
#include "mad/sa_records.h"
#include "sm/config/options.h"

/* 25 is a code too, but one that nobody writes; most mean 25 Gb/s by it. */
#define LAST_PLAIN_RATE_CODE 24
#define AMBIGUOUS_RATE	     25

int word_to_mtu(const char *word, uint8_t *code, struct line *expected)
{
	uint64_t number = 0;
	bool is_number = option_parse_number(word, UINT16_MAX, &number);

	for (*code = 1; mtu_bytes(*code); ++*code) {
		char kibibytes[16];

		snprintf(kibibytes, sizeof(kibibytes), "%uK", mtu_bytes(*code) / 1024);
		if (is_number ? number == *code || number == mtu_bytes(*code) :
				*word != '0' && !strcasecmp(word, kibibytes))
			return 0;
	}
	return error_set(expected, "an MTU: a code from 1 to 5, or 256, 512, 1024, 2048 or 4096");
}

static bool is_rate_unit(const char *text)
{
	static const char *const units[] = { "", "G", "Gb", "Gbps", "Gb/s", "Gbit", "Gbit/s" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcasecmp(text + strspn(text, " \t"), units[i]))
			return true;
	return false;
}

static unsigned code_of_gigabits(const char *word)
{
	for (unsigned code = 0; code <= AMBIGUOUS_RATE; code++) {
		unsigned mbps = sa_rate_mbps(code);
		char digits[16];
		size_t length =
			snprintf(digits, sizeof(digits), mbps % 1000 ? "%u.5" : "%u", mbps / 1000);

		if (mbps && !strncmp(word, digits, length) && is_rate_unit(word + length))
			return code;
	}
	return 0;
}

int word_to_rate(const char *word, uint8_t *code, struct line *expected)
{
	uint64_t number = 0;
	bool is_number = option_parse_number(word, UINT16_MAX, &number);

	if (is_number && number == AMBIGUOUS_RATE)
		return error_set(expected, "25Gb/s, or 1600Gb/s for the rate whose code is 25");
	if (is_number && number <= LAST_PLAIN_RATE_CODE)
		*code = sa_rate_mbps(number) ? number : 0;
	else
		*code = code_of_gigabits(word);
	if (*code)
		return 0;
	return error_set(expected, "a rate: a code from 2 to 24, or one such as 100Gb/s");
}
