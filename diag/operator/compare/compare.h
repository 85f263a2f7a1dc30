/* What differs between two fabrics, in the terms of someone who holds the cables. */
#ifndef DIAG_OPERATOR_COMPARE_COMPARE_H
#define DIAG_OPERATOR_COMPARE_COMPARE_H

#include "fabric/health/findings.h"

struct version {
	const struct fabric *fabric; /* with its wording prepared */
	const char *title;
	bool is_plan; /* so it is silent on what is inside a switch, and may cover only a part */
};

/*
 * Reports how @after differs from @before, with the kinds missing, swapped, moved, slower, extra,
 * replaced, renamed, faster and ignored. Each cable is in one finding, or two if it is slower too.
 */
void compare_fabrics(const struct version *before, const struct version *after,
		     struct findings *report);

#endif
