/* Topology files in the format of ibnetdiscover, which ibsim loads too. */
#ifndef FABRIC_TOPOLOGY_WRITE_H
#define FABRIC_TOPOLOGY_WRITE_H

#include <stdio.h>

#include "fabric/fabric.h"

/* The SM port's node comes first, because ibsim attaches there; then switches, then the rest. */
void topology_write(FILE *out, const struct fabric *fabric);

#define TOPOLOGY_GROUPED 1 /* by system image GUID, as ibnetdiscover -g */
#define TOPOLOGY_FULL	 2 /* as ibnetdiscover -f */

void topology_write_styled(FILE *out, const struct fabric *fabric, unsigned style);

/* The node's name, but "" where that was only made up from its GUID. */
const char *topology_name(const struct node *node);

/* The line that ibhosts, ibswitches or ibrouters prints for @node. */
void topology_write_summary(FILE *out, const struct node *node);

#endif
