/*
 * Tenants stay apart at every moment. After each write the simulator is asked who can reach whom,
 * while two hosts keep asking the SA for paths and for the list of nodes.
 */
#include <endian.h>

#include "tests/config/site.h"
#include "util/rng.h"

#define HOSTS	   16
#define ASK_PAUSE  (3 * NS_PER_MS)
#define NODE_GUID  24 /* of the port, in a NodeRecord */
#define SLOW_AGENT (200 * NS_PER_US)

/* Each host's tenant, in the files that may be in force. h0 and h5 run the managers. */
static char before[HOSTS + 1], after[HOSTS + 1];
static struct port *hosts[HOSTS];
static struct timer prowl;
static unsigned paths_seen, lists_seen;

static const unsigned prowlers[] = { 1, 10 };

static bool are_strangers(unsigned a, unsigned b)
{
	return before[a] != '-' && before[b] != '-' && before[a] != before[b] &&
	       after[a] != after[b];
}

static void check_reach(const struct sim_write *write, void *arg)
{
	if (write->attribute != UMAD_SM_ATTR_PKEY_TABLE &&
	    write->attribute != UMAD_SM_ATTR_PORT_INFO &&
	    write->attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	for (unsigned a = 0; a < HOSTS; a++) {
		const struct port *facing = hosts[a]->peer;

		if (hosts[a]->info.state != PORT_ACTIVE)
			continue;
		if (before[a] != '-' &&
		    (!facing->info.enforce_inbound || sim_pkey(facing, 0) != 0x7fff))
			rig_fail(rig, "h%u is Active behind a port that lets it through", a);
		for (unsigned b = 0; b < HOSTS; b++)
			if (are_strangers(a, b) && ports_talk(hosts[a], hosts[b]))
				rig_fail(rig, "h%u reaches h%u", a, b);
	}
}

static void check_answer(struct asker *asker)
{
	unsigned own = *(const unsigned *)asker->arg;

	for (size_t i = 0; !asker->status && i < asker->count; i++) {
		bool is_path = asker->header.attribute == UMAD_SA_ATTR_PATH_REC;
		struct path_record path;
		uint64_t guid;

		memcpy(&guid, asker_record(asker, i) + NODE_GUID, sizeof(guid));
		guid = be64toh(guid);
		if (is_path) {
			path_record_decode(asker_record(asker, i), &path);
			guid = path.dgid.guid;
		}
		for (unsigned other = 0; other < HOSTS; other++) {
			if (hosts[other]->guid != guid || other == own)
				continue;
			if (are_strangers(own, other))
				rig_fail(rig, "h%u can %s h%u", own, is_path ? "resolve" : "list",
					 other);
			*(is_path ? &paths_seen : &lists_seen) += before[other] != '-';
		}
	}
}

static void ask_around(void *arg)
{
	static unsigned turn;

	timer_start(&prowl, ASK_PAUSE);
	turn++;
	for (size_t i = 0; i < ARRAY_SIZE(prowlers); i++) {
		const struct port *port = hosts[prowlers[i]];
		struct path_record path = { .slid = port->info.lid,
					    .dlid = hosts[turn / 2 % HOSTS]->info.lid };
		uint8_t record[PATH_RECORD_SIZE];
		struct asker *asker;

		if (port->info.state != PORT_ACTIVE)
			continue;
		asker = on(port->node->name);
		asker->answered = check_answer;
		asker->arg = (void *)&prowlers[i];
		asker->timeout_ms = 50;
		path_record_encode(&path, record);
		asker_send(asker, turn % 2 ?
					  &(struct question){ SA_GET, UMAD_SA_ATTR_PATH_REC,
							      MASK_PATH_BY_LIDS, record,
							      sizeof(record), 0 } :
					  &(struct question){ .method = SA_GET_TABLE,
							      .attribute = UMAD_SA_ATTR_NODE_REC });
	}
}

static const char *file_for(const char *tenants)
{
	static char text[1024];
	size_t length = snprintf(text, sizeof(text), LIMITED_DEFAULT);

	for (unsigned i = 0; i < HOSTS; i++)
		if (tenants[i] != '-')
			length +=
				snprintf(text + length, sizeof(text) - length,
					 "%c=0x%x, ipoib: @h%u=full;\n", tenants[i], tenants[i], i);
	return text;
}

static void begin_watching(uint64_t seed, const char *tenants)
{
	rig = rig_create(SMALL_TREE, seed);
	sim_conditions(rig->sim)->service_ns = SLOW_AGENT;
	sim_conditions(rig->sim)->jitter_ns = 10 * SLOW_AGENT;
	for (unsigned i = 0; i < HOSTS; i++) {
		char name[8];

		snprintf(name, sizeof(name), "h%u", i);
		hosts[i] = port_of(name);
	}
	memcpy(before, tenants, sizeof(before));
	memcpy(after, tenants, sizeof(after));
	sim_on_write(rig->sim, check_reach, NULL);
	timer_init(&prowl, rig->loop, ask_around, NULL);
	timer_start(&prowl, 0);
	master = rig_start(rig, "h0", site_flags(NULL, file_for(tenants)));
}

static void tenants_work(void)
{
	memcpy(before, after, sizeof(before));
	for (unsigned a = 0; a < HOSTS; a++)
		for (unsigned b = 0; b < HOSTS; b++)
			if (a != b && after[a] != '-' && after[b] != '-')
				rig_assert(rig, ports_talk(hosts[a], hosts[b]) ==
							(after[a] == after[b]));
}

static void end_watching(void)
{
	tenants_work();
	paths_seen = lists_seen = 0;
	rig_run_until(rig, paths_seen && lists_seen);
	timer_stop(&prowl);
	end();
}

#define TENANTS "-rgbr-gbrgbrgbrg"

TEST_LOOP(tenants_stay_apart_through_start_and_restart, 4)
{
	uint64_t sets;

	begin_watching(_i, TENANTS);
	await_master(master);
	tenants_work();
	sets = rig_sets(rig, UMAD_SM_ATTR_PKEY_TABLE);
	daemon_kill(master);
	/* Every other time, somebody has forgotten the file. */
	daemon_start(master, _i % 2 ? "" : NULL);
	await_master(master);
	ck_assert_uint_eq(rig_sets(rig, UMAD_SM_ATTR_PKEY_TABLE), sets);
	end_watching();
}

TEST_LOOP(tenants_stay_apart_through_reloads, 4)
{
	struct rng rng = { _i };

	begin_watching(_i, TENANTS);
	await_master(master);
	for (int round = 0; round < 4; round++) {
		for (unsigned i = 0; i < HOSTS; i++)
			if (after[i] != '-')
				after[i] = "rgb"[rng_below(&rng, 3)];
		site_change("partitions.conf", file_for(after));
		rig_run(rig, 2 * ASK_PAUSE);
		tenants_work();
	}
	end_watching();
}

/* A reboot after the Nth SMP, for every N until the node has been set up. */
static void reboot_at_each_step(const char *name, unsigned smps)
{
	struct node *node;

	begin_watching(smps, TENANTS);
	node = rig_node(rig, name);
	sim_reboot_after(node, smps, smps % 2 ? NS_PER_MS : 50 * NS_PER_MS);
	await_master(master);
	rig_run(rig, 100 * NS_PER_MS);
	await_master(master);
	end_watching();
}

TEST_LOOP(tenants_stay_apart_when_a_switch_reboots_during_bring_up, 70)
{
	reboot_at_each_step("leaf2", _i + 1);
}

TEST_LOOP(tenants_stay_apart_when_a_host_reboots_during_bring_up, 16)
{
	reboot_at_each_step("h9", _i + 1);
}

TEST_LOOP(tenants_stay_apart_when_a_switch_reboots, 4)
{
	begin_watching(_i, TENANTS);
	await_master(master);
	if (_i % 2) {
		daemon_stop(master);
		daemon_start(master, "");
		await_master(master);
	}
	sim_reboot(rig_node(rig, _i < 2 ? "leaf2" : "leaf0"), 20 * NS_PER_MS);
	rig_run(rig, NS_PER_SEC);
	await_master(master);
	end_watching();
}

/* The standby has the same file, none, or one that would put strangers together. */
TEST_LOOP(tenants_stay_apart_through_failover, 6)
{
	struct daemon *standby;
	char flags[300] = "";

	begin_watching(_i, TENANTS);
	await_master(master);
	if (_i % 3)
		snprintf(flags, sizeof(flags), "-P %s",
			 site_write("standby.conf",
				    file_for(_i % 3 == 1 ? TENANTS : "-rrrr-rrrrrrrrrr")));
	standby = rig_start(rig, "h5", flags);
	rig_run_until(rig, is_warm(standby));
	if (_i < 3)
		daemon_kill(master);
	else
		daemon_leave(master);
	await_master(standby);
	ck_assert(status_says(standby, "files differ from the subnet") == (_i % 3 == 2));
	sim_reboot(rig_node(rig, "h9"), 20 * NS_PER_MS);
	sim_reboot(rig_node(rig, "leaf3"), 20 * NS_PER_MS);
	rig_run(rig, NS_PER_SEC);
	await_master(standby);
	end_watching();
}

TEST(a_silent_host_is_cut_off_at_its_switch_port)
{
	begin_watching(1, TENANTS);
	await_master(master);
	sim_silence(hosts[8]->node, true);
	after[8] = 'g';
	after[2] = 'r';
	site_write("partitions.conf", file_for(after));
	ask_reload(master, false);
	rig_run_until(rig, ports_talk(hosts[2], hosts[1]));
	rig_assert(rig, !ports_talk(hosts[8], hosts[1]) && !ports_talk(hosts[1], hosts[8]));
	sim_silence(hosts[8]->node, false);
	await_master(master);
	end_watching();
}

TEST(nobody_joins_a_partition_that_a_silent_switch_keeps_open)
{
	begin_watching(1, TENANTS);
	await_master(master);
	sim_silence(hosts[8]->peer->node, true);
	after[8] = 'g';
	after[2] = 'r';
	after[3] = 'g';
	site_write("partitions.conf", file_for(after));
	ask_reload(master, false);
	rig_run_until(rig, daemon_has_problem(master, "nobody is added to partition 0x0072"));
	rig_assert(rig, !ports_talk(hosts[2], hosts[1]) && ports_talk(hosts[3], hosts[6]));
	sim_silence(hosts[8]->peer->node, false);
	await_master(master);
	end_watching();
}

static void join_at_once(const struct sim_write *write, void *asker)
{
	struct member_record record =
		membership("h1", (struct gid){ 0xff12401b80010000, 0xffffffff }, JOIN_FULL);
	uint8_t wire[MEMBER_RECORD_SIZE];

	if (write->node != port_of("h1")->node || write->attribute != UMAD_SM_ATTR_PKEY_TABLE)
		return;
	record.pkey = 0x8001;
	member_record_encode(&record, wire);
	asker_send(asker, &(struct question){ SA_SET, UMAD_SA_ATTR_MCMEMBER_REC,
					      MASK_BROADCAST_JOIN, wire, sizeof(wire), 0 });
}

/* Its switch is slower than it is, so the join comes before that has the key. */
TEST(a_host_may_join_the_moment_that_it_holds_a_new_key)
{
	struct sim_model model;

	rig = rig_create("ft2 2 1 1", 1);
	model = sim_model(rig_node(rig, "leaf1"));
	model.extra_service_ns = 5 * NS_PER_MS;
	sim_set_model(rig_node(rig, "leaf1"), &model);
	master = rig_start(rig, "h0", site_flags("lmc 0", LIMITED_DEFAULT));
	rig_converge(rig);
	sim_on_write(rig->sim, join_at_once, on("h1"));
	site_change("partitions.conf", LIMITED_DEFAULT "blue=1, ipoib: ALL=full;");
	ck_assert_uint_eq(on("h1")->header.attribute, UMAD_SA_ATTR_MCMEMBER_REC);
	ck_assert_int_eq(asker_wait(on("h1")), 0);
	end();
}
