/* What partitions.conf says. Immutable once read. */
#ifndef SM_CONFIG_PARTITIONS_H
#define SM_CONFIG_PARTITIONS_H

#include "fabric/fabric.h"
#include "util/error.h"

#define PKEY_NUMBER_MASK 0x7fff
#define IPOIB_QKEY	 0x0b1b

struct report;

/* Bits: a port that is in a partition both ways has two entries in its table. */
enum membership {
	MEMBER_NONE = 0,
	MEMBER_LIMITED = 1,
	MEMBER_FULL = 2,
	MEMBER_BOTH = 3,
};

/* A multicast group that exists without members. MTU and rate are the SA's codes. */
struct partition_group {
	uint8_t mgid[16]; /* with its scope, and in an IP group with the P_Key */
	uint32_t qkey, flow_label;
	uint8_t mtu, rate, sl, tclass;
};

struct partition {
	char *name;
	uint16_t pkey; /* 15 bits */
	uint8_t sl;    /* for paths that no QoS policy speaks of */
	bool ipoib;
	bool index0;
	bool is_tenant;
	struct partition_group limits;	/* of a tenant: its MTU and rate, with or without a group */
	struct partition_group *groups; /* IPoIB's broadcast group is among them */
	size_t num_groups;
};

struct partitions {
	struct partition *list; /* the default partition, then in the order of the file */
	size_t count;
	char *path;	 /* NULL if there is no file */
	char *text;	 /* that was read; NULL for the default ones */
	bool is_found;	 /* the text lists what ports were found to hold, so there is no path */
	bool was_found;	 /* the same, until a tenant was made; each can still become one */
	bool confines;	 /* and tenants had made their members limited in the default partition */
	uint64_t digest; /* of who is in what, in this order, and of how that is enforced */
	bool uses_names; /* so config_load() adds the node name map to the digest */
	struct partition_rules *rules;
};

#define PARTITIONS_OPEN "Default=0x7fff, ipoib: ALL=full;"

/* Without a file: the default partition, with IPoIB and every port a full member. */
struct partitions *partitions_create_default(void);

/* Each gives NULL if it has added errors to @report. */
struct partitions *partitions_read(const char *path, bool allow_both, struct report *report);
struct partitions *partitions_parse(const char *name, const char *text, bool allow_both,
				    struct report *report);

/* Keeps them for one more partitions_free(), which any thread may call. */
struct partitions *partitions_hold(struct partitions *partitions);
void partitions_free(struct partitions *partitions);

/* By the lower 15 bits of @pkey; NULL if there is none. */
const struct partition *partitions_find(const struct partitions *partitions, uint16_t pkey);

/* The first that has this name, or NULL. */
const struct partition *partitions_find_name(const struct partitions *partitions, const char *name);

/* An end port, as rules see it. */
struct partition_port {
	uint64_t guid;
	enum node_type type;
	const char *name; /* its node's */
	bool is_self;	  /* it is the master's */
	bool is_virtual;
};

/*
 * The P_Keys that @port is to hold, as a new array to be freed: those of the default partition,
 * then by number, and full before limited. *@first is the partition that belongs at index 0, or 0.
 */
size_t partitions_keys_of(const struct partitions *partitions, const struct partition_port *port,
			  uint16_t **keys, uint16_t *first);

/* Whether a rule names this port GUID. */
bool partitions_list_guid(const struct partitions *partitions, uint64_t guid);

/* Whether they decide the keys of this port. Any other keeps those that it has. */
static inline bool partitions_rule_port(const struct partitions *partitions, uint64_t guid)
{
	return partitions->text &&
	       (!partitions->is_found || partitions_list_guid(partitions, guid));
}

struct listed_member {
	const struct partition *partition;
	uint64_t guid;
	enum membership membership;
	bool index0; /* by its own flag, or by the partition's */
};

/* Calls @visit for each rule that names a port GUID. Of two for one port, the later counts. */
void partitions_visit_guids(const struct partitions *partitions,
			    void (*visit)(const struct listed_member *member, void *arg),
			    void *arg);

/* IPoIB's broadcast group, or NULL. */
const struct partition_group *partition_broadcast(const struct partition *partition);

/* Words for the name patterns that match none of @names; empty if there are none. */
struct line partitions_idle_patterns(const struct partitions *partitions, const char *const *names,
				     size_t count);

/* Whether every port is a full member of the default partition, and there is no other. */
bool partitions_are_open(const struct partitions *partitions);

/* Whether a host that no rule names is a full member of the default partition. */
bool partitions_default_is_open(const struct partitions *partitions);

/* Equal for files that give the same multicast groups and SLs. */
uint64_t partitions_group_digest(const struct partitions *partitions);

/* "none", "limited", "full" or "both". */
const char *membership_name(enum membership membership);

/* What stands between a port and a partition in an event, such as "has lost". */
struct line membership_change_words(enum membership from, enum membership to);

#endif
