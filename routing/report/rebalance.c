/* Compares the tables with fresh ones, and relieves the busiest links until they are as good. */
#include "routing/report/rebalance.h"

#include "routing/deadlock/spanning.h"
#include "routing/deadlock/survey.h"
#include "routing/repair/history.h"
#include "routing/repair/relief.h"
#include "routing/report/metrics.h"
#include "util/alloc.h"

/* Shares of fresh tables' bandwidth. Routes move below the first, until they reach the second. */
#define WORTH_MOVING 0.99
#define GOOD_ENOUGH  0.995

/* One slow link costs a large fabric next to nothing on average, but much to those who use it. */
#define TOLERABLE_PEAK	1.25
#define WORTHWHILE_PEAK 0.9

/* With less than this share, most routes must move, and relief would only delay that. */
#define BEYOND_RELIEF 0.65

#define PASSES 8

static bool has_bandwidth(const struct route_metrics *own, const struct route_metrics *fresh,
			  double share)
{
	return own->random_bandwidth >= share * fresh->random_bandwidth &&
	       own->shift_bandwidth >= share * fresh->shift_bandwidth;
}

static bool has_peak(const struct route_metrics *own, const struct route_metrics *fresh)
{
	return (double)own->busiest_link > TOLERABLE_PEAK * (double)fresh->busiest_link;
}

/* Relief would move an alias onto the path of another. */
static bool has_aliases(const struct route_graph *graph)
{
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (graph->end_ports[i].lmc)
			return true;
	return false;
}

/* Those of the tables and of a spanning tree; NULL if they do not fit on one VL. */
static struct cdg *dependencies_in_use(const struct switch_graph *switches,
				       const struct route_tables *tables, const bool *earlier_tree)
{
	struct survey *survey = survey_create(switches->graph, tables);
	struct cdg *cdg = cdg_create(switches, switches->graph);
	bool *tree = NULL;

	survey_add_unwritable_branches(survey);
	if (cdg_admit_all(cdg, survey_dependencies(survey)))
		tree = spanning_tree_grow(switches, cdg, earlier_tree, false);
	if (!tree) {
		cdg_free(cdg);
		cdg = NULL;
	}
	survey_free(survey);
	free(tree);
	return cdg;
}

/* Returns new tables, and leaves their figures in @own. */
static struct route_tables *relieve(const struct route_request *request,
				    const struct route_metrics *fresh, struct route_metrics *own)
{
	struct route_tables *tables = route_tables_copy(request->installed);
	struct memory memory;
	struct cdg *cdg;
	struct switch_graph *switches;

	memory_load(&memory, request->graph, &request->history);
	switches = switch_graph_create(request->graph, request->policy, memory.hub);
	cdg = dependencies_in_use(switches, tables, memory.tree);
	for (int pass = 0; cdg && pass < PASSES; pass++) {
		double limit = (double)fresh->busiest_link * (1.1 - 0.1 * pass);

		if (!relief_pass(switches, cdg, tables, limit, &(struct relief_scope){ 0 }))
			continue;
		route_measure(request->graph, tables, own);
		if (has_bandwidth(own, fresh, GOOD_ENOUGH) && (!has_peak(own, fresh) || pass > 1))
			break;
	}
	cdg_free(cdg);
	switch_graph_free(switches);
	memory_release(&memory);
	return tables;
}

static struct route_advice advise(const struct route_request *request)
{
	struct route_request scratch = { .graph = request->graph, .policy = request->policy };
	struct route_metrics fresh, before, after;
	struct route_advice advice = { 0 };
	struct route_result *result;
	struct error unused;
	bool is_auto;

	result = route_compute(&scratch, &unused);
	if (!result)
		return advice;
	is_auto = !result->vls && request->policy->engine != ENGINE_MINHOP;
	route_measure(request->graph, result->tables, &fresh);
	route_result_free(result);
	route_measure(request->graph, request->installed, &before);
	advice.moves = !has_bandwidth(&before, &fresh, WORTH_MOVING);
	if (!request->graph->num_unwritable && !has_bandwidth(&before, &fresh, BEYOND_RELIEF))
		return advice;
	if ((!advice.moves && !has_peak(&before, &fresh)) || !is_auto ||
	    has_aliases(request->graph))
		return request->graph->num_unwritable ? (struct route_advice){ 0 } : advice;

	after = before;
	advice.tables = relieve(request, &fresh, &after);
	/* Fresh routes are out of reach for now, so any clear gain will do. */
	if (request->graph->num_unwritable) {
		advice.moves = !has_bandwidth(&before, &after, WORTH_MOVING);
		fresh = before;
	}
	if (has_bandwidth(&after, &fresh, advice.moves ? GOOD_ENOUGH : WORTH_MOVING) &&
	    (advice.moves ||
	     (double)after.busiest_link < WORTHWHILE_PEAK * (double)before.busiest_link)) {
		advice.moves = true;
	} else {
		route_tables_free(advice.tables);
		advice.tables = NULL;
	}
	return advice;
}

struct route_advice route_advise(const struct route_request *request)
{
	struct route_request plain = *request;
	struct route_advice advice = { 0 };
	struct route_result *ended;
	struct error unused;

	if (!request->jobs)
		return advise(request);
	plain.jobs = &(struct route_jobs){ 0 };
	ended = route_compute(&plain, &unused);
	if (ended) {
		plain.installed = ended->tables;
		plain.history = ended->history;
		advice = advise(&plain);
	}
	route_result_free(ended);
	return advice;
}
