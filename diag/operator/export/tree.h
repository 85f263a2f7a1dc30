/*
 * A fabric as schedulers see it: groups of hosts, and groups of those. They ask only which hosts
 * are near each other, so a switch that reaches no more than another of its level is folded into
 * that. The rails of a host with several adapters thus become one leaf, and parallel spines one
 * spine.
 */
#ifndef DIAG_OPERATOR_EXPORT_TREE_H
#define DIAG_OPERATOR_EXPORT_TREE_H

#include <jansson.h>
#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

/* Its name, and those of its members, have only letters, digits and "-_.". */
struct branch {
	char *name;
	int level;	    /* 0 if its members are hosts; otherwise they are earlier branches */
	json_t *members;    /* an object, as a set of names */
	const char *remark; /* why it is there, if it is no switch; or NULL */
};

/* Each host is in one branch. A branch may be in several, and the last has all others below it. */
struct host_tree {
	struct branch *branches;
	size_t count, capacity;
};

/* Returns 0, or -1 if no host can be named. */
int host_tree_find(struct host_tree *tree, const struct fabric *fabric, struct error *err);
void host_tree_clear(struct host_tree *tree);

/* As a host list. */
void branch_write_members(FILE *out, const struct branch *branch);

/*
 * The strict hierarchy in it, where branches that share a member are one. Returns a new array: at
 * [tier * count + i] is the index of the branch that stands for branch i on that tier. Leaves stand
 * for themselves on tier 0.
 */
uint32_t *host_tree_tiers(const struct host_tree *tree, unsigned *num_tiers);

/* A new array of the indices of the leaves, with those of each group together. */
uint32_t *host_tree_leaves(const struct host_tree *tree, size_t *count);

#endif
