/*
 * Gives each change to a LID's routes its turn, once the channels are ranked:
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
#include "routing/update/ordering.h"

#include <string.h>

#include "util/alloc.h"

/* Longer chains of waiting than this are taken for a circle. */
#define LONGEST_CHAIN 64

/* The turn of a change to an unwritable switch. */
#define NEVER (UINT64_MAX / 2)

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

void ordering_walk_old_lid(struct ordering *p, unsigned lid)
{
	lid_routes_read(&p->reader, lid, p->routes);
	walk_lid(p->walk, owner_of(p, lid), p->routes);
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

int32_t ordering_conflict_at(const struct ordering *p, uint32_t sw)
{
	int32_t next = old_next(p, sw);

	if (next == ROUTE_NONE || !goes_down(p, sw, old_port(p, sw), old_port(p, next)))
		return ROUTE_NONE;
	return p->transition->blank[sw] || is_unwritable(p, sw) ? next : (int32_t)sw;
}

static void drop_conflicts(struct ordering *p)
{
	for (uint32_t sw = 0; sw < p->switches->num_switches; sw++)
		if (ordering_conflict_at(p, sw) != ROUTE_NONE)
			drop(p, ordering_conflict_at(p, sw), true);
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
		ordering_walk_old_lid(p, p->lid);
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
void ordering_add_blocks(struct ordering *p)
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
