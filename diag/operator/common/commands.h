/* The commands of this folder. */
#ifndef DIAG_OPERATOR_COMMON_COMMANDS_H
#define DIAG_OPERATOR_COMMON_COMMANDS_H

#include "diag/command.h"

extern const struct command ack_command, doctor_command, ibdiagnet_command, path_command,
	ibdiagpath_command;
extern const struct command events_command, diff_command, export_command;

#endif
