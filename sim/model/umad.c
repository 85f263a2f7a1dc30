/* ib_umad's descriptors, agents and IsSM, and the way of an arriving MAD to its reader. */
#include <errno.h>
#include <string.h>

#include "sim/model/umad_private.h"
#include "util/alloc.h"

#define MAX_UNREAD	  200000
#define MAX_CLASS_VERSION 0x82

struct unread {
	STAILQ_ENTRY(unread) link;
	struct mad_packet mad;
	struct packet *packet;
};

size_t rmpp_header_size(uint8_t mgmt_class)
{
	if (mgmt_class == UMAD_CLASS_SUBN_ADM)
		return 56;
	if (mgmt_class == UMAD_CLASS_DEVICE_MGMT || mgmt_class == UMAD_CLASS_DEVICE_ADM ||
	    mgmt_class == UMAD_CLASS_BIS)
		return 64;
	return class_has_oui(mgmt_class) ? 40 : 0;
}

static void read_out(struct umad *umad, const struct mad_packet *mad, struct packet *packet)
{
	packet_note_read(packet, umad->id);
	umad->receive(mad, umad->arg);
	packet_free(packet);
}

static struct unread take_unread(struct umad *umad)
{
	struct unread *first = STAILQ_FIRST(&umad->unread), copy = *first;

	STAILQ_REMOVE_HEAD(&umad->unread, link);
	umad->num_unread--;
	free(first);
	return copy;
}

static void drain(void *arg)
{
	struct umad *umad = arg;
	struct unread unread = take_unread(umad);

	if (umad->num_unread)
		timer_start(&umad->drain, 0);
	read_out(umad, &unread.mad, unread.packet);
}

void umad_pause(struct umad *umad, bool paused)
{
	umad->paused = paused;
	if (paused || !umad->num_unread)
		timer_stop(&umad->drain);
	else
		timer_start_within(&umad->drain, 0);
}

void umad_hand_over(struct umad_agent *agent, const struct mad_address *address,
		    struct packet *packet, int status)
{
	struct umad *umad = agent->umad;
	struct unread unread = {
		.mad = { agent->number, *address, &packet->header,
			 status ? MAD_HEADER_SIZE : packet->length, .status = status },
		.packet = packet,
	}, *queued;

	if (!umad->paused && !umad->num_unread) {
		read_out(umad, &unread.mad, packet);
	} else if (umad->num_unread >= MAX_UNREAD) {
		refusal("unread", packet->from, umad->port, "%d MADs are unread already",
			MAX_UNREAD);
		packet_free(packet);
	} else {
		queued = xmemdup(&unread, sizeof(unread));
		STAILQ_INSERT_TAIL(&umad->unread, queued, link);
		umad->num_unread++;
	}
}

struct umad *umad_open(struct port *end, unsigned qps,
		       void (*receive)(const struct mad_packet *packet, void *arg), void *arg)
{
	struct umad *umad = xmalloc(sizeof(*umad));

	*umad = (struct umad){ .port = end,
			       .id = ++sim_of(end)->last_client,
			       .qps = function_of(end) ? qps & ~UMAD_SMI : qps,
			       .general_qp = QP_GSI,
			       .receive = receive,
			       .arg = arg };
	STAILQ_INIT(&umad->unread);
	timer_init(&umad->drain, sim_of(end)->loop, drain, umad);
	return umad;
}

static void set_issm_holder(struct port *end, struct umad *holder)
{
	endpoint_of(end)->issm_holder = holder;
	end->info.capabilities = (end->info.capabilities & ~CAP_IS_SM) | (holder ? CAP_IS_SM : 0);
	trap_local_change(end, 0);
}

int umad_claim_sm(struct umad *umad)
{
	if (!(umad->qps & UMAD_SMI))
		return -EOPNOTSUPP;
	if (endpoint_of(umad->port)->issm_holder)
		return -EAGAIN;
	set_issm_holder(umad->port, umad);
	return 0;
}

void umad_close(struct umad *umad)
{
	if (endpoint_of(umad->port)->issm_holder == umad)
		set_issm_holder(umad->port, NULL);
	for (unsigned i = 0; i < UMAD_MAX_AGENTS_OPEN; i++)
		umad_remove_agent(umad, i);
	while (umad->num_unread)
		packet_free(take_unread(umad).packet);
	timer_stop(&umad->drain);
	free(umad);
}

void umad_use_qp(struct umad *umad, uint32_t qpn)
{
	umad->general_qp = qpn;
}

static const char *registration_fault(const struct umad_registration *wanted)
{
	uint8_t class = wanted->mgmt_class;

	if (wanted->qp > QP_GSI || (class && mad_class_is_smp(class) != (wanted->qp == QP_SMI)))
		return "the class does not belong on that QP";
	if ((class > UMAD_CLASS_VENDOR_RANGE2_END && !mad_class_is_smp(class)) ||
	    wanted->class_version > MAX_CLASS_VERSION)
		return "no such class or version";
	if (wanted->rmpp_version > UMAD_RMPP_VERSION ||
	    (wanted->rmpp_version && class && !rmpp_header_size(class)))
		return "the class has no such RMPP";
	return class_has_oui(class) && !wanted->oui ? "the class needs an OUI" : NULL;
}

static bool serves(const struct umad_agent *agent, uint32_t qp,
		   const struct umad_registration *kind)
{
	const struct umad_registration *own = &agent->registration;

	return own->mgmt_class == kind->mgmt_class && own->class_version == kind->class_version &&
	       (!class_has_oui(own->mgmt_class) || own->oui == kind->oui) &&
	       (own->methods[0] & kind->methods[0] || own->methods[1] & kind->methods[1]) &&
	       (own->qp == QP_SMI || agent->umad->general_qp == qp);
}

static struct umad_agent *find_owner(const struct port *end, uint32_t qp,
				     const struct umad_registration *kind)
{
	struct umad_agent *agent;

	LIST_FOREACH(agent, &endpoint_of(end)->agents, link)
		if (serves(agent, qp, kind))
			break;
	return agent;
}

int umad_add_agent(struct umad *umad, const struct umad_registration *registration)
{
	const char *fault = registration_fault(registration);
	struct umad_agent *agent;
	int number = 0;

	while (number < UMAD_MAX_AGENTS_OPEN && umad->agents[number])
		number++;
	if (fault || number == UMAD_MAX_AGENTS_OPEN) {
		violation("registration", NULL, umad->port, "an agent for class 0x%02x: %s",
			  registration->mgmt_class, fault ? fault : "too many agents");
		return fault ? -EINVAL : -ENOMEM;
	}
	if (!(umad->qps & (registration->qp == QP_SMI ? UMAD_SMI : UMAD_GSI))) {
		refusal("registration", NULL, umad->port, "this device has no QP%u",
			registration->qp);
		return -EPROTONOSUPPORT;
	}
	if (find_owner(umad->port, umad->general_qp, registration)) {
		refusal("registration", NULL, umad->port, "a method of class 0x%02x is taken",
			registration->mgmt_class);
		return -EINVAL;
	}
	agent = umad->agents[number] = xmalloc(sizeof(*agent));
	*agent = (struct umad_agent){ .umad = umad,
				      .registration = *registration,
				      .number = number,
				      .tid_high = sim_of(umad->port)->last_agent++ % 0xffffff + 1 };
	TAILQ_INIT(&agent->requests);
	TAILQ_INIT(&agent->responses);
	TAILQ_INIT(&agent->backlog);
	STAILQ_INIT(&agent->transfers);
	LIST_INSERT_HEAD(&endpoint_of(umad->port)->agents, agent, link);
	return number;
}

int umad_remove_agent(struct umad *umad, unsigned number)
{
	struct umad_agent *agent = number < UMAD_MAX_AGENTS_OPEN ? umad->agents[number] : NULL;

	if (!agent)
		return -EINVAL;
	sends_cancel(agent);
	transfers_forget(agent, UINT64_MAX);
	LIST_REMOVE(agent, link);
	umad->agents[number] = NULL;
	free(agent);
	return 0;
}

struct umad_agent *umad_find_agent(const struct packet *packet)
{
	const struct umad_hdr *header = &packet->header;
	const uint8_t *oui =
		(const uint8_t *)packet->words + offsetof(struct umad_vendor_packet, oui);
	struct umad_registration kind = { .mgmt_class = header->mgmt_class,
					  .class_version = header->class_version,
					  .oui = oui[0] << 16 | oui[1] << 8 | oui[2] };
	struct umad_agent *agent;

	if (!mad_method_is_response(header->method)) {
		kind.methods[header->method / 64] = UINT64_C(1) << header->method % 64;
		return find_owner(packet->at, packet->envelope.dest_qp, &kind);
	}
	LIST_FOREACH(agent, &endpoint_of(packet->at)->agents, link)
		if (agent->tid_high == be64toh(header->tid) >> 32)
			break;
	return agent;
}

/* As the kernel gives it: ready for the reply. */
static struct mad_address source_of(const struct packet *packet)
{
	const struct envelope *envelope = &packet->envelope;
	const uint64_t gid[2] = { htobe64(envelope->sgid[0]), htobe64(envelope->sgid[1]) };
	struct mad_address address = { .qpn = envelope->source_qp, .lid = LID_PERMISSIVE };

	if (packet_is_directed(packet))
		return address;
	address.lid = envelope->slid;
	address.sl = envelope->sl;
	address.pkey_index = packet->pkey_index;
	address.path_bits = envelope->dlid & ((1U << end_port_of(packet->at)->info.lmc) - 1);
	if (envelope->has_grh) {
		address.has_grh = true;
		address.gid_index = packet->gid_index;
		address.hop_limit = UINT8_MAX;
		address.traffic_class = envelope->traffic_class;
		address.flow_label = envelope->flow_label;
		memcpy(address.gid, gid, sizeof(gid));
	}
	return address;
}

void umad_arrive(struct packet *packet)
{
	const struct umad_hdr *header = &packet->header;
	bool is_response = mad_method_is_response(header->method);
	struct umad_agent *agent = umad_find_agent(packet);
	struct mad_address address;

	if (agent && !transfer_admit(agent, packet)) {
		packet_free(packet);
		return;
	}
	if (is_response)
		agent = send_complete(packet);
	if (agent) {
		address = source_of(packet);
		umad_hand_over(agent, &address, packet, 0);
		return;
	}
	if (header->method == UMAD_METHOD_TRAP_REPRESS && mad_class_is_smp(header->mgmt_class))
		trap_repress(packet);
	else if (is_response)
		refusal("late-response", packet->from, packet->at,
			"no request waits for this response");
	else
		refusal("unclaimed", packet->from, packet->at,
			"no agent takes method 0x%02x of class 0x%02x", header->method,
			header->mgmt_class);
	if (packet_is_get_or_set(packet) && packet->envelope.dest_qp <= QP_GSI) {
		packet->length = MAD_SIZE;
		network_respond(packet, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	} else {
		packet_free(packet);
	}
}
