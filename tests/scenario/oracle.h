/*
 * The daemon follows a change by looking only at what was touched. The oracle does the same work by
 * whole passes, and fails the test if the two differ: at each convergence check at rest for the
 * problems, the census, LIDs, the SA's directory, the routing graph and the stored rows, and at
 * each checkup for the findings. The rig gives every daemon one.
 */
#ifndef TESTS_SCENARIO_ORACLE_H
#define TESTS_SCENARIO_ORACLE_H

#include "tests/scenario/rig.h"

struct oracle *oracle_create(struct daemon *daemon);
/* After the daemon's manager. */
void oracle_destroy(struct oracle *oracle);

/* If the store is current, compares the database with the model as of the last check. */
void oracle_check_database(struct oracle *oracle);

#endif
