/* Writing a file so that a crash leaves the old one or the new one, whole. */
#ifndef UTIL_REPLACE_FILE_H
#define UTIL_REPLACE_FILE_H

#include <stdio.h>
#include <sys/types.h>

#include "util/error.h"

/* Returns 0 once what @write has printed is on the disk under @path, or -1. */
int replace_file(const char *path, mode_t mode, void (*write)(FILE *out, const void *arg),
		 const void *arg, struct error *err);

/* Makes the creation, renaming or removal of @path outlast a power cut. Errors are ignored. */
void sync_folder_of(const char *path);

#endif
