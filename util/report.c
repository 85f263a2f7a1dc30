/* A bounded list of messages about input. */
#include "util/report.h"

#include <stdarg.h>

#include "util/alloc.h"
#include "util/text.h"

static void append(struct report *report, int level, char *text)
{
	text_make_printable(text);
	report->lines =
		xgrow(report->lines, &report->capacity, report->count + 1, sizeof(*report->lines));
	report->lines[report->count++] = (struct report_line){ level, text };
}

static char *with_place(struct place place, const char *message)
{
	if (!place.file)
		return xstrdup(message);
	if (!place.line)
		return xasprintf("%s: %s", place.file, message);
	if (!place.column)
		return xasprintf("%s:%u: %s", place.file, place.line, message);
	return xasprintf("%s:%u:%u: %s", place.file, place.line, place.column, message);
}

void report_add(struct report *report, int level, struct place place, const char *format, ...)
{
	size_t number = level == LOG_ERR     ? ++report->errors :
			level == LOG_WARNING ? ++report->warnings :
					       0;
	char message[1024];
	va_list args;

	if (number == REPORT_MAX_LINES + 1)
		append(report, level,
		       xasprintf("further %s are not listed",
				 level == LOG_ERR ? "errors" : "warnings"));
	if (number > REPORT_MAX_LINES)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	append(report, level, with_place(place, message));
}

void report_log(const struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		log_message(report->lines[i].level, "%s", report->lines[i].text);
}

void report_clear(struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		free(report->lines[i].text);
	free(report->lines);
	*report = (struct report){ 0 };
}

struct place place_in_line(const char *file, unsigned number, const char *line, const char *at)
{
	struct place place = { file, number, 1 };

	for (; line < at; line++)
		place.column += ((unsigned char)*line & 0xc0) != 0x80;
	return place;
}
