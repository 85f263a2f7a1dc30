/*
 * A fabric in service, as routing sees it: switches that keep their tables from run to run, cables
 * and switches that fail, and a manager that checks the invariants after every single write.
 */
#ifndef TESTS_ROUTING_SITE_H
#define TESTS_ROUTING_SITE_H

#include "tests/unit/routing_rig.h"
#include "util/rng.h"

struct site {
	struct fabric *fabric;
	struct route_policy *policy; /* or NULL; freed with the site */
	struct rng rng;
	struct guid_map lfts;	/* by switch GUID */
	struct guid_map faults; /* by port: how its cable may be used */
	struct route_history history;
	unsigned top_lid;
	const struct route_jobs *jobs; /* or NULL */

	/* For the next run only. */
	bool rebalance;
	bool abandon; /* stop at a random step */

	/* Of the last run. */
	struct route_graph *graph;
	struct route_result *result;
	uint64_t host_routes_moved; /* that worked: pairs of a switch with hosts and a host LID */
	bool host_route_paused;
};

/* Takes over @fabric. Its switches are blank until the first run. */
struct site *site_create(struct fabric *fabric, uint64_t seed);
void site_free(struct site *site);

/* Routes, and writes the steps in random order within each wave. */
void site_run(struct site *site);

void site_set_cable(struct site *site, const struct port *port, enum route_cable_use use);
void site_set_switch(struct site *site, const struct node *node, enum route_cable_use use);
void site_mend_all(struct site *site);
void site_forget_history(struct site *site);

/* Any cable between two switches, and any switch but the manager's. */
struct port *site_random_cable(struct site *site);
struct node *site_random_switch(struct site *site);

/* What a switch holds; top_lid + 1 entries. */
uint8_t *site_row(struct site *site, uint64_t guid);

/* A new copy of what the switches of the last graph hold. */
struct route_tables *site_tables(struct site *site);

/* Whether the switches hold @tables, which go with a graph equal to the last. */
bool site_holds(struct site *site, const struct route_tables *tables);

#endif
