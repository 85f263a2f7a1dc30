/*
 * The two Gets, in MAD_CLASS_WEFT, by which a standby reads its master's snapshot. The master only
 * ever answers. Neither uses RMPP or the last 32 bytes of a MAD, which ibsim does not carry.
 *
 * Every request begins with the SM key (8) and the standby's port GUID (8).
 *
 *   REPLICATION_OFFER  request  the age of its copy in ms (4), how its configuration differs (text)
 *               reply    digest (8), index size (4), size (4), age in ms (4), a count of changes
 *                        to the fabric (4), and for each other manager: GUID (8), priority (1),
 *                        state (1), whether it is Weft (1). A GUID of 0 ends the list.
 *   REPLICATION_READ   request  the digest that was offered (8); the modifier is the offset
 *               reply    REPLICATION_PAYLOAD bytes of the snapshot
 *
 * A read at the very end of the snapshot is a receipt: the standby has imported it. The reply is
 * empty, or from release 0.1.0 a refusal.
 */
#ifndef SM_HA_REPLICATION_PROTOCOL_H
#define SM_HA_REPLICATION_PROTOCOL_H

#include <infiniband/umad_types.h>

#include "mad/endpoint.h"
#include "util/pack.h"

#define REPLICATION_OFFER 0x0010
#define REPLICATION_READ  0x0011

#define REPLICATION_PAYLOAD	   184
#define REPLICATION_PAYLOAD_OFFSET offsetof(struct umad_vendor_packet, data)

#define REPLICATION_MANAGER_SIZE 11

/* Class-specific statuses. */
#define REPLICATION_NOT_MASTER	 0x0100
#define REPLICATION_WRONG_KEY	 0x0200
#define REPLICATION_NOT_A_PEER	 0x0300
#define REPLICATION_NOT_ON_OFFER 0x0400

/* The ServiceRecord by which a master says that it speaks this protocol. */
#define REPLICATION_SERVICE_ID	 UINT64_C(0x1000140577656674)
#define REPLICATION_SERVICE_NAME "weft.standby-copy.1"

static inline struct unpacker replication_payload(const struct mad_message *message)
{
	return (struct unpacker){
		.at = message->bytes + REPLICATION_PAYLOAD_OFFSET,
		.left = MIN(message->length - REPLICATION_PAYLOAD_OFFSET, REPLICATION_PAYLOAD),
	};
}

#endif
