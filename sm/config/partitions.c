/*
 * Partitions and the rules that name their members. Rules are chained by what they match, so that
 * a port's keys cost what applies to that port, however long the file is.
 */
#include "sm/config/partition_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"

#define DEFAULT_MTU   4 /* 2048 bytes */
#define DEFAULT_RATE  3 /* 10 Gb/s */
#define DEFAULT_SCOPE 2 /* link-local */

#define MOST_GROUPS (LID_PERMISSIVE - LID_MULTICAST_BASE)

/* Maps and chains hold an index plus one, so that 0 is none. */
struct rule {
	char *pattern;
	uint32_t previous;
	uint16_t partition;
	uint8_t membership;
};

struct draft_group {
	struct partition_group group;
	struct place place;
	uint16_t partition;
};

struct partition_rules {
	struct rule *list;
	size_t count, capacity;
	uint32_t by_kind[MEMBERS_SELF + 1];
	struct guid_map by_guid;
	struct guid_map by_prefix; /* of a pattern, up to its first wildcard */
	struct guid_map by_pkey, by_name;
	size_t partition_capacity;
	struct draft_group *drafts;
	size_t num_drafts, draft_capacity;
	bool allow_both;
};

static uint32_t index_get(const struct guid_map *map, uint64_t key)
{
	return (uintptr_t)guid_map_get(map, key);
}

static void index_put(struct guid_map *map, uint64_t key, uint32_t number)
{
	guid_map_put(map, key, (void *)(uintptr_t)number); /* NOLINT(performance-no-int-to-ptr) */
}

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

void partitions_free(struct partitions *partitions)
{
	struct partition_rules *rules;

	if (!partitions)
		return;
	rules = partitions->rules;
	for (size_t i = 0; i < partitions->count; i++) {
		free(partitions->list[i].name);
		free(partitions->list[i].groups);
	}
	for (size_t i = 0; i < rules->count; i++)
		free(rules->list[i].pattern);
	guid_map_clear(&rules->by_guid);
	guid_map_clear(&rules->by_prefix);
	guid_map_clear(&rules->by_pkey);
	guid_map_clear(&rules->by_name);
	free(rules->list);
	free(rules->drafts);
	free(rules);
	free(partitions->list);
	free(partitions->path);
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

/* Each step gives the hash of one more character, and never 0. */
static uint64_t extend_prefix(uint64_t hash, char next)
{
	return hash_number(hash, (unsigned char)next);
}

#define EMPTY_PREFIX 1

static uint64_t prefix_of(const char *pattern)
{
	uint64_t hash = EMPTY_PREFIX;

	for (; !strchr("*?[\\", *pattern); pattern++)
		hash = extend_prefix(hash, *pattern);
	return hash;
}

void partitions_add_member(struct partitions *partitions, unsigned index,
			   const struct member *member)
{
	struct partition_rules *rules = partitions->rules;
	struct rule rule = { .partition = index, .membership = member->membership };
	struct guid_map *map = member->pattern ? &rules->by_prefix : &rules->by_guid;
	uint64_t key = member->pattern ? prefix_of(member->pattern) : member->guid;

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

/* Each is a partition's index above a rule's, so that sorting puts them in the file's order. */
struct matches {
	uint64_t *list;
	size_t count, capacity;
};

static void match_chain(const struct partition_rules *rules, uint32_t number, const char *name,
			struct matches *matches)
{
	for (; number; number = rules->list[number - 1].previous) {
		const struct rule *rule = &rules->list[number - 1];

		if (rule->pattern && fnmatch(rule->pattern, name, 0) != 0)
			continue;
		matches->list = xgrow(matches->list, &matches->capacity, matches->count + 1,
				      sizeof(*matches->list));
		matches->list[matches->count++] = (uint64_t)rule->partition << 32 | (number - 1);
	}
}

static int compare_matches(const void *a, const void *b)
{
	uint64_t one = *(const uint64_t *)a, other = *(const uint64_t *)b;

	return (one > other) - (one < other);
}

static struct matches match_port(const struct partition_rules *rules, const struct port *port,
				 const char *name, bool is_self)
{
	struct matches matches = { 0 };
	uint64_t prefix = EMPTY_PREFIX;

	matches.list = xgrow(NULL, &matches.capacity, 1, sizeof(*matches.list));
	match_chain(rules, rules->by_kind[MEMBERS_ALL], name, &matches);
	match_chain(rules, rules->by_kind[port->node->type], name, &matches);
	match_chain(rules, is_self ? rules->by_kind[MEMBERS_SELF] : 0, name, &matches);
	match_chain(rules, index_get(&rules->by_guid, port->guid), name, &matches);
	for (const char *next = name; rules->by_prefix.count; next++) {
		match_chain(rules, index_get(&rules->by_prefix, prefix), name, &matches);
		if (!*next)
			break;
		prefix = extend_prefix(prefix, *next);
	}
	qsort(matches.list, matches.count, sizeof(*matches.list), compare_matches);
	return matches;
}

size_t partitions_keys_of(const struct partitions *partitions, const struct port *port,
			  const char *name, bool is_self, uint16_t **keys)
{
	const struct partition_rules *rules = partitions->rules;
	struct matches matches = match_port(rules, port, name, is_self);
	unsigned membership = MEMBER_NONE;
	size_t count = 0;

	*keys = xcalloc(2 * matches.count + 1, sizeof(**keys));
	for (size_t i = 0; i < matches.count; i++) {
		const struct rule *rule = &rules->list[(uint32_t)matches.list[i]];
		uint16_t pkey = partitions->list[rule->partition].pkey;

		/* The last rule wins. The very last is ours, and only makes the master a full
		 * member. */
		if (membership != MEMBER_BOTH || rule != &rules->list[rules->count - 1])
			membership = rule->membership;
		if (i + 1 < matches.count && matches.list[i + 1] >> 32 == rule->partition)
			continue;
		if (membership & MEMBER_FULL)
			(*keys)[count++] = pkey | PKEY_FULL_MEMBER;
		if (membership == MEMBER_LIMITED ||
		    (membership == MEMBER_BOTH && rules->allow_both))
			(*keys)[count++] = pkey;
		membership = MEMBER_NONE;
	}
	free(matches.list);
	return count;
}

/* Returns how many patterns @name is the first to match. */
static size_t mark_patterns(const struct partition_rules *rules, const char *name, bool *matched)
{
	uint64_t prefix = EMPTY_PREFIX;
	size_t count = 0;

	for (const char *next = name;; prefix = extend_prefix(prefix, *next++)) {
		for (uint32_t number = index_get(&rules->by_prefix, prefix); number;
		     number = rules->list[number - 1].previous) {
			if (matched[number - 1] ||
			    fnmatch(rules->list[number - 1].pattern, name, 0) != 0)
				continue;
			matched[number - 1] = true;
			count++;
		}
		if (!*next)
			return count;
	}
}

struct error partitions_idle_patterns(const struct partitions *partitions, char *const *names,
				      size_t count)
{
	const struct partition_rules *rules = partitions->rules;
	bool *matched = xcalloc(rules->count, sizeof(*matched));
	struct error words = { "" }, others = { "" };
	const struct rule *first = rules->list;
	size_t idle = 0;

	for (size_t i = 0; i < rules->count; i++)
		idle += rules->list[i].pattern != NULL;
	for (size_t i = 0; i < count && idle; i++)
		idle -= mark_patterns(rules, names[i], matched);
	while (idle && (!first->pattern || matched[first - rules->list]))
		first++;
	if (idle > 1)
		error_format(&others, ", nor %zu more pattern%s", idle - 1, plural(idle - 1));
	if (idle)
		error_format(
			&words,
			"no node's name matches \"%.64s\" in partition 0x%04x%s; a pattern must match the whole name",
			first->pattern, partitions->list[first->partition].pkey, others.text);
	free(matched);
	return words;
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
