/* Who would gain and lose what. */
#include "sm/daemon/membership/entries.h"

#include "util/json.h"

#define CHANGES_LISTED 10000
/* Fewer withdrawals than this are an ordinary edit, however small the subnet. */
#define MANY_WITHDRAWALS 32

struct tally {
	size_t held, lost;
};

struct comparison {
	const struct roster *roster;
	const struct subnet_settings *settings;
	json_t *changes;
	size_t count, gained;
	struct tally all, tenants; /* the second leaves out the default partition */
	bool ends_partition;
};

static void count_change(struct comparison *comparison, uint16_t pkey, enum membership from,
			 enum membership to)
{
	bool is_lost = from && (!to || (from & MEMBER_FULL && !(to & MEMBER_FULL)));

	comparison->gained += !from;
	comparison->all.held += !!from;
	comparison->all.lost += is_lost;
	if ((pkey & PKEY_NUMBER_MASK) == PKEY_DEFAULT)
		return;
	comparison->tenants.held += !!from;
	comparison->tenants.lost += is_lost;
	comparison->ends_partition |=
		!to && !partitions_find(comparison->settings->partitions, pkey);
}

static void note_change(struct comparison *comparison, const struct entry *entry, uint16_t pkey,
			enum membership from, enum membership to)
{
	const struct partitions *naming =
		to ? comparison->settings->partitions : comparison->roster->partitions;
	json_t *change;

	count_change(comparison, pkey, from, to);
	if (from == to || comparison->count++ >= CHANGES_LISTED)
		return;
	change = entry_json(entry);
	json_object_set_new(change, "pkey", pkey_json(pkey));
	json_object_set_new(change, "partition", partition_name_json(naming, pkey));
	json_object_set_new(change, "from", json_string(membership_name(from)));
	json_object_set_new(change, "to", json_string(membership_name(to)));
	json_array_append_new(comparison->changes, change);
}

/* A member both ways has two keys in a row. */
static bool begins_partition(const struct key_list *list, size_t index)
{
	return !index || (list->keys[index] ^ list->keys[index - 1]) & PKEY_NUMBER_MASK;
}

static void compare_port(struct comparison *comparison, const struct entry *entry)
{
	struct key_list old = entry_keys(comparison->roster, entry), fresh;
	struct partition_port port = entry_port_under(entry, comparison->settings);

	fresh = key_list_of(comparison->settings->partitions, &port);
	for (size_t i = 0; i < old.count; i++)
		if (begins_partition(&old, i))
			note_change(comparison, entry, old.keys[i],
				    key_list_membership(&old, old.keys[i]),
				    key_list_membership(&fresh, old.keys[i]));
	for (size_t i = 0; i < fresh.count; i++)
		if (begins_partition(&fresh, i) && !key_list_membership(&old, fresh.keys[i]))
			note_change(comparison, entry, fresh.keys[i], MEMBER_NONE,
				    key_list_membership(&fresh, fresh.keys[i]));
	key_list_clear(&old);
	key_list_clear(&fresh);
}

static struct line judge(const struct comparison *comparison)
{
	const struct tally *all = &comparison->all, *tenants = &comparison->tenants;
	struct line words = { "" };

	/* The first partitions take full membership of the default one from nearly all. */
	if (!tenants->held && partitions_are_open(comparison->roster->partitions))
		return words;
	if (comparison->ends_partition && !comparison->gained && 2 * tenants->lost > tenants->held)
		line_format(&words, "%zu of the %zu memberships outside the default partition",
			    tenants->lost, tenants->held);
	else if (all->lost >= MANY_WITHDRAWALS && 4 * all->lost > all->held)
		line_format(&words, "%zu of %zu memberships", all->lost, all->held);
	return words;
}

struct line roster_compare(struct roster *roster, const struct subnet_settings *settings,
			   json_t *reply)
{
	struct comparison comparison = { .roster = roster,
					 .settings = settings,
					 .changes = json_array() };

	roster_add_absent(roster, roster->partitions);
	roster_add_absent(roster, settings->partitions);
	for (size_t i = 0; i < roster->count; i++)
		if (partitions_rule_port(settings->partitions, roster->entries[i].port.guid))
			compare_port(&comparison, &roster->entries[i]);
	json_object_set_new(reply, "memberships", comparison.changes);
	json_set_count(reply, "membership_count", comparison.count);
	return judge(&comparison);
}
