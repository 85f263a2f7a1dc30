/* Hosts that act as Linux does, against an SA that the test plays by hand. */
#include <infiniband/umad_sa_mcm.h>

#include "tests/sim/fixture.h"

static const struct sim_host *start_host(void)
{
	start_active(SMALL_TREE);
	add_agent(probe, UMAD_CLASS_SUBN_ADM, 1, METHOD(GET) | METHOD(SET));
	probe->received = 0;
	return sim_start_host(port("h3", 1), false);
}

static void answer(uint16_t attribute, uint64_t mask, uint16_t status)
{
	struct umad_sa_packet query;

	wait_ms(1);
	memcpy(&query, &probe->reply, sizeof(query));
	ck_assert_uint_eq(be16toh(query.mad_hdr.attr_id), attribute);
	ck_assert_uint_eq(be64toh(query.comp_mask), mask);
	probe_prepare_response(probe, UMAD_METHOD_GET_RESP);
	probe->request.header.status = htobe16(status);
	assert_ok(probe_send(probe));
	wait_ms(1);
}

static void serve_host(void)
{
	answer(UMAD_SA_ATTR_MCMEMBER_REC, 0x10083, 0);
	for (int i = 1; i < SIM_HOST_GROUPS; i++)
		answer(UMAD_SA_ATTR_MCMEMBER_REC, 0x173f7, 0);
	answer(UMAD_SA_ATTR_PATH_REC, 0x340c, 0);
}

TEST(a_host_joins_on_going_active_and_on_reregister)
{
	const struct sim_host *host = start_host();

	wait_ms(1);
	ck_assert_mem_eq(probe->reply.bytes + offsetof(struct umad_sa_packet, data),
			 "\xff\x12\x40\x1b\xff\xff\0\0\0\0\0\0\xff\xff\xff\xff", 16);
	serve_host();
	ck_assert(host->settled);
	wait_ms(1000);
	answer(UMAD_ATTR_CLASS_PORT_INFO, 0, 0);
	ck_assert_uint_eq(host->class_infos, 1);
	assert_ok(set_field(port("h3", 1), client_reregister, 1));
	ck_assert(!host->settled);
	serve_host();
	ck_assert_uint_eq(host->joins, 8);
	ck_assert_uint_eq(host->paths, 2);
	sim_pull(port("h3", 1));
	ck_assert_uint_eq(host->groups, 0);
}

TEST(a_host_tries_again_after_a_refusal_or_silence)
{
	const struct sim_host *host = start_host();

	answer(UMAD_SA_ATTR_MCMEMBER_REC, 0x10083, 0x0200);
	ck_assert_uint_eq(host->last_refusal, 0x0200);
	wait_ms(6500);
	ck_assert_uint_eq(host->timeouts, 1);
	serve_host();
	ck_assert(host->settled);
}

TEST(a_host_repeats_a_query_ten_times_with_one_tid)
{
	uint64_t tid;

	start_host();
	wait_ms(1);
	tid = probe->reply.header.tid;
	wait_ms(900);
	ck_assert(probe->received == 4 && probe->reply.header.tid == tid);
}

TEST(a_host_keeps_the_sas_address_until_it_is_told_to_reregister)
{
	const struct sim_host *host = start_host();
	unsigned lid = port("h3", 1)->info.sm_lid;

	serve_host();
	assert_ok(set_field(port("h3", 1), sm_sl, 1));
	assert_ok(set_field(port("h3", 1), sm_lid, lid + 1));
	wait_ms(1000);
	ck_assert_uint_eq(probe->in.address.sl, 0);
	answer(UMAD_ATTR_CLASS_PORT_INFO, 0, 0);
	assert_ok(set_field(port("h3", 1), sm_lid, lid));
	assert_ok(set_field(port("h3", 1), client_reregister, 1));
	serve_host();
	ck_assert(host->settled && probe->in.address.sl == 1);
}
