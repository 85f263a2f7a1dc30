/* Writes one routing to the switches, and lets cables and hosts in when that is safe. */
#include "sm/unicast/private.h"

#include <string.h>

#include "util/alloc.h"

/* Steps queued at once. Those that move working routes go in small batches, with a pause. */
#define BATCH_STEPS	  4096
#define PACED_BATCH_STEPS 128
#define PACED_PAUSE	  (10 * NS_PER_MS)

/* Lifetimes are 4.096 us * 2^n, and unlimited above this. */
#define LIFETIME_UNIT_NS UINT64_C(4096)
#define LIFETIME_MAX	 19

/* Whether the switch holds what the routing takes it to hold. */
static bool keeps_up(const struct node *node)
{
	unsigned refusal;

	return managed(node) && table_is_usable(managed(node)->table) &&
	       !table_is_behind(managed(node)->table, &refusal);
}

/* Whether the round may yet send something out by @port, as to an absent host that was there. */
static bool may_write_port(const struct routes *routes, uint32_t sw, unsigned port)
{
	const struct route_result *result =
		routes->phase >= PHASE_FILL ? routes->round->result : NULL;

	return result ? memchr(route_lft(result->tables, sw), (int)port,
			       route_lft_size(result->tables)) != NULL :
			routes->phase != PHASE_IDLE;
}

/* A cable that the routing has may carry whatever the routing allows for, and any other nothing. */
static bool end_is_safe(const struct routes *routes, const struct port *port)
{
	const struct route_graph *graph = routes->graph;
	int sw = route_graph_find_switch(graph, port->node->guid);
	const struct route_port *cable;

	if (sw == ROUTE_NONE || port->num > graph->switches[sw].num_ports || !keeps_up(port->node))
		return false;
	cable = &graph->ports[graph->switches[sw].first_port + port->num];
	if (cable->peer == ROUTE_NONE)
		return !table_has_port(managed(port->node)->table, port->num) &&
		       !may_write_port(routes, sw, port->num);
	return routes->rollout.cables_let_in && cable->peer_port == port->peer->num &&
	       graph->switches[cable->peer].guid == port->peer->node->guid;
}

bool rollout_holds_cable(const struct routes *routes, const struct port *port)
{
	return port_is_isl(port) &&
	       !(routes->graph && end_is_safe(routes, port) && end_is_safe(routes, port->peer));
}

static uintptr_t count_idle_cables(const struct node *node)
{
	uintptr_t count = 0;

	for_each_external_port(port, node)
		count += port->info.state != PORT_ACTIVE && port_is_isl(port);
	return count;
}

static bool has_idle_cables(struct routes *routes)
{
	return node_sum_update(&routes->idle_cables, routes->subnet, count_idle_cables);
}

void rollout_step_cables(struct routes *routes)
{
	if (!has_idle_cables(routes))
		return;
	for (uint32_t sw = 0; routes->graph && sw < routes->graph->num_switches; sw++) {
		struct node *node = routes_switch_at(routes, sw);

		if (!node)
			continue;
		for_each_external_port(port, node)
			if (port->info.state != PORT_ACTIVE && port_is_isl(port))
				ports_step(port);
	}
}

/* Not in this round, at least. */
static bool is_hopeless(const struct routes *routes, const struct port *port)
{
	return routes_port_is_stuck(port) || routes_port_is_stuck(port->peer) ||
	       rollout_holds_cable(routes, port);
}

/* A route over a cable that is not Active yet would drop what it carries. */
static bool cables_are_ready(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	if (!has_idle_cables(routes))
		return true;
	for (uint32_t *sw = &routes->rollout.ready_switches; *sw < graph->num_switches; ++*sw) {
		const struct node *node = routes_switch_at(routes, *sw);

		if (!node)
			continue;
		for_each_external_port(port, node)
			if (route_next_switch(graph, *sw, port->num) != ROUTE_NONE &&
			    port->info.state != PORT_ACTIVE && port_is_isl(port) &&
			    !is_hopeless(routes, port))
				return false;
	}
	return true;
}

static void let_cables_in(struct routes *routes)
{
	routes->rollout.cables_let_in = true;
	rollout_step_cables(routes);
	routes_enter(routes, PHASE_CABLES);
}

static void let_hosts_in(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	routes->rollout.hosts_let_in = true;
	for (uint32_t i = 0; i < graph->num_end_ports; i++) {
		struct lid_assignment *assignment =
			routes_assignment_of(routes, &graph->end_ports[i]);
		struct port *port;

		if (!assignment || routes->is_routed[i])
			continue;
		routes->is_routed[i] = true;
		port = fabric_find_end(subnet_fabric(routes->subnet), assignment->record.port_guid);
		if (port && port->peer) {
			ports_step(physical_of(port)); /* other virtual ports may share the LID */
			ports_step(port->peer);
		}
	}
}

static bool only_paced_waves_left(const struct routes *routes)
{
	const struct route_result *result = routes->round->result;

	for (size_t i = routes->rollout.wave; i < result->num_waves; i++)
		if (!result->waves[i].paced)
			return false;
	return true;
}

/* The waves are safe only if every switch that forwards keeps to their order. */
static bool order_is_broken(const struct routes *routes)
{
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++) {
		const struct node *node = routes_switch_at(routes, sw);

		if (routes->rollout.has_steps[sw] &&
		    (!node || (!keeps_up(node) && table_is_in_use(managed(node)->table))))
			return true;
	}
	return false;
}

/* Working routes must not be moved onto a switch that has not got its table. */
static bool all_switches_forward(const struct routes *routes)
{
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		if (!routes_table_at(routes, sw) || !table_is_in_use(routes_table_at(routes, sw)))
			return false;
	return true;
}

static void complete_tables(struct routes *routes)
{
	const struct route_result *result = routes->round->result;

	routes->rollout.whole = result->extent == ROUTE_ALL_STEPS;
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		if (routes_table_at(routes, sw) && !routes->graph->switches[sw].unwritable)
			table_complete(routes_table_at(routes, sw),
				       routes->rollout.whole ? route_lft(result->tables, sw) :
							       NULL);
	routes_enter(routes, PHASE_COMPLETE);
}

static void send_batch(void *arg)
{
	struct routes *routes = arg;
	struct rollout *rollout = &routes->rollout;
	const struct route_result *result = routes->round->result;
	const struct route_wave *wave = &result->waves[rollout->wave];
	size_t end = rollout->step + (wave->paced ? PACED_BATCH_STEPS : BATCH_STEPS);

	for (; rollout->step < MIN(end, wave->num_steps); rollout->step++) {
		const struct route_step *step = &result->steps[wave->first_step + rollout->step];
		struct table *table = routes_table_at(routes, step->sw);

		if (table)
			table_apply(table, step,
				    route_lft(result->tables, step->sw) +
					    (size_t)step->block * LFT_BLOCK_SIZE);
	}
	if (rollout->step == wave->num_steps) {
		rollout->wave++;
		rollout->step = 0;
	}
	routes_enter(routes, PHASE_WAVES);
}

static uint64_t pause_before(const struct routes *routes, const struct route_wave *wave)
{
	if (wave->drain && !routes->rollout.step)
		return LIFETIME_UNIT_NS
		       << MIN(routes->core->config->packet_life_time, LIFETIME_MAX);
	/* A job is waiting, and each entry moves only the traffic from one switch to one port. */
	if (routes->only_places)
		return 0;
	return wave->paced && (routes->rollout.wave || routes->rollout.step) ? PACED_PAUSE : 0;
}

void rollout_proceed(struct routes *routes)
{
	const struct route_result *result = routes->round->result;
	struct rollout *rollout = &routes->rollout;
	const struct route_wave *wave =
		rollout->wave < result->num_waves ? &result->waves[rollout->wave] : NULL;

	if (routes->phase == PHASE_COMPLETE || result->extent == ROUTE_NO_STEPS) {
		routes_finish_round(routes);
		return;
	}
	if (routes->phase == PHASE_PAUSE ||
	    (routes->phase == PHASE_CABLES && !cables_are_ready(routes)))
		return;
	if (!rollout->step && order_is_broken(routes)) {
		routes_start_over(routes);
		return;
	}
	if (!rollout->cables_let_in && !(wave && wave->before_cables)) {
		let_cables_in(routes);
		return;
	}
	if (!rollout->hosts_let_in && only_paced_waves_left(routes)) {
		let_hosts_in(routes);
		if (wave && result->tree_fits_throughout)
			routes_note_written(routes);
	}
	if (!wave) {
		complete_tables(routes);
	} else if (wave->paced && !all_switches_forward(routes)) {
		routes_finish_round(routes);
	} else {
		routes->phase = PHASE_PAUSE;
		timer_start(&rollout->pause, pause_before(routes, wave));
	}
}

void rollout_start(struct routes *routes)
{
	const struct route_result *result = routes->round->result;

	routes->rollout.has_steps = xcalloc(routes->graph->num_switches, sizeof(bool));
	for (size_t i = 0; i < result->num_steps; i++)
		routes->rollout.has_steps[result->steps[i].sw] = true;
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		if (routes_table_at(routes, sw))
			table_prepare(routes_table_at(routes, sw), route_lft(result->tables, sw));
	routes_enter(routes, PHASE_FILL);
}

void rollout_init(struct routes *routes)
{
	routes->rollout = (struct rollout){ 0 };
	timer_init(&routes->rollout.pause, routes->core->loop, send_batch, routes);
}

void rollout_clear(struct routes *routes)
{
	timer_stop(&routes->rollout.pause);
	free(routes->rollout.has_steps);
	rollout_init(routes);
}
