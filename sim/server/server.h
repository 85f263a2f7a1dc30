/* Offers a simulated fabric to other processes on a Unix socket. */
#ifndef SIM_SERVER_SERVER_H
#define SIM_SERVER_SERVER_H

#include "sim/model/sim.h"

/*
 * Listens on @path, and keeps copies of sysfs in a new folder beside it. @loop is the sim's, and
 * comes from loop_event_create(). The caller ignores SIGPIPE. Returns NULL on failure.
 */
struct server *server_create(struct sim *sim, struct loop *loop, const char *path,
			     struct error *err);

/* Disconnects all clients, and removes the socket and the folder. */
void server_destroy(struct server *server);

#endif
