/* Ports that are not Active. */
#include "fabric/health/exam.h"

/* A topology file gives no states. */
static bool is_idle(const struct port *port)
{
	return port->info.state && port->info.state != PORT_ACTIVE;
}

static void explain_idle(struct finding *finding, const struct port *port)
{
	const struct port *peer = port->peer;

	for (int i = 0; i < 2; i++) {
		const struct port *end = end_port_of(i ? peer : port);

		if (lid_is_unicast(end->info.lid))
			continue;
		finding_append(finding, ": %s has no LID", say_port(end).text);
		finding_advise(finding, "The master has not set it up; see the master's log.");
		return;
	}
	if (port->info.neighbor_mtu != peer->info.neighbor_mtu)
		finding_append(finding, ": its ends are set to MTUs of %u and %u",
			       mtu_bytes(port->info.neighbor_mtu),
			       mtu_bytes(peer->info.neighbor_mtu));
	else if (port->info.operational_vls != peer->info.operational_vls)
		finding_append(finding, ": its ends are set to %u and %u virtual lanes",
			       vl_count(port->info.operational_vls),
			       vl_count(peer->info.operational_vls));
	else
		finding_append(finding, ": the master has not activated it");
	finding_advise(finding, "If it stays so, see the master's log, and reset the link.");
}

static void check_empty_port(struct exam *exam, const struct port *port)
{
	unsigned phys = port->info.phys_state;

	if (phys == PHYS_DISABLED || phys == PHYS_TRAINING || phys == PHYS_RECOVERY)
		exam_suspect(exam, port->node);
	if (exam_has_explained(exam, port))
		return;
	if (phys == PHYS_DISABLED && exam_has_room(exam, SEVERITY_NOTE, "port_disabled"))
		finding_advise(findings_add(&exam->report, SEVERITY_NOTE, "port_disabled", port,
					    "%s is disabled", say_port(port).text),
			       "If that is not intended, weft ibportstate enables it.");
	else if (phys == PHYS_TRAINING || phys == PHYS_RECOVERY)
		finding_advise(findings_add(&exam->report, SEVERITY_WARNING, "port_training", port,
					    "%s has a signal but no link (%s)", say_port(port).text,
					    phys_state_name(phys)),
			       "If it stays so, reseat or replace the cable.");
}

void check_empty_ports(struct exam *exam)
{
	struct node_set scope = exam_scope(exam);

	for_each_node(node, &scope)
		for_each_external_port(port, node)
			if (!port->peer)
				check_empty_port(exam, port);
}

void check_states(struct exam *exam)
{
	struct node_set scope = exam_scope(exam);
	size_t waiting = 0;

	for_each_cable(port, &scope) {
		struct finding *finding;

		if (!is_idle(port) && !is_idle(port->peer))
			continue;
		exam_suspect(exam, port->node);
		if (exam_has_explained(exam, port) || exam_has_explained(exam, port->peer))
			continue;
		if (exam->unmanaged) {
			waiting++;
			continue;
		}
		if (!exam_has_room(exam, SEVERITY_ERROR, "not_active"))
			continue;
		finding = findings_add(
			&exam->report, SEVERITY_ERROR, "not_active", port, "%s is %s",
			say_cable(port).text,
			port_state_name((is_idle(port) ? port : port->peer)->info.state));
		finding->weight = port_is_isl(port);
		explain_idle(finding, port);
	}
	if (waiting)
		findings_add(&exam->report, SEVERITY_ERROR, "not_active", NULL,
			     "%zu link%s not Active, for want of a master", waiting,
			     waiting == 1 ? " is" : "s are");
}
