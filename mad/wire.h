/*
 * Management datagrams on the wire. Classes, methods, statuses and attribute numbers are
 * libibumad's UMAD_* constants. Each attribute here occupies the SMP_DATA_SIZE bytes of an SMP;
 * encoding zeroes what is reserved.
 */
#ifndef MAD_WIRE_H
#define MAD_WIRE_H

#include <infiniband/umad_sm.h>
#include <stdbool.h>

#include "fabric/attributes.h"

#define MAD_SIZE	256
#define MAD_HEADER_SIZE 24
#define SMP_DATA_SIZE	64
#define DR_MAX_HOPS	63

/* In PortInfo's modifier: the requester knows extended speeds. Only with CAP_EXTENDED_SPEEDS. */
#define PORT_INFO_EXTENDED_SPEEDS 0x80000000U

/* Of the two bits of SwitchInfo's optimized_sl2vl, the one that lets a Set cover all ports. */
#define SL2VL_TAKES_WILDCARDS 1

/* Modifiers of SMInfo Set. */
enum sm_control {
	SM_CONTROL_HANDOVER = 1,
	SM_CONTROL_ACKNOWLEDGE = 2,
	SM_CONTROL_DISABLE = 3,
	SM_CONTROL_STANDBY = 4,
	SM_CONTROL_DISCOVER = 5,
};

struct mad_header {
	uint64_t tid;
	uint32_t modifier;
	uint16_t status; /* with the direction bit of a directed route */
	uint16_t class_specific;
	uint16_t attribute;
	uint8_t base_version;
	uint8_t mgmt_class;
	uint8_t class_version;
	uint8_t method;
};

/* The common part of a Notice, and the details of the traps that say which port they mean. */
struct notice {
	uint32_t capabilities; /* trap 144 */
	uint16_t changes;      /* trap 144: NOTICE_CHANGED_* */
	uint16_t producer;
	uint16_t number; /* a device ID unless is_generic */
	uint16_t issuer_lid;
	uint16_t lid;	       /* traps 128 to 131, 144, 145 and 256 to 259 */
	uint8_t port;	       /* traps 129 to 131 */
	uint8_t other_changes; /* trap 144: changes is valid */
	uint8_t is_generic;
	uint8_t type;
};

#define NOTICE_CHANGED_DESCRIPTION 0x0001
#define NOTICE_CHANGED_SM_PRIORITY 0x0008

void mad_header_decode(const void *wire, struct mad_header *header);
void mad_header_encode(const struct mad_header *header, void *wire);

void node_info_decode(const void *wire, struct node_info *info);
void node_info_encode(const struct node_info *info, void *wire);

void port_info_decode(const void *wire, struct port_info *info);
void port_info_encode(const struct port_info *info, void *wire);

void switch_info_decode(const void *wire, struct switch_info *info);
void switch_info_encode(const struct switch_info *info, void *wire);

void sm_info_decode(const void *wire, struct sm_info *info);
void sm_info_encode(const struct sm_info *info, void *wire);

void notice_decode(const void *wire, struct notice *notice);
void notice_encode(const struct notice *notice, void *wire);

void pkey_block_decode(const void *wire, uint16_t keys[PKEY_BLOCK_SIZE]);
void pkey_block_encode(const uint16_t keys[PKEY_BLOCK_SIZE], void *wire);

/* Whether Mellanox's ExtendedPortInfo says that the link runs at FDR10. */
bool mlnx_port_info_is_fdr10(const void *wire);

static inline bool mad_class_is_smp(uint8_t mgmt_class)
{
	return mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	       mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED;
}

static inline bool mad_method_is_response(uint8_t method)
{
	return method & UMAD_METHOD_RESP_MASK || method == UMAD_METHOD_TRAP_REPRESS;
}

#endif
