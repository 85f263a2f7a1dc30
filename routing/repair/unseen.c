/*
 * Unexplored ports that one unseen LID enters lead to the same region. Its LIDs end at the node
 * behind each port if there is only one port, or if they are all known to be at one switch. A LID
 * that has been cut off elsewhere no longer shows its region, and is cut off everywhere.
 */
#include "routing/repair/unseen.h"

#include <string.h>

#include "util/alloc.h"
#include "util/sets.h"

/* The region that a channel names, if it is the first of its set. */
struct region {
	uint64_t home;
	bool has_several_ports, has_several_homes;
};

struct unseen {
	const struct route_graph *graph;
	struct route_tables *tables;
	size_t num_lids;
	int32_t *owners;
	int32_t *entrance; /* by unseen LID: one unexplored channel that it takes, or ROUTE_NONE */
	bool *is_cut;	   /* by LID: a switch with an unexplored port has no entry for it */
	uint32_t *sets;	   /* of channels */
	struct region *regions;
};

static bool has_unexplored_port(const struct route_graph *graph, uint32_t sw)
{
	for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++)
		if (graph->ports[graph->switches[sw].first_port + port].unexplored)
			return true;
	return false;
}

/* The unexplored channel by which @sw sends an unseen @lid, or ROUTE_NONE. */
static int32_t entrance_at(const struct unseen *s, uint32_t sw, unsigned lid)
{
	const struct route_switch *from = &s->graph->switches[sw];
	unsigned port = route_lft(s->tables, sw)[lid];

	if (s->owners[lid] != ROUTE_NONE || port > from->num_ports ||
	    !s->graph->ports[from->first_port + port].unexplored)
		return ROUTE_NONE;
	return (int32_t)(from->first_port + port);
}

static void join_entrances(struct unseen *s, uint32_t sw)
{
	for (unsigned lid = 0; lid < s->num_lids; lid++) {
		int32_t channel = entrance_at(s, sw, lid);

		s->is_cut[lid] |= route_lft(s->tables, sw)[lid] == LFT_NO_PORT;
		if (channel == ROUTE_NONE)
			continue;
		if (s->entrance[lid] == ROUTE_NONE)
			s->entrance[lid] = channel;
		sets_join(s->sets, s->entrance[lid], channel);
	}
}

static struct region *region_of(const struct unseen *s, uint32_t channel)
{
	return &s->regions[sets_find(s->sets, channel)];
}

static void describe_regions(struct unseen *s)
{
	for (uint32_t channel = 0; channel < s->graph->num_ports; channel++)
		region_of(s, channel)->has_several_ports |= sets_find(s->sets, channel) != channel;
	for (unsigned lid = 0; lid < s->num_lids; lid++) {
		uint64_t home = s->graph->homes[lid];
		struct region *region;

		if (s->entrance[lid] == ROUTE_NONE)
			continue;
		region = region_of(s, s->entrance[lid]);
		region->has_several_homes |= !home || (region->home && region->home != home);
		region->home = home;
	}
}

static bool ends_behind(const struct unseen *s, uint32_t sw, uint32_t channel, unsigned lid)
{
	const struct region *region = region_of(s, channel);
	uint64_t home = s->graph->homes[lid];

	/* Multicast goes that way too, and comes out who knows where. */
	if (s->graph->ports[channel].has_branch)
		return false;
	if (((s->graph->ports[channel].unasked && home) || s->is_cut[lid]) &&
	    home != s->graph->switches[sw].guid)
		return false;
	return !region->has_several_ports || !region->has_several_homes;
}

static bool drop_at(struct unseen *s, uint32_t sw)
{
	bool any = false;

	for (unsigned lid = 0; lid < s->num_lids; lid++) {
		int32_t channel = entrance_at(s, sw, lid);

		if (channel == ROUTE_NONE || ends_behind(s, sw, channel, lid))
			continue;
		route_lft(s->tables, sw)[lid] = LFT_NO_PORT;
		/* An unwritable switch goes on sending it, so none must reach that switch. */
		for (uint32_t i = 0;
		     s->graph->switches[sw].unwritable && i < s->graph->num_switches; i++)
			route_lft(s->tables, i)[lid] = LFT_NO_PORT;
		any = true;
	}
	return any;
}

bool unseen_drop_transit(const struct route_graph *graph, struct route_tables *tables)
{
	struct unseen s = { .graph = graph,
			    .tables = tables,
			    .num_lids = MIN(route_lft_size(tables), LID_UNICAST_MAX + 1) };
	bool any = false;

	if (!graph->homes)
		return false;
	s.owners = route_graph_lid_owners(graph, route_lft_size(tables));
	s.entrance = xcalloc(s.num_lids, sizeof(*s.entrance));
	memset(s.entrance, ROUTE_NONE, s.num_lids * sizeof(*s.entrance));
	s.is_cut = xcalloc(s.num_lids, sizeof(*s.is_cut));
	s.sets = sets_create(graph->num_ports);
	s.regions = xcalloc(graph->num_ports, sizeof(*s.regions));
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (has_unexplored_port(graph, sw))
			join_entrances(&s, sw);
	describe_regions(&s);
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		if (has_unexplored_port(graph, sw))
			any |= drop_at(&s, sw);
	free(s.owners);
	free(s.entrance);
	free(s.is_cut);
	free(s.sets);
	free(s.regions);
	return any;
}
