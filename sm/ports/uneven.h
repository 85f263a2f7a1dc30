/*
 * Links whose ends differ in MTU or VLs. Only a reset mends one, and that interrupts traffic, so an
 * Active link is reset only if this master has seen it even, or the whole subnet, or a master's
 * stray writes may be the cause. That suspicion is stored and replicated until every Active link is
 * checked.
 */
#ifndef SM_PORTS_UNEVEN_H
#define SM_PORTS_UNEVEN_H

#include "sm/core/core.h"
#include "sm/subnet/subnet.h"

struct uneven;

/* What this master knows of a link. */
enum evenness {
	LINK_NEVER_EVEN,
	LINK_WAS_EVEN,
	LINK_READ_AGAIN, /* it seemed uneven, so both ends have been polled */
};

struct uneven *uneven_create(struct core *core, struct subnet *subnet);
void uneven_destroy(struct uneven *self);

/* Begins each step of @port. Returns true if its link is being read again; a step follows that. */
bool uneven_step(struct uneven *self, struct port *port);

/* Whether the link of @port is uneven, and is to be reset from that end. */
bool uneven_needs_reset(const struct uneven *self, const struct port *port);
/* That reset is about to be sent. */
void uneven_note_reset(struct uneven *self, const struct port *port);

/* Begins a search for problems, in which the next function is called for each cabled port. */
void uneven_begin_search(struct uneven *self);
void uneven_check_link(struct uneven *self, struct problem_search *search, const struct port *port);

#endif
