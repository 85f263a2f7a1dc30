/*
 * Merges the tenants of two histories, value by value. A value that only one side has is new there
 * if the other has not seen its mark; otherwise the other has removed it. So what either side has
 * added stays, and what either has removed stays away.
 *
 * Where both have news, the later counts: a master that dies may have stored a request that nobody
 * has heard of, and that must not undo what its successor has acknowledged. So each removal leaves
 * a note under "withdrawn", which outweighs the other side's earlier grants.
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

/* NULL if it is to go. Of two at the same time, the first side's wins unless it grants more. */
static json_t *choose(const struct tenant_merge *merge, json_t *first, json_t *second)
{
	if (json_equal(first, second))
		return first;
	if (!is_news(merge, 0, first))
		return is_news(merge, 1, second) ? second : NULL;
	if (!is_news(merge, 1, second))
		return first;
	if (tenant_value_time(first) != tenant_value_time(second))
		return tenant_value_time(first) > tenant_value_time(second) ? first : second;
	return tenant_membership(second) < tenant_membership(first) ? second : first;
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

/* Whether @side has such a note that is news, and no older than the other side's @value. */
static bool has_withdrawn(const struct tenant_merge *merge, int side, uint16_t pkey, uint64_t guid,
			  const json_t *value)
{
	const json_t *note = json_object_get(table_of(merge, side, "withdrawn"),
					     tenant_key_of_member(pkey, guid).text);

	return is_news(merge, side, note) && tenant_value_time(note) >= tenant_value_time(value);
}

/* @renewal is the mark with which each side has made the tenant anew, or NULL. */
static void apply_withdrawals(const struct tenant_merge *merge, const char *key,
			      json_t *const members[2], const json_t *const renewal[2],
			      json_t *merged)
{
	uint16_t pkey = strtoul(key, NULL, 0);
	const char *guid;
	json_t *value;
	void *next;

	json_object_foreach_safe(merged, next, guid, value) {
		int other = json_object_get(members[0], guid) == value;
		json_t *theirs = json_object_get(members[other], guid);
		bool is_outdated =
			has_withdrawn(merge, other, pkey, 0, value) ||
			has_withdrawn(merge, other, 0, 0, value) ||
			has_withdrawn(merge, other, pkey, strtoull(guid, NULL, 0), value) ||
			(renewal[other] &&
			 tenant_value_time(renewal[other]) >= tenant_value_time(value));

		if (!is_outdated ||
		    (theirs && tenant_membership(theirs) >= tenant_membership(value)))
			continue;
		set_member_aside(merge, key, guid);
		if (theirs)
			json_object_set(merged, guid, theirs);
		else
			json_object_del(merged, guid);
	}
}

static const char *name_of(const json_t *tenant)
{
	return json_text_of(json_object_get(tenant, "settings"), "name");
}

/* The side whose tenant is the later of two with one P_Key, or -1 if there is only one. */
static int find_newer(const struct tenant_merge *merge, json_t *const tenants[2])
{
	json_t *first = json_object_get(tenants[0], "created"),
	       *second = json_object_get(tenants[1], "created");

	return !first || !second || json_equal(first, second) ?
		       -1 :
		       choose(merge, first, second) == second;
}

/* A new object, or NULL. Two tenants with one P_Key become one only if they have the same name. */
static json_t *merge_tenant(const struct tenant_merge *merge, const char *pkey,
			    json_t *const tenants[2])
{
	json_t *members[] = { json_object_get(tenants[0], "members"),
			      json_object_get(tenants[1], "members") };
	int side = find_newer(merge, tenants);
	const json_t *renewal[] = { NULL, NULL }, *created;
	json_t *merged, *value;
	const char *guid;

	if (side >= 0 && strcmp(name_of(tenants[0]), name_of(tenants[1])) != 0) {
		json_object_foreach(members[!side], guid, value)
			if (is_news(merge, !side, value))
				set_member_aside(merge, pkey, guid);
		return json_incref(tenants[side]);
	}
	/* The key may have gone to another customer. */
	if (side >= 0 && !is_news(merge, !side, json_object_get(tenants[!side], "created")))
		renewal[side] = json_object_get(tenants[side], "created");
	if (side < 0)
		side = !tenants[0];
	merged = json_copy(tenants[side]);
	created = json_object_get(merged, "created");
	json_object_set(merged, "settings",
			choose(merge, json_object_get(tenants[0], "settings"),
			       json_object_get(tenants[1], "settings")));
	json_object_set_new(merged, "members", merge_tables(merge, members));
	apply_withdrawals(merge, pkey, members, renewal, json_object_get(merged, "members"));
	if (tenants[!side] || json_object_size(json_object_get(merged, "members")) ||
	    (is_news(merge, side, created) &&
	     !has_withdrawn(merge, !side, strtoul(pkey, NULL, 0), 0, created)))
		return merged;
	json_decref(merged);
	return NULL;
}

/* Such a port would keep its GUID in the tenant once a later port with that GUID is deleted. */
static void drop_ports_without_members(json_t *tenants)
{
	json_t *ports = json_object_get(tenants, "ports"), *port;
	const char *id;
	void *next;

	json_object_foreach_safe(ports, next, id, port) {
		struct tenant_binding binding = tenants_binding_of(tenants, port);

		if (!json_object_get(
			    json_object_get(tenants_find(tenants, binding.pkey), "members"),
			    tenant_key_of_guid(binding.guid).text))
			json_object_del(ports, id);
	}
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
	drop_ports_without_members(merged);
	return merged;
}
