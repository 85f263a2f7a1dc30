/* The inside of a set of partitions, for its reader. */
#ifndef SM_CONFIG_PARTITION_RULES_H
#define SM_CONFIG_PARTITION_RULES_H

#include "sm/config/partitions.h"
#include "util/report.h"

#define IPOIB_QKEY 0x0b1b

/* The first three are enum node_type. */
enum member_kind {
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
};

/* What follows a partition's name, or an MGID. */
struct group_flags {
	struct partition_group group; /* without its MGID */
	uint16_t scopes;	      /* a bit for each */
	bool has_qkey;
};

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

static inline bool mgid_is_ip(const uint8_t *mgid)
{
	return (mgid[2] == 0x40 || mgid[2] == 0x60) && mgid[3] == 0x1b;
}

#endif
