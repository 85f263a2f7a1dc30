/* Copies the entries of physical ports to the LIDs of their virtual ports. */
#include "routing/engine/virtual.h"

#include "util/alloc.h"

struct copy {
	uint16_t from, to;
};

static bool may_copy(const struct route_graph *graph, const struct route_tables *tables,
		     struct copy copy)
{
	for (uint32_t sw = 0; graph->num_unwritable && sw < graph->num_switches; sw++)
		if (graph->switches[sw].unwritable &&
		    route_lft(tables, sw)[copy.from] != route_lft(tables, sw)[copy.to])
			return false;
	return copy.from;
}

void virtual_follow_physical(const struct route_graph *graph, struct route_tables *tables)
{
	const struct route_end_port *end, *last = graph->end_ports + graph->num_end_ports;
	uint16_t *lid_at = xcalloc(graph->num_ports, sizeof(*lid_at));
	struct copy *copies = xcalloc(graph->num_end_ports, sizeof(*copies));
	size_t count = 0;

	for (end = graph->end_ports; end < last; end++)
		if (end->kind == ROUTE_HOST)
			lid_at[graph->switches[end->sw].first_port + end->port] = end->lid;
	for (end = graph->end_ports; end < last; end++) {
		copies[count] =
			(struct copy){ lid_at[graph->switches[end->sw].first_port + end->port],
				       end->lid };
		count += end->kind == ROUTE_VIRTUAL && may_copy(graph, tables, copies[count]);
	}
	for (uint32_t sw = 0; count && sw < graph->num_switches; sw++) {
		uint8_t *lft = route_lft(tables, sw);

		for (size_t i = 0; i < count; i++)
			lft[copies[i].to] = lft[copies[i].from];
	}
	free(copies);
	free(lid_at);
}
