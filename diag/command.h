/* What weft's commands share: their table, their common flags and their output. */
#ifndef DIAG_COMMAND_H
#define DIAG_COMMAND_H

#include <getopt.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct invocation;

struct command {
	const char *name;
	const char *summary;
	const char *help;		     /* usage, its own flags and an example */
	int (*run)(struct invocation *call); /* returns the exit status */
};

struct invocation {
	const struct command *command;
	int argc; /* from the command's name on */
	char **argv;
	const char *state_dir; /* NULL unless given */
	bool json;
	bool is_classic; /* it imitates a stock tool, so long flags may be abbreviated */
};

/* Long flags without a letter count from FLAG_OWN. */
enum {
	FLAG_HELP = 256,
	FLAG_JSON,
	FLAG_STATE_DIR,
	FLAG_OWN
};

/* The most seconds that --wait takes. */
#define COMMAND_LONGEST_WAIT 86400

/* These end every command's table of long flags. */
#define COMMON_FLAGS                                                                        \
	{ "help", no_argument, NULL, FLAG_HELP }, { "json", no_argument, NULL, FLAG_JSON }, \
		{ "state-dir", required_argument, NULL, FLAG_STATE_DIR },                   \
	{                                                                                   \
		0                                                                           \
	}

/*
 * getopt_long(), except that it deals with the common flags itself, and exits after --help or
 * a bad flag.
 */
int command_next_flag(struct invocation *call, const char *letters, const struct option *flags);

/*
 * getopt_long(), except that it exits at a long flag that is not written in full: a flag that the
 * command lacks would pass for another that begins with it.
 */
int command_getopt(const struct invocation *call, const char *spec, const struct option *flags);

void command_print_help(const struct command *command);

/* These exit with EXIT_USAGE unless all is well. */
__attribute__((noreturn)) void command_usage_error(const struct invocation *call,
						   const char *format, ...) PRINTF_LIKE(2, 3);
uint64_t command_number(const struct invocation *call, const char *what, const char *text,
			uint64_t least, uint64_t most);
void command_no_more_arguments(const struct invocation *call);

/* Logs @err, and returns EXIT_FAILURE. */
int command_fail(const struct error *err);

/* Prints @value and frees it. */
void command_print_json(json_t *value);

extern const struct command capture_command;
extern const struct command status_command, priority_command, rebalance_command, sql_command,
	subnets_command, takeover_command, top_command, vports_command;

/* Families of commands. Each list ends with NULL. */
extern const struct command *const classic_commands[];
extern const struct command *const operator_commands[];

#endif
