/* The inside of a detour, and the search that its calls are made of. */
#ifndef ROUTING_ENGINE_DETOUR_SEARCH_H
#define ROUTING_ENGINE_DETOUR_SEARCH_H

#include "routing/engine/detour.h"

/* When mending, each of these outweighs any sum of those after it. */
#define DEPTH_COST  1e15
#define HOP_COST    1e13
#define CHANGE_COST 1e12

enum style {
	SHORTEST,	/* by hops, then the entry that is there, then load */
	FEWEST_CHANGES, /* next to the fault, so that the entries upstream can stay */
};

enum reranking {
	RERANK_NEVER,
	RERANK_FOR_HOSTS,
	RERANK_ALWAYS, /* and ignore the guard */
};

struct offer {
	double key;
	uint32_t sw;
	uint8_t port;
};

struct detour {
	const struct switch_graph *switches;
	struct cdg *cdg;
	const bool *tree;
	int64_t *load;
	bool load_is_partial;
	uint64_t effort_limit;
	struct walk *walk;
	detour_guard *guard;
	void *guard_arg;
	bool *vetoed;	       /* by channel, in this search; NULL if nothing can veto */
	bool keeps_unwritable; /* this search leaves the entries of unwritable switches as they are
				*/
	bool always_keeps_unwritable;
	double broken;

	const struct route_end_port *end;
	uint8_t *ports;
	double hop_cost;
	enum style style;
	enum reranking reranking;

	/* By switch. */
	bool *settled, *was_sound;
	double *distance; /* of a settled one; for the others, the key of their best offer */
	uint32_t *depth;  /* of an unsettled one: hops to the fault on its route */
	uint8_t *before, *spare;
	uint32_t *unsettled, num_unsettled;

	struct offer *heap;
	size_t heap_size, heap_capacity;
};

/* Settles the switches whose routes arrive by admitted dependencies, and lists the others. */
void detour_survey(struct detour *d);

/* The same if all dependencies are admitted: only routes into a dead end are at fault. */
void detour_survey_dead_ends(struct detour *d);

/* Returns whether all switches are now settled. */
bool detour_search(struct detour *d, enum reranking reranking);

/* Settles all that can be without a change to an unwritable switch. */
void detour_search_around_unwritable(struct detour *d, enum reranking reranking);

static inline bool admit_if_it_fits(struct cdg *cdg, uint32_t channel, unsigned port)
{
	return !cdg || cdg_has(cdg, channel, port) ||
	       (cdg_fits(cdg, channel, port) && cdg_admit(cdg, channel, port));
}

#endif
