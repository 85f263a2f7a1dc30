/* The commands that answer an operator's questions, in the order of weft --help. */
#include "diag/command.h"

const struct command *const operator_commands[] = { NULL };
