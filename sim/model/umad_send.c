/* ib_umad's write(): its checks, TIDs, retries, timeouts, flow control and RMPP. */
#include <errno.h>
#include <infiniband/umad_sa.h>
#include <string.h>

#include "sim/model/umad_private.h"
#include "util/alloc.h"

#define MAX_OUTSTANDING_SMPS 128
#define MAX_OUTSTANDING_SA   16

#define RMPP_WINDOW	 64
#define RMPP_ACK_WAIT_MS 2000

/* The receiver aborts a transfer that takes longer, and the sender's program is not told. */
#define RMPP_TRANSFER_MAX_NS (40 * NS_PER_SEC)

/* A MAD that the kernel holds until it is answered, acknowledged or given up. */
struct send {
	TAILQ_ENTRY(send) link;
	struct send_list *list;
	struct umad_agent *agent;
	struct packet *packet;
	struct mad_address address;
	struct timer timer;
	unsigned timeout_ms, retries, retries_left;

	/* RMPP. Segments are counted, not carried: the last one delivers the whole. */
	size_t segments, acknowledged;
	size_t missing;	   /* of the present window */
	uint64_t abort_at; /* 0 unless the receiver holds a part of it */
	bool progressing;
};

static struct sim *sim_of_send(const struct send *send)
{
	return sim_of(send->packet->from);
}

/* The kernel keeps its part of a TID under 24 bits, which leaves room for the class. */
static uint64_t request_key(const struct umad_hdr *header)
{
	uint64_t tid = be64toh(header->tid);

	return tid >> 56 ? 0 : tid | (uint64_t)header->mgmt_class << 56;
}

static void move_to(struct send *send, struct send_list *list)
{
	if (send->list)
		TAILQ_REMOVE(send->list, send, link);
	send->agent->outstanding -= send->list == &send->agent->requests;
	send->agent->outstanding += list == &send->agent->requests;
	send->list = list;
	if (list)
		TAILQ_INSERT_TAIL(list, send, link);
}

/* Frees @send and returns its packet. */
static struct packet *release(struct send *send)
{
	struct packet *packet = send->packet;

	if (send->list != &send->agent->responses)
		guid_map_remove(&sim_of_send(send)->requests, request_key(&packet->header));
	move_to(send, NULL);
	timer_stop(&send->timer);
	free(send);
	return packet;
}

void sends_cancel(struct umad_agent *agent)
{
	struct send_list *lists[] = { &agent->requests, &agent->responses, &agent->backlog };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (struct send *send = TAILQ_FIRST(lists[i]), *next; send; send = next) {
			next = TAILQ_NEXT(send, link);
			packet_free(release(send));
		}
	}
}

static size_t window_of(const struct send *send)
{
	return send->acknowledged ? MIN(RMPP_WINDOW, send->segments - send->acknowledged) : 1;
}

/* Sends what the present window lacks. Returns the round trip in hops, or -1 for no ACK. */
static int send_window(struct send *send)
{
	struct packet *segment = packet_copy(send->packet, MAD_SIZE), *whole;
	struct sim *sim = sim_of_send(send);
	const struct umad_agent *reader;
	int hops = -1;
	size_t lacking = send->missing;

	if (!network_route(segment))
		goto out;
	reader = umad_find_agent(segment);
	if (!reader || !reader->registration.rmpp_version) {
		/* A reader without RMPP takes the first segment for a whole MAD. */
		network_deliver(segment);
		return -1;
	}
	for (size_t i = 0; i < lacking; i++)
		send->missing -= !network_loses(sim, segment->hops);
	if (send->missing)
		goto out;
	if (lacking && !send->acknowledged)
		send->abort_at = loop_now(sim->loop) + RMPP_TRANSFER_MAX_NS;
	if (lacking && send->acknowledged + window_of(send) == send->segments) {
		send->abort_at = 0;
		whole = packet_copy(send->packet, send->packet->length);
		whole->at = segment->at;
		whole->hops = segment->hops;
		whole->pkey_index = segment->pkey_index;
		whole->gid_index = segment->gid_index;
		network_deliver(whole);
	}
	packet_turn_around(segment);
	segment->rmpp.rmpp_hdr.rmpp_type = RMPP_TYPE_ACK;
	segment->header.method ^= UMAD_METHOD_RESP_MASK;
	if (!network_route(segment) || network_loses(sim, segment->hops))
		goto out;
	/* The ACK of a response has a request's method, so it goes by the masks. */
	if (umad_find_agent(segment) == send->agent)
		hops = 2 * (int)segment->hops;
	else
		violation("rmpp", NULL, send->packet->from,
			  "the agent does not take method 0x%02x, so it gets no ACK",
			  segment->header.method);
out:
	packet_free(segment);
	return hops;
}

static void transmit(struct send *send)
{
	uint64_t wait_ms = send->timeout_ms;
	int hops;

	if (send->acknowledged < send->segments) {
		hops = send_window(send);
		send->progressing = hops >= 0;
		if (send->progressing) {
			timer_start(&send->timer, hops * sim_of_send(send)->conditions.hop_ns);
			return;
		}
		if (!wait_ms || wait_ms > RMPP_ACK_WAIT_MS)
			wait_ms = RMPP_ACK_WAIT_MS;
	} else if (!send->segments) {
		network_send(packet_copy(send->packet, MAD_SIZE));
	}
	timer_start(&send->timer, wait_ms * NS_PER_MS);
}

static void admit_backlog(struct umad_agent *agent)
{
	struct send *next = TAILQ_FIRST(&agent->backlog);
	uint8_t class = agent->registration.mgmt_class;
	unsigned limit = mad_class_is_smp(class)      ? MAX_OUTSTANDING_SMPS :
			 class == UMAD_CLASS_SUBN_ADM ? MAX_OUTSTANDING_SA :
							UINT32_MAX;

	if (next && agent->outstanding < limit) {
		move_to(next, &agent->requests);
		transmit(next);
	}
}

static struct packet *finish(struct send *send)
{
	struct umad_agent *agent = send->agent;
	struct packet *packet = release(send);

	admit_backlog(agent);
	return packet;
}

static void on_timer(void *arg)
{
	struct send *send = arg;
	struct umad_agent *agent = send->agent;
	struct mad_address address = send->address;
	bool is_sent = send->segments && send->acknowledged == send->segments;

	if (send->abort_at && loop_now(sim_of_send(send)->loop) >= send->abort_at) {
		refusal("rmpp", NULL, send->packet->from, "a transfer took too long");
		packet_free(finish(send));
	} else if (send->progressing) {
		send->progressing = false;
		send->acknowledged += window_of(send);
		send->missing = window_of(send);
		send->retries_left = send->retries;
		if (send->acknowledged == send->segments && !send->timeout_ms)
			packet_free(finish(send));
		else
			transmit(send);
	} else if (send->retries_left && !is_sent) {
		send->retries_left--;
		transmit(send);
	} else {
		umad_hand_over(agent, &address, finish(send), ETIMEDOUT);
	}
}

struct umad_agent *send_complete(const struct packet *response)
{
	struct port *end = end_port_of(response->at);
	struct send *send = guid_map_get(&sim_of(end)->requests, request_key(&response->header));
	const struct envelope *asked, *got = &response->envelope;
	struct umad_agent *agent;

	if (!send || send->packet->from != end || send->list != &send->agent->requests)
		return NULL;
	asked = &send->packet->envelope;
	if (!packet_is_directed(response) &&
	    (asked->has_grh != got->has_grh || asked->source_qp != got->dest_qp ||
	     (got->has_grh ? memcmp(asked->sgid, got->dgid, sizeof(got->dgid)) != 0 :
			     (asked->slid ^ got->dlid) & ((1U << end->info.lmc) - 1)))) {
		violation("address", response->from, end,
			  "a response differs from its request in GRH, GID, QP or path bits");
		return NULL;
	}
	agent = send->agent;
	packet_free(finish(send));
	return agent;
}

/* For the whole transfer, the kernel fills in the header of the first segment. */
static size_t start_rmpp(struct packet *packet)
{
	struct umad_rmpp_hdr *rmpp = &packet->rmpp.rmpp_hdr;
	size_t header = rmpp_header_size(packet->header.mgmt_class), data = packet->length - header;
	size_t segments = MAX(howmany(data, MAD_SIZE - header), 1);

	*rmpp = (struct umad_rmpp_hdr){
		.rmpp_version = UMAD_RMPP_VERSION,
		.rmpp_type = RMPP_TYPE_DATA,
		.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE | RMPP_FLAG_FIRST |
				    (segments == 1 ? RMPP_FLAG_LAST : 0),
		.seg_num = htobe32(1),
		.paylen_newwin = htobe32(data + segments * (header - RMPP_HEADER_END)),
	};
	return segments;
}

static void start(struct umad_agent *agent, const struct mad_packet *mad, struct packet *packet,
		  bool is_rmpp)
{
	struct send *send = xmalloc(sizeof(*send));

	*send = (struct send){ .agent = agent,
			       .packet = packet,
			       .address = mad->address,
			       .timeout_ms = mad->timeout_ms,
			       .retries = mad->retries,
			       .retries_left = mad->retries,
			       .missing = 1,
			       .segments = is_rmpp ? start_rmpp(packet) : 0 };
	timer_init(&send->timer, sim_of_send(send)->loop, on_timer, send);
	if (mad_method_is_response(packet->header.method)) {
		move_to(send, &agent->responses);
		transmit(send);
	} else {
		guid_map_put(&sim_of_send(send)->requests, request_key(&packet->header), send);
		move_to(send, &agent->backlog);
		admit_backlog(agent);
	}
}

static bool same_destination(const struct envelope *a, const struct envelope *b)
{
	return a->has_grh == b->has_grh &&
	       (a->has_grh ? !memcmp(a->dgid, b->dgid, sizeof(a->dgid)) : a->dlid == b->dlid);
}

static bool is_duplicate(const struct umad_agent *agent, const struct packet *packet)
{
	const struct umad_hdr *header = &packet->header;
	const struct send *send;

	if (!mad_method_is_response(header->method))
		return guid_map_get(&sim_of(packet->from)->requests, request_key(header));
	TAILQ_FOREACH(send, &agent->responses, link)
		if (send->packet->header.tid == header->tid &&
		    send->packet->header.mgmt_class == header->mgmt_class &&
		    same_destination(&send->packet->envelope, &packet->envelope))
			return true;
	return false;
}

static void address_packet(const struct umad_agent *agent, const struct mad_address *to,
			   struct packet *packet)
{
	const struct port *end = packet->from;
	struct envelope *envelope = &packet->envelope;

	envelope->slid = end->info.lid | (to->path_bits & ((1U << end->info.lmc) - 1));
	envelope->dlid = to->lid;
	envelope->sl = to->sl % NUM_SLS;
	envelope->pkey = sim_pkey(end, to->pkey_index);
	envelope->source_qp = agent->registration.qp == QP_SMI ? QP_SMI : agent->umad->general_qp;
	envelope->dest_qp = to->qpn;
	envelope->has_grh = to->has_grh;
	if (!to->has_grh)
		return;
	envelope->traffic_class = to->traffic_class;
	envelope->flow_label = to->flow_label;
	envelope->sgid[0] = end->info.gid_prefix;
	envelope->sgid[1] = sim_guid(end, to->gid_index);
	memcpy(envelope->dgid, to->gid, sizeof(to->gid));
	envelope->dgid[0] = be64toh(envelope->dgid[0]);
	envelope->dgid[1] = be64toh(envelope->dgid[1]);
}

static const char *directed_route_fault(const struct packet *packet)
{
	const struct umad_smp *smp = &packet->smp;
	const struct port *end = packet->from;
	bool returning = be16toh(smp->status) & UMAD_SMP_DIRECTION;
	bool starts_directed = returning || be16toh(smp->dr_slid) == LID_PERMISSIVE;

	if (smp->hop_cnt > DR_MAX_HOPS)
		return "more than 63 hops";
	if (returning != mad_method_is_response(smp->method))
		return "the direction bit belongs on responses, and only there";
	if (smp->hop_ptr != (returning ? smp->hop_cnt + 1 : 0))
		return "the hop pointer must be 0 in a request, and as received in a response";
	if (be16toh(smp->dr_dlid) != LID_PERMISSIVE)
		return "DrDLID must be 0xffff";
	if (starts_directed && smp->hop_cnt && packet->envelope.dlid != LID_PERMISSIVE)
		return "the destination LID must be 0xffff";
	if (starts_directed && smp->hop_cnt && !node_is_switch(end->node) &&
	    (returning ? smp->return_path[smp->hop_cnt] : smp->initial_path[1]) != end->num)
		return "the first hop must be the opened port";
	return NULL;
}

static const char *address_fault(const struct umad_agent *agent, const struct mad_address *to,
				 const struct packet *packet)
{
	bool is_smp = mad_class_is_smp(packet->header.mgmt_class);

	if (is_smp != (agent->registration.qp == QP_SMI))
		return "the class does not belong on this agent's QP";
	if (is_smp)
		return to->qpn || to->sl || to->has_grh ? "an SMP takes QP0, SL 0 and no GRH" :
							  NULL;
	if (!to->qpn)
		return "QP0 takes only SMPs";
	if (function_of(packet->from) && !to->has_grh)
		return "a function needs a GRH";
	if (to->pkey_index >= pkey_capacity(packet->from))
		return "the P_Key index is beyond the table";
	return to->has_grh && to->gid_index >= packet->from->info.guid_cap ?
		       "the GID index is beyond the table" :
		       NULL;
}

/* Mistakes that the kernel lets pass, and that cannot have the effect that was meant. */
static void note_futility(const struct mad_packet *mad, const struct packet *packet, bool is_rmpp)
{
	const struct umad_hdr *header = &packet->header;

	/* The stock ibping does this in its vendor class, where nobody is the worse for it. */
	if (mad->timeout_ms && mad_method_is_response(header->method))
		sim_record(!class_has_oui(header->mgmt_class), "timeout", NULL, packet->from,
			   "a response was sent with a timeout");
	if (!mad->timeout_ms && header->method == UMAD_METHOD_GET)
		violation("timeout", NULL, packet->from, "a Get was sent without a timeout");
	if (!is_rmpp && header->mgmt_class == UMAD_CLASS_SUBN_ADM &&
	    header->method == UMAD_SA_METHOD_GET_TABLE_RESP && !header->status)
		violation("rmpp", NULL, packet->from, "a GetTableResp was sent without RMPP");
}

/* Returns 0, or -EINVAL after recording why. */
static int check(const struct umad_agent *agent, const struct mad_packet *mad,
		 const struct packet *packet)
{
	const char *fault = address_fault(agent, &mad->address, packet);

	if (fault)
		violation("address", NULL, packet->from, "%s", fault);
	else if (packet_is_directed(packet) && (fault = directed_route_fault(packet)))
		violation("directed-route", NULL, packet->from, "%s", fault);
	else if (is_duplicate(agent, packet))
		sim_record(!mad_method_is_response(packet->header.method), "duplicate-tid", NULL,
			   packet->from, "this TID is still in flight");
	else
		return 0;
	return -EINVAL;
}

static bool wants_rmpp(const struct umad_agent *agent, const uint8_t *mad)
{
	return agent->registration.rmpp_version &&
	       rmpp_header_size(mad[offsetof(struct umad_hdr, mgmt_class)]) &&
	       mad[offsetof(struct umad_rmpp_packet, rmpp_hdr.rmpp_rtime_flags)] &
		       UMAD_RMPP_FLAG_ACTIVE;
}

int umad_write(struct umad *umad, const struct mad_packet *mad)
{
	struct umad_agent *agent =
		(unsigned)mad->agent < UMAD_MAX_AGENTS_OPEN ? umad->agents[mad->agent] : NULL;
	struct packet *packet;
	bool is_rmpp;

	if (!agent) {
		violation("registration", NULL, umad->port, "there is no agent %d", mad->agent);
		return -EINVAL;
	}
	is_rmpp = mad->length >= RMPP_HEADER_END && wants_rmpp(agent, mad->data);
	if (mad->length < RMPP_HEADER_END || (mad->length > MAD_SIZE && !is_rmpp)) {
		violation("length", NULL, umad->port, "a MAD of %zu bytes without RMPP",
			  mad->length);
		return -EINVAL;
	}
	packet = packet_create(umad->port, mad->data, mad->length);
	packet->length =
		is_rmpp ? MAX(mad->length, rmpp_header_size(packet->header.mgmt_class)) : MAD_SIZE;
	packet->client = umad->id;
	packet->first_sent = loop_now(sim_of(umad->port)->loop);
	if (!mad_method_is_response(packet->header.method))
		packet->header.tid = htobe64((uint64_t)agent->tid_high << 32 |
					     (uint32_t)be64toh(packet->header.tid));
	address_packet(agent, &mad->address, packet);
	if (check(agent, mad, packet)) {
		packet_free(packet);
		return -EINVAL;
	}
	note_futility(mad, packet, is_rmpp);
	if (mad->timeout_ms || is_rmpp)
		start(agent, mad, packet, is_rmpp);
	else
		network_send(packet);
	return 0;
}
