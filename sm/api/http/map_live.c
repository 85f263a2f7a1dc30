/* The map's routes that answer from the model, so that they show the fabric as it is now. */
#include "sm/api/http/map.h"

#include <inttypes.h>
#include <string.h>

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
		http_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "%s",
			    json_text_of(reply, "error"));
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

/* Of what @port sends, or -1. Either end knows it, so one that is not read leaves no gap. */
static int percent_sent(const struct api *api, const struct port *port)
{
	const struct port_rates *near = &perf_port(api->perf, port)->rates;
	const struct port_rates *far = &perf_port(api->perf, port->peer)->rates;
	double gbps = near->known ? near->xmit_gbps : far->rcv_gbps;
	double capacity = perf_data_gbps(port);

	if ((!near->known && !far->known) || capacity <= 0)
		return -1;
	return (int)MIN(100 * gbps / capacity + 0.5, 100);
}

static json_t *node_json(const struct node *node)
{
	json_t *lids = json_array(), *addresses = json_array();

	for_each_port(port, node) {
		if (!is_end_port(port) || !port->guid)
			continue;
		if (port->info.lid)
			json_array_append_new(lids, json_integer(port->info.lid));
		json_array_append_new(addresses,
				      json_pack("[i, o, i, i]", port->num, json_guid(port->guid),
						port->info.lid, port->info.lmc));
	}
	return json_pack(
		"{s:o, s:s, s:o, s:s, s:o, s:o, s:b}", "guid", json_guid(node->guid), "name",
		node->name, "description",
		json_line(strcmp(node->name, node->description) ? node->description : NULL), "type",
		node_is_aggregation(node) ? "aggregation" : node_type_name(node->type), "lids",
		lids, "addresses", addresses, "silent", discovery_is_failing(node));
}

static bool begin_walk(struct api *api, unsigned number, struct evbuffer *out)
{
	static const char *const joints[] = {
		[WALK_NODES] = "{\"nodes\":[", [WALK_LINKS] = "],\"links\":[", [WALK_END] = "]}"
	};

	evbuffer_add_printf(out, "%s", joints[number]);
	return number != WALK_END;
}

static void write_percent(int percent, struct evbuffer *out)
{
	if (percent < 0)
		evbuffer_add_printf(out, ",null");
	else
		evbuffer_add_printf(out, ",%d", percent);
}

static void write_links(const struct api *api, const struct node *node, bool first,
			struct evbuffer *out)
{
	for_each_external_port(port, node) {
		const struct port *peer = port->peer;
		int there, back;

		if (!peer || peer->node->guid < node->guid ||
		    (peer->node == node && peer->num < port->num))
			continue;
		there = percent_sent(api, port);
		back = percent_sent(api, peer);
		evbuffer_add_printf(out,
				    "%s[\"0x%016" PRIx64 "\",%u,\"0x%016" PRIx64 "\",%u,\"%s\",%d",
				    first ? "" : ",", node->guid, port->num, peer->node->guid,
				    peer->num, condition_of(api, port), MAX(MAX(there, back), 0));
		write_percent(there, out);
		write_percent(back, out);
		evbuffer_add_printf(out, "]");
		first = false;
	}
}

static void write_node(struct api *api, unsigned number, const struct node *node, bool first,
		       struct evbuffer *out)
{
	if (number == WALK_LINKS) {
		write_links(api, node, first, out);
		return;
	}
	evbuffer_add(out, ",", !first);
	http_write_json(out, node_json(node));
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

static json_t *vports_json(const struct node *node)
{
	json_t *list = json_array();

	for_each_external_port(port, node)
		for_each_vport(vport, port)
			json_array_append_new(list,
					      json_pack("{s:i, s:i, s:o, s:o, s:i, s:s}", "port",
							port->num, "vport", vport_index(vport),
							"guid", json_guid(vport->guid), "name",
							json_line(vport->node->name), "lid",
							vport_lid_holder(vport)->info.lid, "state",
							port_state_name(vport->info.state)));
	return list;
}

void map_serve_node(struct api *api, struct exchange *exchange)
{
	const char *name = http_parameter(exchange, "name");
	struct referent found;
	json_t *object, *ports;
	struct error err;

	if (!name) {
		http_refuse(exchange, MHD_HTTP_BAD_REQUEST,
			    "give name=, a node's name, LID or GUID");
		return;
	}
	if (fabric_resolve(subnet_fabric(api->subnet), name, &found, &err)) {
		http_refuse(exchange, MHD_HTTP_NOT_FOUND, "%s", err.text);
		return;
	}
	object = node_json(found.node);
	ports = json_array();
	for_each_external_port(port, found.node)
		json_array_append_new(ports, port_json(api, port));
	json_object_set_new(object, "ports", ports);
	json_object_set_new(object, "virtual_ports", vports_json(found.node));
	json_object_set_new(object, "named_port",
			    found.port ? json_integer(found.port->num) : json_null());
	http_reply_json(exchange, object);
}

/* The LID that @word is, or 0. With an LMC, each LID of a port has a route of its own. */
static unsigned named_lid(const struct api *api, const char *word)
{
	struct referent found;
	struct error unused;

	return fabric_resolve(subnet_fabric(api->subnet), word, &found, &unused) ? 0 : found.lid;
}

void map_serve_path(struct api *api, struct exchange *exchange)
{
	const char *from_name = http_parameter(exchange, "from");
	const char *to_name = http_parameter(exchange, "to");
	const struct port *from, *to;
	struct error err;
	json_t *path;

	if (!from_name || !to_name) {
		http_refuse(exchange, MHD_HTTP_BAD_REQUEST,
			    "give from= and to=, each a name, LID or GUID");
		return;
	}
	from = fabric_resolve_end_port(subnet_fabric(api->subnet), from_name, &err);
	to = from ? fabric_resolve_end_port(subnet_fabric(api->subnet), to_name, &err) : NULL;
	path = to ? inspect_path(api, from, named_lid(api, from_name), to, named_lid(api, to_name),
				 &err) :
		    NULL;
	if (path)
		http_reply_json(exchange, path);
	else
		http_refuse(exchange, to ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_NOT_FOUND, "%s",
			    err.text);
}
