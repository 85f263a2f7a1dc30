/* What order.c, which ranks the channels, shares with turns.c, which then orders each LID's writes.
 */
#ifndef ROUTING_UPDATE_ORDERING_H
#define ROUTING_UPDATE_ORDERING_H

#include "routing/deadlock/demand.h"
#include "routing/update/order.h"
#include "routing/update/stages.h"
#include "routing/update/waves.h"

struct ordering {
	struct transition *transition;
	const struct switch_graph *switches;
	struct route_graph wiring; /* with the avoided cables, which the old routes may use */
	const struct route_tables *from, *to; /* from is as things will be when all cables are in */
	struct route_tables *altered;	      /* from, if that is not the installed */
	struct cdg *cdg;		      /* NULL if there is no ranking to keep to */
	bool conflicts;			      /* some old dependencies go downwards */
	bool hurries;			      /* so nothing is paced */
	bool interrupts, withholds, blocked;
	int32_t *owners;
	struct lid_reader reader; /* of from */
	uint8_t *routes;
	struct walk *walk;
	struct waves *waves;

	/* The LID in hand. */
	unsigned lid;
	const struct route_end_port *end;
	enum urgency urgency;
	bool *dropped;	/* by switch */
	bool *paused;	/* by switch: it is dropped though host traffic uses it */
	bool *changes;	/* by switch */
	uint64_t *turn; /* by switch */
	uint32_t *changed, num_changed;
};

static inline bool is_unwritable(const struct ordering *p, uint32_t sw)
{
	return p->wiring.switches[sw].unwritable;
}

/* Fills walk with the routes that @lid has in from. */
void ordering_walk_old_lid(struct ordering *p, unsigned lid);

/* The switch whose entry must go because the old dependency from @sw goes down, or ROUTE_NONE. */
int32_t ordering_conflict_at(const struct ordering *p, uint32_t sw);

/* Adds to the waves every change between from and to. */
void ordering_add_blocks(struct ordering *p);

#endif
