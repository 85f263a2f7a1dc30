/* The nodes and ports that iblinkinfo or ibqueryerrors reports on, with their cables. */
#ifndef DIAG_CLASSIC_SCOPE_H
#define DIAG_CLASSIC_SCOPE_H

#include "diag/classic/classic.h"

#define SCOPE_LETTERS "G:S:D:"
#define SCOPE_FLAGS                                    \
	{ "port-guid", required_argument, NULL, 'G' }, \
	{                                              \
		"Direct", required_argument, NULL, 'D' \
	}
#define SCOPE_HELP                                                      \
	"  -G, --port-guid NODE    only this GUID, name or NAME:PORT\n" \
	"  -D, --Direct ROUTE      only the node at a directed route\n"

#define TYPE_BIT(type) (1U << (type))
#define ALL_TYPES      (TYPE_BIT(NODE_CA) | TYPE_BIT(NODE_SWITCH) | TYPE_BIT(NODE_ROUTER))

/* Start it zeroed, and end with scope_free(). */
struct scope {
	const char *address; /* of one node; NULL for all */
	unsigned hops;	     /* also those this near to it, or to the local port without it */
	unsigned types;	     /* TYPE_BITs; 0 for all */

	struct node **nodes;
	size_t count;
	const struct port *only_port;
};

/* Takes one of SCOPE_LETTERS. */
void scope_take_flag(struct tool *tool, struct scope *scope, int code);

/* Fills nodes. For one node it reads no more than its neighbours, if it can. Returns 0 or -1. */
int scope_read(struct tool *tool, struct scope *scope);

/* Whether @port of one of the nodes is to be reported. */
bool scope_has_port(const struct scope *scope, const struct port *port);

void scope_free(struct scope *scope);

#endif
