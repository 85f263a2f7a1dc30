/* The commands of weft-sim, and what they share. Each takes its words after its own name. */
#ifndef SIM_COMMANDS_COMMAND_H
#define SIM_COMMANDS_COMMAND_H

#include <stdio.h>

#include "sim/model/replay.h"
#include "sim/server/protocol.h"
#include "util/log.h"

int command_gen(char **words);
int command_serve(char **words);
int command_exec(char **words);
int command_ctl(char **words);
int command_demo(char **words);

#define MAX_EXTERNAL_ADAPTERS 16

/* What serve and demo are told about the fabric. */
struct fabric_options {
	char *fabric;		 /* a path or a generator's spec; NULL if none was given */
	struct capture *capture; /* to replay, if the fabric is one */
	struct sim_conditions conditions;
	uint64_t seed;
	uint64_t functions, reading; /* for each cabled port of a host */
	bool mixed, fussy, planes, linux_hosts, traffic, watch_loops;
	const char *external[MAX_EXTERNAL_ADAPTERS]; /* names of nodes */
	size_t num_external;
	const char *socket;
	bool shell;
};

/* Returns 0, or EXIT_USAGE after a message. Free options->fabric afterwards. */
int fabric_options_parse(struct fabric_options *options, char **words);
void fabric_options_help(FILE *out);

/*
 * Returns NULL after a message, and sets *@status to the exit status for that. If @name is a
 * capture, and @capture is not NULL, *@capture gets it, to be freed.
 */
struct fabric *fabric_load(const char *name, struct capture **capture, int *status);

/* Takes over @fabric and serves it until SIGINT or SIGTERM. Returns an exit status. */
int serve_fabric(struct fabric *fabric, const struct fabric_options *options);

/* Sets the environment so that programs started from now on run on @view's node. 0 or -1. */
int attach_environment(const char *socket, const struct view *view, struct error *err);

/* Runs a command of ctl. Returns its status and its text, to be freed; or -1. */
int control_call(const char *socket, char *const *words, bool json, char **text, struct error *err);

/* The first of @places, relative to this program's folder, that has @name; to be freed. Or NULL. */
char *find_beside_self(const char *const *places, const char *name);

/*
 * If **@words is --@name, moves past it and its value, which may follow an equals sign, and
 * returns that value; "" if it is missing. Otherwise NULL.
 */
const char *take_option(char ***words, const char *name);

/* Whether --help or -h is among the words before any "--". */
bool wants_help(char **words);

/* Prints a message, and yields EXIT_USAGE. */
#define usage_error(...) (log_error(__VA_ARGS__), EXIT_USAGE)

#endif
