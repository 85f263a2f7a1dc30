/* The standby's side: takes an offer, reads the index, then the chunks that it lacks. */
#include "sm/ha/replication/private.h"

#include <string.h>

#include "sm/ha/replication/protocol.h"
#include "sm/ha/role.h"
#include "util/alloc.h"

#define WINDOW	   8
#define TIMEOUT_MS 100
/* A first copy takes thousands of reads, and none may fail. */
#define RETRIES 9

struct request {
	struct fetch *fetch;
	struct gmp_transaction *transaction;
	struct byte_range range;
};

struct fetch {
	struct replica *replica;
	struct gmp_client *client;
	struct request requests[WINDOW];
	unsigned outstanding; /* of those */
	struct request receipt;
	struct snapshot_reading reading;
	uint32_t age_ms;
	uint32_t assignments; /* the master's */
};

static void cancel(struct request *request)
{
	if (request->transaction)
		gmp_cancel(request->transaction);
	request->transaction = NULL;
}

void fetch_cancel(struct fetch *fetch)
{
	for (struct request *at = fetch->requests; at < fetch->requests + WINDOW; at++)
		cancel(at);
	cancel(&fetch->receipt);
	snapshot_reading_clear(&fetch->reading);
	fetch->outstanding = 0;
}

static void fail(struct fetch *fetch, const char *why)
{
	fetch_cancel(fetch);
	replica_failed(fetch->replica, "%s", why);
}

static const char *refusal_of(const struct gmp_reply *reply)
{
	if (reply->error)
		return "the master does not answer requests for it";
	switch (reply->message->header.status) {
	case 0:
		return reply->message->length < REPLICATION_PAYLOAD_OFFSET + REPLICATION_PAYLOAD ?
			       "the master's reply is too short" :
			       NULL;
	case REPLICATION_WRONG_KEY:
		return "the master has another sm_key";
	case REPLICATION_NOT_A_PEER:
		return "the master does not take this manager for a standby; check its allowed_sm_guids";
	default:
		return "the master is not offering it";
	}
}

/* Returns whether the round goes on. */
static bool take_reply(struct request *request, const struct gmp_reply *reply)
{
	struct fetch *fetch = request->fetch;
	const char *refusal = refusal_of(reply);

	request->transaction = NULL;
	fetch->outstanding--;
	if (refusal)
		fail(fetch, refusal);
	return !refusal;
}

/* Frees @arguments. */
static void submit(struct request *request, uint16_t attribute, struct packer *arguments,
		   void (*done)(const struct gmp_reply *reply, void *arg))
{
	const struct replica *replica = request->fetch->replica;
	struct gmp_client *client = request->fetch->client;
	struct packer body = { 0 };

	pack_bytes(&body, &(struct umad_rmpp_hdr){ 0 }, sizeof(struct umad_rmpp_hdr));
	pack_number(&body, UMAD_OPENIB_OUI, 4);
	pack_number(&body, core_self(replica->ha->core)->sm_key, 8);
	pack_number(&body, core_self(replica->ha->core)->guid, 8);
	pack_bytes(&body, arguments->data, arguments->size);
	request->fetch->outstanding += request != &request->fetch->receipt;
	request->transaction = gmp_submit(
		client, &(struct gmp_request){
				.to = gmp_address(client, replica->master->lid, replica->sl),
				.body = body.data,
				.length = body.size,
				.method = UMAD_METHOD_GET,
				.attribute = attribute,
				.modifier = request->range.offset,
				.done = done,
				.arg = request,
			});
	free(body.data);
	free(arguments->data);
}

/* No round waits for this. Without it, the master only waits a little longer for us. */
static void on_receipt(const struct gmp_reply *reply, void *arg)
{
	((struct request *)arg)->transaction = NULL;
}

static void send_receipt(struct fetch *fetch, const struct snapshot *imported)
{
	struct packer arguments = { 0 };

	pack_number(&arguments, imported->digest, 8);
	fetch->receipt.range.offset = imported->size;
	submit(&fetch->receipt, REPLICATION_READ, &arguments, on_receipt);
}

static void import(struct fetch *fetch)
{
	struct replica *replica = fetch->replica;
	/* After a refusal, even a section that has not changed may not be in. */
	const struct snapshot *old = replica->import_trouble.text[0] ? NULL : replica->held;
	bool intact = snapshot_is_intact(fetch->reading.snapshot);

	if (intact) {
		replica->import_trouble.text[0] = '\0';
		snapshot_import(core_sections(replica->ha->core), fetch->reading.snapshot, old,
				&replica->import_trouble);
	}
	snapshot_release(replica->held);
	replica->held = intact ? snapshot_use(fetch->reading.snapshot) : NULL;
	fetch_cancel(fetch);
	if (!intact) {
		replica_failed(replica, "it arrived damaged");
		return;
	}
	send_receipt(fetch, replica->held);
	replica_copied(replica, fetch->age_ms * NS_PER_MS, 0);
}

static void on_read(const struct gmp_reply *reply, void *arg);

static void read_next(struct fetch *fetch, struct request *request)
{
	struct packer arguments = { 0 };

	request->range = snapshot_reading_next(&fetch->reading, REPLICATION_PAYLOAD);
	if (!request->range.size)
		return;
	pack_number(&arguments, fetch->reading.snapshot->digest, 8);
	submit(request, REPLICATION_READ, &arguments, on_read);
}

static void go_on(struct fetch *fetch)
{
	if (!fetch->outstanding &&
	    !snapshot_reading_advance(&fetch->reading, fetch->replica->held)) {
		fail(fetch, "its index arrived damaged");
		return;
	}
	for (struct request *at = fetch->requests; at < fetch->requests + WINDOW; at++)
		if (!at->transaction)
			read_next(fetch, at);
	if (!fetch->outstanding)
		import(fetch);
}

static void on_read(const struct gmp_reply *reply, void *arg)
{
	struct request *request = arg;
	struct fetch *fetch = request->fetch;

	if (!take_reply(request, reply))
		return;
	memcpy(fetch->reading.snapshot->bytes + request->range.offset,
	       replication_payload(reply->message).at, request->range.size);
	replica_progressed(fetch->replica);
	go_on(fetch);
}

static void take_news(struct fetch *fetch, struct unpacker *in)
{
	struct ha *ha = fetch->replica->ha;
	uint32_t assignments = unpack_number(in, 4);

	ha->outdated |= assignments != fetch->assignments;
	fetch->assignments = assignments;
	for (struct sm_info other = { 0 }; (other.guid = unpack_number(in, 8));) {
		struct peer *peer = peers_find(ha->peers, other.guid);
		bool is_weft;

		other.priority = unpack_number(in, 1);
		other.state = unpack_number(in, 1);
		is_weft = unpack_number(in, 1);
		if (peer && peer->presence == PEER_ANSWERING)
			peer->is_weft |= is_weft;
		peers_hear_of(ha->peers, &other);
	}
}

static void on_offer(const struct gmp_reply *reply, void *arg)
{
	struct fetch *fetch = ((struct request *)arg)->fetch;
	struct replica *replica = fetch->replica;
	uint32_t index_size, size;
	struct unpacker in;
	uint64_t digest;

	if (!take_reply(arg, reply))
		return;
	in = replication_payload(reply->message);
	digest = unpack_number(&in, 8);
	index_size = unpack_number(&in, 4);
	size = unpack_number(&in, 4);
	fetch->age_ms = unpack_number(&in, 4);
	replica->master->is_weft = true;
	take_news(fetch, &in);
	if (replica->held && replica->held->digest == digest) {
		replica_copied(replica, fetch->age_ms * NS_PER_MS, 0);
		return;
	}
	if (snapshot_reading_begin(&fetch->reading, digest, index_size, size))
		go_on(fetch);
	else
		fail(fetch, "the master offers one of an impossible size, or of more than 256 MiB");
}

void fetch_start(struct fetch *fetch)
{
	struct replica_status status = replica_status(fetch->replica);
	struct packer arguments = { 0 };

	pack_number(&arguments, status.age_ms, 4);
	pack_text(&arguments, status.differences);
	fetch->requests->range = (struct byte_range){ 0 };
	submit(fetch->requests, REPLICATION_OFFER, &arguments, on_offer);
}

struct fetch *fetch_create(struct replica *replica)
{
	static const struct mad_agent_spec class = { .mgmt_class = MAD_CLASS_WEFT,
						     .class_version = 1,
						     .rmpp_version = UMAD_RMPP_VERSION };
	static const struct gmp_settings settings = { WINDOW, TIMEOUT_MS, RETRIES };
	struct fetch *fetch = xcalloc(1, sizeof(*fetch));
	struct error err;

	fetch->replica = replica;
	/* A manager has the class already, so this cannot fail. */
	fetch->client = gmp_client_create(replica->ha->core->loop, replica->ha->core->endpoint,
					  &class, &settings, &err);
	for (size_t i = 0; i < WINDOW; i++)
		fetch->requests[i].fetch = fetch;
	fetch->receipt.fetch = fetch;
	return fetch;
}

void fetch_destroy(struct fetch *fetch)
{
	fetch_cancel(fetch);
	gmp_client_destroy(fetch->client);
	free(fetch);
}
