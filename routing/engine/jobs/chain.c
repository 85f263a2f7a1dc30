/* Tries short chains first. A channel that has been fought over is dear, so each try differs. */
#include "routing/engine/jobs/chain.h"

#include <string.h>

#include "util/alloc.h"
#include "util/rng.h"

/* About a second. Past it, only two short tries are made. */
#define EFFORT_LIMIT 150000000

/* A try may take this many flows from home, and place so many. */
static const struct
try {
	uint32_t moves, steps;
}
tries[] = {
	{ 0, 6 },  { 1, 4 },  { 1, 4 },	 { 1, 6 },  { 1, 6 },	{ 2, 8 },    { 2, 8 },
	{ 3, 12 }, { 4, 16 }, { 6, 24 }, { 9, 40 }, { 16, 80 }, { 32, 200 }, { UINT32_MAX, 1500 }
};

#define STEPS_WHEN_TIRED 40

struct chain {
	struct traffic *traffic;
	struct search *search;
	struct rng rng;
	uint32_t *obstacles;
	struct flow **waiting;
	size_t num_waiting, capacity;
	uint32_t moves_left;
	uint64_t began; /* the present try, by the traffic's clock */
};

/* The flow to take off @channel, or NULL if none may go. */
static struct flow *choose_victim(struct chain *c, uint32_t channel, const struct flow *newcomer)
{
	const struct traffic *t = c->traffic;
	const struct channel_use *use = &t->channels[channel];
	struct flow *best = NULL;
	uint32_t least = UINT32_MAX;

	for (uint32_t rider = t->channels[channel].first_rider; rider;
	     rider = *rider_next(t, rider)) {
		struct flow *flow = rider_flow(t, rider);
		bool is_at_home = flow_is_at_home(flow);
		/* The flow that wants most of the channel is the one whose leaving helps most. */
		uint32_t price = rng_below(&c->rng, 4) + 3 * is_at_home +
				 4 * (flow->placed_at > c->began) +
				 3 * (flow_need(flow) < use->need);

		c->obstacles[flow->job - t->jobs]++;
		if (flow != newcomer && (!is_at_home || c->moves_left) && price < least) {
			least = price;
			best = flow;
		}
	}
	return best;
}

static void add_waiting(struct chain *c, struct flow *flow)
{
	c->waiting = xgrow(c->waiting, &c->capacity, c->num_waiting + 1, sizeof(*c->waiting));
	c->waiting[c->num_waiting++] = flow;
}

static bool take_path(struct chain *c, struct flow *flow, const struct flow_path *path)
{
	struct traffic *t = c->traffic;

	traffic_set_path(t, flow, path);
	for (uint32_t hop = 0; hop < path->hops; hop++) {
		uint32_t channel = path->channels[hop];

		while (!channel_has_room(&t->channels[channel], 0, 0)) {
			struct flow *victim = choose_victim(c, channel, flow);

			search_note_conflict(c->search, channel);
			if (!victim)
				return false;
			c->moves_left -= flow_is_at_home(victim);
			traffic_set_path(t, victim, NULL);
			add_waiting(c, victim);
		}
	}
	return true;
}

static bool run_try(struct chain *c, struct flow *flow, struct try try)
{
	struct traffic_mark mark = traffic_mark(c->traffic);
	bool goes_on = true;

	c->began = c->traffic->clock;
	c->moves_left = try.moves;
	c->num_waiting = 0;
	add_waiting(c, flow);
	while (goes_on && c->num_waiting && c->num_waiting <= try.steps) {
		struct flow *next = c->waiting[--c->num_waiting];
		enum chain_reach reach = !--try.steps  ? CHAIN_NONE :
					 c->moves_left ? CHAIN_ANY :
							 CHAIN_LOOSE;
		struct flow_path path = search_path(c->search, next, reach);

		goes_on = path.hops && take_path(c, next, &path);
	}
	if (goes_on && !c->num_waiting)
		return true;
	traffic_roll_back(c->traffic, mark);
	return false;
}

/* A try that may not displace running flows keeps away from them, and so meets none. */
static void note_obstacles(struct chain *c, const struct flow *flow)
{
	const struct traffic *t = c->traffic;
	struct flow_path path = search_path(c->search, flow, CHAIN_ANY);

	for (uint32_t hop = 0; hop < path.hops; hop++)
		if (!channel_has_room(&t->channels[path.channels[hop]], flow->weight,
				      flow_need(flow)))
			for (uint32_t rider = t->channels[path.channels[hop]].first_rider; rider;
			     rider = *rider_next(t, rider))
				c->obstacles[rider_flow(t, rider)->job - t->jobs]++;
}

bool chain_settle(struct chain *c, struct flow *flow, enum chain_reach reach)
{
	bool is_tired = chain_effort(c) > EFFORT_LIMIT;

	search_forget_conflicts(c->search);
	if (reach == CHAIN_NONE)
		return run_try(c, flow, (struct try){ 0, 1 });
	memset(c->obstacles, 0, c->traffic->num_jobs * sizeof(*c->obstacles));
	if (reach == CHAIN_LOOSE || is_tired) {
		if (run_try(c, flow, tries[0]) ||
		    run_try(c, flow,
			    (struct try){ reach == CHAIN_ANY ? UINT32_MAX : 0, STEPS_WHEN_TIRED }))
			return true;
		note_obstacles(c, flow);
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(tries); i++)
		if (run_try(c, flow, tries[i]))
			return true;
	return false;
}

void chain_take_idle_route(struct chain *c, struct flow *flow)
{
	struct traffic *t = c->traffic;
	struct flow_path path = traffic_trace(t, t->tables, flow);

	for (uint32_t hop = 0; hop < path.hops; hop++)
		if (t->channels[path.channels[hop]].load ||
		    !channel_has_room(&t->channels[path.channels[hop]], flow->weight,
				      flow_need(flow)))
			return;
	if (path.hops && traffic_admit(t, flow, &path) == path.hops)
		traffic_set_path(t, flow, &path);
}

const uint32_t *chain_obstacles(const struct chain *c)
{
	return c->obstacles;
}

uint64_t chain_effort(const struct chain *c)
{
	return search_effort(c->search);
}

struct chain *chain_create(struct traffic *traffic)
{
	struct chain *c = xmalloc(sizeof(*c));

	*c = (struct chain){ .traffic = traffic,
			     .search = search_create(traffic),
			     .obstacles = xcalloc(traffic->num_jobs, sizeof(*c->obstacles)) };
	return c;
}

void chain_free(struct chain *c)
{
	search_free(c->search);
	free(c->obstacles);
	free(c->waiting);
	free(c);
}
