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

typedef uint8_t lanes __attribute__((vector_size(WIDTH), aligned(1)));

struct batch_row {
	lanes hops[VECTORS], ports[VECTORS];
};

struct job {
	const struct mesh *mesh;
	struct route_tables *tables;
	const struct route_end **ends; /* by LID, so that a batch writes few cache lines */
	uint32_t num_ends;
};

/* Routes what @sw has no route to yet through its later neighbours, or through its earlier ones. */
VECTORIZED static void relax(const struct mesh *mesh, struct batch_row *rows, uint32_t sw,
			     bool later)
{
	const struct link *links = &mesh->links[mesh->first_link[sw]];
	uint32_t degree = mesh_degree(mesh, sw);

	for (int v = 0; v < VECTORS; v++) {
		lanes best = (lanes){ 0 } + UNREACHED, port = best, take;

		/* Switches start at different links, so that ties do not all end on one. */
		for (uint32_t n = 0, i = degree ? sw % degree : 0; n < degree; n++) {
			const struct link *link = &links[i];
			lanes hops = rows[link->peer].hops[v];

			i = i + 1 < degree ? i + 1 : 0;
			if ((mesh->place[link->peer] > mesh->place[sw]) != later)
				continue;
			take = (lanes)(hops < best);
			best = (hops & take) | (best & ~take);
			port = (link->port & take) | (port & ~take);
		}
		take = (lanes)((rows[sw].hops[v] == UNREACHED) & (best != UNREACHED));
		rows[sw].hops[v] = ((best + 1) & take) | (rows[sw].hops[v] & ~take);
		rows[sw].ports[v] = (port & take) | (rows[sw].ports[v] & ~take);
	}
}

static void route_batch(const struct job *job, struct batch_row *rows,
			const struct route_end *const *ends, uint32_t count)
{
	const struct mesh *mesh = job->mesh;

	memset(rows, UNREACHED, mesh->num_switches * sizeof(*rows));
	for (uint32_t i = 0; i < count; i++) {
		((uint8_t *)rows[ends[i]->sw].hops)[i] = 0;
		((uint8_t *)rows[ends[i]->sw].ports)[i] = ends[i]->port;
	}
	for (uint32_t i = mesh->num_switches; i--;)
		relax(mesh, rows, mesh->order[i], true);
	for (uint32_t i = 0; i < mesh->num_switches; i++)
		relax(mesh, rows, mesh->order[i], false);
	for (uint32_t sw = 0; sw < mesh->num_switches; sw++) {
		const uint8_t *ports = (uint8_t *)rows[sw].ports;
		uint8_t *row = route_row(job->tables, sw);

		for (uint32_t i = 0; i < count; i++)
			for (unsigned alias = 0; alias < route_end_lids(ends[i]); alias++)
				row[ends[i]->lid + alias] = ports[i];
	}
}

static void route_batches(void *arg, uint32_t first, uint32_t end)
{
	const struct job *job = arg;
	struct batch_row *rows = xcalloc(job->mesh->num_switches, sizeof(*rows));

	for (uint32_t at = first * BATCH; at < end * BATCH; at += BATCH)
		route_batch(job, rows, job->ends + at, MIN(BATCH, job->num_ends - at));
	free(rows);
}

static int compare_lids(const void *a, const void *b)
{
	return (*(struct route_end *const *)a)->lid - (*(struct route_end *const *)b)->lid;
}

void updown_route_management(const struct mesh *mesh, struct route_tables *tables)
{
	const struct route_graph *graph = mesh->graph;
	struct job job = { mesh, tables, xcalloc(graph->num_ends, sizeof(*job.ends)), 0 };

	for (uint32_t i = 0; i < graph->num_ends; i++)
		if (graph->ends[i].kind != ROUTE_HOST)
			job.ends[job.num_ends++] = &graph->ends[i];
	qsort(job.ends, job.num_ends, sizeof(*job.ends), compare_lids);
	workers_run(howmany(job.num_ends, BATCH), (uint64_t)BATCH * mesh->num_switches,
		    route_batches, &job);
	free(job.ends);
}
