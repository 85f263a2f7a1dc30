/*
 * A set of turns that is kept free of cycles: whatever routes use only these turns, they cannot
 * form a credit loop. The proof is a ranking of the channels in which every turn goes upwards.
 * Channels and turns are as in verify.h.
 */
#ifndef ROUTING_DEADLOCK_TURNS_H
#define ROUTING_DEADLOCK_TURNS_H

#include "routing/model/port_set.h"
#include "routing/topology/mesh.h"

struct turns {
	const struct route_graph *wiring;
	struct port_set *admitted, *refused; /* by channel */
	uint32_t *next_base;		     /* by channel: port 0 of the switch it leads to */
	uint32_t *rank;			     /* by channel */
	uint32_t *ranked, num_ranked;	     /* the channels by rank */
	struct turn_record *journal;
	size_t journal_size, journal_capacity;
	bool frozen;	 /* only turns that fit the ranking are admitted */
	uint64_t effort; /* turns followed in searches for cycles */
	uint32_t *stack;
	uint8_t *marks;
};

/*
 * An empty set, ranked by the mesh's order of switches. @wiring is the mesh's graph, or the same
 * with more cables.
 */
struct turns *turns_create(const struct mesh *mesh, const struct route_graph *wiring);
void turns_free(struct turns *turns);

/* Admits all of @sets, which go by channel, or else none. It cannot be rolled back. */
bool turns_admit_all(struct turns *turns, const struct port_set *sets);

/* Admits the turn from @channel to @port of the next switch, unless it would close a cycle. */
bool turns_admit(struct turns *turns, uint32_t channel, unsigned port);

/* Admits as much of @sets as a bounded effort allows. */
void turns_admit_most(struct turns *turns, const struct port_set *sets);

/* Forgets all that was admitted or refused since journal_size was @mark. */
void turns_roll_back(struct turns *turns, size_t mark);

/* Whether the turn goes upwards as the channels are ranked now, so that admitting it is cheap. */
static inline bool turns_fit(const struct turns *turns, uint32_t channel, unsigned port)
{
	return turns->rank[channel] < turns->rank[turns->next_base[channel] + port];
}

static inline bool turns_has(const struct turns *turns, uint32_t channel, unsigned port)
{
	return port_set_has(&turns->admitted[channel], port);
}

#endif
