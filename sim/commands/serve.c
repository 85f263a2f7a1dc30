/* weft-sim gen and serve: the commands that take a fabric. */
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fabric/generate.h"
#include "fabric/topology_read.h"
#include "fabric/topology_write.h"
#include "sim/commands/command.h"
#include "sim/model/function.h"
#include "sim/server/conditions.h"
#include "sim/server/server.h"
#include "sim/server/softib_link.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/rng.h"
#include "util/text.h"

#define MAX_FUNCTIONS 1024

/* Locally administered, and then the node's number, the port's and the index. */
#define FUNCTION_GUID_BASE 0x02f0000000000000ULL

static void append_word(char **text, const char *word)
{
	char *longer = *text ? xasprintf("%s %s", *text, word) : xstrdup(word);

	free(*text);
	*text = longer;
}

static struct fabric *read_stream(FILE *in, const char *name, struct capture **kept,
				  struct error *err)
{
	struct capture *capture;
	struct fabric *fabric;

	if (!capture_is_next(in))
		return topology_read_stream(in, name, err);
	capture = capture_read(in, name, err);
	fabric = capture ? replay_fabric(capture) : NULL;
	if (kept)
		*kept = capture;
	else
		capture_free(capture);
	return fabric;
}

static struct fabric *read_file(const char *path, struct capture **kept, struct error *err)
{
	FILE *in = fopen(path, "re");
	struct fabric *fabric;

	if (!in) {
		error_format(err, "%s: %s", path, strerror(errno));
		return NULL;
	}
	fabric = read_stream(in, path, kept, err);
	fclose(in);
	return fabric;
}

struct fabric *fabric_load(const char *name, struct capture **capture, int *status)
{
	bool generated = fabric_is_spec(name) ||
			 (strchr(name, ' ') && !strpbrk(name, "./") && access(name, F_OK));
	struct fabric *fabric;
	struct error err;

	if (generated)
		fabric = fabric_generate(name, &err);
	else if (!strcmp(name, "-"))
		fabric = read_stream(stdin, "standard input", capture, &err);
	else
		fabric = read_file(name, capture, &err);
	if (!fabric) {
		log_error("%s", err.text);
		*status = generated ? EXIT_USAGE : EXIT_FAILURE;
	}
	return fabric;
}

static void fabric_help(FILE *out)
{
	fputs("\nFABRIC is a file from ibnetdiscover or weft capture, - for standard input, or one of:\n",
	      out);
	fabric_generate_help(out);
}

int command_gen(char **words)
{
	struct fabric *fabric;
	char *name = NULL;
	int status = 0;

	if (wants_help(words)) {
		puts("Usage: weft-sim gen FABRIC\nPrints FABRIC as ibnetdiscover does; ibsim loads that too.");
		fabric_help(stdout);
		puts("\nExample:\n  weft-sim gen ft2 36 18 18 --cut 0.02 > fabric.net");
		return 0;
	}
	for (; *words; words++)
		append_word(&name, *words);
	if (!name)
		return usage_error("name a fabric, such as: weft-sim gen ft3 8");
	fabric = fabric_load(name, NULL, &status);
	if (fabric)
		topology_write(stdout, fabric);
	fabric_destroy(fabric);
	free(name);
	return status;
}

void fabric_options_help(FILE *out)
{
	fputs("  --mixed          hardware of many kinds, drawn from --seed\n"
	      "  --fussy          firmware that insists on being set up as OpenSM does it\n"
	      "  --planes         an adapter's ports are the planes of one XDR port\n"
	      "  --linux-hosts    every adapter joins IPoIB's groups and resolves a path\n"
	      "  --functions N    every adapter's port runs N virtual functions, such as h0-vf1\n"
	      "  --reading N      how those ports answer; see weft-sim(1)\n"
	      "  --external NODE  this adapter's host is the running kernel; for scripts/kernel-test\n"
	      "  --traffic        data counters grow, at a different load on each cable\n"
	      "  --watch-loops    look for forwarding and credit loops after every write\n",
	      out);
	conditions_help(out, "--");
	fabric_help(out);
}

/* Returns 0, -1 for a bad value, or 1 if the next word is no condition. */
static int take_condition(struct fabric_options *options, char ***words, struct error *err)
{
	char name[16], **after = *words;
	const char *value;
	int result;

	if (sscanf(*after, "--%15[^=]", name) != 1 || !(value = take_option(&after, name)))
		return 1;
	result = condition_set(&options->conditions, name, value, err);
	if (result <= 0)
		*words = after;
	return result < 0 ? error_set(err, "--%s: %s", name, err->text) : result;
}

static bool take_flag(char ***words, const char *name, bool *flag)
{
	if (strcmp(**words, name) != 0)
		return false;
	++*words;
	return *flag = true;
}

int fabric_options_parse(struct fabric_options *options, char **words)
{
	const char *seed = NULL, *value;
	struct error err;
	int result;

	*options = (struct fabric_options){ .seed = 1, .conditions.training_ns = SIM_TRAINING_NS };
	while (*words) {
		if (take_flag(&words, "--mixed", &options->mixed) ||
		    take_flag(&words, "--fussy", &options->fussy) ||
		    take_flag(&words, "--planes", &options->planes) ||
		    take_flag(&words, "--linux-hosts", &options->linux_hosts) ||
		    take_flag(&words, "--traffic", &options->traffic) ||
		    take_flag(&words, "--watch-loops", &options->watch_loops) ||
		    take_flag(&words, "--shell", &options->shell))
			continue;
		if ((value = take_option(&words, "socket"))) {
			options->socket = value;
		} else if ((value = take_option(&words, "seed"))) {
			seed = value;
		} else if ((value = take_option(&words, "functions"))) {
			if (parse_number(value, MAX_FUNCTIONS, &options->functions, &err))
				return usage_error("--functions: %s", err.text);
		} else if ((value = take_option(&words, "reading"))) {
			if (parse_number(value, SIM_READINGS - 1, &options->reading, &err))
				return usage_error("--reading: %s", err.text);
		} else if ((value = take_option(&words, "external"))) {
			if (options->num_external == MAX_EXTERNAL_ADAPTERS)
				return usage_error("at most %d adapters can be external",
						   MAX_EXTERNAL_ADAPTERS);
			options->external[options->num_external++] = value;
		} else if ((result = take_condition(options, &words, &err)) < 0) {
			return usage_error("%s", err.text);
		} else if (result) {
			/* A generator's spec goes on over several words; a path does not. */
			if (!strncmp(*words, "--", 2) &&
			    !(options->fabric && fabric_is_spec(options->fabric)))
				return usage_error("unknown option %s; see --help", *words);
			append_word(&options->fabric, *words++);
		}
	}
	if (seed && !text_to_number(seed, UINT64_MAX, &options->seed))
		return usage_error("--seed needs a number, not \"%s\"", seed);
	if (seed && options->fabric && fabric_is_spec(options->fabric)) {
		append_word(&options->fabric, "--seed");
		append_word(&options->fabric, seed);
	}
	return 0;
}

/* Most cables are lightly loaded and a few are nearly full, in packets of 4 KiB. */
static void add_traffic(struct port *port, struct rng *rng)
{
	uint64_t level = 1 + rng_below(rng, 98), percent = 1 + level * level * level / 10000;
	uint64_t words = port_rate_mbps(port) * UINT64_C(1000000) / 32 * percent / 100;

	sim_counter_grow(port, SIM_XMIT_DATA, words);
	sim_counter_grow(port, SIM_XMIT_PACKETS, words / 1024);
	sim_counter_grow(port->peer, SIM_RCV_DATA, words);
	sim_counter_grow(port->peer, SIM_RCV_PACKETS, words / 1024);
}

static void start_functions(struct port *port, const struct fabric_options *options)
{
	const struct node *node = port->node;
	char name[NODE_DESCRIPTION_MAX + 1], suffix[8] = "";
	struct sim_function function = { .description = name };

	if (port->num > 1)
		snprintf(suffix, sizeof(suffix), "p%u", port->num);
	sim_virtualize(port,
		       &(struct sim_virtualization){ .reading = sim_reading(options->reading) });
	for (unsigned index = 1; index <= options->functions; index++) {
		function.guid =
			FUNCTION_GUID_BASE | (uint64_t)node->index << 24 | port->num << 16 | index;
		snprintf(name, sizeof(name), "%.*s%s-vf%u", (int)MIN(strcspn(node->name, " "), 40),
			 node->name, suffix, index);
		sim_start_function(sim_add_function(sim_of(port), &function), port, index);
	}
}

static struct sim *build_sim(struct fabric *fabric, struct loop *loop,
			     const struct fabric_options *options)
{
	struct sim *sim = sim_create(fabric, loop, options->seed);

	*sim_conditions(sim) = options->conditions;
	sim_watch_loops(sim, options->watch_loops);
	if (options->capture)
		sim_replay(sim, options->capture);
	if (options->mixed)
		sim_mix_models(sim);
	if (options->fussy)
		sim_make_fussy(sim);
	for_each_node(node, fabric) {
		struct sim_model model = sim_model(node);

		model.planes = options->planes && node->type == NODE_CA && node->num_ports > 1;
		if (model.planes)
			sim_set_model(node, &model);
		for_each_external_port(port, node)
			if (options->functions && port->peer && node->type == NODE_CA &&
			    !node_is_aggregation(node))
				start_functions(port, options);
	}
	return sim;
}

static void start_hosts(struct sim *sim, const struct fabric_options *options)
{
	struct rng rng = { options->seed };

	for_each_node(node, sim_fabric(sim)) {
		bool is_host = node->type == NODE_CA && !node_is_aggregation(node) &&
			       !endpoint_of(&node->ports[1])->external;

		for_each_external_port(port, node) {
			if (port->peer && options->linux_hosts && is_host)
				sim_start_host(port, false);
			for_each_function(function, port)
				if (options->linux_hosts && !endpoint_of(function)->external)
					sim_start_host(function, true);
			if (port->peer && options->traffic)
				add_traffic(port, &rng);
		}
	}
}

static void on_signal(evutil_socket_t number, short what, void *loop)
{
	loop_stop(loop);
}

/* Each client takes two or three descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int serve_fabric(struct fabric *fabric, const struct fabric_options *options)
{
	static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
	struct event *events[ARRAY_SIZE(stop_signals)];
	struct loop *loop = loop_event_create();
	struct sim *sim = build_sim(fabric, loop, options);
	struct softib_link *links[MAX_EXTERNAL_ADAPTERS];
	struct server *server = NULL;
	size_t linked = 0;
	struct error err;
	bool failed;

	signal(SIGPIPE, SIG_IGN);
	raise_descriptor_limit();
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		events[i] = evsignal_new(loop_event_base(loop), stop_signals[i], on_signal, loop);
		evsignal_add(events[i], NULL);
	}
	while (linked < options->num_external &&
	       (links[linked] = softib_link_create(sim, loop, options->external[linked], &err)))
		linked++;
	if (linked == options->num_external)
		server = server_create(sim, loop, options->socket, &err);
	if (server) {
		start_hosts(sim, options);
		log_info("serving %zu nodes on %s", fabric->num_nodes, options->socket);
		loop_run(loop);
		server_destroy(server);
	}
	while (linked)
		softib_link_destroy(links[--linked]);
	failed = !server || sim_check_violations(sim, &err);
	if (failed)
		log_error("%s", err.text);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		event_free(events[i]);
	sim_destroy(sim);
	loop_destroy(loop);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_serve(char **words)
{
	struct fabric_options options;
	struct fabric *fabric;
	int status;

	if (wants_help(words)) {
		puts("Usage: weft-sim serve FABRIC --socket PATH [OPTION...]\n"
		     "Runs FABRIC until SIGINT or SIGTERM, and then exits 1 if there was a violation.\n");
		fabric_options_help(stdout);
		puts("\nExample:\n  weft-sim serve ft3 8 --socket /tmp/fabric --latency 200ns --loss 5%");
		return 0;
	}
	status = fabric_options_parse(&options, words);
	if (!options.socket)
		options.socket = getenv(ENV_SOCKET);
	if (!status && (!options.fabric || !options.socket || !*options.socket || options.shell))
		status = usage_error("usage: weft-sim serve FABRIC --socket PATH; see --help");
	fabric = status ? NULL : fabric_load(options.fabric, &options.capture, &status);
	if (options.capture && (options.mixed || options.planes || options.num_external)) {
		status = usage_error(
			"a capture has its own hardware, so --mixed, --planes and --external do not apply");
		fabric_destroy(fabric);
	} else if (fabric) {
		status = serve_fabric(fabric, &options);
	}
	capture_free(options.capture);
	free(options.fabric);
	return status;
}
