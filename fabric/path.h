/* Follows forwarding tables, wherever they are kept, from one end port to another and back. */
#ifndef FABRIC_PATH_H
#define FABRIC_PATH_H

#include <jansson.h>

#include "fabric/counters.h"
#include "fabric/fabric.h"

#define PATH_ENTRY_UNKNOWN (-1)

/* The port by which the switch @node sends @lid, LFT_NO_PORT, or PATH_ENTRY_UNKNOWN. */
typedef int path_lookup(const struct node *node, unsigned lid, void *arg);

/*
 * A new object, the start of what "weft path --json" prints:
 *
 *   from, to          {node, node_guid, port, port_guid, lid}
 *   forward, reverse  {hops: [{node, node_guid, port, peer, peer_guid, peer_port, state, width,
 *                     speed, gbps, mtu}], fault: null, or why packets get no further}
 *   reachable         whether neither has a fault
 *   problem           null, or why the two cannot talk: the first fault, or their partitions
 *   gbps, mtu         the least of all hops; null if there is none, or a fault
 *
 * @to_lid and @from_lid pick among a port's LIDs; 0 is its first.
 */
json_t *path_describe(const struct port *from, unsigned from_lid, const struct port *to,
		      unsigned to_lid, path_lookup *lookup, void *arg);

/* The same object, without hops, for two ports that cannot talk because of @problem. */
json_t *path_describe_failure(const struct port *from, const struct port *to, const char *problem);

/*
 * Adds "partitions": [{pkey, from, to, usable}] for each partition that both P_Key tables hold.
 * The ends are "full" or "limited" members, and two limited ones cannot use it.
 */
void path_add_partitions(json_t *path, const uint16_t *from, size_t num_from, const uint16_t *to,
			 size_t num_to);

/*
 * After that, adds "index0": {from, to, usable, warning} for the first entry of each P_Key table,
 * which programs such as NCCL use without asking. The warning is null unless the two share a usable
 * partition that those keys do not give them.
 */
void path_add_index0(json_t *path, uint16_t from, uint16_t to);

/*
 * Adds to @hop "errors": {counter: count} with the error counters that are not 0, of both ends of
 * its cable together. Without counts, it is null.
 */
void path_add_errors(json_t *hop, const uint64_t near[NUM_COUNTERS],
		     const uint64_t far[NUM_COUNTERS]);

#endif
