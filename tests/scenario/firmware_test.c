/* Devices that insist on what OpenSM does, and what NVIDIA's manager and adapters leave to us. */
#include "tests/scenario/failover_rig.h"
#include "tests/sim/probe.h"

static void insist(struct rig *rig, size_t flag)
{
	for_each_node(node, sim_fabric(rig->sim)) {
		struct sim_model model = sim_model(node);

		*(bool *)((char *)&model + flag) = true;
		sim_set_model(node, &model);
	}
}

/* Links train at once, or so late that the adapter leaves the model meanwhile. */
TEST_LOOP(an_adapters_link_is_reset_once_for_a_new_mtu_or_new_vls, 6)
{
	struct rig *rig = rig_create(_i < 4 ? SMALL_TREE : "pair", _i);
	struct node *narrow = rig_node(rig, _i < 4 ? "leaf1" : "h1");
	struct sim_model model;

	insist(rig, offsetof(struct sim_model, needs_link_reset));
	model = sim_model(narrow);
	model.mtu_cap = 4;
	sim_set_model(narrow, &model);
	sim_conditions(rig->sim)->training_ns = _i % 2 ? 3 * NS_PER_SEC : NS_PER_MS;
	rig_start(rig, "h0", flags_for(_i < 2 ? "max_op_vls 2" : "lmc 0"));
	rig_run(rig, 20 * NS_PER_SEC);
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct port *port = &node->ports[1];

		if (!node_is_switch(node))
			ck_assert_uint_eq(sim_link_downs(port),
					  _i < 2 || _i >= 4 || port->peer->node == narrow);
	}
	rig_destroy(rig);
}

TEST_LOOP(the_subnet_is_not_up_while_links_that_were_reset_train, 2)
{
	struct rig *rig = rig_create(_i ? SMALL_TREE : "pair", _i);
	struct daemon *master;

	sim_conditions(rig->sim)->training_ns = 8 * NS_PER_SEC;
	master = rig_start(rig, "h0", flags_for("max_op_vls 2"));
	rig_run_until(rig, manager_status(master->sm).settled);
	ck_assert(manager_status(master->sm).converged);
	ck_assert_int_eq(daemon_events(master, "local_port"), 0);
	for_each_node(node, sim_fabric(rig->sim))
		rig_assert(rig, node_is_switch(node) || node->ports[1].info.state == PORT_ACTIVE);
	rig_destroy(rig);
}

TEST(a_link_that_does_not_return_from_a_reset_is_reported)
{
	struct rig *rig = rig_create(SMALL_TREE, 1);
	struct port *port = rig_port(rig, "h5", 1);

	rig_start(rig, "h0", flags_for("max_op_vls 2"));
	rig_run_until(rig, sim_link_downs(port));
	sim_pull(port);
	rig_converge(rig);
	ck_assert_uint_eq(rig_logged(rig, "has not come back"), 1);
	rig_destroy(rig);
}

TEST_LOOP(a_reset_hides_no_later_failure_whatever_replies_were_lost, 8)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	size_t pulled = 0;

	sim_conditions(rig->sim)->loss = 0.05;
	rig_start(rig, "h0", flags_for("max_op_vls 2"));
	rig_converge(rig);
	sim_conditions(rig->sim)->loss = 0;
	rig_run(rig, 15 * NS_PER_SEC);
	rig_forget_log(rig);
	for_each_node(node, sim_fabric(rig->sim))
		if (!node_is_switch(node) && node != rig_node(rig, "h0") && ++pulled)
			sim_pull(&node->ports[1]);
	rig_settle(rig);
	ck_assert_uint_eq(rig_logged(rig, "link down"), pulled);
	rig_destroy(rig);
}

static void forget_vls(const struct sim_write *write, void *port)
{
	if (((struct port *)port)->info.state == PORT_DOWN)
		((struct port *)port)->info.operational_vls = 4;
}

TEST(an_adapter_that_forgets_its_vls_at_a_reset_is_not_reset_for_ever)
{
	struct rig *rig = rig_create(SMALL_TREE, 1);
	struct port *port = rig_port(rig, "h5", 1);

	sim_on_write(rig->sim, forget_vls, port);
	rig_start(rig, "h0", flags_for("max_op_vls 2"));
	rig_run(rig, 20 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert_uint_eq(sim_link_downs(port), 3);
	rig_destroy(rig);
}

TEST(base_port_0_is_set_without_the_extended_speeds_bit)
{
	struct rig *rig = rig_create(SMALL_TREE, 1);

	insist(rig, offsetof(struct sim_model, rejects_extended_port0));
	rig_start(rig, "h0", NULL);
	rig_converge(rig);
	rig_destroy(rig);
}

TEST_LOOP(sl2vl_is_written_port_by_port_where_wildcards_fail, 3)
{
	static const size_t faults[] = { offsetof(struct sim_model, rejects_sl2vl_wildcards),
					 offsetof(struct sim_model, slow_sl2vl_wildcards),
					 offsetof(struct sim_model, optimized_sl2vl) };
	struct rig *rig = rig_create(SMALL_TREE, 1);
	const struct node *leaf = rig_node(rig, "leaf1");
	struct daemon *daemon;

	insist(rig, faults[_i]);
	daemon = rig_start(rig, "h0", flags_for("qos TRUE\nqos_sl2vl 0,3,2,1"));
	rig_converge(rig);
	for_each_external_port(out, leaf)
		for (unsigned in = 0; in <= leaf->num_ports; in++)
			ck_assert_uint_eq(sim_sl2vl(out, in, 1), 3);
	ck_assert_uint_eq(manager_status(daemon->sm).smps.retries, 0);
	ck_assert_uint_eq(sim_smps(rig->sim, leaf, UMAD_METHOD_SET, UMAD_SM_ATTR_SLVL_TABLE),
			  _i < 2 ? 1 + leaf->num_ports * (leaf->num_ports + 1) : leaf->num_ports);
	rig_destroy(rig);
}

static uint64_t lft_writes(const struct rig *rig, const char *name)
{
	return sim_smps(rig->sim, rig_node(rig, name), UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT);
}

/* The tables are the very ones that Weft would write. 70 hosts take two blocks. */
TEST(tables_of_another_manager_are_written_once_though_nothing_differs)
{
	struct rig *rig = rig_create("ft2 2 2 35", 1);
	struct daemon *daemon = rig_start(rig, "h0", NULL);
	struct switch_info info;
	struct probe *probe;
	uint64_t before;

	rig_converge(rig);
	daemon_stop(daemon);
	probe = probe_open(rig->loop, rig_port(rig, "h0", 1));
	info = rig_node(rig, "spine0")->switch_info;
	info.linear_top = 74;
	ck_assert(!probe_set_switch(probe, rig_node(rig, "spine0"), &info));
	probe_close(probe);
	before = lft_writes(rig, "spine0");
	for (int round = 0; round < 2; round++) {
		daemon_start(daemon, NULL);
		rig_converge(rig);
		ck_assert_uint_eq(lft_writes(rig, "spine0"), before + 2);
		daemon_stop(daemon);
	}
	rig_destroy(rig);
}

TEST(adaptive_routing_that_was_left_on_is_overwritten_and_reported)
{
	struct rig *rig = rig_create("ft2 2 2 35", 1);
	struct daemon *daemon = rig_start(rig, "h0", NULL);
	uint64_t plain, adaptive;

	rig_converge(rig);
	daemon_stop(daemon);
	sim_set_adaptive_routing(rig_node(rig, "leaf1"), true);
	sim_set_adaptive_routing(rig_node(rig, "spine0"), false);
	plain = lft_writes(rig, "spine0");
	adaptive = lft_writes(rig, "leaf1");
	daemon_start(daemon, NULL);
	rig_converge(rig);
	rig_run(rig, 60 * NS_PER_SEC);
	ck_assert_uint_eq(lft_writes(rig, "spine0"), plain);
	ck_assert_uint_eq(lft_writes(rig, "leaf1"), adaptive + 2);
	ck_assert(status_says(daemon, "adaptive routing is still enabled on 1 switch"));
	ck_assert_int_eq(
		daemon_sql(
			daemon,
			"SELECT count(*) FROM events WHERE kind = 'adaptive_routing' AND node = 'leaf1'"),
		1);
	sim_reboot(rig_node(rig, "leaf1"), NS_PER_SEC);
	rig_run(rig, 20 * NS_PER_SEC);
	rig_converge(rig);
	ck_assert(!status_says(daemon, "adaptive routing"));
	rig_destroy(rig);
}

TEST(an_adapter_with_planes_is_not_called_a_duplicate)
{
	struct rig *rig = rig_create(
		"Ca 1 \"admin\"\n[1] \"switch\"[1]\n\n"
		"Ca 2 \"gpu\"\n[1] \"switch\"[2]\n[2] \"switch\"[3]\n\n"
		"Switch 3 \"switch\"\n[1] \"admin\"[1]\n[2] \"gpu\"[1]\n[3] \"gpu\"[2]\n",
		1);
	struct sim_model model = sim_model(rig_node(rig, "gpu"));
	struct daemon *daemon;

	model.planes = true;
	sim_set_model(rig_node(rig, "gpu"), &model);
	daemon = rig_start(rig, "admin", NULL);
	rig_settle(rig);
	ck_assert(daemon_has_problem(daemon, "several planes"));
	ck_assert(!manager_status(daemon->sm).converged);
	rig_destroy(rig);
}
