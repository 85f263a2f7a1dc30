/* weft ibqueryerrors: every port whose error counters are beyond their thresholds. */
#include "diag/classic/census.h"
#include "diag/classic/counters.h"
#include "diag/classic/describe.h"
#include "diag/classic/fields.h"
#include "diag/classic/thresholds.h"
#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "util/json.h"
#include "util/log.h"

#define KIBI 1024

enum {
	FLAG_SKIP_SL = FLAG_TOOL,
	FLAG_THRESHOLD_FILE,
	FLAG_DATA,
	FLAG_DETAILS,
	FLAG_COUNTERS,
	FLAG_TYPE /* plus a node_type */
};

struct audit {
	struct tool tool;
	struct scope scope;
	struct thresholds thresholds;
	const char *threshold_file;
	bool skip_sl, links, with_traffic, only_traffic, with_details, clear_errors, clear_traffic;

	json_t *list;		   /* NULL to print text */
	const struct node *headed; /* the last node that had something to report */
	size_t bad_nodes, ports, bad_ports, failures;
};

static void print_count(enum counter counter, uint64_t value)
{
	static const char *const units[] = { "", "K", "M", "G", "T", "P", "E", "Z" };
	/* In single precision, so that the last digit is the stock tool's. */
	float scaled = (float)value;
	size_t unit = 0;

	for (uint64_t rest = value / KIBI; rest; rest /= KIBI, unit++)
		scaled /= KIBI;
	if (counter_is_data(counter))
		scaled *= COUNTER_WORD_BYTES;
	if (counter_is_data(counter) && scaled > KIBI) {
		scaled /= KIBI;
		unit++;
	}
	printf(" [%s == %" PRIu64 " (%5.3f%s%s)]", counter_info[counter].spec_name, value, scaled,
	       units[unit], counter_is_data(counter) ? "B" : "");
}

/* What the optional attribute says about @counter, where it is not zero. */
static json_t *read_details(struct audit *audit, const struct pma_question *read,
			    enum counter counter)
{
	const struct detail *detail =
		&details[counter == COUNTER_XMIT_DISCARDS ? DETAIL_XMIT_DISCARDS :
							    DETAIL_RCV_ERRORS];
	struct pma_question question = { .agent = read->agent,
					 .attribute = detail->attribute,
					 .port = read->port };
	json_t *found, *value;
	const char *name;
	void *next;

	if (!audit->with_details ||
	    (counter != COUNTER_XMIT_DISCARDS && counter != COUNTER_RCV_ERRORS))
		return json_object();
	if (mad_session_ask_pma(audit->tool.session, &question, 1, &audit->tool.err) ||
	    !pma_answered(&question)) {
		audit->failures++;
		return json_object();
	}
	found = fields_json(question.data, detail->first, detail->end);
	json_object_foreach_safe(found, next, name, value)
		if (!json_integer_value(value))
			json_object_del(found, name);
	return found;
}

static void print_errors(struct audit *audit, const struct pma_question *read,
			 const struct pma_counters *shown)
{
	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		json_t *found, *value;
		const char *name;

		if (!shown->bits[i] || counter_info[i].kind == COUNTS_TRAFFIC)
			continue;
		if (shown->bits[i] == 64)
			print_count(i, shown->value[i]);
		else
			printf(" [%s == %" PRIu64 "]", counter_info[i].spec_name, shown->value[i]);
		found = read_details(audit, read, i);
		json_object_foreach(found, name, value)
			printf(" [%s == %lld]", name, json_integer_value(value));
		json_decref(found);
	}
}

static void print_port(struct audit *audit, const struct port *end, const struct pma_question *read,
		       const struct pma_counters *shown)
{
	const struct node *node = end->node;

	if (audit->headed != node && (audit->only_traffic || node_is_switch(node)))
		printf("%s for 0x%" PRIx64 " \"%s\"\n",
		       audit->only_traffic ? "Data Counters" : "Errors", node->guid,
		       topology_name(node));
	else if (audit->headed != node)
		printf("Errors for \"%s\"\n", topology_name(node));
	printf("   GUID 0x%" PRIx64 " port ", audit->only_traffic ? node->guid : end->guid);
	if (read->port == PMA_ALL_PORTS)
		fputs("ALL:", stdout);
	else
		printf("%u:", read->port);
	print_errors(audit, read, shown);
	for (enum counter i = 0; i < NUM_COUNTERS; i++)
		if (shown->bits[i] && counter_info[i].kind == COUNTS_TRAFFIC)
			print_count(i, shown->value[i]);
	putchar('\n');
	if (!audit->links || read->port == PMA_ALL_PORTS)
		return;
	printf("       Link info: %6u%4u[  ] ", end->info.lid, read->port);
	link_print(&node->ports[read->port],
		   &(struct link_style){ .peer_guid = true, .hints = true });
}

static void add_port_json(struct audit *audit, const struct port *end,
			  const struct pma_question *read, const struct pma_counters *shown)
{
	json_t *object = port_json(&end->node->ports[read->port]), *all = json_object();

	json_object_set_new(object, "node", node_ref_json(end->node));
	json_set_count(object, "lid", end->info.lid);
	json_object_set_new(object, "counters", counters_json(shown));
	for (enum counter i = 0; i < NUM_COUNTERS && audit->with_details; i++) {
		json_t *found = shown->bits[i] ? read_details(audit, read, i) : NULL;

		json_object_update(all, found);
		json_decref(found);
	}
	if (audit->with_details)
		json_object_set(object, "details", all);
	json_decref(all);
	json_array_append_new(audit->list, object);
}

static bool worth_a_look(const struct pma_counters *sum, void *arg)
{
	const struct audit *audit = arg;
	struct pma_counters copy = *sum;

	return audit->only_traffic || thresholds_filter(&audit->thresholds, &copy);
}

static void report_port(struct audit *audit, const struct port *end,
			const struct pma_question *read)
{
	struct pma_counters shown = read->counters;
	bool is_sum = read->port == PMA_ALL_PORTS, bad;

	if (!pma_answered(read) || (is_sum && audit->only_traffic))
		return;
	bad = thresholds_filter(&audit->thresholds, &shown) && !audit->only_traffic;
	if (!bad && !audit->only_traffic)
		return;
	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		bool traffic = counter_info[i].kind == COUNTS_TRAFFIC;

		if (traffic && (audit->only_traffic || (audit->with_traffic && shown.value[i])))
			shown.bits[i] = read->counters.bits[i];
		else if (audit->only_traffic)
			shown.bits[i] = 0;
	}
	audit->bad_nodes += bad && audit->headed != end->node;
	audit->bad_ports += bad && !is_sum;
	if (!audit->list)
		print_port(audit, end, read, &shown);
	else if (!is_sum)
		add_port_json(audit, end, read, &shown);
	audit->headed = end->node;
}

static void warn_of_failure(struct audit *audit, const struct station *station)
{
	const struct pma_question *failed = NULL;
	struct smp_route route = { 0 };
	struct error *why = &audit->tool.err;

	if (station->first && !pma_answered(station->first) && !station->num_ports)
		failed = station->first;
	for (size_t i = 0; i < station->num_ports; i++)
		if (!pma_answered(&station->ports[i]))
			failed = &station->ports[i];
	if (!failed && station->agent.known)
		return;
	if (failed)
		pma_question_check(failed, why);
	else if (lid_is_unicast(station->agent.lid))
		error_format(why, "no answer from the performance agent at LID %u",
			     station->agent.lid);
	else
		error_format(why, "it has no LID");
	if (station->end->node->scan && discovery_route(station->end, &route))
		error_format(why, "%s (route %s)", why->text, dr_path_text(&route.path).text);
	log_warning("cannot read the counters of %s: %s", port_label(station->end).text, why->text);
	audit->failures++;
}

static void report_station(struct audit *audit, const struct station *station)
{
	warn_of_failure(audit, station);
	if (station->first)
		report_port(audit, station->end, station->first);
	for (size_t i = 0; i < station->num_ports; i++)
		report_port(audit, station->end, &station->ports[i]);
	if (station->end->num)
		audit->ports++;
	else
		audit->ports +=
			station->num_ports ? station->num_ports : station->end->node->num_ports;
}

static void print_summary(const struct audit *audit)
{
	if (audit->list) {
		json_t *object = json_pack("{s:o}", "ports", audit->list);

		json_set_count(object, "nodes_checked", audit->scope.count);
		json_set_count(object, "bad_nodes", audit->bad_nodes);
		json_set_count(object, "ports_checked", audit->ports);
		json_set_count(object, "bad_ports", audit->bad_ports);
		json_set_count(object, "failures", audit->failures);
		command_print_json(object);
		return;
	}
	printf("\n## Summary: %zu nodes checked, %zu bad nodes found\n", audit->scope.count,
	       audit->bad_nodes);
	printf("##          %zu ports checked, %zu ports have errors beyond threshold\n",
	       audit->ports, audit->bad_ports);
	if (audit->failures)
		printf("##          %zu PMA query failures\n", audit->failures);
	thresholds_print(&audit->thresholds);
}

static int run_audit(struct audit *audit, struct census *census)
{
	struct tool *tool = &audit->tool;

	thresholds_read(&audit->thresholds, audit->threshold_file);
	if (tool_open(tool) || scope_read(tool, &audit->scope) ||
	    census_take(tool, &audit->scope, !audit->skip_sl, worth_a_look, audit, census))
		return tool_fail(tool, NULL);
	if (tool->call->json)
		audit->list = json_array();
	for (size_t i = 0; i < census->count; i++)
		report_station(audit, &census->stations[i]);
	if (audit->clear_errors || audit->clear_traffic)
		audit->failures += census_clear(tool, census, audit->clear_errors,
						audit->clear_traffic, audit->with_details);
	print_summary(audit);
	return audit->bad_ports ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void take_flag(struct audit *audit, int code)
{
	audit->skip_sl |= code == FLAG_SKIP_SL;
	audit->links |= code == 'r';
	audit->with_traffic |= code == FLAG_DATA;
	audit->only_traffic |= code == FLAG_COUNTERS;
	audit->with_details |= code == FLAG_DETAILS;
	audit->clear_errors |= code == 'k';
	audit->clear_traffic |= code == 'K';
	if (code == 's' || code == 'c')
		thresholds_suppress(&audit->thresholds,
				    code == 's' ? optarg :
						  counter_info[COUNTER_RCV_RELAY_ERRORS].spec_name);
	else if (code == FLAG_THRESHOLD_FILE)
		audit->threshold_file = optarg;
	else if (code > FLAG_TYPE)
		audit->scope.types |= TYPE_BIT(code - FLAG_TYPE);
	else if (code == 'G' || code == 'S' || code == 'D')
		scope_take_flag(&audit->tool, &audit->scope, code);
}

static int run_ibqueryerrors(struct invocation *call)
{
	static const struct option flags[] = {
		{ "suppress", required_argument, NULL, 's' },
		{ "suppress-common", no_argument, NULL, 'c' },
		{ "skip-sl", no_argument, NULL, FLAG_SKIP_SL },
		{ "report-port", no_argument, NULL, 'r' },
		{ "threshold-file", required_argument, NULL, FLAG_THRESHOLD_FILE },
		{ "data", no_argument, NULL, FLAG_DATA },
		{ "switch", no_argument, NULL, FLAG_TYPE + NODE_SWITCH },
		{ "ca", no_argument, NULL, FLAG_TYPE + NODE_CA },
		{ "router", no_argument, NULL, FLAG_TYPE + NODE_ROUTER },
		{ "details", no_argument, NULL, FLAG_DETAILS },
		{ "counters", no_argument, NULL, FLAG_COUNTERS },
		{ "clear-errors", no_argument, NULL, 'k' },
		{ "clear-counts", no_argument, NULL, 'K' },
		{ "GNDN", no_argument, NULL, 'R' },
		SCOPE_FLAGS,
		SCAN_FLAGS,
		NAME_MAP_FLAG,
		TOOL_FLAGS
	};
	struct audit audit = { .tool.call = call };
	struct census census = { 0 };
	int status;

	for (int code;
	     (code = tool_next_flag(&audit.tool, "s:crkKR" SCOPE_LETTERS SCAN_LETTERS TOOL_LETTERS,
				    flags)) != -1;)
		take_flag(&audit, code);
	command_no_more_arguments(call);
	status = run_audit(&audit, &census);
	census_free(&census);
	scope_free(&audit.scope);
	return tool_finish(&audit.tool, status);
}

const struct command ibqueryerrors_command = {
	.name = "ibqueryerrors",
	.summary = "List the ports whose error counters are beyond their thresholds",
	.help = "Usage: weft ibqueryerrors [FLAG...] [--json]\n"
		"Exits with 1 if there is such a port.\n"
		"  -r, --report-port       show each port's link too\n"
		"  -s, --suppress NAME,... leave out these counters\n"
		"  -c, --suppress-common   leave out PortRcvSwitchRelayErrors\n"
		"  --threshold-file FILE   lines such as SymbolErrorCounter=10\n"
		"  --data                  add the traffic counters of ports with errors\n"
		"  --counters              only the traffic counters, of all ports\n"
		"  --details               add the reasons for discards and receive errors\n"
		"  --switch, --ca, --router  only nodes of these types\n"
		"  -k, --clear-errors      clear the error counters afterwards\n"
		"  -K, --clear-counts      clear the traffic counters afterwards\n"
		"  --skip-sl               use SL 0 instead of asking the SA\n" SCOPE_HELP
		"  -S GUID                 the same as -G\n"
		"  -R, --GNDN              no effect: it has none in the stock tool either\n" SCAN_HELP
			NAME_MAP_HELP TOOL_HELP
		"\nExample:\n  weft ibqueryerrors -r -s PortXmitWait\n",
	.run = run_ibqueryerrors,
};
