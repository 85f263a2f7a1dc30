/*
 * Keeps routes off a cable between switches that fails again and again or counts errors, for longer
 * each time, until it has been quiet. The link stays Active, and is used if it is the last path.
 */
#ifndef SM_UNICAST_QUARANTINE_H
#define SM_UNICAST_QUARANTINE_H

#include <jansson.h>

#include "fabric/fabric.h"
#include "sm/unicast/routes.h"

struct quarantine;

void quarantine_create(struct routes *routes);
void quarantine_destroy(struct quarantine *quarantine);

/* The cable between these two ports has gone down. */
void quarantine_note_failure(struct routes *routes, const struct port *a, const struct port *b);

/*
 * @port has passed the error threshold of the counter @what. Call it at each reading that finds
 * more errors. It does nothing unless quarantine_on_errors is set and the cable joins two switches.
 */
void quarantine_note_errors(struct routes *routes, const struct port *port, const char *what,
			    uint64_t interval_s);

bool quarantine_holds(const struct routes *routes, const struct port *port);

/* Adds "quarantined" and its warnings to the reply to "status". */
void quarantine_describe(const struct routes *routes, json_t *status);

#endif
