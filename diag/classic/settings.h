/* The NAME=VALUE files of infiniband-diags: ibdiag.conf and error_thresholds. */
#ifndef DIAG_CLASSIC_SETTINGS_H
#define DIAG_CLASSIC_SETTINGS_H

#include "util/error.h"

#define SETTINGS_FOLDER "/etc/infiniband-diags"

/* For a line that is wrong, but harmless to leave out. It becomes a warning. */
#define SETTING_SKIPPED 1

/* Returns 0; or -1 or SETTING_SKIPPED, with what is wrong with the value. */
typedef int settings_taker(const char *name, const char *value, void *arg, struct error *err);

/* Reads @path, or if that is NULL @usual_path if it is readable. Returns 0 or -1. */
int settings_read(const char *path, const char *usual_path, settings_taker *take, void *arg,
		  struct error *err);

#endif
