/* weft-sim demo: weftd brings a fabric up and repairs it, all in a temporary folder. */
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "sim/commands/command.h"
#include "sim/commands/demo_child.h"
#include "sim/commands/demo_screen.h"
#include "sim/server/sysfs.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

#define DEFAULT_FABRIC "ft3 8"
#define PATIENCE_S     "600"
#define PATIENCE_NS    (600 * NS_PER_SEC)

#define WORDS(...) ((char *const *)(const char *const[]){ __VA_ARGS__, NULL })

struct demo {
	struct fabric_options options;
	struct fabric *fabric; /* as loaded: the server has its own copy */
	char *folder, *socket, *log;
	pid_t server, daemon;
};

/* What the manager took to make the simulator's judge content. */
struct effort {
	double ms;
	long long reads, writes;
};

struct word {
	char text[24];
};

static struct word guid_word(const struct node *node)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), "0x%" PRIx64, node->guid);
	return word;
}

static bool show(const char *command, char *const *words)
{
	screen_command(command);
	return await_child(start_program(words, NULL)) && !interrupted;
}

static bool show_status(void)
{
	return show("weft status", WORDS("weft", "status", "--wait", PATIENCE_S));
}

/* A report of ctl, to be freed; NULL if the server does not answer. */
static json_t *ask(const struct demo *demo, char *const *words)
{
	struct error err;
	char *text = NULL;
	json_t *report = NULL;

	if (control_call(demo->socket, words, true, &text, &err) >= 0)
		report = json_loads(text, 0, NULL);
	free(text);
	return report;
}

/* Rests so long that the questions since @asked take a small share of the server's time. */
static bool keep_waiting(const struct demo *demo, uint64_t start, uint64_t asked)
{
	uint64_t rest = MIN(MAX(4 * (monotonic_ns() - asked), NS_PER_MS), 200 * NS_PER_MS);

	nanosleep(&(struct timespec){ .tv_nsec = (long)rest }, NULL);
	return !interrupted && !has_ended(demo->server) && !has_ended(demo->daemon) &&
	       monotonic_ns() - start < PATIENCE_NS;
}

/* Counts from @before, a status that it frees; NULL stands for the start of the fabric. */
static bool await_health(const struct demo *demo, json_t *before, struct effort *effort)
{
	uint64_t start = monotonic_ns(), asked;
	json_t *status = NULL, *verdict = NULL;
	bool ok;

	do {
		json_decref(status);
		json_decref(verdict);
		asked = monotonic_ns();
		verdict = ask(demo, WORDS("check"));
		status = ask(demo, WORDS("status"));
		ok = json_flag_of(verdict, "ok");
		screen_progress(json_number_of(status, "active_ports"),
				json_number_of(status, "cabled_ports"));
	} while (!ok && !json_number_of(status, "violations") && keep_waiting(demo, start, asked));
	screen_progress_end();
	*effort = (struct effort){
		(double)(monotonic_ns() - start) / NS_PER_MS,
		json_number_of(status, "smp_gets") - json_number_of(before, "smp_gets"),
		json_number_of(status, "smp_sets") - json_number_of(before, "smp_sets"),
	};
	if (!ok && !interrupted)
		log_error("gave up: %s", has_ended(demo->daemon) ? "weftd has ended" :
					 verdict		 ? json_text_of(verdict, "fault") :
								   "the simulator has ended");
	json_decref(before);
	json_decref(status);
	json_decref(verdict);
	return ok;
}

static void report_effort(const char *what, const struct effort *effort)
{
	screen_result("%s in %.0f ms, with %lld read%s and %lld write%s.", what, effort->ms,
		      effort->reads, plural(effort->reads), effort->writes, plural(effort->writes));
}

static bool start_server(struct demo *demo)
{
	struct view view = { .node_guid = demo->fabric->sm_port->node->guid };
	uint64_t start = monotonic_ns();
	long long switches, others, cables;
	struct error err;
	json_t *status;

	demo->server = start_child(true);
	if (!demo->server) {
		log_set_level(LOG_WARNING);
		_exit(serve_fabric(demo->fabric, &demo->options));
	}
	while (!(status = ask(demo, WORDS("status"))))
		if (!keep_waiting(demo, start, monotonic_ns()))
			return false;
	switches = json_number_of(status, "switches");
	others = json_number_of(status, "nodes") - switches;
	cables = (json_number_of(status, "cabled_ports") + 1) / 2;
	json_decref(status);
	printf("Simulating \"%s\": %lld switch%s, %lld adapter%s and %lld cable%s, all unmanaged.\n",
	       demo->options.fabric, switches, switches == 1 ? "" : "es", others, plural(others),
	       cables, plural(cables));
	if (!attach_environment(demo->socket, &view, &err))
		return true;
	log_error("%s", err.text);
	return false;
}

static bool bring_up(struct demo *demo)
{
	struct effort effort;
	char guid[24];

	screen_step("Start weftd on %s, with no configuration", demo->fabric->sm_port->node->name);
	prefer_own_programs();
	setenv("WEFT_STATE_DIR", demo->folder, 1);
	snprintf(guid, sizeof(guid), "0x%" PRIx64, demo->fabric->sm_port->guid);
	/* Without a shell the list ends early: nobody would have time to open the map. */
	demo->daemon = start_program(WORDS("weftd", "--state-dir", demo->folder, "-g", guid,
					   demo->options.shell ? "--http-address" : NULL,
					   "127.0.0.1:0", "--perfmgr_sweep_time_s", "2"),
				     demo->log);
	if (!await_health(demo, NULL, &effort))
		return false;
	report_effort("Up", &effort);
	puts("   The simulator has checked it: every LID reaches every LID, with no loop.");
	return show_status();
}

/* The host that is the most hops from the SM port; without one, the SM port's own node. */
static const struct node *farthest_host(const struct fabric *fabric)
{
	const struct node **queue = xcalloc(fabric->num_nodes, sizeof(*queue));
	const struct node *farthest = fabric->sm_port->node;
	bool *seen = xcalloc(fabric->num_nodes, sizeof(*seen));
	size_t length = 0;

	queue[length++] = farthest;
	seen[farthest->index] = true;
	for (size_t i = 0; i < length; i++) {
		if (!node_is_switch(queue[i]) && !node_is_aggregation(queue[i]))
			farthest = queue[i];
		for_each_external_port(port, queue[i]) {
			if (!port->peer || seen[port->peer->node->index] ||
			    (is_end_port(port) && port != fabric->sm_port))
				continue;
			seen[port->peer->node->index] = true;
			queue[length++] = port->peer->node;
		}
	}
	free(queue);
	free(seen);
	return farthest;
}

/* Has ctl pull or mend the cable at @end, a port in its JSON, and waits for the repair. */
static bool change_cable(const struct demo *demo, const char *verb, const json_t *end,
			 struct effort *effort)
{
	json_t *before = ask(demo, WORDS("status"));
	struct error err;
	char number[8], *text = NULL;
	int status;

	snprintf(number, sizeof(number), "%lld", json_number_of(end, "port"));
	status = control_call(demo->socket, WORDS(verb, json_text_of(end, "guid"), number), false,
			      &text, &err);
	if (status)
		log_error("%s", text ? text : err.text);
	free(text);
	return await_health(demo, before, effort) && !status;
}

static bool pull_and_mend(const struct demo *demo, char *const *route_words, const json_t *hops)
{
	/* The first is the manager's own cable. */
	const json_t *hop = json_array_get(hops, 1), *from = json_object_get(hop, "from");
	struct effort effort;
	json_t *detour;

	screen_step("Pull the cable from %s port %lld, which this route uses",
		    json_text_of(from, "name"), json_number_of(from, "port"));
	screen_route(hops, hop);
	if (!change_cable(demo, "pull", from, &effort))
		return false;
	detour = ask(demo, route_words);
	if (json_flag_of(detour, "ok")) {
		screen_route(json_object_get(detour, "hops"), NULL);
		report_effort("Repaired", &effort);
	} else {
		puts("   There is no other way. What is still in reach keeps working.");
	}
	json_decref(detour);
	screen_step("Plug it in again");
	if (!change_cable(demo, "mend", from, &effort))
		return false;
	report_effort("Active again", &effort);
	return show_status() && show("weft events -n 5", WORDS("weft", "events", "-n", "5"));
}

static bool break_and_repair(const struct demo *demo)
{
	struct word near = guid_word(demo->fabric->sm_port->node);
	struct word far = guid_word(farthest_host(demo->fabric));
	char *const *route_words = WORDS("route", near.text, far.text);
	json_t *route = ask(demo, route_words), *hops = json_object_get(route, "hops");
	bool ok = route;

	if (json_array_size(hops) > 1)
		ok = pull_and_mend(demo, route_words, hops);
	else if (ok)
		puts("\nNo other host is more than one cable away, so none is pulled.");
	json_decref(route);
	return ok;
}

static void print_map_address(void)
{
	json_t *status = ask_program(WORDS("weft", "status", "--json"));

	if (*json_text_of(status, "http_url"))
		screen_result("A live map of it is at %s", json_text_of(status, "http_url"));
	json_decref(status);
}

static void run_shell(void)
{
	const char *shell = getenv("SHELL");

	screen_step("Your turn: this shell runs on the fabric, until you exit");
	print_map_address();
	puts("   weft ibswitches        the classic tools; the stock ones work here too\n"
	     "   weft top               the busiest links\n"
	     "   weft --help            what else Weft can tell you\n"
	     "   weft-sim ctl --help    pull cables, reboot switches, add errors");
	await_child(start_program(WORDS(shell && *shell ? shell : "/bin/sh"), NULL));
}

static bool run(struct demo *demo)
{
	bool ok;

	catch_signals();
	demo->options.socket = demo->socket = xasprintf("%s/fabric.sock", demo->folder);
	demo->log = xasprintf("%s/weftd.log", demo->folder);
	ok = start_server(demo) && bring_up(demo) && break_and_repair(demo);
	if (ok && demo->options.shell)
		run_shell();
	else if (ok)
		puts("\nTo explore this fabric yourself, add --shell.");
	stop_child(demo->daemon);
	if (!ok && !interrupted && demo->daemon > 0)
		show("tail weftd.log", WORDS("tail", "-n", "20", demo->log));
	/* What the user sent from the shell is the user's affair. */
	ok &= stop_child(demo->server) || demo->options.shell;
	free(demo->socket);
	free(demo->log);
	return ok;
}

static int run_in_folder(struct demo *demo)
{
	const char *parent = getenv("TMPDIR");
	bool ok = false;

	demo->folder = xasprintf("%s/weft-demo.XXXXXX", parent && *parent ? parent : "/tmp");
	if (mkdtemp(demo->folder)) {
		ok = run(demo);
		remove_tree(demo->folder);
	} else {
		log_error("cannot create %s: %s", demo->folder, strerror(errno));
	}
	free(demo->folder);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_demo(char **words)
{
	struct demo demo = { 0 };
	int status;

	if (wants_help(words)) {
		puts("Usage: weft-sim demo [FABRIC] [OPTION...]\n"
		     "Brings FABRIC (" DEFAULT_FABRIC
		     " by default) up with weftd, pulls a cable and shows the repair.\n\n"
		     "  --shell          then start a shell on the fabric, with --traffic and a live map");
		fabric_options_help(stdout);
		puts("\nExample:\n  weft-sim demo dragonfly 4 2 2 --shell");
		return 0;
	}
	status = fabric_options_parse(&demo.options, words);
	if (!status && demo.options.socket)
		status = usage_error("the demo chooses its own socket; use weft-sim serve");
	demo.options.traffic |= demo.options.shell;
	if (!demo.options.fabric)
		demo.options.fabric = xstrdup(DEFAULT_FABRIC);
	if (!status && (demo.fabric = fabric_load(demo.options.fabric, NULL, &status)))
		status = run_in_folder(&demo);
	fabric_destroy(demo.fabric);
	free(demo.options.fabric);
	return status;
}
