/* The commands that answer an operator's questions, in the order of weft --help. */
#include "diag/operator/common/commands.h"

const struct command *const operator_commands[] = {
	&doctor_command, &ack_command,	   &path_command,      &events_command,	    &diff_command,
	&export_command, &capture_command, &ibdiagnet_command, &ibdiagpath_command, NULL,
};
