/*
 * Routes by the order of the switches: towards later ones where that reaches the destination,
 * otherwise towards earlier ones. Each vector lane works on another destination.
 */
#include "routing/engine/updown.h"

#include <string.h>

#include "routing/model/workers.h"
#include "util/alloc.h"

#define WIDTH	  32
#define VECTORS	  2
#define BATCH	  (WIDTH * VECTORS)
#define UNREACHED 255

typedef uint8_t vls __attribute__((vector_size(WIDTH), aligned(1)));

struct batch_lft {
	vls hops[VECTORS], ports[VECTORS];
};

struct job {
	const struct switch_graph *switches;
	struct route_tables *tables;
	const struct route_end_port **ends; /* by LID, so that a batch writes few cache lines */
	uint32_t num_end_ports;
};

/* Routes what @sw has no route to yet through its later neighbours, or through its earlier ones. */
VECTORIZED static void relax(const struct switch_graph *switches, struct batch_lft *lfts,
			     uint32_t sw, bool later)
{
	const struct link *links = &switches->links[switches->first_link[sw]];
	uint32_t degree = switch_graph_degree(switches, sw);

	for (int v = 0; v < VECTORS; v++) {
		vls best = (vls){ 0 } + UNREACHED, port = best, take;

		/* Switches start at different links, so that ties do not all end on one. */
		for (uint32_t n = 0, i = degree ? sw % degree : 0; n < degree; n++) {
			const struct link *link = &links[i];
			vls hops = lfts[link->peer].hops[v];

			i = i + 1 < degree ? i + 1 : 0;
			if ((switches->place[link->peer] > switches->place[sw]) != later)
				continue;
			take = (vls)(hops < best);
			best = (hops & take) | (best & ~take);
			port = (link->port & take) | (port & ~take);
		}
		take = (vls)((lfts[sw].hops[v] == UNREACHED) & (best != UNREACHED));
		lfts[sw].hops[v] = ((best + 1) & take) | (lfts[sw].hops[v] & ~take);
		lfts[sw].ports[v] = (port & take) | (lfts[sw].ports[v] & ~take);
	}
}

static void route_batch(const struct job *job, struct batch_lft *lfts,
			const struct route_end_port *const *ends, uint32_t count)
{
	const struct switch_graph *switches = job->switches;

	memset(lfts, UNREACHED, switches->num_switches * sizeof(*lfts));
	for (uint32_t i = 0; i < count; i++) {
		((uint8_t *)lfts[ends[i]->sw].hops)[i] = 0;
		((uint8_t *)lfts[ends[i]->sw].ports)[i] = ends[i]->port;
	}
	for (uint32_t i = switches->num_switches; i--;)
		relax(switches, lfts, switches->order[i], true);
	for (uint32_t i = 0; i < switches->num_switches; i++)
		relax(switches, lfts, switches->order[i], false);
	for (uint32_t sw = 0; sw < switches->num_switches; sw++) {
		const uint8_t *ports = (uint8_t *)lfts[sw].ports;
		uint8_t *lft = route_lft(job->tables, sw);

		for (uint32_t i = 0; i < count; i++)
			for (unsigned alias = 0; alias < route_end_port_lids(ends[i]); alias++)
				lft[ends[i]->lid + alias] = ports[i];
	}
}

static void route_batches(void *arg, uint32_t first, uint32_t end)
{
	const struct job *job = arg;
	struct batch_lft *lfts = xcalloc(job->switches->num_switches, sizeof(*lfts));

	for (uint32_t at = first * BATCH; at < end * BATCH; at += BATCH)
		route_batch(job, lfts, job->ends + at, MIN(BATCH, job->num_end_ports - at));
	free(lfts);
}

static int compare_lids(const void *a, const void *b)
{
	return (*(struct route_end_port *const *)a)->lid -
	       (*(struct route_end_port *const *)b)->lid;
}

void updown_route_management(const struct switch_graph *switches, struct route_tables *tables)
{
	const struct route_graph *graph = switches->graph;
	struct job job = { switches, tables, xcalloc(graph->num_end_ports, sizeof(*job.ends)), 0 };

	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (graph->end_ports[i].kind != ROUTE_HOST)
			job.ends[job.num_end_ports++] = &graph->end_ports[i];
	qsort(job.ends, job.num_end_ports, sizeof(*job.ends), compare_lids);
	workers_run(howmany(job.num_end_ports, BATCH), (uint64_t)BATCH * switches->num_switches,
		    route_batches, &job);
	free(job.ends);
}
