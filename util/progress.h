/* A line on the terminal that says how far a long job is. A pipe or a quick job shows nothing. */
#ifndef UTIL_PROGRESS_H
#define UTIL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

struct progress {
	uint64_t next_ns;
	bool shown;
};

struct progress progress_begin(void);

/* Cheap enough to call at every step. */
void progress_show(struct progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);

/* Wipes the line. */
void progress_end(struct progress *progress);

#endif
