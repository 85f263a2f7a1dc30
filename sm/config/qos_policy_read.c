/* The QoS policy file: sections that hold blocks, which hold one "key: value" a line. */
#include "sm/config/qos_rules.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "sm/config/words.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/line_reader.h"
#include "util/text.h"

#define FILE_MAX_MIB 16

struct parser {
	struct line_reader reader;
	struct qos_line line;
	const struct partitions *partitions;
	struct qos_policy *policy;
	const struct section *section;
	bool in_block;
	struct place block_place;
	unsigned keys_seen; /* a bit for each of the section's keys */
};

struct section {
	const char *name, *block;
	const char *const *keys; /* ends with NULL */
	unsigned required, once; /* bits, as in keys_seen */
	void (*open_block)(struct qos_policy *policy);
	void (*read_value)(struct parser *parser, const char *key, char *value);
};

static char *read_name(struct parser *parser, char *value)
{
	char *name = qos_next_item(&value);

	if (!*name || value)
		qos_unexpected(&parser->line, "one name", value ? value : name);
	return xstrdup(name);
}

static void read_port_names(struct parser *parser, struct qos_group *group, char *value)
{
	for (char *item; (item = qos_next_item(&value));) {
		char *slash = strrchr(item, '/');
		uint64_t number;

		if (!slash || toupper((unsigned char)slash[1]) != 'P' ||
		    !text_to_number(slash + 2, NODE_MAX_PORTS, &number)) {
			qos_unexpected(&parser->line, "a port such as \"node1 HCA-1/P1\"", item);
			continue;
		}
		*slash = '\0';
		guid_map_put(&group->port_names, qos_port_name_key(item, number), parser->policy);
	}
}

static void read_partitions(struct parser *parser, struct qos_group *group, char *value)
{
	for (char *item; parser->partitions && (item = qos_next_item(&value));) {
		const struct partition *partition = partitions_find_name(parser->partitions, item);

		if (partition)
			number_set_add(&group->pkeys, partition->pkey, partition->pkey);
		else
			qos_unexpected(&parser->line, "a name from the partitions file", item);
	}
}

static void read_node_types(struct parser *parser, struct qos_group *group, char *value)
{
	static const char *const names[] = { "SELF", "CA", "SWITCH", "ROUTER" };

	for (char *item; (item = qos_next_item(&value));) {
		unsigned types = !strcasecmp(item, "ALL") ? ~0U : 0;

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			types |= !strcasecmp(item, names[i]) << i;
		if (!types)
			qos_unexpected(&parser->line, "CA, SWITCH, ROUTER, ALL or SELF", item);
		group->types |= types;
	}
}

static void read_group_value(struct parser *parser, const char *key, char *value)
{
	struct qos_group *group = &parser->policy->groups[parser->policy->num_groups - 1];

	if (!strcmp(key, "name"))
		group->name = read_name(parser, value);
	else if (!strcmp(key, "port-guid"))
		qos_read_ranges(&parser->line, value, "a GUID", UINT64_MAX, &group->guids);
	else if (!strcmp(key, "pkey"))
		qos_read_ranges(&parser->line, value, "a P_Key", UINT16_MAX, &group->pkeys);
	else if (!strcmp(key, "port-name"))
		read_port_names(parser, group, value);
	else if (!strcmp(key, "partition"))
		read_partitions(parser, group, value);
	else if (!strcmp(key, "node-type"))
		read_node_types(parser, group, value);
}

static unsigned read_code(struct parser *parser, const char *value,
			  int (*convert)(const char *, uint8_t *, struct line *))
{
	struct line expected;
	uint8_t code;

	if (convert(value, &code, &expected))
		qos_unexpected(&parser->line, expected.text, value);
	return code;
}

static void read_level_value(struct parser *parser, const char *key, char *value)
{
	struct qos_level *level = &parser->policy->levels[parser->policy->num_levels - 1];
	uint64_t number;

	if (!strcmp(key, "name"))
		level->name = read_name(parser, value);
	else if (!strcmp(key, "mtu-limit"))
		level->mtu_limit = read_code(parser, value, word_to_mtu);
	else if (!strcmp(key, "rate-limit"))
		level->rate_limit = read_code(parser, value, word_to_rate);
	else if (!strcmp(key, "pkey"))
		qos_read_ranges(&parser->line, value, "a P_Key", UINT16_MAX, &level->pkeys);
	else if (!strcmp(key, "sl") && !qos_read_number(&parser->line, value, "an SL", 15, &number))
		level->sl = number;
	else if (!strcmp(key, "packet-life") &&
		 !qos_read_number(&parser->line, value, "a lifetime", 63, &number))
		level->packet_life = number;
	else if (!strcmp(key, "path-bits"))
		report_warning(parser->line.report, line_reader_place(&parser->reader, value),
			       "path-bits has no effect");
}

static void read_group_names(struct parser *parser, struct qos_names *names, char *value)
{
	for (char *item; (item = qos_next_item(&value));) {
		names->list = xgrow(names->list, &names->capacity, names->count + 1,
				    sizeof(*names->list));
		names->list[names->count++] = (struct qos_name){
			.text = xstrdup(item),
			.place = line_reader_place(&parser->reader, item),
		};
	}
}

static void read_rule_value(struct parser *parser, const char *key, char *value)
{
	struct qos_rule *rule = &parser->policy->rules[parser->policy->num_rules - 1];

	if (!strcmp(key, "qos-level-name"))
		rule->level = (struct qos_name){ .place = line_reader_place(&parser->reader, value),
						 .text = read_name(parser, value) };
	else if (!strcmp(key, "source"))
		read_group_names(parser, &rule->sources, value);
	else if (!strcmp(key, "destination"))
		read_group_names(parser, &rule->destinations, value);
	else if (!strcmp(key, "qos-class"))
		qos_read_ranges(&parser->line, value, "a QoS class", 0xfff, &rule->classes);
	else if (!strcmp(key, "service-id"))
		qos_read_ranges(&parser->line, value, "a service ID", UINT64_MAX,
				&rule->service_ids);
	else if (!strcmp(key, "pkey"))
		qos_read_ranges(&parser->line, value, "a P_Key", UINT16_MAX, &rule->pkeys);
}

static void open_group(struct qos_policy *policy)
{
	qos_policy_add_group(policy);
}

static void open_level(struct qos_policy *policy)
{
	qos_policy_add_level(policy);
}

static void open_rule(struct qos_policy *policy)
{
	qos_policy_add_rule(policy);
}

static const char *const group_keys[] = {
	"name", "use", "port-guid", "port-name", "partition", "pkey", "node-type", NULL,
};
static const char *const level_keys[] = {
	"name", "sl", "mtu-limit", "rate-limit", "packet-life", "use", "pkey", "path-bits", NULL,
};
static const char *const rule_keys[] = {
	"qos-level-name", "use", "source", "destination", "qos-class", "service-id", "pkey", NULL,
};

#define FIRST_KEYS(count) ((1U << (count)) - 1)

static const struct section sections[] = {
	{ "port-groups", "port-group", group_keys, FIRST_KEYS(1), FIRST_KEYS(1), open_group,
	  read_group_value },
	{ "qos-levels", "qos-level", level_keys, FIRST_KEYS(2), FIRST_KEYS(5), open_level,
	  read_level_value },
	{ "qos-match-rules", "qos-match-rule", rule_keys, FIRST_KEYS(1), FIRST_KEYS(1), open_rule,
	  read_rule_value },
	{ .name = "qos-ulps" },
	{ .name = "qos-setup" },
};

static bool is_end_of(const char *text, const char *name)
{
	return !strncasecmp(text, "end-", 4) && !strcasecmp(text + 4, name);
}

static void read_key(struct parser *parser, char *text)
{
	const struct section *section = parser->section;
	char *value = text, *key = trim_blanks(strsep(&value, ":"));
	struct line expected = { "" };

	for (unsigned i = 0; section->keys[i]; i++) {
		line_format(&expected, "%s%s:, ", expected.text, section->keys[i]);
		if (!value || strcasecmp(key, section->keys[i]) != 0)
			continue;
		if (parser->keys_seen & section->once & 1U << i)
			report_add(parser->line.report, LOG_ERR,
				   line_reader_place(&parser->reader, key),
				   "expected one %s in a %s, found a second", section->keys[i],
				   section->block);
		else
			section->read_value(parser, section->keys[i], trim_blanks(value));
		parser->keys_seen |= 1U << i;
		return;
	}
	line_format(&expected, "%sor end-%s", expected.text, section->block);
	qos_unexpected(&parser->line, expected.text, key);
}

static void close_block(struct parser *parser)
{
	const struct section *section = parser->section;

	for (unsigned i = 0; section->keys[i]; i++)
		if (section->required & ~parser->keys_seen & 1U << i)
			report_add(parser->line.report, LOG_ERR, parser->block_place,
				   "expected \"%s:\" in this %s, found none", section->keys[i],
				   section->block);
	parser->in_block = false;
}

static void read_in_section(struct parser *parser, char *text)
{
	const struct section *section = parser->section;
	struct line expected;

	if (is_end_of(text, section->name)) {
		parser->section = NULL;
	} else if (!strcmp(section->name, "qos-ulps")) {
		qos_read_simple_rule(&parser->line, text, parser->policy);
	} else if (!section->block) {
		report_warning(
			parser->line.report, line_reader_place(&parser->reader, text),
			"qos-setup has no effect, as in OpenSM; use the qos_sl2vl and qos_vlarb keys");
		while ((text = line_reader_next_content(&parser->reader)) &&
		       !is_end_of(text, section->name))
			continue;
		parser->section = text ? NULL : section;
	} else if (!strcasecmp(text, section->block)) {
		parser->in_block = true;
		parser->keys_seen = 0;
		parser->block_place = line_reader_place(&parser->reader, text);
		section->open_block(parser->policy);
	} else {
		line_format(&expected, "%s or end-%s", section->block, section->name);
		qos_unexpected(&parser->line, expected.text, text);
	}
}

static void read_in_block(struct parser *parser, char *text)
{
	const struct section *section = parser->section;
	struct line expected;

	if (is_end_of(text, section->block)) {
		close_block(parser);
	} else if (is_end_of(text, section->name) || !strcasecmp(text, section->block)) {
		line_format(&expected, "end-%s", section->block);
		qos_unexpected(&parser->line, expected.text, text);
		close_block(parser);
		read_in_section(parser, text);
	} else {
		read_key(parser, text);
	}
}

static void open_section(struct parser *parser, const char *text)
{
	const struct section *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (text_is_nearer(text, sections[i].name, nearest ? nearest->name : NULL))
			nearest = &sections[i];
	if (!nearest || strcasecmp(text, nearest->name) != 0)
		qos_unexpected(&parser->line,
			       "port-groups, qos-levels, qos-match-rules, qos-ulps or qos-setup",
			       text);
	/* After a slip of the pen, the lines that follow are still checked for what they are. */
	parser->section = strncasecmp(text, "end-", 4) != 0 ? nearest : NULL;
}

static uint64_t hash_without_blanks(uint64_t hash, const char *text)
{
	for (; *text; text++)
		if (!isblank((unsigned char)*text))
			hash = hash_number(hash, (unsigned char)*text);
	return hash;
}

static void read_lines(struct parser *parser)
{
	struct report *report = parser->line.report;
	char *text;

	while (!report_is_full(report) && (text = line_reader_next_content(&parser->reader))) {
		parser->policy->digest = hash_without_blanks(parser->policy->digest, text);
		if (parser->in_block)
			read_in_block(parser, text);
		else if (parser->section)
			read_in_section(parser, text);
		else
			open_section(parser, text);
	}
	if (parser->section)
		report_add(report, LOG_ERR,
			   (struct place){ parser->reader.name, parser->reader.number, 1 },
			   "expected end-%s, found the end of the file",
			   parser->in_block ? parser->section->block : parser->section->name);
}

static struct qos_policy *parse(struct parser *parser)
{
	struct report *report = parser->line.report;
	size_t errors = report->errors;

	parser->policy = xcalloc(1, sizeof(*parser->policy));
	parser->policy->text = xstrdup(parser->reader.next);
	read_lines(parser);
	qos_policy_finish(parser->policy, parser->reader.name, report);
	line_reader_close(&parser->reader);
	if (report->errors == errors)
		return parser->policy;
	qos_policy_free(parser->policy);
	return NULL;
}

struct qos_policy *qos_policy_read(const char *path, const struct partitions *partitions,
				   struct report *report)
{
	struct parser parser = { .line = { &parser.reader, report }, .partitions = partitions };

	return line_reader_open_named(&parser.reader, path, FILE_MAX_MIB, report) ? NULL :
										    parse(&parser);
}

struct qos_policy *qos_policy_parse(const char *name, const char *text,
				    const struct partitions *partitions, struct report *report)
{
	struct parser parser = { .line = { &parser.reader, report }, .partitions = partitions };

	line_reader_open_text(&parser.reader, name, text);
	return parse(&parser);
}
