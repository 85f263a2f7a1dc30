/* Reads and writes times. A date is year first, since 01/02 means two different days. */
#include "util/when.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/macros.h"
#include "util/text.h"

#define LONGEST_MS (100 * 365 * MS_PER_DAY)

int64_t when_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " ");
}

/* What follows @word, if @text begins with it; otherwise NULL. */
static const char *after_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(text, word, length) != 0 || isalpha((unsigned char)text[length]))
		return NULL;
	return skip_blanks(text + length);
}

static const char *read_unit(const char *text, int64_t *ms)
{
	static const struct {
		int64_t ms;
		const char *names[6];
	} units[] = {
		{ 1000, { "s", "sec", "secs", "second", "seconds" } },
		{ MS_PER_MINUTE, { "m", "min", "mins", "minute", "minutes" } },
		{ MS_PER_HOUR, { "h", "hr", "hrs", "hour", "hours" } },
		{ MS_PER_DAY, { "d", "day", "days" } },
		{ 7 * MS_PER_DAY, { "w", "week", "weeks" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		*ms = units[i].ms;
		for (const char *const *name = units[i].names; *name; name++)
			if (after_word(text, *name))
				return after_word(text, *name);
	}
	return NULL;
}

static bool read_length(const char *text, int64_t *length)
{
	double sum = 0;

	do {
		size_t digits = strspn(text, "0123456789.");
		char *end;
		double count = strtod(text, &end);
		int64_t unit;

		if (!digits || end != text + digits)
			return false;
		text = read_unit(skip_blanks(end), &unit);
		if (!text)
			return false;
		sum += count * (double)unit;
	} while (isdigit((unsigned char)*text));
	if (sum > (double)LONGEST_MS)
		return false;
	*length = (int64_t)sum;
	return !*text || !strcasecmp(text, "ago");
}

static const char *read_clock(const char *text, struct tm *tm, int *ms)
{
	const char *end = strptime(text, "%H:%M", tm);

	if (end && *end == ':')
		end = strptime(end, ":%S", tm);
	if (!end || *end != '.')
		return end;
	for (int scale = 100; isdigit((unsigned char)*++end); scale /= 10)
		*ms += scale * (*end - '0');
	return end;
}

/* Completes the day in @tm with the time of day and zone in @text, if there are any. */
static bool read_on_day(const char *text, struct tm tm, int64_t *time)
{
	struct tm zone = { 0 };
	int ms = 0;

	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	tm.tm_isdst = -1;
	if (*text)
		text = read_clock(text, &tm, &ms);
	if (!text)
		return false;
	text = skip_blanks(text);
	if (!*text) {
		*time = mktime(&tm) * INT64_C(1000) + ms;
		return true;
	}
	text = strcasecmp(text, "UTC") ? strptime(text, "%z", &zone) : "";
	*time = (timegm(&tm) - zone.tm_gmtoff) * INT64_C(1000) + ms;
	return text && !*text;
}

static bool read_date(const char *text, int64_t *time)
{
	struct tm day = { 0 }, checked;
	const char *rest =
		strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &day) : NULL;

	if (!rest || (*rest && *rest != 'T' && *rest != ' '))
		return false;
	checked = day;
	timegm(&checked);
	return checked.tm_mday == day.tm_mday &&
	       read_on_day(skip_blanks(rest + (*rest == 'T')), day, time);
}

bool when_parse(const char *text, int64_t now, int64_t *time)
{
	const char *today = after_word(text, "today"), *yesterday = after_word(text, "yesterday");
	time_t seconds = now / 1000;
	int64_t length = 0;
	uint64_t number;
	struct tm day;

	localtime_r(&seconds, &day);
	if (!strcasecmp(text, "now") || read_length(text, &length)) {
		*time = now - length;
	} else if (yesterday && !*yesterday) {
		*time = now - MS_PER_DAY;
	} else if (today || yesterday) {
		day.tm_mday -= !today;
		return read_on_day(today ? today : yesterday, day, time);
	} else if (*text == '@' && text_to_number(text + 1, UINT32_MAX, &number)) {
		*time = (int64_t)number * 1000;
	} else if (*text && read_on_day(text, day, time)) {
		day.tm_mday -= *time > now;
		return read_on_day(text, day, time);
	} else {
		return read_date(text, time);
	}
	return true;
}

struct when_label when_label(int64_t time)
{
	struct when_label label = { "" };
	time_t seconds = time / 1000;
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(label.text, sizeof(label.text), "%F %T", &tm);
	return label;
}

struct when_label duration_label(int64_t length)
{
	bool days = length >= 2 * MS_PER_DAY, hours = length >= 2 * MS_PER_HOUR;
	bool minutes = length >= 2 * MS_PER_MINUTE;
	int64_t unit = days ? MS_PER_DAY : hours ? MS_PER_HOUR : minutes ? MS_PER_MINUTE : 1000;
	struct when_label label;

	snprintf(label.text, sizeof(label.text), "%lld %s", (long long)((length + unit / 2) / unit),
		 days	 ? "days" :
		 hours	 ? "h" :
		 minutes ? "min" :
			   "s");
	return label;
}

json_t *when_to_json(int64_t time)
{
	time_t seconds = time / 1000;
	char text[32] = "";
	struct tm tm;

	if (gmtime_r(&seconds, &tm))
		strftime(text, sizeof(text), "%FT%T", &tm);
	return json_sprintf("%s.%03dZ", text, (int)(time % 1000));
}
