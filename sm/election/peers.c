/* SMInfo, sent and received. */
#include "sm/election/peers.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "util/alloc.h"

/* OpenSM may not answer while it routes, and waits about this long for others itself. */
#define PATIENCE (50 * NS_PER_SEC)

struct peer {
	TAILQ_ENTRY(peer) link;
	struct peers *peers;
	struct smp_transaction *poll;
	struct rival rival; /* SM_NOT_ACTIVE if it does not count */
	uint64_t silent_since;
	bool known;
};

struct peers {
	struct manager *sm;
	struct smp_queue *queue;
	TAILQ_HEAD(, peer) list;
	size_t count;
	struct smp_route heir_route;
	struct rival *rivals;
	struct other_manager *others;
	struct log_limit complaints;
};

struct peers *peers_create(struct manager *sm)
{
	struct peers *peers = xcalloc(1, sizeof(*peers));

	peers->sm = sm;
	peers->queue = smp_queue_create(sm->smps, SMP_QUEUE_URGENT);
	TAILQ_INIT(&peers->list);
	return peers;
}

static void drop_peer(struct peers *peers, struct peer *peer)
{
	if (peer->poll)
		smp_cancel(peer->poll);
	TAILQ_REMOVE(&peers->list, peer, link);
	peers->count--;
	free(peer);
}

void peers_destroy(struct peers *peers)
{
	peers_forget(peers);
	smp_queue_destroy(peers->queue);
	free(peers->rivals);
	free(peers->others);
	free(peers);
}

static struct port *port_of(const struct peer *peer)
{
	return fabric_find_port(peer->peers->sm->fabric, peer->rival.info.guid);
}

static bool locate_peer(const struct smp_request *request, struct smp_route *route)
{
	const struct port *port = port_of(request->arg);

	return port && discovery_route(port, route);
}

static void note_silence(struct peer *peer)
{
	struct manager *sm = peer->peers->sm;
	struct port *port = port_of(peer);
	uint64_t now = loop_now(sm->loop);

	if (!peer->rival.silent)
		peer->silent_since = now;
	peer->rival.silent = true;
	/* One that has never answered is taken for the master if our own port says that it is. */
	if (!peer->known && port && port->info.lid &&
	    port->info.lid == sm->fabric->origin->info.sm_lid)
		peer->rival.info.state = SM_MASTER;
	if (now - peer->silent_since >= PATIENCE)
		peer->rival.info.state = SM_NOT_ACTIVE;
}

static void on_poll(const struct smp_request *request, const struct smp_reply *reply)
{
	struct peer *peer = request->arg;
	struct rival *rival = &peer->rival, before = *rival;
	struct port *port = port_of(peer);

	peer->poll = NULL;
	if (reply->error) {
		note_silence(peer);
	} else {
		/* The kernel answers with an error when no manager is running. */
		*rival = (struct rival){ 0 };
		if (reply->data)
			sm_info_decode(reply->data, &rival->info);
		rival->info.guid = before.info.guid;
		rival->info.sm_key = 0;
		if (rival->info.state > SM_MASTER)
			rival->info.state = SM_NOT_ACTIVE;
	}
	if (!reply->data && port)
		discovery_look(port->node, LOOK_SELF);
	if (!peer->known || rival->silent != before.silent ||
	    rival->info.state != before.info.state || rival->info.priority != before.info.priority)
		manager_decide_soon(peer->peers->sm);
	peer->known = true;
}

static void poll_peer(struct peer *peer)
{
	if (peer->poll)
		return;
	peer->poll = smp_submit(peer->peers->queue, &(struct smp_request){
							    .locate = locate_peer,
							    .done = on_poll,
							    .arg = peer,
							    .method = UMAD_METHOD_GET,
							    .attribute = UMAD_SM_ATTR_SM_INFO,
						    });
}

void peers_poll(struct peers *peers)
{
	struct peer *peer;

	TAILQ_FOREACH(peer, &peers->list, link)
		poll_peer(peer);
}

static bool hosts_manager(const struct manager *sm, const struct port *port)
{
	return port && port_is_end(port) && port != sm->fabric->origin &&
	       (!port->num || port->peer) && port_has(port, CAP_IS_SM);
}

static void add_peer(struct peers *peers, uint64_t guid)
{
	struct peer *peer;

	TAILQ_FOREACH(peer, &peers->list, link)
		if (peer->rival.info.guid == guid)
			return;
	peer = xcalloc(1, sizeof(*peer));
	peer->peers = peers;
	peer->rival.info.guid = guid;
	TAILQ_INSERT_TAIL(&peers->list, peer, link);
	peers->count++;
	poll_peer(peer);
}

static void drop_peers(struct peers *peers, bool all)
{
	struct peer *next;

	for (struct peer *peer = TAILQ_FIRST(&peers->list); peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		if (all || !hosts_manager(peers->sm, port_of(peer)))
			drop_peer(peers, peer);
	}
}

void peers_forget(struct peers *peers)
{
	drop_peers(peers, true);
}

void peers_refresh(struct peers *peers)
{
	drop_peers(peers, false);
	for_each_node(node, peers->sm->fabric) {
		for_each_port(port, node) {
			if (!port_is_end(port))
				break;
			if (hosts_manager(peers->sm, port))
				add_peer(peers, port->guid);
		}
	}
}

bool peers_are_known(const struct peers *peers)
{
	const struct peer *peer;

	TAILQ_FOREACH(peer, &peers->list, link)
		if (!peer->known)
			return false;
	return true;
}

size_t peers_rivals(struct peers *peers, const struct rival **rivals)
{
	const struct peer *peer;
	size_t count = 0;

	peers->rivals = xreallocarray(peers->rivals, peers->count, sizeof(*peers->rivals));
	TAILQ_FOREACH(peer, &peers->list, link)
		peers->rivals[count++] = peer->rival;
	*rivals = peers->rivals;
	return count;
}

size_t peers_describe(struct peers *peers, const struct other_manager **others)
{
	const struct peer *peer;
	size_t count = 0;

	peers->others = xreallocarray(peers->others, peers->count, sizeof(*peers->others));
	TAILQ_FOREACH(peer, &peers->list, link) {
		const struct port *port = port_of(peer);

		if (port && peer->known)
			peers->others[count++] =
				(struct other_manager){ peer->rival.info, port->node->name,
							port->info.lid, peer->rival.silent };
	}
	*others = peers->others;
	return count;
}

/* The model is discarded right after a handover, so its route is worked out once and kept. */
static bool locate_heir(const struct smp_request *request, struct smp_route *route)
{
	*route = ((struct peers *)request->arg)->heir_route;
	return true;
}

/* If it is lost, the heir sees that we are no master and takes over by itself. */
static void on_handed_over(const struct smp_request *request, const struct smp_reply *reply)
{
	if (!reply->data)
		log_info("the new master did not confirm the handover");
}

void peers_hand_over(struct peers *peers, const struct rival *heir)
{
	const struct port *port = fabric_find_port(peers->sm->fabric, heir->info.guid);
	struct smp_request request = {
		.locate = locate_heir,
		.done = on_handed_over,
		.arg = peers,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_SM_INFO,
		.modifier = SM_CONTROL_HANDOVER,
	};

	peers->heir_route = (struct smp_route){ 0 };
	sm_info_encode(&peers->sm->self, request.data);
	if (port && discovery_route(port, &peers->heir_route))
		smp_submit(peers->queue, &request);
}

static uint16_t take_control(struct peers *peers, const struct mad_message *request)
{
	struct manager *sm = peers->sm;
	struct sm_info sender;
	bool trusted;

	sm_info_decode(smp_payload(request), &sender);
	trusted = sender.sm_key == sm->self.sm_key;
	if (trusted && request->header.modifier == SM_CONTROL_HANDOVER &&
	    sender.state == SM_MASTER) {
		manager_take_over(sm, sender.guid);
		return 0;
	}
	if (trusted && request->header.modifier == SM_CONTROL_ACKNOWLEDGE &&
	    sender.state == SM_STANDBY)
		return 0;
	if (log_limit_allows(&peers->complaints, loop_now(sm->loop)))
		log_warning("refused SMInfo request %u from 0x%016" PRIx64 ": %s",
			    request->header.modifier, sender.guid,
			    trusted ? "only a master's Handover and its Acknowledge are taken" :
				      "its sm_key is not ours");
	return UMAD_STATUS_INVALID_ATTR_VALUE;
}

void peers_answer(struct peers *peers, const struct mad_message *request)
{
	struct manager *sm = peers->sm;
	bool is_set = request->header.method == UMAD_METHOD_SET;
	uint8_t data[SMP_DATA_SIZE];
	uint16_t status;

	/* The adapter leaves SMInfo to us, and with it the check of the M_Key. */
	if (sm->config->m_key && smp_m_key(request) != sm->config->m_key &&
	    (is_set || sm->config->m_key_protection_level >= 2))
		return;
	status = is_set ? take_control(peers, request) : 0;
	/* The key goes to anyone: OpenSM asks without one, and ignores a manager that hides its
	 * own. */
	sm_info_encode(&sm->self, data);
	mad_endpoint_reply(sm->endpoint, request, status, data);
}
