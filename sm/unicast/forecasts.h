/*
 * Answers "whatif" by doing, on a worker, the repair that the failure would call for. A control
 * command must not wait, so the client repeats its request until the reply has "ready": true.
 */
#ifndef SM_UNICAST_FORECASTS_H
#define SM_UNICAST_FORECASTS_H

#include <jansson.h>

#include "util/error.h"

struct routes;

struct forecasts *forecasts_create(struct routes *routes);
void forecasts_destroy(struct forecasts *forecasts);

/* The control command, which takes "target". */
json_t *forecasts_ask(void *arg, const json_t *request, struct error *err);

#endif
