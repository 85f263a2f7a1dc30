/* What the control sockets and the HTTP server can ask of a running manager. */
#ifndef SM_API_API_H
#define SM_API_API_H

#include "sm/health/health.h"
#include "sm/subnet/convergence.h"

struct api {
	struct core *core;
	struct subnet *subnet;
	struct routes *routes;
	struct perf *perf;
	struct sa *sa;
	struct ha *ha;
	struct convergence *convergence;
	struct health *health;
	struct keeper *keeper;
	struct ports *ports;
	struct tenants *tenants;
};

/* Its pointers last until the loop runs again. */
struct manager_status {
	struct sm_info self; /* without its key */
	const char *state;
	const char *port_name;
	unsigned lid;
	uint64_t subnet_prefix;
	bool settled, converged; /* these five are as in struct convergence_status */
	struct fabric_census census;
	size_t num_problems;
	const struct listed_problem *problems;
	size_t num_others;	     /* subnet managers */
	const char *engine;	     /* NULL until something has been routed */
	const char *routing_warning; /* or NULL */
	struct mad_counters mads;
	struct smp_counters smps;
	uint64_t traps, stray_traps;
};

struct manager_status api_status(const struct api *api);

/*
 * Returns a new reply, or NULL and sets *@later if the command takes time. @request may be NULL or
 * anything; @may_change is the socket's right.
 */
json_t *api_execute(struct api *api, const json_t *request, bool may_change,
		    struct deferred_reply **later);

#endif
