/*
 * NVIDIA's SMP attributes for virtual ports, as far as open sources define them. They go to the
 * physical port. Where the modifier has a virtual port's index is not among what they define.
 */
#ifndef MAD_VIRTUALIZATION_H
#define MAD_VIRTUALIZATION_H

#include <stdbool.h>
#include <stdint.h>

#define ATTR_VIRTUALIZATION_INFO 0xffb0
#define ATTR_VPORT_INFO		 0xffb1
#define ATTR_VNODE_INFO		 0xffb2
#define ATTR_VPORT_STATE	 0xffb3
#define ATTR_VNODE_DESCRIPTION	 0xffb4 /* as NodeDescription */
#define ATTR_VPORT_PKEY_TABLE	 0xffb6 /* as P_KeyTable */

#define VPORT_STATE_BLOCK_SIZE 128

#define TRAP_VPORT_LOCAL_CHANGE 1144
#define TRAP_VPORT_STATE_CHANGE 1146

struct virtualization_info {
	uint16_t vport_cap, index_top;
	uint8_t enabled, client_reregister, state_change;
	uint8_t revision, capabilities;
};

struct vport_info {
	uint64_t guid, profile;
	uint16_t capabilities, pkey_violations, qkey_violations;
	uint16_t lid;
	uint16_t lid_index; /* without lid_required: the virtual port whose LID it shares */
	uint8_t state;	    /* a PortState */
	uint8_t client_reregister, lid_required, guid_cap;
};

struct vnode_info {
	uint64_t guid;
	uint16_t partition_cap;
	uint8_t local_port, num_ports;
};

/* What the vendor's form of Notice has beyond struct notice. */
struct vport_notice {
	uint16_t number, lid;
	uint16_t changes, index; /* trap 1144; the first is NOTICE_CHANGED_* */
	uint8_t other_changes;
};

void virtualization_info_decode(const void *wire, struct virtualization_info *info);
void virtualization_info_encode(const struct virtualization_info *info, void *wire);

void vport_info_decode(const void *wire, struct vport_info *info);
void vport_info_encode(const struct vport_info *info, void *wire);

void vnode_info_decode(const void *wire, struct vnode_info *info);
void vnode_info_encode(const struct vnode_info *info, void *wire);

void vport_notice_decode(const void *wire, struct vport_notice *notice);
/* Adds to what notice_encode() has written. */
void vport_notice_encode(const struct vport_notice *notice, void *wire);

/* Entry @n of a block of VPortState. The second needs that entry to be 0. */
unsigned vport_state_get(const uint8_t *block, unsigned n);
void vport_state_put(uint8_t *block, unsigned n, unsigned state);

#endif
