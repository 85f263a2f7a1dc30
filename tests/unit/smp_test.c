/* Windows, retries and malformed replies, on a transport that only records what is sent. */
#include "tests/unit/unit.h"

#include <endian.h>
#include <errno.h>

#include "mad/smp.h"
#include "util/log.h"
#include "util/loop_virtual.h"

static struct umad_smp sent[64];
static size_t num_sent, num_done;
static struct smp_reply last_reply;
static struct loop *loop;
static struct mad_endpoint *endpoint;
static struct smp_client *client;
static struct smp_queue *queues[4];

static int add_agent(struct transport *self, const struct mad_agent_spec *spec, struct error *err)
{
	return spec->mgmt_class;
}

static int record(struct transport *self, const struct mad_packet *packet)
{
	ck_assert_uint_gt(packet->timeout_ms, 0);
	memcpy(&sent[num_sent++], packet->data, sizeof(*sent));
	return 0;
}

static void close_nothing(struct transport *self)
{
}

static const struct transport_ops ops = { .add_agent = add_agent,
					  .send = record,
					  .close = close_nothing };
static struct transport transport = { .ops = &ops };

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	route->m_key = 0x1234;
	return dr_path_parse("0,1,7", &route->path);
}

static void done(const struct smp_request *request, const struct smp_reply *reply)
{
	last_reply = *reply;
	num_done++;
}

static void start(unsigned devices, unsigned each)
{
	struct smp_settings settings = {
		.window = 5, .device_window = 2, .timeout_ms = 80, .retries = 2
	};
	struct error err;

	log_set_level(LOG_ERR);
	loop = loop_virtual_create();
	endpoint = mad_endpoint_create(loop, &transport, MAD_CLIENT, &err);
	client = smp_client_create(loop, endpoint, &settings);
	for (unsigned i = 0; i < ARRAY_SIZE(queues); i++)
		queues[i] = smp_queue_create(client, SMP_QUEUE_DEVICE);
	for (unsigned i = 0; i < devices * each; i++)
		smp_submit(queues[i / each], &(struct smp_request){
						     .locate = locate,
						     .done = done,
						     .method = UMAD_METHOD_GET,
						     .attribute = UMAD_SM_ATTR_NODE_INFO,
						     .modifier = i / each,
					     });
	loop_virtual_advance(loop, NS_PER_MS);
}

static void finish(void)
{
	for (unsigned i = 0; i < ARRAY_SIZE(queues); i++)
		smp_queue_destroy(queues[i]);
	smp_client_destroy(client);
	mad_endpoint_destroy(endpoint);
	loop_destroy(loop);
}

/* The kernel has the upper half of a TID for itself. */
static struct umad_smp reply_to(size_t index)
{
	struct umad_smp reply = sent[index];

	reply.method = UMAD_METHOD_GET_RESP;
	reply.status = htobe16(UMAD_SMP_DIRECTION);
	reply.tid |= htobe64(UINT64_C(0xabcd) << 32);
	return reply;
}

static void deliver(struct umad_smp smp, size_t length, int status)
{
	_Alignas(8) struct umad_smp aligned = smp;

	transport.receive(
		&(struct mad_packet){ .data = &aligned, .length = length, .status = status },
		transport.receive_arg);
}

TEST(a_request_is_a_directed_route_with_its_key)
{
	start(1, 1);
	ck_assert_uint_eq(sent[0].hop_cnt, 2);
	ck_assert_uint_eq(sent[0].hop_ptr, 0);
	ck_assert_uint_eq(sent[0].initial_path[2], 7);
	ck_assert_uint_eq(sent[0].dr_slid & sent[0].dr_dlid, 0xffff);
	ck_assert_uint_eq(be64toh(sent[0].mkey), 0x1234);
	finish();
}

TEST(one_device_gets_its_small_window)
{
	start(1, 10);
	ck_assert_uint_eq(num_sent, 2);
	deliver(reply_to(1), MAD_SIZE, 0);
	ck_assert_uint_eq(num_sent, 3);
	finish();
}

TEST(devices_take_turns_within_the_overall_window)
{
	start(4, 10);
	ck_assert_uint_eq(num_sent, 5);
	for (unsigned i = 0; i < 4; i++)
		ck_assert_uint_eq(be32toh(sent[i].attr_mod), i);
	finish();
}

TEST(a_silent_device_costs_one_timeout_for_its_whole_queue)
{
	start(1, 10);
	loop_virtual_advance(loop, 238 * NS_PER_MS);
	ck_assert_uint_eq(num_done, 0);
	loop_virtual_advance(loop, 2 * NS_PER_MS);
	ck_assert_uint_eq(num_done, 10);
	ck_assert_uint_eq(num_sent, 6);
	ck_assert_int_eq(last_reply.error, ETIMEDOUT);
	finish();
}

TEST(a_late_reply_to_an_earlier_attempt_counts_once)
{
	start(1, 1);
	loop_virtual_advance(loop, 100 * NS_PER_MS);
	ck_assert_uint_ne(sent[0].tid, sent[1].tid);
	deliver(reply_to(0), MAD_SIZE, 0);
	deliver(reply_to(1), MAD_SIZE, 0);
	ck_assert_uint_eq(num_done, 1);
	ck_assert_ptr_nonnull(last_reply.data);
	finish();
}

TEST(a_returned_header_is_a_retry_and_no_request)
{
	start(1, 1);
	deliver(sent[0], MAD_HEADER_SIZE, ETIMEDOUT);
	ck_assert_uint_eq(num_sent, 2);
	ck_assert_uint_eq(sent[1].method, UMAD_METHOD_GET);
	ck_assert_uint_eq(mad_endpoint_counters(endpoint)->malformed, 0);
	finish();
}

TEST_LOOP(a_malformed_mad_is_counted_and_dropped, 6)
{
	struct umad_smp reply;

	start(1, 1);
	reply = reply_to(0);
	reply.base_version += _i == 0;
	reply.class_version += _i == 1;
	reply.mgmt_class += _i == 2;
	reply.hop_cnt = _i == 3 ? DR_MAX_HOPS + 1 : reply.hop_cnt;
	deliver(reply, _i == 4 ? 10 : _i == 5 ? 100 : MAD_SIZE, 0);
	ck_assert_uint_eq(mad_endpoint_counters(endpoint)->malformed, 1);
	ck_assert_uint_eq(num_done, 0);
	finish();
}
