/* The map's routes that answer from the model, so that they show the fabric as it is now. */
#include "sm/api/http/map.h"

#include <inttypes.h>

#include "fabric/link_rate.h"
#include "fabric/resolve.h"
#include "sm/api/api.h"
#include "sm/api/inspect.h"
#include "sm/perf/perf.h"
#include "sm/unicast/quarantine.h"
#include "util/json.h"

enum walk {
	WALK_NODES,
	WALK_LINKS,
	WALK_END,
};

/* The same answer as on the socket that anyone may use. */
static void serve_command(struct api *api, struct exchange *exchange, const char *command)
{
	json_t *request = json_pack("{s:s}", "command", command);
	json_t *reply = api_execute(api, request, false, NULL);

	if (json_object_get(reply, "error"))
		http_refuse(exchange, HTTP_SERVUNAVAIL, "%s", json_text_of(reply, "error"));
	else
		http_reply_json(exchange, json_incref(reply));
	json_decref(reply);
	json_decref(request);
}

void map_serve_status(struct api *api, struct exchange *exchange)
{
	serve_command(api, exchange, "status");
}

void map_serve_top(struct api *api, struct exchange *exchange)
{
	serve_command(api, exchange, "top");
}

static bool has_errors(const struct api *api, const struct port *port)
{
	struct hourly_errors errors;

	perf_hourly_errors(api->perf, perf_port(api->perf, port), &errors);
	return errors.alarming;
}

/* The worst that can be said of @port's cable. */
static const char *condition_of(const struct api *api, const struct port *port)
{
	const struct port *peer = port->peer;

	if (port->info.state != PORT_ACTIVE || peer->info.state != PORT_ACTIVE)
		return "inactive";
	if (quarantine_holds(api->routes, port))
		return "quarantined";
	if (has_errors(api, port) || has_errors(api, peer))
		return "errors";
	if (link_rate_is_below(link_rate_active(port), link_rate_best(port, peer, LINK_ENABLED)))
		return "slow";
	if (routes_is_drained(api->routes, port) || routes_is_drained(api->routes, peer))
		return "drained";
	return "ok";
}

/* Of the busier direction. Either end knows both, so one that is not read leaves no gap. */
static unsigned percent_of(const struct api *api, const struct port *port)
{
	const struct port_rates *near = &perf_port(api->perf, port)->rates;
	const struct port_rates *far = &perf_port(api->perf, port->peer)->rates;
	double gbps = MAX(MAX(near->xmit_gbps, near->rcv_gbps), MAX(far->xmit_gbps, far->rcv_gbps));
	double capacity = perf_data_gbps(port);

	return capacity > 0 ? (unsigned)MIN(100 * gbps / capacity + 0.5, 100) : 0;
}

static json_t *node_json(const struct node *node)
{
	json_t *lids = json_array();

	for_each_port(port, node)
		if (is_end_port(port) && port->info.lid)
			json_array_append_new(lids, json_integer(port->info.lid));
	return json_pack("{s:o, s:s, s:s, s:o, s:b}", "guid", json_guid(node->guid), "name",
			 node->name, "type",
			 node_is_aggregation(node) ? "aggregation" : node_type_name(node->type),
			 "lids", lids, "silent", discovery_is_failing(node));
}

static int append(const char *text, size_t size, void *out)
{
	return evbuffer_add(out, text, size);
}

static bool begin_walk(struct api *api, unsigned number, struct evbuffer *out)
{
	static const char *const joints[] = {
		[WALK_NODES] = "{\"nodes\":[", [WALK_LINKS] = "],\"links\":[", [WALK_END] = "]}"
	};

	evbuffer_add_printf(out, "%s", joints[number]);
	return number != WALK_END;
}

static void write_links(const struct api *api, const struct node *node, bool first,
			struct evbuffer *out)
{
	for_each_external_port(port, node) {
		const struct port *peer = port->peer;

		if (!peer || peer->node->guid < node->guid ||
		    (peer->node == node && peer->num < port->num))
			continue;
		evbuffer_add_printf(out,
				    "%s[\"0x%016" PRIx64 "\",%u,\"0x%016" PRIx64 "\",%u,\"%s\",%u]",
				    first ? "" : ",", node->guid, port->num, peer->node->guid,
				    peer->num, condition_of(api, port), percent_of(api, port));
		first = false;
	}
}

static void write_node(struct api *api, unsigned number, const struct node *node, bool first,
		       struct evbuffer *out)
{
	json_t *object;

	if (number == WALK_LINKS) {
		write_links(api, node, first, out);
		return;
	}
	object = node_json(node);
	evbuffer_add(out, ",", !first);
	json_dump_callback(object, append, out, JSON_COMPACT);
	json_decref(object);
}

void map_serve_fabric(struct api *api, struct exchange *exchange)
{
	static const struct http_stream stream = { HTTP_JSON, begin_walk, write_node };

	http_reply_stream(exchange, &stream);
}

static json_t *port_json(const struct api *api, const struct port *port)
{
	json_t *object = perf_port_json(api->perf, port), *totals = json_object();
	uint64_t total;

	for (int i = 0; i < NUM_COUNTERS; i++)
		if (tally_packed_total(perf_port(api->perf, port)->tally, i, &total))
			json_set_count(totals, counter_info[i].name, counter_in_units(i, total));
	json_object_set_new(object, "totals", totals);
	json_object_set_new(object, "phys_state",
			    json_string(phys_state_name(port->info.phys_state)));
	json_object_set_new(object, "condition",
			    json_line(port->peer ? condition_of(api, port) : NULL));
	json_object_set_new(
		object, "rate",
		json_line(port->peer ? link_rate_label(link_rate_active(port)).text : NULL));
	return object;
}

void map_serve_node(struct api *api, struct exchange *exchange)
{
	const char *name = http_parameter(exchange, "name");
	struct referent found;
	json_t *object, *ports;
	struct error err;

	if (!name) {
		http_refuse(exchange, HTTP_BADREQUEST, "give name=, a node's name, LID or GUID");
		return;
	}
	if (fabric_resolve(subnet_fabric(api->subnet), name, &found, &err)) {
		http_refuse(exchange, HTTP_NOTFOUND, "%s", err.text);
		return;
	}
	object = node_json(found.node);
	ports = json_array();
	for_each_external_port(port, found.node)
		json_array_append_new(ports, port_json(api, port));
	json_object_set_new(object, "ports", ports);
	http_reply_json(exchange, object);
}

void map_serve_path(struct api *api, struct exchange *exchange)
{
	const char *from_name = http_parameter(exchange, "from");
	const char *to_name = http_parameter(exchange, "to");
	const struct port *from, *to;
	struct error err;
	json_t *path;

	if (!from_name || !to_name) {
		http_refuse(exchange, HTTP_BADREQUEST,
			    "give from= and to=, each a name, LID or GUID");
		return;
	}
	from = fabric_resolve_end_port(subnet_fabric(api->subnet), from_name, &err);
	to = from ? fabric_resolve_end_port(subnet_fabric(api->subnet), to_name, &err) : NULL;
	path = to ? inspect_path(api, from, 0, to, 0, &err) : NULL;
	if (path)
		http_reply_json(exchange, path);
	else
		http_refuse(exchange, to ? HTTP_SERVUNAVAIL : HTTP_NOTFOUND, "%s", err.text);
}
