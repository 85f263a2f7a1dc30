/* Compares the tables before a failure with those that its repair would give. */
#include "routing/report/forecast.h"

#include <string.h>

#include "fabric/names.h"
#include "fabric/resolve.h"
#include "routing/report/metrics.h"
#include "util/alloc.h"
#include "util/json.h"

/* Permutations are drawn until they hold this many flows. */
#define SAMPLE_FLOWS	 100000
#define MAX_PERMUTATIONS 200

struct port *route_find_target(const struct fabric *fabric, const char *word, struct error *err)
{
	struct referent referent;
	struct port *port;

	if (fabric_resolve(fabric, word, &referent, err))
		return NULL;
	if (node_is_switch(referent.node) && (!referent.port || !referent.port->num))
		return &referent.node->ports[0];
	port = fabric_resolve_port(fabric, word, err);
	if (!port ||
	    (port->peer && (node_is_switch(port->node) || node_is_switch(port->peer->node))))
		return port;
	if (port->peer)
		error_format(err, "%s is cabled to no switch, so without that cable it is cut off",
			     port_label(port).text);
	else
		error_format(err, "%s has no link", port_label(port).text);
	return NULL;
}

static bool is_present_host(const struct route_end_port *end)
{
	return end->kind == ROUTE_HOST && !end->absent;
}

/* Gives each switch the first of its part, or ROUTE_NONE if it is the one that is gone. */
static int32_t *find_parts(const struct route_graph *graph, uint32_t gone, unsigned gone_port)
{
	uint32_t total = graph->num_switches, *queue = xcalloc(total, sizeof(*queue));
	uint32_t cable = graph->switches[gone].first_port + gone_port;
	int32_t *part = memset(xcalloc(total, sizeof(*part)), ROUTE_NONE, total * sizeof(*part));

	for (uint32_t first = 0, count; first < total; first++) {
		if (part[first] != ROUTE_NONE || (!gone_port && first == gone))
			continue;
		part[first] = queue[0] = first;
		count = 1;
		for (uint32_t i = 0; i < count; i++) {
			const struct route_switch *sw = &graph->switches[queue[i]];

			for (uint32_t at = sw->first_port; at <= sw->first_port + sw->num_ports;
			     at++) {
				int32_t peer = graph->ports[at].peer;

				if (peer == ROUTE_NONE || part[peer] != ROUTE_NONE || at == cable ||
				    route_far_port(graph, at) == cable ||
				    (!gone_port && (uint32_t)peer == gone))
					continue;
				part[peer] = first;
				queue[count++] = peer;
			}
		}
	}
	free(queue);
	return part;
}

uint32_t route_cut_off(const struct route_graph *graph, uint32_t sw, unsigned port, bool *cut_off)
{
	uint32_t *hosts = xcalloc(graph->num_switches, sizeof(*hosts)), count = 0;
	int32_t *part = find_parts(graph, sw, port), largest = 0;

	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		if (is_present_host(end) && part[end->sw] != ROUTE_NONE &&
		    ++hosts[part[end->sw]] > hosts[largest])
			largest = part[end->sw];
	for (uint32_t i = 0; i < graph->num_end_ports; i++) {
		const struct route_end_port *end = &graph->end_ports[i];
		bool outside = part[end->sw] != largest || (end->sw == sw && end->port == port);

		count += outside && is_present_host(end);
		if (cut_off)
			cut_off[i] = outside;
	}
	free(part);
	free(hosts);
	return count;
}

struct route_tables *route_tables_carry_over(const struct route_graph *from,
					     const struct route_tables *tables,
					     const struct route_graph *to)
{
	struct route_tables *copy = route_tables_create(to->num_switches, to->top_lid);

	for (uint32_t sw = 0; sw < to->num_switches; sw++) {
		int was = route_graph_find_switch(from, to->switches[sw].guid);

		if (was != ROUTE_NONE)
			memcpy(route_lft(copy, sw), route_lft(tables, was),
			       MIN(route_lft_size(copy), route_lft_size(tables)));
	}
	return copy;
}

/* The hosts that remain, by their indices in both graphs, and those that do not. */
struct census {
	uint32_t *before, *after, count;
	uint32_t *on_switch, switches_with_hosts; /* in the graph after */
	json_t *cut_off;
};

static struct census take_census(const struct route_graph *before, const struct route_graph *after)
{
	struct census census = { .before = xcalloc(before->num_end_ports, sizeof(uint32_t)),
				 .after = xcalloc(before->num_end_ports, sizeof(uint32_t)),
				 .on_switch = xcalloc(after->num_switches, sizeof(uint32_t)),
				 .cut_off = json_array() };
	uint32_t *lost = xcalloc(before->num_end_ports, sizeof(*lost)), num_lost = 0;

	for (uint32_t i = 0; i < before->num_end_ports; i++) {
		int now = route_graph_find_end_port(after, before->end_ports[i].guid);

		if (!is_present_host(&before->end_ports[i]))
			continue;
		if (now == ROUTE_NONE || after->end_ports[now].absent) {
			lost[num_lost++] = i;
			continue;
		}
		census.before[census.count] = i;
		census.after[census.count++] = now;
		census.switches_with_hosts += !census.on_switch[after->end_ports[now].sw]++;
	}
	route_sort_end_ports_by_name(before, lost, num_lost);
	for (uint32_t i = 0; i < num_lost; i++) {
		const struct route_end_port *host = &before->end_ports[lost[i]];

		json_array_append_new(census.cut_off,
				      json_pack("{s:o, s:o, s:i}", "name", json_line(host->name),
						"guid", json_guid(host->guid), "lid", host->lid));
	}
	free(lost);
	return census;
}

struct moves {
	const struct route_graph *graph;
	const struct route_tables *old, *new;
	const uint32_t *on_switch;
	uint32_t *stack;
	uint64_t routes, pairs;
};

/* Counts the routes to @lid whose first changed entry is that of @changed. */
static void count_upstream(struct moves *moves, uint32_t changed, unsigned lid)
{
	const struct route_graph *graph = moves->graph;
	uint32_t depth = 0;

	moves->stack[depth++] = changed;
	while (depth) {
		uint32_t sw = moves->stack[--depth];
		const struct route_port *cable = &graph->ports[graph->switches[sw].first_port];

		moves->routes += moves->on_switch[sw] > 0;
		moves->pairs += moves->on_switch[sw];
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++)
			if (cable[port].peer != ROUTE_NONE &&
			    route_lft(moves->new, cable[port].peer)[lid] == cable[port].peer_port &&
			    route_lft(moves->old, cable[port].peer)[lid] == cable[port].peer_port)
				moves->stack[depth++] = cable[port].peer;
	}
}

static void add_moves(json_t *out, const struct route_request *repair,
		      const struct route_result *result, const struct census *census)
{
	const struct route_graph *graph = repair->graph;
	struct moves moves = { .graph = graph,
			       .old = repair->installed,
			       .new = result->tables,
			       .on_switch = census->on_switch,
			       .stack = xcalloc(graph->num_switches, sizeof(uint32_t)) };
	bool *is_host = xcalloc(route_lft_size(result->tables), sizeof(*is_host));

	for (uint32_t i = 0; i < census->count; i++)
		is_host[graph->end_ports[census->after[i]].lid] = true;
	for (const struct route_step *step = result->steps;
	     step < result->steps + result->num_steps; step++)
		for (uint64_t rest = step->take; rest; rest &= rest - 1) {
			unsigned lid = step->block * LFT_BLOCK_SIZE + __builtin_ctzll(rest);

			if (is_host[lid] && route_lft(moves.old, step->sw)[lid] !=
						    route_lft(moves.new, step->sw)[lid])
				count_upstream(&moves, step->sw, lid);
		}
	json_set_count(out, "routes",
		       census->count ? (uint64_t)(census->switches_with_hosts - 1) * census->count :
				       0);
	json_set_count(out, "routes_moved", moves.routes);
	json_set_count(out, "host_pairs_moved", moves.pairs);
	json_set_count(out, "table_blocks", result->num_steps);
	free(is_host);
	free(moves.stack);
}

/* The same flows before and after, so that chance cancels out. */
static json_t *bandwidth(const struct route_graph *graph, const struct route_tables *tables,
			 const uint32_t *hosts, uint32_t count)
{
	if (count < 2)
		return json_null();
	return json_real(route_random_bandwidth(
		graph, tables, hosts, count, MIN(howmany(SAMPLE_FLOWS, count), MAX_PERMUTATIONS)));
}

json_t *route_forecast(const struct route_forecast *forecast, struct error *err)
{
	const struct route_graph *after = forecast->repair.graph;
	struct route_result *result = route_compute(&forecast->repair, err);
	struct census census;
	json_t *out;

	if (!result)
		return NULL;
	census = take_census(forecast->graph, after);
	out = json_pack("{s:o}", "cut_off", census.cut_off);
	add_moves(out, &forecast->repair, result, &census);
	json_object_set_new(
		out, "bandwidth_before",
		bandwidth(forecast->graph, forecast->tables, census.before, census.count));
	json_object_set_new(out, "bandwidth_after",
			    bandwidth(after, result->tables, census.after, census.count));
	json_object_set_new(out, "warning", json_line(*result->warning ? result->warning : NULL));
	free(census.before);
	free(census.after);
	free(census.on_switch);
	route_result_free(result);
	return out;
}
