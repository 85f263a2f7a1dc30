/* Times as people type and read them, in the local time zone. All are milliseconds since 1970. */
#ifndef UTIL_WHEN_H
#define UTIL_WHEN_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define MS_PER_MINUTE INT64_C(60000)
#define MS_PER_HOUR   (60 * MS_PER_MINUTE)
#define MS_PER_DAY    (24 * MS_PER_HOUR)

#define WHEN_FORMS "2h, 1d12h, yesterday, today, 14:30, 2026-03-01 or \"2026-03-01 14:30\""

int64_t when_now(void);

/*
 * Takes the forms above, "ago" after a length of time, seconds and their fractions, a zone as in
 * ISO 8601, and @SECONDS. "yesterday" alone is 24 hours ago, and a time of day the last such time.
 */
bool when_parse(const char *text, int64_t now, int64_t *time);

struct when_label {
	char text[40];
};

/* 2026-03-01 14:30:00 */
struct when_label when_label(int64_t time);

/* "45 s", "12 min", "3 h" or "2 days". */
struct when_label duration_label(int64_t length);

/* 2026-03-01T13:30:00.000Z */
json_t *when_to_json(int64_t time);

#endif
