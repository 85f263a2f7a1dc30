/* Registers agents, checks and dispatches what arrives, and sends replies. */
#include "mad/endpoint.h"

#include <endian.h>
#include <infiniband/umad_sa.h>
#include <string.h>

#include "util/alloc.h"
#include "util/log.h"

#define METHOD(method) (UINT64_C(1) << (method))
#define SMP_METHODS    (METHOD(UMAD_METHOD_GET) | METHOD(UMAD_METHOD_SET) | METHOD(UMAD_METHOD_TRAP))

/*
 * A manager registers all four, used or not: ibsim crashes a process that holds IsSM when a MAD
 * of any other class reaches it. A client needs only the first CLIENT_CLASSES.
 */
static const struct mad_agent_spec classes[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, SMP_METHODS },
	{ UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, SMP_METHODS },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 1, 0 },
	{ UMAD_CLASS_PERF_MGMT, 1, 0, 0 },
};

#define CLIENT_CLASSES 2

struct listener {
	mad_handler handler;
	void *arg;
};

struct agent {
	const struct mad_agent_spec *spec;
	int number;
	struct listener requests, responses;
};

struct mad_endpoint {
	struct loop *loop;
	struct transport *transport;
	struct agent agents[ARRAY_SIZE(classes)];
	size_t num_agents;
	struct mad_counters counters;
	struct log_limit complaints;
};

static struct agent *agent_of(struct mad_endpoint *endpoint, uint8_t mgmt_class)
{
	for (size_t i = 0; i < endpoint->num_agents; i++)
		if (classes[i].mgmt_class == mgmt_class)
			return &endpoint->agents[i];
	return NULL;
}

void mad_endpoint_reject(struct mad_endpoint *endpoint, const struct mad_message *message,
			 const char *why)
{
	endpoint->counters.malformed++;
	if (log_limit_allows(&endpoint->complaints, loop_now(endpoint->loop)))
		log_warning(
			"dropped a MAD from LID %u (class 0x%02x, method 0x%02x, attribute 0x%04x): %s",
			message->address.lid, message->header.mgmt_class, message->header.method,
			message->header.attribute, why);
}

static const char *find_flaw(const struct mad_message *message, const struct agent *agent)
{
	const struct mad_header *header = &message->header;
	const struct umad_smp *smp = (const void *)message->bytes;

	if (message->length < MAD_HEADER_SIZE)
		return "it is shorter than a header";
	if (!agent)
		return "its class is unknown";
	if (message->returned)
		return NULL;
	if (header->base_version != UMAD_BASE_VERSION ||
	    header->class_version != agent->spec->class_version)
		return "its version is unknown";
	if (!agent->spec->rmpp_version && message->length != MAD_SIZE)
		return "its length is wrong";
	if (header->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE && smp->hop_cnt > DR_MAX_HOPS)
		return "its route is too long";
	return NULL;
}

static bool tell(const struct listener *listener, const struct mad_message *message)
{
	return listener->handler && listener->handler(message, listener->arg);
}

static void on_packet(const struct mad_packet *packet, void *arg)
{
	struct mad_endpoint *endpoint = arg;
	struct mad_message message = {
		.address = packet->address,
		.bytes = packet->data,
		.length = packet->length,
		.returned = packet->status,
	};
	const struct agent *agent;
	const char *flaw;
	uint8_t method;

	endpoint->counters.received++;
	if (packet->length >= MAD_HEADER_SIZE)
		mad_header_decode(packet->data, &message.header);
	method = message.header.method;
	agent = agent_of(endpoint, message.header.mgmt_class);
	flaw = find_flaw(&message, agent);
	if (flaw) {
		mad_endpoint_reject(endpoint, &message, flaw);
	} else if (message.returned && mad_method_is_response(method)) {
		/* A reply of ours that did not get through. Its TID is the requester's. */
		endpoint->counters.send_errors++;
	} else if (message.returned || mad_method_is_response(method)) {
		tell(&agent->responses, &message);
	} else if (!tell(&agent->requests, &message) &&
		   (method == UMAD_METHOD_GET || method == UMAD_METHOD_SET)) {
		mad_endpoint_reply(endpoint, &message, UMAD_STATUS_ATTR_NOT_SUPPORTED, NULL);
	}
}

struct mad_endpoint *mad_endpoint_create(struct loop *loop, struct transport *transport,
					 enum mad_role role, struct error *err)
{
	struct mad_endpoint *endpoint = xcalloc(1, sizeof(*endpoint));

	endpoint->loop = loop;
	endpoint->transport = transport;
	endpoint->num_agents = role == MAD_MANAGER ? ARRAY_SIZE(classes) : CLIENT_CLASSES;
	transport->receive = on_packet;
	transport->receive_arg = endpoint;

	for (size_t i = 0; i < endpoint->num_agents; i++) {
		struct mad_agent_spec spec = classes[i];

		if (role == MAD_CLIENT)
			spec.methods = 0;
		endpoint->agents[i].spec = &classes[i];
		endpoint->agents[i].number = transport->ops->add_agent(transport, &spec, err);
		if (endpoint->agents[i].number < 0)
			goto fail;
	}
	if (role == MAD_MANAGER && transport->ops->claim_sm(transport, err))
		goto fail;
	return endpoint;
fail:
	mad_endpoint_destroy(endpoint);
	return NULL;
}

void mad_endpoint_destroy(struct mad_endpoint *endpoint)
{
	endpoint->transport->ops->close(endpoint->transport);
	free(endpoint);
}

const struct transport *mad_endpoint_transport(const struct mad_endpoint *endpoint)
{
	return endpoint->transport;
}

const struct mad_counters *mad_endpoint_counters(const struct mad_endpoint *endpoint)
{
	return &endpoint->counters;
}

void mad_endpoint_on_request(struct mad_endpoint *endpoint, uint8_t mgmt_class, mad_handler handler,
			     void *arg)
{
	agent_of(endpoint, mgmt_class)->requests = (struct listener){ handler, arg };
}

void mad_endpoint_on_response(struct mad_endpoint *endpoint, uint8_t mgmt_class,
			      mad_handler handler, void *arg)
{
	agent_of(endpoint, mgmt_class)->responses = (struct listener){ handler, arg };
}

int mad_endpoint_send(struct mad_endpoint *endpoint, const struct mad_address *to, const void *mad,
		      size_t length, unsigned timeout_ms)
{
	struct mad_packet packet = {
		.agent = agent_of(endpoint, ((const struct umad_hdr *)mad)->mgmt_class)->number,
		.address = *to,
		.data = mad,
		.length = length,
		.timeout_ms = timeout_ms,
	};
	int result = endpoint->transport->ops->send(endpoint->transport, &packet);

	endpoint->counters.sent++;
	endpoint->counters.send_errors += result != 0;
	return result;
}

void mad_endpoint_reply(struct mad_endpoint *endpoint, const struct mad_message *request,
			uint16_t status, const void *smp_data)
{
	struct mad_address to = request->address;
	struct umad_smp reply = { 0 };

	/* A directed route's hop pointer and return path must go back as they came. */
	memcpy(&reply, request->bytes, MIN(request->length, sizeof(reply)));
	if (reply.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		status |= UMAD_SMP_DIRECTION;
		to = (struct mad_address){ .lid = LID_PERMISSIVE };
	} else if (reply.mgmt_class == UMAD_CLASS_SUBN_ADM) {
		memset((char *)&reply + MAD_HEADER_SIZE, 0, sizeof(struct umad_rmpp_hdr));
	}
	reply.method = UMAD_METHOD_GET_RESP;
	reply.status = htobe16(status);
	if (smp_data)
		memcpy(reply.data, smp_data, SMP_DATA_SIZE);
	mad_endpoint_send(endpoint, &to, &reply, sizeof(reply), 0);
}

void mad_endpoint_repress(struct mad_endpoint *endpoint, const struct mad_message *trap,
			  uint16_t lid, uint64_t m_key)
{
	struct umad_smp repress;

	memcpy(&repress, trap->bytes, sizeof(repress));
	repress.method = UMAD_METHOD_TRAP_REPRESS;
	repress.status = 0;
	repress.mkey = htobe64(m_key);
	mad_endpoint_send(endpoint, &(struct mad_address){ .lid = lid }, &repress, sizeof(repress),
			  0);
}

const uint8_t *smp_payload(const struct mad_message *message)
{
	return ((const struct umad_smp *)(const void *)message->bytes)->data;
}

uint64_t smp_m_key(const struct mad_message *message)
{
	return be64toh(((const struct umad_smp *)(const void *)message->bytes)->mkey);
}
