/* The paths of a stand-in's SA: those that were captured, and others by analogy with them. */
#include "sim/model/route.h"
#include "sim/model/stand_in.h"
#include "util/alloc.h"

#define MOST_HOPS 64

#define HAS(mask, component) ((mask) >> (component)&1)

/* What a query asks for. Its ports are NULL if it is for a multicast group. */
struct wish {
	const struct port *from, *to;
	struct gid group;
	uint64_t service_id; /* 0 for none */
	uint16_t pkey;	     /* the same; without the membership bit */
};

struct sample {
	struct wish wish;
	uint16_t status;
	struct path_record path;
	struct sample *next; /* with the same destination */
};

struct captured_paths {
	const struct fabric *fabric;
	const struct port **by_lid;
	struct sample *samples, *groups;
	struct guid_map by_destination;
	struct guid_map by_service; /* a sample whose SL is due to its service */
};

static const struct port *find_end(const struct captured_paths *paths, bool by_lid, unsigned lid,
				   struct gid gid)
{
	if (by_lid)
		return lid_is_unicast(lid) ? paths->by_lid[lid] : NULL;
	return fabric_find_port(paths->fabric, gid.guid);
}

/* Returns whether the query names ports that exist, or a group. */
static bool read_wish(const struct captured_paths *paths, uint64_t mask,
		      const struct path_record *asked, struct wish *wish)
{
	*wish = (struct wish){
		.service_id = HAS(mask, PATH_SERVICE_ID_LOW) ? asked->service_id : 0,
		.pkey = HAS(mask, PATH_PKEY) ? asked->pkey & PKEY_MEMBER_MASK : 0,
	};
	if (HAS(mask, PATH_DGID) && gid_is_multicast(asked->dgid)) {
		wish->group = asked->dgid;
		return true;
	}
	wish->from = find_end(paths, !HAS(mask, PATH_SGID), asked->slid, asked->sgid);
	wish->to = find_end(paths, !HAS(mask, PATH_DGID), asked->dlid, asked->dgid);
	return wish->from && wish->to;
}

static struct sample *first_for(const struct captured_paths *paths, const struct port *to)
{
	return to ? guid_map_get(&paths->by_destination, to->guid) : paths->groups;
}

static const struct sample *find_same(const struct captured_paths *paths, const struct wish *wish)
{
	const struct sample *s = first_for(paths, wish->to);

	while (s && !(s->wish.from == wish->from && gid_equal(s->wish.group, wish->group) &&
		      (!wish->to ||
		       (s->wish.pkey == wish->pkey && s->wish.service_id == wish->service_id))))
		s = s->next;
	return s;
}

static void add_sample(struct captured_paths *paths, struct sample *sample,
		       const struct capture_query *query)
{
	struct path_record asked;

	path_record_decode(query->asked, &asked);
	if (query->attribute != UMAD_SA_ATTR_PATH_REC || query->status == CAPTURE_NO_ANSWER ||
	    (!query->status && (!query->count || query->stride < PATH_RECORD_SIZE)) ||
	    !read_wish(paths, query->mask, &asked, &sample->wish)) {
		sample->status = SA_STATUS(NO_RECORDS);
		return;
	}
	sample->status = query->status;
	if (!sample->status)
		path_record_decode(query->records, &sample->path);
	sample->next = first_for(paths, sample->wish.to);
	if (sample->wish.to)
		guid_map_put(&paths->by_destination, sample->wish.to->guid, sample);
	else
		paths->groups = sample;
}

static void note_service(struct captured_paths *paths, struct sample *sample)
{
	struct wish plain = sample->wish;
	const struct sample *without;

	if (sample->status || !plain.service_id || !plain.to)
		return;
	plain.service_id = 0;
	without = find_same(paths, &plain);
	if (without && !without->status && without->path.sl != sample->path.sl)
		guid_map_put(&paths->by_service, sample->wish.service_id, sample);
}

struct captured_paths *captured_paths_create(const struct fabric *fabric,
					     const struct capture *capture)
{
	struct captured_paths *paths = xcalloc(1, sizeof(*paths));

	paths->fabric = fabric;
	paths->by_lid = xcalloc(LID_UNICAST_MAX + 1, sizeof(*paths->by_lid));
	paths->samples = xcalloc(capture->num_queries, sizeof(*paths->samples));
	for_each_node(node, fabric)
		for_each_port(port, node)
			for (unsigned lid = port->info.lid;
			     is_end_port(port) && lid_is_unicast(lid) && port_holds_lid(port, lid);
			     lid++)
				paths->by_lid[lid] = port;
	for (size_t i = 0; i < capture->num_queries; i++)
		add_sample(paths, &paths->samples[i], &capture->queries[i]);
	for (size_t i = 0; i < capture->num_queries; i++)
		note_service(paths, &paths->samples[i]);
	return paths;
}

void captured_paths_free(struct captured_paths *paths)
{
	guid_map_clear(&paths->by_destination);
	guid_map_clear(&paths->by_service);
	free(paths->samples);
	free(paths->by_lid);
	free(paths);
}

/* Both are members, and one of them a full one. */
static bool share_partition(const struct port *a, const struct port *b, uint16_t pkey)
{
	uint16_t full = pkey | PKEY_FULL_MEMBER;
	int at_a = pkey_accepting_index(a, full), at_b = pkey_accepting_index(b, full);

	return at_a >= 0 && at_b >= 0 && (sim_pkey(a, at_a) | sim_pkey(b, at_b)) & PKEY_FULL_MEMBER;
}

/* Of the paths to the same port in a partition that will do, the one that was asked most alike. */
static const struct sample *find_nearest(const struct captured_paths *paths,
					 const struct wish *wish)
{
	const struct sample *best = NULL;
	int best_score = -1;

	for (const struct sample *s = first_for(paths, wish->to); s; s = s->next) {
		int score = 4 * (s->wish.service_id == wish->service_id) +
			    2 * (s->wish.pkey == wish->pkey) + (s->wish.from == wish->from);

		if (s->status || score < best_score ||
		    (s->wish.service_id && s->wish.service_id != wish->service_id) ||
		    (wish->pkey && wish->pkey != (s->path.pkey & PKEY_MEMBER_MASK)) ||
		    !share_partition(wish->from, wish->to, s->path.pkey))
			continue;
		best = s;
		best_score = score;
	}
	return best;
}

struct bottleneck {
	unsigned mtu, mbps;
};

static void narrow(struct bottleneck *least, const struct port *port)
{
	if (is_base_port0(port))
		return;
	least->mtu = MIN(least->mtu, port->info.mtu_cap);
	least->mbps = MIN(least->mbps, port_rate_mbps(port));
}

/* Returns whether the tables lead there. */
static bool measure(const struct wish *wish, unsigned dlid, struct bottleneck *least)
{
	const struct port *at = wish->from;

	*least = (struct bottleneck){ UINT8_MAX, UINT32_MAX };
	for (unsigned hops = 0; end_port_of(at) != wish->to; hops++) {
		const struct port *out = node_is_switch(at->node) ? switch_exit(at->node, dlid) :
					 hops			  ? NULL :
								    at;

		if (!out || !out->peer || hops == MOST_HOPS)
			return false;
		at = out->peer;
		narrow(least, out);
		narrow(least, at);
	}
	narrow(least, wish->from);
	narrow(least, wish->to);
	return true;
}

/* Where the model's path got less than its links carry, a rule limits it, and so this one too. */
static bool derive(const struct captured_paths *paths, const struct wish *wish, unsigned dlid,
		   struct path_record *path)
{
	const struct sample *model = find_nearest(paths, wish);
	const struct sample *service = guid_map_get(&paths->by_service, wish->service_id);
	struct bottleneck own, of_model;

	if (!model || !measure(wish, dlid, &own) ||
	    !measure(&model->wish, model->path.dlid, &of_model))
		return false;
	*path = model->path;
	if (path->mtu.value < of_model.mtu)
		own.mtu = MIN(own.mtu, path->mtu.value);
	if (path->rate.value != sa_rate_code(of_model.mbps))
		own.mbps = MIN(own.mbps, sa_rate_mbps(path->rate.value));
	path->mtu.value = own.mtu;
	path->rate.value = sa_rate_code(own.mbps);
	path->service_id = wish->service_id;
	path->sgid = (struct gid){ wish->from->info.gid_prefix, wish->from->guid };
	if (service && !model->wish.service_id)
		path->sl = service->path.sl;
	return true;
}

uint16_t captured_paths_answer(const struct captured_paths *paths, uint64_t mask,
			       uint16_t requester_lid, struct path_record *path)
{
	const struct sample *same;
	struct wish wish;
	unsigned slid, dlid;

	if (!HAS(mask, PATH_DLID) && !HAS(mask, PATH_DGID))
		return SA_STATUS(INSUF_COMPS);
	if (!HAS(mask, PATH_SLID))
		path->slid = requester_lid;
	if (!read_wish(paths, mask, path, &wish))
		return SA_STATUS(NO_RECORDS);
	same = find_same(paths, &wish);
	if (same && same->status)
		return same->status;
	if (!wish.to) {
		if (same)
			*path = same->path;
		return same ? 0 : SA_STATUS(NO_RECORDS);
	}
	slid = HAS(mask, PATH_SLID) ? path->slid : wish.from->info.lid;
	dlid = HAS(mask, PATH_DLID) ? path->dlid : wish.to->info.lid;
	if (same)
		*path = same->path;
	else if (!derive(paths, &wish, dlid, path))
		return SA_STATUS(NO_RECORDS);
	path->slid = slid;
	path->dlid = dlid;
	return 0;
}
