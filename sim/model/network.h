/* Packets, and how they cross the fabric: by directed route, or by the tables as they stand. */
#ifndef SIM_MODEL_NETWORK_H
#define SIM_MODEL_NETWORK_H

#include <endian.h>

#include "sim/model/device.h"

#define QP_SMI 0
#define QP_GSI 1

/* Where a device that redirects its counters answers. */
#define QP_REDIRECTED 0x48

/* By which a port that needs a GRH addresses the SA. */
#define SA_WELL_KNOWN_GUID 0x0200000000000002ULL

/* The fields of the link, global and transport headers that matter here. */
struct envelope {
	uint16_t slid, dlid, pkey;
	uint8_t sl, traffic_class;
	uint32_t source_qp, dest_qp;
	bool has_grh;
	uint32_t flow_label;
	uint64_t sgid[2], dgid[2]; /* prefix and GUID */
};

struct packet {
	LIST_ENTRY(packet) link;
	struct timer timer;
	struct port *from; /* an end port */
	struct port *at;   /* once routed, the port by which it enters its destination */
	unsigned hops;
	struct envelope envelope;
	uint16_t pkey_index; /* at the destination, as is gid_index */
	uint8_t gid_index;

	/* Not on the wire: for judging a request by what its sender could know. */
	unsigned client;
	uint64_t first_sent;
	struct port *shows; /* whose PortInfo this response holds */
	unsigned shows_epoch;

	size_t length; /* MAD_SIZE, but for a whole RMPP transfer */
	union {
		struct umad_hdr header;
		struct umad_smp smp;
		struct umad_rmpp_packet rmpp;
		uint64_t words[MAD_SIZE / 8];
	}; /* last: it extends to length */
};

/* Holds @length bytes of @data, padded with zeros to a whole MAD. */
struct packet *packet_create(struct port *from, const void *data, size_t length);

/* A copy of at most @length bytes of @packet. */
struct packet *packet_copy(const struct packet *packet, size_t length);

void packet_free(struct packet *packet);
void packets_destroy(struct sim *sim);

/* Addresses a packet that has arrived to where it came from. */
void packet_turn_around(struct packet *packet);

/* From now on @client knows the port's state that @packet shows, if it shows one. */
void packet_note_read(const struct packet *packet, unsigned client);

/* Finds where @packet would arrive now, and whether it would be taken in. Leaves out loss. */
bool network_route(struct packet *packet);

/* Draws whether one packet that crosses @hops cables is lost. */
bool network_loses(struct sim *sim, unsigned hops);

/* These take over the packet. The first is for one that has been routed. */
void network_deliver(struct packet *packet);
void network_send(struct packet *packet);

/* Turns a request into its GetResp with @status, and sends that. */
void network_respond(struct packet *packet, uint16_t status);

static inline bool packet_is_directed(const struct packet *packet)
{
	return packet->header.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool packet_is_get_or_set(const struct packet *packet)
{
	return packet->header.method == UMAD_METHOD_GET || packet->header.method == UMAD_METHOD_SET;
}

#endif
