/* The election's rules. */
#include "sm/ha/election.h"

#include "mad/wire.h"
#include "util/macros.h"

#define IN(state) (1U << (state))

#define for_each_remote_sm(r, ballot)                            \
	for (const struct remote_sm *(r) = (ballot)->remote_sms; \
	     (r) && (r) < (ballot)->remote_sms + (ballot)->num_remote_sms; (r)++)

bool election_outranks(const struct sm_info *a, const struct sm_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

static const struct remote_sm *best_in(const struct ballot *ballot, unsigned states, bool silent)
{
	const struct remote_sm *best = NULL;

	for_each_remote_sm(remote_sm, ballot)
		if (states & IN(remote_sm->info.state) && remote_sm->silent == silent &&
		    (!best || election_outranks(&remote_sm->info, &best->info)))
			best = remote_sm;
	return best;
}

static const struct remote_sm *superior_in(const struct ballot *ballot, unsigned states,
					   bool silent)
{
	const struct remote_sm *best = best_in(ballot, states, silent);

	return best && election_outranks(&best->info, &ballot->self) ? best : NULL;
}

const struct remote_sm *election_master(const struct ballot *ballot)
{
	const struct remote_sm *master = best_in(ballot, IN(SM_MASTER), false);

	return master ? master : best_in(ballot, IN(SM_MASTER), true);
}

const struct remote_sm *election_successor(const struct ballot *ballot)
{
	const struct remote_sm *master = best_in(ballot, IN(SM_MASTER), false);

	return master ? master : best_in(ballot, IN(SM_STANDBY), false);
}

const struct remote_sm *election_relief(const struct ballot *ballot)
{
	const struct remote_sm *best = best_in(ballot, IN(SM_MASTER), false);

	if (best)
		return best;
	for_each_remote_sm(remote_sm, ballot)
		if (remote_sm->is_weft && !remote_sm->silent &&
		    remote_sm->info.state != SM_NOT_ACTIVE &&
		    (!best || election_outranks(&remote_sm->info, &best->info)))
			best = remote_sm;
	return best;
}

static struct verdict defer_to(const struct ballot *ballot, enum sm_state state,
			       const struct remote_sm *master)
{
	return (struct verdict){
		.state = state,
		.cause = master,
		.claim = master && !master->silent &&
			 election_outranks(&ballot->self, &master->info),
	};
}

/* Of two masters the lesser hands over, and the greater writes nothing until it has. */
static struct verdict decide_as_master(const struct ballot *ballot)
{
	const struct remote_sm *target = superior_in(ballot, IN(SM_STANDBY) | IN(SM_MASTER), false);

	if (target)
		return (struct verdict){ .state = SM_STANDBY, .cause = target, .hand_over = true };
	return defer_to(ballot, SM_MASTER, election_master(ballot));
}

static struct verdict decide_under(const struct ballot *ballot, const struct remote_sm *master)
{
	struct verdict verdict = defer_to(ballot, SM_STANDBY, master);

	/* A standby may be handed the subnet at any moment, so it gets its copy first. */
	if (verdict.claim && ballot->warming)
		return (struct verdict){ .state = ballot->self.state, .cause = master };
	return verdict;
}

/*
 * OpenSM notices a vacancy only after most of a minute. So when one is overdue, a better standby
 * is not waited for: we become master, which hands the subnet to it at once.
 */
static struct verdict decide_in_vacancy(const struct ballot *ballot)
{
	unsigned candidates = IN(SM_DISCOVERING) | IN(SM_STANDBY);
	const struct remote_sm *superior =
		superior_in(ballot, ballot->overdue ? IN(SM_DISCOVERING) : candidates, false);

	if (!superior)
		superior = superior_in(ballot, candidates, true);
	if (superior)
		return (struct verdict){ .state = SM_STANDBY, .cause = superior };
	/* A standby's picture of the subnet is old, so it discovers again before it takes over. */
	return (struct verdict){ .state = ballot->self.state == SM_STANDBY ? SM_DISCOVERING :
									     SM_MASTER };
}

struct verdict election_decide(const struct ballot *ballot)
{
	const struct remote_sm *master = election_master(ballot);
	const struct remote_sm *relief = ballot->yields ? election_relief(ballot) : NULL;

	if (ballot->self.state == SM_NOT_ACTIVE)
		return (struct verdict){ .state = SM_NOT_ACTIVE };
	if (relief)
		return (struct verdict){ .state = SM_STANDBY,
					 .cause = relief,
					 .hand_over = ballot->self.state == SM_MASTER &&
						      relief->info.state != SM_MASTER };
	if (ballot->self.state == SM_MASTER)
		return decide_as_master(ballot);
	return master ? decide_under(ballot, master) : decide_in_vacancy(ballot);
}

bool election_obey(enum sm_state *state, uint32_t control, unsigned sender)
{
	static const struct {
		unsigned from, senders;
		enum sm_state to;
	} rules[] = {
		[SM_CONTROL_HANDOVER] = { IN(SM_DISCOVERING) | IN(SM_STANDBY) | IN(SM_MASTER),
					  IN(SM_MASTER), SM_MASTER },
		/* The handover target may already call itself master. */
		[SM_CONTROL_ACKNOWLEDGE] = { IN(SM_STANDBY), IN(SM_STANDBY) | IN(SM_MASTER),
					     SM_STANDBY },
		[SM_CONTROL_DISABLE] = { IN(SM_STANDBY), IN(SM_MASTER), SM_NOT_ACTIVE },
		[SM_CONTROL_STANDBY] = { IN(SM_NOT_ACTIVE), IN(SM_MASTER), SM_STANDBY },
		[SM_CONTROL_DISCOVER] = { IN(SM_STANDBY), IN(SM_MASTER), SM_DISCOVERING },
	};

	if (control >= ARRAY_SIZE(rules) || sender > SM_MASTER ||
	    !(rules[control].from & IN(*state)) || !(rules[control].senders & IN(sender)))
		return false;
	*state = rules[control].to;
	return true;
}
