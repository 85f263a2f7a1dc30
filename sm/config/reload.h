/* Reading the configuration again, as a transaction: all of it is taken, or nothing. */
#ifndef SM_CONFIG_RELOAD_H
#define SM_CONFIG_RELOAD_H

#include <jansson.h>

#include "sm/election/copy/section.h"

/* The settings that all managers of a subnet should agree on, as digests. */
extern const struct copy_section config_section;

/* As SIGHUP asks. It returns at once, and the outcome is logged. */
void config_reload(struct manager *sm);

/* Where we differ from the master whose section was last imported, such as "lmc, qos"; or "". */
const char *config_differences(const struct manager *sm);

#endif
