/* The limit on the findings of one kind. */
#include "fabric/health/exam.h"

#include <math.h>

static long long limit_of(enum severity severity)
{
	return severity == SEVERITY_NOTE ? 250 : 1000;
}

bool exam_has_room(struct exam *exam, enum severity severity, const char *kind)
{
	json_t *count;

	if (!exam->tally)
		return true;
	if (!json_object_get(exam->tally, kind))
		json_object_set_new(exam->tally, kind, json_pack("[i, i, i]", 0, 0, 0));
	count = json_array_get(json_object_get(exam->tally, kind), severity);
	json_integer_set(count, json_integer_value(count) + 1);
	return json_integer_value(count) <= limit_of(severity);
}

void exam_report_rest(struct exam *exam)
{
	json_t *counts, *count;
	const char *kind;
	size_t severity;

	json_object_foreach(exam->tally, kind, counts) {
		json_array_foreach(counts, severity, count) {
			long long rest = json_integer_value(count) - limit_of(severity);
			struct finding *finding;

			if (rest <= 0)
				continue;
			finding = findings_add(&exam->report, severity, kind, NULL,
					       "%lld more findings of the kind %s are not listed",
					       rest, kind);
			finding->subject = severity + 1;
			finding->weight = HUGE_VAL;
			finding_advise(
				finding,
				"Look for a cause that they share. weft doctor --live --all lists them.");
		}
	}
}
