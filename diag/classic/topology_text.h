/* The lines of a topology file, for ibnetdiscover's flags that add to them or pick among them. */
#ifndef DIAG_CLASSIC_TOPOLOGY_TEXT_H
#define DIAG_CLASSIC_TOPOLOGY_TEXT_H

#include "diag/classic/changes.h"

/* topology_write_styled(), with two more lines in the heading: the longest route, and @mads. */
void topology_print_with_effort(const struct fabric *fabric, unsigned style, uint64_t mads);

/* The lines that differ between the two fabrics' files, by @checks. */
void topology_print_changes(const struct fabric *then, const struct fabric *now, unsigned style,
			    unsigned checks);

#endif
