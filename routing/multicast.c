/* Prunes the spanning tree to the members of a group. */
#include "routing/multicast.h"

#include <string.h>

#include "util/alloc.h"

/* Sets, for each switch but @root, the index of the port by which the tree leads to @root. */
static void find_ways_to(const struct route_graph *graph, const bool *tree, uint32_t root,
			 uint32_t *way)
{
	uint32_t *queue = xcalloc(graph->num_switches, sizeof(*queue)), count = 0;

	queue[count++] = root;
	for (uint32_t i = 0; i < count; i++) {
		const struct route_switch *sw = &graph->switches[queue[i]];

		for (uint32_t at = sw->first_port + 1; at <= sw->first_port + sw->num_ports; at++) {
			const struct route_port *cable = &graph->ports[at];

			if (!tree[at] || at == way[queue[i]])
				continue;
			way[cable->peer] = route_far_port(graph, at);
			queue[count++] = cable->peer;
		}
	}
	free(queue);
}

void route_multicast_ports(const struct route_graph *graph, const struct route_result *result,
			   const uint32_t *members, size_t count, bool *sends)
{
	uint32_t *way, root;

	memset(sends, false, graph->num_ports);
	if (!count)
		return;
	root = graph->ends[members[0]].sw;
	way = xcalloc(graph->num_switches, sizeof(*way));
	find_ways_to(graph, result->tree, root, way);
	for (size_t i = 0; i < count; i++) {
		const struct route_end *member = &graph->ends[members[i]];

		sends[graph->switches[member->sw].first_port + member->port] = true;
		for (uint32_t sw = member->sw; sw != root && !sends[way[sw]];
		     sw = graph->ports[way[sw]].peer)
			sends[way[sw]] = sends[route_far_port(graph, way[sw])] = true;
	}
	free(way);
}
