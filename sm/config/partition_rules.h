/* The inside of a set of partitions, for the files that read, match, write and merge them. */
#ifndef SM_CONFIG_PARTITION_RULES_H
#define SM_CONFIG_PARTITION_RULES_H

#include <stdio.h>

#include "sm/config/partitions.h"
#include "util/report.h"

/* Those of physical ports are enum node_type. They go into digests, so none may change. */
enum member_kind {
	MEMBERS_VCAS,
	MEMBERS_CAS = NODE_CA,
	MEMBERS_SWITCHES = NODE_SWITCH,
	MEMBERS_ROUTERS = NODE_ROUTER,
	MEMBERS_ALL,
	MEMBERS_SELF,
	MEMBERS_BY_GUID,
	MEMBERS_BY_NAME,
};

struct member {
	enum member_kind kind;
	enum membership membership;
	uint64_t guid;
	const char *pattern;
	bool index0; /* which outranks that of any partition */
};

/* What follows a partition's name, or an MGID. */
struct group_flags {
	struct partition_group group; /* without its MGID */
	uint16_t scopes;	      /* a bit for each */
	bool has_qkey;
};

/* Maps and chains hold an index plus one, so that 0 is none. */
struct rule {
	char *pattern;
	uint64_t guid;
	uint32_t previous;
	uint16_t partition;
	uint8_t kind;
	uint8_t membership : 7, index0 : 1;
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
	struct guid_map by_literal; /* the longest part of a pattern that has no wildcard */
	uint64_t literal_lengths;   /* a bit for each that occurs */
	struct guid_map by_pkey, by_name;
	size_t partition_capacity;
	struct draft_group *drafts;
	size_t num_drafts, draft_capacity;
	bool allow_both;
	_Atomic int further_holders;
};

static inline uint32_t index_get(const struct guid_map *map, uint64_t key)
{
	return (uintptr_t)guid_map_get(map, key);
}

static inline void index_put(struct guid_map *map, uint64_t key, uint32_t number)
{
	guid_map_put(map, key, (void *)(uintptr_t)number); /* NOLINT(performance-no-int-to-ptr) */
}

/* Returns the key in by_literal under which @pattern belongs. */
uint64_t rules_index_pattern(struct partition_rules *rules, const char *pattern);

struct group_flags group_flags_default(void);

/* The default partition, in which all are limited members. */
struct partitions *partitions_create(bool allow_both);

/*
 * The index of the partition with this key or, if that is 0, with this name. It is added if need
 * be. Returns -1 if there are no keys left.
 */
int partitions_open(struct partitions *partitions, const char *name, uint16_t pkey);

void partitions_add_member(struct partitions *partitions, unsigned index,
			   const struct member *member);

/* A NULL @mgid stands for IPoIB's broadcast group. */
void partitions_add_group(struct partitions *partitions, unsigned index, const uint8_t *mgid,
			  const struct group_flags *flags, struct place place);

/* Numbers the partitions that have no key, and completes and checks the groups. */
void partitions_finish(struct partitions *partitions, struct report *report);

/* The rules that the text gave, sorted by partition but otherwise in their order. */
struct rule_index {
	struct rule *rules;
	size_t *first; /* by partition, and one more */
};

struct rule_index rule_index_create(const struct partitions *partitions);
void rule_index_clear(struct rule_index *index);

/* Such as "ALL_CAS". Only for the kinds that have one. */
const char *member_keyword(enum member_kind kind);

/* Prints the statements that define @partition with these members. */
void partition_write(FILE *out, const struct partition *partition, const struct rule *rules,
		     size_t count);

static inline bool mgid_is_ip(const uint8_t *mgid)
{
	return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

#endif
