/* What an init script expects of a daemon: to go into the background, and a file with its number.
 */
#ifndef SM_DAEMON_DETACH_H
#define SM_DAEMON_DETACH_H

#include <stdbool.h>

#include "util/error.h"

/*
 * Returns only in a new process, or with -1. The old one exits with 0 at detach_finish(), or with
 * the new one's status if that ends first. Call it before any thread is started.
 */
int detach_begin(struct error *err);

/* Lets go of the terminal, but for standard output if it is to be kept. */
void detach_finish(bool keep_output);

int pid_file_write(const char *path, struct error *err);

#endif
