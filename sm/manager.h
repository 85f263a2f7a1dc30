/*
 * The subnet manager, without a process around it. It takes time, the transport and the store from
 * its caller, so tests run several in one process on a simulated fabric.
 */
#ifndef SM_MANAGER_H
#define SM_MANAGER_H

#include "db/store.h"
#include "mad/smp.h"
#include "routing/routing.h"
#include "sm/config/config.h"

struct manager;

/* The status lists this many problems at most, and counts the rest. */
#define PROBLEMS_LISTED 100

struct fabric_census {
	size_t switches, hosts, routers; /* hosts counts adapter ports with a cable */
	size_t links, active_links;
};

struct other_manager {
	struct sm_info info; /* without its key */
};

/* Its pointers last until the loop runs again. */
struct manager_status {
	struct sm_info self;
	const char *port_name;
	unsigned lid;
	uint64_t subnet_prefix;
	bool settled;	/* nothing is under way, though something may be wrong */
	bool converged; /* master, settled, and every cabled port as intended */
	struct fabric_census census;
	size_t num_problems;
	char *const *problems;
	size_t num_others;	     /* subnet managers */
	const char *engine;	     /* NULL until something has been routed */
	const char *routing_warning; /* or NULL */
	struct mad_counters mads;
	struct smp_counters smps;
	uint64_t traps, stray_traps;
};

/*
 * Takes over @transport, also on failure. @config must be loaded, and a reload replaces its
 * contents. It and @store must outlive the manager.
 */
struct manager *manager_create(struct loop *loop, struct transport *transport,
			       struct sm_config *config, struct store *store, struct error *err);

/*
 * For a clean stop, once: hands over if another manager can take over, and then calls @done from
 * the loop. That takes milliseconds, and ten seconds at worst.
 */
void manager_leave(struct manager *sm, void (*done)(void *arg), void *arg);

/* Puts the last state into the store, and leaves the fabric forwarding. */
void manager_destroy(struct manager *sm);

struct manager_status manager_status(struct manager *sm);

/* Whether a port with this GUID is in the subnet. */
bool manager_knows_port(const struct manager *sm, uint64_t guid);

/* Calls @settled each time the manager has nothing left to do. */
void manager_on_settled(struct manager *sm, void (*settled)(void *arg), void *arg);

/* Routes the fabric from scratch, moving healthy routes too. Fails unless it is the master. */
int manager_rebalance(struct manager *sm, struct error *err);

#endif
