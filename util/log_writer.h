/* Writes a daemon's log from a thread, so that a reader who stops reading holds nothing up. */
#ifndef UTIL_LOG_WRITER_H
#define UTIL_LOG_WRITER_H

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

/*
 * Sends the log to the end of the file @path, to "stdout", or with NULL to standard error. A
 * process may call it once. Up to 1 MiB waits in memory; lines beyond that are lost.
 */
int log_writer_start(const char *path, struct error *err);

/* Opens the file again by its name, as log rotation needs. */
void log_writer_reopen(void);

/* Lines that found no room, or could not be written. The log says so itself once it can. */
uint64_t log_writer_lost_lines(void);

/* Whether opening or writing the log has blocked for some seconds, and still does. */
bool log_writer_is_stuck(void);

#endif
