/* Loads what is to be judged. */
#include "bench/judge.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "fabric/topology_read.h"
#include "routing/model/dump_read.h"

void judge_check(bool is_fine, const struct error *err)
{
	if (is_fine)
		return;
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, err->text);
	exit(EXIT_FAILURE);
}

struct fabric *judge_load(const char *topology_path, const char *dump_path,
			  struct route_graph **graph, struct route_tables **tables)
{
	struct error err;
	struct fabric *fabric = topology_read(topology_path, &err);
	struct table_dump *dump;

	judge_check(fabric, &err);
	*graph = route_graph_build(fabric, &(struct route_graph_hints){ .largest_part = true });
	*tables = route_tables_create((*graph)->num_switches, (*graph)->top_lid);
	dump = table_dump_read(dump_path, &err);
	judge_check(dump && !table_dump_apply(dump, *graph, *tables, &err), &err);
	table_dump_free(dump);
	return fabric;
}
