/* The map's routes that answer from the model, so that they show the fabric as it is now. */
#include "sm/http/map.h"

#include <inttypes.h>

#include "fabric/link_rate.h"
#include "fabric/resolve.h"
#include "sm/control/commands.h"
#include "sm/inspect/inspect.h"
#include "sm/perf/perf.h"
#include "sm/routes/drains.h"
#include "sm/routes/quarantine.h"
#include "util/json.h"

enum walk {
	WALK_NODES,
	WALK_LINKS,
	WALK_END,
};

/* The same answer as on the socket that anyone may use. */
static void serve_command(struct manager *sm, struct exchange *exchange, const char *command)
{
	json_t *request = json_pack("{s:s}", "command", command);
	json_t *reply = control_execute(sm, sm->store, request, false, NULL);

	if (json_object_get(reply, "error"))
		http_refuse(exchange, HTTP_SERVUNAVAIL, "%s", json_text_of(reply, "error"));
	else
		http_reply_json(exchange, json_incref(reply));
	json_decref(reply);
	json_decref(request);
}

void map_serve_status(struct manager *sm, struct exchange *exchange)
{
	serve_command(sm, exchange, "status");
}

void map_serve_top(struct manager *sm, struct exchange *exchange)
{
	serve_command(sm, exchange, "top");
}

static bool has_errors(const struct manager *sm, const struct port *port)
{
	struct hourly_errors errors;

	perf_hourly_errors(sm, perf_port(sm, port), &errors);
	return errors.alarming;
}

/* The worst that can be said of @port's cable. */
static const char *condition_of(const struct manager *sm, const struct port *port)
{
	const struct port *peer = port->peer;

	if (port->info.state != PORT_ACTIVE || peer->info.state != PORT_ACTIVE)
		return "inactive";
	if (quarantine_holds(sm, port))
		return "quarantined";
	if (has_errors(sm, port) || has_errors(sm, peer))
		return "errors";
	if (link_rate_is_below(link_rate_active(port), link_rate_best(port, peer, LINK_ENABLED)))
		return "slow";
	if (drains_cover(sm->drains, port) || drains_cover(sm->drains, peer))
		return "drained";
	return "ok";
}

/* Of the busier direction. Either end knows both, so one that is not read leaves no gap. */
static unsigned percent_of(const struct manager *sm, const struct port *port)
{
	const struct port_rates *near = &perf_port(sm, port)->rates;
	const struct port_rates *far = &perf_port(sm, port->peer)->rates;
	double gbps = MAX(MAX(near->xmit_gbps, near->rcv_gbps), MAX(far->xmit_gbps, far->rcv_gbps));
	double capacity = perf_data_gbps(port);

	return capacity > 0 ? (unsigned)MIN(100 * gbps / capacity + 0.5, 100) : 0;
}

static json_t *node_json(const struct node *node)
{
	json_t *lids = json_array();

	for_each_port(port, node)
		if (port_is_end(port) && port->info.lid)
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

static bool begin_walk(struct manager *sm, unsigned number, struct evbuffer *out)
{
	static const char *const joints[] = {
		[WALK_NODES] = "{\"nodes\":[", [WALK_LINKS] = "],\"links\":[", [WALK_END] = "]}"
	};

	evbuffer_add_printf(out, "%s", joints[number]);
	return number != WALK_END;
}

static void write_links(const struct manager *sm, const struct node *node, bool first,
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
				    peer->num, condition_of(sm, port), percent_of(sm, port));
		first = false;
	}
}

static void write_node(struct manager *sm, unsigned number, const struct node *node, bool first,
		       struct evbuffer *out)
{
	json_t *object;

	if (number == WALK_LINKS) {
		write_links(sm, node, first, out);
		return;
	}
	object = node_json(node);
	evbuffer_add(out, ",", !first);
	json_dump_callback(object, append, out, JSON_COMPACT);
	json_decref(object);
}

void map_serve_fabric(struct manager *sm, struct exchange *exchange)
{
	static const struct http_stream stream = { HTTP_JSON, begin_walk, write_node };

	http_reply_stream(exchange, &stream);
}

static json_t *port_json(const struct manager *sm, const struct port *port)
{
	json_t *object = perf_port_json(sm, port), *totals = json_object();
	uint64_t total;

	for (int i = 0; i < NUM_COUNTERS; i++)
		if (tally_packed_total(perf_port(sm, port)->tally, i, &total))
			json_set_count(totals, counter_info[i].name, counter_in_units(i, total));
	json_object_set_new(object, "totals", totals);
	json_object_set_new(object, "phys_state",
			    json_string(phys_state_name(port->info.phys_state)));
	json_object_set_new(object, "condition",
			    json_line(port->peer ? condition_of(sm, port) : NULL));
	json_object_set_new(
		object, "rate",
		json_line(port->peer ? link_rate_label(link_rate_active(port)).text : NULL));
	return object;
}

void map_serve_node(struct manager *sm, struct exchange *exchange)
{
	const char *name = http_parameter(exchange, "name");
	struct referent found;
	json_t *object, *ports;
	struct error err;

	if (!name) {
		http_refuse(exchange, HTTP_BADREQUEST, "give name=, a node's name, LID or GUID");
		return;
	}
	if (fabric_resolve(sm->fabric, name, &found, &err)) {
		http_refuse(exchange, HTTP_NOTFOUND, "%s", err.text);
		return;
	}
	object = node_json(found.node);
	ports = json_array();
	for_each_external_port(port, found.node)
		json_array_append_new(ports, port_json(sm, port));
	json_object_set_new(object, "ports", ports);
	http_reply_json(exchange, object);
}

void map_serve_path(struct manager *sm, struct exchange *exchange)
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
	from = fabric_resolve_end(sm->fabric, from_name, &err);
	to = from ? fabric_resolve_end(sm->fabric, to_name, &err) : NULL;
	path = to ? inspect_path(sm, from, 0, to, 0, &err) : NULL;
	if (path)
		http_reply_json(exchange, path);
	else
		http_refuse(exchange, to ? HTTP_SERVUNAVAIL : HTTP_NOTFOUND, "%s", err.text);
}
