/* The spanning tree as far as its cables are there, and the part of it that each MLID needs. */
#ifndef SM_MULTICAST_TREE_H
#define SM_MULTICAST_TREE_H

#include "sm/multicast/mft.h"

/* The members of one MLID that one switch delivers to. */
struct leaf {
	uint64_t switch_guid;
	uint32_t members;
	uint32_t *receivers; /* by port */
	size_t num_ports;
};

/* Start it zeroed. It points to switches, so lay it out again after any change among them. */
struct tree {
	struct branch *branches; /* each switch, after the one that it hangs from */
	struct guid_map by_guid;
	size_t count;
};

/* Follows the latest routing, and tells each table. Returns whether any cable came or went. */
bool tree_lay_out(struct tree *tree, const struct mft_context *context);
/* Whether a new layout would give this switch the cables that it has. */
bool tree_stands_at(const struct mft_context *context, const struct node *node);
void tree_clear(struct tree *tree);

/* The table of each switch, for @index below tree->count. */
struct mft *tree_table(const struct tree *tree, size_t index);

/* Tells each table what it should hold for @mlid, whose members are on @leaves. */
void tree_prune_to(const struct tree *tree, unsigned mlid, const struct guid_map *leaves);

#endif
