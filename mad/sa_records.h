/*
 * Subnet administration on the wire (IBA volume 1, chapter 15): the SA header, the records that are
 * more than a wrapped SMP attribute, and the codes in them. Encoding zeroes what is reserved.
 */
#ifndef MAD_SA_RECORDS_H
#define MAD_SA_RECORDS_H

#include <infiniband/umad_sa.h>
#include <netinet/in.h>

#include "mad/wire.h"

#define SA_HEADER_SIZE 56

/* libibumad's SA statuses belong in the upper byte. */
#define SA_STATUS(name) (UMAD_SA_STATUS_##name << 8)

/* Without the padding to a multiple of eight that each has in a table. */
#define NODE_RECORD_SIZE      108
#define PORT_RECORD_SIZE      68
#define SWITCH_RECORD_SIZE    24
#define LINK_RECORD_SIZE      6
#define SM_RECORD_SIZE	      25
#define PATH_RECORD_SIZE      64
#define MULTIPATH_HEADER_SIZE 24
#define MEMBER_RECORD_SIZE    52
#define SERVICE_RECORD_SIZE   176
#define INFORM_INFO_SIZE      36
#define INFORM_RECORD_SIZE    60
#define GUID_RECORD_SIZE      72
#define TRACE_RECORD_SIZE     46
#define SA_NOTICE_SIZE	      80

#define GID_SIZE	 16
#define GID_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

#define GUID_BLOCK_SIZE 8

#define SERVICE_KEY_SIZE  16
#define SERVICE_NAME_SIZE 64
#define SERVICE_DATA_SIZE 64
#define SERVICE_FOREVER	  UINT32_MAX

/* JoinState */
#define JOIN_FULL	    1
#define JOIN_NON_MEMBER	    2
#define JOIN_SEND_ONLY	    4
#define JOIN_SEND_ONLY_FULL 8

struct gid {
	uint64_t prefix, guid;
};

struct sa_header {
	uint64_t key;
	uint64_t mask; /* bit n: component n of the record counts */
	uint16_t stride_words;
	uint8_t rmpp_flags;
};

/* An MTU, rate or lifetime code with its UMAD_SA_SELECTOR_*. */
struct selected {
	uint8_t selector, value;
};

/* The bits of a component mask. */
enum path_component {
	PATH_SERVICE_ID_HIGH,
	PATH_SERVICE_ID_LOW,
	PATH_DGID,
	PATH_SGID,
	PATH_DLID,
	PATH_SLID,
	PATH_RAW_TRAFFIC,
	PATH_RESERVED,
	PATH_FLOW_LABEL,
	PATH_HOP_LIMIT,
	PATH_TRAFFIC_CLASS,
	PATH_REVERSIBLE,
	PATH_NUM_PATHS,
	PATH_PKEY,
	PATH_QOS_CLASS,
	PATH_SL,
	PATH_MTU_SELECTOR,
	PATH_MTU,
	PATH_RATE_SELECTOR,
	PATH_RATE,
	PATH_LIFETIME_SELECTOR,
	PATH_LIFETIME,
	PATH_PREFERENCE,
};

struct path_record {
	uint64_t service_id;
	struct gid dgid, sgid;
	uint32_t flow_label;
	uint16_t dlid, slid;
	uint16_t pkey;
	uint16_t qos_class;
	uint8_t raw_traffic, hop_limit, traffic_class;
	uint8_t reversible, num_paths;
	uint8_t sl;
	uint8_t preference;
	struct selected mtu, rate, lifetime;
};

/* Its GIDs follow it on the wire, the sources first. */
struct multipath_header {
	struct path_record path; /* without GIDs and LIDs */
	uint8_t independence;
	uint8_t num_sources, num_destinations;
};

struct member_record {
	struct gid mgid, port_gid;
	uint32_t qkey;
	uint32_t flow_label;
	uint16_t mlid;
	uint16_t pkey;
	uint8_t traffic_class, sl, hop_limit, scope;
	uint8_t join_state, proxy_join;
	struct selected mtu, rate, lifetime;
};

struct service_record {
	uint64_t id;
	struct gid gid;
	uint32_t lease; /* seconds */
	uint16_t pkey;
	uint8_t key[SERVICE_KEY_SIZE];
	char name[SERVICE_NAME_SIZE]; /* need not be terminated */
	uint8_t data[SERVICE_DATA_SIZE];
};

/* All ones in lid_first, type, number or producer means any. */
struct inform_info {
	struct gid gid;
	uint32_t qpn;
	uint32_t producer; /* a vendor ID unless is_generic */
	uint16_t lid_first, lid_last;
	uint16_t type;
	uint16_t number; /* a device ID unless is_generic */
	uint8_t is_generic, subscribe;
	uint8_t response_time;
};

struct inform_record {
	struct gid subscriber;
	uint16_t index;
	struct inform_info info;
};

struct guid_record {
	uint64_t guids[GUID_BLOCK_SIZE];
	uint16_t lid;
	uint8_t block;
};

/* One node on a path. The IDs are GUIDs, and the port numbers are those of a switch. */
struct trace_record {
	uint64_t prefix, node_id, chassis_id, entry_port_id, exit_port_id;
	uint8_t node_type, entry_port, exit_port;
};

/* These take a whole MAD, and leave its common header alone. */
void sa_header_decode(const void *mad, struct sa_header *header);
void sa_header_encode(const struct sa_header *header, void *mad);

struct gid gid_decode(const void *wire);
void gid_encode(struct gid gid, void *wire);

void path_record_decode(const void *wire, struct path_record *record);
void path_record_encode(const struct path_record *record, void *wire);

void multipath_header_decode(const void *wire, struct multipath_header *header);
void multipath_header_encode(const struct multipath_header *header, void *wire);

void member_record_decode(const void *wire, struct member_record *record);
void member_record_encode(const struct member_record *record, void *wire);

void service_record_decode(const void *wire, struct service_record *record);
void service_record_encode(const struct service_record *record, void *wire);

void inform_info_decode(const void *wire, struct inform_info *info);
void inform_info_encode(const struct inform_info *info, void *wire);

void inform_record_decode(const void *wire, struct inform_record *record);
void inform_record_encode(const struct inform_record *record, void *wire);

void guid_record_decode(const void *wire, struct guid_record *record);
void guid_record_encode(const struct guid_record *record, void *wire);

void trace_record_encode(const struct trace_record *record, void *wire);

/* Mb/s for a rate code, or 0 if there is no such code. The codes are not in order. */
unsigned sa_rate_mbps(unsigned code);

/* The code of the highest rate that is at most @mbps, or 0 if there is none. */
unsigned sa_rate_code(unsigned mbps);

/* As an IPv6 address is written. */
struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

struct gid_text gid_text(struct gid gid);

static inline bool gid_equal(struct gid a, struct gid b)
{
	return a.prefix == b.prefix && a.guid == b.guid;
}

static inline bool gid_is_zero(struct gid gid)
{
	return !gid.prefix && !gid.guid;
}

static inline bool gid_is_multicast(struct gid gid)
{
	return gid.prefix >> 56 == 0xff;
}

static inline struct selected selected_exactly(unsigned value)
{
	return (struct selected){ UMAD_SA_SELECTOR_EXACTLY, value };
}

#endif
