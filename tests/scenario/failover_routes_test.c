/* What a takeover does with the tables that it finds. */
#include "tests/scenario/failover_rig.h"

#include "util/alloc.h"
#include "util/rng.h"

#define UNSEEN UINT8_MAX

static bool locate_switch(const struct smp_request *request, struct smp_route *route)
{
	return discovery_route(request->arg, route);
}

static void on_written(const struct smp_request *request, const struct smp_reply *reply)
{
	ck_assert_ptr_nonnull(reply->data);
}

/* Fills column @lid of @tables, by node, with shortest paths, of which @rng picks one. */
static void route_by_hops(const struct fabric *model, const struct port *end, struct rng *rng,
			  uint8_t (*tables)[SMP_DATA_SIZE])
{
	const struct port *last = end->num ? end->peer : end;
	const struct node **reached = xcalloc(model->num_nodes, sizeof(*reached));
	unsigned lid = end->info.lid;
	size_t count = 0;

	ck_assert_uint_lt(lid, SMP_DATA_SIZE);
	tables[last->node->index][lid] = last->num;
	reached[count++] = last->node;
	for (size_t i = 0; i < count; i++) {
		unsigned ports = reached[i]->num_ports, first = rng_below(rng, ports);

		for (unsigned n = 0; n < ports; n++) {
			const struct port *from = reached[i]->ports[1 + (first + n) % ports].peer;

			if (!from || !node_is_switch(from->node) ||
			    tables[from->node->index][lid] != UNSEEN)
				continue;
			tables[from->node->index][lid] = from->num;
			reached[count++] = from->node;
		}
	}
	free(reached);
}

/* Has @master write, behind its own back, what a manager that ignores credit loops would. */
static void install_shortest_paths(struct daemon *master, uint64_t seed)
{
	const struct fabric *model = subnet_fabric(master->sm->subnet);
	uint8_t(*tables)[SMP_DATA_SIZE] = xcalloc(model->num_nodes, sizeof(*tables));
	struct smp_queue *queue = smp_queue_create(master->sm->core->smps, SMP_QUEUE_SHARED);
	struct rng rng = { seed };

	memset(tables, UNSEEN, model->num_nodes * sizeof(*tables));
	for_each_node(node, model)
		route_by_hops(model, &node->ports[!node_is_switch(node)], &rng, tables);
	for_each_node(node, model) {
		struct smp_request request = { .locate = locate_switch,
					       .done = on_written,
					       .arg = node->ports,
					       .method = UMAD_METHOD_SET,
					       .attribute = UMAD_SM_ATTR_LINEAR_FT };

		memcpy(request.data, tables[node->index], SMP_DATA_SIZE);
		if (node_is_switch(node))
			smp_submit(queue, &request);
	}
	rig_run(master->rig, 10 * NS_PER_MS);
	smp_queue_destroy(queue);
	free(tables);
}

static void check_hosts_reach_each_other(const struct sim_write *write, void *arg)
{
	struct rig *rig = arg;
	const struct fabric *fabric = sim_fabric(rig->sim);

	if (write->attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	for_each_node(from, fabric)
		for_each_node(to, fabric)
			if (!node_is_switch(from) && !node_is_switch(to) &&
			    !sim_reaches(&from->ports[1], &to->ports[1], 0xffff, 0))
				rig_fail(rig, "%s is cut off from %s", from->name, to->name);
}

TEST_LOOP(unsafe_tables_are_replaced_without_cutting_hosts_off, 12)
{
	static const char *const fabrics[] = { "ft2 6 4 2", "ft3 4", "torus 4 4 1 1",
					       "random 12 4 2" };
	struct rig *rig = rig_create(fabrics[_i % ARRAY_SIZE(fabrics)], _i);
	struct daemon *master = rig_start(rig, "h0", "");
	struct error why;

	await_master(master);
	sim_watch_loops(rig->sim, false);
	for (uint64_t seed = _i; !sim_check_loops(rig->sim, &why); seed += 100)
		install_shortest_paths(master, seed);
	daemon_kill(master);
	rig_assert(rig, !sim_check_routes(master->port, &why));
	sim_on_write(rig->sim, check_hosts_reach_each_other, rig);
	await_master(rig_start(rig, "h5", ""));
	rig_destroy(rig);
}

/* The repair leaves tables that no fresh routing would give, and only the history can undo it. */
TEST_LOOP(a_repair_is_kept_by_the_new_master_and_undone_when_the_cable_returns, 3)
{
	static const char *const fabrics[] = { SMALL_TREE, "ft3 4", "torus 4 4 1 1" };
	struct pair pair = pair_start(rig_create(fabrics[_i], _i), "-p 5", "-p 1");
	struct rig *rig = pair.rig;
	struct node *leaf = rig_port(rig, "h9", 1)->peer->node;
	struct port *isl = &leaf->ports[1];
	uint64_t whole = routes_fingerprint(rig), repaired;

	while (!port_is_isl(isl))
		isl++;
	sim_pull(isl);
	rig_settle(rig);
	repaired = routes_fingerprint(rig);
	rig_assert(rig, repaired != whole);
	await_copy(pair.standby);
	daemon_kill(pair.master);
	await_master(pair.standby);
	rig_assert(rig, routes_fingerprint(rig) == repaired);
	sim_mend(isl);
	rig_settle(rig);
	await_master(pair.standby);
	rig_assert(rig, routes_fingerprint(rig) == whole);
	rig_destroy(rig);
}

TEST(drained_and_quarantined_cables_stay_out_of_use)
{
	struct pair pair = pair_start(rig_create(SMALL_TREE, 0), "-p 5", "-p 1");
	struct rig *rig = pair.rig;
	struct port *flapping = rig_port(rig, "leaf3", 5);
	uint64_t fingerprint;

	json_decref(daemon_ask(pair.master, "{\"command\":\"drain\",\"target\":\"leaf2:5\"}"));
	for (int i = 0; i < 6; i++) {
		sim_pull(flapping);
		rig_settle(rig);
		sim_mend(flapping);
		rig_settle(rig);
	}
	fingerprint = fabric_fingerprint(rig);
	await_copy(pair.standby);
	daemon_kill(pair.master);
	await_master(pair.standby);
	rig_assert(rig, status_says(pair.standby, "is drained"));
	rig_assert(rig, status_says(pair.standby, "is quarantined for flapping"));
	rig_assert(rig, fabric_fingerprint(rig) == fingerprint);
	rig_destroy(rig);
}
