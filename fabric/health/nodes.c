/* Nodes that do not answer, and LIDs and names that are not unique. */
#include "fabric/health/exam.h"

#include "util/hash.h"
#include "util/text.h"

struct finding *report_silent(struct exam *exam, const struct port *end, const char *how)
{
	struct finding *finding = findings_add(&exam->report, SEVERITY_ERROR, "node_silent", end,
					       "%s", say_node(end->node).text);

	if (end->peer)
		finding_append(finding, ", on %s,", say_port(end->peer).text);
	finding_append(finding, " %s", how);
	exam_explain(exam, end->node->ports);
	return finding;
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
	struct node_set scope = exam_scope(exam);
	struct guid_map owners = { 0 };

	for_each_node(node, &scope) {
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
	finding->subject = hash_text(0, first->name);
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
	struct node_set scope = exam_scope(exam);
	const struct node *example = NULL;
	size_t unnamed = 0;

	for_each_node(node, &scope) {
		const struct node *next = node_namesake(node);

		if (node_is_aggregation(node))
			continue;
		if (next || node_is_unnamed(node))
			exam_suspect(exam, node);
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

void check_followers(struct exam *exam, const struct port *master)
{
	const struct port *example = NULL;
	struct finding *finding;
	size_t count = 0;

	for_each_node(node, exam->fabric) {
		for_each_port(port, node) {
			if (!is_end_port(port) || port->info.state != PORT_ACTIVE ||
			    !port->info.lid || port->info.sm_lid == master->info.lid)
				continue;
			example = example ? example : port;
			count++;
		}
	}
	if (!example)
		return;
	finding = findings_add(
		&exam->report, SEVERITY_WARNING, "wrong_master", example,
		"%zu port%s, such as %s, would ask LID %u for paths, but the master is %s at LID %u",
		count, plural(count), say_port(example).text, example->info.sm_lid,
		say_port(master).text, master->info.lid);
	finding->subject = master->guid;
	finding_advise(finding, "Unless it has just taken over, restart the master.");
}
