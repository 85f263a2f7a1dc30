/* The kernel's side: agents, TIDs, timeouts, addresses, directed routes, RMPP and issm. */
#include <infiniband/umad_sa.h>

#include "sim/model/umad.h"
#include "tests/sim/fixture.h"

#define SA	       UMAD_CLASS_SUBN_ADM
#define SA_HEADER_SIZE 56
#define SA_METHODS     (METHOD(GET) | UINT64_C(1) << UMAD_SA_METHOD_GET_TABLE)

static struct probe *server;
static int sa_client;

/* An SA on h3, and its client on the probe. */
static void start_sa(void)
{
	start_active(SMALL_TREE);
	server = probe_on("h3", 1);
	ck_assert_int_ge(add_agent(server, SA, 1, SA_METHODS), 0);
	sa_client = add_agent(probe, SA, 1, 0);
}

static void prepare_query(uint8_t method)
{
	probe_prepare(probe, server->port->info.lid, SA, method, UMAD_SA_ATTR_NODE_REC);
	probe->out.agent = sa_client;
}

/* Sends what is prepared, and prepares the server's response. */
static void deliver_query(void)
{
	unsigned before = server->received;

	assert_ok(probe_send(probe));
	wait_ms(1);
	ck_assert_uint_eq(server->received, before + 1);
	probe_prepare_response(server, server->reply.header.method | UMAD_METHOD_RESP_MASK);
}

/* Returns how many MADs the client got. */
static unsigned respond(void)
{
	unsigned before = probe->received;

	assert_ok(probe_send(server));
	wait_ms(1);
	return probe->received - before;
}

static void prepare_node_info(const char *name)
{
	probe_prepare_directed(probe, port(name, 1), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0);
}

TEST(each_method_has_one_owner_on_a_port)
{
	struct probe *second;

	start(SMALL_TREE);
	second = probe_on("h0", 1);
	ck_assert_int_ge(add_agent(probe, SA, 1, METHOD(GET)), 0);
	ck_assert_int_ge(add_agent(second, SA, 1, METHOD(SET)), 0);
	assert_refused(add_agent(second, SA, 1, METHOD(GET)), -1, "registration");
}

TEST(bad_registrations_fail)
{
	start(SMALL_TREE);
	assert_rejected(add_agent(probe, UMAD_CLASS_PERF_MGMT, 1, 0), -1, "registration");
	assert_rejected(add_agent(probe, SA, 2, 0), -1, "registration");
	assert_rejected(add_agent(probe, 0x50, 0, 0), -1, "registration");
	prepare_node_info("h0");
	probe->out.agent = 31;
	assert_rejected(probe_send(probe), -EINVAL, "registration");
	for (int agent = probe->general + 1; agent < 32; agent++)
		ck_assert_int_eq(add_agent(probe, SA, 1, 0), agent);
	assert_rejected(add_agent(probe, SA, 1, 0), -1, "registration");
}

TEST(a_split_device_offers_one_qp)
{
	struct umad_registration smp = { .qp = QP_SMI,
					 .mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
					 .class_version = 1 };
	struct umad *general;

	start(SMALL_TREE);
	general = umad_open(port("h1", 1), UMAD_GSI, NULL, NULL);
	assert_refused(umad_add_agent(general, &smp), -EPROTONOSUPPORT, "registration");
	ck_assert_int_eq(umad_claim_sm(general), -EOPNOTSUPP);
	smp.qp = QP_GSI;
	assert_rejected(umad_add_agent(general, &smp), -EINVAL, "registration");
	umad_close(general);
}

TEST(a_get_or_set_that_no_mask_takes_is_answered_by_the_kernel)
{
	start_sa();
	prepare_query(UMAD_METHOD_SET);
	assert_refused(probe_call(probe), UNSUPPORTED, "unclaimed");
	prepare_query(UMAD_SA_METHOD_DELETE);
	assert_refused(probe_call(probe), -ETIMEDOUT, "unclaimed");
	assert_refused(probe_get(probe, server->port, UMAD_SM_ATTR_SM_INFO, 0), UNSUPPORTED,
		       "unclaimed");
	ck_assert_uint_eq(server->received, 0);
}

TEST(the_upper_half_of_a_tid_is_the_kernels_and_must_be_echoed)
{
	uint64_t tid;

	start_sa();
	prepare_query(UMAD_METHOD_GET);
	probe->request.header.tid = htobe64(0xabcdef0100000007);
	deliver_query();
	tid = be64toh(server->reply.header.tid);
	ck_assert_uint_eq((uint32_t)tid, 7);
	ck_assert_uint_ne(tid >> 32, 0xabcdef01);
	server->request.header.tid = htobe64(7);
	assert_refused(respond(), 0, "late-response");
	server->request.header.tid = htobe64(tid);
	ck_assert_uint_eq(respond(), 1);
	assert_refused(respond(), 0, "late-response");
}

TEST(a_request_is_retried_and_returns_as_24_bytes)
{
	uint64_t sent;

	start_sa();
	prepare_query(UMAD_METHOD_GET);
	probe->out.retries = 3;
	sent = loop_now(loop);
	ck_assert_int_eq(probe_call(probe), -ETIMEDOUT);
	ck_assert_uint_eq(loop_now(loop) - sent, 4 * PROBE_TIMEOUT_MS * NS_PER_MS);
	ck_assert_uint_eq(probe->in.length, 24);
	ck_assert_uint_eq(probe->reply.header.method, UMAD_METHOD_GET);
	ck_assert_uint_eq(server->received, 4);
	ck_assert_uint_eq(server->reply.header.tid, probe->reply.header.tid);
	probe_prepare_response(server, UMAD_METHOD_GET_RESP);
	assert_refused(respond(), 0, "late-response");
}

TEST(requests_need_a_timeout_and_responses_none)
{
	start_sa();
	prepare_query(UMAD_METHOD_GET);
	probe->out.timeout_ms = 0;
	deliver_query();
	assert_rejected(respond(), 0, "timeout");
	prepare_query(UMAD_METHOD_GET);
	deliver_query();
	server->out.timeout_ms = 10;
	assert_rejected(respond(), 1, "timeout");
	wait_ms(10);
	ck_assert_int_eq(server->in.status, ETIMEDOUT);
}

TEST(a_tid_in_flight_cannot_be_used_again)
{
	start_sa();
	prepare_query(UMAD_METHOD_GET);
	deliver_query();
	assert_rejected(probe_send(probe), -EINVAL, "duplicate-tid");
}

TEST_LOOP(a_mad_has_a_header_and_at_most_256_bytes, 2)
{
	uint8_t longer[MAD_SIZE + 1] = { 0 };

	start_sa();
	prepare_query(UMAD_METHOD_GET);
	probe->out.data = memcpy(longer, &probe->request, MAD_SIZE);
	probe->out.length = _i ? sizeof(longer) : MAD_HEADER_SIZE;
	assert_rejected(probe_send(probe), -EINVAL, "length");
}

TEST(wrong_versions_are_refused)
{
	start_active(SMALL_TREE);
	prepare_node_info("h1");
	probe->request.header.class_version = 2;
	assert_rejected(probe_call(probe), UMAD_STATUS_BAD_VERSION, "header");
	prepare_node_info("h1");
	probe->request.header.base_version = 2;
	assert_rejected(probe_call(probe), -ETIMEDOUT, "header");
	assert_ok(ping(probe, port("h1", 1)));
	probe->request.header.class_version = 2;
	assert_rejected(probe_call(probe), UMAD_STATUS_BAD_VERSION, "header");
}

static const struct {
	bool is_smp;
	struct mad_address address;
} bad_addresses[] = {
	{ true, { .qpn = 1, .lid = 2 } },
	{ true, { .lid = 2, .sl = 1 } },
	{ true, { .lid = 2, .has_grh = true } },
	{ false, { .lid = 2 } },
	{ false, { .qpn = 1, .lid = 2, .pkey_index = 128 } },
	{ false, { .qpn = 1, .lid = 2, .has_grh = true, .gid_index = 32 } },
};

TEST_LOOP(bad_addresses_fail, ARRAY_SIZE(bad_addresses))
{
	start_active(SMALL_TREE);
	probe_prepare(probe, 0,
		      bad_addresses[_i].is_smp ? UMAD_CLASS_SUBN_LID_ROUTED : UMAD_CLASS_PERF_MGMT,
		      UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO);
	probe->out.address = bad_addresses[_i].address;
	assert_rejected(probe_send(probe), -EINVAL, "address");
}

TEST(a_class_stays_on_its_qp)
{
	start_active(SMALL_TREE);
	assert_ok(ping(probe, port("h1", 1)));
	probe->out.address.qpn = 9;
	assert_rejected(probe_call(probe), -ETIMEDOUT, "address");
	probe->out.agent = probe->routed;
	assert_rejected(probe_send(probe), -EINVAL, "address");
}

TEST(a_response_goes_to_the_qp_that_asked)
{
	start_sa();
	sim_use_qp(probe->transport, 0x77);
	prepare_query(UMAD_METHOD_GET);
	probe->out.address.sl = 3;
	deliver_query();
	ck_assert_uint_eq(server->in.address.sl, 3);
	server->out.address.qpn = 1;
	assert_rejected(respond(), 0, "address");
	server->out.address = server->in.address;
	ck_assert_uint_eq(respond(), 1);
}

TEST(a_grh_names_the_port_and_is_returned)
{
	uint64_t gid[2] = { htobe64(0xfe80000000000000), htobe64(1) };

	start_sa();
	prepare_query(UMAD_METHOD_GET);
	probe->out.address.has_grh = true;
	memcpy(probe->out.address.gid, gid, sizeof(gid));
	assert_refused(probe_call(probe), -ETIMEDOUT, "gid");
	gid[1] = htobe64(server->port->guid);
	memcpy(probe->out.address.gid, gid, sizeof(gid));
	probe->out.address.gid[1] = 0xc0;
	assert_refused(probe_call(probe), -ETIMEDOUT, "gid");
	memcpy(probe->out.address.gid, gid, sizeof(gid));
	deliver_query();
	server->out.address.has_grh = false;
	assert_rejected(respond(), 0, "address");
	server->out.address = server->in.address;
	ck_assert_uint_eq(respond(), 1);
}

TEST(a_response_goes_to_the_gid_that_asked)
{
	uint64_t gid[2] = { htobe64(0xfe80000000000000) };

	start_sa();
	probe->port->info.gid_prefix = 0xfec0000000000000;
	gid[1] = htobe64(server->port->guid);
	prepare_query(UMAD_METHOD_GET);
	probe->out.address.has_grh = true;
	memcpy(probe->out.address.gid, gid, sizeof(gid));
	deliver_query();
	server->out.address.gid[1] = 0x80;
	assert_rejected(respond(), 0, "address");
	server->out.address = server->in.address;
	ck_assert_uint_eq(respond(), 1);
}

static const struct {
	size_t offset;
	uint8_t value;
} bad_routes[] = {
	{ offsetof(struct umad_smp, hop_cnt), 64 },
	{ offsetof(struct umad_smp, hop_ptr), 1 },
	{ offsetof(struct umad_smp, status), 0x80 },
	{ offsetof(struct umad_smp, dr_dlid), 0 },
	{ offsetof(struct umad_smp, initial_path[1]), 2 },
};

TEST_LOOP(malformed_directed_routes_fail, ARRAY_SIZE(bad_routes) + 1)
{
	start(SMALL_TREE);
	prepare_node_info("h3");
	if ((size_t)_i < ARRAY_SIZE(bad_routes))
		probe->request.bytes[bad_routes[_i].offset] = bad_routes[_i].value;
	else
		probe->out.address.lid = 0;
	assert_rejected(probe_send(probe), -EINVAL, "directed-route");
}

TEST_LOOP(a_directed_route_to_nowhere_times_out, 3)
{
	start(SMALL_TREE);
	prepare_node_info("h1");
	if (_i)
		probe->request.smp.initial_path[2] = _i == 1 ? 4 : 5;
	else /* onward through an adapter */
		probe->request.smp.initial_path[++probe->request.smp.hop_cnt] = 1;
	assert_refused(probe_call(probe), -ETIMEDOUT, "unroutable");
}

TEST(a_directed_route_may_start_by_lid)
{
	start_active(SMALL_TREE);
	prepare_node_info("h0");
	probe->out.address.lid = port("leaf1", 0)->info.lid;
	probe->request.smp.dr_slid = htobe16(probe->port->info.lid);
	probe->request.smp.attr_id = htobe16(UMAD_SM_ATTR_NODE_DESC);
	probe->request.smp.initial_path[++probe->request.smp.hop_cnt] = 2;
	assert_ok(probe_call(probe));
	ck_assert_str_eq((char *)probe->reply.smp.data, "h3");
}

TEST(a_directed_response_keeps_its_hop_pointer)
{
	start(SMALL_TREE);
	server = probe_on("h3", 1);
	add_agent(server, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 0, METHOD(GET));
	assert_ok(probe_get(probe, server->port, UMAD_SM_ATTR_NODE_INFO, 0));
	ck_assert_uint_eq(server->received, 0);
	probe_prepare_directed(probe, server->port, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, 0);
	deliver_query();
	ck_assert_uint_eq(server->reply.smp.hop_ptr, 5);
	server->request.smp.hop_ptr = 0;
	assert_rejected(probe_send(server), -EINVAL, "directed-route");
	server->request.smp.hop_ptr = 5;
	ck_assert_uint_eq(respond(), 1);
}

static uint8_t table[SA_HEADER_SIZE + 40000];

static void prepare_table(size_t length)
{
	prepare_query(UMAD_SA_METHOD_GET_TABLE);
	probe->out.timeout_ms = 50000;
	deliver_query();
	server->request.rmpp.rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	for (size_t i = 0; i < sizeof(table); i++)
		table[i] = i * 7;
	server->out.data = memcpy(table, &server->request, SA_HEADER_SIZE);
	server->out.length = length;
	server->out.retries = 3;
}

static const size_t table_lengths[] = { SA_HEADER_SIZE, 168, 256, 257, sizeof(table) };

TEST_LOOP(a_table_arrives_whole_with_its_exact_length, ARRAY_SIZE(table_lengths))
{
	size_t length = table_lengths[_i];

	start_sa();
	prepare_table(length);
	ck_assert_uint_eq(respond(), 1);
	ck_assert_uint_eq(probe->in.length, length);
	ck_assert(!memcmp((const char *)probe->in.data + SA_HEADER_SIZE, table + SA_HEADER_SIZE,
			  length - SA_HEADER_SIZE));
	assert_passes(sim_check_violations, sim);
}

TEST(a_table_needs_the_active_flag)
{
	start_sa();
	prepare_query(UMAD_SA_METHOD_GET_TABLE);
	deliver_query();
	assert_rejected(probe_send(server), 0, "rmpp");
}

TEST(a_reader_without_rmpp_gets_one_segment)
{
	start_sa();
	sa_client = add_agent(probe, SA, 0, 0);
	prepare_table(1000);
	ck_assert_uint_eq(respond(), 1);
	ck_assert_uint_eq(probe->in.length, MAD_SIZE);
}

TEST(a_failed_transfer_blocks_its_tid_and_returns_with_it)
{
	start_sa();
	prepare_table(1000);
	sim_silence(probe->port->node, true);
	ck_assert_uint_eq(respond(), 0);
	assert_refused(probe_send(server), -EINVAL, "duplicate-tid");
	wait_ms(7990);
	ck_assert_int_eq(server->in.status, 0);
	wait_ms(10);
	ck_assert_int_eq(server->in.status, ETIMEDOUT);
	ck_assert_uint_eq(server->reply.header.tid, server->request.header.tid);
}

TEST(a_transfer_survives_loss)
{
	start_sa();
	prepare_table(sizeof(table));
	sim_conditions(sim)->loss = 0.02;
	ck_assert_uint_eq(respond(), 0);
	wait_ms(40000);
	ck_assert_uint_eq(probe->in.length, sizeof(table));
}

TEST(a_transfer_is_aborted_in_silence_after_40_seconds)
{
	unsigned received;

	start_sa();
	prepare_table(sizeof(table));
	received = server->received;
	sim_conditions(sim)->hop_ns = 2 * NS_PER_SEC;
	ck_assert_uint_eq(respond(), 0);
	wait_ms(100000);
	assert_refused(server->received, received, "rmpp");
	ck_assert_int_eq(probe->in.status, ETIMEDOUT);
}

TEST(the_ack_of_a_response_needs_the_method_in_the_mask)
{
	start_sa();
	prepare_table(1000);
	table[offsetof(struct umad_hdr, method)] = UMAD_SA_METHOD_GET_MULTI_RESP;
	assert_rejected(respond(), 0, "rmpp");
}

static void prepare_segmented_query(void)
{
	prepare_query(UMAD_METHOD_GET);
	probe->request.rmpp.rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
}

TEST(an_acknowledged_request_is_not_retried_and_its_tid_is_spent_for_10_seconds)
{
	uint64_t sent;

	start_sa();
	prepare_segmented_query();
	probe->out.retries = 3;
	sent = loop_now(loop);
	ck_assert_int_eq(probe_call(probe), -ETIMEDOUT);
	ck_assert_uint_eq((loop_now(loop) - sent) / NS_PER_MS, PROBE_TIMEOUT_MS);
	assert_refused(probe_call(probe), -ETIMEDOUT, "rmpp");
	ck_assert_uint_eq(server->received, 1);
	wait_ms(10000);
	deliver_query();
}

TEST(a_stray_active_flag_keeps_a_mad_from_its_reader)
{
	start_sa();
	sa_client = add_agent(probe, SA, 0, 0);
	prepare_segmented_query();
	assert_refused(probe_call(probe), -ETIMEDOUT, "rmpp");
	ck_assert_uint_eq(server->received, 0);
}

TEST(the_kernel_holds_back_requests_beyond_16_for_the_sa)
{
	start_sa();
	for (int i = 0; i < 20; i++) {
		prepare_query(UMAD_METHOD_GET);
		assert_ok(probe_send(probe));
	}
	wait_ms(PROBE_TIMEOUT_MS - 1);
	ck_assert_uint_eq(server->received, 16);
	wait_ms(2);
	ck_assert_uint_eq(server->received, 20);
}

TEST(a_frozen_reader_is_queued_200000_mads)
{
	start_sa();
	sim_freeze(server->transport, true);
	for (int i = 0; i < 200001; i++) {
		prepare_query(UMAD_SA_METHOD_GET_TABLE);
		probe->out.timeout_ms = 0;
		probe_send(probe);
		wait_ms(0);
	}
	assert_refused(server->received, 0, "unread");
	sim_freeze(server->transport, false);
	wait_ms(1);
	ck_assert_uint_eq(server->received, 200000);
}

TEST(issm_has_one_holder_until_it_closes)
{
	struct transport *first;
	struct error err;

	start(SMALL_TREE);
	first = sim_open(probe->port);
	assert_ok(first->ops->claim_sm(first, &err));
	ck_assert(port_has(probe->port, CAP_IS_SM));
	ck_assert_int_eq(probe->transport->ops->claim_sm(probe->transport, &err), -1);
	first->ops->close(first);
	ck_assert(!port_has(probe->port, CAP_IS_SM));
	assert_ok(probe->transport->ops->claim_sm(probe->transport, &err));
}
