/* weft-sim: picks the command. */
#include <stdlib.h>
#include <string.h>

#include "sim/commands/command.h"
#include "util/log.h"
#include "util/text.h"

static const struct {
	const char *name, *summary;
	int (*run)(char **words);
} commands[] = {
	{ "demo", "bring a fabric up with weftd, pull a cable and show the repair", command_demo },
	{ "serve", "run a fabric that programs attach to", command_serve },
	{ "exec", "run a program on one of its nodes", command_exec },
	{ "ctl", "inject faults, list violations and judge the fabric", command_ctl },
	{ "gen", "print a fabric as ibnetdiscover does", command_gen },
};

static int help(FILE *out, int status)
{
	fputs("Usage: weft-sim COMMAND ...\n"
	      "A strict simulated InfiniBand fabric for any program that uses libibumad.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-6s %s\n", commands[i].name, commands[i].summary);
	fputs("\nEach command has --help. Example:\n  weft-sim demo --shell\n", out);
	return status;
}

static int run(char **words)
{
	const char *nearest = NULL;

	if (!*words)
		return help(stderr, EXIT_USAGE);
	if (!strcmp(*words, "--version")) {
		puts("weft-sim " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(*words, commands[i].name))
			return commands[i].run(words + 1);
		if (text_is_nearer(*words, commands[i].name, nearest))
			nearest = commands[i].name;
	}
	if (wants_help(words) || !strcmp(*words, "help"))
		return help(stdout, EXIT_SUCCESS);
	if (nearest)
		return usage_error("unknown command \"%s\"; did you mean \"%s\"?", *words, nearest);
	return usage_error("unknown command \"%s\"; see weft-sim --help", *words);
}

int main(int argc, char **argv)
{
	int status = run(argv + (argc > 0));

	if (!fflush(stdout) && !ferror(stdout))
		return status;
	log_error("cannot write the output");
	return EXIT_FAILURE;
}
