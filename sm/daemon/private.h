/* The whole manager, which only this folder sees. */
#ifndef SM_DAEMON_PRIVATE_H
#define SM_DAEMON_PRIVATE_H

#include "sm/daemon/manager.h"

struct manager {
	struct sm_config *config; /* only a reload changes it */
	struct core *core;
	struct keeper *keeper;
	struct subnet *subnet;
	struct ports *ports;
	struct routes *routes;
	struct multicast *multicast;
	struct sa *sa;
	struct audit *audit;
	struct perf *perf;
	struct congestion *congestion;
	struct ha *ha;
	struct tenants *tenants;
	struct round *round;
	struct members *members;
	struct reload *reload;
	struct history *history;
	struct convergence *convergence;
	struct health *health;
	struct api api;
	struct http *http;
};

/* history.c */
struct history *history_create(struct manager *sm);
void history_destroy(struct history *history);

/* round.c */
struct round *round_create(struct manager *sm);
void round_destroy(struct round *round);

#endif
