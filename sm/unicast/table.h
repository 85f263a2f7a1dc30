/*
 * One switch's linear forwarding table: a copy of what the switch is known to hold, and the SMPs
 * that read it and change it. routes.c says when.
 */
#ifndef SM_UNICAST_TABLE_H
#define SM_UNICAST_TABLE_H

#include "routing/shared.h"

struct routes;
struct table;

/* Kept for adaptive.c. */
struct adaptive_state {
	bool is_on;
	uint8_t silences;
};

/* @node must be managed. */
struct table *table_create(struct routes *routes, struct node *node);
void table_destroy(struct table *table);

struct routes *table_routes(const struct table *table);
struct adaptive_state *table_adaptive(struct table *table);

/*
 * Each of these starts work that counts as pending, through routes_add_pending(), until it is done
 * or the switch fails. An LFT must stay valid until then, or until table_stop().
 */
/* Begins a routing for LFTs of @num_blocks: reads what is in use and not known. */
void table_read(struct table *table, unsigned num_blocks);
/* The same, but reads no block until table_fetch(). */
void table_survey(struct table *table, unsigned num_blocks);
void table_fetch(struct table *table, unsigned block);
/* Raises LinearFDBTop to cover @lft, and if the switch carries no traffic, writes all of @lft. */
void table_prepare(struct table *table, const uint8_t *lft);
/* @wanted is the step's block of the new LFT. */
void table_apply(struct table *table, const struct route_step *step, const uint8_t *wanted);
/* Writes the blocks that are still unknown or differ from @lft; with NULL, only the former. */
void table_complete(struct table *table, const uint8_t *lft);

/* Starts no further SMP. */
void table_stop(struct table *table);

/* A poll of the switch has ended, or it has failed. */
void table_resume(struct table *table);

/* The switch may hold anything now. */
void table_invalidate(struct table *table);

/*
 * Another manager wrote it, so a block may stand for more than reading shows, such as adaptive
 * routing groups. The next round writes each block once, whatever it holds.
 */
void table_disown(struct table *table);
bool table_is_foreign(const struct table *table);

/* The blocks that a switch in use is known to hold as the last round left them. */
unsigned table_blocks_in_service(const struct table *table);

/* Whether @ports, read from one of those blocks, differs for a LID that the switch forwards. */
bool table_block_differs(const struct table *table, unsigned block, const uint8_t *ports);

/* Someone else has written to it. A new round reads it again, and puts our routes back. */
void table_note_drift(struct table *table);
bool table_has_drifted(const struct table *table);

/* Whether a switch in use has a LinearFDBTop that Weft never sets: it ends within a block. */
bool table_has_foreign_top(const struct node *node);

/* Whether it is known if the switch forwards by it, and if so, what it holds. */
bool table_is_known(const struct table *table);

/* Whether the switch is known to forward by it. */
bool table_is_in_use(const struct table *table);

/*
 * Whether its blocks can be read, and show all that it forwards by. With adaptive routing on, or
 * after another manager, they may not.
 */
bool table_is_legible(const struct table *table);

/* What the switch forwards by in one block; NULL unless that is sure. */
const uint8_t *table_block(const struct table *table, unsigned block);

/* Whether it is known to send any LID, in use or not, out of @port. */
bool table_has_port(const struct table *table, unsigned port);

/* Copies what it holds into an empty LFT. Returns false, copying nothing, if not in use. */
bool table_copy(const struct table *table, uint8_t *lft, unsigned num_blocks);

/* Whether a write has got no reply, and the table has not been read since. */
bool table_has_doubts(const struct table *table);

/* Adds the entries that may hold other than that copy, as those of switch @sw. */
void table_list_doubts(const struct table *table, unsigned num_blocks, uint32_t sw,
		       struct route_doubts *doubts);

/* Whether table_copy() would give @lft. */
bool table_holds(const struct table *table, const uint8_t *lft, unsigned num_blocks);

/* Whether the table is fit for the switch's links to become Active. */
bool table_is_usable(const struct table *table);

/* Whether it missed part of the last routing because the switch refused a write. */
bool table_has_refused(const struct table *table);

/* Whether it missed part of the last routing; *@status is the switch's if it refused, else 0. */
bool table_is_behind(const struct table *table, unsigned *status);

/* Saves memory by sharing the LFT of switch @sw with @routing, if that is what it holds. */
void table_borrow(struct table *table, const struct routing *routing, uint32_t sw);

#endif
