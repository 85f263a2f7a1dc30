/* weft-sim demo: a server, weftd and weft as child processes, in a temporary folder. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sim/command.h"
#include "sim/sysfs.h"
#include "util/alloc.h"
#include "util/log.h"

#define DEFAULT_FABRIC "ft3 8"
#define PATIENCE_S     "120"
#define PATIENCE_NS    (120 * NS_PER_SEC)
#define POLL_NS	       (2 * NS_PER_MS)

#define WORDS(...) ((char *const *)(const char *const[]){ __VA_ARGS__, NULL })

struct demo {
	struct fabric_options options;
	struct fabric *fabric;
	char *folder, *socket, *log;
	pid_t server, daemon;
};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	interrupted = number;
}

/* A helper has its own process group, so that a key pressed in the shell does not end it. */
static pid_t start_child(bool is_helper)
{
	pid_t pid;

	fflush(stdout);
	pid = fork();
	if (pid < 0)
		log_error("cannot start a process: %s", strerror(errno));
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, is_helper ? SIGTERM : SIGHUP);
		if (is_helper)
			setpgid(0, 0);
	}
	return pid;
}

/* A program with a @log is a helper. */
static pid_t start_program(char *const *words, const char *log)
{
	pid_t pid = start_child(log);
	int fd;

	if (pid)
		return pid;
	fd = log ? open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	if (fd >= 0)
		dup2(fd, STDERR_FILENO);
	execvp(*words, words);
	log_error("cannot run %s: %s; install it beside weft-sim or on PATH", *words,
		  strerror(errno));
	_exit(EXIT_FAILURE);
}

/* Returns whether the child ended well. */
static bool await_child(pid_t pid)
{
	int status;

	while (pid > 0 && waitpid(pid, &status, 0) != pid) {
		if (errno != EINTR)
			return false;
		if (interrupted != SIGINT)
			kill(pid, SIGHUP);
	}
	return pid > 0 && WIFEXITED(status) && !WEXITSTATUS(status);
}

static bool stop_child(pid_t pid)
{
	if (pid > 0)
		kill(pid, SIGTERM);
	return await_child(pid);
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return pid < 0 ||
	       (pid && !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid);
}

static bool show(const char *command, char *const *words)
{
	printf("\n$ %s\n", command);
	return await_child(start_program(words, NULL)) && !interrupted;
}

/* Repeats a command of ctl until it succeeds, and prints its text if @label is given. */
static bool await_control(const struct demo *demo, char *const *words, const char *label)
{
	uint64_t start = monotonic_ns();
	struct error err;
	char *text = NULL;
	int status;

	while ((status = control_call(demo->socket, words, &text, &err))) {
		if (interrupted || has_ended(demo->server) || has_ended(demo->daemon) ||
		    monotonic_ns() - start > PATIENCE_NS)
			break;
		free(text);
		nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
	}
	if (status && !interrupted)
		log_error("gave up: %.*s", text ? (int)strcspn(text, "\n") : -1,
			  text ? text : err.text);
	else if (!status && label)
		printf("%s after %.0f ms. The simulator's own verdict:\n%s", label,
		       (double)(monotonic_ns() - start) / NS_PER_MS, text);
	free(text);
	return !status;
}

/* weftd and weft from the same build or prefix come before any others. */
static void extend_path(void)
{
	static const char *const places[] = { ".", "../sbin", NULL };
	static const char *const programs[] = { "weftd", "weft-sim" };
	const char *old = getenv("PATH");
	char *path = xasprintf("%s:/usr/sbin", old ? old : "/usr/bin:/bin");

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		char *found = find_beside_self(places, programs[i]), *shorter = path;

		if (!found)
			continue;
		path = xasprintf("%.*s:%s", (int)(strrchr(found, '/') - found), found, shorter);
		free(shorter);
		free(found);
	}
	setenv("PATH", path, 1);
	free(path);
}

static bool bring_up(struct demo *demo)
{
	struct view view = { .node_guid = demo->fabric->origin->node->guid };
	struct error err;

	printf("Simulating \"%s\", %zu nodes, and starting weftd on %s.\n", demo->options.fabric,
	       demo->fabric->num_nodes, demo->fabric->origin->node->name);
	demo->server = start_child(true);
	if (!demo->server) {
		log_set_level(LOG_WARNING);
		_exit(serve_fabric(demo->fabric, &demo->options));
	}
	if (!await_control(demo, WORDS("status"), NULL))
		return false;
	if (attach_environment(demo->socket, &view, &err)) {
		log_error("%s", err.text);
		return false;
	}
	extend_path();
	setenv("WEFT_STATE_DIR", demo->folder, 1);
	demo->daemon = start_program(WORDS("weftd", "--state-dir", demo->folder), demo->log);
	return await_control(demo, WORDS("check"), "Up") &&
	       show("weft status", WORDS("weft", "status", "--wait", PATIENCE_S));
}

/* A cable between switches if there is one, nearest the origin; never the manager's own. */
static const struct port *pick_cable(const struct fabric *fabric)
{
	const struct port *origin = fabric->origin, *choice = NULL;
	const struct node *leaf = origin->peer ? origin->peer->node : origin->node;

	for_each_external_port(port, leaf) {
		if (port_is_trunk(port) && port->peer->node != leaf)
			return port;
		if (port->peer && port->peer != origin && node_is_switch(leaf))
			choice = port;
	}
	return choice;
}

static bool break_and_repair(const struct demo *demo)
{
	const struct port *port = pick_cable(demo->fabric);
	char guid[24], number[8];

	if (!port) {
		puts("\nThe only cable in reach is the manager's own, so it stays in.");
		return true;
	}
	snprintf(guid, sizeof(guid), "0x%" PRIx64, port->node->guid);
	snprintf(number, sizeof(number), "%u", port->num);
	printf("\nPulling the cable from %s port %u to %s port %u.\n", port->node->name, port->num,
	       port->peer->node->name, port->peer->num);
	return await_control(demo, WORDS("pull", guid, number), NULL) &&
	       await_control(demo, WORDS("check"), "Repaired") &&
	       show("weft status", WORDS("weft", "status", "--wait", PATIENCE_S)) &&
	       show("tail weftd.log", WORDS("tail", "-n", "4", demo->log));
}

static void run_shell(void)
{
	const char *shell = getenv("SHELL");

	puts("\nThis shell runs on the simulated fabric; exit ends it. Try:\n"
	     "  weft ibswitches\n"
	     "  weft sql 'select * from events'\n"
	     "  weft-sim ctl --help");
	await_child(start_program(WORDS(shell && *shell ? shell : "/bin/sh"), NULL));
}

static bool run(struct demo *demo)
{
	struct sigaction action = { .sa_handler = on_signal };
	bool ok;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	sigaction(SIGPIPE, &action, NULL);
	demo->options.socket = demo->socket = xasprintf("%s/fabric.sock", demo->folder);
	demo->log = xasprintf("%s/weftd.log", demo->folder);
	ok = bring_up(demo) && break_and_repair(demo);
	if (ok && demo->options.shell)
		run_shell();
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
		     "  --shell          then start a shell that is attached to the fabric");
		fabric_options_help(stdout);
		puts("\nExample:\n  weft-sim demo dragonfly 4 2 2 --shell");
		return 0;
	}
	status = fabric_options_parse(&demo.options, words);
	if (!status && demo.options.socket)
		status = usage_error("the demo chooses its own socket; use weft-sim serve");
	if (!demo.options.fabric)
		demo.options.fabric = xstrdup(DEFAULT_FABRIC);
	if (!status && (demo.fabric = fabric_load(demo.options.fabric, &status)))
		status = run_in_folder(&demo);
	fabric_destroy(demo.fabric);
	free(demo.options.fabric);
	return status;
}
