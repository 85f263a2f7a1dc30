/* After each change: holds the election, and as master admits what is new. */
#include "sm/election/role.h"

#include <stdarg.h>

#include "sm/election/copy/replica.h"
#include "sm/ports/pkeys.h"
#include "sm/review.h"
#include "sm/routes/routes.h"
#include "util/alloc.h"

#define VACANCY_OVERDUE (3 * NS_PER_SEC)

/* OpenSM stops heeding a trap that keeps coming less than 5 s apart. */
#define CLAIM_INTERVAL (6 * NS_PER_SEC)

/*
 * A standby gets no traps, so it reads the fabric again from time to time: when a Weft master says
 * that something changed, and under any other master blindly, but less often.
 */
#define REFRESH_PAUSE	       (5 * NS_PER_SEC)
#define REFRESH_PAUSE_PER_NODE (5 * NS_PER_MS)
#define REFRESH_BLIND_FACTOR   6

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

void manager_note_overwritten(struct manager *sm)
{
	sm->role->overwritten = true;
	sm->reassign_lids = false; /* a takeover changes no LID */
}

bool manager_is_alone(const struct manager *sm)
{
	const struct port *origin = sm->fabric->origin;

	return !origin || (origin->num && !origin->peer);
}

void role_enter(struct manager *sm, enum sm_state state, const struct peer *cause,
		const char *format, ...)
{
	char why[512];
	va_list args;

	if (state == sm->self.state)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	sm->self.state = state;
	if (state == SM_STANDBY)
		pkeys_note_standby(sm);
	sm->role->claimed = 0;
	journal(sm, LOG_INFO, "state",
		cause ? fabric_find_port(sm->fabric, cause->info.guid) : NULL, NULL, "now %s: %s",
		sm_state_name(state), why);
}

static void enter_by_verdict(struct manager *sm, enum sm_state state, const struct peer *cause)
{
	if (cause && sm->role->unsteady_until)
		role_enter(sm, state, cause,
			   "this weftd keeps stalling, so it leaves the subnet to %s",
			   peer_label(cause).text);
	else if (cause)
		role_enter(sm, state, cause, "the subnet manager on %s, with priority %u, %s",
			   peer_label(cause).text, cause->info.priority,
			   cause->info.state == SM_MASTER ? "is master" : "outranks this one");
	else
		role_enter(sm, state, NULL, "%s",
			   state == SM_MASTER ? "no other subnet manager has a better claim" :
						"no master is in reach");
}

void role_set_priority(struct manager *sm, unsigned priority)
{
	if (priority == sm->self.priority)
		return;
	journal(sm, LOG_INFO, "priority", NULL, NULL, "the priority is now %u; it was %u", priority,
		sm->self.priority);
	sm->self.priority = priority;
	sm->role->claimed = 0;
	replica_hurry(sm->replica);
	peers_ask_all(sm->peers);
	manager_decide_soon(sm);
}

static void press_claim(struct manager *sm)
{
	const struct peer *master = peers_find(sm->peers, sm->role->claimed);
	uint64_t now = loop_now(sm->loop);

	if (!master || now < sm->role->next_claim || !sm->explored || manager_is_alone(sm))
		return;
	sm->role->next_claim = now + CLAIM_INTERVAL;
	handover_claim(sm->role->handover, master);
}

static void note_claim(struct manager *sm, const struct peer *master)
{
	uint64_t guid = master && master->trust == PEER_TRUSTED ? master->info.guid : 0;

	if (guid != sm->role->claimed)
		sm->role->next_claim = 0;
	sm->role->claimed = guid;
	press_claim(sm);
}

static void follow(struct manager *sm, struct verdict verdict, bool whole)
{
	struct peer *cause = peers_find_rival(sm->peers, verdict.cause);
	bool in_charge = verdict.state == SM_MASTER && !cause;
	bool looks_again = verdict.state == SM_DISCOVERING && !cause;

	if (verdict.hand_over)
		handover_give(sm->role->handover, cause);
	enter_by_verdict(sm, verdict.state, cause);
	note_claim(sm, verdict.claim ? cause : NULL);
	sm->contested = verdict.state == SM_MASTER && cause;
	sm->role->dazed = false;
	if (cause)
		manager_note_overwritten(sm);
	if (in_charge ? sm->role->overwritten : sm->writing || looks_again) {
		manager_restart_discovery(sm);
		return;
	}
	/* A master may have come and gone while we explored. It would have written to our port. */
	if (in_charge && !sm->writing && !sm->role->checked_own_port) {
		sm->role->checked_own_port = sm->news = true;
		discovery_look(sm->fabric->origin->node, LOOK_SELF);
		manager_decide_soon(sm);
		return;
	}
	sm->writing = in_charge;
	if (in_charge && whole && sm->news) {
		sm->role->admissions++;
		replica_note_writing(sm->replica);
		admit_nodes(sm);
	}
	sm->news = !whole;
}

/* Returns false if the others have just been asked whether one of them has taken over. */
static bool note_vacancy(struct manager *sm, bool vacant)
{
	struct role *role = sm->role;
	bool begins = vacant && !role->vacant;

	role->vacant = vacant;
	role->overdue &= vacant;
	if (!begins)
		return true;
	role->vacant_since = loop_now(sm->loop);
	peers_ask_all(sm->peers);
	return !peers_are_awaited(sm->peers);
}

/* A Weft master has said that it is one by the time that it has given us a copy. */
static void note_master(struct manager *sm)
{
	const struct peer *master = replica_master(sm->replica);

	if (master && master->presence == PEER_ANSWERING && !replica_is_warming(sm->replica))
		routes_note_master(sm->routes, master->is_weft);
}

static void hold_election(struct manager *sm, bool whole)
{
	struct ballot ballot = peers_ballot(sm->peers);
	struct peer *master = peers_find_rival(sm->peers, election_master(&ballot));
	bool is_candidate = sm->self.state == SM_STANDBY || sm->self.state == SM_DISCOVERING;

	if (!note_vacancy(sm, is_candidate && !master))
		return;
	replica_follow(sm->replica, is_candidate ? master : NULL);
	note_master(sm);
	ballot.warming = replica_is_warming(sm->replica);
	ballot.overdue = sm->role->overdue;
	stall_fill_ballot(sm, &ballot);
	follow(sm, election_decide(&ballot), whole);
	if (whole || !sm->writing)
		handover_note_decision(sm->role->handover);
	if (sm->self.state == SM_MASTER)
		note_vacancy(sm, false);
}

static void wait_for_company(struct manager *sm)
{
	if (sm->self.state != SM_NOT_ACTIVE)
		role_enter(sm, SM_DISCOVERING, NULL, "the local port has no neighbour");
	replica_follow(sm->replica, NULL);
	if (sm->writing)
		manager_restart_discovery(sm);
	sm->contested = sm->news = false;
}

static void take_stock(struct manager *sm)
{
	struct role *role = sm->role;

	if (!role->asked_all) {
		role->asked_all = true;
		role->discovered_at = loop_now(sm->loop);
		peers_ask_by_new_routes(sm->peers);
	}
	peers_refresh(sm->peers);
}

static void decide(void *arg)
{
	struct manager *sm = arg;
	bool whole = sm->explored && discovery_is_idle(sm->discovery);

	if (sm->role->leaving)
		return;
	stall_check(sm);
	review_touch(sm->review);
	if (sm->rediscover) {
		sm->contested = false;
		manager_restart_discovery(sm);
		return;
	}
	if (whole)
		take_stock(sm);
	else
		sm->news = true; /* so that the end of discovery brings us back */
	if (replica_is_finishing(sm->replica))
		return;
	handover_acknowledge(sm->role->handover);
	/* Taking charge needs the whole fabric. Giving it up, or missing a master, does not. */
	if (whole && manager_is_alone(sm))
		wait_for_company(sm);
	else if (!peers_are_awaited(sm->peers) &&
		 (whole || sm->writing || sm->self.state == SM_STANDBY))
		hold_election(sm, whole);
	review_wake(sm->review);
}

static void refresh_model(struct manager *sm, uint64_t now)
{
	const struct peer *master = replica_master(sm->replica);
	uint64_t pause = REFRESH_PAUSE + sm->fabric->num_nodes * REFRESH_PAUSE_PER_NODE;
	bool is_told = master && master->is_weft;

	if (sm->self.state != SM_STANDBY || !sm->role->asked_all || sm->role->vacant ||
	    (master && master->presence != PEER_ANSWERING) || (is_told && !sm->role->outdated))
		return;
	if (now - sm->role->discovered_at < (sm->role->outdated ? 1 : REFRESH_BLIND_FACTOR) * pause)
		return;
	sm->rediscover = true;
	manager_decide_soon(sm);
}

static void tick(void *arg)
{
	struct manager *sm = arg;
	struct role *role = sm->role;
	uint64_t now = loop_now(sm->loop);

	stall_note_tick(sm);
	timer_start(&role->tick, ROLE_TICK);
	sm->self.activity++;
	if (role->leaving)
		return;
	if (role->vacant && !role->overdue && now - role->vacant_since >= VACANCY_OVERDUE) {
		role->overdue = true;
		manager_decide_soon(sm);
	}
	peers_tick(sm->peers);
	replica_tick(sm->replica);
	note_master(sm);
	press_claim(sm);
	refresh_model(sm, now);
}

static void start(struct manager *sm)
{
	struct role *role = sm->role = xcalloc(1, sizeof(*role));

	sm->peers = peers_create(sm);
	sm->replica = replica_create(sm);
	role->handover = handover_create(sm);
	role->own_port = smp_queue_create(sm->smps, SMP_QUEUE_URGENT);
	role->last_tick = role->ticked_at = loop_now(sm->loop);
	role->configured_priority = sm->config->sm_priority;
	if (sm->config->sm_inactive)
		sm->self.state = SM_NOT_ACTIVE;
	timer_init(&sm->decide, sm->loop, decide, sm);
	timer_init(&role->tick, sm->loop, tick, sm);
	timer_start(&role->tick, ROLE_TICK);
	smp_client_guard_writes(sm->smps, stall_guard_write, sm);
}

static void stop(struct manager *sm)
{
	handover_destroy(sm->role->handover);
	peers_destroy(sm->peers);
	replica_destroy(sm->replica);
	smp_queue_destroy(sm->role->own_port);
	timer_stop(&sm->decide);
	timer_stop(&sm->role->tick);
	free(sm->role);
}

static void forget(struct manager *sm)
{
	sm->role->asked_all = sm->role->overwritten = sm->role->outdated = false;
	sm->role->checked_own_port = false;
	replica_forget_model(sm->replica);
}

/* A priority that weft priority has set stays until the file names a new one. */
static void reconfigured(struct manager *sm)
{
	if (sm->config->sm_priority != sm->role->configured_priority)
		role_set_priority(sm, sm->config->sm_priority);
	sm->role->configured_priority = sm->config->sm_priority;
	sm->self.sm_key = sm->config->sm_key;
	peers_ask_all(sm->peers);
	manager_decide_soon(sm);
}

static bool is_busy(const struct manager *sm)
{
	return sm->news || timer_pending(&sm->decide) || peers_are_awaited(sm->peers);
}

const struct part election_part = {
	.start = start,
	.stop = stop,
	.forget = forget,
	.reconfigured = reconfigured,
	.is_busy = is_busy,
	.describe = role_describe,
	.commands = role_commands,
};
