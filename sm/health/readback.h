/* The forwarding and P_Key tables as an observer has last read them from the devices. */
#ifndef SM_HEALTH_READBACK_H
#define SM_HEALTH_READBACK_H

#include "sm/ha/ha.h"

struct readback *readback_create(struct ha *ha, struct core *core, struct subnet *subnet);
void readback_destroy(struct readback *readback);

/* When the tables that it has were read; 0 if it has none. */
int64_t readback_time_ms(const struct readback *readback);

/* A path_lookup, whose argument is the readback. */
int readback_route(const struct node *node, unsigned lid, void *readback);

/* The port's P_Key table, with its empty entries; NULL if it has not been read. */
const uint16_t *readback_keys(const struct readback *readback, const struct port *port,
			      size_t *count);

/* A new array of the findings that two readings in a row have shown, as findings_to_json() has
 * them. */
json_t *readback_findings(const struct readback *readback);

#endif
