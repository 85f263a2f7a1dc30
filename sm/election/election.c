/* The election's rules (IBA volume 1, 14.4.1). */
#include "sm/election/election.h"

bool election_outranks(const struct sm_info *a, const struct sm_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

static const struct rival *better_of(const struct rival *best, const struct rival *rival)
{
	return !best || election_outranks(&rival->info, &best->info) ? rival : best;
}

struct verdict election_decide(const struct sm_info *self, const struct rival *rivals, size_t count)
{
	const struct rival *master = NULL, *superior = NULL, *heir = NULL;

	for (const struct rival *rival = rivals; rival < rivals + count; rival++) {
		if (rival->info.state == SM_MASTER)
			master = better_of(master, rival);
		if (rival->info.state == SM_NOT_ACTIVE || !election_outranks(&rival->info, self))
			continue;
		superior = better_of(superior, rival);
		if (!rival->silent && rival->info.state != SM_DISCOVERING)
			heir = better_of(heir, rival);
	}
	/* Of two masters the lesser hands over; the greater writes nothing until it has. */
	if (self->state == SM_MASTER && heir)
		return (struct verdict){ .state = SM_STANDBY, .cause = heir, .hand_over = true };
	if (self->state == SM_MASTER)
		return (struct verdict){ .state = SM_MASTER, .cause = master };
	if (master || superior)
		return (struct verdict){ .state = SM_STANDBY, .cause = master ? master : superior };
	/* A standby's picture of the subnet is old, so it looks again before it takes over. */
	return (struct verdict){ .state = self->state == SM_STANDBY ? SM_DISCOVERING : SM_MASTER };
}
