/* What the SA answers before a new master, or one that has restarted, has read the fabric. */
#include "tests/sa/fixture.h"

#include "tests/scenario/failover_rig.h"

/* Those of SMALL_TREE. The managers are on h0 and h5. */
#define HOSTS 16

#define TENANTS                                    \
	"Default=0x7fff, ipoib: ALL, SELF=full;\n" \
	"Red=0x10: \"h2\"=full, \"h9\"=full;\n"    \
	"Blue=0x20: \"h3\"=full, \"h10\"=full;\n"

static struct daemon *standby;

static struct port *host(unsigned number)
{
	char name[8];

	snprintf(name, sizeof(name), "h%u", number);
	return port_of(name);
}

/* Reading the fabric then takes far longer than a query. */
static void slow_down(void)
{
	sim_conditions(rig->sim)->service_ns = NS_PER_MS;
}

static void add_standby(void)
{
	standby = rig_start(rig, "h5", NULL);
	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
	rig_run_until(rig, !standby->sm->ha->outdated);
	rig_settle(rig);
	slow_down();
}

static bool is_told(const char *name)
{
	return port_of(name)->info.sm_lid == lid_of("h5");
}

static int ask_for(const char *from, const char *to, struct path_record *path)
{
	*path = (struct path_record){ .sgid = gid_of(from), .dgid = gid_of(to) };
	return ask_path(on(from), SA_GET, MASK_PATH_BY_GIDS, path);
}

static void assert_same(const struct path_record *a, const struct path_record *b)
{
	uint8_t wire_a[PATH_RECORD_SIZE], wire_b[PATH_RECORD_SIZE];

	path_record_encode(a, wire_a);
	path_record_encode(b, wire_b);
	ck_assert_mem_eq(wire_a, wire_b, PATH_RECORD_SIZE);
}

static void note_left(void *arg)
{
}

enum ending {
	KILLED,
	STOPPED,
	UNPLUGGED,
	LEAF_OFF,
	ENDINGS
};

static void end_master(enum ending ending)
{
	if (ending == KILLED)
		daemon_kill(master);
	else if (ending == STOPPED)
		manager_leave(master->sm, note_left, NULL);
	else if (ending == UNPLUGGED)
		sim_pull(port_of("h0"));
	else
		sim_power(rig_node(rig, "leaf0"), false);
}

TEST_LOOP(a_standby_answers_before_it_has_read_the_fabric, ENDINGS)
{
	struct path_record before, during;
	unsigned told[HOSTS], joins;
	const struct sim_host *ipoib;

	rig = rig_create(SMALL_TREE, 1);
	ipoib = sim_start_host(host(12), false);
	start_master(NULL, NULL);
	add_standby();
	before = path_between("h9", "h14");
	joins = ipoib->joins;
	for (unsigned i = 0; i < HOSTS; i++)
		told[i] = sim_reregistrations(host(i));

	end_master(_i);
	rig_run_until(rig, is_told("h9"));
	during = path_between("h9", "h14");
	rig_run_until(rig, ipoib->joins == joins + SIM_HOST_GROUPS);
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	assert_same(&before, &during);

	await_master(standby);
	for (unsigned i = 4; i < HOSTS; i++)
		ck_assert_uint_eq(sim_reregistrations(host(i)), told[i] + 1);
	ck_assert_uint_eq(ipoib->refusals + ipoib->timeouts, 0);
	ck_assert(sim_mft(rig_node(rig, "leaf3"), ipoib->mlids[0], host(12)->peer->num));
	end();
}

TEST(a_standby_that_has_only_just_started_is_ready_too)
{
	begin(SMALL_TREE, NULL, NULL);
	slow_down();
	standby = rig_start(rig, "h5", NULL);
	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
	daemon_kill(master);
	rig_run_until(rig, is_told("h9"));
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	end();
}

TEST(the_sa_does_not_pause_while_the_tables_are_read)
{
	begin(SMALL_TREE, NULL, NULL);
	add_standby();
	daemon_kill(master);
	rig_run_until(rig, is_told("h9"));
	while (!manager_status(standby->sm).converged) {
		uint64_t asked = loop_now(rig->loop);

		path_between("h9", "h14");
		ck_assert_uint_lt(loop_now(rig->loop) - asked, NS_PER_MS / 2);
		rig_run(rig, NS_PER_MS / 4);
	}
	end();
}

TEST(an_inherited_model_keeps_tenants_apart)
{
	struct path_record before, during;

	begin(SMALL_TREE, NULL, TENANTS);
	add_standby();
	before = path_between("h9", "h2");
	ck_assert_uint_eq(sim_pkey(port_of("h5"), 0), PKEY_DEFAULT);
	daemon_kill(master);
	rig_run_until(rig, is_told("h9"));
	during = path_between("h9", "h2");
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	assert_same(&before, &during);
	ck_assert_int_eq(ask_for("h9", "h3", &during), SA_STATUS(NO_RECORDS));
	await_master(standby);
	end();
}

TEST(what_an_inherited_model_lacks_is_waited_for)
{
	struct path_record path;

	rig = rig_create(SMALL_TREE, 1);
	sim_pull(port_of("h14"));
	start_master(NULL, NULL);
	add_standby();
	sim_mend(port_of("h14"));
	await_master(master);
	await_copy(standby);
	ck_assert(!manager_knows_port(standby->sm, port_of("h14")->guid));

	daemon_kill(master);
	rig_run_until(rig, is_told("h9") && is_told("h10"));
	asker_send(on("h10"), &(struct question){ .method = SA_GET_TABLE,
						  .attribute = UMAD_SA_ATTR_NODE_REC });
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	ck_assert_int_eq(ask_for("h9", "h14", &path), 0);
	ck_assert_uint_eq(path.dlid, lid_of("h14"));
	ck_assert_int_eq(asker_wait(on("h10")), 0);
	ck_assert_uint_eq(on("h10")->count, sim_fabric(rig->sim)->num_nodes);
	ck_assert_uint_eq(rig_logged(rig, "the SA refused"), 0);
	end();
}

static void forbid_early_writes_to(const struct sim_write *write, void *node)
{
	ck_assert(write->node != node || core_may_write(standby->sm->core));
}

TEST(a_host_in_the_place_of_another_is_not_written_to_by_the_old_model)
{
	struct port *first, *second;
	unsigned lid;

	begin(SMALL_TREE, NULL, NULL);
	add_standby();
	first = port_of("h9")->peer;
	second = port_of("h14")->peer;
	sim_pull(first);
	sim_pull(second);
	sim_plug(first, port_of("h14"));
	sim_plug(second, port_of("h9"));
	await_master(master);
	lid = lid_of("h9");
	daemon_kill(master);
	sim_on_write(rig->sim, forbid_early_writes_to, rig_node(rig, "h9"));
	rig_run_until(rig, is_told("h10"));
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	await_master(standby);
	ck_assert_uint_eq(lid_of("h9"), lid);
	end();
}

static void forbid_early_writes(const struct sim_write *write, void *arg)
{
	ck_assert(core_may_write(standby->sm->core));
}

/* Behind links that were down, the master may have done what its standby has not heard of. */
TEST(nothing_is_inherited_across_a_link_that_has_been_down)
{
	begin(SMALL_TREE, NULL, NULL);
	add_standby();
	daemon_kill(master);
	sim_retrain(rig_port(rig, "leaf3", 5), 0);
	sim_retrain(rig_port(rig, "leaf3", 6), 0);
	sim_on_write(rig->sim, forbid_early_writes, NULL);
	await_master(standby);
	end();
}

TEST(nothing_is_inherited_while_a_manager_has_been_heard_of_but_not_asked)
{
	begin(SMALL_TREE, NULL, NULL);
	add_standby();
	daemon_kill(master);
	peers_hear_of(standby->sm->ha->peers,
		      &(struct sm_info){ .guid = port_of("h10")->guid, .state = SM_DISCOVERING });
	sim_on_write(rig->sim, forbid_early_writes, NULL);
	await_master(standby);
	end();
}

TEST(a_join_that_has_to_wait_does_not_hold_up_paths)
{
	uint8_t wire[MEMBER_RECORD_SIZE];
	struct member_record record;
	struct asker *sender;

	begin(SMALL_TREE, NULL, NULL);
	add_standby();
	daemon_kill(master);
	rig_run_until(rig, is_told("h9"));
	/* IPoIB does this whenever it sends to an address that nobody listens to. */
	record = membership("h9", test_group(7), JOIN_SEND_ONLY);
	member_record_encode(&record, wire);
	sender = asker_open(rig->loop, sim_open(port_of("h9")), false);
	sender->to.lid = lid_of("h5");
	asker_send(sender, &(struct question){ SA_SET, UMAD_SA_ATTR_MCMEMBER_REC, MASK_JOIN, wire,
					       sizeof(wire), 0 });
	path_between("h9", "h14");
	ck_assert_int_eq(core_role(standby->sm->core), ROLE_MASTER_ELECT);
	ck_assert_int_eq(asker_wait(sender), SA_STATUS(REQ_INVALID));
	asker_close(sender);
	end();
}

TEST(no_mlid_is_given_that_the_switches_may_not_hold)
{
	struct member_record record;
	unsigned count = 0;

	rig = rig_create(SMALL_TREE, 1);
	for_each_node(node, sim_fabric(rig->sim)) {
		struct sim_model model = sim_model(node);

		model.multicast_cap = 32;
		if (node_is_switch(node))
			sim_set_model(node, &model);
	}
	start_master(NULL, NULL);
	do
		record = membership("h9", test_group(++count), JOIN_FULL);
	while (!ask_member(on("h9"), SA_SET, MASK_CREATE, &record));
	add_standby();
	daemon_kill(master);
	rig_run_until(rig, is_told("h9"));
	record = membership("h9", test_group(count), JOIN_FULL);
	ck_assert_int_eq(ask_member(on("h9"), SA_SET, MASK_CREATE, &record),
			 SA_STATUS(NO_RESOURCES));
	end();
}

TEST(a_host_that_had_a_path_at_an_old_rate_is_told_to_ask_again)
{
	unsigned told, bystander;

	rig = rig_create(SMALL_TREE, 1);
	sim_degrade(port_of("h9"), 1, SPEED_SDR);
	start_master(NULL, NULL);
	add_standby();
	sim_degrade(port_of("h9"), 4, SPEED_EDR);
	rig_run(rig, NS_PER_SEC);
	daemon_kill(master);
	rig_run_until(rig, is_told("h14") && is_told("h13"));
	ck_assert_uint_eq(sa_rate_mbps(path_between("h14", "h9").rate.value), 2500);
	told = sim_reregistrations(port_of("h14"));
	bystander = sim_reregistrations(port_of("h13"));
	await_master(standby);
	ck_assert_uint_eq(sim_reregistrations(port_of("h14")), told + 1);
	ck_assert_uint_eq(sim_reregistrations(port_of("h13")), bystander);
	ck_assert_uint_eq(sa_rate_mbps(path_between("h14", "h9").rate.value), 100000);
	end();
}

TEST(a_host_that_had_a_path_by_a_key_with_no_room_is_told_to_ask_again)
{
	struct sim_model model;
	struct line flags;
	unsigned told;

	rig = rig_create(SMALL_TREE, 1);
	model = sim_model(rig_node(rig, "h9"));
	model.partition_cap = 1;
	sim_set_model(rig_node(rig, "h9"), &model);
	line_format(&flags, "-P %s", rig_file("partitions.conf", TENANTS));
	master = rig_start(rig, "h0", flags.text);
	rig_settle(rig);
	add_standby();
	daemon_kill(master);
	rig_run_until(rig, is_told("h2"));
	path_between("h2", "h9");
	told = sim_reregistrations(port_of("h2"));
	rig_settle(rig);
	ck_assert_uint_eq(sim_reregistrations(port_of("h2")), told + 1);
	end();
}

/* More hosts than are told at once. */
TEST_LOOP(hosts_that_ask_for_paths_are_told_first, 2)
{
	const char *busy = _i ? "h70" : "h120";
	size_t told = 0;

	begin("ft2 8 4 16", NULL, NULL);
	add_standby();
	path_between(busy, "h1");
	rig_run_until(rig, sa_was_asked_by(standby->sm->sa, lid_of(busy)));
	daemon_kill(master);
	rig_run_until(rig, is_told(busy));
	for (unsigned i = 0; i < 128; i++)
		told += host(i)->info.sm_lid == lid_of("h5");
	ck_assert_uint_lt(told, 16);
	end();
}

static void restart(bool is_killed)
{
	if (is_killed)
		daemon_kill(master);
	else
		daemon_stop(master);
	slow_down();
	daemon_start(master, NULL);
}

TEST_LOOP(a_restarted_master_answers_from_its_database, 8)
{
	struct path_record before, during;
	unsigned told;

	rig = rig_create(SMALL_TREE, _i);
	if (_i & 4)
		sim_mix_models(rig->sim);
	start_master(NULL, _i & 1 ? TENANTS : NULL);
	rig_settle(rig);
	before = path_between("h9", "h2");
	told = sim_reregistrations(port_of("h9"));
	restart(_i & 2);
	during = path_between("h9", "h2");
	ck_assert_int_eq(core_role(master->sm->core), ROLE_DISCOVERING);
	if (_i & 4)
		before.mtu = during.mtu; /* that of the weakest cable, until the routes are known */
	assert_same(&before, &during);
	if (!(_i & 1))
		path_between("h9", "leaf1");

	/* Another manager may yet win the election, and would never hear of a join. */
	join("h9", test_group(1), JOIN_FULL);
	ck_assert(core_may_write(master->sm->core));
	rig_converge(rig);
	ck_assert_uint_eq(sim_reregistrations(port_of("h9")), told);
	end();
}

TEST(a_database_is_not_believed_after_another_master)
{
	begin(SMALL_TREE, NULL, NULL);
	rig_settle(rig);
	daemon_stop(master);
	standby = rig_start(rig, "h5", NULL);
	await_master(standby);
	daemon_stop(standby);
	slow_down();
	daemon_start(master, NULL);
	while (!core_may_write(master->sm->core)) {
		ck_assert(!sa_inherited(master->sm->sa));
		rig_run(rig, NS_PER_MS / 4);
	}
	end();
}
