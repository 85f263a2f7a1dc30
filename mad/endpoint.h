/*
 * A program's agents on one transport. Everything that arrives is checked here, once: what is
 * malformed is counted and dropped, and the rest goes to whoever handles its class.
 */
#ifndef MAD_ENDPOINT_H
#define MAD_ENDPOINT_H

#include "mad/transport.h"
#include "mad/wire.h"
#include "util/loop.h"

struct mad_endpoint;

/*
 * Vendor classes under OpenIB's OUI. Their MADs start with struct umad_vendor_packet's 40 bytes.
 * Managers take Get, Set and Send of the first, with RMPP. Under ibsim, it crashes other managers.
 */
#define MAD_CLASS_WEFT 0x4e
#define MAD_CLASS_PING 0x32

enum mad_role {
	MAD_GSI_CLIENT, /* starts with no class, so it does without QP0 */
	MAD_CLIENT,	/* sends SMPs */
	MAD_OBSERVER,	/* has a manager's classes, but takes no request and sends only Gets */
	MAD_MANAGER,	/* also receives requests, and holds IsSM */
};

/* A MAD of at least its class's size. It lives until the handler returns. */
struct mad_message {
	struct mad_header header;
	struct mad_address address;
	const uint8_t *bytes;
	size_t length;
	bool returned; /* our own request, unanswered: only the header is valid */
};

struct mad_counters {
	uint64_t sent;
	uint64_t send_errors;
	uint64_t received;
	uint64_t requests; /* those of them that were well-formed and not answers */
	uint64_t malformed;
};

/* Returns false for a request that it does not know, which then gets "unsupported". */
typedef bool (*mad_handler)(const struct mad_message *message, void *arg);

/* Takes over @transport, and closes it on failure too. */
struct mad_endpoint *mad_endpoint_create(struct loop *loop, struct transport *transport,
					 enum mad_role role, struct error *err);
void mad_endpoint_destroy(struct mad_endpoint *endpoint);

/*
 * Registers an agent for one more class; nothing happens if the class has one. A manager starts
 * with the SA, performance and Weft classes, a client with none but SMPs. Returns 0 or -1.
 */
int mad_endpoint_add_class(struct mad_endpoint *endpoint, const struct mad_agent_spec *spec,
			   struct error *err);

/* Makes a MAD_GSI_CLIENT a MAD_CLIENT. Returns 0, or -1 if the port has no QP0. */
int mad_endpoint_add_smp_classes(struct mad_endpoint *endpoint, struct error *err);

/* From now on its transport sends only what an observer's does. */
void mad_endpoint_make_read_only(struct mad_endpoint *endpoint);

/* Where the local port holds @pkey, preferably as a full member; 0 if that is unknown. */
uint16_t mad_endpoint_pkey_index(struct mad_endpoint *endpoint, uint16_t pkey);

/* Whether the local port is known to be less than a full member of the default partition. */
bool mad_endpoint_is_limited(struct mad_endpoint *endpoint);

/* The local table may have changed, so it is read again before it is a second old. */
void mad_endpoint_invalidate_pkeys(struct mad_endpoint *endpoint);

const struct transport *mad_endpoint_transport(const struct mad_endpoint *endpoint);
const struct mad_counters *mad_endpoint_counters(const struct mad_endpoint *endpoint);

/* Sets the one handler of a class's requests, or of its responses and returned requests. */
void mad_endpoint_on_request(struct mad_endpoint *endpoint, uint8_t mgmt_class, mad_handler handler,
			     void *arg);
void mad_endpoint_on_response(struct mad_endpoint *endpoint, uint8_t mgmt_class,
			      mad_handler handler, void *arg);

/* Counts a message that its handler found to make no sense, and logs it at a bounded rate. */
void mad_endpoint_reject(struct mad_endpoint *endpoint, const struct mad_message *message,
			 const char *why);

/*
 * Sends a whole MAD, or an RMPP message of any length whose Active flag is set. @timeout_ms is how
 * long a response is welcome, or 0 if none is due. Returns 0 or a negative errno.
 */
int mad_endpoint_send(struct mad_endpoint *endpoint, const struct mad_address *to, const void *mad,
		      size_t length, unsigned timeout_ms);

/* Answers a Get or Set with a copy of it; @smp_data, unless NULL, replaces an SMP's payload. */
void mad_endpoint_reply(struct mad_endpoint *endpoint, const struct mad_message *request,
			uint16_t status, const void *smp_data);

/* Represses a trap. @m_key is that of the port that sent it. */
void mad_endpoint_repress(struct mad_endpoint *endpoint, const struct mad_message *trap,
			  uint16_t lid, uint64_t m_key);

/* The payload and the M_Key of an SMP. */
const uint8_t *smp_payload(const struct mad_message *message);
uint64_t smp_m_key(const struct mad_message *message);

#endif
