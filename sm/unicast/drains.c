/*
 * The list of drains, which follows the policy. It is also stored and replicated by itself, since
 * that is how managers of release 0.1.0 have it. That list counts until it is part of a policy.
 */
#include "sm/unicast/drains.h"

#include <string.h>

#include "fabric/resolve.h"
#include "routing/report/forecast.h"
#include "sm/policy/keeper.h"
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
	struct cable *list;
	size_t count;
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
	drains->count = count;
	index_drains(drains);
	return true;
}

static bool follows_policy(const struct routes *routes)
{
	return keeper_latest(routes->keeper) && keeper_doubt(routes->keeper) != DOUBT_FOREIGN;
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct routes *routes = arg;

	if (follows_policy(routes))
		return 0;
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

/* Its name in the policy, whichever end it was asked for by. */
static struct line key_of(const struct cable *drain)
{
	const struct cable_end *a = &drain->ends[0], *b = &drain->ends[1];
	const struct cable_end *end =
		b->guid && (b->guid < a->guid || (b->guid == a->guid && b->port < a->port)) ? b : a;
	struct line key = { "" };

	line_format(&key, "0x%016" PRIx64 ":%u", end->guid, end->port);
	return key;
}

static void announce(const struct routes *routes, const struct cable *drain, bool is_new)
{
	const struct fabric *fabric = subnet_fabric(routes->subnet);

	journal(routes->core, LOG_INFO, is_new ? "drained" : "undrained",
		cable_end_find(&drain->ends[0], fabric), cable_end_find(&drain->ends[1], fabric),
		is_new ? "moving routes off %s, on request" :
			 "%s may carry routes again, on request",
		cable_label(drain).text);
}

/* Returns whether the list has changed. */
static bool take_list(struct routes *routes, const struct policy *policy)
{
	json_t *listed = json_object_get(policy->items, POLICY_DRAINS), *json;
	struct cable *list = xcalloc(json_object_size(listed) + 1, sizeof(*list));
	bool announces = core_may_write(routes->core);
	struct drains *drains = routes->drains;
	size_t count = 0, kept;
	bool is_same;
	const char *key;

	for (size_t i = 0; i < drains->count; i++)
		if (json_object_get(listed, key_of(&drains->list[i]).text) &&
		    count < json_object_size(listed))
			list[count++] = drains->list[i];
		else if (announces)
			announce(routes, &drains->list[i], false);
	kept = count;
	json_object_foreach(listed, key, json) {
		struct cable drain = cable_from_json(json);
		const struct cable *known =
			drain_at(drains, drain.ends[0].guid, drain.ends[0].port);

		if (count == json_object_size(listed) || !drain.ends[0].guid ||
		    (known && !strcmp(key_of(known).text, key)))
			continue;
		list[count++] = drain;
		if (announces)
			announce(routes, &drain, true);
	}
	is_same = kept == count && count == drains->count;
	free(drains->list);
	drains->list = list;
	drains->count = count;
	index_drains(drains);
	return !is_same;
}

void drains_follow(struct routes *routes, const struct policy *policy)
{
	if (take_list(routes, policy))
		commit(routes);
}

json_t *routes_drains_patch(const struct routes *routes)
{
	const struct policy *policy = keeper_latest(routes->keeper);
	json_t *listed = policy ? json_object_get(policy->items, POLICY_DRAINS) : NULL;
	json_t *patch = json_object(), *json;
	const char *key;

	json_object_foreach(listed, key, json)
		json_object_set_new(patch, key, json_null());
	for (const struct cable *drain = routes->drains->list;
	     drain && drain < routes->drains->list + routes->drains->count; drain++)
		if (json_object_del(patch, key_of(drain).text))
			json_object_set_new(patch, key_of(drain).text, cable_json(drain));
	return json_pack("{s:o}", POLICY_DRAINS, patch);
}

static struct deferred_reply *change_policy(const struct routes *routes, const json_t *request,
					    const struct cable *drain, bool is_drained,
					    struct error *err)
{
	struct policy_edit edit = {
		.patch = json_pack("{s:{s:o}}", POLICY_DRAINS, key_of(drain).text,
				   is_drained ? cable_json(drain) : json_null()),
		.rank = RANK_ACT,
		.who = request_author(request),
		.reply = cable_json(drain),
	};

	line_format(&edit.what, "%s drain of %s", is_drained ? "a" : "the end of the",
		    cable_label(drain).text);
	return keeper_edit(routes->keeper, &edit, err);
}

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

struct deferred_reply *drains_add(void *arg, const json_t *request, struct error *err)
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
		return change_policy(routes, request, known, true, err);
	if (drains->count >= MAX_DRAINS) {
		error_format(err, "at most %d cables and switches can be drained", MAX_DRAINS);
		return NULL;
	}
	if (!json_flag_of(request, "force") && check_harmless(routes, &drain, err))
		return NULL;
	return change_policy(routes, request, &drain, true, err);
}

/* The nodes at the ends of the drains, with the names that they had then. */
static struct fabric *recorded_nodes(const struct drains *drains)
{
	struct fabric *recorded = fabric_create();

	for (size_t i = 0; i < 2 * drains->count; i++) {
		const struct cable_end *end = &drains->list[i / 2].ends[i % 2];

		if (end->guid && !fabric_find_node(recorded, end->guid))
			node_set_description(
				fabric_add_node(recorded, end->guid, NODE_SWITCH, NODE_MAX_PORTS),
				end->name);
	}
	return recorded;
}

/*
 * What is drained is often switched off or replaced, so @word is looked up among the drains
 * themselves. @err changes only if it fits several.
 */
static struct cable *find_by_record(const struct drains *drains, const char *word,
				    struct error *err)
{
	struct fabric *recorded = recorded_nodes(drains);
	struct cable *drain = NULL;
	const struct node *owner = NULL;
	struct error ignored;
	size_t count;
	struct referent *found = fabric_resolve_all(recorded, word, &count, &ignored);

	for (const struct referent *each = found; found && each < found + count; each++) {
		struct cable *fitting =
			drain_at(drains, each->node->guid, each->port ? each->port->num : 0);

		if (!fitting || fitting == drain)
			continue;
		if (drain) {
			error_format(
				err,
				"\"%.64s\" fits the drains of both %s and %s; use the GUID of one",
				word, node_label(owner).text, node_label(each->node).text);
			drain = NULL;
			break;
		}
		drain = fitting;
		owner = each->node;
	}
	free(found);
	fabric_destroy(recorded);
	return drain;
}

static struct cable *find_by_port(const struct drains *drains, const struct port *port,
				  struct error *err)
{
	struct cable *drain = drain_at(drains, port->node->guid, port->num);

	if (!drain && port->num)
		drain = drain_at(drains, port->peer->node->guid, port->peer->num);
	if (!drain)
		error_format(err, "%s has no drain of its own; weft drain lists those there are",
			     port->num ? port_label(port).text : node_label(port->node).text);
	return drain;
}

static struct cable *find_drain(struct routes *routes, const json_t *request, struct error *err)
{
	const struct port *port = routes_find_target(routes, request, err);
	struct cable *drain = port ? find_by_port(routes->drains, port, err) : NULL;

	if (drain || !core_may_write(routes->core))
		return drain;
	return find_by_record(routes->drains, json_text_of(request, "target"), err);
}

struct deferred_reply *drains_remove(void *arg, const json_t *request, struct error *err)
{
	struct routes *routes = arg;
	const struct cable *drain = find_drain(routes, request, err);

	return drain ? change_policy(routes, request, drain, false, err) : NULL;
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

void drains_create(struct routes *routes)
{
	struct blob_record stored = store_load_blob(routes->core->store, BLOB);
	struct drains *drains = xcalloc(1, sizeof(*drains));

	routes->drains = drains;
	if (follows_policy(routes))
		take_list(routes, keeper_latest(routes->keeper));
	else if (stored.data &&
		 !load(drains, &(struct unpacker){ stored.data, stored.size, false }))
		log_warning("the stored list of drains is damaged, so nothing is drained");
	free(stored.data);
	core_register_section(routes->core, &drains_section, routes);
}

void drains_destroy(struct drains *drains)
{
	guid_map_clear(&drains->by_end);
	free(drains->list);
	free(drains);
}
