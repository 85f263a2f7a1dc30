/*
 * SMInfo requests, received and sent. A change of master goes like this:
 *
 *   old master                        handover target
 *   stops writing and answering  -->  Handover: it is master, and reads the fabric
 *   serves its last state        <--  copies what it lacks, if both are Weft
 *   may exit                     <--  Acknowledge; only now does it write
 */
#include "sm/ha/role.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "sm/ha/replication/replica.h"
#include "sm/ha/takeover/inheritance.h"
#include "sm/ha/takeover/preview.h"
#include "sm/ha/takeover/takeover.h"
#include "sm/subnet/keys.h"
#include "util/alloc.h"

/* A clean stop waits this long for the target's next sign of life, and this long in all. */
#define LEAVE_QUIET (2 * NS_PER_SEC)
#define LEAVE_LIMIT (10 * NS_PER_SEC)

/* The same Handover comes again if our reply was lost. */
#define REPEAT_WINDOW NS_PER_SEC

/* The longest that an answer to a poll is held back: half of what the poller waits. */
#define HOLD_LIMIT (100 * NS_PER_MS)

#define NOTICE_TYPE_INFO 4

/* A Set under way. It has a route of its own, since its peer may be dropped meanwhile. */
struct errand {
	struct handover *handover;
	struct smp_transaction *transaction;
	struct smp_route route;
	uint64_t guid;
};

struct handover {
	struct ha *ha;
	struct errand giving, acknowledging;
	uint64_t target;      /* that has not acknowledged yet */
	uint64_t predecessor; /* that last handed over to us, at received_at */
	uint64_t received_at;
	bool owes_acknowledge, awaits_acknowledge;
	uint32_t traps;
	struct timer hold;
	struct mad_message held;
	struct umad_smp held_smp;
	struct timer leave;
	uint64_t leave_by;
	void (*left)(void *arg);
	void *left_arg;
	struct log_limit complaints;
};

static bool locate_errand(const struct smp_request *request, struct smp_route *route)
{
	struct errand *errand = request->arg;
	struct peer *peer = peers_find(errand->handover->ha->peers, errand->guid);

	if (peer) {
		peer_locate(peer);
		errand->route = peer->route;
	}
	*route = errand->route;
	return route->path.hops;
}

static void leave_now(struct handover *handover)
{
	if (timer_pending(&handover->leave))
		timer_start(&handover->leave, 0);
}

static void on_errand(const struct smp_request *request, const struct smp_reply *reply)
{
	struct errand *errand = request->arg;
	struct handover *handover = errand->handover;

	errand->transaction = NULL;
	if (errand != &handover->giving)
		return;
	/* If it was lost, the others see that there is no master and choose one. */
	if (!reply->data)
		journal(handover->ha->core, LOG_WARNING, "handover_failed", NULL, NULL,
			"the subnet manager on 0x%016" PRIx64 " %s the handover", errand->guid,
			reply->error ? "did not confirm" : "refused");
	if (!reply->data || !handover->awaits_acknowledge)
		leave_now(handover);
}

static void cancel_errand(struct errand *errand)
{
	if (errand->transaction)
		smp_cancel(errand->transaction);
	errand->transaction = NULL;
}

static void send_errand(struct errand *errand, struct peer *to, enum sm_control control,
			enum sm_state as)
{
	struct sm_info self = *core_self(to->ha->core);
	struct smp_request request = {
		.locate = locate_errand,
		.done = on_errand,
		.arg = errand,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_SM_INFO,
		.modifier = control,
	};

	cancel_errand(errand);
	self.state = as;
	sm_info_encode(&self, request.data);
	if (to->stamp.is_present)
		exchange_stamp_poll(to->ha->exchange, request.data);
	peer_locate(to);
	errand->guid = to->info.guid;
	errand->route = to->route;
	errand->transaction = smp_submit(to->ha->peers->queue, &request);
}

void handover_give(struct handover *handover, struct peer *target)
{
	handover->target = target->info.guid;
	target->is_successor = true;
	handover->predecessor = 0;
	handover->awaits_acknowledge = target->is_weft;
	send_errand(&handover->giving, target, SM_CONTROL_HANDOVER, SM_MASTER);
}

bool handover_is_target(const struct handover *handover, uint64_t guid)
{
	return handover->target && handover->target == guid;
}

void handover_acknowledge(struct handover *handover)
{
	struct peer *peer = peers_find(handover->ha->peers, handover->predecessor);

	if (!handover->owes_acknowledge || !peer || exchange_is_pending(handover->ha->exchange))
		return;
	handover->owes_acknowledge = false;
	/* OpenSM takes it only from a standby. */
	send_errand(&handover->acknowledging, peer, SM_CONTROL_ACKNOWLEDGE, SM_STANDBY);
}

void handover_claim(struct handover *handover, const struct peer *master)
{
	struct ha *ha = handover->ha;
	const struct port *sm_port = subnet_fabric(ha->subnet)->sm_port;
	struct umad_smp trap = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = UMAD_METHOD_TRAP,
		.tid = htobe64(++handover->traps),
		.attr_id = htobe16(UMAD_ATTR_NOTICE),
	};

	if (!lid_is_unicast(master->lid) || !lid_is_unicast(sm_port->info.lid) ||
	    master->lid == sm_port->info.lid)
		return;
	notice_encode(&(struct notice){ .is_generic = true,
					.type = NOTICE_TYPE_INFO,
					.producer = sm_port->node->type,
					.number = UMAD_SM_LOCAL_CHANGES_TRAP,
					.issuer_lid = sm_port->info.lid,
					.lid = sm_port->info.lid,
					.capabilities = sm_port->info.capabilities,
					.other_changes = true,
					.changes = NOTICE_CHANGED_SM_PRIORITY },
		      trap.data);
	mad_endpoint_send(ha->core->endpoint, &(struct mad_address){ .lid = master->lid }, &trap,
			  sizeof(trap), 0);
}

static void take_over(struct handover *handover, uint64_t from)
{
	struct ha *ha = handover->ha;
	struct peer *peer = peers_find(ha->peers, from);
	bool was_master = core_self(ha->core)->state == SM_MASTER;
	uint64_t now = loop_now(ha->core->loop);

	if (was_master && from == handover->predecessor &&
	    now - handover->received_at < REPEAT_WINDOW)
		return;
	cancel_errand(&handover->giving);
	handover->target = 0;
	handover->predecessor = from;
	handover->received_at = now;
	handover->owes_acknowledge = true;
	/* A handover can come before there was time to stand by. */
	if (!was_master)
		takeover_note_master(ha->takeover, peer);
	if (peer)
		role_enter(ha, ROLE_MASTER_ELECT, peer, "the subnet manager on %s has handed over",
			   peer_label(peer).text);
	else
		role_enter(ha, ROLE_MASTER_ELECT, NULL,
			   "the subnet manager on 0x%016" PRIx64 " has handed over", from);
	/* Of two masters the winner keeps its own state, and the hosts add the rest. */
	if (!was_master)
		replica_finish(ha->replica, peer);
	if (peer)
		peer_note_resigned(peer);
	subnet_keep_lids(ha->subnet);
	if (!was_master && subnet_is_whole(ha->subnet) && inheritance_is_ready(ha->inheritance)) {
		ha->overwritten = true;
		core_post(ha->core, CHANGE_ROUND_DUE);
	} else {
		subnet_invalidate(ha->subnet, NULL);
	}
}

/* Returns why the request is refused, or NULL if it was carried out. */
static const char *obey(struct handover *handover, uint32_t control, const struct sm_info *sender)
{
	struct ha *ha = handover->ha;
	enum sm_state state =
		core_role(ha->core) == ROLE_LEAVING ? SM_STANDBY : core_self(ha->core)->state;

	if (core_self(ha->core)->sm_key && sender->sm_key != core_self(ha->core)->sm_key)
		return "its sm_key is not ours";
	if (!peers_allow(ha->peers, sender->guid))
		return "it is not in allowed_sm_guids";
	if (core_role(ha->core) == ROLE_LEAVING && control != SM_CONTROL_ACKNOWLEDGE)
		return "this weftd is stopping";
	if (ha->stalled && control == SM_CONTROL_HANDOVER)
		return "it may be from before this weftd was frozen";
	if (!election_obey(&state, control, sender->state))
		return "the states of the two managers do not allow it";

	if (control == SM_CONTROL_HANDOVER) {
		take_over(handover, sender->guid);
	} else if (control != SM_CONTROL_ACKNOWLEDGE) {
		role_enter(ha, role_for_state(state), NULL,
			   "the master 0x%016" PRIx64 " has asked for it", sender->guid);
		replica_follow(ha->replica, NULL);
		subnet_invalidate(ha->subnet, NULL);
	} else if (sender->guid == handover->target) {
		handover->target = 0;
		leave_now(handover);
	}
	return NULL;
}

static void reply(struct ha *ha, const struct mad_message *request, uint16_t status)
{
	struct sm_info self = stall_self_for_others(ha);
	uint8_t data[SMP_DATA_SIZE] = { 0 };

	if (!exchange_is_stamped(request) && preview_must_hide(ha->preview))
		self.state = SM_NOT_ACTIVE;
	/* The key goes to anyone: OpenSM asks without one, and ignores those that hide theirs. */
	sm_info_encode(&self, data);
	if (exchange_is_stamped(request))
		exchange_stamp_answer(ha->exchange, request, data);
	mad_endpoint_reply(ha->core->endpoint, request, status, data);
}

static void answer_held(void *arg)
{
	const struct handover *handover = arg;

	reply(handover->ha, &handover->held, 0);
}

/* OpenSM drops a poll that comes just after it has set IsSM, so we may have no answer yet. */
static bool may_be_better_newcomer(const struct peer *peer)
{
	if (peer->trust != PEER_TRUSTED)
		return false;
	return peer->presence == PEER_UNASKED ||
	       (peer->presence == PEER_ANSWERING && peer->info.state == SM_DISCOVERING &&
		election_outranks(&peer->info, core_self(peer->ha->core)));
}

/*
 * OpenSM polls the moment it becomes a standby. If it outranks us, it is better handed the subnet
 * before the answer: it would send trap 144, and under ibsim wait for ever for that to be
 * repressed.
 */
static bool hold_for_newcomer(struct handover *handover, const struct mad_message *request)
{
	struct ha *ha = handover->ha;
	bool holds = !subnet_is_idle(ha->subnet); /* which may be about to find it */

	if (!core_may_write(ha->core) || timer_pending(&handover->hold))
		return false;
	for_each_peer(peer, ha->peers) {
		if (!may_be_better_newcomer(peer))
			continue;
		peer_await(peer);
		holds = true;
	}
	if (!holds)
		return false;
	handover->held = *request;
	handover->held.bytes = memcpy(&handover->held_smp, request->bytes, MAD_SIZE);
	timer_start(&handover->hold, HOLD_LIMIT);
	return true;
}

void handover_note_decision(struct handover *handover)
{
	if (timer_pending(&handover->hold))
		timer_start(&handover->hold, 0);
}

void ha_answer(struct ha *ha, const struct mad_message *request)
{
	struct handover *handover = ha->handover;
	bool is_set = request->header.method == UMAD_METHOD_SET;
	const char *refusal = NULL;
	struct sm_info sender;

	/* The adapter leaves SMInfo to us, and with it the check of the M_Key. */
	if (!keys_accept(ha->subnet, smp_m_key(request), is_set))
		return;
	stall_check(ha);
	sm_info_decode(smp_payload(request), &sender);
	if (!is_set && request->header.modifier & EXCHANGE_READ) {
		exchange_answer_read(ha->exchange, request, &sender);
		return;
	}
	exchange_note_poll(ha->exchange, request, sender.guid);
	if (is_set)
		refusal = obey(handover, request->header.modifier, &sender);
	else if (!sender.guid && hold_for_newcomer(handover, request))
		return;
	else if (core_role(ha->core) != ROLE_LEAVING)
		peers_hear_of(ha->peers, &sender);
	/* Its last answer may be older than its last act. */
	if (is_set && exchange_poll_differs(ha->exchange, request))
		takeover_note_absence(ha->takeover);
	if (refusal && log_limit_allows(&handover->complaints, loop_now(ha->core->loop)))
		log_warning("refused SMInfo request %u from 0x%016" PRIx64 ": %s",
			    request->header.modifier, sender.guid, refusal);
	reply(ha, request, refusal ? UMAD_STATUS_INVALID_ATTR_VALUE : 0);
}

void handover_note_progress(struct handover *handover)
{
	if (timer_pending(&handover->leave) &&
	    loop_now(handover->ha->core->loop) + LEAVE_QUIET < handover->leave_by)
		timer_start(&handover->leave, LEAVE_QUIET);
}

static void on_left(void *arg)
{
	struct handover *handover = arg;

	handover->left(handover->left_arg);
}

void ha_leave(struct ha *ha, void (*done)(void *arg), void *arg)
{
	struct handover *handover = ha->handover;
	struct ballot ballot = peers_ballot(ha->peers);
	struct peer *target = peers_find_remote_sm(ha->peers, election_successor(&ballot));

	stall_check(ha);
	handover->left = done;
	handover->left_arg = arg;
	if (core_self(ha->core)->state != SM_MASTER || !target) {
		timer_start(&handover->leave, 0);
		return;
	}
	handover_give(handover, target);
	/* As a standby that outranks the handover target, it would be handed the subnet back. */
	role_enter(ha, ROLE_LEAVING, target, "handing over to %s before stopping",
		   peer_label(target).text);
	subnet_invalidate(ha->subnet, NULL);
	handover->leave_by = loop_now(ha->core->loop) + LEAVE_LIMIT;
	timer_start(&handover->leave, LEAVE_QUIET);
}

struct handover *handover_create(struct ha *ha)
{
	struct handover *handover = xcalloc(1, sizeof(*handover));

	handover->ha = ha;
	handover->giving.handover = handover->acknowledging.handover = handover;
	timer_init(&handover->hold, ha->core->loop, answer_held, handover);
	timer_init(&handover->leave, ha->core->loop, on_left, handover);
	return handover;
}

void handover_destroy(struct handover *handover)
{
	cancel_errand(&handover->giving);
	cancel_errand(&handover->acknowledging);
	timer_stop(&handover->hold);
	timer_stop(&handover->leave);
	free(handover);
}
