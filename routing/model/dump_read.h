/* Forwarding tables from a file: OpenSM's opensm-lfts.dump, or the output of dump_lfts. */
#ifndef ROUTING_MODEL_DUMP_READ_H
#define ROUTING_MODEL_DUMP_READ_H

#include "routing/model/tables.h"
#include "util/error.h"

struct table_dump;

struct table_dump *table_dump_read(const char *path, struct error *err);
void table_dump_free(struct table_dump *dump);

/*
 * Fills the empty @tables. An end port that the dump names by its GUID gets its routes whatever
 * LID it has now. Returns 0, or -1 if the dump lacks a switch.
 */
int table_dump_apply(const struct table_dump *dump, const struct route_graph *graph,
		     struct route_tables *tables, struct error *err);

#endif
