/* Keeps a master that has not run for a while from writing over one that took its place. */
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

static bool locate_own_port(const struct smp_request *request, struct smp_route *route)
{
	const struct manager *sm = request->arg;

	return sm->fabric->origin && discovery_route(sm->fabric->origin, route);
}

static void on_own_port(const struct smp_request *request, const struct smp_reply *reply)
{
	struct manager *sm = request->arg;
	struct port_info now;

	sm->role->checking_port = false;
	if (!sm->writing || !reply->data)
		return;
	sm->role->last_tick = loop_now(sm->loop);
	port_info_decode(reply->data, &now);
	if (now.state < sm->fabric->origin->info.state ||
	    (sm->owns_origin && now.sm_lid != now.lid))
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

static void step_back(struct manager *sm, uint64_t stall)
{
	struct role *role = sm->role;

	role->last_tick = role->vacant_since = loop_now(sm->loop);
	role->dazed = true;
	log_warning("weftd did not run for %.1f s; check the load on this host",
		    (double)stall / NS_PER_SEC);
	if (sm->self.state == SM_MASTER)
		role_enter(sm, SM_DISCOVERING, NULL, "another manager may have taken over");
	sm->rediscover = true;
	replica_follow(sm->replica, NULL);
	peers_excuse(sm->peers);
	manager_decide_soon(sm);
}

void stall_check(struct manager *sm)
{
	uint64_t stall = loop_now(sm->loop) - sm->role->last_tick;
	bool has_peers = !TAILQ_EMPTY(&sm->peers->list);

	if (sm->role->leaving)
		return;
	if (stall >= (has_peers ? STALL : STALL_ALONE))
		step_back(sm, stall);
	else if (stall >= SHORT_STALL && has_peers && sm->writing && !sm->role->checking_port)
		check_own_port(sm);
}

void stall_note_tick(struct manager *sm)
{
	stall_check(sm);
	/* A check that never ends becomes a long stall. */
	if (!sm->role->checking_port)
		sm->role->last_tick = loop_now(sm->loop);
}

enum smp_permission stall_guard_write(void *manager)
{
	struct manager *sm = manager;

	stall_check(sm);
	if (!sm->writing || sm->rediscover)
		return SMP_WRITE_REFUSED;
	return sm->role->checking_port ? SMP_WRITE_LATER : SMP_WRITE_NOW;
}
