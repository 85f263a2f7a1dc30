/* Makes a simulated adapter a device of the running kernel, through the module softib. */
#ifndef SIM_SERVER_SOFTIB_LINK_H
#define SIM_SERVER_SOFTIB_LINK_H

#include "sim/model/sim.h"

/*
 * Registers the adapter that sim_find() knows as @name, as a device of that name. The device is
 * there while the node has power. @loop is the sim's, and comes from loop_event_create().
 */
struct softib_link *softib_link_create(struct sim *sim, struct loop *loop, const char *name,
				       struct error *err);

/* Removes the device. The sim must not run afterwards. */
void softib_link_destroy(struct softib_link *link);

#endif
