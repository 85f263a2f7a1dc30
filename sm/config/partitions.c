/* Puts partitions, their groups and the rules that name their members together. */
#include "sm/config/partition_rules.h"

#include <string.h>

#include "sm/config/partitions_edit.h"
#include "util/alloc.h"
#include "util/hash.h"

#define DEFAULT_MTU   4 /* 2048 bytes */
#define DEFAULT_RATE  3 /* 10 Gb/s */
#define DEFAULT_SCOPE 2 /* link-local */

#define MOST_GROUPS (LID_PERMISSIVE - LID_MULTICAST_BASE)

struct group_flags group_flags_default(void)
{
	return (struct group_flags){ .group = { .mtu = DEFAULT_MTU, .rate = DEFAULT_RATE } };
}

struct partitions *partitions_create(bool allow_both)
{
	struct partitions *partitions = xcalloc(1, sizeof(*partitions));

	partitions->rules = xcalloc(1, sizeof(*partitions->rules));
	partitions->rules->allow_both = allow_both;
	partitions->digest = allow_both;
	partitions_open(partitions, "Default", PKEY_DEFAULT);
	partitions_add_member(
		partitions, 0,
		&(struct member){ .kind = MEMBERS_ALL, .membership = MEMBER_LIMITED });
	return partitions;
}

struct partitions *partitions_create_default(void)
{
	struct partitions *partitions = partitions_create(false);
	struct group_flags flags = group_flags_default();
	struct report report = { 0 };

	partitions_add_member(partitions, 0,
			      &(struct member){ .kind = MEMBERS_ALL, .membership = MEMBER_FULL });
	partitions_add_group(partitions, 0, NULL, &flags, (struct place){ 0 });
	partitions_finish(partitions, &report);
	return partitions;
}

struct partitions *partitions_hold(struct partitions *partitions)
{
	partitions->rules->further_holders++;
	return partitions;
}

void partitions_free(struct partitions *partitions)
{
	struct partition_rules *rules;

	if (!partitions || partitions->rules->further_holders--)
		return;
	rules = partitions->rules;
	for (size_t i = 0; i < partitions->count; i++) {
		free(partitions->list[i].name);
		free(partitions->list[i].groups);
	}
	for (size_t i = 0; i < rules->count; i++)
		free(rules->list[i].pattern);
	guid_map_clear(&rules->by_guid);
	guid_map_clear(&rules->by_literal);
	guid_map_clear(&rules->by_pkey);
	guid_map_clear(&rules->by_name);
	free(rules->list);
	free(rules->drafts);
	free(rules);
	free(partitions->list);
	free(partitions->path);
	free(partitions->text);
	free(partitions);
}

const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey)
{
	uint32_t number = index_get(&partitions->rules->by_pkey, pkey & PKEY_NUMBER_MASK);

	return number ? &partitions->list[number - 1] : NULL;
}

const struct partition *partitions_find_name(const struct partitions *partitions, const char *name)
{
	uint32_t number = index_get(&partitions->rules->by_name, hash_text(0, name));

	return number && !strcmp(partitions->list[number - 1].name, name) ?
		       &partitions->list[number - 1] :
		       NULL;
}

int partitions_open(struct partitions *partitions, const char *name, uint16_t pkey)
{
	const struct partition *named = *name ? partitions_find_name(partitions, name) : NULL;
	const struct partition *known = pkey ? partitions_find(partitions, pkey) : named;
	struct partition_rules *rules = partitions->rules;

	if (known)
		return known - partitions->list;
	if (partitions->count == PKEY_NUMBER_MASK)
		return -1;
	partitions->list = xgrow(partitions->list, &rules->partition_capacity,
				 partitions->count + 1, sizeof(*partitions->list));
	partitions->list[partitions->count++] =
		(struct partition){ .name = xstrdup(name), .pkey = pkey };
	if (pkey)
		index_put(&rules->by_pkey, pkey, partitions->count);
	if (!named)
		index_put(&rules->by_name, hash_text(0, name), partitions->count);
	return partitions->count - 1;
}

void partitions_add_member(struct partitions *partitions, unsigned index,
			   const struct member *member)
{
	struct partition_rules *rules = partitions->rules;
	struct rule rule = { .guid = member->kind == MEMBERS_BY_GUID ? member->guid : 0,
			     .partition = index,
			     .kind = member->kind,
			     .membership = member->membership,
			     .index0 = member->index0 };
	struct guid_map *map = member->pattern ? &rules->by_literal : &rules->by_guid;
	uint64_t key = member->pattern ? rules_index_pattern(rules, member->pattern) : member->guid;

	if (member->kind <= MEMBERS_SELF) {
		rule.previous = rules->by_kind[member->kind];
		rules->by_kind[member->kind] = rules->count + 1;
	} else {
		rule.previous = index_get(map, key);
		index_put(map, key, rules->count + 1);
	}
	if (member->pattern) {
		rule.pattern = xstrdup(member->pattern);
		partitions->uses_names = true;
	}
	rules->list = xgrow(rules->list, &rules->capacity, rules->count + 1, sizeof(rule));
	rules->list[rules->count++] = rule;
	partitions->digest = hash_number(partitions->digest,
					 index << 8 | member->kind << 2 | member->membership);
	partitions->digest = member->pattern ? hash_text(partitions->digest, member->pattern) :
					       hash_number(partitions->digest, member->guid);
}

void partitions_add_group(struct partitions *partitions, unsigned index, const uint8_t *mgid,
			  const struct group_flags *flags, struct place place)
{
	static const uint8_t broadcast[16] = {
		0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff
	};
	unsigned scopes = flags->scopes ? flags->scopes : 1 << DEFAULT_SCOPE;
	struct draft_group draft = { flags->group, place, index };
	struct partition_rules *rules = partitions->rules;

	if (!mgid)
		partitions->list[index].ipoib = true;
	memcpy(draft.group.mgid, mgid ? mgid : broadcast, sizeof(broadcast));
	if (!flags->has_qkey && mgid_is_ip(draft.group.mgid))
		draft.group.qkey = IPOIB_QKEY;
	for (unsigned scope = 0; scopes >> scope; scope++) {
		if (!(scopes >> scope & 1))
			continue;
		draft.group.mgid[1] = (draft.group.mgid[1] & 0xf0) | scope;
		rules->drafts = xgrow(rules->drafts, &rules->draft_capacity, rules->num_drafts + 1,
				      sizeof(draft));
		rules->drafts[rules->num_drafts++] = draft;
	}
}

/* Only once all are known, so that a later explicit key never merges two partitions. */
static void number_partitions(struct partitions *partitions)
{
	uint16_t next = 1;

	for (size_t i = 0; i < partitions->count; i++) {
		struct partition *partition = &partitions->list[i];

		for (; !partition->pkey; next++)
			if (!partitions_find(partitions, next))
				partition->pkey = next;
		index_put(&partitions->rules->by_pkey, partition->pkey, i + 1);
		partitions->digest =
			hash_number(partitions->digest, partition->pkey << 1 | partition->index0);
	}
}

static int put_pkey_in_mgid(struct draft_group *draft, uint16_t pkey, struct report *report)
{
	uint8_t *mgid = draft->group.mgid;
	unsigned given = mgid[4] << 8 | mgid[5];

	if (given && (given & PKEY_NUMBER_MASK) != pkey)
		return report_error(
			report, draft->place,
			"expected 0 or the partition's key 0x%04x in an IP group's MGID, found 0x%04x",
			pkey | PKEY_FULL_MEMBER, given);
	mgid[4] = (pkey | PKEY_FULL_MEMBER) >> 8;
	mgid[5] = pkey;
	return 0;
}

/* The first mention of a group counts. @seen maps MGIDs to partitions. */
static void accept_group(struct partitions *partitions, struct draft_group *draft,
			 struct guid_map *seen, size_t *capacity, struct report *report)
{
	struct partition *partition = &partitions->list[draft->partition];
	const struct partition *holder;
	uint64_t key;

	if (mgid_is_ip(draft->group.mgid) && put_pkey_in_mgid(draft, partition->pkey, report))
		return;
	key = hash_bytes(0, draft->group.mgid, sizeof(draft->group.mgid));
	holder = guid_map_get(seen, key);
	if (holder && holder != partition)
		report_add(report, LOG_ERR, draft->place,
			   "this group is already in partition 0x%04x, and can be in only one",
			   holder->pkey);
	if (holder)
		return;
	if (seen->count == MOST_GROUPS)
		report_add(report, LOG_ERR, draft->place,
			   "a subnet has multicast LIDs for only %u groups", MOST_GROUPS);
	guid_map_put(seen, key, partition);
	partition->groups =
		xgrow(partition->groups, capacity, partition->num_groups + 1, sizeof(draft->group));
	partition->groups[partition->num_groups++] = draft->group;
}

void partitions_finish(struct partitions *partitions, struct report *report)
{
	size_t *capacities = xcalloc(partitions->count, sizeof(*capacities));
	struct partition_rules *rules = partitions->rules;
	struct guid_map seen = { 0 };

	partitions_add_member(partitions, 0,
			      &(struct member){ .kind = MEMBERS_SELF, .membership = MEMBER_FULL });
	number_partitions(partitions);
	for (size_t i = 0; i < rules->num_drafts; i++)
		accept_group(partitions, &rules->drafts[i], &seen,
			     &capacities[rules->drafts[i].partition], report);
	guid_map_clear(&seen);
	free(capacities);
	free(rules->drafts);
	rules->drafts = NULL;
}

bool partitions_list_guid(const struct partitions *partitions, uint64_t guid)
{
	return index_get(&partitions->rules->by_guid, guid);
}

void partitions_visit_guids(const struct partitions *partitions,
			    void (*visit)(const struct listed_member *member, void *arg), void *arg)
{
	const struct partition_rules *rules = partitions->rules;

	for (const struct rule *rule = rules->list; rule < rules->list + rules->count; rule++) {
		const struct partition *partition = &partitions->list[rule->partition];

		if (rule->guid)
			visit(&(struct listed_member){ partition, rule->guid, rule->membership,
						       rule->index0 || partition->index0 },
			      arg);
	}
}

const struct partition_group *partition_broadcast(const struct partition *partition)
{
	for (size_t i = 0; i < partition->num_groups; i++)
		if (partition_group_is_broadcast(&partition->groups[i]))
			return &partition->groups[i];
	return NULL;
}

bool partitions_default_is_open(const struct partitions *partitions)
{
	const struct partition_rules *rules = partitions->rules;
	const struct rule *last = NULL;

	for (const struct rule *rule = rules->list; rule < rules->list + rules->count; rule++)
		if (!rule->partition && (rule->kind == MEMBERS_ALL || rule->kind == MEMBERS_CAS))
			last = rule;
	return last && last->membership & MEMBER_FULL;
}

bool partitions_are_open(const struct partitions *partitions)
{
	const struct partition_rules *rules = partitions->rules;
	uint32_t last_for_all = rules->by_kind[MEMBERS_ALL];

	if (partitions->count > 1)
		return false;
	for (size_t i = last_for_all - 1; i < rules->count; i++)
		if (!(rules->list[i].membership & MEMBER_FULL))
			return false;
	return true;
}

uint64_t partitions_group_digest(const struct partitions *partitions)
{
	uint64_t digest = 0;

	for (const struct partition *partition = partitions->list;
	     partition < partitions->list + partitions->count; partition++) {
		for (const struct partition_group *group = partition->groups;
		     group && group < partition->groups + partition->num_groups; group++) {
			uint8_t codes[] = { group->mtu, group->rate, group->sl, group->tclass };

			digest = hash_bytes(digest, group->mgid, sizeof(group->mgid));
			digest = hash_bytes(digest, codes, sizeof(codes));
			digest = hash_number(digest,
					     (uint64_t)group->qkey << 32 | group->flow_label);
		}
		if (partition->sl)
			digest = hash_number(digest, partition->pkey << 4 | partition->sl);
	}
	return digest;
}

const char *membership_name(enum membership membership)
{
	static const char *const names[] = { "none", "limited", "full", "both" };

	return names[membership];
}

struct line membership_change_words(enum membership from, enum membership to)
{
	struct line words = { "has lost" };

	if (to && !from)
		line_format(&words, "has gained %s membership of", membership_name(to));
	else if (to)
		line_format(&words, "has gone from %s to %s in", membership_name(from),
			    membership_name(to));
	return words;
}
