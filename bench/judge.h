/* What the programs that judge a fabric's tables share. Each exits on an error. */
#ifndef BENCH_JUDGE_H
#define BENCH_JUDGE_H

#include "fabric/fabric.h"
#include "routing/model/tables.h"
#include "util/error.h"

void judge_check(bool is_fine, const struct error *err);

/* Reads a topology file, and the tables that dump_fts printed for it. */
struct fabric *judge_load(const char *topology_path, const char *dump_path,
			  struct route_graph **graph, struct route_tables **tables);

#endif
