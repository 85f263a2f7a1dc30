/* Who should be master. Pure: it sees the other managers as a list, and sends nothing. */
#ifndef SM_ELECTION_ELECTION_H
#define SM_ELECTION_ELECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "fabric/attributes.h"

/* Another subnet manager, as it last described itself. */
struct rival {
	struct sm_info info;
	bool silent; /* it did not answer the last poll, but is still given the benefit of the doubt
		      */
};

struct verdict {
	enum sm_state state;
	const struct rival *cause; /* why we may not write; NULL if we may, or must look again */
	bool hand_over;		   /* to the cause */
};

/* The higher priority wins, then the lower GUID. */
bool election_outranks(const struct sm_info *a, const struct sm_info *b);

/* What follows from @self's state when exactly these others are in the subnet. */
struct verdict election_decide(const struct sm_info *self, const struct rival *rivals,
			       size_t count);

#endif
