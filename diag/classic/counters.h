/* What perfquery and ibqueryerrors both do with port counters. */
#ifndef DIAG_CLASSIC_COUNTERS_H
#define DIAG_CLASSIC_COUNTERS_H

#include <jansson.h>

#include "mad/pma.h"

/* The counters that have bits, under their JSON names, with data in bytes. */
json_t *counters_json(const struct pma_counters *counters);

/*
 * pma_clear()'s selection of the error or traffic counters that @agent has in @attribute, one of
 * the two kinds of port counters. Waiting counts as an error here.
 */
uint32_t counters_selection(const struct pma_agent *agent, uint16_t attribute, bool errors,
			    bool traffic);

#endif
