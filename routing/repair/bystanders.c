/*
 * Flows to one port do not compete with each other, so routes are best when those to one port run
 * together. A job's flow parts them. Either they all follow it, or the others are balanced anew.
 */
#include "routing/repair/bystanders.h"

#include <string.h>

#include "routing/topology/bandwidth.h"
#include "routing/topology/lid_routes.h"
#include "util/alloc.h"

/* Of the bandwidth without jobs. Both leave a margin for the error of a sample. */
#define GOOD_ENOUGH   0.982
#define TOLERABLE     0.975
#define FLOWS_SAMPLED 50000

/* Hosts times switches. */
#define SMALL_FABRIC 1000000

#define RELIEF_PASSES 3

bool bystanders_may_notice(const struct switch_graph *switches)
{
	return (uint64_t)switches->num_hosts * switches->num_switches <= SMALL_FABRIC;
}

static double bandwidth(const struct bystanders *b, const struct route_tables *tables)
{
	return route_random_bandwidth(b->switches->graph, tables, b->switches->hosts,
				      b->switches->num_hosts,
				      FLOWS_SAMPLED / MAX(b->switches->num_hosts, 64) + 1);
}

struct way {
	uint32_t hops, pinned_hops;
};

static struct way follow(const struct bystanders *b, const struct route_tables *tables, int32_t sw,
			 const struct route_end_port *to, const bool *pinned)
{
	struct way way = { 0 };

	for (; (uint32_t)sw != to->sw; way.hops++) {
		way.pinned_hops += pinned[sw];
		sw = route_next_switch(b->switches->graph, sw, route_lft(tables, sw)[to->lid]);
		if (sw == ROUTE_NONE)
			return (struct way){ UINT32_MAX, 0 };
	}
	return way;
}

/* Makes @sw join the pinned route as soon as it can without a detour. */
static void join(const struct bystanders *b, struct route_tables *tables, uint32_t sw,
		 const struct route_end_port *to, const bool *pinned)
{
	struct way best = follow(b, tables, (int32_t)sw, to, pinned);

	for_each_link(link, b->switches, sw) {
		struct way way = follow(b, tables, (int32_t)link->peer, to, pinned);

		if (way.hops < best.hops && way.pinned_hops > best.pinned_hops &&
		    relief_move_entry(b->switches, b->cdg, tables, sw, to, to->lid, link->port))
			best.pinned_hops = way.pinned_hops;
	}
}

static void gather(const struct bystanders *b, struct route_tables *tables)
{
	const struct switch_graph *switches = b->switches;
	uint32_t *queue = xcalloc(switches->num_switches, sizeof(*queue));
	uint32_t *hops = xcalloc(switches->num_switches, sizeof(*hops));
	bool *pinned = xcalloc(switches->num_switches, sizeof(*pinned));

	for (uint32_t i = 0; i < switches->num_hosts; i++) {
		const struct route_end_port *to = &switches->graph->end_ports[switches->hosts[i]];

		for (uint32_t sw = 0; sw < switches->num_switches; sw++)
			pinned[sw] = b->is_pinned(b->arg, sw, to->lid);
		if (!memchr(pinned, true, switches->num_switches))
			continue;
		queue[0] = to->sw;
		switch_graph_spread(switches, queue, 1, hops);
		for (uint32_t k = 1; k < switches->num_switches; k++)
			if (!pinned[queue[k]])
				join(b, tables, queue[k], to, pinned);
	}
	free(pinned);
	free(hops);
	free(queue);
}

bool bystanders_compensate(const struct bystanders *b)
{
	const struct switch_graph *switches = b->switches;
	double plain = bandwidth(b, b->plain), goal = GOOD_ENOUGH * plain,
	       best = bandwidth(b, b->tables);
	bool *lids = xcalloc(route_lft_size(b->tables), sizeof(*lids));
	struct relief_scope scope = { .lids = lids, .is_pinned = b->is_pinned, .arg = b->arg };

	for (uint32_t i = 0; i < switches->num_hosts; i++)
		lids[switches->graph->end_ports[switches->hosts[i]].lid] = true;
	for (int gathers = 0; gathers < 2 && best < goal; gathers++) {
		struct route_tables *trial = route_tables_copy(b->tables);

		if (gathers)
			gather(b, trial);
		for (int pass = 0; pass < RELIEF_PASSES && best < goal; pass++) {
			bool changes = relief_pass(switches, b->cdg, trial, 0, &scope);
			double own = bandwidth(b, trial);

			if (own > best) {
				best = own;
				route_tables_assign(b->tables, trial);
			}
			if (!changes)
				break;
		}
		route_tables_free(trial);
	}
	free(lids);
	return best >= TOLERABLE * plain;
}
