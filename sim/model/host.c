/* What a Linux host asks of the SA: ClassPortInfo, IPoIB's joins, and a path to a neighbour. */
#include <infiniband/umad_sa_mcm.h>
#include <string.h>

#include "sim/model/umad.h"
#include "util/alloc.h"

#define MASK_BROADCAST_JOIN 0x10083
#define MASK_GROUP_JOIN	    0x173f7
#define MASK_PATH	    0x340c

/* Linux sends a query again, with the same TID, after each tenth of its time. */
#define PATH_TIMEOUT_MS	  1000
#define OTHER_TIMEOUT_MS  3000
#define QUERY_RETRIES	  10
#define LONGEST_BACKOFF_S 16

/* The fields of a PathRecord that IPoIB fills in. */
enum {
	PATH_DGID = 8,
	PATH_SGID = 24,
	PATH_HOP_LIMIT = 47,
	PATH_COUNT = 49,
	PATH_PKEY = 50,
	PATH_SL = 53
};

/* In order; the first SIM_HOST_GROUPS are joins. */
enum step {
	JOIN_BROADCAST,
	JOIN_ALL_HOSTS,
	JOIN_ALL_NODES,
	JOIN_SOLICITED,
	RESOLVE_PATH,
	DONE
};

struct host {
	struct sim_host status;
	struct port *port;
	struct umad *umad;
	int agent;
	bool needs_grh;
	struct mad_address sa; /* as of the last event, like the kernel's */
	enum step step;
	uint32_t last_tid, step_tid;
	unsigned backoff_s;
	struct timer next_step, class_info;
	struct umad_sa_mcmember_record broadcast;
	const struct port *peer;
	uint8_t path[PATH_SL + 1]; /* the start of the last reply */
	bool has_path;
};

static void put_gid(uint8_t *to, uint64_t high, uint64_t low)
{
	const uint64_t gid[2] = { htobe64(high), htobe64(low) };

	memcpy(to, gid, sizeof(gid));
}

static void put_port_gid(uint8_t *to, const struct port *port)
{
	put_gid(to, port->info.gid_prefix, sim_guid(port, 0));
}

static uint16_t interface_pkey(const struct port *port)
{
	return sim_pkey(port, 0) | PKEY_FULL_MEMBER;
}

/* The kernel looks for the full default key, then the limited one, and else takes index 0. */
static unsigned default_pkey_index(const struct port *port)
{
	unsigned found = 0;

	for (unsigned i = 0; i < pkey_capacity(port); i++) {
		if (sim_pkey(port, i) == (PKEY_DEFAULT | PKEY_FULL_MEMBER))
			return i;
		if (sim_pkey(port, i) == PKEY_DEFAULT)
			found = i;
	}
	return found;
}

static uint32_t ask(struct host *host, struct umad_sa_packet *query, uint8_t method,
		    uint16_t attribute, uint64_t mask)
{
	unsigned timeout_ms =
		attribute == UMAD_SA_ATTR_PATH_REC ? PATH_TIMEOUT_MS : OTHER_TIMEOUT_MS;
	struct mad_packet packet = {
		.agent = host->agent,
		.address = host->sa,
		.data = query,
		.length = sizeof(*query),
		.timeout_ms = timeout_ms / QUERY_RETRIES,
		.retries = QUERY_RETRIES,
	};

	packet.address.pkey_index = default_pkey_index(host->port);
	query->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = method,
		.tid = htobe64(++host->last_tid),
		.attr_id = htobe16(attribute),
	};
	query->comp_mask = htobe64(mask);
	umad_write(host->umad, &packet);
	return host->last_tid;
}

static void ask_class_info(void *host)
{
	ask(host, &(struct umad_sa_packet){ 0 }, UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0);
}

static void join(struct host *host)
{
	const uint64_t ipv4 = 0xff12401b00000000, ipv6 = 0xff12601b00000000;
	const uint64_t groups[SIM_HOST_GROUPS][2] = {
		[JOIN_BROADCAST] = { ipv4, 0xffffffff },
		[JOIN_ALL_HOSTS] = { ipv4, 1 },
		[JOIN_ALL_NODES] = { ipv6, 1 },
		[JOIN_SOLICITED] = { ipv6, 0x1ff000000 | (sim_guid(host->port, 0) & 0xffffff) },
	};
	uint64_t pkey = interface_pkey(host->port);
	struct umad_sa_mcmember_record record = { .pkey = htobe16(pkey) };
	struct umad_sa_packet query = { 0 };

	if (host->step != JOIN_BROADCAST) {
		record.qkey = host->broadcast.qkey;
		record.tclass = host->broadcast.tclass;
		record.sl_flow_hop = host->broadcast.sl_flow_hop;
		record.mtu =
			umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, host->broadcast.mtu);
		record.rate = umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY,
							   host->broadcast.rate);
	}
	put_gid(record.mgid, groups[host->step][0] | pkey << 16, groups[host->step][1]);
	put_port_gid(record.portgid, host->port);
	record.scope_state = UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
	memcpy(query.data, &record, sizeof(record));
	host->step_tid = ask(host, &query, UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC,
			     host->step == JOIN_BROADCAST ? MASK_BROADCAST_JOIN : MASK_GROUP_JOIN);
}

/* One that could have answered an ARP request; failing that, the host itself. */
static const struct port *pick_neighbour(const struct host *host)
{
	struct sim *sim = sim_of(host->port);
	const struct port *other = sim->hosts[rng_below(&sim->rng, sim->num_hosts)];

	return sim_reaches(host->port, other, sim_pkey(host->port, 0), 0) ? other : host->port;
}

static void resolve_path(struct host *host)
{
	uint16_t pkey = htobe16(interface_pkey(host->port));
	struct umad_sa_packet query = { 0 };

	if (!host->peer || !sim_reaches(host->port, host->peer, sim_pkey(host->port, 0), 0)) {
		host->peer = pick_neighbour(host);
		host->has_path = false;
	}
	put_port_gid(query.data + PATH_DGID, host->peer);
	put_port_gid(query.data + PATH_SGID, host->port);
	/* IPoIB keeps the GIDs that it first asked with, or whatever the SA put in their place. */
	if (host->has_path)
		memcpy(query.data + PATH_DGID, host->path + PATH_DGID, 2 * (PATH_SGID - PATH_DGID));
	query.data[PATH_COUNT] = 1;
	memcpy(query.data + PATH_PKEY, &pkey, sizeof(pkey));
	host->step_tid = ask(host, &query, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, MASK_PATH);
}

static void take_step(void *arg)
{
	struct host *host = arg;

	if (host->step < RESOLVE_PATH)
		join(host);
	else if (host->step == RESOLVE_PATH)
		resolve_path(host);
	host->status.settled = host->step == DONE;
}

static void note_success(struct host *host, const struct umad_sa_packet *reply)
{
	struct umad_sa_mcmember_record record;

	if (host->step == RESOLVE_PATH) {
		memcpy(host->path, reply->data, sizeof(host->path));
		host->has_path = true;
		host->status.path_sl = host->path[PATH_SL] % NUM_SLS;
		host->status.paths++;
		return;
	}
	memcpy(&record, reply->data, sizeof(record));
	if (host->step == JOIN_BROADCAST)
		host->broadcast = record;
	host->status.mlids[host->status.groups++] = be16toh(record.mlid);
	host->status.joins++;
}

/* HopLimit 0 gives an address without a GRH, which a function neither sends to nor answers. */
static bool lacks_grh(const struct host *host, const struct umad_sa_packet *reply)
{
	return host->step == RESOLVE_PATH && !reply->data[PATH_HOP_LIMIT] &&
	       (function_of(host->port) || function_of(host->peer));
}

static void receive(const struct mad_packet *packet, void *arg)
{
	const struct umad_hdr *header = packet->data;
	struct host *host = arg;
	bool failed = packet->status || header->status;

	if (be16toh(header->attr_id) == UMAD_ATTR_CLASS_PORT_INFO)
		host->status.class_infos += !failed;
	if ((uint32_t)be64toh(header->tid) != host->step_tid)
		return;
	if (!failed && !lacks_grh(host, packet->data)) {
		note_success(host, packet->data);
		host->step++;
		host->backoff_s = 1;
		take_step(host);
		return;
	}
	if (packet->status) {
		host->status.timeouts++;
	} else if (!failed) {
		host->status.local_paths++;
	} else {
		host->has_path = false;
		host->status.refusals++;
		host->status.last_refusal = be16toh(header->status);
	}
	timer_start(&host->next_step, host->backoff_s * NS_PER_SEC);
	host->backoff_s = MIN(host->backoff_s * 2, LONGEST_BACKOFF_S);
}

void host_notify(struct port *end, enum host_event event)
{
	struct host *host = endpoint_of(end)->host;
	bool active = end->info.state == PORT_ACTIVE;

	if (!host)
		return;
	host->sa = (struct mad_address){ .qpn = QP_GSI,
					 .lid = end->info.sm_lid,
					 .sl = end->info.sm_sl,
					 .has_grh = host->needs_grh };
	put_gid(host->sa.gid, end->info.gid_prefix, SA_WELL_KNOWN_GUID);
	timer_stop(&host->class_info);
	if (active)
		timer_start(&host->class_info, NS_PER_SEC);
	if (event == HOST_NEW_SM)
		return;
	host->step = JOIN_BROADCAST;
	host->step_tid = host->status.groups = 0;
	host->status.settled = false;
	host->backoff_s = 1;
	timer_stop(&host->next_step);
	if (active)
		timer_start(&host->next_step, 0);
}

const struct sim_host *sim_start_host(struct port *port, bool needs_grh)
{
	static const struct umad_registration sa_client = {
		.qp = QP_GSI,
		.class_version = UMAD_SA_CLASS_VERSION,
	};
	struct sim *sim = sim_of(port);
	struct host *host = endpoint_of(port)->host;

	if (host)
		return &host->status;
	host = endpoint_of(port)->host = xcalloc(1, sizeof(*host));
	host->port = port;
	host->needs_grh = needs_grh || function_of(port);
	host->umad = umad_open(port, UMAD_GSI, receive, host);
	host->agent = umad_add_agent(host->umad, &sa_client);
	timer_init(&host->next_step, sim->loop, take_step, host);
	timer_init(&host->class_info, sim->loop, ask_class_info, host);
	sim->hosts = xgrow(sim->hosts, &sim->host_capacity, sim->num_hosts + 1, sizeof(port));
	sim->hosts[sim->num_hosts++] = port;
	host_notify(port, HOST_PORT_STATE);
	return &host->status;
}

void sim_choose_host_peer(struct port *port, const struct port *peer)
{
	endpoint_of(port)->host->peer = peer;
}

const struct sim_host *sim_host(const struct port *port)
{
	return endpoint_of(port)->host ? &endpoint_of(port)->host->status : NULL;
}

void host_destroy(struct host *host)
{
	timer_stop(&host->next_step);
	timer_stop(&host->class_info);
	umad_close(host->umad);
	free(host);
}
