/*
 * The subnet manager, without a process around it. It takes time, the transport and the store from
 * its caller, so tests run several in one process on a simulated fabric.
 */
#ifndef SM_DAEMON_MANAGER_H
#define SM_DAEMON_MANAGER_H

#include "sm/api/api.h"

struct manager;

/*
 * Takes over @transport, also on failure. @config must be loaded, and a reload replaces its
 * contents. It and @store must outlive the manager.
 */
struct manager *manager_create(struct loop *loop, struct transport *transport,
			       struct sm_config *config, struct store *store, struct error *err);

/* See ha_leave(). */
void manager_leave(struct manager *sm, void (*done)(void *arg), void *arg);

/* Puts the last state into the store, and leaves the fabric forwarding. */
void manager_destroy(struct manager *sm);

/* For the control sockets. It lasts as long as the manager. */
struct api *manager_api(struct manager *sm);

struct manager_status manager_status(struct manager *sm);

/* Whether a port with this GUID is in the subnet. */
bool manager_knows_port(const struct manager *sm, uint64_t guid);

/* Calls @settled each time the manager has nothing left to do. */
void manager_on_settled(struct manager *sm, void (*settled)(void *arg), void *arg);

/* Reloads the configuration, as SIGHUP asks. It returns at once, and the outcome is logged. */
void manager_reload(struct manager *sm);

#endif
