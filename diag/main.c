/* weft: finds the command, and runs it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "diag/config/commands.h"
#include "diag/routing/commands.h"
#include "util/log.h"
#include "util/text.h"

static const struct command *const daemon_commands[] = {
	&status_command,   &reload_command,
	&policy_command,   &partitions_command,
	&vports_command,   &top_command,
	&sql_command,	   &rebalance_command,
	&priority_command, &takeover_command,
	&subnets_command,  &backup_command,
	&restore_command,  NULL,
};

static const struct family {
	const char *heading;
	const struct command *const *commands;
} families[] = {
	{ "Running the fabric", daemon_commands },
	{ "Routing", routing_commands },
	{ "Finding out what is wrong", operator_commands },
	{ "The classic tools", classic_commands },
};

static void print_help(void)
{
	puts("Usage: weft [--state-dir DIR] COMMAND [FLAG...] [ARGUMENT...]");
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		printf("\n%s:\n", families[i].heading);
		for (const struct command *const *each = families[i].commands; *each; each++)
			printf("  %-15s %s\n", (*each)->name, (*each)->summary);
	}
	puts("\nEvery command takes:\n"
	     "  --help           its own flags, and an example\n"
	     "  --json           print JSON instead of text\n"
	     "  --state-dir DIR  the folder that weftd was given (or $WEFT_STATE_DIR)\n\n"
	     "Example:\n  weft status");
}

static const struct command *find_command(const struct invocation *call, const char *name)
{
	const char *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct command *const *each = families[i].commands; *each; each++) {
			if (!strcmp(name, (*each)->name))
				return *each;
			if (text_is_nearer(name, (*each)->name, nearest))
				nearest = (*each)->name;
		}
	}
	if (nearest)
		command_usage_error(call, "there is no command \"%.60s\", but there is \"%s\"",
				    name, nearest);
	command_usage_error(call, "there is no command \"%.60s\"", name);
}

static const struct command *find_classic(const char *name)
{
	const struct command *const *each = classic_commands;

	while (*each && strcmp(name, (*each)->name) != 0)
		each++;
	return *each;
}

/* @name is NULL for the list of commands. */
static int help_on(const struct invocation *call, const char *name)
{
	if (name)
		command_print_help(find_command(call, name));
	else
		print_help();
	return EXIT_SUCCESS;
}

static int dispatch(int argc, char **argv)
{
	static const struct option flags[] = { { "version", no_argument, NULL, 'V' },
					       COMMON_FLAGS };
	struct invocation call = { .argc = argc, .argv = argv };

	for (int code; (code = command_getopt(&call, "+:hV", flags)) != -1;) {
		if (code == 'h' || code == FLAG_HELP) {
			print_help();
			return EXIT_SUCCESS;
		}
		if (code == 'V') {
			puts("weft " PACKAGE_VERSION);
			return EXIT_SUCCESS;
		}
		if (code == FLAG_JSON)
			call.json = true;
		else if (code == FLAG_STATE_DIR)
			call.state_dir = optarg;
		else
			command_usage_error(
				&call,
				code == ':' ? "%.60s needs a value" :
					      "%.60s is not a flag that goes before the command",
				argv[MAX(optind - 1, 1)]);
	}
	if (optind == argc)
		command_usage_error(&call, "name a command, such as status");
	if (!strcmp(argv[optind], "help"))
		return help_on(&call, argv[optind + 1]);
	call.command = find_command(&call, argv[optind]);
	call.is_classic = find_classic(call.command->name);
	call.argc = argc - optind;
	call.argv = argv + optind;
	optind = 0;
	return call.command->run(&call);
}

/* Started through a link called "ibhosts", it is that tool. */
static int dispatch_by_program_name(int argc, char **argv)
{
	const struct command *tool = argc ? find_classic(basename(argv[0])) : NULL;

	if (tool)
		return tool->run(&(struct invocation){
			.command = tool, .argc = argc, .argv = argv, .is_classic = true });
	return dispatch(argc, argv);
}

int main(int argc, char **argv)
{
	int status = dispatch_by_program_name(argc, argv);

	if (fflush(stdout) || ferror(stdout)) {
		log_error("cannot write the output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
