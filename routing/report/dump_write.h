/* Routing in the files that OpenSM dumps, which the file engine and ibdmchk read. */
#ifndef ROUTING_REPORT_DUMP_WRITE_H
#define ROUTING_REPORT_DUMP_WRITE_H

#include <stdio.h>

#include "routing/routing.h"

/* As opensm-lfts.dump. */
void route_dump_lfts(FILE *out, const struct route_graph *graph, const struct route_tables *tables);

/*
 * Writes opensm-lfts.dump, opensm.fdbs, opensm-subnet.lst and opensm.mcfdbs into the folder @dir,
 * which is made if need be. The last holds one group of all hosts. @graph is that of @fabric, with
 * the LIDs that its ports have. Returns 0 or -1.
 */
int route_dump_all(const char *dir, const struct fabric *fabric, const struct route_graph *graph,
		   const struct route_result *result, struct error *err);

#endif
