/* Shares one routing, and answers questions about it in terms of the model's ports. */
#include "routing/plan.h"

#include "util/alloc.h"

struct route_plan *route_plan_create(struct route_graph *graph)
{
	struct route_plan *plan = xmalloc(sizeof(*plan));

	*plan = (struct route_plan){ .graph = graph, .holders = 1 };
	return plan;
}

const struct route_plan *route_plan_hold(const struct route_plan *plan)
{
	if (plan)
		((struct route_plan *)plan)->holders++;
	return plan;
}

void route_plan_release(const struct route_plan *plan)
{
	struct route_plan *own = (struct route_plan *)plan;

	if (!own || --own->holders)
		return;
	route_result_free(own->result);
	route_graph_free(own->graph);
	free(own);
}

int route_plan_find_end(const struct route_plan *plan, const struct port *port)
{
	return route_graph_find_end(plan->graph, port_end(port)->guid);
}

bool route_plan_sl(const struct route_plan *plan, const struct port *a, const struct port *b,
		   unsigned *sl)
{
	int from, to;

	if (!plan || !plan->result->lanes)
		return false;
	from = route_plan_find_end(plan, a);
	to = route_plan_find_end(plan, b);
	if (from == ROUTE_NONE || to == ROUTE_NONE)
		return false;
	*sl = route_path_sl(plan->graph, plan->result, from, to);
	return true;
}

bool route_plan_sl_to_vl(const struct route_plan *plan, const struct port *port,
			 uint8_t lanes[ROUTE_NUM_SLS])
{
	int sw;

	if (!plan || !plan->result->lanes)
		return false;
	if (!node_is_switch(port->node))
		return route_adapter_sl_to_vl(plan->result, lanes);
	sw = route_graph_find_switch(plan->graph, port->node->guid);
	return sw != ROUTE_NONE && port->num <= plan->graph->switches[sw].num_ports &&
	       route_switch_sl_to_vl(plan->graph, plan->result, sw, port->num, lanes);
}
