/* What discovery and LID assignment can find wrong, each with its cause and its remedy. */
#include "sm/subnet/private.h"

#include "sm/subnet/resets.h"

static void check_own_port(const struct subnet *subnet, struct problem_search *search)
{
	const struct port *sm_port = subnet->fabric->sm_port;
	const char *name = mad_endpoint_transport(subnet->core->endpoint)->name;

	if (!sm_port && subnet->explored)
		problem_report(search, "local_port", NULL,
			       "%s does not answer; check its driver, its firmware and m_key",
			       name);
	if (sm_port && sm_port->num && sm_port->info.state == PORT_DOWN &&
	    !resets_cover(subnet->resets, sm_port->node))
		problem_report(search, "local_port", sm_port,
			       "%s has no link; check its cable, or choose another port with -g",
			       name);
}

static void check_node(struct problem_search *search, const struct node *node)
{
	const struct managed *state = managed(node);
	const struct port *whole = &node->ports[0];

	if (discovery_is_failing(node))
		problem_report(
			search, "node_silent", whole,
			"%s does not answer; it is left as it is and asked again. Check its %s, its M_Key and its cables",
			node_label(node).text, node_is_switch(node) ? "firmware" : "driver");
	else if (state && state->too_small)
		problem_report(
			search, "table_too_small", whole,
			"%s can forward only %u LIDs, too few for those in use, so it stays out of the subnet; replace it, or renumber with -r",
			node_label(node).text, node->switch_info.linear_cap);
}

static void check_port(const struct subnet *subnet, struct problem_search *search,
		       const struct port *port)
{
	struct line line;

	if (discovery_port_fault(port)) {
		discovery_explain_fault(port, &line);
		problem_report(search,
			       discovery_port_fault(port) == FAULT_DUPLICATE ? "duplicate_guid" :
			       discovery_port_fault(port) == FAULT_PLANES    ? "planes" :
									       "node_unreachable",
			       port, "%s", line.text);
	} else if (managed(port->node) && is_end_port(port) &&
		   managed(port->node)->ends[port->num].out_of_lids) {
		problem_report(
			search, "out_of_lids", port, "no LID is left for %s: this subnet has %u%s",
			port_label(port).text, subnet->lid_limit - 1,
			subnet->core->policy->lmc ? "; lower the LMC" :
			subnet->lid_limit <= LID_UNICAST_MAX ?
						    ", as many as its smallest switch can forward" :
						    "; split it in two");
	}
}

void subnet_find_problems(void *self, struct problem_search *search)
{
	check_own_port(self, search);
	for_each_node(node, search->nodes) {
		check_node(search, node);
		for_each_port(port, node)
			check_port(self, search, port);
	}
}
