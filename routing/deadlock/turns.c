/* Keeps a growing set of turns in topological order. */
#include "routing/deadlock/turns.h"

#include <string.h>

#include "util/alloc.h"

#define EFFORT_LIMIT 100000000

struct turn_record {
	uint32_t channel;
	uint8_t port;
};

static void rank_channels_of(struct turns *turns, const struct mesh *mesh, uint32_t sw, bool later)
{
	const struct route_graph *wiring = turns->wiring;

	for (unsigned port = 1; port <= wiring->switches[sw].num_ports; port++) {
		uint32_t channel = channel_of(wiring, sw, port);
		int32_t peer = wiring->ports[channel].peer;

		if (peer == ROUTE_NONE || (mesh->place[peer] > mesh->place[sw]) != later)
			continue;
		turns->next_base[channel] = channel_of(wiring, peer, 0);
		turns->rank[channel] = turns->num_ranked;
		turns->ranked[turns->num_ranked++] = channel;
	}
}

struct turns *turns_create(const struct mesh *mesh, const struct route_graph *wiring)
{
	struct turns *turns = xmalloc(sizeof(*turns));
	size_t count = wiring->num_ports;

	*turns = (struct turns){ .wiring = wiring,
				 .admitted = xcalloc(count, sizeof(*turns->admitted)),
				 .refused = xcalloc(count, sizeof(*turns->refused)),
				 .next_base = xcalloc(count, sizeof(*turns->next_base)),
				 .rank = xcalloc(count, sizeof(*turns->rank)),
				 .ranked = xcalloc(count, sizeof(*turns->ranked)),
				 .stack = xcalloc(count, sizeof(*turns->stack)),
				 .marks = xcalloc(count, sizeof(*turns->marks)) };
	for (uint32_t i = mesh->num_switches; i--;)
		rank_channels_of(turns, mesh, mesh->order[i], false);
	for (uint32_t i = 0; i < mesh->num_switches; i++)
		rank_channels_of(turns, mesh, mesh->order[i], true);
	return turns;
}

void turns_free(struct turns *turns)
{
	if (!turns)
		return;
	free(turns->admitted);
	free(turns->refused);
	free(turns->next_base);
	free(turns->rank);
	free(turns->ranked);
	free(turns->journal);
	free(turns->stack);
	free(turns->marks);
	free(turns);
}

static struct port_set united(struct port_set a, const struct port_set *b)
{
	for (int word = 0; word < PORT_SET_WORDS; word++)
		a.words[word] |= b->words[word];
	return a;
}

enum {
	UNSEEN,
	OPEN,
	SORTED
};

/* Puts @start and what follows it in front of sorted[*@free_end], or returns false for a cycle. */
static bool sort_from(struct turns *turns, const struct port_set *more, uint32_t start,
		      uint32_t *sorted, uint32_t *free_end)
{
	size_t depth = 0;

	turns->stack[depth++] = start;
	while (depth) {
		uint32_t channel = turns->stack[depth - 1], base = turns->next_base[channel];
		struct port_set all = united(turns->admitted[channel], &more[channel]);
		uint32_t next = channel;

		turns->marks[channel] = OPEN;
		for_each_in_port_set(port, &all)
			if (turns->marks[base + port] != SORTED) {
				next = base + port;
				break;
			}
		if (next == channel) {
			turns->marks[channel] = SORTED;
			sorted[--*free_end] = turns->stack[--depth];
		} else if (turns->marks[next] == OPEN) {
			return false;
		} else {
			turns->stack[depth++] = next;
		}
	}
	return true;
}

/* Sorting from the highest rank down moves only the channels that must move. */
bool turns_admit_all(struct turns *turns, const struct port_set *sets)
{
	uint32_t *sorted = xcalloc(turns->num_ranked, sizeof(*sorted));
	uint32_t free_end = turns->num_ranked;
	bool acyclic = true;

	for (uint32_t i = turns->num_ranked; acyclic && i--;)
		if (turns->marks[turns->ranked[i]] == UNSEEN)
			acyclic = sort_from(turns, sets, turns->ranked[i], sorted, &free_end);
	memset(turns->marks, UNSEEN, turns->wiring->num_ports);
	for (uint32_t i = 0; acyclic && i < turns->num_ranked; i++) {
		uint32_t channel = turns->ranked[i] = sorted[i];

		turns->rank[channel] = i;
		turns->admitted[channel] = united(turns->admitted[channel], &sets[channel]);
	}
	free(sorted);
	return acyclic;
}

/* Marks and lists what follows @from and ranks below @goal. False if @goal itself follows. */
static bool mark_followers(struct turns *turns, uint32_t from, uint32_t goal, uint32_t *count)
{
	uint32_t limit = turns->rank[goal];

	turns->marks[from] = OPEN;
	turns->stack[(*count)++] = from;
	for (uint32_t i = 0; i < *count; i++) {
		uint32_t base = turns->next_base[turns->stack[i]];

		for_each_in_port_set(port, &turns->admitted[turns->stack[i]]) {
			uint32_t next = base + port;

			turns->effort++;
			if (turns->marks[next] || turns->rank[next] > limit)
				continue;
			if (next == goal)
				return false;
			turns->marks[next] = OPEN;
			turns->stack[(*count)++] = next;
		}
	}
	return true;
}

/* Moves @next, with all that must stay above it, to just above @channel. */
static bool rerank(struct turns *turns, uint32_t channel, uint32_t next)
{
	uint32_t low = turns->rank[next], high = turns->rank[channel], count = 0, at = low;
	bool possible = mark_followers(turns, next, channel, &count);

	if (possible) {
		count = 0;
		for (uint32_t i = low; i <= high; i++) {
			if (turns->marks[turns->ranked[i]])
				turns->stack[count++] = turns->ranked[i];
			else
				turns->ranked[at++] = turns->ranked[i];
		}
		memcpy(&turns->ranked[at], turns->stack, count * sizeof(*turns->stack));
		for (uint32_t i = low; i <= high; i++)
			turns->rank[turns->ranked[i]] = i;
	}
	while (count)
		turns->marks[turns->stack[--count]] = UNSEEN;
	return possible;
}

bool turns_admit(struct turns *turns, uint32_t channel, unsigned port)
{
	bool admitted;

	if (turns_has(turns, channel, port))
		return true;
	if (port_set_has(&turns->refused[channel], port) ||
	    port == turns->wiring->ports[channel].peer_port)
		return false;
	admitted = turns_fit(turns, channel, port) ||
		   (!turns->frozen && rerank(turns, channel, turns->next_base[channel] + port));
	port_set_add(admitted ? &turns->admitted[channel] : &turns->refused[channel], port);
	turns->journal = xgrow(turns->journal, &turns->journal_capacity, turns->journal_size + 1,
			       sizeof(*turns->journal));
	turns->journal[turns->journal_size++] = (struct turn_record){ channel, port };
	return admitted;
}

void turns_admit_most(struct turns *turns, const struct port_set *sets)
{
	uint64_t limit = turns->effort + EFFORT_LIMIT;

	for (int may_rerank = 0; may_rerank < 2; may_rerank++)
		for (uint32_t channel = 0; channel < turns->wiring->num_ports; channel++)
			for_each_in_port_set(port, &sets[channel])
				if (turns_fit(turns, channel, port) ||
				    (may_rerank && turns->effort < limit))
					turns_admit(turns, channel, port);
}

void turns_roll_back(struct turns *turns, size_t mark)
{
	while (turns->journal_size > mark) {
		const struct turn_record *turn = &turns->journal[--turns->journal_size];

		port_set_remove(&turns->admitted[turn->channel], turn->port);
		port_set_remove(&turns->refused[turn->channel], turn->port);
	}
}
