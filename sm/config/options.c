/* The values of options: reading, comparing and freeing each type. */
#include "sm/config/options.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "fabric/name_map.h"
#include "routing/routing.h"
#include "sm/config/http_access.h"
#include "sm/config/qos_policy.h"
#include "util/alloc.h"
#include "util/text.h"

/* What OpenSM writes for a value that is not set. */
#define NOT_SET "(null)"

static bool is_text(const struct option_row *row)
{
	return row->type == OPTION_TEXT || row->type == OPTION_FILE;
}

void config_init(struct sm_config *config)
{
	struct error err;
	size_t at;

	*config = (struct sm_config){
		.own.partitions = partitions_create_default(),
		.sources = xcalloc(option_count, sizeof(*config->sources)),
	};
	config->own.file_partitions = partitions_hold(config->own.partitions);
	for_each_option(row)
		if (row->initial && option_set(config, row, row->key, row->initial, &at, &err))
			abort();
}

void config_free(struct sm_config *config)
{
	for_each_option(row) {
		free(option_source(config, row)->flag_value);
		free(option_source(config, row)->file_value);
		if (is_text(row))
			free(*(char **)option_member(config, row));
		if (row->type == OPTION_GUIDS)
			free(((struct guid_set *)option_member(config, row))->guids);
	}
	http_access_release(config->http_access);
	partitions_free(config->own.partitions);
	partitions_free(config->own.file_partitions);
	qos_policy_free(config->own.qos_policy);
	route_policy_free(config->route_policies[0]);
	route_policy_free(config->route_policies[1]);
	name_map_free(config->own.names);
	free(config->prefix_routes);
	free(config->old_lids);
	free(config->old_m_keys);
	free(config->sources);
}

const struct option_row *option_find(const char *key)
{
	for_each_option(row)
		if (!strcasecmp(key, row->key))
			return row;
	return NULL;
}

bool option_parse_bool(const char *text, bool *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

bool option_parse_hex(const char *text, uint64_t *value)
{
	char *prefixed = xasprintf("%s%s", strncasecmp(text, "0x", 2) != 0 ? "0x" : "", text);
	bool valid = text_to_number(prefixed, UINT64_MAX, value);

	free(prefixed);
	return valid;
}

bool option_parse_number(const char *text, uint64_t max, uint64_t *value)
{
	/* To OpenSM 010 is eight, so only numbers that are the same either way pass. */
	bool octal = text[0] == '0' && text[1] >= '0' && text[1] <= '9';

	return text_to_number(text, max, value) && !(octal && *value > 7);
}

static int set_number(uint64_t *member, const struct option_row *row, const char *name,
		      const char *value, struct error *err)
{
	uint64_t number;
	bool valid = row->type == OPTION_HEX ? option_parse_hex(value, &number) :
					       option_parse_number(value, row->max, &number);

	if (row->type == OPTION_LIMIT && !strcmp(value, "-1")) {
		*member = QOS_NO_LIMIT;
		return 0;
	}
	if (valid && number >= row->min) {
		*member = number;
		return 0;
	}
	if (row->if_too_low && option_parse_number(value, UINT64_MAX, &number)) {
		*member = number > row->max ? row->max : strtoull(row->if_too_low, NULL, 0);
		error_format(err,
			     "%s takes a number from %" PRIu64 " to %" PRIu64
			     ", so %.40s counts as %" PRIu64,
			     name, row->min, row->max, value, *member);
		return OPTION_REPLACED;
	}
	if (row->type == OPTION_SECRET)
		return error_set(err, "%s takes 0x and up to 16 hexadecimal digits", name);
	if (row->type == OPTION_HEX)
		return error_set(err, "%s takes up to 16 hexadecimal digits%s, not \"%.40s\"", name,
				 row->min ? " that are not all 0" : "", value);
	return error_set(err, "%s takes a number from %" PRIu64 " to %" PRIu64 "%s, not \"%.40s\"",
			 name, row->min, row->max,
			 value[0] == '0' && value[1] && !strchr("xX", value[1]) ?
				 " without a leading 0" :
				 "",
			 value);
}

static int set_choice(uint64_t *member, const struct option_row *row, const char *name,
		      const char *value, struct error *err)
{
	struct line words = { "" };

	for (size_t i = 0; row->words[i]; i++) {
		if (!strcasecmp(value, row->words[i])) {
			*member = i;
			return 0;
		}
		line_format(&words, "%s%s%s", words.text,
			    !i		      ? "" :
			    row->words[i + 1] ? ", " :
						" or ",
			    row->words[i]);
	}
	return error_set(err, "%s takes %s, not \"%.40s\"", name, words.text, value);
}

static int set_guids(struct guid_set *set, const char *name, const char *value, size_t *at,
		     struct error *err)
{
	char *list = xstrdup(value), *rest, *word = strtok_r(list, ", \t", &rest);
	size_t capacity = set->count = 0;
	uint64_t guid;
	int result = 0;

	for (; word && option_parse_hex(word, &guid); word = strtok_r(NULL, ", \t", &rest)) {
		set->guids = xgrow(set->guids, &capacity, set->count + 1, sizeof(guid));
		set->guids[set->count++] = guid;
	}
	if (word || (*value && !set->count)) {
		*at = word ? word - list : 0;
		result = error_set(err, "%s takes GUIDs with commas between them, not \"%.40s\"",
				   name, word ? word : value);
	}
	free(list);
	return result;
}

static int parse_compound(void *member, const struct option_row *row, const char *value, size_t *at,
			  struct error *err)
{
	switch (row->type) {
	case OPTION_SL2VL:
		return qos_mapping_parse(value, member, at, err);
	case OPTION_VLARB:
		return qos_arbitration_parse(value, member, at, err);
	case OPTION_PORT_MASK:
		return cc_port_mask_parse(value, member, err);
	case OPTION_CC_ENTRY:
		return cc_entry_parse(value, member, err);
	case OPTION_CC_TABLE:
		return cc_table_parse(value, member, at, err);
	default:
		return cc_by_sl_parse(value, row->max, member, err);
	}
}

int option_set(struct sm_config *config, const struct option_row *row, const char *name,
	       const char *value, size_t *at, struct error *err)
{
	const char *text = strcasecmp(value, NOT_SET) != 0 ? value : "";
	void *member = option_member(config, row);
	int result;

	*at = 0;
	if (!*value)
		return error_set(err, "%s needs a value", name);
	switch (row->type) {
	case OPTION_BOOL:
		if (option_parse_bool(value, member))
			return 0;
		return error_set(err, "%s takes TRUE or FALSE, not \"%.40s\"", name, value);
	case OPTION_CHOICE:
		return set_choice(member, row, name, value, err);
	case OPTION_GUIDS:
		return set_guids(member, name, text, at, err);
	case OPTION_SL2VL:
	case OPTION_VLARB:
	case OPTION_PORT_MASK:
	case OPTION_CC_ENTRY:
	case OPTION_CC_TABLE:
	case OPTION_BY_SL:
		result = parse_compound(member, row, text, at, err);
		if (result)
			error_format(err, "%s: %s", name, err->text);
		return result;
	case OPTION_TEXT:
	case OPTION_FILE:
		free(*(char **)member);
		*(char **)member = *text ? xstrdup(text) : NULL;
		return 0;
	default:
		return set_number(member, row, name, value, err);
	}
}

int option_set_flag(struct sm_config *config, const struct option_row *row, const char *name,
		    const char *value, struct error *err)
{
	struct config_source *source = option_source(config, row);
	size_t at;
	int result = option_set(config, row, name, value, &at, err);

	if (result < 0)
		return -1;
	free(source->flag_value);
	source->flag_value = xstrdup(value);
	return result;
}

int config_set(struct sm_config *config, const char *key, const char *value, struct error *err)
{
	const struct option_row *row = option_find(key);

	if (!row)
		return error_set(err, "unknown key \"%.60s\"", key);
	return option_set_flag(config, row, row->key, value, err) < 0 ? -1 : 0;
}

static bool texts_differ(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) != 0 : a != b;
}

static bool guids_differ(const struct guid_set *a, const struct guid_set *b)
{
	return a->count != b->count ||
	       (a->count && memcmp(a->guids, b->guids, a->count * sizeof(*a->guids)) != 0);
}

static size_t size_of(const struct option_row *row)
{
	switch (row->type) {
	case OPTION_BOOL:
		return sizeof(bool);
	case OPTION_TEXT:
	case OPTION_FILE:
		return sizeof(char *);
	case OPTION_GUIDS:
		return sizeof(struct guid_set);
	case OPTION_SL2VL:
		return sizeof(struct qos_mapping);
	case OPTION_VLARB:
		return sizeof(struct qos_arbitration);
	case OPTION_PORT_MASK:
		return sizeof(struct cc_port_mask);
	case OPTION_CC_TABLE:
		return sizeof(struct cc_table);
	case OPTION_BY_SL:
		return sizeof(struct cc_by_sl);
	default:
		return sizeof(uint64_t);
	}
}

bool option_differs(const struct sm_config *a, const struct sm_config *b,
		    const struct option_row *row)
{
	const void *one = option_member(a, row), *other = option_member(b, row);

	switch (row->type) {
	case OPTION_TEXT:
	case OPTION_FILE:
		return texts_differ(*(char *const *)one, *(char *const *)other);
	case OPTION_GUIDS:
		return guids_differ(one, other);
	default:
		return memcmp(one, other, size_of(row)) != 0;
	}
}

void option_swap(struct sm_config *a, struct sm_config *b, const struct option_row *row)
{
	void *held = xmemdup(option_member(a, row), size_of(row));

	memcpy(option_member(a, row), option_member(b, row), size_of(row));
	memcpy(option_member(b, row), held, size_of(row));
	free(held);
}
