/*
 * Merges the tenants of two histories, value by value. A value that only one side has is new there
 * if the other has not seen its mark; otherwise the other has removed it. So what either side has
 * added stays, and what either has removed stays away.
 *
 * A side that is told to remove a member which it has never had leaves a note under "withdrawn".
 * That outweighs the other side's grant, whichever came first.
 */
#include "sm/policy/draft.h"

#include <string.h>

#include "sm/config/tenants.h"
#include "util/json.h"

struct tenant_merge {
	const struct policy *const *sides;
	void (*set_aside)(const char *what, void *arg);
	void *arg;
};

/* @value is a mark, begins with one, or is an object with a "mark". */
static bool has_seen(const struct policy *policy, const json_t *value)
{
	const char *mark =
		json_is_string(value) ? json_string_value(value) : json_text_of(value, "mark");
	size_t length = strcspn(mark, ":");
	char run[sizeof(((struct policy_author *)NULL)->run)];

	snprintf(run, sizeof(run), "%.*s", (int)length, mark);
	return !mark[length] || json_number_of(json_object_get(policy->json, "clock"), run) >=
					strtoll(mark + length + 1, NULL, 10);
}

static bool is_news(const struct tenant_merge *merge, int side, const json_t *value)
{
	return value && !has_seen(merge->sides[!side], value);
}

/* NULL if it is to go. Where both are new, the first side wins unless it grants more. */
static json_t *choose(const struct tenant_merge *merge, json_t *first, json_t *second)
{
	if (json_equal(first, second))
		return first;
	if (!is_news(merge, 0, first))
		return is_news(merge, 1, second) ? second : NULL;
	return is_news(merge, 1, second) && tenant_membership(second) < tenant_membership(first) ?
		       second :
		       first;
}

static json_t *merge_tables(const struct tenant_merge *merge, json_t *const tables[2])
{
	json_t *merged = json_object(), *value;
	const char *key;

	for (int side = 0; side < 2; side++)
		json_object_foreach(tables[side], key, value)
			json_object_set(merged, key,
					choose(merge, json_object_get(tables[0], key),
					       json_object_get(tables[1], key)));
	return merged;
}

static json_t *table_of(const struct tenant_merge *merge, int side, const char *name)
{
	return json_object_get(merge->sides[side]->settings->tenants, name);
}

static void set_member_aside(const struct tenant_merge *merge, const char *pkey, const char *guid)
{
	struct line what = { "" };

	line_format(&what, "%s as a member of the tenant %s, which only one side had", guid, pkey);
	merge->set_aside(what.text, merge->arg);
}

static bool has_withdrawn(const struct tenant_merge *merge, int side, const char *pkey,
			  uint64_t guid)
{
	return is_news(merge, side,
		       json_object_get(table_of(merge, side, "withdrawn"),
				       tenant_key_of_member(strtoul(pkey, NULL, 0), guid).text));
}

static void apply_withdrawals(const struct tenant_merge *merge, const char *pkey,
			      json_t *const members[2], json_t *merged)
{
	const char *guid;
	json_t *value;
	void *next;

	json_object_foreach_safe(merged, next, guid, value) {
		int other = json_object_get(members[0], guid) != NULL;

		if (json_object_get(members[other], guid) ||
		    !(has_withdrawn(merge, other, pkey, 0) ||
		      has_withdrawn(merge, other, pkey, strtoull(guid, NULL, 0))))
			continue;
		set_member_aside(merge, pkey, guid);
		json_object_del(merged, guid);
	}
}

/*
 * The side whose tenant is the only one to stay, or -1. Two tenants with one P_Key must not become
 * one, unless both sides have just made it, and under the same name.
 */
static int sole_survivor(const struct tenant_merge *merge, json_t *const tenants[2])
{
	const json_t *created[] = { json_object_get(tenants[0], "created"),
				    json_object_get(tenants[1], "created") };

	if (!tenants[0] || !tenants[1] || json_equal(created[0], created[1]))
		return -1;
	if (is_news(merge, 0, created[0]) != is_news(merge, 1, created[1]))
		return is_news(merge, 1, created[1]);
	return strcmp(json_text_of(json_object_get(tenants[0], "settings"), "name"),
		      json_text_of(json_object_get(tenants[1], "settings"), "name")) ?
		       0 :
		       -1;
}

/* A new object, or NULL. */
static json_t *merge_tenant(const struct tenant_merge *merge, const char *pkey,
			    json_t *const tenants[2])
{
	json_t *members[] = { json_object_get(tenants[0], "members"),
			      json_object_get(tenants[1], "members") };
	int side = sole_survivor(merge, tenants);
	json_t *merged, *value;
	const char *guid;

	if (side >= 0) {
		json_object_foreach(members[!side], guid, value)
			if (is_news(merge, !side, value))
				set_member_aside(merge, pkey, guid);
		return json_incref(tenants[side]);
	}
	side = !tenants[0];
	merged = json_copy(tenants[side]);
	json_object_set(merged, "settings",
			choose(merge, json_object_get(tenants[0], "settings"),
			       json_object_get(tenants[1], "settings")));
	json_object_set_new(merged, "members", merge_tables(merge, members));
	apply_withdrawals(merge, pkey, members, json_object_get(merged, "members"));
	if (tenants[!side] || json_object_size(json_object_get(merged, "members")) ||
	    (is_news(merge, side, json_object_get(merged, "created")) &&
	     !has_withdrawn(merge, !side, pkey, 0)))
		return merged;
	json_decref(merged);
	return NULL;
}

json_t *merge_tenants(const struct policy *const sides[2],
		      void (*set_aside)(const char *what, void *arg), void *arg)
{
	static const char *const tables[] = { "networks", "ports", "withdrawn" };
	const struct tenant_merge merge = { sides, set_aside, arg };
	json_t *lists[] = { table_of(&merge, 0, "partitions"), table_of(&merge, 1, "partitions") };
	json_t *merged, *partitions, *tenant;
	const char *pkey;

	if (!sides[0]->settings->tenants && !sides[1]->settings->tenants)
		return NULL;
	partitions = json_object();
	for (int side = 0; side < 2; side++)
		json_object_foreach(lists[side], pkey, tenant)
			if (!side || !json_object_get(lists[0], pkey))
				json_object_set_new(
					partitions, pkey,
					merge_tenant(
						&merge, pkey,
						(json_t *[]){ json_object_get(lists[0], pkey),
							      json_object_get(lists[1], pkey) }));
	merged = json_pack("{s:o}", "partitions", partitions);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		json_object_set_new(
			merged, tables[i],
			merge_tables(&merge, (json_t *[]){ table_of(&merge, 0, tables[i]),
							   table_of(&merge, 1, tables[i]) }));
	return merged;
}
