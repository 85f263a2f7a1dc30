/* Keeps the list of other managers, and tells evidence of their end from mere silence. */
#include "sm/ha/peers.h"

#include <inttypes.h>
#include <string.h>

#include "mad/keyring.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/role.h"
#include "sm/ha/takeover/inheritance.h"
#include "util/alloc.h"

#define STANDBY_INTERVAL NS_PER_SEC
/* Polls pile up in the queue of a frozen process, and it polls us itself when it wakes. */
#define LOST_INTERVAL (4 * NS_PER_SEC)
/* Between two polls of the fabric for the cause of a silence, or on a rumour. */
#define POLL_INTERVAL NS_PER_SEC

struct peers *peers_create(struct ha *ha)
{
	struct peers *peers = xcalloc(1, sizeof(*peers));

	peers->ha = ha;
	peers->queue = smp_queue_create(ha->core->smps, SMP_QUEUE_URGENT);
	TAILQ_INIT(&peers->list);
	return peers;
}

static void cancel_poll(struct peer *peer)
{
	if (peer->poll)
		smp_cancel(peer->poll);
	peer->poll = NULL;
}

static void drop_peer(struct peers *peers, struct peer *peer)
{
	cancel_poll(peer);
	replica_forget_peer(peers->ha->replica, peer);
	exchange_forget_peer(peers->ha->exchange, peer);
	TAILQ_REMOVE(&peers->list, peer, link);
	free(peer);
	keeper_note_progress(peers->ha->keeper);
}

void peers_destroy(struct peers *peers)
{
	struct peer *next;

	for (struct peer *peer = TAILQ_FIRST(&peers->list); peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		drop_peer(peers, peer);
	}
	smp_queue_destroy(peers->queue);
	free(peers->remote_sms);
	free(peers->described);
	free(peers);
}

size_t peers_count(const struct peers *peers)
{
	size_t count = 0;

	for_each_peer(peer, peers)
		count++;
	return count;
}

size_t peers_describe(void *arg, const struct sm_info **others)
{
	struct peers *peers = arg;
	size_t count = 0;

	free(peers->described);
	*others = peers->described = xcalloc(peers_count(peers), sizeof(**others));
	for_each_peer(peer, peers)
		if (peer->presence == PEER_ANSWERING)
			peers->described[count++] = peer->info;
	return count;
}

struct peer *peers_find(const struct peers *peers, uint64_t guid)
{
	for_each_peer(peer, peers)
		if (peer->info.guid == guid)
			return peer;
	return NULL;
}

struct peer *peers_find_remote_sm(const struct peers *peers, const struct remote_sm *remote_sm)
{
	return remote_sm ? peers_find(peers, remote_sm->info.guid) : NULL;
}

bool peers_allow(const struct peers *peers, uint64_t guid)
{
	const struct guid_set *allowed = &peers->ha->core->config->allowed_sm_guids;

	for (size_t i = 0; i < allowed->count; i++)
		if (allowed->guids[i] == guid)
			return true;
	return !allowed->count;
}

struct label peer_label(const struct peer *peer)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "\"%s\" (0x%016" PRIx64 ")", peer->name,
		 peer->info.guid);
	return label;
}

/* How long it may be silent, in ns. */
static uint64_t peer_patience(const struct peer *peer)
{
	const struct sm_config *config = peer->ha->core->config;
	uint64_t ms = config->sminfo_polling_timeout * (config->polling_retry_number + 1);

	return peer->is_weft ? WEFT_PATIENCE : MAX(MIN(ms, UINT32_MAX) * NS_PER_MS, WEFT_PATIENCE);
}

struct port *peer_locate(struct peer *peer)
{
	struct port *port = fabric_find_port(subnet_fabric(peer->ha->subnet), peer->info.guid);
	const struct port *sm_port = subnet_fabric(peer->ha->subnet)->sm_port;
	struct smp_route route = { 0 };

	if (port && discovery_knows(port->node) && discovery_route(port, &route)) {
		peer->route = route;
		peer->lid = port->info.lid;
		peer->has_our_m_key = sm_port->info.m_key && sm_port->info.sm_lid == peer->lid;
		snprintf(peer->name, sizeof(peer->name), "%s", port->node->name);
	}
	return port;
}

/* The port by which the peer's route leaves @node as its hop number @hop, or NULL. */
static struct port *exit_of(const struct peer *peer, struct node *node, unsigned hop)
{
	const struct dr_path *path = &peer->route.path;

	return hop <= path->hops && path->ports[hop] <= node->num_ports ?
		       &node->ports[path->ports[hop]] :
		       NULL;
}

/*
 * Reads each node on the way. If a cable has failed, the model gets another route or loses the
 * peer. A check of PortStateChange would not do, since the master clears that.
 */
static void inquire(struct peer *peer)
{
	struct peers *peers = peer->ha->peers;
	struct port *at = subnet_fabric(peer->ha->subnet)->sm_port;
	uint64_t now = loop_now(peer->ha->core->loop);

	if (now < peers->next_inquiry || !subnet_is_explored(peer->ha->subnet))
		return;
	peers->next_inquiry = now + POLL_INTERVAL;
	for (unsigned hop = 1; at; hop++) {
		struct port *out = exit_of(peer, at->node, hop);

		discovery_poll(at->node, out ? POLL_PORTS : POLL_SELF);
		at = out ? out->peer : NULL;
	}
}

/* Whether the peer is missing from the model only because something on its way did not answer. */
static bool is_hidden(const struct peer *peer)
{
	const struct port *at = subnet_fabric(peer->ha->subnet)->sm_port;

	for (unsigned hop = 1; at; hop++) {
		const struct port *out = exit_of(peer, at->node, hop);

		if (!discovery_knows(at->node) ||
		    (out && discovery_port_fault(out) == FAULT_SILENT))
			return true;
		at = out ? out->peer : NULL;
	}
	return false;
}

static void note_silence(struct peer *peer)
{
	const struct port *port = peer_locate(peer),
			  *sm_port = subnet_fabric(peer->ha->subnet)->sm_port;

	/* One that has never answered is taken for the master if its port or ours says so. */
	if (peer->presence == PEER_UNASKED && port && peer->lid &&
	    (peer->lid == port->info.sm_lid || peer->lid == sm_port->info.sm_lid))
		peer->info.state = SM_MASTER;
	if (peer->presence <= PEER_ANSWERING) {
		peer->presence = PEER_SILENT;
		peer->silent_since = peer->asked_at;
	}
	if (peer->presence == PEER_SILENT && !core_may_write(peer->ha->core))
		inquire(peer);
	else if (port)
		discovery_poll(port->node, POLL_SELF);
}

static bool was_master(const struct peer *peer)
{
	return peer->info.state == SM_MASTER || (peer->is_successor && peer->ha->vacant);
}

static void note_gone(struct peer *peer)
{
	const struct port *port = peer_locate(peer);

	if (peer->presence != PEER_GONE && was_master(peer))
		journal(peer->ha->core, LOG_WARNING, "master_lost", port, NULL,
			"the master on %s is no longer running", peer_label(peer).text);
	/* The refusal may be that of another host, if a cable on the way has just been moved. */
	peer->has_last_chance |= peer->presence != PEER_GONE;
	peer->ha->overwritten |= peer->presence == PEER_UNASKED && !core_may_write(peer->ha->core);
	peer->presence = PEER_GONE;
	peer->info.state = SM_NOT_ACTIVE;
	peer->is_weft = peer->is_successor = false;
	if (port)
		discovery_poll(port->node, POLL_SELF);
}

/* The model may have its port from while it was gone, and would be taken as proof of its end. */
static void note_sign_of_life(struct peer *peer)
{
	const struct port *port = peer->presence == PEER_GONE ? peer_locate(peer) : NULL;

	if (port)
		discovery_poll(port->node, POLL_SELF);
}

/* The place that has @guid, or else the one that has been in use longest. */
static struct stranger *place_for_stranger(struct peers *peers, uint64_t guid)
{
	struct stranger *oldest = peers->strangers;

	for (size_t i = 0; i < ARRAY_SIZE(peers->strangers); i++) {
		if (peers->strangers[i].guid == guid)
			return &peers->strangers[i];
		if (peers->strangers[i].until < oldest->until)
			oldest = &peers->strangers[i];
	}
	return oldest;
}

static void note_answer(struct peer *peer, const void *wire)
{
	struct ha *ha = peer->ha;
	struct stranger *stranger = place_for_stranger(ha->peers, peer->info.guid);
	struct sm_info info;

	note_sign_of_life(peer);
	if (stranger->guid == peer->info.guid)
		stranger->until = 0;
	sm_info_decode(wire, &info);
	/* It has restarted, and may be another program now. */
	if (info.activity < peer->info.activity) {
		peer->is_weft = false;
		replica_forget_peer(ha->replica, peer);
	}
	if (info.activity != peer->info.activity || info.state != peer->info.state ||
	    info.state != SM_MASTER || peer->presence != PEER_LOST)
		peer->presence = PEER_ANSWERING;
	if (info.activity != peer->info.activity || info.state != peer->info.state ||
	    !peer->active_at)
		peer->active_at = loop_now(ha->core->loop);
	peer->trust = !peers_allow(ha->peers, peer->info.guid) ? PEER_NOT_ALLOWED :
		      core_self(ha->core)->sm_key && info.sm_key != core_self(ha->core)->sm_key ?
								 PEER_OTHER_KEY :
								 PEER_TRUSTED;
	if (core_is_observer(ha->core))
		peer->trust = PEER_TRUSTED;
	peer->is_successor &= info.state != SM_MASTER && core_self(ha->core)->state != SM_MASTER;
	peer->info.activity = info.activity;
	peer->info.priority = info.priority;
	peer->info.state = info.state <= SM_MASTER ? info.state : SM_NOT_ACTIVE;
	exchange_note_answer(ha->exchange, peer, wire);
}

static void on_poll(const struct smp_request *request, const struct smp_reply *reply)
{
	struct peer *peer = request->arg, before = *peer;
	struct sm_info info;

	peer->poll = NULL;
	peer->awaited = false;
	stall_check(peer->ha);
	if (reply->data)
		sm_info_decode(reply->data, &info);
	if (reply->data && info.guid == peer->info.guid)
		note_answer(peer, reply->data);
	else if (reply->data || reply->error)
		note_silence(peer);
	else
		note_gone(peer);
	if (peer->presence != before.presence)
		keeper_note_progress(peer->ha->keeper);
	if (peer->has_news)
		peer_poll_soon(peer);
	if (before.awaited || peer->stamp.id != before.stamp.id ||
	    peer->stamp.flags != before.stamp.flags || peer->presence != before.presence ||
	    peer->trust != before.trust || peer->info.state != before.info.state ||
	    peer->info.priority != before.info.priority)
		core_post(peer->ha->core, CHANGE_ROUND_DUE);
}

static bool locate_polled(const struct smp_request *request, struct smp_route *route)
{
	struct peer *peer = request->arg;

	peer_locate(peer);
	*route = peer->route;
	return route->path.hops || peer->info.guid == core_self(peer->ha->core)->guid;
}

static void poll_peer(struct peer *peer)
{
	struct smp_request request = {
		.locate = locate_polled,
		.done = on_poll,
		.arg = peer,
		.method = UMAD_METHOD_GET,
		.attribute = UMAD_SM_ATTR_SM_INFO,
	};
	struct sm_info self = stall_self_for_others(peer->ha);

	if (peer->poll)
		return;
	/* It says who asks, which makes up for a lost trap. Not the key: anyone can set IsSM. */
	self.sm_key = 0;
	if (!core_is_observer(peer->ha->core)) {
		sm_info_encode(&self, request.data);
		exchange_stamp_poll(peer->ha->exchange, request.data);
	}
	peer->has_news = false;
	peer->asked_at = loop_now(peer->ha->core->loop);
	peer->poll = smp_submit(peer->ha->peers->queue, &request);
}

void peer_poll_soon(struct peer *peer)
{
	peer->has_news = true;
	poll_peer(peer);
}

static void lose_patience(struct peer *peer, uint64_t now)
{
	bool is_silent = peer->presence == PEER_SILENT, is_master = peer->info.state == SM_MASTER;
	uint64_t since = is_silent ? peer->silent_since : peer->active_at;

	if (!is_silent && !(peer->presence == PEER_ANSWERING && is_master))
		return;
	/* An answer is judged by when it was asked for, since the next may be on its way. */
	if ((is_silent ? now : peer->asked_at) < since + peer_patience(peer))
		return;
	peer->presence = PEER_LOST;
	peer->has_last_chance = is_master;
	if (is_master)
		journal(peer->ha->core, LOG_WARNING, "master_lost", peer_locate(peer), NULL,
			"the master on %s has %s for %u s", peer_label(peer).text,
			is_silent ? "not answered" : "shown no activity",
			(unsigned)(peer_patience(peer) / NS_PER_SEC));
	core_post(peer->ha->core, CHANGE_ROUND_DUE);
}

static uint64_t poll_interval(const struct peer *peer)
{
	if (peer->presence == PEER_LOST || peer->trust != PEER_TRUSTED)
		return LOST_INTERVAL;
	return peer->info.state == SM_MASTER || peer->ha->vacant ? 0 : STANDBY_INTERVAL;
}

void peers_tick(struct peers *peers)
{
	uint64_t now = loop_now(peers->ha->core->loop);

	for_each_peer(peer, peers) {
		bool is_late = peer->poll && now - peer->asked_at >= ROLE_TICK / 2;

		if (is_late && peer->presence == PEER_ANSWERING && peer->info.state == SM_MASTER &&
		    !core_may_write(peers->ha->core))
			inquire(peer);
		if (peer->presence == PEER_SILENT || !peer->poll)
			lose_patience(peer, now);
		if (now - peer->asked_at + ROLE_TICK / 2 >= poll_interval(peer))
			poll_peer(peer);
	}
}

void peer_await(struct peer *peer)
{
	cancel_poll(peer);
	poll_peer(peer);
	peer->awaited = peer->trust != PEER_NOT_ALLOWED;
}

void peers_ask_all(struct peers *peers)
{
	for_each_peer(peer, peers)
		if (peer->presence == PEER_ANSWERING)
			peer_await(peer);
}

void peers_ask_by_new_routes(struct peers *peers)
{
	peers_ask_all(peers);
	for_each_peer(peer, peers) {
		if (peer->has_last_chance)
			peer_await(peer);
		peer->has_last_chance = false;
	}
}

bool peers_are_awaited(const struct peers *peers)
{
	for_each_peer(peer, peers)
		if (peer->awaited)
			return true;
	return false;
}

void peers_excuse(struct peers *peers, uint64_t stall)
{
	uint64_t now = loop_now(peers->ha->core->loop);

	for_each_peer(peer, peers) {
		peer->silent_since = MIN(peer->silent_since + stall, now);
		peer->active_at = MIN(peer->active_at + stall, now);
		/* Whatever is queued for us is old, and anyone may have become master since. */
		peer_await(peer);
	}
}

void peer_note_resigned(struct peer *peer)
{
	cancel_poll(peer);
	peer->info.state = SM_NOT_ACTIVE;
	peer->awaited = false;
	poll_peer(peer);
}

void peers_hear_of(struct peers *peers, const struct sm_info *rumour)
{
	struct ha *ha = peers->ha;
	struct peer *peer = peers_find(peers, rumour->guid);
	struct port *port = fabric_find_port(subnet_fabric(ha->subnet), rumour->guid);
	uint64_t now = loop_now(ha->core->loop);

	if (peer)
		note_sign_of_life(peer);
	if (peer && (peer->presence != PEER_ANSWERING || peer->info.state != rumour->state ||
		     peer->info.priority != rumour->priority))
		poll_peer(peer);
	if (peer || !rumour->guid || rumour->guid == core_self(ha->core)->guid)
		return;
	*place_for_stranger(peers, rumour->guid) =
		(struct stranger){ rumour->guid, now + WEFT_PATIENCE };
	inheritance_review(ha->inheritance);
	if (now < peers->next_search)
		return;
	peers->next_search = now + POLL_INTERVAL;
	if (port && (!port->num || port->peer)) {
		discovery_poll(port->node, POLL_SELF);
	} else {
		subnet_sweep_soon(ha->subnet);
		ha->outdated = true;
	}
}

static bool has_stranger(const struct peers *peers, bool only_lacking)
{
	for (size_t i = 0; i < ARRAY_SIZE(peers->strangers); i++) {
		uint64_t guid = peers->strangers[i].guid;

		if (loop_now(peers->ha->core->loop) < peers->strangers[i].until &&
		    (!only_lacking || (peers_allow(peers, guid) && !peers_find(peers, guid))))
			return true;
	}
	return false;
}

bool peers_have_stranger(const struct peers *peers)
{
	return has_stranger(peers, false);
}

bool peers_lack_stranger(const struct peers *peers)
{
	return has_stranger(peers, true);
}

static bool is_connected(const struct port *port)
{
	return port && (!port->num || port->peer);
}

static const char *evidence_of_end(struct peer *peer)
{
	const struct port *port = peer_locate(peer);

	if (!is_connected(port))
		return is_hidden(peer) ? NULL : "is no longer connected";
	return port_has(port, CAP_IS_SM) || !discovery_knows(port->node) ? NULL :
									   "is no longer running";
}

static void add_peer(struct peers *peers, uint64_t guid)
{
	struct peer *peer = xcalloc(1, sizeof(*peer));

	peer->ha = peers->ha;
	peer->info.guid = guid;
	peer->awaited = peers_allow(peers, guid);
	peer->trust = peer->awaited ? PEER_TRUSTED : PEER_NOT_ALLOWED;
	TAILQ_INSERT_TAIL(&peers->list, peer, link);
	peer_locate(peer);
	poll_peer(peer);
}

static void add_new_peers(struct peers *peers)
{
	const struct fabric *fabric = subnet_fabric(peers->ha->subnet);
	struct node_set touched = subnet_touched(peers->ha->subnet, &peers->cursor);

	for_each_node(node, &touched) {
		for_each_port(port, node) {
			if (!is_end_port(port))
				break;
			if (port_has(port, CAP_IS_SM) &&
			    (port != fabric->sm_port || core_is_observer(peers->ha->core)) &&
			    is_connected(port) && !peers_find(peers, port->guid))
				add_peer(peers, port->guid);
		}
	}
	node_set_clear(&touched);
}

/* One that was hidden, or behind a silent node, may have been master on its side all along. */
static void note_reach(struct peer *peer)
{
	const struct port *port = peer_locate(peer);
	bool is_out = !is_connected(port) || discovery_is_failing(port->node);

	if (peer->was_out_of_reach && !is_out)
		peer_await(peer);
	peer->was_out_of_reach = is_out;
}

void peers_refresh(struct peers *peers)
{
	struct peer *next;

	add_new_peers(peers);
	for (struct peer *peer = TAILQ_FIRST(&peers->list); peer; peer = next) {
		const char *evidence = evidence_of_end(peer);

		next = TAILQ_NEXT(peer, link);
		if (!evidence) {
			note_reach(peer);
			continue;
		}
		if (was_master(peer) && peer->presence != PEER_LOST)
			journal(peers->ha->core, LOG_WARNING, "master_lost", peer_locate(peer),
				NULL, "the master on %s %s", peer_label(peer).text, evidence);
		drop_peer(peers, peer);
	}
}

/*
 * A manager that is not master yet does not fight a master with another key if its own is the
 * default, which proves nothing, or if that master is evidently the site's, as while sm_key
 * changes.
 */
static bool counts(const struct peer *peer)
{
	const struct sm_info *self = core_self(peer->ha->core);

	if (peer->presence >= PEER_LOST || !peers_allow(peer->ha->peers, peer->info.guid))
		return false;
	return peer->trust != PEER_OTHER_KEY ||
	       ((self->sm_key == KEYRING_DEFAULT_KEY || peer->has_our_m_key) &&
		self->state != SM_MASTER && peer->info.state == SM_MASTER);
}

struct ballot peers_ballot(struct peers *peers)
{
	struct ballot ballot = { .self = *core_self(peers->ha->core) };

	for_each_peer(peer, peers) {
		if (!counts(peer))
			continue;
		peers->remote_sms = xgrow(peers->remote_sms, &peers->capacity,
					  ballot.num_remote_sms + 1, sizeof(*peers->remote_sms));
		peers->remote_sms[ballot.num_remote_sms++] =
			(struct remote_sm){ .info = peer->info,
					    .is_weft = peer->is_weft,
					    .silent = peer->presence == PEER_SILENT };
	}
	ballot.remote_sms = peers->remote_sms;
	return ballot;
}
