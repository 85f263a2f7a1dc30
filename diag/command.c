/* Flags, errors and output that all commands have in common. */
#include "diag/command.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "util/log.h"
#include "util/text.h"

void command_usage_error(const struct invocation *call, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_error("%s; see weft %s%s--help", message, call->command ? call->command->name : "",
		  call->command ? " " : "");
	exit(EXIT_USAGE);
}

/* NULL if @word is no likely spelling of a long flag. */
static const char *nearest_flag(const char *word, const struct option *flags)
{
	const char *nearest = NULL;

	for (; !strncmp(word, "--", 2) && flags->name; flags++)
		if (text_is_nearer(word + 2, flags->name, nearest))
			nearest = flags->name;
	return nearest;
}

static void refuse_flag(const struct invocation *call, int code, const struct option *flags)
{
	const char *word = call->argv[optind - 1], *nearest = nearest_flag(word, flags);

	if (code == ':')
		command_usage_error(call, "%.60s needs a value", word);
	if (optopt && optopt < FLAG_HELP && strncmp(word, "--", 2) != 0)
		command_usage_error(call, "the flag -%c is not supported", optopt);
	if (nearest)
		command_usage_error(call, "the flag %.60s is not supported, but --%s is", word,
				    nearest);
	command_usage_error(call, "the flag %.60s is not supported", word);
}

static void refuse_abbreviation(const struct invocation *call, const char *word,
				const struct option *flags)
{
	size_t length = strcspn(word, "=");
	const char *whole = NULL;

	for (; !strncmp(word, "--", 2) && flags->name; flags++) {
		if (strncmp(word + 2, flags->name, length - 2) != 0)
			continue;
		if (!flags->name[length - 2])
			return;
		whole = flags->name;
	}
	if (whole)
		command_usage_error(
			call, "the flag %.*s is not supported; if you mean --%s, write it in full",
			(int)length, word, whole);
}

int command_getopt(const struct invocation *call, const char *spec, const struct option *flags)
{
	int index = -1, code = getopt_long(call->argc, call->argv, spec, flags, &index);
	bool has_word_of_value = index >= 0 && optarg == call->argv[optind - 1];

	if (!call->is_classic && (index >= 0 || code == ':'))
		refuse_abbreviation(call, call->argv[optind - 1 - has_word_of_value], flags);
	return code;
}

void command_print_help(const struct command *command)
{
	printf("%s.\n\n%s", command->summary, command->help);
}

int command_next_flag(struct invocation *call, const char *letters, const struct option *flags)
{
	char spec[128];

	snprintf(spec, sizeof(spec), ":h%s", letters);
	for (;;) {
		int code = command_getopt(call, spec, flags);

		if (code == 'h' || code == FLAG_HELP) {
			command_print_help(call->command);
			exit(EXIT_SUCCESS);
		}
		if (code == '?' || code == ':')
			refuse_flag(call, code, flags);
		else if (code == FLAG_JSON)
			call->json = true;
		else if (code == FLAG_STATE_DIR)
			call->state_dir = optarg;
		else
			return code;
	}
}

uint64_t command_number(const struct invocation *call, const char *what, const char *text,
			uint64_t least, uint64_t most)
{
	uint64_t value;

	if (!text_to_number(text, most, &value) || value < least)
		command_usage_error(
			call, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%.40s\"",
			what, least, most, text);
	return value;
}

void command_no_more_arguments(const struct invocation *call)
{
	if (optind < call->argc)
		command_usage_error(call, "unexpected argument \"%.60s\"", call->argv[optind]);
}

int command_fail(const struct error *err)
{
	log_error("%s", err->text);
	return EXIT_FAILURE;
}

void command_print_json(json_t *value)
{
	/* As ASCII, so that nothing in it can be a control sequence to a terminal. */
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	putchar('\n');
	json_decref(value);
}
