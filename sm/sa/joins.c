/* MCMemberRecord: joining, creating, leaving and listing multicast groups. */
#include "fabric/rate.h"
#include "sm/ports/pkeys.h"
#include "sm/sa/groups.h"
#include "sm/sa/route_map.h"

/* An IPv6 host is a sender in one group for each of its peers, so it gets this many times more. */
#define SENDER_ALLOWANCE 16
/* A port in more groups than this gets none of the last MLIDs. */
#define MANY_MEMBERSHIPS 128

/* Linux repeats a join, with one TID, for 3 s. */
#define JOIN_REPEATS_NS (5 * NS_PER_SEC)

#define FLAG_TRANSIENT	 1
#define SCOPE_LINK_LOCAL 2
#define SA_SIGNATURE	 0xa01b

enum member_component {
	MCM_MGID,
	MCM_PORT_GID,
	MCM_QKEY,
	MCM_MLID,
	MCM_MTU_SELECTOR,
	MCM_MTU,
	MCM_TRAFFIC_CLASS,
	MCM_PKEY,
	MCM_RATE_SELECTOR,
	MCM_RATE,
	MCM_LIFETIME_SELECTOR,
	MCM_LIFETIME,
	MCM_SL,
	MCM_FLOW_LABEL,
	MCM_HOP_LIMIT,
	MCM_SCOPE,
	MCM_JOIN_STATE,
	MCM_PROXY_JOIN,
};

#define JOIN_MASK (COMPONENT(MCM_MGID) | COMPONENT(MCM_PORT_GID) | COMPONENT(MCM_JOIN_STATE))
#define CREATE_MASK                                                                 \
	(COMPONENT(MCM_QKEY) | COMPONENT(MCM_TRAFFIC_CLASS) | COMPONENT(MCM_PKEY) | \
	 COMPONENT(MCM_SL) | COMPONENT(MCM_FLOW_LABEL))
#define CAPACITY_MASK                                                                      \
	(COMPONENT(MCM_MTU_SELECTOR) | COMPONENT(MCM_MTU) | COMPONENT(MCM_RATE_SELECTOR) | \
	 COMPONENT(MCM_RATE))
#define PARAMETER_MASK                                                                   \
	(CREATE_MASK | CAPACITY_MASK | COMPONENT(MCM_HOP_LIMIT) | COMPONENT(MCM_SCOPE) | \
	 COMPONENT(MCM_LIFETIME_SELECTOR) | COMPONENT(MCM_LIFETIME))

/* clang-format off */
static const uint16_t member_components[] = {
	128, 128 | MATCH_ANY,			/* MGID; PortGID is looked up */
	32, 16,					/* Q_Key, MLID */
	2 | MATCH_ANY, 6 | MATCH_ORDERED,	/* MTU */
	8, 16 | MATCH_PKEY,			/* TClass */
	2 | MATCH_ANY, 6 | MATCH_RATE,
	2 | MATCH_ANY, 6 | MATCH_ORDERED,	/* PacketLifeTime */
	4, 20, 8, 4,				/* SL, FlowLabel, HopLimit, Scope */
	4 | MATCH_BITS, 1,			/* JoinState, ProxyJoin */
	23 | MATCH_ANY,
};
/* clang-format on */

struct join {
	struct query *query;
	struct sa *sa;
	struct member_record asked;
	struct sa_port *port;
};

/* One parameter in words, such as "an MTU below 2048". */
static struct line describe(const struct member_record *record, enum member_component component)
{
	static const char *const relations[] = { "above", "below", "of", "of" };
	struct line words;

	if (component == MCM_MTU)
		line_format(&words, "an MTU %s %u", relations[record->mtu.selector],
			    mtu_bytes(record->mtu.value));
	else if (component == MCM_RATE)
		line_format(&words, "a rate %s %g Gb/s", relations[record->rate.selector],
			    sa_rate_mbps(record->rate.value) / 1000.0);
	else if (component == MCM_LIFETIME)
		line_format(&words, "a lifetime %s %u", relations[record->lifetime.selector],
			    record->lifetime.value);
	else if (component == MCM_QKEY)
		line_format(&words, "Q_Key 0x%x", record->qkey);
	else if (component == MCM_PKEY)
		line_format(&words, "P_Key 0x%04x", record->pkey);
	else
		line_format(&words, "SL %u, class %u, flow label %u, hop limit %u and scope %u",
			    record->sl, record->traffic_class, record->flow_label,
			    record->hop_limit, record->scope);
	return words;
}

static uint16_t check_parameters(const struct join *join, const struct member_record *group,
				 uint64_t mask)
{
	uint8_t wire[MEMBER_RECORD_SIZE];
	int differing;

	member_record_encode(group, wire);
	differing = match_record(member_kind.layout, join->query->mask & mask, 0,
				 join->query->asked, wire);
	if (differing == MATCHED)
		return 0;
	return query_refuse(join->query, SA_STATUS(REQ_INVALID),
			    "it asks for %s, but multicast group %s has %s",
			    describe(&join->asked, differing).text, gid_text(group->mgid).text,
			    describe(group, differing).text);
}

static uint16_t check_port(const struct join *join, const struct member_record *group)
{
	const struct port *port = join->port->port;
	struct capacity capacity = capacity_of(port);
	unsigned mbps = sa_rate_mbps(group->rate.value);

	if (!pkeys_membership(port, group->pkey))
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s is not in partition 0x%04x of multicast group %s",
				    port_label(port).text, group->pkey & PKEY_NUMBER_MASK,
				    gid_text(group->mgid).text);
	if (capacity.mtu < group->mtu.value)
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s has an MTU of %u, and multicast group %s needs %u",
				    port_label(port).text, mtu_bytes(capacity.mtu),
				    gid_text(group->mgid).text, mtu_bytes(group->mtu.value));
	if (capacity.mbps < mbps)
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s runs at %g Gb/s, and multicast group %s needs %g Gb/s",
				    port_label(port).text, capacity.mbps / 1000.0,
				    gid_text(group->mgid).text, mbps / 1000.0);
	return 0;
}

/* As near to @common, which all hosts can take, as the request allows. Checked afterwards. */
static unsigned choose(const struct join *join, enum member_component component, unsigned selector,
		       unsigned asked, unsigned common, unsigned ceiling)
{
	if (!mask_selects(join->query->mask, component))
		return common;
	if (selector == UMAD_SA_SELECTOR_EXACTLY)
		return asked;
	if (selector == UMAD_SA_SELECTOR_LESS_THAN)
		return asked ? MIN(common, asked - 1) : common;
	return selector == UMAD_SA_SELECTOR_GREATER_THAN && common <= asked ? ceiling : common;
}

static uint16_t choose_limits(const struct join *join, struct member_record *record)
{
	struct capacity own = capacity_of(join->port->port);
	struct capacity common = route_map_host_capacity(join->sa->map);
	unsigned isl_mtu = route_map_isl_mtu(join->sa->map);
	unsigned lifetime = join->sa->core->config->subnet_timeout;
	const struct member_record *asked = &join->asked;
	unsigned mbps;

	own.mtu = MIN(own.mtu, isl_mtu);
	record->mtu = selected_exactly(choose(join, MCM_MTU, asked->mtu.selector, asked->mtu.value,
					      MIN(common.mtu, own.mtu), own.mtu));
	mbps = choose(join, MCM_RATE, asked->rate.selector, sa_rate_mbps(asked->rate.value),
		      MIN(common.mbps, own.mbps), own.mbps);
	record->rate = selected_exactly(sa_allowed_rate(join->sa->core->config, mbps));
	record->lifetime = selected_exactly(
		choose(join, MCM_LIFETIME, asked->lifetime.selector, asked->lifetime.value,
		       lifetime, MIN(asked->lifetime.value + 1, UMAD_SA_RATE_MTU_PKT_LIFE_MASK)));
	if (!mtu_bytes(record->mtu.value) || !record->rate.value)
		return query_refuse(
			join->query, SA_STATUS(REQ_INVALID),
			"no multicast group can have MTU code %u and rate code %u with those selectors",
			asked->mtu.value, asked->rate.value);
	if (record->mtu.value > isl_mtu)
		return query_refuse(
			join->query, SA_STATUS(REQ_INVALID),
			"it asks for an MTU of %u, and some cables between switches take only %u",
			mtu_bytes(record->mtu.value), mtu_bytes(isl_mtu));
	return 0;
}

/* The SA's own MGIDs hold the subnet prefix, and then a number. */
static struct gid assign_mgid(const struct join *join, unsigned scope)
{
	uint64_t prefix = join->sa->core->policy->subnet_prefix;
	struct gid mgid = {
		.prefix = (UINT64_C(0xff10) | scope) << 48 | (uint64_t)SA_SIGNATURE << 32 |
			  prefix >> 32,
		.guid = prefix << 32 | 1,
	};

	while (group_find(join->sa, mgid))
		mgid.guid++;
	return mgid;
}

static uint16_t check_new_mgid(const struct join *join)
{
	struct gid mgid = join->asked.mgid;

	if (!gid_is_multicast(mgid))
		return query_refuse(join->query, SA_STATUS(REQ_INVALID), "%s is no multicast GID",
				    gid_text(mgid).text);
	if ((mgid.prefix >> 52 & 0xf) > FLAG_TRANSIENT)
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s has reserved flags set", gid_text(mgid).text);
	if ((mgid.prefix >> 32 & 0xffff) == SA_SIGNATURE && mgid_scope(mgid) == SCOPE_LINK_LOCAL)
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s is of the kind that only the SA gives out",
				    gid_text(mgid).text);
	return 0;
}

/* Hosts can join an IPoIB group only if it agrees with the broadcast group of its link. */
static uint16_t check_ip_group(const struct join *join)
{
	struct gid mgid = join->asked.mgid;
	const struct group *broadcast;
	struct member_record record;

	if (!mgid_is_ip(mgid))
		return 0;
	/* Or one tenant could take the names of another's groups. */
	if (((mgid.prefix >> 16) ^ join->asked.pkey) & PKEY_NUMBER_MASK)
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "%s is not an IP group of partition 0x%04x",
				    gid_text(mgid).text, join->asked.pkey & PKEY_NUMBER_MASK);
	broadcast = group_find(join->sa, mgid_of_broadcast(mgid));
	if (!broadcast || !join->sa->core->config->ipoib_mcgroup_creation_validation)
		return 0;
	record = group_record(join->sa, broadcast);
	return check_parameters(join, &record, CREATE_MASK | CAPACITY_MASK);
}

/* What its creator has left open, IPoIB will ask for. */
static void complete_ip_group(const struct join *join, struct member_record *record)
{
	const struct group *broadcast =
		mgid_is_ip(record->mgid) ? group_find(join->sa, mgid_of_broadcast(record->mgid)) :
					   NULL;
	bool must_agree = join->sa->core->config->ipoib_mcgroup_creation_validation;

	if (broadcast && (must_agree || !mask_selects(join->query->mask, MCM_MTU)))
		record->mtu = broadcast->record.mtu;
	if (broadcast && (must_agree || !mask_selects(join->query->mask, MCM_RATE)))
		record->rate = broadcast->record.rate;
}

static uint16_t define_group(const struct join *join, struct member_record *record)
{
	struct query *query = join->query;
	const struct member_record *asked = &join->asked;

	if (!(asked->join_state & JOIN_ANY_FULL)) {
		/* IPoIB does this whenever it sends to an address that nobody listens to. */
		return SA_STATUS(REQ_INVALID);
	}
	if ((query->mask & CREATE_MASK) != CREATE_MASK)
		return query_refuse(
			query, SA_STATUS(INSUF_COMPS), "there is no multicast group %s%s",
			gid_text(asked->mgid).text,
			gid_equal(asked->mgid, mgid_of_broadcast(asked->mgid)) ?
				"; give its partition the ipoib flag" :
				", and it does not give all that is needed to create it");
	*record = *asked;
	if (!query_has(query, MCM_HOP_LIMIT))
		record->hop_limit = 0;
	if (gid_is_zero(asked->mgid))
		record->mgid = assign_mgid(join, query_has(query, MCM_SCOPE) ? asked->scope :
									       SCOPE_LINK_LOCAL);
	else if (check_new_mgid(join) || check_ip_group(join))
		return query->status;
	record->scope = mgid_scope(record->mgid);
	if (choose_limits(join, record))
		return query->status;
	complete_ip_group(join, record);
	return check_parameters(join, record, PARAMETER_MASK & ~COMPONENT(MCM_SCOPE));
}

/* Partitions that are kept as they were found have no file to list their broadcast groups. */
static bool define_kept_broadcast(const struct join *join, struct member_record *record)
{
	const uint64_t default_key = (uint64_t)(PKEY_DEFAULT | PKEY_FULL_MEMBER) << 16;
	struct gid mgid = join->asked.mgid;
	const struct group *model =
		group_find(join->sa, (struct gid){ mgid.prefix | default_key, mgid.guid });

	if (!pkeys_are_kept(join->sa->port_setup) || !model ||
	    !gid_equal(mgid, mgid_of_broadcast(mgid)) || !(mgid.prefix >> 16 & PKEY_FULL_MEMBER))
		return false;
	*record = model->record;
	record->mgid = mgid;
	record->pkey = mgid.prefix >> 16;
	return true;
}

static struct group *create_group(const struct join *join)
{
	struct member_record record = { 0 };
	bool permanent = define_kept_broadcast(join, &record);

	if (!permanent)
		join->query->status = define_group(join, &record);
	if (join->query->status || check_port(join, &record))
		return NULL;
	record.mlid =
		groups_choose_mlid(join->sa, &record, join->port->num_members > MANY_MEMBERSHIPS);
	/* Until the switches have been read, only an MLID that has been in use is sure to fit. */
	if (join->sa->inherited && (record.mlid >= LID_MULTICAST_BASE + join->sa->num_mlids ||
				    join->port->num_members > MANY_MEMBERSHIPS))
		record.mlid = 0;
	if (record.mlid)
		return group_create(join->sa, &record, permanent);
	query_refuse(join->query, SA_STATUS(NO_RESOURCES),
		     "no MLID is left for multicast group %s: %zu of the switches' %u are in use",
		     gid_text(record.mgid).text, join->sa->counters.mlids,
		     multicast_capacity(join->sa->multicast));
	return NULL;
}

static uint16_t begin(struct query *query, struct join *join)
{
	*join = (struct join){ .query = query, .sa = query->sa };
	member_record_decode(query->asked, &join->asked);
	if ((query->mask & JOIN_MASK) != JOIN_MASK)
		return query_refuse(query, SA_STATUS(INSUF_COMPS),
				    "it lacks the MGID, the PortGID or the JoinState");
	if (!join->asked.join_state)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "its JoinState is 0");
	if (query->sa->core->config->disable_multicast)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "disable_multicast is set");
	join->port = sa_find_gid(query->sa, join->asked.port_gid);
	if (!join->port)
		return query_refuse(query, SA_STATUS(REQ_INVALID), "no port has the GID %s",
				    gid_text(join->asked.port_gid).text);
	return query_check_proxy(query, join->port);
}

static struct member_record record_of(const struct sa *sa, const struct member *member)
{
	struct member_record record = group_record(sa, member->group);

	record.port_gid = sa_gid(sa, member->guid);
	record.join_state = member->join_state;
	record.proxy_join = member->by_proxy;
	return record;
}

static uint16_t check_join(const struct join *join, const struct group *group)
{
	struct member_record record = group_record(join->sa, group);

	if (check_port(join, &record))
		return join->query->status;
	if (!group_is_visible(join->query, group))
		return query_refuse(join->query, SA_STATUS(REQ_INVALID),
				    "it is not in the partition of multicast group %s",
				    gid_text(record.mgid).text);
	return check_parameters(join, &record,
				join->sa->core->config->mcgroup_join_validation ? PARAMETER_MASK :
										  CAPACITY_MASK);
}

/* @group may be NULL. */
static uint16_t check_limits(const struct join *join, const struct group *group)
{
	const struct member *member =
		group ? guid_map_get(&group->members, join->asked.port_gid.guid) : NULL;
	uint64_t limit = join->sa->core->config->sa_etm_max_num_mcgs;

	if (join->asked.join_state & JOIN_RECEIVING &&
	    !(member && member->join_state & JOIN_RECEIVING) &&
	    query_check_limit(join->query, join->port->num_receiving, limit, "multicast groups"))
		return join->query->status;
	return member ? 0 :
			query_check_limit(join->query, join->port->num_members,
					  limit * SENDER_ALLOWANCE, "multicast groups to send to");
}

/* A join of MGID 0 whose reply was lost comes again, and must not make a second group. */
static struct group *find_group(const struct join *join)
{
	const struct member *member;

	if (!gid_is_zero(join->asked.mgid))
		return group_find(join->sa, join->asked.mgid);
	LIST_FOREACH(member, &join->port->members, of_port)
		if (member->guid == join->asked.port_gid.guid &&
		    member->group->creator_tid == join->query->header.tid &&
		    loop_now(join->sa->core->loop) < member->group->repeatable_until)
			return member->group;
	return NULL;
}

static uint16_t join_group(struct query *query)
{
	struct member_record record;
	struct group *group;
	struct join join;

	if (begin(query, &join))
		return query->status;
	group = find_group(&join);
	if (check_limits(&join, group))
		return query->status;
	if (group ? check_join(&join, group) : !(group = create_group(&join)))
		return query->status;
	if (gid_is_zero(join.asked.mgid) && !group->members.count) {
		group->creator_tid = query->header.tid;
		group->repeatable_until = loop_now(query->sa->core->loop) + JOIN_REPEATS_NS;
	}
	record = record_of(query->sa,
			   group_join(query->sa, group, join.port, join.asked.port_gid.guid,
				      join.asked.join_state, join.port != query->requester));
	/* Linux leaves with the GID of the reply, and a link-local one outlasts any prefix. */
	record.port_gid = join.asked.port_gid;
	/* Linux compares all 16 bits with those of the next program that joins on that host. */
	if (query_has(query, MCM_PKEY) && !((record.pkey ^ join.asked.pkey) & PKEY_NUMBER_MASK))
		record.pkey = join.asked.pkey;
	member_record_encode(&record, query->answer);
	return 0;
}

static uint16_t leave_group(struct query *query)
{
	struct member_record record;
	struct member *member;
	struct group *group;
	struct join join;

	if (begin(query, &join))
		return query->status;
	group = group_find(query->sa, join.asked.mgid);
	member = group ? guid_map_get(&group->members, join.asked.port_gid.guid) : NULL;
	/* Senders often leave a group that has ended, so this is not worth a line in the log. */
	if (!member || join.asked.join_state & ~member->join_state)
		return SA_STATUS(REQ_INVALID);
	if (join.port != query->requester && !query->privileged &&
	    !(member->by_proxy && group_is_visible(query, group)))
		return query_refuse(
			query, SA_STATUS(REQ_INVALID), "only %s may leave multicast group %s",
			port_label(join.port->port).text, gid_text(join.asked.mgid).text);
	record = record_of(query->sa, member);
	record.join_state &= ~join.asked.join_state;
	member_record_encode(&record, query->answer);
	group_leave(query->sa, member, join.asked.join_state);
	return 0;
}

static void offer(struct query *query, struct member_record record)
{
	uint8_t wire[MEMBER_RECORD_SIZE];

	member_record_encode(&record, wire);
	if (!query_matches(query, wire))
		return;
	if (!query->trusted) {
		record.port_gid = (struct gid){ 0 };
		record.join_state = record.proxy_join = 0;
		member_record_encode(&record, wire);
	}
	query_add(query, wire);
}

static void offer_member(struct query *query, const struct member *member)
{
	if (member && query_sees(query, member->port))
		offer(query, record_of(query->sa, member));
}

static void offer_group(struct query *query, const struct member_record *asked,
			const struct group *group)
{
	const struct member *member;

	if (!group || !group_is_visible(query, group))
		return;
	if (query_has(query, MCM_PORT_GID)) {
		if (sa_is_local(query->sa, asked->port_gid))
			offer_member(query, guid_map_get(&group->members, asked->port_gid.guid));
	} else if (query->trusted && group->members.count) {
		for (size_t cursor = 0; (member = guid_map_next(&group->members, &cursor));)
			offer_member(query, member);
	} else {
		offer(query, group_record(query->sa, group));
	}
}

static bool scan_groups(struct query *query)
{
	struct member_record asked;

	member_record_decode(query->asked, &asked);
	if (query->is_provisional)
		return true; /* members that are not in the model would be left out */
	if (query_has(query, MCM_MGID)) {
		offer_group(query, &asked, group_find(query->sa, asked.mgid));
		return true;
	}
	while (query_may_go_on(query)) {
		const struct group *group = slots_next(&query->sa->groups, &query->cursor[0]);

		if (!group)
			return true;
		offer_group(query, &asked, group);
	}
	return false;
}

const struct record_kind member_kind = {
	.name = "MCMemberRecord",
	.attribute = UMAD_SA_ATTR_MCMEMBER_REC,
	.size = MEMBER_RECORD_SIZE,
	.layout = LAYOUT(member_components),
	.hosts_need_it = true,
	.may_be_provisional = true,
	.scan = scan_groups,
	.set = join_group,
	.remove = leave_group,
};
