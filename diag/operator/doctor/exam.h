/* One run of weft doctor: what its checks share, and the checks themselves. */
#ifndef DIAG_OPERATOR_DOCTOR_EXAM_H
#define DIAG_OPERATOR_DOCTOR_EXAM_H

#include "diag/operator/common/present.h"
#include "fabric/health/findings.h"
#include "fabric/health/wording.h"
#include "fabric/link_rate.h"

#define TWO_MASTERS_ADVICE "Give them the same sm_key, or stop all but one."

struct exam {
	const struct fabric *fabric;
	struct mad_session *session; /* if the fabric was scanned */

	/* If a weftd runs on this fabric; each may be NULL even then. */
	const json_t *status;
	json_t *inspection; /* its reply to "inspect" */
	sqlite3 *db;
	bool asks_master; /* only the master reads counters and records what links do */

	struct link_rate wanted; /* of every cable; what is not asked for is unknown */
	unsigned pause_ms;	 /* between two readings of the counters */
	bool watches_all; /* read every port twice, even if it is clean or weftd counts too */

	struct findings report;
	struct guid_map explained; /* by address: ports whose state a finding accounts for */
	json_t *unchecked;	   /* an array of what was left out, and why */
	bool unmanaged;		   /* there is no master, so little else is worth saying */
};

/* Port 0 stands for all of a node. */
static inline void exam_explain(struct exam *exam, const struct port *port)
{
	guid_map_put(&exam->explained, (uintptr_t)port, exam);
}

static inline bool exam_has_explained(const struct exam *exam, const struct port *port)
{
	return guid_map_get(&exam->explained, (uintptr_t)port) ||
	       guid_map_get(&exam->explained, (uintptr_t)port->node->ports);
}

static inline void exam_skip(struct exam *exam, const char *what, const char *why)
{
	json_array_append_new(exam->unchecked,
			      json_pack("{s:s, s:o}", "what", what, "why", json_line(why)));
}

/* Each cable once, by the end that cable_start() gives. */
#define for_each_cable(port, fabric)                      \
	for_each_node(port##_node, fabric)                \
		for_each_external_port(port, port##_node) \
			if ((port)->peer && cable_start(port) == (port))

/* A check says nothing of a port that an earlier one has explained, so causes come first. */
void check_managers(struct exam *exam);	  /* managers.c */
void check_daemon(struct exam *exam);	  /* daemon.c */
void check_answers(struct exam *exam);	  /* nodes.c */
void check_lids(struct exam *exam);	  /* nodes.c */
void check_history(struct exam *exam);	  /* history.c */
void check_states(struct exam *exam);	  /* links.c */
void check_routes(struct exam *exam);	  /* routes.c */
void check_partitions(struct exam *exam); /* partitions.c */
void check_counters(struct exam *exam);	  /* counters.c */
void check_rates(struct exam *exam);	  /* links.c */
void check_uplinks(struct exam *exam);	  /* uplinks.c */
void check_names(struct exam *exam);	  /* nodes.c */

#endif
