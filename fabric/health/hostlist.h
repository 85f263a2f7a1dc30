/* Host names as schedulers and MPI launchers take them. */
#ifndef FABRIC_HEALTH_HOSTLIST_H
#define FABRIC_HEALTH_HOSTLIST_H

#include <stdio.h>

#include "fabric/names.h"

/*
 * The host in an adapter's name: "node7" for "node7 mlx5_0". False if it has none, or one with
 * characters that a host name cannot have and that a configuration file might act on.
 */
bool host_name_of(const struct node *node, struct label *name);

/* Warns of the adapters for which that is false. */
void warn_of_unnamed_hosts(const struct fabric *fabric);

/* Writes distinct @names, which it sorts, with ranges: "gpu[01-04,09],login1". */
void hostlist_write(FILE *out, const char **names, size_t count);

#endif
