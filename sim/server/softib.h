/*
 * What weft-sim and the guest's kernel module (tests/kernel/softib) say to each other. Each open
 * descriptor of the device is one adapter, and closing it removes the adapter. Each read() or
 * write() is one message. Both ends come from one source tree, so structures travel as they are.
 */
#ifndef SIM_SERVER_SOFTIB_H
#define SIM_SERVER_SOFTIB_H

#include <linux/types.h>

#define SOFTIB_DEVICE "softib"

#define SOFTIB_MAX_PORTS 2
#define SOFTIB_MAX_PKEYS 128
#define SOFTIB_MAX_GUIDS 32
#define SOFTIB_MTU	 4096

enum softib_type {
	SOFTIB_PORT,	     /* to the kernel; once for each port before SOFTIB_REGISTER */
	SOFTIB_REGISTER,     /* to the kernel, once */
	SOFTIB_CAPABILITIES, /* from the kernel */
	SOFTIB_PACKET,	     /* in both directions */
};

/* The bits of softib_port.events, in the order in which the kernel hears of them. */
enum softib_event {
	SOFTIB_PKEY_CHANGE,
	SOFTIB_GID_CHANGE,
	SOFTIB_LID_CHANGE,
	SOFTIB_SM_CHANGE,
	SOFTIB_CLIENT_REREGISTER,
	SOFTIB_PORT_ERROR,
	SOFTIB_PORT_ACTIVE,
	SOFTIB_EVENTS
};

/* Codes are those of PortInfo, but speed is the kernel's enum ib_port_speed. */
struct softib_port {
	__u32 events;
	__u32 capabilities;
	__u64 gid_prefix;
	__u64 guids[SOFTIB_MAX_GUIDS];
	__u16 pkeys[SOFTIB_MAX_PKEYS];
	__u16 num_guids, num_pkeys;
	__u16 lid, sm_lid, capabilities2, speed;
	__u8 state, phys_state, lmc, sm_sl, subnet_timeout;
	__u8 mtu_cap, neighbor_mtu, vl_cap, width;
};

struct softib_adapter {
	__u64 node_guid, system_guid;
	__u32 num_ports;
	__u32 is_function; /* it has no QP0, and requires a GRH */
	char name[20];	   /* of the kernel's device; terminated */
	char description[64];
};

struct softib_capabilities {
	__u32 set, clear;
};

struct softib_packet {
	__u64 sgid[2], dgid[2]; /* prefix and GUID */
	__u32 source_qp, dest_qp, q_key, flow_label;
	__u16 slid, dlid, pkey, length;
	__u8 sl, has_grh, traffic_class;
	__u64 data[SOFTIB_MTU / 8]; /* last: the message ends after length bytes of it */
};

struct softib_message {
	__u32 type;
	__u32 port_num;
	union {
		struct softib_port port;
		struct softib_adapter adapter;
		struct softib_capabilities capabilities;
		struct softib_packet packet;
	};
};

/* The bytes of a message that ends with @member, and of a packet with @length bytes of data. */
#define SOFTIB_SIZE(member) \
	(offsetof(struct softib_message, member) + sizeof(((struct softib_message *)0)->member))
#define SOFTIB_PACKET_SIZE(length) (offsetof(struct softib_message, packet.data) + (length))

#endif
