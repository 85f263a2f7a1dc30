/* Words for error counters that have risen. */
#include "fabric/health/exam.h"

#include "util/hash.h"

uint64_t sum_of_kind(const uint64_t count[NUM_COUNTERS], enum counter_kind kind)
{
	uint64_t sum = 0;

	for (int i = 0; i < NUM_COUNTERS; i++)
		if (counter_info[i].kind == kind && i != COUNTER_LINK_DOWNED)
			sum += MIN(count[i], UINT32_MAX);
	return sum;
}

static struct finding *report_counting(struct exam *exam, enum severity severity, const char *kind,
				       const struct port *port)
{
	struct finding *finding =
		findings_add(&exam->report, severity, kind, port, "%s", say_port(port).text);

	finding->subject = hash_number(port->node->guid, port->num);
	json_object_set_new(json_array_get(finding->cables, 0), "counted_by",
			    json_string(cable_start(port) == port ? "node" : "peer"));
	if (port->peer)
		finding_append(finding, ", cabled to %s,", say_port(port->peer).text);
	return finding;
}

static void append_reasons(struct finding *finding, const struct rise *rise, enum counter sum)
{
	bool has_any = false;

	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (!rise->count[i] || counter_info[i].kind != COUNTS_REASONS ||
		    counter_explained_by(i) != sum)
			continue;
		finding_append(finding, "%s%" PRIu64 " %s", has_any ? ", " : " (", rise->count[i],
			       counter_info[i].name);
		has_any = true;
	}
	if (has_any)
		finding_append(finding, ")");
}

struct finding *report_counts(struct exam *exam, enum severity severity, const char *kind,
			      const struct rise *rise, const char *period)
{
	struct finding *finding = report_counting(exam, severity, kind, rise->port);
	const char *separator = "";

	finding_append(finding, " counted");
	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (!rise->count[i] || counter_info[i].kind == COUNTS_REASONS)
			continue;
		finding_append(finding, "%s %" PRIu64 " %s", separator, rise->count[i],
			       counter_info[i].name);
		append_reasons(finding, rise, i);
		finding->weight += (double)rise->count[i];
		separator = ",";
	}
	finding_append(finding, " %s", period);
	return finding;
}

void report_full(struct exam *exam, const struct port *port, uint32_t counters)
{
	struct finding *finding = report_counting(exam, SEVERITY_WARNING, "link_errors", port);
	size_t count = __builtin_popcount(counters), listed = 0;

	finding_append(finding, " counted so many ");
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (counters & COUNTER_BIT(i) && finding_list_next(finding, listed++, count))
			finding_append(finding, "%s", counter_info[i].name);
	finding_append(finding, " that it can count no further");
	finding->weight = UINT32_MAX;
	finding_advise(finding, "Clear the counters with weft perfquery -R%s, and look again.",
		       counters == COUNTER_BIT(COUNTER_FEC_UNCORRECTABLE) ? " -T" : "");
}

void report_corrections(struct exam *exam, const struct port *port, double share)
{
	struct finding *finding;

	if (share < FEC_STRAIN || !exam_has_room(exam, SEVERITY_NOTE, "fec_strain"))
		return;
	finding = report_counting(exam, SEVERITY_NOTE, "fec_strain", port);
	finding_append(finding,
		       " receives at least %.0f wrong bits in a million, which FEC corrects",
		       share * 1e6);
	finding->weight = share;
	finding_advise(
		finding,
		"The link may soon lose packets. Clean its connectors or replace the cable when you can.");
}

void report_rise(struct exam *exam, const struct rise *rise, bool alarming, const char *period)
{
	enum severity severity = alarming ? SEVERITY_WARNING : SEVERITY_NOTE;

	if (sum_of_kind(rise->count, COUNTS_LINK_ERRORS) &&
	    !exam_has_room(exam, severity, "link_errors"))
		return;
	if (sum_of_kind(rise->count, COUNTS_LINK_ERRORS))
		finding_advise(report_counts(exam, severity, "link_errors", rise, period), "%s",
			       alarming ?
				       "Reseat the cable, clean its connectors or replace it." :
				       "That is below weftd's threshold; watch it with weft top.");
	else if (rise->count[COUNTER_XMIT_CONSTRAINT_ERRORS] ||
		 rise->count[COUNTER_RCV_CONSTRAINT_ERRORS])
		finding_advise(
			report_counts(exam, SEVERITY_WARNING, "pkey_drops", rise, period),
			"Packets carry a P_Key that this port does not allow; check the host's partitions.");
	else if (alarming && sum_of_kind(rise->count, COUNTS_DROPS))
		finding_advise(
			report_counts(exam, severity, "drops", rise, period),
			"The cause is not this cable: look for a stalled host or a slow link beyond it.");
}
