/* The standby's copy: what survives a change of master, who gets it, and what it costs. */
#include "tests/scenario/failover_rig.h"

#include <endian.h>

#include "mad/gmp.h"
#include "mad/sa_records.h"
#include "sm/ha/replication/protocol.h"
#include "util/rng.h"

#define MASK_CREATE_GROUP 0x130c7
#define MASK_SERVICE	  0x77
#define MASK_ALIAS_SLOT_1 0x23

#define SERVICE_KEY "a secret of h9's"

/* A host that registers once, and never again whatever it is told. */
struct client {
	struct rig *rig;
	struct port *port;
	struct mad_endpoint *endpoint;
	struct gmp_client *gmp;
	int status;
	struct packer reply;
};

static struct client open_client(struct rig *rig, const char *host,
				 const struct mad_agent_spec *class)
{
	struct client client = { .rig = rig, .port = rig_port(rig, host, 1) };
	struct error err;

	client.endpoint = mad_endpoint_create(rig->loop, sim_open(client.port), MAD_CLIENT, &err);
	client.gmp = gmp_client_create(rig->loop, client.endpoint, class,
				       &(struct gmp_settings){ 1, 1000, 0 }, &err);
	return client;
}

static void close_client(struct client *client)
{
	free(client->reply.data);
	gmp_client_destroy(client->gmp);
	mad_endpoint_destroy(client->endpoint);
}

static void on_reply(const struct gmp_reply *reply, void *arg)
{
	struct client *client = arg;

	rig_assert(client->rig, !reply->error);
	client->status = reply->message->header.status;
	client->reply.size = 0;
	pack_bytes(&client->reply, reply->message->bytes, reply->message->length);
}

/* Sends all of @mad but its common header to the master, and returns the reply's status. */
static int ask(struct client *client, uint8_t method, uint16_t attribute, const void *mad)
{
	client->status = -1;
	gmp_submit(client->gmp,
		   &(struct gmp_request){
			   .to = gmp_address(client->gmp, client->port->info.sm_lid, 0),
			   .body = (const uint8_t *)mad + MAD_HEADER_SIZE,
			   .length = MAD_SIZE - MAD_HEADER_SIZE,
			   .method = method,
			   .attribute = attribute,
			   .done = on_reply,
			   .arg = client,
		   });
	rig_run_until(client->rig, client->status >= 0);
	return client->status;
}

static void set_record(struct client *client, uint16_t attribute, uint64_t mask,
		       struct umad_sa_packet *mad)
{
	sa_header_encode(&(struct sa_header){ .mask = mask }, mad);
	rig_assert(client->rig, !ask(client, UMAD_METHOD_SET, attribute, mad));
}

static struct gid gid_of(const struct client *client)
{
	return (struct gid){ GID_LOCAL_PREFIX, client->port->guid };
}

/* Returns the MLID. */
static unsigned join(struct client *client, uint64_t group)
{
	struct member_record record = { .mgid = { UINT64_C(0xff12000000000000), group },
					.port_gid = gid_of(client),
					.qkey = 0x1234,
					.pkey = 0xffff,
					.join_state = JOIN_FULL };
	struct umad_sa_packet mad = { 0 };

	member_record_encode(&record, mad.data);
	set_record(client, UMAD_SA_ATTR_MCMEMBER_REC, MASK_CREATE_GROUP, &mad);
	member_record_decode(client->reply.data + SA_HEADER_SIZE, &record);
	return record.mlid;
}

static int ask_service(struct client *client, uint8_t method, uint64_t id, const char *key)
{
	struct service_record record = { .id = id,
					 .gid = gid_of(client),
					 .pkey = 0xffff,
					 .lease = SERVICE_FOREVER,
					 .name = "storage" };
	struct umad_sa_packet mad = { 0 };

	memcpy(record.key, key, sizeof(record.key));
	service_record_encode(&record, mad.data);
	sa_header_encode(&(struct sa_header){ .mask = MASK_SERVICE }, &mad);
	return ask(client, method, UMAD_SA_ATTR_SERVICE_REC, &mad);
}

static void offer_service(struct client *client, uint64_t id)
{
	rig_assert(client->rig, !ask_service(client, UMAD_METHOD_SET, id, SERVICE_KEY));
}

/* One of each kind. Returns the group's MLID. */
static unsigned register_all(struct client *client)
{
	struct guid_record alias = { .lid = client->port->info.lid,
				     .guids[1] = mix64(client->port->guid) };
	struct inform_info subscription = { .lid_first = 0xffff,
					    .is_generic = true,
					    .subscribe = true,
					    .type = 0xffff,
					    .number = UMAD_SM_GID_OUT_OF_SERVICE_TRAP,
					    .qpn = 1,
					    .response_time = 18,
					    .producer = 0xffffff };
	struct umad_sa_packet mad = { 0 };

	guid_record_encode(&alias, mad.data);
	set_record(client, UMAD_SA_ATTR_GUID_INFO_REC, MASK_ALIAS_SLOT_1, &mad);
	memset(&mad, 0, sizeof(mad));
	inform_info_encode(&subscription, mad.data);
	set_record(client, UMAD_ATTR_INFORM_INFO, 0, &mad);
	offer_service(client, 1);
	return join(client, 1);
}

/* What a trusted requester is told of each kind, in any order, without the master's own service. */
struct listing {
	struct {
		uint64_t count, hash;
	} groups, services, subscriptions, aliases;
};

static void list_table(struct client *client, uint16_t attribute, uint64_t *count, uint64_t *hash)
{
	struct umad_sa_packet mad = { 0 };
	struct sa_header header;

	sa_header_encode(&(struct sa_header){ .key = 1 }, &mad);
	rig_assert(client->rig, !ask(client, UMAD_SA_METHOD_GET_TABLE, attribute, &mad));
	sa_header_decode(client->reply.data, &header);
	for (struct unpacker in = { .at = client->reply.data + SA_HEADER_SIZE,
				    .left = client->reply.size - SA_HEADER_SIZE };
	     in.left;) {
		uint64_t first = unpack_number(&in, 8), sum = mix64(first);

		for (unsigned i = 1; i < header.stride_words; i++) {
			uint64_t word = unpack_number(&in, 8);

			/* A ServiceKey is copied only as a digest, so it cannot be listed. */
			if (attribute != UMAD_SA_ATTR_SERVICE_REC || i / 2 != 2)
				sum = mix64(sum + word);
		}
		rig_assert(client->rig, !in.failed);
		*count += first != REPLICATION_SERVICE_ID;
		*hash += first != REPLICATION_SERVICE_ID ? sum : 0;
	}
}

static struct listing list_all(struct client *client)
{
	struct listing all = { 0 };

	list_table(client, UMAD_SA_ATTR_MCMEMBER_REC, &all.groups.count, &all.groups.hash);
	list_table(client, UMAD_SA_ATTR_SERVICE_REC, &all.services.count, &all.services.hash);
	list_table(client, UMAD_SA_ATTR_INFORM_INFO_REC, &all.subscriptions.count,
		   &all.subscriptions.hash);
	list_table(client, UMAD_SA_ATTR_GUID_INFO_REC, &all.aliases.count, &all.aliases.hash);
	return all;
}

static void lists_the_same(struct client *client, struct listing before)
{
	struct listing after = list_all(client);

	rig_assert(client->rig, after.groups.hash == before.groups.hash);
	rig_assert(client->rig, after.services.hash == before.services.hash);
	rig_assert(client->rig, after.subscriptions.hash == before.subscriptions.hash);
	rig_assert(client->rig, after.aliases.hash == before.aliases.hash);
}

enum alteration {
	BY_KILL,
	BY_TWO_KILLS, /* the standby has only its database to go by */
	BY_STOP,
	BY_PRIORITY,
	CHANGES
};

/* Only a kill loses the last quarter of a second, so the others do not wait for the copy. */
static void change_master(struct pair pair, enum alteration how)
{
	if (how <= BY_TWO_KILLS) {
		await_copy(pair.standby);
		if (how == BY_TWO_KILLS) {
			rig_settle(pair.rig);
			daemon_sql(pair.standby, "SELECT 1");
			daemon_kill(pair.standby);
		}
		daemon_kill(pair.master);
	}
	if (how == BY_TWO_KILLS)
		daemon_start(pair.standby, NULL);
	if (how == BY_STOP)
		daemon_leave(pair.master);
	if (how == BY_PRIORITY)
		set_priority(pair.standby, 9);
	await_master(pair.standby);
}

TEST_LOOP(any_change_of_master_keeps_what_hosts_have_registered, CHANGES)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct pair pair = pair_start(rig, "-p 5", "-p 1");
	struct client one = open_client(rig, "h9", &gmp_sa_class);
	struct client other = open_client(rig, "h14", &gmp_sa_class);
	unsigned mlid = register_all(&one);
	struct listing before;

	rig_assert(rig, register_all(&other) == mlid);
	before = list_all(&one);
	rig_assert(rig, before.groups.count >= 2 && before.services.count == 2 &&
				before.subscriptions.count == 2);
	change_master(pair, _i);
	lists_the_same(&one, before);
	rig_assert(rig, sim_multicast_copies(one.port, mlid, other.port) == 1);
	rig_assert(rig, ask_service(&one, UMAD_METHOD_GET, 1, "not the secret!!"));
	rig_assert(rig, !ask_service(&one, UMAD_METHOD_GET, 1, SERVICE_KEY));
	rig_assert(rig, sim_guid(one.port, 1) == mix64(one.port->guid));
	close_client(&one);
	close_client(&other);
	rig_destroy(rig);
}

struct group_watch {
	struct rig *rig;
	const struct port *from, *to;
	unsigned mlid;
};

static void check_group(const struct sim_write *write, void *arg)
{
	const struct group_watch *watch = arg;

	rig_assert(watch->rig, sim_multicast_copies(watch->from, watch->mlid, watch->to) == 1);
}

TEST_LOOP(hosts_that_reregister_are_answered_at_once_and_multicast_flows_throughout, CHANGES)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct group_watch watch = { rig, rig_port(rig, "h2", 1), rig_port(rig, "h13", 1), 0 };
	const struct sim_host *hosts[] = { sim_start_host(rig_port(rig, "h2", 1), false),
					   sim_start_host(rig_port(rig, "h13", 1), false) };
	struct pair pair = pair_start(rig, "-p 5", "-p 1");
	struct sim_host before;
	uint64_t blocks;

	rig_run_until(rig, hosts[0]->settled && hosts[1]->settled);
	rig_settle(rig);
	before = *hosts[0];
	watch.mlid = before.mlids[0];
	blocks = rig_sets(rig, UMAD_SM_ATTR_MCAST_FT);
	sim_conditions(rig->sim)->hop_ns = 20 * NS_PER_US;
	sim_on_write(rig->sim, check_group, &watch);
	change_master(pair, _i);
	rig_run_until(rig, hosts[0]->joins > before.joins && hosts[0]->settled);
	rig_assert(rig, hosts[0]->timeouts == before.timeouts);
	rig_assert(rig, hosts[0]->refusals == before.refusals);
	rig_assert(rig, !memcmp(hosts[0]->mlids, before.mlids, sizeof(before.mlids)));
	rig_assert(rig, rig_sets(rig, UMAD_SM_ATTR_MCAST_FT) == blocks);
	rig_destroy(rig);
}

struct tap {
	struct packer offers, reads; /* the payloads of the replies */
	size_t private_mads;
	unsigned tables_to_lose;
	bool hides_weft, damages;
};

static bool on_packet(struct port *from, void *bytes, void *arg)
{
	struct umad_vendor_packet *mad = bytes;
	struct umad_hdr *header = &mad->mad_hdr;
	bool is_read = header->attr_id == htobe16(REPLICATION_READ);
	struct tap *tap = arg;

	if (tap->hides_weft && header->mgmt_class == UMAD_CLASS_SUBN_ADM &&
	    header->method == UMAD_METHOD_GET &&
	    header->attr_id == htobe16(UMAD_SA_ATTR_SERVICE_REC))
		((struct umad_sa_packet *)bytes)->data[0] ^= 1;
	if (header->method == UMAD_SA_METHOD_GET_TABLE && tap->tables_to_lose) {
		tap->tables_to_lose--;
		return false;
	}
	if (header->mgmt_class != MAD_CLASS_WEFT)
		return true;
	tap->private_mads++;
	if (header->method != UMAD_METHOD_GET_RESP)
		return true;
	pack_bytes(is_read ? &tap->reads : &tap->offers, mad->data, REPLICATION_PAYLOAD);
	if (tap->damages && is_read && header->attr_mod)
		mad->data[0] ^= 1;
	return true;
}

static bool has_passed(const struct tap *tap, const void *bytes, size_t size)
{
	return memmem(tap->reads.data, tap->reads.size, bytes, size) ||
	       memmem(tap->offers.data, tap->offers.size, bytes, size);
}

static void end_tapped(struct rig *rig, struct tap *tap, struct client *client)
{
	close_client(client);
	rig_destroy(rig);
	free(tap->offers.data);
	free(tap->reads.data);
}

TEST(the_copy_holds_no_key)
{
	static const char keys[] =
		"sm_key 0x5151515151515151\nsa_key 0x5252525252525252\nm_key 0x5353535353535353\n";
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(rig, "h0", flags_for(keys)), *standby;
	struct client client = open_client(rig, "h9", &gmp_sa_class);
	struct tap tap = { 0 };

	await_master(master);
	register_all(&client);
	sim_on_packet(rig->sim, on_packet, &tap);
	standby = rig_start(rig, "h5", flags_for(keys));
	rig_run_until(rig, is_warm(standby));
	rig_assert(rig, has_passed(&tap, "storage", 7));
	rig_assert(rig, !has_passed(&tap, SERVICE_KEY, 8) && !has_passed(&tap, "QQQQ", 4) &&
				!has_passed(&tap, "RRRR", 4) && !has_passed(&tap, "SSSS", 4));
	end_tapped(rig, &tap, &client);
}

TEST(a_master_that_is_not_weft_gets_only_standard_queries)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct pair pair = { .rig = rig, .master = rig_start(rig, "h0", "-p 5") };
	struct client client = open_client(rig, "h9", &gmp_sa_class);
	struct tap tap = { .hides_weft = true };
	struct listing before;

	sim_on_packet(rig->sim, on_packet, &tap);
	await_master(pair.master);
	register_all(&client);
	before = list_all(&client);
	tap.tables_to_lose = 2;
	pair.standby = rig_start(rig, "h5", "");
	stays_standby(pair.standby, 3 * NS_PER_SEC);
	daemon_kill(pair.master);
	await_master(pair.standby);
	lists_the_same(&client, before);
	rig_assert(rig, !tap.private_mads);
	end_tapped(rig, &tap, &client);
}

TEST(a_master_that_is_not_weft_and_has_another_sa_key_is_warned_of)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(rig, "h0", flags_for("sa_key 7\n")), *standby;
	struct tap tap = { .hides_weft = true };

	sim_on_packet(rig->sim, on_packet, &tap);
	await_master(master);
	standby = rig_start(rig, "h5", "");
	stays_standby(standby, 12 * NS_PER_SEC);
	rig_assert(rig, status_says(standby, "check that sa_key is the same on both"));
	rig_destroy(rig);
}

TEST(a_host_that_is_no_standby_gets_no_copy)
{
	static const struct mad_agent_spec class = { .mgmt_class = MAD_CLASS_WEFT,
						     .class_version = 1,
						     .rmpp_version = UMAD_RMPP_VERSION };
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0), "-p 5", "-p 1");
	struct client client = open_client(pair.rig, "h9", &class);
	const struct {
		uint64_t key, guid;
		int status;
	} rows[] = {
		{ 0, client.port->guid, REPLICATION_WRONG_KEY },
		{ 1, client.port->guid, REPLICATION_NOT_A_PEER },
		{ 1, pair.standby->port->guid, REPLICATION_NOT_A_PEER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct umad_vendor_packet mad = { .oui = { 0x00, 0x14, 0x05 } };
		uint64_t words[] = { htobe64(rows[i].key), htobe64(rows[i].guid) };

		memcpy(mad.data, words, sizeof(words));
		ck_assert_int_eq(ask(&client, UMAD_METHOD_GET, REPLICATION_OFFER, &mad),
				 rows[i].status);
		ck_assert_int_eq(ask(&client, UMAD_METHOD_GET, REPLICATION_READ, &mad),
				 rows[i].status);
	}
	close_client(&client);
	rig_destroy(pair.rig);
}

TEST(a_large_copy_survives_loss_and_a_small_change_costs_little)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct pair pair = {
		.rig = rig, .master = rig_start(rig, "h0", flags_for("sa_etm_max_num_srvcs 2000\n"))
	};
	struct client client = open_client(rig, "h9", &gmp_sa_class);
	struct tap tap = { 0 };
	struct listing before;
	size_t first;

	await_master(pair.master);
	for (unsigned i = 1; i <= 1000; i++)
		offer_service(&client, UINT64_C(2) * i);
	sim_on_packet(rig->sim, on_packet, &tap);
	sim_conditions(rig->sim)->loss = 0.05;
	pair.standby = rig_start(rig, "h5", "");
	rig_run_until(rig, is_warm(pair.standby));
	sim_conditions(rig->sim)->loss = 0;
	rig_settle(rig);
	first = tap.reads.size;
	stays_standby(pair.standby, 10 * NS_PER_SEC);
	ck_assert_uint_eq(tap.reads.size, first);

	offer_service(&client, 999);
	before = list_all(&client);
	change_master(pair, BY_KILL);
	ck_assert_uint_lt(tap.reads.size - first, first / 10);
	lists_the_same(&client, before);
	end_tapped(rig, &tap, &client);
}

TEST(a_damaged_copy_is_reported_and_the_last_good_one_is_used)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct pair pair = pair_start(rig, "-p 5", "-p 1");
	struct client client = open_client(rig, "h9", &gmp_sa_class);
	struct tap tap = { .damages = true };
	struct listing before;

	register_all(&client);
	before = list_all(&client);
	await_copy(pair.standby);
	sim_on_packet(rig->sim, on_packet, &tap);
	offer_service(&client, 2);
	stays_standby(pair.standby, 5 * NS_PER_SEC);
	rig_assert(rig,
		   status_says(pair.standby, "is not complete and current: it arrived damaged"));
	daemon_kill(pair.master);
	await_master(pair.standby);
	lists_the_same(&client, before);
	end_tapped(rig, &tap, &client);
}
