/*
 * The cables and switches that an operator has taken out of routing. A drain holds until it is
 * undone, whatever is plugged in meanwhile. It never cuts anything off: a drained switch keeps one
 * cable so that it can be managed, and a drained cable is used when it is the last path.
 */
#ifndef SM_UNICAST_DRAINS_H
#define SM_UNICAST_DRAINS_H

#include <jansson.h>

#include "fabric/fabric.h"
#include "sm/unicast/routes.h"

struct drains;

void drains_create(struct routes *routes);
void drains_destroy(struct drains *drains);

/* Whether @port, or the switch that it is on, is drained. Ask for both ends of a cable. */
bool drains_cover(const struct drains *drains, const struct port *port);

/* Takes the drains of the policy that is about to be in force. */
void drains_follow(struct routes *routes, const struct policy *policy);

/* The control commands. Both take "target", and the first "force". */
struct deferred_reply *drains_add(void *arg, const json_t *request, struct error *err);
struct deferred_reply *drains_remove(void *arg, const json_t *request, struct error *err);

/* Adds "drained" and its warnings to the reply to "status". */
void drains_describe(const struct routes *routes, json_t *status);

#endif
