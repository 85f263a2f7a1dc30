/* External ports, with the test as the kernel. */
#include "sim/model/external.h"
#include "tests/sim/fixture.h"

#define DATA_QP 0x100

static struct kernel {
	unsigned events, received;
	union mad last;
} kernels[2];

static void on_datagram(const struct port *at, const struct datagram *datagram, void *arg)
{
	struct kernel *kernel = arg;

	kernel->received++;
	memcpy(&kernel->last, datagram->data, datagram->length);
}

static void on_change(const struct port *at, unsigned events, void *arg)
{
	((struct kernel *)arg)->events |= events;
}

static void attach(void)
{
	static const struct external_ops ops = { on_datagram, on_change };

	memset(kernels, 0, sizeof(kernels));
	external_attach(sim_node(sim, "h1"), &ops, &kernels[0]);
	external_attach(sim_node(sim, "h3"), &ops, &kernels[1]);
}

static unsigned take_events(void)
{
	unsigned events;

	wait_ms(1);
	events = kernels[0].events;
	kernels[0].events = 0;
	return events;
}

TEST(the_host_hears_of_each_change_as_from_mlx5)
{
	start(SMALL_TREE);
	attach();
	assert_ok(probe_bring_up(probe));
	ck_assert_uint_eq(take_events(), EXTERNAL_LID_CHANGE | EXTERNAL_PORT_ACTIVE);
	assert_ok(set_field(port("h1", 1), sm_lid, 9));
	ck_assert_uint_eq(take_events(), 0);
	assert_ok(set_field(port("h1", 1), client_reregister, 1));
	ck_assert_uint_eq(take_events(), EXTERNAL_CLIENT_REREGISTER);
	assert_ok(set_field(port("h1", 1), gid_prefix, 1));
	ck_assert_uint_eq(take_events(), EXTERNAL_GID_CHANGE);
	write_pkeys(port("h1", 1), 0xffff, 0x8001);
	ck_assert_uint_eq(take_events(), EXTERNAL_PKEY_CHANGE);
	sim_pull(port("h1", 1));
	ck_assert_uint_eq(take_events(), EXTERNAL_PORT_ERROR);
}

static void send_data(unsigned dlid)
{
	external_send(port("h1", 1), &(struct datagram){ .envelope = { .dlid = dlid,
								       .pkey = 0xffff,
								       .source_qp = DATA_QP,
								       .dest_qp = DATA_QP },
							 .data = "data",
							 .length = 4 });
}

TEST(data_follows_the_tables)
{
	start_active(SMALL_TREE);
	attach();
	send_data(port("h3", 1)->info.lid);
	ck_assert_uint_eq(kernels[1].received, 1);
	send_data(LID_MULTICAST_BASE);
	ck_assert_uint_eq(kernels[1].received, 1);
	write_multicast("leaf0", LID_MULTICAST_BASE, 1 << 3);
	write_multicast("spine0", LID_MULTICAST_BASE, 1 << 2);
	write_multicast("leaf1", LID_MULTICAST_BASE, 1 << 2);
	send_data(LID_MULTICAST_BASE);
	ck_assert_uint_eq(kernels[1].received, 2);
	write_route("spine0", port("h3", 1)->info.lid, LFT_NO_PORT);
	send_data(port("h3", 1)->info.lid);
	ck_assert_uint_eq(kernels[1].received, 2);
	assert_refusal("unroutable");
}

/* Sets the state of leaf0's port 1, or with 0 reads it. Returns the status. */
static unsigned ask_leaf(uint32_t tid, enum port_state state)
{
	struct port_info info = probe_writable_info(port("leaf0", 1));
	struct umad_smp smp = { .base_version = UMAD_BASE_VERSION,
				.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				.class_version = 1,
				.method = state ? UMAD_METHOD_SET : UMAD_METHOD_GET,
				.hop_ptr = 1,
				.hop_cnt = 1,
				.tid = htobe64(UINT64_C(7) << 32 | tid),
				.attr_id = htobe16(UMAD_SM_ATTR_PORT_INFO),
				.attr_mod = htobe32(1),
				.dr_slid = htobe16(LID_PERMISSIVE),
				.dr_dlid = htobe16(LID_PERMISSIVE),
				.initial_path = { 0, 1 } };

	info.state = state;
	port_info_encode(&info, smp.data);
	external_send(port("h1", 1), &(struct datagram){ .envelope.dlid = LID_PERMISSIVE,
							 .data = &smp,
							 .length = sizeof(smp) });
	wait_ms(1);
	ck_assert_uint_eq(kernels[0].last.smp.tid, smp.tid);
	ck_assert_uint_eq(kernels[0].last.smp.hop_ptr, 1);
	return be16toh(kernels[0].last.smp.status) & ~UMAD_SMP_DIRECTION;
}

TEST(a_kernels_retry_is_excused_but_a_new_request_is_judged)
{
	start(SMALL_TREE);
	sim_conditions(sim)->hop_ns = 100;
	attach();
	assert_ok(ask_leaf(1, PORT_NO_CHANGE));
	assert_ok(ask_leaf(2, PORT_ARMED));
	assert_refused(ask_leaf(2, PORT_ARMED), BAD_VALUE, "port-state");
	assert_rejected(ask_leaf(3, PORT_ARMED), BAD_VALUE, "port-state");
}
