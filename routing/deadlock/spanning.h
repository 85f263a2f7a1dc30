/*
 * The spanning tree that multicast follows. With all its dependencies admitted it is also the way
 * out for unicast: any switch can reach any other along it.
 */
#ifndef ROUTING_DEADLOCK_SPANNING_H
#define ROUTING_DEADLOCK_SPANNING_H

#include "routing/deadlock/cdg.h"

/*
 * Finds a tree whose dependencies can join @cdg, admits them and returns a new array that says, by
 * channel, whether it is on the tree. Keeps the cables of @earlier, which may be NULL, where it
 * can. Returns NULL, with @cdg as before, if it finds none.
 * A @quick search gives up soon, and does not replace @earlier by a different tree.
 */
bool *spanning_tree_grow(const struct switch_graph *switches, struct cdg *cdg, const bool *earlier,
			 bool quick);

/* The same for routes that all obey the order of the switches. */
bool *spanning_tree_of_order(const struct switch_graph *switches);

/* Admits the dependencies between those channels of @tree that @other, unless NULL, has too. */
bool spanning_tree_admit(const struct switch_graph *switches, struct cdg *cdg, const bool *tree,
			 const bool *other);

#endif
