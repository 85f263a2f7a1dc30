/* Jobs start and end on a whole daemon, among faults, restarts and rebalancing. */
#include "tests/scenario/routing_jobs.h"

#include "tests/scenario/failover_rig.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/rng.h"

#define RINGS 4

struct cluster {
	struct rig *rig;
	const struct node **hosts;
	struct ring rings[RINGS];
};

/* Scatters the rings over nine tenths of the hosts. */
static struct cluster cluster_on(struct rig *rig, unsigned seed)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct cluster c = { .rig = rig, .hosts = xcalloc(fabric->num_nodes, sizeof(*c.hosts)) };
	unsigned *order = xcalloc(fabric->num_nodes, sizeof(*order));
	size_t count = 0;

	rng_permutation(&(struct rng){ seed }, order, fabric->num_nodes);
	for (size_t i = 0; i < fabric->num_nodes; i++)
		if (!node_is_switch(fabric->nodes[order[i]]))
			c.hosts[count++] = fabric->nodes[order[i]];
	for (size_t i = 0, size = count * 9 / 10 / RINGS; i < RINGS; i++) {
		c.rings[i] = (struct ring){ .hosts = c.hosts + i * size, .count = size };
		snprintf(c.rings[i].id, sizeof(c.rings[i].id), "j%zu", i);
	}
	free(order);
	return c;
}

static json_t *ask_to_start(struct daemon *daemon, const struct ring *ring)
{
	json_t *request = ring_request(ring), *reply = daemon_execute(daemon, request, true);

	json_decref(request);
	return reply;
}

static void start(struct daemon *daemon, const struct ring *ring)
{
	json_t *reply = ask_to_start(daemon, ring);

	ck_assert_str_eq(json_text_of(reply, "error"), "");
	ck_assert_str_eq(json_text_of(reply, "state"), "placed");
	json_decref(reply);
}

static struct cluster busy_cluster(const char *spec, unsigned seed)
{
	struct cluster c = cluster_on(rig_in_service(spec, seed, ""), seed);

	for (size_t i = 0; i < RINGS; i++)
		start(c.rig->daemons, &c.rings[i]);
	return c;
}

static double slowest(const struct cluster *c, size_t count)
{
	double pace = 1;

	for (size_t i = 0; i < count; i++)
		pace = MIN(pace, ring_pace(c->rig, c->rings, count, i));
	return pace;
}

/* Of the cables that the rings' flows take. */
static uint64_t paths_hash(const struct cluster *c)
{
	uint64_t hash = 0;

	for (const struct ring *ring = c->rings; ring < c->rings + RINGS; ring++)
		for (size_t i = 0; i < ring->count; i++) {
			unsigned lid = ring->hosts[(i + 1) % ring->count]->ports[1].info.lid;

			for (const struct node *at = ring->hosts[i]->ports[1].peer->node;
			     node_is_switch(at); at = at->ports[sim_lft(at, lid)].peer->node)
				hash = mix64(hash + sim_lft(at, lid));
		}
	return hash;
}

static void finish(struct cluster *c)
{
	free(c->hosts);
	rig_destroy(c->rig);
}

static void expect_every_host_reachable(const struct sim_write *write, void *arg)
{
	struct rig *rig = arg;

	if (write->attribute == UMAD_SM_ATTR_LINEAR_FT)
		rig_assert(rig, !routes_broken(rig));
}

TEST_LOOP(a_job_is_at_full_pace_when_its_start_returns_and_leaves_no_trace, 6)
{
	static const char *const trees[] = { "ft3 6", "ft2 8 4 4", "ft4 4" };
	struct cluster c = cluster_on(rig_in_service(trees[_i % 3], _i, ""), _i);
	uint64_t original = tables_hash(c.rig);

	ck_assert_double_lt(slowest(&c, RINGS), 1);
	sim_on_write(c.rig->sim, expect_every_host_reachable, c.rig);
	for (size_t i = 0; i < RINGS; i++) {
		start(c.rig->daemons, &c.rings[i]);
		ck_assert_double_eq(slowest(&c, i + 1), 1);
	}
	check_paces(c.rig->daemons);
	for (size_t i = 0; i < RINGS; i++)
		end_job(c.rig->daemons, c.rings[i].id);
	rig_settle(c.rig);
	ck_assert_uint_eq(tables_hash(c.rig), original);
	ck_assert_int_eq(daemon_events(c.rig->daemons, "job_ended"), RINGS);
	ck_assert_int_eq(daemon_events(c.rig->daemons, "rebalanced"), 0);
	finish(&c);
}

/* Each leaf has one cable upwards to spare. */
TEST_LOOP(jobs_are_placed_again_after_a_fault_and_during_a_drain, 4)
{
	struct cluster c = busy_cluster("ft2 8 5 4", _i);
	struct port *spine = rig_port(c.rig, "spine1", 0);

	if (_i % 2)
		sim_power(spine->node, false);
	else
		json_decref(ask_about(c.rig->daemons, "drain", spine, false));
	rig_settle(c.rig);
	ck_assert_uint_eq(routes_over(c.rig, spine), 0);
	ck_assert_double_eq(slowest(&c, RINGS), 1);
	check_paces(c.rig->daemons);
	finish(&c);
}

TEST_LOOP(jobs_regain_their_pace_when_a_spine_returns, 3)
{
	struct cluster c = busy_cluster("ft2 8 4 4", _i);

	sim_power(rig_node(c.rig, "spine2"), false);
	rig_settle(c.rig);
	ck_assert_double_eq(slowest(&c, RINGS), 0.5);
	check_paces(c.rig->daemons);
	sim_power(rig_node(c.rig, "spine2"), true);
	rig_settle(c.rig);
	rig_converge(c.rig);
	ck_assert_double_eq(slowest(&c, RINGS), 1);
	finish(&c);
}

TEST_LOOP(rebalancing_leaves_declared_flows_alone, 4)
{
	struct rig *rig = rig_create("ft2 8 7 4", _i);
	struct cluster c = cluster_on(rig, _i);
	uint64_t paths;

	sim_power(rig_node(rig, "spine4"), false);
	sim_power(rig_node(rig, "spine5"), false);
	sim_power(rig_node(rig, "spine6"), false);
	rig_start(rig, "h0", "");
	rig_converge(rig);
	for (size_t i = 0; i < RINGS; i++)
		start(rig->daemons, &c.rings[i]);
	paths = paths_hash(&c);
	for_each_node(node, sim_fabric(rig->sim))
		sim_power(node, true);
	rig_settle(rig);
	rig_converge(rig);
	if (_i % 2)
		json_decref(daemon_ask(rig->daemons, "{\"command\":\"rebalance\"}"));
	rig_settle(rig);
	ck_assert_int_gt(daemon_events(rig->daemons, "rebalanced"), 0);
	ck_assert_uint_gt(routes_over(rig, rig_port(rig, "spine5", 0)), 0);
	ck_assert_uint_eq(paths_hash(&c), paths);
	finish(&c);
}

TEST(jobs_outlast_a_crash_and_a_failover)
{
	struct rig *rig = rig_in_service("ft3 6", 1, "");
	struct daemon *first = rig->daemons, *second = rig_start(rig, "h53", "");
	uint64_t original = tables_hash(rig), writes;
	struct cluster c = cluster_on(rig, 1);

	ck_assert_ptr_eq(rig_converge(rig), first);
	for (size_t i = 0; i < RINGS; i++)
		start(first, &c.rings[i]);
	rig_run(rig, 2 * NS_PER_SEC);
	writes = table_writes(rig);
	daemon_kill(first);
	rig_run_until(rig, core_may_write(second->sm->core));
	rig_converge(rig);
	check_paces(second);
	rig_run_until(rig, store_is_current(second->store));
	daemon_kill(second);
	daemon_start(second, NULL);
	rig_converge(rig);
	rig_run(rig, 10 * NS_PER_SEC);
	check_paces(second);
	ck_assert_uint_eq(table_writes(rig), writes);
	for (size_t i = 0; i < RINGS; i++)
		end_job(second, c.rings[i].id);
	rig_settle(rig);
	ck_assert_uint_eq(tables_hash(rig), original);
	finish(&c);
}

/* In the second case it is the standby that dies, and the start must not suffer for it. */
TEST_LOOP(a_start_waits_briefly_for_the_standby, 2)
{
	struct rig *rig = rig_in_service("ft2 8 4 4", 1, "");
	struct daemon *first = rig->daemons, *second = rig_start(rig, "h5", "");
	struct cluster c = cluster_on(rig, 1);
	struct daemon *survivor = _i ? first : second;
	json_t *jobs;

	rig_run_until(rig, is_warm(second));
	ck_assert_ptr_eq(rig_converge(rig), first);
	if (_i)
		daemon_kill(second);
	for (size_t i = 0; i < RINGS; i++) {
		uint64_t began = loop_now(first->sm->core->loop);
		unsigned most_ms = !_i ? 300 : i < RINGS - 1 ? 450 : 50;

		start(first, &c.rings[i]);
		ck_assert_uint_lt(loop_now(first->sm->core->loop) - began, most_ms * NS_PER_MS);
	}
	if (!_i)
		daemon_kill(first);
	rig_run_until(rig, core_may_write(survivor->sm->core));
	rig_converge(rig);
	jobs = list_jobs(survivor);
	ck_assert_uint_eq(json_array_size(jobs), RINGS);
	json_decref(jobs);
	check_paces(survivor);
	finish(&c);
}

TEST(a_job_gives_way_to_one_on_its_hosts_but_not_to_itself)
{
	struct cluster c = busy_cluster("ft3 6", 2);
	struct ring next = { "next", c.rings[1].hosts - 1, 2 };
	uint64_t writes = table_writes(c.rig);
	json_t *reply, *expected = json_pack("[s, s]", "j0", "j1");

	start(c.rig->daemons, &c.rings[3]);
	ck_assert_uint_eq(table_writes(c.rig), writes);
	ck_assert_int_eq(daemon_events(c.rig->daemons, "job_started"), RINGS);
	reply = ask_to_start(c.rig->daemons, &next);
	ck_assert(json_equal(json_object_get(reply, "displaced"), expected));
	json_decref(reply);
	reply = list_jobs(c.rig->daemons);
	ck_assert_uint_eq(json_array_size(reply), RINGS - 1);
	json_decref(reply);
	json_decref(expected);
	finish(&c);
}

TEST(a_busy_master_answers_at_once_and_places_the_job_later)
{
	struct cluster c = cluster_on(rig_in_service("ft3 6", 3, ""), 3);
	struct daemon *master = c.rig->daemons;
	uint64_t began, writes = table_writes(c.rig);
	json_t *reply;

	sim_conditions(c.rig->sim)->service_ns = 10 * NS_PER_MS;
	json_decref(ask_about(master, "drain", rig_port(c.rig, "spine2-1", 0), false));
	rig_run_until(c.rig, table_writes(c.rig) > writes);
	began = loop_now(c.rig->loop);
	reply = ask_to_start(master, &c.rings[0]);
	ck_assert_uint_eq(loop_now(c.rig->loop), began);
	ck_assert_str_eq(json_text_of(reply, "state"), "waiting");
	ck_assert_str_eq(json_text_of(reply, "reason"), "weftd is busy rerouting");
	json_decref(reply);
	rig_settle(c.rig);
	check_paces(master);
	ck_assert_double_eq(slowest(&c, 1), 1);
	finish(&c);
}

TEST(jobs_that_come_and_go_do_not_put_rebalancing_off)
{
	struct rig *rig = rig_create("ft2 8 4 4", 1);
	struct cluster c = cluster_on(rig, 1);

	sim_power(rig_node(rig, "spine2"), false);
	sim_power(rig_node(rig, "spine3"), false);
	rig_start(rig, "h0", "");
	rig_converge(rig);
	for_each_node(node, sim_fabric(rig->sim))
		sim_power(node, true);
	for (unsigned i = 0; i < 40; i++) {
		snprintf(c.rings[0].id, sizeof(c.rings[0].id), "again%u", i);
		json_decref(ask_to_start(rig->daemons, &c.rings[0]));
		rig_run(rig, 500 * NS_PER_MS);
	}
	ck_assert_int_eq(daemon_events(rig->daemons, "rebalanced"), 1);
	finish(&c);
}
