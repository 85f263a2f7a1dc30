/*
 * Carries packets and hands them to the right agent. A packet's whole way is decided when it
 * leaves, so that it costs one timer however far it goes.
 */
#include "sim/model/network.h"

#include <string.h>

#include "sim/model/congestion.h"
#include "sim/model/external.h"
#include "sim/model/route.h"
#include "sim/model/sma.h"
#include "sim/model/umad.h"
#include "util/alloc.h"

static void arrive(void *arg);

static struct packet *allocate(size_t length)
{
	return xmalloc(offsetof(struct packet, header) + MAX(length, MAD_SIZE));
}

static struct packet *adopt(struct packet *packet, size_t length)
{
	struct sim *sim = sim_of(packet->from);

	packet->length = length;
	timer_init(&packet->timer, sim->loop, arrive, packet);
	LIST_INSERT_HEAD(&sim->packets, packet, link);
	return packet;
}

struct packet *packet_create(struct port *from, const void *data, size_t length)
{
	struct packet *packet = allocate(length);

	*packet = (struct packet){ .from = from };
	memcpy((char *)packet + offsetof(struct packet, header), data, length);
	return adopt(packet, length);
}

struct packet *packet_copy(const struct packet *packet, size_t length)
{
	struct packet *copy = allocate(length);

	memcpy(copy, packet, offsetof(struct packet, header) + MAX(length, MAD_SIZE));
	return adopt(copy, length);
}

void packet_free(struct packet *packet)
{
	timer_stop(&packet->timer);
	LIST_REMOVE(packet, link);
	free(packet);
}

void packets_destroy(struct sim *sim)
{
	for (struct packet *packet = LIST_FIRST(&sim->packets), *next; packet; packet = next) {
		next = LIST_NEXT(packet, link);
		packet_free(packet);
	}
}

void packet_turn_around(struct packet *packet)
{
	struct envelope *envelope = &packet->envelope, old = *envelope;

	packet->from = end_port_of(packet->at);
	envelope->slid = old.dlid;
	envelope->dlid = old.slid;
	envelope->source_qp = old.dest_qp;
	envelope->dest_qp = old.source_qp;
	envelope->pkey = sim_pkey(packet->from, packet->pkey_index);
	memcpy(envelope->sgid, old.dgid, sizeof(old.dgid));
	memcpy(envelope->dgid, old.sgid, sizeof(old.sgid));
}

void packet_note_read(const struct packet *packet, unsigned client)
{
	struct device_port *shown = packet->shows ? hardware(packet->shows) : NULL;

	if (shown && packet->shows_epoch == shown->epoch &&
	    (shown->seen_by != client || shown->seen_epoch != shown->epoch)) {
		shown->seen_by = client;
		shown->seen_epoch = shown->epoch;
		shown->seen_at = loop_now(sim_of(packet->shows)->loop);
	}
}

static int find_gid(const struct port *end, const uint64_t gid[2])
{
	if (!gid[1] || (gid[0] != end->info.gid_prefix && gid[0] != DEFAULT_PREFIX))
		return -1;
	for (unsigned i = 0; i < end->info.guid_cap; i++)
		if (sim_guid(end, i) == gid[1])
			return (int)i;
	return gid[1] == SA_WELL_KNOWN_GUID && port_has(end, CAP_IS_SM) ? 0 : -1;
}

/* The checks that an end port makes on anything but an SMP. */
static bool admit(struct packet *packet)
{
	const struct envelope *envelope = &packet->envelope;
	struct port *end = end_port_of(packet->at);
	int pkey_index = pkey_accepting_index(end, envelope->pkey);
	int gid_index = envelope->has_grh ? find_gid(end, envelope->dgid) : 0;

	if (pkey_index < 0) {
		refusal("p-key", packet->from, end, "no entry accepts P_Key 0x%04x",
			envelope->pkey);
		end->info.p_key_violations += end->info.p_key_violations < UINT16_MAX;
		trap_raise(end, UMAD_SM_BAD_PKEY_TRAP, packet);
		return false;
	}
	if (gid_index < 0) {
		refusal("gid", packet->from, end, "the GRH names another port");
		return false;
	}
	packet->pkey_index = pkey_index;
	packet->gid_index = gid_index;
	return true;
}

uint64_t sim_sent(const struct port *from, uint8_t method)
{
	return method == UMAD_METHOD_SET ? endpoint_of(from)->sets_sent :
					   endpoint_of(from)->gets_sent;
}

bool network_route(struct packet *packet)
{
	struct sim *sim = sim_of(packet->from);
	struct route route;

	endpoint_of(packet->from)->gets_sent += packet->header.method == UMAD_METHOD_GET;
	endpoint_of(packet->from)->sets_sent += packet->header.method == UMAD_METHOD_SET;
	if (device_is_mute(packet->from->node) ||
	    (sim->on_packet && !sim->on_packet(packet->from, &packet->header, sim->packet_arg)))
		return false;
	if (packet_is_directed(packet) && packet->smp.hop_cnt > DR_MAX_HOPS)
		return false;
	if (device_of(packet->from->node)->model.planes && packet_is_get_or_set(packet) &&
	    packet->header.mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED) {
		refusal("planes", NULL, packet->from, "a plane carries only directed-route SMPs");
		return false;
	}
	route = packet_is_directed(packet) ?
			route_directed(packet->from, &packet->envelope, &packet->smp) :
			route_by_lid(packet->from, &packet->envelope, true);
	if (route.rule) {
		route_record_drop(&route, packet->from, &packet->envelope);
		return false;
	}
	packet->at = route.at;
	packet->hops = route.hops;
	if (device_is_mute(route.at->node)) {
		refusal("silent", packet->from, route.at, "the node is silent");
		return false;
	}
	return packet->envelope.dest_qp == QP_SMI || admit(packet);
}

bool network_loses(struct sim *sim, unsigned hops)
{
	return hops && sim->conditions.loss > 0 &&
	       (double)(rng_next(&sim->rng) >> 11) < sim->conditions.loss * 0x1p53;
}

void network_deliver(struct packet *packet)
{
	packet->timer.fire = arrive;
	timer_start(&packet->timer, packet->hops * sim_of(packet->from)->conditions.hop_ns);
}

void network_send(struct packet *packet)
{
	if (!network_route(packet)) {
		packet_free(packet);
	} else if (network_loses(sim_of(packet->from), packet->hops)) {
		refusal("lost", packet->from, packet->at, "a packet was lost on its way here");
		packet_free(packet);
	} else {
		network_deliver(packet);
	}
}

void network_respond(struct packet *packet, uint16_t status)
{
	packet->header.method = UMAD_METHOD_GET_RESP;
	packet->header.status =
		htobe16(status | (packet_is_directed(packet) ? UMAD_SMP_DIRECTION : 0));
	packet_turn_around(packet);
	network_send(packet);
}

static void trace(struct sim *sim, const struct packet *packet)
{
	uint64_t sum = loop_now(sim->loop) ^ packet->at->node->guid << 8 ^ packet->at->num;

	for (size_t i = 0; i < ARRAY_SIZE(packet->words); i++)
		sum = (sum << 7 | sum >> 57) + packet->words[i];
	sim->trace_hash = mix64(sim->trace_hash + sum + packet->length);
	sim->arrivals++;
}

static void arrive(void *arg)
{
	struct packet *packet = arg;
	const struct umad_hdr *header = &packet->header;
	uint32_t qp = packet->envelope.dest_qp;
	bool is_smp = mad_class_is_smp(header->mgmt_class);

	trace(sim_of(packet->at), packet);
	if (device_is_mute(packet->at->node) ||
	    (packet->hops && packet->at->info.state == PORT_DOWN)) {
		packet_free(packet);
	} else if (header->base_version != UMAD_BASE_VERSION || is_smp != (qp == QP_SMI)) {
		violation("header", packet->from, packet->at,
			  "a MAD of base version %u and class 0x%02x came to QP %u",
			  header->base_version, header->mgmt_class, qp);
		packet_free(packet);
	} else if (is_smp && packet_is_get_or_set(packet) &&
		   be16toh(header->attr_id) != UMAD_SM_ATTR_SM_INFO) {
		sma_receive(packet);
	} else if (header->mgmt_class == UMAD_CLASS_PERF_MGMT && packet_is_get_or_set(packet)) {
		pma_receive(packet);
	} else if (header->mgmt_class == UMAD_CLASS_CONG_MGMT && packet_is_get_or_set(packet)) {
		congestion_receive(packet);
	} else if (endpoint_of(packet->at)->external) {
		external_arrive(packet);
	} else {
		umad_arrive(packet);
	}
}
