/* Faults that come while there is no master: traffic goes round them before all tables are read. */
#include "tests/scenario/failover_rig.h"

#include <endian.h>

#include "sm/unicast/routes.h"
#include "util/rng.h"

static uint64_t blocks_read(const struct rig *rig)
{
	return sim_smps(rig->sim, NULL, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT);
}

static size_t count_cut_off_pairs(const struct rig *rig)
{
	size_t count = 0;

	for_each_node(from, sim_fabric(rig->sim))
		for_each_node(to, sim_fabric(rig->sim))
			count += !node_is_switch(from) && !node_is_switch(to) &&
				 from->ports[1].info.state == PORT_ACTIVE &&
				 to->ports[1].info.state == PORT_ACTIVE &&
				 !sim_reaches(&from->ports[1], &to->ports[1], 0xffff, 0);
	return count;
}

/* Port 0 stands for the whole switch. */
static const struct fault {
	const char *name;
	unsigned port;
} faults[] = { { "leaf3-2", 8 }, { "spine4-1", 9 }, { "spine2-3", 0 }, { "core1-1", 0 } };

static void set_fault(struct rig *rig, const struct fault *fault, bool is_on)
{
	if (!fault->port)
		sim_power(rig_node(rig, fault->name), !is_on);
	else if (is_on)
		sim_pull(rig_port(rig, fault->name, fault->port));
	else
		sim_mend(rig_port(rig, fault->name, fault->port));
}

/* By a standby, after the master has gone with its leaf; and by the master after a restart. */
TEST_LOOP(hosts_reach_each_other_before_most_tables_are_read, 2 * ARRAY_SIZE(faults))
{
	const struct fault *fault = &faults[_i / 2];
	struct rig *rig = rig_create("ft3 12", 1);
	struct daemon *master = rig_start(rig, "h0", ""), *heir = master;
	uint64_t before, early;

	await_master(master);
	if (_i % 2) {
		heir = rig_start(rig, "h400", "");
		rig_run_until(rig, is_warm(heir));
		sim_power(rig_node(rig, "leaf0-0"), false);
	}
	daemon_stop(master);
	set_fault(rig, fault, true);
	ck_assert_uint_gt(count_cut_off_pairs(rig), 0);
	before = blocks_read(rig);
	if (heir == master)
		daemon_start(master, NULL);

	rig_run_until(rig, rig_logged(rig, "before reading all tables"));
	early = blocks_read(rig) - before;
	ck_assert_uint_eq(count_cut_off_pairs(rig), 0);
	await_master(heir);
	ck_assert_uint_lt(early, (blocks_read(rig) - before) / 2);
	rig_destroy(rig);
}

/* The fingerprint of the routes after the repair. Once the cable is back, they must be as before.
 */
static uint64_t repair_and_mend(bool restarts)
{
	struct rig *rig = rig_create("ft3 8", 1);
	struct daemon *master = rig_start(rig, "h0", "");
	struct port *cable = rig_port(rig, "leaf3-2", 6);
	uint64_t whole, repaired;

	await_master(master);
	whole = routes_fingerprint(rig);
	if (restarts)
		daemon_stop(master);
	sim_pull(cable);
	if (restarts)
		daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "before reading all tables"), restarts);
	repaired = routes_fingerprint(rig);
	sim_mend(cable);
	rig_run_until(rig, cable->info.state == PORT_ACTIVE);
	rig_converge(rig);
	ck_assert_uint_eq(routes_fingerprint(rig), whole);
	rig_destroy(rig);
	return repaired;
}

TEST(the_routes_end_as_a_master_that_had_stayed_would_have_made_them)
{
	ck_assert_uint_eq(repair_and_mend(true), repair_and_mend(false));
}

static bool lose_some_blocks(struct port *from, void *mad, void *count)
{
	const struct umad_smp *smp = mad;

	return smp->method != UMAD_METHOD_GET || be16toh(smp->attr_id) != UMAD_SM_ATTR_LINEAR_FT ||
	       ++*(unsigned *)count % 10 != 1 || *(unsigned *)count > 200;
}

TEST(lost_smps_do_not_hold_the_repair_up_step_after_step)
{
	struct rig *rig = rig_create("ft3 8", 1);
	struct daemon *master = rig_start(rig, "h0", "");
	unsigned count = 0;
	uint64_t began;

	await_master(master);
	daemon_stop(master);
	sim_power(rig_node(rig, "spine2-3"), false);
	sim_on_packet(rig->sim, lose_some_blocks, &count);
	daemon_start(master, NULL);
	rig_run_until(rig, count);
	began = loop_now(rig->loop);
	rig_run_until(rig, routes_current(master->sm->routes));
	ck_assert_uint_lt(loop_now(rig->loop) - began,
			  4 * master->config.transaction_timeout * NS_PER_MS);
	rig_converge(rig);
	rig_destroy(rig);
}

static void pull_any_cable(struct rig *rig, struct rng *rng)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct port *port;

	do {
		struct node *node = fabric->nodes[rng_below(rng, fabric->num_nodes)];

		port = &node->ports[1 + rng_below(rng, node->num_ports)];
	} while (!port_is_isl(port) || port->info.state != PORT_ACTIVE);
	sim_pull(port);
}

/* Each master stops after a few of its writes, so the tables are in no state that was stored. */
TEST_LOOP(no_write_makes_a_loop_whatever_the_last_master_left, unit_setting("FIRST_AID_SEEDS", 18))
{
	static const char *const fabrics[] = { "ft3 8 --shuffle", "ft2 8 5 8 --cut 0.05",
					       "torus 4 4 1 4",	  "dfplus 4 4",
					       "hyperx 4 4 4",	  "random 16 6 4" };
	struct rig *rig = rig_create(fabrics[_i % ARRAY_SIZE(fabrics)], _i);
	struct daemon *master = rig_start(rig, "h0", "");
	struct rng rng = { _i };

	await_master(master);
	sim_watch_loops(rig->sim, true);
	for (int i = 0; i < 3; i++) {
		uint64_t last = rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) + 1 + rng_below(&rng, 8),
			 deadline = loop_now(rig->loop) + 3 * NS_PER_SEC;

		pull_any_cable(rig, &rng);
		rig_run_until(rig, rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT) >= last ||
					   loop_now(rig->loop) > deadline);
		daemon_kill(master);
		daemon_start(master, NULL);
	}
	await_master(master);
	rig_destroy(rig);
}
