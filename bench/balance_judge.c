/*
 * Judges the tables that were read from the switches, for bench/power-cut:
 *
 *	balance_judge TOPOLOGY TABLES
 *
 * It prints their bandwidth as a share of fresh tables', in random permutations or in shifts,
 * whichever is less; and how many pairs of hosts have no route. Unlike weft route it takes tables
 * that are still being written, and so lack some entries.
 */
#include <inttypes.h>
#include <stdio.h>

#include "bench/judge.h"
#include "routing/report/metrics.h"
#include "routing/routing.h"
#include "util/alloc.h"

int main(int argc, char **argv)
{
	struct error err = { "usage: balance_judge TOPOLOGY TABLES" };
	struct route_metrics own, fresh;
	struct route_result *result;
	struct route_tables *tables;
	struct route_graph *graph;

	judge_check(argc == 3, &err);
	judge_load(argv[1], argv[2], &graph, &tables);
	result = route_compute(&(struct route_request){ .graph = graph }, &err);
	judge_check(result, &err);
	route_measure(graph, tables, &own);
	route_measure(graph, result->tables, &fresh);
	printf("%.3f %" PRIu64 "\n",
	       MIN(own.random_bandwidth / fresh.random_bandwidth,
		   own.shift_bandwidth / fresh.shift_bandwidth),
	       own.unrouted_pairs);
	return EXIT_SUCCESS;
}
