/* The manager against every reading of the attributes, and against firmware that fits none. */
#include "tests/vports/cloud.h"

#define TINY_TREE "ft2 2 1 2"

/* It shares no factor with SIM_READINGS, so the walk visits each, and mixes the choices early. */
#define STRIDE 1237

#define QUICK_READINGS	      64
#define QUICK_MISFIT_READINGS 6

static struct sim_virtualization nth_reading(unsigned n)
{
	return (struct sim_virtualization){ .reading = sim_reading(n * STRIDE % SIM_READINGS) };
}

static void virtualize_all(struct sim_virtualization how)
{
	for_each_node(node, sim_fabric(rig->sim))
		if (node->type == NODE_CA)
			sim_virtualize(&node->ports[1], &how);
}

TEST_LOOP(by_default_nothing_is_written_and_a_finding_says_what_to_do, 8)
{
	struct sim_virtualization how = nth_reading(_i);
	struct port *guest;

	cloud_create(TINY_TREE, 1);
	how.reading.hidden_until_enabled = false; /* reads cannot show such a function */
	virtualize_all(how);
	cloud_start(NULL);
	rig_converge(rig);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert(!has_finding("virt_enabled"));
	guest = guest_on("h1", _i % 2 ? 3 : 130);
	rig_run_until(rig, has_finding("virt_enabled 2"));
	admit(guest, BLUE);
	rig_converge(rig);
	rig_run(rig, 700 * NS_PER_SEC);
	ck_assert_uint_eq(guest->info.state, PORT_INIT);
	ck_assert_uint_eq(sim_vport_smps(rig->sim, NULL, UMAD_METHOD_SET), 0);
	ck_assert_uint_eq(tenants_held(port_of("h1")->peer), 0);
	site_change("weft.conf", MANAGED);
	cloud_converge();
	rig_run_until(rig, !has_finding("virt_enabled"));
	cloud_end();
}

/* VPORT_READINGS=6912 runs them all. */
TEST_LOOP(functions_are_managed_under_each_reading, unit_setting("VPORT_READINGS", QUICK_READINGS))
{
	struct port *lone, *first, *second, *far;
	uint64_t sets;
	unsigned lid;

	cloud_create(TINY_TREE, 1);
	cloud_watch_closely();
	virtualize_all(nth_reading(_i + unit_setting("VPORT_FIRST", 0)));
	lone = guest_on("h1", 1);
	first = guest_on("h2", 1);
	second = guest_on("h2", 2);
	far = guest_on("h2", 130);
	cloud_start(MANAGED);
	cloud_converge();
	admit(lone, BLUE);
	admit(first, BLUE);
	admit(second, RED);
	admit(far, RED);
	admit(port_of("h3"), RED);
	ck_assert(ports_talk(lone, first) && ports_talk(far, port_of("h3")));
	cloud_converge();

	lid = far->info.lid;
	sim_start_function(far, port_of("h3"), 7);
	sim_start_function(first, port_of("h2"), 1);
	cloud_converge();
	ck_assert_uint_eq(far->info.lid, lid);
	expel(second, RED);
	cloud_converge();

	rig_run(rig, 15 * NS_PER_SEC); /* the next poll may still have VPortStateChange to clear */
	sets = rig_sets(rig, 0);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert_uint_eq(rig_sets(rig, 0), sets);
	cloud_end();
}

/* Two empty tables of two blocks each look the same with index and block exchanged. */
static bool is_symmetric(const struct sim_virtualization *how, unsigned index)
{
	return index == 1 && how->partition_cap == 2 * PKEY_BLOCK_SIZE &&
	       how->reading.has_separate_table0 && !how->reading.starts_with_key;
}

/* Where an index can be taken for a block, or one table is all that there is to compare with. */
TEST_LOOP(any_size_of_table_and_any_index_is_managed, 4 * 5 * 12)
{
	static const uint16_t sizes[] = { 8, 32, 64, 128 }, indexes[] = { 1, 2, 3, 127, 128 };
	struct sim_virtualization how = nth_reading(_i);
	struct port *guest;

	cloud_create("star 3", 1);
	cloud_watch_closely();
	how.partition_cap = sizes[_i % 4];
	virtualize_all(how);
	guest = guest_on("h1", indexes[_i / 4 % 5]);
	cloud_start(MANAGED);
	if (is_symmetric(&how, indexes[_i / 4 % 5])) {
		rig_run_until(rig, has_finding("cannot tell"));
		rig_assert(rig, guest->info.state == PORT_INIT);
		guest_on("h1", 2);
	}
	cloud_converge();
	admit(guest, BLUE);
	cloud_converge();
	cloud_end();
}

/* h1 has the firmware under test, and h2 shows that the rest of the fabric is served. */
TEST_LOOP(a_misfit_is_left_alone_with_a_finding,
	  (SIM_MISFITS - 1) * unit_setting("VPORT_MISFIT_READINGS", QUICK_MISFIT_READINGS))
{
	static const unsigned layouts[][3] = { { 1, 2, 3 }, { 2, 7, 130 } };
	unsigned round = _i / (SIM_MISFITS - 1);
	struct sim_virtualization how = nth_reading(round);
	struct port *guests[3], *sound;
	uint64_t sets;

	cloud_create(TINY_TREE, 1);
	cloud_watch_closely();
	virtualize_all(how);
	sound = guest_on("h2", 1);
	cloud_start(MANAGED);
	cloud_converge();
	how.misfit = 1 + _i % (SIM_MISFITS - 1);
	sim_virtualize(port_of("h1"), &how);
	for (unsigned i = 0; i < 3; i++) {
		guests[i] = guest_create((struct sim_function){ 0 });
		admit(guests[i], BLUE + i);
	}
	for (unsigned i = 0; i < 3; i++)
		sim_start_function(guests[i], port_of("h1"), layouts[round % 2][i]);
	sim_reboot(rig_node(rig, "h1"), NS_PER_SEC);
	rig_run(rig, 200 * NS_PER_SEC);
	rig_assert(rig, has_finding("h1") && has_finding("virtual"));

	sets = sim_vport_smps(rig->sim, rig_node(rig, "h1"), UMAD_METHOD_SET);
	admit(sound, RED);
	admit(port_of("h1"), RED);
	rig_run(rig, 200 * NS_PER_SEC);
	rig_assert(rig, ports_talk(sound, port_of("h1")));
	rig_assert(rig, sim_vport_smps(rig->sim, rig_node(rig, "h1"), UMAD_METHOD_SET) == sets);
	/* Of functions with one GUID, one may be taken for its owner. */
	for (unsigned i = how.misfit == SIM_EQUAL_GUIDS; i < 3; i++)
		rig_assert(rig, guests[i]->info.state < PORT_ARMED);
	rig_assert(rig, !(tenants_held(port_of("h1")->peer) & tenants_of(guests[2])));
	rig_judge(rig, master->port);
	cloud_end();
}

/* With one function some misfits cannot show yet, so that one may be in use when the next comes. */
TEST_LOOP(a_misfit_mixes_no_keys_as_functions_come_one_by_one,
	  (SIM_MISFITS - 1) * unit_setting("VPORT_MISFIT_READINGS", QUICK_MISFIT_READINGS))
{
	static const unsigned orders[][3] = { { 1, 2, 3 }, { 6, 5, 4 }, { 5, 7, 6 } };
	unsigned round = _i / (SIM_MISFITS - 1);
	struct sim_virtualization how = nth_reading(round);
	struct port *guests[3];

	cloud_create("star 3", 1);
	cloud_watch_closely();
	how.misfit = 1 + _i % (SIM_MISFITS - 1);
	sim_virtualize(port_of("h1"), &how);
	cloud_start(MANAGED);
	rig_run(rig, 10 * NS_PER_SEC);
	for (unsigned i = 0; i < 3; i++) {
		guests[i] = guest_create((struct sim_function){ 0 });
		admit(guests[i], BLUE + i);
		sim_start_function(guests[i], port_of("h1"), orders[round % 3][i]);
		rig_run(rig, 30 * NS_PER_SEC);
	}
	for (unsigned i = 0; i < 3; i++)
		try_admit(guests[i], 10 + i);
	rig_run(rig, 30 * NS_PER_SEC);
	rig_assert(rig, has_finding("h1") && has_finding("virtual"));
	cloud_end();
}
