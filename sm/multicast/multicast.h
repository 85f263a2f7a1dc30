/*
 * Keeps the switches' multicast tables in step with who has joined what.
 *
 * Each MLID follows the part of routing's one spanning tree that joins its members. While that tree
 * stands, blocks may be written in any order. When it changes, branches that are off the new tree
 * are removed everywhere before unicast routes move, and new ones grow afterwards.
 */
#ifndef SM_MULTICAST_MULTICAST_H
#define SM_MULTICAST_MULTICAST_H

#include "sm/unicast/routes.h"

#define MLID_COUNT (LID_PERMISSIVE - LID_MULTICAST_BASE)

/* A block has an entry for each of 32 MLIDs, and a position is a mask of 16 ports. */
#define MFT_BLOCK_SIZE 32
#define MFT_MASK_BITS  16

/* The attribute modifier has the position above the block number. */
#define MFT_POSITION_SHIFT 28

struct multicast;

struct multicast *multicast_create(struct core *core, struct subnet *subnet, struct routes *routes);
/* The SA must have taken its members out. */
void multicast_destroy(struct multicast *multicast);

/* The switch port that delivers to an end port. It outlasts the model. */
struct attachment {
	uint64_t switch_guid; /* 0 if there is none */
	uint8_t port;
};

struct attachment attachment_of(const struct port *end);

/* Counts a member in or out. One that does not receive needs only the way to the others. */
void multicast_add(struct multicast *multicast, unsigned mlid, struct attachment at, bool receives);
void multicast_remove(struct multicast *multicast, unsigned mlid, struct attachment at,
		      bool receives);

/* How many MLIDs every switch has room for. */
unsigned multicast_capacity(const struct multicast *multicast);

/* Fills @masks with what a switch is known to hold. */
void multicast_table_block(const struct node *node, unsigned block, unsigned position,
			   uint16_t masks[MFT_BLOCK_SIZE]);

/* How many blocks that is so for. It is 0 while the table is being read or written. */
unsigned multicast_blocks_known(const struct node *node);

/* Has the node's table, if it has one, read again and put right. */
void multicast_invalidate(struct node *node);

#endif
