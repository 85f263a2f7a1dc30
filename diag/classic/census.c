/* Reads and clears counters across the fabric. */
#include "diag/classic/census.h"

#include "diag/classic/counters.h"
#include "diag/classic/fields.h"
#include "diag/classic/target.h"
#include "fabric/names.h"
#include "util/alloc.h"
#include "util/log.h"

#define SELECT_ALL 0xffff

static void list_stations(const struct scope *scope, struct census *census)
{
	size_t capacity = 0;

	for (size_t i = 0; i < scope->count; i++) {
		for_each_port(port, scope->nodes[i]) {
			if (!is_end_port(port) || (port->num && !scope_has_port(scope, port)))
				continue;
			census->stations = xgrow(census->stations, &capacity, census->count + 1,
						 sizeof(*census->stations));
			census->stations[census->count++] =
				(struct station){ .end = port, .agent.lid = port->info.lid };
		}
	}
}

/* Where routing uses lanes, a MAD on the wrong SL could close a credit loop. Without an SA, 0. */
static void ask_for_sls(struct tool *tool, struct census *census)
{
	struct path_question *paths = xcalloc(census->count, sizeof(*paths));
	struct port_info local;

	if (!target_local(tool, &local)) {
		for (size_t i = 0; i < census->count; i++)
			paths[i].to_lid = census->stations[i].agent.lid ?
						  census->stations[i].agent.lid :
						  local.lid;
		mad_session_ask_paths(tool->session, &local, paths, census->count, &tool->err);
	}
	for (size_t i = 0; i < census->count; i++)
		census->stations[i].agent.sl = paths[i].sl;
	free(paths);
}

static bool sums_ports(const struct station *station, const struct scope *scope)
{
	return !station->end->num && station->agent.capabilities & PMA_CAP_ALL_PORTS &&
	       !scope->only_port;
}

/* First what each agent offers, then each adapter's port and each switch's sum. */
static int read_firsts(struct tool *tool, const struct scope *scope, struct census *census)
{
	struct pma_question *offers = xcalloc(census->count, sizeof(*offers));
	size_t count = 0;
	int result;

	census->firsts = xcalloc(census->count, sizeof(*census->firsts));
	for (size_t i = 0; i < census->count; i++)
		if (lid_is_unicast(census->stations[i].agent.lid))
			offers[count++] =
				(struct pma_question){ .agent = &census->stations[i].agent,
						       .attribute = UMAD_ATTR_CLASS_PORT_INFO };
	result = mad_session_ask_pma(tool->session, offers, count, &tool->err);
	free(offers);
	count = 0;
	for (struct station *s = census->stations; s < census->stations + census->count; s++) {
		if (!s->agent.known || (!s->end->num && !sums_ports(s, scope)))
			continue;
		s->first = &census->firsts[count++];
		*s->first =
			(struct pma_question){ .agent = &s->agent,
					       .port = s->end->num ? s->end->num : PMA_ALL_PORTS };
	}
	return result ? result :
			mad_session_ask_pma(tool->session, census->firsts, count, &tool->err);
}

static void add_ports(struct station *station, const struct scope *scope)
{
	const struct node *node = station->end->node;

	for_each_port(port, node)
		if ((port->num || node->switch_info.enhanced_port0) && scope_has_port(scope, port))
			station->ports[station->num_ports++] =
				(struct pma_question){ .agent = &station->agent,
						       .port = port->num };
}

int census_take(struct tool *tool, const struct scope *scope, bool find_sls,
		bool (*worth_a_look)(const struct pma_counters *sum, void *arg), void *arg,
		struct census *census)
{
	size_t most = 0, count = 0;

	list_stations(scope, census);
	if (find_sls)
		ask_for_sls(tool, census);
	if (read_firsts(tool, scope, census))
		return -1;
	for (size_t i = 0; i < scope->count; i++)
		most += node_is_switch(scope->nodes[i]) ? scope->nodes[i]->num_ports + 1 : 0;
	census->ports = xcalloc(most, sizeof(*census->ports));
	for (struct station *s = census->stations; s < census->stations + census->count; s++) {
		if (s->end->num || !s->agent.known || (s->first && s->first->error) ||
		    (s->first && pma_answered(s->first) && !worth_a_look(&s->first->counters, arg)))
			continue;
		s->ports = census->ports + count;
		add_ports(s, scope);
		count += s->num_ports;
	}
	return mad_session_ask_pma(tool->session, census->ports, count, &tool->err);
}

struct clearing {
	bool errors, traffic, with_details;
	struct pma_question *questions;
	size_t count, capacity;
};

static void add_clear(struct clearing *clearing, const struct pma_question *read,
		      uint16_t attribute, uint32_t selection)
{
	if (!selection)
		return;
	clearing->questions = xgrow(clearing->questions, &clearing->capacity, clearing->count + 1,
				    sizeof(*clearing->questions));
	clearing->questions[clearing->count++] = (struct pma_question){
		.agent = read->agent, .attribute = attribute, .port = read->port, .clear = selection
	};
}

static void add_clears(struct clearing *clearing, const struct pma_question *read)
{
	static const uint16_t kinds[] = { PMA_PORT_COUNTERS, PMA_PORT_COUNTERS_EXTENDED };
	bool extended = read->agent->capabilities & (PMA_CAP_EXTENDED | PMA_CAP_EXTENDED_NO_CAST);

	if (!pma_answered(read))
		return;
	for (size_t i = 0; i < 1U + extended; i++)
		add_clear(clearing, read, kinds[i],
			  counters_selection(read->agent, kinds[i], clearing->errors,
					     clearing->traffic));
	if (!clearing->errors || !clearing->with_details)
		return;
	add_clear(clearing, read, details[DETAIL_XMIT_DISCARDS].attribute, SELECT_ALL);
	add_clear(clearing, read, details[DETAIL_RCV_ERRORS].attribute, SELECT_ALL);
}

size_t census_clear(struct tool *tool, struct census *census, bool errors, bool traffic,
		    bool with_details)
{
	struct clearing clearing = { .errors = errors,
				     .traffic = traffic,
				     .with_details = with_details };
	const struct pma_agent *last = NULL;
	size_t failed = 0;

	for (struct station *s = census->stations; s < census->stations + census->count; s++) {
		if (s->first && pma_answered(s->first))
			add_clears(&clearing, s->first);
		else
			for (size_t i = 0; i < s->num_ports; i++)
				add_clears(&clearing, &s->ports[i]);
	}
	mad_session_ask_pma(tool->session, clearing.questions, clearing.count, &tool->err);
	for (size_t i = 0; i < clearing.count; i++) {
		const struct pma_question *q = &clearing.questions[i];
		bool optional = q->attribute != PMA_PORT_COUNTERS &&
				q->attribute != PMA_PORT_COUNTERS_EXTENDED;

		if (optional || q->agent == last || !pma_question_check(q, &tool->err))
			continue;
		last = q->agent;
		failed++;
		log_warning("cannot clear the counters of %s: %s",
			    node_label(container_of(last, struct station, agent)->end->node).text,
			    tool->err.text);
	}
	free(clearing.questions);
	return failed;
}

void census_free(struct census *census)
{
	free(census->stations);
	free(census->firsts);
	free(census->ports);
}
