/* The demo's output. */
#include "sim/commands/demo_screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/loop.h"

#define PAUSE_NS  (900 * NS_PER_MS)
#define BAR_WIDTH 40

#define BOLD  "\033[1m"
#define RED   "\033[1;31m"
#define GREEN "\033[32m"
#define CYAN  "\033[36m"
#define PLAIN "\033[0m"
#define ERASE "\r\033[K"

static bool is_terminal(void)
{
	const char *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && term && strcmp(term, "dumb") != 0;
}

static const char *colour(const char *code)
{
	const char *refused = getenv("NO_COLOR");

	return is_terminal() && !(refused && *refused) ? code : "";
}

void screen_step(const char *format, ...)
{
	static unsigned steps;
	va_list args;

	if (is_terminal())
		nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NS }, NULL);
	printf("\n%s%u. ", colour(BOLD), ++steps);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	puts(colour(PLAIN));
}

void screen_result(const char *format, ...)
{
	va_list args;

	printf("   %s", colour(GREEN));
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	puts(colour(PLAIN));
}

void screen_command(const char *command)
{
	printf("\n%s$ %s%s\n", colour(CYAN), command, colour(PLAIN));
}

void screen_progress(long long active_ports, long long cabled_ports)
{
	if (!is_terminal())
		return;
	printf("\r   [%s", colour(GREEN));
	for (int i = 0; i < BAR_WIDTH; i++)
		putchar(i * cabled_ports < active_ports * BAR_WIDTH ? '#' : ' ');
	printf("%s] %lld of %lld ports Active\033[K", colour(PLAIN), active_ports, cabled_ports);
	fflush(stdout);
}

void screen_progress_end(void)
{
	if (is_terminal())
		fputs(ERASE, stdout);
	fflush(stdout);
}

void screen_route(const json_t *hops, const json_t *broken)
{
	const json_t *hop;
	size_t i;

	json_array_foreach(hops, i, hop) {
		if (!i)
			printf("   %s", json_text_of(json_object_get(hop, "from"), "name"));
		printf(" %s%s%s %s", colour(hop == broken ? RED : GREEN),
		       hop == broken ? "-X-" : "-->", colour(PLAIN),
		       json_text_of(json_object_get(hop, "to"), "name"));
	}
	putchar('\n');
}
