/*
 * Standard SA queries to the master. The first asks for Weft's ServiceRecord. A master without it
 * gets no private MAD, and is asked for the tables that a trusted client may read.
 */
#include "sm/ha/replication/private.h"

#include <string.h>

#include "mad/sa_records.h"
#include "sm/ha/replication/protocol.h"
#include "sm/ha/role.h"
#include "sm/sa/sa.h"
#include "util/alloc.h"

/* Whole tables are costly for the master, so the more there is, the less often it is asked. */
#define PAUSE		 (10 * NS_PER_SEC)
#define PAUSE_PER_RECORD NS_PER_MS

#define TABLE_ATTEMPTS 3

#define SERVICE_BY_ID	      0x1
#define SERVICE_BY_ID_AND_GID 0x3

/* What ibsim delivers intact of a table, which it cuts to one MAD. */
#define INTACT_WITHOUT_RMPP 224

static const struct {
	uint16_t attribute;
	size_t record_size;
	const char *name;
} wanted[] = {
	{ UMAD_SA_ATTR_GUID_INFO_REC, GUID_RECORD_SIZE, "alias GUIDs" },
	{ UMAD_SA_ATTR_MCMEMBER_REC, MEMBER_RECORD_SIZE, "multicast members" },
	{ UMAD_SA_ATTR_SERVICE_REC, SERVICE_RECORD_SIZE, "services" },
	{ UMAD_SA_ATTR_INFORM_INFO_REC, INFORM_RECORD_SIZE, "subscriptions" },
};

struct replication_query {
	struct replica *replica;
	struct gmp_transaction *transaction;
	struct sa_table tables[ARRAY_SIZE(wanted)];
	void *bytes[ARRAY_SIZE(wanted)];
	size_t num_tables;
	unsigned attempts; /* at the next table */
	struct error shortfall;
};

bool replication_query_cancel(struct replication_query *query)
{
	bool was_busy = query->transaction;

	if (was_busy)
		gmp_cancel(query->transaction);
	query->transaction = NULL;
	query->attempts = 0;
	while (query->num_tables)
		free(query->bytes[--query->num_tables]);
	return was_busy;
}

static void submit(struct replication_query *query, uint8_t method, uint16_t attribute,
		   const struct umad_sa_packet *mad,
		   void (*done)(const struct gmp_reply *reply, void *arg))
{
	const struct replica *replica = query->replica;
	struct gmp_client *client = sa_client(replica->ha->sa);

	query->transaction = gmp_submit(
		client, &(struct gmp_request){
				.to = gmp_address(client, replica->master->lid, replica->sl),
				.body = &mad->rmpp_hdr,
				.length = sizeof(*mad) - MAD_HEADER_SIZE,
				.method = method,
				.attribute = attribute,
				.done = done,
				.arg = query,
			});
}

static void adopt_tables(struct replication_query *query)
{
	struct replica *replica = query->replica;
	uint64_t pause = PAUSE;

	for (size_t i = 0; i < query->num_tables; i++)
		pause += query->tables[i].count * PAUSE_PER_RECORD;
	subnet_reserve_live_lids(replica->ha->subnet);
	sa_adopt(replica->ha->sa, query->tables, query->num_tables);
	replication_query_cancel(query);
	snapshot_release(replica->held);
	replica->held = NULL;
	replica->import_trouble = query->shortfall;
	replica_copied(replica, 0, pause);
}

static void keep_table(struct replication_query *query, const struct mad_message *message)
{
	size_t index = query->num_tables++, size = message->length - SA_HEADER_SIZE, stride;
	struct sa_header header;

	sa_header_decode(message->bytes, &header);
	stride = (size_t)header.stride_words * 8;
	if (message->header.status || (size && stride < wanted[index].record_size)) {
		if (message->header.status != SA_STATUS(NO_RECORDS))
			error_format(&query->shortfall,
				     "its SA does not list its %s (status 0x%04x)",
				     wanted[index].name, message->header.status);
		size = 0;
	} else if (size && size % stride) {
		error_format(&query->shortfall, "its %s arrive cut short, as they do without RMPP",
			     wanted[index].name);
		size = MIN(size, INTACT_WITHOUT_RMPP - SA_HEADER_SIZE);
	}
	query->bytes[index] = xmemdup(message->bytes + SA_HEADER_SIZE, size);
	query->tables[index] = (struct sa_table){ .attribute = wanted[index].attribute,
						  .records = query->bytes[index],
						  .count = size ? size / stride : 0,
						  .stride = stride };
}

static void on_table(const struct gmp_reply *reply, void *arg);

static void ask_for_table(struct replication_query *query)
{
	struct umad_sa_packet mad = { 0 };

	sa_header_encode(&(struct sa_header){ .key = query->replica->ha->core->config->sa_key },
			 &mad);
	submit(query, UMAD_SA_METHOD_GET_TABLE, wanted[query->num_tables].attribute, &mad,
	       on_table);
}

static void on_table(const struct gmp_reply *reply, void *arg)
{
	struct replication_query *query = arg;

	query->transaction = NULL;
	if (reply->error && ++query->attempts < TABLE_ATTEMPTS) {
		ask_for_table(query);
		return;
	}
	query->attempts = 0;
	if (reply->error) {
		const char *name = wanted[query->num_tables].name;

		replication_query_cancel(query);
		subnet_reserve_live_lids(query->replica->ha->subnet);
		replica_failed(
			query->replica,
			"its SA does not answer a trusted query for its %s; check that sa_key is the same on both",
			name);
		query->replica->next_round = loop_now(query->replica->ha->core->loop) + PAUSE;
		return;
	}
	keep_table(query, reply->message);
	replica_progressed(query->replica);
	if (query->num_tables < ARRAY_SIZE(wanted))
		ask_for_table(query);
	else
		adopt_tables(query);
}

static bool is_weft_service(const struct mad_message *message, uint64_t guid)
{
	struct service_record record;

	if (message->header.status || message->length < SA_HEADER_SIZE + SERVICE_RECORD_SIZE)
		return false;
	service_record_decode(message->bytes + SA_HEADER_SIZE, &record);
	return record.id == REPLICATION_SERVICE_ID && (!guid || record.gid.guid == guid) &&
	       !strncmp(record.name, REPLICATION_SERVICE_NAME, sizeof(record.name));
}

static void on_service(const struct gmp_reply *reply, void *arg)
{
	struct replication_query *query = arg;
	struct replica *replica = query->replica;

	query->transaction = NULL;
	if (reply->error) {
		replica_failed(replica, "its SA does not answer");
	} else if (is_weft_service(reply->message, replica->master->info.guid)) {
		replica_recognised(replica);
	} else if (replica->master == &replica->unseen) {
		replica_failed(replica, "it is not Weft");
	} else {
		replica->master->is_weft = false;
		query->shortfall.text[0] = '\0';
		ask_for_table(query);
	}
}

void replication_query_start(struct replication_query *query)
{
	const struct replica *replica = query->replica;
	struct service_record record = {
		.id = REPLICATION_SERVICE_ID,
		.gid = { subnet_fabric(replica->ha->subnet)->sm_port->info.gid_prefix,
			 replica->master->info.guid },
	};
	struct umad_sa_packet mad = { 0 };

	sa_header_encode(&(struct sa_header){ .mask = record.gid.guid ? SERVICE_BY_ID_AND_GID :
									SERVICE_BY_ID },
			 &mad);
	service_record_encode(&record, mad.data);
	submit(query, UMAD_METHOD_GET, UMAD_SA_ATTR_SERVICE_REC, &mad, on_service);
}

struct replication_query *replication_query_create(struct replica *replica)
{
	struct replication_query *query = xcalloc(1, sizeof(*query));

	query->replica = replica;
	return query;
}

void replication_query_destroy(struct replication_query *query)
{
	replication_query_cancel(query);
	free(query);
}
