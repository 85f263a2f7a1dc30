/*
 * Keeps a master that has not run for a while from writing over one that took its place.
 *
 * After one long stall it starts again from discovery. If stalls keep coming it would never get to
 * the end of that, and they may each be too short for a standby to take over. So it is then
 * unsteady: it leaves the subnet to any other that can manage it, and if there is none, it only
 * checks after each stall that it is still the one master, and goes on.
 */
#include "sm/ha/role.h"

#include "mad/wire.h"
#include "sm/ha/replication/known.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/takeover/inheritance.h"
#include "sm/ha/takeover/takeover.h"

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

static void become_unsteady(struct ha *ha)
{
	if (!ha->unsteady_until) {
		journal(ha->core, LOG_WARNING, "stalling", NULL, NULL,
			"weftd keeps stalling, so another weftd manages the subnet if there is one; check the load on this host");
		core_post(ha->core, CHANGE_ROUND_DUE);
	}
	ha->unsteady_until = loop_now(ha->core->loop) + UNSTEADY_TIME;
}

static bool locate_own_port(const struct smp_request *request, struct smp_route *route)
{
	const struct ha *ha = request->arg;

	return subnet_fabric(ha->subnet)->sm_port &&
	       discovery_route(subnet_fabric(ha->subnet)->sm_port, route);
}

static void on_own_port(const struct smp_request *request, const struct smp_reply *reply)
{
	struct ha *ha = request->arg;
	const struct port_info *known;
	struct port_info now;

	ha->checking_port = false;
	if (!core_may_write(ha->core) || !reply->data)
		return;
	ha->last_tick = loop_now(ha->core->loop);
	known = &subnet_fabric(ha->subnet)->sm_port->info;
	port_info_decode(reply->data, &now);
	if (now.state < known->state ||
	    (known->lid && known->sm_lid == known->lid && now.sm_lid != now.lid))
		subnet_invalidate(ha->subnet, "the local port has changed unnoticed");
}

static void check_own_port(struct ha *ha)
{
	ha->checking_port = true;
	smp_submit(ha->own_port, &(struct smp_request){
					 .locate = locate_own_port,
					 .done = on_own_port,
					 .arg = ha,
					 .method = UMAD_METHOD_GET,
					 .attribute = UMAD_SM_ATTR_PORT_INFO,
					 .modifier = subnet_fabric(ha->subnet)->sm_port->num,
				 });
}

/* Nothing is written until the others have said what they are now. */
static void wake_up(struct ha *ha, uint64_t stall)
{
	ha->last_tick = loop_now(ha->core->loop);
	ha->stalled = true;
	peers_excuse(ha->peers, stall);
	core_post(ha->core, CHANGE_ROUND_DUE);
}

static void step_back(struct ha *ha, uint64_t stall)
{
	journal(ha->core, LOG_WARNING, "stalled", NULL, NULL,
		"weftd did not run for %.1f s; check the load on this host",
		(double)stall / NS_PER_SEC);
	if (core_self(ha->core)->state == SM_MASTER)
		role_enter(ha, ROLE_DISCOVERING, NULL, "another manager may have taken over");
	ha->vacant_since = loop_now(ha->core->loop);
	replica_follow(ha->replica, NULL);
	takeover_note_absence(ha->takeover);
	wake_up(ha, stall);
	subnet_invalidate(ha->subnet, NULL);
}

static void go_on(struct ha *ha, uint64_t stall)
{
	ha->checked_own_port = false;
	wake_up(ha, stall);
	if (core_may_write(ha->core) && !ha->checking_port)
		check_own_port(ha);
}

void stall_check(struct ha *ha)
{
	uint64_t now = loop_now(ha->core->loop), stall = now - ha->last_tick;
	/* One that has gone out of our sight may still have us in its own. */
	bool has_peers = !TAILQ_EMPTY(&ha->peers->list) || (stall >= SHORT_STALL && known_any(ha));

	if (core_role(ha->core) == ROLE_LEAVING || core_is_observer(ha->core))
		return;
	if (stall < (has_peers ? STALL : STALL_ALONE)) {
		if (stall >= SHORT_STALL && has_peers && core_may_write(ha->core) &&
		    !ha->checking_port)
			check_own_port(ha);
		return;
	}
	if (ha->unsteady_until ||
	    (ha->stalled_at && ha->last_tick - ha->stalled_at < UNSTEADY_TIME)) {
		become_unsteady(ha);
		go_on(ha, stall);
	} else {
		step_back(ha, stall);
	}
	ha->stalled_at = now;
}

static void judge_steadiness(struct ha *ha)
{
	uint64_t now = loop_now(ha->core->loop);

	if (now - ha->ticked_at < LATE_TICK)
		ha->late_ticks = 0;
	else if (!ha->late_ticks++)
		ha->late_since = now;
	else if (now - ha->late_since >= WEFT_PATIENCE)
		become_unsteady(ha);
	ha->ticked_at = now;
	if (!ha->unsteady_until || now < ha->unsteady_until)
		return;
	ha->unsteady_until = 0;
	log_info("weftd has run steadily for a minute");
	core_post(ha->core, CHANGE_ROUND_DUE);
}

void stall_note_tick(struct ha *ha)
{
	stall_check(ha);
	if (!core_is_observer(ha->core))
		judge_steadiness(ha);
	/* A check that never ends becomes a long stall. */
	if (!ha->checking_port)
		ha->last_tick = loop_now(ha->core->loop);
}

/* Two that are unsteady could each wait for the other, so one that finds no relief stands firm. */
void stall_fill_ballot(struct ha *ha, struct ballot *ballot)
{
	ha->has_no_relief =
		ha->unsteady_until && ha->vacant && (ha->has_no_relief || !election_relief(ballot));
	ballot->yields = ha->unsteady_until && !ha->has_no_relief;
}

struct sm_info stall_self_for_others(struct ha *ha)
{
	struct sm_info self = *core_self(ha->core);

	for_each_peer(peer, ha->peers)
		if (ha->unsteady_until && !ha->has_no_relief && self.state != SM_MASTER &&
		    peer->presence <= PEER_SILENT &&
		    (peer->is_weft || peer->info.state == SM_MASTER))
			self.state = SM_NOT_ACTIVE;
	return self;
}

enum smp_permission stall_guard_write(void *arg)
{
	struct ha *ha = arg;
	uint64_t retries = smp_client_counters(ha->core->smps)->retries;

	stall_check(ha);
	if (subnet_is_invalid(ha->subnet) ||
	    !(core_may_write(ha->core) || inheritance_is_announcing(ha->inheritance)))
		return SMP_WRITE_REFUSED;
	/* If an SMP was lost because our cable was out, a standby has taken over. */
	if (retries != ha->retries_seen && !ha->checking_port) {
		ha->retries_seen = retries;
		check_own_port(ha);
	}
	return ha->checking_port || ha->stalled ? SMP_WRITE_LATER : SMP_WRITE_NOW;
}
