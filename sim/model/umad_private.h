/* What the receiving and the sending half of the ib_umad model share. */
#ifndef SIM_MODEL_UMAD_PRIVATE_H
#define SIM_MODEL_UMAD_PRIVATE_H

#include "sim/model/umad.h"

#define RMPP_HEADER_END (MAD_HEADER_SIZE + sizeof(struct umad_rmpp_hdr))

#define RMPP_TYPE_DATA	1
#define RMPP_TYPE_ACK	2
#define RMPP_FLAG_FIRST 2
#define RMPP_FLAG_LAST	4

TAILQ_HEAD(send_list, send);

struct umad_agent {
	LIST_ENTRY(umad_agent) link; /* on its port */
	struct umad *umad;
	struct umad_registration registration;
	int number;
	uint32_t tid_high;
	struct send_list requests, responses; /* under way */
	struct send_list backlog;
	unsigned outstanding;
	STAILQ_HEAD(, transfer) transfers; /* lately received, the oldest first */
};

struct umad {
	struct port *port;
	unsigned id, qps;
	uint32_t general_qp;
	struct umad_agent *agents[UMAD_MAX_AGENTS_OPEN];
	void (*receive)(const struct mad_packet *packet, void *arg);
	void *arg;

	bool paused;
	STAILQ_HEAD(, unread) unread;
	unsigned num_unread;
	struct timer drain;
};

static inline bool class_has_oui(uint8_t mgmt_class)
{
	return mgmt_class >= UMAD_CLASS_VENDOR_RANGE2_START &&
	       mgmt_class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

/* Bytes that every RMPP segment of the class repeats; 0 if the class has no RMPP. */
size_t rmpp_header_size(uint8_t mgmt_class);

/* The agent that the kernel would give @packet to, which has been routed; or NULL. */
struct umad_agent *umad_find_agent(const struct packet *packet);

void transfers_forget(struct umad_agent *agent, uint64_t until);

/* Whether the kernel lets @packet through to @agent, as far as RMPP goes. Records why not. */
bool transfer_admit(struct umad_agent *agent, const struct packet *packet);

/* Hands the client a MAD, or with a @status one of its own back. Takes over @packet. */
void umad_hand_over(struct umad_agent *agent, const struct mad_address *address,
		    struct packet *packet, int status);

/* Ends the request that @response answers and returns its agent; NULL if none is waiting for it. */
struct umad_agent *send_complete(const struct packet *response);

void sends_cancel(struct umad_agent *agent);

#endif
