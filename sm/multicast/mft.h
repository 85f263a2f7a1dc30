/*
 * One switch's multicast forwarding table: what it holds, what it should, and the SMPs between the
 * two. Even a switch that has just booted is read: the last master may have written to it unawares.
 */
#ifndef SM_MULTICAST_MFT_H
#define SM_MULTICAST_MFT_H

#include "sm/multicast/multicast.h"
#include "sm/unicast/routes.h"

#define MFT_POSITIONS howmany(NODE_MAX_PORTS + 1, MFT_MASK_BITS)
#define MFT_BLOCKS    howmany(MLID_COUNT, MFT_BLOCK_SIZE)

struct mft;

struct port_mask {
	uint16_t at[MFT_POSITIONS];
};

/* What all tables go by, and report to. */
struct mft_context {
	struct core *core;
	struct subnet *subnet;
	struct routes *routes;
	unsigned horizon; /* blocks that are in use, or in which an earlier manager may have written
			   */
	unsigned num_tables, outstanding;
	bool may_write;	     /* what is wanted has been worked out */
	bool may_grow;	     /* no switch that answers holds a branch off the tree */
	uint64_t assessment; /* counts the times that all tables were assessed */
	/* A table has nothing more to send for now, or the horizon has moved. */
	void (*progressed)(struct mft_context *context);
};

/* @node is a managed switch to which nothing has been written yet. */
struct mft *mft_create(struct mft_context *context, struct node *node);
/* Its node's SMPs must be about to be cancelled. */
void mft_destroy(struct mft *mft);

struct mft_context *mft_context_of(const struct mft *mft);

/* Whether a switch is known to send any group out by @port. */
bool multicast_has_branch(const struct port *port);

/* The switch may hold anything now. */
void mft_invalidate(struct mft *mft);

/* Lets the next mft_run() try again what the switch did not answer, or also what it refused. */
void mft_resume(struct mft *mft, bool reset_retries);

/*
 * Says which cables are on the tree. Until unicast routes are ready for all of them, @lasting says
 * which may keep their branches; then it is NULL. Returns whether the tree is other than before.
 */
bool mft_set_tree(struct mft *mft, const struct port_mask *tree, const struct port_mask *lasting);
bool mft_has_tree(const struct mft *mft, const struct port_mask *tree);
/* Notes the ports that lead to no switch. Call it when the switch is new or has been touched. */
void mft_find_edge(struct mft *mft);

/* Returns whether it was on the tree. */
bool mft_lose_cable(struct mft *mft, unsigned port);

void mft_want(struct mft *mft, unsigned mlid, const struct port_mask *ports);

/*
 * Looks for branches off the tree. A switch that has some and cannot be written leaks, and its
 * neighbours fence it in. Raise context->assessment, then call this for every table.
 */
void mft_assess(struct mft *mft);

/* After that: whether it is known to hold no wrong branch, or need not be waited for. */
bool mft_is_clean(const struct mft *mft);

/* Whether a loop could form if this cable became Active. */
bool mft_holds_port(const struct mft *mft, unsigned port);

/* Sends what is due. Without @rules_changed that is quick if nothing here has changed. */
void mft_run(struct mft *mft, bool rules_changed);

void mft_find_problems(const struct mft *mft, struct problem_search *search);

/* NULL unless @node is a managed switch. */
static inline struct mft *mft_of(const struct node *node)
{
	return node && managed(node) ? managed(node)->mft : NULL;
}

static inline void port_mask_add(struct port_mask *mask, unsigned port)
{
	mask->at[port / MFT_MASK_BITS] |= 1U << port % MFT_MASK_BITS;
}

static inline void port_mask_remove(struct port_mask *mask, unsigned port)
{
	mask->at[port / MFT_MASK_BITS] &= ~(1U << port % MFT_MASK_BITS);
}

static inline bool port_mask_has(const struct port_mask *mask, unsigned port)
{
	return mask->at[port / MFT_MASK_BITS] >> port % MFT_MASK_BITS & 1;
}

#endif
