/* Thresholds from a file, and counters suppressed by flags. */
#include "diag/classic/thresholds.h"

#include <inttypes.h>
#include <string.h>

#include "diag/classic/settings.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

static bool is_listed(const struct counter_list *list, enum counter counter)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i] == counter)
			return true;
	return false;
}

/* Returns NUM_COUNTERS for an unknown name. Old scripts have those, so it is only a warning. */
static enum counter add_to_list(struct counter_list *list, const char *name)
{
	const char *nearest = NULL;

	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		if (!strcasecmp(name, counter_info[i].spec_name)) {
			if (!is_listed(list, i))
				list->at[list->count++] = i;
			return i;
		}
		if (text_is_nearer(name, counter_info[i].spec_name, nearest))
			nearest = counter_info[i].spec_name;
	}
	log_warning("no counter is called \"%.60s\"; %s%s", name,
		    nearest ? "the nearest is " : "weft perfquery shows the names",
		    nearest ? nearest : "");
	return NUM_COUNTERS;
}

static int take_limit(const char *name, const char *value, void *arg, struct error *err)
{
	struct thresholds *thresholds = arg;
	enum counter counter = add_to_list(&thresholds->limited, name);

	if (counter == NUM_COUNTERS ||
	    text_to_number(value, UINT64_MAX, &thresholds->limit[counter]))
		return 0;
	error_format(err, "the threshold of %s is not a number", name);
	return SETTING_SKIPPED;
}

void thresholds_read(struct thresholds *thresholds, const char *path)
{
	struct error err;

	if (settings_read(path, SETTINGS_FOLDER "/error_thresholds", take_limit, thresholds, &err))
		log_warning("%s; every error is reported", err.text);
}

void thresholds_suppress(struct thresholds *thresholds, const char *names)
{
	char *copy = xstrdup(names), *rest = copy;

	for (const char *name; (name = strsep(&rest, ","));)
		if (*name)
			add_to_list(&thresholds->suppressed, name);
	free(copy);
}

bool thresholds_filter(const struct thresholds *thresholds, struct pma_counters *counters)
{
	bool any = false;

	for (enum counter i = 0; i < NUM_COUNTERS; i++) {
		if (counter_info[i].kind == COUNTS_TRAFFIC || i == COUNTER_QP1_DROPPED ||
		    counters->value[i] <= thresholds->limit[i] ||
		    is_listed(&thresholds->suppressed, i))
			counters->bits[i] = 0;
		any |= counters->bits[i];
	}
	return any;
}

void thresholds_print(const struct thresholds *thresholds)
{
	fputs("## Thresholds: ", stdout);
	for (size_t i = 0; i < thresholds->limited.count; i++)
		printf("[%s = %" PRIu64 "]", counter_info[thresholds->limited.at[i]].spec_name,
		       thresholds->limit[thresholds->limited.at[i]]);
	fputs("\n## Suppressed:", stdout);
	for (size_t i = 0; i < thresholds->suppressed.count; i++)
		printf(" %s", counter_info[thresholds->suppressed.at[i]].spec_name);
	putchar('\n');
}
