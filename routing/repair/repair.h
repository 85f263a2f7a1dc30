/* Makes existing tables sound again, changing as little as it can. */
#ifndef ROUTING_REPAIR_REPAIR_H
#define ROUTING_REPAIR_REPAIR_H

#include "routing/deadlock/cdg.h"
#include "routing/deadlock/survey.h"
#include "routing/repair/history.h"

struct repair {
	const struct switch_graph *switches;
	struct memory *memory;
	struct route_tables *tables;
	const struct survey *survey; /* of tables, as they are before the repair */
	bool switch_is_new;	     /* some LFT is empty */

	/* By LID, or NULL: an attempt around unwritable switches has left it broken. */
	bool *was_broken;

	/* Results. */
	bool *tree;
	struct cdg
		*cdg; /* after a repair in place: those of the old tables, the new and the tree */
	bool moved_host_routes; /* that worked */
	bool added_hosts;
	double broken;	 /* a weighted count of the routes that unwritable switches keep broken */
	uint64_t effort; /* as in struct cdg */
};

/*
 * Keeps every dependency that the tables take. Returns false, with the tables untouched, if those
 * form a credit loop or leave no room for a spanning tree.
 */
bool repair_in_place(struct repair *repair);

/*
 * Gives up the dependencies that the fewest hosts need. Returns false, with the tables untouched,
 * if they have a credit loop and most host routes do not even arrive: such tables are not worth
 * keeping.
 */
bool repair_by_demand(struct repair *repair);

/*
 * Either of those, where no entry of an unwritable switch can change. That may leave routes broken,
 * so it tries a few ways and takes the best.
 */
bool repair_around_unwritable(struct repair *repair);

/*
 * Lays the missing routes along shortest paths, with no regard for credit loops and with no tree;
 * but within the VLs that memory has, where it can.
 */
void repair_shortest(struct repair *repair);

#endif
