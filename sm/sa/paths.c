/* Works out a path's partition, service level, MTU, rate and lifetime. */
#include "sm/sa/paths.h"

#include "fabric/rate.h"
#include "sm/config/qos_policy.h"
#include "sm/ports/pkeys.h"
#include "sm/ports/vls.h"
#include "sm/sa/route_map.h"

#define HOP_LIMIT_ROUTED 255

/* clang-format off */
static const uint16_t path_components[] = {
	8 | MATCH_ANY, 56 | MATCH_ANY,		/* ServiceID */
	128 | MATCH_ANY, 128 | MATCH_ANY,	/* the ends are looked up: GIDs */
	16 | MATCH_ANY, 16 | MATCH_ANY,		/* and LIDs */
	1, 3 | MATCH_ANY,			/* RawTraffic */
	20 | MATCH_ANY, 8 | MATCH_ANY, 8 | MATCH_ANY,	/* the GRH */
	1 | MATCH_BITS, 7 | MATCH_ANY,		/* Reversible, NumbPath */
	16 | MATCH_PKEY, 12 | MATCH_ANY, 4,	/* QoSClass, SL */
	2 | MATCH_ANY, 6 | MATCH_ORDERED,	/* MTU */
	2 | MATCH_ANY, 6 | MATCH_RATE,
	2 | MATCH_ANY, 6 | MATCH_ORDERED,	/* PacketLifeTime */
	8, 48 | MATCH_ANY,			/* Preference */
};
/* clang-format on */

bool path_matches(const struct path_request *request, const uint8_t *wire)
{
	return match_record((struct layout)LAYOUT(path_components), request->mask, 0, request->wire,
			    wire) == MATCHED;
}

uint16_t path_request_check(const struct path_request *request)
{
	const struct path_record *asked = &request->asked;

	if (mask_selects(request->mask, PATH_MTU) && !mtu_bytes(asked->mtu.value) &&
	    asked->mtu.selector != UMAD_SA_SELECTOR_LARGEST_AVAIL)
		return query_refuse(request->query, SA_STATUS(REQ_INVALID), "%u is no MTU code",
				    asked->mtu.value);
	if (mask_selects(request->mask, PATH_RATE) && !sa_rate_mbps(asked->rate.value) &&
	    asked->rate.selector != UMAD_SA_SELECTOR_LARGEST_AVAIL)
		return query_refuse(request->query, SA_STATUS(REQ_INVALID), "%u is no rate code",
				    asked->rate.value);
	if (path_asks(request, PATH_SERVICE_ID_HIGH) != path_asks(request, PATH_SERVICE_ID_LOW))
		return query_refuse(request->query, SA_STATUS(INSUF_COMPS),
				    "it has half a ServiceID");
	return 0;
}

struct path_end path_end_of(const struct sa *sa, struct sa_port *port)
{
	if (!port)
		return (struct path_end){ 0 };
	return (struct path_end){ port, sa_gid(sa, port->guid), port->lid, 1U << port->lmc };
}

static struct sa_port *find_router(const struct sa *sa, uint64_t prefix)
{
	const struct sm_config *config = sa->core->config;

	for (size_t i = 0; i < config->num_prefix_routes; i++) {
		const struct prefix_route *route = &config->prefix_routes[i];
		struct sa_port *router;

		if (route->prefix && route->prefix != prefix)
			continue;
		router = sa_find_guid(sa,
				      route->router_guid ? route->router_guid : sa->first_router);
		if (router && router->port->node->type == NODE_ROUTER)
			return router;
	}
	return NULL;
}

struct path_end path_end_find(const struct sa *sa, struct gid gid, bool is_destination)
{
	struct path_end end = { 0 };

	if (sa_is_local(sa, gid))
		end = path_end_of(sa, sa_find_guid(sa, gid.guid));
	else if (is_destination && !gid_is_multicast(gid))
		end = path_end_of(sa, find_router(sa, gid.prefix));
	/* IPoIB asks again with the GIDs of the reply, and a link-local one outlasts any prefix. */
	end.gid = gid;
	return end;
}

static const struct qos_level *find_level(const struct path_request *request,
					  const struct port *from, const struct port *to)
{
	const struct sa *sa = request->query->sa;

	if (!sa->core->policy->qos_policy)
		return NULL;
	return qos_policy_match(sa->core->policy->qos_policy,
				&(struct qos_query){
					.source = from,
					.destination = to,
					.self = sa_fabric(sa)->sm_port,
					.membership = pkeys_membership,
					.service_id = request->asked.service_id,
					.qos_class = request->asked.qos_class,
					.pkey = request->asked.pkey,
					.has_service_id = path_asks(request, PATH_SERVICE_ID_LOW),
					.has_qos_class = path_asks(request, PATH_QOS_CLASS),
					.has_pkey = path_asks(request, PATH_PKEY),
				});
}

static bool level_allows(const struct qos_level *level, uint16_t pkey)
{
	return !level || qos_level_allows_pkey(level, pkey);
}

/* The lowest that they share, as with OpenSM, since the SL may depend on it. 0 if there is none. */
static uint16_t choose_pkey(const struct path_request *request, const struct qos_level *level,
			    struct sa_port *from, struct sa_port *to)
{
	const uint16_t full_default = PKEY_DEFAULT | PKEY_FULL_MEMBER;
	const uint16_t *keys = &request->asked.pkey;
	const struct sa *sa = request->query->sa;
	bool is_asked = path_asks(request, PATH_PKEY);
	uint16_t chosen = 0;
	size_t count = 1;

	if (!is_asked)
		keys = pkeys_of(from->port, &count);
	if (count == 1 && !level && (*keys | PKEY_FULL_MEMBER) == full_default &&
	    sa_is_full_member(sa, from) && sa_is_full_member(sa, to))
		return *keys;
	/* The default partition comes first in the list, and last by number. */
	for (size_t i = 0; i < count; i++) {
		if (!pkeys_connect(from->port, to->port, keys[i]) || !level_allows(level, keys[i]))
			continue;
		if ((keys[i] | PKEY_FULL_MEMBER) != full_default)
			return keys[i];
		chosen = chosen ? chosen : keys[i];
	}
	/* A port that is a full member of nothing still has a path to itself. */
	if (!chosen && !is_asked && from == to && count && level_allows(level, *keys))
		return *keys;
	return chosen;
}

/* A mask of the SLs that @port discards. It may be NULL. */
static unsigned dropped_sls(const struct port *port)
{
	uint8_t lanes[QOS_SLS];
	unsigned dropped = 0;

	if (port && vls_mapping(port, lanes))
		for (unsigned sl = 0; sl < QOS_SLS; sl++)
			dropped |= (lanes[sl] == QOS_DROP_VL) << sl;
	return dropped;
}

static bool choose_sl(const struct path_request *request, const struct qos_level *level,
		      const struct way *way, const struct port *from, const struct port *to,
		      struct path_record *path)
{
	const struct subnet_settings *policy = request->query->sa->core->policy;
	const struct partition *partition;
	unsigned dropped = 0;

	/* Mappings go by the kind of port, so the ends and their switch ports speak for all. */
	if (policy->qos && from != to)
		dropped = dropped_sls(physical_of(from)) | dropped_sls(from->peer) |
			  dropped_sls(physical_of(to)) | dropped_sls(to->peer);
	if (way->dictates_sl) {
		path->sl = way->sl;
	} else if (level) {
		path->sl = level->sl;
	} else if (path_asks(request, PATH_SL)) {
		path->sl = request->asked.sl;
	} else {
		partition = partitions_find(policy->partitions, path->pkey);
		path->sl = partition ? partition->sl : 0;
		if (dropped >> path->sl & 1)
			path->sl = __builtin_ctz(~dropped) % QOS_SLS;
	}
	return !(dropped >> path->sl & 1);
}

unsigned sa_allowed_rate(const struct sm_config *config, unsigned mbps)
{
	unsigned code = sa_rate_code(mbps), top = config->max_rate_enum;

	if (config->use_original_extended_sa_rates_only)
		top = MIN(top, FIRST_NEW_RATE - 1);
	/* Codes are not in the order of their rates. */
	while (code > top)
		code = sa_rate_code(MIN(sa_rate_mbps(code) - 1, sa_rate_mbps(top)));
	return code;
}

static bool ends_know_rate(const struct way *way, unsigned code)
{
	const uint16_t from_xdr = CAP2_SPEED_XDR, from_ndr = from_xdr | CAP2_SPEED_NDR;
	const uint16_t from_hdr = from_ndr | CAP2_SPEED_HDR;
	/* 28, 50, 400, 600, 800, 1200 and 1600 Gb/s */
	const uint16_t needs[] = { CAP2_WIDTH_2X, CAP2_WIDTH_2X | from_hdr,
				   from_hdr,	  from_hdr,
				   from_ndr,	  from_ndr,
				   from_xdr };

	return way->capabilities2[0] & needs[code - FIRST_NEW_RATE] &&
	       way->capabilities2[1] & needs[code - FIRST_NEW_RATE];
}

static unsigned rate_for_ports(const struct sm_config *config, unsigned mbps, const struct way *way)
{
	unsigned code = sa_allowed_rate(config, mbps);

	while (code >= FIRST_NEW_RATE && !ends_know_rate(way, code))
		code = sa_allowed_rate(config, sa_rate_mbps(code) - 1);
	return code;
}

/* A path can always be used below its limits. The request is matched against that later. */
static unsigned lowered(unsigned value, unsigned asked, unsigned selector, bool also_if_exact)
{
	if (selector == UMAD_SA_SELECTOR_LESS_THAN && asked)
		return MIN(value, asked - 1);
	return selector == UMAD_SA_SELECTOR_EXACTLY && also_if_exact ? MIN(value, asked) : value;
}

static bool choose_limits(const struct path_request *request, const struct qos_level *level,
			  const struct way *way, bool is_loopback, struct path_record *path)
{
	struct capacity capacity = way->capacity;
	const struct sm_config *config = request->query->sa->core->config;
	const struct path_record *asked = &request->asked;
	unsigned lifetime = config->subnet_timeout;

	if (level && level->mtu_limit)
		capacity.mtu = MIN(capacity.mtu, level->mtu_limit);
	if (level && level->rate_limit)
		capacity.mbps = MIN(capacity.mbps, sa_rate_mbps(level->rate_limit));
	if (level && level->packet_life >= 0)
		lifetime = level->packet_life;
	if (is_loopback)
		lifetime = 0;
	if (mask_selects(request->mask, PATH_MTU))
		capacity.mtu = lowered(capacity.mtu, asked->mtu.value, asked->mtu.selector, true);
	if (mask_selects(request->mask, PATH_RATE))
		capacity.mbps = lowered(capacity.mbps, sa_rate_mbps(asked->rate.value),
					asked->rate.selector, false);
	if (mask_selects(request->mask, PATH_LIFETIME))
		lifetime = lowered(lifetime, asked->lifetime.value, asked->lifetime.selector, true);
	path->mtu = selected_exactly(capacity.mtu);
	path->rate = selected_exactly(rate_for_ports(config, capacity.mbps, way));
	path->lifetime = selected_exactly(lifetime);
	return path->mtu.value && path->rate.value;
}

/* Anything but 0 makes Linux add a GRH, without which nothing reaches a virtual port. */
static unsigned hop_limit_of(const struct sa *sa, const struct path_end *from,
			     const struct path_end *to)
{
	if (!sa_is_local(sa, to->gid))
		return HOP_LIMIT_ROUTED;
	return from->port->is_virtual || to->port->is_virtual ?
		       sa->core->config->virt_default_hop_limit :
		       0;
}

/* What all paths between the two have in common. Hints go back as they came. */
static struct path_record begin_path(const struct path_request *request,
				     const struct path_end *from, const struct path_end *to)
{
	const struct path_record *asked = &request->asked;

	return (struct path_record){
		.sgid = from->gid,
		.dgid = to->gid,
		.reversible = true,
		.hop_limit = hop_limit_of(request->query->sa, from, to),
		.service_id = path_asks(request, PATH_SERVICE_ID_LOW) ? asked->service_id : 0,
		.qos_class = path_asks(request, PATH_QOS_CLASS) ? asked->qos_class : 0,
		.flow_label = path_asks(request, PATH_FLOW_LABEL) ? asked->flow_label : 0,
		.traffic_class = path_asks(request, PATH_TRAFFIC_CLASS) ? asked->traffic_class : 0,
	};
}

static bool complete_path(const struct path_request *request, const struct qos_level *level,
			  struct sa_port *from, struct sa_port *to, struct path_record *path)
{
	struct way way;

	return route_map_find(request->query->sa->map, from, path->slid, to, path->dlid, &way) &&
	       choose_sl(request, level, &way, from->port, to->port, path) &&
	       choose_limits(request, level, &way, from == to, path);
}

/* Sets the LIDs of the @nth pair: first those at equal offsets, then the others, row by row. */
static bool choose_lids(const struct path_end *from, const struct path_end *to, size_t nth,
			struct path_record *path)
{
	size_t diagonal = MIN(from->num_lids, to->num_lids), row = nth, column = nth;

	path->preference = nth >= diagonal;
	if (path->preference && to->num_lids) {
		row = (nth - diagonal) / to->num_lids;
		column = (nth - diagonal) % to->num_lids;
	}
	path->slid = from->first_lid + row;
	path->dlid = to->first_lid + column;
	return !path->preference || row != column;
}

size_t paths_add(const struct path_request *request, const struct path_end *from,
		 const struct path_end *to, size_t skip, size_t limit)
{
	size_t pairs = MIN(from->num_lids, to->num_lids) + from->num_lids * to->num_lids, added = 0;
	struct path_record path = begin_path(request, from, to);
	struct query *query = request->query;
	const struct qos_level *level;
	uint8_t wire[PATH_RECORD_SIZE];

	if (!query_sees(query, from->port) || !query_sees(query, to->port))
		return 0;
	level = find_level(request, from->port->port, to->port->port);
	path.pkey = choose_pkey(request, level, from->port, to->port);
	for (size_t nth = 0; path.pkey && nth < pairs && added < limit && !query->status; nth++) {
		query->steps++;
		if (!choose_lids(from, to, nth, &path) ||
		    !complete_path(request, level, from->port, to->port, &path))
			continue;
		path_record_encode(&path, wire);
		if (!path_matches(request, wire))
			continue;
		if (skip) {
			skip--;
		} else {
			query_add(query, wire);
			added++;
		}
	}
	if (added && query->sa->inherited)
		from->port->is_inherited_end = to->port->is_inherited_end =
			query->requester->has_inherited_path = true;
	return added;
}
