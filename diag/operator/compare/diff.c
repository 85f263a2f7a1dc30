/* weft diff: works out what its arguments are, loads them and prints how they differ. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "db/load.h"
#include "diag/operator/common/commands.h"
#include "diag/operator/common/present.h"
#include "diag/operator/compare/cabling_model.h"
#include "diag/operator/compare/plan_names.h"
#include "fabric/health/wording.h"
#include "fabric/topology_read.h"
#include "util/line_reader.h"
#include "util/log.h"
#include "util/text.h"
#include "util/when.h"

#define SHOWN_OF_A_KIND 20

enum {
	FLAG_CSV = FLAG_AFTER_PRESENT,
	FLAG_PRINT_NAME_MAP
};

struct output {
	bool all, csv, name_map;
};

struct operand {
	const char *word;
	struct version version;
	struct fabric *owned;
	struct plan plan;
	struct plan_index index;
	struct line title;
};

static bool has_suffix(const char *path, const char *suffix)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcasecmp(dot, suffix);
}

static int read_text(struct operand *operand, char *text, struct error *err)
{
	const char *path = operand->word;
	FILE *in;

	if (!has_suffix(path, ".csv") && !has_suffix(path, ".tsv")) {
		in = *text ? fmemopen(text, strlen(text), "r") : NULL;
		if (!in)
			return error_set(err, "%s: %s", path,
					 *text ? strerror(errno) : "the file is empty");
		operand->owned = topology_read_stream(in, path, err);
		fclose(in);
		if (operand->owned || !plan_is_recognised(text))
			return operand->owned ? 0 : -1;
	}
	operand->version.plan = &operand->index;
	return plan_read(&operand->plan, path, text, err);
}

/* The file may be a pipe, so it is read once, before it is known what it holds. */
static int read_file(struct operand *operand, const struct stat *status, struct error *err)
{
	const char *path = operand->word;
	struct line_reader reader;
	int result;

	if (has_suffix(path, ".xlsx") || has_suffix(path, ".xls") || has_suffix(path, ".ods"))
		return error_set(
			err, "%s: save the sheet with the cables as CSV, and name that file", path);
	if (S_ISDIR(status->st_mode) || has_suffix(path, ".db")) {
		operand->owned = fabric_load(path, err);
		return operand->owned ? 0 : -1;
	}
	if (line_reader_open_path(&reader, path, TOPOLOGY_MAX_MIB, err))
		return -1;
	result = read_text(operand, reader.next, err);
	line_reader_close(&reader);
	return result;
}

static int load(const struct invocation *call, struct present *present, struct operand *operand,
		struct error *err)
{
	const char *word = operand->word;
	int64_t now = when_now(), time;
	bool is_time = when_parse(word, now, &time);
	struct stat status;
	bool is_file = !stat(word, &status);

	if (!strcasecmp(word, "now")) {
		if (!present->fabric && present_load(call, present, err))
			return -1;
		operand->version.fabric = present->fabric;
		operand->version.names = present->source.names;
		line_format(&operand->title, "the fabric now");
		return 0;
	}
	if (is_time && is_file)
		return error_set(err, "\"%s\" is both a time and a file; write ./%s for the file",
				 word, word);
	if (!is_time && !is_file)
		return error_set(err, "%s: %s; nor is it a time such as " WHEN_FORMS, word,
				 strerror(errno));
	if (is_time && time > now)
		return error_set(err, "%s has not come yet", when_label(time).text);
	if (is_time) {
		line_format(&operand->title, "the fabric of %s", when_label(time).text);
		operand->version.names = present->source.names;
		operand->owned = past_load(call, time, err);
		if (!operand->owned)
			return -1;
	} else {
		line_format(&operand->title, "%s", word);
		text_make_printable(operand->title.text);
		if (read_file(operand, &status, err))
			return -1;
	}
	/* A file may be of any fabric, so only a map that was asked for is applied to it. */
	if (operand->owned && present->source.name_map)
		source_rename_all(&present->source, operand->owned);
	if (operand->owned)
		wording_prepare(operand->owned);
	operand->version.fabric = operand->owned;
	return 0;
}

static int build_plan(struct operand *operand, const struct fabric *reference, struct error *err)
{
	size_t foreign;

	operand->owned = plan_build(&operand->plan, reference, &operand->index, err);
	operand->version.fabric = operand->owned;
	if (!operand->owned)
		return -1;
	foreign = operand->plan.num_foreign + operand->index.num_ethernet;
	if (foreign)
		log_warning("%s: left out %zu row%s of other networks than InfiniBand",
			    operand->title.text, foreign, plural(foreign));
	return 0;
}

static int load_both(const struct invocation *call, struct present *present,
		     struct operand operands[2], struct error *err)
{
	source_read_names(call, &present->source);
	for (int i = 0; i < 2; i++) {
		operands[i].version.title = operands[i].title.text;
		if (load(call, present, &operands[i], err))
			return -1;
	}
	for (int i = 0; i < 2; i++)
		if (operands[i].version.plan &&
		    build_plan(&operands[i], operands[!i].version.fabric, err))
			return -1;
	return 0;
}

static int show(const struct invocation *call, const struct version *before,
		const struct version *after, const struct output *output)
{
	struct work_list list = { 0 };
	size_t cables = compare_fabrics(before, after, &list);
	size_t differences = findings_count(&list.findings, SEVERITY_WARNING);

	if (call->json) {
		command_print_json(json_pack("{s:s, s:s, s:b, s:o}", "before", before->title,
					     "after", after->title, "same", !differences,
					     "differences", work_list_to_json(&list)));
	} else if (output->csv) {
		work_list_write_csv(stdout, &list);
	} else {
		work_list_print(&list, output->all ? 0 : SHOWN_OF_A_KIND);
		if (differences)
			printf("\n%zu difference%s from %s to %s.\n", differences,
			       plural(differences), before->title, after->title);
		else if (findings_have(&list.findings, "unsure"))
			printf("\nWhat could be checked is the same in %s and %s, but see \"unsure\" above.\n",
			       before->title, after->title);
		else
			printf("No differences from %s to %s, in %zu cable%s.\n", before->title,
			       after->title, cables, plural(cables));
	}
	work_list_clear(&list);
	return differences ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int print_name_map(const struct version *a, const struct version *b, struct error *err)
{
	if (!a->plan == !b->plan)
		return error_set(err,
				 "--print-name-map needs one cabling plan and one fabric, but %s",
				 a->plan ? "both are plans" : "neither is a plan");
	return plan_names_write(stdout, a->plan ? a : b, a->plan ? b : a, err);
}

static struct output take_flags(struct invocation *call, struct present *present)
{
	static const struct option flags[] = { { "all", no_argument, NULL, 'a' },
					       { "csv", no_argument, NULL, FLAG_CSV },
					       { "print-name-map", no_argument, NULL,
						 FLAG_PRINT_NAME_MAP },
					       PRESENT_FLAGS,
					       COMMON_FLAGS };
	struct output output = { 0 };

	for (int code; (code = command_next_flag(call, "a" PORT_LETTERS, flags)) != -1;) {
		output.all |= code == 'a';
		output.csv |= code == FLAG_CSV;
		output.name_map |= code == FLAG_PRINT_NAME_MAP;
		present_take_flag(call, present, code);
	}
	if (call->json + output.csv + output.name_map > 1)
		command_usage_error(call, "--json, --csv and --print-name-map exclude each other");
	return output;
}

static int run_diff(struct invocation *call)
{
	struct operand operands[2] = { 0 };
	struct present present = { 0 };
	struct output output = take_flags(call, &present);
	struct error err;
	int status;

	if (optind == call->argc)
		command_usage_error(
			call, "name a time, a topology file or a cabling plan to compare with");
	operands[0].word = call->argv[optind++];
	operands[1].word = optind < call->argc ? call->argv[optind++] : "now";
	command_no_more_arguments(call);

	if (load_both(call, &present, operands, &err))
		status = command_fail(&err);
	else if (output.name_map)
		status = print_name_map(&operands[0].version, &operands[1].version, &err) ?
				 command_fail(&err) :
				 EXIT_SUCCESS;
	else
		status = show(call, &operands[0].version, &operands[1].version, &output);
	for (int i = 0; i < 2; i++) {
		fabric_destroy(operands[i].owned);
		plan_index_clear(&operands[i].index);
		plan_clear(&operands[i].plan);
	}
	present_close(&present);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Compare the cabling with a past time, a topology file or a plan",
	.help = "Usage: weft diff [FLAG...] [--json] BEFORE [AFTER]\n"
		"  -a, --all               list every difference, however many of a kind\n"
		"  --csv                   a work list for a spreadsheet, with a row for each\n"
		"  --print-name-map        print the fabric's GUIDs with the plan's names instead\n" PRESENT_HELP
		"\nAFTER is now unless given. Each of the two is one of:\n"
		"  now                     from weftd, or else from a scan\n"
		"  a time                  " WHEN_FORMS "\n"
		"  a topology file         from ibnetdiscover, iblinkinfo, OpenSM or ibdiagnet; or fabric.db\n"
		"  a cabling plan          CSV with columns such as node,port,peer,peer_port,speed\n\n"
		"Exits with 1 if they differ.\n\n"
		"Examples:\n  weft diff yesterday\n  weft diff --csv cabling.csv > work.csv\n",
	.run = run_diff,
};
