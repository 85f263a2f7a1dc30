/* Answers questions about service levels and VLs from a result. */
#include "routing/model/vls.h"

#include <string.h>

#include "util/alloc.h"

struct route_vls *route_vls_create(uint32_t num_switches, unsigned num_vls)
{
	struct route_vls *vls = xcalloc(1, sizeof(*vls) + route_pair_index(num_switches, 0));

	vls->num_vls = num_vls;
	vls->num_switches = num_switches;
	return vls;
}

unsigned route_vls_used(const struct route_vls *vls)
{
	unsigned highest = 0;

	for (size_t i = 0; i < route_pair_index(vls->num_switches, 0); i++)
		highest = MAX(highest, vls->of_pair[i]);
	return highest + 1;
}

unsigned route_path_sl(const struct route_graph *graph, const struct route_result *result,
		       uint32_t source, uint32_t destination)
{
	if (!result->vls)
		return 0;
	return route_vl_between(result->vls, graph->end_ports[source].sw,
				graph->end_ports[destination].sw);
}

/* A link to or from an end port cannot be part of a cycle, and VL 0 is the one it surely has. */
bool route_adapter_sl_to_vl(const struct route_result *result, uint8_t vls[ROUTE_NUM_SLS])
{
	if (result->vls)
		memset(vls, 0, ROUTE_NUM_SLS);
	return result->vls;
}

bool route_switch_sl_to_vl(const struct route_graph *graph, const struct route_result *result,
			   uint32_t sw, unsigned out_port, uint8_t vls[ROUTE_NUM_SLS])
{
	const struct route_port *cable = &graph->ports[graph->switches[sw].first_port + out_port];

	if (!route_adapter_sl_to_vl(result, vls))
		return false;
	if (cable->peer != ROUTE_NONE || cable->avoided_peer != ROUTE_NONE)
		for (unsigned sl = 0; sl < ROUTE_NUM_SLS; sl++)
			vls[sl] = sl % MIN(result->vls->num_vls, cable->vls);
	return true;
}
