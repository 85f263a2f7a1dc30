/* Whether sound tables fall short of routing from scratch, and the least that puts that right. */
#ifndef ROUTING_REPORT_REBALANCE_H
#define ROUTING_REPORT_REBALANCE_H

#include "routing/routing.h"

struct route_advice {
	bool moves; /* there is something to gain */
	struct route_tables
		*tables; /* new ones that gain it; NULL if only routing from scratch does */
};

/*
 * Uses the graph, policy, installed tables and history of @request. If that has jobs, the advice is
 * about the tables that their end would leave. Any thread may call it.
 */
struct route_advice route_advise(const struct route_request *request);

#endif
