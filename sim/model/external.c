/* The simulator's side of an external port: its packets in both directions, and its events. */
#include "sim/model/external.h"

#include "sim/model/function.h"
#include "sim/model/route.h"
#include "util/alloc.h"

/* Far more than the SMPs that a manager has in flight. */
#define REMEMBERED_REQUESTS 1024

/* Keeps a kernel's agents apart from the clients of the simulator's own ib_umad. */
#define EXTERNAL_CLIENT 0x80000000U

/* What the host has been told, as far as a change of it is an event. */
struct announced {
	uint64_t pkeys, gids; /* hashes of the tables */
	unsigned reregistrations;
	uint16_t lid, sm_lid;
	uint8_t lmc, sm_sl;
	bool active;
};

struct external {
	struct port *port;
	const struct external_ops *ops;
	void *arg;
	struct timer announce;
	struct announced announced;
	/* The kernel repeats a request with its TID, and is judged by what it knew at first. */
	struct request {
		uint64_t tid, first_sent;
	} requests[REMEMBERED_REQUESTS];
};

static struct announced observe(const struct port *port)
{
	const struct port_info *info = &port->info;
	struct announced now = {
		.gids = info->gid_prefix,
		.reregistrations = sim_reregistrations(port),
		.lid = info->lid,
		.sm_lid = info->sm_lid,
		.lmc = info->lmc,
		.sm_sl = info->sm_sl,
		.active = info->state == PORT_ACTIVE,
	};

	for (unsigned i = 0; i < pkey_capacity(port); i++)
		now.pkeys = mix64(now.pkeys + sim_pkey(port, i));
	for (unsigned i = 0; i < info->guid_cap; i++)
		now.gids = mix64(now.gids + sim_guid(port, i));
	return now;
}

static void announce(void *arg)
{
	struct external *external = arg;
	struct announced old = external->announced, now = observe(external->port);
	unsigned events = 0;

	if (now.pkeys != old.pkeys)
		events |= EXTERNAL_PKEY_CHANGE;
	if (now.gids != old.gids)
		events |= EXTERNAL_GID_CHANGE;
	if (now.lid != old.lid || now.lmc != old.lmc)
		events |= EXTERNAL_LID_CHANGE;
	if ((now.sm_lid != old.sm_lid || now.sm_sl != old.sm_sl) &&
	    port_reports_sm_change(external->port))
		events |= EXTERNAL_SM_CHANGE;
	if (now.reregistrations != old.reregistrations)
		events |= EXTERNAL_CLIENT_REREGISTER;
	if (now.active != old.active)
		events |= now.active ? EXTERNAL_PORT_ACTIVE : EXTERNAL_PORT_ERROR;
	external->announced = now;
	external->ops->changed(external->port, events, external->arg);
}

void external_notify(const struct port *end)
{
	struct external *external = endpoint_of(end)->external;

	if (external)
		timer_start_within(&external->announce, 0);
}

void external_attach(struct node *node, const struct external_ops *ops, void *arg)
{
	for_each_port(port, node) {
		struct external *external = xcalloc(1, sizeof(*external));

		external->port = port;
		external->ops = ops;
		external->arg = arg;
		external->announced = observe(port);
		timer_init(&external->announce, sim_of(port)->loop, announce, external);
		endpoint_of(port)->external = external;
	}
}

void external_destroy(struct external *external)
{
	timer_stop(&external->announce);
	free(external);
}

void external_modify_capabilities(struct port *port, uint32_t set, uint32_t clear)
{
	uint32_t old = port->info.capabilities;

	port->info.capabilities = (old | set) & ~clear;
	if (port->info.capabilities != old)
		trap_local_change(port, 0);
	external_notify(port);
}

/* The kernel puts the number of the sending agent into the upper half of a request's TID. */
static unsigned client_of(const struct packet *packet)
{
	return EXTERNAL_CLIENT | be64toh(packet->header.tid) >> 32;
}

static struct request *request_slot(struct external *external, const struct packet *packet)
{
	return &external->requests[(be64toh(packet->header.tid) + mix64(client_of(packet))) %
				   REMEMBERED_REQUESTS];
}

static void send_mad(struct port *port, const struct datagram *datagram)
{
	struct packet *packet =
		packet_create(port, datagram->data, MIN(datagram->length, MAD_SIZE));
	struct request *request = request_slot(endpoint_of(port)->external, packet);

	packet->length = MAD_SIZE;
	packet->envelope = datagram->envelope;
	if (packet->envelope.source_qp == QP_SMI &&
	    !mad_method_is_response(packet->header.method)) {
		if (request->tid != packet->header.tid)
			*request = (struct request){ packet->header.tid,
						     loop_now(sim_of(port)->loop) };
		packet->client = client_of(packet);
		packet->first_sent = request->first_sent;
	}
	network_send(packet);
}

static void hand_over(const struct port *end, const struct datagram *datagram)
{
	const struct external *external = endpoint_of(end)->external;

	if (external)
		external->ops->receive(end, datagram, external->arg);
}

static void send_unicast(struct port *port, const struct datagram *datagram)
{
	struct route route = route_by_lid(port, &datagram->envelope, true);

	if (route.rule)
		route_record_drop(&route, port, &datagram->envelope);
	else if (network_loses(sim_of(port), route.hops))
		refusal("lost", port, route.at, "a packet was lost on its way here");
	else
		hand_over(end_port_of(route.at), datagram);
}

static void copy_to(const struct port *from, const struct port *to, const struct datagram *datagram)
{
	if (!is_end_port(to) || !endpoint_of(to)->external)
		return;
	for (unsigned n = sim_multicast_copies(from, datagram->envelope.dlid, to); n; n--)
		hand_over(to, datagram);
}

static void send_multicast(const struct port *from, const struct datagram *datagram)
{
	for_each_node(node, sim_of(from)->fabric) {
		for_each_port(to, node) {
			copy_to(from, to, datagram);
			for_each_function(function, to)
				copy_to(from, function, datagram);
		}
	}
}

void external_send(struct port *port, const struct datagram *datagram)
{
	if (datagram->envelope.source_qp <= QP_GSI)
		send_mad(port, datagram);
	else if (datagram->envelope.dlid >= LID_MULTICAST_BASE)
		send_multicast(port, datagram);
	else
		send_unicast(port, datagram);
}

/* The simulator has taken the last step of a directed route, which a kernel takes itself. */
static void step_back(struct umad_smp *smp)
{
	smp->hop_ptr = be16toh(smp->status) & UMAD_SMP_DIRECTION ? 1 : smp->hop_cnt;
}

void external_arrive(struct packet *packet)
{
	struct port *end = end_port_of(packet->at);
	struct datagram datagram = { packet->envelope, UMAD_QKEY, &packet->header, MAD_SIZE };

	/* A manager on the host sends traps of its own, and waits for their TrapRepress. */
	if (packet->header.method == UMAD_METHOD_TRAP_REPRESS &&
	    packet->envelope.dest_qp == QP_SMI &&
	    request_slot(endpoint_of(end)->external, packet)->tid != packet->header.tid) {
		trap_repress(packet);
		packet_free(packet);
		return;
	}
	if (packet_is_directed(packet)) {
		step_back(&packet->smp);
		datagram.envelope.slid = datagram.envelope.dlid = LID_PERMISSIVE;
	}
	packet_note_read(packet, client_of(packet));
	hand_over(end, &datagram);
	packet_free(packet);
}
