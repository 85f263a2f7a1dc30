/* The requests of real clients, with the component masks that they send. */
#include "tests/sa/fixture.h"

#include <endian.h>

#include "sm/sa/query.h"

#define FABRIC "ft2 2 2 3"

#define RATE_10	 3
#define RATE_100 16
#define MTU_2048 4
#define MTU_4096 5

static void assert_is_path(const struct path_record *path, const char *from, const char *to)
{
	ck_assert(gid_equal(path->sgid, gid_of(from)) && gid_equal(path->dgid, gid_of(to)));
	ck_assert(path->slid == lid_of(from) && path->dlid == lid_of(to));
	ck_assert_uint_eq(path->pkey, 0xffff);
	ck_assert(path->reversible && !path->hop_limit && !path->sl);
	ck_assert(path->mtu.selector == 2 && path->rate.selector == 2 &&
		  path->lifetime.selector == 2);
	ck_assert_uint_eq(path->mtu.value, MTU_4096);
	ck_assert_uint_eq(path->rate.value, RATE_100);
	ck_assert_uint_eq(path->lifetime.value, 18);
}

TEST(the_kernel_reads_the_class)
{
	struct umad_class_port_info info;
	const uint32_t needed =
		1 << 3 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 10 | 1 << 12 | 1 << 13 | 1 << 15 | 1 << 17;

	begin(FABRIC, NULL, NULL);
	ck_assert_int_eq(
		asker_call(on("h1"), &(struct question){ .method = SA_GET,
							 .attribute = UMAD_ATTR_CLASS_PORT_INFO }),
		0);
	ck_assert_uint_eq(on("h1")->header.method, 0x81);
	ck_assert_uint_eq(on("h1")->length, MAD_SIZE);
	memcpy(&info, asker_record(on("h1"), 0), sizeof(info));
	ck_assert(info.base_ver == 1 && info.class_ver == 2);
	ck_assert_uint_eq(be16toh(info.cap_mask), 0x2600);
	ck_assert_uint_eq(be32toh(info.cap_mask2_resp_time) >> 5, needed);
	end();
}

/* IPoIB; rdma_cm for IPv4, and otherwise; SRP; ibacm; srp_daemon; Open MPI. */
static const uint64_t path_masks[] = { 0x340c, 0x780f, 0x3c0f, 0x300f, 0x283c, 0x2030, 0x30 };

TEST_LOOP(each_client_gets_its_path, ARRAY_SIZE(path_masks))
{
	struct path_record path;
	struct asker *asker;

	begin(FABRIC, NULL, NULL);
	asker = asker_open(rig->loop, sim_open(port_of("h1")), false);
	asker->to = on("h1")->to;
	if (path_masks[_i] == MASK_PATH_BY_LIDS)
		sim_use_qp(asker->transport, 0x4711);
	path = (struct path_record){ .service_id = 0x0106000000001234,
				     .sgid = gid_of("h1"),
				     .dgid = gid_of("h4"),
				     .slid = lid_of("h1"),
				     .dlid = lid_of("h4"),
				     .pkey = 0xffff,
				     .num_paths = 1,
				     .reversible = 1,
				     .qos_class = 0x68,
				     .traffic_class = 0x20 };
	ck_assert_int_eq(ask_path(asker, SA_GET, path_masks[_i], &path), 0);
	assert_is_path(&path, "h1", "h4");
	ck_assert_uint_eq(path.service_id, path_masks[_i] & 1 ? 0x0106000000001234 : 0);
	asker_close(asker);
	end();
}

TEST(saquery_asks_for_127_paths)
{
	struct path_record path;

	begin(FABRIC, NULL, NULL);
	path = (struct path_record){ .slid = lid_of("h1"), .dlid = lid_of("h4"), .num_paths = 127 };
	ck_assert_int_eq(ask_path(on("h2"), SA_GET_TABLE, 0x1030, &path), 0);
	ck_assert_uint_eq(on("h2")->header.method, 0x92);
	ck_assert_uint_eq(on("h2")->length, SA_HEADER_SIZE + PATH_RECORD_SIZE);
	assert_is_path(&path, "h1", "h4");
	end();
}

TEST(ipoib_joins_its_groups_and_leaves)
{
	struct member_record broadcast, other;

	begin(FABRIC, NULL, NULL);
	broadcast = membership("h1", BROADCAST, JOIN_FULL);
	broadcast.qkey = 0;
	ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_BROADCAST_JOIN, &broadcast), 0);
	ck_assert_uint_eq(on("h1")->header.method, 0x81);
	ck_assert(broadcast.qkey == 0xb1b && broadcast.mlid == 0xc000 && broadcast.pkey == 0xffff);
	ck_assert(broadcast.mtu.value == MTU_2048 && broadcast.rate.value == RATE_10);
	ck_assert(broadcast.lifetime.value == 18 && broadcast.scope == 2 && !broadcast.hop_limit);

	/* Newer kernels create a group as send-only full members. */
	for (unsigned state = JOIN_FULL; state <= JOIN_SEND_ONLY_FULL; state *= 8) {
		other = broadcast;
		other.mgid.guid = state;
		other.join_state = state;
		ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_IPOIB_JOIN, &other), 0);
		ck_assert(other.mlid > 0xc000 && other.join_state == state);
		ck_assert(other.mtu.value == MTU_2048 && other.rate.value == RATE_10);
		ck_assert_int_eq(ask_member(on("h1"), SA_DELETE, MASK_JOIN, &other), 0);
		ck_assert_uint_eq(on("h1")->header.method, 0x95);
	}
	ck_assert_int_eq(ask_member(on("h1"), SA_DELETE, MASK_JOIN, &broadcast), 0);
	ck_assert_uint_eq(count_records(on("h1"), UMAD_SA_ATTR_MCMEMBER_REC, 0, NULL, 0), 1);
	end();
}

TEST(rdma_cm_and_ibacm_create_groups)
{
	struct member_record record;

	begin(FABRIC, NULL, NULL);
	record = membership("h1", (struct gid){ 0xff12a01cffff0000, 0xe0000105 }, JOIN_FULL);
	record.qkey = 0x01234567;
	ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_CREATE, &record), 0);
	ck_assert(record.mtu.value == MTU_4096 && record.rate.value == RATE_100);

	record = membership("h1", (struct gid){ 0xff154001ffff0000, 0 }, JOIN_FULL);
	record.qkey = 0x80010000;
	record.scope = 5;
	record.mtu = selected_exactly(MTU_2048);
	record.rate = selected_exactly(RATE_10);
	ck_assert_int_eq(ask_member(on("h1"), SA_SET, 0x1b3f7, &record), 0);
	ck_assert(record.scope == 5 && record.mtu.value == MTU_2048 &&
		  record.rate.value == RATE_10);
	record.port_gid = gid_of("h4");
	ck_assert_int_eq(ask_member(on("h4"), SA_SET, 0x1b3f7, &record), 0);
	rig_converge(rig);
	ck_assert_uint_eq(copies("h1", record.mlid, "h4"), 1);
	end();
}

TEST(srp_daemon_scans_and_subscribes_from_its_own_qp)
{
	uint8_t record[72] = { 0 };
	struct question question = { SA_GET, UMAD_SA_ATTR_NODE_REC, 1, record, sizeof(record), 0 };
	struct inform_info in_service = interest_in(64), changes = interest_in(144);
	struct asker *asker;

	begin(FABRIC, NULL, NULL);
	asker = on("h1");
	sim_use_qp(asker->transport, 0x88);
	put_be16(record, lid_of("h4"));
	ck_assert_int_eq(asker_call(asker, &question), 0);
	ck_assert_str_eq((const char *)asker_record(asker, 0) + 44, "h4");
	question.attribute = UMAD_SA_ATTR_PORT_INFO_REC;
	ck_assert_int_eq(asker_call(asker, &question), 0);
	ck_assert_uint_eq(get_be16(asker_record(asker, 0) + 20), lid_of("h4"));
	ck_assert_uint_eq(count_records(asker, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0), 10);

	/* No port is a storage target, and one is an SM. */
	question = (struct question){ SA_GET_TABLE,   UMAD_SA_ATTR_PORT_INFO_REC,
				      0x80,	      record,
				      sizeof(record), 1U << 31 };
	put_be16(record + 24, 0x8);
	ck_assert(!asker_call(asker, &question) && !asker->count &&
		  asker->length == SA_HEADER_SIZE);
	put_be16(record + 24, 0);
	put_be16(record + 26, CAP_IS_SM);
	ck_assert(!asker_call(asker, &question) && asker->count == 1);
	ck_assert_uint_eq(get_be16(asker_record(asker, 0)), lid_of("h0"));
	question.modifier = 0;
	ck_assert(!asker_call(asker, &question) && !asker->count);

	ck_assert(!ask_inform(asker, &in_service) && !ask_inform(asker, &changes));
	sim_describe(rig_node(rig, "h4"), "h4 target");
	sim_reboot(rig_node(rig, "h5"), NS_PER_SEC);
	rig_run_until(rig,
		      reports_of(asker, 144, gid_of("h4")) && reports_of(asker, 64, gid_of("h5")));
	end();
}

TEST(mlx4_sets_and_deletes_alias_guids)
{
	const uint64_t chosen = 0x0011223344556677;
	struct guid_record record;
	struct path_record path;
	struct member_record member;
	uint64_t assigned;

	begin(FABRIC, NULL, NULL);
	record = (struct guid_record){ .lid = lid_of("h1"),
				       .guids = { [1] = chosen, [3] = gid_of("h2").guid } };
	ck_assert_int_eq(ask_guids(on("h1"), SA_SET, 0xe3, &record), 0);
	assigned = record.guids[2];
	ck_assert(record.guids[0] == gid_of("h1").guid && record.guids[1] == chosen && assigned);
	ck_assert_uint_eq(record.guids[3], 0);
	rig_converge(rig);
	ck_assert(sim_guid(port_of("h1"), 1) == chosen && sim_guid(port_of("h1"), 2) == assigned);

	path = (struct path_record){ .sgid = gid_of("h4"), .dgid = { GID_LOCAL_PREFIX, chosen } };
	ck_assert_int_eq(ask_path(on("h4"), SA_GET, MASK_PATH_BY_GIDS, &path), 0);
	ck_assert(path.dlid == lid_of("h1") && path.dgid.guid == chosen);
	member = membership("h1", BROADCAST, JOIN_FULL);
	member.port_gid.guid = chosen;
	ck_assert_int_eq(ask_member(on("h1"), SA_SET, MASK_BROADCAST_JOIN, &member), 0);

	ck_assert_int_eq(ask_guids(on("h1"), SA_SET, 0x13, &record), SA_STATUS(REQ_INVALID));
	ck_assert_int_eq(ask_guids(on("h2"), SA_DELETE, 0x23, &record), SA_STATUS(REQ_DENIED));
	ck_assert_int_eq(ask_guids(on("h1"), SA_DELETE, 0x21, &record), SA_STATUS(INSUF_COMPS));
	ck_assert_int_eq(ask_guids(on("h1"), SA_DELETE, 0x23, &record), 0);
	rig_converge(rig);
	ck_assert(!sim_guid(port_of("h1"), 1) && sim_guid(port_of("h1"), 2) == assigned);
	ck_assert_int_eq(ask_path(on("h4"), SA_GET, MASK_PATH_BY_GIDS, &path),
			 SA_STATUS(NO_RECORDS));
	ck_assert_uint_eq(sa_counters(master->sm->sa)->members, 0);
	end();
}

/* Half of them must use a GRH. None may be refused, or wait for a second try. */
TEST_LOOP(linux_hosts_are_served_from_the_moment_they_are_active, 4)
{
	const struct port *first;

	rig = rig_create("ft3 4", _i);
	if (_i)
		sim_mix_models(rig->sim);
	for_each_node(node, sim_fabric(rig->sim))
		if (node->type == NODE_CA)
			sim_start_host(&node->ports[1], node->index % 2);
	sim_watch_loops(rig->sim, true);
	start_master(NULL, NULL);
	rig_settle(rig);
	first = port_of("h0");
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct sim_host *host =
			node->type == NODE_CA ? sim_host(&node->ports[1]) : NULL;

		if (!host)
			continue;
		rig_assert(rig, host->settled && host->paths && !host->refusals && !host->timeouts);
		for (unsigned i = 0; i < SIM_HOST_GROUPS && node != first->node; i++)
			rig_assert(rig, sim_multicast_copies(first, host->mlids[i],
							     &node->ports[1]) == 1 ||
						i == SIM_HOST_GROUPS - 1);
	}
	end();
}
