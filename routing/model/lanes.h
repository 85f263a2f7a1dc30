/*
 * Service levels and virtual lanes. The layered engine gives each pair of switches one SL, good in
 * both directions for all end ports on them, and keeps SL n on lane n between switches. Every other
 * engine is safe on any SL and any mapping; it leaves result->lanes NULL, and then the calls below
 * answer SL 0 and leave the mapping to the caller.
 *
 * To install a result with lanes:
 *  1. Write the SL-to-VL tables of a port before its cable carries data. They depend on nothing
 *     but num_lanes, which changes only when a cable with fewer lanes comes or goes.
 *  2. Answer PathRecords with the new SLs, and give each port route_path_sl() to the manager's
 *     port as its MasterSMSL. Multicast groups use SL 0.
 *  3. Write the waves.
 * A repair keeps a pair's SL unless its new paths do not fit that lane. Hosts hold on to SLs, so
 * result->sl_changed marks each switch whose hosts must ask again. It is NULL if none must.
 */
#ifndef ROUTING_MODEL_LANES_H
#define ROUTING_MODEL_LANES_H

#include "routing/model/result.h"
#include "util/macros.h"

#define ROUTE_NUM_SLS	16
#define ROUTE_MAX_LANES 8

struct route_lanes {
	unsigned num_lanes;
	uint32_t num_switches;
	uint8_t of_pair[]; /* see route_lane_between() */
};

/* All pairs on lane 0. Release it with free(). */
struct route_lanes *route_lanes_create(uint32_t num_switches, unsigned num_lanes);

/* One more than the highest lane that a pair has. */
unsigned route_lanes_used(const struct route_lanes *lanes);

/* The SL between two end ports, given by their index in graph->ends. */
unsigned route_path_sl(const struct route_graph *graph, const struct route_result *result,
		       uint32_t source, uint32_t destination);

/*
 * The lane for each SL of packets that leave switch @sw by @out_port, whichever port they came in
 * by. Returns false, with @lanes untouched, if routing has no need of any particular mapping.
 */
bool route_switch_sl_to_vl(const struct route_graph *graph, const struct route_result *result,
			   uint32_t sw, unsigned out_port, uint8_t lanes[ROUTE_NUM_SLS]);

/* The same for the port of an adapter or a router. */
bool route_adapter_sl_to_vl(const struct route_result *result, uint8_t lanes[ROUTE_NUM_SLS]);

static inline size_t route_pair_index(uint32_t a, uint32_t b)
{
	return (size_t)MAX(a, b) * (MAX(a, b) + 1) / 2 + MIN(a, b);
}

static inline unsigned route_lane_between(const struct route_lanes *lanes, uint32_t a, uint32_t b)
{
	return lanes->of_pair[route_pair_index(a, b)];
}

#endif
