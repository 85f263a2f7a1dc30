/* Times, shares and the fabric's conditions, from words. */
#include "sim/server/conditions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define LONGEST_TIME_NS (3600 * NS_PER_SEC)

int parse_time(const char *text, uint64_t *ns, struct error *err)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 } };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units) && unit != text; i++) {
		if ((!strcmp(unit, units[i].name) || (!*unit && number == 0)) && number >= 0 &&
		    number * units[i].ns <= (double)LONGEST_TIME_NS) {
			*ns = (uint64_t)(number * units[i].ns);
			return 0;
		}
	}
	return error_set(err, "\"%s\" is not a time of up to an hour, such as 50us, 10ms or 2s",
			 text);
}

int parse_number(const char *text, uint64_t max, uint64_t *value, struct error *err)
{
	if (text_to_number(text, max, value))
		return 0;
	return error_set(err, "\"%s\" is not a number from 0 to %" PRIu64, text, max);
}

static int parse_share(const char *text, double *share, struct error *err)
{
	char *end;
	double number = strtod(text, &end);
	bool percent = !strcmp(end, "%");

	if (end == text || (*end && !percent) || !(number >= 0 && number <= (percent ? 100 : 1)))
		return error_set(err, "\"%s\" is not a share such as 0.05 or 5%%", text);
	*share = percent ? number / 100 : number;
	return 0;
}

int condition_set(struct sim_conditions *conditions, const char *name, const char *value,
		  struct error *err)
{
	uint64_t depth;

	if (!strcmp(name, "latency"))
		return parse_time(value, &conditions->hop_ns, err);
	if (!strcmp(name, "service"))
		return parse_time(value, &conditions->service_ns, err);
	if (!strcmp(name, "jitter"))
		return parse_time(value, &conditions->jitter_ns, err);
	if (!strcmp(name, "training"))
		return parse_time(value, &conditions->training_ns, err);
	if (!strcmp(name, "loss"))
		return parse_share(value, &conditions->loss, err);
	if (strcmp(name, "vl15-queue") != 0)
		return 1;
	if (parse_number(value, UINT16_MAX, &depth, err))
		return -1;
	conditions->vl15_queue = depth;
	return 0;
}

void conditions_help(FILE *out, const char *prefix)
{
	static const char *const lines[] = {
		"latency TIME   for each cable crossed, such as 200ns",
		"service TIME   for each SMP that a device answers",
		"jitter TIME    a random extra on that",
		"training TIME  until a link comes up; 10ms at first",
		"vl15-queue N   SMPs that a device holds before it drops more",
		"loss SHARE     of packets lost, such as 5%",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		fprintf(out, "  %s%s\n", prefix, lines[i]);
}
