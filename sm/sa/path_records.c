/* PathRecord, MultiPathRecord and TraceRecord: which ends a request means, and how they pair. */
#include "sm/sa/groups.h"
#include "sm/sa/paths.h"

#define PATH_DGID_AT 8
#define PATH_DLID_AT 40

static bool is_get(const struct query *query)
{
	return query->header.method == UMAD_METHOD_GET;
}

static bool is_for_group(const struct path_request *request)
{
	if (path_asks(request, PATH_DGID))
		return gid_is_multicast(request->asked.dgid);
	return path_asks(request, PATH_DLID) && request->asked.dlid >= LID_MULTICAST_BASE;
}

static void add_group_path(const struct path_request *request, const struct path_end *from)
{
	struct query *query = request->query;
	const struct group *group = path_asks(request, PATH_DGID) ?
					    group_find(query->sa, request->asked.dgid) :
					    group_find_mlid(query->sa, request->asked.dlid);
	uint8_t wire[PATH_RECORD_SIZE];
	struct member_record record;

	if (!group || !group_is_visible(query, group) || !query_sees(query, from->port))
		return;
	record = group_record(query->sa, group);
	if (path_asks(request, PATH_DLID) && request->asked.dlid != record.mlid)
		return;
	path_record_encode(&(struct path_record){ .dgid = record.mgid,
						  .dlid = record.mlid,
						  .sgid = from->gid,
						  .slid = from->first_lid,
						  .flow_label = record.flow_label,
						  .hop_limit = record.hop_limit,
						  .traffic_class = record.traffic_class,
						  .reversible = true,
						  .pkey = record.pkey,
						  .sl = record.sl,
						  .mtu = record.mtu,
						  .rate = record.rate,
						  .lifetime = record.lifetime },
			   wire);
	if (path_matches(request, wire))
		query_add(query, wire);
}

/* Returns false if the request names an end that is not there. With no name, the port is NULL. */
static bool find_end(const struct path_request *request, bool is_destination, struct path_end *end)
{
	const struct path_record *asked = &request->asked;
	const struct sa *sa = request->query->sa;
	struct sa_port *requester = request->query->requester;
	bool has_gid = path_asks(request, is_destination ? PATH_DGID : PATH_SGID);
	unsigned lid = is_destination ? asked->dlid : asked->slid;

	*end = (struct path_end){ 0 };
	if (has_gid && !is_destination && gid_equal(asked->sgid, sa_gid(sa, requester->guid)))
		*end = path_end_of(sa, requester);
	else if (has_gid)
		*end = path_end_find(sa, is_destination ? asked->dgid : asked->sgid,
				     is_destination);
	if (!path_asks(request, is_destination ? PATH_DLID : PATH_SLID))
		return !has_gid || end->port;
	if (!has_gid)
		*end = path_end_of(sa, sa_find_lid(sa, lid));
	end->first_lid = lid;
	end->num_lids = 1;
	return end->port && (end->port == sa_find_lid(sa, lid) || end->port->lid == lid);
}

static size_t paths_wanted(const struct path_request *request)
{
	if (is_get(request->query))
		return 1;
	return path_asks(request, PATH_NUM_PATHS) && request->asked.num_paths ?
		       request->asked.num_paths :
		       SIZE_MAX;
}

/* @named if the request names that end; otherwise the port whose base LID is @lid, if any. */
static struct path_end end_at(const struct sa *sa, const struct path_end *named, size_t lid)
{
	struct sa_port *port = sa_find_lid(sa, lid);

	return named->port ? *named : path_end_of(sa, port && port->lid == lid ? port : NULL);
}

static bool scan_pairs(const struct path_request *request, const struct path_end *source,
		       const struct path_end *destination)
{
	struct query *query = request->query;
	size_t *row = &query->cursor[0], last_row = source->port ? 0 : query->sa->top_lid;
	size_t *column = &query->cursor[1],
	       last_column = destination->port ? 0 : query->sa->top_lid;

	for (; *row <= last_row; ++*row, *column = 0) {
		struct path_end from = end_at(query->sa, source, *row), to;

		if (!from.port || !query_sees(query, from.port))
			continue;
		for (; *column <= last_column; ++*column) {
			if (!query_may_go_on(query))
				return false;
			to = end_at(query->sa, destination, *column);
			if (to.port && paths_add(request, &from, &to, 0, paths_wanted(request)) &&
			    is_get(query))
				return true;
		}
	}
	return true;
}

static bool scan_paths(struct query *query)
{
	struct path_request request = { .query = query, .wire = query->asked, .mask = query->mask };
	struct path_end source, destination;

	path_record_decode(query->asked, &request.asked);
	if (path_request_check(&request) || !find_end(&request, false, &source))
		return true;
	if (is_for_group(&request)) {
		if (!source.port)
			source = path_end_of(query->sa, query->requester);
		add_group_path(&request, &source);
		return true;
	}
	if (!find_end(&request, true, &destination))
		return true;
	if (source.port && destination.port) {
		paths_add(&request, &source, &destination, 0, paths_wanted(&request));
		return true;
	}
	if (query->is_provisional)
		return true;
	if (query_is_restricted(query))
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "with sa_enhanced_trust_model it must name both ends");
	return scan_pairs(&request, &source, &destination);
}

void path_prefetch(const struct sa *sa, const uint8_t *asked)
{
	const struct sa_port *port = sa_find_lid(sa, get_be16(asked + PATH_DLID_AT));

	__builtin_prefetch(port ? port :
				  guid_map_get(&sa->ports, gid_decode(asked + PATH_DGID_AT).guid));
}

const struct record_kind path_kind = {
	.name = "PathRecord",
	.attribute = UMAD_SA_ATTR_PATH_REC,
	.size = PATH_RECORD_SIZE,
	.hosts_need_it = true,
	.may_be_provisional = true,
	.scan = scan_paths,
};

/* From RawTraffic to PacketLifeTime, its components are those of a PathRecord. */
enum multipath_component {
	MULTIPATH_SERVICE_ID_HIGH = PATH_LIFETIME - PATH_RAW_TRAFFIC + 1,
	MULTIPATH_INDEPENDENCE,
	MULTIPATH_RESERVED,
	MULTIPATH_NUM_SOURCES,
	MULTIPATH_NUM_DESTINATIONS,
	MULTIPATH_SERVICE_ID_LOW,
};

static uint64_t as_path_mask(const struct query *query)
{
	return query->mask % COMPONENT(MULTIPATH_SERVICE_ID_HIGH) << PATH_RAW_TRAFFIC |
	       query_has(query, MULTIPATH_SERVICE_ID_HIGH) << PATH_SERVICE_ID_HIGH |
	       query_has(query, MULTIPATH_SERVICE_ID_LOW) << PATH_SERVICE_ID_LOW;
}

static struct path_end listed_end(const struct query *query, const struct multipath_header *header,
				  size_t index)
{
	return path_end_find(query->sa,
			     gid_decode(query->asked + MULTIPATH_HEADER_SIZE + index * GID_SIZE),
			     index >= header->num_sources);
}

static uint16_t check_gids(struct query *query, const struct multipath_header *header)
{
	size_t count = header->num_sources + header->num_destinations;

	if (!query_has(query, MULTIPATH_NUM_SOURCES) ||
	    !query_has(query, MULTIPATH_NUM_DESTINATIONS))
		return query_refuse(query, SA_STATUS(INSUF_COMPS), "it does not count its GIDs");
	if (!header->num_sources || !header->num_destinations ||
	    query->length < SA_HEADER_SIZE + MULTIPATH_HEADER_SIZE + count * GID_SIZE)
		return query_refuse(query, SA_STATUS(REQ_INVALID),
				    "it does not hold %u source and %u destination GIDs",
				    header->num_sources, header->num_destinations);
	/* One that the requester may not see must look like one that is not there. */
	for (size_t i = 0; i < count; i++) {
		struct path_end end = listed_end(query, header, i);

		if (!end.port || !query_sees(query, end.port))
			return query_refuse(query, SA_STATUS(INVALID_GID),
					    "it knows no port with GID %s", gid_text(end.gid).text);
	}
	return 0;
}

/*
 * NumbPath counts the paths of all pairs together, so they are spread out: pairs that share no port
 * come first, and each pair gives one path before any gives its others.
 */
static bool scan_multipath(struct query *query)
{
	uint8_t wire[PATH_RECORD_SIZE];
	struct path_request request = { .query = query, .wire = wire, .mask = as_path_mask(query) };
	size_t *nth = &query->cursor[0], pairs, wanted;
	struct multipath_header header;

	multipath_header_decode(query->asked, &header);
	request.asked = header.path;
	path_record_encode(&header.path, wire);
	if (!*nth && (path_request_check(&request) || check_gids(query, &header)))
		return true;
	pairs = header.num_sources * header.num_destinations;
	wanted = paths_wanted(&request);
	for (; *nth < 2 * pairs && query->count < wanted; ++*nth) {
		size_t source = *nth % header.num_sources, shift = *nth / header.num_sources;
		size_t destination =
			header.num_sources + (source + shift) % header.num_destinations;
		struct path_end from = listed_end(query, &header, source);
		struct path_end to = listed_end(query, &header, destination);
		bool again = *nth >= pairs;

		if (!query_may_go_on(query))
			return false;
		if (from.port && to.port)
			paths_add(&request, &from, &to, again, again ? wanted - query->count : 1);
	}
	return true;
}

/* Its replies are PathRecords. */
const struct record_kind multipath_kind = {
	.name = "MultiPathRecord",
	.attribute = UMAD_SA_ATTR_MULTI_PATH_REC,
	.size = PATH_RECORD_SIZE,
	.get_multi = true,
	.scan = scan_multipath,
};

/* The first path that a Get of the same PathRecord would bring. Returns whether there is one. */
static bool find_traced_path(struct query *query, struct path_record *path)
{
	struct query get = *query;
	struct path_request request = { .query = query, .wire = query->asked, .mask = query->mask };
	struct path_end source, destination;

	path_record_decode(query->asked, &request.asked);
	if (path_request_check(&request) || !find_end(&request, false, &source) ||
	    !find_end(&request, true, &destination))
		return false;
	if (!source.port || !destination.port) {
		query_refuse(query, SA_STATUS(INSUF_COMPS), "it must name both ends");
		return false;
	}
	get.kind = &path_kind;
	get.header.method = UMAD_METHOD_GET;
	request.query = &get;
	if (!paths_add(&request, &source, &destination, 0, 1))
		return false;
	path_record_decode(get.answer, path);
	return true;
}

/* By the latest routing. NULL if that has no way on from @entry's node. */
static const struct port *exit_of(const struct sa *sa, const struct port *entry, unsigned lid)
{
	const struct routing *routing = routes_current(sa->routes);
	const struct node *node = entry->node;
	int sw = routing ? route_graph_find_switch(routing->graph, node->guid) : ROUTE_NONE;
	unsigned exit;

	if (sw == ROUTE_NONE || lid > routing->graph->top_lid)
		return NULL;
	exit = route_lft(routing->result->tables, sw)[lid];
	return node_port(node, exit);
}

static struct trace_record hop_of(const struct query *query, const struct port *entry,
				  const struct port *exit)
{
	const struct node *node = entry->node;
	bool is_switch = node_is_switch(node);

	return (struct trace_record){ .prefix = sa_gid(query->sa, 0).prefix,
				      .node_type = node->type,
				      .node_id = node->guid,
				      .chassis_id = node->system_guid,
				      .entry_port_id = is_switch ? 0 : entry->guid,
				      .entry_port = is_switch ? entry->num : 0,
				      .exit_port = is_switch ? exit->num : 0 };
}

/* Returns the number of nodes; 0 if the way is broken, or has one that the requester may not see.
 */
static size_t follow_path(const struct query *query, const struct path_record *path,
			  struct trace_record hops[DR_MAX_HOPS + 1])
{
	const struct port *entry = sa_find_lid(query->sa, path->slid)->port;

	for (size_t count = 0; entry && count <= DR_MAX_HOPS; count++) {
		struct sa_port *end = sa_find_port(query->sa, end_port_of(entry));
		bool is_last = end && end == sa_find_lid(query->sa, path->dlid);
		const struct port *exit = is_last ? end_port_of(entry) :
					  !count && entry->num ?
						    entry :
						    exit_of(query->sa, entry, path->dlid);

		if (!end || !exit || !query_sees(query, end))
			return 0;
		hops[count] = hop_of(query, entry, exit);
		if (is_last)
			return count + 1;
		entry = exit->peer;
	}
	return 0;
}

static bool scan_trace(struct query *query)
{
	struct trace_record hops[DR_MAX_HOPS + 1];
	struct path_record path;
	size_t count = find_traced_path(query, &path) ? follow_path(query, &path, hops) : 0;

	for (size_t i = 0; i < count; i++) {
		uint8_t wire[TRACE_RECORD_SIZE];

		trace_record_encode(&hops[i], wire);
		query_add(query, wire);
	}
	return true;
}

/* Its requests are PathRecords. */
const struct record_kind trace_kind = {
	.name = "TraceRecord",
	.attribute = UMAD_SA_ATTR_TRACE_REC,
	.size = TRACE_RECORD_SIZE,
	.scan = scan_trace,
};
