/* A node name map from a cabling plan. */
#ifndef DIAG_OPERATOR_COMPARE_PLAN_NAMES_H
#define DIAG_OPERATOR_COMPARE_PLAN_NAMES_H

#include "diag/operator/compare/compare.h"

/*
 * Writes the GUID in @real, and the name in @planned, of each node that a GUID, a name or most of
 * its cables identify, and warns of the others. Returns 0, or -1 if there is no such node.
 */
int plan_names_write(FILE *out, const struct version *planned, const struct version *real,
		     struct error *err);

#endif
