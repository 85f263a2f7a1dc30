/*
 * The one list of findings, which status, doctor, events, the metrics and the map all show. A job
 * makes it anew after each change, from a copy of the model and what the subsystems say.
 *
 *   health.c    when; the commands; storing and replicating what is remembered
 *   checkup.c   the job: the order of the checks, what is new, and what is accepted
 *   mirror.c    the copy, and which of its nodes need examining
 *   relay.c     what the subsystems have found
 *   wiring.c    which cables have gone since the last time
 *   losses.c    findings about those
 *   readback.c  the tables that an observer reads
 */
#ifndef SM_HEALTH_HEALTH_H
#define SM_HEALTH_HEALTH_H

#include "sm/ha/ha.h"
#include "sm/perf/perf.h"
#include "sm/subnet/convergence.h"

struct health *health_create(struct core *core, struct subnet *subnet,
			     struct convergence *convergence, struct routes *routes,
			     struct perf *perf, struct ha *ha);
void health_destroy(struct health *health);

/* The findings as findings_to_json() gives them, but at most a few thousand. Never NULL. */
const json_t *health_findings(const struct health *health);

/* NULL, or an object with a member for each kind, which has a count for each severity that it has.
 */
const json_t *health_counts(const struct health *health);

/* The findings that make weft status fail: the first lines or NULL, and how many there are. */
const json_t *health_problems(const struct health *health, size_t *count);

/* NULL unless this is an observer. */
struct readback *health_readback(const struct health *health);

/* Takes over an array of this host's other ports that have link and no manager: {name, guid}. */
void health_note_idle_ports(struct health *health, json_t *ports);

struct checkup;

/* For tests: has @witness called before each checkup runs, and after, when it has its reply. */
void health_set_witness(struct health *health,
			void (*witness)(const struct checkup *checkup, void *arg), void *arg);

#endif
