/* The routes between hosts that the simulated switches really hold. */
#ifndef TESTS_SCENARIO_ROUTING_WATCH_H
#define TESTS_SCENARIO_ROUTING_WATCH_H

#include "tests/scenario/rig.h"

/* By node index of a switch with hosts, then of an adapter: a hash of the route, or 0 for none. */
struct survey {
	size_t num_nodes;
	uint64_t routes[];
};

/* Release it with free(). */
struct survey *survey_routes(const struct rig *rig);

/* Routes that arrive both in @before and now, but by different cables. */
uint64_t routes_moved_since(const struct rig *rig, const struct survey *before);

uint64_t routes_broken(const struct rig *rig);

/* The routes that cross the cable at @port, or with port 0 pass through its switch. */
uint64_t routes_over(const struct rig *rig, const struct port *port);

/* Of every switch's entry for every LID that a port holds. */
uint64_t tables_hash(const struct rig *rig);

/* The bandwidth of the true tables over that of a fresh start: the lesser of the two figures. */
double balance_against_fresh(struct daemon *master);

/* Fails unless every switch holds what @master believes. */
void check_beliefs(struct daemon *master);

/* All switches lose power, and return @gap_ns apart: leaves first, last, or in random order. */
enum power_order {
	LEAVES_FIRST,
	LEAVES_LAST,
	ANY_ORDER,
	POWER_ORDERS
};

void cut_power(struct rig *rig, enum power_order order, uint64_t gap_ns, uint64_t seed);

uint64_t table_writes(const struct rig *rig);

/* A rig that has converged under one daemon on h0 with this configuration, and is watched for
 * loops. */
struct rig *rig_in_service(const char *spec, unsigned seed, const char *settings);

/* By the seed: a cable between switches, or port 0 of a switch other than the first daemon's. */
struct port *pick_cable(const struct rig *rig, unsigned seed);
struct port *pick_switch(const struct rig *rig, unsigned seed);

/* The reply, to be freed, to @command with @port as its target. */
json_t *ask_about(struct daemon *daemon, const char *command, const struct port *port, bool force);

/* A new reference to the first object of the list @name in the status, or NULL if it is empty. */
json_t *first_in_status(struct daemon *daemon, const char *name);

#endif
