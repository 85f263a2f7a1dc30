/* Searches from each doubtful entry, by old, new and other doubtful ones, for a way back to it. */
#include "routing/repair/doubts.h"

#include "util/alloc.h"
#include "util/macros.h"

struct visit {
	uint32_t sw;
	int32_t culprit; /* the first switch on the way there that went by a new entry, or none */
};

struct search {
	const struct route_graph *graph;
	const struct route_doubts *doubts;
	const struct route_tables *installed, *tables;
	struct visit *queue;
	uint32_t count;
	bool *is_queued; /* by switch */
};

static void go_by(struct search *s, uint32_t sw, unsigned port, int32_t culprit)
{
	const struct route_switch *at = &s->graph->switches[sw];
	const struct route_port *cable =
		port <= at->num_ports ? &s->graph->ports[at->first_port + port] : NULL;
	int32_t next = cable ? MAX(cable->peer, cable->avoided_peer) : ROUTE_NONE;

	if (next == ROUTE_NONE || s->is_queued[next])
		return;
	s->is_queued[next] = true;
	s->queue[s->count++] = (struct visit){ next, culprit };
}

static void go_on(struct search *s, struct visit at, unsigned lid)
{
	bool is_unwritable = s->graph->switches[at.sw].unwritable;

	go_by(s, at.sw, route_lft(s->installed, at.sw)[lid], at.culprit);
	if (!is_unwritable)
		go_by(s, at.sw, route_lft(s->tables, at.sw)[lid],
		      at.culprit == ROUTE_NONE ? (int32_t)at.sw : at.culprit);
	for (size_t i = 0; is_unwritable && i < s->doubts->count; i++)
		if (s->doubts->list[i].sw == at.sw && s->doubts->list[i].lid == lid)
			go_by(s, at.sw, s->doubts->list[i].port, at.culprit);
}

static int32_t find_culprit(struct search *s, const struct route_doubt *doubt)
{
	int32_t culprit = ROUTE_NONE;

	go_by(s, doubt->sw, doubt->port, ROUTE_NONE);
	for (uint32_t i = 0; i < s->count; i++)
		if (s->queue[i].sw == doubt->sw)
			culprit = s->queue[i].culprit;
		else
			go_on(s, s->queue[i], doubt->lid);
	while (s->count)
		s->is_queued[s->queue[--s->count].sw] = false;
	return culprit;
}

bool doubts_drop_loops(const struct route_graph *graph, const struct route_doubts *doubts,
		       const struct route_tables *installed, struct route_tables *tables)
{
	struct search s = {
		.graph = graph, .doubts = doubts, .installed = installed, .tables = tables
	};
	bool any = false;

	if (!doubts->count)
		return false;
	s.queue = xcalloc(graph->num_switches, sizeof(*s.queue));
	s.is_queued = xcalloc(graph->num_switches, sizeof(*s.is_queued));
	for (const struct route_doubt *doubt = doubts->list; doubt < doubts->list + doubts->count;
	     doubt++)
		for (int32_t sw; (sw = find_culprit(&s, doubt)) != ROUTE_NONE; any = true)
			route_lft(tables, sw)[doubt->lid] = LFT_NO_PORT;
	free(s.queue);
	free(s.is_queued);
	return any;
}
