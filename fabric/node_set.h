/* Some nodes of a model. for_each_node() walks a set as it does the model. Start it zeroed. */
#ifndef FABRIC_NODE_SET_H
#define FABRIC_NODE_SET_H

#include "fabric/fabric.h"

struct node_set {
	struct node **nodes;
	size_t num_nodes, capacity;
	/* In a set of what has changed. With is_all, whatever it lacks is gone. */
	uint64_t *gone; /* the GUIDs of nodes that have left the model */
	size_t num_gone;
	bool is_all;
};

/* GUIDs, by which nodes can be remembered while the model changes. Start it zeroed. */
struct node_guids {
	uint64_t *guids;
	size_t count, capacity;
};

struct node_set node_set_of_all(const struct fabric *fabric);
void node_set_clear(struct node_set *set);

/* These may leave a node in the set twice, until it is sorted. */
void node_set_add(struct node_set *set, struct node *node);
/* Adds those that @fabric still has, and empties @guids. */
void node_set_recall(struct node_set *set, const struct fabric *fabric, struct node_guids *guids);

/* Into the model's order, and into that of the GUIDs. */
void node_set_sort(struct node_set *set);
void node_set_sort_by_guid(struct node_set *set);

void node_guids_add(struct node_guids *guids, const struct node *node);

#endif
