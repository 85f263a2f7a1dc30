/* The command line and --help, both driven by the option table. */
#include "sm/config/options.h"

#include <getopt.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

/* getopt_long() returns this plus the row for a long flag. */
#define LONG_FLAG_BASE 256

static const struct option_row *row_of_code(int code)
{
	if (code >= LONG_FLAG_BASE)
		return &option_table[code - LONG_FLAG_BASE];
	for (size_t i = 0; code && i < option_count; i++)
		if (option_table[i].letter == code)
			return &option_table[i];
	return NULL;
}

static int explain_bad_flag(int code, const char *word, struct error *err)
{
	const struct option_row *row = row_of_code(optopt);
	int shown = MIN(strcspn(word, "="), 60); /* what follows may be a key */
	const char *nearest = NULL;

	if (row)
		return error_set(err, "--%s %s", row->flag,
				 code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		return error_set(err, "unknown flag -%c; weftd --help lists the flags", optopt);
	if (!strncmp(word, "--smkey", strlen("--smkey")))
		return error_set(
			err,
			"--smkey would show the key in the process list; put sm_key in the -F file");
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].flag && text_is_nearer(word + 2, option_table[i].flag, nearest))
			nearest = option_table[i].flag;
	if (nearest)
		return error_set(err, "unknown flag %.*s; did you mean --%s?", shown, word,
				 nearest);
	return error_set(err, "unknown flag %.*s; weftd --help lists the flags", shown, word);
}

static int apply_flag(struct sm_config *config, int code, struct error *err)
{
	const struct option_row *row = row_of_code(code);
	char name[48];

	if (code >= LONG_FLAG_BASE)
		snprintf(name, sizeof(name), "--%s", row->flag);
	else
		snprintf(name, sizeof(name), "-%c", code);
	return option_set_flag(config, row, name, row->argument ? optarg : "true", err);
}

static int apply_flags(struct sm_config *config, int argc, char **argv, struct error *err)
{
	struct option *flags = xcalloc(option_count + 1, sizeof(*flags)), *flag = flags;
	char *letters = xcalloc(option_count + 1, 2), *letter = letters;
	int result = 0;

	*letter++ = ':';
	for (size_t i = 0; i < option_count; i++) {
		const struct option_row *row = &option_table[i];

		if (row->flag)
			*flag++ = (struct option){ row->flag, row->argument != NULL, NULL,
						   LONG_FLAG_BASE + i };
		if (row->letter)
			*letter++ = row->letter;
		if (row->letter && row->argument)
			*letter++ = ':';
	}
	optind = 0;
	for (int code; !result && (code = getopt_long(argc, argv, letters, flags, NULL)) != -1;)
		result = code == '?' || code == ':' ?
				 explain_bad_flag(code, argv[optind - 1], err) :
				 apply_flag(config, code, err);
	if (!result && optind < argc)
		result = error_set(err, "unexpected argument \"%.60s\"; weftd takes only flags",
				   argv[optind]);
	free(flags);
	free(letters);
	return result;
}

/* Logs @report but for a single error, which like the count of several is left in @err. */
static void tell(const struct report *report, struct error *err)
{
	for (size_t i = 0; i < report->count; i++) {
		const struct report_line *line = &report->lines[i];

		if (line->level == LOG_ERR && report->errors == 1)
			error_format(err, "%s", line->text);
		else
			log_message(line->level, "%s", line->text);
	}
	if (report->errors > 1)
		error_format(err, "the configuration has %zu%s errors; the fabric was not touched",
			     MIN(report->errors, REPORT_MAX_LINES),
			     report_is_full(report) ? " or more" : "");
}

int config_from_arguments(struct sm_config *config, int argc, char **argv, struct error *err)
{
	struct report report = { 0 };
	int status;

	if (apply_flags(config, argc, argv, err))
		return EXIT_USAGE;
	if (config->help || config->version)
		return 0;
	status = config_load(config, &report) ? EXIT_FAILURE : 0;
	tell(&report, err);
	report_clear(&report);
	return status;
}

static void print_row(FILE *out, const struct option_row *row)
{
	fputs("  ", out);
	if (row->letter)
		fprintf(out, "-%c, ", row->letter);
	if (row->flag)
		fprintf(out, "--%s%s%s", row->flag, row->argument ? " " : "",
			row->argument ? row->argument : "");
	if (!row->flag_only)
		fprintf(out, row->flag ? "    (key %s)" : "%s", row->key);
	fprintf(out, "\n        %s", row->help);
	if (row->initial && (row->argument || !row->flag))
		fprintf(out, " [%s]", row->initial);
	fputc('\n', out);
}

void config_print_help(FILE *out)
{
	fputs("Usage: weftd [FLAG...]\n"
	      "Manage the InfiniBand subnet on one local port. Defaults are in brackets.\n\n",
	      out);
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].flag)
			print_row(out, &option_table[i]);
	fputs("\nKeys that only the -F file can set:\n", out);
	for (size_t i = 0; i < option_count; i++)
		if (!option_table[i].flag)
			print_row(out, &option_table[i]);
	fputs("\nExample:\n  weftd --device mlx5_0 --port 1 --priority 10\n", out);
}
