/*
 * Which adapter a plan means by an alias: a name of another sort than the fabric's, as ib0 or HCA-1
 * is to mlx5_0. Hosts with the same aliases and the same adapters are taken to be cabled alike.
 */
#ifndef DIAG_OPERATOR_COMPARE_ADAPTER_ALIASES_H
#define DIAG_OPERATOR_COMPARE_ADAPTER_ALIASES_H

#include "fabric/fabric.h"
#include "fabric/health/findings.h"

#define ALIAS_SIZE 48

/* Start it zeroed. */
struct aliases {
	struct guid_map hosts;	/* by the address of the first adapter */
	struct guid_map kinds;	/* by a hash of the aliases and the adapters */
	struct guid_map claims; /* by the address of a port */
};

struct alias_use {
	struct node *const *adapters; /* of the host; they must outlast the aliases */
	size_t count;
	const char *name;
	unsigned port; /* or 0 if the row gives none */
};

/* @found is the host's port that is cabled as the row says, or NULL. */
void aliases_add(struct aliases *aliases, const struct alias_use *use, const struct port *found);

/* A row means @port without an alias, so no alias does. */
void aliases_exclude(struct aliases *aliases, const struct port *port);

/*
 * Call it after the last row. An alias means the adapter that it has on most hosts of a kind, and
 * the order of the names counts for a little more than one host. Adds a note to @doubts for each
 * kind of host on which a swap could go unnoticed.
 */
void aliases_settle(struct aliases *aliases, struct findings *doubts);

/* Returns whether it is settled. If so, *@port is the one meant, or NULL if the host lacks it. */
bool aliases_resolve(const struct aliases *aliases, const struct alias_use *use,
		     const struct port **port);

void aliases_clear(struct aliases *aliases);

#endif
