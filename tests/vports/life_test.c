/* Functions that come, go and move, and managers that do. */
#include "tests/vports/cloud.h"

static struct port *blue, *blue_too, *red;

/* h1 has a guest of each tenant. */
static void begin_cloud(struct sim_virtualization how)
{
	cloud_create(SMALL_TREE, 1);
	for (const char *const *name = (const char *[]){ "h1", "h9", "h13", NULL }; *name; name++)
		sim_virtualize(port_of(*name), &how);
	blue = guest_on("h1", 1);
	red = guest_on("h1", 2);
	blue_too = guest_on("h9", 5);
	cloud_start(MANAGED);
	cloud_converge();
	admit(blue, BLUE);
	admit(blue_too, BLUE);
	admit(red, RED);
	cloud_converge();
}

#define begin_with(...) begin_cloud((struct sim_virtualization){ __VA_ARGS__ })

TEST_LOOP(a_migrant_keeps_its_lid_and_leaves_no_key_behind, 2)
{
	uint64_t began;
	unsigned lid;

	begin_with(.loses_traps = _i);
	lid = blue->info.lid;
	began = loop_now(rig->loop);
	sim_start_function(blue, port_of("h13"), 200);
	rig_run_until(rig, ports_talk(blue, blue_too) && ports_talk(blue_too, blue));
	ck_assert(_i || loop_now(rig->loop) - began < NS_PER_SEC);
	cloud_converge();
	ck_assert_uint_eq(blue->info.lid, lid);
	cloud_end();
}

TEST_LOOP(a_function_returns_after_any_interruption, 8)
{
	unsigned lid;

	begin_with(.loses_traps = _i % 2);
	lid = blue->info.lid;
	if (_i / 2 == 0)
		sim_start_function(blue, port_of("h1"), 1);
	else if (_i / 2 == 1)
		sim_retrain(port_of("h1"), NS_PER_MS);
	else
		sim_reboot(rig_node(rig, _i / 2 == 2 ? "h1" : "leaf2"), NS_PER_SEC);
	cloud_converge();
	ck_assert_uint_eq(blue->info.lid, lid);
	cloud_end();
}

TEST(a_cable_between_switches_fails_under_functions)
{
	begin_with(0);
	for (unsigned number = 5; number <= 6; number++) {
		sim_pull(rig_port(rig, "leaf0", number));
		cloud_converge();
		sim_mend(rig_port(rig, "leaf0", number));
		cloud_converge();
	}
	cloud_end();
}

TEST_LOOP(a_function_that_shares_a_lid_gets_only_its_own_keys, 2)
{
	struct port *sharer;

	begin_with(0);
	sharer = guest_create((struct sim_function){ .shares_lid = true, .lid_index = 2 * _i });
	admit(sharer, BLUE);
	sim_start_function(sharer, port_of("h1"), 3);
	cloud_converge();
	ck_assert_uint_eq(sharer->info.lid, (_i ? red : port_of("h1"))->info.lid);
	sim_stop_function(red);
	cloud_converge();
	cloud_end();
}

TEST(a_second_function_with_a_guid_waits_until_the_first_has_gone)
{
	struct port *twin;

	begin_with(0);
	twin = guest_create((struct sim_function){ .guid = blue->guid });
	sim_start_function(twin, port_of("h13"), 1);
	rig_run_until(rig, has_finding("same GUID"));
	rig_settle(rig);
	ck_assert(twin->info.state == PORT_INIT && !tenants_held(twin) &&
		  ports_talk(blue, blue_too));
	expect_member(twin, BLUE);
	sim_stop_function(blue);
	cloud_converge();
	cloud_end();
}

TEST(a_function_with_the_guid_of_a_host_gets_none_of_its_keys)
{
	struct port *twin;

	begin_with(0);
	admit(port_of("h2"), RED);
	twin = guest_create((struct sim_function){ .guid = port_of("h2")->guid });
	sim_start_function(twin, port_of("h13"), 1);
	rig_run_until(rig, has_finding("same GUID"));
	rig_settle(rig);
	ck_assert(twin->info.state == PORT_INIT && ports_talk(port_of("h2"), red));
	sim_stop_function(twin);
	cloud_converge();
	cloud_end();
}

TEST(a_function_whose_keys_overflow_the_switch_port_is_refused)
{
	struct port *fitting, *late, *facing;
	struct sim_model model;

	cloud_create(SMALL_TREE, 1);
	model = sim_model(rig_node(rig, "leaf0"));
	model.enforcement_cap = 4;
	sim_set_model(rig_node(rig, "leaf0"), &model);
	facing = port_of("h1")->peer;
	fitting = guest_on("h1", 9);
	late = guest_create((struct sim_function){ 0 });
	cloud_start(MANAGED);
	cloud_converge();
	admit(port_of("h9"), BLUE);
	admit(fitting, BLUE);
	admit(fitting, RED);
	admit(late, 3);
	admit(late, 4);
	sim_start_function(late, port_of("h1"), 1);
	rig_run_until(rig, has_finding("room for only 4"));
	rig_settle(rig);
	ck_assert(late->info.state < PORT_ARMED && ports_talk(fitting, port_of("h9")));
	ck_assert(facing->info.enforce_inbound && facing->info.enforce_outbound);
	ck_assert_uint_eq(tenants_held(facing), tenants_of(fitting));
	expel(fitting, RED);
	cloud_converge();
	cloud_end();
}

TEST(all_vcas_names_the_functions_and_no_host)
{
	begin_with(0);
	expect_member(blue, 9);
	expect_member(blue_too, 9);
	expect_member(red, 9);
	site_change("partitions.conf", LIMITED_DEFAULT "guests=9: ALL_VCAS=full;\n");
	cloud_converge();
	expect_member(guest_on("h13", 4), 9);
	cloud_converge();
	cloud_end();
}

static void check_service(void)
{
	rig_assert(rig, ports_talk(blue, blue_too) && ports_talk(blue_too, blue));
}

/* A clean restart, one after a kill, a failover, and a new master that has no stored state. */
TEST_LOOP(a_new_master_interrupts_no_function, 4 * 6)
{
	struct daemon *standby = NULL;
	unsigned how = _i % 4, lids[2];
	uint64_t until;

	begin_with(.reading = sim_reading(_i / 4 * 1237));
	lids[0] = blue->info.lid;
	lids[1] = red->info.lid;
	if (how == 2)
		standby = cloud_add_standby();
	(how ? daemon_kill : daemon_stop)(master);
	if (how == 2)
		master = standby;
	else if (how == 3)
		master = rig_start(rig, "h5", site_flags(MANAGED, NULL));
	else
		daemon_start(master, NULL);
	/* It could not know the tenants, and has to keep the keys that it finds. */
	if (how == 3)
		sim_on_write(rig->sim, NULL, NULL);
	for (until = loop_now(rig->loop) + 60 * NS_PER_SEC; loop_now(rig->loop) < until;) {
		rig_step(rig, until + RIG_PATIENCE, "a minute to pass");
		check_service();
	}
	if (how == 3)
		rig_converge(rig);
	else
		cloud_converge();
	ck_assert(blue->info.lid == lids[0] && red->info.lid == lids[1]);
	ck_assert(!ports_talk(blue, red) && !ports_talk(red, blue_too));
	cloud_end();
}

TEST_LOOP(a_function_that_was_away_gets_its_lid_from_the_next_master, 2)
{
	struct daemon *standby;
	unsigned lid;

	begin_with(0);
	standby = cloud_add_standby();
	lid = blue->info.lid;
	sim_stop_function(blue);
	cloud_converge();
	await_copy(standby);
	daemon_stop(master);
	if (_i)
		master = standby;
	else
		daemon_start(master, NULL);
	guest_on("h13", 1);
	cloud_converge();
	sim_start_function(blue, port_of("h13"), 2);
	cloud_converge();
	ck_assert_uint_eq(blue->info.lid, lid);
	cloud_end();
}

/* More than the SMPs that it takes to bring one function up on a new port. */
#define RACE_STEPS 70

static void put_red_in_its_place(void)
{
	sim_start_function(red, port_of("h13"), 3);
}

static void stop_blue(void)
{
	sim_stop_function(blue);
}

/* While blue is being set up, after each SMP in turn, it stops or red takes its index. */
TEST_LOOP(keys_never_serve_a_function_that_took_anothers_index,
	  RACE_STEPS *unit_setting("VPORT_RACES", 4))
{
	unsigned round = _i / RACE_STEPS;
	struct sim_virtualization how = { .reading = sim_reading(round * 1237 % SIM_READINGS),
					  .loses_traps = round & 1 };

	how.reading.activation = round / 2 % 3;
	how.reading.unknown_index = round % 3;
	begin_cloud(how);
	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	after_vport_smps(1 + _i % RACE_STEPS, round & 2 ? stop_blue : put_red_in_its_place);
	sim_start_function(blue, port_of("h13"), 3);
	rig_run_until(rig, !action_is_pending());
	cloud_converge();
	cloud_end();
}

TEST(a_function_that_stopped_unseen_leaves_no_key_to_its_host)
{
	struct port *guest;

	begin_with(.loses_traps = true, .reading.unknown_index = SIM_UNKNOWN_IS_VPORT0);
	guest = guest_on("h1", 5);
	admit(guest, BLUE);
	cloud_converge();
	cloud_watch_closely();
	sim_stop_function(guest);
	admit(guest, RED);
	cloud_converge();
	cloud_end();
}

TEST(the_audit_puts_the_keys_of_a_function_right)
{
	struct port *guest;

	begin_with(.loses_traps = false);
	guest_on("h1", 2);
	guest = guest_on("h1", 5);
	admit(guest, BLUE);
	cloud_converge();
	sim_overwrite_pkey(guest, 40, FULL(RED));
	rig_run_until(rig, !sim_pkey(guest, 40));
	ck_assert_int_eq(daemon_events(master, "drift"), 1);
	cloud_converge();
	cloud_end();
}

TEST(a_function_that_is_no_longer_managed_cannot_be_expelled)
{
	begin_with(0);
	site_change("weft.conf", "virt_enabled 0\n");
	rig_run(rig, NS_PER_SEC);
	rig_converge(rig);
	ck_assert(carry_out(master, request_for(TENANT_REMOVE, RED, red->guid, false)));
	ck_assert_msg(strstr(last_outcome(), "may still use"), "%s", last_outcome());
	sim_stop_function(red);
	rig_run(rig, NS_PER_SEC);
	expel(red, RED);
	cloud_end();
}
