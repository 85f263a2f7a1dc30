/*
 * Congestion control (annex A10). While congestion_control is on, the master reads what each switch
 * and each adapter's port holds, and sets what differs from the cc_* keys. It does so again after a
 * reboot, a takeover and a reload that changes them, and once in each audit_period.
 */
#ifndef SM_CONGESTION_CONGESTION_H
#define SM_CONGESTION_CONGESTION_H

#include "sm/unicast/routes.h"

struct congestion;

struct congestion *congestion_create(struct core *core, struct subnet *subnet,
				     struct routes *routes);
void congestion_destroy(struct congestion *congestion);

#endif
