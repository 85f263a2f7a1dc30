/* Reads, writes and follows the columns of tables. */
#include "routing/topology/lid_routes.h"

#include <string.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

#define LFTS_AT_ONCE 64

struct lid_reader lid_reader_open(const struct route_tables *tables)
{
	return (struct lid_reader){ tables, xcalloc(tables->num_switches, LFT_BLOCK_SIZE),
				    ROUTE_NONE };
}

void lid_routes_read(struct lid_reader *reader, unsigned lid, uint8_t *restrict ports)
{
	const uint8_t *entry = reader->tile + lid % LFT_BLOCK_SIZE;
	size_t count = reader->tables->num_switches, block = lid / LFT_BLOCK_SIZE;

	if (reader->block != (int32_t)block)
		for (size_t sw = 0; sw < count; sw++)
			memcpy(reader->tile + sw * LFT_BLOCK_SIZE,
			       route_lft(reader->tables, sw) + block * LFT_BLOCK_SIZE,
			       LFT_BLOCK_SIZE);
	reader->block = block;
#pragma GCC unroll 8
	for (size_t sw = 0; sw < count; sw++)
		ports[sw] = entry[sw * LFT_BLOCK_SIZE];
}

void lid_reader_close(struct lid_reader *reader)
{
	free(reader->tile);
}

void lid_routes_write(struct route_tables *tables, unsigned lid, const uint8_t *ports)
{
	uint8_t *entry = tables->ports + lid;
	size_t stride = route_lft_size(tables), count = tables->num_switches;

	for (size_t sw = 0; sw < count; sw++)
		entry[sw * stride] = ports[sw];
}

struct lid_set *lid_set_create(const struct switch_graph *switches, const bool *wanted)
{
	struct lid_set *set = xcalloc(1, sizeof(*set));
	size_t size;

	set->num_switches = switches->num_switches;
	set->lids = xcalloc(switches->graph->top_lid, sizeof(*set->lids));
	for (unsigned alias = 0, aliases = 1; alias < aliases; alias++)
		for (uint32_t i = 0; i < switches->num_hosts; i++) {
			const struct route_end_port *host =
				&switches->graph->end_ports[switches->hosts[i]];

			aliases = MAX(aliases, route_end_port_lids(host));
			if (alias < route_end_port_lids(host) &&
			    (!wanted || wanted[host->lid + alias]))
				set->lids[set->count++] =
					(struct lid_routes){ host, host->lid + alias, NULL };
		}
	size = (size_t)set->count * set->num_switches;
	set->storage = memset(xmalloc(size), LFT_NO_PORT, size);
	for (size_t i = 0; i < set->count; i++)
		set->lids[i].ports = set->storage + i * set->num_switches;
	return set;
}

struct transposition {
	struct route_tables *tables;
	const uint8_t **by_lid;
};

/* A few LFTs at a time, so that each cache line on either side is fetched once. */
static void write_lfts(void *arg, uint32_t first, uint32_t end)
{
	const struct transposition *t = arg;
	size_t stride = route_lft_size(t->tables);

	for (uint32_t top = first; top < end; top += LFTS_AT_ONCE)
		for (size_t lid = 0, count = MIN(LFTS_AT_ONCE, end - top); lid < stride; lid++) {
			uint8_t *entry = route_lft(t->tables, top) + lid;
			const uint8_t *ports = t->by_lid[lid];

			for (size_t i = 0; ports && i < count; i++)
				entry[i * stride] = ports[top + i];
		}
}

void lid_set_write(const struct lid_set *set, struct route_tables *tables)
{
	struct transposition t = { tables, xcalloc(route_lft_size(tables), sizeof(*t.by_lid)) };

	for (uint32_t i = 0; i < set->count; i++)
		t.by_lid[set->lids[i].lid] = set->lids[i].ports;
	if (set->count)
		workers_run(tables->num_switches, set->count, write_lfts, &t);
	free(t.by_lid);
}

void lid_set_free(struct lid_set *set)
{
	free(set->storage);
	free(set->lids);
	free(set);
}

struct walk *walk_create(const struct switch_graph *switches, const struct route_graph *wiring)
{
	struct walk *walk = xmalloc(sizeof(*walk));
	size_t count = switches->num_switches;

	*walk = (struct walk){ .graph = wiring,
			       .sources = switches->sources,
			       .next = xcalloc(count, sizeof(*walk->next)),
			       .order = xcalloc(count + 1, sizeof(*walk->order)),
			       .works = xcalloc(count, sizeof(*walk->works)),
			       .flow = xcalloc(count, sizeof(*walk->flow)) };
	return walk;
}

void walk_free(struct walk *walk)
{
	free(walk->next);
	free(walk->order);
	free(walk->works);
	free(walk->flow);
	free(walk);
}

/* Uses flow to count the switches that lead to each one and are not listed yet. */
static void sort_switches(struct walk *walk, const uint8_t *ports)
{
	uint32_t total = walk->graph->num_switches, count = 0;
	uint32_t *restrict feeders = walk->flow, *restrict order = walk->order;
	int32_t *restrict next = walk->next;

	memset(feeders, 0, total * sizeof(*feeders));
	for (uint32_t sw = 0; sw < total; sw++) {
		next[sw] = route_next_switch(walk->graph, sw, ports[sw]);
		if (next[sw] != ROUTE_NONE)
			feeders[next[sw]]++;
	}
	for (uint32_t sw = 0; sw < total; sw++) {
		order[count] = sw;
		count += !feeders[sw];
	}
	for (uint32_t i = 0; i < count; i++) {
		int32_t to = next[order[i]];

		if (to != ROUTE_NONE && !--feeders[to])
			order[count++] = to;
	}
	walk->count = count;
}

void walk_lid(struct walk *walk, const struct route_end_port *end, const uint8_t *ports)
{
	uint32_t total = walk->graph->num_switches;
	const uint32_t *restrict order = walk->order;
	const int32_t *restrict next = walk->next;
	uint32_t *restrict flow = walk->flow;
	bool *restrict works = walk->works;

	sort_switches(walk, ports);
	memset(works, false, total);
	memset(flow, 0, total * sizeof(*flow));
	if (!end || ports[end->sw] != end->port)
		return;
	works[end->sw] = true;
	for (uint32_t i = walk->count; i--;)
		if (next[order[i]] != ROUTE_NONE)
			works[order[i]] = works[next[order[i]]];
	for (uint32_t i = 0; end->kind == ROUTE_HOST && i < walk->count; i++) {
		uint32_t sw = order[i];

		if (works[sw] && sw != end->sw)
			flow[next[sw]] += flow[sw] += walk->sources[sw];
	}
	flow[end->sw] = 0;
}

void walk_add_load(const struct walk *walk, const uint8_t *ports, int sign, int64_t *load)
{
	for (uint32_t sw = 0; sw < walk->graph->num_switches; sw++)
		if (walk->flow[sw])
			load[channel_of(walk->graph, sw, ports[sw])] +=
				sign * (int64_t)walk->flow[sw];
}

void lid_set_add_load(const struct switch_graph *switches, const struct lid_set *set, int64_t *load)
{
	struct walk *walk = walk_create(switches, switches->graph);

	for (uint32_t i = 0; i < set->count; i++) {
		walk_lid(walk, set->lids[i].end, set->lids[i].ports);
		walk_add_load(walk, set->lids[i].ports, 1, load);
	}
	walk_free(walk);
}
