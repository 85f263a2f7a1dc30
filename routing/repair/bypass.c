/* Goes upstream from each lost cable, until it comes to switches that have another way. */
#include "routing/repair/bypass.h"

#include <stdlib.h>

#include "routing/model/port_set.h"
#include "routing/repair/history.h"
#include "routing/topology/switch_graph.h"
#include "util/alloc.h"
#include "util/rng.h"

/* A longer route is of no use, and may be a loop. */
#define MOST_HOPS 64

/* So many blocks on either side are searched for a dependency, for a switch that has hosts. */
#define WIDEST_SEARCH 4

/* Looks at blocks after which a plan takes up no further route, so that the loop is not held. */
#define MOST_LOOKS 1000000

struct bypass {
	const struct route_graph *graph;
	unsigned num_blocks;
	int32_t *owners;
	uint64_t *hosts;	      /* by block: the entries that are for a host which is there */
	bool *has_hosts;	      /* by switch */
	uint32_t *bereft, num_bereft; /* the switches that have lost a cable */
	uint32_t *broken;	      /* a queue of switches, for one LID */
	bool *is_broken;	      /* by switch: it is in that queue */
	struct bypass_entry *entries;
	size_t num_entries, capacity;

	/* While a block is planned. */
	unsigned block;
	bypass_reader *read;
	void *arg;
	size_t looks;
	bool has_missed;
};

enum outcome {
	WORKS,
	FAILS,
	UNKNOWN,
};

static const struct route_port *cable_at(const struct route_graph *graph, uint32_t sw,
					 unsigned port)
{
	return &graph->ports[channel_of(graph, sw, port)];
}

/* The switch behind @port, which may be any table entry, if the cable is usable and Active. */
static int32_t next_switch(const struct route_graph *graph, uint32_t sw, unsigned port)
{
	int32_t next = route_next_switch(graph, sw, port);

	return next == ROUTE_NONE || cable_at(graph, sw, port)->inactive ? ROUTE_NONE : next;
}

/* The same for any cable that could bring packets, now or later. */
static int32_t neighbour(const struct route_port *cable)
{
	return cable->peer == ROUTE_NONE ? cable->avoided_peer : cable->peer;
}

static bool is_dead_end(const struct route_graph *graph, uint32_t sw, unsigned port)
{
	return port && port <= graph->switches[sw].num_ports &&
	       next_switch(graph, sw, port) == ROUTE_NONE &&
	       cable_at(graph, sw, port)->avoided_peer == ROUTE_NONE;
}

static const uint8_t *read_block(struct bypass *self, uint32_t sw, unsigned block)
{
	const uint8_t *ports = self->read(sw, block, self->arg);

	self->looks++;
	self->has_missed |= !ports;
	return ports;
}

static const uint8_t *block_of(struct bypass *self, uint32_t sw)
{
	return read_block(self, sw, self->block);
}

static unsigned lid_of(const struct bypass *self, unsigned entry)
{
	return self->block * LFT_BLOCK_SIZE + entry;
}

static const struct route_end_port *host_of(const struct bypass *self, unsigned entry)
{
	return &self->graph->end_ports[self->owners[lid_of(self, entry)]];
}

static enum outcome follow(struct bypass *self, int32_t sw, unsigned entry)
{
	const struct route_end_port *host = host_of(self, entry);

	for (int hops = 0; sw != ROUTE_NONE && hops < MOST_HOPS; hops++) {
		const uint8_t *ports = block_of(self, sw);

		if (!ports)
			return UNKNOWN;
		if ((uint32_t)sw == host->sw)
			return ports[entry] == host->port ? WORKS : FAILS;
		sw = next_switch(self->graph, sw, ports[entry]);
	}
	return FAILS;
}

/* Whether the route to some host of @block leaves @sw by @first, and the next by @second. */
static enum outcome is_taken(struct bypass *self, unsigned block, uint32_t sw, unsigned first,
			     unsigned second)
{
	const uint8_t *from = read_block(self, sw, block);
	const uint8_t *through =
		read_block(self, neighbour(cable_at(self->graph, sw, first)), block);

	if (!from || !through)
		return UNKNOWN;
	for (unsigned entry = 0; entry < LFT_BLOCK_SIZE; entry++)
		if (from[entry] == first && through[entry] == second &&
		    self->hosts[block] >> entry & 1)
			return WORKS;
	return FAILS;
}

/* Whether @block has every dependency that sending the LID out by @port would make. */
static enum outcome has_dependencies(struct bypass *self, unsigned block, uint32_t sw,
				     unsigned entry, unsigned port)
{
	uint32_t next = next_switch(self->graph, sw, port);
	enum outcome outcome = WORKS;

	if (next != host_of(self, entry)->sw)
		outcome = is_taken(self, block, sw, port, block_of(self, next)[entry]);
	for (unsigned in = 1; outcome == WORKS && in <= self->graph->switches[sw].num_ports; in++) {
		const struct route_port *cable = cable_at(self->graph, sw, in);

		if (neighbour(cable) != ROUTE_NONE &&
		    block_of(self, neighbour(cable))[entry] == cable->peer_port)
			outcome = is_taken(self, block, neighbour(cable), cable->peer_port, port);
	}
	return outcome;
}

/* Each LID has an order of its own. That spreads the routes, and is the same in every attempt. */
static unsigned choose_port(const struct bypass *self, unsigned entry, const struct port_set *ports)
{
	uint64_t highest = 0;
	unsigned best = 0;

	for_each_in_port_set(port, ports) {
		uint64_t rank = mix64(lid_of(self, entry) << 8 | port);

		if (rank >= highest) {
			highest = rank;
			best = port;
		}
	}
	return best;
}

/* Those to a switch that is not known to have a broken route. False if a neighbour is unread. */
static bool find_exits(struct bypass *self, uint32_t sw, unsigned entry, struct port_set *exits)
{
	bool knows_all = true;

	for (unsigned port = 1; port <= self->graph->switches[sw].num_ports; port++) {
		const struct route_port *cable = cable_at(self->graph, sw, port);
		int32_t peer = neighbour(cable);
		const uint8_t *ports = peer == ROUTE_NONE ? NULL : block_of(self, peer);

		knows_all &= peer == ROUTE_NONE || ports;
		if (ports && next_switch(self->graph, sw, port) != ROUTE_NONE &&
		    !self->is_broken[peer] && ports[entry] != cable->peer_port)
			port_set_add(exits, port);
	}
	return knows_all;
}

/* Takes the dependencies from @block. */
static enum outcome try_ports(struct bypass *self, unsigned block, uint32_t sw, unsigned entry,
			      struct port_set exits)
{
	enum outcome outcome = FAILS;
	unsigned port = 0;

	while (outcome == FAILS && (port = choose_port(self, entry, &exits))) {
		port_set_remove(&exits, port);
		outcome = has_dependencies(self, block, sw, entry, port);
		if (outcome == WORKS)
			outcome = follow(self, next_switch(self->graph, sw, port), entry);
	}
	if (outcome != WORKS)
		return outcome;
	self->entries = xgrow(self->entries, &self->capacity, self->num_entries + 1,
			      sizeof(*self->entries));
	self->entries[self->num_entries++] = (struct bypass_entry){ sw, lid_of(self, entry), port };
	return WORKS;
}

/* A switch without hosts need not search far, since those upstream of it can go another way. */
static enum outcome find_other_way(struct bypass *self, uint32_t sw, unsigned entry)
{
	struct port_set exits = { 0 };
	enum outcome outcome;

	if (!find_exits(self, sw, entry, &exits))
		return UNKNOWN;
	outcome = try_ports(self, self->block, sw, entry, exits);
	for (int i = 2; outcome == FAILS && self->has_hosts[sw] && i / 2 <= WIDEST_SEARCH; i++) {
		unsigned block = i % 2 ? self->block + i / 2 : self->block - i / 2;

		if (block < self->num_blocks && self->hosts[block])
			outcome = try_ports(self, block, sw, entry, exits);
	}
	return outcome;
}

/* A switch has one entry for a LID, so none is reached twice from a dead end. */
static void mend_upstream(struct bypass *self, uint32_t dead_end, unsigned entry)
{
	const struct route_graph *graph = self->graph;
	uint32_t count = 0;

	self->broken[count++] = dead_end;
	self->is_broken[dead_end] = true;
	for (uint32_t i = 0; i < count && self->looks < MOST_LOOKS; i++) {
		uint32_t sw = self->broken[i];

		if (find_other_way(self, sw, entry) != FAILS)
			continue;
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			int32_t peer = next_switch(graph, sw, port);

			if (peer != ROUTE_NONE && (uint32_t)peer != host_of(self, entry)->sw &&
			    block_of(self, peer)[entry] == cable_at(graph, sw, port)->peer_port) {
				self->broken[count++] = peer;
				self->is_broken[peer] = true;
			}
		}
	}
	while (count)
		self->is_broken[self->broken[--count]] = false;
}

static int compare_switches(const void *a, const void *b)
{
	const struct bypass_entry *x = a, *y = b;

	return (x->sw > y->sw) - (x->sw < y->sw);
}

bool bypass_plan(struct bypass *self, unsigned block, bypass_reader *read, void *arg,
		 const struct bypass_entry **entries, size_t *count)
{
	self->block = block;
	self->read = read;
	self->arg = arg;
	self->has_missed = false;
	self->num_entries = self->looks = 0;
	for (uint32_t i = 0; self->hosts[block] && i < self->num_bereft; i++) {
		uint32_t sw = self->bereft[i];
		const uint8_t *ports = block_of(self, sw);

		for (unsigned entry = 0; ports && entry < LFT_BLOCK_SIZE; entry++)
			if (self->hosts[block] >> entry & 1 && sw != host_of(self, entry)->sw &&
			    is_dead_end(self->graph, sw, ports[entry]))
				mend_upstream(self, sw, entry);
	}
	if (self->has_missed)
		return false;
	if (self->num_entries)
		qsort(self->entries, self->num_entries, sizeof(*self->entries), compare_switches);
	*entries = self->entries;
	*count = self->num_entries;
	return true;
}

/* One that has no Active cable left has no other way, and nothing upstream. */
static bool has_lost_a_cable(const struct route_graph *graph, const bool *was_usable, uint32_t sw)
{
	bool has_lost = false, has_any = false;

	for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
		has_lost |= was_usable[channel_of(graph, sw, port)] && is_dead_end(graph, sw, port);
		has_any |= next_switch(graph, sw, port) != ROUTE_NONE;
	}
	return has_lost && has_any;
}

static void find_hosts(struct bypass *self)
{
	const struct route_graph *graph = self->graph;

	self->num_blocks = graph->top_lid / LFT_BLOCK_SIZE + 1;
	self->owners = route_graph_lid_owners(graph, (size_t)self->num_blocks * LFT_BLOCK_SIZE);
	self->hosts = xcalloc(self->num_blocks, sizeof(*self->hosts));
	self->has_hosts = xcalloc(graph->num_switches, sizeof(*self->has_hosts));
	for (unsigned lid = 1; lid <= graph->top_lid; lid++) {
		const struct route_end_port *end = self->owners[lid] == ROUTE_NONE ?
							   NULL :
							   &graph->end_ports[self->owners[lid]];

		if (!end || end->absent || !route_end_port_is_used(end))
			continue;
		self->hosts[lid / LFT_BLOCK_SIZE] |= UINT64_C(1) << lid % LFT_BLOCK_SIZE;
		self->has_hosts[end->sw] = true;
	}
}

struct bypass *bypass_create(const struct route_graph *graph, const struct route_history *history)
{
	struct bypass *self;
	struct memory memory;

	if (!graph->num_switches || graph->num_unwritable || graph->homes)
		return NULL;
	self = xcalloc(1, sizeof(*self));
	self->graph = graph;
	self->bereft = xcalloc(graph->num_switches, sizeof(*self->bereft));
	memory_load(&memory, graph, history);
	for (uint32_t sw = 0; memory.was_usable && !memory.vls && sw < graph->num_switches; sw++)
		if (has_lost_a_cable(graph, memory.was_usable, sw))
			self->bereft[self->num_bereft++] = sw;
	memory_release(&memory);
	if (!self->num_bereft) {
		bypass_free(self);
		return NULL;
	}
	find_hosts(self);
	self->broken = xcalloc(graph->num_switches, sizeof(*self->broken));
	self->is_broken = xcalloc(graph->num_switches, sizeof(*self->is_broken));
	return self;
}

void bypass_free(struct bypass *self)
{
	if (!self)
		return;
	free(self->owners);
	free(self->hosts);
	free(self->has_hosts);
	free(self->bereft);
	free(self->broken);
	free(self->is_broken);
	free(self->entries);
	free(self);
}
