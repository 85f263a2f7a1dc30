/* The progress line, on standard error. */
#include "util/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "util/loop.h"

#define FIRST_DELAY (400 * NS_PER_MS)
#define INTERVAL    (100 * NS_PER_MS)
#define WIDTH	    60

struct progress progress_begin(void)
{
	return (struct progress){ .next_ns = isatty(STDERR_FILENO) ? monotonic_ns() + FIRST_DELAY :
								     UINT64_MAX };
}

void progress_show(struct progress *progress, const char *format, ...)
{
	char line[WIDTH + 1];
	va_list args;

	if (progress->next_ns == UINT64_MAX || monotonic_ns() < progress->next_ns)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "%-*s\r", WIDTH, line);
	progress->next_ns = monotonic_ns() + INTERVAL;
	progress->shown = true;
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		fprintf(stderr, "%*s\r", WIDTH, "");
	progress->shown = false;
}
