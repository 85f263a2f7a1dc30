/* Decides when a round is needed, reads its tables, and publishes the routing. */
#include "sm/unicast/private.h"

#include "sm/unicast/first_aid.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/preparer.h"
#include "sm/unicast/rebalancer.h"
#include "util/alloc.h"

/* How long a repair waits for the rest of a fault to be seen, if discovery is not done sooner. */
#define REPAIR_DELAY (50 * NS_PER_MS)
/* About what a repair takes for which nothing has been prepared. */
#define WHOLE_REPAIR_PER_NODE (15 * NS_PER_US)
/* How long a round waits to learn whether a write without a reply has arrived. */
#define DOUBT_PATIENCE (2 * NS_PER_SEC)
#define DOUBT_POLL     (10 * NS_PER_MS)

struct node *routes_switch_at(const struct routes *routes, uint32_t sw)
{
	struct node *node =
		fabric_find_node(subnet_fabric(routes->subnet), routes->graph->switches[sw].guid);

	return node && node_is_switch(node) && managed(node) ? node : NULL;
}

struct table *routes_table_at(const struct routes *routes, uint32_t sw)
{
	struct node *node = routes_switch_at(routes, sw);

	return node ? managed(node)->table : NULL;
}

void routes_enter(struct routes *routes, enum phase phase)
{
	routes->phase = phase;
	timer_start(&routes->proceed, 0);
}

static void end_round(struct routes *routes)
{
	for (uint32_t sw = 0; routes->graph && sw < routes->graph->num_switches; sw++)
		if (routes_table_at(routes, sw))
			table_stop(routes_table_at(routes, sw));
	first_aid_stop(routes->first_aid);
	routes->phase = PHASE_IDLE;
	core_post(routes->core, CHANGE_STATUS);
}

/* An end port that stays where it was keeps its routes through the change. */
static void carry_over_routed(struct routes *routes)
{
	const struct route_graph *old = routes->published ? routes->published->graph : NULL,
				 *new = routes->graph;
	bool *is_routed = xcalloc(new->num_end_ports, sizeof(*is_routed));

	for (uint32_t i = 0, was = 0; old && i < new->num_end_ports &&was < old->num_end_ports;) {
		const struct route_end_port *a = &old->end_ports[was], *b = &new->end_ports[i];

		is_routed[i] = a->guid == b->guid && routes->is_routed[was] && a->lid == b->lid &&
			       a->port == b->port &&
			       old->switches[a->sw].guid == new->switches[b->sw].guid;
		was += a->guid <= b->guid;
		i += b->guid <= a->guid;
	}
	free(routes->is_routed);
	routes->is_routed = is_routed;
}

void routes_publish(struct routes *routes)
{
	bool had_vls = routes->published && routes->published->result->vls;

	carry_over_routed(routes);
	routing_release(routes->published);
	routes->published = routing_hold(routes->round);
	routes->written = false;
	rebalancer_note_routing(routes->rebalancer);
	core_post(routes->core, CHANGE_ROUTES_COMPUTED, .routing = routes->published);
	if (!had_vls && !routes->published->result->vls)
		return;
	subnet_touch_all(routes->subnet);
	for_each_node(node, subnet_fabric(routes->subnet))
		if (managed(node))
			ports_step_node(node);
}

void routes_note_written(struct routes *routes)
{
	if (routes->written || !routes->published)
		return;
	routes->written = true;
	core_post(routes->core, CHANGE_ROUTES_WRITTEN);
}

void routes_finish_round(struct routes *routes)
{
	end_round(routes);
	for (uint32_t sw = 0; routes->round->result && sw < routes->graph->num_switches; sw++)
		if (routes_table_at(routes, sw))
			table_borrow(routes_table_at(routes, sw), routes->round, sw);
	rollout_step_cables(routes);
	if (routes->rollout.whole ||
	    (routes->published && routes->published->result->tree_fits_throughout))
		routes_note_written(routes);
	rebalancer_note_end(routes->rebalancer, routes->rollout.whole);
	preparer_note_end(routes->preparer);
	jobs_note_end(routes->jobs);
}

void routes_start_over(struct routes *routes)
{
	end_round(routes);
	routes_force(routes, false);
}

static void read_tables(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (routes_table_at(routes, sw) && !graph->switches[sw].unwritable)
			table_read(routes_table_at(routes, sw),
				   graph->top_lid / LFT_BLOCK_SIZE + 1);
	routes_enter(routes, PHASE_READ);
}

static void begin_round(struct routes *routes, struct route_graph *graph, bool only_places)
{
	end_round(routes);
	routes->only_places = only_places;
	rollout_clear(routes);
	routing_release(routes->round);
	routes->round = routing_create(graph);
	routes->graph = graph;
	routes->forced = routes->retrying = false;
	if (!graph->num_switches) {
		routes->round->result =
			route_compute(&(struct route_request){ .graph = graph }, &routes->error);
		routes_publish(routes);
		routes->rollout.whole = true;
		routes_finish_round(routes);
	}
	if (!graph->num_end_ports)
		return;
	if (first_aid_begin(routes->first_aid))
		routes_enter(routes, PHASE_FIRST_AID);
	else
		read_tables(routes);
}

/* An avoided cable may come and go unheeded, unless old entries that lead into it hold it back. */
static bool finds_leftovers(const struct routes *routes, const struct route_graph *graph)
{
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			uint32_t at = graph->switches[sw].first_port + port;

			if (graph->ports[at].avoided && !routes->graph->ports[at].avoided &&
			    routes_table_at(routes, sw) &&
			    table_has_port(routes_table_at(routes, sw), port))
				return true;
		}
	return false;
}

/* A repair that has to be done again costs more than waiting as long for the rest of the fault. */
static bool awaits_discovery(struct routes *routes)
{
	uint64_t waited = loop_now(routes->core->loop) - routes->fault_seen_at;
	uint64_t patience = WHOLE_REPAIR_PER_NODE * subnet_fabric(routes->subnet)->num_nodes;

	if (waited >= patience || subnet_is_idle(routes->subnet))
		return false;
	timer_start(&routes->check, patience - waited);
	return true;
}

static bool may_yet_read_doubtful_table(const struct routes *routes)
{
	if (!routes->graph || !subnet_has_unproven_failures(routes->subnet))
		return false;
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++) {
		const struct node *node = routes_switch_at(routes, sw);

		if (node && discovery_failure_is_unproven(node) &&
		    table_has_doubts(managed(node)->table))
			return true;
	}
	return false;
}

/*
 * A reply is often lost in another switch, and then the write has arrived. Routes that went by the
 * old entries could close a credit loop with the new ones.
 */
static bool awaits_doubtful_table(struct routes *routes)
{
	uint64_t now = loop_now(routes->core->loop);

	if (!may_yet_read_doubtful_table(routes)) {
		routes->doubts_awaited_until = 0;
		return false;
	}
	if (!routes->doubts_awaited_until)
		routes->doubts_awaited_until = now + DOUBT_PATIENCE;
	if (now >= routes->doubts_awaited_until)
		return false;
	timer_start(&routes->check, DOUBT_POLL);
	return true;
}

static void check_fabric(void *arg)
{
	struct routes *routes = arg;
	struct route_graph *graph;

	routes->missed_check = routes->phase == PHASE_COMPUTE;
	core_post(routes->core, CHANGE_STATUS);
	if (!core_may_write(routes->core) || routes->missed_check || awaits_doubtful_table(routes))
		return;
	graph = preparer_take_graph(routes->preparer);
	if (!graph && awaits_discovery(routes))
		return;
	if (!graph)
		graph = routes_graph_build(routes, NULL);
	if (routes->forced || !routes->graph || !route_graph_equal(graph, routes->graph) ||
	    finds_leftovers(routes, graph)) {
		begin_round(routes, graph, false);
		return;
	}
	if (routes->phase == PHASE_IDLE && graph->num_switches && jobs_want_round(routes->jobs)) {
		begin_round(routes, graph, routes_are_whole(routes));
		return;
	}
	preparer_keep_graph(routes->preparer, graph);
	routes_poke(routes);
}

static bool is_in_place(const struct lid_assignment *assignment, const struct route_graph *graph,
			const struct route_end_port *end)
{
	return assignment && assignment->record.lid == end->lid &&
	       assignment->record.switch_port == end->port &&
	       assignment->record.switch_guid == graph->switches[end->sw].guid;
}

struct lid_assignment *routes_assignment_of(const struct routes *routes,
					    const struct route_end_port *end)
{
	struct lid_assignment *assignment = lid_table_find(subnet_lids(routes->subnet), end->guid);

	return is_in_place(assignment, routes->graph, end) ? assignment : NULL;
}

static bool graph_is_stale(const struct routes *routes)
{
	struct route_graph *graph = routes_graph_build(routes, NULL);
	bool equal = route_graph_equal(graph, routes->graph);

	route_graph_free(graph);
	return !equal;
}

/* A switch that has gone, or could not be read, would be taken to hold what it does not. */
static bool reading_fell_short(const struct routes *routes)
{
	bool doubtful = false;
	unsigned refusal;

	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++) {
		const struct table *table = routes_table_at(routes, sw);
		bool unread = !table || (!routes->graph->switches[sw].unwritable &&
					 table_is_behind(table, &refusal));

		if (unread && table && table_is_in_use(table))
			return true;
		doubtful |= unread;
	}
	return doubtful && graph_is_stale(routes);
}

static void proceed(void *arg)
{
	struct routes *routes = arg;

	if (routes->pending)
		return;
	if (routes->phase == PHASE_FIRST_AID && first_aid_proceed(routes->first_aid))
		routes_enter(routes, PHASE_FIRST_AID);
	else if (routes->phase == PHASE_FIRST_AID)
		read_tables(routes);
	else if (routes->phase == PHASE_READ && reading_fell_short(routes))
		routes_start_over(routes);
	else if (routes->phase == PHASE_READ)
		computation_start(routes);
	else if (routes->phase >= PHASE_FILL && !routes->is_held)
		rollout_proceed(routes);
}

void routes_init(struct routes *routes)
{
	computation_init(routes);
	timer_init(&routes->check, routes->core->loop, check_fabric, routes);
	timer_init(&routes->proceed, routes->core->loop, proceed, routes);
	rollout_init(routes);
	routes->jobs = jobs_create(routes);
	rebalancer_create(routes);
	routes->preparer = preparer_create(routes);
	routes->first_aid = first_aid_create(routes);
}

void routes_reset(struct routes *routes)
{
	computation_cancel(routes);
	route_basis_free(preparer_take_basis(routes->preparer));
	preparer_drop_graph(routes->preparer);
	end_round(routes);
	rollout_clear(routes);
	routing_release(routes->round);
	routing_release(routes->published);
	routes->published = routes->round = NULL;
	routes->graph = NULL;
	route_tables_free(routes->target);
	routes->target = NULL;
	rebalancer_forget(routes->rebalancer);
	jobs_forget(routes->jobs);
	first_aid_forget(routes->first_aid);
	routes->written = false;
	routes->doubts_awaited_until = 0;
	routes->engine = NULL;
	routes->warning.text[0] = routes->failure.text[0] = '\0';
	timer_stop(&routes->check);
	timer_stop(&routes->proceed);
}

void routes_release(struct routes *routes)
{
	routes_reset(routes);
	first_aid_destroy(routes->first_aid);
	preparer_destroy(routes->preparer);
	rebalancer_destroy(routes->rebalancer);
	jobs_destroy(routes->jobs);
	route_policy_free(routes->job_policy);
	free(routes->history.data);
	free(routes->is_routed);
	node_sum_clear(&routes->idle_cables);
}

void routes_note_master(struct routes *routes, bool is_weft)
{
	routes->follows_another = !is_weft;
}

void routes_request_for_touched(struct routes *routes, uint64_t delay_ns)
{
	timer_start_within(&routes->check, delay_ns);
}

void routes_request_repair(struct routes *routes)
{
	if (!timer_pending(&routes->check))
		routes->fault_seen_at = loop_now(routes->core->loop);
	routes_request_for_touched(routes, REPAIR_DELAY);
}

void routes_request_placement(struct routes *routes)
{
	if (routes->phase == PHASE_IDLE && routes->graph)
		routes_request_for_touched(routes, 0);
}

void routes_request(struct routes *routes, uint64_t delay_ns)
{
	preparer_drop_graph(routes->preparer);
	routes_request_for_touched(routes, delay_ns);
}

void routes_force(struct routes *routes, bool rebalance)
{
	routes->forced = true;
	routes->rebalance |= rebalance;
	routes_request(routes, 0);
}

void routes_move_to(struct routes *routes, struct route_tables *tables)
{
	route_tables_free(routes->target);
	routes->target = tables;
	routes_force(routes, !tables);
}

void routes_retry(struct routes *routes)
{
	if (routes->phase != PHASE_IDLE || !routes->graph)
		return;
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		routes->retrying |= routes_table_at(routes, sw) &&
				    table_has_refused(routes_table_at(routes, sw));
	if (routes->retrying)
		routes_force(routes, false);
}

void routes_poke(struct routes *routes)
{
	if (routes->phase == PHASE_CABLES)
		timer_start_within(&routes->proceed, 0);
}

const struct routing *routes_current(const struct routes *routes)
{
	return routes->published;
}

bool routes_are_written(const struct routes *routes)
{
	return routes->written;
}

bool routes_are_whole(const struct routes *routes)
{
	return routes->rollout.whole;
}

void routes_add_pending(struct routes *routes, int change)
{
	routes->pending += change;
	if (change && !routes->pending)
		timer_start_within(&routes->proceed, 0);
}

void routes_hold(struct routes *routes, bool is_held)
{
	if (routes->is_held && !is_held && !routes->pending)
		timer_start_within(&routes->proceed, 0);
	routes->is_held = is_held;
}

bool routes_are_idle(const struct routes *routes)
{
	return routes->phase == PHASE_IDLE && !timer_pending(&routes->check);
}

bool routes_reach(void *arg, const struct port *end)
{
	const struct routes *routes = arg;
	const struct route_graph *graph = routes->published ? routes->published->graph : NULL;
	int index = graph ? route_graph_find_end_port(graph, end->guid) : ROUTE_NONE;

	return index != ROUTE_NONE && routes->is_routed[index] &&
	       is_in_place(port_assignment(end), graph, &graph->end_ports[index]);
}

const char *routes_engine(const struct routes *routes)
{
	return routes->engine;
}

const char *routes_warning(const struct routes *routes)
{
	return routes->warning.text[0] ? routes->warning.text : NULL;
}

const char *routes_failure(const struct routes *routes)
{
	return routes->failure.text[0] ? routes->failure.text : NULL;
}
