/* Keeps routes off a cable that fails again and again, for longer each time. Pure but for memory.
 */
#ifndef SM_ROUTES_DAMPING_H
#define SM_ROUTES_DAMPING_H

#include "fabric/fabric.h"

/* Start it zeroed. */
struct damping {
	struct guid_map cables;
};

void damping_clear(struct damping *damping);

/* The cable between @a and @b has failed. Returns how long it is to be avoided; often 0. */
uint64_t damping_note_failure(struct damping *damping, const struct port *a, const struct port *b,
			      uint64_t now);

/* How much longer @port's cable is to be avoided. */
uint64_t damping_remaining(const struct damping *damping, const struct port *port, uint64_t now);

#endif
