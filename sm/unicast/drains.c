/* The list of drains: changed on request, stored, and copied to standbys. */
#include "sm/unicast/drains.h"

#include <string.h>

#include "fabric/resolve.h"
#include "routing/report/forecast.h"
#include "sm/unicast/cable.h"
#include "sm/unicast/private.h"
#include "sm/unicast/routes.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#define BLOB "drains"

#define MAX_DRAINS  10000
#define HOSTS_NAMED 3

struct drains {
	struct cable *list; /* in the order in which they were asked for */
	size_t count, capacity;
	struct guid_map by_end; /* points into the list */
	uint64_t changes;
};

static void index_drains(struct drains *drains)
{
	guid_map_clear(&drains->by_end);
	for (struct cable *drain = drains->list; drain && drain < drains->list + drains->count;
	     drain++)
		for (const struct cable_end *end = drain->ends; end < drain->ends + 2; end++)
			if (end->guid)
				guid_map_put(&drains->by_end, cable_end_key(end->guid, end->port),
					     drain);
}

static struct cable *drain_at(const struct drains *drains, uint64_t guid, unsigned port)
{
	return guid_map_get(&drains->by_end, cable_end_key(guid, port));
}

bool drains_cover(const struct drains *drains, const struct port *port)
{
	return drains->count && (drain_at(drains, port->node->guid, port->num) ||
				 drain_at(drains, port->node->guid, 0));
}

static void export(void *arg, struct packer *out)
{
	struct routes *routes = arg;

	pack_number(out, routes->drains->count, 2);
	for (size_t i = 0; i < routes->drains->count; i++)
		cable_pack(out, &routes->drains->list[i]);
}

static void commit(struct routes *routes)
{
	struct packer out = { 0 };

	export(routes, &out);
	store_put_blob(routes->core->store, BLOB, out.data, out.size);
	free(out.data);
	index_drains(routes->drains);
	routes->drains->changes++;
	routes_request(routes, 0);
	core_post(routes->core, CHANGE_STATUS);
}

static bool load(struct drains *drains, struct unpacker *in)
{
	size_t count = unpack_number(in, 2);
	struct cable *list = xcalloc(count, sizeof(*list));

	for (size_t i = 0; i < count; i++)
		cable_unpack(in, &list[i]);
	if (in->failed) {
		free(list);
		return false;
	}
	free(drains->list);
	drains->list = list;
	drains->count = drains->capacity = count;
	index_drains(drains);
	return true;
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct routes *routes = arg;

	if (!load(routes->drains, in))
		return error_set(err, "the list of drains is damaged");
	commit(routes);
	return 0;
}

static uint64_t changes(void *arg)
{
	struct routes *routes = arg;

	return routes->drains->changes;
}

static const struct replicated_section drains_section = {
	.name = BLOB,
	.changes = changes,
	.export = export,
	.import = import,
};

/* The hosts that have no way but through @drain. Marks their end ports unless @marks is NULL. */
static uint32_t count_dependents(const struct route_graph *graph, const struct cable *drain,
				 bool *marks)
{
	for (const struct cable_end *end = drain->ends; end < drain->ends + 2; end++) {
		int sw = route_graph_find_switch(graph, end->guid);

		if (sw != ROUTE_NONE && end->port <= graph->switches[sw].num_ports)
			return route_cut_off(graph, sw, end->port, marks);
	}
	return 0;
}

static void explain_refusal(const struct route_graph *graph, const bool *marks,
			    const struct cable *drain, struct error *err)
{
	uint32_t *hosts = xcalloc(graph->num_end_ports, sizeof(*hosts)), count = 0;
	char names[HOSTS_NAMED * 36] = "";

	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		if (marks[i] && graph->end_ports[i].kind == ROUTE_HOST &&
		    !graph->end_ports[i].absent)
			hosts[count++] = i;
	route_sort_end_ports_by_name(graph, hosts, count);
	for (uint32_t i = 0; i < MIN(count, HOSTS_NAMED); i++)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%.32s",
			 i ? ", " : "", graph->end_ports[hosts[i]].name);
	error_format(
		err,
		"%u host%s (%s%s) would have no other sound path without %s; --force drains it all the same",
		count, plural(count), names, count > HOSTS_NAMED ? ", ..." : "",
		cable_label(drain).text);
	free(hosts);
}

static int check_harmless(struct routes *routes, const struct cable *drain, struct error *err)
{
	struct route_graph *graph = routes_graph_build(routes, NULL);
	bool *marks = xcalloc(graph->num_end_ports, sizeof(*marks));
	uint32_t count = count_dependents(graph, drain, marks);

	if (count)
		explain_refusal(graph, marks, drain, err);
	free(marks);
	route_graph_free(graph);
	return count ? -1 : 0;
}

json_t *drains_add(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	const struct port *port = routes_find_target(routes, request, err);
	struct drains *drains = routes->drains;
	const struct cable *known;
	struct cable drain;

	if (!port)
		return NULL;
	drain = cable_between(port, port->num ? port->peer : NULL);
	known = drain_at(drains, port->node->guid, port->num);
	if (known)
		return cable_json(known);
	if (drains->count >= MAX_DRAINS) {
		error_format(err, "at most %d cables and switches can be drained", MAX_DRAINS);
		return NULL;
	}
	if (!json_flag_of(request, "force") && check_harmless(routes, &drain, err))
		return NULL;
	drains->list = xgrow(drains->list, &drains->capacity, drains->count + 1, sizeof(drain));
	drains->list[drains->count++] = drain;
	journal(routes->core, LOG_INFO, "drained", port, port->num ? port->peer : NULL,
		"moving routes off %s, on request", cable_label(&drain).text);
	commit(routes);
	return cable_json(&drain);
}

/* What is drained is often switched off, so @word is looked up among the drains themselves. */
static struct cable *find_by_record(const struct drains *drains, const char *word)
{
	struct fabric *recorded = fabric_create();
	struct referent referent;
	struct cable *drain = NULL;
	struct error ignored;

	for (size_t i = 0; i < 2 * drains->count; i++) {
		const struct cable_end *end = &drains->list[i / 2].ends[i % 2];

		if (end->guid && !fabric_find_node(recorded, end->guid))
			node_set_description(
				fabric_add_node(recorded, end->guid, NODE_SWITCH, NODE_MAX_PORTS),
				end->name);
	}
	if (!fabric_resolve(recorded, word, &referent, &ignored))
		drain = drain_at(drains, referent.node->guid,
				 referent.port ? referent.port->num : 0);
	fabric_destroy(recorded);
	return drain;
}

static struct cable *find_drain(struct routes *routes, const json_t *request, struct error *err)
{
	const struct port *port = routes_find_target(routes, request, err);
	const char *word = json_text_of(request, "target");
	struct cable *drain;

	if (!port)
		return core_may_write(routes->core) ? find_by_record(routes->drains, word) : NULL;
	drain = drain_at(routes->drains, port->node->guid, port->num);
	if (!drain && port->num)
		drain = drain_at(routes->drains, port->peer->node->guid, port->peer->num);
	if (!drain)
		error_format(err, "%s has no drain of its own; weft drain lists those there are",
			     port->num ? port_label(port).text : node_label(port->node).text);
	return drain;
}

json_t *drains_remove(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	struct cable *drain = find_drain(routes, request, err);
	struct drains *drains = routes->drains;
	json_t *reply;

	if (!drain)
		return NULL;
	reply = cable_json(drain);
	journal(routes->core, LOG_INFO, "undrained",
		cable_end_find(&drain->ends[0], subnet_fabric(routes->subnet)),
		cable_end_find(&drain->ends[1], subnet_fabric(routes->subnet)),
		"%s may carry routes again, on request", cable_label(drain).text);
	drains->count--;
	memmove(drain, drain + 1, (drains->list + drains->count - drain) * sizeof(*drain));
	commit(routes);
	return reply;
}

/* Whether any cable of @drain is in @graph, which spares most drains a search. */
static bool is_in_graph(const struct route_graph *graph, const struct cable *drain)
{
	int sw = route_graph_find_switch(graph, drain->ends[0].guid);

	if (!drain->ends[0].port)
		return sw != ROUTE_NONE;
	return sw == ROUTE_NONE ||
	       route_graph_find_switch(graph, drain->ends[1].guid) == ROUTE_NONE ||
	       route_next_switch(graph, sw, drain->ends[0].port) != ROUTE_NONE;
}

/* @graph is NULL while the switches do not hold all of the latest routing. */
static void describe(const struct route_graph *graph, const char *unfinished,
		     const struct cable *drain, json_t *status)
{
	uint32_t hosts =
		graph && is_in_graph(graph, drain) ? count_dependents(graph, drain, NULL) : 0;
	json_t *item = cable_json(drain), *warning;

	json_object_set_new(item, "state",
			    json_string(!graph ? unfinished :
					hosts  ? "needed" :
						 "drained"));
	json_set_count(item, "dependent_hosts", hosts);
	json_array_append_new(json_object_get(status, "drained"), item);
	if (hosts)
		warning = json_sprintf("%s is drained, but in use as the last path to %u host%s",
				       cable_label(drain).text, hosts, plural(hosts));
	else
		warning = json_sprintf("%s is %s", cable_label(drain).text,
				       graph ? "drained" : "being drained");
	json_object_set(item, "warning", warning);
	json_array_append_new(json_object_get(status, "warnings"), warning);
}

void drains_describe(const struct routes *routes, json_t *status)
{
	bool idle =
		core_may_write(routes->core) && routes_current(routes) && routes_are_idle(routes);
	struct route_graph *graph = NULL;

	json_object_set_new(status, "drained", json_array());
	if (!core_may_write(routes->core) && routes->drains->count) {
		for (size_t i = 0; i < routes->drains->count; i++)
			json_array_append_new(json_object_get(status, "drained"),
					      cable_json(&routes->drains->list[i]));
		return;
	}
	/* Unlike the routing's graph, a new one knows which hosts are there now. */
	if (routes->drains->count && idle && routes_are_whole(routes))
		graph = routes_graph_build(routes, NULL);
	for (size_t i = 0; i < routes->drains->count; i++)
		describe(graph, idle ? "stalled" : "draining", &routes->drains->list[i], status);
	route_graph_free(graph);
}

struct drains *drains_create(struct routes *routes)
{
	struct blob_record stored = store_load_blob(routes->core->store, BLOB);
	struct drains *drains = xcalloc(1, sizeof(*drains));

	if (stored.data && !load(drains, &(struct unpacker){ stored.data, stored.size, false }))
		log_warning("the stored list of drains is damaged, so nothing is drained");
	free(stored.data);
	core_register_section(routes->core, &drains_section, routes);
	return drains;
}

void drains_destroy(struct drains *drains)
{
	guid_map_clear(&drains->by_end);
	free(drains->list);
	free(drains);
}
