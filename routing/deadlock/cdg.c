/* Keeps a growing set of dependencies in topological order. */
#include "routing/deadlock/cdg.h"

#include <string.h>

#include "util/alloc.h"

#define EFFORT_LIMIT 100000000

struct cdg_record {
	uint32_t channel;
	uint8_t port;
};

static void rank_channels_of(struct cdg *cdg, const struct switch_graph *switches, uint32_t sw,
			     bool later)
{
	const struct route_graph *wiring = cdg->wiring;

	for (unsigned port = 1; port <= wiring->switches[sw].num_ports; port++) {
		uint32_t channel = channel_of(wiring, sw, port);
		int32_t peer = wiring->ports[channel].peer;

		if (peer == ROUTE_NONE || (switches->place[peer] > switches->place[sw]) != later)
			continue;
		cdg->next_base[channel] = channel_of(wiring, peer, 0);
		cdg->rank[channel] = cdg->num_ranked;
		cdg->ranked[cdg->num_ranked++] = channel;
	}
}

struct cdg *cdg_create(const struct switch_graph *switches, const struct route_graph *wiring)
{
	struct cdg *cdg = xmalloc(sizeof(*cdg));
	size_t count = wiring->num_ports;

	*cdg = (struct cdg){ .wiring = wiring,
			     .admitted = xcalloc(count, sizeof(*cdg->admitted)),
			     .refused = xcalloc(count, sizeof(*cdg->refused)),
			     .next_base = xcalloc(count, sizeof(*cdg->next_base)),
			     .rank = xcalloc(count, sizeof(*cdg->rank)),
			     .ranked = xcalloc(count, sizeof(*cdg->ranked)),
			     .stack = xcalloc(count, sizeof(*cdg->stack)),
			     .marks = xcalloc(count, sizeof(*cdg->marks)) };
	for (uint32_t i = switches->num_switches; i--;)
		rank_channels_of(cdg, switches, switches->order[i], false);
	for (uint32_t i = 0; i < switches->num_switches; i++)
		rank_channels_of(cdg, switches, switches->order[i], true);
	return cdg;
}

void cdg_free(struct cdg *cdg)
{
	if (!cdg)
		return;
	free(cdg->admitted);
	free(cdg->refused);
	free(cdg->next_base);
	free(cdg->rank);
	free(cdg->ranked);
	free(cdg->journal);
	free(cdg->stack);
	free(cdg->marks);
	free(cdg);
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
static bool sort_from(struct cdg *cdg, const struct port_set *more, uint32_t start,
		      uint32_t *sorted, uint32_t *free_end)
{
	size_t depth = 0;

	cdg->stack[depth++] = start;
	while (depth) {
		uint32_t channel = cdg->stack[depth - 1], base = cdg->next_base[channel];
		struct port_set all = united(cdg->admitted[channel], &more[channel]);
		uint32_t next = channel;

		cdg->marks[channel] = OPEN;
		for_each_in_port_set(port, &all)
			if (cdg->marks[base + port] != SORTED) {
				next = base + port;
				break;
			}
		if (next == channel) {
			cdg->marks[channel] = SORTED;
			sorted[--*free_end] = cdg->stack[--depth];
		} else if (cdg->marks[next] == OPEN) {
			return false;
		} else {
			cdg->stack[depth++] = next;
		}
	}
	return true;
}

/* Sorting from the highest rank down moves only the channels that must move. */
bool cdg_admit_all(struct cdg *cdg, const struct port_set *sets)
{
	uint32_t *sorted = xcalloc(cdg->num_ranked, sizeof(*sorted));
	uint32_t free_end = cdg->num_ranked;
	bool acyclic = true;

	for (uint32_t i = cdg->num_ranked; acyclic && i--;)
		if (cdg->marks[cdg->ranked[i]] == UNSEEN)
			acyclic = sort_from(cdg, sets, cdg->ranked[i], sorted, &free_end);
	memset(cdg->marks, UNSEEN, cdg->wiring->num_ports);
	for (uint32_t i = 0; acyclic && i < cdg->num_ranked; i++) {
		uint32_t channel = cdg->ranked[i] = sorted[i];

		cdg->rank[channel] = i;
		cdg->admitted[channel] = united(cdg->admitted[channel], &sets[channel]);
	}
	free(sorted);
	return acyclic;
}

/* Marks and lists what follows @from and ranks below @goal. False if @goal itself follows. */
static bool mark_followers(struct cdg *cdg, uint32_t from, uint32_t goal, uint32_t *count)
{
	uint32_t limit = cdg->rank[goal];

	cdg->marks[from] = OPEN;
	cdg->stack[(*count)++] = from;
	for (uint32_t i = 0; i < *count; i++) {
		uint32_t base = cdg->next_base[cdg->stack[i]];

		for_each_in_port_set(port, &cdg->admitted[cdg->stack[i]]) {
			uint32_t next = base + port;

			cdg->effort++;
			if (cdg->marks[next] || cdg->rank[next] > limit)
				continue;
			if (next == goal)
				return false;
			cdg->marks[next] = OPEN;
			cdg->stack[(*count)++] = next;
		}
	}
	return true;
}

/* Moves @next, with all that must stay above it, to just above @channel. */
static bool rerank(struct cdg *cdg, uint32_t channel, uint32_t next)
{
	uint32_t low = cdg->rank[next], high = cdg->rank[channel], count = 0, at = low;
	bool possible = mark_followers(cdg, next, channel, &count);

	if (possible) {
		count = 0;
		for (uint32_t i = low; i <= high; i++) {
			if (cdg->marks[cdg->ranked[i]])
				cdg->stack[count++] = cdg->ranked[i];
			else
				cdg->ranked[at++] = cdg->ranked[i];
		}
		memcpy(&cdg->ranked[at], cdg->stack, count * sizeof(*cdg->stack));
		for (uint32_t i = low; i <= high; i++)
			cdg->rank[cdg->ranked[i]] = i;
	}
	while (count)
		cdg->marks[cdg->stack[--count]] = UNSEEN;
	return possible;
}

bool cdg_admit(struct cdg *cdg, uint32_t channel, unsigned port)
{
	bool admitted;

	if (cdg_has(cdg, channel, port))
		return true;
	if (port_set_has(&cdg->refused[channel], port) ||
	    port == cdg->wiring->ports[channel].peer_port)
		return false;
	admitted = cdg_fits(cdg, channel, port) ||
		   (!cdg->frozen && rerank(cdg, channel, cdg->next_base[channel] + port));
	port_set_add(admitted ? &cdg->admitted[channel] : &cdg->refused[channel], port);
	cdg->journal = xgrow(cdg->journal, &cdg->journal_capacity, cdg->journal_size + 1,
			     sizeof(*cdg->journal));
	cdg->journal[cdg->journal_size++] = (struct cdg_record){ channel, port };
	return admitted;
}

bool cdg_admit_feeders(struct cdg *cdg, const struct switch_graph *switches,
		       const struct route_tables *tables, unsigned lid, uint32_t sw, unsigned port)
{
	for_each_link(in, switches, sw)
		if (!cdg_has(cdg, in->back, port) &&
		    route_lft(tables, in->peer)[lid] == in->peer_port &&
		    !cdg_admit(cdg, in->back, port))
			return false;
	return true;
}

void cdg_admit_most(struct cdg *cdg, const struct port_set *sets)
{
	uint64_t limit = cdg->effort + EFFORT_LIMIT;

	for (int may_rerank = 0; may_rerank < 2; may_rerank++)
		for (uint32_t channel = 0; channel < cdg->wiring->num_ports; channel++)
			for_each_in_port_set(port, &sets[channel])
				if (cdg_fits(cdg, channel, port) ||
				    (may_rerank && cdg->effort < limit))
					cdg_admit(cdg, channel, port);
}

void cdg_roll_back(struct cdg *cdg, size_t mark)
{
	while (cdg->journal_size > mark) {
		const struct cdg_record *dependency = &cdg->journal[--cdg->journal_size];

		port_set_remove(&cdg->admitted[dependency->channel], dependency->port);
		port_set_remove(&cdg->refused[dependency->channel], dependency->port);
	}
}
