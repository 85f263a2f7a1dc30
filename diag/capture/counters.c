/* Reads the performance management agents. */
#include "diag/capture/steps.h"
#include "diag/operator/common/readback.h"
#include "util/alloc.h"

#define AGENTS_AT_ONCE 256

#define PORT_RCV_ERROR_DETAILS	  0x0015
#define PORT_XMIT_DISCARD_DETAILS 0x0016

/* The optional ones are last: an agent that drops a Get is asked nothing more. */
static const uint16_t attributes[] = { UMAD_ATTR_CLASS_PORT_INFO, PMA_PORT_COUNTERS,
				       PMA_PORT_COUNTERS_EXTENDED, PORT_RCV_ERROR_DETAILS,
				       PORT_XMIT_DISCARD_DETAILS };

static bool holds(const struct capturing *job, const struct port *end, uint16_t pkey)
{
	for (unsigned i = 0; i < end->node->partition_cap; i++)
		if (captured_pkey(job, end, i) == pkey)
			return true;
	return false;
}

static bool has_counters(const struct port *end, const struct port *port)
{
	return end_port_of(port) == end && (port->num || port->node->switch_info.enhanced_port0);
}

/* Returns the place for the next question. */
static struct pma_question *plan_agent(struct pma_question *next, struct pma_agent *agent,
				       const struct port *end)
{
	*next++ = (struct pma_question){ .agent = agent, .attribute = attributes[0] };
	for (size_t i = 1; i < ARRAY_SIZE(attributes); i++)
		for_each_port(port, end->node)
			if (has_counters(end, port))
				*next++ = (struct pma_question){ .agent = agent,
								 .attribute = attributes[i],
								 .port = port->num };
	return next;
}

static int read_agents(const struct capturing *job, const struct port *const *ends, size_t count,
		       struct error *err)
{
	struct pma_agent *agents = xcalloc(count, sizeof(*agents));
	struct pma_question *questions, *next;
	size_t most = 0;
	int result;

	for (size_t i = 0; i < count; i++)
		most += (ends[i]->node->num_ports + 1) * ARRAY_SIZE(attributes);
	next = questions = xcalloc(most, sizeof(*questions));
	for (size_t i = 0; i < count; i++) {
		agents[i].lid = ends[i]->info.lid;
		agents[i].sl = job->fabric->sm_port->info.sm_sl;
		next = plan_agent(next, &agents[i], ends[i]);
	}
	result = mad_session_ask_pma(job->session, questions, next - questions, err);
	for (const struct pma_question *q = questions; !result && q < next; q++) {
		const struct port *end = ends[q->agent - agents];

		capture_add_answer(
			captured(job, end->node),
			(struct capture_key){ q->port, q->attribute, CAPTURE_PMA, end->num },
			q->error ? CAPTURE_NO_ANSWER : q->status, microseconds(q->elapsed_ns),
			q->data, PMA_DATA_SIZE);
	}
	for (size_t i = 0; i < count; i++)
		capture_sort(captured(job, ends[i]->node));
	free(questions);
	free(agents);
	return result;
}

int capture_counters(const struct capturing *job, struct error *err)
{
	const uint16_t full = PKEY_DEFAULT | PKEY_FULL_MEMBER;
	const struct port *own = job->fabric->sm_port, **ends = NULL;
	size_t count = 0, capacity = 0, barred = 0;
	bool is_limited = !holds(job, own, full);
	int result = 0;

	if (!readback_is_in_service(own))
		return error_set(err, "the counters are missing, because %s is not Active",
				 mad_session_port_name(job->session));
	for_each_node(node, job->fabric) {
		for_each_port(port, node) {
			if (!is_end_port(port) || !port->guid || !readback_is_in_service(port))
				continue;
			/* The port would count a P_Key violation, and send a trap. */
			if (is_limited && !holds(job, port, full)) {
				barred++;
				continue;
			}
			ends = xgrow(ends, &capacity, count + 1, sizeof(*ends));
			ends[count++] = port;
		}
	}
	for (size_t done = 0; done < count && !result; done += AGENTS_AT_ONCE)
		result = read_agents(job, ends + done, MIN(count - done, AGENTS_AT_ONCE), err);
	free(ends);
	if (result)
		return error_set(err, "the counters are missing: %s", err->text);
	if (barred)
		return error_set(
			err,
			"the counters of %zu end port%s are missing; capture from a full member of the default partition",
			barred, plural(barred));
	return 0;
}
