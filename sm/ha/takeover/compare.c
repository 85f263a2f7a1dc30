/* The order of the comparison; and addresses, routes and vendors' features. */
#include "sm/ha/takeover/compare.h"

#include <stdarg.h>

#include "util/alloc.h"
#include "util/json.h"

bool compare_may_adopt(const struct comparison *comparison, enum item item)
{
	return comparison->adoption == ADOPT_ALL ||
	       (comparison->adoption == ADOPT_ABSENT && !items_get(comparison->items, item));
}

static int parse(struct comparison *comparison, struct error *err)
{
	config_init(&comparison->parsed);
	return items_parse(&comparison->parsed, comparison->items, err);
}

static void put_item(json_t *items, enum item item, json_t *value)
{
	if (value && !json_is_null(value))
		json_object_set(items, item_name(item), value);
	else
		json_object_del(items, item_name(item));
}

/* A fabric can hold what no file could say, such as a group with an MTU that there is not. */
void compare_adopt(struct comparison *comparison, enum item item, json_t *value)
{
	json_t *before = json_incref(items_get(comparison->items, item));
	struct sm_config old = comparison->parsed;
	struct error err;

	put_item(comparison->items, item, value);
	if (parse(comparison, &err)) {
		compare_note(comparison, item_name(item), true,
			     "what the fabric holds cannot be kept: %s", err.text);
		put_item(comparison->items, item, before);
		config_free(&comparison->parsed);
		comparison->parsed = old;
	} else {
		json_object_set(comparison->patch, item_name(item), value);
		config_free(&old);
	}
	json_decref(value);
	json_decref(before);
}

void compare_note(struct comparison *comparison, const char *topic, bool is_noticed,
		  const char *format, ...)
{
	struct line line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	json_array_append_new(comparison->differences,
			      json_pack("{s:s, s:b, s:o}", "topic", topic, "noticed", is_noticed,
					"text", json_line(line.text)));
}

static uint64_t held_by(const struct port *port, enum item item)
{
	return item == ITEM_PREFIX ? port->info.gid_prefix :
	       item == ITEM_LMC	   ? port->info.lmc :
				     port->info.sm_sl;
}

/* A switch has one LID whatever the LMC, and some managers leave its prefix at 0. */
static bool has_vote(const struct port *port, enum item item)
{
	return port->num && port_is_in_service(port) &&
	       (item != ITEM_PREFIX || port->info.gid_prefix);
}

/* What most hosts hold, if more than half do; @otherwise if no host is in service. */
static uint64_t usual_value(const struct comparison *comparison, enum item item, uint64_t otherwise)
{
	const struct missed *missed = comparison->missed;
	uint64_t value = otherwise;
	size_t lead = 0;

	for_each_node(node, comparison->survey->fabric) {
		for_each_port(port, node) {
			uint64_t vote = held_by(port, item);

			if (!has_vote(port, item) ||
			    (missed && !missed_has_witness(missed, port, item)))
				continue;
			if (missed && !missed_is_news(missed, port, item, vote))
				vote = otherwise;
			if (!lead)
				value = vote;
			lead = vote == value ? lead + 1 : lead - 1;
		}
	}
	return value;
}

static struct line value_text(enum item item, uint64_t value)
{
	struct line line = { "" };

	line_format(&line, item == ITEM_PREFIX ? "%s 0x%016" PRIx64 : "%s %" PRIu64,
		    item_name(item), value);
	return line;
}

static void adopt_address(struct comparison *comparison, enum item item)
{
	struct subnet_settings live = comparison->parsed.own;
	uint64_t own = item_number(&live, item), usual = usual_value(comparison, item, own);
	json_t *value;

	if (usual == own || !compare_may_adopt(comparison, item))
		return;
	compare_note(comparison, item_name(item), false,
		     "the fabric's %s is kept, in place of this weftd's %s",
		     value_text(item, usual).text, value_text(item, own).text);
	live.subnet_prefix = live.lmc = live.sm_sl = usual; /* the item takes its own */
	value = item_of(&live, item, NULL);
	json_object_set_new(value, "found", json_true());
	compare_adopt(comparison, item, value);
}

static void compare_address(struct comparison *comparison, enum item item)
{
	uint64_t own = item_number(&comparison->parsed.own, item);
	const struct port *example = NULL;
	size_t count = 0;

	/* Routes that need VLs decide the SL to the master too. */
	if (item == ITEM_SM_SL && comparison->routing->result && comparison->routing->result->vls)
		return;
	for_each_node(node, comparison->survey->fabric)
		for_each_port(port, node)
			if (has_vote(port, item) && held_by(port, item) != own && !count++)
				example = port;
	if (example)
		compare_note(comparison, item_name(item), true,
			     "%zu port%s would get %s, such as %s, which has %s", count,
			     plural(count), value_text(item, own).text, port_label(example).text,
			     value_text(item, held_by(example, item)).text);
}

static bool route_moves(const struct survey *survey, const struct route_tables *tables, int32_t sw,
			unsigned lid)
{
	for (unsigned hop = 0; sw != ROUTE_NONE && hop < DR_MAX_HOPS; hop++) {
		unsigned port = route_lft(survey->lfts, sw)[lid];

		if (port != route_lft(tables, sw)[lid])
			return port != LFT_NO_PORT;
		sw = route_next_switch(survey->graph, sw, port);
	}
	return false;
}

/* From each switch that has hosts, to each LID of a host. */
static size_t count_moved_routes(const struct survey *survey, const struct route_tables *tables)
{
	const struct route_graph *graph = survey->graph;
	const struct route_end_port *end, *last = graph->end_ports + graph->num_end_ports;
	bool *has_hosts = xcalloc(graph->num_switches, sizeof(*has_hosts));
	size_t count = 0;

	for (end = graph->end_ports; end < last; end++)
		has_hosts[end->sw] |= end->kind == ROUTE_HOST;
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		for (end = graph->end_ports; has_hosts[sw] && end < last; end++)
			for (unsigned i = 0;
			     end->kind == ROUTE_HOST && i < route_end_port_lids(end); i++)
				count += route_moves(survey, tables, (int32_t)sw, end->lid + i);
	free(has_hosts);
	return count;
}

static void compare_routes(struct comparison *comparison)
{
	const struct survey *survey = comparison->survey;
	struct route_request request = {
		.graph = survey->graph,
		.policy = comparison->route_policies[comparison->parsed.own.has_qos_classes],
		.installed = survey->lfts,
		.is_foreign = comparison->is_foreign
	};
	struct route_result *result;
	struct error err;
	size_t moved;

	if (!survey->graph->num_switches)
		return;
	result = comparison->routing->result = route_compute(&request, &err);
	if (!result) {
		compare_note(comparison, "routes", true, "this weftd cannot route the fabric: %s",
			     err.text);
		return;
	}
	moved = count_moved_routes(survey, result->tables);
	if (moved)
		compare_note(
			comparison, "routes", true,
			"%zu route%s between hosts would move, because the present ones are not free of credit loops or not those of the chosen engine",
			moved, plural(moved));
	else if (result->num_steps)
		compare_note(comparison, "routes", false,
			     "some routes to or from switches would move, but none between hosts");
}

static void compare_features(struct comparison *comparison)
{
	const struct survey *survey = comparison->survey;

	if (survey->num_adaptive)
		compare_note(
			comparison, "adaptive_routing", true,
			"adaptive routing is enabled on %zu switch%s, and Weft does not maintain it",
			survey->num_adaptive, survey->num_adaptive == 1 ? "" : "es");
	if (survey->num_virtual && !comparison->manages_vports)
		compare_note(
			comparison, "virtual_ports", true,
			"virtual ports are enabled on %zu port%s, and this weftd manages them only with virt_enabled 2",
			survey->num_virtual, plural(survey->num_virtual));
	if (survey->num_silent)
		compare_note(comparison, "unread", true,
			     "%zu node%s did not answer, so what would change there is not known",
			     survey->num_silent, plural(survey->num_silent));
	if (survey->sa.is_silent)
		compare_note(
			comparison, "unread", true,
			"the master's SA did not answer, so the SLs of its paths are not known");
}

void compare_run(struct comparison *comparison)
{
	struct routing routing = { .graph = comparison->survey->graph };
	struct error unused;

	comparison->patch = json_object();
	comparison->differences = json_array();
	parse(comparison, &unused);
	if (comparison->missed)
		missed_load(comparison->missed);
	for (enum item item = ITEM_PREFIX; item <= ITEM_SM_SL; item++)
		adopt_address(comparison, item);
	partitions_adopt(comparison);
	if (!comparison->missed || missed_may_adopt(comparison->missed, ITEM_QOS))
		qos_adopt(comparison);
	if (!routing.graph)
		return;
	comparison->routing = &routing;
	compare_routes(comparison);
	for (enum item item = ITEM_PREFIX; item <= ITEM_SM_SL; item++)
		compare_address(comparison, item);
	partitions_compare(comparison);
	qos_compare(comparison);
	compare_features(comparison);
	route_result_free(routing.result);
	comparison->routing = NULL;
}
