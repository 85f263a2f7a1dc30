/* Who may join what, and what a join or a leave does. */
#include "tests/sa/fixture.h"

#include "util/alloc.h"

#define INVALID SA_STATUS(REQ_INVALID)

static int try_join(const char *name, uint64_t mask, struct member_record record)
{
	return ask_member(on(name), SA_SET, mask, &record);
}

static size_t count_groups(void)
{
	return count_records(on("h0"), UMAD_SA_ATTR_MCMEMBER_REC, 0, NULL, 0);
}

TEST(each_refused_join_has_its_status)
{
	struct member_record fresh, known;

	begin("star 3", NULL, NULL);
	fresh = membership("h1", test_group(1), JOIN_FULL);
	ck_assert_int_eq(try_join("h1", 0x00003, fresh), SA_STATUS(INSUF_COMPS));
	for (uint64_t bit = 1; bit < MASK_CREATE; bit *= 2)
		if (bit & MASK_CREATE)
			ck_assert_int_eq(try_join("h1", MASK_CREATE & ~bit, fresh),
					 SA_STATUS(INSUF_COMPS));
	for (unsigned state = 0; state <= JOIN_SEND_ONLY; state += 2)
		ck_assert_int_eq(
			try_join("h1", MASK_CREATE, membership("h1", test_group(1), state)),
			INVALID);
	fresh.mgid.prefix = 0xfe12000100000000;
	ck_assert_int_eq(try_join("h1", MASK_CREATE, fresh), INVALID);
	fresh.mgid.prefix = 0xff22000100000000;
	ck_assert_int_eq(try_join("h1", MASK_CREATE, fresh), INVALID);

	known = membership("h1", BROADCAST, JOIN_FULL);
	known.qkey = 1;
	ck_assert_int_eq(try_join("h2", MASK_CREATE, known), INVALID);
	ck_assert_uint_eq(
		rig_logged(
			rig,
			"it asks for Q_Key 0x1, but multicast group ff12:401b:ffff::ffff:ffff has Q_Key 0xb1b"),
		1);
	known.mtu = selected_exactly(5);
	ck_assert_int_eq(try_join("h1", MASK_JOIN | 0x30, known), INVALID);
	known.port_gid.guid = 1;
	ck_assert_int_eq(try_join("h1", MASK_JOIN, known), INVALID);
	ck_assert(count_groups() == 1 && !sa_counters(master->sm->sa)->members);
	end();
}

TEST(a_slow_port_joins_a_fast_group)
{
	begin("star 3", NULL, NULL);
	sim_degrade(port_of("h2"), 1, SPEED_DDR);
	rig_settle(rig);
	ck_assert_int_eq(
		try_join("h2", MASK_BROADCAST_JOIN, membership("h2", BROADCAST, JOIN_FULL)),
		INVALID);
	rig_assert(rig, rig_logged(rig, "from \"h2\"") == 1);
	rig_assert(
		rig,
		rig_logged(
			rig,
			"runs at 5 Gb/s, and multicast group ff12:401b:ffff::ffff:ffff needs 10 Gb/s") ==
			1);
	end();
}

TEST(custom_subnet_prefix_and_a_client_that_uses_fe80)
{
	struct member_record record;
	struct path_record path;

	begin("star 3", "subnet_prefix 0xfec0000000000007", NULL);
	join("h1", BROADCAST, JOIN_FULL);
	record = membership("h2", BROADCAST, JOIN_FULL);
	record.port_gid.prefix = GID_LOCAL_PREFIX;
	ck_assert_int_eq(try_join("h2", MASK_BROADCAST_JOIN, record), 0);
	path = (struct path_record){ .sgid = record.port_gid, .dgid = gid_of("h1") };
	ck_assert(!ask_path(on("h2"), SA_GET, MASK_PATH_BY_GIDS, &path) && !path.hop_limit);
	ck_assert_int_eq(ask_member(on("h2"), SA_DELETE, MASK_JOIN, &record), 0);
	record.port_gid.prefix = 0xfec0000000000008;
	ck_assert_int_eq(try_join("h2", MASK_BROADCAST_JOIN, record), INVALID);
	end();
}

TEST(join_states_add_up_and_a_group_ends_with_its_last_full_member)
{
	struct member_record record;

	begin("star 3", NULL, NULL);
	join("h1", test_group(1), JOIN_FULL);
	join("h1", test_group(1), JOIN_FULL);
	join("h2", test_group(1), JOIN_NON_MEMBER);
	record = membership("h1", test_group(1), JOIN_SEND_ONLY);
	ck_assert(!ask_member(on("h1"), SA_SET, MASK_JOIN, &record) && record.join_state == 5);
	record.join_state = JOIN_NON_MEMBER;
	ck_assert_int_eq(ask_member(on("h1"), SA_DELETE, MASK_JOIN, &record), INVALID);
	record.join_state = JOIN_SEND_ONLY;
	ck_assert_int_eq(ask_member(on("h2"), SA_DELETE, MASK_JOIN, &record), INVALID);
	ck_assert(!ask_member(on("h1"), SA_DELETE, MASK_JOIN, &record) && record.join_state == 1);
	ck_assert_uint_eq(count_groups(), 2);
	leave("h1", test_group(1), JOIN_FULL);
	ck_assert(count_groups() == 1 && !sa_counters(master->sm->sa)->members);
	end();
}

TEST(only_full_members_and_non_members_receive)
{
	unsigned mlid;

	begin("ft2 5 2 1", NULL, NULL);
	mlid = join("h1", test_group(1), JOIN_FULL);
	join("h2", test_group(1), JOIN_NON_MEMBER);
	join("h3", test_group(1), JOIN_SEND_ONLY);
	join("h4", test_group(1), JOIN_SEND_ONLY_FULL);
	rig_converge(rig);
	ck_assert(copies("h3", mlid, "h1") == 1 && copies("h4", mlid, "h2") == 1);
	ck_assert(!copies("h1", mlid, "h3") && !copies("h1", mlid, "h4") &&
		  !copies("h1", mlid, "h0"));
	end();
}

TEST(the_sa_makes_up_an_mgid_for_zero)
{
	struct member_record first, second;

	begin("star 2", NULL, NULL);
	first = second = membership("h1", (struct gid){ 0 }, JOIN_FULL);
	ck_assert(!ask_member(on("h1"), SA_SET, MASK_CREATE, &first) &&
		  !ask_member(on("h1"), SA_SET, MASK_CREATE, &second));
	ck_assert_uint_eq(first.mgid.prefix >> 32, 0xff12a01b);
	ck_assert(!gid_equal(first.mgid, second.mgid) && first.mlid != second.mlid);
	end();
}

TEST(a_repeated_join_of_mgid_zero_makes_one_group)
{
	uint64_t mad[MAD_SIZE / sizeof(uint64_t)];
	uint8_t wire[MEMBER_RECORD_SIZE];
	struct member_record record, again;

	begin("star 3", NULL, NULL);
	record = membership("h1", (struct gid){ 0 }, JOIN_FULL);
	member_record_encode(&record, wire);
	asker_compose(on("h1"),
		      &(struct question){ SA_SET, UMAD_SA_ATTR_MCMEMBER_REC, MASK_CREATE, wire,
					  sizeof(wire), 0 },
		      mad);
	for (int i = 0; i < 2; i++) {
		asker_send_bytes(on("h1"), mad, MAD_SIZE);
		ck_assert_int_eq(asker_wait(on("h1")), 0);
		member_record_decode(asker_record(on("h1"), 0), i ? &again : &record);
	}
	ck_assert(gid_equal(again.mgid, record.mgid) && again.join_state == JOIN_FULL);
	ck_assert_uint_eq(count_groups(), 2);
	join("h1", (struct gid){ 0 }, JOIN_FULL);
	ck_assert_uint_eq(count_groups(), 3);
	end();
}

TEST(an_ip_group_takes_what_its_creator_leaves_open_from_the_broadcast_group)
{
	const struct sim_host *host;

	begin("star 3", NULL, NULL);
	join("h1", (struct gid){ 0xff12401bffff0000, 1 }, JOIN_FULL);
	host = sim_start_host(port_of("h2"), false);
	rig_settle(rig);
	rig_assert(rig, host->settled && !host->refusals);
	end();
}

TEST_LOOP(a_join_gets_its_own_form_of_the_p_key_back, 2)
{
	struct member_record record;

	begin("star 3", NULL, NULL);
	for (int host = 0; host < 2; host++) {
		const char *name = host ? "h2" : "h1";
		uint16_t pkey = host == _i ? 0x7fff : 0xffff;

		record = membership(name, test_group(1), JOIN_FULL);
		record.pkey = pkey;
		ck_assert_int_eq(ask_member(on(name), SA_SET, MASK_CREATE, &record), 0);
		ck_assert_uint_eq(record.pkey, pkey);
	}
	end();
}

TEST_LOOP(join_leave_join_in_one_burst, 2)
{
	uint8_t wire[MEMBER_RECORD_SIZE];
	struct member_record record;
	unsigned mlid;

	begin("ft2 2 2 2", NULL, NULL);
	mlid = join("h1", test_group(1), JOIN_FULL);
	record = membership("h3", test_group(1), JOIN_FULL);
	member_record_encode(&record, wire);
	for (int i = 0; i < 100 + _i; i++)
		asker_send(on("h3"), &(struct question){ i % 2 ? SA_DELETE : SA_SET,
							 UMAD_SA_ATTR_MCMEMBER_REC, MASK_JOIN, wire,
							 sizeof(wire), 0 });
	asker_wait(on("h3"));
	rig_converge(rig);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->refused, 0);
	ck_assert_uint_eq(copies("h1", mlid, "h3"), _i);
	end();
}

static void start_with_mlids(const char *fabric, unsigned mlids, const char *settings)
{
	rig = rig_create(fabric, 1);
	for_each_node(node, sim_fabric(rig->sim)) {
		struct sim_model model = sim_model(node);

		model.multicast_cap = mlids;
		if (node_is_switch(node))
			sim_set_model(node, &model);
	}
	start_master(settings, NULL);
}

TEST(two_thousand_ipv6_hosts_and_1024_mlids)
{
	start_with_mlids("ft2 50 2 40", 1024, NULL);
	for_each_node(node, sim_fabric(rig->sim))
		if (node->type == NODE_CA)
			sim_start_host(&node->ports[1], false);
	rig_run_until(rig, sim_host(port_of("h1999"))->settled);
	rig_settle(rig);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->groups, 2003);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->refused, 0);
	ck_assert_uint_le(sa_counters(master->sm->sa)->mlids, 32);
	ck_assert_uint_eq(copies("h7", sim_host(port_of("h1999"))->mlids[3], "h1999"), 1);
	end();
}

TEST(mlids_that_run_out_are_refused_and_freed_ones_are_used_again)
{
	unsigned mlid;

	start_with_mlids("star 3", 32, NULL);
	mlid = join("h1", test_group(1), JOIN_FULL);
	for (unsigned i = 2; i < 32; i++)
		join("h1", test_group(i), JOIN_FULL);
	ck_assert_int_eq(try_join("h2", MASK_CREATE, membership("h2", test_group(32), JOIN_FULL)),
			 SA_STATUS(NO_RESOURCES));
	ck_assert_uint_eq(rig_logged(rig, "no MLID is left"), 1);
	leave("h1", test_group(1), JOIN_FULL);
	ck_assert_uint_eq(join("h2", test_group(32), JOIN_FULL), mlid);
	rig_converge(rig);
	ck_assert(copies("h0", mlid, "h2") == 1 && !copies("h0", mlid, "h1"));
	end();
}

TEST(one_port_cannot_take_all_mlids)
{
	unsigned number = 1;

	start_with_mlids("star 3", 256, NULL);
	while (!try_join("h1", MASK_CREATE, membership("h1", test_group(number), JOIN_FULL)))
		number++;
	ck_assert_uint_eq(sa_counters(master->sm->sa)->mlids, 192);
	join("h2", test_group(number), JOIN_FULL);
	end();
}

TEST(a_port_may_listen_to_so_many_groups_and_send_to_more)
{
	begin("star 3", "sa_etm_max_num_mcgs 2", NULL);
	for (unsigned i = 1; i <= 32; i++)
		join("h1", test_group(i), i <= 2 ? JOIN_FULL : JOIN_SEND_ONLY_FULL);
	join("h1", test_group(2), JOIN_FULL);
	ck_assert_int_eq(try_join("h1", MASK_CREATE, membership("h1", test_group(3), JOIN_FULL)),
			 SA_STATUS(NO_RESOURCES));
	ck_assert_int_eq(try_join("h1", MASK_CREATE, membership("h1", BROADCAST, JOIN_SEND_ONLY)),
			 SA_STATUS(NO_RESOURCES));
	join("h2", test_group(3), JOIN_FULL);
	end();
}

TEST(multicast_can_be_switched_off)
{
	begin("star 2", "disable_multicast TRUE", NULL);
	ck_assert_int_eq(try_join("h1", MASK_CREATE, membership("h1", BROADCAST, JOIN_FULL)),
			 INVALID);
	ck_assert(!count_groups() && !rig_sets(rig, UMAD_SM_ATTR_MCAST_FT));
	end();
}
