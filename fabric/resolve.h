/*
 * Finds what a user means by a word. That is one of
 *
 *	a LID		17 or 0x11
 *	a GUID		of a node or a port: 0x0002c90300001234, with or without the 0x,
 *			0002:c903:0000:1234 or S-0002c90300001234
 *	a name		all of it, or the host in it: "node7" finds "node7.lab mlx5_0", and
 *			"leaf1" finds "MF0;leaf1:MQM8700/U1"; case matters only if it decides
 *
 * and may end in :PORT. A number is never taken for a name, since hosts choose their own names.
 * Where no node fits, or several do, the message lists the candidates.
 */
#ifndef FABRIC_RESOLVE_H
#define FABRIC_RESOLVE_H

#include "fabric/fabric.h"
#include "util/error.h"

struct referent {
	struct node *node;
	struct port *port; /* after :PORT, or for an adapter's LID or port GUID; otherwise NULL */
	unsigned lid;	   /* if the word was a LID, which may be above the port's base LID */
};

/* Returns 0 or -1. */
int fabric_resolve(const struct fabric *fabric, const char *word, struct referent *referent,
		   struct error *err);

/* The port with a LID that @word means: port 0 of a switch, or an adapter's only cabled port. */
struct port *fabric_resolve_end_port(const struct fabric *fabric, const char *word,
				     struct error *err);

/* The port that takes a cable: a switch needs :PORT, and an adapter with two cables too. */
struct port *fabric_resolve_port(const struct fabric *fabric, const char *word, struct error *err);

/*
 * Every node that @word fits, such as all adapters of a host, in an array to be freed; or NULL.
 * After :PORT, those that have the port.
 */
struct referent *fabric_resolve_all(const struct fabric *fabric, const char *word, size_t *count,
				    struct error *err);

/* Whether both are adapters, and their names begin with the same host. */
bool nodes_share_host(const struct node *a, const struct node *b);

/* The part of @name that is the host's or the switch's own name. */
const char *name_host(const char *name, size_t *length);

/* Reads all of @word as a GUID in one of the forms above. Small numbers pass too. */
bool guid_from_text(const char *word, uint64_t *guid);

#endif
