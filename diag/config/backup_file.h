/*
 * A state folder as one file: a copy of fabric.db, with one more table for the other files.
 *
 *	backup_file (name TEXT PRIMARY KEY, mode INTEGER, contents BLOB)
 */
#ifndef DIAG_CONFIG_BACKUP_FILE_H
#define DIAG_CONFIG_BACKUP_FILE_H

#include <stdbool.h>

#include "util/error.h"

/* The daemon may be running. Only its owner can read @path, since it has the keys. 0 or -1. */
int backup_write(const char *dir, const char *path, struct error *err);

/* Whether @dir has state that a restore would replace. */
bool backup_would_replace(const char *dir);

/* Hold the folder's lock. A backup that is damaged changes nothing. 0 or -1. */
int backup_restore(const char *path, const char *dir, struct error *err);

#endif
