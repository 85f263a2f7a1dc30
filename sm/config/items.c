/* Turns settings into items, and back. */
#include "sm/config/items.h"

#include <inttypes.h>
#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/options.h"
#include "sm/config/partitions_edit.h"
#include "sm/config/qos_policy.h"
#include "sm/config/tenants.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

/* NULL for a table that is not set. */
static json_t *table_text(const struct option_row *row, const void *member)
{
	const struct qos_arbitration *arbitration = member;
	const struct qos_mapping *mapping = member;
	char text[QOS_ARBITRATION_MAX * sizeof("14:255,")], *end = text;

	for (unsigned i = 0; row->type == OPTION_SL2VL && i < mapping->count; i++)
		end += snprintf(end, sizeof("255,"), "%u,", mapping->vls[i]);
	for (unsigned i = 0; row->type == OPTION_VLARB && i < arbitration->count; i++)
		end += snprintf(end, sizeof("14:255,"), "%u:%u,",
				arbitration->entries[i].vl % QOS_SLS,
				arbitration->entries[i].weight);
	return end > text ? json_stringn(text, end - text - 1) : NULL;
}

/* As a file would give it; NULL if it is not set. */
static json_t *value_text(const struct subnet_settings *settings, const struct option_row *row)
{
	const void *member = option_of_settings(settings, row);
	const uint64_t *number = member;

	switch (row->type) {
	case OPTION_BOOL:
		return json_string(*(const bool *)member ? "TRUE" : "FALSE");
	case OPTION_CHOICE:
		return json_string(row->words[*number]);
	case OPTION_HEX:
		return json_guid(*number);
	case OPTION_SL2VL:
	case OPTION_VLARB:
		return table_text(row, member);
	default:
		return *number == QOS_NO_LIMIT ? NULL : json_sprintf("%" PRIu64, *number);
	}
}

const char *item_name(enum item item)
{
	static const char *const names[] = {
		[ITEM_PREFIX] = "subnet_prefix",  [ITEM_LMC] = "lmc", [ITEM_SM_SL] = "sm_sl",
		[ITEM_PARTITIONS] = "partitions", [ITEM_QOS] = "qos", [ITEM_NAMES] = "node_names"
	};

	return names[item];
}

const char *item_title(enum item item)
{
	static const char *const titles[] = {
		[ITEM_PREFIX] = "subnet prefix", [ITEM_LMC] = "LMC",
		[ITEM_SM_SL] = "SL of the SM",	 [ITEM_PARTITIONS] = "partitions",
		[ITEM_QOS] = "QoS settings",	 [ITEM_NAMES] = "node names"
	};

	return titles[item];
}

json_t *item_of(const struct subnet_settings *settings, enum item item, const char *file)
{
	json_t *keys = json_object();

	for_each_option(row)
		if (row->item == item && (settings->qos || !strstr(row->key, "qos_")))
			json_object_set_new(keys, row->key, value_text(settings, row));
	return json_pack("{s:o, s:s*}", "keys", keys, "file", file);
}

json_t *items_named_by(const struct sm_config *config)
{
	const struct subnet_settings *own = &config->own;
	const char *files[ITEMS] = { [ITEM_PARTITIONS] = own->partitions->text,
				     [ITEM_QOS] = qos_policy_text(own->qos_policy),
				     [ITEM_NAMES] = name_map_text(own->names) };
	json_t *items = json_object();

	for_each_item(item)
		if (config_names_item(config, item))
			json_object_set_new(items, item_name(item),
					    item_of(own, item, files[item]));
	json_object_set_new(items_get(items, ITEM_PARTITIONS), "path",
			    json_line(own->partitions->path));
	return items;
}

bool config_names_item(const struct sm_config *config, enum item item)
{
	if (item == ITEM_PARTITIONS)
		return config->own.partitions->text;
	/* A map that cannot be read says nothing, so it takes no name away. */
	if (item == ITEM_NAMES && config->node_name_map_name && !config->own.names)
		return false;
	return config_names(config, item == ITEM_NAMES ? "node_name_map_name" : item_name(item));
}

static uint64_t digest_of_keys(const struct subnet_settings *settings, enum item item)
{
	json_t *value = item_of(settings, item, NULL);
	char *text = json_dumps(value, JSON_COMPACT);
	uint64_t digest = hash_text(0, text);

	free(text);
	json_decref(value);
	return digest;
}

static uint64_t digest_of_partitions(const struct partitions *partitions)
{
	uint64_t *each = partitions_digests(partitions),
		 sum = partitions->is_found + 2 * !partitions->text, order = 0;

	for (const struct partition *partition = partitions->list;
	     partition < partitions->list + partitions->count; partition++) {
		sum += hash_number(each[partition->pkey], partition->pkey);
		if (partition->index0)
			order = hash_number(order, partition->pkey);
	}
	free(each);
	return hash_number(sum, order);
}

/* Partitions that were found say all that the ports hold, so no tenant is added to them. */
static void add_tenants(struct subnet_settings *settings, struct report *report)
{
	partitions_free(settings->file_partitions);
	settings->file_partitions = settings->partitions;
	settings->partitions =
		settings->tenants && !settings->partitions->is_found ?
			tenants_lay_over(settings->partitions, settings->tenants, report) :
			partitions_hold(settings->partitions);
}

void subnet_settings_finish(struct subnet_settings *settings, struct report *report)
{
	struct partitions *partitions = settings->partitions;
	const uint64_t files[ITEMS] = { [ITEM_PARTITIONS] = digest_of_partitions(partitions),
					[ITEM_QOS] = qos_policy_digest(settings->qos_policy),
					[ITEM_NAMES] = name_map_digest(settings->names) };
	bool any = settings->qos_policy || qos_tables_are_set(settings->qos_tables);

	for_each_item(item)
		settings->digests[item] = hash_number(digest_of_keys(settings, item), files[item]);
	/* Less enforcement widens access as surely as more members do. */
	if (partitions->text)
		partitions->digest = hash_number(partitions->digest, settings->part_enforce);
	if (partitions->uses_names)
		partitions->digest =
			hash_number(partitions->digest, name_map_digest(settings->names));
	add_tenants(settings, report);
	for (size_t i = 0; i < settings->partitions->count; i++)
		any |= settings->partitions->list[i].sl;
	settings->has_qos_classes = settings->qos && any;
}

/* Keys that a later release has added are skipped. */
static void parse_keys(struct sm_config *config, const json_t *items, struct report *report)
{
	for_each_option(row) {
		const json_t *keys =
			row->item ? json_object_get(items_get(items, row->item), "keys") : NULL;
		const char *value = json_text_of(keys, row->key);
		struct error err;
		size_t at;

		if (*value && option_set(config, row, row->key, value, &at, &err))
			report_add(report, LOG_ERR, (struct place){ 0 }, "%s", err.text);
	}
}

static void parse_partitions(struct subnet_settings *settings, const json_t *item,
			     struct report *report)
{
	const char *text = json_text_of(item, "file"), *path = json_text_of(item, "path");
	struct partitions *parsed =
		*text ? partitions_parse(*path ? path : "the policy's partitions", text,
					 settings->allow_both_pkeys, report) :
			NULL;

	if (!parsed)
		return;
	parsed->is_found = json_flag_of(item, "found");
	parsed->was_found = json_flag_of(item, "was_found");
	parsed->confines = json_flag_of(item, "confines");
	if (parsed->is_found || parsed->was_found) {
		free(parsed->path);
		parsed->path = NULL;
	}
	partitions_free(settings->partitions);
	settings->partitions = parsed;
}

/* A rule for a partition that another manager has removed matches nothing, and is no error. */
static struct qos_policy *parse_qos_policy(const char *text, const struct partitions *partitions,
					   struct report *report)
{
	static const char name[] = "the policy's QoS rules";
	struct report aside = { 0 };
	struct qos_policy *parsed = qos_policy_parse(name, text, partitions, &aside);

	report_clear(&aside);
	return parsed ? parsed : qos_policy_parse(name, text, NULL, report);
}

int items_parse(struct sm_config *config, const json_t *items, struct error *err)
{
	const char *rules = json_text_of(items_get(items, ITEM_QOS), "file");
	const char *names = json_text_of(items_get(items, ITEM_NAMES), "file");
	struct subnet_settings *settings = &config->own;
	struct report report = { 0 };
	int result = 0;

	parse_keys(config, items, &report);
	parse_partitions(settings, items_get(items, ITEM_PARTITIONS), &report);
	if (*rules && settings->qos)
		settings->qos_policy = parse_qos_policy(rules, settings->partitions, &report);
	if (*names)
		settings->names = name_map_parse("the policy's node names", names, &report);
	settings->tenants = json_object_get(items, POLICY_TENANTS);
	subnet_settings_finish(settings, &report);
	for (size_t i = 0; i < report.count && !result; i++)
		if (report.lines[i].level == LOG_ERR)
			result = error_set(err, "%s", report.lines[i].text);
	report_clear(&report);
	return result;
}
