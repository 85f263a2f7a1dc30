/*
 * What devices say about themselves (IBA volume 1, 14.2.5), decoded into host byte order.
 * mad/wire.h converts these to and from the wire.
 */
#ifndef FABRIC_ATTRIBUTES_H
#define FABRIC_ATTRIBUTES_H

#include <stdbool.h>
#include <stdint.h>

#define LID_UNICAST_MAX	   0xbfff
#define LID_MULTICAST_BASE 0xc000
#define LID_PERMISSIVE	   0xffff

#define LMC_MAX		7
#define SM_PRIORITY_MAX 15

#define NODE_MAX_PORTS	     254
#define NODE_DESCRIPTION_MAX 64

#define LFT_BLOCK_SIZE 64
#define LFT_NO_PORT    255

#define PKEY_BLOCK_SIZE	 32
#define PKEY_FULL_MEMBER 0x8000
#define PKEY_DEFAULT	 0x7fff

enum node_type {
	NODE_CA = 1,
	NODE_SWITCH = 2,
	NODE_ROUTER = 3,
};

enum port_state {
	PORT_NO_CHANGE = 0, /* in a Set; in the model, not read yet */
	PORT_DOWN = 1,
	PORT_INIT = 2,
	PORT_ARMED = 3,
	PORT_ACTIVE = 4,
};

enum phys_state {
	PHYS_NO_CHANGE = 0,
	PHYS_SLEEP = 1,
	PHYS_POLLING = 2,
	PHYS_DISABLED = 3,
	PHYS_TRAINING = 4,
	PHYS_LINK_UP = 5,
	PHYS_RECOVERY = 6,
};

enum sm_state {
	SM_NOT_ACTIVE = 0,
	SM_DISCOVERING = 1,
	SM_STANDBY = 2,
	SM_MASTER = 3,
};

/* PortInfo.CapabilityMask. A switch reports these on port 0 only. */
#define CAP_IS_SM	      0x00000002
#define CAP_SL_MAPPING	      0x00000040
#define CAP_SM_DISABLED	      0x00000400
#define CAP_EXTENDED_SPEEDS   0x00004000
#define CAP_MASK2	      0x00008000
#define CAP_CLIENT_REREGISTER 0x02000000
#define CAP_MULTICAST_FDB_TOP 0x40000000

/* PortInfo.CapabilityMask2, valid with CAP_MASK2. */
#define CAP2_VIRTUALIZATION   0x0004
#define CAP2_WIDTH_2X	      0x0010
#define CAP2_SPEED_HDR	      0x0020
#define CAP2_SPEED_NDR	      0x0400
#define CAP2_EXTENDED_SPEEDS2 0x0800
#define CAP2_SPEED_XDR	      0x1000

struct node_info {
	uint64_t system_guid;
	uint64_t node_guid;
	uint64_t port_guid;
	uint32_t revision;
	uint32_t vendor_id;
	uint16_t device_id;
	uint16_t partition_cap;
	uint8_t base_version;
	uint8_t class_version;
	uint8_t type;
	uint8_t num_ports;
	uint8_t local_port;
};

struct port_info {
	uint64_t m_key;
	uint64_t gid_prefix;
	uint32_t capabilities;
	uint32_t round_trip_latency;
	uint16_t capabilities2;
	uint16_t lid;
	uint16_t sm_lid;
	uint16_t diag_code;
	uint16_t m_key_lease;
	uint16_t m_key_violations;
	uint16_t p_key_violations;
	uint16_t q_key_violations;
	uint16_t max_credit_hint;
	uint8_t local_port;
	uint8_t state;
	uint8_t phys_state;
	uint8_t link_down_default;
	uint8_t m_key_protection;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t width_supported, width_enabled, width_active;
	uint8_t speed_supported, speed_enabled, speed_active;
	uint8_t ext_speed_supported, ext_speed_enabled, ext_speed_active;
	uint8_t ext2_speed_supported, ext2_speed_enabled, ext2_speed_active;
	uint8_t mtu_cap, neighbor_mtu;
	uint8_t vl_cap, operational_vls;
	uint8_t vl_high_limit, vl_arb_high_cap, vl_arb_low_cap;
	uint8_t vl_stall_count, hoq_life;
	uint8_t init_type, init_type_reply;
	uint8_t enforce_inbound, enforce_outbound;
	uint8_t filter_raw_inbound, filter_raw_outbound;
	uint8_t guid_cap;
	uint8_t client_reregister;
	uint8_t mcast_pkey_trap_suppression;
	uint8_t subnet_timeout;
	uint8_t resp_time;
	uint8_t phys_error_threshold, overrun_threshold;
};

/* Whether state, width and speed are the same. */
static inline bool port_info_has_same_link(const struct port_info *a, const struct port_info *b)
{
	return a->state == b->state && a->width_active == b->width_active &&
	       a->speed_active == b->speed_active && a->ext_speed_active == b->ext_speed_active &&
	       a->ext2_speed_active == b->ext2_speed_active;
}

struct switch_info {
	uint16_t linear_cap;
	uint16_t linear_top;
	uint16_t random_cap;
	uint16_t multicast_cap;
	uint16_t multicast_top;
	uint16_t lids_per_port;
	uint16_t enforcement_cap;
	uint8_t default_port;
	uint8_t default_mcast_primary;
	uint8_t default_mcast_not_primary;
	uint8_t life_time;
	uint8_t port_state_change;
	uint8_t optimized_sl2vl;
	uint8_t inbound_enforcement_cap, outbound_enforcement_cap;
	uint8_t filter_raw_inbound_cap, filter_raw_outbound_cap;
	uint8_t enhanced_port0;
};

struct sm_info {
	uint64_t guid;
	uint64_t sm_key;
	uint32_t activity;
	uint8_t priority;
	uint8_t state;
};

#endif
