/* Error counters that rise between two readings of our own. */
#include <time.h>

#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"
#include "fabric/rate.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/when.h"

/* Without a date, fewer than this may be reboots of the node at the other end. */
#define MANY_LOSSES 10

/* Fewer may be our own queries, on their way to a port that cannot be reached. */
#define MANY_DROPS 100

/* Our own queries make these rise, at a switch whose queue for them is short. */
static bool is_watched(enum counter counter)
{
	return counter_is_error(counter) && counter != COUNTER_VL15_DROPPED &&
	       counter != COUNTER_QP1_DROPPED;
}

static bool has_errors(const struct pma_counters *counters)
{
	for (int i = 0; i < NUM_COUNTERS; i++)
		if (is_watched(i) && counters->value[i])
			return true;
	return false;
}

static void check_corrections(struct exam *exam, const struct port *port,
			      const struct pma_counters *first, const struct pma_counters *second)
{
	uint64_t before = first->value[COUNTER_FEC_CORRECTED],
		 after = second->value[COUNTER_FEC_CORRECTED];
	double bits = port_rate_mbps(port) * 1e3 * (double)doctor_of(exam)->pause_ms;

	if (first->bits[COUNTER_FEC_CORRECTED] && after > before && bits > 0)
		report_corrections(exam, port, (double)(after - before) / bits);
}

/* Returns whether the port has link errors that are merely old. */
static bool compare_readings(struct exam *exam, const struct port *port,
			     const struct pma_counters *first, const struct pma_counters *second)
{
	struct rise rise = { .port = port };
	uint32_t full = 0;
	uint64_t losses = second->value[COUNTER_LINK_DOWNED];
	char period[48];

	for (int i = 0; i < NUM_COUNTERS; i++) {
		if (!is_watched(i) || !first->bits[i] || !second->bits[i])
			continue;
		rise.count[i] = second->value[i] - MIN(first->value[i], second->value[i]);
		if (counter_info[i].kind == COUNTS_LINK_ERRORS && i != COUNTER_LINK_DOWNED &&
		    second->value[i] == UINT64_MAX >> (64 - second->bits[i]))
			full |= 1U << i;
	}
	snprintf(period, sizeof(period), "in %s", duration_label(doctor_of(exam)->pause_ms).text);
	if (rise.count[COUNTER_LINK_DOWNED] ||
	    (losses >= MANY_LOSSES && !doctor_of(exam)->has_monitor)) {
		if (exam_has_explained(exam, port))
			return false;
		finding_advise(
			findings_add(&exam->report,
				     rise.count[COUNTER_LINK_DOWNED] ? SEVERITY_WARNING :
								       SEVERITY_NOTE,
				     "flapping", port,
				     "%s has gone down %" PRIu64
				     " times since its counters were cleared%s",
				     say_cable(port).text, losses,
				     rise.count[COUNTER_LINK_DOWNED] ? ", and just now" : ""),
			"Unless a node was rebooted that often, replace the cable.");
		exam_explain(exam, port->peer);
	}
	if (rise.count[COUNTER_LINK_DOWNED])
		return false;
	check_corrections(exam, port, first, second);
	if (full) {
		report_full(exam, port, full);
		return false;
	}
	report_rise(exam, &rise,
		    sum_of_kind(rise.count, COUNTS_LINK_ERRORS) ||
			    sum_of_kind(rise.count, COUNTS_DROPS) >= MANY_DROPS,
		    period);
	return !sum_of_kind(rise.count, COUNTS_LINK_ERRORS) &&
	       sum_of_kind(second->value, COUNTS_LINK_ERRORS);
}

static void read_again(struct exam *exam, const struct port **ports,
		       const struct pma_counters *first, size_t count)
{
	struct pma_counters *second;
	struct error err;
	size_t old = 0;

	nanosleep(&(struct timespec){ doctor_of(exam)->pause_ms / 1000,
				      doctor_of(exam)->pause_ms % 1000 * NS_PER_MS },
		  NULL);
	second = readback_counters(doctor_of(exam)->session, exam->fabric, ports, count, &err);
	if (!second)
		exam_skip(exam, "error counters", err.text);
	for (size_t i = 0; second && i < count; i++)
		old += compare_readings(exam, ports[i], &first[i], &second[i]);
	if (old)
		finding_advise(findings_add(&exam->report, SEVERITY_NOTE, "old_errors", NULL,
					    "%zu port%s with link errors that did not rise in %s",
					    old, plural(old),
					    duration_label(doctor_of(exam)->pause_ms).text),
			       "weft ibqueryerrors lists them, and --pause watches for longer.");
	free(second);
}

/* Only ports that have counted anything are read twice, so a clean fabric needs no pause. */
void check_counters(struct exam *exam)
{
	size_t count = 0, capacity = 0, suspects = 0, unread = 0;
	const struct port **ports = NULL;
	struct pma_counters *first;
	struct error err;

	for_each_node(node, exam->fabric) {
		for_each_external_port(port, node) {
			if (!port->peer || port->info.state != PORT_ACTIVE)
				continue;
			ports = xgrow(ports, &capacity, count + 1, sizeof(*ports));
			ports[count++] = port;
		}
	}
	first = readback_counters(doctor_of(exam)->session, exam->fabric, ports, count, &err);
	for (size_t i = 0; first && i < count; i++) {
		unread += !first[i].bits[COUNTER_SYMBOL_ERRORS];
		if (has_errors(&first[i]) || doctor_of(exam)->watches_all) {
			first[suspects] = first[i];
			ports[suspects++] = ports[i];
		}
	}
	if (!first || unread)
		exam_skip(exam, first ? "some error counters" : "error counters", err.text);
	if (suspects)
		read_again(exam, ports, first, suspects);
	free(first);
	free(ports);
}
