/* Has a job compute the round's routing from what the switches hold, and keeps its history. */
#include "sm/unicast/private.h"

#include <string.h>

#include "sm/unicast/first_aid.h"
#include "sm/unicast/jobs.h"
#include "sm/unicast/preparer.h"
#include "sm/unicast/rebalancer.h"
#include "util/alloc.h"
#include "util/text.h"

#define HISTORY_BLOB "routing history"

static void compute(void *arg)
{
	struct routes *routes = arg;
	struct route_request request = {
		.graph = routes->graph,
		.policy = routes->job_policy,
		.installed = routes->installed,
		.doubts = routes->doubts,
		.intended = routes->intended,
		.basis = routes->basis,
		.history = routes->history,
		.jobs = routes->job_jobs,
		.is_foreign = routes->job_finds_foreign,
		.rebalance = routes->job_rebalances,
	};

	routes->round->result = route_compute(&request, &routes->error);
	route_tables_free(routes->installed);
	routes->installed = NULL;
}

static void release_job(struct routes *routes)
{
	route_tables_free(routes->installed);
	route_tables_free(routes->intended);
	routes->installed = routes->intended = NULL;
	free(routes->doubts.list);
	routes->doubts = (struct route_doubts){ 0 };
	route_basis_free(routes->basis);
	routes->basis = NULL;
	routes->job = NULL;
}

static void keep_history(struct routes *routes, const struct route_history *history)
{
	if (history->size == routes->history.size &&
	    (!history->size || !memcmp(history->data, routes->history.data, history->size)))
		return;
	free(routes->history.data);
	routes->history =
		(struct route_history){ xmemdup(history->data, history->size), history->size };
	store_put_blob(routes->core->store, HISTORY_BLOB, history->data, history->size);
	routes->history_changes++;
}

static uint64_t history_changes(void *arg)
{
	struct routes *routes = arg;

	return routes->history_changes;
}

static void export_history(void *arg, struct packer *out)
{
	struct routes *routes = arg;

	pack_bytes(out, routes->history.data, routes->history.size);
}

/* Routing checks the bytes when it reads them, and does without them if they are damaged. */
static int import_history(void *arg, struct unpacker *in, struct error *err)
{
	struct routes *routes = arg;

	if (routes->job)
		return error_set(err, "routes are being computed from the history");
	keep_history(routes, &(struct route_history){ (void *)in->at, in->left });
	return 0;
}

static const struct replicated_section history_section = {
	.name = HISTORY_BLOB,
	.changes = history_changes,
	.export = export_history,
	.import = import_history,
};

static void report_result(struct routes *routes)
{
	const struct route_result *result = routes->round->result;

	if (!routes->engine || strcmp(routes->engine, result->engine) != 0)
		journal(routes->core, LOG_INFO, "routed", NULL, NULL,
			"routing %u switches with the engine %s", routes->graph->num_switches,
			result->engine);
	if (result->num_steps && !routes->only_places)
		journal(routes->core, LOG_INFO, routes->job_rebalances ? "rebalanced" : "rerouted",
			NULL, NULL, "%s: writing %zu table block%s",
			routes->job_rebalances ? "rebalancing" : "rerouting", result->num_steps,
			plural(result->num_steps));
	if (result->warning[0] && strcmp(result->warning, routes->warning.text) != 0)
		journal(routes->core, LOG_WARNING, "routed", NULL, NULL, "%s", result->warning);
	routes->engine = result->engine;
	line_format(&routes->warning, "%s", result->warning);
}

static void adopt_result(struct routes *routes)
{
	report_result(routes);
	first_aid_forget(routes->first_aid);
	keep_history(routes, &routes->round->result->history);
	routes_publish(routes);
	rollout_start(routes);
}

static void on_computed(void *arg)
{
	struct routes *routes = arg;

	release_job(routes);
	routes->failure.text[0] = '\0';
	if (routes->round->result) {
		adopt_result(routes);
	} else {
		routes->failure = routes->error;
		routes_finish_round(routes);
	}
	if (routes->missed_check)
		routes_request(routes, 0);
}

/* The LFT of @graph's switch @sw in the published routing, if it has one that is long enough. */
static uint8_t *intended_lft(const struct routes *routes, const struct route_graph *graph,
			     uint32_t sw)
{
	const struct routing *routing = routes->published;
	int was = routing ? route_graph_find_switch(routing->graph, graph->switches[sw].guid) :
			    ROUTE_NONE;

	if (was == ROUTE_NONE ||
	    routing->result->tables->num_blocks <= graph->top_lid / LFT_BLOCK_SIZE)
		return NULL;
	return route_lft(routing->result->tables, was);
}

struct route_tables *routes_copy_installed(const struct routes *routes,
					   const struct route_graph *graph)
{
	struct route_tables *installed = route_tables_reserve(graph->num_switches, graph->top_lid);
	bool any = false;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		const struct node *node =
			fabric_find_node(subnet_fabric(routes->subnet), graph->switches[sw].guid);
		const struct table *table = node && managed(node) ? managed(node)->table : NULL;
		uint8_t *intended = intended_lft(routes, graph, sw);

		any |= table && table_is_in_use(table);
		if (table && intended && table_holds(table, intended, installed->num_blocks)) {
			installed->lfts[sw] = intended;
			continue;
		}
		memset(route_lft(installed, sw), LFT_NO_PORT, route_lft_size(installed));
		if (table)
			table_copy(table, route_lft(installed, sw), installed->num_blocks);
	}
	if (any)
		return installed;
	route_tables_free(installed);
	return NULL;
}

static void announce_policy(struct routes *routes)
{
	const char *choice = route_policy_describe(routes->job_policy);

	if (*choice && strcmp(choice, routes->choice.text) != 0)
		log_info("%s", choice);
	line_format(&routes->choice, "%s", choice);
}

/* The installed tables without what first aid or other programs have written; or NULL. */
static struct route_tables *as_last_routed(const struct routes *routes)
{
	const struct route_graph *graph = routes->graph;
	struct route_tables *intended = NULL;

	if (routes->installed && first_aid_has_written(routes->first_aid)) {
		intended = route_tables_copy(routes->installed);
		first_aid_take_back(routes->first_aid, intended);
	}
	for (uint32_t sw = 0; routes->installed && sw < graph->num_switches; sw++) {
		const struct table *table = routes_table_at(routes, sw);
		const uint8_t *lft =
			table && table_has_drifted(table) && !graph->switches[sw].unwritable ?
				intended_lft(routes, graph, sw) :
				NULL;

		if (!lft)
			continue;
		if (!intended)
			intended = route_tables_copy(routes->installed);
		memcpy(route_lft(intended, sw), lft, route_lft_size(intended));
	}
	return intended;
}

/* A target is for the fabric as it was. If that has changed, the rebalancer looks again. */
static void choose_intended(struct routes *routes)
{
	struct route_tables *target = routes->target;

	routes->target = NULL;
	routes->job_rebalances = routes->rebalance;
	if (target && !routes->rebalance && routes->installed &&
	    route_graph_equal(routes->graph, routes->published->graph)) {
		routes->intended = target;
		routes->job_rebalances = true;
	} else {
		route_tables_free(target);
		routes->intended = routes->rebalance ? NULL : as_last_routed(routes);
	}
	routes->rebalance = false;
	routes->only_places &= !routes->job_rebalances;
	rebalancer_note_round(routes->rebalancer, routes->job_rebalances);
}

static bool has_foreign_table(const struct routes *routes)
{
	for (uint32_t sw = 0; sw < routes->graph->num_switches; sw++)
		if (routes_table_at(routes, sw) && table_is_foreign(routes_table_at(routes, sw)))
			return true;
	return false;
}

static void list_doubts(struct routes *routes)
{
	const struct route_graph *graph = routes->graph;

	for (uint32_t sw = 0; routes->installed && sw < graph->num_switches; sw++)
		if (graph->switches[sw].unwritable && routes_table_at(routes, sw))
			table_list_doubts(routes_table_at(routes, sw),
					  routes->installed->num_blocks, sw, &routes->doubts);
}

void computation_start(struct routes *routes)
{
	routes->job_finds_foreign = has_foreign_table(routes);
	routes->basis = preparer_take_basis(routes->preparer);
	routes->installed = routes_copy_installed(routes, routes->graph);
	list_doubts(routes);
	route_policy_free(routes->job_policy);
	routes->job_policy = route_policy_hold(core_route_policy(routes->core));
	routes->packet_life_time = routes->core->config->packet_life_time;
	announce_policy(routes);
	choose_intended(routes);
	routes->job_jobs = jobs_take(
		routes->jobs,
		routes->published && !route_graph_equal(routes->graph, routes->published->graph));
	log_debug("computing routes for %u switches, of which %u cannot be written, and %u ports",
		  routes->graph->num_switches, routes->graph->num_unwritable,
		  routes->graph->num_end_ports);
	routes->phase = PHASE_COMPUTE;
	routes->job = job_start(routes->core->loop, compute, on_computed, routes);
}

void computation_cancel(struct routes *routes)
{
	if (routes->job)
		job_cancel(routes->job);
	release_job(routes);
}

void computation_init(struct routes *routes)
{
	core_restore_section(routes->core, &history_section, routes);
}
