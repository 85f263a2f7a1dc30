/* The command line and --help, both driven by the option table. */
#include "sm/config/options.h"

#include <getopt.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

/* getopt returns this plus the place in the list for a long flag. */
#define LONG_FLAG_BASE 256

/* Every flag, with the table's rows first and the aliases after them. */
struct flag {
	const char *name;
	char letter;
	bool has_argument;
	const struct option_row *row;
	const struct flag_alias *alias;
};

/* The list ends with a flag without a name. */
static struct flag *list_flags(size_t *count)
{
	size_t capacity = option_count + 1;
	struct flag *flags = xcalloc(capacity, sizeof(*flags));

	*count = 0;
	for_each_option(row)
		if (row->flag)
			flags[(*count)++] =
				(struct flag){ row->flag, row->letter, row->argument, row, NULL };
	for (const struct flag_alias *alias = flag_aliases; alias->flag; alias++) {
		flags = xgrow(flags, &capacity, *count + 2, sizeof(*flags));
		if (!*count || strcmp(alias->flag, flags[*count - 1].name) != 0)
			flags[(*count)++] =
				(struct flag){ alias->flag, alias->letter,
					       !alias->value || alias->choice, NULL, alias };
	}
	flags[*count] = (struct flag){ 0 };
	return flags;
}

static const struct flag *flag_of_code(const struct flag *flags, int code)
{
	if (code >= LONG_FLAG_BASE)
		return &flags[code - LONG_FLAG_BASE];
	for (; code && flags->name; flags++)
		if (flags->letter == code)
			return flags;
	return NULL;
}

static int explain_bad_flag(const struct flag *flags, int code, const char *word, struct error *err)
{
	const struct flag *flag = flag_of_code(flags, optopt);
	int shown = MIN(strcspn(word, "="), 60); /* what follows may be a key */
	const char *nearest = NULL;

	if (flag)
		return error_set(err, "--%s %s", flag->name,
				 code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		return error_set(err, "unknown flag -%c; weftd --help lists the flags", optopt);
	for (flag = flags; flag->name && shown > 2; flag++)
		if (text_is_nearer(word + strspn(word, "-"), flag->name, nearest))
			nearest = flag->name;
	if (nearest)
		return error_set(err, "unknown flag %.*s; did you mean --%s?", shown, word,
				 nearest);
	return error_set(err, "unknown flag %.*s; weftd --help lists the flags", shown, word);
}

static int set_row(struct sm_config *config, const struct option_row *row, const char *name,
		   const char *value, struct report *report, struct error *err)
{
	int result = option_set_flag(config, row, name, value, err);

	if (result == OPTION_REPLACED)
		report_warning(report, (struct place){ 0 }, "%s", err->text);
	return result < 0 ? -1 : 0;
}

static int apply_alias(struct sm_config *config, const struct flag_alias *alias, const char *name,
		       struct report *report, struct error *err)
{
	struct foreign_key foreign;

	while (alias->choice && strcmp(alias->choice, optarg) != 0)
		alias++;
	if (alias->is_secret)
		return error_set(err,
				 "%s would show the key in the process list; put %s in the -F file",
				 name, alias->key);
	if (!foreign_key_find(alias->key, &foreign))
		return set_row(config, option_find(alias->key), name,
			       alias->value ? alias->value : optarg, report, err);
	report_warning(report, (struct place){ 0 }, "%s has no effect, like the key %s. %s", name,
		       alias->key, foreign.group->why);
	return 0;
}

static int apply_flag(struct sm_config *config, const struct flag *flag, bool is_long,
		      struct report *report, struct error *err)
{
	char name[48];

	if (is_long)
		snprintf(name, sizeof(name), "--%s", flag->name);
	else
		snprintf(name, sizeof(name), "-%c", flag->letter);
	if (flag->alias)
		return apply_alias(config, flag->alias, name, report, err);
	return set_row(config, flag->row, name, flag->has_argument ? optarg : "TRUE", report, err);
}

/* As for OpenSM, a long flag may have one hyphen. */
static int apply_flags(struct sm_config *config, int argc, char **argv, struct report *report,
		       struct error *err)
{
	size_t count;
	struct flag *flags = list_flags(&count);
	struct option *options = xcalloc(count + 1, sizeof(*options));
	char *letters = xcalloc(count + 1, 2), *letter = letters;
	int code, result = 0;

	*letter++ = ':';
	for (size_t i = 0; i < count; i++) {
		options[i] = (struct option){ flags[i].name, flags[i].has_argument, NULL,
					      LONG_FLAG_BASE + i };
		if (flags[i].letter)
			*letter++ = flags[i].letter;
		if (flags[i].letter && flags[i].has_argument)
			*letter++ = ':';
	}
	optind = 0;
	while (!result && (code = getopt_long_only(argc, argv, letters, options, NULL)) != -1) {
		if (code == '?' && !strcmp(argv[optind - 1], "-?"))
			code = 'h';
		result = code == '?' || code == ':' ?
				 explain_bad_flag(flags, code, argv[optind - 1], err) :
				 apply_flag(config, flag_of_code(flags, code),
					    code >= LONG_FLAG_BASE, report, err);
	}
	if (!result && optind < argc)
		result = error_set(err, "unexpected argument \"%.60s\"; weftd takes only flags",
				   argv[optind]);
	free(flags);
	free(options);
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
	int status = apply_flags(config, argc, argv, &report, err) ? EXIT_USAGE : 0;

	if (!status && !config->help && !config->version) {
		err->text[0] = '\0';
		status = config_load(config, &report) ? EXIT_FAILURE : 0;
		tell(&report, err);
	}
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
	fputs("\nOpenSM's other flags are taken too. Each that has no effect says why in a warning.\n",
	      out);
	fputs("\nKeys that only the -F file can set:\n", out);
	for (size_t i = 0; i < option_count; i++)
		if (!option_table[i].flag)
			print_row(out, &option_table[i]);
	fputs("\nExample:\n  weftd --device mlx5_0 --port 1 --priority 10\n", out);
}
