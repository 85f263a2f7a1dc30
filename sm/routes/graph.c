/* Decides which of the model's cables and LIDs routing gets to see. */
#include "sm/routes/routes.h"

#include "fabric/rate.h"
#include "sm/ports/intent.h"
#include "sm/routes/table.h"
#include "util/alloc.h"

struct context {
	struct manager *sm;
	uint64_t now, recheck_ns;
};

static unsigned lid_of(const struct port *port, unsigned *lmc, void *arg)
{
	const struct lease *lease = port_lease(port);

	*lmc = lease ? lease->record.lmc : 0;
	return lease ? lease->record.lid : 0;
}

static unsigned lanes_of(const struct port *port, void *arg)
{
	const struct context *context = arg;

	return port->peer ? vl_count(intent_lanes(port, context->sm->config)) : 1;
}

bool routes_port_is_stuck(const struct port *port)
{
	const struct table *table;
	unsigned refusal;

	if (port->info.state == PORT_ACTIVE)
		return false;
	if (!port_lease(port) || discovery_is_failing(port->node) || port_is_given_up(port))
		return true;
	table = managed(port->node)->table;
	return !table_is_usable(table) && table_is_behind(table, &refusal) && refusal;
}

static enum route_cable_use cable_use(const struct port *port, void *arg)
{
	struct context *context = arg;
	uint64_t hold = damping_remaining(&context->sm->damping, port, context->now);

	if (!port_lease(port))
		return ROUTE_CABLE_NEVER;
	if (hold && (!context->recheck_ns || hold < context->recheck_ns))
		context->recheck_ns = hold;
	return hold || routes_port_is_stuck(port) ? ROUTE_CABLE_AVOID : ROUTE_CABLE_USE;
}

static size_t list_absentees(const struct manager *sm, struct route_absentee **absentees)
{
	size_t count = 0, capacity = 0;
	const struct lease *lease;

	*absentees = NULL;
	for (size_t cursor = 0; (lease = lid_table_next(sm->lids, &cursor));) {
		const struct lid_record *record = &lease->record;

		if (lease->present || !record->switch_guid ||
		    lease_last_lid(lease) >= sm->lid_limit)
			continue;
		*absentees = xgrow(*absentees, &capacity, count + 1, sizeof(**absentees));
		(*absentees)[count++] = (struct route_absentee){
			.guid = record->port_guid,
			.switch_guid = record->switch_guid,
			.switch_port = record->switch_port,
			.lid = record->lid,
			.lmc = record->lmc,
			.kind = record->is_aggregation ? ROUTE_AGGREGATION : ROUTE_HOST,
			.name = record->name,
		};
	}
	return count;
}

struct route_graph *routes_graph_build(struct manager *sm, uint64_t *recheck_ns)
{
	struct context context = { .sm = sm, .now = loop_now(sm->loop) };
	struct route_graph_hints hints = {
		.lid_of = lid_of,
		.cable_use = cable_use,
		.lanes_of = lanes_of,
		.arg = &context,
	};
	struct route_absentee *absentees;
	struct route_graph *graph;

	hints.num_absentees = list_absentees(sm, &absentees);
	hints.absentees = absentees;
	graph = route_graph_build(sm->fabric, &hints);
	free(absentees);
	*recheck_ns = context.recheck_ns;
	return graph;
}
