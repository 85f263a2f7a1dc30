/* The read-only commands behind weft doctor and weft path. */
#include "sm/api/inspect.h"

#include <stdlib.h>

#include "fabric/health/between.h"
#include "routing/shared.h"
#include "sm/health/readback.h"
#include "sm/ports/pkeys.h"
#include "sm/unicast/routes.h"
#include "sm/unicast/table.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"
#include "util/when.h"

/* Anyone may ask, so the work for one reply is bounded. */
#define MOST_BETWEEN 4096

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

static void add_partitions(const struct api *api, json_t *path, const struct port *from,
			   const struct port *to)
{
	const struct readback *readback = health_readback(api->health);
	size_t num_from, num_to;
	const uint16_t *from_keys =
		readback ? readback_keys(readback, from, &num_from) : pkeys_of(from, &num_from);
	const uint16_t *to_keys =
		readback ? readback_keys(readback, to, &num_to) : pkeys_of(to, &num_to);

	if (readback && (!from_keys || !to_keys))
		return;
	path_add_partitions(path, from_keys, num_from, to_keys, num_to);
	if (readback && num_from && num_to)
		path_add_index0(path, from_keys[0], to_keys[0]);
	else if (!readback && pkeys_blocks_known(from) && pkeys_blocks_known(to))
		path_add_index0(path, pkeys_entry(from, 0), pkeys_entry(to, 0));
}

static json_t *describe_path(struct api *api, const struct port *from, unsigned from_lid,
			     const struct port *to, unsigned to_lid)
{
	struct readback *readback = health_readback(api->health);
	json_t *path = path_describe(from, from_lid, to, to_lid,
				     readback ? readback_route : installed_entry, readback);
	unsigned sl = 0;

	routing_sl(routes_current(api->routes), from, to, &sl);
	json_object_set_new(path, "sl", readback ? json_null() : json_integer(sl));
	if (readback)
		json_object_set_new(path, "tables_read", when_to_json(readback_time_ms(readback)));
	add_partitions(api, path, from, to);
	add_errors(api, json_object_get(path, "forward"));
	add_errors(api, json_object_get(path, "reverse"));
	json_object_set_new(path, "errors_since", json_string("hour"));
	return path;
}

static int check_routes_known(const struct api *api, struct error *err)
{
	if (!core_may_monitor(api->core))
		return error_set(err,
				 "this weftd is not the master, so it does not know the routes");
	if (health_readback(api->health) && !readback_time_ms(health_readback(api->health)))
		return error_set(
			err,
			"this weftd is still reading the routes from the switches; try again soon");
	return 0;
}

json_t *inspect_path(struct api *api, const struct port *from, unsigned from_lid,
		     const struct port *to, unsigned to_lid, struct error *err)
{
	return check_routes_known(api, err) ? NULL : describe_path(api, from, from_lid, to, to_lid);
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
		error_format(err, "no port in the subnet has the GUID \"%.40s\"",
			     json_text_of(request, name));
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

/* The tables of each switch by its index in the model, so that a long walk searches for none. */
struct indexed_tables {
	const uint8_t **lfts;
	unsigned top_lid;
};

static int indexed_entry(const struct node *node, unsigned lid, void *arg)
{
	const struct indexed_tables *tables = arg;

	return tables->lfts[node->index] && lid <= tables->top_lid ?
		       tables->lfts[node->index][lid] :
		       PATH_ENTRY_UNKNOWN;
}

static struct indexed_tables index_tables(const struct api *api)
{
	const struct routing *routing = routes_current(api->routes);
	const struct fabric *fabric = subnet_fabric(api->subnet);
	struct indexed_tables tables = { xcalloc(fabric->num_nodes, sizeof(*tables.lfts)),
					 routing ? routing->graph->top_lid : 0 };

	for_each_node(node, fabric) {
		int sw = routing ? route_graph_find_switch(routing->graph, node->guid) : ROUTE_NONE;

		if (sw != ROUTE_NONE)
			tables.lfts[node->index] = route_lft(routing->result->tables, sw);
	}
	return tables;
}

/* Each port with the first and with the next, which is how a job starts and what a ring needs. */
static json_t *find_strangers(const struct api *api, const struct port **ports, size_t count)
{
	for (size_t i = 2; i < 2 * count; i++) {
		const struct port *from = ports[i % 2 ? i / 2 - 1 : 0], *to = ports[i / 2];
		json_t *path =
			json_pack("{s:{s:s}, s:{s:s}, s:b, s:n}", "from", "node", from->node->name,
				  "to", "node", to->node->name, "reachable", true, "problem");
		json_t *words = NULL;

		add_partitions(api, path, from, to);
		if (*json_text_of(path, "problem"))
			words = json_sprintf("\"%s\" and \"%s\" cannot talk: %s", from->node->name,
					     to->node->name, json_text_of(path, "problem"));
		json_decref(path);
		if (words)
			return words;
	}
	return json_null();
}

static json_t *describe_between(const struct api *api, const struct port **ports, size_t count)
{
	const struct fabric *fabric = subnet_fabric(api->subnet);
	struct indexed_tables tables = index_tables(api);
	struct readback *readback = health_readback(api->health);
	path_lookup *lookup = readback ? readback_route : indexed_entry;
	void *arg = readback ? (void *)readback : &tables;
	json_t *exits = json_array(), *reply;
	struct between between;

	between_walk(&between, fabric, ports, count, lookup, arg);
	for_each_node(node, fabric)
		for_each_external_port(port, node)
			if (between_uses(&between, port))
				json_array_append_new(
					exits,
					json_pack("{s:o, s:i, s:f, s:f}", "node_guid",
						  json_guid(node->guid), "port", port->num, "load",
						  perf_load(port, perf_port(api->perf, port)),
						  "wait_per_second",
						  (double)perf_port(api->perf, port)
							  ->rates.wait_per_second));
	reply = json_pack(
		"{s:o, s:o, s:o, s:b}", "exits", exits, "lost",
		json_line(between.lost ? between_explain(&between, lookup, arg).text : NULL),
		"strangers", find_strangers(api, ports, count), "counting", is_counting(api));
	between_clear(&between);
	free(tables.lfts);
	return reply;
}

static json_t *run_between(void *arg, const json_t *request, struct error *err)
{
	const json_t *guids = json_object_get(request, "ports"), *guid;
	const struct port **ports;
	struct api *api = arg;
	size_t count = 0, i;
	json_t *reply;

	if (check_routes_known(api, err))
		return NULL;
	if (json_array_size(guids) > MOST_BETWEEN) {
		error_format(err, "the routes between at most %d ports can be followed at once",
			     MOST_BETWEEN);
		return NULL;
	}
	ports = xcalloc(json_array_size(guids) + 1, sizeof(*ports));
	json_array_foreach(guids, i, guid) {
		ports[count] =
			json_is_string(guid) ?
				fabric_find_port(subnet_fabric(api->subnet),
						 strtoull(json_string_value(guid), NULL, 16)) :
				NULL;
		count += ports[count] && ports[count]->peer &&
			 (managed(ports[count]->node) || health_readback(api->health));
	}
	reply = describe_between(api, ports, count);
	free(ports);
	return reply;
}

static const struct control_command commands[] = {
	{ .name = "between", .run = run_between },
	{ .name = "path", .run = run_path },
	{ 0 },
};

const struct subsystem inspect_subsystem = { .commands = commands };
