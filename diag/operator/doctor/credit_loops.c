/*
 * Credit loops in unicast tables. Most routing is safe on one VL, so that is tried first. Engines
 * such as LASH rely on several: then the SA is asked for each route's SL, and the switches for the
 * VL that it gets at each hop.
 */

#include "diag/operator/doctor/routes.h"
#include "diag/operator/doctor/waits.h"
#include "util/alloc.h"
#include "util/progress.h"

#define DATA_VLS 15 /* a packet mapped to the sixteenth is dropped */

/* The master has other things to do. A sample shows whether more than one SL is in use. */
#define PATHS_SAMPLED	 500
#define MOST_PATHS_ASKED 100000

/* The routes from the first entry points to the first targets. */
struct traffic {
	struct exam *exam;
	const struct routes *routes;
	size_t num_entries, num_targets;
	struct guid_map vl_maps; /* by pair of ports: the SL-to-VL table, as on the wire */
};

struct loop_found {
	struct buffer *cycle; /* NULL if there is none */
	size_t length;
	bool by_vl;
	const char *doubt; /* why it may be none after all, or NULL */
};

static struct loop_found take_cycle(struct waits *waits, bool by_vl)
{
	struct loop_found loop = { .by_vl = by_vl };

	loop.cycle = waits_find_cycle(waits, &loop.length);
	waits_free(waits);
	return loop;
}

static struct loop_found search_one_vl(const struct traffic *traffic)
{
	const struct routes *routes = traffic->routes;
	struct waits *waits = waits_create(traffic->exam->fabric, 1);
	unsigned *last_lid = xcalloc(traffic->exam->fabric->num_nodes, sizeof(*last_lid));
	struct progress progress = progress_begin();

	for (size_t t = 0; t < traffic->num_targets; t++) {
		unsigned lid = routes->targets[t].lid;

		progress_show(&progress, "Looking for credit loops: %zu of %zu LIDs", t,
			      traffic->num_targets);
		for (size_t e = 0; e < traffic->num_entries; e++) {
			const struct port *exit = routes_exit(routes, routes->entries[e].node, lid);

			while (leads_to_switch(exit) && last_lid[exit->node->index] != lid) {
				const struct port *next =
					routes_exit(routes, exit->peer->node, lid);

				last_lid[exit->node->index] = lid;
				if (leads_to_switch(next))
					waits_add(waits, (struct buffer){ .port = exit },
						  (struct buffer){ .port = next });
				exit = next;
			}
		}
	}
	progress_end(&progress);
	free(last_lid);
	return take_cycle(waits, false);
}

/* Asks about @count routes, evenly spread. Returns a new array, or NULL if the SA gives none. */
static struct path_question *ask_for_sls(const struct traffic *traffic, size_t count, bool *several)
{
	struct path_question *paths = xcalloc(count, sizeof(*paths));
	size_t total = traffic->num_entries * traffic->num_targets;
	const struct routes *routes = traffic->routes;
	unsigned in_use = 0;
	struct error unused;

	for (size_t i = 0; i < count; i++) {
		/* A prime stride keeps a sample off any one pattern of the wiring. */
		size_t route = count == total ? i : i * UINT64_C(2654435761) % total;

		paths[i].from_lid = routes->entries[route / traffic->num_targets].example->info.lid;
		paths[i].to_lid = routes->targets[route % traffic->num_targets].lid;
	}
	if (!mad_session_ask_paths(doctor_of(traffic->exam)->session,
				   &traffic->exam->fabric->sm_port->info, paths, count, &unused))
		for (size_t i = 0; i < count; i++)
			in_use |= (unsigned)paths[i].found << paths[i].sl;
	*several = in_use & (in_use - 1);
	if (in_use)
		return paths;
	free(paths);
	return NULL;
}

/* A switch without a table of its own has one VL. */
static unsigned vl_of(struct traffic *traffic, const struct port *in, const struct port *out,
		      unsigned sl)
{
	uint64_t key = (uint64_t)out->node->index << 16 | in->num << 8 | out->num;
	uint8_t *map = guid_map_get(&traffic->vl_maps, key);

	if (!map) {
		struct smp_question question =
			readback_question(out, UMAD_SM_ATTR_SLVL_TABLE, in->num << 8 | out->num);

		mad_session_ask(doctor_of(traffic->exam)->session, &question, 1);
		map = xmemdup(question.data, 8);
		guid_map_put(&traffic->vl_maps, key, map);
	}
	return map[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

static void add_route(struct traffic *traffic, struct waits *waits, const struct port *in,
		      const struct path_question *path)
{
	struct buffer previous = { 0 };

	/* A route that circles has repeated itself before the hops run out. */
	for (size_t hops = 0; hops < traffic->routes->num_entries + 2; hops++) {
		struct buffer buffer = { .port = routes_exit(traffic->routes, in->node,
							     path->to_lid) };

		if (!leads_to_switch(buffer.port))
			return;
		buffer.vl = vl_of(traffic, in, buffer.port, path->sl);
		if (buffer.vl == DATA_VLS)
			return;
		if (previous.port)
			waits_add(waits, previous, buffer);
		previous = buffer;
		in = buffer.port->peer;
	}
}

static struct loop_found search_all_vls(struct traffic *traffic, const struct path_question *paths)
{
	struct waits *waits = waits_create(traffic->exam->fabric, DATA_VLS);
	uint8_t *map;

	for (size_t i = 0; i < traffic->num_entries * traffic->num_targets; i++) {
		const struct port *from =
			traffic->routes->entries[i / traffic->num_targets].example;

		if (paths[i].found)
			add_route(traffic, waits, from->num ? from->peer : from, &paths[i]);
	}
	for (size_t cursor = 0; (map = guid_map_next(&traffic->vl_maps, &cursor));)
		free(map);
	guid_map_clear(&traffic->vl_maps);
	return take_cycle(waits, true);
}

static struct loop_found search(struct traffic *traffic)
{
	size_t total = traffic->num_entries * traffic->num_targets;
	struct loop_found loop = search_one_vl(traffic);
	struct path_question *paths;
	bool several;

	if (!loop.cycle)
		return loop;
	paths = ask_for_sls(traffic, MIN(total, PATHS_SAMPLED), &several);
	if (paths && several && total > PATHS_SAMPLED && total <= MOST_PATHS_ASKED) {
		free(paths);
		paths = ask_for_sls(traffic, total, &several);
	}
	if (!paths) {
		loop.doubt = "the master does not say which SLs they use";
	} else if (several) {
		free(loop.cycle);
		loop = (struct loop_found){ 0 };
		if (total <= MOST_PATHS_ASKED)
			loop = search_all_vls(traffic, paths);
		else
			exam_skip(traffic->exam, "credit loops",
				  "the routes use several SLs, and are too many to ask about");
	}
	free(paths);
	return loop;
}

static void report_loop(struct exam *exam, const struct loop_found *loop, bool between_hosts)
{
	struct finding *finding =
		findings_add(&exam->report, between_hosts ? SEVERITY_ERROR : SEVERITY_NOTE,
			     "credit_loop", NULL, "%s form a credit loop over %zu cables:",
			     between_hosts ? "routes between hosts" :
					     "routes to and from the switches' own LIDs",
			     loop->length);

	for (size_t i = 0; i < loop->length; i++) {
		finding_involve(finding, loop->cycle[i].port);
		finding_append(finding, " %s", say_port(loop->cycle[i].port).text);
		if (loop->by_vl)
			finding_append(finding, " on VL %u", loop->cycle[i].vl);
		finding_append(finding, " ->");
	}
	finding_append(finding, " %s", say_node(loop->cycle[0].port->node).text);
	if (loop->doubt)
		finding_append(finding, "; one VL is assumed, since %s", loop->doubt);
	finding_advise(
		finding,
		"%s Use a routing engine that avoids loops: auto in weftd, or nue in OpenSM.",
		between_hosts ? "Under load these links can deadlock." :
				"Only heavy management traffic can fill it.");
}

void check_credit_loops(struct exam *exam, const struct routes *routes)
{
	struct traffic traffic = { .exam = exam,
				   .routes = routes,
				   .num_entries = routes->num_host_entries,
				   .num_targets = routes->num_host_targets };
	size_t skipped = json_array_size(doctor_of(exam)->unchecked);
	struct loop_found loop = search(&traffic);
	bool between_hosts = loop.cycle;

	if (!loop.cycle && json_array_size(doctor_of(exam)->unchecked) == skipped) {
		traffic.num_entries = routes->num_entries;
		traffic.num_targets = routes->num_targets;
		loop = search(&traffic);
	}
	if (loop.cycle)
		report_loop(exam, &loop, between_hosts);
	free(loop.cycle);
}
