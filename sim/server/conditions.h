/* Values that the command line and ctl share. The parsers return 0, or -1 for a bad value. */
#ifndef SIM_SERVER_CONDITIONS_H
#define SIM_SERVER_CONDITIONS_H

#include <stdio.h>

#include "sim/model/sim.h"

int parse_time(const char *text, uint64_t *ns, struct error *err);
int parse_number(const char *text, uint64_t max, uint64_t *value, struct error *err);

/* Sets a condition such as "loss". Returns 1 if there is none of that name. */
int condition_set(struct sim_conditions *conditions, const char *name, const char *value,
		  struct error *err);

/* Lists the conditions, with @prefix before each name. */
void conditions_help(FILE *out, const char *prefix);

#endif
