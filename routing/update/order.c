/*
 * Orders the writes. First the channels are ranked so that old and new dependencies all go upwards.
 * If they cannot, entries move in stages, each with its own ranking; and failing that, an old entry
 * whose dependency goes downwards is dropped before anything else. Where that would pause hosts,
 * the entries that no host uses are dropped first, and stages are tried again. Then, for each LID:
 *
 *  - an entry waits for the next switch on its new route, if the dependency into that one's old
 * entry would go downwards;
 *  - it waits for a switch whose old entry leads to it, if the dependency from there would;
 *  - if it works, it waits until its new route does.
 *
 * The first rule waits only for entries whose rank rises, and the second makes only those wait
 * whose rank falls, so the waiting never goes in a circle. What waits for an unwritable switch is
 * left out.
 */
#include "routing/update/order.h"

#include <string.h>

#include "routing/deadlock/demand.h"
#include "routing/deadlock/spanning.h"
#include "routing/update/stages.h"
#include "routing/update/waves.h"
#include "util/alloc.h"

/* Longer chains of waiting than this are taken for a circle. */
#define LONGEST_CHAIN 64

/* If hosts must pause in any case, no further stage is begun after this many drains. */
#define PATIENCE 4

/* The turn of a change to an unwritable switch. */
#define NEVER (UINT64_MAX / 2)

struct ordering {
	struct transition *transition;
	const struct switch_graph *switches;
	struct route_graph wiring; /* with the avoided cables, which the old routes may use */
	const struct route_tables *from, *to; /* from is as things will be when all cables are in */
	struct route_tables *altered;	      /* from, if that is not the installed */
	struct cdg *cdg;		      /* NULL if there is no ranking to keep to */
	bool conflicts;			      /* some old dependencies go downwards */
	bool hurries;			      /* so nothing is paced */
	bool interrupts, withholds, blocked;
	int32_t *owners;
	struct lid_reader reader; /* of from */
	uint8_t *routes;
	struct walk *walk;
	struct waves *waves;

	/* The LID in hand. */
	unsigned lid;
	const struct route_end_port *end;
	enum urgency urgency;
	bool *dropped;	/* by switch */
	bool *paused;	/* by switch: it is dropped though host traffic uses it */
	bool *changes;	/* by switch */
	uint64_t *turn; /* by switch */
	uint32_t *changed, num_changed;
};

static unsigned new_port(const struct ordering *p, uint32_t sw)
{
	return route_lft(p->to, sw)[p->lid];
}

static unsigned old_port(const struct ordering *p, uint32_t sw)
{
	return p->dropped[sw] ? LFT_NO_PORT : route_lft(p->from, sw)[p->lid];
}

static int32_t old_next(const struct ordering *p, uint32_t sw)
{
	return route_next_switch(&p->wiring, sw, old_port(p, sw));
}

static int32_t new_next(const struct ordering *p, uint32_t sw)
{
	return route_next_switch(&p->wiring, sw, new_port(p, sw));
}

/* Whether the old route arrives. A second walker at half the pace finds forwarding loops. */
static bool works(const struct ordering *p, uint32_t start)
{
	int32_t sw = start, slow = sw;

	for (uint32_t hops = 0; p->end && sw != ROUTE_NONE; hops++) {
		if ((uint32_t)sw == p->end->sw)
			return old_port(p, sw) == p->end->port;
		sw = old_next(p, sw);
		slow = hops % 2 ? old_next(p, slow) : slow;
		if (sw == slow)
			break;
	}
	return false;
}

/* Whether leaving @sw by @port, a cable to a switch, and that one by @then is ruled out. */
static bool goes_down(const struct ordering *p, uint32_t sw, unsigned port, unsigned then)
{
	uint32_t channel = channel_of(&p->wiring, sw, port);
	const struct route_port *cable = &p->wiring.ports[channel];

	return route_next_switch(&p->wiring, cable->peer, then) != ROUTE_NONE &&
	       !cdg_fits(p->cdg, channel, then);
}

static const struct route_end_port *owner_of(const struct ordering *p, unsigned lid)
{
	return p->owners[lid] == ROUTE_NONE ? NULL : &p->wiring.end_ports[p->owners[lid]];
}

static void walk_old_lid(struct ordering *p, unsigned lid)
{
	lid_routes_read(&p->reader, lid, p->routes);
	walk_lid(p->walk, owner_of(p, lid), p->routes);
}

static bool is_unwritable(const struct ordering *p, uint32_t sw)
{
	return p->wiring.switches[sw].unwritable;
}

static void mark_changed(struct ordering *p, uint32_t sw)
{
	if (!p->changes[sw])
		p->changed[p->num_changed++] = sw;
	p->changes[sw] = true;
}

static void drop(struct ordering *p, uint32_t sw, bool drain_after)
{
	mark_changed(p, sw);
	if (old_port(p, sw) == LFT_NO_PORT)
		return;
	if (is_unwritable(p, sw)) {
		p->blocked |= drain_after && p->end;
		return;
	}
	p->paused[sw] = drain_after && p->walk->flow[sw];
	p->interrupts |= p->paused[sw];
	p->dropped[sw] = true;
	waves_add_drop(p->waves, sw, p->lid, drain_after);
}

/* The switch whose entry must go because the old dependency from @sw goes down, or ROUTE_NONE. */
static int32_t conflict_at(const struct ordering *p, uint32_t sw)
{
	int32_t next = old_next(p, sw);

	if (next == ROUTE_NONE || !goes_down(p, sw, old_port(p, sw), old_port(p, next)))
		return ROUTE_NONE;
	return p->transition->blank[sw] || is_unwritable(p, sw) ? next : (int32_t)sw;
}

static void drop_conflicts(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->switches->num_switches; sw++)
		if (conflict_at(p, sw) != ROUTE_NONE)
			drop(p, conflict_at(p, sw), true);
}

/* The switch that must wait for @sw by the second rule, or ROUTE_NONE. */
static int32_t held_up_by(const struct ordering *p, uint32_t sw)
{
	int32_t next = old_next(p, sw);

	if (!p->cdg || next == ROUTE_NONE || !p->changes[next] ||
	    !goes_down(p, sw, old_port(p, sw), new_port(p, next)))
		return ROUTE_NONE;
	return next;
}

/* With @drain, also until the packets that @sw has sent by its old entry are gone. */
static bool wait_for(struct ordering *p, uint32_t waiter, uint32_t sw, bool drain)
{
	uint64_t turn = MIN((p->turn[sw] | (drain ? TURN_DRAIN - 1 : 0)) + 1, NEVER);

	if (!p->changes[sw] || p->turn[waiter] >= turn)
		return false;
	p->turn[waiter] = turn;
	return true;
}

/* Applies the rules to @sw. With @outwards it waits for all of its new route. */
static bool apply_rules(struct ordering *p, uint32_t sw, bool outwards)
{
	int32_t next = new_next(p, sw), waiter = held_up_by(p, sw);
	bool raised = false;

	if (waiter != ROUTE_NONE)
		raised |= wait_for(p, waiter, sw, works(p, sw));
	if (p->cdg && next != ROUTE_NONE && goes_down(p, sw, new_port(p, sw), old_port(p, next)))
		raised |= wait_for(p, sw, next, false);
	for (; next != ROUTE_NONE; next = new_next(p, next)) {
		if (!outwards && (!works(p, sw) || works(p, next)))
			break;
		raised |= wait_for(p, sw, next, !p->cdg && p->urgency == PACED);
	}
	return raised;
}

static bool number_turns(struct ordering *p, bool outwards, uint32_t max_rounds)
{
	bool raised = true;

	for (uint32_t i = 0; i < p->num_changed; i++)
		p->turn[p->changed[i]] = is_unwritable(p, p->changed[i]) ? NEVER : 0;
	while (raised && max_rounds--) {
		raised = false;
		for (uint32_t i = 0; i < p->num_changed; i++)
			raised |= apply_rules(p, p->changed[i], outwards);
	}
	return !raised;
}

static uint32_t count_working(const struct ordering *p)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < p->num_changed; i++)
		count += works(p, p->changed[i]);
	return count;
}

static void make_drops(struct ordering *p)
{
	bool drop_all = p->transition->safety == ORDER_DROP_FIRST;

	if (p->conflicts || drop_all)
		walk_old_lid(p, p->lid);
	if (p->conflicts)
		drop_conflicts(p);
	for (uint32_t i = 0; drop_all && i < p->num_changed; i++)
		drop(p, p->changed[i], true);

	for (uint32_t i = 0; p->transition->safety == ORDER_OUTWARDS && i < p->num_changed; i++)
		if (!works(p, p->changed[i]) && old_next(p, p->changed[i]) != ROUTE_NONE)
			drop(p, p->changed[i], false);

	/* Under the third rule, a broken entry that holds up another could close a circle. */
	if (count_working(p))
		for (uint32_t i = 0; i < p->num_changed; i++)
			if (!works(p, p->changed[i]) && held_up_by(p, p->changed[i]) != ROUTE_NONE)
				drop(p, p->changed[i], false);
}

static void order_lid(struct ordering *p)
{
	p->end = owner_of(p, p->lid);
	make_drops(p);
	p->urgency = p->end && route_end_port_is_used(p->end) ? URGENT_FOR_HOSTS : URGENT_OTHERWISE;
	if (count_working(p) == p->num_changed && !p->hurries)
		p->urgency = PACED;

	/* With time to spare, traffic is not sent down the detours that are about to go. */
	if (!p->cdg || p->urgency != PACED || !number_turns(p, true, LONGEST_CHAIN))
		number_turns(p, !p->cdg, 2 * p->num_changed + 2);
	for (uint32_t i = 0; i < p->num_changed; i++) {
		uint32_t sw = p->changed[i];

		p->withholds |= p->turn[sw] == NEVER && p->end;
		p->blocked |= p->turn[sw] == NEVER && p->paused[sw];
		if (old_port(p, sw) != new_port(p, sw) && p->turn[sw] != NEVER)
			waves_add_take(p->waves, sw, p->lid, p->urgency, p->turn[sw]);
		p->changes[sw] = p->dropped[sw] = p->paused[sw] = false;
	}
	p->num_changed = 0;
}

/* A bit for each entry of the block that differs. */
static uint64_t compare_block(const uint8_t *a, const uint8_t *b)
{
	uint64_t mask = 0;

	if (memcmp(a, b, LFT_BLOCK_SIZE) != 0)
		for (int i = 0; i < LFT_BLOCK_SIZE; i++)
			mask |= (uint64_t)(a[i] != b[i]) << i;
	return mask;
}

struct difference {
	uint64_t mask;
	uint32_t sw;
	int32_t next; /* in the same block, or ROUTE_NONE */
};

static void order_block(struct ordering *p, uint32_t block, const struct difference *all,
			int32_t first)
{
	uint64_t lids = 0;

	for (int32_t i = first; i != ROUTE_NONE; i = all[i].next)
		lids |= all[i].mask;
	for (; lids; lids &= lids - 1) {
		p->lid = block * LFT_BLOCK_SIZE + __builtin_ctzll(lids);
		for (int32_t i = first; i != ROUTE_NONE; i = all[i].next)
			if (all[i].mask & lids & -lids)
				mark_changed(p, all[i].sw);
		order_lid(p);
	}
}

/* Compares LFT by LFT, as the tables lie in memory, and then orders the writes block by block. */
static void order_blocks(struct ordering *p)
{
	uint32_t num_blocks = p->to->num_blocks;
	int32_t *first = xcalloc(num_blocks, sizeof(*first));
	size_t count = 0, capacity = 0;
	struct difference *all = xgrow(NULL, &capacity, 1, sizeof(*all));

	memset(first, ROUTE_NONE, num_blocks * sizeof(*first));
	for (uint32_t sw = 0; sw < p->switches->num_switches; sw++)
		for (size_t block = 0; block < num_blocks; block++) {
			uint64_t mask =
				compare_block(route_lft(p->from, sw) + block * LFT_BLOCK_SIZE,
					      route_lft(p->to, sw) + block * LFT_BLOCK_SIZE);

			if (!mask)
				continue;
			all = xgrow(all, &capacity, count + 1, sizeof(*all));
			all[count] = (struct difference){ mask, sw, first[block] };
			first[block] = count++;
		}
	for (uint32_t block = 0; block < num_blocks; block++)
		order_block(p, block, all, first[block]);
	free(all);
	free(first);
}

static bool has_cycle(const struct ordering *p, const struct port_set *sets)
{
	struct cdg *cdg = cdg_create(p->switches, &p->wiring);
	bool cycle = !cdg_admit_all(cdg, sets);

	cdg_free(cdg);
	return cycle;
}

/* The LFT of @sw in the tables to start from, as a copy that may be changed. */
static uint8_t *alter_lft(struct ordering *p, uint32_t sw)
{
	const struct route_tables *installed = p->transition->installed;
	size_t size = route_lft_size(installed);

	if (!p->altered) {
		p->reader.tables = p->from = p->altered =
			route_tables_reserve(installed->num_switches, size - 1);
		memcpy(p->altered->lfts, installed->lfts,
		       installed->num_switches * sizeof(*installed->lfts));
	}
	if (route_lft(p->altered, sw) == route_lft(installed, sw))
		p->altered->lfts[sw] =
			memcpy(p->altered->ports + sw * size, route_lft(installed, sw), size);
	return route_lft(p->altered, sw);
}

static void drop_early(struct ordering *p, uint32_t sw, unsigned lid)
{
	alter_lft(p, sw)[lid] = LFT_NO_PORT;
	waves_add_early_drop(p->waves, sw, lid);
}

/* The switch beyond @port of @sw, if it sends @lid back over that cable; or ROUTE_NONE. */
static int32_t feeder_at(const struct ordering *p, uint32_t sw, unsigned port, unsigned lid)
{
	const struct route_port *cable = &p->wiring.ports[channel_of(&p->wiring, sw, port)];

	return cable->peer != ROUTE_NONE &&
			       route_lft(p->from, cable->peer)[lid] == cable->peer_port ?
		       cable->peer :
		       ROUTE_NONE;
}

static void admit_old_host_routes(struct ordering *p)
{
	struct demand *demand = demand_create(p->switches, &p->wiring);

	for (unsigned lid = 1; lid <= p->wiring.top_lid; lid++)
		if (p->owners[lid] != ROUTE_NONE) {
			walk_old_lid(p, lid);
			demand_add(demand, p->walk, p->routes);
		}
	demand_admit(demand, p->cdg);
	demand_free(demand);
}

/* Ranks the channels for the dependencies @new and the tree. Returns whether @old fit in too. */
static bool rank_channels(struct ordering *p, const struct port_set *new,
			  const struct port_set *old, const bool *tree)
{
	const struct transition *t = p->transition;

	cdg_free(p->cdg);
	p->cdg = cdg_create(p->switches, &p->wiring);
	cdg_admit_all(p->cdg, new);
	if (t->earlier_tree)
		spanning_tree_admit(p->switches, p->cdg, tree, t->earlier_tree);
	return cdg_admit_all(p->cdg, old);
}

static void admit_what_fits(struct ordering *p, const struct port_set *old)
{
	admit_old_host_routes(p);
	cdg_admit_most(p->cdg, old);
}

/*
 * The unwritable switch @sw will go on sending @lid into an inactive cable. So it must get none;
 * or, if it gets it from another such switch, the far end must pass none on.
 */
static bool disarm_inactive_cable(struct ordering *p, uint32_t sw, unsigned lid)
{
	uint32_t far = route_next_switch(&p->wiring, sw, route_lft(p->from, sw)[lid]);
	bool any = false;

	for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++) {
		int32_t at = feeder_at(p, sw, port, lid);

		if (at != ROUTE_NONE && is_unwritable(p, at))
			at = (int32_t)far;
		if (at == ROUTE_NONE || is_unwritable(p, at))
			continue;
		drop_early(p, at, lid);
		any = true;
	}
	return any;
}

/*
 * Entries that lead into an inactive cable carry nothing yet, but may close a loop as soon as it is
 * Active. Returns whether there were any to drop first. With @or_blank, a cable to a blank switch
 * counts too: the switch may have been wiped since its cables were seen Active.
 */
static bool clear_inactive_cables(struct ordering *p, bool or_blank)
{
	bool any = false;

	for (uint32_t sw = 0; sw < p->wiring.num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(p->from); lid++) {
			unsigned port = route_lft(p->from, sw)[lid];
			int32_t next = route_next_switch(&p->wiring, sw, port);
			bool inactive;

			if (next == ROUTE_NONE)
				continue;
			inactive = p->wiring.ports[channel_of(&p->wiring, sw, port)].inactive;
			if (is_unwritable(p, sw)) {
				any |= inactive && disarm_inactive_cable(p, sw, lid);
			} else if (inactive || (or_blank && p->transition->blank[next])) {
				drop_early(p, sw, lid);
				any = true;
			}
		}
	return any;
}

static void rank_between(struct ordering *p, const bool *tree)
{
	struct survey *before = survey_create(&p->wiring, p->from);
	struct survey *after = survey_create(&p->wiring, p->to);

	p->conflicts =
		!rank_channels(p, survey_dependencies(after), survey_dependencies(before), tree);
	if (p->conflicts)
		admit_what_fits(p, survey_dependencies(before));
	survey_free(before);
	survey_free(after);
}

/* It need not, if its writes were given up before all the routes had moved. */
static bool earlier_tree_fits(const struct ordering *p, const struct port_set *old,
			      const bool *tree)
{
	struct cdg *cdg = cdg_create(p->switches, &p->wiring);
	bool fits = p->transition->earlier_tree && cdg_admit_all(cdg, old) &&
		    spanning_tree_admit(p->switches, cdg, tree, p->transition->earlier_tree);

	cdg_free(cdg);
	return fits;
}

/* A copy of the tables to start from, without the conflicts that no host's packets take. */
static struct route_tables *without_idle_conflicts(struct ordering *p)
{
	struct route_tables *tables = route_tables_copy(p->from);

	for (p->lid = 0; p->lid < route_lft_size(tables); p->lid++) {
		walk_old_lid(p, p->lid);
		for (uint32_t sw = 0; sw < tables->num_switches; sw++) {
			int32_t at = conflict_at(p, sw);

			if (at != ROUTE_NONE && !p->walk->flow[at])
				route_lft(tables, at)[p->lid] = LFT_NO_PORT;
		}
	}
	return tables;
}

/* The next stage starts from @tables. Returns the drains that this one has cost. */
static uint64_t end_stage(struct ordering *p, const struct route_tables *tables)
{
	size_t size = route_lft_size(tables);

	for (uint32_t sw = 0; sw < tables->num_switches; sw++)
		if (memcmp(route_lft(p->from, sw), route_lft(tables, sw), size) != 0)
			memcpy(alter_lft(p, sw), route_lft(tables, sw), size);
	p->reader.block = ROUTE_NONE;
	return waves_next_stage(p->waves);
}

static void order_stage_of_drops(struct ordering *p, const struct route_tables *rest)
{
	for (uint32_t sw = 0; sw < rest->num_switches; sw++)
		for (unsigned lid = 0; lid < route_lft_size(rest); lid++)
			if (route_lft(rest, sw)[lid] != route_lft(p->from, sw)[lid])
				waves_add_drop(p->waves, sw, lid, true);
	end_stage(p, rest);
	/* Switches' own LIDs are out of reach from now on. */
	p->hurries = true;
}

/* Orders all stages but the last, and ranks the channels for that. */
static void order_stages(struct ordering *p, struct staging *staging)
{
	struct route_tables *next = route_tables_copy(p->from);
	uint64_t drains = 0;

	p->transition->earlier_tree = staging->earlier_tree;
	p->to = next;
	for (unsigned stage = 0;
	     stage + 1 < staging->count && (staging->spares_hosts || drains < PATIENCE); stage++) {
		stage_apply(staging, stage, next);
		rank_between(p, staging->tree);
		order_blocks(p);
		drains += end_stage(p, next);
	}
	p->to = staging->to;
	rank_between(p, staging->tree);
	route_tables_free(next);
	route_tables_free(staging->stage_of);
}

/* The dependencies @old do not fit the ranking. Does what stages can, and leaves the rest. */
static void resolve_conflicts(struct ordering *p, const struct port_set *old, const bool *tree)
{
	struct staging staging = { .switches = p->switches,
				   .wiring = &p->wiring,
				   .from = p->from,
				   .to = p->to,
				   .tree = tree,
				   .earlier_tree = earlier_tree_fits(p, old, tree) ?
							   p->transition->earlier_tree :
							   NULL };
	/* The next stage would start without what an unwritable switch holds back. */
	bool may_stage = !p->wiring.num_unwritable;
	struct route_tables *busy;

	if (may_stage && stages_find(&staging)) {
		order_stages(p, &staging);
		return;
	}
	p->conflicts = true;
	admit_what_fits(p, old);
	if (!may_stage)
		return;
	staging.from = busy = without_idle_conflicts(p);
	staging.may_pause_hosts = true;
	if (stages_find(&staging)) {
		order_stage_of_drops(p, busy);
		order_stages(p, &staging);
	}
	route_tables_free(busy);
}

/* @survey is of the tables to start from, or NULL. Returns whether all old dependencies fit. */
static bool rank_for_one_vl(struct ordering *p, const struct survey *survey, const bool *tree)
{
	struct survey *own = survey ? NULL : survey_create(&p->wiring, p->from);
	const struct port_set *old = survey_dependencies(own ? own : survey);
	struct survey *goal = survey_create(p->switches->graph, p->to);
	const struct port_set *new = survey_dependencies(goal);
	bool fits;

	survey_add_multicast(goal, tree);
	survey_add_unwritable_branches(goal);
	fits = rank_channels(p, new, old, tree);
	for (int or_blank = 0; or_blank < 2 && !fits; or_blank++) {
		if ((or_blank && !has_cycle(p, old)) || !clear_inactive_cables(p, or_blank))
			continue;
		p->interrupts |= or_blank;
		survey_free(own);
		own = survey_create(&p->wiring, p->from);
		old = survey_dependencies(own);
		fits = rank_channels(p, new, old, tree);
	}
	if (!fits && has_cycle(p, old)) {
		/* Dropping entries would cut hosts off to avoid a risk that they already run. */
		cdg_free(p->cdg);
		p->cdg = NULL;
		p->hurries = true;
	} else if (!fits) {
		resolve_conflicts(p, old, tree);
	}
	survey_free(own);
	survey_free(goal);
	return fits;
}

/* Returns whether there are any. */
static bool add_avoided_cables(struct route_graph *wiring)
{
	bool any = false;

	wiring->ports = xmemdup(wiring->ports, wiring->num_ports * sizeof(*wiring->ports));
	for (uint32_t channel = 0; channel < wiring->num_ports; channel++)
		if (wiring->ports[channel].avoided_peer != ROUTE_NONE) {
			wiring->ports[channel].peer = wiring->ports[channel].avoided_peer;
			any = true;
		}
	return any;
}

/* The unwritable switch @sw will not drop @lid, so those that send it there must. */
static void starve(struct ordering *p, uint32_t sw, unsigned lid)
{
	for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++) {
		const struct route_port *cable = &p->wiring.ports[channel_of(&p->wiring, sw, port)];

		if (feeder_at(p, sw, port, lid) == ROUTE_NONE)
			continue;
		if (is_unwritable(p, cable->peer) ||
		    route_lft(p->to, cable->peer)[lid] == cable->peer_port)
			p->blocked = true;
		else
			drop_early(p, cable->peer, lid);
	}
}

static bool gets_multicast_from_unwritable(const struct ordering *p, uint32_t sw)
{
	for_each_link(link, p->switches, sw)
		if (p->wiring.ports[link->back].has_branch)
			return true;
	return false;
}

static void clear_port(struct ordering *p, uint32_t sw, unsigned port)
{
	p->blocked |= p->wiring.ports[channel_of(&p->wiring, sw, port)].has_branch &&
		      gets_multicast_from_unwritable(p, sw);
	for (unsigned lid = 0; lid < route_lft_size(p->from); lid++) {
		if (route_lft(p->from, sw)[lid] != port || route_lft(p->to, sw)[lid] == port)
			continue;
		if (is_unwritable(p, sw))
			starve(p, sw, lid);
		else
			drop_early(p, sw, lid);
	}
}

/* Nothing is known of the dependencies beyond such a port, so no packet may go there yet. */
static void clear_unexplored_ports(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->wiring.num_switches; sw++)
		for (unsigned port = 1; port <= p->wiring.switches[sw].num_ports; port++)
			if (p->wiring.ports[channel_of(&p->wiring, sw, port)].unexplored)
				clear_port(p, sw, port);
}

static void fill_blank_lfts(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->to->num_switches; sw++)
		if (p->transition->blank[sw])
			memcpy(alter_lft(p, sw), route_lft(p->to, sw), route_lft_size(p->to));
}

bool order_transition(struct transition *t, struct route_result *result)
{
	size_t count = t->switches->num_switches;
	struct ordering p = { .transition = t,
			      .switches = t->switches,
			      .wiring = *t->switches->graph,
			      .from = t->installed,
			      .to = result->tables,
			      .owners = route_graph_lid_owners(t->switches->graph,
							       route_lft_size(t->installed)),
			      .waves = waves_create(count),
			      .routes = xmalloc(count),
			      .dropped = xcalloc(count, sizeof(*p.dropped)),
			      .paused = xcalloc(count, sizeof(*p.paused)),
			      .changes = xcalloc(count, sizeof(*p.changes)),
			      .turn = xcalloc(count, sizeof(*p.turn)),
			      .changed = xcalloc(count, sizeof(*p.changed)) };
	bool differs = add_avoided_cables(&p.wiring) || !t->installed_survey;

	p.reader = lid_reader_open(p.from);
	p.walk = walk_create(t->switches, &p.wiring);
	fill_blank_lfts(&p);
	clear_unexplored_ports(&p);
	differs |= p.altered != NULL;
	if (t->ranking && !differs)
		p.cdg = t->ranking;
	if (p.cdg || (t->safety == ORDER_ONE_VL &&
		      rank_for_one_vl(&p, differs ? NULL : t->installed_survey, result->tree)))
		result->tree_fits_throughout =
			spanning_tree_admit(t->switches, p.cdg, result->tree, NULL);
	order_blocks(&p);
	waves_finish(p.waves, result);
	result->extent = p.blocked   ? ROUTE_NO_STEPS :
			 p.withholds ? ROUTE_SOME_STEPS :
				       ROUTE_ALL_STEPS;
	if (p.blocked)
		result->num_steps = result->num_waves = 0;
	if (p.cdg != t->ranking)
		cdg_free(p.cdg);
	walk_free(p.walk);
	route_tables_free(p.altered);
	free(p.wiring.ports);
	free(p.owners);
	lid_reader_close(&p.reader);
	free(p.routes);
	free(p.dropped);
	free(p.paused);
	free(p.changes);
	free(p.turn);
	free(p.changed);
	return p.interrupts && !p.blocked;
}
