/* The rounds in which tables are computed and written. */
#include "sm/routes/routes.h"

#include <string.h>

#include "sm/review.h"
#include "sm/routes/table.h"
#include "util/alloc.h"
#include "util/text.h"

#define HISTORY_BLOB "routing history"

/* Steps queued at once. Those that move working routes go in small batches, with a pause. */
#define BATCH_STEPS	  4096
#define PACED_BATCH_STEPS 128
#define PACED_PAUSE	  (10 * NS_PER_MS)

/* Lifetimes are 4.096 us * 2^n, and unlimited above this. */
#define LIFETIME_UNIT_NS UINT64_C(4096)
#define LIFETIME_MAX	 19

enum phase {
	PHASE_IDLE,
	PHASE_READ,
	PHASE_COMPUTE,
	PHASE_FILL,
	PHASE_CABLES,
	PHASE_PAUSE,
	PHASE_WAVES,
	PHASE_COMPLETE,
};

struct routes {
	struct manager *sm;
	struct timer check, hold_down, proceed, pause;
	enum phase phase;
	int pending;
	bool forced, rebalance;
	bool missed_check;	  /* the fabric may have changed while the job ran */
	struct route_plan *round; /* the last that began; it has a result once it is computed */
	const struct route_graph *graph; /* the round's */
	const struct route_plan *published;
	struct routes_watcher *watchers;
	bool written;
	struct route_history history;
	/* While the job runs it has these, the graph and the history to itself. */
	struct job *job;
	struct route_tables *installed;
	struct error error;
	bool job_rebalances;
	/* The round's progress. */
	unsigned plan; /* counts results */
	uint32_t ready_switches;
	size_t wave, step;
	bool opened; /* hosts that waited for this plan have been let in */
	const char *engine;
	struct error warning, failure;
};

static struct node *switch_at(const struct routes *routes, uint32_t sw)
{
	struct node *node = fabric_find_node(routes->sm->fabric, routes->graph->switches[sw].guid);

	return node && node_is_switch(node) && managed(node) ? node : NULL;
}

static struct table *table_at(const struct routes *routes, uint32_t sw)
{
	struct node *node = switch_at(routes, sw);

	return node ? managed(node)->table : NULL;
}

static void enter(struct routes *routes, enum phase phase)
{
	routes->phase = phase;
	timer_start(&routes->proceed, 0);
}

static void end_round(struct routes *routes)
{
	for (uint32_t sw = 0; routes->graph && sw < routes->graph->num_switches; sw++)
		if (table_at(routes, sw))
			table_stop(table_at(routes, sw));
	timer_stop(&routes->pause);
	routes->phase = PHASE_IDLE;
	review_touch(routes->sm->review);
}

static void publish(struct routes *routes)
{
	bool had_lanes = routes->published && routes->published->result->lanes;

	route_plan_release(routes->published);
	routes->published = route_plan_hold(routes->round);
	routes->written = false;
	for (struct routes_watcher *watcher = routes->watchers; watcher; watcher = watcher->next)
		if (watcher->planned)
			watcher->planned(watcher->arg);
	if (!had_lanes && !routes->published->result->lanes)
		return;
	for_each_node(node, routes->sm->fabric)
		if (managed(node))
			ports_step_node(node);
}

/* No more of the published plan is going to be written. */
static void finish_round(struct routes *routes)
{
	end_round(routes);
	if (routes->written || !routes->published)
		return;
	routes->written = true;
	for (struct routes_watcher *watcher = routes->watchers; watcher; watcher = watcher->next)
		if (watcher->written)
			watcher->written(watcher->arg);
}

static void begin_round(struct routes *routes, struct route_graph *graph)
{
	end_round(routes);
	route_plan_release(routes->round);
	routes->round = route_plan_create(graph);
	routes->graph = graph;
	routes->forced = false;
	if (!graph->num_switches) {
		routes->round->result =
			route_compute(&(struct route_request){ .graph = graph }, &routes->error);
		publish(routes);
		finish_round(routes);
	}
	if (!graph->num_ends)
		return;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (table_at(routes, sw))
			table_read(table_at(routes, sw), graph->top_lid / LFT_BLOCK_SIZE + 1);
	enter(routes, PHASE_READ);
}

static void check_fabric(void *arg)
{
	struct routes *routes = arg;
	struct route_graph *graph;
	uint64_t recheck_ns;

	routes->missed_check = routes->phase == PHASE_COMPUTE;
	if (!routes->sm->writing || routes->missed_check)
		return;
	graph = routes_graph_build(routes->sm, &recheck_ns);
	if (recheck_ns)
		timer_start(&routes->hold_down, recheck_ns);
	if (routes->forced || !routes->graph || !route_graph_equal(graph, routes->graph)) {
		begin_round(routes, graph);
		return;
	}
	route_graph_free(graph);
	routes_poke(routes);
	review_touch(routes->sm->review);
}

static void compute(void *arg)
{
	struct routes *routes = arg;
	struct route_request request = {
		.graph = routes->graph,
		.policy = routes->sm->policy,
		.installed = routes->installed,
		.history = routes->history,
		.rebalance = routes->job_rebalances,
	};

	routes->round->result = route_compute(&request, &routes->error);
	route_tables_free(routes->installed);
	routes->installed = NULL;
}

static void keep_history(struct routes *routes, const struct route_history *history)
{
	if (history->size == routes->history.size &&
	    (!history->size || !memcmp(history->data, routes->history.data, history->size)))
		return;
	free(routes->history.data);
	routes->history =
		(struct route_history){ xmemdup(history->data, history->size), history->size };
	store_put_blob(routes->sm->store, HISTORY_BLOB, history->data, history->size);
}

/* The lease that @end was made from, if it is still the same. */
static struct lease *lease_of(const struct routes *routes, const struct route_end *end)
{
	struct lease *lease = lid_table_find(routes->sm->lids, end->guid);

	return lease && lease->record.lid == end->lid && lease->record.switch_port == end->port &&
			       lease->record.switch_guid == routes->graph->switches[end->sw].guid ?
		       lease :
		       NULL;
}

static void report_result(struct routes *routes)
{
	const struct route_result *result = routes->round->result;
	struct manager *sm = routes->sm;

	if (!routes->engine || strcmp(routes->engine, result->engine) != 0)
		journal(sm, LOG_INFO, "routed", NULL, NULL,
			"routing %u switches with the engine %s", routes->graph->num_switches,
			result->engine);
	if (result->num_steps)
		journal(sm, LOG_INFO, "rerouted", NULL, NULL, "%s: writing %zu table block%s",
			routes->job_rebalances ? "rebalancing" : "rerouting", result->num_steps,
			plural(result->num_steps));
	if (result->warning[0] && strcmp(result->warning, routes->warning.text) != 0)
		journal(sm, LOG_WARNING, "routed", NULL, NULL, "%s", result->warning);
	routes->engine = result->engine;
	error_format(&routes->warning, "%s", result->warning);
}

static void adopt_result(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	report_result(routes);
	keep_history(routes, &routes->round->result->history);
	routes->plan++;
	for (uint32_t i = 0; i < graph->num_ends; i++) {
		struct lease *lease = lease_of(routes, &graph->ends[i]);

		if (!lease)
			continue;
		lease->routed &= lease->plan == routes->plan - 1;
		lease->plan = routes->plan;
	}
	routes->ready_switches = routes->wave = routes->step = 0;
	routes->opened = false;
	publish(routes);
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (table_at(routes, sw))
			table_prepare(table_at(routes, sw),
				      route_row(routes->round->result->tables, sw));
	enter(routes, PHASE_FILL);
}

static void on_computed(void *arg)
{
	struct routes *routes = arg;

	routes->job = NULL;
	routes->failure.text[0] = '\0';
	if (routes->round->result) {
		adopt_result(routes);
	} else {
		routes->failure = routes->error;
		finish_round(routes);
	}
	if (routes->missed_check)
		routes_request(routes, 0);
}

static void start_computing(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;
	struct route_tables *installed = route_tables_create(graph->num_switches, graph->top_lid);
	bool any = false;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (table_at(routes, sw))
			any |= table_copy(table_at(routes, sw), route_row(installed, sw),
					  installed->num_blocks);
	if (!any)
		route_tables_free(installed);
	routes->installed = any ? installed : NULL;
	routes->job_rebalances = routes->rebalance;
	routes->rebalance = false;
	routes->phase = PHASE_COMPUTE;
	routes->job = job_start(routes->sm->loop, compute, on_computed, routes);
}

/* Not in this round, at least. */
static bool is_hopeless(const struct port *port)
{
	return routes_port_is_stuck(port) || !managed(port->node) ||
	       !table_is_usable(managed(port->node)->table);
}

/* A route over a cable that is not Active yet would drop what it carries. */
static bool cables_are_ready(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	for (; routes->ready_switches < graph->num_switches; routes->ready_switches++) {
		const struct node *node = switch_at(routes, routes->ready_switches);

		if (!node)
			continue;
		for_each_external_port(port, node) {
			if (route_next_switch(graph, routes->ready_switches, port->num) ==
			    ROUTE_NONE)
				continue;
			if (port->info.state != PORT_ACTIVE && port_is_trunk(port) &&
			    !is_hopeless(port) && !is_hopeless(port->peer))
				return false;
		}
	}
	return true;
}

static void open_to_hosts(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	if (routes->opened)
		return;
	routes->opened = true;
	for (uint32_t i = 0; i < graph->num_ends; i++) {
		struct lease *lease = lease_of(routes, &graph->ends[i]);
		struct port *port;

		if (!lease || routes_reach(routes, lease))
			continue;
		lease->plan = routes->plan;
		lease->routed = true;
		port = fabric_find_port(routes->sm->fabric, lease->record.port_guid);
		if (port && port->peer) {
			ports_step(port);
			ports_step(port->peer);
		}
	}
}

static bool only_paced_waves_left(const struct routes *routes)
{
	for (size_t i = routes->wave; i < routes->round->result->num_waves; i++)
		if (!routes->round->result->waves[i].paced)
			return false;
	return true;
}

static bool any_switch_is_behind(const struct routes *routes, bool by_refusal)
{
	unsigned refusal;

	for (uint32_t sw = 0; routes->graph && sw < routes->graph->num_switches; sw++)
		if (table_at(routes, sw) && table_is_behind(table_at(routes, sw), &refusal) &&
		    (refusal || !by_refusal))
			return true;
	return false;
}

static void complete_tables(struct routes *routes)
{
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		if (table_at(routes, sw))
			table_complete(table_at(routes, sw),
				       route_row(routes->round->result->tables, sw));
	enter(routes, PHASE_COMPLETE);
}

static void send_batch(void *arg)
{
	struct routes *routes = arg;
	const struct route_result *result = routes->round->result;
	const struct route_wave *wave = &result->waves[routes->wave];
	size_t end = routes->step + (wave->paced ? PACED_BATCH_STEPS : BATCH_STEPS);

	for (; routes->step < MIN(end, wave->num_steps); routes->step++) {
		const struct route_step *step = &result->steps[wave->first_step + routes->step];
		struct table *table = table_at(routes, step->sw);

		if (table)
			table_apply(table, step, route_row(result->tables, step->sw));
	}
	if (routes->step == wave->num_steps) {
		routes->wave++;
		routes->step = 0;
	}
	enter(routes, PHASE_WAVES);
}

static void next_batch(struct routes *routes)
{
	const struct route_wave *wave;
	uint64_t pause = 0;

	if (only_paced_waves_left(routes))
		open_to_hosts(routes);
	if (routes->wave == routes->round->result->num_waves) {
		complete_tables(routes);
		return;
	}
	/* The order is safe only if every switch keeps to it. A repair is worth that risk. */
	if (routes->opened && any_switch_is_behind(routes, false)) {
		finish_round(routes);
		return;
	}
	wave = &routes->round->result->waves[routes->wave];
	if (wave->paced && (routes->wave || routes->step))
		pause = PACED_PAUSE;
	if (wave->drain && !routes->step)
		pause = LIFETIME_UNIT_NS << MIN(routes->sm->config->packet_life_time, LIFETIME_MAX);
	routes->phase = PHASE_PAUSE;
	timer_start(&routes->pause, pause);
}

static void proceed(void *arg)
{
	struct routes *routes = arg;

	if (routes->pending)
		return;
	if (routes->phase == PHASE_FILL)
		routes->phase = PHASE_CABLES;
	if (routes->phase == PHASE_READ)
		start_computing(routes);
	else if (routes->phase == PHASE_WAVES ||
		 (routes->phase == PHASE_CABLES && cables_are_ready(routes)))
		next_batch(routes);
	else if (routes->phase == PHASE_COMPLETE)
		finish_round(routes);
}

struct routes *routes_create(struct manager *sm)
{
	struct blob_record stored = store_load_blob(sm->store, HISTORY_BLOB);
	struct routes *routes = xcalloc(1, sizeof(*routes));

	routes->sm = sm;
	routes->history = (struct route_history){ stored.data, stored.size };
	timer_init(&routes->check, sm->loop, check_fabric, routes);
	timer_init(&routes->hold_down, sm->loop, check_fabric, routes);
	timer_init(&routes->proceed, sm->loop, proceed, routes);
	timer_init(&routes->pause, sm->loop, send_batch, routes);
	return routes;
}

void routes_reset(struct routes *routes)
{
	if (routes->job)
		job_cancel(routes->job);
	routes->job = NULL;
	route_tables_free(routes->installed);
	routes->installed = NULL;
	end_round(routes);
	route_plan_release(routes->round);
	route_plan_release(routes->published);
	routes->published = routes->round = NULL;
	routes->graph = NULL;
	routes->written = false;
	routes->plan += 2; /* no lease is in the last plan, or the one before the next */
	routes->engine = NULL;
	routes->warning.text[0] = routes->failure.text[0] = '\0';
	timer_stop(&routes->check);
	timer_stop(&routes->hold_down);
	timer_stop(&routes->proceed);
}

void routes_destroy(struct routes *routes)
{
	routes_reset(routes);
	free(routes->history.data);
	free(routes);
}

void routes_request(struct routes *routes, uint64_t delay_ns)
{
	timer_start_within(&routes->check, delay_ns);
}

void routes_force(struct routes *routes, bool rebalance)
{
	routes->forced = true;
	routes->rebalance |= rebalance;
	routes_request(routes, 0);
}

void routes_retry(struct routes *routes)
{
	if (routes->phase == PHASE_IDLE && any_switch_is_behind(routes, true))
		routes_force(routes, false);
}

void routes_poke(struct routes *routes)
{
	if (routes->phase == PHASE_CABLES)
		timer_start_within(&routes->proceed, 0);
}

const struct route_plan *routes_plan(const struct routes *routes)
{
	return routes->published;
}

void routes_watch(struct routes *routes, struct routes_watcher *watcher)
{
	watcher->next = routes->watchers;
	routes->watchers = watcher;
}

void routes_unwatch(struct routes *routes, struct routes_watcher *watcher)
{
	struct routes_watcher **link = &routes->watchers;

	while (*link != watcher)
		link = &(*link)->next;
	*link = watcher->next;
}

bool routes_are_written(const struct routes *routes)
{
	return routes->written;
}

unsigned routes_master_sl(const struct routes *routes, const struct port *port)
{
	const struct port *origin = routes->sm->fabric->origin;
	unsigned sl;

	return origin && route_plan_sl(routes->published, port, origin, &sl) ? sl : 0;
}

void routes_add_pending(struct routes *routes, int change)
{
	routes->pending += change;
	if (change && !routes->pending)
		timer_start_within(&routes->proceed, 0);
}

bool routes_are_idle(const struct routes *routes)
{
	return routes->phase == PHASE_IDLE && !timer_pending(&routes->check);
}

bool routes_reach(const struct routes *routes, const struct lease *lease)
{
	return lease->routed && lease->plan == routes->plan;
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
