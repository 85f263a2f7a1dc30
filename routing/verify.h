/*
 * The verifier. It judges any tables from the graph alone, and knows nothing of how they were made.
 *
 * A channel is one direction of a cable, named by the index in graph->ports of the port that
 * sends. A turn is a channel followed by a port of the switch it leads to. A credit loop is a
 * cycle of turns that packets take.
 */
#ifndef ROUTING_VERIFY_H
#define ROUTING_VERIFY_H

#include "routing/lanes.h"

struct route_verdict {
	uint64_t unreachable;	   /* pairs of a switch and a LID in use that it cannot deliver */
	uint32_t forwarding_loops; /* LIDs, in use or not, whose packets can circle for ever */
	bool credit_loop;
	char problem[400]; /* an example of the worst of these in words, or "" if all is well */
};

/* Collects the turns of everything that shares one lane. */
struct route_check;

/* Looks at unicast tables. @graph and @tables must last, unchanged, until the verdict. */
struct route_check *route_check_create(const struct route_graph *graph,
				       const struct route_tables *tables);

/*
 * A quicker look at @tables that differ in few LIDs from @before, which @earlier has looked at. It
 * counts the turns of both, so only a verdict that all is well is final.
 */
struct route_check *route_check_changes(const struct route_check *earlier,
					const struct route_tables *before,
					const struct route_tables *tables);

void route_check_free(struct route_check *check);

/* Adds one multicast group, which leaves by the ports whose index is true in @sends. */
void route_check_add_multicast(struct route_check *check, const bool *sends);

/* Adds the multicast branches that fixed switches hold. */
void route_check_add_fixed_branches(struct route_check *check);

/* Whether all is well. */
bool route_check_verdict(const struct route_check *check, struct route_verdict *verdict);

/* A check and its verdict in one call, for unicast alone. */
bool route_verify(const struct route_graph *graph, const struct route_tables *tables,
		  struct route_verdict *verdict);

/*
 * The same for routes that keep to the lanes of @lanes, with the multicast ports @sends on lane 0.
 * Either may be NULL.
 */
bool route_verify_lanes(const struct route_graph *graph, const struct route_tables *tables,
			const struct route_lanes *lanes, const bool *sends,
			struct route_verdict *verdict);

/* Whether some switch drops or misdelivers @lid, which is in use. */
bool route_check_has_hole(const struct route_check *check, unsigned lid);

/* A set of port numbers. */
#define PORT_SET_WORDS 4
struct port_set {
	uint64_t words[PORT_SET_WORDS];
};

/* By channel: the ports by which its packets go on to another switch. */
const struct port_set *route_check_turns(const struct route_check *check);

static inline bool port_set_has(const struct port_set *set, unsigned port)
{
	return set->words[port / 64] >> port % 64 & 1;
}

static inline void port_set_add(struct port_set *set, unsigned port)
{
	set->words[port / 64] |= 1ULL << port % 64;
}

static inline void port_set_remove(struct port_set *set, unsigned port)
{
	set->words[port / 64] &= ~(1ULL << port % 64);
}

/* A walk through a port set, lowest member first. Start it zeroed. */
struct port_cursor {
	uint64_t rest;
	unsigned word; /* the next to load */
};

/* The next member, or -1. */
static inline int port_set_next(const struct port_set *set, struct port_cursor *cursor)
{
	int bit;

	while (!cursor->rest) {
		if (cursor->word == PORT_SET_WORDS)
			return -1;
		cursor->rest = set->words[cursor->word++];
	}
	bit = __builtin_ctzll(cursor->rest);
	cursor->rest &= cursor->rest - 1;
	return (cursor->word - 1) * 64 + bit;
}

#define for_each_in_port_set(port, set)                                                            \
	for (struct port_cursor port##_cursor = { 0 }, *port##_once = &port##_cursor; port##_once; \
	     port##_once = NULL)                                                                   \
		for (int(port); ((port) = port_set_next(set, &port##_cursor)) >= 0;)

#endif
