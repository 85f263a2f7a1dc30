/* Registers agents, checks and dispatches what arrives, and sends replies. */
#include "mad/endpoint.h"

#include <endian.h>
#include <infiniband/umad_sa.h>
#include <string.h>

#include "util/alloc.h"
#include "util/log.h"

#define METHOD(method) (UINT64_C(1) << (method))
#define GET_AND_SET    (METHOD(UMAD_METHOD_GET) | METHOD(UMAD_METHOD_SET))
#define SMP_METHODS    (GET_AND_SET | METHOD(UMAD_METHOD_TRAP))
#define SA_METHODS                                                                                 \
	(GET_AND_SET | METHOD(UMAD_SA_METHOD_GET_TABLE) | METHOD(UMAD_SA_METHOD_GET_TRACE_TABLE) | \
	 METHOD(UMAD_SA_METHOD_GET_MULTI) | METHOD(UMAD_SA_METHOD_DELETE))

#define MAX_AGENTS   12
#define RMPP_RETRIES 3

/* Each P_Key is a file that can take a firmware command to read, so the table is seldom read. */
#define MAX_PKEYS	 256
#define PKEYS_FRESH_NS	 (60 * NS_PER_SEC)
#define PKEYS_INVALID_NS NS_PER_SEC

/*
 * A manager registers all these, used or not: ibsim crashes a process that holds IsSM when a MAD
 * of any other class reaches it. A client needs only the first CLIENT_CLASSES.
 */
static const struct mad_agent_spec classes[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, .methods = SMP_METHODS },
	{ UMAD_CLASS_SUBN_LID_ROUTED, 1, .methods = SMP_METHODS },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION, .methods = SA_METHODS },
	{ UMAD_CLASS_PERF_MGMT, 1, .methods = 0 },
	{ MAD_CLASS_WEFT, 1, UMAD_RMPP_VERSION, .methods = GET_AND_SET | METHOD(UMAD_METHOD_SEND) },
	{ MAD_CLASS_PING, 1, .methods = 0 },
};

#define CLIENT_CLASSES 2

struct listener {
	mad_handler handler;
	void *arg;
};

struct agent {
	struct mad_agent_spec spec;
	int number;
	struct listener requests, responses;
};

struct mad_endpoint {
	struct loop *loop;
	struct transport *transport;
	struct agent agents[MAX_AGENTS];
	size_t num_agents;
	struct mad_counters counters;
	struct log_limit complaints;
	uint16_t pkeys[MAX_PKEYS];
	size_t num_pkeys;
	uint64_t pkeys_read_at, pkeys_stale_at;
};

static struct agent *agent_of(struct mad_endpoint *endpoint, uint8_t mgmt_class)
{
	for (size_t i = 0; i < endpoint->num_agents; i++)
		if (endpoint->agents[i].spec.mgmt_class == mgmt_class)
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

static size_t rmpp_data_offset(uint8_t mgmt_class)
{
	return mgmt_class == UMAD_CLASS_SUBN_ADM ? offsetof(struct umad_sa_packet, data) :
						   offsetof(struct umad_vendor_packet, data);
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
	    header->class_version != agent->spec.class_version)
		return "its version is unknown";
	if (agent->spec.rmpp_version ? message->length < rmpp_data_offset(header->mgmt_class) :
				       message->length != MAD_SIZE)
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
	} else {
		endpoint->counters.requests++;
		if (!tell(&agent->requests, &message) &&
		    (method == UMAD_METHOD_GET || method == UMAD_METHOD_SET))
			mad_endpoint_reply(endpoint, &message, UMAD_STATUS_ATTR_NOT_SUPPORTED,
					   NULL);
	}
}

int mad_endpoint_add_class(struct mad_endpoint *endpoint, const struct mad_agent_spec *spec,
			   struct error *err)
{
	int number;

	if (agent_of(endpoint, spec->mgmt_class))
		return 0;
	if (endpoint->num_agents == MAX_AGENTS)
		return error_set(err, "too many management classes on %s",
				 endpoint->transport->name);
	number = endpoint->transport->ops->add_agent(endpoint->transport, spec, err);
	if (number < 0)
		return -1;
	endpoint->agents[endpoint->num_agents++] =
		(struct agent){ .spec = *spec, .number = number };
	return 0;
}

static int add_client_classes(struct mad_endpoint *endpoint, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		struct mad_agent_spec spec = classes[i];

		spec.methods = 0;
		if (mad_endpoint_add_class(endpoint, &spec, err))
			return -1;
	}
	return 0;
}

int mad_endpoint_add_smp_classes(struct mad_endpoint *endpoint, struct error *err)
{
	return add_client_classes(endpoint, CLIENT_CLASSES, err);
}

static int become_manager(struct mad_endpoint *endpoint, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		if (mad_endpoint_add_class(endpoint, &classes[i], err))
			return -1;
	return endpoint->transport->ops->claim_sm(endpoint->transport, err);
}

struct mad_endpoint *mad_endpoint_create(struct loop *loop, struct transport *transport,
					 enum mad_role role, struct error *err)
{
	struct mad_endpoint *endpoint = xcalloc(1, sizeof(*endpoint));

	endpoint->loop = loop;
	endpoint->transport = transport;
	transport->receive = on_packet;
	transport->receive_arg = endpoint;
	transport->is_read_only = role == MAD_OBSERVER;
	if ((role == MAD_OBSERVER && add_client_classes(endpoint, ARRAY_SIZE(classes), err)) ||
	    (role == MAD_MANAGER && become_manager(endpoint, err)) ||
	    (role == MAD_CLIENT && mad_endpoint_add_smp_classes(endpoint, err))) {
		mad_endpoint_destroy(endpoint);
		return NULL;
	}
	return endpoint;
}

void mad_endpoint_make_read_only(struct mad_endpoint *endpoint)
{
	endpoint->transport->is_read_only = true;
}

void mad_endpoint_destroy(struct mad_endpoint *endpoint)
{
	endpoint->transport->ops->close(endpoint->transport);
	free(endpoint);
}

uint16_t mad_endpoint_pkey_index(struct mad_endpoint *endpoint, uint16_t pkey)
{
	struct transport *transport = endpoint->transport;
	uint64_t now = loop_now(endpoint->loop);
	int limited = -1;

	if (transport->ops->read_pkeys && now >= endpoint->pkeys_stale_at) {
		size_t count = transport->ops->read_pkeys(transport, endpoint->pkeys, MAX_PKEYS);

		/* If it cannot be read just now, the last reading is the best guess. */
		if (count)
			endpoint->num_pkeys = count;
		endpoint->pkeys_read_at = now;
		endpoint->pkeys_stale_at = now + (count ? PKEYS_FRESH_NS : PKEYS_INVALID_NS);
	}
	for (size_t i = 0; i < endpoint->num_pkeys; i++) {
		if (endpoint->pkeys[i] == (pkey | PKEY_FULL_MEMBER))
			return i;
		if (endpoint->pkeys[i] == (pkey & ~PKEY_FULL_MEMBER))
			limited = (int)i;
	}
	if (limited < 0)
		mad_endpoint_invalidate_pkeys(endpoint);
	return MAX(limited, 0);
}

bool mad_endpoint_is_limited(struct mad_endpoint *endpoint)
{
	uint16_t index = mad_endpoint_pkey_index(endpoint, PKEY_DEFAULT);

	return endpoint->num_pkeys && endpoint->pkeys[index] != (PKEY_DEFAULT | PKEY_FULL_MEMBER);
}

void mad_endpoint_invalidate_pkeys(struct mad_endpoint *endpoint)
{
	endpoint->pkeys_stale_at =
		MIN(endpoint->pkeys_stale_at, endpoint->pkeys_read_at + PKEYS_INVALID_NS);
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
	const struct umad_rmpp_packet *head = mad;
	const struct agent *agent = agent_of(endpoint, head->mad_hdr.mgmt_class);
	bool segmented =
		agent->spec.rmpp_version && head->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE;
	struct mad_packet packet = {
		.agent = agent->number,
		.address = *to,
		.data = mad,
		.length = length,
		.timeout_ms = timeout_ms,
		.retries = segmented ? RMPP_RETRIES : 0,
	};
	int result = transport_send(endpoint->transport, &packet);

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
	} else if (agent_of(endpoint, reply.mgmt_class)->spec.rmpp_version) {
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
