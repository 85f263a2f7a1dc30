/* The way of one packet through the forwarding, partition and VL tables. */
#ifndef SIM_MODEL_ROUTE_H
#define SIM_MODEL_ROUTE_H

#include "sim/model/network.h"

struct route {
	struct port *at;  /* where it ended: the entry port of its destination, or where it fell */
	unsigned hops;	  /* cables crossed */
	const char *rule; /* NULL if it arrived */
	const char *why;
	int counter; /* the sim_counter that a drop raises at that port, or -1 */
};

/* Follows @envelope from end port @from. With @count, the ports on the way count a MAD. */
struct route route_by_lid(const struct port *from, const struct envelope *envelope, bool count);

/* Follows a directed-route SMP out or back, and updates its hop pointer and return path. */
struct route route_directed(const struct port *from, const struct envelope *envelope,
			    struct umad_smp *smp);

/* Counts a packet whose @route has a rule: as a refusal, and in the port's error counters. */
void route_record_drop(const struct route *route, const struct port *from,
		       const struct envelope *envelope);

/* The index of the entry in @end's table that accepts @pkey, or -1. */
int pkey_accepting_index(const struct port *end, uint16_t pkey);

#endif
