/* Follows the tables that the switches hold from every host to every LID. */
#include "diag/operator/doctor/routes.h"

#include "fabric/path.h"
#include "util/alloc.h"
#include "util/progress.h"
#include "util/text.h"

/* A place where packets are lost: a port, or port 0 for what is wrong with a table itself. */
struct hole {
	const struct port *at;
	const struct port *from; /* an example */
	struct target to;
	uint64_t host_paths, switch_paths;
};

/* What becomes of one LID's packets at a switch. */
struct fate {
	const struct target *known_for;
	const struct port *lost_at; /* NULL if they arrive, or nobody can tell */
	bool under_way;
};

struct search {
	const struct routes *routes;
	struct fate *fates; /* by node index */
	struct fate **trail;
	struct guid_map holes; /* by the address of the port */
};

static bool sends_data(const struct exam *exam, const struct port *port)
{
	return lid_is_unicast(port->info.lid) && !exam_has_explained(exam, port) &&
	       (!port->num || (port->info.state == PORT_ACTIVE && port->peer &&
			       port->peer->info.state == PORT_ACTIVE));
}

static struct entry_point entry_at(const struct exam *exam, const struct node *node)
{
	struct entry_point entry = { .node = node, .example = node->ports };

	for_each_external_port(port, node)
		if (port->peer && !node_is_switch(port->peer->node) &&
		    !node_is_aggregation(port->peer->node) && sends_data(exam, port->peer) &&
		    !entry.hosts++)
			entry.example = port->peer;
	return entry;
}

static void list_ends(const struct exam *exam, struct routes *routes, bool of_hosts,
		      size_t *capacity)
{
	for_each_node(node, exam->fabric) {
		bool is_host = !node_is_switch(node) && !node_is_aggregation(node);

		if (node_is_switch(node) && of_hosts == !!entry_at(exam, node).hosts)
			routes->entries[routes->num_entries++] = entry_at(exam, node);
		for_each_port(port, node) {
			if (is_host != of_hosts || !is_end_port(port) || !sends_data(exam, port))
				continue;
			for (unsigned i = 0; i < 1U << port->info.lmc; i++) {
				routes->targets =
					xgrow(routes->targets, capacity, routes->num_targets + 1,
					      sizeof(*routes->targets));
				routes->targets[routes->num_targets++] =
					(struct target){ port, port->info.lid + i };
			}
		}
	}
}

/* Where packets are lost that go no further than to the switch @node and out by @exit. */
static const struct port *last_step(const struct routes *routes, const struct node *node,
				    const struct port *exit, const struct port *to)
{
	if (!exit)
		return routes->tables.lfts[node->index] ? node->ports : NULL;
	if (exit == to || (exit->peer == to && exit->info.state == PORT_ACTIVE))
		return NULL;
	/* A node that answers no SMP may forward all the same. */
	return exit->num && !exit->peer && exit->info.state == PORT_ACTIVE ? NULL : exit;
}

static const struct port *follow(struct search *search, const struct node *node,
				 const struct target *to)
{
	const struct port *lost_at;
	size_t length = 0;

	for (;;) {
		struct fate *fate = &search->fates[node->index];
		const struct port *exit;

		if (fate->known_for == to) {
			lost_at = fate->under_way ? node->ports : fate->lost_at;
			break;
		}
		*fate = (struct fate){ .known_for = to, .under_way = true };
		search->trail[length++] = fate;
		exit = routes_exit(search->routes, node, to->lid);
		if (!leads_to_switch(exit)) {
			lost_at = last_step(search->routes, node, exit, to->port);
			break;
		}
		node = exit->peer->node;
	}
	while (length)
		*search->trail[--length] = (struct fate){ .known_for = to, .lost_at = lost_at };
	return lost_at;
}

static void note_loss(struct search *search, const struct port *at, const struct entry_point *from,
		      const struct target *to)
{
	bool to_host = to < search->routes->targets + search->routes->num_host_targets;
	bool beside = to_host && to->port->peer->node == from->node;
	struct hole *hole = guid_map_get(&search->holes, (uintptr_t)at);

	if (from->hosts == beside)
		return;
	if (!hole) {
		hole = xcalloc(1, sizeof(*hole));
		*hole = (struct hole){ .at = at, .from = from->example, .to = *to };
		guid_map_put(&search->holes, (uintptr_t)at, hole);
	}
	if (hole->from == hole->to.port)
		hole->from = hole->from->peer->node->ports;
	*(to_host ? &hole->host_paths : &hole->switch_paths) += from->hosts - beside;
}

static void report_hole(struct exam *exam, struct routes *routes, const struct hole *hole)
{
	json_t *path = path_describe(hole->from, 0, hole->to.port, hole->to.lid, held_tables_entry,
				     &routes->tables);
	uint64_t count = hole->host_paths ? hole->host_paths : hole->switch_paths;
	struct finding *finding = findings_add(
		&exam->report, hole->host_paths ? SEVERITY_ERROR : SEVERITY_WARNING, "unreachable",
		hole->at, "%" PRIu64 " path%s %s lost at %s, such as from %s to %s: %s", count,
		plural(count),
		hole->host_paths ? "between hosts" : "from hosts to the LIDs of switches",
		say_port(hole->at).text, say_node(hole->from->node).text,
		say_node(hole->to.port->node).text,
		json_text_of(json_object_get(path, "forward"), "fault"));

	finding->weight = (double)count;
	finding_advise(finding, UNROUTED_ADVICE);
	json_decref(path);
}

static void check_reach(struct exam *exam, struct routes *routes)
{
	size_t num_nodes = exam->fabric->num_nodes;
	struct search search = { .routes = routes,
				 .fates = xcalloc(num_nodes, sizeof(*search.fates)),
				 .trail = xcalloc(num_nodes, sizeof(*search.trail)) };
	struct progress progress = progress_begin();
	struct hole *hole;

	for (size_t t = 0; t < routes->num_targets; t++) {
		progress_show(&progress, "Following routes: %zu of %zu LIDs", t,
			      routes->num_targets);
		for (size_t e = 0; e < routes->num_host_entries; e++) {
			const struct port *lost_at =
				follow(&search, routes->entries[e].node, &routes->targets[t]);

			if (lost_at)
				note_loss(&search, lost_at, &routes->entries[e],
					  &routes->targets[t]);
		}
	}
	progress_end(&progress);
	for (size_t cursor = 0; (hole = guid_map_next(&search.holes, &cursor));) {
		report_hole(exam, routes, hole);
		free(hole);
	}
	guid_map_clear(&search.holes);
	free(search.fates);
	free(search.trail);
}

void check_routes(struct exam *exam)
{
	struct routes routes = { .entries = xcalloc(exam->fabric->num_nodes,
						    sizeof(*routes.entries)) };
	size_t capacity = 0;

	readback_tables(doctor_of(exam)->session, exam->fabric, &routes.tables);
	for_each_node(node, exam->fabric) {
		struct error why;

		if (!node_is_switch(node) || routes.tables.lfts[node->index])
			continue;
		error_format(&why, "%s did not give its table", say_node(node).text);
		exam_skip(exam, "some routes", why.text);
		break;
	}
	list_ends(exam, &routes, true, &capacity);
	routes.num_host_entries = routes.num_entries;
	routes.num_host_targets = routes.num_targets;
	list_ends(exam, &routes, false, &capacity);
	check_reach(exam, &routes);
	check_credit_loops(exam, &routes);
	held_tables_clear(&routes.tables);
	free(routes.entries);
	free(routes.targets);
}
