/* Follows the forwarding tables from port to port, where the cables differ enough to matter. */
#include "sm/sa/route_map.h"

#include <string.h>

#include "fabric/rate.h"
#include "util/hash.h"
#include "util/work.h"

#define MTU_SMALLEST 1
#define MTU_LARGEST  5
#define SLOWEST_MBPS 2500

/* Each switch with a weak cable costs a pass over its LFT. With more, all routes are followed. */
#define WEAK_SWITCHES_MAX 128

struct extremes {
	struct capacity weakest_isl, weakest_host, strongest_host;
	unsigned fastest_isl_mbps;
};

struct route_map {
	struct sa *sa;
	bool current, is_doubted;
	struct node_sum digest; /* of what it has taken from the model */
	unsigned serial;
	const struct routing *routing; /* may be NULL */
	uint8_t *mtus;		       /* by index in graph->ports */
	struct extremes all;
	/* The LIDs to which some route takes a cable that is weaker than the strongest host. */
	uint8_t hindered[howmany(LID_UNICAST_MAX + 1, NBBY)];
	unsigned weak_switches;
};

static const struct capacity unlimited = { MTU_LARGEST, UINT32_MAX };

static void narrow(struct capacity *capacity, struct capacity limit)
{
	capacity->mtu = MIN(capacity->mtu, limit.mtu);
	capacity->mbps = MIN(capacity->mbps, limit.mbps);
}

static bool carries(struct capacity cable, struct capacity load)
{
	return load.mtu <= cable.mtu && load.mbps <= cable.mbps;
}

/* A link that was found up keeps its NeighborMTU, even if its ports could take more. */
static unsigned own_mtu(const struct port *port)
{
	const struct port_info *info = &port->info;
	bool is_fixed = port->num && info->state > PORT_INIT && info->neighbor_mtu;

	return MIN(MIN(info->mtu_cap, MTU_LARGEST), is_fixed ? info->neighbor_mtu : MTU_LARGEST);
}

static unsigned mtu_of(const struct port *port)
{
	unsigned mtu = own_mtu(port), far = port->peer ? own_mtu(port->peer) : mtu;

	return MAX(MIN(mtu, far), MTU_SMALLEST);
}

struct capacity capacity_of(const struct port *end)
{
	unsigned mbps = port_rate_mbps(physical_of(end));

	return (struct capacity){ mtu_of(physical_of(end)), MAX(mbps, SLOWEST_MBPS) };
}

struct route_map *route_map_create(struct sa *sa)
{
	struct route_map *map = xcalloc(1, sizeof(*map));

	map->sa = sa;
	return map;
}

void route_map_outdate(struct route_map *map)
{
	routing_release(map->routing);
	map->routing = NULL;
	map->current = false;
}

void route_map_doubt(struct route_map *map)
{
	map->is_doubted = true;
}

void route_map_destroy(struct route_map *map)
{
	route_map_outdate(map);
	node_sum_clear(&map->digest);
	free(map->mtus);
	free(map);
}

/* Takes in the cables of the ports that @node leads to, so that a switch has those of its hosts. */
static void widen(struct extremes *extremes, const struct node *node)
{
	for_each_external_port(port, node) {
		struct capacity *strongest = &extremes->strongest_host, capacity;

		if (!port->peer || (!node_is_switch(node) && node_is_switch(port->peer->node)))
			continue;
		capacity = capacity_of(port->peer);
		if (port_is_isl(port)) {
			narrow(&extremes->weakest_isl, capacity);
			extremes->fastest_isl_mbps = MAX(extremes->fastest_isl_mbps, capacity.mbps);
		} else {
			narrow(&extremes->weakest_host, capacity);
			strongest->mtu = MAX(strongest->mtu, capacity.mtu);
			strongest->mbps = MAX(strongest->mbps, capacity.mbps);
		}
	}
}

static void survey_model(struct route_map *map)
{
	whole_passes++;
	map->all = (struct extremes){ .weakest_isl = unlimited, .weakest_host = unlimited };
	for_each_node(node, sa_fabric(map->sa))
		widen(&map->all, node);
}

/* It stays the same while a host comes or goes that is like another on its switch. */
static uintptr_t hash_node(const struct node *node)
{
	struct extremes own = { .weakest_isl = unlimited, .weakest_host = unlimited };
	uint64_t hash = node->guid;

	widen(&own, node);
	if (!own.strongest_host.mtu && !own.fastest_isl_mbps)
		return 0;
	for_each_external_port(port, node)
		if (port_is_isl(port))
			hash = hash_number(hash, port->num << 8 | mtu_of(port));
	return hash_bytes(hash, &own, sizeof(own));
}

static void mark_hindered(struct route_map *map, uint32_t sw, const bool *is_weak)
{
	const uint8_t *lft = route_lft(map->routing->result->tables, sw);

	if (++map->weak_switches > WEAK_SWITCHES_MAX)
		return;
	for (unsigned lid = 1; lid <= map->routing->graph->top_lid; lid++)
		if (is_weak[lft[lid]])
			setbit(map->hindered, lid);
}

static bool is_hindered(const struct route_map *map, unsigned lid)
{
	return map->weak_switches > WEAK_SWITCHES_MAX || isset(map->hindered, lid);
}

/* The routing may have cables and switches that the model has just lost. */
static void survey_switch(struct route_map *map, uint32_t index)
{
	const struct route_graph *graph = map->routing->graph;
	const struct route_switch *sw = &graph->switches[index];
	const struct node *node = fabric_find_node(sa_fabric(map->sa), sw->guid);
	bool is_weak[LFT_NO_PORT + 1] = { 0 }, any_weak = false;

	for (unsigned num = 1, at = sw->first_port + 1; num <= sw->num_ports; num++, at++) {
		struct capacity cable = { map->all.weakest_isl.mtu, graph->ports[at].rate_mbps };

		if (graph->ports[at].peer == ROUTE_NONE)
			continue;
		if (node && num <= node->num_ports && node->ports[num].peer)
			cable.mtu = mtu_of(&node->ports[num]);
		map->mtus[at] = cable.mtu;
		narrow(&map->all.weakest_isl, cable);
		is_weak[num] = !carries(cable, map->all.strongest_host);
		any_weak |= is_weak[num];
	}
	if (any_weak)
		mark_hindered(map, index, is_weak);
}

static void survey_routing(struct route_map *map)
{
	const struct route_graph *graph = map->routing->graph;

	map->mtus = xreallocarray(map->mtus, graph->num_ports, sizeof(*map->mtus));
	map->weak_switches = 0;
	memset(map->hindered, 0, sizeof(map->hindered));
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		survey_switch(map, sw);
}

static void bring_up_to_date(struct route_map *map)
{
	uintptr_t old_digest = map->digest.total;

	if (map->current && !map->is_doubted)
		return;
	map->is_doubted = false;
	if (node_sum_update(&map->digest, map->sa->subnet, hash_node) == old_digest && map->current)
		return;
	route_map_outdate(map);
	map->current = true;
	map->serial++;
	map->routing = routing_hold(routes_current(map->sa->routes));
	survey_model(map);
	if (map->routing)
		survey_routing(map);
}

unsigned route_map_isl_mtu(struct route_map *map)
{
	bring_up_to_date(map);
	return map->all.weakest_isl.mtu;
}

struct capacity route_map_host_capacity(struct route_map *map)
{
	bring_up_to_date(map);
	return map->all.weakest_host;
}

/* ROUTE_NONE unless the routing has the port where it is now, with its present LIDs. */
static int32_t find_end(const struct route_map *map, const struct sa_port *port)
{
	const struct port *holder = port->is_virtual ? vport_lid_holder(port->port) : port->port;
	int32_t index = map->routing ? routing_find_end_port(map->routing, holder) : ROUTE_NONE;
	const struct route_end_port *end;

	if (index == ROUTE_NONE)
		return ROUTE_NONE;
	end = &map->routing->graph->end_ports[index];
	if (end->lid != port->lid || (end->lmc != port->lmc && holder == port->port) ||
	    map->routing->graph->switches[end->sw].guid != port->attachment.switch_guid)
		return ROUTE_NONE;
	return index;
}

static void learn_port(const struct route_map *map, struct sa_port *port)
{
	const struct port *physical;

	if (port->map_serial == map->serial)
		return;
	physical = physical_of(port->port);
	port->map_serial = map->serial;
	port->end = find_end(map, port);
	port->capacity = capacity_of(port->port);
	port->capabilities2 = port_has(physical, CAP_MASK2) ? physical->info.capabilities2 : 0;
}

struct walk {
	int32_t at, goal;
	unsigned lid;
};

static bool take_hop(const struct route_map *map, struct walk *walk, struct capacity *capacity)
{
	const struct route_graph *graph = map->routing->graph;
	unsigned port, index;

	if (walk->at == walk->goal)
		return true;
	port = route_lft(map->routing->result->tables, walk->at)[walk->lid];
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
		if (hops == map->routing->graph->num_switches || !take_hop(map, &there, capacity) ||
		    !take_hop(map, &back, capacity))
			return false;
	return true;
}

/* Too low a rate would throttle connections for their whole life; too high is harmless. */
static bool estimate(const struct route_map *map, const struct sa_port *from,
		     const struct sa_port *to, struct capacity *capacity)
{
	uint64_t first = from->attachment.switch_guid, last = to->attachment.switch_guid;

	if (physical_of(from->port) == physical_of(to->port) ||
	    from->port->peer == physical_of(to->port))
		return true;
	if (!first || !last || !port_carries_traffic(from->port) || !port_carries_traffic(to->port))
		return false;
	if (first != last)
		narrow(capacity, (struct capacity){ map->all.weakest_isl.mtu,
						    MAX(map->all.fastest_isl_mbps, SLOWEST_MBPS) });
	return true;
}

bool route_map_find(struct route_map *map, struct sa_port *from, unsigned from_lid,
		    struct sa_port *to, unsigned to_lid, struct way *way)
{
	int32_t first, last;

	bring_up_to_date(map);
	learn_port(map, from);
	learn_port(map, to);
	*way = (struct way){ .capacity = from->capacity,
			     .capabilities2 = { from->capabilities2, to->capabilities2 },
			     .dictates_sl = map->routing && map->routing->result->vls };
	narrow(&way->capacity, to->capacity);
	if (!map->routing || from->end == ROUTE_NONE || to->end == ROUTE_NONE)
		return (!way->dictates_sl || from == to) && estimate(map, from, to, &way->capacity);
	if (way->dictates_sl)
		way->sl = route_path_sl(map->routing->graph, map->routing->result, from->end,
					to->end);
	/* The routing is verified, so the way is there. */
	if (carries(map->all.weakest_isl, way->capacity) ||
	    (carries(map->all.strongest_host, way->capacity) && !is_hindered(map, from_lid) &&
	     !is_hindered(map, to_lid)))
		return true;
	first = map->routing->graph->end_ports[from->end].sw;
	last = map->routing->graph->end_ports[to->end].sw;
	return follow(map, (struct walk){ first, last, to_lid },
		      (struct walk){ last, first, from_lid }, &way->capacity);
}
