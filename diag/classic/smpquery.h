/* What smpquery's operations share. */
#ifndef DIAG_CLASSIC_SMPQUERY_H
#define DIAG_CLASSIC_SMPQUERY_H

#include "diag/classic/target.h"

struct smp_query {
	struct tool tool;
	struct smp_route route;
	struct target_text address;
	unsigned port;
	bool extended_speeds, show_keys;
	json_t *object; /* that an operation fills; NULL if it is to print text */
};

/* One Get at the query's address. Returns 0 or -1. */
static inline int smp_query_get(struct smp_query *query, uint16_t attribute, uint32_t modifier,
				void *data)
{
	return tool_get(&query->tool, &query->route, attribute, modifier, data);
}

/* An operation returns NULL; or the stock tool's words for its failure, with tool.err set. */
typedef const char *smp_operation(struct smp_query *query);

/* smpquery_tables.c */
smp_operation query_pkeys, query_sl_to_vl, query_arbitration, query_guids;

#endif
