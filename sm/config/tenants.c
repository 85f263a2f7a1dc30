/* Reads the tenants, and lays them over the partitions of the file. */
#include "sm/config/tenants.h"

#include <string.h>

#include "sm/config/partition_rules.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

struct tenant_key tenant_key_of_pkey(uint16_t pkey)
{
	struct tenant_key key;

	snprintf(key.text, sizeof(key.text), "0x%04x", pkey & PKEY_NUMBER_MASK);
	return key;
}

struct tenant_key tenant_key_of_guid(uint64_t guid)
{
	struct tenant_key key;

	snprintf(key.text, sizeof(key.text), "0x%016" PRIx64, guid);
	return key;
}

struct tenant_key tenant_key_of_member(uint16_t pkey, uint64_t guid)
{
	struct tenant_key key;

	snprintf(key.text, sizeof(key.text), "0x%04x/0x%016" PRIx64, pkey & PKEY_NUMBER_MASK, guid);
	return key;
}

json_t *tenants_find(const json_t *tenants, uint16_t pkey)
{
	return json_object_get(json_object_get(tenants, "partitions"),
			       tenant_key_of_pkey(pkey).text);
}

const char *tenant_value_text(const json_t *value)
{
	const char *blank = json_is_string(value) ? strchr(json_string_value(value), ' ') : NULL;

	return blank ? blank + 1 : "";
}

int64_t tenant_value_time(const json_t *value)
{
	const char *mark =
		json_is_string(value) ? json_string_value(value) : json_text_of(value, "mark");
	const char *colon = memrchr(mark, ':', strcspn(mark, " "));

	return colon ? strtoll(colon + 1, NULL, 10) : 0;
}

enum membership tenant_membership(const json_t *value)
{
	if (!value)
		return MEMBER_NONE;
	return strncmp(tenant_value_text(value), "full", strlen("full")) ? MEMBER_LIMITED :
									   MEMBER_FULL;
}

bool tenant_member_has_index0(const json_t *value)
{
	return strstr(tenant_value_text(value), " index0");
}

uint16_t tenants_pkey_of_network(const json_t *tenants, const char *id)
{
	return strtoul(tenant_value_text(json_object_get(json_object_get(tenants, "networks"), id)),
		       NULL, 0);
}

struct tenant_binding tenants_binding_of(const json_t *tenants, const json_t *port)
{
	char *rest;
	uint64_t guid = strtoull(tenant_value_text(port), &rest, 0);

	rest += *rest == ' ';
	return (struct tenant_binding){ guid, tenants_pkey_of_network(tenants, rest), rest };
}

/* Not finished, so that more can be added. */
static struct partitions *copy_of(const struct partitions *file)
{
	struct partitions *copy = partitions_create(file->rules->allow_both);
	const struct rule *last = file->rules->list + file->rules->count - 1;

	for (const struct partition *from = file->list; from < file->list + file->count; from++) {
		int index = partitions_open(copy, from->name, from->pkey);

		copy->list[index].sl = from->sl;
		copy->list[index].ipoib = from->ipoib;
		copy->list[index].index0 = from->index0;
		for (size_t i = 0; i < from->num_groups; i++)
			partitions_add_group(
				copy, index, from->groups[i].mgid,
				&(struct group_flags){ from->groups[i],
						       1 << (from->groups[i].mgid[1] & 0xf), true },
				(struct place){ 0 });
	}
	for (const struct rule *rule = file->rules->list + 1; rule < last; rule++)
		partitions_add_member(copy, rule->partition,
				      &(struct member){ .kind = rule->kind,
							.membership = rule->membership,
							.guid = rule->guid,
							.pattern = rule->pattern });
	copy->path = file->path ? xstrdup(file->path) : NULL;
	copy->text = xstrdup(file->text ? file->text : PARTITIONS_OPEN);
	copy->digest = hash_number(copy->digest, file->digest);
	return copy;
}

static void add_members(struct partitions *all, unsigned index, json_t *members, bool confines)
{
	const char *guid;
	json_t *value;

	json_object_foreach(members, guid, value) {
		struct member member = { .kind = MEMBERS_BY_GUID,
					 .membership = tenant_membership(value),
					 .guid = strtoull(guid, NULL, 0),
					 .index0 = tenant_member_has_index0(value) };

		if (!member.guid)
			continue;
		if (confines)
			partitions_add_member(all, 0,
					      &(struct member){ .kind = MEMBERS_BY_GUID,
								.membership = MEMBER_LIMITED,
								.guid = member.guid });
		partitions_add_member(all, index, &member);
	}
}

static void add_tenant(struct partitions *all, uint16_t pkey, const json_t *tenant, bool confines)
{
	const json_t *settings = json_object_get(tenant, "settings");
	struct group_flags flags = { .group = { .mtu = json_number_of(settings, "mtu") & 7,
						.rate = json_number_of(settings, "rate") & 0x3f,
						.sl = json_number_of(settings, "sl") & 0xf } };
	int index = partitions_open(all, json_text_of(settings, "name"), pkey);

	if (index < 0)
		return;
	free(all->list[index].name);
	all->list[index].name = xstrdup(json_text_of(settings, "name"));
	all->list[index].is_tenant = true;
	all->list[index].limits = flags.group;
	all->list[index].sl = flags.group.sl;
	if (json_flag_of(settings, "ipoib"))
		partitions_add_group(all, index, NULL, &flags, (struct place){ 0 });
	add_members(all, index, json_object_get(tenant, "members"), confines);
}

/* In the order of their keys, since that of an object differs from one manager to the next. */
static struct partitions *lay_over(const struct partitions *file, const json_t *tenants, bool joins,
				   struct report *report)
{
	json_t **by_pkey = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*by_pkey)), *tenant;
	struct partitions *all = copy_of(file);
	const char *key;

	json_object_foreach(json_object_get(tenants, "partitions"), key, tenant)
		by_pkey[strtoul(key, NULL, 0) & PKEY_NUMBER_MASK] = tenant;
	for (unsigned pkey = 1; pkey < PKEY_DEFAULT; pkey++)
		if (by_pkey[pkey] && (joins || !partitions_find(file, pkey)))
			add_tenant(all, pkey, by_pkey[pkey], !file->text || file->confines);
	free(by_pkey);
	partitions_finish(all, report);
	return all;
}

struct partitions *tenants_lay_over(const struct partitions *file, const json_t *tenants,
				    struct report *report)
{
	return lay_over(file, tenants, false, report);
}

struct partitions *tenants_join_found(const struct partitions *found, const json_t *tenants)
{
	struct report unused = { 0 };
	struct partitions *all = lay_over(found, tenants, true, &unused);

	report_clear(&unused);
	return all;
}

/* The last rule counts. */
static enum membership default_membership(const struct partition_rules *rules, uint64_t guid)
{
	for (uint32_t number = index_get(&rules->by_guid, guid); number;
	     number = rules->list[number - 1].previous)
		if (!rules->list[number - 1].partition)
			return rules->list[number - 1].membership;
	return MEMBER_NONE;
}

bool tenants_share_default(const struct partitions *partitions)
{
	const struct partition_rules *rules = partitions->rules;
	bool has_two = false, has_full = false;
	unsigned first = 0;

	for (const struct rule *rule = rules->list; rule < rules->list + rules->count; rule++) {
		if (!partitions->list[rule->partition].is_tenant)
			continue;
		first = first ? first : rule->partition;
		has_two |= first != rule->partition;
		has_full = has_full || default_membership(rules, rule->guid) & MEMBER_FULL;
	}
	return has_two && has_full;
}

size_t tenants_count_clashes(const struct partitions *file, const json_t *tenants,
			     struct line *example)
{
	size_t count = 0;
	const char *key;
	json_t *tenant;

	json_object_foreach(json_object_get(tenants, "partitions"), key, tenant) {
		const char *name = json_text_of(json_object_get(tenant, "settings"), "name");
		bool has_key = partitions_find(file, strtoul(key, NULL, 0));

		if ((has_key || partitions_find_name(file, name)) && !count++)
			line_format(example,
				    "the partitions file has the %s of the tenant \"%s\" (%s)",
				    has_key ? "P_Key" : "name", name, key);
	}
	return count;
}

static void visit_news(const json_t *tenants, const json_t *others,
		       void (*visit)(uint64_t guid, void *arg), void *arg)
{
	const char *key, *guid;
	json_t *tenant, *value;

	json_object_foreach(json_object_get(tenants, "partitions"), key, tenant) {
		json_t *members = json_object_get(tenant, "members");
		const json_t *theirs = json_object_get(
			json_object_get(json_object_get(others, "partitions"), key), "members");

		if (members == theirs)
			continue;
		json_object_foreach(members, guid, value)
			if (!json_equal(value, json_object_get(theirs, guid)))
				visit(strtoull(guid, NULL, 0), arg);
	}
}

void tenants_visit_changed(const json_t *before, const json_t *after,
			   void (*visit)(uint64_t guid, void *arg), void *arg)
{
	visit_news(before, after, visit, arg);
	visit_news(after, before, visit, arg);
}
