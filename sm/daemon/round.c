/*
 * The daemon's main loop. A round follows each change in the fabric or among the managers:
 *
 *   discovery, traps -> the election -> the policy -> LIDs -> CHANGE_LIDS_ASSIGNED
 *
 * On that change ports/, unicast/, multicast/ and sa/ each compare what is with what should be, and
 * write the difference. So it is always safe to run one more round.
 */
#include "sm/daemon/private.h"

#include "sm/daemon/reload.h"
#include "util/alloc.h"

struct round {
	struct manager *sm;
	struct timer timer;
	bool has_news; /* the model has changed since a round last saw the whole of it */
};

static void run_round(void *arg)
{
	struct round *round = arg;
	struct manager *sm = round->sm;
	bool is_whole = subnet_is_whole(sm->subnet);

	if (core_role(sm->core) == ROLE_LEAVING)
		return;
	stall_check(sm->ha);
	core_post(sm->core, CHANGE_STATUS);
	if (subnet_is_invalid(sm->subnet)) {
		subnet_rediscover(sm->subnet);
		return;
	}
	round->has_news |= !is_whole; /* so that the end of discovery brings us back */
	if (ha_hold_election(sm->ha) && is_whole &&
	    (core_is_observer(sm->core) || (ha_settle_policy(sm->ha) && reload_settle(sm)))) {
		if (round->has_news && core_may_write(sm->core))
			subnet_manage_new_nodes(sm->subnet);
		round->has_news = false;
	}
	core_post(sm->core, CHANGE_WORK_ENDED);
}

static void on_change(void *self, const struct change *change)
{
	struct round *round = self;
	bool is_due = change->kind == CHANGE_MODEL || change->kind == CHANGE_ROUND_DUE;

	round->has_news |= change->kind == CHANGE_MODEL;
	if (is_due && !timer_pending(&round->timer))
		timer_start(&round->timer, 0);
	if (change->kind == CHANGE_DISCOVERY_IDLE && round->has_news)
		core_post(round->sm->core, CHANGE_ROUND_DUE);
}

static bool is_busy(void *self)
{
	const struct round *round = self;

	return round->has_news || timer_pending(&round->timer);
}

struct round *round_create(struct manager *sm)
{
	static const struct subsystem subsystem = { .on_change = on_change, .is_busy = is_busy };
	struct round *round = xcalloc(1, sizeof(*round));

	round->sm = sm;
	timer_init(&round->timer, sm->core->loop, run_round, round);
	core_register(sm->core, &subsystem, round);
	return round;
}

void round_destroy(struct round *round)
{
	timer_stop(&round->timer);
	free(round);
}
