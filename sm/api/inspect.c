/* The read-only commands behind weft doctor and weft path. */
#include "sm/api/inspect.h"

#include <stdlib.h>

#include "fabric/link_rate.h"
#include "fabric/path.h"
#include "routing/shared.h"
#include "sm/perf/perf.h"
#include "sm/ports/pkeys.h"
#include "sm/unicast/routes.h"
#include "sm/unicast/table.h"
#include "util/json.h"
#include "util/text.h"

/* Anyone may ask, so the work for one reply is bounded. */
#define MOST_LISTED 5000

static int installed_entry(const struct node *node, unsigned lid, void *arg)
{
	const struct table *table = managed(node) ? managed(node)->table : NULL;
	unsigned num_blocks = lid / LFT_BLOCK_SIZE + 1;
	uint8_t row[LID_UNICAST_MAX + 1];

	if (!table)
		return PATH_ENTRY_UNKNOWN;
	row[lid] = LFT_NO_PORT;
	table_copy(table, row, num_blocks);
	return row[lid];
}

/* It takes two readings to see a rise. */
static bool is_counting(const struct api *api)
{
	return perf_is_running(api->perf) && perf_stats(api->perf)->passes >= 2;
}

static void add_errors(const struct api *api, json_t *way)
{
	json_t *hop;
	size_t i;

	json_array_foreach(json_object_get(way, "hops"), i, hop) {
		uint64_t guid = strtoull(json_text_of(hop, "node_guid"), NULL, 16);
		const struct port *port = &fabric_find_node(subnet_fabric(api->subnet), guid)
						   ->ports[json_number_of(hop, "port")];
		struct hourly_errors near, far;

		perf_hourly_errors(api->perf, perf_port(api->perf, port), &near);
		perf_hourly_errors(api->perf, perf_port(api->perf, port->peer), &far);
		path_add_errors(hop, is_counting(api) ? near.count : NULL, far.count);
	}
}

static json_t *describe_path(struct api *api, const struct port *from, unsigned from_lid,
			     const struct port *to, unsigned to_lid)
{
	json_t *path = path_describe(from, from_lid, to, to_lid, installed_entry, NULL);
	size_t num_from, num_to;
	const uint16_t *from_keys = pkeys_of(from, &num_from), *to_keys = pkeys_of(to, &num_to);
	unsigned sl = 0;

	routing_sl(routes_current(api->routes), from, to, &sl);
	json_set_count(path, "sl", sl);
	path_add_partitions(path, from_keys, num_from, to_keys, num_to);
	add_errors(api, json_object_get(path, "forward"));
	add_errors(api, json_object_get(path, "reverse"));
	json_object_set_new(path, "errors_since", json_string("hour"));
	return path;
}

json_t *inspect_path(struct api *api, const struct port *from, unsigned from_lid,
		     const struct port *to, unsigned to_lid, struct error *err)
{
	if (core_may_write(api->core))
		return describe_path(api, from, from_lid, to, to_lid);
	error_format(err, "this weftd is not the master, so it does not know the routes");
	return NULL;
}

/* The end port whose GUID is the member @name; *@lid is the member @lid_name, or 0. */
static const struct port *named_end(const struct api *api, const json_t *request, const char *name,
				    const char *lid_name, unsigned *lid, struct error *err)
{
	json_int_t wanted = json_number_of(request, lid_name);
	const struct port *port = NULL;
	uint64_t guid;

	if (text_to_number(json_text_of(request, name), UINT64_MAX, &guid))
		port = fabric_find_port(subnet_fabric(api->subnet), guid);
	if (!port) {
		error_format(err, "\"%s\" is not the GUID of a port in the subnet", name);
		return NULL;
	}
	*lid = wanted > port->info.lid && wanted <= port_last_lid(port) ? wanted : 0;
	return port;
}

static json_t *run_path(void *arg, const json_t *request, struct error *err)
{
	struct api *api = arg;
	unsigned from_lid, to_lid;
	const struct port *from = named_end(api, request, "from", "from_lid", &from_lid, err);
	const struct port *to = from ? named_end(api, request, "to", "to_lid", &to_lid, err) : NULL;

	return to ? inspect_path(api, from, from_lid, to, to_lid, err) : NULL;
}

static json_t *port_json(const struct port *port)
{
	return port ? json_pack("{s:o, s:i}", "node_guid", json_guid(port->node->guid), "port",
				port->num) :
		      json_object();
}

static void add_problem(const struct problem *problem, void *list)
{
	json_t *item;

	if (json_array_size(list) == MOST_LISTED)
		return;
	item = port_json(problem->port);
	json_object_set_new(item, "kind", json_string(problem->kind));
	json_object_set_new(item, "message", json_line(problem->line.text));
	json_array_append_new(list, item);
}

static json_t *rate_json(struct link_rate rate)
{
	return json_sprintf("%ux%s", rate.lanes, speed_name(rate.speed));
}

/* The database has each cable's rate, but not what its ports offer. */
static void add_cables_below(const struct fabric *fabric, enum link_offer offer, json_t *list)
{
	for_each_node(node, fabric) {
		for_each_external_port(port, node) {
			const struct port *peer = port->peer;
			struct link_rate active, enabled, supported;
			json_t *item;

			if (!port_stands_for_cable(port))
				continue;
			active = link_rate_active(port);
			enabled = link_rate_best(port, peer, LINK_ENABLED);
			supported = link_rate_best(port, peer, LINK_SUPPORTED);
			if (!link_rate_is_below(active, supported) ||
			    link_rate_is_below(active, enabled) != (offer == LINK_ENABLED))
				continue;
			if (json_array_size(list) == MOST_LISTED)
				return;
			item = port_json(port);
			json_object_set_new(item, "enabled", rate_json(enabled));
			json_object_set_new(item, "supported", rate_json(supported));
			json_array_append_new(list, item);
		}
	}
}

static void add_ports_with_errors(const struct api *api, bool alarming, json_t *list)
{
	for_each_node(node, subnet_fabric(api->subnet)) {
		for_each_external_port(port, node) {
			struct hourly_errors errors;

			if (!perf_port(api->perf, port)->recent ||
			    json_array_size(list) == MOST_LISTED)
				continue;
			perf_hourly_errors(api->perf, perf_port(api->perf, port), &errors);
			if (errors.alarming == alarming && (errors.link_errors || errors.drops))
				json_array_append_new(list, perf_port_json(api->perf, port));
		}
	}
}

static json_t *list_silent_agents(const struct api *api)
{
	json_t *list = json_array();

	for_each_node(node, subnet_fabric(api->subnet)) {
		for_each_external_port(port, node) {
			if (!port->peer || perf_reading(api->perf, port) != READING_SILENT ||
			    json_array_size(list) == MOST_LISTED)
				continue;
			json_array_append_new(list, port_json(end_port_of(port)));
			if (node_is_switch(node))
				break;
		}
	}
	return list;
}

static json_t *run_inspect(void *arg, const json_t *request, struct error *err)
{
	struct api *api = arg;
	json_t *problems = json_array(), *cables = json_array(), *errors = json_array();
	json_t *silent = perf_is_running(api->perf) ? list_silent_agents(api) : json_array();
	size_t longest;

	core_find_problems(api->core, api_status(api).settled, add_problem, problems);
	add_cables_below(subnet_fabric(api->subnet), LINK_ENABLED, cables);
	add_cables_below(subnet_fabric(api->subnet), LINK_SUPPORTED, cables);
	add_ports_with_errors(api, true, errors);
	add_ports_with_errors(api, false, errors);
	longest = MAX(MAX(json_array_size(problems), json_array_size(cables)),
		      MAX(json_array_size(errors), json_array_size(silent)));
	return json_pack("{s:o, s:o, s:b, s:o, s:o, s:b}", "problems", problems, "could_be_faster",
			 cables, "counting", is_counting(api), "errors", errors, "not_answering",
			 silent, "truncated", longest == MOST_LISTED);
}

static const struct control_command commands[] = {
	{ .name = "inspect", .run = run_inspect },
	{ .name = "path", .run = run_path },
	{ 0 },
};

const struct subsystem inspect_subsystem = { .commands = commands };
