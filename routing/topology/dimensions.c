/*
 * In a product of graphs, the sides of a triangle have one dimension, and so do the opposite sides
 * of a square. Two cables of a switch that are part of neither have one too, unless a cable is
 * missing.
 */
#include "routing/topology/dimensions.h"

#include <string.h>

#include "util/alloc.h"
#include "util/sets.h"

#define MAX_DIMENSIONS 12

/* The search takes switches times the cube of their cables, and a table of all pairs. */
#define WORK_LIMIT   200000000
#define MAX_SWITCHES 2048

struct finder {
	const struct switch_graph *switches;
	uint32_t *between;	 /* by pair of switches: a channel from one to the other, or 0 */
	uint32_t *sure, *likely; /* sets of channels */
};

static uint32_t between(const struct finder *f, uint32_t from, uint32_t to)
{
	return f->between[(size_t)from * f->switches->num_switches + to];
}

static void join(struct finder *f, uint32_t a, uint32_t b)
{
	sets_join(f->sure, a, b);
	sets_join(f->likely, a, b);
}

static void compare_cables(struct finder *f, uint32_t sw, const struct link *a,
			   const struct link *b)
{
	uint32_t corners = 0, corner = 0;

	if (a->peer == b->peer || between(f, a->peer, b->peer)) {
		join(f, a->channel, b->channel);
		return;
	}
	for_each_link(far, f->switches, a->peer)
		if (far->peer != sw && far->channel == between(f, a->peer, far->peer) &&
		    between(f, b->peer, far->peer)) {
			corner = far->peer;
			corners++;
		}
	if (!corners) {
		sets_join(f->likely, a->channel, b->channel);
	} else if (corners == 1 && !between(f, sw, corner)) {
		join(f, a->channel, between(f, b->peer, corner));
		join(f, b->channel, between(f, a->peer, corner));
	}
}

static uint8_t *number_sets(const struct switch_graph *switches, uint32_t *sets)
{
	uint8_t *dimensions = xcalloc(switches->graph->num_ports, 1);
	unsigned count = 0;

	/* The links are in the order of their channels, and a set is named after its lowest. */
	for (uint32_t i = 0; i < switches->num_links && count <= MAX_DIMENSIONS; i++) {
		uint32_t channel = switches->links[i].channel, first = sets_find(sets, channel);

		dimensions[channel] = first == channel ? count++ : dimensions[first];
	}
	if (count > 1 && count <= MAX_DIMENSIONS)
		return dimensions;
	free(dimensions);
	return NULL;
}

uint8_t *dimensions_find(const struct switch_graph *switches)
{
	size_t count = switches->num_switches;
	struct finder f = { .switches = switches };
	uint8_t *dimensions;
	uint64_t degree = 0;

	for (uint32_t sw = 0; sw < count; sw++)
		degree = MAX(degree, switch_graph_degree(switches, sw));
	if (count > MAX_SWITCHES || count * degree * degree * degree > WORK_LIMIT)
		return NULL;
	f.between = xcalloc(count * count, sizeof(*f.between));
	f.sure = sets_create(switches->graph->num_ports);
	f.likely = sets_create(switches->graph->num_ports);
	for (uint32_t sw = 0; sw < count; sw++)
		for_each_link(link, switches, sw) {
			f.between[sw * count + link->peer] = link->channel;
			join(&f, link->channel, link->back);
		}
	for (uint32_t sw = 0; sw < count; sw++)
		for_each_link(a, switches, sw)
			for (const struct link *b = a + 1; b < a_end; b++)
				compare_cables(&f, sw, a, b);
	dimensions = number_sets(switches, f.likely);
	if (!dimensions)
		dimensions = number_sets(switches, f.sure);
	free(f.between);
	free(f.sure);
	free(f.likely);
	return dimensions;
}
