/* The commands about weftd's configuration. */
#ifndef DIAG_CONFIG_COMMANDS_H
#define DIAG_CONFIG_COMMANDS_H

#include "diag/command.h"

extern const struct command reload_command, partitions_command;

#endif
