/* What the routing tests share: fabrics to route, and a slow, plain judge of tables. */
#ifndef TESTS_ROUTING_RIG_H
#define TESTS_ROUTING_RIG_H

#include <stdlib.h>

#include "routing/routing.h"
#include "tests/unit/unit.h"

/* A generated fabric with LIDs. */
struct fabric *rig_fabric(const char *spec, ...) PRINTF_LIKE(1, 2);

struct node *rig_node(const struct fabric *fabric, const char *name);

/* The port of the node @from whose cable leads to the node @to. */
struct port *rig_port(const struct fabric *fabric, const char *from, const char *to);

/* Tables from scratch; the test fails if there are none. @policy may be NULL. */
struct route_result *rig_route(const struct route_graph *graph, const struct route_policy *policy);

/* A fabric with its graph and its tables from scratch. */
struct routed {
	struct fabric *fabric;
	struct route_graph *graph;
	struct route_result *result;
};

/* Takes over @fabric. */
struct routed rig_routed(struct fabric *fabric, struct route_settings settings);
void rig_release(struct routed *routed);

/* The row of the switch @name. */
uint8_t *rig_lft(const struct routed *routed, const char *name);

/* The base LID of the first port of the adapter @name. */
unsigned rig_lid(const struct routed *routed, const char *name);

/* Follows @lid, one of @end's, from switch @sw. */
bool rig_arrives(const struct route_graph *graph, const struct route_tables *tables, int32_t sw,
		 const struct route_end_port *end, unsigned lid);

/* A vls_of hint that gives every cable eight VLs, as rig_routed() does. */
unsigned rig_eight_vls(const struct port *port, void *arg);

/* The index in the graph of the first port of the adapter @name. */
uint32_t rig_host(const struct routed *routed, const char *name);

/* The test fails if @settings are refused. */
struct route_policy *rig_policy(struct route_settings settings);

#endif
