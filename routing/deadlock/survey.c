/* One pass over the tables, arranged for the cache. */
#include "routing/deadlock/survey.h"

#include <endian.h>
#include <stdatomic.h>
#include <string.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

#define ENTRY_VALUES 256

struct survey {
	const struct route_graph *graph;
	const struct route_tables *tables;
	int32_t *owners;
	atomic_bool *holes;    /* by LID */
	struct port_set *isls; /* by switch: its ports that lead to another */
	struct port_set *cdg;
	uint32_t *scan_order; /* switches with the same neighbours together, for the cache */
};

static bool delivers(const struct survey *survey, uint32_t sw, unsigned lid, unsigned port)
{
	const struct route_end_port *end;

	if (survey->owners[lid] == ROUTE_NONE)
		return false;
	end = &survey->graph->end_ports[survey->owners[lid]];
	return end->sw == sw && end->port == port;
}

/* Marks seen[a][b] for each LID that @sw sends by port a and the next switch by port b. */
static void scan_lft(struct survey *survey, uint32_t sw, const uint8_t *const *next_lft,
		     uint8_t (*restrict seen)[ENTRY_VALUES])
{
	const uint8_t *lft = route_lft(survey->tables, sw);

#pragma GCC unroll 8
	for (size_t lid = 0, end = route_lft_size(survey->tables); lid < end; lid++) {
		size_t port = lft[lid];

		if (__builtin_expect(next_lft[port] != NULL, 1))
			seen[port][next_lft[port][lid]] = 1;
		else if (survey->owners[lid] != ROUTE_NONE && !delivers(survey, sw, lid, port))
			atomic_store_explicit(&survey->holes[lid], true, memory_order_relaxed);
	}
}

/* Moves the marks of one port into the dependencies of its channel, eight at a time. */
static void harvest(struct survey *survey, uint32_t channel, uint8_t *seen)
{
	int32_t next = survey->graph->ports[channel].peer;

	for (unsigned out = 0; out <= survey->graph->switches[next].num_ports; out += 8) {
		uint64_t marks;

		memcpy(&marks, seen + out, sizeof(marks));
		marks = le64toh(marks) * 0x0102040810204080ULL >> 56; /* a bit for each byte */
		survey->cdg[channel].words[out / 64] |=
			marks << out % 64 & survey->isls[next].words[out / 64];
	}
	memset(seen, 0, ENTRY_VALUES);
}

static void scan_lfts(void *arg, uint32_t first, uint32_t end)
{
	struct survey *survey = arg;
	const struct route_graph *graph = survey->graph;
	uint8_t(*seen)[ENTRY_VALUES] = xcalloc(ENTRY_VALUES, sizeof(*seen));

	for (uint32_t at = first; at < end; at++) {
		const uint8_t *next_lft[ENTRY_VALUES] = { 0 };
		uint32_t sw = survey->scan_order[at];

		for_each_in_port_set(port, &survey->isls[sw])
			next_lft[port] =
				route_lft(survey->tables, route_next_switch(graph, sw, port));
		scan_lft(survey, sw, next_lft, seen);
		for_each_in_port_set(port, &survey->isls[sw])
			harvest(survey, graph->switches[sw].first_port + port, seen[port]);
	}
	free(seen);
}

static int compare_keys(const void *a, const void *b, void *arg)
{
	const uint32_t *keys = arg;
	uint32_t x = keys[*(const uint32_t *)a], y = keys[*(const uint32_t *)b];

	return (x > y) - (x < y);
}

static void find_isls(struct survey *survey)
{
	const struct route_graph *graph = survey->graph;
	uint32_t *lowest_peer = xcalloc(graph->num_switches, sizeof(*lowest_peer));

	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		survey->scan_order[sw] = sw;
		lowest_peer[sw] = UINT32_MAX;
		for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
			int32_t peer = route_next_switch(graph, sw, port);

			if (peer == ROUTE_NONE)
				continue;
			port_set_add(&survey->isls[sw], port);
			lowest_peer[sw] = MIN(lowest_peer[sw], (uint32_t)peer);
		}
	}
	qsort_r(survey->scan_order, graph->num_switches, sizeof(uint32_t), compare_keys,
		lowest_peer);
	free(lowest_peer);
}

struct survey *survey_create(const struct route_graph *graph, const struct route_tables *tables)
{
	struct survey *survey = xmalloc(sizeof(*survey));
	size_t size = route_lft_size(tables);

	*survey = (struct survey){ .graph = graph,
				   .tables = tables,
				   .owners = route_graph_lid_owners(graph, size),
				   .holes = xcalloc(size, sizeof(*survey->holes)),
				   .isls = xcalloc(graph->num_switches, sizeof(*survey->isls)),
				   .cdg = xcalloc(graph->num_ports, sizeof(*survey->cdg)),
				   .scan_order = xcalloc(graph->num_switches, sizeof(uint32_t)) };
	find_isls(survey);
	workers_run(graph->num_switches, size, scan_lfts, survey);
	return survey;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	free(survey->owners);
	free(survey->holes);
	free(survey->isls);
	free(survey->cdg);
	free(survey->scan_order);
	free(survey);
}

static void lose_port(struct survey *survey, uint32_t sw, unsigned port)
{
	const struct route_graph *graph = survey->graph;
	const uint8_t *lft = route_lft(survey->tables, sw);
	uint32_t first = graph->switches[sw].first_port;

	survey->cdg[first + port] = (struct port_set){ 0 };
	for_each_in_port_set(in, &survey->isls[sw])
		port_set_remove(&survey->cdg[route_far_port(graph, first + in)], port);
	for (size_t lid = 0; lid < route_lft_size(survey->tables); lid++)
		if (lft[lid] == port && survey->owners[lid] != ROUTE_NONE)
			survey->holes[lid] = true;
	port_set_remove(&survey->isls[sw], port);
}

void survey_lose_cables(struct survey *survey, const struct route_graph *graph)
{
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for_each_in_port_set(port, &survey->isls[sw])
			if (route_next_switch(graph, sw, port) == ROUTE_NONE)
				lose_port(survey, sw, port);
	survey->graph = graph;
}

void survey_add_multicast(struct survey *survey, const bool *sends)
{
	const struct route_graph *graph = survey->graph;

	for (uint32_t channel = 0; channel < graph->num_ports; channel++) {
		const struct route_port *cable = &graph->ports[channel];
		const struct route_switch *next;

		if (!sends[channel] || cable->peer == ROUTE_NONE)
			continue;
		next = &graph->switches[cable->peer];
		for (unsigned out = 1; out <= next->num_ports; out++)
			if (out != cable->peer_port && sends[next->first_port + out] &&
			    graph->ports[next->first_port + out].peer != ROUTE_NONE)
				port_set_add(&survey->cdg[channel], out);
	}
}

void survey_add_unwritable_branches(struct survey *survey)
{
	bool *sends;

	if (!survey->graph->num_unwritable)
		return;
	sends = xcalloc(survey->graph->num_ports, sizeof(*sends));
	for (uint32_t channel = 0; channel < survey->graph->num_ports; channel++)
		sends[channel] = survey->graph->ports[channel].has_branch;
	survey_add_multicast(survey, sends);
	free(sends);
}

bool survey_has_hole(const struct survey *survey, unsigned lid)
{
	return survey->holes[lid];
}

const struct port_set *survey_dependencies(const struct survey *survey)
{
	return survey->cdg;
}
