/* Statuses, tables, bad requests, and fairness when some ask too much. */
#include "tests/sa/fixture.h"

#include "sm/sa/query.h"
#include "util/rng.h"

static const uint16_t attributes[] = {
	UMAD_ATTR_CLASS_PORT_INFO,   UMAD_ATTR_INFORM_INFO,	   UMAD_SA_ATTR_NODE_REC,
	UMAD_SA_ATTR_PORT_INFO_REC,  UMAD_SA_ATTR_SLVL_REC,	   UMAD_SA_ATTR_SWITCH_INFO_REC,
	UMAD_SA_ATTR_LINEAR_FT_REC,  UMAD_SA_ATTR_MCAST_FT_REC,	   UMAD_SA_ATTR_SM_INFO_REC,
	UMAD_SA_ATTR_LINK_REC,	     UMAD_SA_ATTR_GUID_INFO_REC,   UMAD_SA_ATTR_SERVICE_REC,
	UMAD_SA_ATTR_PKEY_TABLE_REC, UMAD_SA_ATTR_PATH_REC,	   UMAD_SA_ATTR_VL_ARB_REC,
	UMAD_SA_ATTR_MCMEMBER_REC,   UMAD_SA_ATTR_INFORM_INFO_REC, UMAD_SA_ATTR_MULTI_PATH_REC,
};

static int ask(const char *name, uint8_t method, uint16_t attribute)
{
	return asker_call(on(name), &(struct question){ .method = method, .attribute = attribute });
}

TEST(what_cannot_be_answered_gets_its_status)
{
	begin("star 3", NULL, NULL);
	ck_assert_int_eq(ask("h1", SA_GET, 0x77), 0x000c);
	ck_assert_int_eq(ask("h1", SA_SET, UMAD_SA_ATTR_NODE_REC), 0x000c);
	ck_assert_int_eq(ask("h1", SA_DELETE, UMAD_SA_ATTR_PATH_REC), 0x000c);
	ck_assert_int_eq(ask("h1", SA_GET_TABLE, UMAD_ATTR_CLASS_PORT_INFO), 0x000c);
	ck_assert_int_eq(ask("h1", SA_GET, UMAD_SA_ATTR_NODE_REC), SA_STATUS(TOO_MANY_RECORDS));
	ck_assert_int_eq(ask("h1", SA_GET, UMAD_SA_ATTR_SERVICE_REC), SA_STATUS(NO_RECORDS));
	ck_assert_int_eq(ask("h1", SA_GET_TABLE, UMAD_SA_ATTR_SERVICE_REC), 0);
	ck_assert(on("h1")->length == SA_HEADER_SIZE && on("h1")->sa_header.stride_words == 22);
	ck_assert_int_eq(ask("h1", SA_GET_TABLE, UMAD_SA_ATTR_PKEY_TABLE_REC),
			 SA_STATUS(REQ_INVALID));
	ck_assert_uint_eq(sa_counters(master->sm->sa)->refused, 6);
	ck_assert_int_eq(ask("h1", UMAD_SA_METHOD_GET_TRACE_TABLE, UMAD_SA_ATTR_PATH_REC), 0x000c);
	ck_assert_uint_eq(on("h1")->header.method, 0x92);
	end();
}

static const struct record_kind *const matched_kinds[] = {
	&node_kind, &port_kind,	  &switch_kind,	  &link_kind,	       &sm_kind,
	&guid_kind, &pkey_kind,	  &sl_to_vl_kind, &arbitration_kind,   &lft_kind,
	&mft_kind,  &member_kind, &service_kind,  &inform_record_kind,
};

static bool has_record(const struct asker *asker, const uint8_t *record, size_t size)
{
	for (size_t i = 0; i < asker->count; i++)
		if (!memcmp(asker_record(asker, i), record, size))
			return true;
	return false;
}

static void populate(void)
{
	struct service_record service = {
		.id = 5, .gid = gid_of("h2"), .name = "one", .pkey = 0xffff
	};
	struct inform_info info = interest_in(64);

	join("h2", BROADCAST, JOIN_FULL);
	ck_assert(!ask_service(on("h2"), SA_SET, 0x47, &service) && !ask_inform(on("h2"), &info));
	rig_converge(rig);
}

/* A record is found by each of its components, and not once a bit of an exact one is changed. */
TEST_LOOP(every_component_selects, ARRAY_SIZE(matched_kinds))
{
	const struct record_kind *kind = matched_kinds[_i];
	uint8_t record[UMAD_LEN_SA_DATA], changed[UMAD_LEN_SA_DATA];
	struct asker *asker;
	unsigned at = 0;

	begin("ft2 2 1 2", "qos TRUE", NULL);
	populate();
	asker = on("h1");
	asker->key = 1;
	ck_assert(count_records(asker, kind->attribute, 0, NULL, 0));
	ck_assert_uint_eq(asker->sa_header.key, 0);
	memcpy(record, asker_record(asker, asker->count - 1), kind->size);
	/* ActCount moves on. */
	for (unsigned n = 0; n < kind->layout.count && !(kind == &sm_kind && n == 4); n++) {
		unsigned component = kind->layout.components[n];

		count_records(asker, kind->attribute, COMPONENT(n), record, kind->size);
		ck_assert_msg(has_record(asker, record, kind == &sm_kind ? 20 : kind->size),
			      "component %u", n);
		memcpy(changed, record, kind->size);
		changed[at / 8] ^= 0x80 >> at % 8;
		at += component & COMPONENT_WIDTH;
		if (component > COMPONENT_WIDTH)
			continue;
		count_records(asker, kind->attribute, COMPONENT(n), changed, kind->size);
		ck_assert_msg(!has_record(asker, record, kind->size), "component %u", n);
	}
	ck_assert_uint_le(at, kind->size * 8);
	end();
}

/* Real records with a few bytes changed get further than noise does. */
static void send_mangled(struct asker *asker, struct rng *rng)
{
	static const uint8_t methods[] = { SA_GET,	 SA_SET,    SA_SET,
					   SA_GET_TABLE, SA_DELETE, SA_GET_MULTI };
	uint8_t record[3 * UMAD_LEN_SA_DATA] = { 0 };
	struct question question = { .method = methods[rng_below(rng, ARRAY_SIZE(methods))],
				     .attribute =
					     attributes[rng_below(rng, ARRAY_SIZE(attributes))],
				     .mask = rng_next(rng) | (rng_below(rng, 2) ? MASK_CREATE : 0),
				     .record = record,
				     .size = UMAD_LEN_SA_DATA,
				     .modifier = rng_next(rng) };

	asker->key = rng_below(rng, 2);
	if (!asker_call(asker, &(struct question){ .method = SA_GET_TABLE,
						   .attribute = question.attribute }) &&
	    asker->count)
		memcpy(record, asker_record(asker, rng_below(rng, asker->count)),
		       asker->sa_header.stride_words * 8);
	for (unsigned left = rng_below(rng, 8); left; left--)
		record[rng_below(rng, 64)] = rng_below(rng, 2) ? rng_next(rng) : rng_below(rng, 3);
	if (rng_below(rng, 2))
		question.mask &= rng_next(rng) | 3;
	if (question.method == SA_GET_MULTI)
		question.size = 1 + rng_below(rng, sizeof(record));
	asker_call(asker, &question);
}

TEST_LOOP(mangled_requests_are_all_answered_and_barely_logged, 4)
{
	struct rng rng = { _i + 1 };

	begin("ft2 2 1 2", NULL, NULL);
	populate();
	for (unsigned i = 0; i < 5000; i++) {
		send_mangled(on("h1"), &rng);
		rig_assert(rig, on("h1")->status >= 0);
	}
	rig_converge(rig);
	ck_assert_uint_gt(sa_counters(master->sm->sa)->refused, 1000);
	ck_assert_uint_eq(rig_logged(rig, "from \"h1\""), 5);
	path_between("h2", "h3");
	end();
}

static void send_paths(struct asker *asker, unsigned count)
{
	uint8_t wire[PATH_RECORD_SIZE];

	path_record_encode(&(struct path_record){ .slid = lid_of("h1"), .dlid = lid_of("h2") },
			   wire);
	while (count--)
		asker_send(asker, &(struct question){ SA_GET, UMAD_SA_ATTR_PATH_REC,
						      MASK_PATH_BY_LIDS, wire, sizeof(wire), 0 });
}

/* As when requests have piled up in the kernel, and the daemon reads them in one go. */
TEST(one_client_floods)
{
	uint64_t mad[MAD_SIZE / sizeof(uint64_t)];
	struct mad_packet packet = { .data = mad, .length = MAD_SIZE, .address.qpn = 1 };
	const struct sa_counters *counters;

	begin("star 4", NULL, NULL);
	counters = sa_counters(master->sm->sa);
	packet.address.lid = lid_of("h1");
	for (unsigned i = 0; i < 50000; i++) {
		asker_compose(on("h1"),
			      &(struct question){ .method = SA_GET,
						  .attribute = UMAD_ATTR_CLASS_PORT_INFO },
			      mad);
		master->transport->receive(&packet, master->transport->receive_arg);
	}
	ck_assert(counters->queued == 1024 && counters->dropped == 50000 - 1024);
	ck_assert_uint_eq(rig_logged(rig, "it asks faster than it is answered"), 5);
	path_between("h2", "h3");
	ck_assert_uint_gt(counters->queued, 512);
	rig_run_until(rig, !counters->queued);
	path_between("h1", "h2");
	end();
}

/* Linux repeats a path query every 100 ms, so a short stall leaves many copies of each. */
TEST(copies_of_a_waiting_request_are_answered_once)
{
	uint64_t mads[3][MAD_SIZE / sizeof(uint64_t)];
	struct mad_packet packet = { .length = MAD_SIZE, .address.qpn = 1 };
	const struct sa_counters *counters;

	begin("star 3", NULL, NULL);
	counters = sa_counters(master->sm->sa);
	packet.address.lid = lid_of("h1");
	for (unsigned i = 0; i < 3; i++)
		asker_compose(on("h1"),
			      &(struct question){ .method = SA_GET,
						  .attribute = UMAD_ATTR_CLASS_PORT_INFO },
			      mads[i]);
	for (unsigned i = 0; i < 33; i++) {
		packet.data = mads[i % 3];
		master->transport->receive(&packet, master->transport->receive_arg);
	}
	ck_assert_uint_eq(counters->queued, 3);

	/* Virtual functions share a LID, and programs on QPs of their own choose any TID. */
	packet.address.qpn = 2;
	master->transport->receive(&packet, master->transport->receive_arg);
	packet.address.has_grh = true;
	gid_encode(gid_of("h1"), packet.address.gid);
	master->transport->receive(&packet, master->transport->receive_arg);
	ck_assert_uint_eq(counters->queued, 5);
	end();
}

TEST(a_job_starts)
{
	char name[16];

	begin("ft2 8 2 32", NULL, NULL);
	for (unsigned i = 0; i < 256; i++) {
		snprintf(name, sizeof(name), "h%u", i);
		send_paths(on(name), 128);
	}
	rig_settle(rig);
	ck_assert_uint_eq(sa_counters(master->sm->sa)->by_kind[0], 256 * 128);
	ck_assert(!sa_counters(master->sm->sa)->dropped && !sa_counters(master->sm->sa)->refused);
	end();
}

TEST(others_are_served_while_a_huge_table_is_built_and_refused)
{
	begin("ft2 26 2 40", NULL, NULL);
	asker_send(on("h1"), &(struct question){ .method = SA_GET_TABLE,
						 .attribute = UMAD_SA_ATTR_PATH_REC });
	rig_run_until(rig, sa_counters(master->sm->sa)->queued);
	path_between("h2", "h3");
	ck_assert_uint_eq(sa_counters(master->sm->sa)->queued, 1);
	ck_assert_int_eq(asker_wait(on("h1")), SA_STATUS(NO_RESOURCES));
	ck_assert_uint_eq(rig_logged(rig, "the limit is 64 MiB"), 1);
	end();
}

TEST(one_port_gets_only_so_many_bytes_of_tables_a_second)
{
	size_t bytes = 0;

	begin("ft2 4 2 30", NULL, NULL);
	while (!ask("h1", SA_GET_TABLE, UMAD_SA_ATTR_PATH_REC) && bytes < 100 << 20)
		bytes += on("h1")->length;
	ck_assert(on("h1")->status == SA_STATUS(NO_RESOURCES) && bytes >= 64 << 20);
	path_between("h1", "h2");
	ck_assert_int_eq(ask("h2", SA_GET_TABLE, UMAD_SA_ATTR_PATH_REC), 0);
	rig_run(rig, NS_PER_SEC);
	ck_assert_int_eq(ask("h1", SA_GET_TABLE, UMAD_SA_ATTR_PATH_REC), 0);
	end();
}

TEST(a_table_survives_ports_that_leave_while_it_is_built)
{
	begin("ft2 4 2 30", NULL, NULL);
	asker_send(on("h1"), &(struct question){ .method = SA_GET_TABLE,
						 .attribute = UMAD_SA_ATTR_PATH_REC });
	asker_send(on("h40"), &(struct question){ .method = SA_GET_TABLE,
						  .attribute = UMAD_SA_ATTR_PATH_REC });
	rig_run_until(rig, sa_counters(master->sm->sa)->queued == 2);
	sim_power(rig_node(rig, "leaf1"), false);
	ck_assert_int_eq(asker_wait(on("h1")), 0);
	ck_assert_uint_ge(on("h1")->count, 95 * 95);
	rig_converge(rig);
	end();
}
