/* Follows the forwarding tables from port to port, where the cables differ enough to matter. */
#include "sm/sa/route_map.h"

#include "fabric/rate.h"

#define MTU_SMALLEST 1
#define MTU_LARGEST  5
#define SLOWEST_MBPS 2500

struct route_map {
	struct sa *sa;
	bool current;
	unsigned serial;
	const struct route_plan *plan; /* may be NULL */
	uint8_t *mtus;		       /* by index in graph->ports */
	struct capacity weakest_trunk, weakest_host;
	unsigned fastest_trunk_mbps;
};

static const struct capacity unlimited = { MTU_LARGEST, UINT32_MAX };

static void narrow(struct capacity *capacity, struct capacity limit)
{
	capacity->mtu = MIN(capacity->mtu, limit.mtu);
	capacity->mbps = MIN(capacity->mbps, limit.mbps);
}

static unsigned mtu_of(const struct port *port)
{
	unsigned mtu = MIN(port->info.mtu_cap, MTU_LARGEST);

	return MAX(port->peer ? MIN(mtu, port->peer->info.mtu_cap) : mtu, MTU_SMALLEST);
}

struct capacity capacity_of(const struct port *end)
{
	unsigned mbps = port_rate_mbps(end);

	return (struct capacity){ mtu_of(end), MAX(mbps, SLOWEST_MBPS) };
}

struct route_map *route_map_create(struct sa *sa)
{
	struct route_map *map = xcalloc(1, sizeof(*map));

	map->sa = sa;
	return map;
}

void route_map_outdate(struct route_map *map)
{
	route_plan_release(map->plan);
	map->plan = NULL;
	map->current = false;
}

void route_map_destroy(struct route_map *map)
{
	route_map_outdate(map);
	free(map->mtus);
	free(map);
}

static void survey_model(struct route_map *map)
{
	map->weakest_trunk = map->weakest_host = unlimited;
	map->fastest_trunk_mbps = 0;
	for_each_node(node, map->sa->sm->fabric) {
		for_each_external_port(port, node) {
			struct capacity capacity;

			if (!port->peer || (node_is_switch(node) && !port_is_trunk(port)))
				continue;
			capacity = capacity_of(port);
			narrow(node_is_switch(node) ? &map->weakest_trunk : &map->weakest_host,
			       capacity);
			if (node_is_switch(node))
				map->fastest_trunk_mbps =
					MAX(map->fastest_trunk_mbps, capacity.mbps);
		}
	}
}

/* The plan may have cables and switches that the model has just lost. */
static void survey_plan(struct route_map *map)
{
	const struct route_graph *graph = map->plan->graph;

	map->mtus = xreallocarray(map->mtus, graph->num_ports, sizeof(*map->mtus));
	for (const struct route_switch *sw = graph->switches;
	     sw < graph->switches + graph->num_switches; sw++) {
		const struct node *node = fabric_find_node(map->sa->sm->fabric, sw->guid);

		for (unsigned num = 1, at = sw->first_port + 1; num <= sw->num_ports; num++, at++) {
			if (graph->ports[at].peer == ROUTE_NONE)
				continue;
			map->mtus[at] = node && num <= node->num_ports && node->ports[num].peer ?
						mtu_of(&node->ports[num]) :
						map->weakest_trunk.mtu;
			narrow(&map->weakest_trunk,
			       (struct capacity){ map->mtus[at], graph->ports[at].rate_mbps });
		}
	}
}

static void bring_up_to_date(struct route_map *map)
{
	if (map->current)
		return;
	map->current = true;
	map->serial++;
	map->plan = route_plan_hold(routes_plan(map->sa->sm->routes));
	survey_model(map);
	if (map->plan)
		survey_plan(map);
}

unsigned route_map_trunk_mtu(struct route_map *map)
{
	bring_up_to_date(map);
	return map->weakest_trunk.mtu;
}

struct capacity route_map_host_capacity(struct route_map *map)
{
	bring_up_to_date(map);
	return map->weakest_host;
}

/* ROUTE_NONE unless the plan has the port where it is now, with its present LIDs. */
static int32_t find_end(const struct route_map *map, struct sa_port *port)
{
	const struct route_graph *graph;
	const struct route_end *end;

	if (port->map_serial == map->serial)
		return port->end;
	port->map_serial = map->serial;
	port->end = map->plan ? route_plan_find_end(map->plan, port->port) : ROUTE_NONE;
	if (port->end == ROUTE_NONE)
		return ROUTE_NONE;
	graph = map->plan->graph;
	end = &graph->ends[port->end];
	if (end->lid != port->lid || end->lmc != port->lmc ||
	    graph->switches[end->sw].guid != port->attachment.switch_guid)
		port->end = ROUTE_NONE;
	return port->end;
}

struct walk {
	int32_t at, goal;
	unsigned lid;
};

static bool take_hop(const struct route_map *map, struct walk *walk, struct capacity *capacity)
{
	const struct route_graph *graph = map->plan->graph;
	unsigned port, index;

	if (walk->at == walk->goal)
		return true;
	port = route_row(map->plan->result->tables, walk->at)[walk->lid];
	index = graph->switches[walk->at].first_port + port;
	walk->at = route_next_switch(graph, walk->at, port);
	if (walk->at == ROUTE_NONE)
		return false;
	narrow(capacity, (struct capacity){ map->mtus[index], graph->ports[index].rate_mbps });
	return true;
}

/* Both directions in step, so that their cache misses overlap. */
static bool follow(const struct route_map *map, struct walk there, struct walk back,
		   struct capacity *capacity)
{
	for (uint32_t hops = 0; there.at != there.goal || back.at != back.goal; hops++)
		if (hops == map->plan->graph->num_switches || !take_hop(map, &there, capacity) ||
		    !take_hop(map, &back, capacity))
			return false;
	return true;
}

/* Too low a rate would throttle connections for as long as they last; too high a one is harmless.
 */
static bool estimate(const struct route_map *map, const struct sa_port *from,
		     const struct sa_port *to, struct capacity *capacity)
{
	uint64_t first = from->attachment.switch_guid, last = to->attachment.switch_guid;

	if (from == to || from->port->peer == to->port)
		return true;
	if (!first || !last || !port_carries_traffic(from->port) || !port_carries_traffic(to->port))
		return false;
	if (first != last)
		narrow(capacity, (struct capacity){ map->weakest_trunk.mtu,
						    MAX(map->fastest_trunk_mbps, SLOWEST_MBPS) });
	return true;
}

bool route_map_find(struct route_map *map, struct sa_port *from, unsigned from_lid,
		    struct sa_port *to, unsigned to_lid, struct way *way)
{
	int32_t source, destination, first, last;

	bring_up_to_date(map);
	*way = (struct way){ .capacity = capacity_of(from->port),
			     .dictates_sl = map->plan && map->plan->result->lanes };
	narrow(&way->capacity, capacity_of(to->port));
	source = find_end(map, from);
	destination = find_end(map, to);
	if (source == ROUTE_NONE || destination == ROUTE_NONE)
		return (!way->dictates_sl || from == to) && estimate(map, from, to, &way->capacity);
	if (way->dictates_sl)
		way->sl = route_path_sl(map->plan->graph, map->plan->result, source, destination);
	/* The plan is verified, so the way is there. */
	if (way->capacity.mtu <= map->weakest_trunk.mtu &&
	    way->capacity.mbps <= map->weakest_trunk.mbps)
		return true;
	first = map->plan->graph->ends[source].sw;
	last = map->plan->graph->ends[destination].sw;
	return follow(map, (struct walk){ first, last, to_lid },
		      (struct walk){ last, first, from_lid }, &way->capacity);
}
