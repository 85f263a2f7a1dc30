/* After each change: holds the election, and as master admits what is new. */
#include "sm/election/peers.h"

#include <inttypes.h>

#include "sm/review.h"

void manager_decide_soon(struct manager *sm)
{
	if (!timer_pending(&sm->decide))
		timer_start(&sm->decide, 0);
	review_touch(sm->review);
}

void manager_rediscover(struct manager *sm, const char *why)
{
	if (!sm->rediscover)
		log_info("%s; reading the fabric again", why);
	sm->rediscover = true;
	manager_decide_soon(sm);
}

static void change_state(struct manager *sm, enum sm_state state, const struct rival *cause)
{
	const struct port *port = cause ? fabric_find_port(sm->fabric, cause->info.guid) : NULL;

	sm->self.state = state;
	if (!port)
		journal(sm, LOG_INFO, "state", NULL, NULL, "now %s: %s", sm_state_name(state),
			state == SM_MASTER ? "no other subnet manager has a better claim" :
					     "no master is in reach");
	else
		journal(sm, LOG_INFO, "state", port, NULL,
			"now %s: the subnet manager on %s, with priority %u, %s",
			sm_state_name(state), port_label(port).text, cause->info.priority,
			cause->info.state == SM_MASTER ? "is master" : "outranks this one");
}

void manager_take_over(struct manager *sm, uint64_t from_guid)
{
	if (sm->writing)
		return;
	if (sm->self.state != SM_MASTER)
		journal(sm, LOG_INFO, "state", NULL, NULL,
			"now master: the subnet manager on 0x%016" PRIx64 " has handed over",
			from_guid);
	sm->self.state = SM_MASTER;
	sm->rediscover = true;
	manager_decide_soon(sm);
}

static void follow(struct manager *sm, struct verdict verdict)
{
	bool may_write = verdict.state == SM_MASTER && !verdict.cause;
	/* Whatever was read while another wrote is out of date. */
	bool stale = may_write ? sm->contested : sm->writing || verdict.state == SM_DISCOVERING;

	if (verdict.hand_over)
		peers_hand_over(sm->peers, verdict.cause);
	if (verdict.state != sm->self.state)
		change_state(sm, verdict.state, verdict.cause);
	sm->contested = verdict.state == SM_MASTER && !may_write;
	if (stale) {
		manager_restart_discovery(sm);
		return;
	}
	sm->writing = may_write;
	if (may_write && sm->news)
		admit_nodes(sm);
	sm->news = false;
}

bool manager_is_alone(const struct manager *sm)
{
	const struct port *origin = sm->fabric->origin;

	return !origin || (origin->num && !origin->peer);
}

static void wait_for_company(struct manager *sm)
{
	if (sm->self.state != SM_DISCOVERING)
		change_state(sm, SM_DISCOVERING, NULL);
	sm->contested = sm->news = false;
	if (sm->writing)
		manager_restart_discovery(sm);
}

static void decide(void *arg)
{
	struct manager *sm = arg;
	const struct rival *rivals;
	size_t count;

	if (sm->rediscover) {
		sm->contested = false;
		manager_restart_discovery(sm);
	} else if (sm->explored && discovery_is_idle(sm->discovery)) {
		peers_refresh(sm->peers);
		count = peers_rivals(sm->peers, &rivals);
		if (manager_is_alone(sm))
			wait_for_company(sm);
		else if (peers_are_known(sm->peers))
			follow(sm, election_decide(&sm->self, rivals, count));
	} else {
		sm->news = true; /* so that the end of discovery brings us back */
	}
	review_touch(sm->review);
}

static void start(struct manager *sm)
{
	sm->peers = peers_create(sm);
	timer_init(&sm->decide, sm->loop, decide, sm);
}

static void stop(struct manager *sm)
{
	peers_destroy(sm->peers);
	timer_stop(&sm->decide);
}

static void forget(struct manager *sm)
{
	peers_forget(sm->peers);
}

static bool is_busy(const struct manager *sm)
{
	return sm->news || timer_pending(&sm->decide);
}

const struct part election_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.is_busy = is_busy,
};
