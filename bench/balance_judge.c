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

#include "fabric/topology_read.h"
#include "routing/model/dump_read.h"
#include "routing/report/metrics.h"
#include "routing/routing.h"
#include "util/alloc.h"

static void check(bool holds, const struct error *err)
{
	if (holds)
		return;
	fprintf(stderr, "balance_judge: %s\n", err->text);
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct error err = { "usage: balance_judge TOPOLOGY TABLES" };
	struct route_metrics own, fresh;
	struct route_result *result;
	struct route_tables *tables;
	struct route_graph *graph;
	struct table_dump *dump;
	struct fabric *fabric;

	check(argc == 3, &err);
	fabric = topology_read(argv[1], &err);
	check(fabric, &err);
	graph = route_graph_build(fabric, &(struct route_graph_hints){ .largest_part = true });
	tables = route_tables_create(graph->num_switches, graph->top_lid);
	dump = table_dump_read(argv[2], &err);
	check(dump && !table_dump_apply(dump, graph, tables, &err), &err);
	result = route_compute(&(struct route_request){ .graph = graph }, &err);
	check(result, &err);
	route_measure(graph, tables, &own);
	route_measure(graph, result->tables, &fresh);
	printf("%.3f %" PRIu64 "\n",
	       MIN(own.random_bandwidth / fresh.random_bandwidth,
		   own.shift_bandwidth / fresh.shift_bandwidth),
	       own.unrouted_pairs);
	return EXIT_SUCCESS;
}
