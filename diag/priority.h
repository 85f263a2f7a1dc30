/* The command line's view of the election. */
#ifndef DIAG_PRIORITY_H
#define DIAG_PRIORITY_H

#include "diag/command.h"

extern const struct command priority_command;

/* Prints the lines of weft status about the master, the other managers and their copies. */
void print_managers(const json_t *status);

#endif
