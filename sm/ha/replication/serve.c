/* The master's side: offers a snapshot to each standby, and lets it read that one to the end. */
#include "sm/ha/replication/private.h"

#include <endian.h>
#include <string.h>

#include "sm/ha/replication/protocol.h"
#include "sm/ha/role.h"
#include "util/alloc.h"
#include "util/text.h"

/* A snapshot holds up the loop, so a large one is taken less often: once a second at 4 MB. */
#define PAUSE_NS_PER_BYTE 250

/* A standby that has not asked for this long is not waited for. */
#define READER_PATIENCE (3 * ROLE_TICK)

struct replication_server {
	struct ha *ha;
	struct snapshot *latest;
	uint64_t current_at; /* when it was last known to be */
	uint64_t taken_at;
	struct log_limit complaints;
};

struct reader {
	struct snapshot *offered;
	struct snapshot *imported; /* by its last receipt; NULL if it has sent none */
	struct replica_status status;
	uint64_t heard_at;
};

static void refresh(struct replication_server *server, bool is_last)
{
	struct snapshot *old = server->latest;
	uint64_t now = loop_now(server->ha->core->loop);

	if (!old || !snapshot_is_current(core_sections(server->ha->core), old)) {
		if (old && !is_last &&
		    now - server->taken_at < (uint64_t)old->size * PAUSE_NS_PER_BYTE)
			return;
		server->latest = snapshot_take(core_sections(server->ha->core), old);
		server->taken_at = now;
		snapshot_release(old);
	}
	server->current_at = now;
}

static void pack_managers(struct packer *out, const struct peer *reader)
{
	for_each_peer(peer, reader->ha->peers) {
		if (peer == reader || peer->presence != PEER_ANSWERING ||
		    out->size + REPLICATION_MANAGER_SIZE > REPLICATION_PAYLOAD)
			continue;
		pack_number(out, peer->info.guid, 8);
		pack_number(out, peer->info.priority, 1);
		pack_number(out, peer->info.state, 1);
		pack_number(out, peer->is_weft, 1);
	}
}

static void note_imported(struct reader *reader)
{
	snapshot_release(reader->imported);
	reader->imported = snapshot_use(reader->offered);
}

static void offer(struct replication_server *server, struct peer *peer, struct unpacker *in,
		  struct packer *out)
{
	struct ha *ha = server->ha;
	struct reader *reader = peer->reader ? peer->reader : xcalloc(1, sizeof(*reader));

	peer->reader = reader;
	peer->is_weft = true;
	reader->heard_at = loop_now(ha->core->loop);
	reader->status.age_ms = unpack_number(in, 4);
	unpack_text(in, reader->status.differences, sizeof(reader->status.differences));
	text_make_printable(reader->status.differences);

	refresh(server, core_self(ha->core)->state != SM_MASTER);
	snapshot_release(reader->offered);
	reader->offered = snapshot_use(server->latest);
	/* Changes that cancel out leave nothing to import. */
	if (reader->imported && reader->imported->digest == reader->offered->digest)
		note_imported(reader);
	pack_number(out, reader->offered->digest, 8);
	pack_number(out, reader->offered->index_size, 4);
	pack_number(out, reader->offered->size, 4);
	pack_number(out, (loop_now(ha->core->loop) - server->current_at) / NS_PER_MS, 4);
	pack_number(out, subnet_count_assignments(ha->subnet), 4);
	pack_managers(out, peer);
}

static uint16_t read_on(const struct peer *peer, uint32_t offset, struct unpacker *in,
			struct packer *out)
{
	const struct snapshot *snapshot = peer->reader ? peer->reader->offered : NULL;

	if (!snapshot || snapshot->digest != unpack_number(in, 8) || offset > snapshot->size)
		return REPLICATION_NOT_ON_OFFER;
	if (offset == snapshot->size)
		note_imported(peer->reader);
	else
		pack_bytes(out, snapshot->bytes + offset,
			   MIN(snapshot->size - offset, REPLICATION_PAYLOAD));
	return 0;
}

/* The GUID is the sender's word, so it must be that of a known manager at the source LID. */
static struct peer *find_sender(struct ha *ha, uint64_t guid, unsigned lid)
{
	struct peer *peer = peers_find(ha->peers, guid);

	if (!peer) {
		peers_hear_of(ha->peers, &(struct sm_info){ .guid = guid });
		return NULL;
	}
	peer_locate(peer);
	return peer->lid == lid && peer->trust == PEER_TRUSTED && peers_allow(ha->peers, guid) ?
		       peer :
		       NULL;
}

static uint16_t answer(struct replication_server *server, const struct mad_message *request,
		       struct packer *out)
{
	struct unpacker in = replication_payload(request);
	struct ha *ha = server->ha;
	uint64_t key = unpack_number(&in, 8), guid = unpack_number(&in, 8);
	struct peer *peer;

	if (key != core_self(ha->core)->sm_key) {
		if (log_limit_allows(&server->complaints, loop_now(ha->core->loop)))
			log_warning("refused LID %u a copy of the state: its sm_key is not ours",
				    request->address.lid);
		return REPLICATION_WRONG_KEY;
	}
	stall_check(ha);
	peer = find_sender(ha, guid, request->address.lid);
	if (!peer)
		return REPLICATION_NOT_A_PEER;
	if (handover_is_target(ha->handover, guid))
		handover_note_progress(ha->handover);
	else if (core_self(ha->core)->state != SM_MASTER || replica_is_finishing(ha->replica))
		return REPLICATION_NOT_MASTER;
	if (request->header.attribute == REPLICATION_READ)
		return read_on(peer, request->header.modifier, &in, out);
	offer(server, peer, &in, out);
	return 0;
}

/* The reply starts from zeros, since an echo of the request would carry the key. */
static bool on_request(const struct mad_message *request, void *arg)
{
	const struct mad_header *header = &request->header;
	struct umad_vendor_packet reply = { 0 };
	struct replication_server *server = arg;
	struct packer out = { 0 };

	if (header->method != UMAD_METHOD_GET ||
	    (header->attribute != REPLICATION_OFFER && header->attribute != REPLICATION_READ))
		return false;
	memcpy(&reply.mad_hdr, request->bytes, sizeof(reply.mad_hdr));
	memcpy(reply.oui, request->bytes + offsetof(struct umad_vendor_packet, oui),
	       sizeof(reply.oui));
	reply.mad_hdr.method = UMAD_METHOD_GET_RESP;
	reply.mad_hdr.status = htobe16(answer(server, request, &out));
	if (out.size)
		memcpy(reply.data, out.data, out.size);
	free(out.data);
	mad_endpoint_send(server->ha->core->endpoint, &request->address, &reply, sizeof(reply), 0);
	return true;
}

bool replica_status_of(const struct peer *peer, struct replica_status *status)
{
	const struct reader *reader = peer->reader;
	uint64_t age_ms;

	if (!reader || core_self(peer->ha->core)->state != SM_MASTER)
		return false;
	*status = reader->status;
	age_ms = status->age_ms + (loop_now(peer->ha->core->loop) - reader->heard_at) / NS_PER_MS;
	status->age_ms = MIN(age_ms, COPY_NONE);
	return true;
}

static bool is_behind(void *arg, const struct replicated_section *section, uint64_t changes)
{
	const struct ha *ha = arg;
	size_t index = 0;

	while (core_sections(ha->core)[index].ops != section)
		index++;
	for_each_peer(peer, ha->peers) {
		const struct reader *reader = peer->reader;

		if (reader && reader->imported && reader->imported->changes[index] < changes &&
		    loop_now(ha->core->loop) - reader->heard_at < READER_PATIENCE)
			return true;
	}
	return false;
}

void replication_server_forget_reader(struct peer *peer)
{
	if (peer->reader) {
		snapshot_release(peer->reader->offered);
		snapshot_release(peer->reader->imported);
	}
	free(peer->reader);
	peer->reader = NULL;
}

void replication_server_forget_snapshot(struct replication_server *server)
{
	for_each_peer(peer, server->ha->peers)
		replication_server_forget_reader(peer);
	snapshot_release(server->latest);
	server->latest = NULL;
}

struct replication_server *replication_server_create(struct ha *ha)
{
	struct replication_server *server = xcalloc(1, sizeof(*server));

	server->ha = ha;
	core_set_standbys(ha->core, &(struct standby_view){ is_behind, ha });
	mad_endpoint_on_request(ha->core->endpoint, MAD_CLASS_WEFT, on_request, server);
	return server;
}

void replication_server_destroy(struct replication_server *server)
{
	mad_endpoint_on_request(server->ha->core->endpoint, MAD_CLASS_WEFT, NULL, NULL);
	core_set_standbys(server->ha->core, &(struct standby_view){ 0 });
	snapshot_release(server->latest);
	free(server);
}
