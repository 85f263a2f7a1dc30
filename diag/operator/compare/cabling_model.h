/* Turns a cabling plan into a model that can be compared with a fabric. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_MODEL_H
#define DIAG_OPERATOR_COMPARE_CABLING_MODEL_H

#include "diag/operator/compare/cabling_index.h"

/*
 * Each name stands for a node of @reference, and takes its GUID; a name that fits none becomes a
 * node that is only planned, as all do if @reference is NULL. A name that fits several stands for
 * the one that is cabled as its row says. A host's name alone stands for as many adapters as it has
 * rows. A port that is to stay empty is Down, and no other has a state.
 *
 * Returns NULL, with the file and line, for a row that is ambiguous or contradicts another. Either
 * way it fills @index, which is to be cleared.
 */
struct fabric *plan_build(const struct plan *plan, const struct fabric *reference,
			  struct plan_index *index, struct error *err);

#endif
