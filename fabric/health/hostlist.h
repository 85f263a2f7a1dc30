/* Host names as schedulers and MPI launchers take them. */
#ifndef FABRIC_HEALTH_HOSTLIST_H
#define FABRIC_HEALTH_HOSTLIST_H

#include <jansson.h>
#include <stdio.h>

#include "fabric/names.h"
#include "util/error.h"

/*
 * The host in an adapter's name: "node7" for "node7 mlx5_0". False if it has none, or one with
 * characters that a host name cannot have and that a configuration file might act on.
 */
bool host_name_of(const struct node *node, struct label *name);
/* The same from the adapter's name alone. */
bool host_name_in(const char *adapter, struct label *name);

/* Warns of the adapters for which that is false. */
void warn_of_unnamed_hosts(const struct fabric *fabric);

/* Writes distinct @names, which it sorts, with ranges: "gpu[01-04,09],login1". */
void hostlist_write(FILE *out, const char **names, size_t count);

/* The same in the order given, as a new string. */
char *hostlist_in_order(const char **names, size_t count);

/* The reverse: a new object that has each name's place in the list, from 0. NULL with the reason.
 */
json_t *hostlist_read(const char *list, struct error *err);

/* A new object in which hostlist_find() looks for the hosts of such a list. */
json_t *hostlist_index(const json_t *names);

/* The place of @name, or NULL. It and the list need not agree on whether a name has its domain. */
json_t *hostlist_find(const json_t *index, const char *name);

#endif
