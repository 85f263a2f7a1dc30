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
	uint32_t channel, sw;
	int port;
};

struct cycle_search {
	const struct route_check *check;
	struct port_set *
		left; /* by switch: its cables of which it is not yet known that no cycle follows */
	bool *is_open; /* by channel: it is on the stack */
	struct frame *stack;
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

/* The lowest port in both sets, or -1. */
static int first_of_both(const struct port_set *a, const struct port_set *b)
{
	for (int word = 0; word < PORT_SET_WORDS; word++)
		if (a->words[word] & b->words[word])
			return word * 64 + __builtin_ctzll(a->words[word] & b->words[word]);
	return -1;
}

static bool cycle_from(struct cycle_search *search, struct frame start,
		       struct route_verdict *verdict)
{
	const struct route_graph *graph = search->check->graph;
	struct frame *stack = search->stack;
	size_t depth = 0, first = 0;

	stack[depth++] = start;
	while (depth) {
		struct frame *top = &stack[depth - 1];
		uint32_t peer = graph->ports[top->channel].peer, next;

		top->port = first_of_both(&search->check->cdg[top->channel], &search->left[peer]);
		search->is_open[top->channel] = top->port >= 0;
		if (top->port < 0) {
			port_set_remove(&search->left[top->sw],
					top->channel - graph->switches[top->sw].first_port);
			depth--;
			continue;
		}
		next = graph->switches[peer].first_port + top->port;
		if (search->is_open[next]) {
			while (stack[first].channel != next)
				first++;
			describe_cycle(graph, stack + first, depth - first, verdict);
			return true;
		}
		stack[depth++] = (struct frame){ .channel = next, .sw = peer };
	}
	return false;
}

static bool find_cycle(const struct route_check *check, struct route_verdict *verdict)
{
	const struct route_graph *graph = check->graph;
	struct cycle_search search = { check, xcalloc(graph->num_switches, sizeof(*search.left)),
				       xcalloc(graph->num_ports, sizeof(*search.is_open)),
				       xcalloc(graph->num_ports, sizeof(*search.stack)) };
	bool found = false;

	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++)
			if (route_next_switch(graph, sw, port) != ROUTE_NONE)
				port_set_add(&search.left[sw], port);
	for (uint32_t sw = 0; sw < graph->num_switches && !found; sw++)
		for (unsigned port = 1; port <= graph->switches[sw].num_ports && !found; port++)
			found = port_set_has(&search.left[sw], port) &&
				cycle_from(&search,
					   (struct frame){ graph->switches[sw].first_port + port,
							   sw, 0 },
					   verdict);
	free(search.left);
	free(search.is_open);
	free(search.stack);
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

struct route_check *route_check_create(const struct route_graph *graph,
				       const struct route_tables *tables)
{
	size_t size = route_lft_size(tables);
	struct route_check *check = xmalloc(sizeof(*check));

	*check = (struct route_check){ graph, tables, route_graph_lid_owners(graph, size),
				       xcalloc(size, sizeof(*check->holes)),
				       xcalloc(graph->num_ports, sizeof(*check->cdg)) };
	workers_run(graph->num_switches, size, check_switches, check);
	return check;
}

void route_check_free(struct route_check *check)
{
	if (!check)
		return;
	free(check->owners);
	free(check->holes);
	free(check->cdg);
	free(check);
}

bool route_verify_vls(const struct route_graph *graph, const struct route_tables *tables,
		      const struct route_vls *vls, const bool *sends, struct route_verdict *verdict)
{
	struct route_check *check = route_check_create(graph, tables);
	bool sound = true;

	for (unsigned vl = 0; sound && vl < (vls ? vls->num_vls : 1); vl++) {
		if (vls)
			collect_vl(check, vls, vl);
		if (sends && !vl)
			add_multicast(check, sends);
		sound = judge(check, verdict);
	}
	route_check_free(check);
	return sound;
}

/* What check_switches() does for one entry. */
static void check_entry(struct route_check *check, uint32_t sw, unsigned lid)
{
	unsigned port = route_lft(check->tables, sw)[lid];
	int32_t next = route_next_switch(check->graph, sw, port);

	if (next != ROUTE_NONE)
		port_set_add(&check->cdg[check->graph->switches[sw].first_port + port],
			     route_lft(check->tables, next)[lid]);
	else if (check->owners[lid] != ROUTE_NONE && !delivers(check, sw, lid, port))
		check->holes[lid] = true;
}

/* The entry has changed, and with it what follows each cable by which the LID arrives. */
static void check_changed_entry(struct route_check *check, uint32_t sw, unsigned lid)
{
	const struct route_switch *at = &check->graph->switches[sw];

	check_entry(check, sw, lid);
	for (unsigned port = 1; port <= at->num_ports; port++) {
		const struct route_port *cable = &check->graph->ports[at->first_port + port];

		if (cable->peer != ROUTE_NONE &&
		    route_lft(check->tables, cable->peer)[lid] == cable->peer_port)
			check_entry(check, cable->peer, lid);
	}
}

static void check_changed_entries(struct route_check *check, uint32_t sw, const uint8_t *old)
{
	const uint8_t *lft = route_lft(check->tables, sw);

	for (size_t first = 0; first < route_lft_size(check->tables); first += LFT_BLOCK_SIZE) {
		if (!memcmp(lft + first, old + first, LFT_BLOCK_SIZE))
			continue;
		for (size_t lid = first; lid < first + LFT_BLOCK_SIZE; lid++)
			if (lft[lid] != old[lid])
				check_changed_entry(check, sw, lid);
	}
}

bool route_verify_change(struct route_check *check, const struct route_graph *graph,
			 const struct route_tables *tables, const bool *sends)
{
	const struct route_graph *old_graph = check->graph;
	const struct route_tables *old = check->tables;
	struct route_verdict verdict;

	if (tables->num_blocks != old->num_blocks ||
	    !route_graph_only_lacks_cables(graph, old_graph))
		return false;
	check->graph = graph;
	check->tables = tables;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			if (route_next_switch(graph, sw, port) !=
			    route_next_switch(old_graph, sw, port)) {
				check_switches(check, sw, sw + 1);
				break;
			}
		}
		check_changed_entries(check, sw, route_lft(old, sw));
	}
	for (size_t lid = 0; lid < route_lft_size(tables); lid++)
		if (check->holes[lid])
			return false;
	add_multicast(check, sends);
	return !find_cycle(check, &verdict);
}

bool route_verify(const struct route_graph *graph, const struct route_tables *tables,
		  struct route_verdict *verdict)
{
	return route_verify_vls(graph, tables, NULL, NULL, verdict);
}
