/* The client of performance management agents. */
#include "mad/pma.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "mad/field.h"
#include "util/alloc.h"

#define DATA_OFFSET   (MAD_SIZE - PMA_DATA_SIZE)
#define MAX_REDIRECTS 3
#define QP_MASK	      0xffffffU
#define SL_SHIFT      20

/* Where each counter is in PortCounters, in bits, and in PortCountersExtended, in 64-bit words. */
static const struct layout {
	uint16_t offset;
	uint8_t bits, word;
} layouts[NUM_COUNTERS] = {
	[COUNTER_SYMBOL_ERRORS] = { 32, 16, 9 },
	[COUNTER_LINK_RECOVERIES] = { 48, 8, 10 },
	[COUNTER_LINK_DOWNED] = { 56, 8, 11 },
	[COUNTER_RCV_ERRORS] = { 64, 16, 12 },
	[COUNTER_RCV_REMOTE_ERRORS] = { 80, 16, 13 },
	[COUNTER_RCV_RELAY_ERRORS] = { 96, 16, 14 },
	[COUNTER_XMIT_DISCARDS] = { 112, 16, 15 },
	[COUNTER_XMIT_CONSTRAINT_ERRORS] = { 128, 8, 16 },
	[COUNTER_RCV_CONSTRAINT_ERRORS] = { 136, 8, 17 },
	[COUNTER_LINK_INTEGRITY_ERRORS] = { 152, 4, 18 },
	[COUNTER_BUFFER_OVERRUNS] = { 156, 4, 19 },
	[COUNTER_VL15_DROPPED] = { 176, 16, 20 },
	[COUNTER_XMIT_DATA] = { 192, 32, 1 },
	[COUNTER_RCV_DATA] = { 224, 32, 2 },
	[COUNTER_XMIT_PACKETS] = { 256, 32, 3 },
	[COUNTER_RCV_PACKETS] = { 288, 32, 4 },
	[COUNTER_XMIT_WAIT] = { 320, 32, 21 },
	[COUNTER_QP1_DROPPED] = { 160, 16, 22 },
	[COUNTER_UNICAST_XMIT_PACKETS] = { .word = 5 },
	[COUNTER_UNICAST_RCV_PACKETS] = { .word = 6 },
	[COUNTER_MULTICAST_XMIT_PACKETS] = { .word = 7 },
	[COUNTER_MULTICAST_RCV_PACKETS] = { .word = 8 },
};

struct pma_client {
	struct mad_endpoint *endpoint;
	struct gmp_client *gmp;
	const struct fabric *fabric;
};

struct pma_operation {
	struct pma_operation *next;
	struct pma_client *client;
	struct pma_agent *agent;
	struct gmp_transaction *transaction;
	struct pma_counters *counters; /* of a read, from its first answer on */
	pma_done done;
	void *arg;
	uint64_t select;
	uint16_t attribute; /* 0 for a read of all counters */
	uint16_t asked;	    /* the attribute in flight */
	uint8_t method, port, redirects;
	bool doomed;
};

static bool has_extended(const struct pma_agent *agent)
{
	return agent->capabilities & (PMA_CAP_EXTENDED | PMA_CAP_EXTENDED_NO_CAST);
}

static bool has_extended_errors(const struct pma_agent *agent)
{
	return has_extended(agent) && agent->capabilities2 & PMA_CAP2_EXTENDED_ERRORS;
}

uint16_t pma_attribute_of(enum counter counter)
{
	if (counter_info[counter].kind != COUNTS_REASONS)
		return counter_is_fec(counter) ? PMA_EXTENDED_SPEEDS_COUNTERS : PMA_PORT_COUNTERS;
	return counter >= COUNTER_INACTIVE_DISCARDS ? PMA_XMIT_DISCARD_DETAILS :
						      PMA_RCV_ERROR_DETAILS;
}

static unsigned place_of_reason(enum counter reason)
{
	return reason - (reason >= COUNTER_INACTIVE_DISCARDS ? COUNTER_INACTIVE_DISCARDS :
							       COUNTER_LOCAL_PHYSICAL_ERRORS);
}

uint64_t pma_selection_of(enum counter counter)
{
	/* No open source says which bit clears which of them, so all go together. */
	if (counter_is_fec(counter))
		return UINT64_MAX;
	return COUNTER_BIT(counter_info[counter].kind == COUNTS_REASONS ? place_of_reason(counter) :
									  counter);
}

/* They follow the selects, with 16 bits each. */
static void decode_reasons(uint16_t attribute, const uint8_t *data, struct pma_counters *counters)
{
	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (pma_attribute_of(i) != attribute)
			continue;
		counters->bits[i] = 16;
		counters->value[i] = bits_get(data, 32 + 16 * place_of_reason(i), 16);
	}
}

static bool offers(const struct pma_agent *agent, bool extended, enum counter counter)
{
	if (pma_attribute_of(counter) != PMA_PORT_COUNTERS)
		return false;
	if (counter >= COUNTER_UNICAST_XMIT_PACKETS)
		return extended && agent->capabilities & PMA_CAP_EXTENDED;
	if (counter == COUNTER_XMIT_WAIT && !(agent->capabilities & PMA_CAP_XMIT_WAIT))
		return false;
	if (counter == COUNTER_QP1_DROPPED && !(agent->capabilities & PMA_CAP_QP1_DROPPED))
		return false;
	return !extended || counter_info[counter].kind == COUNTS_TRAFFIC ||
	       has_extended_errors(agent);
}

void pma_decode(const struct pma_agent *agent, uint16_t attribute, const uint8_t *data,
		struct pma_counters *counters)
{
	bool extended = attribute == PMA_PORT_COUNTERS_EXTENDED;

	if (attribute == PMA_RCV_ERROR_DETAILS || attribute == PMA_XMIT_DISCARD_DETAILS) {
		decode_reasons(attribute, data, counters);
		return;
	}
	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (!offers(agent, extended, i))
			continue;
		counters->bits[i] = extended ? 64 : layouts[i].bits;
		counters->value[i] =
			bits_get(data, extended ? layouts[i].word * 64 : layouts[i].offset,
				 counters->bits[i]);
	}
}

static void put_selection(const struct pma_operation *operation, uint8_t *data)
{
	uint16_t select = htobe16(operation->select);
	uint32_t select2 = htobe32(operation->select >> 16);

	data[PMA_AT_PORT_SELECT] = operation->port;
	if (operation->asked == PMA_EXTENDED_SPEEDS_COUNTERS) {
		bits_put(data, PMA_AT_SPEEDS_SELECT * 8, 64, operation->select);
		return;
	}
	memcpy(data + PMA_AT_COUNTER_SELECT, &select, sizeof(select));
	if (operation->asked == PMA_PORT_COUNTERS_EXTENDED)
		memcpy(data + PMA_AT_EXTENDED_SELECT2, &select2, sizeof(select2));
	else if (operation->asked == PMA_PORT_COUNTERS)
		data[PMA_AT_SELECT2] = operation->select >> 16;
}

static struct mad_address address_of(const struct pma_client *client, const struct pma_agent *agent)
{
	if (!agent->redirect_qp)
		return gmp_address(client->gmp, agent->lid, agent->sl);
	return (struct mad_address){
		.qpn = agent->redirect_qp,
		.lid = agent->redirect_lid,
		.sl = agent->redirect_sl,
		.pkey_index = mad_endpoint_pkey_index(client->endpoint, agent->redirect_pkey),
	};
}

static uint16_t next_attribute(const struct pma_operation *operation)
{
	if (!operation->agent->known)
		return UMAD_ATTR_CLASS_PORT_INFO;
	if (operation->attribute)
		return operation->attribute;
	if (operation->counters || has_extended_errors(operation->agent))
		return PMA_PORT_COUNTERS_EXTENDED;
	return PMA_PORT_COUNTERS;
}

static void on_reply(const struct gmp_reply *reply, void *arg);

static void ask(struct pma_operation *operation)
{
	uint8_t mad[MAD_SIZE] = { 0 };
	struct gmp_request request = {
		.to = address_of(operation->client, operation->agent),
		.body = mad + MAD_HEADER_SIZE,
		.length = MAD_SIZE - MAD_HEADER_SIZE,
		.attribute = next_attribute(operation),
		.method = UMAD_METHOD_GET,
		.done = on_reply,
		.arg = operation,
	};

	operation->asked = request.attribute;
	if (request.attribute != UMAD_ATTR_CLASS_PORT_INFO) {
		request.method = operation->method;
		put_selection(operation, mad + DATA_OFFSET);
	}
	operation->transaction = gmp_submit(operation->client->gmp, &request);
}

static void free_operation(struct pma_operation *operation)
{
	if (operation->transaction)
		gmp_cancel(operation->transaction);
	free(operation->counters);
	free(operation);
}

/* Ends @agent's first operation, and after an error all that wait behind it. */
static void finish(struct pma_agent *agent, struct pma_reply reply)
{
	struct pma_operation *operation = agent->first;

	if (reply.error) {
		for (struct pma_operation *behind = operation->next; behind; behind = behind->next)
			behind->doomed = true;
		/* It may come back as another device. */
		agent->known = false;
		agent->redirect_qp = 0;
	}
	do {
		operation = agent->first;
		agent->first = operation->next;
		reply.agent = agent;
		reply.port = operation->port;
		reply.counters = reply.data ? operation->counters : NULL;
		operation->done(&reply, operation->arg);
		free_operation(operation);
	} while (agent->first && agent->first->doomed);
	if (agent->first && !agent->first->transaction)
		ask(agent->first);
}

static bool follow_redirect(struct pma_operation *operation,
			    const struct umad_class_port_info *info)
{
	const struct fabric *fabric = operation->client->fabric;
	struct pma_agent *agent = operation->agent;
	uint64_t guid = be64toh(info->redirgid.global.interface_id);
	const struct port *named = fabric ? fabric_find_port(fabric, guid) : NULL;

	agent->redirect_lid =
		!info->redir_lid && named ? named->info.lid : be16toh(info->redir_lid);
	agent->redirect_qp = be32toh(info->redir_qp) & QP_MASK;
	agent->redirect_pkey = be16toh(info->redir_pkey);
	agent->redirect_sl = be32toh(info->redir_tc_sl_fl) >> SL_SHIFT & 0xf;
	return lid_is_unicast(agent->redirect_lid) && agent->redirect_qp &&
	       ++operation->redirects <= MAX_REDIRECTS;
}

/* Returns whether @operation has more to ask. */
static bool take_answer(struct pma_operation *operation, uint16_t status, const uint8_t *data)
{
	struct umad_class_port_info info;
	struct pma_agent *agent = operation->agent;

	if (operation->asked == UMAD_ATTR_CLASS_PORT_INFO) {
		/* An agent that will not say what it offers still has the basic counters. */
		memcpy(&info, data, sizeof(info));
		agent->capabilities = status ? 0 : be16toh(info.cap_mask);
		agent->capabilities2 = status ? 0 : umad_class_cap_mask2(&info);
		agent->known = true;
		return operation->attribute != UMAD_ATTR_CLASS_PORT_INFO;
	}
	if (operation->attribute)
		return false;
	if (status && operation->asked == PMA_PORT_COUNTERS_EXTENDED &&
	    (status & UMAD_STATUS_INVALID_FIELD_MASK) == UMAD_STATUS_ATTR_NOT_SUPPORTED) {
		/* It advertises more than it has: start again without. */
		agent->capabilities &= ~(PMA_CAP_EXTENDED | PMA_CAP_EXTENDED_NO_CAST);
		free(operation->counters);
		operation->counters = NULL;
		return true;
	}
	if (status)
		return false;
	if (!operation->counters)
		operation->counters = xcalloc(1, sizeof(*operation->counters));
	pma_decode(agent, operation->asked, data, operation->counters);
	return operation->asked == PMA_PORT_COUNTERS && has_extended(agent);
}

static void on_reply(const struct gmp_reply *reply, void *arg)
{
	struct pma_operation *operation = arg;
	const uint8_t *data;
	uint16_t status;

	operation->transaction = NULL;
	if (reply->error) {
		finish(operation->agent, (struct pma_reply){ .error = reply->error });
		return;
	}
	data = reply->message->bytes + DATA_OFFSET;
	status = reply->message->header.status;
	if (status & UMAD_STATUS_REDIRECT) {
		if (follow_redirect(operation, (const void *)data))
			ask(operation);
		else
			finish(operation->agent, (struct pma_reply){ .error = EHOSTUNREACH });
	} else if (take_answer(operation, status, data)) {
		ask(operation);
	} else {
		finish(operation->agent, (struct pma_reply){ .status = status,
							     .elapsed_ns = reply->elapsed_ns,
							     .data = status ? NULL : data });
	}
}

static void submit(const struct pma_operation *wanted)
{
	struct pma_operation *operation = xmemdup(wanted, sizeof(*wanted));
	struct pma_agent *agent = operation->agent;

	if (agent->first) {
		agent->last->next = operation;
	} else {
		agent->first = operation;
		ask(operation);
	}
	agent->last = operation;
}

void pma_get(struct pma_client *client, struct pma_agent *agent, uint16_t attribute, uint8_t port,
	     pma_done done, void *arg)
{
	submit(&(struct pma_operation){ .client = client,
					.agent = agent,
					.method = UMAD_METHOD_GET,
					.attribute = attribute,
					.port = port,
					.done = done,
					.arg = arg });
}

void pma_read(struct pma_client *client, struct pma_agent *agent, uint8_t port, pma_done done,
	      void *arg)
{
	pma_get(client, agent, 0, port, done, arg);
}

void pma_clear(struct pma_client *client, struct pma_agent *agent, uint16_t attribute, uint8_t port,
	       uint64_t select, pma_done done, void *arg)
{
	submit(&(struct pma_operation){ .client = client,
					.agent = agent,
					.method = UMAD_METHOD_SET,
					.attribute = attribute,
					.port = port,
					.select = select,
					.done = done,
					.arg = arg });
}

void pma_cancel(struct pma_agent *agent)
{
	while (agent->first) {
		struct pma_operation *operation = agent->first;

		agent->first = operation->next;
		free_operation(operation);
	}
}

struct pma_client *pma_client_create(struct loop *loop, struct mad_endpoint *endpoint,
				     const struct gmp_settings *settings, struct error *err)
{
	static const struct mad_agent_spec class = { .mgmt_class = UMAD_CLASS_PERF_MGMT,
						     .class_version = 1 };
	struct pma_client client = {
		.endpoint = endpoint,
		.gmp = gmp_client_create(loop, endpoint, &class, settings, err),
	};

	return client.gmp ? xmemdup(&client, sizeof(client)) : NULL;
}

void pma_client_destroy(struct pma_client *client)
{
	gmp_client_destroy(client->gmp);
	free(client);
}

void pma_client_use_fabric(struct pma_client *client, const struct fabric *fabric)
{
	client->fabric = fabric;
}
