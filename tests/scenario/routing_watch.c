/* Follows routes through the simulator's tables, with none of routing's own code. */
#include "tests/scenario/routing_watch.h"

#include "routing/report/metrics.h"
#include "sm/unicast/table.h"
#include "util/alloc.h"
#include "util/rng.h"

static bool is_host(const struct node *node)
{
	return !node_is_switch(node) && node->ports[1].peer;
}

static bool has_hosts(const struct node *node)
{
	for_each_external_port(port, node)
		if (node_is_switch(node) && port->peer && is_host(port->peer->node))
			return true;
	return false;
}

/* Returns the hash, or 0. Counts in *@crossings how often the route takes @watched. */
static uint64_t trace(const struct node *from, const struct node *host, const struct port *watched,
		      uint64_t *crossings)
{
	const struct node *at = from;
	uint64_t hash = 0;

	for (unsigned hops = 0; node_is_switch(at) && hops < 64; hops++) {
		unsigned out = sim_lft(at, host->ports[1].info.lid);
		const struct port *port = out && out <= at->num_ports ? &at->ports[out] : NULL;

		if (!port || !port->peer)
			return 0;
		if (watched && watched->num)
			*crossings += port == watched || port->peer == watched;
		else if (watched)
			*crossings += at == watched->node;
		hash = mix64(hash + out);
		at = port->peer->node;
	}
	return at == host ? hash | 1 : 0;
}

struct survey *survey_routes(const struct rig *rig)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	size_t count = fabric->num_nodes;
	struct survey *survey = xcalloc(1, sizeof(*survey) + count * count * sizeof(uint64_t));

	survey->num_nodes = count;
	for_each_node(from, fabric)
		for_each_node(host, fabric)
			if (is_host(host) && has_hosts(from))
				survey->routes[from->index * count + host->index] =
					trace(from, host, NULL, NULL);
	return survey;
}

uint64_t routes_moved_since(const struct rig *rig, const struct survey *before)
{
	struct survey *now = survey_routes(rig);
	uint64_t count = 0;

	for (size_t i = 0; i < now->num_nodes * now->num_nodes; i++)
		count += before->routes[i] && now->routes[i] && before->routes[i] != now->routes[i];
	free(now);
	return count;
}

uint64_t routes_broken(const struct rig *rig)
{
	uint64_t count = 0;

	for_each_node(from, sim_fabric(rig->sim))
		if (has_hosts(from))
			for_each_node(host, sim_fabric(rig->sim))
				count += is_host(host) && !trace(from, host, NULL, NULL);
	return count;
}

uint64_t routes_over(const struct rig *rig, const struct port *port)
{
	uint64_t count = 0;

	for_each_node(from, sim_fabric(rig->sim))
		for_each_node(host, sim_fabric(rig->sim))
			if (is_host(host) && has_hosts(from))
				trace(from, host, port, &count);
	return count;
}

uint64_t tables_hash(const struct rig *rig)
{
	uint64_t hash = 0;

	for_each_node(from, sim_fabric(rig->sim))
		for_each_node(to, sim_fabric(rig->sim))
			if (node_is_switch(from))
				hash = mix64(hash +
					     sim_lft(from, end_port_of(&to->ports[1])->info.lid));
	return hash;
}

uint64_t table_writes(const struct rig *rig)
{
	return rig_sets(rig, UMAD_SM_ATTR_LINEAR_FT);
}

/* By LID, since a switch may have been given another GUID than that of the simulator's model. */
static const struct node *as_modelled(struct daemon *master, const struct node *real)
{
	const struct lid_assignment *assignment =
		lid_table_owner(subnet_lids(master->sm->subnet), real->ports[0].info.lid);
	const struct port *port = assignment ? fabric_find_port(subnet_fabric(master->sm->subnet),
								assignment->record.port_guid) :
					       NULL;

	rig_assert(master->rig, port);
	return port->node;
}

double balance_against_fresh(struct daemon *master)
{
	struct route_graph *graph = route_graph_build(subnet_fabric(master->sm->subnet), NULL);
	struct route_tables *held = route_tables_create(graph->num_switches, graph->top_lid);
	struct route_metrics own, fresh;
	struct route_result *result;
	struct error err;

	for_each_node(real, sim_fabric(master->rig->sim)) {
		int sw = node_is_switch(real) ?
				 route_graph_find_switch(graph, as_modelled(master, real)->guid) :
				 ROUTE_NONE;

		for (unsigned lid = 1; sw != ROUTE_NONE && lid <= graph->top_lid; lid++)
			route_lft(held, sw)[lid] = sim_lft(real, lid);
	}
	result = route_compute(&(struct route_request){ .graph = graph }, &err);
	ck_assert_msg(result, "%s", err.text);
	route_measure(graph, held, &own);
	route_measure(graph, result->tables, &fresh);
	route_result_free(result);
	route_tables_free(held);
	route_graph_free(graph);
	return MIN(own.random_bandwidth / fresh.random_bandwidth,
		   own.shift_bandwidth / fresh.shift_bandwidth);
}

static void check_table(struct daemon *master, const struct node *real, const struct node *modelled)
{
	unsigned top = real->switch_info.linear_top, blocks = top / LFT_BLOCK_SIZE + 1;
	uint8_t *lft = memset(xcalloc(blocks, LFT_BLOCK_SIZE), LFT_NO_PORT,
			      (size_t)blocks * LFT_BLOCK_SIZE);

	rig_assert(master->rig, table_copy(managed(modelled)->table, lft, blocks));
	for (unsigned lid = 1; lid <= top; lid++)
		if (lid_table_owner(subnet_lids(master->sm->subnet), lid) &&
		    lid_table_owner(subnet_lids(master->sm->subnet), lid)->present &&
		    lft[lid] != sim_lft(real, lid))
			rig_fail(master->rig, "%s sends LID %u to port %u, not %u", real->name, lid,
				 sim_lft(real, lid), lft[lid]);
	free(lft);
}

void check_beliefs(struct daemon *master)
{
	for_each_node(real, sim_fabric(master->rig->sim)) {
		const struct node *modelled =
			node_is_switch(real) ? as_modelled(master, real) : NULL;

		if (!modelled)
			continue;
		check_table(master, real, modelled);
		for_each_external_port(held, real)
			rig_assert(master->rig,
				   !held->peer || held->info.hoq_life ==
							  modelled->ports[held->num].info.hoq_life);
	}
}

void cut_power(struct rig *rig, enum power_order order, uint64_t gap_ns, uint64_t seed)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	uint32_t *shuffled = xcalloc(fabric->num_nodes, sizeof(*shuffled));

	rng_permutation(&(struct rng){ seed }, shuffled, fabric->num_nodes);
	for_each_node(node, fabric)
		if (node_is_switch(node))
			sim_power(node, false);
	rig_run(rig, NS_PER_SEC);
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < fabric->num_nodes; i++) {
			struct node *node = fabric->nodes[shuffled[i]];
			bool is_late =
				order != ANY_ORDER && has_hosts(node) == (order == LEAVES_LAST);

			if (!node_is_switch(node) || is_late != round)
				continue;
			sim_power(node, true);
			rig_run(rig, gap_ns);
		}
	}
	free(shuffled);
}

struct rig *rig_in_service(const char *spec, unsigned seed, const char *settings)
{
	char *shuffled = xasprintf("%s --shuffle --seed %u", spec, seed + 1);
	struct rig *rig = rig_create(shuffled, seed);
	char *flags = *settings ? xasprintf("-F %s", rig_file("weftd.conf", settings)) : NULL;

	free(shuffled);
	sim_conditions(rig->sim)->service_ns = 20 * NS_PER_US;
	sim_conditions(rig->sim)->jitter_ns = 200 * NS_PER_US;
	sim_watch_loops(rig->sim, true);
	rig_start(rig, "h0", flags);
	free(flags);
	rig_converge(rig);
	return rig;
}

static struct port *pick(const struct rig *rig, unsigned seed, bool cable)
{
	const struct fabric *fabric = sim_fabric(rig->sim);
	struct rng rng = { seed };

	for (;;) {
		struct node *node = fabric->nodes[rng_below(&rng, fabric->num_nodes)];
		struct port *port = &node->ports[1 + rng_below(&rng, node->num_ports)];

		if (port_is_isl(port) && node != rig->daemons->port->peer->node)
			return cable ? port : node->ports;
	}
}

struct port *pick_cable(const struct rig *rig, unsigned seed)
{
	return pick(rig, seed, true);
}

struct port *pick_switch(const struct rig *rig, unsigned seed)
{
	return pick(rig, seed, false);
}

json_t *ask_about(struct daemon *daemon, const char *command, const struct port *port, bool force)
{
	char request[256], number[8] = "";

	if (port->num)
		snprintf(number, sizeof(number), ":%u", port->num);
	snprintf(request, sizeof(request), "{\"command\":\"%s\",\"target\":\"%s%s\",\"force\":%s}",
		 command, port->node->name, number, force ? "true" : "false");
	return daemon_ask(daemon, request);
}

json_t *first_in_status(struct daemon *daemon, const char *name)
{
	json_t *status = daemon_ask(daemon, "{\"command\":\"status\"}");
	json_t *first = json_incref(json_array_get(json_object_get(status, name), 0));

	json_decref(status);
	return first;
}
