/* The policy changes by an operator's act and by nothing else, and an act reaches every manager. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/config/site.h"
#include "util/alloc.h"
#include "util/state_dir.h"

#define RED	       "red=1, ipoib: @h1=full, @h2=full, @h9=full;\n"
#define RED_WITHOUT_H2 "red=1, ipoib: @h1=full, @h9=full;\n"
#define BLUE	       "blue=2: @h3=full, @h4=full;\n"
#define PREFIX	       0xfec0000000000003
#define NO_ERRORS      "\"errors\":[]"

static struct daemon *standby;

static const char *with_file(const char *name, const char *text)
{
	static char flags[300];

	snprintf(flags, sizeof(flags), "-P %s", site_write(name, text));
	return flags;
}

static void add_standby(const char *flags)
{
	standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
}

static void begin_pair(void)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED BLUE);
	add_standby(with_file("standby.conf", LIMITED_DEFAULT RED BLUE));
}

static void fail_over(void)
{
	daemon_kill(master);
	await_master(standby);
}

static int64_t events_with(struct daemon *daemon, const char *kind, const char *text)
{
	char query[300];

	snprintf(query, sizeof(query),
		 "SELECT count(*) FROM event WHERE kind = '%s' AND message LIKE '%%%s%%'", kind,
		 text);
	return daemon_sql(daemon, query);
}

/* By a standby, and by a new manager after the old one has gone. */
TEST_LOOP(a_bare_manager_keeps_the_prefix_and_the_lmc, 2)
{
	unsigned lid;

	site_begin(SMALL_TREE, "lmc 2\nsubnet_prefix 0xfec0000000000003\n", NULL);
	lid = lid_of("h9");
	if (_i)
		add_standby("");
	daemon_kill(master);
	if (!_i)
		standby = rig_start(rig, "h5", "");
	for (int start = 0; start < 2; start++) {
		await_master(standby);
		ck_assert(port_of("h9")->info.gid_prefix == PREFIX &&
			  port_of("h9")->info.lmc == 2 && lid_of("h9") == lid);
		daemon_stop(standby);
		sim_reboot(rig_node(rig, "h9"), NS_PER_MS);
		daemon_start(standby, NULL);
	}
	end();
}

TEST_LOOP(an_edit_takes_effect_when_the_managers_restart_in_turn, 2)
{
	begin_pair();
	site_write("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	site_write("standby.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	for (int turn = 0; turn < 2; turn++) {
		struct daemon *daemon = turn == _i ? master : standby;

		daemon_leave(daemon);
		rig_settle(rig);
		daemon_start(daemon, NULL);
		rig_run(rig, 5 * NS_PER_SEC);
		rig_converge(rig);
		assert_keys("h2", "7fff");
	}
	ck_assert(rig_logged(rig, "has lost red 0x0001 through a start with edited files"));
	end();
}

TEST(an_outdated_file_gives_no_key_back)
{
	begin_pair();
	site_change("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	ck_assert_int_eq(
		events_with(master, "membership", "\"h2\"%has lost red 0x0001 through a reload"),
		1);
	fail_over();
	manager_reload(standby->sm);
	rig_settle(rig);
	assert_keys("h2", "7fff");
	ck_assert_int_eq(events_with(standby, "reload_failed", "outdated"), 1);

	site_write("standby.conf", LIMITED_DEFAULT RED BLUE "green=3: @h7=full;");
	assert_contains(ask_reload(standby, false), "would undo a later change");
	daemon_stop(standby);
	daemon_start(standby, NULL);
	await_master(standby);
	assert_keys("h2", "7fff");
	ck_assert(status_says(standby, "would undo a later change"));

	master = standby;
	site_change("standby.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE "green=3: @h7=full;");
	assert_keys("h7", "7fff 8003");
	site_force("standby.conf", LIMITED_DEFAULT RED BLUE);
	ck_assert(talk("h1", "h2"));
	ck_assert_int_eq(events_with(master, "membership",
				     "\"h2\"%has gained full membership of red%forced reload"),
			 1);
	end();
}

TEST(a_host_that_is_off_during_a_restart_gets_its_partitions_back)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED BLUE);
	daemon_stop(master);
	master = rig_start(rig, "h5", "");
	rig_converge(rig);
	sim_power(rig_node(rig, "h2"), false);
	rig_settle(rig);
	daemon_kill(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	sim_power(rig_node(rig, "h2"), true);
	rig_run(rig, NS_PER_SEC);
	rig_converge(rig);
	assert_keys("h2", "7fff 8001");
	end();
}

TEST(a_partition_without_a_full_member_is_named)
{
	static const char warning[] = "partition storage 0x0005 has no full member";

	site_begin("star 4", NULL, LIMITED_DEFAULT);
	site_write("partitions.conf", LIMITED_DEFAULT "storage=5: @h1=full, ALL_CAS;");
	assert_contains(ask_reload(master, false), warning);
	rig_settle(rig);
	ck_assert(status_says(master, warning));
	site_change("partitions.conf", LIMITED_DEFAULT "storage=5: ALL_CAS, @h1=full;");
	ck_assert(!status_says(master, warning) && talk("h1", "h2"));
	end();
}

/* By a reload, and by a restart. */
TEST_LOOP(a_file_that_was_cut_off_withdraws_nothing, 2)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED BLUE);
	site_write("partitions.conf", LIMITED_DEFAULT);
	if (_i) {
		daemon_stop(master);
		daemon_start(master, NULL);
	} else {
		ask_reload(master, false);
	}
	rig_converge(rig);
	ck_assert(status_says(master, "would withdraw 5 of the 5 memberships") && talk("h1", "h2"));
	site_force("partitions.conf", LIMITED_DEFAULT);
	ck_assert(!status_says(master, "would withdraw") && !talk("h1", "h2"));
	end();
}

TEST(a_node_guid_and_a_replaced_adapter_are_named)
{
	struct port *cable_end;
	char text[300];

	rig = rig_create(SMALL_TREE, 1);
	cable_end = port_of("h2")->peer;
	sim_pull(port_of("h15"));
	snprintf(text, sizeof(text), LIMITED_DEFAULT "red=1: @h1=full, @h2, %#" PRIx64 ";",
		 rig_node(rig, "h3")->guid);
	master = rig_start(rig, "h0", site_flags(NULL, text));
	rig_converge(rig);
	rig_settle(rig);
	ck_assert(status_says(master, "which is the node GUID of \\\"h3\\\""));
	ck_assert(!status_says(master, "whose cable now leads"));
	sim_pull(cable_end);
	rig_settle(rig);
	assert_contains(ask_text(master, "partitions"), "\"name\":\"h2\",\"port\":0");
	sim_plug(cable_end, port_of("h15"));
	rig_settle(rig);
	ck_assert(status_says(master, "(\\\"h2\\\"), whose cable now leads to"));
	end();
}

TEST(tenants_without_an_m_key_get_a_warning)
{
	site_begin("star 3", NULL, LIMITED_DEFAULT);
	ck_assert(!status_says(master, "no m_key"));
	site_change("partitions.conf", LIMITED_DEFAULT "red=1: ALL=full;");
	ck_assert(status_says(master, "no m_key"));
	site_change("weft.conf", "m_key 0x77\n");
	ck_assert(!status_says(master, "no m_key"));
	end();
}

static void note_reply(json_t *reply, void *slot)
{
	*(json_t **)slot = reply;
}

/* The master dies after each number of steps in turn, until the act has been acknowledged. */
TEST(a_change_is_all_or_nothing_whenever_the_master_dies)
{
	bool is_acknowledged = false;

	for (unsigned steps = 0; !is_acknowledged; steps += 1 + steps / 8) {
		json_t *request = json_pack("{s:s}", "command", "reload"), *reply = NULL;
		struct deferred_reply *deferred;
		bool has_lost, has_moved;

		begin_pair();
		site_write("weft.conf", "subnet_prefix 0xfec0000000000003\n");
		site_write("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
		ck_assert(!api_execute(manager_api(master->sm), request, true, &deferred));
		*deferred = (struct deferred_reply){ note_reply, &reply };
		for (unsigned i = 0; i < steps && !reply; i++)
			rig_step(rig, UINT64_MAX, "the reload");
		is_acknowledged = reply;
		fail_over();
		has_lost = !talk("h1", "h2");
		has_moved = port_of("h9")->info.gid_prefix == PREFIX;
		rig_assert(rig, has_lost == has_moved && (has_lost || !is_acknowledged));
		json_decref(request);
		json_decref(reply);
		end();
	}
}

/* The file is written under this name first. */
static void block_storing(const struct daemon *daemon, bool is_blocked)
{
	char *path = xasprintf("%s/" STATE_POLICY ".new", daemon->state_dir);

	ck_assert(!(is_blocked ? mkdir(path, 0700) : rmdir(path)));
	free(path);
}

TEST(a_change_that_cannot_be_stored_does_not_happen)
{
	begin_pair();
	block_storing(master, true);
	site_write("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	assert_contains(ask_reload(master, false), "the policy cannot be stored");
	block_storing(master, false);
	rig_run(rig, 10 * NS_PER_SEC);
	fail_over();
	ck_assert(talk("h1", "h2"));
	end();
}

TEST(managers_that_lack_a_change_are_named)
{
	begin_pair();
	site_write("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	assert_contains(ask_reload(master, false), "\"not_replicated\":[]");
	block_storing(standby, true);
	site_write("weft.conf", "sm_sl 1\n");
	assert_contains(ask_reload(master, false), "\"reason\":\"cannot store it\"");
	block_storing(standby, false);
	daemon_kill(standby);
	site_write("weft.conf", "sm_sl 2\n");
	assert_contains(ask_reload(master, false), "\"not_replicated\":[{\"name\":\"h5\"");
	end();
}

TEST(a_manager_that_missed_a_revocation_does_not_undo_it)
{
	begin_pair();
	daemon_stop(standby);
	site_change("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	daemon_kill(master);
	daemon_start(standby, NULL);
	await_master(standby);
	assert_keys("h2", "7fff");
	ck_assert(status_says(standby, "may have missed a change"));
	daemon_start(master, NULL);
	rig_run(rig, 10 * NS_PER_SEC);
	await_master(master);
	assert_keys("h2", "7fff");
	ck_assert(!status_says(standby, "may have missed") &&
		  !status_says(master, "may have missed"));
	end();
}

TEST(a_healed_split_keeps_what_either_side_revoked)
{
	begin_pair();
	split_tree(rig, true);
	await_master(standby);
	site_change("partitions.conf",
		    LIMITED_DEFAULT "red=1, ipoib: @h1=full, @h2=full, @h7=full;" BLUE);
	site_write("standby.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE "green=3: @h8=full;");
	assert_contains(ask_reload(standby, false), NO_ERRORS);
	split_tree(rig, false);
	rig_run(rig, 20 * NS_PER_SEC);
	await_master(master);
	assert_keys("h1", "7fff 8001");
	assert_keys("h2", "7fff");
	assert_keys("h9", "7fff");
	assert_keys("h7", "7fff");
	assert_keys("h8", "7fff 8003");
	ck_assert(keeper_latest(master->sm->keeper)->id == keeper_latest(standby->sm->keeper)->id);
	ck_assert(daemon_events(master, "policy_set_aside"));
	end();
}

TEST(an_earlier_generation_comes_back_whole)
{
	begin_pair();
	site_write("weft.conf", "subnet_prefix 0xfec0000000000003\n");
	site_change("partitions.conf", LIMITED_DEFAULT RED_WITHOUT_H2 BLUE);
	assert_contains(ask_json(master, "{\"command\":\"drain\",\"target\":\"leaf2:5\"}"),
			"\"generation\":3");
	fail_over();
	assert_contains(ask_json(standby, "{\"command\":\"revert\",\"generation\":9}"),
			"no generation 9");
	assert_contains(ask_json(standby, "{\"command\":\"revert\",\"generation\":1}"),
			"\"generation\":4");
	rig_settle(rig);
	await_master(standby);
	ck_assert(talk("h1", "h2") && port_of("h9")->info.gid_prefix == GID_LOCAL_PREFIX);
	assert_contains(ask_text(standby, "policy"), "\"drains\":[]");
	assert_contains(ask_text(standby, "policy"), "a return to generation 1");
	end();
}

TEST_LOOP(an_unrelated_edit_of_a_stale_file_undoes_nothing, 3)
{
	static const char *const before = LIMITED_DEFAULT "red=1, ipoib: @h1, ALL_CAS=full;";
	static const char *const changed[] = { LIMITED_DEFAULT "red=1, ipoib: ALL_CAS=full, @h1;",
					       LIMITED_DEFAULT
					       "red=1, ipoib, mtu=5: @h1, ALL_CAS=full;",
					       before };
	char *edited = xasprintf("%s %s", before, BLUE);
	char flags[310];

	site_begin(SMALL_TREE, "part_enforce off\n", before);
	snprintf(flags, sizeof(flags), "%s -N", with_file("standby.conf", before));
	add_standby(flags);
	site_write("weft.conf", _i == 2 ? "part_enforce both\n" : "part_enforce off\n");
	site_change("partitions.conf", changed[_i]);
	site_write("standby.conf", edited);
	assert_contains(ask_reload(standby, false), "would undo a later change");
	free(edited);
	end();
}

TEST(a_merge_keeps_a_revocation_by_name)
{
	char settings[2][300], names[200];

	rig = rig_create(SMALL_TREE, 1);
	snprintf(names, sizeof(names), "%#" PRIx64 " \"gpu2\"\n", rig_node(rig, "h2")->guid);
	snprintf(settings[0], sizeof(settings[0]), "node_name_map_name %s\n",
		 site_write("names", names));
	snprintf(settings[1], sizeof(settings[1]), "--node-name-map %s",
		 site_write("standby.names", names));
	master = rig_start(
		rig, "h0",
		site_flags(settings[0], LIMITED_DEFAULT "gpu=3: \"gpu*\"=full, @h1=full;"));
	rig_converge(rig);
	add_standby(settings[1]);
	split_tree(rig, true);
	await_master(standby);
	site_change("names", "0x1 \"another\"\n");
	snprintf(names + strlen(names), sizeof(names) - strlen(names), "%#" PRIx64 " \"gpu9\"\n",
		 rig_node(rig, "h9")->guid);
	site_write("standby.names", names);
	assert_contains(ask_reload(standby, false), NO_ERRORS);
	split_tree(rig, false);
	rig_run(rig, 20 * NS_PER_SEC);
	await_master(master);
	assert_keys("h2", "7fff");
	assert_keys("h9", "7fff 8003");
	end();
}

TEST(a_full_default_member_that_reboots_just_after_a_takeover_stays_one)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT RED "Default=0x7fff: @h4=full;");
	daemon_stop(master);
	master = rig_start(rig, "h5", "");
	await_master(master);
	sim_reboot(rig_node(rig, "h4"), NS_PER_MS);
	rig_settle(rig);
	await_master(master);
	assert_keys("h4", "ffff");
	end();
}
