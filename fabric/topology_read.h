/*
 * Topology files in: the output of ibnetdiscover (also with -p, -g or -f), ibdiagnet's copy of that
 * format, and ibsim's; the output of iblinkinfo (also with -l); OpenSM's and ibdiagnet's .lst, and
 * ibdiagnet's .net_dump. Prompts and log lines around the records are skipped; a line that looks
 * like a cable is either understood or an error with file and line.
 */
#ifndef FABRIC_TOPOLOGY_READ_H
#define FABRIC_TOPOLOGY_READ_H

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

#define TOPOLOGY_MAX_MIB   128
#define TOPOLOGY_MAX_NODES 100000
#define TOPOLOGY_MAX_PORTS 2000000

/*
 * Returns a fabric with at least one node and an SM port, or NULL. Every end port has a GUID, made
 * up if the file has none. LIDs and rates that the file lacks stay 0, as do all port states.
 */
struct fabric *topology_read(const char *path, struct error *err);
struct fabric *topology_read_stream(FILE *in, const char *name, struct error *err);

/* Whether a listing has @node only at the far end of cables, so that its type and size are guesses.
 */
bool topology_only_mentions(const struct fabric *fabric, const struct node *node);

/*
 * Whether @fabric is from a listing that shows itself to be of a part: it has no cable, or no row
 * for a switch's cabled port. Switches that it only mentions, by port 1 or 2, may pass for
 * adapters.
 */
bool topology_is_partial(const struct fabric *fabric);
void topology_warn_if_partial(const struct fabric *fabric, const char *name);

/* Whether @guid is among those given to nodes whose file has none. */
bool topology_guid_is_made_up(uint64_t guid);

/* Whether a comment holds what looks like another cable, as it does where a line break was lost. */
bool topology_hides_cable(const char *comment);

#endif
