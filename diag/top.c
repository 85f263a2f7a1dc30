/* weft top: the busiest, most congested and most faulty links, as the daemon ranks them. */
#include <stdlib.h>
#include <unistd.h>

#include "diag/daemon.h"
#include "util/json.h"
#include "util/state_dir.h"

#define DEFAULT_COUNT	5
#define MOST_LINKS	1000
#define REFRESH_SECONDS 2
#define CLEAR_SCREEN	"\033[H\033[2J"

static double real_of(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static void print_cable(const json_t *link, const char *arrow)
{
	printf("  %s port %lld", json_text_of(link, "node"), json_number_of(link, "port"));
	if (*json_text_of(link, "peer"))
		printf(" %s %s port %lld", arrow, json_text_of(link, "peer"),
		       json_number_of(link, "peer_port"));
	else
		printf(" (%s)", json_text_of(link, "state"));
}

static void print_busy(const json_t *link)
{
	printf("  %5.1f%% %8.2f Gb/s", 100 * real_of(link, "load"), real_of(link, "xmit_gbps"));
	print_cable(link, "->");
}

static void print_congested(const json_t *link)
{
	printf("  %12.0f ticks/s", real_of(link, "wait_per_second"));
	print_cable(link, "->");
}

static void print_faulty(const json_t *link)
{
	const char *name, *separator = ":";
	json_t *count;

	printf("  %13lld errors",
	       json_number_of(link, "link_errors") + json_number_of(link, "drops"));
	print_cable(link, "--");
	json_object_foreach(json_object_get(link, "errors"), name, count) {
		printf("%s %s %lld", separator, name, json_integer_value(count));
		separator = ",";
	}
}

static void print_ranking(const json_t *links, const char *heading, const char *if_empty,
			  void (*print)(const json_t *link))
{
	const json_t *link;
	size_t i;

	printf("\n%s\n", heading);
	if (!json_array_size(links))
		printf("  %s\n", if_empty);
	json_array_foreach(links, i, link) {
		print(link);
		putchar('\n');
	}
}

static void print_top(const json_t *top)
{
	const json_t *perfmgr = json_object_get(top, "perfmgr");
	const char *none =
		json_number_of(perfmgr, "passes") < 2 ? "not known until the second pass" : "none";

	printf("%lld ports, read every %lld s; %lld did not answer\n",
	       json_number_of(perfmgr, "ports"), json_number_of(perfmgr, "interval_seconds"),
	       json_number_of(perfmgr, "failed_ports"));
	print_ranking(json_object_get(top, "busiest"), "Busiest", none, print_busy);
	print_ranking(json_object_get(top, "congested"), "Most congested (waiting to send)", none,
		      print_congested);
	print_ranking(json_object_get(top, "faulty"),
		      "Most faulty (last hour, counted by the first port)", none, print_faulty);
}

static int run_top(struct invocation *call)
{
	static const struct option flags[] = { { "count", required_argument, NULL, 'n' },
					       { "once", no_argument, NULL, '1' },
					       COMMON_FLAGS };
	bool once = !isatty(STDOUT_FILENO);
	int count = DEFAULT_COUNT;
	struct error err;

	for (int code; (code = command_next_flag(call, "n:1", flags)) != -1;) {
		if (code == 'n')
			count = (int)command_number(call, "--count", optarg, 1, MOST_LINKS);
		else
			once = true;
	}
	command_no_more_arguments(call);
	for (;; sleep(REFRESH_SECONDS)) {
		json_t *request = json_pack("{s:s, s:i}", "command", "top", "count", count);
		json_t *top = daemon_request(call, STATE_STATUS_SOCKET, request, &err);

		if (!top)
			return command_fail(&err);
		if (call->json) {
			command_print_json(top);
			return EXIT_SUCCESS;
		}
		if (!once)
			fputs(CLEAR_SCREEN, stdout);
		print_top(top);
		json_decref(top);
		if (once || fflush(stdout))
			return EXIT_SUCCESS;
	}
}

const struct command top_command = {
	.name = "top",
	.summary = "Show the busiest, most congested and most faulty links",
	.help = "Usage: weft top [--count N] [--once] [--json]\n"
		"  -n, --count N  links in each list (default 5)\n"
		"  -1, --once     print once; otherwise a terminal is redrawn until Ctrl-C\n\n"
		"The figures are weftd's, from its last two passes over the counters.\n\n"
		"Example:\n  weft top --once -n 20\n",
	.run = run_top,
};
