/* All that is wrong with some input, gathered so that it can be told in one go. Start it zeroed. */
#ifndef UTIL_REPORT_H
#define UTIL_REPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "util/log.h"

/* Of each level; any more are only counted. */
#define REPORT_MAX_LINES 100

/* A NULL file is left out of the message, and so are a line or column of 0. */
struct place {
	const char *file;
	unsigned line, column;
};

struct report_line {
	int level; /* LOG_ERR, LOG_WARNING or LOG_INFO */
	char *text;
};

struct report {
	struct report_line *lines;
	size_t count, capacity;
	size_t errors, warnings;
};

/* Adds "file:line:column: message", made printable. */
void report_add(struct report *report, int level, struct place place, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* Yields -1, like error_set(). */
#define report_error(report, ...)   (report_add(report, LOG_ERR, __VA_ARGS__), -1)
#define report_warning(report, ...) report_add(report, LOG_WARNING, __VA_ARGS__)

/* Whether so many errors have been found that a reader may as well stop. */
static inline bool report_is_full(const struct report *report)
{
	return report->errors > REPORT_MAX_LINES;
}

void report_log(const struct report *report);
void report_clear(struct report *report);

/* The place of the byte @at in @line. Columns count characters from 1, and a tab as one. */
struct place place_in_line(const char *file, unsigned number, const char *line, const char *at);

#endif
