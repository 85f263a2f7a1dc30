/*
 * One local port, with the semantics of the kernel's ib_umad interface and nothing added:
 * agents, the kernel's TID rewriting and timeouts, RMPP and the IsSM bit. libibumad
 * (transport_umad.h) and the in-process simulator implement it.
 */
#ifndef MAD_TRANSPORT_H
#define MAD_TRANSPORT_H

#include <errno.h>
#include <infiniband/umad_sa.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/* The message, given the port's name, when another subnet manager runs on it. */
#define TRANSPORT_ALREADY_MANAGED \
	"another subnet manager is running on %s; stop it, or choose another port with -g"

/* Where a MAD goes, or came from; in host order. A received address is ready for the reply. */
struct mad_address {
	uint32_t qpn;
	uint16_t lid;
	uint16_t pkey_index;
	uint8_t sl;
	uint8_t path_bits;
	bool has_grh;
	uint8_t gid_index;
	uint8_t hop_limit;
	uint8_t traffic_class;
	uint32_t flow_label;
	uint8_t gid[16];
};

struct mad_packet {
	int agent;
	struct mad_address address;
	const void *data; /* aligned for 64-bit fields */
	size_t length;
	/* Sending: how long the kernel waits for the response; 0 if none is expected. */
	unsigned timeout_ms;
	unsigned retries;
	/* Receiving: 0, or ETIMEDOUT for a request of ours that returns, of which only the header
	 * is valid. */
	int status;
};

struct mad_agent_spec {
	uint8_t mgmt_class;
	uint8_t class_version;
	uint8_t rmpp_version;
	uint64_t methods; /* bit n: receive requests with method n */
	uint32_t oui;	  /* of a class from 0x30 to 0x4f; 0 for OpenIB's */
};

struct transport {
	const struct transport_ops *ops;
	uint64_t port_guid;
	char name[48]; /* such as "mlx5_0 port 1"; it follows a device that is renamed */

	/* Set by the user. If it is, transport_send() lets nothing out that could change a device.
	 */
	bool is_read_only;
	/* Set by the user. Called on the loop, never from within one of the operations below. */
	void (*receive)(const struct mad_packet *packet, void *arg);
	void *receive_arg;
	/* Optional. Called once, on the loop, when the device has gone for good. */
	void (*lost)(const char *why, void *arg);
	void *lost_arg;
};

struct transport_ops {
	/* Returns the agent's number, or -1. */
	int (*add_agent)(struct transport *transport, const struct mad_agent_spec *spec,
			 struct error *err);
	/* Copies the packet. Returns 0 or a negative errno; later failures may go unreported. */
	int (*send)(struct transport *transport, const struct mad_packet *packet);
	/* Sets IsSM until the transport is closed. Add the agents first. Returns 0 or -1. */
	int (*claim_sm)(struct transport *transport, struct error *err);
	/* Optional. Copies the port's P_Key table, and returns how many keys; 0 if it cannot. */
	size_t (*read_pkeys)(struct transport *transport, uint16_t *keys, size_t max);
	/* Frees the transport. Not from within receive. */
	void (*close)(struct transport *transport);
};

/* The one way to send. Returns as the operation does, and -EPERM for what is not allowed. */
static inline int transport_send(struct transport *transport, const struct mad_packet *packet)
{
	uint8_t method = ((const struct umad_hdr *)packet->data)->method;

	if (transport->is_read_only && method != UMAD_METHOD_GET &&
	    method != UMAD_SA_METHOD_GET_TABLE)
		return -EPERM;
	return transport->ops->send(transport, packet);
}

#endif
