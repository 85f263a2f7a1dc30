/* Holds the election, after each change and on a clock, and enters the role that it gives. */
#include "sm/ha/role.h"

#include <stdarg.h>

#include "sm/ha/replication/event_log.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/takeover/inheritance.h"
#include "sm/ha/takeover/preview.h"
#include "sm/ha/takeover/takeover.h"
#include "sm/subnet/keys.h"
#include "sm/unicast/routes.h"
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

static void note_overwritten(struct ha *ha)
{
	ha->overwritten = true;
	subnet_keep_lids(ha->subnet);
}

enum role role_for_state(enum sm_state state)
{
	static const enum role roles[] = { [SM_NOT_ACTIVE] = ROLE_NOT_ACTIVE,
					   [SM_DISCOVERING] = ROLE_DISCOVERING,
					   [SM_STANDBY] = ROLE_STANDBY,
					   [SM_MASTER] = ROLE_MASTER_ELECT };

	return roles[state];
}

void role_enter(struct ha *ha, enum role role, const struct peer *cause, const char *format, ...)
{
	enum sm_state before = core_self(ha->core)->state;
	char why[512];
	va_list args;

	core_set_role(ha->core, role);
	ha->sought_stranger &= role != ROLE_MASTER && role != ROLE_STANDBY;
	inheritance_review(ha->inheritance);
	if (core_self(ha->core)->state == before)
		return;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	ha->claimed = 0;
	journal(ha->core, LOG_INFO, "state",
		cause ? fabric_find_port(subnet_fabric(ha->subnet), cause->info.guid) : NULL, NULL,
		"now %s: %s", sm_state_name(core_self(ha->core)->state), why);
}

static void enter_by_verdict(struct ha *ha, enum sm_state state, const struct peer *cause)
{
	enum role role =
		state == SM_MASTER && cause ? ROLE_MASTER_CONTESTED : role_for_state(state);

	if (cause && ha->unsteady_until)
		role_enter(ha, role, cause,
			   "this weftd keeps stalling, so it leaves the subnet to %s",
			   peer_label(cause).text);
	else if (cause)
		role_enter(ha, role, cause, "the subnet manager on %s, with priority %u, %s",
			   peer_label(cause).text, cause->info.priority,
			   cause->info.state == SM_MASTER ? "is master" : "outranks this one");
	else
		role_enter(ha, role, NULL, "%s",
			   state == SM_MASTER ? "no other subnet manager has a better claim" :
						"no master is in reach");
}

void role_set_priority(struct ha *ha, unsigned priority)
{
	if (priority == core_self(ha->core)->priority)
		return;
	journal(ha->core, LOG_INFO, "priority", NULL, NULL, "the priority is now %u; it was %u",
		priority, core_self(ha->core)->priority);
	core_set_priority(ha->core, priority);
	ha->claimed = 0;
	replica_hurry(ha->replica);
	peers_ask_all(ha->peers);
	core_post(ha->core, CHANGE_ROUND_DUE);
}

static void press_claim(struct ha *ha)
{
	const struct peer *master = peers_find(ha->peers, ha->claimed);
	uint64_t now = loop_now(ha->core->loop);

	if (!master || now < ha->next_claim || !subnet_is_explored(ha->subnet) ||
	    subnet_is_alone(ha->subnet))
		return;
	ha->next_claim = now + CLAIM_INTERVAL;
	handover_claim(ha->handover, master);
}

static void note_claim(struct ha *ha, const struct peer *master)
{
	uint64_t guid = master && master->trust == PEER_TRUSTED ? master->info.guid : 0;

	if (guid != ha->claimed)
		ha->next_claim = 0;
	ha->claimed = guid;
	press_claim(ha);
}

/*
 * A master may have come and gone while we explored. It would have written to our port, and to
 * those that we found without a master. Unlike lesser polls, these keep the next round waiting.
 */
static void look_for_late_writes(const struct fabric *fabric)
{
	bool has_had_master = false;

	for_each_node(node, fabric)
		for_each_port(port, node)
			has_had_master |= is_end_port(port) && port->info.sm_lid;
	discovery_poll(fabric->sm_port->node, POLL_NAME);
	for_each_node(node, fabric)
		for_each_port(port, node)
			if (has_had_master && is_end_port(port) && (port->peer || !port->num) &&
			    !port->info.sm_lid)
				discovery_poll(node, POLL_NAME);
}

/*
 * A manager whose link came up behind our discovery has seen us, and may be writing already. Its
 * word can be forged, so that is worth one more discovery and no more. Returns whether it has
 * begun.
 */
static bool seek_stranger(struct ha *ha)
{
	if (ha->sought_stranger || !peers_lack_stranger(ha->peers))
		return false;
	ha->sought_stranger = true;
	subnet_rediscover(ha->subnet);
	return true;
}

/* Returns as ha_hold_election() does. */
static bool follow(struct ha *ha, struct verdict verdict)
{
	struct peer *cause = peers_find_remote_sm(ha->peers, verdict.cause);
	bool is_managing = verdict.state == SM_MASTER && !cause,
	     was_writing = core_may_write(ha->core);
	bool discovers_again = verdict.state == SM_DISCOVERING && !cause;

	if (is_managing && !was_writing && !ha->overwritten && seek_stranger(ha))
		return false;
	if (verdict.hand_over)
		handover_give(ha->handover, cause);
	if (!is_managing || !was_writing)
		enter_by_verdict(ha, verdict.state, cause);
	ha->holds_back = verdict.claim && verdict.state != SM_MASTER &&
			 preview_holds_back(ha->preview, cause);
	note_claim(ha, verdict.claim && !ha->holds_back ? cause : NULL);
	ha->stalled = false;
	if (cause)
		note_overwritten(ha);
	if (is_managing ? ha->overwritten : was_writing || discovers_again) {
		if (was_writing || !inheritance_claim(ha->inheritance))
			subnet_rediscover(ha->subnet);
		return false;
	}
	if (!is_managing || was_writing)
		return true;
	if (!ha->checked_own_port) {
		ha->checked_own_port = true;
		look_for_late_writes(subnet_fabric(ha->subnet));
		core_post(ha->core, CHANGE_MODEL);
		return false;
	}
	role_enter(ha, ROLE_MASTER, NULL, "it has read the fabric");
	return true;
}

/* Returns false if the others have just been asked whether one of them has taken over. */
static bool note_vacancy(struct ha *ha, bool vacant)
{
	bool begins = vacant && !ha->vacant;

	ha->vacant = vacant;
	ha->overdue &= vacant;
	if (!begins)
		return true;
	ha->vacant_since = loop_now(ha->core->loop);
	peers_ask_all(ha->peers);
	return !peers_are_awaited(ha->peers);
}

/* A Weft master has said that it is one by the time that it has given us a copy. */
static void note_master(struct ha *ha)
{
	const struct peer *master = replica_master(ha->replica);

	if (master && master->presence == PEER_ANSWERING && !replica_is_warming(ha->replica))
		routes_note_master(ha->routes, master->is_weft);
}

static bool hold_election(struct ha *ha, bool whole)
{
	struct ballot ballot = peers_ballot(ha->peers);
	struct peer *master = peers_find_remote_sm(ha->peers, election_master(&ballot));
	bool is_candidate = core_self(ha->core)->state == SM_STANDBY ||
			    core_self(ha->core)->state == SM_DISCOVERING;
	bool is_settled;

	if (!note_vacancy(ha, is_candidate && !master))
		return false;
	replica_follow(ha->replica, is_candidate ? master : NULL);
	note_master(ha);
	if (is_candidate && master)
		takeover_note_master(ha->takeover, master);
	ballot.warming = replica_is_warming(ha->replica) || preview_is_warming(ha->preview, master);
	ballot.overdue = ha->overdue;
	stall_fill_ballot(ha, &ballot);
	is_settled = follow(ha, election_decide(&ballot));
	if (whole || !core_may_write(ha->core))
		handover_note_decision(ha->handover);
	if (core_self(ha->core)->state == SM_MASTER)
		note_vacancy(ha, false);
	return is_settled;
}

static void wait_for_company(struct ha *ha)
{
	bool was_writing = core_may_write(ha->core);

	if (core_self(ha->core)->state != SM_NOT_ACTIVE)
		role_enter(ha, ROLE_DISCOVERING, NULL, "the local port has no neighbour");
	takeover_note_absence(ha->takeover);
	if (keys_need_cables(ha->subnet))
		replica_ask_for_cables(ha->replica);
	else
		replica_follow(ha->replica, NULL);
	if (was_writing)
		subnet_rediscover(ha->subnet);
}

static void take_stock(struct ha *ha)
{
	if (!ha->asked_all) {
		ha->asked_all = true;
		ha->discovered_at = loop_now(ha->core->loop);
		if (subnet_fabric(ha->subnet)->sm_port)
			keeper_set_name(ha->keeper, subnet_fabric(ha->subnet)->sm_port->node->name);
		peers_ask_by_new_routes(ha->peers);
	}
	peers_refresh(ha->peers);
}

bool ha_hold_election(struct ha *ha)
{
	bool whole = subnet_is_whole(ha->subnet);

	if (whole)
		take_stock(ha);
	if (core_is_observer(ha->core))
		return true;
	if (replica_is_finishing(ha->replica))
		return false;
	handover_acknowledge(ha->handover);
	inheritance_review(ha->inheritance);
	if (inheritance_is_announcing(ha->inheritance) || subnet_is_invalid(ha->subnet))
		return false;
	if (whole && subnet_is_alone(ha->subnet)) {
		wait_for_company(ha);
		return true;
	}
	/* Becoming master needs the whole fabric. Giving it up, or missing a master, does not. */
	return !peers_are_awaited(ha->peers) &&
	       (whole || core_may_write(ha->core) || core_self(ha->core)->state == SM_STANDBY) &&
	       hold_election(ha, whole);
}

bool ha_settle_policy(struct ha *ha)
{
	exchange_review(ha->exchange);
	return !exchange_is_pending(ha->exchange) && takeover_settle(ha->takeover);
}

const struct subnet_settings *ha_live_settings(const struct ha *ha)
{
	return preview_live_settings(ha->preview);
}

static void refresh_model(struct ha *ha, uint64_t now)
{
	const struct peer *master = replica_master(ha->replica);
	uint64_t pause =
		REFRESH_PAUSE + subnet_fabric(ha->subnet)->num_nodes * REFRESH_PAUSE_PER_NODE;
	bool is_told = master && master->is_weft;

	if (core_self(ha->core)->state != SM_STANDBY || !ha->asked_all || ha->vacant ||
	    (master && master->presence != PEER_ANSWERING) || (is_told && !ha->outdated))
		return;
	if (now - ha->discovered_at < (ha->outdated ? 1 : REFRESH_BLIND_FACTOR) * pause)
		return;
	subnet_invalidate(ha->subnet, NULL);
}

static void tick(void *arg)
{
	struct ha *ha = arg;
	uint64_t now = loop_now(ha->core->loop);

	stall_note_tick(ha);
	timer_start(&ha->tick, ROLE_TICK);
	core_count_activity(ha->core);
	if (core_role(ha->core) == ROLE_LEAVING)
		return;
	if (ha->vacant && !ha->overdue && now - ha->vacant_since >= VACANCY_OVERDUE) {
		ha->overdue = true;
		core_post(ha->core, CHANGE_ROUND_DUE);
	}
	peers_tick(ha->peers);
	replica_tick(ha->replica);
	exchange_review(ha->exchange);
	note_master(ha);
	press_claim(ha);
	refresh_model(ha, now);
	takeover_tick(ha->takeover);
	preview_tick(ha->preview);
}

static void forget(struct ha *ha)
{
	ha->asked_all = ha->overwritten = ha->outdated = false;
	ha->checked_own_port = false;
	replica_forget_model(ha->replica);
	if (core_may_write(ha->core) ||
	    (core_role(ha->core) == ROLE_MASTER_CONTESTED && subnet_is_invalid(ha->subnet)))
		role_enter(ha, ROLE_MASTER_ELECT, NULL, "it reads the fabric again");
}

/* A priority that weft priority has set stays until the file names a new one. */
static void reconfigured(struct ha *ha)
{
	if (ha->core->config->sm_priority != ha->configured_priority)
		role_set_priority(ha, ha->core->config->sm_priority);
	ha->configured_priority = ha->core->config->sm_priority;
	settings_note_reload(ha);
	peers_ask_all(ha->peers);
	core_post(ha->core, CHANGE_ROUND_DUE);
}

static void follow_policy(struct ha *ha)
{
	exchange_review(ha->exchange);
	core_post(ha->core, CHANGE_ROUND_DUE);
}

static void on_change(void *self, const struct change *change)
{
	if (change->kind == CHANGE_FOREIGN_WRITE)
		note_overwritten(self);
	else if (change->kind == CHANGE_MODEL_DROPPED)
		forget(self);
	else if (change->kind == CHANGE_LIDS_ASSIGNED)
		replica_note_writing(((struct ha *)self)->replica);
	else if (change->kind == CHANGE_CONFIG)
		reconfigured(self);
	else if (change->kind == CHANGE_TENANTS)
		settings_note_reload(self);
	else if (change->kind == CHANGE_POLICY_STORED)
		follow_policy(self);
}

static bool is_busy(void *arg)
{
	const struct ha *ha = arg;

	return peers_are_awaited(ha->peers) || exchange_is_pending(ha->exchange);
}

static void find_problems(void *arg, struct problem_search *search)
{
	struct ha *ha = arg;

	if (core_role(ha->core) == ROLE_MASTER_CONTESTED)
		problem_report(
			search, "two_masters", NULL,
			"another subnet manager is master too, so nothing is written until it hands over; stop it if it does not");
}

size_t ha_count_others(const struct ha *ha)
{
	return peers_count(ha->peers);
}

struct ha *ha_create(struct core *core, struct subnet *subnet, struct keeper *keeper,
		     struct routes *routes, struct sa *sa)
{
	static const struct subsystem subsystem = { .on_change = on_change,
						    .is_busy = is_busy,
						    .find_problems = find_problems,
						    .describe = role_describe,
						    .commands = role_commands };
	struct ha *ha = xmalloc(sizeof(*ha));

	*ha = (struct ha){
		.core = core, .subnet = subnet, .keeper = keeper, .routes = routes, .sa = sa
	};
	ha->peers = peers_create(ha);
	ha->replica = replica_create(ha);
	ha->exchange = exchange_create(ha);
	ha->settings = settings_create(ha);
	ha->handover = handover_create(ha);
	ha->own_port = smp_queue_create(core->smps, SMP_QUEUE_URGENT);
	ha->last_tick = ha->ticked_at = loop_now(core->loop);
	ha->configured_priority = core->config->sm_priority;
	if (core->config->sm_inactive && !core_is_observer(core))
		core_set_role(core, ROLE_NOT_ACTIVE);
	timer_init(&ha->tick, core->loop, tick, ha);
	timer_start(&ha->tick, ROLE_TICK);
	smp_client_guard_writes(core->smps, stall_guard_write, ha);
	sa_set_managers(sa, peers_describe, ha->peers);
	core_register(core, &subsystem, ha);
	ha->events = event_log_create(core);
	ha->preview = preview_create(ha);
	ha->takeover = takeover_create(ha);
	ha->inheritance = inheritance_create(ha);
	return ha;
}

void ha_destroy(struct ha *ha)
{
	inheritance_destroy(ha->inheritance);
	takeover_destroy(ha->takeover);
	preview_destroy(ha->preview);
	event_log_destroy(ha->events);
	handover_destroy(ha->handover);
	peers_destroy(ha->peers);
	replica_destroy(ha->replica);
	exchange_destroy(ha->exchange);
	smp_queue_destroy(ha->own_port);
	timer_stop(&ha->tick);
	free(ha->settings);
	free(ha);
}
