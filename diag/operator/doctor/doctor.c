/* weft doctor and weft ibdiagnet: gathers the evidence, runs the checks and prints the report. */
#include <string.h>

#include "diag/daemon.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/doctor/exam.h"
#include "diag/routing/job_words.h"
#include "fabric/health/hostlist.h"
#include "routing/report/uplinks.h"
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
	FLAG_HOSTS,
};

struct request {
	struct present present;
	bool all, quick;
	json_t *hosts; /* those that were named, or NULL */
	json_t *known; /* weftd's reply to "findings", or NULL */
};

static void gather(const struct invocation *call, struct request *request, struct doctor *doctor)
{
	struct present *present = &request->present;
	struct error err;

	doctor->exam.fabric = present->fabric;
	if (present->provenance == FROM_SCAN)
		doctor->session = source_session(call, &present->source, &err);
	if (!present->status)
		return;
	doctor->has_monitor = present_is_monitored(present);
	doctor->db = present_open_database(call, &err);
	if (!doctor->has_monitor)
		exam_skip(&doctor->exam, "lost and flapping links", "only the master records them");
	request->known = daemon_ask(call, STATE_STATUS_SOCKET, "findings", &err);
	if (!request->known)
		exam_skip(&doctor->exam, "what weftd has found", err.text);
	if (json_number_of(request->known, "young") && !doctor->session)
		exam_skip(
			&doctor->exam, "ports that are not Active, or a missing master",
			"weftd has only just seen that, and waits whether it passes; ask again soon");
	if (json_flag_of(request->known, "truncated"))
		exam_skip(&doctor->exam, "the rest",
			  "weftd lists only so many findings; --live finds all");
}

/* A scan is fresher on these. */
static bool scan_knows_better(const json_t *finding)
{
	static const char *const kinds[] = {
		"node_silent", "two_masters",	 "planes",
		"no_master",   "manager_silent", "wrong_master",
		"unreachable", "pkey_mismatch",	 "pkey_no_full_member"
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i], json_text_of(finding, "kind")))
			return !json_is_object(json_object_get(finding, "accepted"));
	return false;
}

static void take_known(struct exam *exam, const json_t *known)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(known, "findings"), i, each)
		if (!doctor_of(exam)->session || !scan_knows_better(each))
			findings_add_json(&exam->report, each);
}

/* Ports that are down, or in Init, for a reason that weftd has given. */
static void take_explained(struct exam *exam, const json_t *known)
{
	const json_t *each;
	size_t i;

	json_array_foreach(json_object_get(known, "explained"), i, each)
		if (member_port(exam->fabric, each))
			exam_explain(exam, member_port(exam->fabric, each));
}

static bool is_repeated(const struct finding *finding, void *ids)
{
	if (json_object_get(ids, finding_id(finding).text) && finding->subject)
		return true;
	json_object_set_new(ids, finding_id(finding).text, json_true());
	return false;
}

/* From a port without link, everything else would seem to be gone. */
static bool is_cut_off(struct exam *exam)
{
	const struct port *sm_port = exam->fabric->sm_port;

	if (!doctor_of(exam)->session || !sm_port->num || sm_port->info.state != PORT_DOWN)
		return false;
	finding_advise(findings_add(&exam->report, SEVERITY_ERROR, "local_port", sm_port,
				    "the local port, %s, has no link (%s)",
				    mad_session_port_name(doctor_of(exam)->session),
				    phys_state_name(sm_port->info.phys_state)),
		       "Check its cable and the far end, or choose another port with -C and -P.");
	json_array_clear(doctor_of(exam)->unchecked);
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

static void examine_counters(const struct request *request, struct doctor *doctor)
{
	if (json_flag_of(request->known, "counting") && !doctor->watches_all)
		return;
	if (doctor->session)
		check_counters(&doctor->exam);
	else
		exam_skip(&doctor->exam, "error counters",
			  doctor->has_monitor ?
				  "weftd has no readings to compare; --live takes its own" :
				  "they need a master weftd or a scan");
}

/* To weftd's findings it adds what a scan shows, and what the flags ask for. */
static void examine(const struct request *request, struct doctor *doctor)
{
	struct exam *exam = &doctor->exam;
	bool has_own_view = doctor->session || !doctor->has_monitor || !request->known;
	json_t *ids;

	if (is_cut_off(exam))
		return;
	if (doctor->session)
		check_managers(exam);
	take_known(exam, request->known);
	if (doctor->session)
		check_answers(exam);
	take_explained(exam, request->known);
	if (has_own_view) {
		check_lids(exam);
		check_empty_ports(exam);
		check_states(exam);
	}
	if (doctor->session && !request->quick && !exam->unmanaged) {
		check_routes(exam);
		check_partitions(exam);
	} else {
		exam_skip(exam, "the forwarding and P_Key tables that the devices hold",
			  why_no_tables(request, exam));
	}
	examine_counters(request, doctor);
	/* weftd lists only so many, and does not know what the flags ask for. */
	if (has_own_view || request->hosts || exam->wanted.speed || exam->wanted.lanes)
		check_rates(exam);
	if (has_own_view) {
		check_uplinks(exam);
		check_rails(exam);
		check_names(exam);
	}
	ids = json_object();
	findings_drop(&exam->report, is_repeated, ids);
	json_decref(ids);
}

static json_t *census(const struct fabric *fabric)
{
	json_int_t switches = 0, hosts = 0, links = 0;

	for_each_node(node, fabric) {
		switches += node_is_switch(node);
		hosts += node_is_host(node);
	}
	for_each_cable(port, fabric)
		links++;
	return json_pack("{s:I, s:I, s:I}", "switches", switches, "adapters", hosts, "links",
			 links);
}

static void print_summary(const struct exam *exam, const json_t *counts)
{
	size_t errors = findings_count(&exam->report, SEVERITY_ERROR), i;
	size_t warnings = findings_count(&exam->report, SEVERITY_WARNING);
	size_t accepted = exam->report.count - errors - warnings -
			  findings_count(&exam->report, SEVERITY_NOTE);
	long long switches = json_number_of(counts, "switches");
	long long adapters = json_number_of(counts, "adapters");
	long long links = json_number_of(counts, "links");
	const json_t *each;

	if (exam->report.count > accepted)
		putchar('\n');
	if (errors || warnings)
		printf("%zu error%s and %zu warning%s", errors, plural(errors), warnings,
		       plural(warnings));
	else
		printf("No problems");
	printf(" in %lld switch%s, %lld adapter%s and %lld link%s.\n", switches,
	       switches == 1 ? "" : "es", adapters, plural(adapters), links, plural(links));
	if (accepted)
		printf("%zu accepted finding%s not shown; see weft ack.\n", accepted,
		       accepted == 1 ? " is" : "s are");
	json_array_foreach(doctor_of(exam)->jobs, i, each)
		printf("Job %s has %s.\n", json_text_of(each, "id"), job_say_pace(each).text);
	json_array_foreach(doctor_of(exam)->unchecked, i, each)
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
		json_t *findings = findings_to_json(&exam->report), *accepted = json_array();

		/* Those come last. */
		for (size_t i = exam->report.count; i && exam->report.items[i - 1]->accepted; i--) {
			json_array_insert(accepted, 0, json_array_get(findings, i - 1));
			json_array_remove(findings, i - 1);
		}
		command_print_json(json_pack("{s:b, s:s, s:O, s:o, s:o, s:O, s:O*}", "healthy",
					     !findings_is_bad(&exam->report), "source",
					     sources[request->present.provenance], "fabric", counts,
					     "findings", findings, "accepted", accepted,
					     "not_checked", doctor_of(exam)->unchecked, "jobs",
					     doctor_of(exam)->jobs));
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

static void take_hosts(const struct invocation *call, struct request *request)
{
	struct error err;

	json_decref(request->hosts);
	request->hosts = hostlist_read(optarg, &err);
	if (!request->hosts)
		command_usage_error(call, "--hosts cannot take \"%.40s\": %s", optarg, err.text);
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
					       { "hosts", required_argument, NULL, FLAG_HOSTS },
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
			doctor_of(exam)->pause_ms =
				1000 * command_number(call, "--pause", optarg, 1, LONGEST_PAUSE_S);
		else if (code == FLAG_QUICK)
			request->quick = true;
		else if (code == FLAG_HOSTS)
			take_hosts(call, request);
		else
			present_take_flag(call, &request->present, code);
	}
	command_no_more_arguments(call);
	doctor_of(exam)->watches_all = doctor_of(exam)->pause_ms;
	request->present.live |= doctor_of(exam)->watches_all;
	doctor_of(exam)->pause_ms = MAX(doctor_of(exam)->pause_ms, DEFAULT_PAUSE_MS);
}

static int run_doctor(struct invocation *call)
{
	struct request request = { .present = { .needs_truth = true } };
	struct doctor doctor = { 0 };
	struct error err;
	int status;

	take_flags(call, &request, &doctor.exam);
	request.present.scan_up_to = request.quick ? 0 : SMALL_FABRIC;
	doctor.unchecked = json_array();
	if (present_load(call, &request.present, &err)) {
		status = command_fail(&err);
	} else {
		gather(call, &request, &doctor);
		examine(&request, &doctor);
		if (request.hosts)
			narrow_to_hosts(call, &doctor.exam, request.hosts);
		show(call, &request, &doctor.exam);
		status = findings_is_bad(&doctor.exam.report) ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	exam_clear(&doctor.exam);
	json_decref(doctor.unchecked);
	json_decref(doctor.jobs);
	json_decref(request.hosts);
	json_decref(request.known);
	sqlite3_close(doctor.db);
	present_close(&request.present);
	return status;
}

#define DOCTOR_HELP                                                                                \
	"  -a, --all               list every finding, however many of a kind\n"                   \
	"  -ls, --speed SPEED      the least for any link: HDR, or Gb/s a lane such as 50\n"       \
	"  -lw, --width WIDTH      the least for any link, such as 4x\n"                           \
	"  --hosts LIST            only these, such as 'gpu[8-23]', and the routes between them\n" \
	"  --quick                 do not read tables back\n"                                      \
	"  --pause SECONDS         scan, and watch all error counters for so long\n" FROM_HELP     \
		PRESENT_HELP                                                                       \
	"\nA master weftd tells any user what it knows. Without one, with --live, or up to\n"      \
	"1,000 links where a device can be opened, the devices are asked and their tables are\n"   \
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
