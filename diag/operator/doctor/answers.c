/* What a scan could not read: nodes that do not answer, and GUIDs that are not unique. */
#include <string.h>

#include "db/statement.h"
#include "diag/operator/doctor/exam.h"
#include "util/text.h"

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

	if (!doctor_of(exam)->db ||
	    sqlite3_prepare_v2(doctor_of(exam)->db, sql, -1, &b.statement, NULL))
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

void check_answers(struct exam *exam)
{
	struct silence silence = { .duplicates_known =
					   findings_have(&exam->report, "duplicate_guid") };

	for_each_node(node, exam->fabric) {
		if (discovery_is_failing(node))
			finding_advise(report_silent(exam, node->ports,
						     "stopped answering during the scan"),
				       SILENT_ADVICE);
		for_each_external_port(port, node)
			if (discovery_port_fault(port) && !exam_has_explained(exam, port))
				report_fault(exam, port, &silence);
	}
	guid_map_clear(&silence.findings);
}
