/* The values of a QoS policy file: numbers, lists of ranges, and the one-line rules of qos-ulps. */
#include "sm/config/qos_rules.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "sm/config/options.h"
#include "util/line_reader.h"

/* A TCP port is the lowest 16 bits of these service IDs. */
#define SERVICES_SDP	 0x0000000000010000
#define SERVICES_RDMA_CM 0x0000000001060000
#define PORT_RDS	 0x48ca
#define PORT_ISER	 0x0cbc

int qos_unexpected(const struct qos_line *line, const char *expected, const char *found)
{
	struct place place = line_reader_place(line->reader, found);

	if (!*found)
		return report_error(line->report, place, "expected %s, found nothing", expected);
	return report_error(line->report, place, "expected %s, found \"%.60s\"", expected, found);
}

char *qos_next_item(char **list)
{
	char *item = *list ? trim_blanks(strsep(list, ",")) : NULL;
	size_t length = item ? strlen(item) : 0;

	if (length < 2 || *item != '"' || item[length - 1] != '"')
		return item;
	item[length - 1] = '\0';
	return item + 1;
}

int qos_read_number(const struct qos_line *line, const char *text, const char *what, uint64_t max,
		    uint64_t *value)
{
	struct line expected;

	if (option_parse_number(text, max, value))
		return 0;
	line_format(&expected,
		    max > UINT8_MAX ? "%s from 0 to 0x%" PRIx64 : "%s from 0 to %" PRIu64, what,
		    max);
	return qos_unexpected(line, expected.text, text);
}

static void add_pkeys(struct number_set *set, uint64_t first, uint64_t last)
{
	if (first < PKEY_FULL_MEMBER)
		number_set_add(set, first, MIN(last, PKEY_NUMBER_MASK));
	if (last >= PKEY_FULL_MEMBER)
		number_set_add(set, MAX(first, PKEY_FULL_MEMBER) & PKEY_NUMBER_MASK,
			       last & PKEY_NUMBER_MASK);
}

/* @offset is added to each number. */
static int read_ranges(const struct qos_line *line, char *text, const char *what, uint64_t max,
		       uint64_t offset, struct number_set *set)
{
	for (char *item; (item = qos_next_item(&text));) {
		const char *from = trim_blanks(strsep(&item, "-"));
		uint64_t a, b;

		if (qos_read_number(line, from, what, max, &a) ||
		    qos_read_number(line, item ? trim_blanks(item) : from, what, max, &b))
			return -1;
		if (max == UINT16_MAX && !offset)
			add_pkeys(set, MIN(a, b), MAX(a, b));
		else
			number_set_add(set, offset + MIN(a, b), offset + MAX(a, b));
	}
	return 0;
}

int qos_read_ranges(const struct qos_line *line, char *text, const char *what, uint64_t max,
		    struct number_set *set)
{
	return read_ranges(line, text, what, max, 0, set);
}

#define RULE_SET(member) offsetof(struct qos_rule, member)

/* A protocol alone matches from first to last; with a criterion, offset plus what is listed. */
static const struct simple_form {
	const char *protocol, *criterion;
	size_t set;
	uint64_t offset, first, last;
} simple_forms[] = {
	{ "sdp", "", RULE_SET(service_ids), SERVICES_SDP, 0, UINT16_MAX },
	{ "sdp", "port-num", RULE_SET(service_ids), SERVICES_SDP, 0, UINT16_MAX },
	{ "rds", "", RULE_SET(service_ids), SERVICES_RDMA_CM, PORT_RDS, PORT_RDS },
	{ "rds", "port-num", RULE_SET(service_ids), SERVICES_RDMA_CM, 0, UINT16_MAX },
	{ "iser", "", RULE_SET(service_ids), SERVICES_RDMA_CM, PORT_ISER, PORT_ISER },
	{ "iser", "port-num", RULE_SET(service_ids), SERVICES_RDMA_CM, 0, UINT16_MAX },
	{ "ipoib", "", RULE_SET(pkeys), 0, PKEY_DEFAULT, PKEY_DEFAULT },
	{ "ipoib", "pkey", RULE_SET(pkeys), 0, 0, UINT16_MAX },
	{ "srp", "target-port-guid", RULE_SET(destination_guids), 0, 0, UINT64_MAX },
	{ "any", "service-id", RULE_SET(service_ids), 0, 0, UINT64_MAX },
	{ "any", "pkey", RULE_SET(pkeys), 0, 0, UINT16_MAX },
	{ "any", "target-port-guid", RULE_SET(destination_guids), 0, 0, UINT64_MAX },
	{ "any", "source-port-guid", RULE_SET(source_guids), 0, 0, UINT64_MAX },
	{ "any", "source-target-port-guid", RULE_SET(either_guids), 0, 0, UINT64_MAX },
};

static const struct simple_form *find_form(const struct qos_line *line, const char *protocol,
					   const char *criterion)
{
	struct line criteria = { "" };

	for (const struct simple_form *form = simple_forms;
	     form < simple_forms + ARRAY_SIZE(simple_forms); form++) {
		if (strcasecmp(protocol, form->protocol) != 0)
			continue;
		if (!strcasecmp(criterion, form->criterion))
			return form;
		if (*form->criterion)
			line_format(&criteria, "%s%s%s", criteria.text,
				    *criteria.text ? " or " : "", form->criterion);
	}
	if (*criteria.text)
		qos_unexpected(line, criteria.text, criterion);
	else
		qos_unexpected(line, "default, ipoib, sdp, rds, iser, srp, any or end-qos-ulps",
			       protocol);
	return NULL;
}

static int read_match(const struct qos_line *line, char *text, struct qos_rule *rule)
{
	char *end = text + strlen(text), *protocol = qos_next_item(&text);
	char *criterion = text ? trim_blanks(text) : end;
	char *values = criterion + strcspn(criterion, " \t");
	const struct simple_form *form;
	struct number_set *set;

	if (*values)
		*values++ = '\0';
	form = find_form(line, protocol, criterion);
	if (!form)
		return -1;
	set = (void *)((char *)rule + form->set);
	if (*criterion)
		return read_ranges(line, values, "a number", form->last, form->offset, set);
	number_set_add(set, form->offset + form->first, form->offset + form->last);
	return 0;
}

int qos_read_simple_rule(const struct qos_line *line, char *text, struct qos_policy *policy)
{
	char *colon = strrchr(text, ':');
	struct qos_rule *rule;
	uint64_t sl;

	if (!colon)
		return qos_unexpected(line, "a rule such as \"ipoib : 1\", or end-qos-ulps", text);
	*colon = '\0';
	if (qos_read_number(line, trim_blanks(colon + 1), "an SL", 15, &sl))
		return -1;
	qos_policy_add_level(policy)->sl = sl;
	if (!strcasecmp(trim_blanks(text), "default")) {
		policy->default_level = policy->num_levels;
		return 0;
	}
	rule = qos_policy_add_rule(policy);
	rule->is_simple = true;
	rule->level.index = policy->num_levels - 1;
	return read_match(line, text, rule);
}
