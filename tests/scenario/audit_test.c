/* What devices hold is checked: after writes that may have gone astray, and slowly all the time. */
#include "tests/config/site.h"

#include "sm/ports/private.h"
#include "tests/scenario/routing_watch.h"

static void swap_cables(struct port *a, struct port *b)
{
	struct port *far_a = a->peer, *far_b = b->peer;

	sim_plug(a, far_b);
	sim_plug(b, far_a);
}

/* With weftd paused, or quicker than it can see. Stray writes break the simulator's rules. */
TEST_LOOP(cables_that_are_swapped_during_a_repair_leave_no_wrong_table, 12)
{
	uint64_t writes, began;

	rig = rig_create("ft3 6", _i);
	master = rig_start(rig, "h0", site_flags("audit_period 0", NULL));
	rig_converge(rig);
	sim_conditions(rig->sim)->service_ns = 3 * NS_PER_MS;
	sim_conditions(rig->sim)->training_ns = 100 * NS_PER_US;
	writes = table_writes(rig);
	sim_pull(rig_port(rig, "leaf3-1", 4 + _i % 3));
	rig_run_until(rig, table_writes(rig) > writes + _i / 2);
	sim_freeze(master->transport, _i % 2);
	swap_cables(rig_port(rig, "leaf0-0", 4), rig_port(rig, "leaf0-0", 5 + _i / 6));
	rig_run(rig, _i % 2 * 3 * NS_PER_SEC);
	sim_freeze(master->transport, false);
	began = loop_now(rig->loop);
	rig_settle(rig);
	sim_clear_findings(rig->sim);
	rig_converge(rig);
	check_beliefs(master);
	rig_assert(rig, loop_now(rig->loop) - began < 30 * NS_PER_SEC);
	end();
}

TEST(cables_that_are_swapped_at_leisure_cost_no_new_discovery)
{
	struct port *a, *b, *far_a, *far_b;

	site_begin("ft3 4", NULL, NULL);
	a = rig_port(rig, "spine1-0", 3), far_a = a->peer;
	b = rig_port(rig, "spine1-0", 4), far_b = b->peer;
	sim_pull(a);
	sim_pull(b);
	rig_settle(rig);
	sim_plug(a, far_b);
	sim_plug(b, far_a);
	rig_converge(rig);
	ck_assert_int_eq(daemon_events(master, "rediscovery"), 0);
	end();
}

static bool count_blind_reads(struct port *from, void *mad, void *count)
{
	const struct umad_smp *smp = mad;

	*(unsigned *)count += smp->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
			      smp->method == UMAD_METHOD_GET &&
			      smp->attr_id != htobe16(UMAD_SM_ATTR_SM_INFO) && smp->hop_cnt &&
			      subnet_is_invalid(master->sm->subnet);
	return true;
}

TEST(nothing_is_read_back_by_a_model_that_a_stall_has_outdated)
{
	unsigned reads = 0;

	site_begin("ft3 4", NULL, NULL);
	rig_run(rig, NS_PER_SEC);
	sim_freeze(master->transport, true);
	rig_run(rig, 25 * NS_PER_SEC);
	sim_on_packet(rig->sim, count_blind_reads, &reads);
	sim_freeze(master->transport, false);
	rig_settle(rig);
	ck_assert_int_eq(daemon_events(master, "stalled"), 1);
	ck_assert_uint_eq(reads, 0);
	rig_converge(rig);
	end();
}

static void await_audit(void)
{
	rig_run(rig, 125 * NS_PER_SEC);
	rig_converge(rig);
}

/* With a loop, a dead end, and routes that work but are not ours. */
TEST_LOOP(a_forwarding_table_that_another_program_overwrote_gets_our_routes_back, 3)
{
	struct node *leaf, *spine;
	uint64_t hash;

	site_begin(SMALL_TREE, NULL, NULL);
	leaf = rig_node(rig, "leaf1");
	spine = rig_node(rig, "spine0");
	hash = tables_hash(rig);
	for (unsigned lid = 1; lid <= 22 && _i < 2; lid++)
		sim_overwrite_lft(spine, lid, _i ? LFT_NO_PORT : 2);
	if (_i == 2)
		sim_overwrite_lft(leaf, port_of("h9")->info.lid,
				  11 - sim_lft(leaf, port_of("h9")->info.lid));
	ck_assert_uint_ne(tables_hash(rig), hash);
	await_audit();
	ck_assert_uint_eq(tables_hash(rig), hash);
	ck_assert_int_eq(daemon_sql(master, "SELECT count(*) FROM events WHERE kind = 'drift'"), 1);
	sim_reboot(rig_node(rig, "spine1"), NS_PER_SEC);
	await_audit();
	ck_assert_uint_eq(tables_hash(rig), hash);
	end();
}

TEST_LOOP(a_table_that_another_program_cut_short_is_put_back_with_an_event, 2)
{
	struct node *leaf;
	unsigned top;

	site_begin(SMALL_TREE, NULL, NULL);
	leaf = rig_node(rig, "leaf1");
	top = leaf->switch_info.linear_top;
	leaf->switch_info.linear_top = _i ? 3 : 0;
	await_audit();
	ck_assert_uint_eq(leaf->switch_info.linear_top, top);
	ck_assert_int_eq(daemon_events(master, "drift"), 1);
	sim_reboot(leaf, _i ? NS_PER_SEC : NS_PER_US);
	await_audit();
	ck_assert_int_eq(daemon_events(master, "drift"), 1);
	end();
}

/* On an open fabric too, which must not be taken for one that has partitions to keep. */
TEST_LOOP(p_keys_multicast_and_port_settings_are_put_back, 2)
{
	struct port *host, *isl;
	unsigned hoq_life, lid;
	char keys[64];

	site_begin(SMALL_TREE, "qos TRUE",
		   _i ? "Default=0x7fff, ipoib: ALL=full; a=1: @h5=full;" : NULL);
	host = port_of("h5");
	isl = rig_port(rig, "spine1", 2);
	sim_start_host(host, false);
	sim_start_host(port_of("h9"), false);
	rig_settle(rig);
	snprintf(keys, sizeof(keys), "%s", keys_on(host));
	hoq_life = isl->info.hoq_life--;
	lid = port_of("h7")->info.lid;
	port_of("h7")->info.lid = 60;
	sim_overwrite_pkey(host, 0, 0x8005);
	sim_overwrite_pkey(host, 1, 0);
	sim_erase_mft(rig_node(rig, "leaf2"));
	await_audit();
	assert_keys("h5", keys);
	ck_assert_uint_eq(isl->info.hoq_life, hoq_life);
	ck_assert_uint_eq(port_of("h7")->info.lid, lid);
	ck_assert_uint_eq(sim_multicast_copies(host, sim_host(host)->mlids[0], port_of("h9")), 1);
	ck_assert_int_eq(daemon_sql(master, "SELECT count(*) FROM events WHERE kind = 'drift'"), 4);
	ck_assert(!status_says(master, "has partitions"));
	end();
}

static struct port *modelled(const struct port *port)
{
	return &fabric_find_node(subnet_fabric(master->sm->subnet), port->node->guid)
			->ports[port->num];
}

static bool is_even(const struct port *port)
{
	return port->info.neighbor_mtu == port->peer->info.neighbor_mtu &&
	       port->info.operational_vls == port->peer->info.operational_vls;
}

/* The host is silent meanwhile, so its link cannot be judged until later. */
TEST_LOOP(a_link_that_became_uneven_out_of_sight_is_reset, 2)
{
	struct port *port;

	site_begin("ft2 4 2 2", NULL, NULL);
	port = rig_port(rig, "h7", 1);
	sim_silence(port->node, true);
	port->info.neighbor_mtu--;
	if (_i)
		subnet_note_stray_writes(master->sm->subnet, NULL);
	else
		subnet_invalidate(master->sm->subnet, NULL);
	rig_run(rig, 30 * NS_PER_SEC);
	sim_silence(port->node, false);
	rig_run(rig, 120 * NS_PER_SEC);
	ck_assert(is_even(port));
	ck_assert(!daemon_has_problem(master, "so some packets are lost"));
	end();
}

TEST_LOOP(an_uneven_link_that_a_master_inherits_is_reset_only_after_stray_writes, 2)
{
	struct port *port;

	site_begin("ft2 4 2 2", NULL, NULL);
	port = rig_port(rig, "h7", 1);
	sim_silence(port->node, _i);
	if (_i)
		subnet_note_stray_writes(master->sm->subnet, NULL);
	rig_run(rig, 30 * NS_PER_SEC);
	daemon_stop(master);
	sim_silence(port->node, false);
	port->info.neighbor_mtu--;
	daemon_start(master, NULL);
	rig_run(rig, 120 * NS_PER_SEC);
	subnet_invalidate(master->sm->subnet, NULL);
	rig_run(rig, 120 * NS_PER_SEC);
	ck_assert_int_eq(is_even(port), _i);
	ck_assert_int_eq(daemon_has_problem(master, "so some packets are lost"), !_i);
	end();
}

/* Also if a device has kept its own value of some other field. */
TEST_LOOP(a_link_that_another_program_made_uneven_is_reset, 16)
{
	struct port *port;

	site_begin(SMALL_TREE, NULL, NULL);
	port = _i & 1 ? port_of("h5") : rig_port(rig, "spine1", 2);
	port = _i & 2 ? port->peer : port;
	managed_port(modelled(port))->tolerated = _i & 8;
	if (_i & 4)
		port->info.neighbor_mtu--;
	else
		port->info.operational_vls--;
	await_audit();
	rig_converge(rig);
	ck_assert(is_even(port));
	ck_assert_uint_eq(rig_logged(rig, "its two ends have different MTUs or VLs"), 1);
	end();
}

TEST_LOOP(a_link_whose_ends_were_changed_alike_is_not_reset, 2)
{
	struct port *port;

	site_begin(SMALL_TREE, NULL, NULL);
	port = _i ? port_of("h5") : rig_port(rig, "spine1", 2);
	for (int round = 0; round < 4; round++) {
		port->info.neighbor_mtu = port->peer->info.neighbor_mtu = 3 + round % 2;
		await_audit();
	}
	ck_assert_int_eq(daemon_events(master, "link_reset"), 0);
	/* Between switches, routine polls take the new value in before the audit gets there. */
	ck_assert(!_i || daemon_events(master, "drift"));
	ck_assert_uint_eq(rig_logged(rig, "only a reset of the link restores its MTU and VLs"),
			  daemon_events(master, "drift"));
	port->info.neighbor_mtu--;
	await_audit();
	ck_assert_uint_eq(rig_logged(rig, "its two ends have different MTUs or VLs"), 1);
	end();
}

TEST(a_program_that_keeps_making_a_link_uneven_does_not_make_it_flap)
{
	struct port *port;

	site_begin("ft2 2 2 2", "sweep 0\nperfmgr FALSE\naudit_period 0", NULL);
	port = rig_port(rig, "spine1", 2);
	for (int day = 1; day <= 2; day++) {
		for (int round = 0; round < 5; round++) {
			port->info.neighbor_mtu = 3;
			discovery_poll(modelled(port)->node, POLL_PORTS);
			rig_run(rig, 2 * NS_PER_SEC);
		}
		ck_assert_int_eq(daemon_events(master, "link_reset"), 3 * day);
		rig_assert(rig, daemon_has_problem(master, "so some packets are lost"));
		ck_assert_int_eq(daemon_events(master, "link_flapping"), 0);
		rig_run(rig, 60 * NS_PER_SEC);
		ck_assert_int_eq(daemon_events(master, "flapping"), 0);
		ck_assert_int_eq(daemon_events(master, "link_down"), 4 * day - 1);
		ck_assert_int_eq(rig_logged(rig, "weftd reset it"), 3 * day);
		sim_retrain(port, NS_PER_MS);
		rig_run(rig, 24 * 3600 * NS_PER_SEC);
	}
	end();
}

/* As a device would that chooses its own MTU when it is armed. */
TEST(a_link_that_no_reset_makes_even_comes_up_and_is_reported)
{
	struct port *port;
	uint64_t deadline;

	site_begin(SMALL_TREE, "qos TRUE", NULL); /* so that it stays Armed for a while */
	port = rig_port(rig, "spine1", 2);
	sim_conditions(rig->sim)->service_ns = NS_PER_MS;
	sim_retrain(port, NS_PER_MS);
	deadline = loop_now(rig->loop) + 60 * NS_PER_SEC;
	while (!daemon_has_problem(master, "so some packets are lost")) {
		rig_step(rig, deadline, "the link to come up");
		if (port->info.state == PORT_ARMED && modelled(port)->info.state == PORT_ARMED)
			port->info.neighbor_mtu = modelled(port)->info.neighbor_mtu = 3;
	}
	ck_assert_uint_eq(port->info.state, PORT_ACTIVE);
	ck_assert_int_eq(daemon_events(master, "link_reset"), 10);
	ck_assert_int_eq(daemon_events(master, "link_flapping"), 0);
	end();
}

TEST_LOOP(the_audit_finds_nothing_on_a_sound_fabric_and_keeps_to_its_period, 4)
{
	uint64_t sets, reads;

	rig = rig_create("ft3 8", _i);
	sim_mix_models(rig->sim);
	master = rig_start(
		rig, "h0",
		site_flags("qos TRUE\naudit_period 100\nm_key 0x51\nm_key_protection_level 2\n",
			   _i % 2 ? LIMITED_DEFAULT : NULL));
	rig_converge(rig);
	rig_settle(rig);
	sets = rig_sets(rig, 0);
	reads = sim_smps(rig->sim, NULL, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT);
	rig_run(rig, 100 * NS_PER_SEC);
	ck_assert_uint_ge(sim_smps(rig->sim, NULL, UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT) - reads,
			  80 * 4);
	ck_assert(status_says(master, "\"passes\": 1, \"drifts\": 0"));
	ck_assert_uint_eq(rig_sets(rig, 0), sets);
	end();
}
