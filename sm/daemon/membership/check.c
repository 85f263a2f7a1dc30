/* Finds the mistakes in partitions that cost a host its membership without any error. */
#include "sm/daemon/membership/entries.h"

#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

/* Of each kind. */
#define WARNINGS_LISTED 5

struct check {
	const struct roster *roster;
	const struct subnet_settings *settings;
	json_t *warnings;
	size_t count; /* of the kind at hand */
};

static PRINTF_LIKE(2, 3) void warn(struct check *check, const char *format, ...)
{
	struct line line;
	va_list args;

	if (check->count++ >= WARNINGS_LISTED)
		return;
	va_start(args, format);
	vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	json_array_append_new(check->warnings, json_line(line.text));
}

static void end_kind(struct check *check, const char *what)
{
	if (check->count > WARNINGS_LISTED)
		json_array_append_new(
			check->warnings,
			json_sprintf("%zu more %s", check->count - WARNINGS_LISTED, what));
	check->count = 0;
}

static void check_patterns(struct check *check)
{
	const char **names = xcalloc(check->roster->count, sizeof(*names));
	struct line words;
	size_t count = 0;

	for (size_t i = 0; i < check->roster->count; i++)
		if (!check->roster->entries[i].is_absent)
			names[count++] =
				entry_port_under(&check->roster->entries[i], check->settings).name;
	words = partitions_idle_patterns(check->settings->file_partitions, names, count);
	if (words.text[0])
		json_array_append_new(check->warnings, json_line(words.text));
	free(names);
}

static void check_full_members(struct check *check)
{
	const struct partitions *partitions = check->settings->file_partitions;
	/* By the whole P_Key, so full members count in the upper half. */
	size_t *members = xcalloc(UINT16_MAX + 1, sizeof(*members));

	for (size_t i = 0; i < check->roster->count; i++) {
		struct partition_port port =
			entry_port_under(&check->roster->entries[i], check->settings);
		struct key_list list = key_list_of(partitions, &port);

		for (size_t k = 0; k < list.count; k++)
			members[list.keys[k]]++;
		key_list_clear(&list);
	}
	for (const struct partition *at = partitions->list + 1;
	     at < partitions->list + partitions->count; at++)
		if (members[at->pkey] > 1 && !members[at->pkey | PKEY_FULL_MEMBER])
			warn(check,
			     "partition %s%s0x%04x has no full member, so none of its %zu members can reach another; where two rules name a port, the later one counts",
			     at->name, *at->name ? " " : "", at->pkey, members[at->pkey]);
	end_kind(check, "partitions have no full member");
	free(members);
}

static uint64_t place_of(const struct entry *entry)
{
	return hash_number(entry->switch_guid, entry->switch_port) | 1;
}

static void check_absent(struct check *check, const struct entry *entry,
			 const struct guid_map *by_node, const struct guid_map *by_place)
{
	const struct entry *meant = guid_map_get(by_node, entry->port.guid);
	const struct entry *successor =
		entry->switch_guid ? guid_map_get(by_place, place_of(entry)) : NULL;

	if (meant)
		warn(check,
		     "the partitions list 0x%016" PRIx64
		     ", which is the node GUID of \"%s\"; only a port GUID makes a member, such as 0x%016" PRIx64,
		     entry->port.guid, meant->port.name, meant->port.guid);
	else if (successor &&
		 !partitions_list_guid(check->settings->file_partitions, successor->port.guid))
		warn(check,
		     "the partitions list 0x%016" PRIx64
		     " (\"%s\"), whose cable now leads to 0x%016" PRIx64
		     " (\"%s\"); if the adapter was replaced, list the new GUID",
		     entry->port.guid, entry->port.name, successor->port.guid,
		     successor->port.name);
}

static void check_guids(struct check *check)
{
	struct entry *first = check->roster->entries, *end = first + check->roster->count;
	struct guid_map by_node = { 0 }, by_place = { 0 };

	for (struct entry *entry = first; entry < end; entry++) {
		if (entry->is_absent)
			continue;
		guid_map_put(&by_node, entry->node_guid, entry);
		guid_map_put(&by_place, place_of(entry), entry);
	}
	for (struct entry *entry = first; entry < end; entry++)
		if (entry->is_absent &&
		    partitions_list_guid(check->settings->file_partitions, entry->port.guid))
			check_absent(check, entry, &by_node, &by_place);
	end_kind(check, "GUIDs in the partitions are those of nodes or of replaced adapters");
	guid_map_clear(&by_node);
	guid_map_clear(&by_place);
}

json_t *roster_check(struct roster *roster, const struct subnet_settings *settings)
{
	struct check check = { roster, settings, json_array(), 0 };

	if (!roster->is_whole || !roster->count || !settings->file_partitions->text)
		return check.warnings;
	roster_add_absent(roster, settings->file_partitions);
	if (settings->file_partitions->uses_names)
		check_patterns(&check);
	check_full_members(&check);
	check_guids(&check);
	return check.warnings;
}
