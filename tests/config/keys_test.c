/* M_Keys on a running fabric, and what a host without them can do. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mad/keyring.h"
#include "tests/config/site.h"
#include "util/alloc.h"

#define KEY_A	  0x5ec2e7a1
#define KEY_B	  0x5ec2e7b2
#define LEVEL_2	  "m_key_protection_level 2\n"
#define WITH_A	  "m_key 0x5ec2e7a1\n" LEVEL_2
#define WITH_B	  "m_key 0x5ec2e7b2\n" LEVEL_2
#define PER_PORT  "m_key 0x5ec2e7c3\nm_key_per_port TRUE\nkey_mgr_seed 0x5ec2e7d4\n"
#define ALL_THREE WITH_A "sm_key 0x5ec2e7e5\nsa_key 0x5ec2e7f6\n"

static void all_ports_hold(uint64_t key, unsigned protection)
{
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct port_info *info = &node->ports[!node_is_switch(node)].info;

		if (info->m_key != key || info->m_key_protection != protection)
			rig_fail(rig, "%s has another key or level", node->name);
	}
}

static const char *in_state_dir(const struct daemon *daemon, const char *name)
{
	static char path[300];

	snprintf(path, sizeof(path), "%s/%s", daemon->state_dir, name);
	return path;
}

static unsigned sets_until_crash;

static void count_down(const struct sim_write *write, void *arg)
{
	if (sets_until_crash && !--sets_until_crash)
		sim_freeze(master->transport, true);
}

/* It restarts with the old file, the new one, a third key, or no file at all. */
TEST_LOOP(a_crash_while_the_key_changes_locks_nobody_out, 22)
{
	static const char *const files[] = { WITH_A, WITH_B, ("m_key 0x33\n" LEVEL_2), "lmc 0\n" };
	static const uint64_t keys[] = { KEY_A, KEY_B, 0x33, KEY_B };

	site_begin(SMALL_TREE, WITH_A, NULL);
	all_ports_hold(KEY_A, 2);
	sets_until_crash = _i + 1;
	sim_on_write(rig->sim, count_down, NULL);
	site_write("weft.conf", WITH_B);
	ask_reload(master, false);
	rig_run_until(rig, !sets_until_crash);
	daemon_kill(master);
	daemon_start(master, site_flags(files[_i % 4], NULL));
	rig_converge(rig);
	all_ports_hold(keys[_i % 4], 2);
	ck_assert(status_says(master, "ports keep the stored one") == (_i % 4 == 3));
	end();
}

TEST_LOOP(the_key_changes_and_goes_on_a_live_fabric, 3)
{
	char settings[100];

	site_begin(SMALL_TREE, NULL, NULL);
	for (unsigned key = 0x11; key <= 0x13; key++) {
		snprintf(settings, sizeof(settings), "m_key %u\nm_key_protection_level %d\n", key,
			 _i);
		site_change("weft.conf", settings);
		all_ports_hold(key, _i);
	}
	site_change("weft.conf", "m_key 0\n");
	all_ports_hold(0, 0);
	ck_assert(!sim_refusals(rig->sim, "m-key") && !sim_link_downs(port_of("h9")));
	end();
}

TEST(a_host_that_missed_many_changes_is_taken_back)
{
	char settings[100];

	site_begin(SMALL_TREE, WITH_A, NULL);
	sim_pull(port_of("h9"));
	rig_settle(rig);
	for (unsigned key = 1; key < KEYRING_GENERATIONS; key++) {
		snprintf(settings, sizeof(settings), "m_key %u\n" LEVEL_2, key);
		site_change("weft.conf", settings);
	}
	sim_mend(port_of("h9"));
	rig_run_until(rig, port_of("h9")->info.state == PORT_ACTIVE);
	all_ports_hold(KEYRING_GENERATIONS - 1, 2);
	end();
}

TEST(a_key_that_cannot_be_stored_is_given_to_no_port)
{
	site_begin("star 3", NULL, NULL);
	ck_assert_int_eq(mkdir(in_state_dir(master, STATE_KEYS), 0700), 0);
	site_write("weft.conf", WITH_A);
	assert_contains(ask_reload(master, false), "the keys cannot be stored");
	rig_settle(rig);
	all_ports_hold(0, 0);

	daemon_stop(master);
	ck_assert_int_eq(mkdir(in_state_dir(master, STATE_KEYS ".damaged"), 0700), 0);
	ck_assert_int_eq(mkdir(in_state_dir(master, STATE_KEYS ".damaged/full"), 0700), 0);
	daemon_start(master, NULL);
	rig_settle(rig);
	ck_assert(daemon_has_problem(master, "until the keys are stored"));
	all_ports_hold(0, 0);
	ck_assert_int_eq(rmdir(in_state_dir(master, STATE_KEYS)), 0);
	rig_run(rig, 11 * NS_PER_SEC);
	rig_converge(rig);
	all_ports_hold(KEY_A, 2);
	end();
}

TEST(opensms_keys_are_replaced_by_way_of_guid2mkey)
{
	char *settings = xasprintf(WITH_B "guid2mkey_file %s\n", site_path("guid2mkey"));

	site_begin(SMALL_TREE, WITH_A, NULL);
	daemon_stop(master);
	site_write("guid2mkey", "@h0 0x5ec2e7a1\n\n@leaf0 0x5ec2e7a1\n");
	master = rig_start(rig, "h0", site_flags(settings, NULL));
	rig_converge(rig);
	all_ports_hold(KEY_B, 2);
	free(settings);
	end();
}

TEST(each_port_can_have_a_key_of_its_own)
{
	struct port *moved, *spare;
	struct keyring *ring;

	site_begin("ft2 4 2 4 --spare 1", WITH_A, NULL);
	site_change("weft.conf", PER_PORT);
	ring = keyring_find(master->state_dir);
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct port *port = &node->ports[!node_is_switch(node)];

		ck_assert(port->info.m_key == keyring_m_key(ring, port->guid));
		ck_assert(port->info.m_key_protection == 2 && port->info.m_key != 0x5ec2e7c3);
		ck_assert(port == master->port || port->info.m_key != master->port->info.m_key);
	}
	keyring_free(ring);
	daemon_kill(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	ck_assert_uint_eq(sim_refusals(rig->sim, "m-key"), 0);

	/* Nobody knows who is behind the new port until the host's lease has run out. */
	moved = port_of("h9");
	spare = rig_port(rig, "leaf1", rig_node(rig, "leaf1")->num_ports);
	ck_assert_ptr_null(spare->peer);
	sim_plug(moved, spare);
	rig_run_until(rig, moved->info.state == PORT_ACTIVE);
	ck_assert_uint_eq(moved->info.m_key_protection, 2);
	end();
}

TEST_LOOP(a_standby_takes_over_a_protected_fabric_after_the_key_has_changed, 2)
{
	struct daemon *standby;

	site_begin(SMALL_TREE, ALL_THREE, NULL);
	standby = rig_start(rig, "h5", master->flags);
	rig_run_until(rig, is_warm(standby));
	site_write("weft.conf", _i ? PER_PORT "sm_key 0x5ec2e7e5\nsa_key 0x5ec2e7f6\n" :
				     WITH_B "sm_key 0x5ec2e7e5\nsa_key 0x5ec2e7f6\n");
	ask_reload(standby, false);
	stays_standby(standby, 3 * NS_PER_SEC);
	ask_reload(master, false);
	stays_standby(standby, 20 * NS_PER_SEC);
	ck_assert(port_of("h9")->info.m_key != KEY_A && is_master(master));
	daemon_kill(master);
	await_master(standby);
	ck_assert_uint_eq(port_of("h9")->info.m_key_protection, 2);
	end();
}

TEST_LOOP(a_standby_with_other_keys_says_so, 5)
{
	static const char *const cases[][3] = {
		{ "m_key 5\nm_key_protection_level 1", "m_key 6\nm_key_protection_level 1",
		  "another M_Key" },
		{ "m_key 5", "m_key 0", "another M_Key" },
		{ "m_key 5", "lmc 0", "differently: m_key" },
		{ "sa_key 5", "lmc 0", "differently: sa_key" },
		{ WITH_A, WITH_B, "check m_key" },
	};
	struct daemon *standby;

	site_begin(SMALL_TREE, cases[_i][0], NULL);
	standby = rig_start(rig, "h5", flags_for(cases[_i][1]));
	rig_run(rig, 5 * NS_PER_SEC);
	rig_assert(rig, status_says(standby, cases[_i][2]));
	daemon_stop(standby);
	daemon_start(standby, master->flags);
	rig_run_until(rig, is_warm(standby));
	rig_assert(rig, status_says(standby, "\"warnings\": []"));
	end();
}

TEST(a_new_sm_key_comes_with_the_order_of_restarts)
{
	site_begin("star 3", NULL, NULL);
	site_change("weft.conf", "sm_key 5\n");
	ck_assert(status_says(master, "stop every standby") &&
		  core_self(master->sm->core)->sm_key == 1);
	end();
}

TEST(a_new_standby_gets_the_cables_from_the_master)
{
	struct daemon *standby;

	site_begin(SMALL_TREE, PER_PORT, NULL);
	standby = rig_start(rig, "h5", master->flags);
	rig_run_until(rig, is_warm(standby));
	ck_assert(!status_says(standby, "knows its cables"));
	daemon_kill(master);
	await_master(standby);
	end();
}

TEST(a_new_manager_alone_is_told_that_it_needs_the_cables)
{
	struct daemon *newcomer;

	site_begin(SMALL_TREE, PER_PORT, NULL);
	ck_assert(!status_says(master, "knows its cables"));
	daemon_stop(master);
	newcomer = rig_start(rig, "h5", master->flags);
	rig_settle(rig);
	ck_assert(!is_master(newcomer) && status_says(newcomer, "knows its cables"));
	end();
}

struct outsider {
	struct smp_route route;
	bool done, answered;
};

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	*route = ((struct outsider *)request->arg)->route;
	return true;
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct outsider *stranger = request->arg;

	stranger->done = true;
	stranger->answered = reply->data;
}

/* Whether one SMP from h2 to @to is carried out. */
static bool is_answered(const struct port *to, uint8_t method, uint16_t attribute,
			uint32_t modifier, uint64_t m_key)
{
	struct outsider stranger = { .route = { .lid = to->info.lid, .m_key = m_key } };
	struct error err;
	struct mad_endpoint *endpoint =
		mad_endpoint_create(rig->loop, sim_open(port_of("h2")), MAD_CLIENT, &err);
	struct smp_client *client =
		smp_client_create(rig->loop, endpoint, &(struct smp_settings){ 1, 1, 10, 0, 0 });
	struct smp_queue *queue = smp_queue_create(client, SMP_QUEUE_SHARED);

	smp_submit(queue, &(struct smp_request){ .locate = locate,
						 .done = on_reply,
						 .arg = &stranger,
						 .method = method,
						 .attribute = attribute,
						 .modifier = modifier });
	rig_run_until(rig, stranger.done);
	smp_queue_destroy(queue);
	smp_client_destroy(client);
	mad_endpoint_destroy(endpoint);
	return stranger.answered;
}

static void only_the_master_writes(const struct sim_write *write, void *arg)
{
	rig_assert(rig, write->sender == master->port);
}

static bool holds_a_secret(const void *bytes, size_t size)
{
	return memmem(bytes, size, "\x5e\xc2\xe7", 3) || memmem(bytes, size, "\xe7\xc2\x5e", 3) ||
	       memmem(bytes, size, "5ec2e7", 6) || memmem(bytes, size, "5EC2E7", 6) ||
	       memmem(bytes, size, "158983", 6);
}

TEST(a_host_without_the_keys_changes_nothing_reads_no_key_and_is_not_master)
{
	static const uint16_t attributes[] = { UMAD_SM_ATTR_PORT_INFO, UMAD_SM_ATTR_PKEY_TABLE,
					       UMAD_SM_ATTR_LINEAR_FT, UMAD_SM_ATTR_SM_INFO };
	static const uint16_t records[] = { UMAD_SA_ATTR_PORT_INFO_REC, UMAD_SA_ATTR_SM_INFO_REC };
	struct daemon *remote_sm;

	site_begin(SMALL_TREE, ALL_THREE, NULL);
	sim_on_write(rig->sim, only_the_master_writes, NULL);
	for_each_node(node, sim_fabric(rig->sim)) {
		const struct port *port = &node->ports[!node_is_switch(node)];

		for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
			ck_assert(!is_answered(port, UMAD_METHOD_GET, attributes[i], 0, i));
			ck_assert(!is_answered(port, UMAD_METHOD_SET, attributes[i], 1, i));
		}
		ck_assert(is_answered(port, UMAD_METHOD_GET, UMAD_SM_ATTR_PORT_INFO, 0, KEY_A));
	}
	ck_assert(is_answered(master->port, UMAD_METHOD_GET, UMAD_SM_ATTR_SM_INFO, 0, KEY_A));
	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		ck_assert_uint_gt(count_records(on("h3"), records[i], 0, NULL, 0), 0);
		ck_assert(!holds_a_secret(on("h3")->reply, on("h3")->length));
	}
	remote_sm = rig_start(rig, "h6", "-p 15");
	for (int second = 0; second < 120; second++) {
		rig_run(rig, NS_PER_SEC);
		ck_assert(is_master(master) && core_may_write(master->sm->core) &&
			  !is_master(remote_sm));
	}
	all_ports_hold(KEY_A, 2);
	rig_judge(rig, master->port);
	end();
}

TEST(an_m_key_lease_lapses_during_an_outage)
{
	site_begin(SMALL_TREE, WITH_A "m_key_lease_period 3\n", NULL);
	is_answered(port_of("h8"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0);
	rig_run(rig, 4 * NS_PER_SEC);
	all_ports_hold(KEY_A, 2);

	sim_freeze(master->transport, true);
	is_answered(port_of("h9"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0);
	is_answered(port_of("leaf3"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0);
	rig_run(rig, 8 * NS_PER_SEC);
	ck_assert(!port_of("h9")->info.m_key_protection &&
		  !port_of("leaf3")->info.m_key_protection);
	sim_freeze(master->transport, false);
	rig_run(rig, 2 * NS_PER_SEC);
	all_ports_hold(KEY_A, 2);
	end();
}

static bool drop_traps(struct port *from, void *mad, void *arg)
{
	return ((struct umad_hdr *)mad)->method != UMAD_METHOD_TRAP;
}

TEST(a_lapsed_lease_is_found_by_the_first_sweep_without_a_trap)
{
	site_begin(SMALL_TREE, WITH_A "m_key_lease_period 1\n", NULL);
	sim_on_packet(rig->sim, drop_traps, NULL);
	is_answered(port_of("h9"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0);
	rig_run_until(rig, !port_of("h9")->info.m_key_protection);
	rig_run(rig, 10 * NS_PER_SEC);
	all_ports_hold(KEY_A, 2);
	end();
}

static bool file_holds_a_secret(const char *path)
{
	static char bytes[1 << 22];
	FILE *file = fopen(path, "r");
	size_t size;

	ck_assert_msg(file, "%s", path);
	size = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
	return holds_a_secret(bytes, size);
}

TEST(keys_are_configured_and_appear_nowhere_else)
{
	static const char *const commands[] = { "status", "pending", "partitions" };
	const char *text;
	struct stat st;

	site_begin(SMALL_TREE, ALL_THREE, NULL);
	is_answered(port_of("h9"), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, KEY_B);
	site_write("weft.conf",
		   "m_key 0x5ec2e7zz\nsm_key0x5ec2e7e5\nsa_key 0x5ec2e7f6 0x5ec2e7f6\n");
	text = ask_reload(master, false);
	ck_assert(strstr(text, "m_key takes") && !holds_a_secret(text, strlen(text)));
	site_change("weft.conf", WITH_B);
	rig_converge(rig);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		text = ask_text(master, commands[i]);
		ck_assert(!holds_a_secret(text, strlen(text)));
	}
	daemon_stop(master);
	for (size_t i = 0; i < rig->num_lines; i++)
		ck_assert_msg(!holds_a_secret(rig->log[i], strlen(rig->log[i])), "%s", rig->log[i]);
	ck_assert(!file_holds_a_secret(in_state_dir(master, "fabric.db")));
	ck_assert(file_holds_a_secret(in_state_dir(master, STATE_KEYS)));
	ck_assert(!stat(in_state_dir(master, STATE_KEYS), &st) && (st.st_mode & 0777) == 0600);
	end();
}
