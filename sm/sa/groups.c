/* Keeps groups and members, gives out MLIDs, and tells multicast/ who is where. */
#include "sm/sa/groups.h"

#include <search.h>
#include <string.h>

#include "sm/ports/pkeys.h"
#include "sm/sa/reports.h"
#include "sm/sa/reregistration.h"

#define SIGNATURE_SHIFT 32
#define SIGNATURE_MASK	(UINT64_C(0xffff) << SIGNATURE_SHIFT)
#define SIGNATURE_IPV4	(UINT64_C(0x401b) << SIGNATURE_SHIFT)
#define SIGNATURE_IPV6	(UINT64_C(0x601b) << SIGNATURE_SHIFT)
#define BROADCAST_GUID	UINT32_MAX

/* The lower half of ff02::1:ffXX:XXXX, without the host's 24 bits. */
#define SOLICITED_NODE 0x1ff

/* The solicited-node groups of a link share this many MLIDs, so a host hears few others. */
#define SHARED_MLIDS 16

/* One MLID in this many is kept back from those who already have many. */
#define RESERVE_DIVISOR 4

struct mlid {
	unsigned groups;
	struct group *only; /* unless it has been shared */
	uint64_t pool;	    /* of the groups that may share it, or 0 */
};

bool mgid_is_ip(struct gid mgid)
{
	return (mgid.prefix & SIGNATURE_MASK) == SIGNATURE_IPV4 ||
	       (mgid.prefix & SIGNATURE_MASK) == SIGNATURE_IPV6;
}

struct gid mgid_of_broadcast(struct gid mgid)
{
	return (struct gid){ (mgid.prefix & ~(SIGNATURE_MASK | UINT16_MAX)) | SIGNATURE_IPV4,
			     BROADCAST_GUID };
}

void ip_group_inherit(struct member_record *record, const struct member_record *broadcast)
{
	record->qkey = broadcast->qkey;
	record->mtu = broadcast->mtu;
	record->rate = broadcast->rate;
	record->sl = broadcast->sl;
	record->traffic_class = broadcast->traffic_class;
	record->flow_label = broadcast->flow_label;
}

static uint64_t pool_of(const struct member_record *record)
{
	if ((record->mgid.prefix & (SIGNATURE_MASK | UINT16_MAX)) != SIGNATURE_IPV6 ||
	    record->mgid.guid >> 24 != SOLICITED_NODE)
		return 0;
	return record->mgid.prefix | (record->pkey & PKEY_NUMBER_MASK);
}

unsigned groups_choose_mlid(const struct sa *sa, const struct member_record *record, bool sparing)
{
	size_t capacity = multicast_capacity(sa->multicast), used = MIN(sa->num_mlids, capacity);
	size_t vacant = used, emptiest = capacity, in_pool = 0;
	bool scarce = sa->counters.mlids >= capacity - capacity / RESERVE_DIVISOR;
	uint64_t pool = pool_of(record);

	for (size_t i = used; i--;) {
		if (!sa->mlids[i].groups) {
			vacant = i;
		} else if (pool && sa->mlids[i].pool == pool) {
			if (!in_pool++ || sa->mlids[i].groups <= sa->mlids[emptiest].groups)
				emptiest = i;
		}
	}
	if (in_pool && (in_pool >= SHARED_MLIDS || sa->counters.mlids >= capacity / 2 ||
			sa->core->config->consolidate_ipv6_snm_req))
		return LID_MULTICAST_BASE + emptiest;
	return vacant == capacity || (sparing && scarce) ? 0 : LID_MULTICAST_BASE + vacant;
}

static void take_mlid(struct sa *sa, struct group *group)
{
	size_t index = group->record.mlid - LID_MULTICAST_BASE;
	struct mlid *mlid;

	sa->mlids = xgrow(sa->mlids, &sa->mlids_capacity, index + 1, sizeof(*sa->mlids));
	while (sa->num_mlids <= index)
		sa->mlids[sa->num_mlids++] = (struct mlid){ 0 };
	mlid = &sa->mlids[index];
	mlid->only = mlid->groups ? NULL : group;
	mlid->pool = pool_of(&group->record);
	sa->counters.mlids += !mlid->groups++;
}

static void release_mlid(struct sa *sa, const struct group *group)
{
	struct mlid *mlid = &sa->mlids[group->record.mlid - LID_MULTICAST_BASE];

	mlid->only = NULL;
	sa->counters.mlids -= !--mlid->groups;
}

struct group *group_find_mlid(const struct sa *sa, unsigned mlid)
{
	size_t index = mlid - LID_MULTICAST_BASE;

	return index < sa->num_mlids ? sa->mlids[index].only : NULL;
}

/* A group begins with its MGID. */
static int compare_mgids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct gid));
}

struct group *group_find(const struct sa *sa, struct gid mgid)
{
	struct group **found = tfind(&mgid, &sa->groups_by_mgid, compare_mgids);

	return found ? *found : NULL;
}

struct member_record group_record(const struct sa *sa, const struct group *group)
{
	const struct routing *routing = routes_current(sa->routes);
	struct member_record record = group->record;

	/* Routing has checked the tree on VL 0 alone. */
	if (routing && routing->result->vls)
		record.sl = 0;
	return record;
}

bool group_is_visible(const struct query *query, const struct group *group)
{
	return query->privileged || pkeys_membership(query->requester->port, group->record.pkey);
}

struct group *group_create(struct sa *sa, const struct member_record *record, bool permanent)
{
	struct group *group = xmalloc(sizeof(*group));

	*group = (struct group){ .record = *record, .permanent = permanent };
	group->record.port_gid = (struct gid){ 0 };
	group->record.join_state = group->record.proxy_join = 0;
	group->slot = slots_add(&sa->groups, group);
	if (!tsearch(group, &sa->groups_by_mgid, compare_mgids))
		abort();
	take_mlid(sa, group);
	sa->counters.groups++;
	state_changed(sa);
	reports_announce_group(sa, UMAD_SM_MGID_CREATED_TRAP, &group->record);
	return group;
}

static bool receives(unsigned join_state)
{
	return join_state & JOIN_RECEIVING;
}

static void set_state(struct sa *sa, struct member *member, unsigned join_state)
{
	struct multicast *multicast = sa->multicast;
	struct attachment at = member->port->attachment;
	struct group *group = member->group;

	if (join_state == member->join_state)
		return;
	if (join_state)
		multicast_add(multicast, group->record.mlid, at, receives(join_state));
	if (member->join_state)
		multicast_remove(multicast, group->record.mlid, at, receives(member->join_state));
	member->port->num_receiving += receives(join_state) - receives(member->join_state);
	group->full_members +=
		!!(join_state & JOIN_ANY_FULL) - !!(member->join_state & JOIN_ANY_FULL);
	member->join_state = join_state;
	state_changed(sa);
}

struct member *group_join(struct sa *sa, struct group *group, struct sa_port *port, uint64_t guid,
			  unsigned join_state, bool by_proxy)
{
	struct member *member = guid_map_get(&group->members, guid);

	if (!member) {
		member = xmalloc(sizeof(*member));
		*member = (struct member){
			.group = group, .port = port, .guid = guid, .by_proxy = by_proxy
		};
		guid_map_put(&group->members, guid, member);
		LIST_INSERT_HEAD(&port->members, member, of_port);
		port->num_members++;
		sa->counters.members++;
	}
	/* Once it has joined by itself, no other may make it leave. */
	if (member->by_proxy && !by_proxy) {
		member->by_proxy = false;
		state_changed(sa);
	}
	set_state(sa, member, member->join_state | join_state);
	return member;
}

static void free_member(struct sa *sa, struct member *member)
{
	set_state(sa, member, 0);
	LIST_REMOVE(member, of_port);
	member->port->num_members--;
	sa->counters.members--;
	free(member);
}

static void destroy_group(struct sa *sa, struct group *group)
{
	struct member *member;

	for (size_t cursor = 0; (member = guid_map_next(&group->members, &cursor));)
		free_member(sa, member);
	guid_map_clear(&group->members);
	reports_announce_group(sa, UMAD_SM_MGID_DESTROYED_TRAP, &group->record);
	release_mlid(sa, group);
	tdelete(group, &sa->groups_by_mgid, compare_mgids);
	slots_remove(&sa->groups, group->slot);
	sa->counters.groups--;
	state_changed(sa);
	free(group);
}

/* Returns whether the group has ended. */
static bool end_if_deserted(struct sa *sa, struct group *group)
{
	if (group->permanent || group->full_members)
		return false;
	destroy_group(sa, group);
	return true;
}

static bool leave(struct sa *sa, struct member *member, unsigned join_state)
{
	struct group *group = member->group;

	if (member->join_state & ~join_state) {
		set_state(sa, member, member->join_state & ~join_state);
	} else {
		guid_map_remove(&group->members, member->guid);
		free_member(sa, member);
	}
	return end_if_deserted(sa, group);
}

void group_leave(struct sa *sa, struct member *member, unsigned join_state)
{
	leave(sa, member, join_state);
}

static void drop_members(struct sa *sa, struct sa_port *port,
			 bool (*must_go)(const struct member *member, uint64_t guid), uint64_t guid)
{
	struct member *member = LIST_FIRST(&port->members), *next;

	for (; member; member = next) {
		next = LIST_NEXT(member, of_port);
		/* A group that ends takes the port's other GUIDs with it. */
		if (must_go(member, guid) && leave(sa, member, member->join_state))
			next = LIST_FIRST(&port->members);
	}
}

static bool has_guid(const struct member *member, uint64_t guid)
{
	return !guid || member->guid == guid;
}

void groups_drop_port(struct sa *sa, struct sa_port *port)
{
	drop_members(sa, port, has_guid, 0);
}

void groups_drop_guid(struct sa *sa, struct sa_port *port, uint64_t guid)
{
	drop_members(sa, port, has_guid, guid);
}

static bool lacks_key(const struct member *member, uint64_t guid)
{
	return !pkeys_membership(member->port->port, member->group->record.pkey);
}

void groups_check_port(struct sa *sa, struct sa_port *port)
{
	drop_members(sa, port, lacks_key, 0);
}

void groups_attach(struct sa *sa, struct sa_port *port, struct attachment attachment)
{
	const struct member *member;

	LIST_FOREACH(member, &port->members, of_port) {
		unsigned mlid = member->group->record.mlid;

		multicast_add(sa->multicast, mlid, attachment, receives(member->join_state));
		multicast_remove(sa->multicast, mlid, port->attachment,
				 receives(member->join_state));
	}
	port->attachment = attachment;
}

static struct member_record record_of(const struct sa *sa, const struct partition *partition,
				      const struct partition_group *listed)
{
	struct gid mgid = gid_decode(listed->mgid);

	return (struct member_record){
		.mgid = mgid,
		.qkey = listed->qkey,
		.flow_label = listed->flow_label,
		.pkey = partition->pkey | PKEY_FULL_MEMBER,
		.traffic_class = listed->tclass,
		.sl = listed->sl,
		.scope = mgid_scope(mgid),
		.mtu = selected_exactly(listed->mtu),
		.rate = selected_exactly(
			sa_allowed_rate(sa->core->config, sa_rate_mbps(listed->rate))),
		.lifetime = selected_exactly(sa->core->config->subnet_timeout),
	};
}

static bool records_differ(const struct member_record *a, const struct member_record *b)
{
	uint8_t wire_a[MEMBER_RECORD_SIZE], wire_b[MEMBER_RECORD_SIZE];

	member_record_encode(a, wire_a);
	member_record_encode(b, wire_b);
	return memcmp(wire_a, wire_b, MEMBER_RECORD_SIZE) != 0;
}

static void update_group(struct sa *sa, struct group *group, struct member_record record)
{
	const struct partitions *partitions = sa->core->policy->partitions;
	struct member_record retuned = group->record;

	record.mlid = group->record.mlid;
	if (!records_differ(&record, &group->record))
		return;
	/* Without a file, the group that the hosts know is a better guess than the default. */
	if (!partitions->path && !partitions_find(partitions, record.pkey)->is_tenant &&
	    group->members.count)
		return;
	ip_group_inherit(&retuned, &record);
	group->retuned = gid_equal(record.mgid, mgid_of_broadcast(record.mgid)) &&
			 records_differ(&retuned, &group->record);
	if (group->members.count)
		log_warning(
			"multicast group %s has new parameters; its members use the old ones until they join again",
			gid_text(record.mgid).text);
	group->record = record;
}

/* IPoIB asks each group for exactly what the broadcast group has, and would never get in again. */
static void follow_broadcast(const struct sa *sa, struct group *group)
{
	const struct group *broadcast;

	if (group->permanent || !mgid_is_ip(group->record.mgid))
		return;
	broadcast = group_find(sa, mgid_of_broadcast(group->record.mgid));
	if (broadcast && broadcast->retuned)
		ip_group_inherit(&group->record, &broadcast->record);
}

static void recall_members(struct sa *sa, struct group *group)
{
	const struct member *member;

	for (size_t cursor = 0;
	     group->retuned && (member = guid_map_next(&group->members, &cursor));)
		reregistration_ask(sa->reregistration, member->port->guid);
	group->retuned = false;
}

static void provide_group(struct sa *sa, struct member_record record)
{
	struct group *group = group_find(sa, record.mgid);

	if (group) {
		group->permanent = true;
		update_group(sa, group, record);
		return;
	}
	record.mlid = groups_choose_mlid(sa, &record, false);
	if (record.mlid)
		group_create(sa, &record, true);
	else
		sa->groups_without_mlid++;
}

void groups_configure(struct sa *sa)
{
	const struct partitions *partitions = sa->core->policy->partitions;
	struct group *group;

	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));)
		group->permanent &= pkeys_are_kept(sa->port_setup);
	sa->groups_without_mlid = 0;
	for (size_t i = 0; i < partitions->count && !sa->core->config->disable_multicast; i++)
		for (size_t n = 0; n < partitions->list[i].num_groups; n++)
			provide_group(sa, record_of(sa, &partitions->list[i],
						    &partitions->list[i].groups[n]));
	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));)
		if (!end_if_deserted(sa, group))
			follow_broadcast(sa, group);
	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));)
		recall_members(sa, group);
	state_changed(sa);
}

size_t sa_list_broadcast_groups(const struct sa *sa, struct member_record **records)
{
	const struct group *group;
	size_t count = 0;

	*records = xcalloc(sa->groups.size + 1, sizeof(**records));
	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));) {
		if (!mgid_is_ip(group->record.mgid) ||
		    !gid_equal(group->record.mgid, mgid_of_broadcast(group->record.mgid)))
			continue;
		(*records)[count] = group->record;
		(*records)[count++].join_state = group->members.count ? JOIN_FULL : 0;
	}
	return count;
}

void groups_follow_routes(struct sa *sa)
{
	const struct routing *routing = routes_current(sa->routes);
	struct group *group;

	if (!routing || sa->has_vls == (routing->result->vls != NULL))
		return;
	sa->has_vls = !sa->has_vls;
	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));) {
		group->retuned = group->record.sl;
		recall_members(sa, group);
	}
}

void groups_clear(struct sa *sa)
{
	struct group *group;

	for (size_t cursor = 0; (group = slots_next(&sa->groups, &cursor));)
		destroy_group(sa, group);
}
