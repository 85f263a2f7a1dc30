/* The record of violations and refusals: a count and the first instance for each rule. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "fabric/names.h"
#include "sim/model/device.h"
#include "util/alloc.h"
#include "util/text.h"

void sim_record(bool is_violation, const char *rule, const struct port *sender,
		const struct port *where, const char *format, ...)
{
	struct sim *sim = sim_of(where);
	struct sim_finding *finding;
	struct line what;
	va_list args;

	for (size_t i = 0; i < sim->num_findings; i++) {
		finding = &sim->findings[i];
		if (finding->is_violation == is_violation && !strcmp(finding->rule, rule)) {
			finding->count++;
			return;
		}
	}
	va_start(args, format);
	vsnprintf(what.text, sizeof(what.text), format, args);
	va_end(args);
	sim->findings = xgrow(sim->findings, &sim->finding_capacity, sim->num_findings + 1,
			      sizeof(*finding));
	finding = &sim->findings[sim->num_findings++];
	*finding = (struct sim_finding){ .rule = rule, .is_violation = is_violation, .count = 1 };
	line_format(&finding->first, "%s: %s", port_label(where).text, what.text);
	if (sender && sender != where)
		line_format(&finding->first, "%s; sent by %s", finding->first.text,
			    port_label(sender).text);
}

const struct sim_finding *sim_findings(const struct sim *sim, size_t *count)
{
	*count = sim->num_findings;
	return sim->findings;
}

static uint64_t total(const struct sim *sim, bool is_violation, const char *rule)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < sim->num_findings; i++)
		if (sim->findings[i].is_violation == is_violation &&
		    (!rule || !strcmp(sim->findings[i].rule, rule)))
			sum += sim->findings[i].count;
	return sum;
}

uint64_t sim_violations(const struct sim *sim, const char *rule)
{
	return total(sim, true, rule);
}

uint64_t sim_refusals(const struct sim *sim, const char *rule)
{
	return total(sim, false, rule);
}

void sim_clear_findings(struct sim *sim)
{
	sim->num_findings = 0;
}

int sim_check_violations(const struct sim *sim, struct error *err)
{
	uint64_t count = sim_violations(sim, NULL);

	for (size_t i = 0; i < sim->num_findings; i++)
		if (sim->findings[i].is_violation)
			return error_set(err, "%" PRIu64 " violation%s, first of rule %s: %s",
					 count, plural(count), sim->findings[i].rule,
					 sim->findings[i].first.text);
	return 0;
}
