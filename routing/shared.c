/* Shares one routing, and answers questions about it in terms of the model's ports. */
#include "routing/shared.h"

#include "util/alloc.h"

struct routing *routing_create(struct route_graph *graph)
{
	struct routing *routing = xmalloc(sizeof(*routing));

	*routing = (struct routing){ .graph = graph, .holders = 1 };
	return routing;
}

const struct routing *routing_hold(const struct routing *routing)
{
	if (routing)
		((struct routing *)routing)->holders++;
	return routing;
}

void routing_release(const struct routing *routing)
{
	struct routing *own = (struct routing *)routing;

	if (!own || --own->holders)
		return;
	route_result_free(own->result);
	route_graph_free(own->graph);
	free(own);
}

int routing_find_end_port(const struct routing *routing, const struct port *port)
{
	return route_graph_find_end_port(routing->graph, end_port_of(port)->guid);
}

bool routing_sl(const struct routing *routing, const struct port *a, const struct port *b,
		unsigned *sl)
{
	int from, to;

	if (!routing || !routing->result->vls)
		return false;
	from = routing_find_end_port(routing, a);
	to = routing_find_end_port(routing, b);
	if (from == ROUTE_NONE || to == ROUTE_NONE)
		return false;
	*sl = route_path_sl(routing->graph, routing->result, from, to);
	return true;
}

bool routing_sl_to_vl(const struct routing *routing, const struct port *port,
		      uint8_t vls[ROUTE_NUM_SLS])
{
	int sw;

	if (!routing || !routing->result->vls)
		return false;
	if (!node_is_switch(port->node))
		return route_adapter_sl_to_vl(routing->result, vls);
	sw = route_graph_find_switch(routing->graph, port->node->guid);
	return sw != ROUTE_NONE && port->num <= routing->graph->switches[sw].num_ports &&
	       route_switch_sl_to_vl(routing->graph, routing->result, sw, port->num, vls);
}
