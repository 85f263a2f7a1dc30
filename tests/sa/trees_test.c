/* The switches' multicast tables, while members, cables and switches come and go. */
#include "tests/sa/fixture.h"

#include "util/rng.h"

#define GROUPS 3
#define HOSTS  12
#define ROUNDS 25

struct name {
	char text[16];
};

static struct name host(unsigned number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "h%u", number);
	return name;
}

static uint64_t table_writes(void)
{
	return rig_sets(rig, UMAD_SM_ATTR_MCAST_FT);
}

struct expectation {
	bool joined[GROUPS][HOSTS];
	unsigned mlids[GROUPS];
};

/* h0 stays in each group, so that none ends. */
static void create_groups(struct expectation *expected)
{
	*expected = (struct expectation){ 0 };
	for (unsigned group = 0; group < GROUPS; group++) {
		expected->mlids[group] = join("h0", test_group(group), JOIN_FULL);
		expected->joined[group][0] = true;
	}
}

static void toggle(struct expectation *expected, unsigned group, unsigned number)
{
	if (expected->joined[group][number])
		leave(host(number).text, test_group(group), JOIN_FULL);
	else
		join(host(number).text, test_group(group), JOIN_FULL);
	expected->joined[group][number] ^= true;
}

static void assert_members_get_one_copy(const struct expectation *expected)
{
	for (unsigned group = 0; group < GROUPS; group++)
		for (unsigned from = 0; from < HOSTS; from++)
			for (unsigned to = 0; to < HOSTS && expected->joined[group][from]; to++)
				if (to != from &&
				    copies(host(from).text, expected->mlids[group],
					   host(to).text) != expected->joined[group][to])
					rig_fail(rig, "group %u is wrong from h%u to h%u", group,
						 from, to);
}

static struct port *pick_isl(struct rng *rng)
{
	const struct fabric *fabric = sim_fabric(rig->sim);

	for (;;) {
		struct node *node = fabric->nodes[rng_below(rng, fabric->num_nodes)];
		struct port *port = &node->ports[1 + rng_below(rng, node->num_ports)];

		if (port_is_isl(port))
			return port;
	}
}

/* Each stays connected without any one cable. */
static const char *const shapes[] = { "ft3 4 --shuffle", "ft2 4 3 3", "torus 3 4 1 1",
				      "hyperx 3 2 2", "dragonfly 3 1 1" };

/* The simulator looks for forwarding and credit loops after every write. */
TEST_LOOP(trees_change, 2 * ARRAY_SIZE(shapes))
{
	struct rng rng = { _i + 1 };
	struct expectation expected;

	rig = rig_create(shapes[_i / 2], _i);
	*sim_conditions(rig->sim) = (struct sim_conditions){ .hop_ns = 200,
							     .service_ns = 20000,
							     .jitter_ns = 400000,
							     .training_ns = SIM_TRAINING_NS };
	if (_i % 2)
		sim_mix_models(rig->sim);
	sim_watch_loops(rig->sim, true);
	start_master("quarantine FALSE", NULL);
	create_groups(&expected);
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct port *cut = pick_isl(&rng);

		for (unsigned i = 0; i < 4; i++)
			toggle(&expected, rng_below(&rng, GROUPS), 1 + rng_below(&rng, HOSTS - 1));
		sim_pull(cut);
		if (round % 2) {
			rig_settle(rig);
			assert_members_get_one_copy(&expected);
		} else {
			rig_run(rig, rng_below(&rng, 12 * NS_PER_MS));
		}
		sim_mend(cut);
		rig_settle(rig);
		rig_converge(rig);
		assert_members_get_one_copy(&expected);
	}
	end();
}

static void fill_groups(struct expectation *expected)
{
	create_groups(expected);
	for (unsigned number = 1; number < HOSTS; number++)
		toggle(expected, number % GROUPS, number);
	rig_converge(rig);
}

TEST_LOOP(groups_outlast_a_reboot_of_any_spine, 3)
{
	struct expectation expected;
	char name[16];

	begin("ft2 4 3 3", NULL, NULL);
	sim_watch_loops(rig->sim, true);
	fill_groups(&expected);
	snprintf(name, sizeof(name), "spine%d", _i);
	sim_reboot(rig_node(rig, name), 5 * NS_PER_SEC);
	rig_settle(rig);
	assert_members_get_one_copy(&expected);
	rig_run(rig, 5 * NS_PER_SEC);
	rig_converge(rig);
	assert_members_get_one_copy(&expected);
	end();
}

/* Cut off, they keep their tables, whose branches could close a loop when they return. */
TEST(switches_that_leave_and_return_bring_no_old_branch_back)
{
	struct expectation expected;

	begin("ft2 4 2 3", NULL, NULL);
	sim_watch_loops(rig->sim, true);
	fill_groups(&expected);
	for (unsigned spine = 0; spine < 4; spine++) {
		struct node *node = rig_node(rig, spine % 2 ? "spine1" : "spine0");

		for_each_external_port(port, node)
			sim_pull(port);
		rig_settle(rig);
		assert_members_get_one_copy(&expected);
		for_each_external_port(port, node)
			sim_mend(port);
		rig_run(rig, 600 * NS_PER_SEC);
		rig_converge(rig);
		assert_members_get_one_copy(&expected);
	}
	end();
}

TEST(a_join_writes_only_its_branch_and_joins_are_batched)
{
	struct member_record record;
	uint64_t before;

	begin("ft2 4 2 8", NULL, NULL);
	join("h0", BROADCAST, JOIN_FULL);
	join("h8", BROADCAST, JOIN_FULL);
	rig_converge(rig);
	before = table_writes();
	join("h9", BROADCAST, JOIN_FULL);
	rig_converge(rig);
	ck_assert_uint_eq(table_writes() - before, 1);
	join("h9", BROADCAST, JOIN_FULL);
	rig_converge(rig);
	ck_assert_uint_eq(table_writes() - before, 1);
	for (unsigned number = 16; number < 24; number++) {
		record = membership(host(number).text, BROADCAST, JOIN_FULL);
		ck_assert_int_eq(ask_member(on(host(number).text), SA_SET, MASK_JOIN, &record), 0);
	}
	rig_converge(rig);
	ck_assert_uint_eq(table_writes() - before, 3);
	end();
}

TEST(a_member_that_vanishes_is_taken_out)
{
	unsigned mlid;

	begin("ft2 2 2 2", NULL, NULL);
	mlid = join("h1", test_group(1), JOIN_FULL);
	join("h3", test_group(1), JOIN_FULL);
	join("h3", test_group(2), JOIN_FULL);
	sim_reboot(rig_node(rig, "h3"), NS_PER_SEC);
	rig_run(rig, 2 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert(sa_counters(master->sm->sa)->groups == 2 &&
		  sa_counters(master->sm->sa)->members == 1);
	ck_assert(!copies("h1", mlid, "h3") && !sim_mft(rig_node(rig, "leaf0"), mlid, 3));
	end();
}

TEST_LOOP(a_restart_keeps_the_trees_and_writes_no_table, 2)
{
	struct expectation expected;
	uint64_t before;

	rig = rig_create("ft3 4", _i);
	if (_i)
		sim_mix_models(rig->sim);
	start_master(NULL, NULL);
	fill_groups(&expected);
	before = table_writes();
	daemon_stop(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	assert_members_get_one_copy(&expected);
	ck_assert_uint_eq(table_writes(), before);
	end();
}

TEST(a_manager_without_the_state_removes_what_the_last_one_wrote)
{
	struct expectation expected;

	begin("ft2 4 2 3", NULL, NULL);
	for (unsigned number = 100; number < 170; number++)
		join("h5", test_group(number), JOIN_FULL);
	fill_groups(&expected);
	daemon_stop(master);
	sim_watch_loops(rig->sim, true);
	rig_start(rig, "h11", "");
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim))
		for (unsigned mlid = 0xc000; mlid < 0xc080 && node_is_switch(node); mlid++)
			for_each_port(port, node)
				rig_assert(rig, !sim_mft(node, mlid, port->num));
	end();
}

static bool drop_table_replies(struct port *from, void *mad, void *victim)
{
	struct mad_header header;

	mad_header_decode(mad, &header);
	return from->node != victim || !mad_class_is_smp(header.mgmt_class) ||
	       header.attribute != UMAD_SM_ATTR_MCAST_FT;
}

/* It still forwards on the old tree, which the new manager can only guess from its neighbours. */
TEST_LOOP(a_switch_that_falls_silent_before_it_is_read_closes_no_loop, 12)
{
	struct node *victim = NULL;

	rig = rig_create("dfplus 3 2 --shuffle", 1);
	for (unsigned number = 0; number < HOSTS; number++)
		sim_start_host(port_of(host(number).text), false);
	start_master(NULL, NULL);
	rig_settle(rig);
	daemon_stop(master);
	for (size_t i = 0, seen = 0; seen <= (size_t)_i; i++) {
		victim = sim_fabric(rig->sim)->nodes[i];
		seen += node_is_switch(victim);
	}
	sim_watch_loops(rig->sim, true);
	sim_on_packet(rig->sim, drop_table_replies, victim);
	sim_pull(pick_isl(&(struct rng){ _i + 1 }));
	rig_start(rig, "h11", "");
	rig_run(rig, 20 * NS_PER_SEC);
	sim_on_packet(rig->sim, NULL, NULL);
	for (unsigned number = 0; number < HOSTS; number++)
		rig_run_until(rig, sim_host(port_of(host(number).text))->settled);
	rig_converge(rig);
	for (unsigned number = 1; number < HOSTS; number++)
		rig_assert(rig, copies("h0", 0xc000, host(number).text) == 1);
	end();
}

TEST(a_switch_that_reboots_is_read_again)
{
	struct expectation expected;
	const struct node *spine;
	uint64_t reads;

	begin("ft2 4 3 3", NULL, NULL);
	fill_groups(&expected);
	spine = rig_node(rig, "spine1");
	reads = sim_smps(rig->sim, spine, UMAD_METHOD_GET, UMAD_SM_ATTR_MCAST_FT);
	sim_reboot(rig_node(rig, "spine1"), NS_PER_MS);
	rig_settle(rig);
	ck_assert_uint_gt(sim_smps(rig->sim, spine, UMAD_METHOD_GET, UMAD_SM_ATTR_MCAST_FT), reads);
	end();
}

TEST_LOOP(trees_are_written_though_mads_are_lost, 4)
{
	rig = rig_create("ft3 4", _i);
	for (unsigned number = 0; number < HOSTS; number++)
		sim_start_host(port_of(host(number).text), false);
	sim_conditions(rig->sim)->loss = 0.05;
	sim_watch_loops(rig->sim, true);
	start_master(NULL, NULL);
	for (unsigned number = 0; number < HOSTS; number++)
		rig_run_until(rig, sim_host(port_of(host(number).text))->settled);
	rig_converge(rig);
	for (unsigned number = 1; number < HOSTS; number++)
		rig_assert(rig, copies("h0", 0xc000, host(number).text) == 1);
	end();
}
