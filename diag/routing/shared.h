/* What the commands about routing have in common. */
#ifndef DIAG_ROUTING_SHARED_H
#define DIAG_ROUTING_SHARED_H

#include "diag/command.h"
#include "fabric/fabric.h"

/* A topology file, - for standard input, or a generator's spec. Ports without a LID get one. */
struct fabric *routing_load_fabric(const char *source, unsigned lmc, struct error *err);

/* The one argument that is left, or NULL if there is none. */
const char *routing_take_target(const struct invocation *call);

/* "the switch ..." or "the cable from ... to ...", for an object as in weftd's replies. */
struct line routing_say_target(const json_t *target);

#endif
