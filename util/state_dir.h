/* The folder that a daemon and its commands share, and the sockets in it. */
#ifndef UTIL_STATE_DIR_H
#define UTIL_STATE_DIR_H

#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

#define STATE_DATABASE "fabric.db"
/* After the database's name: a file that says that it holds all that hosts have registered. */
#define STATE_CURRENT_SUFFIX ".current"
/* The subnet's policy; see sm/policy/archive.h. */
#define STATE_POLICY "policy"
/* A member of its "notes", which says that it has come from a backup. */
#define STATE_POLICY_RESTORED "restored"
/* See mad/keyring.h. */
#define STATE_KEYS   "keys"
#define STATE_CABLES "cables"
/* A copy of the node name map, for commands. */
#define STATE_NODE_NAMES "node-names"
/* Both take one line of JSON and answer with one. Anyone may ask the first; it changes nothing. */
#define STATE_STATUS_SOCKET  "status.sock"
#define STATE_CONTROL_SOCKET "control.sock"

/* @flag if it was given, else $WEFT_STATE_DIR, else the installed default. */
const char *state_dir_path(const char *flag);

/* The same for commands, but in place of an unused default, that of the one weftd@ instance. */
const char *state_dir_find(const char *flag);

/*
 * Creates the folder if need be, and locks it for as long as the returned descriptor is open.
 * Fails if another daemon has it, but not if it is read-only.
 */
int state_dir_lock(const char *dir, struct error *err);

/* Whether @name is the policy, one of its generations, the keys, the cables or the node names. */
bool state_dir_is_own_file(const char *name);

/* Fails if one of the files above is a pipe, since opening that would wait for its other end. */
int state_dir_refuse_pipes(const char *dir, struct error *err);

/* A non-blocking listening socket in place of any old one; or -1. Hold the lock. */
int state_dir_listen(const char *dir, const char *name, mode_t mode, struct error *err);

/* The same without a file, for a folder that cannot be written to. */
int state_dir_listen_abstract(const char *dir);

/* A blocking socket, or -1 with errno set. If nobody listens at @name, it tries that one. */
int state_dir_connect(const char *dir, const char *name);

#endif
