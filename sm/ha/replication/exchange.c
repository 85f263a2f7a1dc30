/* Stamps polls and answers, serves our policy, and reads one peer's at a time. */
#include "sm/ha/replication/exchange.h"

#include <infiniband/umad_types.h>
#include <string.h>

#include "sm/ha/replication/difference.h"
#include "sm/ha/replication/known.h"
#include "sm/ha/replication/snapshot.h"
#include "sm/ha/role.h"
#include "sm/subnet/keys.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

#define STAMP_OFFSET 24
#define MARK_POLL    0x5766743f
#define MARK_ANSWER  0x57667421

#define SECTION "policy"

/* VL15 has no flow control. */
#define WINDOW 2
/* Reads that time out, beyond the SMP client's retries, before a reading fails. */
#define MOST_TIMEOUTS 3
#define RETRY_TIME    NS_PER_SEC
/* A snapshot of up to this size is read by its chunks. */
#define SMALL_SNAPSHOT 4096

/*
 * A standby that is cut off notices within this. Until then it trusts that it has every act, and
 * would undo one if the cable were mended and the master then died. So acts wait.
 */
#define CUT_OFF_TIME (2 * NS_PER_SEC)

struct request {
	struct exchange *exchange;
	struct smp_transaction *transaction;
	struct byte_range range;
};

struct exchange {
	struct ha *ha;
	struct bound_section sections[3];
	struct snapshot *own;
	struct policy *announced, *previous;
	struct packer offered; /* the difference from the previous one */
	uint64_t offered_as;
	uint8_t announced_flags;
	struct peer *source; /* that is being read */
	struct stamp wanted;
	struct snapshot_reading reading;
	struct policy *base; /* ours, while it is the difference from it that is read */
	uint8_t difference[DIFFERENCE_MAX_SIZE];
	uint32_t difference_asked;
	struct request requests[WINDOW];
	unsigned outstanding, timeouts;
	uint64_t cut_off_until; /* 0 unless a peer has just been cut off */
};

static uint64_t id_of(const struct policy *policy)
{
	return policy ? policy->id : 0;
}

static uint64_t own_id(const struct exchange *exchange)
{
	return id_of(keeper_latest(exchange->ha->keeper));
}

static uint64_t policy_changes(void *arg)
{
	return own_id(arg);
}

static void export_policy(void *arg, struct packer *out)
{
	const struct policy *policy = keeper_latest(((struct exchange *)arg)->ha->keeper);

	if (policy)
		pack_bytes(out, policy->text, policy->size);
}

static const struct snapshot *own_snapshot(struct exchange *exchange)
{
	if (!exchange->own || !snapshot_is_current(exchange->sections, exchange->own)) {
		snapshot_release(exchange->own);
		exchange->own = snapshot_take(exchange->sections, NULL);
	}
	return exchange->own;
}

static uint8_t own_flags(const struct exchange *exchange)
{
	const struct keeper *keeper = exchange->ha->keeper;

	return (keeper_has_stored(keeper) ? STAMP_STORED :
		keeper_trouble(keeper)	  ? STAMP_CANNOT_STORE :
					    0) |
	       (known_latest_is_applied(exchange->ha) ? STAMP_APPLIED : 0) |
	       keeper_doubt(keeper) << STAMP_DOUBT_SHIFT;
}

static struct packer begin_stamp(const struct exchange *exchange, uint32_t mark)
{
	struct packer out = { 0 };

	pack_number(&out, mark, 4);
	pack_number(&out, own_flags(exchange), 1);
	pack_number(&out, own_id(exchange), 8);
	return out;
}

static void put_stamp(struct packer *out, uint8_t data[SMP_DATA_SIZE])
{
	memset(data + STAMP_OFFSET, 0, SMP_DATA_SIZE - STAMP_OFFSET);
	memcpy(data + STAMP_OFFSET, out->data, out->size);
	free(out->data);
}

static struct unpacker stamp_in(const uint8_t *data)
{
	return (struct unpacker){ .at = data + STAMP_OFFSET, .left = SMP_DATA_SIZE - STAMP_OFFSET };
}

void exchange_stamp_poll(struct exchange *exchange, uint8_t data[SMP_DATA_SIZE])
{
	struct packer out = begin_stamp(exchange, MARK_POLL);

	put_stamp(&out, data);
}

bool exchange_is_stamped(const struct mad_message *poll)
{
	struct unpacker in = stamp_in(smp_payload(poll));

	return unpack_number(&in, 4) == MARK_POLL;
}

void exchange_stamp_answer(struct exchange *exchange, const struct mad_message *poll,
			   uint8_t data[SMP_DATA_SIZE])
{
	const struct snapshot *snapshot = own_snapshot(exchange);
	struct packer out = begin_stamp(exchange, MARK_ANSWER);
	const struct subnet *subnet = exchange->ha->subnet;

	pack_number(&out, snapshot->index_size, 3);
	pack_number(&out, snapshot->size, 4);
	pack_number(&out, snapshot->digest, 8);
	/* With a signature, one who lacks the M_Key could try guesses at it undisturbed. */
	pack_number(&out,
		    keys_accept(subnet, smp_m_key(poll), true) ?
			    keys_sign(subnet, own_id(exchange)) :
			    0,
		    8);
	pack_number(&out, known_own_folder(exchange->ha), 4);
	put_stamp(&out, data);
}

bool exchange_poll_differs(const struct exchange *exchange, const struct mad_message *poll)
{
	struct unpacker in = stamp_in(smp_payload(poll));

	return unpack_number(&in, 4) == MARK_POLL &&
	       (unpack_number(&in, 1) >> STAMP_DOUBT_SHIFT != keeper_doubt(exchange->ha->keeper) ||
		unpack_number(&in, 8) != own_id(exchange));
}

/* Anyone can forge a poll, so it is only a reason to ask. */
void exchange_note_poll(struct exchange *exchange, const struct mad_message *poll, uint64_t sender)
{
	struct peer *peer = peers_find(exchange->ha->peers, sender);
	struct unpacker in = stamp_in(smp_payload(poll));

	if (peer && peer->stamp.is_present && unpack_number(&in, 4) == MARK_POLL &&
	    (unpack_number(&in, 1) != peer->stamp.flags || unpack_number(&in, 8) != peer->stamp.id))
		peer_poll_soon(peer);
}

void exchange_note_answer(struct exchange *exchange, struct peer *peer, const uint8_t *data)
{
	struct stamp *stamp = &peer->stamp, before = *stamp;
	struct unpacker in = stamp_in(data);
	uint64_t signature;

	if (unpack_number(&in, 4) != MARK_ANSWER || peer->trust != PEER_TRUSTED) {
		*stamp = (struct stamp){ 0 };
		return;
	}
	stamp->is_present = true;
	stamp->flags = unpack_number(&in, 1);
	stamp->id = unpack_number(&in, 8);
	stamp->index_size = unpack_number(&in, 3);
	stamp->size = unpack_number(&in, 4);
	stamp->digest = unpack_number(&in, 8);
	signature = keys_sign(exchange->ha->subnet, stamp->id);
	stamp->is_signed = signature == unpack_number(&in, 8) || !signature;
	stamp->folder = unpack_number(&in, 4);
	if (exchange_is_in_step(exchange, peer) && stamp->flags & STAMP_APPLIED &&
	    peer->info.state == SM_MASTER && core_self(exchange->ha->core)->state != SM_MASTER)
		known_note_applied(exchange->ha);
	known_note_answer(exchange->ha, peer, !before.is_present);
	if (stamp->digest != before.digest)
		stamp->failed_at = 0;
	if (stamp->id != before.id || stamp->flags != before.flags)
		keeper_note_progress(exchange->ha->keeper);
	exchange_review(exchange);
}

/* Empty if nothing is on offer under that digest. */
static struct unpacker find_offer(struct exchange *exchange, uint64_t digest)
{
	const struct snapshot *snapshot = own_snapshot(exchange);
	const struct policy *base = exchange->previous;

	if (digest == snapshot->digest)
		return (struct unpacker){ .at = snapshot->bytes, .left = snapshot->size };
	if (!base || digest != hash_number(snapshot->digest, base->id))
		return (struct unpacker){ 0 };
	if (exchange->offered_as != digest) {
		exchange->offered.size = 0;
		exchange->offered_as = digest;
		difference_make((const uint8_t *)base->text, base->size,
				snapshot->bytes + snapshot->index_size,
				snapshot->size - snapshot->index_size, &exchange->offered);
	}
	return (struct unpacker){ .at = exchange->offered.data, .left = exchange->offered.size };
}

void exchange_answer_read(struct exchange *exchange, const struct mad_message *request,
			  const struct sm_info *sender)
{
	uint32_t offset = request->header.modifier - EXCHANGE_READ;
	struct unpacker in = stamp_in(smp_payload(request));
	struct ha *ha = exchange->ha;
	uint8_t data[SMP_DATA_SIZE] = { 0 };
	bool is_peer = sender->sm_key == core_self(ha->core)->sm_key &&
		       peers_allow(ha->peers, sender->guid);
	struct unpacker offer =
		is_peer ? find_offer(exchange, unpack_number(&in, 8)) : (struct unpacker){ 0 };
	bool is_valid = offset < offer.left;

	if (is_valid) {
		memcpy(data, offer.at + offset, MIN(offer.left - offset, sizeof(data)));
		keeper_note_progress(ha->keeper);
		if (handover_is_target(ha->handover, sender->guid))
			handover_note_progress(ha->handover);
	}
	mad_endpoint_reply(ha->core->endpoint, request,
			   is_valid ? 0 : UMAD_STATUS_INVALID_ATTR_VALUE, data);
}

/* Only one manager merges, so that merging comes to an end. */
static bool may_merge(const struct exchange *exchange)
{
	return core_may_write(exchange->ha->core);
}

static uint64_t pairing_of(const struct exchange *exchange, uint64_t id)
{
	return hash_number(hash_number(id, own_id(exchange)), may_merge(exchange));
}

static bool has_news(const struct exchange *exchange, const struct peer *peer)
{
	const struct stamp *stamp = &peer->stamp;

	return peer->presence == PEER_ANSWERING && stamp->is_signed && stamp->id &&
	       stamp->id != own_id(exchange) && stamp->id != id_of(exchange->previous) &&
	       stamp->considered != pairing_of(exchange, stamp->id);
}

static void cancel_reads(struct exchange *exchange)
{
	for (struct request *at = exchange->requests; at < exchange->requests + WINDOW; at++) {
		if (at->transaction)
			smp_cancel(at->transaction);
		at->transaction = NULL;
	}
	exchange->outstanding = exchange->timeouts = 0;
	policy_release(exchange->base);
	exchange->base = NULL;
}

static void stop_reading(struct exchange *exchange)
{
	cancel_reads(exchange);
	snapshot_reading_clear(&exchange->reading);
	exchange->source = NULL;
	core_post(exchange->ha->core, CHANGE_ROUND_DUE);
}

/* A peer whose snapshot has changed meanwhile has not failed, and its new one is waited for. */
static void fail(struct exchange *exchange)
{
	struct peer *peer = exchange->source;

	stop_reading(exchange);
	if (peer->stamp.digest == exchange->wanted.digest)
		peer->stamp.failed_at = loop_now(exchange->ha->core->loop);
	peer_await(peer);
}

static void finish_reading(struct exchange *exchange)
{
	const struct snapshot *snapshot = exchange->reading.snapshot;
	size_t size = 0;
	const void *text =
		snapshot_is_intact(snapshot) ? snapshot_section(snapshot, SECTION, &size) : NULL;
	struct error unused;

	if (!text) {
		fail(exchange);
		return;
	}
	exchange->source->stamp.failed_at = 0;
	exchange->source->stamp.considered = pairing_of(exchange, exchange->wanted.id);
	snapshot_import(&exchange->sections[1], snapshot, NULL, &unused);
	keeper_offer(exchange->ha->keeper,
		     &(struct policy_offer){ text, size, exchange->wanted.id, may_merge(exchange),
					     stamp_doubt(&exchange->wanted) });
	stop_reading(exchange);
}

static bool locate_source(const struct smp_request *request, struct smp_route *route)
{
	struct peer *peer = ((struct request *)request->arg)->exchange->source;

	peer_locate(peer);
	*route = peer->route;
	return route->path.hops;
}

static void on_read(const struct smp_request *sent, const struct smp_reply *reply);

static void send_read(struct request *request)
{
	struct exchange *exchange = request->exchange;
	struct smp_request smp = { .locate = locate_source,
				   .done = on_read,
				   .arg = request,
				   .method = UMAD_METHOD_GET,
				   .attribute = UMAD_SM_ATTR_SM_INFO,
				   .modifier = EXCHANGE_READ + request->range.offset };
	uint64_t digest = exchange->wanted.digest;
	struct packer out = { 0 };

	sm_info_encode(core_self(exchange->ha->core), smp.data);
	pack_number(&out, exchange->base ? hash_number(digest, exchange->base->id) : digest, 8);
	put_stamp(&out, smp.data);
	exchange->outstanding++;
	request->transaction = smp_submit(exchange->ha->peers->queue, &smp);
}

static void read_chunks(struct exchange *exchange)
{
	if (!exchange->outstanding &&
	    !snapshot_reading_advance(&exchange->reading, own_snapshot(exchange))) {
		fail(exchange);
		return;
	}
	for (struct request *at = exchange->requests; at < exchange->requests + WINDOW; at++) {
		if (at->transaction)
			continue;
		at->range = snapshot_reading_next(&exchange->reading, SMP_DATA_SIZE);
		if (at->range.size)
			send_read(at);
	}
	if (!exchange->outstanding)
		finish_reading(exchange);
}

/* Its first read tells its size. */
static void read_difference(struct exchange *exchange)
{
	struct unpacker in = { .at = exchange->difference, .left = sizeof(exchange->difference) };
	struct snapshot *snapshot = exchange->reading.snapshot;
	uint32_t size = unpack_number(&in, 4);
	bool is_read;

	size = MIN(size, sizeof(exchange->difference));
	for (struct request *at = exchange->requests; at < exchange->requests + WINDOW; at++) {
		if (at->transaction ||
		    (exchange->difference_asked && exchange->difference_asked >= size))
			continue;
		at->range = (struct byte_range){ exchange->difference_asked, SMP_DATA_SIZE };
		exchange->difference_asked += SMP_DATA_SIZE;
		send_read(at);
	}
	if (exchange->outstanding)
		return;
	is_read = difference_apply((const uint8_t *)exchange->base->text, exchange->base->size,
				   (struct unpacker){ .at = exchange->difference, .left = size },
				   snapshot->bytes + snapshot->index_size,
				   snapshot->size - snapshot->index_size);
	(is_read ? finish_reading : fail)(exchange);
}

static void go_on(struct exchange *exchange)
{
	(exchange->base ? read_difference : read_chunks)(exchange);
}

static void on_read(const struct smp_request *sent, const struct smp_reply *reply)
{
	struct request *request = sent->arg;
	struct exchange *exchange = request->exchange;

	request->transaction = NULL;
	exchange->outstanding--;
	if (reply->data) {
		uint8_t *to =
			exchange->base ? exchange->difference : exchange->reading.snapshot->bytes;

		memcpy(to + request->range.offset, reply->data, request->range.size);
		go_on(exchange);
	} else if (exchange->base && !reply->error) {
		cancel_reads(exchange);
		read_chunks(exchange);
	} else if (reply->error && exchange->source->presence == PEER_ANSWERING &&
		   exchange->timeouts++ < MOST_TIMEOUTS) {
		send_read(request);
	} else {
		fail(exchange);
	}
}

static void start_reading(struct exchange *exchange, struct peer *peer)
{
	const struct stamp *stamp = &peer->stamp;

	exchange->source = peer;
	exchange->wanted = *stamp;
	if (stamp->size > SMALL_SNAPSHOT && !stamp->failed_at)
		exchange->base = policy_hold(keeper_latest(exchange->ha->keeper));
	exchange->difference_asked = 0;
	memset(exchange->difference, 0, SMP_DATA_SIZE);
	if (snapshot_reading_begin(&exchange->reading, stamp->digest, stamp->index_size,
				   stamp->size))
		go_on(exchange);
	else
		fail(exchange);
}

static void announce(struct exchange *exchange)
{
	if (id_of(exchange->announced) == own_id(exchange) &&
	    exchange->announced_flags == own_flags(exchange))
		return;
	if (id_of(exchange->announced) != own_id(exchange)) {
		policy_release(exchange->previous);
		exchange->previous = exchange->announced;
		exchange->announced = policy_hold(keeper_latest(exchange->ha->keeper));
	}
	exchange->announced_flags = own_flags(exchange);
	for_each_peer(peer, exchange->ha->peers)
		if (peer->stamp.is_present && peer->presence == PEER_ANSWERING)
			peer_poll_soon(peer);
}

void exchange_review(struct exchange *exchange)
{
	uint64_t now = loop_now(exchange->ha->core->loop);

	announce(exchange);
	if (exchange->cut_off_until && now >= exchange->cut_off_until) {
		exchange->cut_off_until = 0;
		keeper_note_progress(exchange->ha->keeper);
	}
	for_each_peer(peer, exchange->ha->peers) {
		if (exchange->source || keeper_is_catching_up(exchange->ha->keeper))
			return;
		if (has_news(exchange, peer) &&
		    (!peer->stamp.failed_at || now - peer->stamp.failed_at >= RETRY_TIME))
			start_reading(exchange, peer);
	}
}

bool exchange_is_pending(const struct exchange *exchange)
{
	for_each_peer(peer, exchange->ha->peers)
		if (has_news(exchange, peer) && !peer->stamp.failed_at)
			return true;
	return keeper_is_catching_up(exchange->ha->keeper);
}

bool exchange_is_in_step(const struct exchange *exchange, const struct peer *peer)
{
	return peer->stamp.id && peer->stamp.id == own_id(exchange);
}

void exchange_forget_peer(struct exchange *exchange, const struct peer *peer)
{
	if (exchange->source == peer)
		stop_reading(exchange);
	if (peer->stamp.is_present &&
	    !fabric_find_port(subnet_fabric(exchange->ha->subnet), peer->info.guid))
		exchange->cut_off_until = loop_now(exchange->ha->core->loop) + CUT_OFF_TIME;
}

static bool is_behind(void *arg)
{
	const struct exchange *exchange = arg;

	if (exchange->cut_off_until)
		return true;
	for_each_peer(peer, exchange->ha->peers)
		if (peer->stamp.is_present && peer->presence == PEER_ANSWERING &&
		    (!exchange_is_in_step(exchange, peer) ||
		     !(peer->stamp.flags & (STAMP_STORED | STAMP_CANNOT_STORE))))
			return true;
	return false;
}

/* NULL if it has stored our policy. */
static const char *why_lacking(const struct exchange *exchange, const struct peer *peer)
{
	if (exchange_is_in_step(exchange, peer))
		return peer->stamp.flags & STAMP_STORED ? NULL : "cannot store it";
	if (!peer->stamp.is_present && peer->presence == PEER_ANSWERING)
		return peer->is_weft ? "runs an earlier release" :
				       "is not Weft, or has another sm_key";
	if (peer->presence != PEER_ANSWERING)
		return "is out of reach";
	return peer->stamp.is_signed ? "has not taken it" : "has another m_key";
}

static json_t *list_lacking(void *arg)
{
	const struct exchange *exchange = arg;
	json_t *lacking = json_array();

	for_each_peer(peer, exchange->ha->peers)
		if (why_lacking(exchange, peer))
			json_array_append_new(
				lacking, json_pack("{s:o, s:o, s:s}", "name", json_line(peer->name),
						   "guid", json_guid(peer->info.guid), "reason",
						   why_lacking(exchange, peer)));
	known_list_absent(exchange->ha, lacking);
	return lacking;
}

struct exchange *exchange_create(struct ha *ha)
{
	static const struct replicated_section section = { .name = SECTION,
							   .changes = policy_changes,
							   .export = export_policy };
	struct exchange *exchange = xcalloc(1, sizeof(*exchange));

	exchange->ha = ha;
	known_load(ha);
	core_register_section(ha->core, &known_section, ha);
	exchange->sections[0] = (struct bound_section){ &section, exchange };
	exchange->sections[1] = (struct bound_section){ &known_section, ha };
	for (size_t i = 0; i < WINDOW; i++)
		exchange->requests[i].exchange = exchange;
	keeper_set_replication(ha->keeper,
			       &(struct replication_view){ is_behind, list_lacking, exchange });
	return exchange;
}

void exchange_destroy(struct exchange *exchange)
{
	snapshot_release(exchange->own);
	policy_release(exchange->announced);
	policy_release(exchange->previous);
	free(exchange->offered.data);
	free(exchange);
}
