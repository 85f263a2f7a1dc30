/* The commands of ctl that only look. Each builds its report as JSON, and its text from that. */
#include "fabric/names.h"
#include "fabric/topology_write.h"
#include "sim/model/route.h"
#include "sim/server/control_private.h"
#include "util/json.h"

/* Of a packet that circles. */
#define MOST_HOPS_SHOWN 64

static int finish(struct call *call, json_t *report, void (*print)(FILE *, json_t *), bool fine)
{
	if (call->json) {
		json_dumpf(report, call->out, JSON_INDENT(2));
		fputc('\n', call->out);
	} else {
		print(call->out, report);
	}
	json_decref(report);
	return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_counts(FILE *out, json_t *report)
{
	const char *name;
	json_t *count;

	json_object_foreach(report, name, count)
		fprintf(out, "%s %lld\n", name, json_integer_value(count));
}

int report_status(struct call *call)
{
	size_t switches = 0, cabled = 0, active = 0, hosts = 0, settled = 0;
	json_t *report = json_object();
	struct sim *sim = call->sim;

	for_each_node(node, sim_fabric(sim)) {
		switches += node_is_switch(node);
		for_each_external_port(port, node) {
			const struct sim_host *host = is_end_port(port) ? sim_host(port) : NULL;

			cabled += port->peer != NULL;
			active += port->info.state == PORT_ACTIVE;
			hosts += host != NULL;
			settled += host && host->settled;
		}
	}
	json_set_count(report, "nodes", sim_fabric(sim)->num_nodes);
	json_set_count(report, "switches", switches);
	json_set_count(report, "cabled_ports", cabled);
	json_set_count(report, "active_ports", active);
	json_set_count(report, "linux_hosts", hosts);
	json_set_count(report, "settled_hosts", settled);
	json_set_count(report, "smp_gets", sim_smps(sim, NULL, UMAD_METHOD_GET, 0));
	json_set_count(report, "smp_sets", sim_smps(sim, NULL, UMAD_METHOD_SET, 0));
	json_set_count(report, "packets", sim_packets(sim));
	json_set_count(report, "violations", sim_violations(sim, NULL));
	json_set_count(report, "refusals", sim_refusals(sim, NULL));
	return finish(call, report, print_counts, true);
}

int report_sent(struct call *call)
{
	uint64_t gets = 0, sets = 0;

	for_each_port(port, call->nodes[0]) {
		gets += is_end_port(port) ? sim_sent(port, UMAD_METHOD_GET) : 0;
		sets += is_end_port(port) ? sim_sent(port, UMAD_METHOD_SET) : 0;
	}
	return finish(call,
		      json_pack("{sI sI}", "gets", (json_int_t)gets, "sets", (json_int_t)sets),
		      print_counts, true);
}

static void print_findings(FILE *out, json_t *report)
{
	json_t *finding;
	size_t i;

	json_array_foreach(report, i, finding)
		fprintf(out, "%s (%lld): %s\n", json_text_of(finding, "rule"),
			json_number_of(finding, "count"), json_text_of(finding, "first"));
}

static int report_findings(struct call *call, bool violations)
{
	size_t count;
	const struct sim_finding *findings = sim_findings(call->sim, &count);
	json_t *report = json_array();

	for (size_t i = 0; i < count; i++)
		if (findings[i].is_violation == violations)
			json_array_append_new(
				report, json_pack("{ss sI so}", "rule", findings[i].rule, "count",
						  (json_int_t)findings[i].count, "first",
						  json_line(findings[i].first.text)));
	return finish(call, report, print_findings, !violations || !json_array_size(report));
}

int report_violations(struct call *call)
{
	return report_findings(call, true);
}

int report_refusals(struct call *call)
{
	return report_findings(call, false);
}

/* The end port that stands for @node: the SM port, or else the first that has come furthest. */
static const struct port *port_of(const struct call *call, const struct node *node)
{
	const struct port *best = sim_fabric(call->sim)->sm_port;

	if (!node || node == best->node)
		return best;
	best = &node->ports[1];
	for_each_external_port(port, node)
		if (port->info.state > best->info.state)
			best = port;
	return end_port_of(best);
}

static void print_verdict(FILE *out, json_t *report)
{
	fprintf(out, "%s\n",
		json_flag_of(report, "ok") ?
			"All cabled ports are Active, every LID reaches every LID, and there is no loop." :
			json_text_of(report, "fault"));
}

int report_check(struct call *call)
{
	bool ok = !sim_check(port_of(call, call->nodes[0]), call->err);
	json_t *fault = json_line(ok ? NULL : call->err->text);

	return finish(call, json_pack("{sb so}", "ok", ok, "fault", fault), print_verdict, ok);
}

static json_t *json_port(const struct port *port)
{
	return json_pack("{so so si}", "name", json_line(port->node->name), "guid",
			 json_guid(port->node->guid), "port", port->num);
}

static void print_route(FILE *out, json_t *report)
{
	json_t *hop;
	size_t i;

	json_array_foreach(json_object_get(report, "hops"), i, hop) {
		json_t *from = json_object_get(hop, "from"), *to = json_object_get(hop, "to");

		fprintf(out, "\"%s\" port %lld -> \"%s\" port %lld\n", json_text_of(from, "name"),
			json_number_of(from, "port"), json_text_of(to, "name"),
			json_number_of(to, "port"));
	}
	if (!json_flag_of(report, "ok"))
		fprintf(out, "%s\n", json_text_of(report, "fault"));
}

int report_route(struct call *call)
{
	const struct port *at = port_of(call, call->nodes[0]), *to = port_of(call, call->nodes[1]);
	struct envelope envelope = { .dlid = to->info.lid,
				     .pkey = sim_pkey(at, 0),
				     .dest_qp = QP_GSI };
	struct route route = route_by_lid(at, &envelope, false);
	bool ok = sim_reaches(at, to, envelope.pkey, 0);
	json_t *hops = json_array();

	for (unsigned i = 0; i < MIN(route.hops, MOST_HOPS_SHOWN); i++) {
		if (node_is_switch(at->node))
			at = switch_exit(at->node, envelope.dlid);
		json_array_append_new(hops, json_pack("{so so}", "from", json_port(at), "to",
						      json_port(at->peer)));
		at = at->peer;
	}
	error_format(call->err, "dropped at %s: %s", port_label(route.at).text,
		     route.rule			 ? route.why :
		     end_port_of(route.at) == to ? "no entry accepts the P_Key" :
						   "it has the same LID");
	return finish(call,
		      json_pack("{sb so so}", "ok", ok, "fault",
				json_line(ok ? NULL : call->err->text), "hops", hops),
		      print_route, ok);
}

int report_topology(struct call *call)
{
	topology_write(call->out, sim_fabric(call->sim));
	return 0;
}
