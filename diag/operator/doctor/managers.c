/* Whether a scanned subnet has exactly one master, and every port knows it. */
#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"
#include "util/alloc.h"

static bool runs_manager(const struct port *port)
{
	return is_end_port(port) && (port->peer || !port->num || port->info.state) &&
	       port->info.capabilities & CAP_IS_SM;
}

static void report_no_master(struct exam *exam, const struct port *candidate)
{
	struct finding *finding = findings_add(&exam->report, SEVERITY_ERROR, "no_master", NULL,
					       "no subnet manager is master");

	exam->unmanaged = true;
	if (candidate)
		finding_advise(finding, "The one on %s may be about to take over; see its log.",
			       say_port(candidate).text);
	else
		finding_advise(finding,
			       "Start weftd. Until then no port is set up and no fault repaired.");
}

static void report_masters(struct exam *exam, const struct port **masters, size_t count)
{
	struct finding *finding = findings_add(&exam->report, SEVERITY_ERROR, "two_masters", NULL,
					       "%zu subnet managers are master at once: ", count);

	for (size_t i = 0; i < count; i++) {
		finding_involve(finding, masters[i]->node->ports);
		if (finding_list_next(finding, i, count))
			finding_append(finding, "%s", say_port(masters[i]).text);
	}
	finding_advise(finding, TWO_MASTERS_ADVICE);
}

void check_managers(struct exam *exam)
{
	const struct port **ports = NULL, *candidate = NULL;
	size_t count = 0, capacity = 0, num_masters = 0;
	struct smp_question *questions;

	for_each_node(node, exam->fabric) {
		for_each_port(port, node) {
			if (!runs_manager(port))
				continue;
			ports = xgrow(ports, &capacity, count + 1, sizeof(*ports));
			ports[count++] = port;
		}
	}
	questions = xcalloc(count, sizeof(*questions));
	for (size_t i = 0; i < count; i++)
		questions[i] = readback_question(ports[i], UMAD_SM_ATTR_SM_INFO, 0);
	mad_session_ask(doctor_of(exam)->session, questions, count);
	for (size_t i = 0; i < count; i++) {
		struct sm_info info;

		sm_info_decode(questions[i].data, &info);
		if (questions[i].error || questions[i].status)
			finding_advise(findings_add(&exam->report, SEVERITY_WARNING,
						    "manager_silent", ports[i]->node->ports,
						    "the subnet manager on %s does not answer",
						    say_port(ports[i]).text),
				       "It may hang; restart it.");
		else if (info.state == SM_MASTER)
			ports[num_masters++] = ports[i];
		else if (info.state != SM_NOT_ACTIVE)
			candidate = ports[i];
	}
	if (!num_masters)
		report_no_master(exam, candidate);
	else if (num_masters > 1)
		report_masters(exam, ports, num_masters);
	else
		check_followers(exam, ports[0]);
	free(questions);
	free(ports);
}
