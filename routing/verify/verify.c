/*
 * The verifier. One pass over the tables collects dependencies and the LIDs that some switch
 * neither forwards nor delivers. A forwarding loop is a cycle of dependencies too, so with no cycle
 * and no such LID every packet arrives, and routes are followed only to count what is wrong.
 */
#include "routing/verify/verify.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "routing/model/port_set.h"
#include "routing/model/workers.h"
#include "util/alloc.h"

struct route_check {
	const struct route_graph *graph;
	const struct route_tables *tables;
	int32_t *owners;
	atomic_bool *holes;   /* by LID */
	struct port_set *cdg; /* by channel: all entries that its packets meet at the next switch */
};

static bool delivers(const struct route_check *check, uint32_t sw, unsigned lid, unsigned port)
{
	const struct route_end_port *ends = check->graph->end_ports;
	int32_t owner = check->owners[lid];

	return owner != ROUTE_NONE && ends[owner].sw == sw && ends[owner].port == port;
}

static void check_switches(void *arg, uint32_t first, uint32_t end)
{
	struct route_check *check = arg;
	size_t num_lids = route_lft_size(check->tables);

	for (uint32_t sw = first; sw < end; sw++) {
		const struct route_switch *from = &check->graph->switches[sw];
		const uint8_t *lft = route_lft(check->tables, sw), *beyond[UINT8_MAX + 1] = { 0 };
		struct port_set *cdg = check->cdg + from->first_port;

		for (unsigned port = 1; port <= from->num_ports; port++)
			if (route_next_switch(check->graph, sw, port) != ROUTE_NONE)
				beyond[port] = route_lft(check->tables,
							 route_next_switch(check->graph, sw, port));
		for (size_t lid = 0; lid < num_lids; lid++) {
			size_t port = lft[lid];

			if (beyond[port])
				port_set_add(&cdg[port], beyond[port][lid]);
			else if (check->owners[lid] != ROUTE_NONE &&
				 !delivers(check, sw, lid, port))
				check->holes[lid] = true;
		}
	}
}

static void add_multicast(struct route_check *check, const bool *sends)
{
	const struct route_port *ports = check->graph->ports;

	for (uint32_t in = 0; in < check->graph->num_ports; in++) {
		const struct route_switch *at;

		if (ports[in].peer == ROUTE_NONE || !(sends[in] || ports[in].has_branch))
			continue;
		at = &check->graph->switches[ports[in].peer];
		for (unsigned port = 1; port <= at->num_ports; port++) {
			uint32_t out = at->first_port + port;

			if (port != ports[in].peer_port &&
			    ((sends[in] && sends[out]) ||
			     (ports[in].has_branch && ports[out].has_branch)))
				port_set_add(&check->cdg[in], port);
		}
	}
}

/* A step of the search for a cycle: a channel, and the port of the next switch being tried. */
struct frame {
	uint32_t channel;
	int port;
	struct port_cursor cursor;
};

static void describe_cycle(const struct route_graph *graph, const struct frame *cycle,
			   size_t length, struct route_verdict *verdict)
{
	char *text = verdict->problem;
	size_t room = sizeof(verdict->problem);
	size_t used = snprintf(text, room, "credit loop over %zu cables:", length);

	for (size_t i = 0; i < length && used < room; i++)
		used += snprintf(text + used, room - used, "%s \"%s\" port %u", i ? "," : "",
				 graph->switches[graph->ports[cycle[i].channel].peer].name,
				 cycle[i].port);
}

enum visit {
	UNSEEN,
	OPEN,
	CLOSED
};

static bool cycle_from(const struct route_check *check, uint32_t start, uint8_t *visits,
		       struct frame *stack, struct route_verdict *verdict)
{
	const struct route_graph *graph = check->graph;
	size_t depth = 0, first = 0;

	stack[depth++] = (struct frame){ .channel = start };
	visits[start] = OPEN;
	while (depth) {
		struct frame *top = &stack[depth - 1];
		int port = port_set_next(&check->cdg[top->channel], &top->cursor);
		uint32_t next;

		if (port < 0) {
			visits[stack[--depth].channel] = CLOSED;
			continue;
		}
		top->port = port;
		if (route_next_switch(graph, graph->ports[top->channel].peer, port) == ROUTE_NONE)
			continue;
		next = graph->switches[graph->ports[top->channel].peer].first_port + port;
		if (visits[next] == UNSEEN) {
			visits[next] = OPEN;
			stack[depth++] = (struct frame){ .channel = next };
		} else if (visits[next] == OPEN) {
			while (stack[first].channel != next)
				first++;
			describe_cycle(graph, stack + first, depth - first, verdict);
			return true;
		}
	}
	return false;
}

static bool find_cycle(const struct route_check *check, struct route_verdict *verdict)
{
	uint32_t count = check->graph->num_ports;
	uint8_t *visits = xcalloc(count, sizeof(*visits));
	struct frame *stack = xcalloc(count, sizeof(*stack));
	bool found = false;

	for (uint32_t channel = 0; channel < count && !found; channel++)
		found = visits[channel] == UNSEEN &&
			cycle_from(check, channel, visits, stack, verdict);
	free(stack);
	free(visits);
	return found;
}

enum fate {
	UNKNOWN,
	UNDER_WAY,
	ARRIVES,
	LOST,
	CIRCLES
};

/* Follows @lid from @start, and gives every switch on the way its fate. */
static enum fate follow(const struct route_check *check, unsigned lid, uint32_t start,
			uint8_t *fates, uint32_t *path)
{
	enum fate fate = UNKNOWN;
	size_t length = 0;

	for (int32_t sw = start, next; fate == UNKNOWN; sw = next) {
		unsigned port = route_lft(check->tables, sw)[lid];

		next = route_next_switch(check->graph, sw, port);
		if (fates[sw] != UNKNOWN) {
			fate = fates[sw] == UNDER_WAY ? CIRCLES : fates[sw];
			break;
		}
		fates[sw] = UNDER_WAY;
		path[length++] = sw;
		if (next == ROUTE_NONE)
			fate = delivers(check, sw, lid, port) ? ARRIVES : LOST;
	}
	while (length)
		fates[path[--length]] = fate;
	return fate;
}

static void describe_route(const struct route_check *check, unsigned lid, uint32_t sw,
			   const char *fault, struct route_verdict *verdict)
{
	const struct route_switch *from = &check->graph->switches[sw];
	int32_t owner = check->owners[lid];

	snprintf(verdict->problem, sizeof(verdict->problem),
		 "packets from \"%s\" (0x%016" PRIx64 ") to LID %u (%s) %s", from->name, from->guid,
		 lid, owner == ROUTE_NONE ? "not in use" : check->graph->end_ports[owner].name,
		 fault);
}

static void follow_lid(const struct route_check *check, unsigned lid, uint8_t *fates,
		       uint32_t *path, struct route_verdict *verdict)
{
	bool circles = false;

	memset(fates, UNKNOWN, check->graph->num_switches);
	for (uint32_t sw = 0; sw < check->graph->num_switches; sw++) {
		enum fate fate = follow(check, lid, sw, fates, path);

		if (fate == CIRCLES && !circles) {
			circles = true;
			if (!verdict->forwarding_loops++)
				describe_route(check, lid, sw, "go round in circles", verdict);
		}
		if (fate == ARRIVES || check->owners[lid] == ROUTE_NONE)
			continue;
		if (!verdict->unreachable++ && !verdict->forwarding_loops)
			describe_route(check, lid, sw, "do not arrive", verdict);
	}
}

static bool judge(const struct route_check *check, struct route_verdict *verdict)
{
	uint8_t *fates = xmalloc(check->graph->num_switches);
	uint32_t *path = xcalloc(check->graph->num_switches, sizeof(*path));

	*verdict = (struct route_verdict){ 0 };
	verdict->credit_loop = find_cycle(check, verdict);
	for (unsigned lid = 0; lid < route_lft_size(check->tables); lid++)
		if (verdict->credit_loop || check->holes[lid])
			follow_lid(check, lid, fates, path, verdict);
	free(path);
	free(fates);
	return !verdict->credit_loop && !verdict->unreachable;
}

/* Adds the dependencies of one route. One that circles repeats itself before the hops run out. */
static void add_route(struct route_check *check, int32_t sw, unsigned lid)
{
	const struct route_graph *graph = check->graph;
	struct port_set *from = NULL;

	for (uint32_t hops = 0; hops < graph->num_switches + 2; hops++) {
		unsigned port = route_lft(check->tables, sw)[lid];
		uint32_t channel = graph->switches[sw].first_port + port;

		sw = route_next_switch(graph, sw, port);
		if (sw == ROUTE_NONE)
			return;
		if (from)
			port_set_add(from, port);
		from = &check->cdg[channel];
	}
}

static void collect_vl(struct route_check *check, const struct route_vls *vls, unsigned vl)
{
	const struct route_graph *graph = check->graph;

	memset(check->cdg, 0, graph->num_ports * sizeof(*check->cdg));
	for (unsigned lid = 0; lid < route_lft_size(check->tables); lid++) {
		int32_t owner = check->owners[lid];

		/* Hosts may hold any SL for a LID that is no longer in use. */
		for (uint32_t sw = 0; sw < graph->num_switches; sw++)
			if (owner == ROUTE_NONE ||
			    route_vl_between(vls, sw, graph->end_ports[owner].sw) == vl)
				add_route(check, sw, lid);
	}
}

bool route_verify_vls(const struct route_graph *graph, const struct route_tables *tables,
		      const struct route_vls *vls, const bool *sends, struct route_verdict *verdict)
{
	size_t size = route_lft_size(tables);
	struct route_check check = { graph, tables, route_graph_lid_owners(graph, size),
				     xcalloc(size, sizeof(*check.holes)),
				     xcalloc(graph->num_ports, sizeof(*check.cdg)) };
	bool sound = true;

	workers_run(graph->num_switches, size, check_switches, &check);
	for (unsigned vl = 0; sound && vl < (vls ? vls->num_vls : 1); vl++) {
		if (vls)
			collect_vl(&check, vls, vl);
		if (sends && !vl)
			add_multicast(&check, sends);
		sound = judge(&check, verdict);
	}
	free(check.owners);
	free(check.holes);
	free(check.cdg);
	return sound;
}

bool route_verify(const struct route_graph *graph, const struct route_tables *tables,
		  struct route_verdict *verdict)
{
	return route_verify_vls(graph, tables, NULL, NULL, verdict);
}
