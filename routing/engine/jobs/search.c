/* Spreads from both ends, a hop at a time, until they meet. That touches little of a large tree. */
#include "routing/engine/jobs/search.h"

#include <math.h>

#include "util/alloc.h"
#include "util/rng.h"

/* What a channel costs. Displacing a flow outweighs all that follows. */
#define RUNNING_COST  3.0F
#define LOOSE_COST    1.0F
#define CONFLICT_COST 1.5F /* for each earlier conflict there */
#define NOISE_COST    0.5F
#define HOP_COST      0.05F
#define CHANGE_COST   0.02F /* of an entry, which takes other traffic with it */
#define LOAD_COST     0.01F /* for a full channel */

/* So many paths may be refused for their dependencies. */
#define MAX_VETOES 8

#define NO_CHANNEL UINT32_MAX

enum {
	FROM_SOURCE,
	FROM_TARGET
};

struct reached {
	uint64_t layer; /* it was reached in; layers are numbered on from search to search */
	float cost;
	uint32_t channel, neighbour; /* towards the end that it was reached from */
};

struct side {
	struct reached *labels; /* by switch */
	uint32_t *queue, first, count;
};

struct conflict {
	uint32_t era, count;
};

struct search {
	struct traffic *traffic;
	const struct route_graph *graph;
	struct side sides[2];
	uint64_t layer, first_layer, effort;
	struct conflict *conflicts; /* by channel */
	uint32_t era;

	/* The flow in hand. */
	const struct flow *flow;
	enum chain_reach reach;
	bool climbs; /* both sides go only up the tree, but as far as it goes */
	float least;
	int32_t middle; /* where they meet at that cost */
	uint32_t vetoes[MAX_VETOES], num_vetoes;
};

static inline float cost_of(const struct search *s, uint32_t channel)
{
	const struct channel_use *use = &s->traffic->channels[channel];
	float weight = s->flow->weight, need = flow_need(s->flow), cost;

	if (channel_has_room(use, weight, need))
		return LOAD_COST * use->load * s->flow->own_rate / use->rate;
	if (s->reach == CHAIN_NONE || (s->reach == CHAIN_LOOSE && !use->has_loose) ||
	    (use->fixed + weight) * need > use->rate * RATE_SLACK)
		return INFINITY;
	cost = (use->has_loose ? LOOSE_COST : RUNNING_COST) *
	       MAX(use->load + weight - use->rate / need, 1);
	if (s->conflicts[channel].era == s->era)
		cost += CONFLICT_COST * (float)s->conflicts[channel].count;
	return cost + NOISE_COST / 256 * (float)(mix64(s->first_layer << 24 | channel) & 0xff);
}

/* What it costs beyond that to send the flow from @sw by @port. */
static float entry_cost(const struct search *s, uint32_t sw, unsigned port)
{
	unsigned lid = s->flow->to->lid;
	unsigned taken =
		s->flow->sibling == s->flow ? LFT_NO_PORT : traffic_port_at(s->traffic, sw, lid);

	if (taken != LFT_NO_PORT)
		return taken == port ? 0 : INFINITY;
	for (uint32_t i = 0; i < s->num_vetoes; i++)
		if (s->vetoes[i] == channel_of(s->graph, sw, port))
			return INFINITY;
	if (route_lft(s->traffic->tables, sw)[lid] == port)
		return 0;
	return s->graph->switches[sw].unwritable ? INFINITY : CHANGE_COST;
}

/* Whether it is known that packets may not go from @in to @out. Either may be NO_CHANNEL. */
static bool is_refused(const struct search *s, uint32_t in, uint32_t out)
{
	const struct cdg *cdg = s->traffic->cdg;

	return in != NO_CHANNEL && out != NO_CHANNEL &&
	       port_set_has(&cdg->refused[in], out - cdg->next_base[in]);
}

static void spread_from(struct search *s, int direction, uint32_t sw)
{
	struct side *side = &s->sides[direction];
	const uint32_t *level = s->traffic->switches->level;
	struct reached here = side->labels[sw];

	for_each_link(link, s->traffic->switches, sw) {
		struct reached *there = &side->labels[link->peer];
		uint32_t channel = direction == FROM_SOURCE ? link->channel : link->back;
		float cost;

		if (s->climbs && level[link->peer] <= level[sw])
			continue;
		if (there->layer < s->first_layer) {
			*there = (struct reached){ s->layer, INFINITY, NO_CHANNEL, sw };
			side->queue[side->count++] = link->peer;
		}
		if (there->layer != s->layer || here.cost >= there->cost)
			continue;
		cost = here.cost + HOP_COST + cost_of(s, channel);
		if (cost >= there->cost)
			continue;
		if (direction == FROM_SOURCE)
			cost += is_refused(s, here.channel, channel) ?
					INFINITY :
					entry_cost(s, sw, link->port);
		else
			cost += is_refused(s, channel, here.channel) ?
					INFINITY :
					entry_cost(s, link->peer, link->peer_port);
		if (cost < there->cost)
			*there = (struct reached){ s->layer, cost, channel, sw };
	}
	s->effort += switch_graph_degree(s->traffic->switches, sw);
}

/* Returns whether the sides have met.  */
static bool spread(struct search *s, int direction)
{
	struct side *side = &s->sides[direction];
	bool met = false;

	s->layer++;
	for (uint32_t end = side->count; side->first < end;)
		spread_from(s, direction, side->queue[side->first++]);
	for (uint32_t i = side->first; i < side->count; i++) {
		const struct reached *in = &s->sides[FROM_SOURCE].labels[side->queue[i]],
				     *out = &s->sides[FROM_TARGET].labels[side->queue[i]];

		if (MIN(in->layer, out->layer) < s->first_layer)
			continue;
		met = true;
		if (in->cost + out->cost < s->least && !is_refused(s, in->channel, out->channel)) {
			s->least = in->cost + out->cost;
			s->middle = (int32_t)side->queue[i];
		}
	}
	return met;
}

static struct flow_path path_through(const struct search *s, uint32_t middle)
{
	const struct reached *ins = s->sides[FROM_SOURCE].labels,
			     *outs = s->sides[FROM_TARGET].labels;
	struct flow_path path = { 0 };

	for (uint32_t sw = middle; sw != s->flow->from; sw = ins[sw].neighbour)
		path.hops++;
	for (uint32_t sw = middle, hop = path.hops; hop--; sw = ins[sw].neighbour)
		path.channels[hop] = ins[sw].channel;
	for (uint32_t sw = middle; sw != s->flow->to->sw; sw = outs[sw].neighbour)
		path.channels[path.hops++] = outs[sw].channel;
	return path;
}

static bool has_circle(const struct search *s, const struct flow_path *path)
{
	for (uint32_t hop = 1; hop < path->hops; hop++)
		for (uint32_t earlier = 0; earlier < hop; earlier++)
			if (s->graph->ports[path->channels[hop]].peer ==
			    s->graph->ports[path->channels[earlier]].peer)
				return true;
	return false;
}

static struct flow_path cheapest(struct search *s, bool climbs)
{
	uint32_t ends[] = { s->flow->from, s->flow->to->sw };
	struct side *sides = s->sides;
	struct flow_path path;

	s->climbs = climbs;
	s->least = INFINITY;
	s->first_layer = ++s->layer;
	for (int i = 0; i < 2; i++) {
		sides[i].labels[ends[i]] = (struct reached){ s->layer, 0, NO_CHANNEL, ends[i] };
		sides[i].queue[0] = ends[i];
		sides[i].first = 0;
		sides[i].count = 1;
	}
	for (int hops = 0; hops < MAX_FLOW_HOPS; hops++)
		if (spread(s, hops % 2) && !climbs)
			break;
	if (s->least == INFINITY)
		return (struct flow_path){ 0 };
	path = path_through(s, s->middle);
	return has_circle(s, &path) ? (struct flow_path){ 0 } : path;
}

static float path_cost(const struct search *s, const struct flow_path *path)
{
	float cost = path->hops ? 0 : INFINITY;

	for (uint32_t hop = 0; hop < path->hops; hop++)
		cost += cost_of(s, path->channels[hop]);
	return cost;
}

/* Leaves with one parent in common have one shortest path, but many over the levels above. */
static struct flow_path cheapest_of_all(struct search *s)
{
	const struct switch_graph *switches = s->traffic->switches;
	struct flow_path shortest = cheapest(s, false), longer;
	float cost = path_cost(s, &shortest);

	if (cost < LOOSE_COST || !switches->is_tree ||
	    shortest.hops >= 2 * (switches->num_levels - 1))
		return shortest;
	longer = cheapest(s, true);
	return path_cost(s, &longer) + HOP_COST * (float)longer.hops <
			       cost + HOP_COST * (float)shortest.hops ?
		       longer :
		       shortest;
}

static bool admit(struct search *s, const struct flow_path *path)
{
	return traffic_admit(s->traffic, s->flow, path) == path->hops;
}

struct flow_path search_path(struct search *s, const struct flow *flow, enum chain_reach reach)
{
	struct flow_path present = traffic_trace(s->traffic, s->traffic->tables, flow);
	float present_cost;

	s->flow = flow;
	s->reach = reach;
	if (path_cost(s, &flow->home) < LOOSE_COST && admit(s, &flow->home))
		return flow->home;
	present_cost = path_cost(s, &present);
	for (s->num_vetoes = 0; present_cost > 0 && s->num_vetoes < MAX_VETOES;) {
		struct flow_path path = cheapest_of_all(s);
		uint32_t hop;

		if (path_cost(s, &path) >= present_cost)
			break;
		hop = traffic_admit(s->traffic, flow, &path);
		if (hop == path.hops)
			return path;
		s->vetoes[s->num_vetoes++] = path.channels[hop];
	}
	return present_cost < INFINITY && admit(s, &present) ? present : (struct flow_path){ 0 };
}

void search_note_conflict(struct search *s, uint32_t channel)
{
	struct conflict *conflict = &s->conflicts[channel];

	*conflict = (struct conflict){ s->era, conflict->era == s->era ? conflict->count + 1 : 1 };
}

void search_forget_conflicts(struct search *s)
{
	s->era++;
}

uint64_t search_effort(const struct search *s)
{
	return s->effort + s->traffic->cdg->effort;
}

struct search *search_create(struct traffic *traffic)
{
	const struct route_graph *graph = traffic->switches->graph;
	struct search *s = xmalloc(sizeof(*s));

	*s = (struct search){ .traffic = traffic,
			      .graph = graph,
			      .conflicts = xcalloc(graph->num_ports, sizeof(*s->conflicts)) };
	for (int i = 0; i < 2; i++) {
		s->sides[i].labels = xcalloc(graph->num_switches, sizeof(struct reached));
		s->sides[i].queue = xcalloc(graph->num_switches, sizeof(uint32_t));
	}
	return s;
}

void search_free(struct search *s)
{
	for (int i = 0; i < 2; i++) {
		free(s->sides[i].labels);
		free(s->sides[i].queue);
	}
	free(s->conflicts);
	free(s);
}
