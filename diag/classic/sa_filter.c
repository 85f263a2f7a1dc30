/* One row for each flag, with its place in the two kinds of record. */
#include "diag/classic/sa_filter.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "mad/field.h"
#include "util/text.h"

#define AT(at, bits, component)             \
	{                                   \
		at, bits, 1U << (component) \
	}
/* With a selector, or in two halves. */
#define PAIR(at, bits, component)           \
	{                                   \
		at, bits, 3U << (component) \
	}
#define NOWHERE   \
	{         \
		0 \
	}

enum value_kind {
	NOT_ZERO, /* as in the stock tool, 0 is the same as leaving the flag out */
	NUMBER,
	KEY,
	ADDRESS,
};

static const struct filter_flag {
	const char *name;
	char letter;
	enum value_kind kind;
	struct component in_path, in_member;
} filter_flags[] = {
	{ "service_id", 0, NOT_ZERO, PAIR(0, 64, PATH_SERVICE_ID_HIGH), NOWHERE },
	{ "dgid", 0, ADDRESS, AT(64, 128, PATH_DGID), NOWHERE },
	{ "sgid", 0, ADDRESS, AT(192, 128, PATH_SGID), NOWHERE },
	{ "dlid", 0, NOT_ZERO, AT(320, 16, PATH_DLID), NOWHERE },
	{ "slid", 0, NOT_ZERO, AT(336, 16, PATH_SLID), NOWHERE },
	{ "reversible", 'r', NUMBER, AT(392, 1, PATH_REVERSIBLE), NOWHERE },
	{ "numb_path", 'n', NUMBER, AT(393, 7, PATH_NUM_PATHS), NOWHERE },
	{ "qos_class", 'Q', NUMBER, AT(416, 12, PATH_QOS_CLASS), NOWHERE },
	{ "flow_label", 'F', NOT_ZERO, AT(356, 20, PATH_FLOW_LABEL), AT(356, 20, 13) },
	{ "hop_limit", 'H', NUMBER, AT(376, 8, PATH_HOP_LIMIT), AT(376, 8, 14) },
	{ "tclass", 'T', NOT_ZERO, AT(384, 8, PATH_TRAFFIC_CLASS), AT(312, 8, 6) },
	{ "pkey", 0, KEY, AT(400, 16, PATH_PKEY), AT(320, 16, 7) },
	{ "sl", 0, NUMBER, AT(428, 4, PATH_SL), AT(352, 4, 12) },
	{ "mtu", 'M', NOT_ZERO, PAIR(432, 8, PATH_MTU_SELECTOR), PAIR(304, 8, 4) },
	{ "rate", 'R', NOT_ZERO, PAIR(440, 8, PATH_RATE_SELECTOR), PAIR(336, 8, 8) },
	{ "pkt_lifetime", 0, NOT_ZERO, PAIR(448, 8, PATH_LIFETIME_SELECTOR), PAIR(344, 8, 10) },
	{ "mgid", 0, ADDRESS, NOWHERE, AT(0, 128, 0) },
	{ "gid", 0, ADDRESS, NOWHERE, AT(128, 128, 1) },
	{ "qkey", 'q', KEY, NOWHERE, AT(256, 32, 2) },
	{ "mlid", 0, NOT_ZERO, NOWHERE, AT(288, 16, 3) },
	{ "scope", 0, NOT_ZERO, NOWHERE, AT(384, 4, 15) },
	{ "join_state", 'J', NOT_ZERO, NOWHERE, AT(388, 4, 16) },
	{ "proxy_join", 'X', NUMBER, NOWHERE, AT(392, 1, 17) },
};

_Static_assert(ARRAY_SIZE(filter_flags) == NUM_FILTER_FLAGS, "the header counts them");

void sa_filter_list_flags(struct option *flags, int first_code)
{
	for (int i = 0; i < NUM_FILTER_FLAGS; i++)
		flags[i] = (struct option){ filter_flags[i].name, required_argument, NULL,
					    filter_flags[i].letter ? filter_flags[i].letter :
								     first_code + i };
}

void component_select(struct sa_question *question, const struct component *component,
		      uint64_t value)
{
	if (!component->bits)
		return;
	bits_put(question->asked, component->at, component->bits, value);
	question->mask |= component->mask;
}

void gid_parse(const struct tool *tool, const char *text, uint8_t *wire)
{
	if (inet_pton(AF_INET6, text, wire) != 1)
		command_usage_error(tool->call,
				    "expected a GID such as fe80::2:c903:0:101, not \"%.60s\"",
				    text);
}

uint64_t key_parse(const struct tool *tool, const char *name, const char *text, uint64_t most)
{
	struct line prompt;
	uint64_t key;

	line_format(&prompt, "%s: ", name);
	if (!isxdigit((unsigned char)*text))
		text = getpass(prompt.text);
	if (!text || !text_to_number(text, most, &key))
		command_usage_error(tool->call, "--%s takes a number of up to %d bits", name,
				    __builtin_popcountll(most));
	return key;
}

static void select_gid(const struct tool *tool, struct sa_question *question,
		       const struct component *component, const char *text)
{
	uint8_t *wire = question->asked + component->at / 8;

	if (!component->bits)
		return;
	gid_parse(tool, text, wire);
	if (!gid_is_zero(gid_decode(wire)))
		question->mask |= component->mask;
}

void sa_filter_set(const struct tool *tool, struct sa_filter *filter, const char *name,
		   const char *value)
{
	const struct filter_flag *flag = filter_flags;
	struct line what;
	uint64_t most, number;

	while (strcmp(flag->name, name) != 0)
		flag++;
	if (flag->kind == ADDRESS) {
		select_gid(tool, &filter->path, &flag->in_path, value);
		select_gid(tool, &filter->member, &flag->in_member, value);
		return;
	}
	line_format(&what, "--%s", name);
	most = UINT64_MAX >> (64 - MAX(flag->in_path.bits, flag->in_member.bits));
	number = flag->kind == KEY ? key_parse(tool, name, value, most) :
				     command_number(tool->call, what.text, value, 0, most);
	if (!number && flag->kind != NUMBER)
		return;
	component_select(&filter->path, &flag->in_path, number);
	component_select(&filter->member, &flag->in_member, number);
}
