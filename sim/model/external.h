/*
 * An adapter whose host is outside the simulator, such as a real kernel. The simulator stays its
 * firmware and its fabric: it answers the SMPs and counter queries that come to the adapter, and
 * carries what the host sends under the same rules as any other packet.
 */
#ifndef SIM_MODEL_EXTERNAL_H
#define SIM_MODEL_EXTERNAL_H

#include "sim/model/network.h"

/* What firmware reports to its driver about a port. */
enum external_event {
	EXTERNAL_PKEY_CHANGE = 1 << 0,
	EXTERNAL_GID_CHANGE = 1 << 1,
	EXTERNAL_LID_CHANGE = 1 << 2,
	EXTERNAL_SM_CHANGE = 1 << 3,
	EXTERNAL_CLIENT_REREGISTER = 1 << 4,
	EXTERNAL_PORT_ERROR = 1 << 5, /* it is no longer Active */
	EXTERNAL_PORT_ACTIVE = 1 << 6,
};

/* A MAD or other unreliable datagram, as it is on the adapter's cable. */
struct datagram {
	struct envelope envelope;
	uint32_t q_key;
	const void *data;
	size_t length;
};

/* These must not call back into the simulator, except to read its state. */
struct external_ops {
	void (*receive)(const struct port *port, const struct datagram *datagram, void *arg);
	/* The port's attributes or its node's power may have changed. @events may be 0. */
	void (*changed)(const struct port *port, unsigned events, void *arg);
};

/* Hands all ports of the adapter @node to an outside host, for as long as the sim lasts. */
void external_attach(struct node *node, const struct external_ops *ops, void *arg);

/* What QP0 or QP1 sends is a MAD. Any other datagram can arrive only at an external port. */
void external_send(struct port *port, const struct datagram *datagram);

/* The host sets and clears bits of the CapabilityMask, such as IsSM. */
void external_modify_capabilities(struct port *port, uint32_t set, uint32_t clear);

/* For the simulator's other parts */

/* Takes over a MAD that has come to an external port, and that no agent of the device answers. */
void external_arrive(struct packet *packet);

/* Tells the host, soon, what has changed at @end. Does nothing unless the port is external. */
void external_notify(const struct port *end);

void external_destroy(struct external *external);

#endif
