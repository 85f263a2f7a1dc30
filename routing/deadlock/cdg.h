/*
 * A channel dependency graph (CDG) that is kept free of cycles: whatever routes use only these
 * dependencies, they cannot form a credit loop. The proof is a ranking of the channels in which
 * every dependency goes upwards. Channels and dependencies are as in verify.h.
 */
#ifndef ROUTING_DEADLOCK_CDG_H
#define ROUTING_DEADLOCK_CDG_H

#include "routing/model/port_set.h"
#include "routing/topology/switch_graph.h"

struct cdg {
	const struct route_graph *wiring;
	struct port_set *admitted, *refused; /* by channel */
	uint32_t *next_base;		     /* by channel: port 0 of the switch it leads to */
	uint32_t *rank;			     /* by channel */
	uint32_t *ranked, num_ranked;	     /* the channels by rank */
	struct cdg_record *journal;
	size_t journal_size, journal_capacity;
	bool frozen;	 /* only dependencies that fit the ranking are admitted */
	uint64_t effort; /* dependencies followed in searches for cycles */
	uint32_t *stack;
	uint8_t *marks;
};

/*
 * An empty set, ranked by the switch graph's order of switches. @wiring is the graph of @switches,
 * or the same with more cables.
 */
struct cdg *cdg_create(const struct switch_graph *switches, const struct route_graph *wiring);
void cdg_free(struct cdg *cdg);

/* Admits all of @sets, which go by channel, or else none. It cannot be rolled back. */
bool cdg_admit_all(struct cdg *cdg, const struct port_set *sets);

/* Admits the dependency of @channel on @port of the next switch, unless that closes a cycle. */
bool cdg_admit(struct cdg *cdg, uint32_t channel, unsigned port);

/* Admits what it takes for the packets to @lid that @tables send to @sw to go on by @port. */
bool cdg_admit_feeders(struct cdg *cdg, const struct switch_graph *switches,
		       const struct route_tables *tables, unsigned lid, uint32_t sw, unsigned port);

/* Admits as much of @sets as a bounded effort allows. */
void cdg_admit_most(struct cdg *cdg, const struct port_set *sets);

/* Forgets all that was admitted or refused since journal_size was @mark. */
void cdg_roll_back(struct cdg *cdg, size_t mark);

/* Whether the dependency goes upwards in the present ranking, so that admitting it is cheap. */
static inline bool cdg_fits(const struct cdg *cdg, uint32_t channel, unsigned port)
{
	return cdg->rank[channel] < cdg->rank[cdg->next_base[channel] + port];
}

static inline bool cdg_has(const struct cdg *cdg, uint32_t channel, unsigned port)
{
	return port_set_has(&cdg->admitted[channel], port);
}

#endif
