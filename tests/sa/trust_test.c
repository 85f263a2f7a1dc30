/* What the SA key, partitions and the strict mode let a requester see and do. */
#include "tests/sa/fixture.h"

#include <inttypes.h>

#include "sm/sa/query.h"
#include "util/alloc.h"

#define SA_KEY	   0x5ec2e7
#define WITH_A_KEY "sa_key 0x5ec2e7\n"
#define RED	   ((struct gid){ 0xff12401b80010000, 0xffffffff })

static const struct question nodes = { .method = SA_GET_TABLE, .attribute = UMAD_SA_ATTR_NODE_REC };

TEST(a_wrong_key_is_dropped_and_not_logged_itself)
{
	begin("star 3", WITH_A_KEY, NULL);
	on("h1")->key = 1;
	ck_assert_int_eq(asker_call(on("h1"), &nodes), -ETIMEDOUT);
	ck_assert(sa_counters(master->sm->sa)->dropped == 1 &&
		  rig_logged(rig, "its SA key is wrong") == 1);
	on("h1")->key = SA_KEY;
	ck_assert(!asker_call(on("h1"), &nodes) && !on("h1")->sa_header.key);
	ck_assert_uint_eq(rig_logged(rig, "5ec2e7"), 0);
	end();
}

TEST(secrets_are_zeroed_without_the_key)
{
	struct inform_info info = interest_in(64);
	struct inform_record subscription;
	struct member_record member;

	begin("star 3", WITH_A_KEY, NULL);
	join("h1", BROADCAST, JOIN_FULL);
	join("h2", BROADCAST, JOIN_FULL);
	ck_assert_int_eq(ask_inform(on("h2"), &info), 0);
	for (unsigned trusted = 0; trusted < 2; trusted++) {
		on("h1")->key = trusted * SA_KEY;
		member = (struct member_record){ 0 };
		ck_assert(!ask_member(on("h1"), SA_GET_TABLE, 0, &member) &&
			  on("h1")->count == 1 + trusted);
		ck_assert(!gid_is_zero(member.port_gid) == trusted && member.join_state == trusted);
		ck_assert_uint_eq(count_records(on("h1"), UMAD_SA_ATTR_INFORM_INFO_REC, 0, NULL, 0),
				  1);
		inform_record_decode(asker_record(on("h1"), 0), &subscription);
		ck_assert_uint_eq(subscription.info.qpn, trusted);
	}
	end();
}

static void claim_to_be(struct mad_packet *packet, const char *name)
{
	packet->address.has_grh = true;
	gid_encode(gid_of(name), packet->address.gid);
}

/* The simulator's kernel writes true GIDs, so these go straight to the daemon's transport. */
TEST_LOOP(a_source_gid_must_be_that_of_the_source_lid, 2)
{
	uint64_t mad[MAD_SIZE / sizeof(uint64_t)];
	struct mad_packet packet = { .data = mad, .length = MAD_SIZE, .address.qpn = 1 };

	begin("star 3", _i ? "sa_check_sgid_spoofing FALSE" : NULL, NULL);
	packet.address.lid = lid_of("h1");
	asker_compose(
		on("h1"),
		&(struct question){ .method = SA_GET, .attribute = UMAD_ATTR_CLASS_PORT_INFO },
		mad);
	claim_to_be(&packet, "h2");
	master->transport->receive(&packet, master->transport->receive_arg);
	rig_run_until(rig, !sa_counters(master->sm->sa)->queued);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->dropped, !_i);
	ck_assert_uint_eq(rig_logged(rig, "is not one of that port's"), !_i);
	end();
}

TEST(the_strict_mode_leaves_hosts_only_what_they_need)
{
	struct member_record proxy;
	struct path_record path = { 0 };

	begin("star 3", WITH_A_KEY "sa_enhanced_trust_model TRUE", NULL);
	path_between("h1", "h2");
	join("h1", BROADCAST, JOIN_FULL);
	proxy = membership("h2", BROADCAST, JOIN_FULL);
	for (unsigned trusted = 0; trusted < 2; trusted++) {
		int expected = trusted ? 0 : SA_STATUS(REQ_DENIED);

		on("h1")->key = trusted * SA_KEY;
		ck_assert_int_eq(asker_call(on("h1"), &nodes), expected);
		ck_assert_int_eq(ask_path(on("h1"), SA_GET_TABLE, 0, &path), expected);
		ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_JOIN, &proxy), expected);
	}
	end();
}

/* h1 and h2 are red, h3 is blue, and only the manager is a full member of the default partition. */
static void begin_with_tenants(void)
{
	char *partitions;

	rig = rig_create("star 4", 1);
	partitions = xasprintf("Default=0x7fff,ipoib: ALL=limited, SELF=full;\n"
			       "red=0x1,ipoib: 0x%" PRIx64 "=full, 0x%" PRIx64 "=limited;\n"
			       "blue=0x2,ipoib: 0x%" PRIx64 "=full;\n",
			       port_of("h1")->guid, port_of("h2")->guid, port_of("h3")->guid);
	start_master(WITH_A_KEY "m_key 0x77", partitions);
	free(partitions);
}

TEST(a_host_sees_only_those_with_which_it_shares_a_partition)
{
	struct inform_info info = interest_in(65);
	struct path_record path;

	begin_with_tenants();
	ck_assert_uint_eq(path_between("h1", "h2").pkey, 0x8001);
	ck_assert_uint_eq(path_between("h2", "h1").pkey & 0x7fff, 1);
	path = (struct path_record){ .sgid = gid_of("h1"), .dgid = gid_of("h3") };
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	path = (struct path_record){ .sgid = gid_of("h1"), .dgid = gid_of("h2"), .pkey = 0xffff };
	ck_assert_int_eq(ask_path(on("h3"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, 0x200c, &path), SA_STATUS(NO_RECORDS));
	ck_assert(!asker_call(on("h1"), &nodes) && on("h1")->count == 3);
	ck_assert(!asker_call(on("h3"), &nodes) && on("h3")->count == 2);

	ck_assert(!ask_inform(on("h1"), &info) && !ask_inform(on("h3"), &info));
	sim_pull(port_of("h2"));
	rig_settle(rig);
	ck_assert(on("h1")->num_reports == 1 && !on("h3")->num_reports);
	end();
}

TEST(a_partition_has_its_own_broadcast_group)
{
	struct member_record record;

	begin_with_tenants();
	record = membership("h3", RED, JOIN_FULL);
	record.pkey = 0x8001;
	ck_assert_int_eq(ask_member(on("h3"), SA_SET, MASK_BROADCAST_JOIN, &record),
			 SA_STATUS(REQ_INVALID));
	ck_assert_uint_eq(rig_logged(rig, "is not in partition 0x0001"), 1);
	record.port_gid = gid_of("h2");
	ck_assert_int_eq(ask_member(on("h3"), SA_SET, MASK_BROADCAST_JOIN, &record),
			 SA_STATUS(REQ_INVALID));
	ck_assert(!ask_member(on("h2"), SA_SET, MASK_BROADCAST_JOIN, &record) &&
		  record.pkey == 0x8001);
	ck_assert_uint_eq(count_records(on("h3"), UMAD_SA_ATTR_MCMEMBER_REC, 0, NULL, 0), 2);
	end();
}

TEST(a_port_that_loses_a_partition_loses_its_groups_and_paths)
{
	struct member_record record;
	struct path_record path;
	FILE *file;

	begin_with_tenants();
	record = membership("h2", RED, JOIN_FULL);
	ck_assert_int_eq(ask_member(on("h2"), SA_SET, MASK_JOIN, &record), 0);
	path = path_between("h1", "h2");
	rig_converge(rig);
	ck_assert_uint_eq(copies("h1", record.mlid, "h2"), 1);
	file = fopen(master->config.partition_config_file, "w");
	ck_assert_ptr_nonnull(file);
	fprintf(file,
		"Default=0x7fff: ALL=limited, SELF=full; red=0x1,ipoib: 0x%" PRIx64 "=full;\n",
		port_of("h1")->guid);
	fclose(file);
	json_decref(daemon_ask(master, "{\"command\":\"reload\",\"force\":true}"));
	rig_settle(rig);
	ck_assert(!sa_counters(master->sm->sa)->members &&
		  sa_counters(master->sm->sa)->groups == 1);
	ck_assert_uint_eq(copies("h1", record.mlid, "h2"), 0);
	ck_assert_int_eq(ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	end();
}

TEST(an_m_key_is_neither_shown_nor_matched_without_the_sa_key)
{
	uint8_t record[72] = { 0 };
	struct port_info info;

	begin_with_tenants();
	put_be16(record, lid_of("h2"));
	put_be16(record + 10, 0x77);
	ck_assert_uint_eq(
		count_records(on("h1"), UMAD_SA_ATTR_PORT_INFO_REC, 0x9, record, sizeof(record)),
		0);
	for (unsigned trusted = 0; trusted < 2; trusted++) {
		on("h1")->key = trusted * SA_KEY;
		ck_assert_uint_eq(count_records(on("h1"), UMAD_SA_ATTR_PORT_INFO_REC, 1, record,
						sizeof(record)),
				  1);
		port_info_decode(asker_record(on("h1"), 0) + 4, &info);
		ck_assert_uint_eq(info.m_key, trusted * 0x77);
	}
	end();
}
