/* Routes by the up/down rule on a breadth-first order, keeping installed tables that are sound. */
#include "routing/routing.h"

#include <string.h>

#include "routing/verify.h"
#include "util/alloc.h"

struct route_policy {
	bool qos;
};

struct route_policy *route_policy_create(const struct route_settings *settings, struct error *err)
{
	if (settings->engines && strcmp(settings->engines, "auto") != 0) {
		error_format(err, "unknown routing engine \"%s\"", settings->engines);
		return NULL;
	}
	return xmemdup(&(struct route_policy){ settings->qos }, sizeof(struct route_policy));
}

void route_policy_free(struct route_policy *policy)
{
	free(policy);
}

static void order_switches(const struct route_graph *graph, uint32_t *order, uint32_t *place)
{
	uint32_t count = 1;

	place[0] = 1;
	for (uint32_t i = 0; i < count; i++)
		for (unsigned port = 1; port <= graph->switches[order[i]].num_ports; port++) {
			int32_t peer = route_next_switch(graph, order[i], port);

			if (peer != ROUTE_NONE && !place[peer]) {
				order[count++] = peer;
				place[peer] = count;
			}
		}
}

/* Goes to a later switch or to an earlier one, by the installed port if that is as short. */
static void choose(const struct route_graph *graph, uint32_t sw, bool later, const uint32_t *place,
		   uint32_t *hops, unsigned lid, uint8_t *entry)
{
	unsigned ports = graph->switches[sw].num_ports, old = *entry;

	if (hops[sw])
		return;
	for (unsigned i = 0; i < ports; i++) {
		unsigned port = (i + lid) % ports + 1;
		int32_t peer = route_next_switch(graph, sw, port);

		if (peer == ROUTE_NONE || !hops[peer] || (place[peer] > place[sw]) != later)
			continue;
		if (!hops[sw] || hops[peer] + 1 < hops[sw] + (port == old)) {
			hops[sw] = hops[peer] + 1;
			*entry = port;
		}
	}
}

static void route_all(const struct route_graph *graph, struct route_tables *tables)
{
	uint32_t count = graph->num_switches;
	uint32_t *order = xcalloc(3 * count, sizeof(*order)), *place = order + count;
	uint32_t *hops = place + count;
	int32_t *owners = route_graph_lid_owners(graph, route_row_size(tables));

	order_switches(graph, order, place);
	for (unsigned lid = 0; lid < route_row_size(tables); lid++) {
		if (owners[lid] == ROUTE_NONE) {
			for (uint32_t sw = 0; sw < count; sw++)
				route_row(tables, sw)[lid] = LFT_NO_PORT;
			continue;
		}
		memset(hops, 0, count * sizeof(*hops));
		hops[graph->ends[owners[lid]].sw] = 1;
		route_row(tables, graph->ends[owners[lid]].sw)[lid] = graph->ends[owners[lid]].port;
		for (uint32_t i = 0; i < 2 * count; i++) {
			uint32_t sw = order[i < count ? count - 1 - i : i - count];

			choose(graph, sw, i < count, place, hops, lid, &route_row(tables, sw)[lid]);
		}
	}
	free(owners);
	free(order);
}

/* Drops every entry that changes, and then writes the new ones. */
static void plan(const struct route_tables *old, struct route_result *result)
{
	size_t capacity = 0, count = 0;

	for (uint32_t sw = 0; sw < old->num_switches; sw++)
		for (uint32_t block = 0; block < old->num_blocks; block++) {
			uint64_t mask = 0;

			for (unsigned i = 0, lid = block * 64; i < 64; i++, lid++)
				if (route_row(old, sw)[lid] != route_row(result->tables, sw)[lid])
					mask |= 1ULL << i;
			if (!mask || route_row_is_empty(old, sw))
				continue;
			result->steps = xgrow(result->steps, &capacity, 2 * count + 2,
					      sizeof(*result->steps));
			result->steps[count++] = (struct route_step){ 0, mask, sw, block };
		}
	for (size_t i = 0; i < count; i++) {
		struct route_step *drop = &result->steps[i];

		drop[count] = (struct route_step){ drop->drop, 0, drop->sw, drop->block };
	}
	result->num_steps = 2 * count;
	result->num_waves = count ? 2 : 0;
	result->waves = xcalloc(2, sizeof(*result->waves));
	result->waves[0] = (struct route_wave){ 0, count, false, false };
	result->waves[1] = (struct route_wave){ count, count, true, false };
}

struct route_result *route_compute(const struct route_request *request, struct error *err)
{
	const struct route_graph *graph = request->graph;
	struct route_result *result = xcalloc(1, sizeof(*result));
	struct route_verdict verdict;

	result->engine = "auto";
	result->tables = request->installed ?
				 route_tables_copy(request->installed) :
				 route_tables_create(graph->num_switches, graph->top_lid);
	if (route_verify(graph, result->tables, &verdict))
		return result;
	route_all(graph, result->tables);
	if (!route_verify(graph, result->tables, &verdict)) {
		error_format(err, "the new tables are unsound: %s", verdict.problem);
		route_result_free(result);
		return NULL;
	}
	if (request->installed)
		plan(request->installed, result);
	return result;
}

void route_result_free(struct route_result *result)
{
	if (!result)
		return;
	route_tables_free(result->tables);
	free(result->steps);
	free(result->waves);
	free(result->history.data);
	free(result);
}
