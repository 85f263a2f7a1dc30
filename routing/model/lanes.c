/* Answers questions about service levels and lanes from a result. */
#include "routing/model/lanes.h"

#include <string.h>

#include "util/alloc.h"

struct route_lanes *route_lanes_create(uint32_t num_switches, unsigned num_lanes)
{
	struct route_lanes *lanes = xcalloc(1, sizeof(*lanes) + route_pair_index(num_switches, 0));

	lanes->num_lanes = num_lanes;
	lanes->num_switches = num_switches;
	return lanes;
}

unsigned route_lanes_used(const struct route_lanes *lanes)
{
	unsigned highest = 0;

	for (size_t i = 0; i < route_pair_index(lanes->num_switches, 0); i++)
		highest = MAX(highest, lanes->of_pair[i]);
	return highest + 1;
}

unsigned route_path_sl(const struct route_graph *graph, const struct route_result *result,
		       uint32_t source, uint32_t destination)
{
	if (!result->lanes)
		return 0;
	return route_lane_between(result->lanes, graph->ends[source].sw,
				  graph->ends[destination].sw);
}

/* A link to or from an end port cannot be part of a cycle, and lane 0 is the one it surely has. */
bool route_adapter_sl_to_vl(const struct route_result *result, uint8_t lanes[ROUTE_NUM_SLS])
{
	if (result->lanes)
		memset(lanes, 0, ROUTE_NUM_SLS);
	return result->lanes;
}

bool route_switch_sl_to_vl(const struct route_graph *graph, const struct route_result *result,
			   uint32_t sw, unsigned out_port, uint8_t lanes[ROUTE_NUM_SLS])
{
	const struct route_port *cable = &graph->ports[graph->switches[sw].first_port + out_port];

	if (!route_adapter_sl_to_vl(result, lanes))
		return false;
	if (cable->peer != ROUTE_NONE || cable->avoided_peer != ROUTE_NONE)
		for (unsigned sl = 0; sl < ROUTE_NUM_SLS; sl++)
			lanes[sl] = sl % MIN(result->lanes->num_lanes, cable->lanes);
	return true;
}
