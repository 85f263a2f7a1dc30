/* What hosts have registered: in the database, after a restart, and as a standby gets it. */
#include "tests/sa/fixture.h"

#include "util/alloc.h"

#define ALIAS 0x0011223344556677

static unsigned mlid;

static void register_everything(void)
{
	struct service_record service = { .id = 0x8000000000000005,
					  .gid = gid_of("h2"),
					  .pkey = 0xffff,
					  .lease = 100,
					  .key = { 9 },
					  .name = "it's \"new\"\n" };
	struct guid_record guids = { .lid = lid_of("h3"), .guids = { [1] = ALIAS } };
	struct member_record member = membership("h3", test_group(1), JOIN_FULL);
	struct inform_info info = interest_in(66);

	member.port_gid.guid = ALIAS;
	ck_assert(!ask_service(on("h2"), SA_SET, 0x77, &service) &&
		  !ask_guids(on("h3"), SA_SET, 0x23, &guids));
	mlid = join("h1", test_group(1), JOIN_FULL);
	ck_assert(!ask_member(on("h3"), SA_SET, MASK_JOIN, &member) &&
		  !ask_inform(on("h2"), &info));
	rig_converge(rig);
}

static void assert_all_is_there(struct daemon *daemon)
{
	struct path_record path = { .sgid = gid_of("h1"), .dgid = { GID_LOCAL_PREFIX, ALIAS } };
	struct service_record service = { .id = 0x8000000000000005 };

	ck_assert(!ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path) &&
		  path.dlid == lid_of("h3"));
	ck_assert(copies("h1", mlid, "h3") == 1 && sim_guid(port_of("h3"), 1) == ALIAS);
	ck_assert(!ask_service(on("h1"), SA_GET, 1, &service) && service.lease > 50 &&
		  service.lease <= 80);
	ck_assert_str_eq(service.name, "it's \"new\"\n");
	ck_assert_int_eq(ask_service(on("h1"), SA_DELETE, 1, &service), SA_STATUS(REQ_DENIED));
	ck_assert_int_eq(
		daemon_sql(daemon, "SELECT count(*) FROM services WHERE node = 'h2' AND has_key"),
		1);
	service.key[0] = 9;
	ck_assert_int_eq(ask_service(on("h1"), SA_DELETE, 0x21, &service), 0);
	ck_assert_uint_ne(join("h1", test_group(2), JOIN_FULL), mlid);
	rig_run_until(rig, reports_of(on("h2"), 66, test_group(2)));
	ck_assert_uint_eq(on("h2")->num_reports, 1);
}

TEST(the_views_show_what_is_registered_and_follow_it)
{
	begin("ft2 2 1 2", NULL, NULL);
	register_everything();
	rig_settle(rig);
	ck_assert_int_eq(
		daemon_sql(
			master,
			"SELECT members FROM multicast_groups WHERE mgid = 'ff12:1::1' AND mtu = 4096 AND gbps = 100"),
		2);
	ck_assert_int_eq(
		daemon_sql(
			master,
			"SELECT mlid FROM multicast_members WHERE node = 'h3' AND guid = '0x0011223344556677'"),
		mlid);
	ck_assert_int_eq(
		daemon_sql(
			master,
			"SELECT count(*) FROM services WHERE id = '0x8000000000000005' AND name LIKE 'it''s%' AND expires IS NOT NULL"),
		1);
	ck_assert_int_eq(daemon_sql(master, "SELECT trap FROM subscriptions WHERE node = 'h2'"),
			 66);
	ck_assert_int_eq(daemon_sql(master, "SELECT slot FROM alias_guids WHERE node = 'h3'"), 1);
	sim_pull(port_of("h3"));
	rig_settle(rig);
	ck_assert_int_eq(daemon_sql(master, "SELECT count(*) FROM multicast_members"), 1);
	ck_assert_int_eq(daemon_sql(master, "SELECT count(*) FROM alias_guids"), 0);
	end();
}

TEST_LOOP(everything_survives_a_restart, 2)
{
	begin("ft2 2 1 2", NULL, NULL);
	register_everything();
	restart_master(_i);
	assert_all_is_there(master);
	end();
}

TEST(a_host_that_rebooted_while_no_manager_ran_is_in_no_group)
{
	begin("ft2 2 1 2", NULL, NULL);
	register_everything();
	daemon_stop(master);
	sim_reboot(rig_node(rig, "h3"), NS_PER_SEC);
	rig_run(rig, 2 * NS_PER_SEC);
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert(sa_counters(master->sm->sa)->members == 1 && !copies("h1", mlid, "h3"));
	end();
}

/* The hosts of leaf1 stay Active, and nobody tells them to register again. */
TEST_LOOP(hosts_that_were_cut_off_have_everything_back, 3)
{
	struct member_record members = { .mgid = test_group(1) };

	begin("ft2 2 1 2", "no_clients_rereg TRUE", NULL);
	register_everything();
	sim_pull(rig_port(rig, "leaf1", 3));
	rig_run(rig, 20 * NS_PER_SEC);
	on("h1")->key = 1;
	ck_assert(!ask_member(on("h1"), SA_GET_TABLE, 1, &members) && on("h1")->count == 1);
	ck_assert(!sim_mft(rig_node(rig, "leaf0"), mlid, 3));
	on("h1")->key = 0;
	if (_i)
		daemon_stop(master);
	if (_i == 1) {
		daemon_start(master, NULL);
		rig_converge(rig);
	}
	sim_mend(rig_port(rig, "leaf1", 3));
	rig_run(rig, NS_PER_SEC);
	if (_i == 2)
		daemon_start(master, NULL);
	rig_converge(rig);
	assert_all_is_there(master);
	end();
}

TEST(a_host_that_is_cut_off_yields_its_alias_at_once_and_the_rest_after_a_day)
{
	struct guid_record guids = { .guids = { [1] = ALIAS } };

	begin("ft2 2 1 2", "sweep_interval 3600\nperfmgr FALSE", NULL);
	register_everything();
	join("h2", test_group(2), JOIN_FULL);
	sim_pull(rig_port(rig, "leaf1", 3));
	rig_settle(rig);
	guids.lid = lid_of("h1");
	ck_assert(!ask_guids(on("h1"), SA_SET, 0x23, &guids) && guids.guids[1] == ALIAS);
	ck_assert(sa_counters(master->sm->sa)->members == 2 &&
		  sa_counters(master->sm->sa)->subscriptions == 1);
	rig_run(rig, NS_PER_SEC * 3600 * 26);
	ck_assert(sa_counters(master->sm->sa)->members == 1 &&
		  !sa_counters(master->sm->sa)->subscriptions);
	end();
}

static const struct replicated_section *sa_section(const struct daemon *daemon)
{
	const struct bound_section *section = core_sections(daemon->sm->core);

	while (section->self != daemon->sm->sa)
		section++;
	return section->ops;
}

/* From a copy with no room to spare, so that AddressSanitizer sees a read past the end. */
static int import_into(struct daemon *daemon, const void *bytes, size_t size)
{
	void *exact = xmemdup(bytes, size);
	struct error err;
	int result = sa_section(daemon)->import(daemon->sm->sa,
						&(struct unpacker){ exact, size, false }, &err);

	free(exact);
	return result;
}

TEST(an_export_is_imported_whole_or_not_at_all)
{
	struct packer out = { 0 };
	struct daemon *target;

	begin("ft2 2 1 3", NULL, NULL);
	register_everything();
	sa_section(master)->export(master->sm->sa, &out);
	daemon_stop(master);
	target = rig_start(rig, "h5", "");
	for (size_t cut = 0; cut < out.size; cut++)
		ck_assert_int_eq(import_into(target, out.data, cut), -1);
	ck_assert_uint_eq(sa_counters(target->sm->sa)->groups, 0);
	ck_assert_int_eq(import_into(target, out.data, out.size), 0);
	ck_assert_int_eq(import_into(target, out.data, out.size), 0);
	free(out.data);
	rig_run(rig, 20 * NS_PER_SEC);
	rig_converge(rig);
	assert_all_is_there(target);
	end();
}
