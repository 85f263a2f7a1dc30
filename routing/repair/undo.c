/* The list of displaced entries: with it, the installed tables turn into the original ones. */
#include "routing/repair/undo.h"

#include <string.h>

#include "util/alloc.h"

/* NULL if the LFTs have become too short for it. */
static uint8_t *entry_in(const struct route_tables *tables, const struct displaced *entry)
{
	return entry->lid < route_lft_size(tables) ? &route_lft(tables, entry->sw)[entry->lid] :
						     NULL;
}

static void swap_entry(struct route_tables *tables, struct displaced *entry)
{
	uint8_t *place = entry_in(tables, entry), port = entry->port;

	if (place) {
		entry->port = *place;
		*place = port;
	}
}

/* Makes @tables the original ones where it can, or, the second time, what they were. */
static void swap_all(struct memory *memory, struct route_tables *tables)
{
	for (size_t i = 0; i < memory->num_displaced; i++)
		if (!memory->wiring.switches[memory->displaced[i].sw].unwritable)
			swap_entry(tables, &memory->displaced[i]);
}

static bool arrives(const struct route_graph *graph, const struct route_tables *tables,
		    const bool *blank, int32_t sw, const struct route_end_port *end, unsigned lid)
{
	for (uint32_t hops = 0; hops < graph->num_switches && sw != ROUTE_NONE; hops++) {
		if ((uint32_t)sw == end->sw || (blank && blank[sw]))
			return true;
		sw = route_next_switch(graph, sw, route_lft(tables, sw)[lid]);
	}
	return false;
}

bool *undo_find_working(struct memory *memory, const struct route_graph *graph, const bool *blank,
			struct route_tables *tables)
{
	int32_t *owners = route_graph_lid_owners(graph, LID_UNICAST_MAX + 1);
	bool *works = xcalloc(memory->num_displaced, sizeof(*works));

	swap_all(memory, tables);
	for (size_t i = 0; i < memory->num_displaced; i++) {
		const struct displaced *entry = &memory->displaced[i];
		int32_t owner = owners[entry->lid];

		works[i] = owner != ROUTE_NONE && !graph->switches[entry->sw].unwritable &&
			   !(blank && blank[entry->sw]) &&
			   graph->end_ports[owner].sw != entry->sw &&
			   arrives(graph, tables, blank, entry->sw, &graph->end_ports[owner],
				   entry->lid);
	}
	swap_all(memory, tables);
	free(owners);
	return works;
}

bool undo_restore(struct memory *memory, const struct route_graph *graph, const bool *blank,
		  struct route_tables *tables)
{
	bool *works = undo_find_working(memory, graph, blank, tables), any = false;

	for (size_t i = 0; i < memory->num_displaced; i++) {
		uint8_t *place = entry_in(tables, &memory->displaced[i]);

		if (works[i] && (memory->displaced[i].due || memory->cable_added) &&
		    *place != memory->displaced[i].port) {
			*place = memory->displaced[i].port;
			any = true;
		}
	}
	free(works);
	return any;
}

bool undo_awaits_cable(const struct memory *memory, const struct route_graph *graph)
{
	bool *has_end = xcalloc(graph->num_ports, sizeof(*has_end)), awaits = false;

	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		has_end[channel_of(graph, end->sw, end->port)] = true;
	for (size_t i = 0; i < memory->num_displaced && !awaits; i++) {
		const struct displaced *entry = &memory->displaced[i];

		awaits = entry->port <= graph->switches[entry->sw].num_ports &&
			 route_next_switch(graph, entry->sw, entry->port) == ROUTE_NONE &&
			 !has_end[channel_of(graph, entry->sw, entry->port)];
	}
	free(has_end);
	return awaits;
}

bool undo_is_complete(const struct memory *memory, const struct route_tables *tables)
{
	for (size_t i = 0; i < memory->num_displaced; i++) {
		const uint8_t *now = entry_in(tables, &memory->displaced[i]);

		if (now && *now != memory->displaced[i].port)
			return false;
	}
	return true;
}

static void reserve_around(const struct route_tables *tables, struct cdg *cdg, uint32_t sw,
			   unsigned lid)
{
	const struct route_graph *wiring = cdg->wiring;
	unsigned out = route_lft(tables, sw)[lid];
	int32_t next = route_next_switch(wiring, sw, out);

	if (next == ROUTE_NONE)
		return;
	if (route_next_switch(wiring, next, route_lft(tables, next)[lid]) != ROUTE_NONE)
		cdg_admit(cdg, channel_of(wiring, sw, out), route_lft(tables, next)[lid]);
	for (unsigned port = 1; port <= wiring->switches[sw].num_ports; port++) {
		const struct route_port *cable = &wiring->ports[channel_of(wiring, sw, port)];

		if (cable->peer != ROUTE_NONE &&
		    route_lft(tables, cable->peer)[lid] == cable->peer_port)
			cdg_admit(cdg, channel_of(wiring, cable->peer, cable->peer_port), out);
	}
}

void undo_reserve_dependencies(struct memory *memory, struct route_tables *tables, struct cdg *cdg)
{
	const struct route_graph *wiring = &memory->wiring;

	swap_all(memory, tables);
	for (size_t i = 0; i < memory->num_displaced; i++)
		if (entry_in(tables, &memory->displaced[i]))
			reserve_around(tables, cdg, memory->displaced[i].sw,
				       memory->displaced[i].lid);
	for (uint32_t sw = 0; sw < wiring->num_switches; sw++)
		for (unsigned port = 1; port <= wiring->switches[sw].num_ports; port++) {
			if (wiring->ports[channel_of(wiring, sw, port)].avoided_peer == ROUTE_NONE)
				continue;
			for (unsigned lid = 0; lid < route_lft_size(tables); lid++)
				if (route_lft(tables, sw)[lid] == port)
					reserve_around(tables, cdg, sw, lid);
		}
	swap_all(memory, tables);
}

static int compare_entries(const void *a, const void *b)
{
	const struct displaced *x = a, *y = b;

	return x->sw != y->sw ? (x->sw > y->sw) - (x->sw < y->sw) : x->lid - y->lid;
}

/* By LID: its original routes are worth keeping, for they lead to where its owner is now. */
static bool *find_settled_lids(const struct route_graph *graph,
			       const struct route_tables *installed)
{
	bool *settled = memset(xmalloc(LID_UNICAST_MAX + 1), true, LID_UNICAST_MAX + 1);

	settled[0] = false;
	for (const struct route_end_port *end = graph->end_ports;
	     end < graph->end_ports + graph->num_end_ports; end++)
		for (unsigned lid = end->lid; lid < end->lid + route_end_port_lids(end); lid++) {
			unsigned port = route_lft(installed, end->sw)[lid];

			settled[lid] = port == end->port || port == LFT_NO_PORT;
		}
	return settled;
}

struct marking {
	struct memory *memory;
	const struct route_tables *start;
	size_t known, capacity; /* the first entries, which are sorted, and room for all */
};

static void mark(struct marking *m, uint32_t sw, unsigned lid)
{
	struct displaced entry = { sw, lid, route_lft(m->start, sw)[lid], true }, *listed = NULL;
	struct memory *memory = m->memory;

	if (m->known)
		listed = bsearch(&entry, memory->displaced, m->known, sizeof(entry),
				 compare_entries);
	if (listed) {
		listed->due = true;
	} else if (entry.port != LFT_NO_PORT) {
		memory->displaced = xgrow(memory->displaced, &m->capacity,
					  memory->num_displaced + 1, sizeof(entry));
		memory->displaced[memory->num_displaced++] = entry;
	}
}

/* Marks the entries that @result changes as due, adding those that are not listed yet. */
static void mark_changed(struct memory *memory, const struct route_tables *start,
			 const struct route_tables *installed, const struct route_result *result)
{
	struct marking m = { memory, start, memory->num_displaced, memory->num_displaced };

	for (size_t i = 0; i < m.known; i++)
		memory->displaced[i].due = false;
	for (const struct route_step *step = result->steps;
	     step < result->steps + result->num_steps; step++)
		for (uint64_t rest = step->take | step->drop; rest; rest &= rest - 1)
			mark(&m, step->sw, step->block * LFT_BLOCK_SIZE + __builtin_ctzll(rest));
	/* A switch may hold the new port already, and then has no step for it. */
	for (uint32_t sw = 0; start != installed && sw < start->num_switches; sw++) {
		const uint8_t *old = route_lft(start, sw), *held = route_lft(installed, sw);

		if (!memcmp(old, held, route_lft_size(start)))
			continue;
		for (size_t lid = 0; lid < route_lft_size(start); lid++)
			if (old[lid] != held[lid] &&
			    held[lid] == route_lft(result->tables, sw)[lid])
				mark(&m, sw, lid);
	}
}

/* An entry that is written back stays listed for one more run, as the writes may be abandoned. */
void undo_record(struct memory *memory, const struct route_graph *graph,
		 const struct route_tables *start, const struct route_tables *installed,
		 struct route_result *result)
{
	bool *settled = find_settled_lids(graph, start);
	size_t kept = 0;

	mark_changed(memory, start, installed, result);
	if (memory->num_displaced)
		qsort(memory->displaced, memory->num_displaced, sizeof(*memory->displaced),
		      compare_entries);
	for (size_t i = 0; i < memory->num_displaced; i++) {
		struct displaced entry = memory->displaced[i];
		const uint8_t *now = entry_in(result->tables, &entry);

		/* If that host moves back, its routes will not be those from scratch. */
		if (entry.lid && entry.lid <= LID_UNICAST_MAX && !settled[entry.lid]) {
			memory->pristine = memory->pristine ? PRISTINE_NONE : 0;
			result->has_gained = true;
		}
		if (!now || entry.lid > LID_UNICAST_MAX || !settled[entry.lid] ||
		    (*now == entry.port && !entry.due && !graph->num_unwritable) ||
		    (kept && !compare_entries(&entry, &memory->displaced[kept - 1])))
			continue;
		/* What an unwritable switch holds back is tried again in every run. */
		entry.due = *now == entry.port || graph->num_unwritable;
		memory->displaced[kept++] = entry;
	}
	memory->num_displaced = kept;
	free(settled);
}

static bool lists_all_steps(const struct memory *memory, const struct route_result *result)
{
	for (const struct route_step *step = result->steps;
	     step < result->steps + result->num_steps; step++)
		for (uint64_t rest = step->take | step->drop; rest; rest &= rest - 1) {
			struct displaced entry = { .sw = step->sw,
						   .lid = step->block * LFT_BLOCK_SIZE +
							  __builtin_ctzll(rest) };

			if (!memory->num_displaced ||
			    !bsearch(&entry, memory->displaced, memory->num_displaced,
				     sizeof(entry), compare_entries))
				return false;
		}
	return true;
}

bool undo_start_from(struct memory *memory, const struct route_tables *originals,
		     const struct route_result *result)
{
	struct displaced *old = memory->displaced;
	size_t num_old = memory->num_displaced, next = 0, capacity = 0;

	memory->displaced = NULL;
	memory->num_displaced = 0;
	for (uint32_t sw = 0; sw < originals->num_switches; sw++) {
		const uint8_t *lft = route_lft(originals, sw), *now = route_lft(result->tables, sw);

		for (unsigned lid = 1; lid < route_lft_size(originals); lid++) {
			struct displaced entry = { sw, lid, lft[lid], lft[lid] == now[lid] };

			while (next < num_old && compare_entries(&old[next], &entry) < 0)
				next++;
			if (entry.port == LFT_NO_PORT ||
			    (entry.due && (next == num_old || compare_entries(&old[next], &entry))))
				continue;
			memory->displaced = xgrow(memory->displaced, &capacity,
						  memory->num_displaced + 1, sizeof(entry));
			memory->displaced[memory->num_displaced++] = entry;
		}
	}
	free(old);
	return lists_all_steps(memory, result);
}
