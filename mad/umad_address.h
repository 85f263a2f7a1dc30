/* Addresses between the kernel's form and the transport's. */
#ifndef MAD_UMAD_ADDRESS_H
#define MAD_UMAD_ADDRESS_H

#include <endian.h>
#include <infiniband/umad_types.h>
#include <string.h>

#include "mad/transport.h"

static inline void address_from_umad(const ib_mad_addr_t *from, struct mad_address *to)
{
	*to = (struct mad_address){
		.qpn = be32toh(from->qpn),
		.lid = be16toh(from->lid),
		.pkey_index = from->pkey_index,
		.sl = from->sl,
		.path_bits = from->path_bits,
		.has_grh = from->grh_present,
		.gid_index = from->gid_index,
		.hop_limit = from->hop_limit,
		.traffic_class = from->traffic_class,
		.flow_label = be32toh(from->flow_label),
	};
	memcpy(to->gid, from->gid, sizeof(to->gid));
}

static inline void address_to_umad(const struct mad_address *from, ib_mad_addr_t *to)
{
	*to = (ib_mad_addr_t){
		.qpn = htobe32(from->qpn),
		.qkey = htobe32(from->qpn ? UMAD_QKEY : 0),
		.lid = htobe16(from->lid),
		.pkey_index = from->pkey_index,
		.sl = from->sl,
		.path_bits = from->path_bits,
		.grh_present = from->has_grh,
		.gid_index = from->gid_index,
		.hop_limit = from->hop_limit,
		.traffic_class = from->traffic_class,
		.flow_label = htobe32(from->flow_label),
	};
	memcpy(to->gid, from->gid, sizeof(to->gid));
}

#endif
