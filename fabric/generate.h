/* Fabrics of the well-known shapes, made from a few words. */
#ifndef FABRIC_GENERATE_H
#define FABRIC_GENERATE_H

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

/*
 * Builds what @spec names, such as "ft3 16" or "ft2 36 18 18 --cut 0.02 --shuffle --seed 3"; the
 * same spec always gives the same fabric. Hosts are h0, h1, ..., and h0 is the SM port. Links are
 * 4x EDR unless the spec says otherwise, and no port has a LID. Returns NULL for a bad spec.
 */
struct fabric *fabric_generate(const char *spec, struct error *err);

/* Whether the first word of @spec is a shape. */
bool fabric_is_spec(const char *spec);

/* Lists the shapes and options, for --help. */
void fabric_generate_help(FILE *out);

#endif
