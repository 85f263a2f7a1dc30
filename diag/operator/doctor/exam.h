/* One run of weft doctor, and the checks that ask the devices. */
#ifndef DIAG_OPERATOR_DOCTOR_EXAM_H
#define DIAG_OPERATOR_DOCTOR_EXAM_H

#include "diag/operator/common/present.h"
#include "fabric/health/exam.h"

struct doctor {
	struct exam exam;
	struct mad_session *session; /* if the fabric was scanned */
	sqlite3 *db;		     /* if a weftd runs on this fabric; may be NULL even then */
	bool has_monitor;	     /* that weftd is the master, or an observer */
	unsigned pause_ms;	     /* between two readings of the counters */
	bool watches_all;  /* read every port twice, even if it is clean or weftd counts too */
	json_t *jobs;	   /* with --hosts: those that the master has on them */
	json_t *unchecked; /* an array of what was left out, and why */
};

static inline struct doctor *doctor_of(const struct exam *exam)
{
	return container_of(exam, struct doctor, exam);
}

static inline void exam_skip(struct exam *exam, const char *what, const char *why)
{
	json_array_append_new(doctor_of(exam)->unchecked,
			      json_pack("{s:s, s:o}", "what", what, "why", json_line(why)));
}

/* Each needs a session. */
void check_managers(struct exam *exam);	  /* managers.c */
void check_answers(struct exam *exam);	  /* answers.c */
void check_routes(struct exam *exam);	  /* routes.c */
void check_partitions(struct exam *exam); /* partitions.c */
void check_counters(struct exam *exam);	  /* counters.c */

/* hosts.c: after all the checks. @names has a member for each host. */
void narrow_to_hosts(const struct invocation *call, struct exam *exam, const json_t *names);

#endif
