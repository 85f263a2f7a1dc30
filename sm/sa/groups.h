/* Multicast groups, their members and their MLIDs. Nothing here judges a request. */
#ifndef SM_SA_GROUPS_H
#define SM_SA_GROUPS_H

#include "sm/sa/query.h"

#define JOIN_RECEIVING (JOIN_FULL | JOIN_NON_MEMBER)
#define JOIN_ANY_FULL  (JOIN_FULL | JOIN_SEND_ONLY_FULL)

struct group {
	struct member_record record; /* without a port and its state; see group_record() */
	struct guid_map members;     /* by the GUID that joined */
	unsigned full_members;
	bool permanent; /* it does not end with its last full member */
	bool retuned;	/* while groups are configured: its members' parameters are out of date */
	size_t slot;
	/* The join for which the SA made up the MGID, and until when that may be repeated. */
	uint64_t creator_tid, repeatable_until;
};

struct member {
	LIST_ENTRY(member) of_port;
	struct group *group;
	struct sa_port *port;
	uint64_t guid; /* the port's, or an alias */
	uint8_t join_state;
	bool by_proxy;
};

struct group *group_find(const struct sa *sa, struct gid mgid);
/* NULL too if groups share it. */
struct group *group_find_mlid(const struct sa *sa, unsigned mlid);

/* Its record as hosts get it. */
struct member_record group_record(const struct sa *sa, const struct group *group);

bool group_is_visible(const struct query *query, const struct group *group);

/* An MLID for a new group, perhaps one to share; or 0. With @sparing, not one of the last few. */
unsigned groups_choose_mlid(const struct sa *sa, const struct member_record *record, bool sparing);

/* @record has an MGID that is new, and an MLID. */
struct group *group_create(struct sa *sa, const struct member_record *record, bool permanent);

/* Adds bits to the state of @guid, which is @port's, in @group. */
struct member *group_join(struct sa *sa, struct group *group, struct sa_port *port, uint64_t guid,
			  unsigned join_state, bool by_proxy);

/* Clears bits. That may free the member, and the group with all its others. */
void group_leave(struct sa *sa, struct member *member, unsigned join_state);

/* Takes out of all groups a port, or one of its GUIDs. */
void groups_drop_port(struct sa *sa, struct sa_port *port);
void groups_drop_guid(struct sa *sa, struct sa_port *port, uint64_t guid);

/* Takes a port out of the groups of partitions that it is no longer in. */
void groups_check_port(struct sa *sa, struct sa_port *port);

/* Moves the branches that lead to a port. */
void groups_attach(struct sa *sa, struct sa_port *port, struct attachment attachment);

/*
 * Creates the partitions' groups, and lets go of those that are no longer listed. IP groups follow
 * a broadcast group that has changed, and its members are told to join again.
 */
void groups_configure(struct sa *sa);
/* Tells members to join again if the latest routing changes the SL of their group. */
void groups_follow_routes(struct sa *sa);

void groups_clear(struct sa *sa);

/* Whether it is one of IPoIB's; and then, the broadcast group of its link. */
bool mgid_is_ip(struct gid mgid);
struct gid mgid_of_broadcast(struct gid mgid);

/* Gives @record the parameters that all IP groups of a link share with its broadcast group. */
void ip_group_inherit(struct member_record *record, const struct member_record *broadcast);

static inline unsigned mgid_scope(struct gid mgid)
{
	return mgid.prefix >> 48 & 0xf;
}

#endif
