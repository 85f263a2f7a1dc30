/* What differs between two fabrics, in the terms of someone who holds the cables. */
#ifndef DIAG_OPERATOR_COMPARE_COMPARE_H
#define DIAG_OPERATOR_COMPARE_COMPARE_H

#include "diag/operator/compare/cabling_index.h"
#include "diag/operator/compare/work_list.h"
#include "fabric/name_map.h"

struct version {
	const struct fabric *fabric; /* with its wording prepared */
	const char *title;
	/* If it is a plan, which is silent on what is inside a switch and may cover only a part. */
	const struct plan_index *plan;
	const struct name_map *names; /* or NULL; a name that is from this map is no change */
};

/*
 * Reports how @after differs from @before, with the kinds missing, swapped, moved, slower, extra,
 * replaced, renamed, faster, unsure and ignored. Each cable is in one finding, or two if it is
 * slower too. Messages and places have the plan's names for nodes, and "cables" and "nodes" the
 * fabric's.
 * Against a listing of part of a fabric, only the ports that it has are compared. Returns the
 * number of @before's cables, less those that such a listing leaves out.
 */
size_t compare_fabrics(const struct version *before, const struct version *after,
		       struct work_list *list);

#endif
