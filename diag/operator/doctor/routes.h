/* The forwarding tables as they were read back, and the ports that send and receive by them. */
#ifndef DIAG_OPERATOR_DOCTOR_ROUTES_H
#define DIAG_OPERATOR_DOCTOR_ROUTES_H

#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"

/* The senders on one switch, whose packets all take the same ways. */
struct entry_point {
	const struct node *node;
	const struct port *example; /* one of its hosts, or else its port 0 */
	unsigned hosts;
};

struct target {
	const struct port *port;
	unsigned lid;
};

struct routes {
	struct held_tables tables;
	/* In both lists, what concerns hosts comes before what concerns only switches. */
	struct entry_point *entries;
	size_t num_entries, num_host_entries;
	struct target *targets;
	size_t num_targets, num_host_targets;
};

/* The port by which the switch @node sends @lid; NULL if it does not, or that is unknown. */
static inline const struct port *routes_exit(const struct routes *routes, const struct node *node,
					     unsigned lid)
{
	const uint8_t *lft = routes->tables.lfts[node->index];

	return lft ? node_port(node, lft[lid]) : NULL;
}

/* Whether data that leaves by @port, which may be NULL, arrives at another switch. */
static inline bool leads_to_switch(const struct port *port)
{
	return port && port_is_isl(port) && port->info.state == PORT_ACTIVE;
}

/* credit_loops.c */
void check_credit_loops(struct exam *exam, const struct routes *routes);

#endif
