/* Mellanox's ExtendedPortInfo, the only place where FDR10 shows; ARInfo; and who has them. */
#ifndef MAD_MELLANOX_H
#define MAD_MELLANOX_H

#include "fabric/fabric.h"
#include "mad/wire.h"

#define VENDOR_MELLANOX 0x0002c9

/* The first adapter and the first switch that run at FDR10. */
#define MELLANOX_CONNECTX3 0x1003
#define MELLANOX_SWITCHX   0xc738

/* Bytes of the attribute, and the bit in each. */
#define MELLANOX_STATE_CHANGE_ENABLE 3
#define MELLANOX_SPEED_SUPPORTED     7
#define MELLANOX_SPEED_ENABLED	     11
#define MELLANOX_FDR10		     1

/* ARInfo, and the byte and bit that say whether adaptive routing is on. */
#define MELLANOX_ATTR_AR_INFO 0xff20
#define MELLANOX_AR_FLAGS     3
#define MELLANOX_AR_ENABLED   1

/* The same for VirtualizationInfo, and whether the port's virtual ports are enabled. */

/* Notes in @port what its ExtendedPortInfo says of FDR10. @wire is NULL if it gave none. */
static inline void mellanox_take_port_info(struct port *port, const uint8_t *wire)
{
	port->fdr10 = wire && mlnx_port_info_is_fdr10(wire);
	port->fdr10_supported = wire && wire[MELLANOX_SPEED_SUPPORTED] & MELLANOX_FDR10;
	port->fdr10_enabled = wire && wire[MELLANOX_SPEED_ENABLED] & MELLANOX_FDR10;
}

static inline bool mellanox_is_switchx_or_later(const struct node *node)
{
	return node->vendor_id == VENDOR_MELLANOX && node->device_id >= MELLANOX_SWITCHX;
}

/* Every device from ConnectX-3 and SwitchX on, those still to come too. */
static inline bool mellanox_may_have_port_info(const struct node *node)
{
	return mellanox_is_switchx_or_later(node) ||
	       (node->vendor_id == VENDOR_MELLANOX && node->device_id >= MELLANOX_CONNECTX3 &&
		node->device_id <= 0x10ff);
}

/* Those that infiniband-diags 44 asks: ConnectX-3 to 6, BlueField, SwitchX to Quantum. */
static inline bool mellanox_has_port_info(const struct node *node)
{
	unsigned id = node->device_id;

	return node->vendor_id == VENDOR_MELLANOX &&
	       ((id >= MELLANOX_CONNECTX3 && id <= 0x101b) || id == 0xa2d2 ||
		(id >= MELLANOX_SWITCHX && id <= 0xc73b) || id == 0xc839 || id == 0xcb20 ||
		id == 0xcf08 || id == 0xcf09 || id == 0xd2f0);
}

#endif
