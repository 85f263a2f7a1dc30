/* The command line, the configuration file and --help, all driven by the option table. */
#include "sm/config/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/text.h"

#define FILE_MAX_MIB 4

/* getopt_long() returns this plus the row for a long flag. */
#define LONG_FLAG_BASE 256

static int apply_line(struct sm_config *config, char *line, struct error *err)
{
	char *key = line + strspn(line, " \t"), *value, *end;

	key[strcspn(key, "#")] = '\0';
	for (end = key + strlen(key); end > key && strchr(" \t", end[-1]);)
		*--end = '\0';
	if (!*key)
		return 0;
	value = key + strcspn(key, " \t=");
	if (*value)
		*value++ = '\0';
	value += strspn(value, " \t=");
	if (*value == '"' && end - value >= 2 && end[-1] == '"') {
		end[-1] = '\0';
		value++;
	}
	return config_set(config, key, value, err);
}

static int apply_file(struct sm_config *config, const char *path, struct error *err)
{
	FILE *file = fopen(path, "re");
	struct line_reader reader;
	int result;

	if (!file)
		return error_set(err, "cannot read %s: %s", path, strerror(errno));
	result = line_reader_open(&reader, file, path, FILE_MAX_MIB, err);
	fclose(file);
	if (result)
		return result;
	for (char *line; !result && (line = line_reader_next(&reader));)
		if (apply_line(config, line, err))
			result = error_set(err, "%s:%u: %s", path, reader.number, err->text);
	line_reader_close(&reader);
	return result;
}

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
	const char *nearest = NULL;

	if (row)
		return error_set(err, "--%s %s", row->flag,
				 code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		return error_set(err, "unknown flag -%c; weftd --help lists the flags", optopt);
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].flag && text_is_nearer(word + 2, option_table[i].flag, nearest))
			nearest = option_table[i].flag;
	if (nearest)
		return error_set(err, "unknown flag %.60s; did you mean --%s?", word, nearest);
	return error_set(err, "unknown flag %.60s; weftd --help lists the flags", word);
}

static int apply_flag(struct sm_config *config, int code, struct error *err)
{
	const struct option_row *row = row_of_code(code);
	char name[48];

	if (code >= LONG_FLAG_BASE)
		snprintf(name, sizeof(name), "--%s", row->flag);
	else
		snprintf(name, sizeof(name), "-%c", code);
	return option_set(config, row, name, row->argument ? optarg : "true", err);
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

/* Running without what these ask for would leave the fabric more open than its owner believes. */
static int refuse_unsupported(const struct sm_config *config, struct error *err)
{
	if (config->partition_config_file)
		return error_set(
			err,
			"this version cannot set up the partitions in %s; keep your present subnet manager for this fabric",
			config->partition_config_file);
	if (config->qos_policy_file)
		return error_set(
			err,
			"this version cannot apply the QoS policy in %s; run without it, or keep your present subnet manager",
			config->qos_policy_file);
	return 0;
}

int config_from_arguments(struct sm_config *config, int argc, char **argv, struct error *err)
{
	if (apply_flags(config, argc, argv, err))
		return EXIT_USAGE;
	if (config->help || config->version)
		return 0;
	if (config->config_file &&
	    (apply_file(config, config->config_file, err) || apply_flags(config, argc, argv, err)))
		return EXIT_FAILURE;
	return refuse_unsupported(config, err) ? EXIT_FAILURE : 0;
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
	if (row->initial)
		fprintf(out, row->type == OPTION_HEX ? " [0x%" PRIx64 "]" : " [%" PRIu64 "]",
			row->initial);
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
