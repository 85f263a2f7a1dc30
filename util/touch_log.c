/* A ring, so that a change costs one store, and readers sort out the repetitions. */
#include "util/touch_log.h"

#include "util/alloc.h"
#include "util/work.h"

/* Setting up one cable touches its two ends in turn, dozens of times. */
#define LOOK_BACK 4

void touch_log_clear(struct touch_log *log)
{
	free(log->ring);
	*log = (struct touch_log){ 0 };
}

void touch_log_add(struct touch_log *log, uint64_t guid)
{
	if (log->read <= log->floor)
		return; /* every reader is going to look at everything */
	if (!log->ring)
		log->ring = xcalloc(TOUCH_LOG_SIZE, sizeof(*log->ring));
	for (uint64_t at = log->end; at > log->read && log->end - at < LOOK_BACK; at--)
		if (log->ring[at % TOUCH_LOG_SIZE] == guid)
			return;
	log->ring[++log->end % TOUCH_LOG_SIZE] = guid;
}

void touch_log_add_all(struct touch_log *log)
{
	log->floor = log->end;
}

static int compare_guids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

uint64_t *touch_log_read(struct touch_log *log, uint64_t *cursor, size_t *count)
{
	uint64_t from = *cursor, *guids;

	/* An entry without a GUID, which nobody reads, lifts the cursor off the floor. */
	log->end += log->end == log->floor;
	*cursor = log->read = log->end;
	*count = 0;
	if (from <= log->floor || log->end - from > TOUCH_LOG_SIZE) {
		whole_passes++;
		return NULL;
	}
	guids = xcalloc(log->end - from, sizeof(*guids));
	for (size_t i = 0; i < log->end - from; i++)
		guids[i] = log->ring[(from + 1 + i) % TOUCH_LOG_SIZE];
	qsort(guids, log->end - from, sizeof(*guids), compare_guids);
	for (size_t i = 0; i < log->end - from; i++)
		if (!*count || guids[i] != guids[*count - 1])
			guids[(*count)++] = guids[i];
	return guids;
}
