/* Which error counts ibqueryerrors finds worth reporting. */
#ifndef DIAG_CLASSIC_THRESHOLDS_H
#define DIAG_CLASSIC_THRESHOLDS_H

#include "mad/pma.h"

/* Counters in the order in which the user named them, which is how the summary lists them. */
struct counter_list {
	enum counter at[NUM_COUNTERS];
	size_t count;
};

/* Start it zeroed. */
struct thresholds {
	uint64_t limit[NUM_COUNTERS];
	struct counter_list limited, suppressed;
};

/* @path is NULL for the usual file, if there is one. What cannot be read is only a warning. */
void thresholds_read(struct thresholds *thresholds, const char *path);

/* @names are separated by commas. */
void thresholds_suppress(struct thresholds *thresholds, const char *names);

/* Keeps those errors and waits of @counters that pass their thresholds; the rest lose their bits.
 */
bool thresholds_filter(const struct thresholds *thresholds, struct pma_counters *counters);

void thresholds_print(const struct thresholds *thresholds);

#endif
