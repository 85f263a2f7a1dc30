/* Reads the values of the cc_* keys, and turns them into attributes. */
#include "sm/config/congestion.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "sm/config/options.h"
#include "util/hash.h"

#define BLANKS " \t"

#define MOST_SHIFT	3
#define MOST_MULTIPLIER 0x3fff

int cc_port_mask_parse(const char *text, struct cc_port_mask *mask, struct error *err)
{
	const char *digits = text + (strncasecmp(text, "0x", 2) != 0 ? 0 : 2);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");

	if (!count || count > 2 * sizeof(mask->bytes) || digits[count])
		return error_set(err,
				 "expected 0x and up to %zu hexadecimal digits, found \"%.40s\"",
				 2 * sizeof(mask->bytes), text);
	*mask = (struct cc_port_mask){ 0 };
	for (size_t i = 0; i < count; i++) {
		int digit = tolower((unsigned char)digits[count - 1 - i]);

		mask->bytes[sizeof(mask->bytes) - 1 - i / 2] |=
			(isdigit(digit) ? digit - '0' : digit - 'a' + 10) << i % 2 * 4;
	}
	return 0;
}

/* Reads a number at *@at, and moves past it and any blanks. */
static bool take_number(const char *text, size_t *at, unsigned max, uint64_t *value)
{
	size_t length = strcspn(text + *at, BLANKS ":,");
	char word[24];

	snprintf(word, sizeof(word), "%.*s", (int)length, text + *at);
	if (length >= sizeof(word) || !option_parse_number(word, max, value))
		return false;
	*at += length + strspn(text + *at + length, BLANKS);
	return true;
}

static bool take_mark(const char *text, size_t *at, char mark)
{
	if (text[*at] != mark)
		return false;
	*at += 1 + strspn(text + *at + 1, BLANKS);
	return true;
}

static int take_entry(const char *text, size_t *at, uint64_t *entry, struct error *err)
{
	const char *start = text + *at;
	uint64_t shift, multiplier;

	if (!take_number(text, at, MOST_SHIFT, &shift) || !take_mark(text, at, ':') ||
	    !take_number(text, at, MOST_MULTIPLIER, &multiplier))
		return error_set(
			err,
			"expected a shift of 0 to %u, \":\" and a multiplier of 0 to %u, found \"%.20s\"",
			MOST_SHIFT, MOST_MULTIPLIER, start);
	*entry = CC_TABLE_ENTRY(shift, multiplier);
	return 0;
}

int cc_entry_parse(const char *text, uint64_t *entry, struct error *err)
{
	size_t at = 0;

	if (take_entry(text, &at, entry, err))
		return -1;
	return text[at] ? error_set(err, "expected one entry, found more") : 0;
}

int cc_table_parse(const char *text, struct cc_table *table, size_t *at, struct error *err)
{
	uint64_t entry;

	*table = (struct cc_table){ 0 };
	for (*at = 0; text[*at]; take_mark(text, at, ',')) {
		if (table->count == CC_TABLE_MAX)
			return error_set(err, "expected %u entries at most, found more",
					 CC_TABLE_MAX);
		if (take_entry(text, at, &entry, err))
			return -1;
		table->entries[table->count++] = entry;
	}
	return 0;
}

int cc_by_sl_parse(const char *text, unsigned max, struct cc_by_sl *by_sl, struct error *err)
{
	uint64_t sl, value;
	size_t at = 0;

	if (!take_number(text, &at, CC_NUM_SLS - 1, &sl) || !take_number(text, &at, max, &value) ||
	    text[at])
		return error_set(
			err, "expected an SL of 0 to %u and a value of 0 to %u, found \"%.40s\"",
			CC_NUM_SLS - 1, max, text);
	by_sl->values[sl] = value;
	return 0;
}

struct cc_switch_setting cc_wanted_of_switch(const struct cc_settings *settings)
{
	struct cc_switch_setting wanted = {
		.control_map = settings->sw_cong_setting_control_map,
		.threshold = settings->sw_cong_setting_threshold,
		.packet_size = settings->sw_cong_setting_packet_size,
		.starvation_threshold = settings->sw_cong_setting_credit_starvation_threshold,
		.starvation_delay = settings->sw_cong_setting_credit_starvation_return_delay,
		.marking_rate = settings->sw_cong_setting_marking_rate,
	};

	memcpy(wanted.victim_mask, settings->sw_cong_setting_victim_mask.bytes, CC_PORT_MASK_SIZE);
	memcpy(wanted.credit_mask, settings->sw_cong_setting_credit_mask.bytes, CC_PORT_MASK_SIZE);
	return wanted;
}

struct cc_ca_setting cc_wanted_of_ca(const struct cc_settings *settings)
{
	struct cc_ca_setting wanted = {
		.port_control = settings->ca_cong_setting_port_control,
		.control_map = settings->ca_cong_setting_control_map,
	};

	for (unsigned sl = 0; sl < CC_NUM_SLS; sl++)
		wanted.entries[sl] = (struct cc_ca_entry){
			.timer = settings->ca_cong_setting_ccti_timer.values[sl],
			.increase = settings->ca_cong_setting_ccti_increase.values[sl],
			.trigger_threshold = settings->ca_cong_setting_trigger_threshold.values[sl],
			.least_index = settings->ca_cong_setting_ccti_min.values[sl],
		};
	return wanted;
}

unsigned cc_table_blocks(const struct cc_settings *settings)
{
	return (MAX(settings->cct.count, 1) - 1) / CC_TABLE_BLOCK_SIZE + 1;
}

struct cc_table_block cc_wanted_block(const struct cc_settings *settings, unsigned block)
{
	struct cc_table_block wanted = { .limit = MAX(settings->cct.count, 1) - 1 };

	memcpy(wanted.entries, &settings->cct.entries[(size_t)block * CC_TABLE_BLOCK_SIZE],
	       sizeof(wanted.entries));
	return wanted;
}

/* Of the wire's bytes, so that it is the same on every machine. */
uint64_t cc_digest(const struct cc_settings *settings)
{
	struct cc_switch_setting of_switch = cc_wanted_of_switch(settings);
	struct cc_ca_setting of_ca = cc_wanted_of_ca(settings);
	uint8_t wire[2 + CC_TABLE_MAX / CC_TABLE_BLOCK_SIZE][CC_DATA_SIZE] = { 0 };

	cc_switch_setting_encode(&of_switch, wire[0]);
	cc_ca_setting_encode(&of_ca, wire[1]);
	for (unsigned i = 0; i < cc_table_blocks(settings); i++) {
		struct cc_table_block block = cc_wanted_block(settings, i);

		cc_table_block_encode(&block, wire[2 + i]);
	}
	return hash_bytes(0, wire, sizeof(wire));
}
