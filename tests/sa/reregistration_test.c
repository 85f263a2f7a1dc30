/* When hosts are told to register and ask again, and when they are left alone. */
#include <stdio.h>

#include "tests/config/site.h"
#include "tests/sim/probe.h"
#include "util/alloc.h"

#define FABRIC "ft2 2 1 2"
#define HOSTS  4

#define TORUS_HOSTS 64

static struct port *host(unsigned number)
{
	char name[16];

	snprintf(name, sizeof(name), "h%u", number);
	return port_of(name);
}

static unsigned reregistrations(void)
{
	unsigned count = 0;

	for (unsigned i = 0; i < HOSTS; i++)
		count += sim_reregistrations(host(i));
	return count;
}

static void restart(const char *flags)
{
	daemon_stop(master);
	daemon_start(master, flags);
	rig_converge(rig);
}

/* Returns the MLID of a group that h1 and h3 are in. */
static unsigned begin_with_members(void)
{
	site_begin(FABRIC, "qos TRUE", NULL);
	join("h1", test_group(1), JOIN_FULL);
	return join("h3", test_group(1), JOIN_FULL);
}

TEST_LOOP(a_restart_with_current_state_tells_no_host, 2)
{
	unsigned mlid = begin_with_members(), before = reregistrations();

	for (int round = 0; round < 3; round++) {
		restart_master(_i);
		ck_assert_uint_eq(reregistrations(), before);
		ck_assert_uint_eq(copies("h1", mlid, "h3"), 1);
	}
	end();
}

TEST(a_master_that_was_frozen_tells_no_host)
{
	unsigned before;

	begin_with_members();
	before = reregistrations();
	sim_freeze(master->transport, true);
	rig_run(rig, 10 * NS_PER_SEC);
	sim_freeze(master->transport, false);
	rig_settle(rig);
	rig_converge(rig);
	ck_assert_uint_eq(reregistrations(), before);
	end();
}

/* The kill comes that many milliseconds after the reply. */
TEST_LOOP(a_join_that_was_answered_outlives_a_kill_or_is_asked_for_again, 12)
{
	unsigned mlid = begin_with_members(), before = sim_reregistrations(host(2));

	rig_settle(rig);
	join("h2", test_group(1), JOIN_FULL);
	rig_run(rig, (UINT64_C(1) << _i) / 2 * NS_PER_MS);
	daemon_kill(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert(copies("h1", mlid, "h2") || sim_reregistrations(host(2)) == before + 1);
	end();
}

TEST(a_database_from_a_backup_is_not_taken_as_current)
{
	unsigned before;
	char *path, *backup, *copy;
	sqlite3 *db;

	begin_with_members();
	rig_settle(rig);
	path = xstrdup(store_path(master->store));
	backup = xasprintf("%s.backup", path);
	copy = xasprintf("VACUUM INTO '%s'", backup);
	ck_assert(!sqlite3_open(path, &db) && !sqlite3_exec(db, copy, NULL, NULL, NULL));
	sqlite3_close(db);
	ck_assert(!ask_inform(on("h2"), (struct inform_info[]){ interest_in(ANY_TRAP) }));
	before = reregistrations();
	daemon_stop(master);
	ck_assert(!rename(backup, path));
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(reregistrations(), before + HOSTS);
	free(copy);
	free(backup);
	free(path);
	end();
}

/* It had our LID, so the ports do not show that it was there. The switches' tables do. */
TEST_LOOP(another_manager_on_the_same_port_makes_the_state_stale, 2)
{
	struct daemon *own, *other;
	unsigned before;

	begin_with_members();
	own = master;
	daemon_stop(own);
	if (_i) {
		struct probe *probe = probe_open(rig->loop, host(0));
		struct switch_info info = rig_node(rig, "leaf1")->switch_info;

		info.linear_top = 7;
		ck_assert(!probe_set_switch(probe, rig_node(rig, "leaf1"), &info));
		probe_close(probe);
	} else {
		other = rig_start(rig, "h0", NULL);
		rig_converge(rig);
		join("h2", test_group(2), JOIN_FULL);
		rig_settle(rig);
		daemon_stop(other);
	}
	before = reregistrations();
	daemon_start(own, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(reregistrations(), before + HOSTS);
	end();
}

TEST(a_host_that_was_not_told_before_a_restart_is_told_after_it)
{
	unsigned before;

	begin_with_members();
	daemon_stop(master);
	sim_silence(rig_node(rig, "h3"), true);
	before = sim_reregistrations(host(3));
	daemon_start(master,
		     site_flags("qos TRUE\nqos_sl2vl 0,1,2,3,4,5,6,7,0,1,2,3,4,5,6,15", NULL));
	rig_settle(rig);
	daemon_stop(master);
	sim_silence(rig_node(rig, "h3"), false);
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(sim_reregistrations(host(3)), before + 1);
	end();
}

/* A host that keeps its own LID has outdated paths all the same. */
TEST(new_lids_send_every_host_back_to_the_sa)
{
	unsigned before;

	begin_with_members();
	before = reregistrations();
	restart(site_flags("qos TRUE\nlmc 2", NULL));
	ck_assert_uint_eq(reregistrations(), before + HOSTS);
	end();
}

TEST_LOOP(hosts_take_up_a_new_qos_policy, 2)
{
	char *settings;

	rig = rig_create(FABRIC, 1);
	sim_start_host(host(1), false);
	sim_choose_host_peer(host(1), host(3));
	settings = xasprintf("qos TRUE\nqos_policy_file %s",
			     site_write("policy", "qos-ulps\ndefault : 1\nend-qos-ulps\n"));
	master = rig_start(rig, "h0", site_flags(settings, NULL));
	rig_converge(rig);
	rig_run_until(rig, sim_host(host(1))->settled);
	ck_assert_uint_eq(sim_host(host(1))->path_sl, 1);
	site_write("policy", "qos-ulps\ndefault : 2\nend-qos-ulps\n");
	if (_i)
		restart(NULL);
	else
		ask_reload(master, false);
	rig_settle(rig);
	ck_assert_uint_eq(sim_host(host(1))->path_sl, 2);
	free(settings);
	end();
}

/* By a reload, by a restart; and a partition that is new concerns no path that a host has. */
TEST_LOOP(hosts_take_up_a_partitions_new_sl, 3)
{
	unsigned before;

	rig = rig_create(FABRIC, 1);
	sim_start_host(host(1), false);
	master = rig_start(rig, "h0", site_flags(NULL, "a=0x10, sl=1: ALL=full;"));
	rig_converge(rig);
	rig_settle(rig);
	before = sim_reregistrations(host(1));
	site_write("partitions.conf", _i == 2 ? "a=0x10, sl=1: ALL=full; b=0x11, sl=2: ALL=full;" :
						"a=0x10, sl=2: ALL=full;");
	if (_i == 1)
		restart(NULL);
	else
		ask_reload(master, false);
	rig_settle(rig);
	ck_assert_uint_eq(sim_reregistrations(host(1)), before + (_i != 2));
	end();
}

static void read_sls(uint8_t sls[TORUS_HOSTS][TORUS_HOSTS])
{
	for (unsigned a = 0; a < TORUS_HOSTS; a++)
		for (unsigned b = 0; b < a; b++)
			sls[a][b] = sls[b][a] =
				path_between(host(a)->node->name, host(b)->node->name).sl;
}

/* The cable fails under a running master, or while none runs. */
TEST_LOOP(hosts_whose_sls_a_repair_changes_ask_again_and_no_others, 2)
{
	static uint8_t old[TORUS_HOSTS][TORUS_HOSTS], new[TORUS_HOSTS][TORUS_HOSTS];
	unsigned told[TORUS_HOSTS], affected = 0;

	rig = rig_create("torus 4 4 4 1", 1);
	/* The judge knows only one VL, so it would see credit loops. */
	master = rig_start(rig, "h0", "-Q -R layered");
	rig_settle(rig);
	read_sls(old);
	for (unsigned i = 0; i < TORUS_HOSTS; i++)
		told[i] = sim_reregistrations(host(i));
	if (_i)
		daemon_stop(master);
	sim_pull(rig_port(rig, "sw3-3-3", 3));
	if (_i)
		daemon_start(master, NULL);
	rig_settle(rig);
	read_sls(new);
	for (unsigned i = 0; i < TORUS_HOSTS; i++) {
		bool changed = memcmp(old[i], new[i], TORUS_HOSTS) != 0;

		ck_assert_int_eq(sim_reregistrations(host(i)) > told[i], changed);
		affected += changed;
	}
	ck_assert(affected && affected < TORUS_HOSTS);
	end();
}

TEST(cached_paths_outlive_a_prefix_that_changes_and_changes_back)
{
	const struct sim_host *cache;

	rig = rig_create(FABRIC, 1);
	cache = sim_start_host(host(1), false);
	sim_choose_host_peer(host(1), host(3));
	start_master(NULL, NULL);
	for (int round = 0; round < 2; round++) {
		rig_run_until(rig, cache->settled);
		restart(round ? "--subnet_prefix 0xfe80000000000000" :
				"--subnet_prefix 0xfec0000000000001");
		rig_settle(rig);
	}
	ck_assert(cache->settled && cache->paths == 3);
	ck_assert_uint_eq(cache->refusals, 0);
	end();
}
