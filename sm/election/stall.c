/*
 * Keeps a master that has not run for a while from writing over one that took its place.
 *
 * After one long stall it starts again from discovery. If stalls keep coming it would never get to
 * the end of that, and they may each be too short for a standby to take over. So it is then
 * unsteady: it leaves the subnet to any other that can manage it, and if there is none, it only
 * checks after each stall that it is still the one master, and goes on.
 */
#include "sm/election/role.h"

#include "mad/wire.h"
#include "sm/election/copy/replica.h"

/*
 * After a stall this long, another manager may have taken over. One that we do not know of does
 * not know us for Weft either, and so waits longer.
 */
#define STALL	    (2 * NS_PER_SEC)
#define STALL_ALONE (20 * NS_PER_SEC)

/* After this long it has only if our cable was out meanwhile, which our own port shows. */
#define SHORT_STALL (2 * ROLE_TICK)

/* It is unsteady after two long stalls within this time, and until that has passed without one. */
#define UNSTEADY_TIME (60 * NS_PER_SEC)

/* So it is too if every tick for WEFT_PATIENCE comes this late: it never runs for long. */
#define LATE_TICK (ROLE_TICK + ROLE_TICK / 5)

static void become_unsteady(struct manager *sm)
{
	if (!sm->role->unsteady_until) {
		journal(sm, LOG_WARNING, "stalling", NULL, NULL,
			"weftd keeps stalling, so another weftd manages the subnet if there is one; check the load on this host");
		manager_decide_soon(sm);
	}
	sm->role->unsteady_until = loop_now(sm->loop) + UNSTEADY_TIME;
}

static bool locate_own_port(const struct smp_request *request, struct smp_route *route)
{
	const struct manager *sm = request->arg;

	return sm->fabric->origin && discovery_route(sm->fabric->origin, route);
}

static void on_own_port(const struct smp_request *request, const struct smp_reply *reply)
{
	struct manager *sm = request->arg;
	const struct port_info *known = &sm->fabric->origin->info;
	struct port_info now;

	sm->role->checking_port = false;
	if (!sm->writing || !reply->data)
		return;
	sm->role->last_tick = loop_now(sm->loop);
	port_info_decode(reply->data, &now);
	if (now.state < known->state ||
	    (known->lid && known->sm_lid == known->lid && now.sm_lid != now.lid))
		manager_rediscover(sm, "the local port changed while weftd did not run");
}

static void check_own_port(struct manager *sm)
{
	sm->role->checking_port = true;
	smp_submit(sm->role->own_port, &(struct smp_request){
					       .locate = locate_own_port,
					       .done = on_own_port,
					       .arg = sm,
					       .method = UMAD_METHOD_GET,
					       .attribute = UMAD_SM_ATTR_PORT_INFO,
					       .modifier = sm->fabric->origin->num,
				       });
}

/* Nothing is written until the others have said what they are now. */
static void wake_up(struct manager *sm, uint64_t stall)
{
	sm->role->last_tick = loop_now(sm->loop);
	sm->role->dazed = true;
	peers_excuse(sm->peers, stall);
	manager_decide_soon(sm);
}

static void step_back(struct manager *sm, uint64_t stall)
{
	log_warning("weftd did not run for %.1f s; check the load on this host",
		    (double)stall / NS_PER_SEC);
	if (sm->self.state == SM_MASTER)
		role_enter(sm, SM_DISCOVERING, NULL, "another manager may have taken over");
	sm->role->vacant_since = loop_now(sm->loop);
	sm->rediscover = true;
	sm->writing = sm->contested = false;
	replica_follow(sm->replica, NULL);
	wake_up(sm, stall);
}

static void go_on(struct manager *sm, uint64_t stall)
{
	sm->role->checked_own_port = false;
	wake_up(sm, stall);
	if (sm->writing && !sm->role->checking_port)
		check_own_port(sm);
}

void stall_check(struct manager *sm)
{
	struct role *role = sm->role;
	uint64_t now = loop_now(sm->loop), stall = now - role->last_tick;
	bool has_peers = !TAILQ_EMPTY(&sm->peers->list);

	if (role->leaving)
		return;
	if (stall < (has_peers ? STALL : STALL_ALONE)) {
		if (stall >= SHORT_STALL && has_peers && sm->writing && !role->checking_port)
			check_own_port(sm);
		return;
	}
	if (role->unsteady_until ||
	    (role->stalled_at && role->last_tick - role->stalled_at < UNSTEADY_TIME)) {
		become_unsteady(sm);
		go_on(sm, stall);
	} else {
		step_back(sm, stall);
	}
	role->stalled_at = now;
}

static void judge_steadiness(struct manager *sm)
{
	struct role *role = sm->role;
	uint64_t now = loop_now(sm->loop);

	if (now - role->ticked_at < LATE_TICK)
		role->late_ticks = 0;
	else if (!role->late_ticks++)
		role->late_since = now;
	else if (now - role->late_since >= WEFT_PATIENCE)
		become_unsteady(sm);
	role->ticked_at = now;
	if (!role->unsteady_until || now < role->unsteady_until)
		return;
	role->unsteady_until = 0;
	log_info("weftd has run steadily for a minute");
	manager_decide_soon(sm);
}

void stall_note_tick(struct manager *sm)
{
	stall_check(sm);
	judge_steadiness(sm);
	/* A check that never ends becomes a long stall. */
	if (!sm->role->checking_port)
		sm->role->last_tick = loop_now(sm->loop);
}

/* Two that are unsteady could each wait for the other, so one that finds no relief stands firm. */
void stall_fill_ballot(struct manager *sm, struct ballot *ballot)
{
	struct role *role = sm->role;

	role->has_no_relief = role->unsteady_until && role->vacant &&
			      (role->has_no_relief || !election_relief(ballot));
	ballot->yields = role->unsteady_until && !role->has_no_relief;
}

struct sm_info stall_self_for_others(struct manager *sm)
{
	struct sm_info self = sm->self;

	for_each_peer(peer, sm->peers)
		if (sm->role->unsteady_until && !sm->role->has_no_relief &&
		    self.state != SM_MASTER && peer->presence <= PEER_SILENT &&
		    (peer->is_weft || peer->info.state == SM_MASTER))
			self.state = SM_NOT_ACTIVE;
	return self;
}

enum smp_permission stall_guard_write(void *manager)
{
	struct manager *sm = manager;
	uint64_t retries = smp_client_counters(sm->smps)->retries;

	stall_check(sm);
	if (!sm->writing || sm->rediscover)
		return SMP_WRITE_REFUSED;
	/* An SMP may have been lost because our cable was out, and then a standby has taken over.
	 */
	if (retries != sm->role->retries_seen && !sm->role->checking_port) {
		sm->role->retries_seen = retries;
		check_own_port(sm);
	}
	return sm->role->checking_port || sm->role->dazed ? SMP_WRITE_LATER : SMP_WRITE_NOW;
}
