/* A fabric in service, whose manager checks every write. */
#include "tests/unit/routing_site.h"

#include "routing/verify/verify.h"
#include "util/alloc.h"

/* The switches during a run. */
struct state {
	struct site *site;
	struct route_graph wiring; /* with the avoided cables */
	struct route_tables *tables;
	bool *works; /* by LID and switch: the route has worked all along */
	bool *sends; /* the multicast tree meanwhile */
	bool one_vl; /* the tables began free of credit loops, and must stay so */
};

struct site *site_create(struct fabric *fabric, uint64_t seed)
{
	struct site *site = xcalloc(1, sizeof(*site));

	site->fabric = fabric;
	site->rng.state = seed;
	for_each_node(node, fabric)
		for_each_port(port, node)
			site->top_lid = MAX(site->top_lid, port->info.lid + (1U << port->info.lmc));
	site->top_lid |= LFT_BLOCK_SIZE - 1;
	return site;
}

void site_free(struct site *site)
{
	size_t cursor = 0;

	for (uint8_t *lft; (lft = guid_map_next(&site->lfts, &cursor));)
		free(lft);
	guid_map_clear(&site->lfts);
	site_mend_all(site);
	site_forget_history(site);
	route_result_free(site->result);
	route_graph_free(site->graph);
	route_policy_free(site->policy);
	fabric_destroy(site->fabric);
	free(site);
}

void site_set_cable(struct site *site, const struct port *port, enum route_cable_use use)
{
	static enum route_cable_use uses[] = { ROUTE_CABLE_USE, ROUTE_CABLE_AVOID,
					       ROUTE_CABLE_AVOID_FAULTY, ROUTE_CABLE_AVOID_INACTIVE,
					       ROUTE_CABLE_NEVER };

	guid_map_put(&site->faults, (uintptr_t)port, &uses[use]);
	guid_map_put(&site->faults, (uintptr_t)port->peer, &uses[use]);
}

void site_set_switch(struct site *site, const struct node *node, enum route_cable_use use)
{
	for_each_external_port(port, node)
		if (port_is_isl(port))
			site_set_cable(site, port, use);
}

void site_mend_all(struct site *site)
{
	guid_map_clear(&site->faults);
}

void site_forget_history(struct site *site)
{
	free(site->history.data);
	site->history = (struct route_history){ 0 };
}

struct node *site_random_switch(struct site *site)
{
	for (;;) {
		struct node *node =
			site->fabric->nodes[rng_below(&site->rng, site->fabric->num_nodes)];

		if (node_is_switch(node) && node != site->fabric->sm_port->peer->node)
			return node;
	}
}

struct port *site_random_cable(struct site *site)
{
	for (;;) {
		struct node *node = site_random_switch(site);
		struct port *port = &node->ports[1 + rng_below(&site->rng, node->num_ports)];

		if (port_is_isl(port))
			return port;
	}
}

uint8_t *site_row(struct site *site, uint64_t guid)
{
	uint8_t *lft = guid_map_get(&site->lfts, guid);

	if (!lft) {
		lft = memset(xmalloc(site->top_lid + 1), LFT_NO_PORT, site->top_lid + 1);
		guid_map_put(&site->lfts, guid, lft);
	}
	return lft;
}

struct route_tables *site_tables(struct site *site)
{
	struct route_tables *tables = route_tables_create(site->graph->num_switches, site->top_lid);

	for (uint32_t sw = 0; sw < tables->num_switches; sw++)
		memcpy(route_lft(tables, sw), site_row(site, site->graph->switches[sw].guid),
		       site->top_lid + 1);
	return tables;
}

bool site_holds(struct site *site, const struct route_tables *tables)
{
	bool same = tables->num_switches == site->graph->num_switches;

	for (uint32_t sw = 0; same && sw < tables->num_switches; sw++)
		same = !memcmp(route_lft(tables, sw),
			       site_row(site, site->graph->switches[sw].guid), site->top_lid + 1);
	return same;
}

static enum route_cable_use cable_use(const struct port *port, void *site)
{
	const enum route_cable_use *use =
		guid_map_get(&((struct site *)site)->faults, (uintptr_t)port);

	return use ? *use : ROUTE_CABLE_USE;
}

/* Multicast keeps to what the last tree and the new one share. */
static bool *common_tree(const struct site *site, const struct route_graph *graph,
			 const struct route_result *result)
{
	bool *sends = xcalloc(graph->num_ports, sizeof(*sends));

	for (uint32_t sw = 0; site->graph && site->history.data && sw < graph->num_switches; sw++) {
		int was = route_graph_find_switch(site->graph, graph->switches[sw].guid);

		for (unsigned port = 1; was != ROUTE_NONE && port <= graph->switches[sw].num_ports;
		     port++)
			sends[graph->switches[sw].first_port + port] =
				result->tree[graph->switches[sw].first_port + port] &&
				site->result->tree[site->graph->switches[was].first_port + port];
	}
	return sends;
}

static bool is_safe(const struct state *state, struct route_verdict *verdict)
{
	route_verify_vls(&state->wiring, state->tables, NULL, state->sends, verdict);
	return !verdict->credit_loop;
}

static bool *find_working(const struct state *state)
{
	const struct route_graph *graph = &state->wiring;
	bool *works = xcalloc(state->site->top_lid + 1, graph->num_switches);

	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		for (unsigned lid = end->lid; lid < end->lid + route_end_port_lids(end); lid++)
			for (uint32_t sw = 0; sw < graph->num_switches; sw++)
				works[lid * graph->num_switches + sw] =
					rig_arrives(graph, state->tables, sw, end, lid);
	return works;
}

static bool has_hosts(const struct route_graph *graph, uint32_t sw)
{
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (graph->end_ports[i].sw == sw && graph->end_ports[i].kind == ROUTE_HOST)
			return true;
	return false;
}

/* Only a drop may break a route that works. The entries of one block do not affect each other. */
static void write_entry(struct state *state, const int32_t *owners, uint32_t sw, unsigned lid,
			bool drop)
{
	const struct route_graph *graph = &state->wiring;
	bool *works = &state->works[(size_t)lid * graph->num_switches];

	route_lft(state->tables, sw)[lid] =
		drop ? LFT_NO_PORT : route_lft(state->site->result->tables, sw)[lid];
	for (uint32_t from = 0; from < graph->num_switches; from++) {
		if (!works[from] ||
		    rig_arrives(graph, state->tables, from, &graph->end_ports[owners[lid]], lid))
			continue;
		if (!drop)
			ck_abort_msg("a write to switch %u breaks the route from %u to LID %u", sw,
				     from, lid);
		works[from] = false;
		state->site->host_route_paused |=
			graph->end_ports[owners[lid]].kind == ROUTE_HOST && has_hosts(graph, from);
	}
}

static void write_step(struct state *state, const int32_t *owners, const struct route_step *step)
{
	struct route_verdict verdict;

	if (step->take & step->drop || !(step->take | step->drop))
		ck_abort_msg("a step has masks that clash, or none");
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
		if ((step->take | step->drop) >> i & 1)
			write_entry(state, owners, step->sw, step->block * LFT_BLOCK_SIZE + i,
				    step->drop >> i & 1);
	if (state->one_vl && !is_safe(state, &verdict))
		ck_abort_msg("after a write: %s", verdict.problem);
}

static void write_waves(struct state *state, size_t max_steps)
{
	const struct route_result *result = state->site->result;
	int32_t *owners = route_graph_lid_owners(&state->wiring, state->site->top_lid + 1);
	unsigned *order = xcalloc(result->num_steps, sizeof(*order));

	for (const struct route_wave *wave = result->waves;
	     wave < result->waves + result->num_waves; wave++) {
		rng_permutation(&state->site->rng, order, wave->num_steps);
		for (size_t i = 0; i < wave->num_steps && max_steps; i++, max_steps--)
			write_step(state, owners, &result->steps[wave->first_step + order[i]]);
	}
	free(order);
	free(owners);
}

static uint64_t count_moved(const struct route_graph *graph, const struct route_tables *old,
			    const struct route_tables *new)
{
	uint64_t moved = 0;

	for (uint32_t from = 0; from < graph->num_switches; from++) {
		if (!has_hosts(graph, from))
			continue;
		for (const struct route_end_port *end = graph->end_ports;
		     end < graph->end_ports + graph->num_end_ports; end++) {
			uint32_t sw = from;

			if (end->kind != ROUTE_HOST || !rig_arrives(graph, old, sw, end, end->lid))
				continue;
			while (sw != end->sw &&
			       route_lft(old, sw)[end->lid] == route_lft(new, sw)[end->lid])
				sw = route_next_switch(graph, sw, route_lft(old, sw)[end->lid]);
			moved += sw != end->sw;
		}
	}
	return moved;
}

static void install(struct state *state)
{
	struct site *site = state->site;
	const struct route_result *result = site->result;
	struct route_port *ports =
		xmemdup(site->graph->ports, site->graph->num_ports * sizeof(*ports));
	struct route_verdict verdict;

	state->wiring = *site->graph;
	state->wiring.ports = ports;
	for (uint32_t i = 0; i < site->graph->num_ports; i++)
		ports[i].peer = MAX(ports[i].peer, ports[i].avoided_peer);
	for (uint32_t sw = 0; sw < site->graph->num_switches; sw++)
		if (route_lft_is_empty(state->tables, sw))
			memcpy(route_lft(state->tables, sw), route_lft(result->tables, sw),
			       site->top_lid + 1);
	state->one_vl = !strcmp(result->engine, "auto") && is_safe(state, &verdict);
	state->works = find_working(state);
	write_waves(state, site->abandon ? rng_below(&site->rng, result->num_steps) : SIZE_MAX);
	for (uint32_t sw = 0; sw < site->graph->num_switches; sw++)
		memcpy(site_row(site, site->graph->switches[sw].guid), route_lft(state->tables, sw),
		       site->top_lid + 1);
	free(state->works);
	free(ports);
}

/* A switch that was cut off comes back blank. */
static void blank_lost_switches(struct site *site, const struct route_graph *graph)
{
	for_each_node(node, site->fabric)
		if (node_is_switch(node) &&
		    route_graph_find_switch(graph, node->guid) == ROUTE_NONE)
			memset(site_row(site, node->guid), LFT_NO_PORT, site->top_lid + 1);
}

void site_run(struct site *site)
{
	struct route_graph_hints hints = { .cable_use = cable_use,
					   .vls_of = rig_eight_vls,
					   .arg = site };
	struct route_graph *last = site->graph, *graph = route_graph_build(site->fabric, &hints);
	struct state state = { .site = site };
	struct route_result *result;
	struct error err;

	blank_lost_switches(site, graph);
	site->graph = graph;
	state.tables = site_tables(site);
	site->graph = last;
	result = route_compute(&(struct route_request){ .graph = graph,
							.policy = site->policy,
							.installed = state.tables,
							.history = site->history,
							.jobs = site->jobs,
							.rebalance = site->rebalance },
			       &err);
	ck_assert_msg(result, "%s", err.text);
	state.sends = common_tree(site, graph, result);
	route_graph_free(last);
	route_result_free(site->result);
	site->graph = graph;
	site->result = result;
	site_forget_history(site);
	site->history = (struct route_history){ xmemdup(result->history.data, result->history.size),
						result->history.size };
	site->host_routes_moved = count_moved(graph, state.tables, result->tables);
	site->host_route_paused = false;

	install(&state);
	ck_assert(site->abandon || site_holds(site, result->tables));
	if (site->host_route_paused)
		assert_contains(result->warning, "pause");
	site->abandon = site->rebalance = false;
	route_tables_free(state.tables);
	free(state.sends);
}
