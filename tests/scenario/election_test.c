/* Who becomes master: by rank, by request, after a split, and among strangers. */
#include "tests/scenario/failover_rig.h"

#include <endian.h>
#include <inttypes.h>

TEST_LOOP(the_best_wins_whoever_starts_first, 12)
{
	static const uint64_t gaps[] = { 0, 100 * NS_PER_US, 2 * NS_PER_SEC };
	static const char *const hosts[] = { "h0", "h5" };
	struct rig *rig = rig_create(SMALL_TREE, _i);
	bool by_priority = _i / 2 % 2;
	struct daemon *daemons[2] = { 0 };

	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	for (int i = 0; i < 2; i++) {
		int next = (_i + i) % 2;

		daemons[next] = rig_start(rig, hosts[next], next && by_priority ? "-p 1" : "");
		rig_run(rig, gaps[_i / 4]);
	}
	await_master(daemons[by_priority]);
	rig_run_until(rig, is_warm(daemons[!by_priority]));
	rig_settle(rig);
	for (int i = 0; i < 2; i++)
		rig_assert(rig, status_says(daemons[i],
					    by_priority ? "its priority, 1, is the highest" :
							  "lowest GUID of those with priority 0"));
	rig_destroy(rig);
}

TEST(a_switchs_embedded_manager_wins_and_is_named)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *host = rig_start(rig, "h0", ""), *embedded;

	await_master(host);
	embedded = rig_start(rig, "spine1", "");
	await_master(embedded);
	rig_run_until(rig, is_warm(host));
	rig_assert(rig, status_says(host, "\"master\": {\"name\": \"spine1\""));
	rig_assert(rig, status_says(host, "it has the lowest GUID"));
	set_priority(host, 1);
	await_master(host);
	rig_run_until(rig, is_warm(embedded));
	rig_destroy(rig);
}

/* With waiting, after each there is one master. Without, each flip lands in the last takeover. */
TEST_LOOP(the_priority_flips_a_hundred_times, 2)
{
	struct pair pair = pair_start(rig_create(SMALL_TREE, _i), "-p 5", "-p 1");
	uint64_t fingerprint = fabric_fingerprint(pair.rig);

	sim_conditions(pair.rig->sim)->hop_ns = 20 * NS_PER_US;
	for (int flip = 1; flip <= 100; flip++) {
		set_priority(pair.standby, flip % 2 ? 9 : 1);
		if (_i) {
			rig_run(pair.rig, flip * flip * 3 * NS_PER_US);
			continue;
		}
		await_master(flip % 2 ? pair.standby : pair.master);
		rig_assert(pair.rig, is_standby(flip % 2 ? pair.master : pair.standby));
	}
	rig_settle(pair.rig);
	await_master(pair.master);
	rig_assert(pair.rig, is_standby(pair.standby));
	rig_assert(pair.rig, fabric_fingerprint(pair.rig) == fingerprint);
	rig_destroy(pair.rig);
}

TEST(a_priority_out_of_range_is_refused)
{
	static const char *const values[] = { "16", "-1", "1.5", "\"3\"", "null" };
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *daemon = rig_start(rig, "h0", "-p 2");

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		char request[64];
		json_t *reply;

		snprintf(request, sizeof(request), "{\"command\":\"priority\",\"priority\":%s}",
			 values[i]);
		reply = daemon_ask(daemon, request);
		assert_contains(json_string_value(json_object_get(reply, "error")), "0 to 15");
		json_decref(reply);
	}
	rig_assert(rig, core_self(daemon->sm->core)->priority == 2);
	rig_destroy(rig);
}

/* A stand-in for a master, which sends one SMInfo Set. */
struct order {
	struct smp_route route;
	int status;
};

static bool locate_order(const struct smp_request *request, struct smp_route *route)
{
	*route = ((struct order *)request->arg)->route;
	return true;
}

static void on_order(const struct smp_request *request, const struct smp_reply *reply)
{
	((struct order *)request->arg)->status = reply->error ? reply->error : reply->status;
}

/* Sends it from h4 to its neighbour h5, and returns whether it was obeyed. */
static bool order(struct rig *rig, enum sm_control control, uint64_t guid, uint64_t key)
{
	struct order order = { .route.path = { 2, { 0, 1, 2 } }, .status = -1 };
	struct smp_request request = { .locate = locate_order,
				       .done = on_order,
				       .arg = &order,
				       .method = UMAD_METHOD_SET,
				       .attribute = UMAD_SM_ATTR_SM_INFO,
				       .modifier = control };
	struct error err;
	struct mad_endpoint *endpoint =
		mad_endpoint_create(rig->loop, sim_open(rig_port(rig, "h4", 1)), MAD_CLIENT, &err);
	struct smp_client *client =
		smp_client_create(rig->loop, endpoint, &(struct smp_settings){ 1, 1, 200, 0, 0 });
	struct smp_queue *queue = smp_queue_create(client, SMP_QUEUE_SHARED);

	sm_info_encode(&(struct sm_info){ .guid = guid, .sm_key = key, .state = SM_MASTER },
		       request.data);
	smp_submit(queue, &request);
	rig_run_until(rig, order.status >= 0);
	smp_queue_destroy(queue);
	smp_client_destroy(client);
	mad_endpoint_destroy(endpoint);
	rig_assert(rig, !order.status || order.status == UMAD_STATUS_INVALID_ATTR_VALUE);
	return !order.status;
}

TEST(a_standby_is_disabled_revived_and_sent_to_discover)
{
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0), "-p 5", "-p 1");
	uint64_t guid = pair.master->port->guid;
	struct rig *rig = pair.rig;

	rig_assert(rig, !order(rig, SM_CONTROL_STANDBY, guid, 1));
	rig_assert(rig, !order(rig, SM_CONTROL_DISABLE, guid, 2));
	rig_assert(rig, order(rig, SM_CONTROL_DISCOVER, guid, 1));
	rig_assert(rig, rig_logged(rig, "now discovering: the master") == 1);
	rig_run_until(rig, is_warm(pair.standby));

	rig_assert(rig, order(rig, SM_CONTROL_DISABLE, guid, 1));
	rig_assert(rig, !order(rig, SM_CONTROL_HANDOVER, guid, 1));
	daemon_kill(pair.master);
	rig_run(rig, 100 * NS_PER_SEC);
	rig_assert(rig, status_says(pair.standby, "\"state\": \"inactive\", \"converged\""));
	rig_assert(rig, order(rig, SM_CONTROL_STANDBY, guid, 1));
	await_master(pair.standby);
	rig_destroy(rig);
}

TEST(a_handover_arrives_before_polling_began)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *daemon;

	sim_conditions(rig->sim)->hop_ns = 100 * NS_PER_US;
	daemon = rig_start(rig, "h5", "");
	rig_assert(rig, order(rig, SM_CONTROL_HANDOVER, rig_port(rig, "h4", 1)->guid, 1));
	rig_assert(rig, is_master(daemon) && !subnet_is_explored(daemon->sm->subnet));
	await_master(daemon);
	rig_destroy(rig);
}

TEST(a_handover_from_one_that_is_not_master_makes_no_second_writer)
{
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0), "-p 5", "-p 1");
	unsigned sm_lid = pair.master->port->info.lid;

	rig_assert(pair.rig, order(pair.rig, SM_CONTROL_HANDOVER, 0x1234, 1));
	while (!is_warm(pair.standby)) {
		rig_assert(pair.rig, pair.standby->port->info.sm_lid == sm_lid);
		rig_step(pair.rig, RIG_PATIENCE, "the standby's return");
	}
	await_master(pair.master);
	rig_destroy(pair.rig);
}

TEST_LOOP(a_stranger_is_not_handed_the_subnet_nor_a_copy, 2)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(
		rig, "h0", flags_for(_i ? "sm_key 7\n" : "allowed_sm_guids 0x200000000100061\n"));
	struct daemon *stranger;

	await_master(master);
	stranger = rig_start(rig, "h5", "-p 15");
	rig_run_until(rig, is_standby(stranger));
	stays_standby(stranger, 60 * NS_PER_SEC);
	rig_assert(rig, !daemon_events(stranger, "copied"));
	rig_assert(rig, status_says(master, _i ? "sm_key is not ours" : "not in allowed_sm_guids"));
	rig_assert(rig, status_says(stranger, _i ? "sm_key is not ours" : "its allowed_sm_guids"));
	daemon_leave(master);
	rig_assert(rig, !rig_sets(rig, UMAD_SM_ATTR_SM_INFO));
	rig_destroy(rig);
}

TEST(requests_from_outside_the_allowed_list_are_refused)
{
	struct pair pair =
		pair_start(rig_create(SMALL_TREE, 0), "-p 5",
			   flags_for("allowed_sm_guids 0x200000000100061,0x2000000001000b1\n"));

	rig_assert(pair.rig, !order(pair.rig, SM_CONTROL_HANDOVER, 0x1234, 1));
	rig_assert(pair.rig, order(pair.rig, SM_CONTROL_DISCOVER, pair.master->port->guid, 1));
	rig_destroy(pair.rig);
}

/* The new master has read the cables in Init, but not yet cleared PortStateChange. */
TEST_LOOP(a_fabric_splits_again_while_a_new_master_reads_it, 40)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct daemon *daemon;

	sim_conditions(rig->sim)->hop_ns = NS_PER_US;
	daemon = rig_start(rig, "h6", "");
	rig_run_until(rig, sim_smps(rig->sim, NULL, UMAD_METHOD_GET, 0) >= UINT64_C(5) * _i);
	split_tree(rig, true);
	await_master(daemon);
	rig_destroy(rig);
}

enum {
	LOSE_HANDOVERS = 1,
	LOSE_TRAPS = 2
};

static bool lose_some(struct port *from, void *mad, void *arg)
{
	const struct umad_smp *smp = mad;
	int losses = *(int *)arg;

	if (!mad_class_is_smp(smp->mgmt_class))
		return true;
	if (smp->method == UMAD_METHOD_TRAP)
		return !(losses & LOSE_TRAPS);
	return !(losses & LOSE_HANDOVERS) || smp->method != UMAD_METHOD_SET ||
	       smp->attr_id != htobe16(UMAD_SM_ATTR_SM_INFO);
}

TEST_LOOP(a_split_fabric_heals_though_handover_or_traps_are_lost, 8)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct port *late[] = { rig_port(rig, "h3", 1), rig_port(rig, "h15", 1) };
	const struct port *losers_host = rig_port(rig, _i & 4 ? "h1" : "h9", 1);
	unsigned before;
	struct pair pair;

	sim_pull(late[0]);
	sim_pull(late[1]);
	pair = pair_start(rig, "-p 5", "-p 1");
	/* Two new masters both go on from the top of the tables, and so give out the same LID. */
	daemon_stop(pair.master);
	split_tree(rig, true);
	daemon_start(pair.master, NULL);
	await_master(pair.standby);
	await_master(pair.master);
	sim_mend(late[0]);
	sim_mend(late[1]);
	rig_run_until(rig,
		      late[0]->info.state == PORT_ACTIVE && late[1]->info.state == PORT_ACTIVE);
	rig_assert(rig, late[0]->info.lid == late[1]->info.lid);
	set_priority(pair.standby, _i & 4 ? 9 : 1);
	rig_settle(rig);

	before = sim_reregistrations(losers_host);
	sim_on_packet(rig->sim, lose_some, &_i);
	split_tree(rig, false);
	rig_run_until(rig, is_warm(_i & 4 ? pair.master : pair.standby));
	await_master(_i & 4 ? pair.standby : pair.master);
	rig_assert(rig, rig_logged(rig, "it gets LID") == 1);
	rig_assert(rig, sim_reregistrations(losers_host) > before);
	rig_destroy(rig);
}

#define PROTECTED "m_key 0x51\nm_key_protection_level 2\n"

TEST(sm_key_is_changed_one_daemon_at_a_time_with_one_master_throughout)
{
	const char *flags = flags_for(PROTECTED "sm_key 7\n");
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0), flags, flags);

	flags = flags_for(PROTECTED "sm_key 8\n");
	daemon_leave(pair.standby);
	daemon_start(pair.standby, flags);
	stays_standby(pair.standby, 200 * NS_PER_SEC);
	rig_assert(pair.rig, status_says(pair.standby, "its sm_key is not ours"));
	daemon_leave(pair.master);
	await_master(pair.standby);
	daemon_start(pair.master, flags);
	await_master(pair.master);
	rig_run_until(pair.rig, is_warm(pair.standby));
	rig_destroy(pair.rig);
}

TEST_LOOP(a_standby_with_another_m_key_is_warned_of, 5)
{
	static const struct {
		const char *master, *standby;
		bool differs;
	} rows[] = {
		{ "m_key 0x51\nm_key_protection_level 1\n",
		  "m_key 0x52\nm_key_protection_level 1\n", true },
		{ "m_key 0x51\n", "m_key 0\n", true },
		{ "m_key 0\n", "m_key 0x51\n", true },
		{ PROTECTED, PROTECTED, false },
		{ "m_key 0\n", "m_key 0\n", false },
	};
	struct pair pair = pair_start(rig_create(SMALL_TREE, _i), flags_for(rows[_i].master),
				      flags_for(rows[_i].standby));

	ck_assert(status_says(pair.standby, "m_key is not the master's") == rows[_i].differs);
	ck_assert(status_says(pair.master, "configured differently: m_key") == rows[_i].differs);
	rig_destroy(pair.rig);
}

TEST(a_standby_that_is_locked_out_is_warned_of)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *master = rig_start(rig, "h0", flags_for(PROTECTED));

	await_master(master);
	rig_start(rig, "h5", flags_for("m_key 0x52\nm_key_protection_level 2\n"));
	rig_run(rig, 60 * NS_PER_SEC);
	rig_assert(rig, is_master(master) && status_says(master, "both have the same m_key"));
	rig_destroy(rig);
}

TEST(a_manager_without_link_says_so_at_once)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);
	struct daemon *daemon;

	sim_pull(rig_port(rig, "h0", 1));
	daemon = rig_start(rig, "h0", "");
	rig_run(rig, 100 * NS_PER_MS);
	rig_assert(rig, manager_status(daemon->sm).num_problems && !is_master(daemon));
	rig_destroy(rig);
}

struct slow_discovery {
	const struct port *port;
	bool was_asked;
};

/* Keeps one manager's discovery from ending until another manager has asked for its SMInfo. */
static bool hold_until_asked(struct port *from, void *mad, void *arg)
{
	const struct umad_smp *smp = mad;
	struct slow_discovery *slow = arg;

	if (from != slow->port || smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	slow->was_asked |= be16toh(smp->attr_id) == UMAD_SM_ATTR_SM_INFO;
	/* The name of h15, by way of a spine. */
	return slow->was_asked || be16toh(smp->attr_id) != UMAD_SM_ATTR_NODE_DESC ||
	       smp->hop_cnt != 4 || smp->initial_path[3] != 4 || smp->initial_path[4] != 4;
}

/*
 * In the second round it has gone again by the time of the second discovery, and must keep nobody
 * waiting. In the third, a manager that takes no part in the election has asked after it.
 */
TEST_LOOP(a_manager_that_asked_during_a_discovery_is_looked_for_before_any_write, 3)
{
	struct rig *rig = rig_create(SMALL_TREE, _i);
	struct daemon *first = rig_start(rig, "h0", ""), *second;
	struct slow_discovery slow = { .port = rig_port(rig, "h5", 1) };
	char flags[96];

	await_master(first);
	sim_pull(first->port);
	sim_on_packet(rig->sim, hold_until_asked, &slow);
	snprintf(flags, sizeof(flags), "allowed_sm_guids %#" PRIx64 ",%#" PRIx64 "\n",
		 first->port->guid, slow.port->guid);
	second = rig_start(rig, "h5", _i == 2 ? flags_for(flags) : "");
	rig_run(rig, 10 * NS_PER_MS);
	sim_mend(first->port);
	rig_run_until(rig, slow.was_asked);
	rig_assert(rig, core_self(second->sm->core)->state == SM_DISCOVERING);
	if (_i == 2) {
		rig_run_until(rig, peers_have_stranger(second->sm->ha->peers));
		peers_hear_of(second->sm->ha->peers, &(struct sm_info){ .guid = 1 });
	}
	if (_i == 1) {
		daemon_stop(first);
		rig_assert(rig, await_master(second) < NS_PER_SEC);
	} else {
		rig_run_until(rig, core_self(second->sm->core)->state != SM_DISCOVERING);
		rig_assert(rig, is_standby(second));
		await_master(first);
	}
	rig_destroy(rig);
}
