/*
 * Service levels and VLs. The layered engine gives each pair of switches one SL, good in
 * both directions for all end ports on them, and keeps SL n on VL n between switches. Every other
 * engine is safe on any SL and any mapping; it leaves result->vls NULL, and then the calls below
 * answer SL 0 and leave the mapping to the caller.
 *
 * To install a result with VLs:
 *  1. Write the SL-to-VL tables of a port before its cable carries data. They depend on nothing
 *     but num_vls, which changes only when a cable with fewer VLs comes or goes.
 *  2. Answer PathRecords with the new SLs, and give each port route_path_sl() to the manager's
 *     port as its MasterSMSL. Multicast groups use SL 0.
 *  3. Write the waves.
 * A repair keeps a pair's SL unless its new paths do not fit that VL. Hosts hold on to SLs, so
 * result->sl_changed marks each switch whose hosts must ask again. It is NULL if none must.
 */
#ifndef ROUTING_MODEL_VLS_H
#define ROUTING_MODEL_VLS_H

#include "routing/model/result.h"
#include "util/macros.h"

#define ROUTE_NUM_SLS 16
#define ROUTE_MAX_VLS 8

struct route_vls {
	unsigned num_vls;
	uint32_t num_switches;
	uint8_t of_pair[]; /* see route_vl_between() */
};

/* All pairs on VL 0. Release it with free(). */
struct route_vls *route_vls_create(uint32_t num_switches, unsigned num_vls);

/* One more than the highest VL that a pair has. */
unsigned route_vls_used(const struct route_vls *vls);

/* The SL between two end ports, given by their index in graph->end_ports. */
unsigned route_path_sl(const struct route_graph *graph, const struct route_result *result,
		       uint32_t source, uint32_t destination);

/*
 * The VL for each SL of packets that leave switch @sw by @out_port, whichever port they came in
 * by. Returns false, with @vls untouched, if routing has no need of any particular mapping.
 */
bool route_switch_sl_to_vl(const struct route_graph *graph, const struct route_result *result,
			   uint32_t sw, unsigned out_port, uint8_t vls[ROUTE_NUM_SLS]);

/* The same for the port of an adapter or a router. */
bool route_adapter_sl_to_vl(const struct route_result *result, uint8_t vls[ROUTE_NUM_SLS]);

static inline size_t route_pair_index(uint32_t a, uint32_t b)
{
	return (size_t)MAX(a, b) * (MAX(a, b) + 1) / 2 + MIN(a, b);
}

static inline unsigned route_vl_between(const struct route_vls *vls, uint32_t a, uint32_t b)
{
	return vls->of_pair[route_pair_index(a, b)];
}

#endif
