/* What the handlers of ctl's commands are given. */
#ifndef SIM_SERVER_CONTROL_PRIVATE_H
#define SIM_SERVER_CONTROL_PRIVATE_H

#include "sim/server/control.h"

/* A command with its leading nodes and ports looked up. */
struct call {
	struct sim *sim;
	struct node *nodes[2];
	struct port *ports[2];
	char **words; /* the rest */
	bool json;
	FILE *out;
	struct error *err;
};

/* Handlers return an exit status, or -1 for a bad word. */
int report_status(struct call *call);
int report_sent(struct call *call);
int report_check(struct call *call);
int report_violations(struct call *call);
int report_refusals(struct call *call);
int report_route(struct call *call);
int report_topology(struct call *call);
int report_functions(struct call *call);
int run_virtualize(struct call *call);
int run_start_function(struct call *call);
int run_stop_function(struct call *call);

#endif
