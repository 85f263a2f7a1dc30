/* The commands about weftd's configuration. */
#ifndef DIAG_CONFIG_COMMANDS_H
#define DIAG_CONFIG_COMMANDS_H

#include "diag/command.h"

extern const struct command reload_command, partitions_command, policy_command, backup_command,
	restore_command;

/* The flags of a command that replaces settings. */
struct reload_order {
	bool dry_run, force;
	uint64_t seconds;
};

#define RELOAD_DEFAULT_WAIT 60

/* For the flags -n, -f and -w. */
void reload_take_flag(const struct invocation *call, int code, struct reload_order *order);

/* Sends @request, which it frees, waits for the ports, and reports. Returns the exit status. */
int reload_carry_out(const struct invocation *call, json_t *request,
		     const struct reload_order *order);

/* tenants.c: the part of weft partitions that changes them. The arguments follow the verb. */
bool tenants_is_verb(const char *word);
int tenants_carry_out(const struct invocation *call, const char *verb, bool is_limited,
		      bool has_index0);

#endif
