/*
 * The subnet manager's state machine (IBA volume 1, 14.4.1). Pure: it sees the other managers as a
 * list, and sends nothing.
 */
#ifndef SM_HA_ELECTION_H
#define SM_HA_ELECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric/attributes.h"

/* Another subnet manager, as it last described itself. One that does not count is NotActive. */
struct remote_sm {
	struct sm_info info;
	bool is_weft; /* so it takes over within seconds */
	bool silent;  /* it missed the last poll, but still gets the benefit of the doubt */
};

struct ballot {
	struct sm_info self;
	const struct remote_sm *remote_sms; /* all that there are */
	size_t num_remote_sms;
	bool yields;  /* we keep stalling, so any other that can manage the subnet should */
	bool warming; /* a first copy of the master's state is on its way */
	bool overdue; /* there has been no master for longer than a better standby should need */
};

struct verdict {
	enum sm_state state;
	const struct remote_sm
		*cause; /* why we may not write; NULL if we may, or must discover again */
	bool hand_over; /* to the cause */
	bool claim;	/* the cause is a master that should hand over to us */
};

/* The higher priority wins, then the lower GUID. */
bool election_outranks(const struct sm_info *a, const struct sm_info *b);

struct verdict election_decide(const struct ballot *ballot);

/* The best master, preferring one that answers; or NULL. */
const struct remote_sm *election_master(const struct ballot *ballot);

/* Who should manage the subnet in place of a manager that yields; or NULL. */
const struct remote_sm *election_relief(const struct ballot *ballot);

/* Who takes over from a master that stops, whatever its rank; or NULL. */
const struct remote_sm *election_successor(const struct ballot *ballot);

/*
 * An SMInfo Set with the modifier @control, from a manager that says it is in state @sender.
 * Returns false if it is not allowed, and otherwise changes *@state.
 */
bool election_obey(enum sm_state *state, uint32_t control, unsigned sender);

#endif
