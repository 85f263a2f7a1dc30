/* Mellanox's ExtendedPortInfo, the only place where FDR10 shows. */
#ifndef DIAG_CLASSIC_MELLANOX_H
#define DIAG_CLASSIC_MELLANOX_H

#include "fabric/fabric.h"

/* Bytes of the attribute, and the bit in each speed. */
#define MELLANOX_STATE_CHANGE_ENABLE 3
#define MELLANOX_SPEED_SUPPORTED     7
#define MELLANOX_SPEED_ENABLED	     11
#define MELLANOX_FDR10		     1

/* The devices that infiniband-diags 44 asks for it: ConnectX-3 to 6, BlueField, SwitchX to Quantum.
 */
static inline bool mellanox_has_port_info(const struct node *node)
{
	unsigned id = node->device_id;

	return node->vendor_id == 0x0002c9 &&
	       ((id >= 0x1003 && id <= 0x101b) || id == 0xa2d2 || (id >= 0xc738 && id <= 0xc73b) ||
		id == 0xc839 || id == 0xcb20 || id == 0xcf08 || id == 0xcf09 || id == 0xd2f0);
}

#endif
