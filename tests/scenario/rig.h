/*
 * Whole daemons on a simulated fabric, in one process on virtual time:
 *
 *	struct rig *rig = rig_create("ft3 4", _i);
 *
 *	rig_start(rig, "h0", "--lmc 1");
 *	rig_converge(rig);
 *	sim_pull(rig_port(rig, "leaf0-0", 3));
 *	rig_converge(rig);
 *	rig_destroy(rig);
 *
 * Whatever goes wrong fails the test with the fabric, the seed and the end of the log.
 * RIG_VERBOSE=1 prints the log as it grows, and 2 adds debug lines and every Set.
 */
#ifndef TESTS_SCENARIO_RIG_H
#define TESTS_SCENARIO_RIG_H

#include <jansson.h>

#include "sim/model/sim.h"
#include "sm/daemon/private.h"
#include "tests/unit/unit.h"

#define RIG_MAX_DAEMONS 8

/* Virtual time after which waiting for something fails the test. */
#define RIG_PATIENCE (300 * NS_PER_SEC)

struct daemon {
	struct rig *rig;
	struct port *port; /* the simulator's */
	char *state_dir, *flags;
	/* These are valid while it runs, which is while sm is not NULL. */
	struct manager *sm;
	struct transport *transport;
	struct store *store;
	struct sm_config config;
	struct oracle *oracle;
};

struct rig {
	struct loop *loop;
	struct sim *sim;
	struct daemon daemons[RIG_MAX_DAEMONS];
	size_t num_daemons;
	char *name;
	char **log;
	size_t num_lines, log_capacity;
};

/* @fabric is a generator's spec, or the text of a topology file. */
struct rig *rig_create(const char *fabric, uint64_t seed);

/* Stops the daemons, and fails if there was a violation, or a callback did too much work. */
void rig_destroy(struct rig *rig);

struct node *rig_node(const struct rig *rig, const char *name);
struct port *rig_port(const struct rig *rig, const char *name, unsigned number);

/* Writes a file in a scratch folder and returns its path, which lasts as long as the test. */
const char *rig_file(const char *name, const char *text);

/* Starts weftd with these flags, split at spaces, on the node's first end port. */
struct daemon *rig_start(struct rig *rig, const char *node, const char *flags);
struct daemon *rig_start_on(struct rig *rig, struct port *port, const char *flags);

/* Its end without a handover: the database is written, and nothing is sent. */
void daemon_stop(struct daemon *daemon);
/* As SIGKILL: the database keeps only what was committed. */
void daemon_kill(struct daemon *daemon);
/* Starts it again on its state folder, with new flags unless they are NULL. */
void daemon_start(struct daemon *daemon, const char *flags);

/* The reply, to be freed, to a control request such as "{\"command\":\"status\"}". */
json_t *daemon_ask(struct daemon *daemon, const char *request);
/* The same for any JSON, on either socket. Both run the loop if the reply is deferred. */
json_t *daemon_execute(struct daemon *daemon, const json_t *request, bool may_change);

/* Runs until the database is current, and returns the first column of the query's first row. */
int64_t daemon_sql(struct daemon *daemon, const char *query);

/* How many events of @kind its database has. To assert that something did not happen, use this. */
int64_t daemon_events(struct daemon *daemon, const char *kind);

/* Whether its status lists a problem that contains @text. */
bool daemon_has_problem(struct daemon *daemon, const char *text);

void rig_run(struct rig *rig, uint64_t ns);

#define rig_run_until(rig, condition)                                 \
	for (uint64_t give_up = loop_now((rig)->loop) + RIG_PATIENCE; \
	     !__builtin_expect(!!(condition), 0);)                    \
	rig_step((rig), give_up, #condition)

/* Fires one timer, or fails with @awaited if none is due by @deadline. */
void rig_step(struct rig *rig, uint64_t deadline, const char *awaited);

/* Runs until a daemon says that it has converged, and the simulator's judge agrees. Returns it. */
struct daemon *rig_converge(struct rig *rig);

/* Runs for a second, and on until no daemon has anything under way, converged or not. */
void rig_settle(struct rig *rig);

/* Fails unless the judge finds all well around @from. */
void rig_judge(struct rig *rig, const struct port *from);

/* Sets of @attribute, or with 0 of any, that have reached a device. */
uint64_t rig_sets(const struct rig *rig, uint16_t attribute);

/* Lines that any daemon has logged and that contain @text. */
size_t rig_logged(const struct rig *rig, const char *text);

void rig_forget_log(struct rig *rig);

__attribute__((noreturn)) void rig_fail(const struct rig *rig, const char *format, ...)
	PRINTF_LIKE(2, 3);

#define rig_assert(rig, condition) \
	((condition) ? (void)0 : rig_fail(rig, "%s:%d: %s", __FILE__, __LINE__, #condition))

#endif
