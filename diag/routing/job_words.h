/* Jobs as users write them, and as they are shown. */
#ifndef DIAG_ROUTING_JOB_WORDS_H
#define DIAG_ROUTING_JOB_WORDS_H

#include <jansson.h>

#include "util/error.h"

/* The arguments of weft job start. */
struct job_words {
	const char *id, *hosts;
	const char *flows_file; /* or NULL */
	unsigned stride;	/* or 0 */
	bool all_to_all, no_disturb;
};

/* A new request, as route_job_declare() takes it; or NULL. It reads the file of flows. */
json_t *job_request(const struct job_words *words, struct error *err);

/* Reads a line that has those arguments. @words points into @line, which is changed. */
int job_words_read(struct job_words *words, char *line, struct error *err);

/* These take a job as job_to_json() makes it. */
struct line job_say_traffic(const json_t *job);
struct line job_say_worst_link(const json_t *job);
/* Such as "an expected pace of 0.50 of a link", with the worst link if it has one. */
struct line job_say_pace(const json_t *job);

/* A table of such jobs. With @has_before, they have a member "pace_before" too. */
void jobs_print(const json_t *jobs, bool has_before);

#endif
