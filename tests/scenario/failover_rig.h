/*
 * Several daemons on a small fat tree: four leaves with the hosts h0 to h15 on ports 1 to 4, and
 * two spines on ports 5 and 6. GUIDs rise with the hosts' numbers.
 */
#ifndef TESTS_SCENARIO_FAILOVER_RIG_H
#define TESTS_SCENARIO_FAILOVER_RIG_H

#include "sm/ha/role.h"
#include "tests/scenario/rig.h"

#define SMALL_TREE "ft2 4 2 4"

struct pair {
	struct rig *rig;
	struct daemon *master, *standby;
};

/* A master on h0 and a standby on h5 that has its copy. */
struct pair pair_start(struct rig *rig, const char *master_flags, const char *standby_flags);

bool is_master(const struct daemon *daemon);
bool is_standby(const struct daemon *daemon);

/* Whether it is a standby whose copy of a Weft master is less than a second old. */
bool is_warm(const struct daemon *daemon);

/* Runs until @daemon has converged as master and the judge agrees. Returns how long that took. */
uint64_t await_master(struct daemon *daemon);

/* Runs until @standby's copy is of a moment after this one. */
void await_copy(struct daemon *standby);

/* Runs for @ns, and fails as soon as @daemon is anything but a standby. */
void stays_standby(struct daemon *daemon, uint64_t ns);

/* As SIGTERM. */
void daemon_leave(struct daemon *daemon);

void set_priority(struct daemon *daemon, unsigned priority);

/* Whether the reply to "status", as JSON text, contains @text. */
bool status_says(struct daemon *daemon, const char *text);

/* "-F" and a new file with @text; it lasts until the next call but one. */
const char *flags_for(const char *text);

/* Changes whenever a LID or a route to one does. */
uint64_t routes_fingerprint(const struct rig *rig);

/* The same, and when a link between switches goes down. */
uint64_t fabric_fingerprint(const struct rig *rig);

/* Pulls or mends the cables that join leaf0 and spine0 to the rest, which splits SMALL_TREE. */
void split_tree(struct rig *rig, bool split);

#endif
