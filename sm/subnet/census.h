/* How many nodes and cables the model has. */
#ifndef SM_SUBNET_CENSUS_H
#define SM_SUBNET_CENSUS_H

#include "sm/subnet/touched.h"

struct fabric_census {
	size_t switches, hosts, routers; /* hosts counts adapter ports with a cable */
	size_t links, active_links;
};

/* Start it zeroed. */
struct census_taker {
	struct node_sum switches, hosts, routers, links, active_links;
};

struct fabric_census census_take(struct census_taker *taker, struct subnet *subnet);
void census_taker_clear(struct census_taker *taker);

#endif
