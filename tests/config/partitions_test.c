/* Partitions on a running fabric. */
#include <unistd.h>

#include "tests/config/site.h"
#include "util/alloc.h"

#define UNMATCHED "no node's name matches"

#define RED  "red=1, ipoib, defmember=full: @h1, @h2;\n"
#define BLUE "blue=2, ipoib, defmember=full: @h1, @h3;\n"

static uint64_t pkey_sets(void)
{
	return rig_sets(rig, UMAD_SM_ATTR_PKEY_TABLE);
}

TEST(hosts_and_their_switch_ports_get_the_same_keys)
{
	site_begin(SMALL_TREE, "allow_both_pkeys yes\npart_enforce in\n",
		   LIMITED_DEFAULT RED "first=3, indx0: @h2=both, ALL_SWITCHES;\n"
				       "last=4: @h3=both, @h3=full, @h3=limited;");
	assert_keys("h0", "ffff");
	assert_keys("h3", "7fff 4");
	assert_keys("h1", "7fff 8001");
	assert_keys("h2", "8003 7fff 8001 3");
	assert_keys("leaf1", "3 7fff");
	ck_assert_str_eq(keys_on(port_of("h2")->peer), "8003 7fff 8001 3");
	ck_assert(port_of("h2")->peer->info.enforce_inbound);
	ck_assert(!port_of("h2")->peer->info.enforce_outbound);
	ck_assert(!rig_port(rig, "leaf0", 5)->info.enforce_inbound);
	end();
}

TEST(an_open_fabric_gets_no_p_key_written)
{
	site_begin(SMALL_TREE, NULL, NULL);
	ck_assert(talk("h1", "h9") && !pkey_sets() && !status_says(master, "partition"));
	end();
}

TEST_LOOP(a_typo_in_partitions_conf_or_a_missing_file_writes_no_p_key, 4)
{
	static const char *const broken[] = { "red=1: @h1=ful1;\n", "red=1: @h1, @h2", "", NULL };
	static const char *const errors[] = { "did you mean full?", "the end of the file",
					      "is empty", "No such file" };
	uint64_t sets;

	site_begin("star 4", NULL, LIMITED_DEFAULT RED);
	sets = rig_sets(rig, 0);
	site_write("weft.conf", "subnet_timeout 12\n");
	if (broken[_i])
		site_write("partitions.conf", broken[_i]);
	else
		unlink(site_path("partitions.conf"));
	assert_contains(ask_reload(master, false), errors[_i]);
	rig_run(rig, 30 * NS_PER_SEC);
	ck_assert_uint_eq(rig_sets(rig, 0), sets);
	ck_assert(status_says(master, "the last reload failed"));
	sim_reboot(rig_node(rig, "h1"), NS_PER_MS);
	rig_settle(rig);
	assert_keys("h1", "7fff 8001");
	site_change("partitions.conf", LIMITED_DEFAULT RED);
	ck_assert(!status_says(master, "the last reload failed"));
	ck_assert_uint_eq(port_of("h1")->info.subnet_timeout, 12);
	end();
}

TEST(files_are_read_only_at_start_and_reload)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED);
	site_write("partitions.conf", "Default=0x7fff: ALL=full;");
	sim_reboot(rig_node(rig, "leaf0"), NS_PER_MS);
	rig_run(rig, 30 * NS_PER_SEC);
	rig_converge(rig);
	assert_keys("h1", "7fff 8001");
	end();
}

TEST(more_partitions_than_a_switch_port_can_enforce)
{
	struct sim_model model;

	rig = rig_create("star 4", 1);
	model = sim_model(port_of("h1")->peer->node);
	model.enforcement_cap = 2;
	sim_set_model(port_of("h1")->peer->node, &model);
	master = rig_start(rig, "h0", site_flags(NULL, LIMITED_DEFAULT RED BLUE));
	rig_settle(rig);
	rig_judge(rig, master->port);
	ck_assert(daemon_has_problem(master, "in front of \"h1\""));
	ck_assert_uint_eq(manager_status(master->sm).num_problems, 1);
	ck_assert(port_of("h1")->peer->info.enforce_inbound && talk("h1", "h2") &&
		  !talk("h1", "h3"));
	ck_assert_int_ne(
		ask_path(on("h1"), SA_GET, MASK_PATH_BY_LIDS,
			 &(struct path_record){ .slid = lid_of("h1"), .dlid = lid_of("h3") }),
		0);
	site_change("partitions.conf", LIMITED_DEFAULT BLUE);
	rig_converge(rig);
	ck_assert(talk("h1", "h3"));
	end();
}

TEST(a_switch_that_cannot_enforce_is_pointed_out)
{
	struct sim_model model;

	rig = rig_create("star 4", 1);
	model = sim_model(port_of("h1")->peer->node);
	model.enforcement_cap = 0;
	sim_set_model(port_of("h1")->peer->node, &model);
	master = rig_start(rig, "h0", site_flags(NULL, LIMITED_DEFAULT RED));
	rig_converge(rig);
	ck_assert(status_says(master, "not enforced on 4 switch ports") && !talk("h1", "h3"));
	end();
}

TEST(partitions_added_and_removed_keep_indexes)
{
	site_begin("star 4", NULL, LIMITED_DEFAULT RED BLUE "green=9: @h1;");
	assert_keys("h1", "7fff 8001 8002 9");
	site_change("partitions.conf", LIMITED_DEFAULT "green=9: @h1=full;" BLUE);
	assert_keys("h1", "7fff 0 8002 8009");
	/* A queue pair that still names a freed index must not find itself in another partition. */
	site_change("partitions.conf", LIMITED_DEFAULT "pink=5: @h1;" BLUE);
	assert_keys("h1", "7fff 0 8002 0 5");
	daemon_stop(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	assert_keys("h1", "7fff 0 8002 0 5");
	site_change("partitions.conf", LIMITED_DEFAULT "pink=5, indx0: @h1;" BLUE);
	assert_keys("h1", "5 0 8002 0 0 7fff");
	site_change("partitions.conf", LIMITED_DEFAULT BLUE);
	assert_keys("h1", "7fff 0 8002");
	end();
}

TEST(keys_in_later_blocks_are_written_and_removed)
{
	char text[4096] = LIMITED_DEFAULT;

	for (unsigned pkey = 1; pkey <= 130; pkey++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "p%u=%u: @h1=full;\n",
			 pkey, pkey);
	rig = rig_create("pair", 1);
	master = rig_start(rig, "h0", site_flags(NULL, text));
	rig_settle(rig);
	ck_assert_uint_eq(sim_pkey(port_of("h1"), 127), 0x807f);
	ck_assert(daemon_has_problem(master, "left out of 3 partitions"));
	daemon_stop(master);
	daemon_start(master, site_flags(NULL, LIMITED_DEFAULT));
	rig_settle(rig);
	ck_assert(status_says(master, "this would withdraw 130 of the 130 memberships"));
	force_reload(master);
	rig_converge(rig);
	assert_keys("h1", "7fff");
	end();
}

TEST(automation_changes_a_partition_and_is_told_what_is_pending)
{
	const char *reply;

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED);
	sim_silence(rig_node(rig, "h3"), true);
	site_write("partitions.conf", LIMITED_DEFAULT RED BLUE);
	ask_reload(master, false);
	assert_contains(ask_text(master, "pending"), "\"applied\":false");
	rig_settle(rig);
	reply = ask_text(master, "pending");
	assert_contains(reply,
			"\"applied\":false,\"pending_count\":1,\"pending\":[{\"name\":\"h3\"");
	assert_keys("h1", "7fff 8001 8002");
	sim_silence(rig_node(rig, "h3"), false);
	rig_converge(rig);
	assert_contains(ask_text(master, "pending"), "\"applied\":true");
	ck_assert(talk("h1", "h3"));
	end();
}

TEST(a_dry_run_tells_and_does_nothing)
{
	const char *reply;
	uint64_t sets;

	site_begin("star 4", NULL, LIMITED_DEFAULT RED);
	sets = rig_sets(rig, 0);
	site_write("partitions.conf", LIMITED_DEFAULT "red=1: @h1, @h3=full;");
	reply = ask_reload(master, true);
	assert_contains(reply, "\"membership_count\":3");
	assert_contains(reply, "\"partition\":\"red\",\"from\":\"full\",\"to\":\"limited\"");
	assert_contains(reply, "\"from\":\"full\",\"to\":\"none\"");
	assert_contains(reply, "\"from\":\"none\",\"to\":\"full\"");
	rig_run(rig, 20 * NS_PER_SEC);
	ck_assert(rig_sets(rig, 0) == sets && talk("h1", "h2"));
	end();
}

TEST(adding_one_host_to_a_partition_takes_two_sets)
{
	uint64_t sets;

	site_begin("ft3 8", "qos TRUE\nm_key 0x77\n", LIMITED_DEFAULT RED);
	sets = rig_sets(rig, 0);
	site_change("partitions.conf", LIMITED_DEFAULT RED "red=1: @h99=full;");
	rig_converge(rig);
	ck_assert_uint_eq(rig_sets(rig, 0) - sets, 2);
	ck_assert(talk("h99", "h1"));
	end();
}

TEST(without_a_file_live_partitions_are_kept)
{
	rig = rig_create(SMALL_TREE, 1);
	sim_power(rig_node(rig, "h7"), false);
	sim_power(rig_node(rig, "h8"), false);
	master = rig_start(rig, "h0",
			   site_flags(NULL, LIMITED_DEFAULT RED "Default=0x7fff: @h4=full;"));
	rig_converge(rig);
	daemon_stop(master);
	sim_power(rig_node(rig, "h7"), true);
	rig_run(rig, NS_PER_SEC);
	master = rig_start(rig, "h0", site_flags(NULL, NULL));
	rig_converge(rig);
	ck_assert(status_says(master, "has no partitions file"));
	sim_power(rig_node(rig, "h8"), true);
	sim_reboot(rig_node(rig, "h1"), NS_PER_MS);
	rig_settle(rig);
	site_change("weft.conf", "sweep_interval 5\n");
	assert_keys("h1", "7fff 8001");
	assert_keys("h4", "ffff");
	assert_keys("h7", "7fff");
	assert_keys("h8", "7fff");
	ck_assert(talk("h1", "h2") && !talk("h7", "h8") &&
		  port_of("h8")->peer->info.enforce_inbound);
	ck_assert_uint_eq(path_between("h1", "h2").pkey, 0x8001);
	end();
}

TEST(only_an_explicit_file_opens_a_fabric)
{
	char *settings = xasprintf("partition_config_file %s\n", site_path("p.conf"));

	rig = rig_create("star 4", 1);
	site_write("p.conf", LIMITED_DEFAULT RED);
	master = rig_start(rig, "h0", site_flags(settings, NULL));
	rig_converge(rig);
	site_change("weft.conf", "# no file\n");
	ck_assert(rig_logged(rig, "no longer give the partitions") && !talk("h1", "h3"));
	site_write("p.conf", "Default=0x7fff, ipoib: ALL=full;");
	site_force("weft.conf", settings);
	ck_assert(talk("h1", "h3"));
	assert_keys("h1", "ffff");
	free(settings);
	end();
}

#define OTHER_FILES "files differ from the subnet in: partitions"

TEST(the_standbys_partitions_differ_from_the_masters)
{
	struct daemon *standby;
	char flags[300];

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED);
	snprintf(flags, sizeof(flags), "-P %s", site_write("wider.conf", LIMITED_DEFAULT RED BLUE));
	standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
	ck_assert(status_says(standby, OTHER_FILES) && !status_says(master, OTHER_FILES));
	daemon_kill(master);
	await_master(standby);
	ck_assert(!talk("h1", "h3") && talk("h1", "h2") && status_says(standby, OTHER_FILES));
	daemon_sql(standby, "SELECT 1");
	daemon_kill(standby);
	daemon_start(standby, NULL);
	await_master(standby);
	ck_assert(!talk("h1", "h3") && status_says(standby, OTHER_FILES));
	master = standby;
	assert_contains(ask_reload(master, true), "\"partition\":\"blue\",\"from\":\"none\"");
	site_force("wider.conf", LIMITED_DEFAULT RED BLUE);
	ck_assert(talk("h1", "h3") && !status_says(standby, OTHER_FILES));
	daemon_stop(standby);
	daemon_start(standby, NULL);
	await_master(standby);
	ck_assert(!status_says(standby, OTHER_FILES));
	end();
}

TEST_LOOP(a_host_that_reboots_during_such_a_takeover_gets_no_full_default_key, 6)
{
	struct daemon *standby;
	char flags[300];

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED);
	snprintf(flags, sizeof(flags), "-P %s", site_write("wider.conf", LIMITED_DEFAULT RED BLUE));
	standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(standby));
	daemon_kill(master);
	sim_silence(rig_node(rig, "h15"), true); /* which draws discovery out */
	sim_reboot_after(rig_node(rig, "h7"), 1 + _i, NS_PER_MS);
	rig_run(rig, 5 * NS_PER_SEC);
	sim_silence(rig_node(rig, "h15"), false);
	await_master(standby);
	assert_keys("h7", "7fff");
	end();
}

TEST(a_takeover_does_not_turn_enforcement_off)
{
	struct daemon *standby;
	char flags[700];

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED);
	snprintf(flags, sizeof(flags), "%s -N", master->flags);
	standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(standby));
	daemon_kill(master);
	await_master(standby);
	ck_assert(port_of("h1")->peer->info.enforce_inbound && status_says(standby, OTHER_FILES));
	end();
}

/* By a reload, and by a restart. */
TEST_LOOP(ip_groups_and_their_hosts_follow_a_new_broadcast_group, 2)
{
	const char *larger = "Default=0x7fff, ipoib, mtu=5, rate=7, Q_Key=0x77: ALL=full;";
	struct member_record all_nodes = { .mgid = { 0xff12601bffff0000, 1 } };
	const struct sim_host *host;

	site_begin("star 3", NULL, "Default=0x7fff, ipoib: ALL=full;");
	sim_start_host(port_of("h2"), false);
	host = sim_start_host(port_of("h1"), false);
	rig_settle(rig);
	if (_i) {
		daemon_stop(master);
		site_write("partitions.conf", larger);
		daemon_start(master, NULL);
	} else {
		site_change("partitions.conf", larger);
	}
	rig_converge(rig);
	rig_settle(rig);
	rig_assert(rig, host->settled && host->joins == 2 * SIM_HOST_GROUPS && !host->refusals);
	ck_assert_int_eq(ask_member(on("h0"), SA_GET, 1, &all_nodes), 0);
	ck_assert(all_nodes.mtu.value == 5 && all_nodes.rate.value == 7 && all_nodes.qkey == 0x77);
	site_change("partitions.conf", larger);
	site_change("weft.conf", "subnet_timeout 17\n");
	ck_assert_uint_eq(sim_reregistrations(port_of("h1")), 2);
	end();
}

TEST(a_pattern_that_matches_no_node_gets_a_warning)
{
	site_begin("star 4", NULL, LIMITED_DEFAULT "gpu=7: \"h[12]\", \"gpu*\", \"*3\", \"h\";");
	ck_assert(status_says(master, "in partition 0x0007, nor 1 more pattern;"));
	sim_describe(rig_node(rig, "h2"), "gpu2 mlx5_0");
	rig_settle(rig);
	ck_assert(status_says(master, "in partition 0x0007; a pattern must match the whole name"));
	site_change("partitions.conf", LIMITED_DEFAULT "gpu=7: \"gpu*\";");
	ck_assert(!status_says(master, UNMATCHED));
	ck_assert_uint_eq(rig_logged(rig, UNMATCHED), 0);
	site_write("partitions.conf", LIMITED_DEFAULT "gpu=7: \"gpu2\";");
	assert_contains(ask_reload(master, true), UNMATCHED " \\\"gpu2\\\"");
	end();
}

TEST(members_by_name_follow_the_name_unless_the_map_fixes_it)
{
	char *map, *settings = xasprintf("node_name_map_name %s\n", site_path("names"));

	rig = rig_create("star 4", 1);
	map = xasprintf("%#llx \"gpu-mapped\"\n", (unsigned long long)rig_node(rig, "h3")->guid);
	site_write("names", map);
	master =
		rig_start(rig, "h0", site_flags(settings, LIMITED_DEFAULT "gpu=7: \"gpu*\"=full;"));
	rig_converge(rig);
	assert_keys("h3", "7fff 8007");
	sim_describe(rig_node(rig, "h1"), "h1 x");
	sim_describe(rig_node(rig, "h3"), "h3 x");
	sim_describe(rig_node(rig, "h2"), "gpu2 mlx5_0");
	rig_settle(rig);
	ck_assert(talk("gpu2", "h3") && !talk("h1", "h3"));
	ck_assert_int_eq(daemon_sql(master, "SELECT count(*) FROM hosts WHERE name LIKE 'gpu%'"),
			 2);
	sim_describe(rig_node(rig, "gpu2"), "h2");
	rig_settle(rig);
	assert_keys("h2", "7fff");
	ck_assert_str_eq(keys_on(port_of("h2")->peer), "7fff");
	site_change("names", "0x1 \"another\"\n");
	assert_keys("h3", "7fff");
	free(map);
	free(settings);
	end();
}

TEST_LOOP(partitions_qos_and_keys_converge_on_mixed_lossy_hardware, 6)
{
	rig = rig_create("ft3 4", _i);
	sim_mix_models(rig->sim);
	sim_conditions(rig->sim)->loss = 0.05;
	master = rig_start(
		rig, "h0",
		site_flags("qos on\nm_key 0x51\nm_key_protection_level 2\n", LIMITED_DEFAULT RED));
	rig_converge(rig);
	site_write("weft.conf", "qos on\nm_key 0x52\nm_key_protection_level 2\n");
	site_change("partitions.conf", LIMITED_DEFAULT BLUE);
	rig_converge(rig);
	ck_assert(talk("h1", "h3") && !talk("h1", "h2") && port_of("h9")->info.m_key == 0x52);
	end();
}

static char *many_partitions(const char *members, unsigned shift)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs("Default=0x7fff: ALL=full;\n", out);
	for (unsigned i = 1; i <= 4000; i++)
		fprintf(out, "p%u=%u, defmember=full: %s, \"*h%u\", \"*x%u*\";\n", i, i + shift,
			members, i % 250, i);
	fclose(out);
	return text;
}

/* The rig fails a test in which one callback does too much, or reads a file. */
TEST_LOOP(thousands_of_partitions_hold_no_callback_for_long, 3)
{
	static const char *const members[] = { "SELF", "ALL", "\"[a-z]*[0-9]\"" };

	site_begin("ft3 10", NULL, LIMITED_DEFAULT);
	for (unsigned shift = 0; shift <= 5000; shift += 5000) {
		char *text = many_partitions(members[_i], shift);

		site_write("partitions.conf", text);
		ck_assert(!strstr(ask_reload(master, true), "\"errors\":[]") == (shift > 0));
		site_force("partitions.conf", text);
		rig_settle(rig);
		free(text);
	}
	assert_contains(ask_text(master, "status"), UNMATCHED " \\\"*x1*");
	ck_assert(sim_reaches(port_of("h7"), port_of("h0"), 0x8000 | 5007, 0));
	ck_assert(sim_reaches(port_of("h8"), port_of("h0"), 0x8000 | 5007, 0) == (_i > 0));
	end();
}

TEST(a_pattern_matches_wherever_its_wildcards_are)
{
	static const char *const patterns[] = { "h1",		"*1",	 "*h*1*",   "?1",
						"[g-i]1",	"h[]1]", "[!x][1]", "\\h\\1",
						"h[[:digit:]]", "*" };

	site_begin("ft2 2 1 2", NULL, LIMITED_DEFAULT);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		char text[200];

		snprintf(text, sizeof(text), LIMITED_DEFAULT "p=%zu: \"%s\"=full;", i + 1,
			 patterns[i]);
		site_change("partitions.conf", text);
		ck_assert_msg(sim_reaches(port_of("h1"), port_of("h1"), 0x8001 + i, 0), "%s",
			      patterns[i]);
	}
	end();
}
