/* What routing remembers between runs, in terms of the present graph, and its stored form. */
#ifndef ROUTING_REPAIR_HISTORY_H
#define ROUTING_REPAIR_HISTORY_H

#include "routing/model/vls.h"

/* A table entry that a repair changed, and the port that it had before any did. */
struct displaced {
	uint32_t sw;
	uint16_t lid;
	uint8_t port;
	bool due; /* it may go back without any cable having come, or was not yet seen to */
};

/* In place of a fingerprint: the routes were balanced by Weft, but not from scratch. */
#define PRISTINE_NONE 1

struct memory {
	/*
	 * The graph with the cables added that are missing or avoided; these have both a peer and
	 * an avoided_peer. It owns only its ports.
	 */
	struct route_graph wiring;
	bool cable_missing, cable_added;
	bool *was_usable; /* by channel, even if its far switch has gone since; or NULL */

	int32_t hub;	       /* or ROUTE_NONE */
	bool *tree;	       /* or NULL */
	struct route_vls *vls; /* or NULL */

	struct displaced *displaced; /* by switch, then by LID */
	size_t num_displaced;

	uint64_t pristine; /* a fingerprint of the fabric when it was last routed from scratch */
	bool lfts_lost;	   /* since then, a switch has taken its original entries away with it */
};

/* History that is missing, damaged or of another version gives an empty memory. */
void memory_load(struct memory *memory, const struct route_graph *graph,
		 const struct route_history *history);

struct route_history memory_save(const struct memory *memory, const struct route_graph *graph);

void memory_release(struct memory *memory);

#endif
