/* Which local port is chosen, and what is said when none will do. */
#include "tests/unit/unit.h"

#include "fabric/attributes.h"
#include "mad/local_port.h"

static const struct local_port machine[] = {
	{ "mlx5_0", 1, 0x10, .has_link = true },
	{ "mlx5_1", 1, 0x20, .infiniband = true },
	{ "mlx5_1", 2, 0x21, .infiniband = true, .has_link = true },
	{ "mlx5_2", 1, 0x30, CAP_SM_DISABLED, .infiniband = true, .has_link = true },
	{ "mlx5_3", 1, 0x40, CAP_SM_DISABLED, .infiniband = true, .has_link = true },
	{ "smi0", 1, 0x30, .infiniband = true, .has_link = true },
};

static struct port_choice choose(struct port_wish wish)
{
	struct port_choice choice;
	struct error err;

	ck_assert_msg(!local_port_choose(machine, ARRAY_SIZE(machine), &wish, &choice, &err), "%s",
		      err.text);
	return choice;
}

static struct error refusal(size_t count, struct port_wish wish)
{
	struct port_choice choice;
	struct error err;

	ck_assert_int_eq(local_port_choose(machine, count, &wish, &choice, &err), -1);
	return err;
}

TEST(ethernet_and_ports_without_link_are_passed_over)
{
	ck_assert_uint_eq(choose((struct port_wish){ 0 }).smi.guid, 0x21);
}

TEST(a_port_that_is_asked_for_is_taken_even_without_link)
{
	ck_assert_uint_eq(choose((struct port_wish){ .guid = 0x20 }).smi.guid, 0x20);
	ck_assert_uint_eq(choose((struct port_wish){ .device = "mlx5_1", .num = 1 }).smi.guid,
			  0x20);
}

TEST_LOOP(smi_and_gsi_are_opened_on_their_own_devices, 2)
{
	struct port_choice choice = choose((struct port_wish){ .device = _i ? "smi0" : "mlx5_2" });

	ck_assert_str_eq(choice.smi.device, "smi0");
	ck_assert_str_eq(choice.gsi.device, "mlx5_2");
}

TEST(a_refusal_names_device_port_and_cause)
{
	size_t all = ARRAY_SIZE(machine);

	assert_contains(refusal(0, (struct port_wish){ 0 }).text, "no InfiniBand device");
	assert_contains(refusal(1, (struct port_wish){ 0 }).text, "mlx5_0 port 1 is Ethernet");
	assert_contains(refusal(all, (struct port_wish){ .guid = 0x40 }).text,
			"mlx5_3 port 1 does not allow subnet management");
	assert_contains(refusal(all, (struct port_wish){ .device = "hfi1" }).text,
			"matches device hfi1; choose from mlx5_0 port 1");
}
