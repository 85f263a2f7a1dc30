/*
 * Which of many things, each known by a GUID, have changed. Any number of readers follow it, each
 * at its own pace, by a cursor that starts at 0. Start the log zeroed.
 */
#ifndef UTIL_TOUCH_LOG_H
#define UTIL_TOUCH_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A reader that is more entries behind than this must look at everything. */
#define TOUCH_LOG_SIZE 65536

struct touch_log {
	uint64_t *ring;
	uint64_t end;	/* the number of the last entry */
	uint64_t floor; /* cursors up to it have missed something */
	uint64_t read;	/* the highest cursor */
};

void touch_log_clear(struct touch_log *log);

void touch_log_add(struct touch_log *log, uint64_t guid);
/* Anything may have changed. */
void touch_log_add_all(struct touch_log *log);

/*
 * Moves *@cursor to the end. Gives a new sorted array, to be freed, of the GUIDs that it has
 * passed, each once; or NULL if anything may have changed.
 */
uint64_t *touch_log_read(struct touch_log *log, uint64_t *cursor, size_t *count);

#endif
