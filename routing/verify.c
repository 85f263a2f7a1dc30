/*
 * The verifier. One pass over the tables collects turns and the LIDs that some switch neither
 * forwards nor delivers. A forwarding loop is a cycle of turns too, so with no cycle and no such
 * LID every packet arrives, and routes are followed only to count what is wrong.
 */
#include "routing/verify.h"

#include <endian.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "routing/workers.h"
#include "util/alloc.h"

#define ENTRY_VALUES 256

struct span {
	size_t first, end;
};

struct route_check {
	const struct route_graph *graph;
	const struct route_tables *tables;
	int32_t *owners;
	atomic_bool *holes;	 /* by LID */
	struct port_set *trunks; /* by switch: its ports that lead to another */
	struct port_set *turns;
	uint32_t *scan_order; /* switches with the same neighbours together, for the cache */
	struct span *spans;   /* the LIDs to scan */
	size_t num_spans;
};

static bool delivers(const struct route_check *check, uint32_t sw, unsigned lid, unsigned port)
{
	const struct route_end *end;

	if (check->owners[lid] == ROUTE_NONE)
		return false;
	end = &check->graph->ends[check->owners[lid]];
	return end->sw == sw && end->port == port;
}

/* Marks seen[a][b] for each LID that @sw sends by port a and the next switch by port b. */
static void scan_span(struct route_check *check, uint32_t sw, const uint8_t *const *next_row,
		      struct span span, uint8_t (*restrict seen)[ENTRY_VALUES])
{
	const uint8_t *row = route_row(check->tables, sw);

#pragma GCC unroll 8
	for (size_t lid = span.first; lid < span.end; lid++) {
		size_t port = row[lid];

		if (__builtin_expect(next_row[port] != NULL, 1))
			seen[port][next_row[port][lid]] = 1;
		else if (check->owners[lid] != ROUTE_NONE && !delivers(check, sw, lid, port))
			atomic_store_explicit(&check->holes[lid], true, memory_order_relaxed);
	}
}

/* Moves the marks of one port into the turns of its channel, eight at a time. */
static void harvest(struct route_check *check, uint32_t channel, uint8_t *seen)
{
	int32_t next = check->graph->ports[channel].peer;

	for (unsigned out = 0; out <= check->graph->switches[next].num_ports; out += 8) {
		uint64_t marks;

		memcpy(&marks, seen + out, sizeof(marks));
		marks = le64toh(marks) * 0x0102040810204080ULL >> 56; /* a bit for each byte */
		check->turns[channel].words[out / 64] |=
			marks << out % 64 & check->trunks[next].words[out / 64];
	}
	memset(seen, 0, ENTRY_VALUES);
}

static void scan_rows(void *arg, uint32_t first, uint32_t end)
{
	struct route_check *check = arg;
	const struct route_graph *graph = check->graph;
	uint8_t(*seen)[ENTRY_VALUES] = xcalloc(ENTRY_VALUES, sizeof(*seen));

	for (uint32_t at = first; at < end; at++) {
		const uint8_t *next_row[ENTRY_VALUES] = { 0 };
		uint32_t sw = check->scan_order[at];

		for_each_in_port_set(port, &check->trunks[sw])
			next_row[port] =
				route_row(check->tables, route_next_switch(graph, sw, port));
		for (size_t i = 0; i < check->num_spans; i++)
			scan_span(check, sw, next_row, check->spans[i], seen);
		for_each_in_port_set(port, &check->trunks[sw])
			harvest(check, graph->switches[sw].first_port + port, seen[port]);
	}
	free(seen);
}

static int compare_keys(const void *a, const void *b, void *arg)
{
	const uint32_t *keys = arg;
	uint32_t x = keys[*(const uint32_t *)a], y = keys[*(const uint32_t *)b];

	return (x > y) - (x < y);
}

static void find_trunks(struct route_check *check)
{
	const struct route_graph *graph = check->graph;
	uint32_t *lowest_peer = xcalloc(graph->num_switches, sizeof(*lowest_peer));

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		check->scan_order[sw] = sw;
		lowest_peer[sw] = UINT32_MAX;
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			int32_t peer = route_next_switch(graph, sw, port);

			if (peer == ROUTE_NONE)
				continue;
			port_set_add(&check->trunks[sw], port);
			lowest_peer[sw] = MIN(lowest_peer[sw], (uint32_t)peer);
		}
	}
	qsort_r(check->scan_order, graph->num_switches, sizeof(uint32_t), compare_keys,
		lowest_peer);
	free(lowest_peer);
}

static struct route_check *create(const struct route_graph *graph,
				  const struct route_tables *tables)
{
	struct route_check *check = xmalloc(sizeof(*check));
	size_t size = route_row_size(tables);

	*check = (struct route_check){ .graph = graph,
				       .tables = tables,
				       .owners = route_graph_lid_owners(graph, size),
				       .holes = xcalloc(size, sizeof(*check->holes)),
				       .trunks =
					       xcalloc(graph->num_switches, sizeof(*check->trunks)),
				       .turns = xcalloc(graph->num_ports, sizeof(*check->turns)),
				       .scan_order = xcalloc(graph->num_switches, sizeof(uint32_t)),
				       .spans = xcalloc(size, sizeof(*check->spans)) };
	find_trunks(check);
	return check;
}

struct route_check *route_check_create(const struct route_graph *graph,
				       const struct route_tables *tables)
{
	struct route_check *check = create(graph, tables);

	check->spans[check->num_spans++] = (struct span){ 0, route_row_size(tables) };
	workers_run(graph->num_switches, route_row_size(tables), scan_rows, check);
	return check;
}

struct comparison {
	const struct route_tables *a, *b;
	atomic_bool *differs; /* by LID */
};

static void compare_rows(void *arg, uint32_t first, uint32_t end)
{
	const struct comparison *c = arg;

	for (uint32_t sw = first; sw < end; sw++) {
		const uint8_t *a = route_row(c->a, sw), *b = route_row(c->b, sw);

		for (size_t at = 0; at < route_row_size(c->a); at += LFT_BLOCK_SIZE) {
			if (!memcmp(a + at, b + at, LFT_BLOCK_SIZE))
				continue;
			for (size_t lid = at; lid < at + LFT_BLOCK_SIZE; lid++)
				if (a[lid] != b[lid])
					atomic_store_explicit(&c->differs[lid], true,
							      memory_order_relaxed);
		}
	}
}

struct route_check *route_check_changes(const struct route_check *earlier,
					const struct route_tables *before,
					const struct route_tables *tables)
{
	const struct route_graph *graph = earlier->graph;
	struct route_check *check = create(graph, tables);
	size_t size = route_row_size(tables);
	struct comparison comparison = { before, tables, xcalloc(size, sizeof(atomic_bool)) };

	workers_run(graph->num_switches, size, compare_rows, &comparison);
	for (size_t lid = 0; lid < size; lid++) {
		if (!comparison.differs[lid] && !earlier->holes[lid])
			continue;
		if (!check->num_spans || check->spans[check->num_spans - 1].end != lid)
			check->spans[check->num_spans++].first = lid;
		check->spans[check->num_spans - 1].end = lid + 1;
	}
	memcpy(check->turns, earlier->turns, graph->num_ports * sizeof(*check->turns));
	workers_run(graph->num_switches, size, scan_rows, check);
	free(comparison.differs);
	return check;
}

void route_check_free(struct route_check *check)
{
	if (!check)
		return;
	free(check->owners);
	free(check->holes);
	free(check->trunks);
	free(check->turns);
	free(check->scan_order);
	free(check->spans);
	free(check);
}

void route_check_add_multicast(struct route_check *check, const bool *sends)
{
	const struct route_graph *graph = check->graph;

	for (uint32_t channel = 0; channel < graph->num_ports; channel++) {
		const struct route_port *cable = &graph->ports[channel];
		const struct route_switch *next;

		if (!sends[channel] || cable->peer == ROUTE_NONE)
			continue;
		next = &graph->switches[cable->peer];
		for (unsigned out = 1; out <= next->num_ports; out++)
			if (out != cable->peer_port && sends[next->first_port + out] &&
			    graph->ports[next->first_port + out].peer != ROUTE_NONE)
				port_set_add(&check->turns[channel], out);
	}
}

void route_check_add_fixed_branches(struct route_check *check)
{
	bool *sends;

	if (!check->graph->num_fixed)
		return;
	sends = xcalloc(check->graph->num_ports, sizeof(*sends));
	for (uint32_t channel = 0; channel < check->graph->num_ports; channel++)
		sends[channel] = check->graph->ports[channel].has_branch;
	route_check_add_multicast(check, sends);
	free(sends);
}

bool route_check_has_hole(const struct route_check *check, unsigned lid)
{
	return check->holes[lid];
}

const struct port_set *route_check_turns(const struct route_check *check)
{
	return check->turns;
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
		int port = port_set_next(&check->turns[top->channel], &top->cursor);
		uint32_t next;

		if (port < 0) {
			visits[stack[--depth].channel] = CLOSED;
			continue;
		}
		top->port = port;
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
		unsigned port = route_row(check->tables, sw)[lid];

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
		 lid, owner == ROUTE_NONE ? "not in use" : check->graph->ends[owner].name, fault);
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

bool route_check_verdict(const struct route_check *check, struct route_verdict *verdict)
{
	uint8_t *fates = xmalloc(check->graph->num_switches);
	uint32_t *path = xcalloc(check->graph->num_switches, sizeof(*path));

	*verdict = (struct route_verdict){ 0 };
	verdict->credit_loop = find_cycle(check, verdict);
	for (unsigned lid = 0; lid < route_row_size(check->tables); lid++)
		if (verdict->credit_loop || check->holes[lid])
			follow_lid(check, lid, fates, path, verdict);
	free(path);
	free(fates);
	return !verdict->credit_loop && !verdict->unreachable;
}

bool route_verify(const struct route_graph *graph, const struct route_tables *tables,
		  struct route_verdict *verdict)
{
	struct route_check *check = route_check_create(graph, tables);
	bool sound = route_check_verdict(check, verdict);

	route_check_free(check);
	return sound;
}

/* Adds the turns of one route. A route that circles repeats a turn before the hops run out. */
static void add_route(struct route_check *check, int32_t sw, unsigned lid)
{
	const struct route_graph *graph = check->graph;
	struct port_set *from = NULL;

	for (uint32_t hops = 0; hops < graph->num_switches + 2; hops++) {
		unsigned port = route_row(check->tables, sw)[lid];
		uint32_t channel = graph->switches[sw].first_port + port;

		sw = route_next_switch(graph, sw, port);
		if (sw == ROUTE_NONE)
			return;
		if (from)
			port_set_add(from, port);
		from = &check->turns[channel];
	}
}

static void collect_lane(struct route_check *check, const struct route_lanes *lanes, unsigned lane)
{
	const struct route_graph *graph = check->graph;

	memset(check->turns, 0, graph->num_ports * sizeof(*check->turns));
	for (unsigned lid = 0; lid < route_row_size(check->tables); lid++) {
		int32_t owner = check->owners[lid];

		/* Hosts may hold any SL for a LID that is no longer in use. */
		for (uint32_t sw = 0; sw < graph->num_switches; sw++)
			if (owner == ROUTE_NONE ||
			    route_lane_between(lanes, sw, graph->ends[owner].sw) == lane)
				add_route(check, sw, lid);
	}
}

bool route_verify_lanes(const struct route_graph *graph, const struct route_tables *tables,
			const struct route_lanes *lanes, const bool *sends,
			struct route_verdict *verdict)
{
	struct route_check *check = route_check_create(graph, tables);
	bool sound = true;

	for (unsigned lane = 0; sound && lane < (lanes ? lanes->num_lanes : 1); lane++) {
		if (lanes)
			collect_lane(check, lanes, lane);
		if (sends && !lane)
			route_check_add_multicast(check, sends);
		sound = route_check_verdict(check, verdict);
	}
	route_check_free(check);
	return sound;
}
