/* Asks routing for its view of a model. */
#include "routing/report/tiers.h"

#include <string.h>

#include "routing/topology/switch_graph.h"
#include "util/alloc.h"

/* The shape does not depend on LIDs, and a model from a file may have none. */
static unsigned next_lid(const struct port *port, unsigned *lmc, void *last)
{
	*lmc = 0;
	return port->num ? ++*(unsigned *)last : 0;
}

static void take_switch_graph(struct tiers *tiers, const struct fabric *fabric,
			      const struct switch_graph *switches)
{
	const struct route_graph *graph = switches->graph;

	tiers->is_tree = switches->is_tree;
	tiers->num_levels = switches->num_levels;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		tiers->levels[fabric_find_node(fabric, graph->switches[sw].guid)->index] =
			(int)switches->level[sw];
	tiers->hosts = xcalloc(switches->num_hosts, sizeof(*tiers->hosts));
	for (uint32_t i = 0; i < switches->num_hosts; i++)
		tiers->hosts[tiers->num_hosts++] =
			fabric_find_port(fabric, graph->end_ports[switches->hosts[i]].guid);
}

void tiers_find(struct tiers *tiers, const struct fabric *fabric)
{
	unsigned last = 0;
	struct route_graph *graph = route_graph_build(
		fabric, &(struct route_graph_hints){ .lid_of = next_lid, .arg = &last });

	*tiers = (struct tiers){ .levels = xcalloc(fabric->num_nodes, sizeof(*tiers->levels)) };
	memset(tiers->levels, NO_TIER, fabric->num_nodes * sizeof(*tiers->levels));
	if (graph->num_switches) {
		struct switch_graph *switches =
			switch_graph_create(graph, &(struct route_policy){ 0 }, ROUTE_NONE);

		take_switch_graph(tiers, fabric, switches);
		switch_graph_free(switches);
	}
	route_graph_free(graph);
}

void tiers_clear(struct tiers *tiers)
{
	free(tiers->levels);
	free(tiers->hosts);
}
