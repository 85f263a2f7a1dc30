/* Nodes that do not answer, and GUIDs, LIDs and names that are not unique. */
#include <string.h>

#include "db/statement.h"
#include "diag/operator/doctor/exam.h"
#include "util/text.h"

#define SILENT_ADVICE "Check its driver, its firmware and its M_Key; or reboot it."

/* Each name costs a search of the history. */
#define MOST_NAMED 200

struct silence {
	struct guid_map findings; /* by the GUID of the silent node */
	unsigned searches;
	bool duplicates_known; /* which of two is the newcomer, only weftd can tell */
};

/* The GUID of the node that weftd last saw on @port's cable, or 0. */
static uint64_t last_neighbour(const struct exam *exam, const struct port *port, struct label *name)
{
	static const char sql[] =
		"SELECT far, (SELECT name FROM node_span WHERE guid = far ORDER BY until_ms DESC)"
		" FROM (SELECT iif(node_guid = ?1 AND port = ?2, peer_guid, node_guid) AS far"
		"  FROM cable_span WHERE node_guid = ?1 AND port = ?2"
		"  OR peer_guid = ?1 AND peer_port = ?2 ORDER BY until_ms DESC LIMIT 1)";
	struct binder b = { 0 };
	uint64_t guid = 0;

	if (!exam->db || sqlite3_prepare_v2(exam->db, sql, -1, &b.statement, NULL))
		return 0;
	bind_guid(&b, port->node->guid);
	bind_int(&b, port->num);
	if (sqlite3_step(b.statement) == SQLITE_ROW) {
		guid = column_guid(b.statement, 0);
		snprintf(name->text, sizeof(name->text), "%s", column_text(b.statement, 1));
	}
	sqlite3_finalize(b.statement);
	return guid;
}

/* A silent switch is one finding, not one for each cable that leads to it. */
static void report_no_answer(struct exam *exam, const struct port *port, struct silence *silence)
{
	struct label name;
	uint64_t guid = silence->searches++ < MOST_NAMED ? last_neighbour(exam, port, &name) : 0;
	struct finding *finding = guid_map_get(&silence->findings, guid);

	if (finding) {
		if (json_array_size(finding->cables) == 1)
			finding_append(finding, ", which is silent on its other cables too");
		finding_involve(finding, port);
		finding->weight++;
		return;
	}
	finding = findings_add(&exam->report, SEVERITY_ERROR, "node_silent", port,
			       "%s has link, but the node there does not answer",
			       say_port(port).text);
	finding_advise(finding, SILENT_ADVICE);
	if (guid) {
		finding_append(finding, "; it was \"%s\"", name.text);
		guid_map_put(&silence->findings, guid, finding);
	}
}

static void report_fault(struct exam *exam, const struct port *port, struct silence *silence)
{
	enum port_fault fault = discovery_port_fault(port);
	struct line line;

	exam_explain(exam, port);
	if (fault == FAULT_SILENT) {
		report_no_answer(exam, port, silence);
	} else if (fault != FAULT_DUPLICATE || !silence->duplicates_known) {
		discovery_explain_fault(port, &line);
		finding_split_advice(findings_add(&exam->report, SEVERITY_ERROR,
						  fault == FAULT_DUPLICATE ? "duplicate_guid" :
						  fault == FAULT_PLANES	   ? "planes" :
									     "node_invalid",
						  port, "%s", line.text));
	}
}

static void report_silent(struct exam *exam, const struct port *end, const char *how)
{
	struct finding *finding = findings_add(&exam->report, SEVERITY_ERROR, "node_silent", end,
					       "%s", say_node(end->node).text);

	if (end->peer)
		finding_append(finding, ", on %s,", say_port(end->peer).text);
	finding_append(finding, " %s", how);
	finding_advise(finding, SILENT_ADVICE);
	exam_explain(exam, end->node->ports);
}

/* weftd has no reason to send SMPs to a host that is set up, but it does read its counters. */
static void check_readings(struct exam *exam)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(exam->inspection, "not_answering"), i, each) {
		const struct port *end = member_port(exam->fabric, each);

		if (end && !exam_has_explained(exam, end))
			report_silent(exam, end, "does not answer when asked for its counters");
	}
}

void check_answers(struct exam *exam)
{
	struct silence silence = { .duplicates_known =
					   findings_have(&exam->report, "duplicate_guid") };

	if (!exam->session) {
		check_readings(exam);
		return;
	}
	for_each_node(node, exam->fabric) {
		if (discovery_is_failing(node))
			report_silent(exam, node->ports, "stopped answering during the scan");
		for_each_external_port(port, node)
			if (discovery_port_fault(port) && !exam_has_explained(exam, port))
				report_fault(exam, port, &silence);
	}
	guid_map_clear(&silence.findings);
}

static void report_shared_lid(struct exam *exam, const struct port *a, const struct port *b,
			      unsigned lid)
{
	struct finding *finding =
		findings_add(&exam->report, SEVERITY_ERROR, "duplicate_lid", a,
			     "%s and %s both have LID %u", say_port(a).text, say_port(b).text, lid);

	finding_involve(finding, b);
	finding_advise(finding, "Reset the link of one, so that the master gives it a LID anew.");
	exam_explain(exam, a);
	exam_explain(exam, b);
}

void check_lids(struct exam *exam)
{
	struct guid_map owners = { 0 };

	for_each_node(node, exam->fabric) {
		for_each_port(port, node) {
			unsigned first = port->info.lid;

			if (!is_end_port(port) || !lid_is_unicast(first) ||
			    (port->num && !port->peer))
				continue;
			for (unsigned lid = first; lid < first + (1U << port->info.lmc); lid++) {
				const struct port *other = guid_map_get(&owners, lid);

				if (other) {
					report_shared_lid(exam, other, port, lid);
					break;
				}
				guid_map_put(&owners, lid, port);
			}
		}
	}
	guid_map_clear(&owners);
}

static void report_namesakes(struct exam *exam, const struct node *first)
{
	const struct node *node = first;
	struct finding *finding;
	size_t count = 0;

	do
		count++;
	while ((node = node_namesake(node)) != first);
	finding = findings_add(&exam->report, SEVERITY_WARNING, "duplicate_name", NULL,
			       "%zu nodes are called \"%s\": ", count, first->name);
	for (size_t i = 0; i < count; i++, node = node_namesake(node)) {
		finding_involve(finding, node->ports);
		if (!finding_list_next(finding, i, count))
			continue;
		finding_append(finding, "0x%016" PRIx64, node->guid);
		for_each_external_port(port, node) {
			if (!port->peer || node_is_switch(node))
				continue;
			finding_append(finding, " on %s", say_port(port->peer).text);
			break;
		}
	}
	finding_advise(finding, "Correct the host name, or list them in the node-name map.");
}

void check_names(struct exam *exam)
{
	const struct node *example = NULL;
	size_t unnamed = 0;

	for_each_node(node, exam->fabric) {
		const struct node *next = node_namesake(node);

		if (node_is_aggregation(node))
			continue;
		if (node_is_unnamed(node)) {
			example = node;
			unnamed++;
		} else if (next && next->guid < node->guid) { /* the ring closes here */
			report_namesakes(exam, next);
		}
	}
	if (example)
		finding_advise(findings_add(&exam->report, SEVERITY_NOTE, "unnamed", example->ports,
					    "%zu node%s without a name of %s own, such as %s",
					    unnamed, plural(unnamed),
					    unnamed == 1 ? "its" : "their",
					    node_label(example).text),
			       "Run rdma-ndd on hosts, and list switches in the node-name map.");
}
