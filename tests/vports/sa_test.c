/* What functions ask of the SA. */
#include "tests/vports/cloud.h"

#define SA_GUID 0x0200000000000002

static struct port *blue, *blue_too, *red, *sharer;

static void begin_cloud(void)
{
	cloud_create(SMALL_TREE, 1);
	blue = guest_on("h1", 1);
	red = guest_on("h1", 2);
	blue_too = guest_on("h9", 5);
	sharer = guest_create((struct sim_function){ .shares_lid = true, .lid_index = 1 });
	sim_start_function(sharer, port_of("h1"), 3);
	cloud_start(MANAGED);
	cloud_converge();
	admit(blue, BLUE);
	admit(blue_too, BLUE);
	admit(port_of("h10"), BLUE);
	admit(red, RED);
	admit(sharer, RED);
	cloud_converge();
}

static struct gid gid_at(const struct port *port)
{
	return (struct gid){ port->info.gid_prefix, port->guid };
}

/* It must be closed. */
static struct asker *asker_on(struct port *guest)
{
	struct asker *asker = asker_open(rig->loop, sim_open(guest), false);

	asker->to.lid = guest->info.sm_lid;
	asker->to.has_grh = true;
	gid_encode((struct gid){ guest->info.gid_prefix, SA_GUID }, asker->to.gid);
	while (sim_pkey(guest, asker->to.pkey_index) != PKEY_DEFAULT)
		ck_assert_uint_lt(++asker->to.pkey_index, guest->node->partition_cap);
	return asker;
}

/* Its DLID is 0 if the SA answers that there is none. */
static struct path_record path_for(struct port *asking, const struct port *from,
				   const struct port *to)
{
	struct path_record path = { .sgid = gid_at(from), .dgid = gid_at(to) };
	struct asker *asker = asker_on(asking);

	ck_assert_int_ge(ask_path(asker, SA_GET, MASK_PATH_BY_GIDS, &path), 0);
	asker_close(asker);
	return path;
}

static void assert_path(struct port *from, const struct port *to, unsigned tenant)
{
	struct path_record path = path_for(from, from, to);

	ck_assert(path.slid == from->info.lid && path.dlid == to->info.lid);
	ck_assert(gid_equal(path.sgid, gid_at(from)) && gid_equal(path.dgid, gid_at(to)));
	ck_assert_uint_eq(path.hop_limit, 2);
	ck_assert_uint_eq(path.pkey, FULL(tenant));
	ck_assert(sim_reaches(from, to, path.pkey, path.sl));
}

/* Returns the MLID, or 0 if the SA refuses. */
static unsigned join_as(struct port *asking, const struct port *member, unsigned tenant)
{
	struct member_record record = {
		.mgid = { 0xff12401b00000000 | (uint64_t)FULL(tenant) << 16, 0xffffffff },
		.port_gid = gid_at(member),
		.pkey = FULL(tenant),
		.join_state = 1,
	};
	struct asker *asker = asker_on(asking);

	ck_assert_int_ge(ask_member(asker, SA_SET, MASK_BROADCAST_JOIN, &record), 0);
	asker_close(asker);
	return record.mlid;
}

TEST(paths_of_functions_have_their_lids_a_shared_key_and_hop_limit_2)
{
	struct path_record path;

	begin_cloud();
	assert_path(blue, blue_too, BLUE);
	assert_path(blue, port_of("h10"), BLUE);
	assert_path(sharer, red, RED);
	path = (struct path_record){ .sgid = gid_of("h10"), .dgid = gid_at(blue) };
	ck_assert(!ask_path(on("h10"), SA_GET, MASK_PATH_BY_GIDS, &path));
	ck_assert(path.hop_limit == 2 && path.dlid == blue->info.lid);
	ck_assert_uint_eq(path_between("h10", "h0").hop_limit, 0);
	sim_start_function(blue_too, port_of("h13"), 1);
	cloud_converge();
	assert_path(blue, blue_too, BLUE);
	sim_stop_function(blue_too);
	cloud_converge();
	ck_assert_uint_eq(path_for(blue, blue, blue_too).dlid, 0);
	cloud_end();
}

/* The sharer is in red, and sends from the LID of a function in blue. */
TEST(a_function_learns_and_joins_nothing_of_another_tenant)
{
	begin_cloud();
	for (int i = 0; i < 2; i++) {
		struct port *stranger = i ? sharer : red;

		ck_assert_uint_eq(path_for(stranger, stranger, blue_too).dlid, 0);
		ck_assert_uint_eq(path_for(stranger, blue, blue_too).dlid, 0);
		ck_assert_uint_eq(join_as(stranger, stranger, BLUE), 0);
		ck_assert_uint_eq(join_as(stranger, blue, BLUE), 0);
		ck_assert_uint_ne(join_as(stranger, stranger, RED), 0);
	}
	cloud_end();
}

static bool gets_one_copy(unsigned mlid, const struct port *to)
{
	return sim_multicast_copies(blue_too, mlid, to) == 1;
}

TEST(a_group_reaches_a_port_for_as_long_as_one_of_its_functions_is_a_member)
{
	unsigned mlid;

	begin_cloud();
	admit(red, BLUE);
	mlid = join_as(blue_too, blue_too, BLUE);
	ck_assert(mlid && !gets_one_copy(mlid, blue));
	ck_assert(join_as(blue, blue, BLUE) == mlid && join_as(red, red, BLUE) == mlid);
	rig_run_until(rig, gets_one_copy(mlid, blue));
	sim_start_function(blue, port_of("h13"), 1);
	cloud_converge();
	ck_assert(gets_one_copy(mlid, red));
	ck_assert_uint_eq(join_as(blue, blue, BLUE), mlid);
	rig_run_until(rig, gets_one_copy(mlid, blue));
	expel(red, BLUE);
	rig_run_until(rig, !sim_multicast_copies(blue_too, mlid, port_of("h1")));
	sim_stop_function(blue);
	rig_run_until(rig, !sim_multicast_copies(blue_too, mlid, port_of("h13")));
	cloud_end();
}

static void start_linux(struct port *guest, const struct port *peer)
{
	sim_start_host(guest, true);
	sim_choose_host_peer(guest, peer);
}

static bool linux_is_served(void)
{
	return sim_host(blue)->settled && sim_host(blue_too)->settled &&
	       sim_multicast_copies(blue, sim_host(blue)->mlids[0], blue_too) == 1 &&
	       sim_multicast_copies(blue_too, sim_host(blue)->mlids[0], blue) == 1;
}

/* A function hears of a new master only by being asked to register again. */
TEST_LOOP(linux_on_a_function_is_served_through_a_migration_and_a_failover, 8)
{
	struct sim_virtualization how = { .reading = sim_reading(_i * 859) };
	struct daemon *standby;
	unsigned paths;

	cloud_create(SMALL_TREE, 1);
	sim_virtualize(port_of("h1"), &how);
	blue = guest_on("h1", 1);
	blue_too = guest_on("h9", 130);
	start_linux(blue, blue_too);
	start_linux(blue_too, blue);
	cloud_start(MANAGED);
	cloud_converge();
	for (int i = 0; i < 2; i++) {
		expect_member(i ? blue : blue_too, BLUE);
		ck_assert(!carry_out(
			master, request_for(TENANT_ADD, BLUE, (i ? blue : blue_too)->guid, true)));
	}
	sim_start_function(blue, port_of("h1"), 4);
	sim_start_function(blue_too, port_of("h13"), 1);
	cloud_converge();
	rig_run_until(rig, linux_is_served());
	standby = cloud_add_standby();
	paths = sim_host(blue)->paths;
	daemon_kill(master);
	master = standby;
	cloud_converge();
	rig_run_until(rig, sim_host(blue)->paths > paths && linux_is_served());
	ck_assert(!sim_host(blue)->local_paths && !sim_host(blue_too)->local_paths);
	cloud_end();
}
