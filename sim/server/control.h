/* The commands of weft-sim ctl, as the server carries them out. */
#ifndef SIM_SERVER_CONTROL_H
#define SIM_SERVER_CONTROL_H

#include <stdio.h>

#include "sim/model/sim.h"

#define CONTROL_MAX_WORDS 8

/*
 * @argv holds at least one word and ends with NULL. Returns an exit status; with EXIT_USAGE, what
 * went to @out is an error message.
 */
int control_run(struct sim *sim, char **argv, bool json, FILE *out);

void control_help(FILE *out);

#endif
