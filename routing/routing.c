/* One run of routing: routes from scratch or repairs, then verifies and orders the writes. */
#include "routing/routing.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "routing/deadlock/spanning.h"
#include "routing/engine/fresh.h"
#include "routing/engine/jobs/pace.h"
#include "routing/engine/layered.h"
#include "routing/engine/virtual.h"
#include "routing/model/dump_read.h"
#include "routing/repair/doubts.h"
#include "routing/repair/placement.h"
#include "routing/repair/repair.h"
#include "routing/repair/undo.h"
#include "routing/repair/unseen.h"
#include "routing/update/order.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"
#include "util/rng.h"
#include "util/text.h"

struct route_basis {
	const struct route_graph *graph;
	const struct route_tables *tables;
	/* Each is NULL once a run has taken it. */
	struct route_tables *copy;
	struct survey *survey; /* of the copy */
	struct route_check *check;
};

struct run {
	const struct route_graph *graph;
	const struct route_policy *policy;
	const struct route_tables *installed; /* NULL if no switch holds anything */
	const struct route_tables *intended;  /* or NULL */
	const struct route_jobs *jobs;	      /* or NULL */
	struct route_doubts doubts;
	struct route_basis basis; /* empty unless it fits */
	unsigned top_lid;	  /* of the LFTs */
	bool rebalance;
	bool *blank, any_blank; /* by switch: its installed LFT is empty */
	struct memory memory;
	struct switch_graph *switches;
	bool vls_are_tight; /* the best balanced paths did not fit */

	/* One attempt. */
	enum route_engine engine;
	struct route_result *result;
	struct survey *installed_survey;
	struct cdg *cdg;		/* of a repair in place */
	struct route_tables *originals; /* new ones, before the jobs were placed */
	enum order_safety safety;
	bool keeps_unwritable; /* even where that leaves routes broken */
	bool from_scratch;     /* so the installed entries are nothing to return to */
};

/* Adds to the warning. */
PRINTF_LIKE(2, 3) static void warn(struct route_result *result, const char *format, ...)
{
	size_t size = sizeof(result->warning), used = strlen(result->warning);
	va_list args;

	if (used && used + 2 < size)
		used += snprintf(result->warning + used, size - used, "; ");
	va_start(args, format);
	vsnprintf(result->warning + used, size - used, format, args);
	va_end(args);
}

/* All that routing from scratch depends on. */
static uint64_t fingerprint(const struct run *run)
{
	const struct route_graph *graph = run->graph;
	const struct switch_graph *switches = run->switches;
	uint64_t hash = run->engine + 1;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		hash = mix64(mix64(hash + graph->switches[sw].guid) + switches->level[sw]);
		for_each_link(link, switches, sw)
			hash = mix64(mix64(hash + ((uint64_t)link->channel << 32 | link->back)) +
				     graph->ports[link->channel].rate_mbps);
	}
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		if (end->kind != ROUTE_VIRTUAL)
			hash = mix64(hash + ((uint64_t)end->sw << 40 | (uint64_t)end->lid << 24 |
					     end->port << 16 | end->lmc << 8 | end->kind));
	for (uint32_t i = 0; i < switches->num_hosts; i++)
		hash = mix64(hash + switches->hosts[i]);
	return hash;
}

static void release_basis(struct route_basis *basis)
{
	survey_free(basis->survey);
	route_tables_free(basis->copy);
	route_check_free(basis->check);
	*basis = (struct route_basis){ 0 };
}

static void route_from_scratch(struct run *run)
{
	struct route_result *result = run->result;

	release_basis(&run->basis);
	if (run->memory.hub != ROUTE_NONE) {
		switch_graph_free(run->switches);
		run->switches = switch_graph_create(run->graph, run->policy, ROUTE_NONE);
	}
	route_tables_free(result->tables);
	result->tables = route_tables_create(run->graph->num_switches, run->top_lid);
	if (run->engine == ENGINE_AUTO)
		result->tree = fresh_route(run->switches, result->tables);
	else if (run->vls_are_tight)
		fresh_route_nearly_safe(run->switches, result->tables);
	else
		fresh_route_shortest(run->switches, result->tables);
	run->from_scratch = true;
}

/* Sound tables for which no tree turns up may be this engine's own, and it knows theirs. */
static bool recognise_own_tables(struct run *run, const struct repair *repair)
{
	struct route_verdict verdict;
	struct route_tables *own;
	bool same;

	if (!route_verify(run->graph, repair->tables, &verdict))
		return false;
	own = route_tables_create(run->graph->num_switches, run->top_lid);
	run->result->tree = fresh_route(run->switches, own);
	same = !memcmp(own->ports, repair->tables->ports, own->num_switches * route_lft_size(own));
	if (!same) {
		free(run->result->tree);
		run->result->tree = NULL;
	}
	route_tables_free(own);
	return same;
}

static bool repair_on_one_vl(struct run *run, struct repair *repair)
{
	if (run->graph->num_unwritable)
		run->keeps_unwritable = repair_around_unwritable(repair);
	return run->keeps_unwritable || repair_in_place(repair) ||
	       recognise_own_tables(run, repair) || repair_by_demand(repair);
}

static const struct route_tables *starting_tables(const struct run *run)
{
	return run->intended ? run->intended : run->installed;
}

static struct route_tables *copy_starting_tables(struct run *run)
{
	struct route_tables *copy = run->basis.copy;

	run->basis.copy = NULL;
	return copy ? copy : route_tables_copy(starting_tables(run));
}

static struct survey *survey_result(struct run *run, bool is_as_installed)
{
	struct survey *survey = run->basis.survey;

	run->basis.survey = NULL;
	if (survey && is_as_installed) {
		survey_lose_cables(survey, run->graph);
		return survey;
	}
	survey_free(survey);
	return survey_create(run->graph, run->result->tables);
}

static void repair_installed(struct run *run)
{
	struct route_result *result = run->result;
	struct repair repair = { .switches = run->switches,
				 .memory = &run->memory,
				 .switch_is_new = run->any_blank };
	struct survey *survey;
	bool restored;

	if (run->rebalance) {
		run->memory.num_displaced = 0;
		run->memory.pristine = PRISTINE_NONE;
	}
	repair.tables = result->tables = copy_starting_tables(run);
	restored =
		undo_restore(&run->memory, run->graph, run->blank, result->tables) || run->intended;
	repair.survey = survey = survey_result(run, !restored);
	survey_add_unwritable_branches(survey);
	if (run->engine != ENGINE_AUTO)
		repair_shortest(&repair);
	else if (!repair_on_one_vl(run, &repair))
		route_from_scratch(run);
	if (repair.tree)
		result->tree = repair.tree;
	result->has_gained = repair.added_hosts || run->memory.cable_added;
	run->cdg = repair.cdg;
	if (repair.broken > 0)
		warn(result, "some routes stay broken until all switches answer again");
	/* They are a proof for the change only if it starts from the installed tables. */
	if (run->intended) {
		cdg_free(run->cdg);
		run->cdg = NULL;
	}
	if (repair.moved_host_routes)
		warn(result,
		     "some working routes between hosts had to move, to rule out credit loops");
	if (unseen_drop_transit(run->graph, result->tables))
		warn(result,
		     "ports behind switches that do not answer are cut off, to rule out credit loops");
	if (restored)
		survey_free(survey);
	else
		run->installed_survey = survey;
}

static int load_dump(struct run *run, struct error *err)
{
	run->result->tables = route_tables_create(run->graph->num_switches, run->top_lid);
	run->from_scratch = true;
	return table_dump_apply(run->policy->dump, run->graph, run->result->tables, err);
}

/* No record has the entries of a switch that was away, but the same work gives them again. */
static bool scratch_gives_originals(const struct run *run)
{
	return (run->memory.lfts_lost || run->any_blank) && !run->graph->num_unwritable &&
	       run->memory.pristine == fingerprint(run);
}

static int make_tables(struct run *run, struct error *err)
{
	if (run->engine == ENGINE_FILE)
		return load_dump(run, err);
	if (!run->installed || (run->rebalance ? !run->intended : scratch_gives_originals(run)))
		route_from_scratch(run);
	else
		repair_installed(run);
	return 0;
}

/* Where the jobs' flows run now. Entries that others have written are no place to keep them. */
static const struct route_tables *previous_tables(const struct run *run)
{
	return run->rebalance ? run->installed : starting_tables(run);
}

/* Those of the new tables; and of the old if they fit, so that nothing pauses for a job's sake. */
static struct cdg *collect_dependencies(const struct run *run)
{
	struct survey *survey = survey_create(run->graph, run->result->tables);
	struct cdg *cdg = cdg_create(run->switches, run->graph);
	bool fits;

	survey_add_multicast(survey, run->result->tree);
	survey_add_unwritable_branches(survey);
	fits = cdg_admit_all(cdg, survey_dependencies(survey));
	survey_free(survey);
	if (!fits) {
		cdg_free(cdg);
		return NULL;
	}
	if (run->installed) {
		survey = survey_create(run->graph, run->installed);
		cdg_admit_all(cdg, survey_dependencies(survey));
		survey_free(survey);
	}
	return cdg;
}

static void add_jobs(struct run *run)
{
	struct route_jobs jobs = *run->jobs;
	bool starts_anew = run->from_scratch || run->rebalance;
	struct placement placement = { .switches = run->switches,
				       .jobs = &jobs,
				       .memory = starts_anew ?
							 &(struct memory){ .hub = ROUTE_NONE } :
							 &run->memory,
				       .tables = run->result->tables,
				       .previous = previous_tables(run) };

	jobs.may_gain |= run->memory.cable_added;
	/* A repair's own will do if it began from the installed tables. */
	if (!run->installed_survey) {
		cdg_free(run->cdg);
		run->cdg = NULL;
	}
	placement.cdg = run->cdg ? run->cdg : collect_dependencies(run);
	if (starts_anew)
		run->originals = route_tables_copy(run->result->tables);
	if (placement.cdg)
		place_jobs(&placement);
	if (placement.cdg != run->cdg)
		cdg_free(placement.cdg);
}

static int assign_vls(struct run *run, struct error *err)
{
	struct layering layering = { .switches = run->switches,
				     .wiring = &run->memory.wiring,
				     .tables = run->result->tables,
				     .installed = run->installed,
				     .earlier = run->memory.vls,
				     .earlier_tree = run->memory.tree };
	unsigned available = layered_vls_available(run->switches);

	if (!layered_assign(&layering))
		return error_set(
			err, "shortest paths need more than the %u data VL%s that every cable has",
			available, plural(available));
	run->result->tree = layering.tree;
	run->result->vls = layering.vls;
	run->safety = layering.covers_transition ? ORDER_OUTWARDS : ORDER_DROP_FIRST;
	return 0;
}

/* For tables made with no thought of multicast: a safe tree if one is found, or else any. */
static bool *tree_for(const struct run *run)
{
	struct survey *survey = survey_create(run->graph, run->result->tables);
	struct cdg *cdg = cdg_create(run->switches, run->graph);
	bool *tree = NULL;

	if (cdg_admit_all(cdg, survey_dependencies(survey)))
		tree = spanning_tree_grow(run->switches, cdg, run->memory.tree, false);
	cdg_free(cdg);
	survey_free(survey);
	return tree ? tree : spanning_tree_of_order(run->switches);
}

static bool change_is_sound(struct run *run)
{
	struct route_result *result = run->result;

	result->is_incremental =
		run->basis.check && !result->vls &&
		route_verify_change(run->basis.check, run->graph, result->tables, result->tree);
	route_check_free(run->basis.check);
	run->basis.check = NULL;
	return result->is_incremental;
}

static int judge(struct run *run, struct error *err)
{
	struct route_result *result = run->result;
	struct route_verdict verdict;

	if (!result->tree)
		result->tree = tree_for(run);
	if (change_is_sound(run) ||
	    route_verify_vls(run->graph, result->tables, result->vls, result->tree, &verdict))
		return 0;
	if (run->keeps_unwritable && !verdict.credit_loop)
		return 0;
	if (run->engine != ENGINE_MINHOP || verdict.unreachable || verdict.forwarding_loops)
		return error_set(err, "the verifier refuses the tables of engine %s: %s",
				 result->engine, verdict.problem);
	warn(result, "minhop's tables can deadlock, which -R auto rules out: %s", verdict.problem);
	run->safety = ORDER_OUTWARDS;
	return 0;
}

static bool anything_moves(const struct run *run)
{
	bool moves = run->result->num_steps || run->result->extent != ROUTE_ALL_STEPS;

	for (uint32_t channel = 0; channel < run->graph->num_ports; channel++)
		moves |= run->graph->ports[channel].inactive;
	return moves && run->installed;
}

static void find_lasting_tree(struct run *run, const bool *earlier)
{
	struct route_result *result = run->result;

	result->lasting_tree = xmemdup(result->tree, run->graph->num_ports * sizeof(bool));
	if (result->tree_fits_throughout || !anything_moves(run))
		return;
	for (uint32_t channel = 0; channel < run->graph->num_ports; channel++)
		result->lasting_tree[channel] &= earlier && earlier[channel];
}

static int verify_and_order(struct run *run, struct error *err)
{
	int status = judge(run, err);
	struct transition transition = { .switches = run->switches,
					 .safety = run->safety,
					 .installed = run->installed,
					 .blank = run->blank,
					 .installed_survey = run->installed_survey,
					 .ranking = run->cdg,
					 .earlier_tree = run->memory.tree };

	if (!status && run->installed &&
	    doubts_drop_loops(run->graph, &run->doubts, run->installed, run->result->tables))
		warn(run->result,
		     "some routes are cut off until a switch that left a write unanswered answers again");
	if (!status && run->installed && order_transition(&transition, run->result))
		warn(run->result,
		     "some routes between hosts pause while the tables change, to rule out credit loops");
	if (!status)
		find_lasting_tree(run, transition.earlier_tree);
	return status;
}

static int attempt(struct run *run, enum route_engine engine, struct error *err)
{
	static const char *const names[] = { "auto", "layered", "minhop", "file" };
	int status;

	route_result_free(run->result);
	run->result = xcalloc(1, sizeof(*run->result));
	run->engine = engine == ENGINE_LAYERED && run->switches->is_tree ? ENGINE_AUTO : engine;
	run->result->engine = names[run->engine];
	run->safety = ORDER_ONE_VL;
	run->from_scratch = run->keeps_unwritable = false;
	route_tables_free(run->originals);
	run->originals = NULL;
	status = make_tables(run, err);
	if (!status && run->jobs && run->engine == ENGINE_AUTO)
		add_jobs(run);
	if (!status)
		virtual_follow_physical(run->graph, run->result->tables);
	if (!status && run->engine == ENGINE_LAYERED)
		status = assign_vls(run, err);
	if (!status)
		status = verify_and_order(run, err);
	survey_free(run->installed_survey);
	run->installed_survey = NULL;
	cdg_free(run->cdg);
	run->cdg = NULL;
	return status;
}

static int run_policy(struct run *run, struct error *err)
{
	enum route_engine engine = run->policy->engine;
	struct error reason = { "" };

	while (attempt(run, engine, err)) {
		if (engine == ENGINE_FILE && run->policy->fallback != ENGINE_FILE)
			engine = run->policy->fallback;
		else if (run->engine != ENGINE_LAYERED)
			return -1;
		else if (run->from_scratch && !run->vls_are_tight)
			run->vls_are_tight = true;
		else
			engine = ENGINE_AUTO;
		if (engine != ENGINE_LAYERED || run->engine == ENGINE_FILE)
			reason = *err;
	}
	if (*reason.text)
		warn(run->result, "using %s instead: %s", run->result->engine, reason.text);
	return 0;
}

static bool is_back_to_scratch(const struct run *run)
{
	return !run->memory.lfts_lost && undo_is_complete(&run->memory, run->result->tables) &&
	       run->memory.pristine == fingerprint(run);
}

static void remember(struct run *run)
{
	struct route_result *result = run->result;
	bool moves = result->num_steps;
	struct memory next;

	if (run->originals)
		moves = !undo_start_from(&run->memory, run->originals, result);
	else if (run->from_scratch)
		run->memory.num_displaced = 0;
	if (run->from_scratch) {
		run->memory.pristine = fingerprint(run);
		/* Each run makes these tables again, until switches hold them. */
		run->memory.lfts_lost = moves || result->extent != ROUTE_ALL_STEPS;
	} else {
		run->memory.lfts_lost |= run->any_blank;
		if (!run->rebalance)
			undo_record(&run->memory, run->graph, starting_tables(run), run->installed,
				    result);
	}
	result->is_balanced = run->from_scratch || run->rebalance;
	result->is_restored = !result->is_balanced && is_back_to_scratch(run);
	result->has_blank_switch = run->any_blank;
	result->was_balanced = run->memory.pristine && !undo_awaits_cable(&run->memory, run->graph);
	for (uint32_t channel = 0; channel < run->graph->num_ports; channel++)
		result->has_gained |= run->graph->ports[channel].inactive;
	next = run->memory;
	next.hub = run->switches->order[0];
	next.tree = result->tree;
	next.vls = result->vls;
	result->history = memory_save(&next, run->graph);
}

/* A pair whose earlier SL is not known counts, since a switch that returns is one. */
static bool vls_differ(const struct route_vls *old, const struct route_vls *new, uint32_t a,
		       uint32_t b)
{
	return !old || !new ||
	       (a != b && route_vl_between(old, a, b) != route_vl_between(new, a, b));
}

static bool *find_changed_sls(const struct run *run)
{
	const struct route_vls *old = run->memory.vls, *new = run->result->vls;
	const struct route_graph *graph = run->graph;
	bool *has_hosts, *changed;

	if (!run->installed || (!old && !new))
		return NULL;
	has_hosts = xcalloc(graph->num_switches, sizeof(bool));
	changed = xcalloc(graph->num_switches, sizeof(bool));
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		has_hosts[graph->end_ports[i].sw] |= graph->end_ports[i].port != 0;
	for (uint32_t a = 0; a < graph->num_switches; a++)
		for (uint32_t b = 0; b <= a && has_hosts[a]; b++)
			if (has_hosts[b] && vls_differ(old, new, a, b))
				changed[a] = changed[b] = true;
	free(has_hosts);
	return changed;
}

static void find_blank_lfts(struct run *run)
{
	uint32_t count = 0;

	run->blank = xcalloc(run->graph->num_switches, sizeof(*run->blank));
	for (uint32_t sw = 0; run->installed && sw < run->graph->num_switches; sw++)
		count += run->blank[sw] = route_lft_is_empty(run->installed, sw);
	run->any_blank = count;
	if (count == run->graph->num_switches)
		run->installed = NULL;
}

struct route_basis *route_basis_create(const struct route_graph *graph,
				       const struct route_tables *tables)
{
	struct route_basis *basis = xmalloc(sizeof(*basis));

	*basis = (struct route_basis){ .graph = graph,
				       .tables = tables,
				       .copy = route_tables_copy(tables),
				       .check = route_check_create(graph, tables) };
	basis->survey = survey_create(graph, basis->copy);
	return basis;
}

void route_basis_free(struct route_basis *basis)
{
	if (basis)
		release_basis(basis);
	free(basis);
}

/* One that does not fit is released at once, since the run needs as much memory again. */
static void take_basis(struct run *run, struct route_basis *basis)
{
	if (basis->graph && run->installed && !run->intended && !run->rebalance &&
	    route_graph_only_lacks_cables(run->graph, basis->graph) &&
	    run->installed->num_blocks == basis->tables->num_blocks &&
	    !memcmp(run->installed->lfts, basis->tables->lfts,
		    run->graph->num_switches * sizeof(*run->installed->lfts))) {
		run->basis = *basis;
		*basis = (struct route_basis){ 0 };
	}
	release_basis(basis);
}

struct route_result *route_compute(const struct route_request *request, struct error *err)
{
	static const struct route_policy defaults = { .engine = ENGINE_AUTO };
	struct run run = { .graph = request->graph,
			   .policy = request->policy ? request->policy : &defaults,
			   .installed = request->installed,
			   .intended = request->intended,
			   .jobs = request->jobs,
			   .doubts = request->doubts,
			   .top_lid = request->installed ? route_lft_size(request->installed) - 1 :
							   request->graph->top_lid,
			   .rebalance = request->rebalance };

	if (!run.graph->num_switches) {
		run.result = xcalloc(1, sizeof(*run.result));
		run.result->tables = route_tables_create(0, run.top_lid);
		run.result->engine = "auto";
		run.result->is_balanced = true;
		return run.result;
	}
	find_blank_lfts(&run);
	if (request->basis)
		take_basis(&run, request->basis);
	memory_load(&run.memory, run.graph, &request->history);
	/* The last master may have ended before it passed its history on. */
	if (!request->history.size && !request->is_foreign)
		run.memory.pristine = PRISTINE_NONE;
	run.switches = switch_graph_create(run.graph, run.policy, run.memory.hub);
	if (run_policy(&run, err)) {
		route_result_free(run.result);
		run.result = NULL;
	} else {
		run.result->sl_changed = find_changed_sls(&run);
		remember(&run);
		if (run.jobs) {
			run.result->paces = jobs_measure(run.switches, run.result->tables,
							 previous_tables(&run), run.jobs);
			run.result->num_paces = run.jobs->count;
		}
	}
	route_tables_free(run.originals);
	release_basis(&run.basis);
	switch_graph_free(run.switches);
	memory_release(&run.memory);
	free(run.blank);
	return run.result;
}

void route_result_free(struct route_result *result)
{
	if (!result)
		return;
	route_tables_free(result->tables);
	free(result->steps);
	free(result->waves);
	free(result->history.data);
	free(result->tree);
	free(result->lasting_tree);
	free(result->vls);
	free(result->sl_changed);
	free(result->paces);
	free(result);
}
