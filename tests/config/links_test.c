/* QoS tables, link settings and addresses, as the devices end up holding them. */
#include "fabric/rate.h"
#include "tests/config/site.h"
#include "util/alloc.h"

#define QOS                                                                      \
	"qos TRUE\nmax_op_vls 3\nqos_high_limit 6\nqos_sl2vl 0,1,2,3,4,5,6,15\n" \
	"qos_vlarb_low 0:10,1:20,5:30\nqos_vlarb_high 3:200\n"

static uint64_t qos_sets(void)
{
	return rig_sets(rig, UMAD_SM_ATTR_SLVL_TABLE) + rig_sets(rig, UMAD_SM_ATTR_VL_ARB_TABLE);
}

static void has_tables_when_active(const struct sim_write *write, void *arg)
{
	for_each_external_port(port, write->node) {
		if (port->info.state != PORT_ACTIVE)
			continue;
		for (unsigned in = 0; in <= write->node->num_ports; in++)
			rig_assert(rig,
				   sim_sl2vl(port, in, 6) == 2 && sim_sl2vl(port, in, 7) == 15);
		rig_assert(rig, !memcmp(sim_vl_arbitration(port, 1), "\0\12\1\24\1\36\0", 8));
		rig_assert(rig,
			   sim_vl_arbitration(port, 3)[1] == 200 && port->info.vl_high_limit == 6);
	}
}

/* Even runs have a switch that takes each input port's mapping by itself. */
TEST_LOOP(no_port_is_active_without_its_qos_tables_whenever_a_switch_reboots, 40)
{
	struct sim_model model;
	struct node *leaf;

	rig = rig_create("ft2 2 1 2", _i);
	leaf = rig_node(rig, "leaf1");
	model = sim_model(leaf);
	model.optimized_sl2vl = _i % 2;
	sim_set_model(leaf, &model);
	sim_on_write(rig->sim, has_tables_when_active, NULL);
	sim_reboot_after(leaf, 8 + _i, NS_PER_MS);
	master = rig_start(rig, "h0", site_flags(QOS, NULL));
	rig_settle(rig);
	rig_converge(rig);
	end();
}

TEST(a_restart_or_reload_writes_only_the_qos_tables_that_differ)
{
	uint64_t sets;

	site_begin(SMALL_TREE, QOS, NULL);
	sets = qos_sets();
	daemon_stop(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(qos_sets(), sets);
	site_change("weft.conf", QOS "qos_ca_vlarb_high 2:99\n");
	ck_assert_uint_eq(qos_sets() - sets, 16);
	ck_assert_uint_eq(sim_vl_arbitration(port_of("h9"), 3)[1], 99);
	ck_assert_uint_eq(sim_vl_arbitration(port_of("h9")->peer, 3)[1], 200);
	end();
}

static bool has_weight(const struct port *port, unsigned vl)
{
	for (unsigned block = 1; block <= 4; block++)
		for (size_t i = 0; i < SMP_DATA_SIZE; i += 2)
			if (sim_vl_arbitration(port, block)[i] == vl &&
			    sim_vl_arbitration(port, block)[i + 1])
				return true;
	return false;
}

TEST(vls_that_routing_needs_are_set_up_and_survive_a_restart)
{
	unsigned vls_seen = 0;
	uint64_t sets;

	rig = rig_create("torus 5 5 1 1", 1);
	master = rig_start(rig, "h0", site_flags("routing_engine layered\nqos on\n", NULL));
	rig_run_until(rig, manager_status(master->sm).converged);
	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			ck_assert(!port_is_isl(port) || sim_sl2vl(port, 1, 1) == 1);
	for (unsigned pair = 0; pair < 25 * 25; pair++) {
		char from[8], to[8];
		unsigned vl;

		snprintf(from, sizeof(from), "h%u", pair / 25);
		snprintf(to, sizeof(to), "h%u", pair % 25);
		vl = path_between(from, to).sl;
		for_each_external_port(port, port_of(from)->peer->node)
			ck_assert(!port_is_isl(port) || has_weight(port, sim_sl2vl(port, 1, vl)));
		vls_seen |= 1 << vl;
	}
	ck_assert_uint_gt(vls_seen, 3);
	sets = qos_sets();
	daemon_stop(master);
	daemon_start(master, NULL);
	rig_run_until(rig, manager_status(master->sm).converged);
	ck_assert_uint_eq(qos_sets(), sets);
	end();
}

TEST(members_are_told_when_vls_move_their_group_to_sl_0)
{
	const struct sim_host *host;

	site_begin("torus 5 5 1 1", "routing_engine updn\n",
		   "Default=0x7fff, ipoib, sl=2: ALL=full;\n");
	host = sim_start_host(port_of("h1"), false);
	rig_run_until(rig, host->settled);
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 1);
	site_write("weft.conf", "routing_engine layered\n");
	ask_reload(master, false);
	rig_run(rig, 10 * NS_PER_SEC);
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 2);
	ck_assert_uint_eq(host->groups, SIM_HOST_GROUPS);
	end();
}

/* The judge takes all traffic to share one VL, as that of programs that always use SL 0 does. */
TEST_LOOP(qos_never_makes_routes_depend_on_the_sl, 4)
{
	static const char *const engines[] = { "auto", "sssp", "torus-2QoS,no_fallback",
					       "layered" };
	char *settings =
		xasprintf("qos TRUE\nrouting_engine %s\nqos_policy_file %s\n%s", engines[_i],
			  site_write("qos", "qos-ulps\ndefault: 8\nend-qos-ulps\n"),
			  _i == 2 ? "" : "qos_sl2vl 0,0,0,0,0,0,0,0,1");

	site_begin("torus 5 5 1 1", settings, NULL);
	ck_assert_uint_eq(path_between("h1", "h13").sl, 8);
	for_each_node(node, sim_fabric(rig->sim))
		for_each_external_port(port, node)
			ck_assert(!port->peer || (!sim_sl2vl(port, 1, 0) && sim_sl2vl(port, 1, 8)));
	ck_assert(status_says(master, "cannot keep QoS classes apart") == (_i == 3));
	free(settings);
	end();
}

TEST(the_policy_gives_paths_their_sl_and_follows_a_reload)
{
	char *settings = xasprintf("qos TRUE\nqos_policy_file %s\n", site_path("qos"));

	rig = rig_create("star 4", 1);
	site_write("qos", "qos-ulps\ndefault: 1\nany, target-port-guid @h2 : 3\nend-qos-ulps\n");
	master = rig_start(rig, "h0", site_flags(settings, NULL));
	rig_converge(rig);
	ck_assert(path_between("h1", "h2").sl == 3 && path_between("h1", "h3").sl == 1);
	site_change("qos", "qos-ulps\ndefault: 2\nend-qos-ulps\n");
	ck_assert_uint_eq(path_between("h1", "h2").sl, 2);
	free(settings);
	end();
}

TEST(link_settings_reach_the_ports_and_drop_no_link)
{
	const struct port *host, *isl;

	site_begin(SMALL_TREE, NULL, NULL);
	host = port_of("h3");
	isl = rig_port(rig, "leaf1", 5);
	site_change("weft.conf",
		    "force_link_speed 3\nforce_link_width 1\nforce_link_speed_ext 1\n"
		    "subnet_timeout 15\npacket_life_time 17\nhead_of_queue_lifetime 14\n"
		    "leaf_head_of_queue_lifetime 13\nvl_stall_count 5\n"
		    "leaf_vl_stall_count 4\nlocal_phy_errors_threshold 3\n"
		    "overrun_errors_threshold 2\nsm_sl 1\nmax_op_vls 2\nlmc 1\n");
	ck_assert(isl->info.speed_enabled == 3 && isl->info.width_enabled == 1 &&
		  host->info.ext_speed_enabled == 1);
	ck_assert(host->info.subnet_timeout == 15 && isl->node->switch_info.life_time == 17);
	ck_assert(isl->info.hoq_life == 14 && host->peer->info.hoq_life == 13);
	ck_assert(isl->info.vl_stall_count == 5 && host->peer->info.vl_stall_count == 4);
	ck_assert(host->info.phys_error_threshold == 3 && host->info.overrun_threshold == 2);
	ck_assert(host->info.sm_sl == 1 && !sim_link_downs(host) && !sim_link_downs(isl));
	ck_assert_uint_eq(host->info.lmc, 1);
	ck_assert_uint_gt(host->info.operational_vls, 2);
	sim_reboot(host->node, NS_PER_MS);
	rig_settle(rig);
	ck_assert_uint_eq(host->info.operational_vls, 2);
	site_change("weft.conf", "force_link_width 255\nforce_link_speed_ext 30\n");
	ck_assert_uint_eq(isl->info.width_enabled, isl->info.width_supported);
	ck_assert(isl->info.speed_enabled == 3 && isl->info.ext_speed_enabled == 30);
	end();
}

TEST_LOOP(a_live_link_whose_ends_disagree_is_reported_and_left_up, 2)
{
	struct port *port;

	site_begin(SMALL_TREE, NULL, NULL);
	daemon_stop(master);
	port = port_of("h9");
	*(_i ? &port->info.neighbor_mtu : &port->info.operational_vls) = 1;
	daemon_start(master, NULL);
	rig_settle(rig);
	ck_assert(daemon_has_problem(master, "reset the link") && !sim_link_downs(port));
	sim_pull(port);
	sim_mend(port);
	rig_converge(rig);
	end();
}

TEST(a_reload_routes_again_only_for_another_engine)
{
	const struct route_policy *policy;

	site_begin(SMALL_TREE, NULL, NULL);
	policy = core_route_policy(master->sm->core);
	site_change("weft.conf", "sm_sl 1\n");
	ck_assert_ptr_eq(core_route_policy(master->sm->core), policy);
	site_change("weft.conf", "routing_engine minhop\n");
	ck_assert_str_eq(manager_status(master->sm).engine, "minhop");
	end();
}

TEST(fdr10_can_be_turned_off)
{
	struct port *port;

	site_begin("ft2 2 1 2 --rate 4xFDR10", "fdr10 1\n", NULL);
	port = rig_port(rig, "leaf1", 3);
	ck_assert(!rig_sets(rig, UMAD_SM_ATTR_MLNX_EXT_PORT_INFO) &&
		  port_speed(port) == SPEED_FDR10);
	site_change("weft.conf", "fdr10 2\n");
	sim_pull(port);
	sim_mend(port);
	rig_settle(rig);
	ck_assert_int_eq(port_speed(port), SPEED_QDR);
	end();
}

TEST(no_clients_rereg_tells_no_host_to_register_again)
{
	site_begin("star 3", "no_clients_rereg TRUE\n", NULL);
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 0);
	end();
}

TEST(hosts_reregister_for_a_new_sm_sl_and_not_for_other_settings)
{
	site_begin("star 3", NULL, NULL);
	site_change("weft.conf", "subnet_timeout 17\n");
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 1);
	site_change("weft.conf", "sm_sl 1\n");
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 2);
	end();
}

TEST(the_second_bit_of_optimized_sl2vl_allows_no_wildcard)
{
	rig = rig_create("ft2 2 1 2", 1);
	rig_node(rig, "leaf1")->switch_info.optimized_sl2vl = 2;
	master = rig_start(rig, "h0", site_flags(QOS, NULL));
	rig_converge(rig);
	ck_assert_uint_eq(sim_sl2vl(rig_port(rig, "leaf1", 1), 3, 7), 15);
	end();
}

TEST_LOOP(guid2lid_numbers_the_ports_that_have_no_lid, 2)
{
	char *settings =
		xasprintf("guid2lid_file %s\nhonor_guid2lid_file %d\n", site_path("guid2lid"), _i);
	unsigned stored, live;

	rig = rig_create("star 4", 1);
	sim_power(rig_node(rig, "h3"), false);
	master = rig_start(rig, "h0", "");
	rig_converge(rig);
	stored = lid_of("h1");
	live = lid_of("h2");
	daemon_stop(master);
	sim_reboot(rig_node(rig, "h1"), NS_PER_MS);
	sim_power(rig_node(rig, "h3"), true);
	rig_run(rig, NS_PER_SEC);
	site_write("guid2lid", "@h1 0x0051 0x0051\n\n@h2 0x0052 0x0052\n\n@h3 0x0053 0x0053\n\n");
	daemon_start(master, site_flags(settings, NULL));
	rig_converge(rig);
	ck_assert(lid_of("h1") == (_i ? 0x51 : stored) && lid_of("h2") == live &&
		  lid_of("h3") == 0x53);
	free(settings);
	end();
}
