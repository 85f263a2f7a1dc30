/* weft doctor and weft ibdiagnet: gathers the evidence, runs the checks and prints the report. */
#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/doctor/exam.h"
#include "util/state_dir.h"
#include "util/text.h"

#define SHOWN_OF_A_KIND	 10
#define DEFAULT_PAUSE_MS 1000
#define LONGEST_PAUSE_S	 86400

/* Up to this many links, asking the devices too takes well under a second. */
#define SMALL_FABRIC 1000

enum {
	FLAG_SPEED = FLAG_AFTER_PRESENT,
	FLAG_WIDTH,
	FLAG_PAUSE,
	FLAG_QUICK,
};

struct request {
	struct present present;
	bool all, quick;
};

static void gather(const struct invocation *call, struct present *present, struct exam *exam)
{
	struct error err;

	exam->fabric = present->fabric;
	exam->status = present->status;
	if (present->provenance == FROM_SCAN)
		exam->session = source_session(call, &present->source, &err);
	if (!present->status)
		return;
	exam->asks_master = !strcmp(json_text_of(present->status, "state"), "master");
	exam->db = present_open_database(call, &err);
	if (!exam->db || !exam->asks_master)
		exam_skip(exam, "lost and flapping links",
			  exam->db ? "only the master records them" : err.text);
	exam->inspection = daemon_ask(call, STATE_STATUS_SOCKET, "inspect", &err);
	if (!exam->inspection)
		exam_skip(exam, "what weftd has found", err.text);
}

/* From a port without link, everything else would seem to be gone. */
static bool is_cut_off(struct exam *exam)
{
	const struct port *sm_port = exam->fabric->sm_port;

	if (!exam->session || !sm_port->num || sm_port->info.state != PORT_DOWN)
		return false;
	finding_advise(findings_add(&exam->report, SEVERITY_ERROR, "local_port", sm_port,
				    "the local port, %s, has no link (%s)",
				    mad_session_port_name(exam->session),
				    phys_state_name(sm_port->info.phys_state)),
		       "Check its cable and the far end, or choose another port with -C and -P.");
	json_array_clear(exam->unchecked);
	exam_skip(exam, "the rest of the fabric", "it cannot be reached from here");
	return true;
}

static const char *why_no_tables(const struct request *request, const struct exam *exam)
{
	if (exam->unmanaged)
		return "no subnet manager keeps them";
	if (request->quick)
		return "--quick was given";
	if (request->present.scan_failed)
		return "the scan failed; check the M_Key given with -y";
	return "--live reads them back, given access to a device";
}

static void examine(const struct request *request, struct exam *exam)
{
	if (is_cut_off(exam))
		return;
	check_managers(exam);
	check_daemon(exam);
	check_answers(exam);
	check_lids(exam);
	check_history(exam);
	check_states(exam);
	if (exam->session && !request->quick && !exam->unmanaged) {
		check_routes(exam);
		check_partitions(exam);
	} else {
		exam_skip(exam, "the forwarding and P_Key tables that the devices hold",
			  why_no_tables(request, exam));
	}
	check_counters(exam);
	check_rates(exam);
	check_uplinks(exam);
	check_names(exam);
}

static json_t *census(const struct fabric *fabric)
{
	json_int_t switches = 0, hosts = 0, links = 0;

	for_each_node(node, fabric) {
		switches += node_is_switch(node);
		hosts += node_is_host(node);
	}
	for_each_cable(port, fabric) links++;
	return json_pack("{s:I, s:I, s:I}", "switches", switches, "adapters", hosts, "links",
			 links);
}

static void print_summary(const struct exam *exam, const json_t *counts)
{
	size_t errors = findings_count(&exam->report, SEVERITY_ERROR), i;
	size_t warnings = findings_count(&exam->report, SEVERITY_WARNING);
	long long switches = json_number_of(counts, "switches");
	long long adapters = json_number_of(counts, "adapters");
	long long links = json_number_of(counts, "links");
	const json_t *each;

	if (exam->report.count)
		putchar('\n');
	if (errors || warnings)
		printf("%zu error%s and %zu warning%s", errors, plural(errors), warnings,
		       plural(warnings));
	else
		printf("No problems");
	printf(" in %lld switch%s, %lld adapter%s and %lld link%s.\n", switches,
	       switches == 1 ? "" : "es", adapters, plural(adapters), links, plural(links));
	json_array_foreach(exam->unchecked, i, each)
		printf("Not checked: %s (%s).\n", json_text_of(each, "what"),
		       json_text_of(each, "why"));
}

static void show(const struct invocation *call, const struct request *request, struct exam *exam)
{
	static const char *const sources[] = {
		[FROM_DAEMON] = "weftd", [FROM_SCAN] = "scan", [FROM_FILE] = "file"
	};
	json_t *counts = census(exam->fabric);

	if (call->json) {
		command_print_json(json_pack("{s:b, s:s, s:O, s:o, s:O}", "healthy",
					     !findings_is_bad(&exam->report), "source",
					     sources[request->present.provenance], "fabric", counts,
					     "findings", findings_to_json(&exam->report),
					     "not_checked", exam->unchecked));
	} else {
		findings_print(&exam->report, false, request->all ? 0 : SHOWN_OF_A_KIND);
		print_summary(exam, counts);
	}
	json_decref(counts);
}

/* By name, or as ibdiagnet takes it: the Gb/s of one lane. */
static enum link_speed take_speed(const struct invocation *call)
{
	char *end;
	double gbps = strtod(optarg, &end);

	if (speed_from_name(optarg))
		return speed_from_name(optarg);
	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR && !*end; speed++)
		if (speed_lane_mbps(speed) == gbps * 1000)
			return speed;
	command_usage_error(
		call, "a speed is SDR to XDR, or 2.5, 5, 10, 14, 25, 50, 100 or 200, not \"%.40s\"",
		optarg);
}

static unsigned take_width(const struct invocation *call)
{
	char *end;
	unsigned long lanes = strtoul(optarg, &end, 10);

	if ((*end && strcasecmp(end, "x") != 0) ||
	    (lanes != 1 && lanes != 2 && lanes != 4 && lanes != 8 && lanes != 12))
		command_usage_error(call, "a width is 1x, 2x, 4x, 8x or 12x, not \"%.40s\"",
				    optarg);
	return lanes;
}

static void take_flags(struct invocation *call, struct request *request, struct exam *exam)
{
	static const struct option flags[] = { { "all", no_argument, NULL, 'a' },
					       { "speed", required_argument, NULL, FLAG_SPEED },
					       { "ls", required_argument, NULL, FLAG_SPEED },
					       { "width", required_argument, NULL, FLAG_WIDTH },
					       { "lw", required_argument, NULL, FLAG_WIDTH },
					       { "pause", required_argument, NULL, FLAG_PAUSE },
					       { "quick", no_argument, NULL, FLAG_QUICK },
					       FROM_FLAG,
					       PRESENT_FLAGS,
					       COMMON_FLAGS };

	/* ibdiagnet's long flags have one dash. */
	for (int i = 1; i < call->argc; i++)
		if (!strcmp(call->argv[i], "-ls") || !strcmp(call->argv[i], "-lw"))
			call->argv[i] = (char *)(call->argv[i][2] == 's' ? "--ls" : "--lw");
	for (int code; (code = command_next_flag(call, "a" PORT_LETTERS, flags)) != -1;) {
		if (code == 'a')
			request->all = true;
		else if (code == FLAG_SPEED)
			exam->wanted.speed = take_speed(call);
		else if (code == FLAG_WIDTH)
			exam->wanted.lanes = take_width(call);
		else if (code == FLAG_PAUSE)
			exam->pause_ms =
				1000 * command_number(call, "--pause", optarg, 1, LONGEST_PAUSE_S);
		else if (code == FLAG_QUICK)
			request->quick = true;
		else
			present_take_flag(call, &request->present, code);
	}
	command_no_more_arguments(call);
	exam->watches_all = exam->pause_ms;
	request->present.live |= exam->watches_all;
	exam->pause_ms = MAX(exam->pause_ms, DEFAULT_PAUSE_MS);
}

static int run_doctor(struct invocation *call)
{
	struct request request = { .present = { .needs_truth = true } };
	struct exam exam = { 0 };
	struct error err;
	int status;

	take_flags(call, &request, &exam);
	request.present.scan_up_to = request.quick ? 0 : SMALL_FABRIC;
	exam.unchecked = json_array();
	if (present_load(call, &request.present, &err)) {
		status = command_fail(&err);
	} else {
		gather(call, &request.present, &exam);
		examine(&request, &exam);
		show(call, &request, &exam);
		status = findings_is_bad(&exam.report) ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	findings_clear(&exam.report);
	guid_map_clear(&exam.explained);
	json_decref(exam.unchecked);
	json_decref(exam.inspection);
	sqlite3_close(exam.db);
	present_close(&request.present);
	return status;
}

#define DOCTOR_HELP                                                                              \
	"  -a, --all               list every finding, however many of a kind\n"                 \
	"  -ls, --speed SPEED      the least for any link: HDR, or Gb/s a lane such as 50\n"     \
	"  -lw, --width WIDTH      the least for any link, such as 4x\n"                         \
	"  --quick                 do not read tables back\n"                                    \
	"  --pause SECONDS         scan, and watch all error counters for so long\n" FROM_HELP   \
		PRESENT_HELP                                                                     \
	"\nA master weftd tells any user what it knows. Without one, with --live, or up to\n"    \
	"1,000 links where a device can be opened, the devices are asked and their tables are\n" \
	"read back. Nothing is written. Exits with 1 on an error or a warning.\n\n"

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Find what is wrong with the fabric, and say what to do",
	.help = "Usage: weft doctor [FLAG...] [--json]\n" DOCTOR_HELP
		"Example:\n  weft doctor --speed HDR --width 4x\n",
	.run = run_doctor,
};

const struct command ibdiagnet_command = {
	.name = "ibdiagnet",
	.summary = "weft doctor, under the name that many know",
	.help = "Usage: weft ibdiagnet [FLAG...] [--json]\n" DOCTOR_HELP
		"Example:\n  weft ibdiagnet -ls 50 -lw 4x\n",
	.run = run_doctor,
};
