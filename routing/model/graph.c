/* Takes the snapshot of a fabric that routing works on. */
#include "routing/model/graph.h"

#include <string.h>

#include "fabric/rate.h"
#include "util/alloc.h"
#include "util/sets.h"

/* For links that do not say: 4x SDR. */
#define DEFAULT_RATE_MBPS 10000

struct builder {
	const struct fabric *fabric;
	const struct route_graph_hints *hints;
	struct route_graph *graph;
	const struct node **nodes; /* the fabric's switches, by GUID */
	uint32_t num_nodes;
	int32_t *index; /* by node index: the place in nodes[] */
	size_t ends_capacity;
	uint8_t lid_taken[(LID_UNICAST_MAX + 1) / NBBY];
};

/* Switches and end ports start with their GUID. */
static int compare_guids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static int compare_nodes(const void *a, const void *b)
{
	return compare_guids(&(*(struct node *const *)a)->guid, &(*(struct node *const *)b)->guid);
}

static void index_nodes(struct builder *b)
{
	memset(b->index, ROUTE_NONE, b->fabric->num_nodes * sizeof(*b->index));
	for (uint32_t i = 0; i < b->num_nodes; i++)
		b->index[b->nodes[i]->index] = i;
}

static bool has_failed(const struct builder *b, const struct port *port)
{
	const struct port *without = b->hints->without;

	return without && (port == without || port == without->peer ||
			   (!without->num && port->node == without->node));
}

static enum route_cable_use cable_use(const struct builder *b, const struct port *port)
{
	enum route_cable_use here, there;

	if (!port_is_isl(port) || port->peer->node == port->node || has_failed(b, port) ||
	    has_failed(b, port->peer))
		return ROUTE_CABLE_NEVER;
	if (!b->hints->cable_use)
		return ROUTE_CABLE_USE;
	here = b->hints->cable_use(port, b->hints->arg);
	there = b->hints->cable_use(port->peer, b->hints->arg);
	return MAX(here, there);
}

static unsigned count_hosts(const struct node *node)
{
	unsigned count = 0;

	for_each_external_port(port, node)
		count += port->peer && !port_is_isl(port) && !node_is_aggregation(port->peer->node);
	return count;
}

/* The set to route, or ROUTE_NONE. */
static int32_t choose_set(const struct builder *b, uint32_t *sets)
{
	const struct port *sm_port = b->fabric->sm_port;
	uint64_t *size;
	uint32_t largest = 0;

	if (sm_port && !b->hints->largest_part) {
		if (!node_is_switch(sm_port->node))
			sm_port = sm_port->peer;
		if (!sm_port || !node_is_switch(sm_port->node) || has_failed(b, sm_port))
			return ROUTE_NONE;
		return sets_find(sets, b->index[sm_port->node->index]);
	}
	size = xcalloc(b->num_nodes, sizeof(*size));
	for (uint32_t i = 0; i < b->num_nodes; i++)
		size[sets_find(sets, i)] += 1 + ((uint64_t)count_hosts(b->nodes[i]) << 32);
	for (uint32_t i = 0; i < b->num_nodes; i++)
		if (size[i] > size[largest])
			largest = i;
	free(size);
	return largest;
}

static void select_switches(struct builder *b)
{
	uint32_t *sets, kept = 0;
	int32_t chosen;

	for_each_node(node, b->fabric)
		if (node_is_switch(node) && !has_failed(b, &node->ports[0]))
			b->nodes[b->num_nodes++] = node;
	qsort(b->nodes, b->num_nodes, sizeof(*b->nodes), compare_nodes);
	index_nodes(b);

	sets = sets_create(b->num_nodes);
	for (uint32_t i = 0; i < b->num_nodes; i++)
		for_each_external_port(port, b->nodes[i])
			if (port->peer && b->index[port->peer->node->index] > (int32_t)i &&
			    cable_use(b, port) != ROUTE_CABLE_NEVER)
				sets_join(sets, i, b->index[port->peer->node->index]);
	chosen = choose_set(b, sets);
	for (uint32_t i = 0; i < b->num_nodes; i++)
		if ((int32_t)sets_find(sets, i) == chosen)
			b->nodes[kept++] = b->nodes[i];
	b->num_nodes = kept;
	index_nodes(b);
	free(sets);
}

/* Without a failure that is only supposed. */
static bool leads_out_of_graph(const struct builder *b, const struct port *port)
{
	return !port->peer ||
	       (port_is_isl(port) && !has_failed(b, port) && !has_failed(b, port->peer) &&
		port->peer->node != port->node && cable_use(b, port) == ROUTE_CABLE_NEVER);
}

static void add_switches(struct builder *b)
{
	struct route_graph *graph = b->graph;

	graph->num_switches = b->num_nodes;
	graph->switches = xcalloc(b->num_nodes, sizeof(*graph->switches));
	for (uint32_t i = 0; i < b->num_nodes; i++) {
		graph->switches[i] = (struct route_switch){ .guid = b->nodes[i]->guid,
							    .first_port = graph->num_ports,
							    .num_ports = b->nodes[i]->num_ports,
							    .name = xstrdup(b->nodes[i]->name) };
		graph->switches[i].unwritable = b->hints->is_unwritable &&
						b->hints->is_unwritable(b->nodes[i], b->hints->arg);
		graph->num_unwritable += graph->switches[i].unwritable;
		graph->num_ports += b->nodes[i]->num_ports + 1;
	}
	graph->ports = xcalloc(graph->num_ports, sizeof(*graph->ports));
	for (uint32_t i = 0; i < graph->num_ports; i++)
		graph->ports[i].peer = graph->ports[i].avoided_peer = ROUTE_NONE;
}

static void add_unexplored(struct builder *b)
{
	const struct route_graph_hints *hints = b->hints;
	struct route_graph *graph = b->graph;
	bool any = false;

	for (uint32_t i = 0; hints->is_unexplored && i < b->num_nodes; i++)
		for_each_external_port(port, b->nodes[i]) {
			struct route_port *end =
				&graph->ports[graph->switches[i].first_port + port->num];

			if (!leads_out_of_graph(b, port) || !hints->is_unexplored(port, hints->arg))
				continue;
			any = end->unexplored = true;
			end->unasked = hints->is_unasked && hints->is_unasked(port, hints->arg);
		}
	if (!any)
		return;
	graph->homes = xcalloc(LID_UNICAST_MAX + 1, sizeof(*graph->homes));
	for (unsigned lid = 1; hints->home_of && lid <= LID_UNICAST_MAX; lid++)
		graph->homes[lid] = hints->home_of(lid, hints->arg);
}

static uint32_t rate_of(const struct port *port)
{
	unsigned rate = port_rate_mbps(port);

	return rate ? rate : DEFAULT_RATE_MBPS;
}

static unsigned vls_of(const struct builder *b, const struct port *port)
{
	unsigned vls = b->hints->vls_of ? b->hints->vls_of(port, b->hints->arg) :
					  vl_count(port->info.vl_cap);

	return MAX(vls, 1);
}

static bool may_carry_data(const struct port *port)
{
	return port->info.state == PORT_ACTIVE || port->info.state == PORT_NO_CHANGE;
}

static void add_cable(struct builder *b, const struct port *port, bool usable)
{
	const struct port *sides[] = { port, port->peer };
	unsigned vls[] = { vls_of(b, port), vls_of(b, port->peer) };
	uint32_t rates[] = { rate_of(port), rate_of(port->peer) };
	bool inactive = !may_carry_data(port) || !may_carry_data(port->peer);
	/* An Armed port takes what an Active one sends it. */
	bool is_idle = !may_carry_data(port) && !may_carry_data(port->peer);

	for (int i = 0; i < 2; i++) {
		uint32_t sw = b->index[sides[i]->node->index];
		int32_t peer = b->index[sides[!i]->node->index];

		b->graph->ports[b->graph->switches[sw].first_port + sides[i]->num] =
			(struct route_port){ .peer = usable ? peer : ROUTE_NONE,
					     .avoided_peer = usable || is_idle ? ROUTE_NONE : peer,
					     .avoided = !usable,
					     .peer_port = sides[!i]->num,
					     .inactive = usable && inactive,
					     .vls = MIN(vls[0], vls[1]),
					     .rate_mbps = MIN(rates[0], rates[1]) };
	}
}

/* Adds the cables of one @use. Returns the next use that some cable has. */
static enum route_cable_use add_cables(struct builder *b, enum route_cable_use use, uint32_t *sets)
{
	enum route_cable_use next = ROUTE_CABLE_NEVER;

	for (uint32_t i = 0; i < b->num_nodes; i++)
		for_each_external_port(port, b->nodes[i]) {
			int32_t peer = port->peer ? b->index[port->peer->node->index] : ROUTE_NONE;
			enum route_cable_use own =
				peer > (int32_t)i ? cable_use(b, port) : ROUTE_CABLE_NEVER;

			if (own == use)
				add_cable(b, port,
					  sets_join(sets, i, peer) || use == ROUTE_CABLE_USE);
			else if (own > use)
				next = MIN(next, own);
		}
	return next;
}

static void add_branches(struct builder *b)
{
	for (uint32_t i = 0; b->hints->has_branch && i < b->num_nodes; i++) {
		struct route_port *ports = &b->graph->ports[b->graph->switches[i].first_port];

		if (b->graph->switches[i].unwritable)
			for_each_external_port(port, b->nodes[i])
				ports[port->num].has_branch =
					b->hints->has_branch(port, b->hints->arg);
	}
}

/* An end port whose LIDs are out of range or taken is left out. */
static bool add_end(struct builder *b, struct route_end_port end)
{
	struct route_graph *graph = b->graph;
	unsigned last = end.lid + route_end_port_lids(&end) - 1;

	if (!lid_is_unicast(end.lid) || !lid_is_unicast(last))
		return false;
	for (unsigned lid = end.lid; lid <= last; lid++)
		if (isset(b->lid_taken, lid))
			return false;
	for (unsigned lid = end.lid; lid <= last; lid++)
		setbit(b->lid_taken, lid);
	end.name = xstrdup(end.name ? end.name : "");
	graph->end_ports =
		xgrow(graph->end_ports, &b->ends_capacity, graph->num_end_ports + 1, sizeof(end));
	graph->end_ports[graph->num_end_ports++] = end;
	graph->top_lid = MAX(graph->top_lid, last);
	return true;
}

static unsigned lid_of(const struct builder *b, const struct port *port, unsigned *lmc)
{
	*lmc = b->hints->lid_of ? 0 : port->info.lmc;
	return b->hints->lid_of ? b->hints->lid_of(port, lmc, b->hints->arg) : port->info.lid;
}

static void add_present_end(struct builder *b, const struct port *port, uint32_t sw, unsigned at)
{
	unsigned lmc, lid = lid_of(b, port, &lmc);
	enum route_end_port_kind kind =
		node_is_aggregation(port->node) ? ROUTE_AGGREGATION : ROUTE_HOST;

	add_end(b, (struct route_end_port){ .guid = port->guid,
					    .sw = sw,
					    .rate_mbps = rate_of(port),
					    .lid = lid,
					    .lmc = lmc,
					    .port = at,
					    .kind = at ? kind : ROUTE_SWITCH,
					    .absent = has_failed(b, port),
					    .name = port->node->name });
}

/* @port_taken keeps two absentees from one switch port. */
static void add_absentee(struct builder *b, const struct route_absentee *gone, bool *port_taken)
{
	int sw = route_graph_find_switch(b->graph, gone->switch_guid);
	const struct port *now = fabric_find_port(b->fabric, gone->guid);
	struct route_end_port end = { .guid = gone->guid,
				      .sw = sw,
				      .rate_mbps = gone->rate_mbps,
				      .lid = gone->lid,
				      .lmc = gone->lmc,
				      .port = gone->switch_port,
				      .kind = gone->kind,
				      .absent = !gone->is_present,
				      .name = gone->name };
	const struct port *facing;
	bool *taken;

	if (sw == ROUTE_NONE || !gone->switch_port || gone->switch_port > b->nodes[sw]->num_ports)
		return;
	facing = &b->nodes[sw]->ports[gone->switch_port];
	if (port_is_isl(facing)) {
		b->graph->ports[b->graph->switches[sw].first_port + facing->num].was_host = true;
		return;
	}
	if (gone->kind == ROUTE_VIRTUAL) {
		if (!now)
			add_end(b, end);
		return;
	}
	/* One that is back in its place, and has no LID yet, keeps its routes meanwhile. */
	if (facing->peer != (now && now->peer ? now : NULL) ||
	    (now && now->peer && lid_of(b, now, &(unsigned){ 0 })))
		return;
	taken = &port_taken[b->graph->switches[sw].first_port + gone->switch_port];
	*taken = *taken || add_end(b, end);
}

static void add_ends(struct builder *b)
{
	struct route_graph *graph = b->graph;
	bool *port_taken = xcalloc(graph->num_ports, sizeof(*port_taken));

	graph->end_ports =
		xgrow(NULL, &b->ends_capacity, b->fabric->num_nodes, sizeof(*graph->end_ports));
	for (uint32_t sw = 0; sw < b->num_nodes; sw++) {
		add_present_end(b, &b->nodes[sw]->ports[0], sw, 0);
		for_each_external_port(port, b->nodes[sw])
			if (port->peer && !port_is_isl(port))
				add_present_end(b, port->peer, sw, port->num);
	}
	for (size_t i = 0; i < b->hints->num_absentees; i++)
		add_absentee(b, &b->hints->absentees[i], port_taken);
	qsort(graph->end_ports, graph->num_end_ports, sizeof(*graph->end_ports), compare_guids);
	free(port_taken);
}

struct route_graph *route_graph_build(const struct fabric *fabric,
				      const struct route_graph_hints *hints)
{
	static const struct route_graph_hints no_hints;
	struct builder b = { .fabric = fabric,
			     .hints = hints ? hints : &no_hints,
			     .graph = xcalloc(1, sizeof(*b.graph)),
			     .nodes = xcalloc(fabric->num_nodes, sizeof(*b.nodes)),
			     .index = xcalloc(fabric->num_nodes, sizeof(*b.index)) };
	uint32_t *sets;

	select_switches(&b);
	add_switches(&b);
	add_unexplored(&b);
	sets = sets_create(b.num_nodes);
	for (enum route_cable_use use = ROUTE_CABLE_USE; use != ROUTE_CABLE_NEVER;)
		use = add_cables(&b, use, sets);
	add_branches(&b);
	add_ends(&b);
	b.graph->top_lid = MAX(b.graph->top_lid, b.hints->top_lid);
	free(sets);
	free(b.index);
	free(b.nodes);
	return b.graph;
}

void route_graph_free(struct route_graph *graph)
{
	if (!graph)
		return;
	for (uint32_t i = 0; i < graph->num_switches; i++)
		free((char *)graph->switches[i].name);
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		free((char *)graph->end_ports[i].name);
	free(graph->switches);
	free(graph->ports);
	free(graph->end_ports);
	free(graph->homes);
	free(graph);
}

int route_graph_find_switch(const struct route_graph *graph, uint64_t guid)
{
	const struct route_switch *found =
		bsearch(&guid, graph->switches, graph->num_switches, sizeof(*found), compare_guids);

	return found ? found - graph->switches : ROUTE_NONE;
}

int route_graph_find_end_port(const struct route_graph *graph, uint64_t guid)
{
	const struct route_end_port *found = bsearch(&guid, graph->end_ports, graph->num_end_ports,
						     sizeof(*found), compare_guids);

	return found ? found - graph->end_ports : ROUTE_NONE;
}

int32_t *route_graph_lid_owners(const struct route_graph *graph, size_t size)
{
	int32_t *owners = xcalloc(size, sizeof(*owners));

	memset(owners, ROUTE_NONE, size * sizeof(*owners));
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		for (unsigned alias = 0; alias < route_end_port_lids(&graph->end_ports[i]); alias++)
			owners[graph->end_ports[i].lid + alias] = i;
	return owners;
}

static int compare_names(const void *a, const void *b, void *ends)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	int order = strverscmp(((struct route_end_port *)ends)[x].name,
			       ((struct route_end_port *)ends)[y].name);

	return order ? order : (x > y) - (x < y);
}

void route_sort_end_ports_by_name(const struct route_graph *graph, uint32_t *end_ports,
				  uint32_t count)
{
	qsort_r(end_ports, count, sizeof(*end_ports), compare_names, graph->end_ports);
}

bool route_graph_is_connected(const struct route_graph *graph)
{
	uint32_t *sets = sets_create(graph->num_switches), parts = graph->num_switches;

	for (uint32_t sw = 0; sw < graph->num_switches && parts > 1; sw++)
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++)
			if (route_next_switch(graph, sw, port) > (int32_t)sw)
				parts -= sets_join(sets, sw, route_next_switch(graph, sw, port));
	free(sets);
	return parts <= 1;
}

static bool same_cable(const struct route_port *a, const struct route_port *b)
{
	return a->peer == b->peer &&
	       (a->peer == ROUTE_NONE ||
		(a->peer_port == b->peer_port && a->rate_mbps == b->rate_mbps && a->vls == b->vls));
}

static bool same_end(const struct route_end_port *a, const struct route_end_port *b)
{
	return a->guid == b->guid && a->sw == b->sw && a->port == b->port && a->lid == b->lid &&
	       a->lmc == b->lmc && a->kind == b->kind &&
	       (a->kind != ROUTE_HOST || a->rate_mbps == b->rate_mbps);
}

static bool is_alike(const struct route_graph *a, const struct route_graph *b, bool may_lack_cables)
{
	if (a->num_switches != b->num_switches || a->num_ports != b->num_ports ||
	    a->num_end_ports != b->num_end_ports)
		return false;
	for (uint32_t i = 0; i < a->num_switches; i++)
		if (a->switches[i].guid != b->switches[i].guid ||
		    a->switches[i].num_ports != b->switches[i].num_ports ||
		    a->switches[i].unwritable != b->switches[i].unwritable)
			return false;
	for (uint32_t i = 0; i < a->num_ports; i++)
		if (!same_cable(&a->ports[i], &b->ports[i]) &&
		    !(may_lack_cables && a->ports[i].peer == ROUTE_NONE))
			return false;
	for (uint32_t i = 0; i < a->num_end_ports; i++)
		if (!same_end(&a->end_ports[i], &b->end_ports[i]))
			return false;
	return true;
}

bool route_graph_equal(const struct route_graph *a, const struct route_graph *b)
{
	return is_alike(a, b, false);
}

bool route_graph_only_lacks_cables(const struct route_graph *graph, const struct route_graph *old)
{
	return is_alike(graph, old, true);
}
