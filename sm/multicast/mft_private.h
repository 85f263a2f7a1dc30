/* What mft.c, which sends the SMPs, shares with mft_safety.c, which says what is safe to hold. */
#ifndef SM_MULTICAST_MFT_PRIVATE_H
#define SM_MULTICAST_MFT_PRIVATE_H

#include "sm/multicast/mft.h"
#include "sm/subnet/writer.h"

struct page {
	uint16_t held[MFT_BLOCK_SIZE]; /* after a write that has not been answered: old and new */
	uint16_t wanted[MFT_BLOCK_SIZE];
	bool known, busy;
};

struct mft {
	struct mft_context *context;
	struct node *node;
	struct page *pages;
	unsigned positions, num_blocks;
	unsigned wanted_blocks; /* up to the highest MLID that was ever wanted here */
	unsigned lacking_mlid;	/* one that is wanted beyond its capacity, or 0 */
	struct port_mask edge;	/* ports that lead to no switch, so to no loop */
	struct port_mask tree;
	struct port_mask lasting; /* the part of the tree on which branches may stay */
	struct port_mask settled; /* the part of that on which they may grow */
	uint64_t beside_leak;	  /* the last assessment at which a neighbour leaked */
	unsigned cursor;
	struct writer writer;
	bool invalidated; /* replies under way are from before that */
	bool silent, top_refused;
	bool due;
	bool assessed, unread, strays, leaks;
};

/* mft.c */
/* Gives it pages for that many blocks. */
void mft_extend(struct mft *mft, unsigned num_blocks);
/* The blocks that may hold a branch. Entries above the top forward nothing. */
unsigned mft_blocks_to_know(const struct mft *mft);

/* mft_safety.c: as much of what is wanted in a page as is safe now. */
void mft_find_target(const struct mft *mft, unsigned index, uint16_t target[MFT_BLOCK_SIZE]);

static inline unsigned num_pages(const struct mft *mft)
{
	return mft->num_blocks * mft->positions;
}

static inline bool is_stuck(const struct mft *mft)
{
	return mft->silent || mft->writer.refused_status || discovery_is_failing(mft->node);
}

static inline struct mft *mft_across(const struct port *port)
{
	return port_is_isl(port) ? mft_of(port->peer->node) : NULL;
}

static inline uint16_t port_bit(unsigned port)
{
	return 1U << port % MFT_MASK_BITS;
}

#endif
