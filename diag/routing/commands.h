/* The commands about routing. */
#ifndef DIAG_ROUTING_COMMANDS_H
#define DIAG_ROUTING_COMMANDS_H

#include "diag/command.h"

extern const struct command route_command, whatif_command, drain_command, undrain_command,
	job_command;

/* Ends with NULL. */
extern const struct command *const routing_commands[];

#endif
