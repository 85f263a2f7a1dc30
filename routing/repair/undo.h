/* Keeps track of the entries that repairs have changed, and puts them back when they work again. */
#ifndef ROUTING_REPAIR_UNDO_H
#define ROUTING_REPAIR_UNDO_H

#include "routing/deadlock/cdg.h"
#include "routing/repair/history.h"

/*
 * A new array that says of each displaced entry whether its original route arrives. So does one
 * through a switch that is true in @blank, which may be NULL. @tables ends as it began.
 */
bool *undo_find_working(struct memory *memory, const struct route_graph *graph, const bool *blank,
			struct route_tables *tables);

/*
 * Gives @tables, a copy of the installed ones, those original entries whose routes arrive again.
 * Returns whether any changed.
 */
bool undo_restore(struct memory *memory, const struct route_graph *graph, const bool *blank,
		  struct route_tables *tables);

/*
 * Admits the dependencies of the original routes, so that no detour rules out their return. @cdg
 * has the wiring of @memory. @tables ends as it began.
 */
void undo_reserve_dependencies(struct memory *memory, struct route_tables *tables, struct cdg *cdg);

/*
 * Notes what @result displaces in @start, and forgets the entries that are back for good. Its steps
 * begin at @installed, which as a rule is the same.
 */
void undo_record(struct memory *memory, const struct route_graph *graph,
		 const struct route_tables *start, const struct route_tables *installed,
		 struct route_result *result);

/*
 * Starts the list anew, with the entries of @originals from which those of @result differ. Those
 * that were listed stay, in case they are not written. Returns whether the steps of @result write
 * no others.
 */
bool undo_start_from(struct memory *memory, const struct route_tables *originals,
		     const struct route_result *result);

/* Whether an original entry leads to a port that has no usable cable now. */
bool undo_awaits_cable(const struct memory *memory, const struct route_graph *graph);

/* Whether @tables has every original entry that is known. */
bool undo_is_complete(const struct memory *memory, const struct route_tables *tables);

#endif
