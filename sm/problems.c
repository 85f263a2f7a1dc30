/* Everything that can keep a subnet from converging, each with its cause and its remedy. */
#include "sm/review.h"

#include <endian.h>
#include <infiniband/umad_str.h>
#include <stdarg.h>

#include "sm/routes/routes.h"
#include "sm/routes/table.h"

struct problem_search {
	struct manager *sm;
	void (*found)(const struct problem *problem, void *arg);
	void *arg;
	size_t count;
};

void problem_report(struct problem_search *search, const char *kind, const struct port *port,
		    const char *format, ...)
{
	struct problem problem = { .kind = kind, .port = port };
	va_list args;

	va_start(args, format);
	vsnprintf(problem.line.text, sizeof(problem.line.text), format, args);
	va_end(args);
	search->found(&problem, search->arg);
	search->count++;
}

static void check_manager(struct problem_search *search)
{
	const struct manager *sm = search->sm;
	const struct port *origin = sm->fabric->origin;
	const char *name = mad_endpoint_transport(sm->endpoint)->name;

	if (!origin && sm->explored)
		problem_report(search, "local_port", NULL,
			       "%s does not answer; check its driver, its firmware and m_key",
			       name);
	if (origin && origin->num && origin->info.state == PORT_DOWN &&
	    !resets_cover(sm->resets, origin->node))
		problem_report(search, "local_port", origin,
			       "%s has no link; check its cable, or choose another port with -g",
			       name);
	if (sm->contested)
		problem_report(
			search, "two_masters", NULL,
			"another subnet manager is master too, so nothing is written until it hands over; stop it if it does not");
	if (routes_failure(sm->routes))
		problem_report(search, "routing_failed", NULL,
			       "the switches keep the tables they have: %s",
			       routes_failure(sm->routes));
}

static void check_node(struct problem_search *search, const struct node *node)
{
	const struct managed *state = managed(node);
	const struct port *whole = &node->ports[0];
	unsigned refusal;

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
	else if (state && state->table && table_is_behind(state->table, &refusal) && refusal)
		problem_report(
			search, "refused", whole,
			"%s refuses its forwarding table (status 0x%04x); restart it, or check its firmware",
			node_label(node).text, refusal);
}

static void check_port(struct problem_search *search, const struct port *port)
{
	const struct manager *sm = search->sm;
	struct error line;

	if (discovery_port_fault(port)) {
		discovery_explain_fault(port, &line);
		problem_report(search,
			       discovery_port_fault(port) == FAULT_DUPLICATE ? "duplicate_guid" :
			       discovery_port_fault(port) == FAULT_PLANES    ? "planes" :
									       "node_unreachable",
			       port, "%s", line.text);
	} else if (port_is_given_up(port)) {
		problem_report(
			search, "refused", port,
			"%s does not take its %s (status 0x%04x) and is %s; reset the port, or check its firmware",
			port_label(port).text,
			umad_attribute_str(UMAD_CLASS_SUBN_LID_ROUTED,
					   htobe16(managed_port(port)->refused_attribute)),
			managed_port(port)->refused_status, port_state_name(port->info.state));
	} else if (managed(port->node) && managed_port(port)->out_of_lids) {
		problem_report(search, "out_of_lids", port,
			       "no LID is left for %s: this subnet has %u%s", port_label(port).text,
			       sm->lid_limit - 1,
			       sm->config->lmc ? "; lower the LMC" :
			       sm->lid_limit <= LID_UNICAST_MAX ?
						 ", as many as its smallest switch can forward" :
						 "; split it in two");
	}
}

/* With no known cause left, a port that is not as intended is still not passed over in silence. */
static void check_outcome(struct problem_search *search, const struct port *port)
{
	if ((!port->num || port->peer || port->info.state > PORT_DOWN) &&
	    !port_is_as_intended(port))
		problem_report(search, "port_pending", port,
			       "%s is %s and not yet set up; it is being retried",
			       port_label(port).text, port_state_name(port->info.state));
}

void problems_find(struct manager *sm, bool settled,
		   void (*found)(const struct problem *problem, void *arg), void *arg)
{
	struct problem_search search = { .sm = sm, .found = found, .arg = arg };

	check_manager(&search);
	for_each_node(node, sm->fabric) {
		check_node(&search, node);
		for_each_port(port, node)
			check_port(&search, port);
	}
	parts_call(find_problems, sm, &search);
	if (search.count || !settled || !sm->writing)
		return;
	for_each_node(node, sm->fabric)
		for_each_port(port, node)
			check_outcome(&search, port);
}
