/* weft capture: saves all that a fabric answers, for weft-sim to replay. */
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "diag/capture/steps.h"
#include "diag/source.h"
#include "mad/keyring.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/log.h"
#include "util/replace_file.h"

enum {
	FLAG_ANONYMISE = FLAG_AFTER_SOURCE,
	FLAG_SA_KEY
};

struct request {
	struct source source;
	const char *path;
	uint64_t sa_key;
	bool has_sa_key, anonymise;
};

struct totals {
	size_t switches, answered, refused, unanswered;
	uint32_t slowest_us; /* of the nodes' medians */
};

static void count(struct totals *totals, int32_t status, size_t questions)
{
	if (status == CAPTURE_NO_ANSWER)
		totals->unanswered += questions;
	else if (status)
		totals->refused += questions;
	else
		totals->answered += questions;
}

static struct totals add_up(const struct capture *capture)
{
	struct totals totals = { 0 };

	for (size_t i = 0; i < capture->num_nodes; i++) {
		const struct capture_node *node = &capture->nodes[i];
		uint32_t median_us = capture_median_us(node, CAPTURE_SMA);

		totals.switches += node->type == NODE_SWITCH;
		totals.slowest_us = MAX(totals.slowest_us, median_us);
		for_each_answer(answer, node)
			count(&totals, answer->status, answer->count);
	}
	for (size_t i = 0; i < capture->num_queries; i++)
		count(&totals, capture->queries[i].status, 1);
	return totals;
}

static void report(const struct invocation *call, const char *path, const struct capture *capture,
		   json_t *gaps)
{
	struct totals totals = add_up(capture);
	json_t *summary;

	if (!call->json) {
		printf("Captured %zu node%s: %zu queries answered, %zu refused and %zu unanswered.\n"
		       "The slowest node typically answers in %.2f ms.\n"
		       "The file has no management keys%s.\n",
		       capture->num_nodes, plural(capture->num_nodes), totals.answered,
		       totals.refused, totals.unanswered, totals.slowest_us / 1000.0,
		       capture->is_anonymised ? ", and none of the fabric's names or GUIDs" :
						", but it has names and GUIDs; see --anonymise");
		return;
	}
	summary = json_pack("{s:o, s:i, s:b, s:O}", "file", json_line(path), "version",
			    CAPTURE_VERSION, "anonymised", capture->is_anonymised, "gaps", gaps);
	json_set_count(summary, "nodes", capture->num_nodes);
	json_set_count(summary, "switches", totals.switches);
	json_set_count(summary, "answered", totals.answered);
	json_set_count(summary, "refused", totals.refused);
	json_set_count(summary, "unanswered", totals.unanswered);
	json_set_count(summary, "slowest_node_us", totals.slowest_us);
	command_print_json(summary);
}

static void note_gap(json_t *gaps, const struct error *err)
{
	log_warning("%s", err->text);
	json_array_append_new(gaps, json_line(err->text));
}

static uint64_t choose_sa_key(const struct request *request, const struct mad_session *session)
{
	const struct keyring *keyring = mad_session_keyring(session);

	if (request->has_sa_key)
		return request->sa_key;
	return keyring && keyring->set.sa_key ? keyring->set.sa_key : KEYRING_DEFAULT_KEY;
}

static void write_capture(FILE *out, const void *capture)
{
	capture_write(out, capture);
}

/* Before the fabric is read, which can take minutes. */
static int check_place(const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	int cause = access(dirname(copy), W_OK) ? errno : 0;
	struct stat old;

	free(copy);
	if (cause)
		return error_set(err, "cannot write %s: %s", path, strerror(cause));
	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		return error_set(err, "cannot write %s: it is not a regular file", path);
	return 0;
}

/* Fails if the result would say nothing about the fabric, and so must not replace an older file. */
static int read_fabric(const struct capturing *job, uint64_t sa_key, json_t *gaps,
		       struct error *err)
{
	if (capture_devices(job, err))
		return -1;
	if (job->fabric->num_nodes == 1)
		return error_set(err,
				 "nothing beyond %s answers; if it has an M_Key, give that with -y",
				 mad_session_port_name(job->session));
	if (capture_counters(job, err))
		note_gap(gaps, err);
	if (capture_sa(job, sa_key, err))
		note_gap(gaps, err);
	return capture_check_link(job, err);
}

static int capture(const struct invocation *call, struct request *request, struct error *err)
{
	struct capturing job = { 0 };
	json_t *gaps;
	int result;

	if (check_place(request->path, err) ||
	    !(job.session = source_session(call, &request->source, err)))
		return -1;
	mad_endpoint_make_read_only(mad_session_endpoint(job.session));
	job.fabric = source_fabric(call, &request->source, err);
	if (!job.fabric)
		return -1;
	job.capture = capture_create(job.fabric);
	job.capture->taken_s = time(NULL);
	gaps = json_array();
	result = read_fabric(&job, choose_sa_key(request, job.session), gaps, err);
	if (!result && request->anonymise)
		capture_anonymise(job.capture);
	if (!result)
		result = replace_file(request->path, 0600, write_capture, job.capture, err);
	if (!result)
		report(call, request->path, job.capture, gaps);
	json_decref(gaps);
	capture_free(job.capture);
	return result;
}

static int run_capture(struct invocation *call)
{
	static const struct option flags[] = { { "anonymise", no_argument, NULL, FLAG_ANONYMISE },
					       { "sa_key", required_argument, NULL, FLAG_SA_KEY },
					       PORT_FLAGS,
					       COMMON_FLAGS };
	struct request request = { 0 };
	struct error err;
	int result;

	for (int code; (code = command_next_flag(call, PORT_LETTERS, flags)) != -1;) {
		request.anonymise |= code == FLAG_ANONYMISE;
		request.has_sa_key |= code == FLAG_SA_KEY;
		if (code == FLAG_SA_KEY && !text_to_number(optarg, UINT64_MAX, &request.sa_key))
			command_usage_error(call, "--sa_key takes a number of up to 64 bits");
		source_take_flag(call, &request.source, code);
	}
	if (optind == call->argc)
		command_usage_error(call, "name the file to write");
	request.path = call->argv[optind++];
	command_no_more_arguments(call);
	result = capture(call, &request, &err);
	source_close(&request.source);
	return result ? command_fail(&err) : EXIT_SUCCESS;
}

const struct command capture_command = {
	.name = "capture",
	.summary = "Save all that the fabric answers, for weft-sim to replay",
	.help = "Usage: weft capture [--anonymise] [FLAG...] [--json] FILE\n"
		"  --anonymise             replace names and GUIDs by serial numbers\n"
		"  --sa_key KEY            the SA's key, if it is not the stored or default one\n" PORT_HELP
		"\n"
		"It only reads, and works under any subnet manager. The file has the devices'\n"
		"attributes, tables and counters, their refusals and response times, and the\n"
		"SA's records. It never has an M_Key, SM_Key, SA_Key or ServiceKey.\n"
		"weft-sim serve FILE replays it, with a stand-in for the master.\n\n"
		"Example:\n  weft capture --anonymise site.capture\n",
	.run = run_capture,
};
