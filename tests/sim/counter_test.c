/* The performance management agent. Offsets are bytes of the attribute, as in IBA 16.1.3. */
#include "tests/sim/fixture.h"

#define COUNTERS 0x12
#define EXTENDED 0x1d
#define DATA	 64

static void prepare(const struct port *target, uint8_t method, uint16_t attribute, uint16_t select)
{
	probe_prepare(probe, end_port_of(target)->info.lid, UMAD_CLASS_PERF_MGMT, method,
		      attribute);
	probe->request.bytes[DATA + 1] = target->num;
	probe->request.bytes[DATA + 2] = select >> 8;
	probe->request.bytes[DATA + 3] = select;
}

static uint64_t reply_number(unsigned offset, unsigned bytes)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < bytes; i++)
		value = value << 8 | probe->reply.bytes[DATA + offset + i];
	return value;
}

static uint64_t read_counter(const struct port *target, uint16_t attribute, unsigned offset,
			     unsigned bytes)
{
	prepare(target, UMAD_METHOD_GET, attribute, 0);
	assert_ok(probe_call(probe));
	return reply_number(offset, bytes);
}

static const struct {
	enum sim_counter counter;
	unsigned offset, bytes, saturated, wide_offset;
} widths[] = {
	{ SIM_SYMBOL_ERRORS, 4, 2, 0xffff, 72 },	 { SIM_LINK_DOWNED, 7, 1, 0xff, 88 },
	{ SIM_LINK_INTEGRITY_ERRORS, 19, 1, 0xf0, 144 }, { SIM_BUFFER_OVERRUNS, 19, 1, 0x0f, 152 },
	{ SIM_VL15_DROPPED, 22, 2, 0xffff, 160 },	 { SIM_XMIT_DATA, 24, 4, 0xffffffff, 8 },
	{ SIM_RCV_PACKETS, 36, 4, 0xffffffff, 32 },
};

TEST_LOOP(narrow_counters_saturate_and_are_cleared_apart, ARRAY_SIZE(widths))
{
	const uint64_t amount = UINT64_C(1) << 40;
	struct port *target;

	start_active(SMALL_TREE);
	target = port("leaf1", 4);
	sim_counter_add(target, widths[_i].counter, amount);
	ck_assert_uint_eq(read_counter(target, COUNTERS, widths[_i].offset, widths[_i].bytes),
			  widths[_i].saturated);
	prepare(target, UMAD_METHOD_SET, COUNTERS, 1 << widths[_i].counter);
	assert_ok(probe_call(probe));
	ck_assert_uint_eq(read_counter(target, COUNTERS, widths[_i].offset, widths[_i].bytes), 0);
	ck_assert_uint_eq(read_counter(target, EXTENDED, widths[_i].wide_offset, 8), amount);
}

TEST(some_hardware_clears_wide_counters_with_the_narrow)
{
	start(SMALL_TREE);
	set_model("leaf1", shared_counters, true);
	assert_ok(probe_bring_up(probe));
	sim_counter_add(port("leaf1", 4), SIM_XMIT_DATA, 500);
	prepare(port("leaf1", 4), UMAD_METHOD_SET, COUNTERS, 0x0fff);
	assert_ok(probe_call(probe));
	ck_assert_uint_eq(read_counter(port("leaf1", 4), EXTENDED, 8, 8), 500);
	prepare(port("leaf1", 4), UMAD_METHOD_SET, COUNTERS, 0xffff);
	assert_ok(probe_call(probe));
	ck_assert_uint_eq(read_counter(port("leaf1", 4), EXTENDED, 8, 8), 0);
}

TEST(counters_grow_while_the_link_is_up)
{
	start_active(SMALL_TREE);
	sim_counter_grow(port("leaf0", 2), SIM_SYMBOL_ERRORS, 10);
	wait_ms(3000);
	sim_pull(port("leaf0", 2));
	wait_ms(3000);
	ck_assert_uint_eq(read_counter(port("leaf0", 2), COUNTERS, 4, 2), 30);
}

TEST(port_select_names_a_port_that_has_counters)
{
	start_active(SMALL_TREE);
	prepare(port("leaf0", 0), UMAD_METHOD_GET, COUNTERS, 0);
	assert_rejected(probe_call(probe), BAD_VALUE, "port-select");
	probe->request.bytes[DATA + 1] = 5;
	assert_rejected(probe_call(probe), BAD_VALUE, "port-select");
	sim_counter_add(port("leaf0", 1), SIM_SYMBOL_ERRORS, 1);
	sim_counter_add(port("leaf0", 4), SIM_SYMBOL_ERRORS, 2);
	probe->request.bytes[DATA + 1] = 255;
	assert_ok(probe_call(probe));
	ck_assert_uint_eq(reply_number(4, 2), 3);
	prepare(port("h1", 1), UMAD_METHOD_GET, COUNTERS, 0);
	probe->request.header.attr_mod = htobe32(1);
	assert_rejected(probe_call(probe), BAD_VALUE, "port-select");
	prepare(port("h1", 1), UMAD_METHOD_GET, COUNTERS, 0);
	probe->request.bytes[DATA + 1] = 255;
	assert_rejected(probe_call(probe), BAD_VALUE, "port-select");
}

TEST(old_hardware_lacks_extended_counters_or_redirects)
{
	struct umad_class_port_info info;

	start(SMALL_TREE);
	set_model("h1", extended_counters, false);
	set_model("h2", redirects_counters, true);
	assert_ok(probe_bring_up(probe));
	ck_assert_uint_eq(read_counter(port("h1", 1), UMAD_ATTR_CLASS_PORT_INFO, 2, 2), 0x1000);
	prepare(port("h1", 1), UMAD_METHOD_GET, EXTENDED, 0);
	assert_refused(probe_call(probe), UNSUPPORTED, "unsupported");
	prepare(port("h2", 1), UMAD_METHOD_GET, COUNTERS, 0);
	ck_assert_int_eq(probe_call(probe), UMAD_STATUS_REDIRECT);
	memcpy(&info, probe->reply.bytes + DATA, sizeof(info));
	probe->out.address.qpn = be32toh(info.redir_qp);
	probe->out.address.lid = be16toh(info.redir_lid);
	assert_ok(probe_call(probe));
}
