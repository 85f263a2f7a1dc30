/*
 * A client of the in-process simulator that sends one MAD at a time and adds nothing to it, so that
 * a test can send what no manager would. It runs on virtual time.
 */
#ifndef TESTS_SIM_PROBE_H
#define TESTS_SIM_PROBE_H

#include "mad/wire.h"
#include "sim/model/sim.h"

#define PROBE_TIMEOUT_MS 100

union mad {
	struct umad_hdr header;
	struct umad_smp smp;
	struct umad_rmpp_packet rmpp;
	uint8_t bytes[MAD_SIZE];
};

struct probe {
	struct loop *loop;
	struct port *port;
	struct transport *transport;
	int directed, routed, general; /* agents that take no requests */
	uint64_t m_key;		       /* for every SMP */
	uint32_t last_tid;

	union mad request;
	struct mad_packet out; /* its data is the request */

	unsigned received;
	union mad reply;      /* the last arrival, as far as it fits */
	struct mad_packet in; /* its data is the whole of that */

	/* The end ports in reach when the probe was opened, breadth first. */
	struct stop *stops;
	size_t num_stops;
	struct guid_map stop_of;
};

struct probe *probe_open(struct loop *loop, struct port *port);
void probe_close(struct probe *probe);

/* These prepare probe->request and probe->out, which the caller may then change. */
void probe_prepare(struct probe *probe, unsigned lid, uint8_t mgmt_class, uint8_t method,
		   uint16_t attribute);
void probe_prepare_directed(struct probe *probe, const struct port *to, uint8_t method,
			    uint16_t attribute, uint32_t modifier);
void probe_prepare_response(struct probe *probe, uint8_t method);

/* Returns 0 or a negative errno. */
int probe_send(struct probe *probe);

/* Sends, and waits for an arrival. Returns its status without direction, or a negative errno. */
int probe_call(struct probe *probe);

/* The same for a directed SMP. What comes back is in probe->reply. */
int probe_get(struct probe *probe, const struct port *to, uint16_t attribute, uint32_t modifier);
int probe_set(struct probe *probe, const struct port *to, uint16_t attribute, uint32_t modifier,
	      const void *data);

/* @port's PortInfo with the states at "no change", and with LIDs if it has none. */
struct port_info probe_writable_info(const struct port *port);

int probe_set_port(struct probe *probe, const struct port *port, const struct port_info *info);
int probe_set_state(struct probe *probe, const struct port *port, enum port_state state);
int probe_set_switch(struct probe *probe, const struct node *node, const struct switch_info *info);

/* Gives out LIDs, routes along one spanning tree and activates all links. Returns 0 or -1. */
int probe_bring_up(struct probe *probe);

#endif
