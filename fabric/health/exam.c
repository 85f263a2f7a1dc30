/* The limit on the findings of one kind. */
#include "fabric/health/exam.h"

#include <math.h>

static long long limit_of(enum severity severity)
{
	return severity == SEVERITY_NOTE ? 250 : 1000;
}

bool exam_is_full(const struct exam *exam, enum severity severity, const char *kind)
{
	return json_integer_value(json_array_get(json_object_get(exam->tally, kind), severity)) >=
	       limit_of(severity);
}

void exam_count(struct exam *exam, enum severity severity, const char *kind, size_t count)
{
	json_t *total;

	if (!json_object_get(exam->tally, kind))
		json_object_set_new(exam->tally, kind, json_pack("[i, i, i]", 0, 0, 0));
	total = json_array_get(json_object_get(exam->tally, kind), severity);
	json_integer_set(total, json_integer_value(total) + (json_int_t)count);
}

bool exam_has_room(struct exam *exam, enum severity severity, const char *kind)
{
	bool has_room = !exam_is_full(exam, severity, kind);

	if (exam->tally)
		exam_count(exam, severity, kind, 1);
	return has_room;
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
