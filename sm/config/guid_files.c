/* The lists of GUIDs that guide routing, and the port groups whose names may stand in them. */
#include "sm/config/options.h"

#include <jansson.h>
#include <string.h>
#include <strings.h>

#include "fabric/guid_file.h"
#include "routing/model/policy.h"

/* More than a subnet has LIDs for. */
#define MOST_GUIDS 65536

struct reading {
	struct line_reader reader;
	struct report *report;
	json_t *groups; /* by name; see read_groups() */
};

#define WARN(reading, at, ...) \
	report_warning((reading)->report, line_reader_place(&(reading)->reader, at), __VA_ARGS__)

static bool open_file(struct reading *reading, const char *key, const char *path)
{
	struct error err;

	if (!path)
		return false;
	if (!line_reader_open_path(&reading->reader, path, GUID_FILE_MAX_MIB, &err))
		return true;
	report_warning(reading->report, (struct place){ 0 }, "%s: %s; going on without it", key,
		       err.text);
	return false;
}

/* GUIDs, and ranges such as 0x10-0x1f. */
static void add_members(struct reading *reading, json_t *members, char *list)
{
	for (char *word; (word = strtok_r(list, GUID_FILE_SEPARATORS, &list));) {
		char *dash = strchr(word, '-');
		uint64_t first, last;

		if (dash)
			*dash++ = '\0';
		if (!guid_file_parse(word, &first) || !guid_file_parse(dash ? dash : word, &last) ||
		    last - first >= MOST_GUIDS ||
		    last - first + json_array_size(members) >= MOST_GUIDS) {
			WARN(reading, word,
			     "expected a GUID or a range, and %d GUIDs at most in all groups; this is skipped",
			     MOST_GUIDS);
			continue;
		}
		for (uint64_t guid = first; guid - first <= last - first; guid++)
			json_array_append_new(members, json_integer((json_int_t)guid));
	}
}

/* Each group is a stretch of @members, from its first number up to its second. */
static void read_groups(struct reading *reading, json_t *members)
{
	const char *name = NULL;
	size_t start = 0;

	for (char *key; (key = line_reader_next_content(&reading->reader));) {
		char *value = key + strcspn(key, ":");

		if (*value)
			*value++ = '\0';
		key = trim_blanks(key);
		if (!strcasecmp(key, "port-group")) {
			name = NULL;
			start = json_array_size(members);
		} else if (!strcasecmp(key, "name")) {
			name = trim_blanks(value);
		} else if (!strcasecmp(key, "port-guid") || !strcasecmp(key, "port-guid-range")) {
			add_members(reading, members, value);
		} else if (!strcasecmp(key, "end-port-group") && name) {
			json_object_set_new(reading->groups, name,
					    json_pack("[I, I]", (json_int_t)start,
						      (json_int_t)json_array_size(members)));
		} else if (strcasecmp(key, "use") != 0) {
			WARN(reading, key,
			     "Weft takes a group's members from port-guid and port-guid-range only, so \"%.40s\" is skipped",
			     key);
		}
	}
}

static void read_list(struct reading *reading, const json_t *members, struct guid_list *list)
{
	struct guid_file file = { .reader = &reading->reader, .names = reading->groups };

	for (const char *word; (word = guid_file_read(&file, MOST_GUIDS));) {
		const json_t *group = json_object_get(reading->groups, word);
		json_int_t end = json_integer_value(json_array_get(group, 1));

		for (json_int_t i = json_integer_value(json_array_get(group, 0)); i < end; i++)
			guid_file_add(&file, json_integer_value(json_array_get(members, i)));
		if (!group)
			WARN(reading, word,
			     "\"%.40s\" is neither a GUID, such as 0x0002c90300001234, nor a group of pgrp_policy_file; the line is skipped",
			     word);
	}
	*list = (struct guid_list){ file.guids, file.count };
}

void config_read_guid_files(const struct sm_config *config, struct route_policy *policy,
			    struct report *report)
{
	const struct {
		const char *key, *path;
		struct guid_list *list;
	} files[] = {
		{ "root_guid_file", config->root_guid_file, &policy->roots },
		{ "cn_guid_file", config->cn_guid_file, &policy->compute_nodes },
		{ "guid_routing_order_file", config->guid_routing_order_file,
		  &policy->routing_order },
	};
	struct reading reading = { .report = report, .groups = json_object() };
	json_t *members = json_array();

	if (open_file(&reading, "pgrp_policy_file", config->pgrp_policy_file)) {
		read_groups(&reading, members);
		line_reader_close(&reading.reader);
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!open_file(&reading, files[i].key, files[i].path))
			continue;
		read_list(&reading, members, files[i].list);
		line_reader_close(&reading.reader);
		if (!files[i].list->count)
			report_warning(report, (struct place){ .file = files[i].path },
				       "%s has no GUID; going on without it", files[i].key);
	}
	json_decref(members);
	json_decref(reading.groups);
}
