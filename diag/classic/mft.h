/* Reads part of a switch's multicast forwarding table. */
#ifndef DIAG_CLASSIC_MFT_H
#define DIAG_CLASSIC_MFT_H

#include "diag/classic/survey.h"

#define MFT_MASK_PORTS 16

/* The ports of one MLID. */
struct port_masks {
	uint16_t mask[howmany(NODE_MAX_PORTS + 1, MFT_MASK_PORTS)];
};

static inline bool masks_have(const struct port_masks *masks, unsigned port)
{
	return masks->mask[port / MFT_MASK_PORTS] >> port % MFT_MASK_PORTS & 1;
}

static inline unsigned mft_positions(const struct node *node)
{
	return howmany(node->num_ports + 1, MFT_MASK_PORTS);
}

/* The @count MLIDs from @first on, in an array to be freed; or NULL. */
struct port_masks *mft_read(struct tool *tool, const struct sighting *at, unsigned first,
			    unsigned count);

#endif
