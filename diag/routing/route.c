/* weft route: routes a topology file as weftd would, and says how good the tables are. */
#include "diag/routing/commands.h"

#include <stdlib.h>
#include <string.h>

#include "diag/routing/job_trial.h"
#include "diag/routing/shared.h"
#include "routing/report/dump_write.h"
#include "routing/report/metrics.h"
#include "routing/verify/verify.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop.h"
#include "util/text.h"

enum {
	FLAG_DUMP = FLAG_OWN,
	FLAG_VLS,
	FLAG_JOBS,
	FLAG_QUICK
};

struct task {
	struct route_settings settings;
	const char *source, *dump_dir, *jobs_file;
	unsigned lmc, vls;
	bool quick;

	struct route_policy *policy;
	struct fabric *fabric;
	struct route_graph *graph;
	struct route_result *result;
};

struct report {
	uint32_t hosts, left_out; /* end ports that no cable joins to the routed switches */
	unsigned vls;
	double seconds;
	struct route_verdict verdict;
	struct route_metrics metrics;
	json_t *jobs;		/* or NULL */
	double plain_bandwidth; /* in random permutations, before they were placed */
};

static void read_flags(struct invocation *call, struct task *task)
{
	static const struct option flags[] = { { "routing_engine", required_argument, NULL, 'R' },
					       { "qos", no_argument, NULL, 'Q' },
					       { "lmc", required_argument, NULL, 'l' },
					       { "lfts_file", required_argument, NULL, 'U' },
					       { "root_guid_file", required_argument, NULL, 'a' },
					       { "cn_guid_file", required_argument, NULL, 'u' },
					       { "guid_routing_order_file", required_argument, NULL,
						 'X' },
					       { "dump", required_argument, NULL, FLAG_DUMP },
					       { "lanes", required_argument, NULL, FLAG_VLS },
					       { "jobs", required_argument, NULL, FLAG_JOBS },
					       { "quick", no_argument, NULL, FLAG_QUICK },
					       COMMON_FLAGS };

	for (int code; (code = command_next_flag(call, "R:Ql:U:a:u:X:", flags)) != -1;)
		if (code == 'R')
			task->settings.engines = optarg;
		else if (code == 'Q')
			task->settings.has_qos_classes = true;
		else if (code == 'l')
			task->lmc = command_number(call, "--lmc", optarg, 0, LMC_MAX);
		else if (code == 'U')
			task->settings.lfts_file = optarg;
		else if (code == 'a')
			task->settings.root_guid_file = optarg;
		else if (code == 'u')
			task->settings.cn_guid_file = optarg;
		else if (code == 'X')
			task->settings.guid_routing_order_file = optarg;
		else if (code == FLAG_DUMP)
			task->dump_dir = optarg;
		else if (code == FLAG_JOBS)
			task->jobs_file = optarg;
		else if (code == FLAG_VLS)
			task->vls = command_number(call, "--lanes", optarg, 1, ROUTE_MAX_VLS);
		else
			task->quick = true;
	if (optind == call->argc)
		command_usage_error(call, "name a topology file");
	task->source = call->argv[optind++];
	command_no_more_arguments(call);
}

static unsigned vls_of(const struct port *port, void *task)
{
	return ((const struct task *)task)->vls;
}

static int route(struct task *task, struct report *report, struct error *err)
{
	struct route_graph_hints hints = { .vls_of = vls_of, .arg = task, .largest_part = true };
	uint64_t began;

	task->policy = route_policy_create(&task->settings, err);
	task->fabric = task->policy ? routing_load_fabric(task->source, task->lmc, err) : NULL;
	if (!task->fabric)
		return -1;
	began = monotonic_ns();
	task->graph = route_graph_build(task->fabric, &hints);
	task->result = route_compute(
		&(struct route_request){ .graph = task->graph, .policy = task->policy }, err);
	report->seconds = (double)(monotonic_ns() - began) / NS_PER_SEC;
	return task->result ? 0 : -1;
}

static int try_jobs(struct task *task, struct report *report, struct error *err)
{
	struct job_trial trial = { task->jobs_file, task->fabric, task->graph, task->policy,
				   task->result };

	if (!task->quick)
		route_measure(task->graph, task->result->tables, &report->metrics);
	report->plain_bandwidth = report->metrics.random_bandwidth;
	report->jobs = job_trial_run(&trial, err);
	task->result = trial.result;
	return report->jobs ? 0 : -1;
}

static uint32_t count_left_out(const struct task *task)
{
	uint32_t count = 0;

	for_each_node(node, task->fabric)
		for_each_port(port, node)
			count += is_end_port(port) && (port->peer || !port->num) &&
				 route_graph_find_end_port(task->graph, port->guid) == ROUTE_NONE;
	return count;
}

static void judge(const struct task *task, struct report *report)
{
	const struct route_result *result = task->result;

	for (uint32_t i = 0; i < task->graph->num_end_ports; i++)
		report->hosts += task->graph->end_ports[i].kind == ROUTE_HOST;
	report->left_out = count_left_out(task);
	/* Two adapters on one cable need no route, so the graph has neither. */
	if (!task->graph->num_switches && report->left_out == 2) {
		report->hosts = 2;
		report->left_out = 0;
	}
	report->vls = result->vls ? route_vls_used(result->vls) : 1;
	if (task->graph->num_switches)
		route_verify_vls(task->graph, result->tables, result->vls, result->tree,
				 &report->verdict);
	if (!task->quick)
		route_measure(task->graph, result->tables, &report->metrics);
}

static void print_json(const struct task *task, const struct report *report)
{
	const struct route_metrics *metrics = &report->metrics;
	json_t *out = json_pack("{s:s, s:b, s:f}", "engine", task->result->engine, "credit_loop",
				report->verdict.credit_loop, "seconds", report->seconds);

	json_set_count(out, "switches", task->graph->num_switches);
	json_set_count(out, "hosts", report->hosts);
	json_set_count(out, "lanes", report->vls);
	json_set_count(out, "unreachable", report->verdict.unreachable);
	json_set_count(out, "disconnected_ports", report->left_out);
	json_object_set_new(out, "warning",
			    *task->result->warning ? json_string(task->result->warning) :
						     json_null());
	if (!task->quick) {
		json_set_count(out, "busiest_link", metrics->busiest_link);
		json_object_update_new(out,
				       json_pack("{s:f, s:f, s:f}", "stretch", metrics->stretch,
						 "random_bandwidth", metrics->random_bandwidth,
						 "shift_bandwidth", metrics->shift_bandwidth));
	}
	if (report->jobs && !task->quick)
		json_object_set_new(out, "random_bandwidth_before",
				    json_real(report->plain_bandwidth));
	if (report->jobs)
		json_object_update(out, report->jobs);
	command_print_json(out);
}

static void print_text(const struct task *task, const struct report *report)
{
	const struct route_metrics *metrics = &report->metrics;

	printf("Fabric:        %u switch%s, %u host port%s\n", task->graph->num_switches,
	       task->graph->num_switches == 1 ? "" : "es", report->hosts, plural(report->hosts));
	printf("Engine:        %s, on %u VL%s\n", task->result->engine, report->vls,
	       plural(report->vls));
	if (report->left_out)
		printf("Reachability:  no cable joins %u port%s to the largest part, which is routed\n",
		       report->left_out, plural(report->left_out));
	else
		printf("Reachability:  %s\n", report->verdict.unreachable ?
						      report->verdict.problem :
						      "every LID from every switch");
	printf("Credit loops:  %s\n", report->verdict.credit_loop ? "yes" : "none");
	if (!task->quick)
		printf("Stretch:       %.3f of the fewest hops\n"
		       "Busiest link:  %" PRIu64 " host pairs\n"
		       "Bandwidth:     %.3f of a link in random permutations, %.3f in shifts\n",
		       metrics->stretch, metrics->busiest_link, metrics->random_bandwidth,
		       metrics->shift_bandwidth);
	printf("Time:          %.3f s to route and verify\n", report->seconds);
	if (*task->result->warning)
		printf("Warning:       %s\n", task->result->warning);
	if (report->jobs && !task->quick)
		printf("Other traffic: keeps %.1f%% of its bandwidth in random permutations\n",
		       100 * metrics->random_bandwidth / report->plain_bandwidth);
	if (report->jobs)
		job_trial_print(report->jobs);
}

static int route_and_report(const struct invocation *call, struct task *task)
{
	struct report report = { 0 };
	struct error err;

	if (route(task, &report, &err) || (task->jobs_file && try_jobs(task, &report, &err)))
		return command_fail(&err);
	if (task->settings.engines && !strstr(task->settings.engines, task->result->engine))
		log_info("%s", route_policy_describe(task->policy));
	if (task->dump_dir &&
	    route_dump_all(task->dump_dir, task->fabric, task->graph, task->result, &err)) {
		json_decref(report.jobs);
		return command_fail(&err);
	}
	judge(task, &report);
	(call->json ? print_json : print_text)(task, &report);
	json_decref(report.jobs);
	return report.left_out || *report.verdict.problem ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_route(struct invocation *call)
{
	struct task task = { .vls = ROUTE_MAX_VLS };
	int status;

	read_flags(call, &task);
	status = route_and_report(call, &task);
	route_result_free(task.result);
	route_graph_free(task.graph);
	if (task.fabric)
		fabric_destroy(task.fabric);
	route_policy_free(task.policy);
	return status;
}

const struct command route_command = {
	.name = "route",
	.summary = "Route a topology file offline, and rate the tables",
	.help = "Usage: weft route [FLAG...] FILE\n"
		"FILE is the output of ibnetdiscover, - for standard input, or a fabric to\n"
		"generate as for weft-sim, such as 'ft3 16'. It needs no fabric and no weftd.\n"
		"  -R, --routing_engine NAMES  auto, layered, minhop, file or OpenSM's names\n"
		"  -Q, --qos                   the site has QoS classes, which rule out layered\n"
		"  -l, --lmc N                 for ports that have no LID in FILE\n"
		"  -U, --lfts_file FILE        the tables for -R file\n"
		"  -a, --root_guid_file FILE   the switches at the top of the tree\n"
		"  -u, --cn_guid_file FILE     the ports of compute nodes\n"
		"  -X, --guid_routing_order_file FILE\n"
		"                              the order in which ports are routed\n"
		"      --lanes N               data VLs of every cable (8)\n"
		"      --dump DIR              write the tables there, in OpenSM's formats\n"
		"      --jobs FILE             place these jobs too; each line has the arguments\n"
		"                              of a weft job start\n"
		"      --quick                 skip stretch, busiest link and bandwidth\n\n"
		"Exits with 1 if a port cannot be reached, or there is a credit loop.\n\n"
		"Example:\n  weft ibnetdiscover > fabric.topo && weft route fabric.topo\n",
	.run = run_route,
};
