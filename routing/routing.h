/*
 * Routing as a pure function: a graph, the tables that the switches hold and the history of
 * earlier runs go in; verified tables, a safe order of writing them and a new history come out.
 * It touches no shared state, so it may run on any thread.
 */
#ifndef ROUTING_ROUTING_H
#define ROUTING_ROUTING_H

#include "routing/model/policy.h"
#include "routing/model/result.h"

struct route_basis;

struct route_request {
	const struct route_graph *graph;
	const struct route_policy *policy; /* NULL for the defaults */
	/*
	 * What the switches hold, whoever wrote it, with LFTs that reach graph->top_lid. A switch
	 * that carries no traffic has an LFT of LFT_NO_PORT; NULL says that of all of them.
	 */
	const struct route_tables *installed;
	struct route_doubts doubts; /* about those */
	/* The tables to start from in their place, with LFTs as long; or NULL. */
	const struct route_tables *intended;
	/* Or NULL. It never changes the result, and is of no use to a second run. */
	struct route_basis *basis;
	struct route_history history;
	/* Or NULL. An empty list takes back the entries of jobs that have ended. */
	const struct route_jobs *jobs;
	bool is_foreign; /* another manager made the installed routes */
	bool rebalance;	 /* forget history, and move to the intended routes or to fresh ones */
};

/* NULL, with the reason, if the graph cannot be routed as asked or the verifier objects. */
struct route_result *route_compute(const struct route_request *request, struct error *err);
void route_result_free(struct route_result *result);

/*
 * The passes over all of @tables that their repair needs, done before there is a fault. They are
 * used if the installed tables borrow every LFT of @tables, and the graph has only lost cables.
 * Both arguments must outlast the basis.
 */
struct route_basis *route_basis_create(const struct route_graph *graph,
				       const struct route_tables *tables);
void route_basis_free(struct route_basis *basis);

#endif
